
/*
 * A whole chat as one document, oldest turn first.  The turns that stand at
 * the start are listed, and then each is folded and sent by itself.  So an edit
 * meanwhile changes nothing, and a slow client holds one turn.
 */


#include "api/atp/ngx_atp_markdown.h"
#include "api/atp/ngx_atp_snapshot.h"
#include "api/load/ngx_atp_room.h"
#include "api/ngx_atp_output.h"
#include "api/ngx_atp_reply.h"
#include "api/ngx_atp_request_store.h"
#include "api/workspace/ngx_atp_chat.h"


#define NGX_ATP_MARKDOWN_TYPE  "text/markdown; charset=utf-8"

#define NGX_ATP_EXPORT_LISTED  100     /* records in one read */
#define NGX_ATP_EXPORT_NAME    120     /* bytes of a title in a file's name */


/* the "data" of the snapshot that folds the turns */

typedef struct {
    ngx_flag_t       json;
    ngx_atp_chat_t   chat;

    ngx_array_t      numbers;      /* of own turns still to go, latest first */
    int64_t          inherited;
    int64_t          sent;         /* turns */

    ngx_buf_t        piece;
} ngx_atp_export_t;


#define ngx_atp_exporting(rq)                                                 \
    ((ngx_atp_export_t *) ((ngx_atp_snapshot_t *) (rq)->data)->data)


static void ngx_atp_export(ngx_atp_request_t *rq);
static void ngx_atp_export_chat_read(ngx_atp_request_t *rq);
static void ngx_atp_export_list(ngx_atp_request_t *rq);
static void ngx_atp_export_listed(ngx_atp_request_t *rq);
static void ngx_atp_export_begin(ngx_atp_request_t *rq);
static ngx_int_t ngx_atp_export_name(ngx_atp_request_t *rq);
static void ngx_atp_export_send(ngx_atp_request_t *rq);
static void ngx_atp_export_next(ngx_atp_request_t *rq);
static void ngx_atp_export_folded(ngx_atp_request_t *rq);


const ngx_atp_route_t  ngx_atp_export_routes[] = {

    { NGX_HTTP_GET, "/atp/v3/chats/{id}/export",
      0, ngx_atp_export, NULL },

    { 0, NULL, 0, NULL, NULL }
};


static void
ngx_atp_export(ngx_atp_request_t *rq)
{
    ngx_str_t           *format;
    ngx_atp_export_t    *export;
    ngx_atp_snapshot_t  *snapshot;

    if (ngx_atp_param_id(rq, 0, "cht_", &rq->chat_id) != NGX_OK) {
        return;
    }

    format = ngx_atp_request_arg(rq, "format");

    if (format && !ngx_atp_text_among(format, "markdown|json")) {
        ngx_atp_refuse_field(rq, NULL, "format",
                             "\"format\" takes \"markdown\" or \"json\".");
        return;
    }

    export = ngx_atp_request_state(rq, sizeof(ngx_atp_export_t), NULL);

    snapshot = export ? ngx_atp_snapshot_create(rq) : NULL;
    if (snapshot == NULL) {
        return;
    }

    snapshot->data = export;
    snapshot->limit = 1;

    export->json = format && ngx_atp_text_among(format, "json");

    ngx_atp_chat_read(ngx_atp_then(rq, ngx_atp_export_chat_read, 0),
                      &rq->user.id, &rq->chat_id);
}


static void
ngx_atp_export_chat_read(ngx_atp_request_t *rq)
{
    ngx_atp_export_t  *export = ngx_atp_exporting(rq);

    export->chat.id = rq->chat_id;

    if (ngx_atp_chat_take(rq->op, rq->pool, &export->chat) != NGX_OK
        || ngx_array_init(&export->numbers, rq->pool, 16, sizeof(int64_t))
           != NGX_OK)
    {
        ngx_atp_refuse(rq, NGX_ATP_E_INTERNAL, NULL);

    } else if (!ngx_atp_opens_chat(rq, &export->chat)) {
        ngx_atp_refuse(rq, NGX_ATP_E_NOT_FOUND, NULL);

    } else {
        ngx_atp_export_list(rq);
    }
}


static void
ngx_atp_export_list(ngx_atp_request_t *rq)
{
    ngx_atp_snapshot_t  *snapshot = rq->data;

    ngx_atp_turns_page(ngx_atp_then(rq, ngx_atp_export_listed, 0), &rq->user.id,
                       &rq->chat_id, snapshot->own, NGX_ATP_EXPORT_LISTED, 0);
}


static void
ngx_atp_export_listed(ngx_atp_request_t *rq)
{
    int64_t             *number;
    ngx_uint_t           n;
    ngx_pool_t          *pool;
    ngx_atp_json_t      *record;
    ngx_atp_export_t    *export;
    ngx_atp_snapshot_t  *snapshot;

    snapshot = rq->data;
    export = snapshot->data;

    snapshot->own = ngx_atp_op_number(rq->op, NGX_ATP_PAGE_TOP);
    export->inherited = ngx_atp_op_number(rq->op, NGX_ATP_PAGE_INHERITED);

    pool = ngx_create_pool(4096, rq->pool->log);
    if (pool == NULL) {
        ngx_atp_refuse(rq, NGX_ATP_E_INTERNAL, NULL);
        return;
    }

    for (n = NGX_ATP_PAGE_RECORDS; n < rq->op->nvalues; n++) {
        record = ngx_atp_op_json(rq->op, n, pool);
        number = ngx_array_push(&export->numbers);

        if (record == NULL || number == NULL) {
            break;
        }

        *number = snapshot->own;
        snapshot->own = ngx_atp_json_integer(record, "follows", *number - 1);
    }

    ngx_destroy_pool(pool);

    if (n < rq->op->nvalues) {
        ngx_atp_refuse(rq, NGX_ATP_E_INTERNAL, NULL);

    } else if (snapshot->own > 0) {
        ngx_atp_room_keep_only(rq, export->numbers.nelts * sizeof(int64_t));
        ngx_atp_room_for_read(rq, NGX_ATP_USUAL_READ, ngx_atp_export_list);

    } else {
        ngx_atp_export_begin(rq);
    }
}


