
/*
 * The commands that start a turn: a message, and the retry of a failed turn.
 */


#include "api/access/ngx_atp_grant.h"
#include "api/ngx_atp_reply.h"
#include "api/ngx_atp_request_store.h"
#include "api/stream/ngx_atp_stream.h"
#include "codec/time/ngx_atp_time.h"
#include "store/chat/ngx_atp_entry.h"
#include "turn/admission/ngx_atp_admission.h"


#define NGX_ATP_TRACEPARENT_LEN  55


static void ngx_atp_message_send(ngx_atp_request_t *rq);
static ngx_int_t ngx_atp_message_read(ngx_atp_request_t *rq,
    ngx_atp_admission_t *admission);
static ngx_atp_passage_t *ngx_atp_message_scenario(ngx_atp_request_t *rq,
    const ngx_str_t *name);
static ngx_int_t ngx_atp_message_read_key(ngx_atp_request_t *rq,
    ngx_atp_admission_t *admission);
static void ngx_atp_message_retry(ngx_atp_request_t *rq);
static ngx_atp_admission_t *ngx_atp_message_begin(ngx_atp_request_t *rq,
    const ngx_atp_field_t *fields);
static void ngx_atp_message_release(void *data);
static ngx_flag_t ngx_atp_message_is_traceparent(const ngx_str_t *value);
static void ngx_atp_message_decided(ngx_atp_admission_t *admission);
static void ngx_atp_message_accepted(ngx_atp_request_t *rq,
    ngx_atp_admission_t *admission);


const ngx_atp_route_t  ngx_atp_message_routes[] = {

    { NGX_HTTP_POST, "/atp/v3/chats/{id}/messages",
      NGX_ATP_ROUTE_JSON|NGX_ATP_ROUTE_SEND, ngx_atp_message_send, NULL },

    { NGX_HTTP_POST, "/atp/v3/chats/{id}/retry",
      NGX_ATP_ROUTE_JSON|NGX_ATP_ROUTE_SEND, ngx_atp_message_retry, NULL },

    { 0, NULL, 0, NULL, NULL }
};


static const ngx_atp_field_t  ngx_atp_message_fields[] = {
    { "message", NGX_ATP_JSON_STRING, NGX_ATP_FIELD_REQUIRED, 1, 0 },
    { "attachment_ids", NGX_ATP_JSON_ARRAY, NGX_ATP_FIELD_STRINGS, 0, 10 },
    { "scenarios", NGX_ATP_JSON_ARRAY, NGX_ATP_FIELD_STRINGS, 0, 32 },
    { "model", NGX_ATP_JSON_STRING, 0, 1, 255 },
    { "strict_model", NGX_ATP_JSON_BOOLEAN, 0, 0, 0 },
    { "stream", NGX_ATP_JSON_BOOLEAN, 0, 0, 0 },
    { "interactive", NGX_ATP_JSON_BOOLEAN, 0, 0, 0 },
    { NULL, 0, 0, 0, 0 }
};


static const ngx_atp_field_t  ngx_atp_retry_fields[] = {
    { "turn_id", NGX_ATP_JSON_STRING, NGX_ATP_FIELD_REQUIRED, 1, 64 },
    { NULL, 0, 0, 0, 0 }
};


static void
ngx_atp_message_send(ngx_atp_request_t *rq)
{
    ngx_atp_admission_t  *admission;

    admission = ngx_atp_message_begin(rq, ngx_atp_message_fields);

    if (admission
        && ngx_atp_message_read(rq, admission) == NGX_OK
        && ngx_atp_message_read_key(rq, admission) == NGX_OK)
    {
        ngx_atp_admit(admission);
    }
}


