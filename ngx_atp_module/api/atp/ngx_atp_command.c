
/*
 * The commands for a running turn, which reach it through its inbox: cancel,
 * steer, and the answers to its questions.
 */


#include "api/access/ngx_atp_grant.h"
#include "api/ngx_atp_request_store.h"
#include "api/team/ngx_atp_settings_routes.h"
#include "codec/json/ngx_atp_schema.h"
#include "store/chat/ngx_atp_inboxes.h"
#include "team/ngx_atp_settings.h"
#include "turn/admission/ngx_atp_rights.h"
#include "turn/ngx_atp_inbox.h"


#define NGX_ATP_MAX_STEER   (64 * 1024)
#define NGX_ATP_MAX_OUTPUT  (128 * 1024)
#define NGX_ATP_MAX_VALUES  (64 * 1024)

/* a command this small needs no storage left, so that a turn can finish */
#define NGX_ATP_SMALL_COMMAND  1024

/* all but a cancel read the turn's terms, which hold its whole team */
#define NGX_ATP_COMMAND_FLAGS                                                 \
    (NGX_ATP_ROUTE_JSON|NGX_ATP_ROUTE_SEND|NGX_ATP_ROUTE_READS)

#define ngx_atp_command_cancels(rq)                                           \
    ((rq)->route->handler == ngx_atp_command_cancel)


typedef struct {
    ngx_atp_letter_t    letter;
    ngx_atp_json_t     *request;     /* what the turn has asked */
    ngx_atp_source_t   *source;
    ngx_flag_t          output;
} ngx_atp_command_t;


static void ngx_atp_command_cancel(ngx_atp_request_t *rq);
static void ngx_atp_command_steer(ngx_atp_request_t *rq);
static void ngx_atp_command_output(ngx_atp_request_t *rq);
static void ngx_atp_command_approval(ngx_atp_request_t *rq);
static void ngx_atp_command_input(ngx_atp_request_t *rq);
static void ngx_atp_command_answer(ngx_atp_request_t *rq, const char *field,
    const char *prefix, ngx_str_t *members);
static void ngx_atp_command_begin(ngx_atp_request_t *rq, ngx_str_t *entry,
    ngx_str_t *request, ngx_int_t limit);
static void ngx_atp_command_checked(ngx_atp_request_t *rq);
static ngx_int_t ngx_atp_command_check_rights(ngx_atp_request_t *rq);
static void ngx_atp_command_check_values(ngx_atp_request_t *rq);
static void ngx_atp_command_store_settings(ngx_atp_request_t *rq);
static void ngx_atp_command_push(ngx_atp_request_t *rq);
static void ngx_atp_command_send(ngx_atp_request_t *rq);
static void ngx_atp_command_pushed(ngx_atp_request_t *rq);
static void ngx_atp_command_refuse_late(ngx_atp_request_t *rq,
    ngx_flag_t expired);


const ngx_atp_route_t  ngx_atp_command_routes[] = {

    { NGX_HTTP_POST, "/atp/v3/chats/{id}/cancel",
      NGX_ATP_ROUTE_JSON|NGX_ATP_ROUTE_STOP, ngx_atp_command_cancel, NULL },

    { NGX_HTTP_POST, "/atp/v3/chats/{id}/steer",
      NGX_ATP_COMMAND_FLAGS, ngx_atp_command_steer, NULL },

    { NGX_HTTP_POST, "/atp/v3/chats/{id}/tool-output",
      NGX_ATP_COMMAND_FLAGS, ngx_atp_command_output, NULL },

    { NGX_HTTP_POST, "/atp/v3/chats/{id}/approval",
      NGX_ATP_COMMAND_FLAGS, ngx_atp_command_approval, NULL },

    { NGX_HTTP_POST, "/atp/v3/chats/{id}/input",
      NGX_ATP_COMMAND_FLAGS, ngx_atp_command_input, NULL },

    { 0, NULL, 0, NULL, NULL }
};