static void
ngx_atp_export_begin(ngx_atp_request_t *rq)
{
    ngx_int_t          rc;
    ngx_atp_export_t  *export;

    static ngx_str_t  untitled = ngx_string("Chat");

    export = ngx_atp_exporting(rq);

    if (ngx_atp_export_name(rq) != NGX_OK) {
        ngx_atp_refuse(rq, NGX_ATP_E_INTERNAL, NULL);
        return;
    }

    rc = ngx_atp_send_head(rq, NGX_HTTP_OK,
                           export->json ? NGX_ATP_JSON_TYPE
                                        : NGX_ATP_MARKDOWN_TYPE, -1);

    if (rc == NGX_ERROR || rc > NGX_OK || rq->http->header_only) {
        ngx_atp_finish(rq, rc);
        return;
    }

    if (export->json) {
        ngx_atp_json_write(&rq->out, "{'chat':{");
        ngx_atp_chat_write_members(rq, &export->chat);
        ngx_atp_json_write(&rq->out, "},'turns':[");

    } else {
        ngx_atp_markdown_title(&rq->out, export->chat.title.len
                                         ? &export->chat.title : &untitled);
    }

    ngx_atp_watch_client(rq);
    ngx_atp_export_send(rq);
}


/* the title, without what some file system would refuse */

static ngx_int_t
ngx_atp_export_name(ngx_atp_request_t *rq)
{
    size_t             i;
    ngx_str_t          stem, *name;
    ngx_atp_export_t  *export;

    export = ngx_atp_exporting(rq);

    stem = export->chat.title;
    stem.len = ngx_atp_text_fit(&stem, NGX_ATP_EXPORT_NAME);

    name = ngx_atp_json_format(rq->pool, "%V.%s",
                               stem.len ? &stem : ngx_atp_id_str(&rq->chat_id),
                               export->json ? "json" : "md");
    if (name == NULL) {
        return NGX_ERROR;
    }

    for (i = 0; i < stem.len; i++) {
        if (name->data[i] < ' ' || ngx_strchr("/\\:*?\"<>|", name->data[i])) {
            name->data[i] = '_';
        }
    }

    return ngx_atp_output_name(rq, name);
}


/* sends what "rq->out" has, and with it the end if no turn is left */

static void
ngx_atp_export_send(ngx_atp_request_t *rq)
{
    ngx_buf_t         *piece;
    ngx_atp_export_t  *export;

    export = ngx_atp_exporting(rq);
    piece = &export->piece;

    piece->last_buf = export->sent >= export->inherited
                      && export->numbers.nelts == 0;

    if (piece->last_buf && export->json) {
        ngx_atp_json_write(&rq->out, "\n]}\n");
    }

    if (rq->out.failed) {
        ngx_atp_finish(rq, NGX_ERROR);
        return;
    }

    piece->memory = 1;
    piece->pos = rq->out.str.data;
    piece->last = piece->pos + rq->out.str.len;

    ngx_atp_room_set_reply(rq, rq->out.size);
    ngx_atp_output_send(rq, piece, ngx_atp_export_next);
}


static void
ngx_atp_export_next(ngx_atp_request_t *rq)
{
    ngx_atp_export_t    *export;
    ngx_atp_snapshot_t  *snapshot;

    snapshot = rq->data;
    export = snapshot->data;

    ngx_atp_buf_reset(&rq->out);
    ngx_atp_room_set_reply(rq, 0);

    if (export->sent < export->inherited) {
        snapshot->own = 0;
        snapshot->inherited = export->sent + 1;

    } else {
        export->numbers.nelts--;
        snapshot->own = ((int64_t *) export->numbers.elts)
                        [export->numbers.nelts];
    }

    /* a failure from here on closes the connection, which shows it */

    ngx_atp_snapshot_next_page(rq, ngx_atp_export_folded);
}


static void
ngx_atp_export_folded(ngx_atp_request_t *rq)
{
    ngx_str_t           *text;
    ngx_atp_json_t      *turn;
    ngx_atp_export_t    *export;
    ngx_atp_snapshot_t  *snapshot;

    snapshot = rq->data;
    export = snapshot->data;
    text = &snapshot->texts[0].str;

    if (snapshot->done == 0) {
        ngx_atp_finish(rq, NGX_ERROR);
        return;
    }

    if (export->json) {
        ngx_atp_json_write(&rq->out, export->sent ? ",\n%V" : "\n%V", text);

    } else {
        turn = ngx_atp_json_parse(snapshot->page, text, NGX_ATP_JSON_STORED,
                                  NULL);
        if (turn == NULL) {
            ngx_atp_finish(rq, NGX_ERROR);
            return;
        }

        ngx_atp_markdown_turn(&rq->out, turn);
    }

    export->sent++;

    ngx_atp_snapshot_free_page(snapshot);
    ngx_atp_export_send(rq);
}
