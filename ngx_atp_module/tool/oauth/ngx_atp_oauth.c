
#include "tool/oauth/ngx_atp_oauth.h"


#define NGX_ATP_OAUTH_MAX_URL  2048


static ngx_str_t ngx_atp_oauth_without_suffix(const ngx_str_t *text,
    const char *suffix);


ngx_int_t
ngx_atp_oauth_split(const ngx_str_t *url, ngx_str_t *origin, ngx_str_t *path)
{
    u_char  *p, *host, *last;

    if (url->len > NGX_ATP_OAUTH_MAX_URL) {
        return NGX_DECLINED;
    }

    if (ngx_atp_oauth_is_https(url)) {
        host = url->data + 8;

    } else if (url->len > 7
               && ngx_strncasecmp(url->data, (u_char *) "http://", 7) == 0)
    {
        host = url->data + 7;

    } else {
        return NGX_DECLINED;
    }

    last = url->data + url->len;

    for (p = host; p < last; p++) {
        if (*p <= ' ' || *p >= 0x7f || *p == '#' || *p == '\\') {
            return NGX_DECLINED;
        }
    }

    for (p = host; p < last && *p != '/' && *p != '?'; p++) {
        if (*p == '@') {
            return NGX_DECLINED;
        }
    }

    origin->data = url->data;
    origin->len = p - url->data;

    path->data = p;
    path->len = last - p;

    return p > host ? NGX_OK : NGX_DECLINED;
}


ngx_flag_t
ngx_atp_oauth_at(const ngx_atp_oauth_site_t *site, const ngx_str_t *url,
    ngx_str_t *path)
{
    ngx_str_t    ours, theirs;
    const char  *usual_port;

    if (ngx_atp_oauth_split(url, &theirs, path) != NGX_OK) {
        return 0;
    }

    usual_port = ngx_atp_oauth_is_https(url) ? ":443" : ":80";

    ours = ngx_atp_oauth_without_suffix(&site->origin, usual_port);
    theirs = ngx_atp_oauth_without_suffix(&theirs, usual_port);

    return ours.len == theirs.len
           && ngx_strncasecmp(ours.data, theirs.data, ours.len) == 0;
}


ngx_flag_t
ngx_atp_oauth_trusts(const ngx_atp_oauth_t *oauth, const ngx_str_t *issuer)
{
    ngx_str_t  path, ours, theirs;

    if (oauth->issuer.len == 0) {
        return ngx_atp_oauth_at(&oauth->server, issuer, &path);
    }

    ours = ngx_atp_oauth_without_suffix(&oauth->issuer, "/");
    theirs = ngx_atp_oauth_without_suffix(issuer, "/");

    return ngx_atp_text_equal(&ours, &theirs);
}


static ngx_str_t
ngx_atp_oauth_without_suffix(const ngx_str_t *text, const char *suffix)
{
    size_t     len;
    ngx_str_t  rest;

    len = ngx_strlen(suffix);
    rest = *text;

    if (rest.len >= len
        && ngx_memcmp(rest.data + rest.len - len, suffix, len) == 0)
    {
        rest.len -= len;
    }

    return rest;
}


ngx_str_t *
ngx_atp_oauth_seal(const ngx_atp_keyring_t *keyring, ngx_pool_t *pool,
    const ngx_str_t *owner, const ngx_str_t *json)
{
    ngx_str_t  *sealed;

    sealed = ngx_palloc(pool, sizeof(ngx_str_t));

    if (sealed == NULL
        || owner == NULL
        || json == NULL
        || ngx_atp_keyring_seal(keyring, pool, owner, json, sealed) != NGX_OK)
    {
        return NULL;
    }

    return sealed;
}


ngx_atp_json_t *
ngx_atp_oauth_open(const ngx_atp_keyring_t *keyring, ngx_pool_t *pool,
    const ngx_str_t *owner, const ngx_str_t *sealed)
{
    ngx_str_t  plain;

    if (owner == NULL
        || sealed->len == 0
        || ngx_atp_keyring_open(keyring, pool, owner, sealed, &plain) != NGX_OK)
    {
        return NULL;
    }

    return ngx_atp_json_parse(pool, &plain, NGX_ATP_JSON_STORED, NULL);
}
