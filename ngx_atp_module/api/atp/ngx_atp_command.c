
/*
 * The commands for a running turn, which reach it through its inbox: cancel,
 * steer, and the answers to its questions.
 */


#include "api/command/ngx_atp_delivery.h"
#include "api/ngx_atp_request_store.h"


#define NGX_ATP_MAX_STEER  (64 * 1024)

/* all but a cancel read the turn's terms, which hold its whole team */
#define NGX_ATP_COMMAND_FLAGS                                                 \
    (NGX_ATP_ROUTE_JSON|NGX_ATP_ROUTE_SEND|NGX_ATP_ROUTE_READS)


static void ngx_atp_command_cancel(ngx_atp_request_t *rq);
static void ngx_atp_command_steer(ngx_atp_request_t *rq);
static void ngx_atp_command_output(ngx_atp_request_t *rq);
static void ngx_atp_command_approval(ngx_atp_request_t *rq);
static void ngx_atp_command_input(ngx_atp_request_t *rq);
static ngx_int_t ngx_atp_command_begin(ngx_atp_request_t *rq,
    const ngx_atp_field_t *fields);
static void ngx_atp_command_delivered(ngx_atp_request_t *rq,
    ngx_atp_status_e status);
static void ngx_atp_command_answered(ngx_atp_request_t *rq,
    ngx_atp_status_e status);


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
    if (ngx_atp_command_begin(rq, ngx_atp_cancel_fields) == NGX_OK) {
        ngx_atp_deliver_cancel(rq, ngx_atp_command_delivered);
    }
}


static void
ngx_atp_command_steer(ngx_atp_request_t *rq)
{
    ngx_str_t     *text, *target;
    ngx_atp_id_t   id;

    if (ngx_atp_command_begin(rq, ngx_atp_steer_fields) != NGX_OK) {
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

    ngx_atp_deliver_steer(rq, text, target ? ngx_atp_id_str(&id) : NULL,
                          ngx_atp_command_delivered);
}


static void
ngx_atp_command_output(ngx_atp_request_t *rq)
{
    ngx_atp_client_answer_t  answer = { .kind = NGX_ATP_ANSWER_OUTPUT };

    if (ngx_atp_command_begin(rq, ngx_atp_output_fields) != NGX_OK) {
        return;
    }

    answer.id = *ngx_atp_json_text(rq->body, "call_id");
    answer.text = *ngx_atp_json_text(rq->body, "output");
    answer.negative = ngx_atp_json_flag(rq->body, "is_error", 0);

    ngx_atp_deliver_answer(rq, &answer, ngx_atp_command_answered);
}


static void
ngx_atp_command_approval(ngx_atp_request_t *rq)
{
    ngx_atp_client_answer_t  answer = { .kind = NGX_ATP_ANSWER_APPROVAL };

    if (ngx_atp_command_begin(rq, ngx_atp_approval_fields) != NGX_OK) {
        return;
    }

    answer.id = *ngx_atp_json_text(rq->body, "approval_id");
    answer.text = *ngx_atp_json_text(rq->body, "reason");
    answer.negative = !ngx_atp_json_flag(rq->body, "approve", 0);

    ngx_atp_deliver_answer(rq, &answer, ngx_atp_command_answered);
}


static void
ngx_atp_command_input(ngx_atp_request_t *rq)
{
    ngx_str_t                *action;
    ngx_atp_client_answer_t   answer = { .kind = NGX_ATP_ANSWER_INPUT };

    if (ngx_atp_command_begin(rq, ngx_atp_input_fields) != NGX_OK) {
        return;
    }

    action = ngx_atp_json_text(rq->body, "action");

    answer.id = *ngx_atp_json_text(rq->body, "request_id");
    answer.values = ngx_atp_json_get(rq->body, "values");
    answer.negative = ngx_atp_text_is(action, "decline");

    if (!answer.negative && !ngx_atp_text_is(action, "accept")) {
        ngx_atp_refuse_field(rq, NULL, "action", "The field \"action\" must be "
                             "\"accept\" or \"decline\".");
        return;
    }

    ngx_atp_deliver_answer(rq, &answer, ngx_atp_command_answered);
}


/* after anything but NGX_OK, the request has been refused */

static ngx_int_t
ngx_atp_command_begin(ngx_atp_request_t *rq, const ngx_atp_field_t *fields)
{
    if (ngx_atp_check_fields(rq, fields) != NGX_OK) {
        return NGX_DECLINED;
    }

    return ngx_atp_param_id(rq, 0, "cht_", &rq->chat_id);
}


static void
ngx_atp_command_delivered(ngx_atp_request_t *rq, ngx_atp_status_e status)
{
    if (status != NGX_ATP_STORE_OK) {
        ngx_atp_refuse(rq, status == NGX_ATP_STORE_IDLE
                           ? NGX_ATP_E_NO_TURN_IN_PROGRESS
                           : NGX_ATP_E_NOT_FOUND, NULL);
        return;
    }

    ngx_atp_json_write(&rq->out, "{'turn_id':%Q}",
                       ngx_atp_id_str(&rq->turn_id));

    ngx_atp_reply(rq, NGX_HTTP_ACCEPTED);
}


static void
ngx_atp_command_answered(ngx_atp_request_t *rq, ngx_atp_status_e status)
{
    ngx_flag_t  output;

    output = (rq->route->handler == ngx_atp_command_output);

    switch (status) {

    case NGX_ATP_STORE_OK:
        ngx_atp_reply(rq, NGX_HTTP_NO_CONTENT);
        break;

    case NGX_ATP_STORE_EXPIRED:
        ngx_atp_refuse(rq, output ? NGX_ATP_E_TOOL_TIMED_OUT
                                  : NGX_ATP_E_REQUEST_EXPIRED, NULL);
        break;

    case NGX_ATP_STORE_RESOLVED:
        ngx_atp_refuse(rq, output ? NGX_ATP_E_TOOL_ALREADY_RESOLVED
                                  : NGX_ATP_E_REQUEST_RESOLVED, NULL);
        break;

    default:
        ngx_atp_refuse(rq, NGX_ATP_E_NOT_FOUND, NULL);
    }
}
