
/*
 * The commands that start a turn: a message, which may be an edit; the
 * regeneration of an answer; and the retry of a failed turn.
 */


#include "api/ngx_atp_reply.h"
#include "api/ngx_atp_request_admission.h"
#include "api/ngx_atp_request_store.h"
#include "api/stream/ngx_atp_lookout.h"
#include "api/stream/ngx_atp_stream.h"
#include "codec/time/ngx_atp_tz.h"


#define ngx_atp_message_key(rq, header)                                       \
    ngx_atp_json_format((rq)->pool, "key %V", header)


static void ngx_atp_message_enter(ngx_atp_request_t *rq);
static void ngx_atp_message_peek(ngx_atp_request_t *rq);
static void ngx_atp_message_send(ngx_atp_request_t *rq);
static ngx_int_t ngx_atp_message_read(ngx_atp_request_t *rq,
    ngx_atp_admission_t *admission);
static ngx_int_t ngx_atp_message_read_options(ngx_atp_request_t *rq,
    ngx_atp_admission_t *admission);
static ngx_atp_passage_t *ngx_atp_message_scenario(ngx_atp_request_t *rq,
    const ngx_str_t *name);
static ngx_int_t ngx_atp_message_read_zone(ngx_atp_request_t *rq,
    ngx_atp_admission_t *admission);
static ngx_int_t ngx_atp_message_read_key(ngx_atp_request_t *rq,
    ngx_atp_admission_t *admission);
static void ngx_atp_message_regenerate(ngx_atp_request_t *rq);
static void ngx_atp_message_retry(ngx_atp_request_t *rq);
static ngx_atp_admission_t *ngx_atp_message_begin(ngx_atp_request_t *rq,
    const ngx_atp_field_t *fields);
static void ngx_atp_message_admit(ngx_atp_request_t *rq,
    ngx_atp_admission_t *admission);
static ngx_flag_t ngx_atp_message_wants_stream(ngx_atp_request_t *rq);
static void ngx_atp_message_accepted(ngx_atp_request_t *rq, int64_t seq);


const ngx_atp_route_t  ngx_atp_message_routes[] = {

    { NGX_HTTP_POST, "/atp/v3/chats/{id}/messages",
      NGX_ATP_ROUTE_JSON|NGX_ATP_ROUTE_SEND|NGX_ATP_ROUTE_TURN
      |NGX_ATP_ROUTE_ENTERS,
      ngx_atp_message_enter, NULL },

    { NGX_HTTP_POST, "/atp/v3/chats/{id}/regenerate",
      NGX_ATP_ROUTE_JSON|NGX_ATP_ROUTE_SEND|NGX_ATP_ROUTE_READS
      |NGX_ATP_ROUTE_TURN,
      ngx_atp_message_regenerate, NULL },

    { NGX_HTTP_POST, "/atp/v3/chats/{id}/retry",
      NGX_ATP_ROUTE_JSON|NGX_ATP_ROUTE_SEND|NGX_ATP_ROUTE_TURN,
      ngx_atp_message_retry, NULL },

    { 0, NULL, 0, NULL, NULL }
};


static const ngx_atp_field_t  ngx_atp_message_fields[] = {
    { "message", NGX_ATP_JSON_STRING, NGX_ATP_FIELD_REQUIRED, 1, 0 },
    { "attachment_ids", NGX_ATP_JSON_ARRAY, NGX_ATP_FIELD_STRINGS, 0, 10 },
    { "scenarios", NGX_ATP_JSON_ARRAY, NGX_ATP_FIELD_STRINGS, 0, 32 },
    { "model", NGX_ATP_JSON_STRING, 0, 1, 255 },
    { "timezone", NGX_ATP_JSON_STRING, 0, 1, 64 },
    { "strict_model", NGX_ATP_JSON_BOOLEAN, 0, 0, 0 },
    { "stream", NGX_ATP_JSON_BOOLEAN, 0, 0, 0 },
    { "interactive", NGX_ATP_JSON_BOOLEAN, 0, 0, 0 },
    { "retract", NGX_ATP_JSON_BOOLEAN, 0, 0, 0 },
    { "if_busy", NGX_ATP_JSON_STRING, 0, 0, 0 },
    { "replaces", NGX_ATP_JSON_STRING, 0, 1, 64 },
    { NULL, 0, 0, 0, 0 }
};


