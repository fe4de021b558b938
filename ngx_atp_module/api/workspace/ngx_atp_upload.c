
#include "api/workspace/ngx_atp_upload.h"
#include "api/load/ngx_atp_room.h"
#include "api/ngx_atp_body.h"
#include "codec/ngx_atp_text.h"
#include "net/ngx_atp_event.h"
#include "store/ngx_atp_files.h"


/* how much of the body is fed to the parser at once */
#define NGX_ATP_UPLOAD_SLICE    16384

/* for boundaries and the part's headers */
#define NGX_ATP_UPLOAD_FRAMING  16384

/* of a piece: as it came, decoded, and on its way to Redis */
#define NGX_ATP_UPLOAD_COPIES   5

#define NGX_ATP_MAX_UPLOAD  (NGX_ATP_MAX_ATTACHMENT + NGX_ATP_UPLOAD_FRAMING)


static void ngx_atp_upload_cleanup(void *data);
static void ngx_atp_upload_receive(ngx_atp_request_t *rq);
static void ngx_atp_upload_started(ngx_http_request_t *r);
static void ngx_atp_upload_resumed(ngx_event_t *ev);
static void ngx_atp_upload_readable(ngx_http_request_t *r);
static ngx_int_t ngx_atp_upload_fill(ngx_atp_upload_t *upload);
static ngx_int_t ngx_atp_upload_feed(ngx_atp_upload_t *upload);
static ngx_int_t ngx_atp_upload_part(ngx_atp_multipart_t *form,
    ngx_atp_multipart_part_t *part);
static ngx_int_t ngx_atp_upload_content(ngx_atp_multipart_t *form,
    ngx_str_t *bytes);
static void ngx_atp_upload_refuse(ngx_atp_upload_t *upload, ngx_int_t rc);


static const ngx_atp_error_t  ngx_atp_upload_too_large = {
    NGX_HTTP_REQUEST_ENTITY_TOO_LARGE, "file_too_large", "file_too_large",
    "An attachment may have at most 20 MiB."
};


void
ngx_atp_upload_start(ngx_atp_request_t *rq, ngx_atp_handler_pt handler)
{
    off_t                size;
    ngx_int_t            rc;
    ngx_str_t           *type, none = ngx_string("");
    ngx_atp_upload_t    *upload;
    ngx_pool_cleanup_t  *cln;

    upload = rq->data;

    upload->rq = rq;
    upload->handler = handler;

    upload->resumed.handler = ngx_atp_upload_resumed;
    upload->resumed.data = rq->http;
    upload->resumed.log = rq->http->connection->log;

    upload->form.part_handler = ngx_atp_upload_part;
    upload->form.content_handler = ngx_atp_upload_content;
    upload->form.data = upload;

    ngx_atp_buf_init(&upload->content, rq->pool,
                     NGX_ATP_PIECE + 2 * NGX_ATP_UPLOAD_SLICE);

    type = ngx_atp_request_header(rq, "Content-Type");
    cln = ngx_pool_cleanup_add(rq->pool, 0);

    rc = cln ? ngx_atp_multipart_init(&upload->form, rq->pool,
                                      type ? type : &none)
             : NGX_ERROR;

    size = rq->http->headers_in.content_length_n;

    if (size > NGX_ATP_MAX_UPLOAD) {
        rc = NGX_ABORT;
    }

    if (rc != NGX_OK) {
        ngx_atp_upload_refuse(upload, rc);
        return;
    }

    cln->handler = ngx_atp_upload_cleanup;
    cln->data = upload;

    if (size < 0 || size > NGX_ATP_PIECE) {
        size = NGX_ATP_PIECE;
    }

    ngx_atp_room_for_body(rq, NGX_ATP_UPLOAD_COPIES * size,
                          ngx_atp_upload_receive);
}


static void
ngx_atp_upload_receive(ngx_atp_request_t *rq)
{
    rq->http->request_body_no_buffering = 1;

    ngx_atp_body_receive(rq, ngx_atp_upload_started);
}


static void
ngx_atp_upload_cleanup(void *data)
{
    ngx_atp_upload_t  *upload = data;

    ngx_atp_event_cancel(&upload->resumed);
}


static void
ngx_atp_upload_started(ngx_http_request_t *r)
{
    ngx_atp_upload_t   *upload;
    ngx_atp_request_t  *rq;

    rq = ngx_http_get_module_ctx(r, ngx_http_atp_module);
    upload = rq->data;

    /* a body that was read earlier is not consumed: "mirror" may share it */

    upload->unbuffered = r->reading_body;

    if (!upload->unbuffered && r->request_body) {
        upload->in = r->request_body->bufs;
    }

    ngx_atp_upload_resume(upload);
}


/* other connections get their turn between two pieces */

void
ngx_atp_upload_resume(ngx_atp_upload_t *upload)
{
    ngx_str_t  *content = &upload->content.str;

    if (upload->piece.len) {
        content->len -= upload->piece.len;
        ngx_memmove(content->data, content->data + upload->piece.len,
                    content->len);
    }

    upload->offset += upload->piece.len;
    upload->piece.len = 0;

    ngx_post_event(&upload->resumed, &ngx_posted_next_events);
}


