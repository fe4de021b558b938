
#include "api/ngx_atp_body.h"
#include "api/load/ngx_atp_room.h"
#include "api/load/ngx_atp_sockets.h"


/* parsed, in a turn's terms and first event, and on its way to Redis */
#define NGX_ATP_BODY_COPIES  8


static ngx_int_t ngx_atp_body_filter(ngx_http_request_t *r, ngx_chain_t *in);
static void ngx_atp_body_ready(ngx_http_request_t *r);
static void ngx_atp_body_wait_for_redis(ngx_atp_request_t *rq);
static void ngx_atp_body_parse(ngx_atp_request_t *rq);
static ngx_int_t ngx_atp_body_gather(ngx_atp_request_t *rq, ngx_str_t *text);
static void ngx_atp_body_close_file(ngx_atp_request_t *rq);
static size_t ngx_atp_body_tree_size(ngx_atp_json_t *value);
static void ngx_atp_body_refuse(ngx_atp_request_t *rq,
    ngx_atp_json_error_t *error);


static ngx_http_request_body_filter_pt  ngx_http_next_request_body_filter;


void
ngx_atp_body_read(ngx_atp_request_t *rq, ngx_atp_handler_pt next)
{
    ngx_http_request_t        *r;
    ngx_http_core_loc_conf_t  *clcf;

    r = rq->http;

    if (r->headers_in.content_length_n > NGX_ATP_MAX_JSON_BODY) {
        ngx_atp_finish(rq, NGX_HTTP_REQUEST_ENTITY_TOO_LARGE);
        return;
    }

    clcf = ngx_http_get_module_loc_conf(r, ngx_http_core_module);

    /* nginx puts such a body in a file, so a slow one holds no memory */

    if (r->headers_in.chunked
        || r->headers_in.content_length_n
           > (off_t) clcf->client_body_buffer_size)
    {
        rq->body_file = ngx_atp_sockets_add_file(rq);
        if (rq->body_file == NULL) {
            return;
        }
    }

    rq->next = next;

    ngx_atp_body_receive(rq, ngx_atp_body_ready);
}


void
ngx_atp_body_receive(ngx_atp_request_t *rq,
    ngx_http_client_body_handler_pt handler)
{
    ngx_int_t  rc;

    /*
     * When a body breaks off later, nginx ends the request and gives back one
     * reference.  So the one that reading takes must replace the handler's.
     */

    rq->http->count--;

    rc = ngx_http_read_client_request_body(rq->http, handler);

    if (rc >= NGX_HTTP_SPECIAL_RESPONSE) {
        rq->http->count++;
        ngx_atp_finish(rq, rc);
    }
}


/* "client_max_body_size" is set for uploads, and JSON needs a lower limit */

static ngx_int_t
ngx_atp_body_filter(ngx_http_request_t *r, ngx_chain_t *in)
{
    ngx_chain_t        *cl;
    ngx_atp_request_t  *rq;

    rq = ngx_http_get_module_ctx(r, ngx_http_atp_module);

    if (rq && rq->next && (rq->route->flags & NGX_ATP_ROUTE_JSON)) {

        for (cl = in; cl; cl = cl->next) {
            rq->received += ngx_buf_size(cl->buf);
        }

        if (rq->received > NGX_ATP_MAX_JSON_BODY) {
            r->lingering_close = 1;
            return NGX_HTTP_REQUEST_ENTITY_TOO_LARGE;
        }
    }

    return ngx_http_next_request_body_filter(r, in);
}


static void
ngx_atp_body_ready(ngx_http_request_t *r)
{
    ngx_chain_t        *cl;
    ngx_atp_request_t  *rq;

    rq = ngx_http_get_module_ctx(r, ngx_http_atp_module);

    /* "mirror" may have read the body before our filter was watching */

    rq->received = 0;

    for (cl = r->request_body ? r->request_body->bufs : NULL; cl; cl = cl->next)
    {
        rq->received += ngx_buf_size(cl->buf);
    }

    if (rq->received > NGX_ATP_MAX_JSON_BODY) {
        ngx_atp_refuse(rq, NGX_ATP_E_TOO_LARGE, NULL);
        return;
    }

    ngx_atp_room_for_body(rq, NGX_ATP_BODY_COPIES * rq->received,
                          ngx_atp_body_wait_for_redis);
}


/*
 * A large body takes Redis's time as a read does.  Many at once would also get
 * their replies together, and hold up the worker with what follows.
 */