static ngx_int_t
ngx_atp_message_read(ngx_atp_request_t *rq, ngx_atp_admission_t *admission)
{
    ngx_str_t               *input;
    ngx_atp_buf_t            text;
    ngx_atp_json_t          *name, *attachments;
    ngx_atp_passage_t       *scenario;
    ngx_atp_turn_request_t  *request;

    input = ngx_atp_json_text(rq->body, "message");

    if (ngx_atp_text_escaped_size(input) > NGX_ATP_MAX_TEXT) {
        ngx_atp_refuse_field(rq, NULL, "message", "The field \"message\" is "
                             "over 768 KiB, the most that one event holds.");
        return NGX_DECLINED;
    }

    request = &admission->terms.request;

    request->input = *input;
    request->model = *ngx_atp_json_text(rq->body, "model");
    request->strict_model = ngx_atp_json_flag(rq->body, "strict_model",
                                              request->strict_model);
    request->stream = ngx_atp_json_flag(rq->body, "stream", request->stream);
    request->interactive = ngx_atp_json_flag(rq->body, "interactive",
                                             request->interactive);

    ngx_atp_buf_init(&text, admission->pool, NGX_ATP_MAX_REPLY);
    ngx_atp_buf_add(&text, input);

    ngx_atp_json_each(name, ngx_atp_json_get(rq->body, "scenarios")) {
        scenario = ngx_atp_message_scenario(rq, &name->text);

        if (scenario == NULL) {
            ngx_atp_refuse_field(rq, "unknown_scenario", "scenarios",
                                 "There is no scenario \"%V\".", &name->text);
            return NGX_DECLINED;
        }

        ngx_atp_json_write(&text, "\n\n%V", &scenario->text);
    }

    request->text = text.str;

    attachments = ngx_atp_json_get(rq->body, "attachment_ids");

    if (ngx_atp_json_first(attachments)) {
        admission->attachment_ids = ngx_atp_json_format(rq->pool, "%J",
                                                        attachments);
    }

    if (text.failed
        || (ngx_atp_json_first(attachments) && !admission->attachment_ids))
    {
        ngx_atp_refuse(rq, NGX_ATP_E_INTERNAL, NULL);
        return NGX_ERROR;
    }

    return NGX_OK;
}


static ngx_atp_passage_t *
ngx_atp_message_scenario(ngx_atp_request_t *rq, const ngx_str_t *name)
{
    ngx_uint_t          i;
    ngx_atp_passage_t  *scenario;

    for (i = 0; i < ngx_atp_count(rq->location->scenarios); i++) {
        scenario = (ngx_atp_passage_t *) rq->location->scenarios->elts + i;

        if (ngx_atp_text_equal(&scenario->name, name)
            && ngx_atp_user_in(&rq->user, scenario->groups))
        {
            return scenario;
        }
    }

    return NULL;
}


static ngx_int_t
ngx_atp_message_read_key(ngx_atp_request_t *rq, ngx_atp_admission_t *admission)
{
    ngx_str_t      *key, *input;
    ngx_atp_id_t    digest;
    ngx_atp_json_t *scenarios, *attachments;

    attachments = ngx_atp_json_get(rq->body, "attachment_ids");

    if (ngx_atp_idempotency_key(rq, ngx_atp_json_first(attachments) != NULL,
                                &key)
        != NGX_OK)
    {
        return NGX_DECLINED;
    }

    if (key == NULL) {
        return NGX_OK;
    }

    scenarios = ngx_atp_json_get(rq->body, "scenarios");

    /* an absent field and its default are the same request */

    input = ngx_atp_json_format(rq->pool, "%J %J %J %J %b %b %b",
                           ngx_atp_json_get(rq->body, "message"),
                           ngx_atp_json_get(rq->body, "model"),
                           ngx_atp_json_first(scenarios) ? scenarios : NULL,
                           ngx_atp_json_first(attachments) ? attachments : NULL,
                           admission->terms.request.strict_model,
                           admission->terms.request.stream,
                           admission->terms.request.interactive);

    key = ngx_atp_json_format(rq->pool, "key %V", key);

    if (input == NULL || key == NULL
        || ngx_atp_id_derive(&digest, "", key, input) != NGX_OK
        || ngx_atp_text_copy(rq->pool, &admission->turn.fingerprint,
                             ngx_atp_id_str(&digest))
           != NGX_OK)
    {
        ngx_atp_refuse(rq, NGX_ATP_E_INTERNAL, NULL);
        return NGX_ERROR;
    }

    admission->turn.key = *key;

    return NGX_OK;
}


