
#include "api/atp/ngx_atp_snapshot.h"
#include "api/load/ngx_atp_room.h"
#include "api/ngx_atp_request_store.h"
#include "store/chat/ngx_atp_forks.h"
#include "store/log/ngx_atp_log.h"
#include "store/log/ngx_atp_pack.h"


/* a page ends with the turn that takes it past this */
#define NGX_ATP_SNAPSHOT_SIZE  (1024 * 1024)


static void ngx_atp_snapshot_get(ngx_atp_request_t *rq);
static void ngx_atp_snapshot_cleanup(void *data);
static void ngx_atp_snapshot_listed(ngx_atp_request_t *rq);
static void ngx_atp_snapshot_next_turn(ngx_atp_request_t *rq);
static void ngx_atp_snapshot_read(ngx_atp_request_t *rq);
static void ngx_atp_snapshot_fold(ngx_atp_request_t *rq);
static void ngx_atp_snapshot_read_inherited(ngx_atp_request_t *rq);
static void ngx_atp_snapshot_take_inherited(ngx_atp_request_t *rq);
static void ngx_atp_snapshot_reply(ngx_atp_request_t *rq);


const ngx_atp_route_t  ngx_atp_snapshot_routes[] = {

    { NGX_HTTP_GET, "/atp/v3/chats/{id}/snapshot",
      0, ngx_atp_snapshot_get, NULL },

    { 0, NULL, 0, NULL, NULL }
};


static void
ngx_atp_snapshot_get(ngx_atp_request_t *rq)
{
    ngx_str_t           *cursor;
    ngx_atp_snapshot_t  *snapshot;

    if (ngx_atp_param_id(rq, 0, "cht_", &rq->chat_id) != NGX_OK) {
        return;
    }

    snapshot = ngx_atp_snapshot_create(rq);
    if (snapshot == NULL) {
        return;
    }

    snapshot->current = 1;

    /* a cursor counts the chat's own turns, or after "f" the inherited ones */

    cursor = ngx_atp_request_arg(rq, "cursor");

    if (cursor && cursor->len && cursor->data[0] == 'f') {
        snapshot->own = 0;
        snapshot->inherited = ngx_atoi(cursor->data + 1, cursor->len - 1);

    } else if (cursor) {
        snapshot->own = ngx_atoi(cursor->data, cursor->len);
    }

    if (cursor && snapshot->own < 1 && snapshot->inherited < 1) {
        ngx_atp_refuse(rq, NGX_ATP_E_INVALID_REQUEST,
                       "\"cursor\" takes the \"next\" of a snapshot.");
        return;
    }

    ngx_atp_snapshot_next_page(rq, ngx_atp_snapshot_reply);
}


ngx_atp_snapshot_t *
ngx_atp_snapshot_create(ngx_atp_request_t *rq)
{
    ngx_atp_snapshot_t  *snapshot;

    snapshot = ngx_atp_request_state(rq, sizeof(ngx_atp_snapshot_t),
                                     ngx_atp_snapshot_cleanup);
    if (snapshot) {
        snapshot->own = NGX_ATP_SNAPSHOT_ALL;
        snapshot->inherited = NGX_ATP_SNAPSHOT_ALL;
        snapshot->limit = NGX_ATP_SNAPSHOT_TURNS;
    }

    return snapshot;
}


static void
ngx_atp_snapshot_cleanup(void *data)
{
    ngx_atp_snapshot_free_page(data);
}


void
ngx_atp_snapshot_free_page(ngx_atp_snapshot_t *snapshot)
{
    if (snapshot->pool) {
        ngx_destroy_pool(snapshot->pool);
        snapshot->pool = NULL;
    }

    if (snapshot->page) {
        ngx_destroy_pool(snapshot->page);
        snapshot->page = NULL;
    }
}