static const ngx_atp_field_t  ngx_atp_cancel_fields[] = {
    { NULL, 0, 0, 0, 0 }
};


static const ngx_atp_field_t  ngx_atp_steer_fields[] = {
    { "text", NGX_ATP_JSON_STRING, NGX_ATP_FIELD_REQUIRED, 1, 0 },
    { "target_agent_id", NGX_ATP_JSON_STRING|NGX_ATP_JSON_NULL, 0, 1, 64 },
    { NULL, 0, 0, 0, 0 }
};


static const ngx_atp_field_t  ngx_atp_output_fields[] = {
    { "call_id", NGX_ATP_JSON_STRING, NGX_ATP_FIELD_REQUIRED, 1, 64 },
    { "output", NGX_ATP_JSON_STRING, NGX_ATP_FIELD_REQUIRED, 0, 0 },
    { "is_error", NGX_ATP_JSON_BOOLEAN, 0, 0, 0 },
    { NULL, 0, 0, 0, 0 }
};


static const ngx_atp_field_t  ngx_atp_approval_fields[] = {
    { "approval_id", NGX_ATP_JSON_STRING, NGX_ATP_FIELD_REQUIRED, 1, 64 },
    { "approve", NGX_ATP_JSON_BOOLEAN, NGX_ATP_FIELD_REQUIRED, 0, 0 },
    { "reason", NGX_ATP_JSON_STRING|NGX_ATP_JSON_NULL, 0, 0, 4096 },
    { NULL, 0, 0, 0, 0 }
};


static const ngx_atp_field_t  ngx_atp_input_fields[] = {
    { "request_id", NGX_ATP_JSON_STRING, NGX_ATP_FIELD_REQUIRED, 1, 64 },
    { "action", NGX_ATP_JSON_STRING, NGX_ATP_FIELD_REQUIRED, 0, 0 },
    { "values", NGX_ATP_JSON_OBJECT|NGX_ATP_JSON_NULL, 0, 0, 0 },
    { NULL, 0, 0, 0, 0 }
};


static void
ngx_atp_command_cancel(ngx_atp_request_t *rq)
{
    static ngx_str_t  entry = ngx_string("{\"kind\":\"cancel\"}");

    if (ngx_atp_check_fields(rq, ngx_atp_cancel_fields) != NGX_OK) {
        return;
    }

    ngx_atp_command_begin(rq, &entry, NULL, NGX_ATP_MAX_INBOX);
}


static void
ngx_atp_command_steer(ngx_atp_request_t *rq)
{
    ngx_str_t     *text, *target;
    ngx_atp_id_t   id;

    if (ngx_atp_check_fields(rq, ngx_atp_steer_fields) != NGX_OK) {
        return;
    }

    text = ngx_atp_json_text(rq->body, "text");
    target = ngx_atp_json_string(rq->body, "target_agent_id");

    if (ngx_atp_text_escaped_size(text) > NGX_ATP_MAX_STEER) {
        ngx_atp_refuse_field(rq, NULL, "text",
                             "The field \"text\" is over 64 KiB.");
        return;
    }

    if (target && ngx_atp_id_parse(&id, "ag_", target) != NGX_OK) {
        ngx_atp_refuse_field(rq, NULL, "target_agent_id", "The field "
                             "\"target_agent_id\" is not the id of an agent.");
        return;
    }

    ngx_atp_command_begin(rq, ngx_atp_json_format(rq->pool,
                                  "{'kind':'steer','text':%Q,'target':%Q}",
                                  text,
                                  target ? ngx_atp_id_str(&id) : NULL),
                          NULL, NGX_ATP_MAX_STEERS);
}