static void
ngx_atp_message_retry(ngx_atp_request_t *rq)
{
    ngx_str_t            *key;
    ngx_atp_admission_t  *admission;

    admission = ngx_atp_message_begin(rq, ngx_atp_retry_fields);
    if (admission == NULL) {
        return;
    }

    if (ngx_atp_id_parse(&admission->turn.retry_of, "cmpl_",
                         ngx_atp_json_text(rq->body, "turn_id"))
        != NGX_OK)
    {
        ngx_atp_refuse_field(rq, NULL, "turn_id",
                             "The field \"turn_id\" is not the id of a turn.");
        return;
    }

    key = ngx_atp_json_format(rq->pool, "retry %V",
                              ngx_atp_id_str(&admission->turn.retry_of));
    if (key == NULL) {
        ngx_atp_refuse(rq, NGX_ATP_E_INTERNAL, NULL);
        return;
    }

    admission->turn.key = *key;

    ngx_atp_admit(admission);
}


/* NULL once the request has been refused */

static ngx_atp_admission_t *
ngx_atp_message_begin(ngx_atp_request_t *rq, const ngx_atp_field_t *fields)
{
    ngx_str_t            *traceparent;
    ngx_pool_t           *pool;
    ngx_pool_cleanup_t   *cln;
    ngx_atp_admission_t  *admission;

    if (ngx_atp_param_id(rq, 0, "cht_", &rq->chat_id) != NGX_OK
        || ngx_atp_check_fields(rq, fields) != NGX_OK)
    {
        return NULL;
    }

    cln = ngx_pool_cleanup_add(rq->pool, sizeof(ngx_atp_admission_t));
    pool = cln ? ngx_create_pool(4096, ngx_cycle->log) : NULL;

    if (pool == NULL) {
        ngx_atp_refuse(rq, NGX_ATP_E_INTERNAL, NULL);
        return NULL;
    }

    admission = cln->data;
    ngx_atp_admission_init(admission, pool);

    cln->handler = ngx_atp_message_release;

    if (ngx_atp_grant_require(rq, &admission->terms.grant) != NGX_OK) {
        return NULL;
    }

    admission->stored = rq->stored;
    admission->turn.chat = rq->chat_id;
    admission->handler = ngx_atp_message_decided;
    admission->data = rq;

    traceparent = ngx_atp_request_header(rq, "traceparent");

    if (traceparent && ngx_atp_message_is_traceparent(traceparent)) {
        admission->terms.traceparent = *traceparent;
    }

    return admission;
}


/* a stream need not keep the copies of its message and of the turn's terms */

static void
ngx_atp_message_release(void *data)
{
    ngx_atp_admission_t  *admission = data;

    if (admission->pool) {
        ngx_destroy_pool(admission->pool);
        admission->pool = NULL;
    }
}


static ngx_flag_t
ngx_atp_message_is_traceparent(const ngx_str_t *value)
{
    size_t  i;

    if (value->len != NGX_ATP_TRACEPARENT_LEN) {
        return 0;
    }

    for (i = 0; i < value->len; i++) {
        if (i == 2 || i == 35 || i == 52
            ? value->data[i] != '-'
            : ngx_hextoi(&value->data[i], 1) == NGX_ERROR)
        {
            return 0;
        }
    }

    return 1;
}


