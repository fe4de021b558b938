
#include <ngx_config.h>
#include <ngx_core.h>

#include "codec/ngx_atp_text.h"
#include "net/http/ngx_atp_target.h"


typedef struct {
    ngx_str_t  scheme;
    ngx_str_t  user;
    ngx_str_t  host;
    ngx_str_t  port;         /* empty unless written */
    ngx_str_t  real_port;
    ngx_str_t  path;
    ngx_str_t  query;
    ngx_str_t  whole;        /* with the port spelled out */
} ngx_atp_url_t;


static char *ngx_atp_endpoint_url(ngx_conf_t *cf, ngx_atp_endpoint_t *endpoint);
static char *ngx_atp_endpoint_origin(ngx_conf_t *cf,
    ngx_atp_endpoint_t *endpoint, ngx_atp_url_t *url);
static char *ngx_atp_endpoint_proxy(ngx_conf_t *cf,
    ngx_atp_endpoint_t *endpoint);
static char *ngx_atp_url_parse(ngx_conf_t *cf, const char *directive,
    ngx_str_t *text, ngx_atp_url_t *url);
static ngx_int_t ngx_atp_url_part(ngx_pool_t *pool, CURLU *handle,
    CURLUPart part, unsigned flags, ngx_str_t *value);
static char *ngx_atp_endpoint_direct(ngx_conf_t *cf,
    ngx_atp_endpoint_t *endpoint);
static ngx_str_t ngx_atp_url_quotable(ngx_str_t *text);
static ngx_flag_t ngx_atp_url_is_http(ngx_atp_url_t *url);
static ngx_int_t ngx_atp_url_join(ngx_pool_t *pool, ngx_str_t *joined,
    ngx_str_t *left, const char *separator, ngx_str_t *right);


char *
ngx_atp_endpoint_prepare(ngx_conf_t *cf, ngx_atp_endpoint_t *endpoint)
{
    char  *rv;

    endpoint->target = ngx_pcalloc(cf->pool, sizeof(ngx_atp_target_t));
    if (endpoint->target == NULL) {
        return NGX_CONF_ERROR;
    }

    rv = ngx_atp_endpoint_url(cf, endpoint);

    if (rv == NGX_CONF_OK) {
        rv = ngx_atp_endpoint_proxy(cf, endpoint);
    }

    if (rv == NGX_CONF_OK) {
        rv = ngx_atp_endpoint_direct(cf, endpoint);
    }

    if (rv == NGX_CONF_OK) {
        rv = ngx_atp_headers_prepare(cf, endpoint);
    }

    if (rv == NGX_CONF_OK) {
        rv = ngx_atp_tls_prepare(cf, endpoint);
    }

    return rv;
}


char *
ngx_atp_endpoint_error(ngx_conf_t *cf, const char *fmt, ...)
{
    u_char   *message;
    va_list   args;

    message = ngx_pnalloc(cf->pool, NGX_MAX_CONF_ERRSTR);
    if (message == NULL) {
        return NGX_CONF_ERROR;
    }

    va_start(args, fmt);
    *ngx_vsnprintf(message, NGX_MAX_CONF_ERRSTR - 1, fmt, args) = '\0';
    va_end(args);

    return (char *) message;
}


static char *
ngx_atp_endpoint_url(ngx_conf_t *cf, ngx_atp_endpoint_t *endpoint)
{
    char              *rv;
    ngx_atp_url_t      url;
    ngx_atp_target_t  *target;

    rv = ngx_atp_url_parse(cf, "url", &endpoint->url, &url);
    if (rv != NGX_CONF_OK) {
        return rv;
    }

    if (!ngx_atp_url_is_http(&url)) {
        return ngx_atp_endpoint_error(cf, "invalid url scheme \"%V\": it must "
                                      "be http or https", &url.scheme);
    }

    if (url.user.data) {
        return ngx_atp_endpoint_error(cf, "the url of \"%V\" holds "
                                      "credentials: use \"key_file\" or "
                                      "\"header\"", &url.host);
    }

    target = endpoint->target;

    target->path = url.path;
    target->query = url.query;
    target->upstream = ngx_atp_upstream_find(cf, &url.host);

    if (target->upstream && url.port.len) {
        return ngx_atp_endpoint_error(cf, "upstream \"%V\" may not have "
                                      "port %V", &url.host, &url.port);
    }

    if (ngx_atp_url_join(cf->pool, &target->address, &url.host, ":",
                         target->upstream ? &url.port : &url.real_port)
        != NGX_OK)
    {
        return NGX_CONF_ERROR;
    }

    return ngx_atp_endpoint_origin(cf, endpoint, &url);
}