static void
ngx_atp_command_output(ngx_atp_request_t *rq)
{
    ngx_str_t  *output;

    if (ngx_atp_check_fields(rq, ngx_atp_output_fields) != NGX_OK) {
        return;
    }

    output = ngx_atp_json_text(rq->body, "output");

    if (output->len > NGX_ATP_MAX_OUTPUT) {
        ngx_atp_refuse_field(rq, NULL, "output",
                             "The field \"output\" is over 128 KiB.");
        return;
    }

    ngx_atp_command_answer(rq, "call_id", "tc_",
                           ngx_atp_json_format(rq->pool,
                               "'action':'accept','output':%Q,'error':%b",
                               output,
                               ngx_atp_json_flag(rq->body, "is_error", 0)));
}


static void
ngx_atp_command_approval(ngx_atp_request_t *rq)
{
    if (ngx_atp_check_fields(rq, ngx_atp_approval_fields) != NGX_OK) {
        return;
    }

    ngx_atp_command_answer(rq, "approval_id", "appr_",
                           ngx_atp_json_format(rq->pool,
                               "'action':%q,'reason':%Q",
                               ngx_atp_json_flag(rq->body, "approve", 0)
                               ? "accept" : "decline",
                               ngx_atp_json_text(rq->body, "reason")));
}


static void
ngx_atp_command_input(ngx_atp_request_t *rq)
{
    ngx_str_t  *action;

    if (ngx_atp_check_fields(rq, ngx_atp_input_fields) != NGX_OK) {
        return;
    }

    action = ngx_atp_json_text(rq->body, "action");

    if (!ngx_atp_text_is(action, "accept")
        && !ngx_atp_text_is(action, "decline"))
    {
        ngx_atp_refuse_field(rq, NULL, "action", "The field \"action\" must be "
                             "\"accept\" or \"decline\".");
        return;
    }

    /* values are added once it is known that they are no secret */

    ngx_atp_command_answer(rq, "request_id", "req_",
                           ngx_atp_json_format(rq->pool, "'action':%Q",
                                               action));
}


/* each kind of question has its own prefix, so no route answers another's */

static void
ngx_atp_command_answer(ngx_atp_request_t *rq, const char *field,
    const char *prefix, ngx_str_t *members)
{
    ngx_str_t     *request;
    ngx_atp_id_t   id;

    if (ngx_atp_id_parse(&id, prefix, ngx_atp_json_text(rq->body, field))
        != NGX_OK)
    {
        ngx_atp_refuse(rq, NGX_ATP_E_NOT_FOUND, NULL);
        return;
    }

    request = ngx_atp_json_format(rq->pool, "%V", ngx_atp_id_str(&id));

    ngx_atp_command_begin(rq, request && members
                              ? ngx_atp_json_format(rq->pool,
                                    "{'kind':'answer','id':%Q,%V}", request,
                                    members)
                              : NULL,
                          request, NGX_ATP_MAX_INBOX);
}


static void
ngx_atp_command_begin(ngx_atp_request_t *rq, ngx_str_t *entry,
    ngx_str_t *request, ngx_int_t limit)
{
    ngx_atp_command_t  *command;

    if (ngx_atp_param_id(rq, 0, "cht_", &rq->chat_id) != NGX_OK) {
        return;
    }

    command = ngx_pcalloc(rq->pool, sizeof(ngx_atp_command_t));

    if (command == NULL || entry == NULL) {
        ngx_atp_refuse(rq, NGX_ATP_E_INTERNAL, NULL);
        return;
    }

    command->letter.chat = rq->chat_id;
    command->letter.entry = *entry;
    command->letter.limit = limit;
    command->output = rq->route->handler == ngx_atp_command_output;

    if (request) {
        command->letter.request = *request;
    }

    rq->data = command;

    ngx_atp_inbox_check(ngx_atp_then(rq, ngx_atp_command_checked, 0),
                        &rq->user.id, &rq->chat_id, request,
                        !ngx_atp_command_cancels(rq));
}


