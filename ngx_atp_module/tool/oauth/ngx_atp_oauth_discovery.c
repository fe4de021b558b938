
#include "tool/oauth/ngx_atp_oauth_discovery.h"
#include "tool/oauth/ngx_atp_oauth_fetch.h"


#define NGX_ATP_SERVER_METADATA  "/.well-known/oauth-protected-resource"
#define NGX_ATP_ISSUER_METADATA  "/.well-known/oauth-authorization-server"
#define NGX_ATP_OPENID_METADATA  "/.well-known/openid-configuration"


static void ngx_atp_oauth_try_next(ngx_atp_oauth_discovery_t *d,
    ngx_atp_oauth_site_t *site, ngx_atp_oauth_fetched_pt handler);
static void ngx_atp_oauth_server_fetched(ngx_atp_oauth_fetch_t *fetch);
static void ngx_atp_oauth_server_found(ngx_atp_oauth_discovery_t *d,
    ngx_atp_json_t *metadata);
static ngx_flag_t ngx_atp_oauth_covers(ngx_atp_oauth_t *oauth,
    const ngx_str_t *resource);
static void ngx_atp_oauth_find_issuer(ngx_atp_oauth_discovery_t *d);
static void ngx_atp_oauth_issuer_fetched(ngx_atp_oauth_fetch_t *fetch);
static void ngx_atp_oauth_issuer_found(ngx_atp_oauth_discovery_t *d);
static ngx_str_t ngx_atp_oauth_bare_path(const ngx_str_t *url);
static void ngx_atp_oauth_fail(ngx_atp_oauth_discovery_t *d,
    const ngx_str_t *failure);


#define ngx_atp_oauth_may_be_at(d, ...)                                       \
    (d)->paths[(d)->npaths++] = ngx_atp_json_format((d)->pool, __VA_ARGS__)

#define ngx_atp_oauth_give_up(d, ...)                                         \
    ngx_atp_oauth_fail(d, ngx_atp_json_format((d)->pool, __VA_ARGS__))


void
ngx_atp_oauth_discover(ngx_atp_oauth_discovery_t *d)
{
    ngx_str_t  path;

    /* metadata that is said to be at another site is not fetched from there */

    if (ngx_atp_oauth_at(&d->oauth->server, &d->metadata_url, &path)) {
        ngx_atp_oauth_may_be_at(d, "%V", &path);
    }

    path = ngx_atp_oauth_bare_path(&d->oauth->server_url);

    if (path.len) {
        ngx_atp_oauth_may_be_at(d, NGX_ATP_SERVER_METADATA "%V", &path);
    }

    ngx_atp_oauth_may_be_at(d, NGX_ATP_SERVER_METADATA);
    ngx_atp_oauth_try_next(d, &d->oauth->server, ngx_atp_oauth_server_fetched);
}


static void
ngx_atp_oauth_try_next(ngx_atp_oauth_discovery_t *d, ngx_atp_oauth_site_t *site,
    ngx_atp_oauth_fetched_pt handler)
{
    ngx_str_t  *path;

    path = d->paths[d->tried++];

    if (path == NULL
        || ngx_atp_oauth_fetch(d->pool, d->caller, site, path, NULL, handler, d)
           != NGX_OK)
    {
        ngx_atp_oauth_give_up(d, "out of memory");
    }
}


static void
ngx_atp_oauth_server_fetched(ngx_atp_oauth_fetch_t *fetch)
{
    ngx_atp_oauth_discovery_t  *d = fetch->data;

    if (ngx_atp_json_string(fetch->json, "resource")) {
        ngx_atp_oauth_server_found(d, fetch->json);

    } else if (fetch->json == NULL && !fetch->absent) {
        ngx_atp_oauth_give_up(d, "%V", &fetch->failure);

    } else if (d->tried < d->npaths) {
        ngx_atp_oauth_try_next(d, fetch->site, ngx_atp_oauth_server_fetched);

    } else if (d->oauth->issuer.len) {
        d->resource = d->oauth->server_url;
        d->issuer = d->oauth->issuer;

        ngx_atp_oauth_find_issuer(d);

    } else {
        ngx_atp_oauth_give_up(d, "the server publishes no OAuth metadata; name "
                              "its issuer with 'issuer='");
    }
}


static void
ngx_atp_oauth_server_found(ngx_atp_oauth_discovery_t *d,
    ngx_atp_json_t *metadata)
{
    ngx_atp_json_t  *issuers, *issuer;

    d->resource = *ngx_atp_json_text(metadata, "resource");
    d->scopes = ngx_atp_json_get(metadata, "scopes_supported");

    /* or the server could get itself a token that is good for another */

    if (!ngx_atp_oauth_covers(d->oauth, &d->resource)) {
        ngx_atp_oauth_give_up(d, "the server calls itself %Q, which does not "
                              "fit its 'url' and 'host'", &d->resource);
        return;
    }

    issuers = ngx_atp_json_get(metadata, "authorization_servers");

    ngx_atp_json_each(issuer, issuers) {
        if (ngx_atp_oauth_trusts(d->oauth, ngx_atp_json_text(issuer, NULL))) {
            d->issuer = issuer->text;

            ngx_atp_oauth_find_issuer(d);
            return;
        }
    }

    ngx_atp_oauth_give_up(d, "the server wants the issuer %Q; if you trust it, "
                          "name it with 'issuer='",
                          ngx_atp_json_text(ngx_atp_json_first(issuers), NULL));
}