/* libcurl takes Host, SNI and the name to verify from the URL it is given */

static char *
ngx_atp_endpoint_origin(ngx_conf_t *cf, ngx_atp_endpoint_t *endpoint,
    ngx_atp_url_t *url)
{
    ngx_str_t       name, *origin;
    ngx_atp_url_t   check;

    name = endpoint->host;
    origin = &endpoint->target->origin;

    if (name.len == 0
        && ngx_atp_url_join(cf->pool, &name, &url->host, ":", &url->port)
           != NGX_OK)
    {
        return NGX_CONF_ERROR;
    }

    if (ngx_atp_url_join(cf->pool, origin, &url->scheme, "://", &name)
        != NGX_OK)
    {
        return NGX_CONF_ERROR;
    }

    if (strpbrk((char *) origin->data + origin->len - name.len, "/?#@")
        || ngx_atp_url_parse(cf, "host", origin, &check) != NGX_CONF_OK)
    {
        return ngx_atp_endpoint_error(cf, "invalid host \"%V\"", &name);
    }

    return NGX_CONF_OK;
}


static char *
ngx_atp_endpoint_proxy(ngx_conf_t *cf, ngx_atp_endpoint_t *endpoint)
{
    char           *rv;
    ngx_atp_url_t   url;

    if (endpoint->proxy.len == 0) {
        ngx_str_set(&endpoint->target->proxy, "");
        return NGX_CONF_OK;
    }

    rv = ngx_atp_url_parse(cf, "proxy", &endpoint->proxy, &url);
    if (rv != NGX_CONF_OK) {
        return rv;
    }

    if (!ngx_atp_url_is_http(&url)
        && !ngx_atp_text_is(&url.scheme, "socks5")
        && !ngx_atp_text_is(&url.scheme, "socks5h"))
    {
        return ngx_atp_endpoint_error(cf, "invalid proxy scheme \"%V\": it "
                                      "must be http, https, socks5 or socks5h",
                                      &url.scheme);
    }

    /* without a port, libcurl would look for an HTTP proxy at 1080 */
    endpoint->target->proxy = url.whole;

    return NGX_CONF_OK;
}


static char *
ngx_atp_endpoint_direct(ngx_conf_t *cf, ngx_atp_endpoint_t *endpoint)
{
    ngx_str_t          address, http = ngx_string("http");
    ngx_uint_t         i;
    ngx_atp_url_t      url;
    ngx_atp_target_t  *target;

    target = endpoint->target;

    ngx_queue_init(&target->idle);

    if (ngx_atp_url_parse(cf, "host", &target->origin, &url) != NGX_CONF_OK) {
        return NGX_CONF_ERROR;
    }

    target->https = ngx_atp_text_is(&url.scheme, "https");

    /* only libcurl can speak TLS to a proxy, or have one forward a request */

    target->direct = ngx_strncmp(target->proxy.data, "https:", 6) != 0
                     && (target->https
                         || ngx_strncmp(target->proxy.data, "http:", 5) != 0);

    /* or spell an international name in ASCII */

    for (i = 0; i < url.host.len; i++) {
        if (url.host.data[i] > '~') {
            target->direct = 0;
        }
    }

    if (ngx_atp_text_is(&url.port, target->https ? "443" : "80")) {
        url.port.len = 0;
    }

    target->name = url.host;

    if (url.host.data[0] == '[') {
        target->name.data++;
        target->name.len -= 2;

    } else if (url.host.data[url.host.len - 1] == '.') {
        target->name.len--;
    }

    if (ngx_atp_text_copy(cf->pool, &target->name, &target->name) != NGX_OK
        || ngx_atp_url_join(cf->pool, &target->authority, &url.host, ":",
                            &url.port)
           != NGX_OK
        || ngx_atp_url_join(cf->pool, &address, &url.host, ":", &url.real_port)
           != NGX_OK
        || ngx_atp_url_join(cf->pool, &target->without_tls, &http, "://",
                            &address)
           != NGX_OK)
    {
        return NGX_CONF_ERROR;
    }

    return NGX_CONF_OK;
}


