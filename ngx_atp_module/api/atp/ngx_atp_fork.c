
/*
 * Fork and restore: the commands that give a chat a history without a turn.
 * Each ends in one write, so no crash leaves a part of a history.
 */


#include "api/ngx_atp_request_store.h"
#include "store/chat/ngx_atp_history.h"
#include "store/chat/ngx_atp_outbox.h"
#include "turn/agent/ngx_atp_context.h"


#define NGX_ATP_MAX_RESTORED  10000


typedef struct {
    ngx_atp_id_t   destination;
    ngx_str_t      workspace;
    ngx_str_t      lines;
} ngx_atp_fork_t;


static void ngx_atp_fork(ngx_atp_request_t *rq);
static void ngx_atp_fork_source_read(ngx_atp_request_t *rq);
static void ngx_atp_fork_destination_read(ngx_atp_request_t *rq);
static void ngx_atp_fork_written(ngx_atp_request_t *rq);
static void ngx_atp_fork_refuse(ngx_atp_request_t *rq);
static void ngx_atp_restore(ngx_atp_request_t *rq);
static ngx_flag_t ngx_atp_restore_valid(ngx_atp_json_t *context);
static void ngx_atp_restore_write(ngx_atp_request_t *rq);
static void ngx_atp_restore_written(ngx_atp_request_t *rq);


const ngx_atp_route_t  ngx_atp_fork_routes[] = {

    { NGX_HTTP_POST, "/atp/v3/chats/{id}/fork",
      NGX_ATP_ROUTE_JSON|NGX_ATP_ROUTE_SEND, ngx_atp_fork, NULL },

    { NGX_HTTP_POST, "/atp/v3/chats/{id}/restore",
      NGX_ATP_ROUTE_JSON|NGX_ATP_ROUTE_SEND, ngx_atp_restore, NULL },

    { 0, NULL, 0, NULL, NULL }
};


static const ngx_atp_field_t  ngx_atp_fork_fields[] = {
    { "destination_chat_id", NGX_ATP_FIELD_ANY, 0, 0, 0 },
    { NULL, 0, 0, 0, 0 }
};


static const ngx_atp_field_t  ngx_atp_restore_fields[] = {
    { "orchestrator_context", NGX_ATP_FIELD_ANY, 0, 0, 0 },
    { NULL, 0, 0, 0, 0 }
};


static void
ngx_atp_fork(ngx_atp_request_t *rq)
{
    if (ngx_atp_param_id(rq, 0, "cht_", &rq->chat_id) == NGX_OK
        && ngx_atp_check_fields(rq, ngx_atp_fork_fields) == NGX_OK)
    {
        ngx_atp_history_read(ngx_atp_then(rq, ngx_atp_fork_source_read,
                                          ngx_atp_expect(BUSY)),
                             &rq->user.id, &rq->chat_id, 1);
    }
}


static void
ngx_atp_fork_source_read(ngx_atp_request_t *rq)
{
    ngx_atp_fork_t  *fork;

    if (ngx_atp_check_served(rq, NGX_ATP_HISTORY_TEAM) != NGX_OK) {
        return;
    }

    if (rq->op->status == NGX_ATP_STORE_BUSY) {
        ngx_atp_refuse_status(rq, rq->op->status);
        return;
    }

    fork = ngx_pcalloc(rq->pool, sizeof(ngx_atp_fork_t));

    if (fork == NULL
        || ngx_atp_text_copy(rq->pool, &fork->workspace,
                            ngx_atp_op_value(rq->op, NGX_ATP_HISTORY_WORKSPACE))
           != NGX_OK
        || ngx_atp_text_copy(rq->pool, &fork->lines,
                             ngx_atp_op_value(rq->op, NGX_ATP_HISTORY_LINES))
           != NGX_OK)
    {
        ngx_atp_refuse(rq, NGX_ATP_E_INTERNAL, NULL);
        return;
    }

    if (ngx_atp_id_parse(&fork->destination, "cht_",
                         ngx_atp_json_text(rq->body, "destination_chat_id"))
        != NGX_OK
        || ngx_atp_id_equal(&fork->destination, &rq->chat_id))
    {
        ngx_atp_fork_refuse(rq);
        return;
    }

    rq->data = fork;

    ngx_atp_history_read(ngx_atp_then(rq, ngx_atp_fork_destination_read,
                                      ngx_atp_expect(MISSING)
                                      |ngx_atp_expect(BUSY)),
                         &rq->user.id, &fork->destination, 0);
}


static void
ngx_atp_fork_destination_read(ngx_atp_request_t *rq)
{
    ngx_atp_fork_t  *fork;

    fork = rq->data;

    if (!ngx_atp_serves_replied_chat(rq, NGX_ATP_HISTORY_TEAM)
        || !ngx_atp_text_equal(&fork->workspace,
                           ngx_atp_op_value(rq->op, NGX_ATP_HISTORY_WORKSPACE)))
    {
        ngx_atp_fork_refuse(rq);

    } else if (ngx_atp_check_storage(rq, fork->lines.len) == NGX_OK) {
        ngx_atp_history_write(ngx_atp_then(rq, ngx_atp_fork_written,
                                           ngx_atp_expect(MISSING)
                                           |ngx_atp_expect(CONFLICT)),
                              &rq->user.id, &fork->destination, &fork->lines,
                              1);
    }
}


static void
ngx_atp_fork_written(ngx_atp_request_t *rq)
{
    ngx_atp_fork_t  *fork = rq->data;

    if (rq->op->status != NGX_ATP_STORE_OK) {
        ngx_atp_fork_refuse(rq);
        return;
    }

    ngx_atp_outbox_deliver(&fork->destination);

    ngx_atp_json_write(&rq->out, "{'source_chat_id':%Q,"
                       "'destination_chat_id':%Q}",
                       ngx_atp_id_str(&rq->chat_id),
                       ngx_atp_id_str(&fork->destination));

    ngx_atp_reply(rq, NGX_HTTP_OK);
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
        ngx_atp_history_read(ngx_atp_then(rq, ngx_atp_restore_write,
                                          ngx_atp_expect(BUSY)),
                             &rq->user.id, &rq->chat_id, 0);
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
ngx_atp_restore_write(ngx_atp_request_t *rq)
{
    ngx_atp_buf_t    lines;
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

    ngx_atp_buf_init(&lines, rq->pool, NGX_ATP_MAX_REPLY);
    ngx_atp_context_write_summary(&lines,
                                  ngx_atp_json_text(context->first, "content"));

    for (item = context->first->next; item; item = item->next) {
        ngx_atp_json_write(&lines, "\n{'role':'assistant','text':%Q}",
                           ngx_atp_json_text(item, "content"));
    }

    if (lines.failed) {
        ngx_atp_refuse(rq, NGX_ATP_E_INTERNAL, NULL);

    } else if (ngx_atp_check_storage(rq, lines.str.len) == NGX_OK) {
        ngx_atp_history_write(ngx_atp_then(rq, ngx_atp_restore_written, 0),
                              &rq->user.id, &rq->chat_id, &lines.str, 0);
    }
}


static void
ngx_atp_restore_written(ngx_atp_request_t *rq)
{
    ngx_atp_outbox_deliver(&rq->chat_id);

    ngx_atp_json_write(&rq->out, "{'status':'restored','turn_id':null}");
    ngx_atp_reply(rq, NGX_HTTP_OK);
}
