
/*
 * Fork and restore: the commands that give a chat a history without a turn.
 * What they write shows in one step, so no crash leaves a part of a history.
 */


#include "api/atp/ngx_atp_snapshot.h"
#include "api/load/ngx_atp_room.h"
#include "api/ngx_atp_request_store.h"
#include "codec/time/ngx_atp_time.h"
#include "store/chat/ngx_atp_forks.h"
#include "store/chat/ngx_atp_history.h"
#include "store/chat/ngx_atp_outbox.h"
#include "store/search/ngx_atp_word_list.h"
#include "turn/context/ngx_atp_context.h"


#define NGX_ATP_MAX_RESTORED  10000


/* the "data" of the snapshot that reads the source's turns */

typedef struct {
    ngx_atp_fork_t        fork;
    ngx_str_t             workspace;
    ngx_array_t           lenders;  /* of ngx_atp_lender_t, still to be told */
    ngx_str_t             lines;    /* of the turns about to be added */
    ngx_uint_t            added;
    ngx_atp_word_list_t   words;
    ngx_flag_t            unfinished;
} ngx_atp_forking_t;


#define ngx_atp_forking(rq)                                                   \
    ((ngx_atp_forking_t *) ((ngx_atp_snapshot_t *) (rq)->data)->data)


static void ngx_atp_fork(ngx_atp_request_t *rq);
static void ngx_atp_fork_source_read(ngx_atp_request_t *rq);
static void ngx_atp_fork_destination_read(ngx_atp_request_t *rq);
static void ngx_atp_fork_cleanup(void *data);
static void ngx_atp_fork_begun(ngx_atp_request_t *rq);
static void ngx_atp_fork_next_lender(ngx_atp_request_t *rq);
static void ngx_atp_fork_next_page(ngx_atp_request_t *rq);
static void ngx_atp_fork_page_read(ngx_atp_request_t *rq);
static ngx_int_t ngx_atp_fork_add_words(ngx_atp_snapshot_t *snapshot);
static void ngx_atp_fork_add_page(ngx_atp_request_t *rq);
static void ngx_atp_fork_page_added(ngx_atp_request_t *rq);
static void ngx_atp_fork_write(ngx_atp_request_t *rq);
static void ngx_atp_fork_written(ngx_atp_request_t *rq);
static ngx_atp_op_t *ngx_atp_fork_then(ngx_atp_request_t *rq,
    ngx_atp_handler_pt handler);
static void ngx_atp_fork_refuse(ngx_atp_request_t *rq);
static void ngx_atp_restore(ngx_atp_request_t *rq);
static ngx_flag_t ngx_atp_restore_valid(ngx_atp_json_t *context);
static void ngx_atp_restore_checked(ngx_atp_request_t *rq);
static void ngx_atp_restore_write(ngx_atp_request_t *rq);
static void ngx_atp_restore_written(ngx_atp_request_t *rq);


const ngx_atp_route_t  ngx_atp_fork_routes[] = {

    { NGX_HTTP_POST, "/atp/v3/chats/{id}/fork",
      NGX_ATP_ROUTE_JSON|NGX_ATP_ROUTE_SEND|NGX_ATP_ROUTE_READS,
      ngx_atp_fork, NULL },

    { NGX_HTTP_POST, "/atp/v3/chats/{id}/restore",
      NGX_ATP_ROUTE_JSON|NGX_ATP_ROUTE_SEND, ngx_atp_restore, NULL },

    { 0, NULL, 0, NULL, NULL }
};


static const ngx_atp_field_t  ngx_atp_fork_fields[] = {
    { "destination_chat_id", NGX_ATP_FIELD_ANY, 0, 0, 0 },
    { "turn_id", NGX_ATP_JSON_STRING, 0, 1, 64 },
    { NULL, 0, 0, 0, 0 }
};


static const ngx_atp_field_t  ngx_atp_restore_fields[] = {
    { "orchestrator_context", NGX_ATP_FIELD_ANY, 0, 0, 0 },
    { NULL, 0, 0, 0, 0 }
};


static void
ngx_atp_fork(ngx_atp_request_t *rq)
{
    ngx_atp_id_t  turn = { 0 };

    if (ngx_atp_param_id(rq, 0, "cht_", &rq->chat_id) == NGX_OK
        && ngx_atp_check_fields(rq, ngx_atp_fork_fields) == NGX_OK
        && ngx_atp_field_turn(rq, "turn_id", &turn) == NGX_OK)
    {
        ngx_atp_fork_read_source(ngx_atp_then(rq, ngx_atp_fork_source_read,
                                              ngx_atp_expect(BUSY)
                                              |ngx_atp_expect(CONFLICT)),
                                 &rq->user.id, &rq->chat_id, &turn);
    }
}