static void
ngx_atp_body_wait_for_redis(ngx_atp_request_t *rq)
{
    if (rq->received > NGX_ATP_USUAL_READ) {
        ngx_atp_room_for_read(rq, rq->received, ngx_atp_body_parse);
        return;
    }

    ngx_atp_body_parse(rq);
}


static void
ngx_atp_body_parse(ngx_atp_request_t *rq)
{
    ngx_str_t             text;
    ngx_atp_json_error_t  error;

    if (ngx_atp_body_gather(rq, &text) != NGX_OK) {
        ngx_atp_refuse(rq, NGX_ATP_E_INTERNAL, NULL);
        return;
    }

    ngx_atp_body_close_file(rq);

    if (text.len == 0) {
        ngx_str_set(&text, "{}");
    }

    rq->body = ngx_atp_json_parse(rq->pool, &text, NGX_ATP_JSON_STRICT, &error);

    /* a stream that answers this request may keep the pool for long */
    (void) ngx_pfree(rq->pool, text.data);

    if (rq->body == NULL) {
        ngx_atp_body_refuse(rq, &error);
        return;
    }

    if (!ngx_atp_json_is(rq->body, NGX_ATP_JSON_OBJECT)) {
        ngx_atp_refuse(rq, NGX_ATP_E_INVALID_REQUEST,
                       "The body must be a JSON object.");
        return;
    }

    rq->body_size = rq->received + ngx_atp_body_tree_size(rq->body);

    ngx_atp_room_set_body(rq, (NGX_ATP_BODY_COPIES - 1) * rq->received
                              + rq->body_size);

    rq->next(rq);
}


static ngx_int_t
ngx_atp_body_gather(ngx_atp_request_t *rq, ngx_str_t *text)
{
    off_t           size;
    u_char         *p;
    ngx_buf_t      *b;
    ngx_chain_t    *cl;
    ngx_atp_buf_t   all;

    ngx_atp_buf_init(&all, rq->pool, NGX_ATP_MAX_JSON_BODY);

    cl = rq->http->request_body ? rq->http->request_body->bufs : NULL;

    for ( /* void */ ; cl; cl = cl->next) {
        b = cl->buf;
        size = ngx_buf_size(b);

        if (size == 0) {
            continue;
        }

        p = ngx_atp_buf_extend(&all, size);
        if (p == NULL) {
            return NGX_ERROR;
        }

        if (ngx_buf_in_memory(b)) {
            ngx_memcpy(p, b->pos, size);

        } else if (ngx_read_file(b->file, p, size, b->file_pos) != size) {
            return NGX_ERROR;
        }
    }

    *text = all.str;

    return NGX_OK;
}


static void
ngx_atp_body_close_file(ngx_atp_request_t *rq)
{
    ngx_http_request_body_t  *body = rq->http->request_body;

    /* "mirror" still needs it */

    if (rq->body_file == NULL || rq->http->preserve_body) {
        return;
    }

    if (body && body->temp_file) {
        ngx_pool_run_cleanup_file(rq->pool, body->temp_file->file.fd);
        body->temp_file->file.fd = NGX_INVALID_FILE;
    }

    ngx_atp_sockets_remove(rq->body_file);
}


static size_t
ngx_atp_body_tree_size(ngx_atp_json_t *value)
{
    size_t           size;
    ngx_atp_json_t  *child;

    size = sizeof(ngx_atp_json_t);

    for (child = value->first; child; child = child->next) {
        size += ngx_atp_body_tree_size(child);
    }

    return size;
}


static void
ngx_atp_body_refuse(ngx_atp_request_t *rq, ngx_atp_json_error_t *error)
{
    if (error->reason == NULL) {
        ngx_atp_refuse(rq, NGX_ATP_E_INTERNAL, NULL);

    } else if (error->field.len == 0) {
        ngx_atp_refuse(rq, NGX_ATP_E_INVALID_REQUEST, "The body %s.",
                       error->reason);

    } else {
        ngx_atp_refuse(rq, NGX_ATP_E_INVALID_REQUEST, "The field \"%V\" %s.",
                       &error->field, error->reason);
    }
}


void
ngx_atp_body_init(void)
{
    ngx_http_next_request_body_filter = ngx_http_top_request_body_filter;
    ngx_http_top_request_body_filter = ngx_atp_body_filter;
}
