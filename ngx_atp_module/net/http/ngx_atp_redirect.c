
/*
 * 307 and 308 say that the request was not carried out, and is to be sent as
 * it is to another address.  libcurl would follow them to any host, with the
 * key, so we follow them ourselves, and only within the origin.
 * This can go when libcurl can be told to stay there.
 */


#include "codec/json/ngx_atp_json.h"
#include "net/http/ngx_atp_transfer.h"


#define NGX_ATP_REDIRECT_MAX_HOPS  3


/* the parts of a URL but its credentials and its fragment */

typedef struct {
    ngx_str_t   origin;
    ngx_str_t   path;
    ngx_str_t   query;
} ngx_atp_place_t;


static ngx_int_t ngx_atp_redirect_split(ngx_pool_t *pool, CURLU *handle,
    const u_char *text, ngx_atp_place_t *url);
static ngx_int_t ngx_atp_redirect_part(ngx_pool_t *pool, CURLU *handle,
    CURLUPart which, ngx_str_t *part);


ngx_int_t
ngx_atp_redirect_accept(ngx_atp_transfer_t *t, ngx_uint_t status)
{
    CURLU           *handle;
    u_char          *url;
    ngx_str_t       *location, *origin;
    ngx_flag_t       valid;
    ngx_atp_place_t  from, to;
    ngx_atp_http_t  *http;

    http = t->http;
    location = ngx_atp_http_header(http, "Location");

    if (location == NULL || location->len == 0) {
        return NGX_DECLINED;
    }

    /* a handle that holds a URL takes the next one as relative to it */

    handle = curl_url();

    valid = handle
            && ngx_atp_redirect_split(http->pool, handle, t->url, &from)
               == NGX_OK
            && ngx_atp_redirect_split(http->pool, handle, location->data, &to)
               == NGX_OK;

    curl_url_cleanup(handle);

    if (!valid) {
        return NGX_DECLINED;
    }

    if ((status != 307 && status != 308)
        || t->hops == NGX_ATP_REDIRECT_MAX_HOPS
        || !ngx_atp_text_equal(&to.origin, &from.origin)
        || (ngx_atp_text_equal(&to.path, &from.path)
            && ngx_atp_text_equal(&to.query, &from.query)))
    {
        /* without the query, which may hold a key */

        location = ngx_atp_json_format(http->pool, "it redirects to '%E%E'",
                                       &to.origin, &to.path);
        if (location) {
            http->redirect = *location;
        }

        return NGX_DECLINED;
    }

    origin = &http->endpoint->target->origin;

    url = ngx_pnalloc(http->pool, origin->len + to.path.len + to.query.len
                                  + sizeof("?"));
    if (url == NULL) {
        return NGX_DECLINED;
    }

    ngx_sprintf(url, "%V%V%s%V%Z", origin, &to.path, to.query.len ? "?" : "",
                &to.query);

    t->url = url;
    t->hops++;
    t->redirected = 1;

    return NGX_OK;
}


ngx_int_t
ngx_atp_redirect_follow(ngx_atp_transfer_t *t)
{
    ngx_atp_curl_remove(&t->job);

    if (t->direct == NULL && curl_easy_setopt(t->job.easy, CURLOPT_URL, t->url))
    {
        return NGX_ERROR;
    }

    t->redirected = 0;
    t->authorized_at = 0;
    t->job.sent = 0;
    t->job.resend = 0;
    t->body_piece = 0;
    t->body_offset = 0;
    t->head_size = 0;
    t->curl_error[0] = '\0';

    ngx_atp_connect_again(t);

    return NGX_OK;
}


static ngx_int_t
ngx_atp_redirect_split(ngx_pool_t *pool, CURLU *handle, const u_char *text,
    ngx_atp_place_t *url)
{
    ngx_str_t  scheme, host, port, *origin;

    if (curl_url_set(handle, CURLUPART_URL, (const char *) text, 0)
        || ngx_atp_redirect_part(pool, handle, CURLUPART_SCHEME, &scheme)
           != NGX_OK
        || ngx_atp_redirect_part(pool, handle, CURLUPART_HOST, &host) != NGX_OK
        || ngx_atp_redirect_part(pool, handle, CURLUPART_PORT, &port) != NGX_OK
        || ngx_atp_redirect_part(pool, handle, CURLUPART_PATH, &url->path)
           != NGX_OK
        || ngx_atp_redirect_part(pool, handle, CURLUPART_QUERY, &url->query)
           != NGX_OK)
    {
        return NGX_ERROR;
    }

    origin = ngx_atp_json_format(pool, "%V://%V%s%V", &scheme, &host,
                                 port.len ? ":" : "", &port);
    if (origin == NULL) {
        return NGX_ERROR;
    }

    ngx_strlow(origin->data, origin->data, origin->len);

    url->origin = *origin;

    return NGX_OK;
}


/* the port is empty where it is the scheme's own */

static ngx_int_t
ngx_atp_redirect_part(ngx_pool_t *pool, CURLU *handle, CURLUPart which,
    ngx_str_t *part)
{
    char       *value;
    ngx_int_t   rc;
    CURLUcode   code;

    code = curl_url_get(handle, which, &value, CURLU_NO_DEFAULT_PORT);

    if (code != CURLUE_OK) {
        ngx_str_set(part, "");

        return (code == CURLUE_NO_PORT || code == CURLUE_NO_QUERY) ? NGX_OK
                                                                   : NGX_ERROR;
    }

    part->data = (u_char *) value;
    part->len = ngx_strlen(value);

    rc = ngx_atp_text_copy(pool, part, part);

    curl_free(value);

    return rc;
}