static const ngx_atp_field_t  ngx_atp_regenerate_fields[] = {
    { "turn_id", NGX_ATP_JSON_STRING, NGX_ATP_FIELD_REQUIRED, 1, 64 },
    { "model", NGX_ATP_JSON_STRING, 0, 1, 255 },
    { "timezone", NGX_ATP_JSON_STRING, 0, 1, 64 },
    { "strict_model", NGX_ATP_JSON_BOOLEAN, 0, 0, 0 },
    { "stream", NGX_ATP_JSON_BOOLEAN, 0, 0, 0 },
    { "interactive", NGX_ATP_JSON_BOOLEAN, 0, 0, 0 },
    { "retract", NGX_ATP_JSON_BOOLEAN, 0, 0, 0 },
    { "if_busy", NGX_ATP_JSON_STRING, 0, 0, 0 },
    { NULL, 0, 0, 0, 0 }
};


static const ngx_atp_field_t  ngx_atp_retry_fields[] = {
    { "turn_id", NGX_ATP_JSON_STRING, NGX_ATP_FIELD_REQUIRED, 1, 64 },
    { NULL, 0, 0, 0, 0 }
};


static void
ngx_atp_message_enter(ngx_atp_request_t *rq)
{
    /* the peek goes first, so that its reply is there when the user's comes */

    if (ngx_atp_id_parse(&rq->chat_id, "cht_", &rq->params[0]) == NGX_OK) {
        ngx_atp_message_peek(rq);
    }

    ngx_atp_request_enter_user(rq, ngx_atp_message_send);
}


static void
ngx_atp_message_peek(ngx_atp_request_t *rq)
{
    ngx_str_t  *header, *key;

    if (ngx_atp_message_wants_stream(rq)) {
        ngx_atp_lookout_start(rq);
    }

    header = ngx_atp_request_header(rq, "Idempotency-Key");
    key = header ? ngx_atp_message_key(rq, header) : NULL;

    if (key || header == NULL) {
        rq->data = ngx_atp_peek_start(rq->pool, &rq->user.id, &rq->chat_id,
                                      key);
    }
}


