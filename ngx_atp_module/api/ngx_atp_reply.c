
#include "api/ngx_atp_reply.h"
#include "api/access/ngx_atp_cors.h"
#include "api/load/ngx_atp_room.h"
#include "api/ngx_atp_request_audit.h"


static ngx_int_t ngx_atp_reply_add_common(ngx_atp_request_t *rq);
static ngx_int_t ngx_atp_reply_unbuffer(ngx_atp_request_t *rq);
static void ngx_atp_reply_readable(ngx_http_request_t *r);


static ngx_keyval_t  ngx_atp_reply_headers[] = {
    { ngx_string(NGX_ATP_VERSION_HEADER), ngx_string("3") },
    { ngx_string("Vary"), ngx_string("Origin, " NGX_ATP_VERSION_HEADER) },
    { ngx_string("Cache-Control"), ngx_string("no-cache, no-store") },
    { ngx_string("X-Content-Type-Options"), ngx_string("nosniff") },
    { ngx_null_string, ngx_null_string }
};


void
ngx_atp_reply(ngx_atp_request_t *rq, ngx_uint_t status)
{
    if (rq->out.failed) {
        ngx_log_error(NGX_LOG_ERR, rq->http->connection->log, 0,
                      "atp: the reply does not fit in %s",
                      rq->out.failed == NGX_ATP_BUF_TOO_LARGE ? "its limit"
                                                              : "memory");

        ngx_atp_refuse(rq, NGX_ATP_E_INTERNAL, NULL);
        return;
    }

    ngx_atp_reply_as(rq, status,
                     status == NGX_HTTP_NO_CONTENT ? NULL : NGX_ATP_JSON_TYPE);
}


void
ngx_atp_reply_as(ngx_atp_request_t *rq, ngx_uint_t status,
    const char *content_type)
{
    ngx_int_t            rc;
    ngx_chain_t         *out;
    ngx_http_request_t  *r;

    r = rq->http;

    out = ngx_atp_reply_chain(rq);

    if (out == NULL || rq->out.failed || r->header_sent) {
        ngx_atp_finish(rq, NGX_ERROR);
        return;
    }

    /* a body that is still unread is not asked for with "100 Continue" */

    r->expect_tested = 1;

    if (rq->no_room && r->http_version < NGX_HTTP_VERSION_20) {

        /* nginx may reuse a lingering connection, but not one that discards */

        r->keepalive = 0;
        r->lingering_close = r->headers_in.content_length_n > 0
                             || r->headers_in.chunked;

    } else if (ngx_http_discard_request_body(r) != NGX_OK
               || r->reading_body
               || status == NGX_HTTP_REQUEST_ENTITY_TOO_LARGE)
    {
        r->keepalive = 0;
    }

    rc = ngx_atp_send_head(rq, status, content_type, rq->out.str.len);

    if (rc != NGX_ERROR && rc <= NGX_OK && !r->header_only) {
        rc = ngx_http_output_filter(r, out);
    }

    ngx_atp_finish(rq, rc);
}


ngx_chain_t *
ngx_atp_reply_chain(ngx_atp_request_t *rq)
{
    ngx_buf_t    *b;
    ngx_chain_t  *cl;

    b = ngx_calloc_buf(rq->pool);
    cl = ngx_alloc_chain_link(rq->pool);

    if (b == NULL || cl == NULL) {
        return NULL;
    }

    if (rq->out.str.len) {
        b->pos = rq->out.str.data;
        b->last = b->pos + rq->out.str.len;
        b->memory = 1;
    }

    b->last_buf = 1;
    b->last_in_chain = 1;

    cl->buf = b;
    cl->next = NULL;

    return cl;
}


ngx_int_t
ngx_atp_send_head(ngx_atp_request_t *rq, ngx_uint_t status,
    const char *content_type, off_t length)
{
    if (ngx_atp_reply_set_head(rq, status, content_type, length) != NGX_OK) {
        return NGX_ERROR;
    }

    return ngx_http_send_header(rq->http);
}


ngx_int_t
ngx_atp_reply_set_head(ngx_atp_request_t *rq, ngx_uint_t status,
    const char *content_type, off_t length)
{
    ngx_http_request_t  *r;

    r = rq->http;

    rq->head_sent = 1;

    ngx_atp_request_audit_status(rq, status);
    ngx_atp_room_begin_response(rq);

    /* the command has been carried out, whatever "If-Match" says */
    r->disable_not_modified = 1;

    r->headers_out.status = status;
    r->headers_out.content_length_n = length;

    if (content_type) {
        r->headers_out.content_type.data = (u_char *) content_type;
        r->headers_out.content_type.len = ngx_strlen(content_type);
        r->headers_out.content_type_len = r->headers_out.content_type.len;
        r->headers_out.content_type_lowcase = NULL;

        if (ngx_strcmp(content_type, NGX_ATP_STREAM_TYPE) == 0
            && ngx_atp_reply_unbuffer(rq) != NGX_OK)
        {
            return NGX_ERROR;
        }
    }

    if (ngx_atp_reply_add_common(rq) != NGX_OK) {
        return NGX_ERROR;
    }

    return ngx_atp_cors_add_headers(rq);
}


static ngx_int_t
ngx_atp_reply_add_common(ngx_atp_request_t *rq)
{
    ngx_str_t                   id;
    ngx_keyval_t               *h;
    ngx_http_variable_value_t  *v;

    static ngx_str_t  name = ngx_string("request_id");

    for (h = ngx_atp_reply_headers; h->key.len; h++) {
        if (ngx_atp_add_header(rq, (char *) h->key.data, &h->value) != NGX_OK) {
            return NGX_ERROR;
        }
    }

    v = ngx_http_get_variable(rq->http, &name,
                              ngx_hash_key(name.data, name.len));

    if (v == NULL || v->not_found) {
        return NGX_ERROR;
    }

    id.len = v->len;
    id.data = v->data;

    return ngx_atp_add_header(rq, "X-Request-Id", &id);
}


static ngx_int_t
ngx_atp_reply_unbuffer(ngx_atp_request_t *rq)
{
    static ngx_str_t  no = ngx_string("no");

#if (NGX_HTTP_GZIP)

    /* a compressor would cost each open stream over 100 KB */

    rq->http->gzip_tested = 1;
    rq->http->gzip_ok = 0;

#endif

    return ngx_atp_add_header(rq, "X-Accel-Buffering", &no);
}


void
ngx_atp_watch_client(ngx_atp_request_t *rq)
{
    rq->http->read_event_handler = ngx_atp_reply_readable;
}


static void
ngx_atp_reply_readable(ngx_http_request_t *r)
{
    if (r->discard_body) {
        ngx_http_discarded_request_body_handler(r);

        /* at the end of the body nginx stops watching the connection */
        r->read_event_handler = ngx_atp_reply_readable;
    }

    if (!r->discard_body) {
        ngx_http_test_reading(r);
    }
}


ngx_int_t
ngx_atp_add_header(ngx_atp_request_t *rq, const char *name,
    const ngx_str_t *value)
{
    ngx_table_elt_t  *h;

    h = ngx_list_push(&rq->http->headers_out.headers);
    if (h == NULL) {
        return NGX_ERROR;
    }

    ngx_memzero(h, sizeof(ngx_table_elt_t));

    h->hash = 1;
    h->key.data = (u_char *) name;
    h->key.len = ngx_strlen(name);
    h->value = *value;

    return NGX_OK;
}
