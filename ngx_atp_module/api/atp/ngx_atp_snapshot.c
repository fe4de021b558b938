
/*
 * A chat's turns as they stand, folded from its log.  The first page has the
 * latest turns, and "next" leads back in time.
 */


#include "api/atp/ngx_atp_fold.h"
#include "api/load/ngx_atp_room.h"
#include "api/ngx_atp_request_store.h"
#include "store/chat/ngx_atp_log.h"


#define NGX_ATP_SNAPSHOT_TURNS  20

/* a page ends with the turn that takes it past this */
#define NGX_ATP_SNAPSHOT_SIZE   (1024 * 1024)


typedef struct {
    int64_t          seq;
    int64_t          top;       /* the number of the page's latest turn */

    /* newest first */
    int64_t          starts[NGX_ATP_SNAPSHOT_TURNS];
    ngx_atp_buf_t    texts[NGX_ATP_SNAPSHOT_TURNS];
    ngx_uint_t       count;
    ngx_uint_t       done;
    size_t           size;

    ngx_pool_t      *pool;      /* of the turn being folded */
    ngx_atp_fold_t  *fold;
    int64_t          cursor;
    size_t           batch;     /* bytes to read next */
} ngx_atp_snapshot_t;


static void ngx_atp_snapshot_get(ngx_atp_request_t *rq);
static void ngx_atp_snapshot_cleanup(void *data);
static void ngx_atp_snapshot_listed(ngx_atp_request_t *rq);
static void ngx_atp_snapshot_next_turn(ngx_atp_request_t *rq);
static void ngx_atp_snapshot_read(ngx_atp_request_t *rq);
static void ngx_atp_snapshot_fold(ngx_atp_request_t *rq);
static void ngx_atp_snapshot_reply(ngx_atp_request_t *rq);


const ngx_atp_route_t  ngx_atp_snapshot_routes[] = {

    { NGX_HTTP_GET, "/atp/v3/chats/{id}/snapshot",
      0, ngx_atp_snapshot_get, NULL },

    { 0, NULL, 0, NULL, NULL }
};


static void
ngx_atp_snapshot_get(ngx_atp_request_t *rq)
{
    ngx_str_t              *cursor;
    ngx_atp_turn_filter_t   filter = { 0 };

    if (ngx_atp_param_id(rq, 0, "cht_", &rq->chat_id) != NGX_OK) {
        return;
    }

    cursor = ngx_atp_request_arg(rq, "cursor");

    filter.top = cursor ? ngx_atoi(cursor->data, cursor->len) : 0;
    filter.count = NGX_ATP_SNAPSHOT_TURNS;

    if (cursor && filter.top < 1) {
        ngx_atp_refuse(rq, NGX_ATP_E_INVALID_REQUEST,
                       "\"cursor\" takes the \"next\" of a snapshot.");
        return;
    }

    if (ngx_atp_request_state(rq, sizeof(ngx_atp_snapshot_t),
                              ngx_atp_snapshot_cleanup)
        == NULL)
    {
        return;
    }

    ngx_atp_turns_list(ngx_atp_then(rq, ngx_atp_snapshot_listed, 0),
                       &rq->user.id, &rq->chat_id, &filter);
}


static void
ngx_atp_snapshot_cleanup(void *data)
{
    ngx_atp_snapshot_t  *snapshot = data;

    if (snapshot->pool) {
        ngx_destroy_pool(snapshot->pool);
        snapshot->pool = NULL;
    }
}


static void
ngx_atp_snapshot_listed(ngx_atp_request_t *rq)
{
    int64_t              start;
    ngx_uint_t           n;
    ngx_atp_snapshot_t  *snapshot;

    if (ngx_atp_check_served(rq, NGX_ATP_TURNS_TEAM) != NGX_OK) {
        return;
    }

    snapshot = rq->data;

    snapshot->seq = ngx_atp_op_number(rq->op, NGX_ATP_TURNS_SEQ);
    snapshot->top = ngx_atp_op_number(rq->op, NGX_ATP_TURNS_TOTAL);

    for (n = NGX_ATP_TURNS_RECORDS;
         n < rq->op->nvalues && snapshot->count < NGX_ATP_SNAPSHOT_TURNS;
         n++)
    {
        start = ngx_atp_json_integer(ngx_atp_op_json(rq->op, n, rq->pool),
                                     "seq", 0);
        if (start == 0) {
            ngx_atp_refuse(rq, NGX_ATP_E_INTERNAL, NULL);
            return;
        }

        /* a turn that the replicas do not have yet is not there for readers */

        if (start > snapshot->seq) {
            snapshot->top--;

        } else {
            snapshot->starts[snapshot->count++] = start;
        }
    }

    ngx_atp_snapshot_next_turn(rq);
}