static void
ngx_atp_upload_resumed(ngx_event_t *ev)
{
    ngx_atp_upload_readable(ev->data);
}


static void
ngx_atp_upload_readable(ngx_http_request_t *r)
{
    ngx_int_t           rc;
    ngx_atp_upload_t   *upload;
    ngx_atp_request_t  *rq;

    rq = ngx_http_get_module_ctx(r, ngx_http_atp_module);
    upload = rq->data;

    rc = ngx_atp_upload_fill(upload);

    if (rc == NGX_AGAIN) {
        r->read_event_handler = ngx_atp_upload_readable;
        return;
    }

    r->read_event_handler = ngx_http_block_reading;

    upload->piece.data = upload->content.str.data;
    upload->piece.len = ngx_min(upload->content.str.len, NGX_ATP_PIECE);

    if (rc == NGX_OK
        && upload->offset + upload->content.str.len > NGX_ATP_MAX_ATTACHMENT)
    {
        rc = NGX_ABORT;
    }

    if (rc == NGX_OK) {
        upload->handler(rq);

    } else {
        ngx_atp_upload_refuse(upload, rc);
    }
}


/* NGX_OK: there is a piece; NGX_AGAIN: the client has to send more */

static ngx_int_t
ngx_atp_upload_fill(ngx_atp_upload_t *upload)
{
    ngx_int_t                 rc;
    ngx_http_request_t       *r;
    ngx_http_request_body_t  *body;

    r = upload->rq->http;
    body = r->request_body;

    while (upload->content.str.len <= NGX_ATP_PIECE) {

        if (upload->in) {
            rc = ngx_atp_upload_feed(upload);

        } else if (upload->unbuffered && body->bufs) {
            upload->in = body->bufs;
            body->bufs = NULL;
            rc = NGX_OK;

        } else if (upload->unbuffered && r->reading_body) {
            rc = ngx_http_read_unbuffered_request_body(r);

            /* what has arrived is dealt with before waiting for more */

            if (rc == NGX_AGAIN && body->bufs) {
                rc = NGX_OK;
            }

        } else {
            upload->last = 1;
            return ngx_atp_multipart_finish(&upload->form);
        }

        if (rc != NGX_OK) {
            return rc;
        }
    }

    return NGX_OK;
}


static ngx_int_t
ngx_atp_upload_feed(ngx_atp_upload_t *upload)
{
    u_char       *p, slice[NGX_ATP_UPLOAD_SLICE];
    ssize_t       len;
    ngx_buf_t    *b;
    ngx_chain_t  *cl;

    cl = upload->in;
    b = cl->buf;

    len = ngx_min(ngx_buf_size(b) - upload->taken, NGX_ATP_UPLOAD_SLICE);

    if (len == 0) {
        upload->in = cl->next;
        upload->taken = 0;

        if (upload->unbuffered) {
            b->pos = b->last;
            ngx_free_chain(upload->rq->pool, cl);
        }

        return NGX_OK;
    }

    p = ngx_buf_in_memory(b) ? b->pos + upload->taken : slice;

    if (p == slice
        && ngx_read_file(b->file, p, len, b->file_pos + upload->taken) != len)
    {
        return NGX_ERROR;
    }

    upload->taken += len;
    upload->received += len;

    if (upload->received > NGX_ATP_MAX_UPLOAD) {
        return NGX_ABORT;
    }

    return ngx_atp_multipart_feed(&upload->form, p, len);
}


static ngx_int_t
ngx_atp_upload_part(ngx_atp_multipart_t *form, ngx_atp_multipart_part_t *part)
{
    ngx_atp_upload_t  *upload = form->data;

    if (upload->file.name.len || !ngx_atp_text_is(&part->name, "file")) {
        form->reason = "Send one part, named \"file\".";
        return NGX_DECLINED;
    }

    upload->file = *part;

    return NGX_OK;
}


static ngx_int_t
ngx_atp_upload_content(ngx_atp_multipart_t *form, ngx_str_t *bytes)
{
    ngx_atp_upload_t  *upload = form->data;

    ngx_atp_buf_add(&upload->content, bytes);

    return upload->content.failed ? NGX_ERROR : NGX_OK;
}


/* NGX_ABORT: the file is too large; an HTTP status is an error from nginx */

static void
ngx_atp_upload_refuse(ngx_atp_upload_t *upload, ngx_int_t rc)
{
    if (rc == NGX_ABORT) {
        ngx_atp_refuse_as(upload->rq, &ngx_atp_upload_too_large, NULL);

    } else if (rc == NGX_DECLINED) {
        ngx_atp_refuse_field(upload->rq, NULL, "file", "%s",
                             upload->form.reason);

    } else if (rc == NGX_ERROR) {
        ngx_atp_refuse(upload->rq, NGX_ATP_E_INTERNAL, NULL);

    } else {
        ngx_atp_finish(upload->rq, rc);
    }
}