static void
ngx_atp_message_decided(ngx_atp_admission_t *admission)
{
    ngx_atp_request_t  *rq = admission->data;

    switch (admission->verdict) {

    case NGX_ATP_ADMITTED:
        ngx_atp_message_accepted(rq, admission);
        break;

    case NGX_ATP_REFUSED_BY_STORE:
        ngx_atp_refuse_status(rq, admission->op->status);
        break;

    case NGX_ATP_REFUSED_ELSEWHERE:
        ngx_atp_refuse(rq, NGX_ATP_E_NOT_FOUND, NULL);
        break;

    case NGX_ATP_REFUSED_TEAM:
        ngx_atp_refuse(rq, NGX_ATP_E_ACCESS_DENIED,
                       "You may not use this chat's team here.");
        break;

    case NGX_ATP_REFUSED_LEAD:
        ngx_atp_refuse(rq, NGX_ATP_E_ACCESS_DENIED, "The orchestrator of this "
                       "chat's team, or its model, is not offered to you here. "
                       "Change the definition.");
        break;

    case NGX_ATP_REFUSED_TEAM_SIZE:
        ngx_atp_refuse_field(rq, NULL, "team_id", "This chat's team is too "
                             "large, or too deeply nested, with all its "
                             "prompts and tools. Make its definitions "
                             "smaller.");
        break;

    case NGX_ATP_REFUSED_MODEL:
        ngx_atp_refuse_field(rq, "unknown_model", "model", "The field "
                             "\"model\" names none of those in GET /models.");
        break;

    case NGX_ATP_REFUSED_ATTACHMENT:
        ngx_atp_refuse_field(rq, "unknown_attachment", "attachment_ids",
                             "The field \"attachment_ids\" names a file that "
                             "this chat does not have.");
        break;

    case NGX_ATP_REFUSED_LOAD:
        ngx_atp_refuse_field(rq, "attachments_too_large", "attachment_ids",
                             "No model reads this much. A message takes at "
                             "most 4 MiB of text files, and 20 MiB of images "
                             "and PDF.");
        break;

    case NGX_ATP_REFUSED_RETRY:
        ngx_atp_refuse(rq, NGX_ATP_E_NOT_RETRYABLE, NULL);
        break;

    case NGX_ATP_REFUSED_KEY:
        ngx_atp_refuse(rq, NGX_ATP_E_IDEMPOTENCY_CONFLICT, NULL);
        break;

    case NGX_ATP_REFUSED_STORAGE:
        ngx_atp_refuse(rq, NGX_ATP_E_STORAGE_FULL, NULL);
        break;

    case NGX_ATP_REFUSED_BUDGET:
        rq->retry_after = ngx_atp_time_month(ngx_atp_now(), 1) / 1000
                          - ngx_time();

        ngx_atp_refuse(rq, NGX_ATP_E_BUDGET_SPENT, "This month's budget \"%V\" "
                       "is spent. It resets on the first of the month (UTC).",
                       ngx_atp_op_value(admission->op, 0));
        break;

    case NGX_ATP_REFUSED_QUEUE:
        ngx_atp_refuse(rq, NGX_ATP_E_QUEUE_FULL, NULL);
        break;

    default:
        ngx_atp_refuse(rq, NGX_ATP_E_INTERNAL, NULL);
    }
}


static void
ngx_atp_message_accepted(ngx_atp_request_t *rq, ngx_atp_admission_t *admission)
{
    ngx_str_t       *accept;
    ngx_atp_json_t  *attachments;

    rq->turn_id = admission->turn.turn;

    ngx_atp_message_release(admission);

    accept = ngx_atp_request_header(rq, "Accept");

    if (accept
        && ngx_strlcasestrn(accept->data, accept->data + accept->len,
                            (u_char *) NGX_ATP_STREAM_TYPE,
                            sizeof(NGX_ATP_STREAM_TYPE) - 2))
    {
        ngx_atp_stream_turn(rq, admission->seq, NULL);
        return;
    }

    ngx_atp_json_write(&rq->out, "{'status':'accepted','turn_id':%Q",
                       ngx_atp_id_str(&rq->turn_id));

    attachments = ngx_atp_json_get(rq->body, "attachment_ids");

    if (ngx_atp_json_first(attachments)) {
        ngx_atp_json_write(&rq->out, ",'attachment_ids':%J", attachments);
    }

    ngx_atp_json_write(&rq->out, "}");

    ngx_atp_reply(rq, NGX_HTTP_ACCEPTED);
}