static void
ngx_atp_fork_source_read(ngx_atp_request_t *rq)
{
    ngx_flag_t           unknown;
    ngx_atp_fork_t      *fork;
    ngx_atp_forking_t   *forking;
    ngx_atp_snapshot_t  *snapshot;

    if (ngx_atp_check_served(rq, NGX_ATP_FORK_TEAM) != NGX_OK) {
        return;
    }

    if (rq->op->status == NGX_ATP_STORE_BUSY) {
        ngx_atp_refuse_status(rq, rq->op->status);
        return;
    }

    if (rq->op->status == NGX_ATP_STORE_CONFLICT) {
        unknown = ngx_atp_text_is(ngx_atp_op_value(rq->op,
                                                   NGX_ATP_FORK_HISTORY),
                                  "unknown");

        ngx_atp_refuse(rq, unknown ? NGX_ATP_E_UNKNOWN_TURN
                                   : NGX_ATP_E_NOT_REWINDABLE, NULL);
        return;
    }

    forking = ngx_atp_request_state(rq, sizeof(ngx_atp_forking_t),
                                    ngx_atp_fork_cleanup);

    snapshot = forking ? ngx_atp_snapshot_create(rq) : NULL;
    if (snapshot == NULL) {
        return;
    }

    /* a turn that the source starts from now on is not in this history */

    snapshot->own = ngx_atp_op_number(rq->op, NGX_ATP_FORK_TURNS);
    snapshot->inherited = ngx_atp_op_number(rq->op, NGX_ATP_FORK_INHERITED);
    snapshot->data = forking;

    fork = &forking->fork;
    fork->user = rq->user.id;

    ngx_atp_word_list_init(&forking->words, rq->pool,
                           &(ngx_str_t) ngx_string(""));

    if (ngx_atp_id_new(&fork->id, "", ngx_atp_now()) != NGX_OK
        || ngx_array_init(&forking->lenders, rq->pool, 1,
                          sizeof(ngx_atp_lender_t))
           != NGX_OK
        || ngx_atp_text_copy(rq->pool, &forking->workspace,
                             ngx_atp_op_value(rq->op, NGX_ATP_FORK_WORKSPACE))
           != NGX_OK
        || ngx_atp_text_copy(rq->pool, &fork->history,
                             ngx_atp_op_value(rq->op, NGX_ATP_FORK_HISTORY))
           != NGX_OK
        || ngx_atp_text_copy(rq->pool, &fork->files,
                             ngx_atp_op_value(rq->op, NGX_ATP_FORK_FILES))
           != NGX_OK)
    {
        ngx_atp_refuse(rq, NGX_ATP_E_INTERNAL, NULL);
        return;
    }

    if (ngx_atp_id_parse(&fork->chat, "cht_",
                         ngx_atp_json_text(rq->body, "destination_chat_id"))
        != NGX_OK
        || ngx_atp_id_equal(&fork->chat, &rq->chat_id))
    {
        ngx_atp_fork_refuse(rq);
        return;
    }

    ngx_atp_history_check(ngx_atp_then(rq, ngx_atp_fork_destination_read,
                                       ngx_atp_expect(MISSING)
                                       |ngx_atp_expect(BUSY)),
                          &rq->user.id, &fork->chat);
}


static void
ngx_atp_fork_cleanup(void *data)
{
    ngx_atp_forking_t  *forking = data;

    if (forking->unfinished) {
        ngx_atp_fork_abandon(&forking->fork);
        ngx_atp_outbox_report(&forking->fork.chat);
    }
}


static void
ngx_atp_fork_destination_read(ngx_atp_request_t *rq)
{
    ngx_atp_forking_t  *forking;

    forking = ngx_atp_forking(rq);

    if (!ngx_atp_serves_replied_chat(rq, NGX_ATP_HISTORY_TEAM)
        || !ngx_atp_text_equal(&forking->workspace,
                           ngx_atp_op_value(rq->op, NGX_ATP_HISTORY_WORKSPACE)))
    {
        ngx_atp_fork_refuse(rq);
        return;
    }

    forking->unfinished = 1;

    ngx_atp_fork_begin(ngx_atp_fork_then(rq, ngx_atp_fork_begun),
                       &forking->fork);
}


static void
ngx_atp_fork_begun(ngx_atp_request_t *rq)
{
    if (rq->op->status != NGX_ATP_STORE_OK) {
        ngx_atp_fork_refuse(rq);
        return;
    }

    if (ngx_atp_fork_read_lenders(rq->op, &ngx_atp_forking(rq)->lenders)
        != NGX_OK)
    {
        ngx_atp_refuse(rq, NGX_ATP_E_INTERNAL, NULL);
        return;
    }

    ngx_atp_fork_next_lender(rq);
}