void
ngx_atp_snapshot_next_page(ngx_atp_request_t *rq, ngx_atp_handler_pt handler)
{
    ngx_atp_snapshot_t  *snapshot = rq->data;

    ngx_atp_snapshot_free_page(snapshot);

    snapshot->page = ngx_create_pool(4096, rq->pool->log);
    if (snapshot->page == NULL) {
        ngx_atp_refuse(rq, NGX_ATP_E_INTERNAL, NULL);
        return;
    }

    snapshot->handler = handler;
    snapshot->count = 0;
    snapshot->done = 0;
    snapshot->size = 0;

    ngx_atp_turns_page(ngx_atp_then(rq, ngx_atp_snapshot_listed,
                                    ngx_atp_expect(AHEAD)),
                       &rq->user.id, &rq->chat_id, snapshot->own,
                       snapshot->limit, snapshot->current);
}


static void
ngx_atp_snapshot_listed(ngx_atp_request_t *rq)
{
    int64_t              number, inherited;
    ngx_uint_t           n;
    ngx_atp_json_t      *record;
    ngx_atp_snapshot_t  *snapshot;

    /* the replicas do not have the turn yet */

    if (rq->op->status == NGX_ATP_STORE_AHEAD) {
        ngx_atp_refuse(rq, NGX_ATP_E_UNAVAILABLE, NULL);
        return;
    }

    if (ngx_atp_check_served(rq, NGX_ATP_PAGE_TEAM) != NGX_OK) {
        return;
    }

    snapshot = rq->data;

    snapshot->seq = ngx_atp_op_number(rq->op, NGX_ATP_PAGE_SEQ);
    snapshot->own = ngx_atp_op_number(rq->op, NGX_ATP_PAGE_TOP);

    inherited = ngx_atp_op_number(rq->op, NGX_ATP_PAGE_INHERITED);

    if (snapshot->inherited == NGX_ATP_SNAPSHOT_ALL
        || snapshot->inherited > inherited)
    {
        snapshot->inherited = inherited;
    }

    if (ngx_atp_text_copy(snapshot->page, &snapshot->queue,
                          ngx_atp_op_value(rq->op, NGX_ATP_PAGE_QUEUE))
        != NGX_OK)
    {
        ngx_atp_refuse(rq, NGX_ATP_E_INTERNAL, NULL);
        return;
    }

    number = snapshot->own;

    for (n = NGX_ATP_PAGE_RECORDS;
         n < rq->op->nvalues && snapshot->count < NGX_ATP_SNAPSHOT_TURNS;
         n++)
    {
        record = ngx_atp_op_json(rq->op, n, snapshot->page);
        if (record == NULL) {
            ngx_atp_refuse(rq, NGX_ATP_E_INTERNAL, NULL);
            return;
        }

        number = ngx_atp_json_integer(record, "follows", number - 1);

        snapshot->starts[snapshot->count] = ngx_atp_json_integer(record, "seq",
                                                                 0);
        snapshot->feedback[snapshot->count] = ngx_atp_json_get(record,
                                                               "feedback");
        snapshot->predecessors[snapshot->count++] = number;
    }

    ngx_atp_snapshot_next_turn(rq);
}