static void
ngx_atp_command_checked(ngx_atp_request_t *rq)
{
    ngx_str_t           ended;
    ngx_atp_command_t  *command;

    command = rq->data;

    if (!ngx_atp_command_cancels(rq)
        && ngx_atp_command_check_rights(rq) != NGX_OK)
    {
        return;
    }

    command->request = ngx_atp_op_json(rq->op, NGX_ATP_INBOX_REQUEST, rq->pool);
    ended = ngx_atp_op_text(rq->op, NGX_ATP_INBOX_REQUEST_END);

    if (command->letter.request.len && command->request == NULL) {
        ngx_atp_refuse(rq, NGX_ATP_E_NOT_FOUND, NULL);

    } else if (ngx_atp_id_parse(&rq->turn_id, "cmpl_",
                                ngx_atp_op_value(rq->op, NGX_ATP_INBOX_TURN))
               != NGX_OK)
    {
        ngx_atp_refuse(rq, NGX_ATP_E_NO_TURN_IN_PROGRESS, NULL);

    } else if (ended.len) {
        ngx_atp_command_refuse_late(rq, ngx_atp_text_is(&ended, "expired"));

    } else if (ngx_atp_json_is(ngx_atp_json_get(command->request, "schema"),
                               NGX_ATP_JSON_OBJECT)
               && ngx_atp_text_is(ngx_atp_json_text(rq->body, "action"),
                                  "accept"))
    {
        ngx_atp_command_check_values(rq);

    } else {
        ngx_atp_command_push(rq);
    }
}


/* to steer or answer a turn, one must be allowed all that it has, today */

static ngx_int_t
ngx_atp_command_check_rights(ngx_atp_request_t *rq)
{
    ngx_int_t         rc;
    ngx_atp_json_t   *stored;
    ngx_atp_offer_t   offer;
    ngx_atp_terms_t   terms;

    if (ngx_atp_check_served(rq, NGX_ATP_INBOX_TEAM) != NGX_OK) {
        return NGX_DECLINED;
    }

    if (ngx_atp_op_text(rq->op, NGX_ATP_INBOX_TERMS).len == 0) {
        return NGX_OK;
    }

    stored = ngx_atp_op_json(rq->op, NGX_ATP_INBOX_TERMS, rq->pool);

    ngx_atp_grant_offer(rq, &offer);

    rc = ngx_atp_terms_read(&terms, stored, rq->pool) == NGX_OK
         ? ngx_atp_rights_cover(&terms, &offer) : NGX_ERROR;

    if (rc == NGX_ERROR) {
        ngx_atp_refuse(rq, NGX_ATP_E_INTERNAL, NULL);
        return NGX_ERROR;
    }

    if (rc == NGX_DECLINED) {
        ngx_atp_refuse(rq, NGX_ATP_E_ACCESS_DENIED, "You may no longer use all "
                       "that this turn has. You can still cancel it.");
        return NGX_DECLINED;
    }

    return NGX_OK;
}


static void
ngx_atp_command_check_values(ngx_atp_request_t *rq)
{
    ngx_str_t          *entry, members;
    ngx_atp_buf_t       reason;
    ngx_atp_json_t     *values, none = { .type = NGX_ATP_JSON_OBJECT };
    ngx_atp_command_t  *command;

    command = rq->data;

    values = ngx_atp_json_get(rq->body, "values");
    values = ngx_atp_json_is(values, NGX_ATP_JSON_OBJECT) ? values : &none;

    ngx_atp_buf_init(&reason, rq->pool, NGX_ATP_MAX_VALUES);

    if (ngx_atp_schema_validate(ngx_atp_json_get(command->request, "schema"),
                                values, &reason)
        != NGX_OK)
    {
        ngx_atp_refuse_field(rq, NULL, "values", "The field \"values\" does "
                             "not fit the form. %V", &reason.str);
        return;
    }

    members.data = command->letter.entry.data;
    members.len = command->letter.entry.len - 1;

    entry = ngx_atp_json_format(rq->pool, "%V,'values':%J}", &members, values);

    if (entry == NULL || entry->len > NGX_ATP_MAX_VALUES) {
        ngx_atp_refuse_field(rq, NULL, "values",
                             "The field \"values\" is over 64 KiB.");
        return;
    }

    if (!ngx_atp_text_is(ngx_atp_json_text(command->request, "asks"),
                         "settings"))
    {
        command->letter.entry = *entry;
        ngx_atp_command_push(rq);
        return;
    }

    command->source = ngx_atp_main_conf_find(&ngx_atp_main_conf->sources,
                                 ngx_atp_json_text(command->request, "source"));

    if (command->source == NULL || command->source->settings == NULL) {
        ngx_atp_refuse(rq, NGX_ATP_E_UNAVAILABLE, NULL);
        return;
    }

    ngx_atp_settings_read(ngx_atp_then(rq, ngx_atp_command_store_settings, 0),
                          &rq->user.id, command->source);
}