/* whether the resource is the server's URL, or a folder that holds it */

static ngx_flag_t
ngx_atp_oauth_covers(ngx_atp_oauth_t *oauth, const ngx_str_t *resource)
{
    ngx_str_t  ours, theirs;

    if (!ngx_atp_oauth_at(&oauth->server, resource, &theirs)) {
        return 0;
    }

    ours = ngx_atp_oauth_bare_path(&oauth->server_url);
    theirs = ngx_atp_oauth_bare_path(resource);

    return theirs.len <= ours.len
           && ngx_memcmp(theirs.data, ours.data, theirs.len) == 0
           && (theirs.len == ours.len || ours.data[theirs.len] == '/');
}


static void
ngx_atp_oauth_find_issuer(ngx_atp_oauth_discovery_t *d)
{
    ngx_str_t  path;

    path = ngx_atp_oauth_bare_path(&d->issuer);

    d->npaths = 0;
    d->tried = 0;

    ngx_atp_oauth_may_be_at(d, NGX_ATP_ISSUER_METADATA "%V", &path);
    ngx_atp_oauth_may_be_at(d, NGX_ATP_OPENID_METADATA "%V", &path);

    if (path.len) {
        ngx_atp_oauth_may_be_at(d, "%V" NGX_ATP_OPENID_METADATA, &path);
    }

    ngx_atp_oauth_try_next(d, &d->oauth->issuer_site,
                           ngx_atp_oauth_issuer_fetched);
}


static void
ngx_atp_oauth_issuer_fetched(ngx_atp_oauth_fetch_t *fetch)
{
    ngx_str_t                  *named;
    ngx_atp_oauth_discovery_t  *d;

    d = fetch->data;
    named = ngx_atp_json_text(fetch->json, "issuer");

    if (ngx_atp_text_equal(named, &d->issuer)) {
        d->metadata = fetch->json;
        ngx_atp_oauth_issuer_found(d);
        return;
    }

    if (fetch->json == NULL && !fetch->absent) {
        ngx_atp_oauth_give_up(d, "%V", &fetch->failure);
        return;
    }

    if (named->len) {
        d->metadata = fetch->json;
    }

    if (d->tried < d->npaths) {
        ngx_atp_oauth_try_next(d, fetch->site, ngx_atp_oauth_issuer_fetched);

    } else if (d->metadata) {
        ngx_atp_oauth_give_up(d, "the metadata at its issuer is that of %Q",
                              ngx_atp_json_text(d->metadata, "issuer"));

    } else {
        ngx_atp_oauth_give_up(d, "the issuer %Q publishes no metadata",
                              &d->issuer);
    }
}


static void
ngx_atp_oauth_issuer_found(ngx_atp_oauth_discovery_t *d)
{
    ngx_str_t        origin, path, *url;
    ngx_atp_json_t  *methods;

    static ngx_str_t  s256 = ngx_string("S256");

    methods = ngx_atp_json_get(d->metadata, "code_challenge_methods_supported");

    /*
     * Entra ID, whose metadata alone has this member, takes S256 without
     * saying so, and refuses "resource" (AADSTS9010010): its scopes name the
     * resource instead.  This can go when it follows RFC 8414 and RFC 8707.
     */

    d->entra = d->oauth->issuer.len
               && ngx_atp_json_string(d->metadata, "cloud_instance_name");

    if (d->entra) {
        d->resource.len = 0;

    } else if (!ngx_atp_json_lists(methods, &s256)) {
        ngx_atp_oauth_give_up(d, "the issuer %Q does not offer PKCE with S256",
                              &d->issuer);
        return;
    }

    url = ngx_atp_json_text(d->metadata, "authorization_endpoint");

    if (ngx_atp_oauth_split(url, &origin, &path) != NGX_OK
        || !(ngx_atp_oauth_is_https(url)
             || ngx_atp_oauth_at(&d->oauth->issuer_site, url, &path)))
    {
        ngx_atp_oauth_give_up(d, "the issuer would have users sign in at %Q, "
                              "which is no https address", url);
        return;
    }

    d->authorization_url = *url;

    url = d->oauth->token_url.len
          ? &d->oauth->token_url
          : ngx_atp_json_text(d->metadata, "token_endpoint");

    if (!ngx_atp_oauth_at(&d->oauth->token_site, url, &path)) {
        ngx_atp_oauth_give_up(d, "the issuer gives out tokens at %Q; if you "
                              "trust that address, name it with 'token_url='",
                              url);
        return;
    }

    d->token_url = *url;

    d->handler(d);
}


/* of a URL that is known to be valid: without its query and its last slash */

static ngx_str_t
ngx_atp_oauth_bare_path(const ngx_str_t *url)
{
    u_char     *query;
    ngx_str_t   origin, path = ngx_string("");

    (void) ngx_atp_oauth_split(url, &origin, &path);

    query = ngx_strlchr(path.data, path.data + path.len, '?');

    if (query) {
        path.len = query - path.data;
    }

    if (path.len && path.data[path.len - 1] == '/') {
        path.len--;
    }

    return path;
}


static void
ngx_atp_oauth_fail(ngx_atp_oauth_discovery_t *d, const ngx_str_t *failure)
{
    if (failure) {
        d->failure = *failure;

    } else {
        ngx_str_set(&d->failure, "out of memory");
    }

    d->handler(d);
}
