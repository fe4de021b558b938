
#include "api/ngx_atp_routes.h"
#include "api/load/ngx_atp_room.h"
#include "net/ngx_atp_event.h"


#define NGX_ATP_MAX_IDEMPOTENCY_KEY  255


static void ngx_atp_request_cleanup(void *data);
static void ngx_atp_request_open(ngx_atp_request_t *rq);
static void ngx_atp_request_finished(ngx_event_t *ev);
static ngx_flag_t ngx_atp_request_is_key(const ngx_str_t *text);
static ngx_int_t ngx_atp_request_decode(ngx_pool_t *pool, u_char *start,
    u_char *end, ngx_str_t *decoded);


ngx_atp_request_t *
ngx_atp_request_get(ngx_http_request_t *r)
{
    ngx_atp_request_t   *rq;
    ngx_pool_cleanup_t  *cln;
    ngx_atp_location_t  *location;

    rq = ngx_http_get_module_ctx(r, ngx_http_atp_module);
    location = ngx_http_get_module_loc_conf(r, ngx_http_atp_module);

    /* "rewrite" and "if" move a request without clearing its contexts */

    if (rq && rq->location == location && rq->routed_uri.data == r->uri.data) {
        return rq;
    }

    rq = ngx_pcalloc(r->pool, sizeof(ngx_atp_request_t));
    cln = ngx_pool_cleanup_add(r->pool, 0);

    if (rq == NULL || cln == NULL) {
        return NULL;
    }

    cln->handler = ngx_atp_request_cleanup;
    cln->data = rq;

    rq->http = r;
    rq->pool = r->pool;
    rq->location = location;
    rq->routed_uri = r->uri;
    rq->versioned = ngx_atp_request_header(rq, NGX_ATP_VERSION_HEADER) != NULL;

    rq->finished.handler = ngx_atp_request_finished;
    rq->finished.data = r;
    rq->finished.log = r->connection->log;

    ngx_atp_buf_init(&rq->out, r->pool, NGX_ATP_MAX_REPLY);
    ngx_atp_routes_match(rq);

    ngx_log_debug1(NGX_LOG_DEBUG_HTTP, r->connection->log, 0,
                   "atp route: %s", rq->route ? rq->route->pattern : "none");

    ngx_http_set_ctx(r, rq, ngx_http_atp_module);

    return rq;
}


static void
ngx_atp_request_cleanup(void *data)
{
    ngx_atp_request_t  *rq = data;

    ngx_atp_event_cancel(&rq->finished);
}


void
ngx_atp_request_handle(ngx_atp_request_t *rq)
{
    ngx_flag_t  reads;

    reads = (rq->http->method & (NGX_HTTP_GET|NGX_HTTP_HEAD))
            || (rq->route->flags & NGX_ATP_ROUTE_READS);

    /* a route that needs no Redis has no operation */

    if (reads && rq->op) {
        ngx_atp_room_for_read(rq, NGX_ATP_USUAL_READ, ngx_atp_request_open);

    } else {
        ngx_atp_request_open(rq);
    }
}


static void
ngx_atp_request_open(ngx_atp_request_t *rq)
{
    if (rq->route->open) {
        rq->route->open(rq, rq->route->handler);

    } else {
        rq->route->handler(rq);
    }
}


void *
ngx_atp_request_state(ngx_atp_request_t *rq, size_t size,
    ngx_pool_cleanup_pt cleanup)
{
    ngx_pool_cleanup_t  *cln;

    cln = ngx_pool_cleanup_add(rq->pool, size);
    if (cln == NULL) {
        ngx_atp_refuse(rq, NGX_ATP_E_INTERNAL, NULL);
        return NULL;
    }

    ngx_memzero(cln->data, size);

    cln->handler = cleanup;
    rq->data = cln->data;

    return rq->data;
}


void
ngx_atp_finish(ngx_atp_request_t *rq, ngx_int_t rc)
{
    /*
     * An extra reference keeps the request until a posted event, since the
     * callers up the stack may still use it.  nginx ends a failed request by
     * posting it, and after a Redis callback only that event will run it.
     */

    if (!rq->finished.posted) {
        rq->http->main->count++;
        ngx_post_event(&rq->finished, &ngx_posted_events);
    }

    ngx_http_finalize_request(rq->http, rc);
}


static void
ngx_atp_request_finished(ngx_event_t *ev)
{
    ngx_connection_t    *c;
    ngx_http_request_t  *r;

    r = ev->data;
    c = r->connection;

    ngx_http_finalize_request(r, NGX_DONE);
    ngx_http_run_posted_requests(c);
}