static char *
ngx_atp_url_parse(ngx_conf_t *cf, const char *directive, ngx_str_t *text,
    ngx_atp_url_t *url)
{
    CURLU       *u;
    CURLUcode    code;
    ngx_str_t    copy;
    ngx_flag_t   failed;
    ngx_pool_t  *pool;

    pool = cf->pool;

    ngx_memzero(url, sizeof(ngx_atp_url_t));

    if (ngx_atp_text_copy(pool, &copy, text) != NGX_OK) {
        return NGX_CONF_ERROR;
    }

    u = curl_url();
    if (u == NULL) {
        return NGX_CONF_ERROR;
    }

    code = curl_url_set(u, CURLUPART_URL, (char *) copy.data,
                        CURLU_NON_SUPPORT_SCHEME);

    failed = ngx_atp_url_part(pool, u, CURLUPART_SCHEME, 0, &url->scheme)
             || ngx_atp_url_part(pool, u, CURLUPART_USER, 0, &url->user)
             || ngx_atp_url_part(pool, u, CURLUPART_HOST, 0, &url->host)
             || ngx_atp_url_part(pool, u, CURLUPART_PORT, 0, &url->port)
             || ngx_atp_url_part(pool, u, CURLUPART_PORT, CURLU_DEFAULT_PORT,
                                 &url->real_port)
             || ngx_atp_url_part(pool, u, CURLUPART_PATH, 0, &url->path)
             || ngx_atp_url_part(pool, u, CURLUPART_QUERY, 0, &url->query)
             || ngx_atp_url_part(pool, u, CURLUPART_URL, CURLU_DEFAULT_PORT,
                                 &url->whole);

    curl_url_cleanup(u);

    if (code != CURLUE_OK) {
        copy = ngx_atp_url_quotable(text);

        return ngx_atp_endpoint_error(cf, "invalid %s \"%V\": %s", directive,
                                      &copy, code == CURLUE_BAD_SCHEME
                                      ? "it must start with http:// or https://"
                                      : curl_url_strerror(code));
    }

    return failed ? NGX_CONF_ERROR : NGX_CONF_OK;
}


/* leaves "value" alone if the URL has no such part */

static ngx_int_t
ngx_atp_url_part(ngx_pool_t *pool, CURLU *handle, CURLUPart part,
    unsigned flags, ngx_str_t *value)
{
    char       *text;
    CURLUcode   code;
    ngx_int_t   rc;
    ngx_str_t   found;

    code = curl_url_get(handle, part, &text, flags);

    if (code != CURLUE_OK) {
        return code == CURLUE_OUT_OF_MEMORY ? NGX_ERROR : NGX_OK;
    }

    found.data = (u_char *) text;
    found.len = ngx_strlen(text);

    rc = ngx_atp_text_copy(pool, value, &found);

    curl_free(text);

    return rc;
}


/* a password may come before "@", and a key after "?" */

static ngx_str_t
ngx_atp_url_quotable(ngx_str_t *text)
{
    u_char     *p, *end;
    ngx_str_t   part;

    part = *text;
    end = text->data + text->len;

    while ((p = ngx_strlchr(part.data, end, '@'))) {
        part.data = p + 1;
    }

    p = ngx_strlchr(text->data, end, '?');

    if (p) {
        end = ngx_max(p, part.data);
    }

    part.len = end - part.data;

    return part;
}


static ngx_flag_t
ngx_atp_url_is_http(ngx_atp_url_t *url)
{
    return ngx_atp_text_is(&url->scheme, "http")
           || ngx_atp_text_is(&url->scheme, "https");
}


/* an empty "right" takes the separator with it */

static ngx_int_t
ngx_atp_url_join(ngx_pool_t *pool, ngx_str_t *joined, ngx_str_t *left,
    const char *separator, ngx_str_t *right)
{
    if (right->len == 0) {
        return ngx_atp_text_copy(pool, joined, left);
    }

    joined->len = left->len + ngx_strlen(separator) + right->len;

    joined->data = ngx_pnalloc(pool, joined->len + 1);
    if (joined->data == NULL) {
        return NGX_ERROR;
    }

    ngx_sprintf(joined->data, "%V%s%V%Z", left, separator, right);

    return NGX_OK;
}