static void
ngx_atp_fork_next_lender(ngx_atp_request_t *rq)
{
    ngx_atp_lender_t   *lender;
    ngx_atp_forking_t  *forking;

    forking = ngx_atp_forking(rq);

    if (forking->lenders.nelts == 0) {
        ngx_atp_fork_next_page(rq);
        return;
    }

    forking->lenders.nelts--;
    lender = (ngx_atp_lender_t *) forking->lenders.elts
             + forking->lenders.nelts;

    ngx_atp_fork_tell_lender(ngx_atp_then(rq, ngx_atp_fork_next_lender, 0),
                             &lender->chat, &forking->fork.chat, lender->time);
}


static void
ngx_atp_fork_next_page(ngx_atp_request_t *rq)
{
    ngx_atp_fork_t      *fork;
    ngx_atp_snapshot_t  *snapshot;

    snapshot = rq->data;

    if (snapshot->own || snapshot->inherited) {
        ngx_atp_snapshot_next_page(rq, ngx_atp_fork_page_read);
        return;
    }

    fork = &ngx_atp_forking(rq)->fork;
    fork->words = ngx_atp_forking(rq)->words.added.str;

    ngx_atp_hold_storage(rq, &fork->chat,
                         fork->history.len + fork->files.len + fork->words.len,
                         ngx_atp_fork_write);
}


static void
ngx_atp_fork_page_read(ngx_atp_request_t *rq)
{
    ngx_str_t            members;
    ngx_uint_t           i;
    ngx_atp_buf_t        lines;
    ngx_atp_forking_t   *forking;
    ngx_atp_snapshot_t  *snapshot;

    snapshot = rq->data;
    forking = snapshot->data;

    if (rq->out.failed || ngx_atp_fork_add_words(snapshot) != NGX_OK) {
        ngx_atp_refuse(rq, NGX_ATP_E_INTERNAL, NULL);
        return;
    }

    ngx_atp_buf_init(&lines, snapshot->page, 2 * NGX_ATP_MAX_REPLY);

    for (i = 0; i < snapshot->done; i++) {

        /* the source's own turns come first, and lack the mark */

        if (i < snapshot->count) {
            members.data = snapshot->texts[i].str.data + 1;
            members.len = snapshot->texts[i].str.len - 1;

            ngx_atp_json_write(&lines, "{'inherited':true,%V\n", &members);

        } else {
            ngx_atp_json_write(&lines, "%V\n", &snapshot->texts[i].str);
        }
    }

    if (lines.failed) {
        ngx_atp_refuse(rq, NGX_ATP_E_INTERNAL, NULL);
        return;
    }

    forking->lines = lines.str;

    ngx_atp_room_keep_only(rq, forking->fork.history.len + lines.str.len);

    ngx_atp_hold_storage(rq, &forking->fork.chat, lines.str.len,
                         ngx_atp_fork_add_page);
}


/* so that a search finds the fork by the turns that it inherits */

static ngx_int_t
ngx_atp_fork_add_words(ngx_atp_snapshot_t *snapshot)
{
    ngx_uint_t          i;
    ngx_atp_json_t     *turn;
    ngx_atp_forking_t  *forking;

    forking = snapshot->data;

    for (i = snapshot->done; i > 0; i--) {
        turn = ngx_atp_json_parse(snapshot->page, &snapshot->texts[i - 1].str,
                                  NGX_ATP_JSON_STORED, NULL);

        if (ngx_atp_word_list_add_inherited(&forking->words, turn) != NGX_OK) {
            return NGX_ERROR;
        }
    }

    return NGX_OK;
}


static void
ngx_atp_fork_add_page(ngx_atp_request_t *rq)
{
    ngx_atp_forking_t  *forking = ngx_atp_forking(rq);

    ngx_atp_fork_add_turns(ngx_atp_fork_then(rq, ngx_atp_fork_page_added),
                           &forking->fork, forking->added, &forking->lines);
}


static void
ngx_atp_fork_page_added(ngx_atp_request_t *rq)
{
    ngx_atp_snapshot_t  *snapshot = rq->data;

    if (rq->op->status != NGX_ATP_STORE_OK) {
        ngx_atp_fork_refuse(rq);
        return;
    }

    ngx_atp_forking(rq)->added += snapshot->done;

    ngx_atp_fork_next_page(rq);
}


static void
ngx_atp_fork_write(ngx_atp_request_t *rq)
{
    ngx_atp_fork_finish(ngx_atp_fork_then(rq, ngx_atp_fork_written),
                        &ngx_atp_forking(rq)->fork);
}


