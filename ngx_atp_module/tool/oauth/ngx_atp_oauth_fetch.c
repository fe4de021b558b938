
#include "tool/oauth/ngx_atp_oauth_fetch.h"


#define NGX_ATP_OAUTH_MAX_DOCUMENT  (128 * 1024)
#define NGX_ATP_OAUTH_MAX_ERROR     64


static ngx_int_t ngx_atp_oauth_fetch_data(ngx_atp_http_t *http, u_char *bytes,
    size_t len);
static void ngx_atp_oauth_fetch_done(ngx_atp_http_t *http);
static void ngx_atp_oauth_fetch_late(ngx_event_t *ev);
static void ngx_atp_oauth_fetch_fail(ngx_atp_oauth_fetch_t *fetch,
    const ngx_str_t *why);
static void ngx_atp_oauth_fetch_cleanup(void *data);


ngx_int_t
ngx_atp_oauth_fetch(ngx_pool_t *pool, ngx_atp_caller_t *caller,
    ngx_atp_oauth_site_t *site, const ngx_str_t *path, const ngx_str_t *body,
    ngx_atp_oauth_fetched_pt handler, void *data)
{
    ngx_atp_http_t         *http;
    ngx_pool_cleanup_t     *cln;
    ngx_atp_oauth_fetch_t  *fetch;

    static ngx_keyval_t  accept = {
        ngx_string("Accept"), ngx_string("application/json")
    };

    static ngx_array_t  headers = {
        .elts = &accept, .nelts = 1, .size = sizeof(ngx_keyval_t)
    };

    fetch = ngx_pcalloc(pool, sizeof(ngx_atp_oauth_fetch_t));
    cln = ngx_pool_cleanup_add(pool, 0);

    if (fetch == NULL || cln == NULL) {
        return NGX_ERROR;
    }

    cln->handler = ngx_atp_oauth_fetch_cleanup;
    cln->data = fetch;

    fetch->handler = handler;
    fetch->data = data;
    fetch->site = site;

    ngx_atp_buf_init(&fetch->answer, pool, NGX_ATP_OAUTH_MAX_DOCUMENT);
    ngx_atp_event_init(&fetch->deadline, ngx_atp_oauth_fetch_late, fetch);

    http = &fetch->http;

    http->pool = pool;
    http->log = pool->log;
    http->endpoint = &site->endpoint;
    http->caller = caller;
    http->method = body ? "POST" : "GET";
    http->path = *path;
    http->headers = &headers;
    http->on_data = ngx_atp_oauth_fetch_data;
    http->on_done = ngx_atp_oauth_fetch_done;
    http->data = fetch;

    if (body) {
        http->body = ngx_array_create(pool, 1, sizeof(ngx_str_t));
        if (http->body == NULL) {
            return NGX_ERROR;
        }

        *(ngx_str_t *) http->body->elts = *body;
        http->body->nelts = 1;
    }

    if (ngx_atp_http_start(http) != NGX_OK) {
        return NGX_ERROR;
    }

    ngx_add_timer(&fetch->deadline, NGX_ATP_OAUTH_TIMEOUT);

    return NGX_OK;
}


static ngx_int_t
ngx_atp_oauth_fetch_data(ngx_atp_http_t *http, u_char *bytes, size_t len)
{
    ngx_atp_oauth_fetch_t  *fetch = http->data;

    ngx_atp_buf_append(&fetch->answer, bytes, len);

    return fetch->answer.failed ? NGX_ERROR : NGX_OK;
}


static void
ngx_atp_oauth_fetch_done(ngx_atp_http_t *http)
{
    ngx_str_t               error;
    ngx_atp_json_t         *json;
    ngx_atp_oauth_fetch_t  *fetch;

    fetch = http->data;

    ngx_atp_event_cancel(&fetch->deadline);

    if (http->result != NGX_ATP_HTTP_COMPLETE && !fetch->answer.failed) {
        ngx_atp_oauth_fetch_fail(fetch, &http->error);
        return;
    }

    json = ngx_atp_json_parse(http->pool, &fetch->answer.str, 0, NULL);

    if (http->status / 100 == 2 && ngx_atp_json_is(json, NGX_ATP_JSON_OBJECT)) {
        fetch->json = json;
        fetch->handler(fetch);
        return;
    }

    /* many sites answer an unknown path with a page, or with a redirect */

    fetch->absent = http->status < 500 && http->status != 429;

    error = *ngx_atp_json_text(json, "error");
    error.len = ngx_atp_text_fit(&error, NGX_ATP_OAUTH_MAX_ERROR);

    ngx_atp_oauth_fetch_fail(fetch,
                             ngx_atp_json_format(http->pool, "status %i%s%E",
                                                 http->status,
                                                 error.len ? ", " : "",
                                                 &error));
}


static void
ngx_atp_oauth_fetch_late(ngx_event_t *ev)
{
    ngx_atp_oauth_fetch_t  *fetch = ev->data;

    static ngx_str_t  late = ngx_string("no answer within 10s");

    ngx_atp_http_abort(&fetch->http);
    ngx_atp_oauth_fetch_fail(fetch, &late);
}


static void
ngx_atp_oauth_fetch_fail(ngx_atp_oauth_fetch_t *fetch, const ngx_str_t *why)
{
    ngx_str_t  *text;

    text = why ? ngx_atp_json_format(fetch->http.pool, "%V%V: %V",
                                     &fetch->site->origin, &fetch->http.path,
                                     why)
               : NULL;

    if (text) {
        fetch->failure = *text;

    } else {
        ngx_str_set(&fetch->failure, "out of memory");
    }

    fetch->handler(fetch);
}


static void
ngx_atp_oauth_fetch_cleanup(void *data)
{
    ngx_atp_oauth_fetch_t  *fetch = data;

    ngx_atp_event_cancel(&fetch->deadline);
}