static void
ngx_atp_command_store_settings(ngx_atp_request_t *rq)
{
    ngx_atp_command_t  *command = rq->data;

    ngx_atp_settings_save(rq, command->source, ngx_atp_command_push);
}


static void
ngx_atp_command_push(ngx_atp_request_t *rq)
{
    ngx_atp_command_t  *command = rq->data;

    command->letter.turn = rq->turn_id;

    if (command->letter.entry.len <= NGX_ATP_SMALL_COMMAND) {
        ngx_atp_command_send(rq);
        return;
    }

    ngx_atp_hold_storage(rq, &rq->chat_id,
                         ngx_atp_letter_storage(&command->letter),
                         ngx_atp_command_send);
}


static void
ngx_atp_command_send(ngx_atp_request_t *rq)
{
    ngx_atp_command_t  *command = rq->data;

    ngx_atp_inbox_push(ngx_atp_then(rq, ngx_atp_command_pushed,
                                    ngx_atp_expect(RESOLVED)
                                    |ngx_atp_expect(EXPIRED)
                                    |ngx_atp_expect(FULL)
                                    |ngx_atp_expect(IDLE)),
                       &command->letter);
}


static void
ngx_atp_command_pushed(ngx_atp_request_t *rq)
{
    ngx_flag_t  answer;

    answer = ((ngx_atp_command_t *) rq->data)->request != NULL;

    switch (rq->op->status) {

    case NGX_ATP_STORE_OK:
        ngx_atp_inbox_pushed(rq->op, &rq->chat_id);

        if (!answer) {
            ngx_atp_json_write(&rq->out, "{'turn_id':%Q}",
                               ngx_atp_id_str(&rq->turn_id));
        }

        ngx_atp_reply(rq, answer ? NGX_HTTP_NO_CONTENT : NGX_HTTP_ACCEPTED);
        break;

    case NGX_ATP_STORE_IDLE:
        ngx_atp_refuse(rq, answer ? NGX_ATP_E_NOT_FOUND
                                  : NGX_ATP_E_NO_TURN_IN_PROGRESS, NULL);
        break;

    case NGX_ATP_STORE_FULL:
        ngx_atp_refuse(rq, NGX_ATP_E_CONFLICT, "This turn has had as many "
                       "commands as it can take. Wait for it to end.");
        break;

    default:
        ngx_atp_command_refuse_late(rq,
                                    rq->op->status == NGX_ATP_STORE_EXPIRED);
    }
}


static void
ngx_atp_command_refuse_late(ngx_atp_request_t *rq, ngx_flag_t expired)
{
    if (((ngx_atp_command_t *) rq->data)->output) {
        ngx_atp_refuse(rq, expired ? NGX_ATP_E_TOOL_TIMED_OUT
                                   : NGX_ATP_E_TOOL_ALREADY_RESOLVED, NULL);

    } else {
        ngx_atp_refuse(rq, expired ? NGX_ATP_E_REQUEST_EXPIRED
                                   : NGX_ATP_E_REQUEST_RESOLVED, NULL);
    }
}
