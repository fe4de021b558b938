
#include "api/ngx_atp_body.h"


static ngx_int_t ngx_atp_body_filter(ngx_http_request_t *r, ngx_chain_t *in);
static void ngx_atp_body_ready(ngx_http_request_t *r);
static ngx_int_t ngx_atp_body_gather(ngx_atp_request_t *rq, ngx_str_t *text);
static void ngx_atp_body_refuse(ngx_atp_request_t *rq,
    ngx_atp_json_error_t *error);


static ngx_http_request_body_filter_pt  ngx_http_next_request_body_filter;


ngx_int_t
ngx_atp_body_read(ngx_atp_request_t *rq, ngx_atp_handler_pt next)
{
    ngx_int_t  rc;

    if (rq->http->headers_in.content_length_n > NGX_ATP_MAX_JSON_BODY) {
        return NGX_HTTP_REQUEST_ENTITY_TOO_LARGE;
    }

    rq->next = next;

    rc = ngx_http_read_client_request_body(rq->http, ngx_atp_body_ready);

    return (rc >= NGX_HTTP_SPECIAL_RESPONSE) ? rc : NGX_DONE;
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
    ngx_int_t              rc;
    ngx_str_t              text;
    ngx_atp_request_t     *rq;
    ngx_atp_json_error_t   error;

    rq = ngx_http_get_module_ctx(r, ngx_http_atp_module);

    rc = ngx_atp_body_gather(rq, &text);

    if (rc != NGX_OK) {
        ngx_atp_refuse(rq, rc == NGX_DECLINED ? NGX_ATP_E_TOO_LARGE
                                              : NGX_ATP_E_INTERNAL, NULL);
        return;
    }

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

        /* "mirror" may have read the body before our filter was watching */

        p = ngx_atp_buf_extend(&all, size);
        if (p == NULL) {
            return all.failed == NGX_ATP_BUF_TOO_LARGE ? NGX_DECLINED
                                                       : NGX_ERROR;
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
