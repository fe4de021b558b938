
#include "api/workspace/ngx_atp_download.h"
#include "api/load/ngx_atp_room.h"
#include "api/ngx_atp_output.h"
#include "api/ngx_atp_request_store.h"


typedef struct {
    ngx_atp_shelf_t   shelf;
    ngx_str_t        *id;
    const ngx_str_t  *name;
    const ngx_str_t  *type;
    off_t             size;
    off_t             offset;
    ngx_buf_t        *piece;
} ngx_atp_download_t;


static void ngx_atp_download_begin(ngx_atp_request_t *rq);
static void ngx_atp_download_send(ngx_atp_request_t *rq);
static void ngx_atp_download_sent(ngx_atp_request_t *rq);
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
    download->piece = ngx_create_temp_buf(rq->pool,
                                          ngx_atp_op_text(rq->op, 0).len + 1);

    if (download->piece == NULL
        || ngx_atp_output_name(rq, download->name) != NGX_OK)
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


static void
ngx_atp_download_send(ngx_atp_request_t *rq)
{
    ngx_buf_t           *b;
    ngx_str_t            piece;
    ngx_atp_download_t  *download;

    download = rq->data;
    b = download->piece;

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

    ngx_atp_output_send(rq, b, ngx_atp_download_sent);
}


static void
ngx_atp_download_sent(ngx_atp_request_t *rq)
{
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