static void
ngx_atp_snapshot_next_turn(ngx_atp_request_t *rq)
{
    ngx_atp_snapshot_t  *snapshot = rq->data;

    ngx_atp_snapshot_cleanup(snapshot);

    if (snapshot->done == snapshot->count
        || snapshot->size > NGX_ATP_SNAPSHOT_SIZE)
    {
        ngx_atp_snapshot_reply(rq);
        return;
    }

    snapshot->pool = ngx_create_pool(4096, rq->pool->log);
    snapshot->fold = snapshot->pool ? ngx_atp_fold_create(snapshot->pool)
                                    : NULL;

    if (snapshot->fold == NULL) {
        ngx_atp_refuse(rq, NGX_ATP_E_INTERNAL, NULL);
        return;
    }

    snapshot->cursor = snapshot->starts[snapshot->done] - 1;
    snapshot->batch = NGX_ATP_USUAL_READ;

    ngx_atp_room_for_read(rq, snapshot->batch, ngx_atp_snapshot_read);
}


static void
ngx_atp_snapshot_read(ngx_atp_request_t *rq)
{
    int64_t              last;
    ngx_atp_snapshot_t  *snapshot;

    snapshot = rq->data;

    /* a turn ends where the one that was folded before it starts */

    last = snapshot->done ? snapshot->starts[snapshot->done - 1] - 1
                          : snapshot->seq;

    ngx_atp_log_read(ngx_atp_then(rq, ngx_atp_snapshot_fold, 0), &rq->user.id,
                     &rq->chat_id, snapshot->cursor, last, snapshot->batch);
}


static void
ngx_atp_snapshot_fold(ngx_atp_request_t *rq)
{
    size_t               next_size;
    ngx_int_t            rc;
    ngx_str_t            entries;
    ngx_atp_buf_t       *text;
    ngx_atp_entry_t      entry;
    ngx_atp_snapshot_t  *snapshot;

    snapshot = rq->data;

    entries = ngx_atp_op_text(rq->op, NGX_ATP_LOG_ENTRIES);
    next_size = ngx_atp_op_number(rq->op, NGX_ATP_LOG_NEXT_SIZE);

    rc = (entries.len || next_size) ? NGX_OK : NGX_ERROR;

    while (rc == NGX_OK && entries.len) {
        rc = ngx_atp_entry_next(&entries, &entry);

        if (rc == NGX_OK) {
            rc = ngx_atp_fold_add(snapshot->fold, ++snapshot->cursor, &entry);
        }
    }

    if (rc == NGX_ERROR) {
        ngx_atp_refuse(rq, NGX_ATP_E_INTERNAL, "A turn cannot be shown as a "
                       "snapshot. Read the chat's events instead.");
        return;
    }

    if (rc == NGX_OK && snapshot->cursor < snapshot->seq) {
        snapshot->batch = next_size + NGX_ATP_USUAL_READ;

        ngx_atp_room_for_read(rq, snapshot->batch, ngx_atp_snapshot_read);
        return;
    }

    text = &snapshot->texts[snapshot->done++];

    ngx_atp_buf_init(text, rq->pool, NGX_ATP_MAX_REPLY);
    ngx_atp_fold_write(snapshot->fold, text);

    snapshot->size += text->str.len;
    rq->out.failed |= text->failed;

    ngx_atp_snapshot_next_turn(rq);
}


static void
ngx_atp_snapshot_reply(ngx_atp_request_t *rq)
{
    int64_t              older;
    ngx_uint_t           i;
    ngx_atp_snapshot_t  *snapshot;

    snapshot = rq->data;
    older = snapshot->top - snapshot->done;

    ngx_atp_json_write(&rq->out, "{'seq':%L,'turns':[", snapshot->seq);

    for (i = snapshot->done; i > 0; i--) {
        ngx_atp_json_write(&rq->out, "%,%V", &snapshot->texts[i - 1].str);
    }

    ngx_atp_json_write(&rq->out, older ? "],'next':'%L'}" : "],'next':null}",
                       older);

    ngx_atp_reply(rq, NGX_HTTP_OK);
}
