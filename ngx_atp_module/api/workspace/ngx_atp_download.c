
#include "api/workspace/ngx_atp_download.h"
#include "api/load/ngx_atp_room.h"
#include "api/ngx_atp_request_store.h"


typedef struct {
    ngx_atp_shelf_t   shelf;
    ngx_str_t        *id;
    const ngx_str_t  *name;
    const ngx_str_t  *type;
    off_t             size;
    off_t             offset;
    ngx_chain_t       out;
} ngx_atp_download_t;


static void ngx_atp_download_begin(ngx_atp_request_t *rq);
static ngx_int_t ngx_atp_download_name(ngx_atp_request_t *rq,
    const ngx_str_t *name);
static void ngx_atp_download_send(ngx_atp_request_t *rq);
static void ngx_atp_download_writable(ngx_http_request_t *r);
static void ngx_atp_download_go_on(ngx_atp_request_t *rq, ngx_int_t rc);
static void ngx_atp_download_read(ngx_atp_request_t *rq);


void
ngx_atp_download_from_chat(ngx_atp_request_t *rq)
{
    ngx_atp_json_t   *file;
    ngx_atp_shelf_t   shelf;

    file = ngx_atp_op_json(rq->op, 0, rq->pool);

    shelf = *ngx_atp_chat_shelf(rq);
    ngx_atp_file_keeper(file, &shelf.chat);

    ngx_atp_download(rq, &shelf, file, ngx_atp_json_text(file, "name"),
                     ngx_atp_json_text(file, "media_type"));
}


void
ngx_atp_download(ngx_atp_request_t *rq, const ngx_atp_shelf_t *shelf,
    ngx_atp_json_t *file, const ngx_str_t *name, const ngx_str_t *type)
{
    ngx_atp_download_t  *download;

    download = ngx_pcalloc(rq->pool, sizeof(ngx_atp_download_t));

    if (download == NULL || file == NULL) {
        ngx_atp_refuse(rq, NGX_ATP_E_INTERNAL, NULL);
        return;
    }

    download->shelf = *shelf;
    download->id = ngx_atp_json_text(file, "id");
    download->size = ngx_atp_json_integer(file, "size", 0);
    download->name = name;
    download->type = type;

    rq->data = download;

    ngx_atp_file_read(ngx_atp_then(rq, ngx_atp_download_begin,
                                   download->size ? 0
                                                  : ngx_atp_expect(MISSING)),
                      shelf, download->id, 0);
}


static void
ngx_atp_download_begin(ngx_atp_request_t *rq)
{
    ngx_int_t            rc;
    ngx_atp_download_t  *download;

    download = rq->data;
    download->out.buf = ngx_create_temp_buf(rq->pool,
                                            ngx_atp_op_text(rq->op, 0).len + 1);

    if (download->out.buf == NULL
        || ngx_atp_download_name(rq, download->name) != NGX_OK)
    {
        ngx_atp_refuse(rq, NGX_ATP_E_INTERNAL, NULL);
        return;
    }

    rc = ngx_atp_send_head(rq, NGX_HTTP_OK, (char *) download->type->data,
                           download->size);

    if (rc == NGX_ERROR || rc > NGX_OK || rq->http->header_only) {
        ngx_atp_finish(rq, rc);

    } else if (download->size == 0) {
        ngx_atp_finish(rq, ngx_http_send_special(rq->http, NGX_HTTP_LAST));

    } else {
        ngx_atp_watch_client(rq);
        ngx_atp_download_send(rq);
    }
}


/* RFC 6266: the exact name, after one in plain ASCII for older clients */