ngx_str_t *
ngx_atp_request_header(ngx_atp_request_t *rq, const char *name)
{
    return ngx_atp_request_nth_header(rq, name, 0);
}


ngx_flag_t
ngx_atp_request_repeats(ngx_atp_request_t *rq, const char *header)
{
    return ngx_atp_request_nth_header(rq, header, 1) != NULL;
}


ngx_int_t
ngx_atp_idempotency_key(ngx_atp_request_t *rq, ngx_flag_t required,
    ngx_str_t **key)
{
    ngx_str_t  *text;

    text = ngx_atp_request_header(rq, "Idempotency-Key");
    *key = text;

    if (text == NULL && !required) {
        return NGX_OK;
    }

    if (text == NULL
        || !ngx_atp_request_is_key(text)
        || ngx_atp_request_repeats(rq, "Idempotency-Key"))
    {
        ngx_atp_refuse(rq, NGX_ATP_E_INVALID_REQUEST, "Send one "
                       "Idempotency-Key of 1 to 255 visible ASCII characters.");
        return NGX_DECLINED;
    }

    return NGX_OK;
}


static ngx_flag_t
ngx_atp_request_is_key(const ngx_str_t *text)
{
    size_t  i;

    for (i = 0; i < text->len; i++) {
        if (text->data[i] <= ' ' || text->data[i] >= 0x7f) {
            return 0;
        }
    }

    return text->len > 0 && text->len <= NGX_ATP_MAX_IDEMPOTENCY_KEY;
}


ngx_str_t *
ngx_atp_request_nth_header(ngx_atp_request_t *rq, const char *name,
    ngx_uint_t skip)
{
    size_t            len;
    ngx_uint_t        i;
    ngx_list_part_t  *part;
    ngx_table_elt_t  *h;

    len = ngx_strlen(name);

    for (part = &rq->http->headers_in.headers.part; part; part = part->next) {
        h = part->elts;

        for (i = 0; i < part->nelts; i++) {

            if (h[i].hash
                && h[i].key.len == len
                && ngx_strncasecmp(h[i].key.data, (u_char *) name, len) == 0
                && skip-- == 0)
            {
                return &h[i].value;
            }
        }
    }

    return NULL;
}


ngx_str_t *
ngx_atp_request_arg(ngx_atp_request_t *rq, const char *name)
{
    size_t  offset = 0;

    return ngx_atp_request_next_arg(rq, name, &offset);
}


ngx_str_t *
ngx_atp_request_next_arg(ngx_atp_request_t *rq, const char *name,
    size_t *offset)
{
    ngx_keyval_t  *arg;

    while (*offset < rq->args.nelts) {
        arg = (ngx_keyval_t *) rq->args.elts + (*offset)++;

        if (ngx_atp_text_is(&arg->key, name)) {
            return &arg->value;
        }
    }

    return NULL;
}


ngx_int_t
ngx_atp_request_read_args(ngx_atp_request_t *rq)
{
    u_char        *p, *end, *last, *equals;
    ngx_keyval_t  *arg;

    if (rq->http->args.len == 0) {
        return NGX_OK;
    }

    if (ngx_array_init(&rq->args, rq->pool, 4, sizeof(ngx_keyval_t)) != NGX_OK)
    {
        return NGX_ERROR;
    }

    last = rq->http->args.data + rq->http->args.len;

    for (p = rq->http->args.data; p < last; p = end + 1) {
        end = ngx_strlchr(p, last, '&');
        end = end ? end : last;

        equals = ngx_strlchr(p, end, '=');

        arg = ngx_array_push(&rq->args);

        if (arg == NULL
            || ngx_atp_request_decode(rq->pool, p, equals ? equals : end,
                                      &arg->key)
               != NGX_OK
            || ngx_atp_request_decode(rq->pool, equals ? equals + 1 : end, end,
                                      &arg->value)
               != NGX_OK)
        {
            return NGX_ERROR;
        }
    }

    return NGX_OK;
}


static ngx_int_t
ngx_atp_request_decode(ngx_pool_t *pool, u_char *start, u_char *end,
    ngx_str_t *decoded)
{
    size_t   i, len;
    u_char  *src, *dst;

    len = end - start;

    decoded->data = ngx_pnalloc(pool, len + 1);
    if (decoded->data == NULL) {
        return NGX_ERROR;
    }

    for (i = 0; i < len; i++) {
        decoded->data[i] = (start[i] == '+') ? ' ' : start[i];
    }

    src = decoded->data;
    dst = decoded->data;

    ngx_unescape_uri(&dst, &src, len, 0);

    decoded->len = dst - decoded->data;

    return NGX_OK;
}