static void
ngx_atp_message_send(ngx_atp_request_t *rq)
{
    ngx_atp_peek_t       *peek;
    ngx_atp_admission_t  *admission;

    peek = rq->data;
    rq->data = NULL;

    admission = ngx_atp_message_begin(rq, ngx_atp_message_fields);

    if (admission
        && ngx_atp_message_read(rq, admission) == NGX_OK
        && ngx_atp_field_turn(rq, "replaces", &admission->turn.replaces)
           == NGX_OK
        && ngx_atp_message_read_options(rq, admission) == NGX_OK
        && ngx_atp_message_read_key(rq, admission) == NGX_OK)
    {
        admission->peek = peek;

        ngx_atp_message_admit(rq, admission);
    }

    if (peek) {
        ngx_atp_peek_end(peek);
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
    request = &admission->terms.request;

    request->input = *input;

    ngx_atp_buf_init(&text, admission->pool, NGX_ATP_MAX_REPLY);
    ngx_atp_buf_add(&text, input);

    admission->scenarios = ngx_atp_json_get(rq->body, "scenarios");

    ngx_atp_json_each(name, admission->scenarios) {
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


static ngx_int_t
ngx_atp_message_read_options(ngx_atp_request_t *rq,
    ngx_atp_admission_t *admission)
{
    ngx_str_t               *if_busy;
    ngx_atp_turn_request_t  *request;

    request = &admission->terms.request;

    request->model = *ngx_atp_json_text(rq->body, "model");
    request->strict_model = ngx_atp_json_flag(rq->body, "strict_model",
                                              request->strict_model);
    request->stream = ngx_atp_json_flag(rq->body, "stream", request->stream);
    request->interactive = ngx_atp_json_flag(rq->body, "interactive",
                                             request->interactive);
    request->retract = ngx_atp_json_flag(rq->body, "retract", request->retract);

    if_busy = ngx_atp_json_string(rq->body, "if_busy");

    if (if_busy == NULL || ngx_atp_text_is(if_busy, "reject")) {
        admission->turn.if_busy = NGX_ATP_IF_BUSY_REJECT;

    } else if (ngx_atp_text_is(if_busy, "queue")) {
        admission->turn.if_busy = NGX_ATP_IF_BUSY_QUEUE;

    } else if (ngx_atp_text_is(if_busy, "interrupt")) {
        admission->turn.if_busy = NGX_ATP_IF_BUSY_INTERRUPT;

    } else {
        ngx_atp_refuse_field(rq, NULL, "if_busy", "The field \"if_busy\" must "
                             "be \"reject\", \"queue\" or \"interrupt\".");
        return NGX_DECLINED;
    }

    return ngx_atp_message_read_zone(rq, admission);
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
ngx_atp_message_read_zone(ngx_atp_request_t *rq, ngx_atp_admission_t *admission)
{
    ngx_int_t      rc;
    ngx_str_t     *name;
    ngx_atp_tz_t   zone;

    name = ngx_atp_json_string(rq->body, "timezone");

    /* that one needs no tzdata, which a small container may lack */

    if (name == NULL || ngx_atp_text_is(name, "UTC")) {
        return NGX_OK;
    }

    rc = ngx_atp_tz_load(&zone, rq->pool, name);

    if (rc == NGX_OK) {
        admission->terms.request.timezone = *name;

    } else if (rc == NGX_DECLINED) {
        ngx_atp_refuse_field(rq, "unknown_timezone", "timezone",
                             "The field \"timezone\" must name an IANA zone "
                             "such as Europe/Berlin.");

    } else {
        ngx_atp_refuse(rq, NGX_ATP_E_INTERNAL, NULL);
    }

    return rc;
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

    input = ngx_atp_json_format(rq->pool, "%J %J %J %J %b %b %b%V%s",
                           ngx_atp_json_get(rq->body, "message"),
                           ngx_atp_json_get(rq->body, "model"),
                           ngx_atp_json_first(scenarios) ? scenarios : NULL,
                           ngx_atp_json_first(attachments) ? attachments : NULL,
                           admission->terms.request.strict_model,
                           admission->terms.request.stream,
                           admission->terms.request.interactive,
                           ngx_atp_id_str(&admission->turn.replaces),
                           admission->terms.request.retract ? "" : " stands");

    key = ngx_atp_message_key(rq, key);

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
ngx_atp_message_regenerate(ngx_atp_request_t *rq)
{
    ngx_atp_admission_t  *admission;

    admission = ngx_atp_message_begin(rq, ngx_atp_regenerate_fields);

    if (admission
        && ngx_atp_field_turn(rq, "turn_id", &admission->turn.replaces)
           == NGX_OK
        && ngx_atp_message_read_options(rq, admission) == NGX_OK
        && ngx_atp_message_read_key(rq, admission) == NGX_OK)
    {
        admission->regenerates = 1;

        ngx_atp_message_admit(rq, admission);
    }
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

    if (ngx_atp_field_turn(rq, "turn_id", &admission->turn.retry_of) != NGX_OK)
    {
        return;
    }

    key = ngx_atp_json_format(rq->pool, "retry %V",
                              ngx_atp_id_str(&admission->turn.retry_of));
    if (key == NULL) {
        ngx_atp_refuse(rq, NGX_ATP_E_INTERNAL, NULL);
        return;
    }

    admission->turn.key = *key;

    ngx_atp_message_admit(rq, admission);
}


/* NULL once the request has been refused */

static ngx_atp_admission_t *
ngx_atp_message_begin(ngx_atp_request_t *rq, const ngx_atp_field_t *fields)
{
    if (ngx_atp_param_id(rq, 0, "cht_", &rq->chat_id) != NGX_OK
        || ngx_atp_check_fields(rq, fields) != NGX_OK)
    {
        return NULL;
    }

    return ngx_atp_request_admission(rq);
}


static void
ngx_atp_message_admit(ngx_atp_request_t *rq, ngx_atp_admission_t *admission)
{
    if (rq->lookout == NULL && ngx_atp_message_wants_stream(rq)) {
        ngx_atp_lookout_start(rq);
    }

    ngx_atp_request_admit(admission, ngx_atp_message_accepted);
}


static ngx_flag_t
ngx_atp_message_wants_stream(ngx_atp_request_t *rq)
{
    ngx_str_t  *accept;

    accept = ngx_atp_request_header(rq, "Accept");

    return accept
           && ngx_strlcasestrn(accept->data, accept->data + accept->len,
                               (u_char *) NGX_ATP_STREAM_TYPE,
                               sizeof(NGX_ATP_STREAM_TYPE) - 2);
}


static void
ngx_atp_message_accepted(ngx_atp_request_t *rq, int64_t seq)
{
    ngx_atp_json_t  *attachments;

    if (ngx_atp_message_wants_stream(rq)) {
        ngx_atp_stream_turn(rq, seq, NULL);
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