static ngx_int_t
ngx_atp_download_name(ngx_atp_request_t *rq, const ngx_str_t *name)
{
    size_t     i, size;
    u_char    *p, ch;
    ngx_str_t  value;

    size = sizeof("attachment; filename=\"\"; filename*=UTF-8''")
           + 4 * name->len;

    value.data = ngx_pnalloc(rq->pool, size);
    if (value.data == NULL) {
        return NGX_ERROR;
    }

    p = ngx_sprintf(value.data, "attachment; filename=\"");

    for (i = 0; i < name->len; i++) {
        ch = name->data[i];
        *p++ = (ch < ' ' || ch > '~' || ngx_strchr("\"\\%;", ch)) ? '_' : ch;
    }

    p = ngx_sprintf(p, "\"; filename*=UTF-8''");
    p = (u_char *) ngx_escape_uri(p, name->data, name->len,
                                  NGX_ESCAPE_URI_COMPONENT);

    value.len = p - value.data;

    return ngx_atp_add_header(rq, "Content-Disposition", &value);
}


static void
ngx_atp_download_send(ngx_atp_request_t *rq)
{
    ngx_buf_t           *b;
    ngx_str_t            piece;
    ngx_atp_download_t  *download;

    download = rq->data;
    b = download->out.buf;

    piece = ngx_atp_op_text(rq->op, 0);

    if (piece.len == 0 || piece.len > (size_t) (b->end - b->start)) {
        ngx_log_error(NGX_LOG_WARN, rq->http->connection->log, 0,
                      "atp: the file was deleted or Redis went away during "
                      "its download; the connection is closed");

        ngx_atp_finish(rq, NGX_ERROR);
        return;
    }

    download->offset += piece.len;

    b->pos = b->start;
    b->last = ngx_cpymem(b->start, piece.data, piece.len);
    b->last_buf = download->offset >= download->size;
    b->flush = 1;

    if (b->last_buf) {
        ngx_atp_finish(rq, ngx_http_output_filter(rq->http, &download->out));
        return;
    }

    ngx_atp_download_go_on(rq, ngx_http_output_filter(rq->http,
                                                      &download->out));
}


static void
ngx_atp_download_writable(ngx_http_request_t *r)
{
    ngx_atp_request_t  *rq;

    rq = ngx_http_get_module_ctx(r, ngx_http_atp_module);

    if (r->connection->write->timedout) {
        r->connection->timedout = 1;
        ngx_atp_finish(rq, NGX_HTTP_REQUEST_TIME_OUT);
        return;
    }

    ngx_atp_download_go_on(rq, ngx_http_output_filter(r, NULL));
}


static void
ngx_atp_download_go_on(ngx_atp_request_t *rq, ngx_int_t rc)
{
    ngx_event_t               *wev;
    ngx_atp_download_t        *download;
    ngx_http_request_t        *r;
    ngx_http_core_loc_conf_t  *clcf;

    r = rq->http;
    wev = r->connection->write;
    download = rq->data;

    clcf = ngx_http_get_module_loc_conf(r, ngx_http_core_module);

    if (rc == NGX_ERROR
        || ngx_handle_write_event(wev, clcf->send_lowat) != NGX_OK)
    {
        ngx_atp_finish(rq, NGX_ERROR);
        return;
    }

    /* while "limit_rate" delays the response, it owns the write timer */

    if (r->out || ngx_buf_size(download->out.buf)) {
        r->write_event_handler = ngx_atp_download_writable;

        if (!wev->delayed) {
            ngx_add_timer(wev, clcf->send_timeout);
        }

        return;
    }

    r->write_event_handler = ngx_http_request_empty_handler;

    if (wev->timer_set && !wev->delayed) {
        ngx_del_timer(wev);
    }

    ngx_atp_room_for_read(rq, NGX_ATP_PIECE, ngx_atp_download_read);
}


static void
ngx_atp_download_read(ngx_atp_request_t *rq)
{
    ngx_atp_download_t  *download = rq->data;

    /* every status comes to the handler: it is too late to send an error */

    ngx_atp_file_read(ngx_atp_then(rq, ngx_atp_download_send,
                                   NGX_ATP_EXPECT_ANY),
                      &download->shelf, download->id, download->offset);
}