static void
ngx_atp_snapshot_next_turn(ngx_atp_request_t *rq)
{
    ngx_atp_snapshot_t  *snapshot = rq->data;

    if (snapshot->pool) {
        ngx_destroy_pool(snapshot->pool);
        snapshot->pool = NULL;
    }

    if (snapshot->done == snapshot->limit
        || snapshot->size > NGX_ATP_SNAPSHOT_SIZE)
    {
        snapshot->handler(rq);
        return;
    }

    if (snapshot->done >= snapshot->count) {

        if (snapshot->own == 0 && snapshot->inherited) {
            ngx_atp_room_for_read(rq, NGX_ATP_USUAL_READ,
                                  ngx_atp_snapshot_read_inherited);

        } else {
            snapshot->handler(rq);
        }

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

    /* a turn has ended before the one that was folded before it starts */

    last = snapshot->done ? snapshot->starts[snapshot->done - 1] - 1
                          : snapshot->seq;

    ngx_atp_log_read_merged(ngx_atp_then(rq, ngx_atp_snapshot_fold, 0),
                            &rq->user.id, &rq->chat_id, snapshot->cursor, last,
                            snapshot->batch);
}


static void
ngx_atp_snapshot_fold(ngx_atp_request_t *rq)
{
    size_t               next_size;
    ngx_int_t            rc;
    ngx_str_t            entries;
    ngx_atp_buf_t       *text;
    ngx_atp_json_t      *feedback;
    ngx_atp_entry_t      entry;
    ngx_atp_snapshot_t  *snapshot;

    snapshot = rq->data;

    entries = ngx_atp_log_entries(rq->op);
    next_size = ngx_atp_op_number(rq->op, NGX_ATP_LOG_NEXT_SIZE);

    rc = (entries.len || next_size) ? NGX_OK : NGX_ERROR;

    while (rc == NGX_OK && entries.len) {
        rc = ngx_atp_entry_next(&entries, &entry);

        if (rc == NGX_OK) {
            snapshot->cursor += ngx_atp_pack_count(&entry);

            rc = ngx_atp_fold_add(snapshot->fold, snapshot->cursor, &entry);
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

    snapshot->own = snapshot->predecessors[snapshot->done];

    feedback = snapshot->feedback[snapshot->done];
    text = &snapshot->texts[snapshot->done++];

    ngx_atp_buf_init(text, snapshot->page, NGX_ATP_MAX_REPLY);
    ngx_atp_fold_write(snapshot->fold, text);

    /* it is no event, so it joins the folded turn, before the closing brace */

    if (feedback && !text->failed) {
        text->str.len--;
        ngx_atp_json_write(text, ",'feedback':%J}", feedback);
    }

    snapshot->size += text->str.len;
    rq->out.failed |= text->failed;

    ngx_atp_snapshot_next_turn(rq);
}


static void
ngx_atp_snapshot_read_inherited(ngx_atp_request_t *rq)
{
    ngx_atp_snapshot_t  *snapshot = rq->data;

    ngx_atp_fork_read_turn(ngx_atp_then(rq, ngx_atp_snapshot_take_inherited, 0),
                           &rq->user.id, &rq->chat_id, snapshot->inherited);
}


static void
ngx_atp_snapshot_take_inherited(ngx_atp_request_t *rq)
{
    ngx_atp_buf_t       *text;
    ngx_atp_snapshot_t  *snapshot;

    snapshot = rq->data;
    text = &snapshot->texts[snapshot->done++];

    snapshot->inherited--;

    ngx_atp_buf_init(text, snapshot->page, NGX_ATP_MAX_REPLY);
    ngx_atp_buf_add(text, ngx_atp_op_value(rq->op, 0));

    snapshot->size += text->str.len;
    rq->out.failed |= text->failed;

    ngx_atp_snapshot_next_turn(rq);
}


static void
ngx_atp_snapshot_reply(ngx_atp_request_t *rq)
{
    ngx_uint_t           i;
    ngx_atp_snapshot_t  *snapshot;

    snapshot = rq->data;

    ngx_atp_json_write(&rq->out, "{'seq':%L,'queue':%V,'turns':[",
                       snapshot->seq, &snapshot->queue);

    for (i = snapshot->done; i > 0; i--) {
        ngx_atp_json_write(&rq->out, "%,%V", &snapshot->texts[i - 1].str);
    }

    if (snapshot->own) {
        ngx_atp_json_write(&rq->out, "],'next':'%L'}", snapshot->own);

    } else if (snapshot->inherited) {
        ngx_atp_json_write(&rq->out, "],'next':'f%L'}", snapshot->inherited);

    } else {
        ngx_atp_json_write(&rq->out, "],'next':null}");
    }

    ngx_atp_reply(rq, NGX_HTTP_OK);
}