static void
ngx_atp_fork_written(ngx_atp_request_t *rq)
{
    ngx_atp_forking_t  *forking = ngx_atp_forking(rq);

    if (rq->op->status != NGX_ATP_STORE_OK) {
        ngx_atp_fork_refuse(rq);
        return;
    }

    forking->unfinished = 0;

    ngx_atp_json_write(&rq->out, "{'source_chat_id':%Q,"
                       "'destination_chat_id':%Q}",
                       ngx_atp_id_str(&rq->chat_id),
                       ngx_atp_id_str(&forking->fork.chat));

    ngx_atp_reply(rq, NGX_HTTP_OK);
}


/* for a step at the destination, which may have been used or deleted */

static ngx_atp_op_t *
ngx_atp_fork_then(ngx_atp_request_t *rq, ngx_atp_handler_pt handler)
{
    return ngx_atp_then(rq, handler,
                        ngx_atp_expect(MISSING)|ngx_atp_expect(CONFLICT));
}


static void
ngx_atp_fork_refuse(ngx_atp_request_t *rq)
{
    ngx_atp_refuse_field(rq, "invalid_fork_destination", "destination_chat_id",
                         "The field \"destination_chat_id\" must name another "
                         "chat of the same workspace that is still empty.");
}


static void
ngx_atp_restore(ngx_atp_request_t *rq)
{
    if (ngx_atp_param_id(rq, 0, "cht_", &rq->chat_id) == NGX_OK
        && ngx_atp_check_fields(rq, ngx_atp_restore_fields) == NGX_OK)
    {
        ngx_atp_history_check(ngx_atp_then(rq, ngx_atp_restore_checked,
                                           ngx_atp_expect(BUSY)),
                              &rq->user.id, &rq->chat_id);
    }
}


static ngx_flag_t
ngx_atp_restore_valid(ngx_atp_json_t *context)
{
    ngx_atp_id_t     id;
    ngx_atp_json_t  *item, *turn;

    if (!ngx_atp_json_is(context, NGX_ATP_JSON_ARRAY)
        || context->count == 0 || context->count > NGX_ATP_MAX_RESTORED)
    {
        return 0;
    }

    ngx_atp_json_each(item, context) {
        turn = ngx_atp_json_get(item, "turn_id");

        if (!ngx_atp_text_is(ngx_atp_json_text(item, "kind"),
                             item == context->first ? "compacted" : "assistant")
            || ngx_atp_json_string(item, "content") == NULL
            || item->count > (turn ? 3 : 2)
            || (turn && turn->type != NGX_ATP_JSON_NULL
                && ngx_atp_id_parse(&id, "cmpl_", ngx_atp_json_text(turn, NULL))
                   != NGX_OK))
        {
            return 0;
        }
    }

    return 1;
}


static void
ngx_atp_restore_checked(ngx_atp_request_t *rq)
{
    ngx_atp_buf_t   *lines;
    ngx_atp_json_t  *context, *item;

    if (ngx_atp_check_served(rq, NGX_ATP_HISTORY_TEAM) != NGX_OK) {
        return;
    }

    context = ngx_atp_json_get(rq->body, "orchestrator_context");

    if (!ngx_atp_restore_valid(context)) {
        ngx_atp_refuse_field(rq, "invalid_orchestrator_context",
                             "orchestrator_context", "The field "
                             "\"orchestrator_context\" must list 1 to %d items "
                             "with only \"kind\", \"content\" and perhaps "
                             "\"turn_id\": the first of the kind "
                             "\"compacted\", the others \"assistant\".",
                             NGX_ATP_MAX_RESTORED);
        return;
    }

    lines = ngx_atp_request_state(rq, sizeof(ngx_atp_buf_t), NULL);
    if (lines == NULL) {
        return;
    }

    ngx_atp_buf_init(lines, rq->pool, NGX_ATP_MAX_REPLY);
    ngx_atp_context_write_summary(lines,
                                  ngx_atp_json_text(context->first, "content"));

    for (item = context->first->next; item; item = item->next) {
        ngx_atp_json_write(lines, "\n{'role':'assistant','text':%Q}",
                           ngx_atp_json_text(item, "content"));
    }

    if (lines->failed) {
        ngx_atp_refuse(rq, NGX_ATP_E_INTERNAL, NULL);
        return;
    }

    ngx_atp_hold_storage(rq, &rq->chat_id, lines->str.len,
                         ngx_atp_restore_write);
}


static void
ngx_atp_restore_write(ngx_atp_request_t *rq)
{
    ngx_atp_buf_t  *lines = rq->data;

    ngx_atp_history_write(ngx_atp_then(rq, ngx_atp_restore_written, 0),
                          &rq->user.id, &rq->chat_id, &lines->str);
}


static void
ngx_atp_restore_written(ngx_atp_request_t *rq)
{
    ngx_atp_json_write(&rq->out, "{'status':'restored','turn_id':null}");
    ngx_atp_reply(rq, NGX_HTTP_OK);
}
