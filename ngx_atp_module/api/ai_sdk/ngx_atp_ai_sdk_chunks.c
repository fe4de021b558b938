
/*
 * A turn as the chunks of one assistant's message.  Only the orchestrator's
 * words and calls are parts of their own, and each member is one data part.
 *
 * Each call has a step to itself.  The client sends an answer only when all
 * calls of the last step have one, and "reset-step" drops a whole step.
 */


#include "api/ai_sdk/ngx_atp_ai_sdk.h"


#define NGX_ATP_AI_SDK_MAX_STEP_DATA  (1024 * 1024)


typedef struct {
    const ngx_str_t  *prefix;
    ngx_flag_t        retracts;

    ngx_flag_t        in_step;
    ngx_atp_id_t      step_call;      /* empty in a step of words */
    size_t            step_offset;    /* in the orchestrator's text */
    ngx_atp_buf_t     step_data;      /* its data parts, to send again */
} ngx_atp_ai_sdk_t;


static void ngx_atp_ai_sdk_begin(ngx_atp_narrator_t *n);
static void ngx_atp_ai_sdk_resume(ngx_atp_narrator_t *n, ngx_flag_t exact);
static void ngx_atp_ai_sdk_start_step(ngx_atp_narrator_t *n);
static void ngx_atp_ai_sdk_finish_step(ngx_atp_narrator_t *n);
static void ngx_atp_ai_sdk_open(ngx_atp_narrator_t *n, ngx_atp_voice_t *voice);
static void ngx_atp_ai_sdk_delta(ngx_atp_narrator_t *n, ngx_atp_voice_t *voice,
    const ngx_str_t *text);
static void ngx_atp_ai_sdk_close(ngx_atp_narrator_t *n, ngx_atp_voice_t *voice);
static ngx_int_t ngx_atp_ai_sdk_retract(ngx_atp_narrator_t *n,
    ngx_atp_voice_t *voice, const ngx_str_t *standing);
static void ngx_atp_ai_sdk_call(ngx_atp_narrator_t *n, ngx_atp_voice_t *voice,
    ngx_atp_told_call_t *call);
static void ngx_atp_ai_sdk_show_call(ngx_atp_narrator_t *n,
    ngx_atp_told_call_t *call);
static void ngx_atp_ai_sdk_ask(ngx_atp_narrator_t *n, ngx_atp_voice_t *voice,
    ngx_atp_told_call_t *call);
static void ngx_atp_ai_sdk_result(ngx_atp_narrator_t *n, ngx_atp_voice_t *voice,
    ngx_atp_told_result_t *result);
static void ngx_atp_ai_sdk_event(ngx_atp_narrator_t *n, ngx_atp_voice_t *voice,
    const ngx_str_t *type, ngx_atp_json_t *data);
static void ngx_atp_ai_sdk_member_event(ngx_atp_narrator_t *n,
    ngx_atp_voice_t *voice, const ngx_str_t *type, ngx_atp_json_t *data);
static void ngx_atp_ai_sdk_member(ngx_atp_narrator_t *n, ngx_atp_voice_t *voice,
    const char *status, const char *key, const ngx_str_t *value);
static void ngx_atp_ai_sdk_keep(ngx_atp_narrator_t *n, size_t from);
static void ngx_atp_ai_sdk_finish(ngx_atp_narrator_t *n, ngx_atp_json_t *data);
static void ngx_atp_ai_sdk_fail(ngx_atp_narrator_t *n, const ngx_str_t *code,
    const ngx_str_t *message);


static const ngx_atp_style_t  ngx_atp_ai_sdk_style = {
    .begin = ngx_atp_ai_sdk_begin,
    .resume = ngx_atp_ai_sdk_resume,
    .open = ngx_atp_ai_sdk_open,
    .delta = ngx_atp_ai_sdk_delta,
    .close = ngx_atp_ai_sdk_close,
    .retract = ngx_atp_ai_sdk_retract,
    .call = ngx_atp_ai_sdk_call,
    .ask = ngx_atp_ai_sdk_ask,
    .result = ngx_atp_ai_sdk_result,
    .event = ngx_atp_ai_sdk_event,
    .finish = ngx_atp_ai_sdk_finish,
    .fail = ngx_atp_ai_sdk_fail
};


#define ngx_atp_ai_sdk_part(voice)                                            \
    ((voice)->part == NGX_ATP_SAYS_TEXT ? "text" : "reasoning")


ngx_atp_narrator_t *
ngx_atp_ai_sdk_narrator(ngx_pool_t *pool, const ngx_str_t *prefix,
    ngx_flag_t retracts)
{
    ngx_atp_ai_sdk_t    *sdk;
    ngx_atp_narrator_t  *n;

    n = ngx_atp_narrator_create(pool, &ngx_atp_ai_sdk_style,
                                sizeof(ngx_atp_ai_sdk_t));
    if (n) {
        sdk = n->data;
        sdk->prefix = prefix;
        sdk->retracts = retracts;

        ngx_atp_buf_init(&sdk->step_data, pool, NGX_ATP_AI_SDK_MAX_STEP_DATA);
    }

    return n;
}


static void
ngx_atp_ai_sdk_begin(ngx_atp_narrator_t *n)
{
    ngx_atp_json_write(n->out, "data: {'type':'start','messageId':%Q,"
                       "'messageMetadata':{'chat_id':%Q}}\n\n",
                       ngx_atp_id_str(&n->turn), ngx_atp_id_str(&n->chat));
}


/* with the answered call in its last step, the client would send it again */

static void
ngx_atp_ai_sdk_resume(ngx_atp_narrator_t *n, ngx_flag_t exact)
{
    ngx_atp_ai_sdk_t  *sdk = n->data;

    sdk->in_step = 0;

    ngx_atp_ai_sdk_start_step(n);
}


static void
ngx_atp_ai_sdk_start_step(ngx_atp_narrator_t *n)
{
    ngx_atp_ai_sdk_t  *sdk = n->data;

    ngx_atp_ai_sdk_finish_step(n);
    ngx_atp_json_write(n->out, "data: {'type':'start-step'}\n\n");

    sdk->in_step = 1;
    sdk->step_call.len = 0;
    sdk->step_offset = n->voices.nelts ? ngx_atp_narrator_voice(n, 0)->shown
                                       : 0;

    sdk->step_data.str.len = 0;
    sdk->step_data.failed = 0;
}


static void
ngx_atp_ai_sdk_finish_step(ngx_atp_narrator_t *n)
{
    ngx_atp_ai_sdk_t  *sdk = n->data;

    if (sdk->in_step) {
        ngx_atp_json_write(n->out, "data: {'type':'finish-step'}\n\n");
    }
}


static void
ngx_atp_ai_sdk_open(ngx_atp_narrator_t *n, ngx_atp_voice_t *voice)
{
    ngx_atp_ai_sdk_t  *sdk = n->data;

    if (voice->parent) {
        return;
    }

    if (sdk->step_call.len) {
        ngx_atp_ai_sdk_start_step(n);
    }

    ngx_atp_json_write(n->out, "data: {'type':'%s-start','id':'%L'}\n\n",
                       ngx_atp_ai_sdk_part(voice), voice->part_seq);
}


static void
ngx_atp_ai_sdk_delta(ngx_atp_narrator_t *n, ngx_atp_voice_t *voice,
    const ngx_str_t *text)
{
    if (voice->parent == NULL) {
        ngx_atp_json_write(n->out, "data: {'type':'%s-delta','id':'%L',"
                           "'delta':'%V'}\n\n", ngx_atp_ai_sdk_part(voice),
                           voice->part_seq, text);
    }
}


static void
ngx_atp_ai_sdk_close(ngx_atp_narrator_t *n, ngx_atp_voice_t *voice)
{
    if (voice->parent == NULL) {
        ngx_atp_json_write(n->out, "data: {'type':'%s-end','id':'%L'}\n\n",
                           ngx_atp_ai_sdk_part(voice), voice->part_seq);
    }
}


static ngx_int_t
ngx_atp_ai_sdk_retract(ngx_atp_narrator_t *n, ngx_atp_voice_t *voice,
    const ngx_str_t *standing)
{
    ngx_str_t          rest;
    ngx_atp_ai_sdk_t  *sdk = n->data;

    ngx_atp_narrator_close(n, voice);

    if (voice->parent) {
        return NGX_OK;
    }

    if (!sdk->retracts || sdk->step_call.len || sdk->step_data.failed
        || standing->len < sdk->step_offset)
    {
        return standing->len < voice->shown ? NGX_DECLINED : NGX_OK;
    }

    ngx_atp_json_write(n->out, "data: {'type':'reset-step'}\n\n%V",
                       &sdk->step_data.str);

    rest.data = standing->data + sdk->step_offset;
    rest.len = standing->len - sdk->step_offset;

    voice->said = sdk->step_offset;
    voice->shown = sdk->step_offset;

    ngx_atp_narrator_say(n, voice, NGX_ATP_SAYS_TEXT, rest);

    return NGX_OK;
}


static void
ngx_atp_ai_sdk_call(ngx_atp_narrator_t *n, ngx_atp_voice_t *voice,
    ngx_atp_told_call_t *call)
{
    if (voice->parent == NULL || call->question) {
        ngx_atp_ai_sdk_show_call(n, call);
        return;
    }

    ngx_atp_ai_sdk_member(n, voice, "running", "tool",
                          ngx_atp_json_text(call->data, "tool_name"));
}


/* the client runs a call unless it is marked as "providerExecuted" */

static void
ngx_atp_ai_sdk_show_call(ngx_atp_narrator_t *n, ngx_atp_told_call_t *call)
{
    ngx_flag_t         clients;
    ngx_atp_ai_sdk_t  *sdk = n->data;

    clients = call->open && call->wants == NGX_ATP_ANSWER_OUTPUT;

    ngx_atp_ai_sdk_start_step(n);
    (void) ngx_atp_id_parse(&sdk->step_call, "tc_", call->call);

    ngx_atp_json_write(n->out, "data: {'type':'tool-input-available',"
                       "'toolCallId':%Q,'toolName':%Q,'input':{%M},"
                       "'providerExecuted':%b}\n\n", call->call,
                       ngx_atp_json_text(call->data, "tool_name"),
                       ngx_atp_json_get(call->data, "args"),
                       (ngx_flag_t) !clients);
}


static void
ngx_atp_ai_sdk_ask(ngx_atp_narrator_t *n, ngx_atp_voice_t *voice,
    ngx_atp_told_call_t *call)
{
    ngx_atp_ai_sdk_t  *sdk = n->data;

    if (!ngx_atp_text_equal(ngx_atp_id_str(&sdk->step_call), call->call)) {
        ngx_atp_ai_sdk_show_call(n, call);
    }

    if (!call->open) {
        return;
    }

    if (call->wants == NGX_ATP_ANSWER_APPROVAL) {
        ngx_atp_json_write(n->out, "data: {'type':'tool-approval-request',"
                           "'approvalId':%Q,'toolCallId':%Q}\n\n",
                           call->question, call->call);
    }

    ngx_atp_ai_sdk_finish_step(n);

    ngx_atp_json_write(n->out, "data: {'type':'finish',"
                       "'finishReason':'tool-calls'}\n\ndata: [DONE]\n\n");
}


static void
ngx_atp_ai_sdk_result(ngx_atp_narrator_t *n, ngx_atp_voice_t *voice,
    ngx_atp_told_result_t *result)
{
    if (result->clients || (voice->parent && !result->asked)) {
        return;
    }

    if (result->denied) {
        ngx_atp_json_write(n->out, "data: {'type':'tool-output-denied',"
                           "'toolCallId':%Q}\n\n", result->call);
        return;
    }

    ngx_atp_json_write(n->out, "data: {'type':'tool-output-%s','toolCallId':%Q,"
                       "%q:%Q}\n\n", result->error ? "error" : "available",
                       result->call, result->error ? "errorText" : "output",
                       result->text);
}


static void
ngx_atp_ai_sdk_event(ngx_atp_narrator_t *n, ngx_atp_voice_t *voice,
    const ngx_str_t *type, ngx_atp_json_t *data)
{
    size_t             from;
    ngx_atp_ai_sdk_t  *sdk;

    sdk = n->data;
    from = n->out->str.len;

    if (ngx_atp_text_is(type, "agent.artifact")) {
        ngx_atp_json_write(n->out, "data: {'type':'file','mediaType':%Q,"
                           "'url':'%E/atp/v3/chats/%V/artifacts/%E'}\n\n",
                           ngx_atp_json_text(data, "media_type"), sdk->prefix,
                           ngx_atp_id_str(&n->chat),
                           ngx_atp_json_text(data, "artifact_id"));

    } else if (ngx_atp_text_among(type, "input.request|input.resolved")) {
        ngx_atp_json_write(n->out, "data: {'type':'data-input','id':%Q,"
                           "'data':%J}\n\n",
                           ngx_atp_json_text(data, "request_id"), data);

    } else if (ngx_atp_text_is(type, "agent.context.omitted")) {
        ngx_atp_json_write(n->out, "data: {'type':'data-omitted',"
                           "'data':%J}\n\n", data);

    } else if (ngx_atp_text_is(type, "chat.title.updated")) {
        ngx_atp_json_write(n->out, "data: {'type':'message-metadata',"
                           "'messageMetadata':%J}\n\n", data);

    } else if (voice && voice->parent) {
        ngx_atp_ai_sdk_member_event(n, voice, type, data);
        return;

    } else if (ngx_atp_text_is(type, "agent.plan")) {
        ngx_atp_json_write(n->out, "data: {'type':'data-plan','id':'plan',"
                           "'data':%J}\n\n", data);
    }

    ngx_atp_ai_sdk_keep(n, from);
}


static void
ngx_atp_ai_sdk_member_event(ngx_atp_narrator_t *n, ngx_atp_voice_t *voice,
    const ngx_str_t *type, ngx_atp_json_t *data)
{
    if (ngx_atp_text_is(type, "agent.started")) {
        ngx_atp_ai_sdk_member(n, voice, "running", NULL, NULL);

    } else if (ngx_atp_text_is(type, "agent.done")) {
        ngx_atp_ai_sdk_member(n, voice,
                              (char *) ngx_atp_json_text(data, "status")->data,
                              "summary", ngx_atp_json_text(data, "summary"));
    }
}


/* it replaces the member's earlier part; "key" may be NULL */

static void
ngx_atp_ai_sdk_member(ngx_atp_narrator_t *n, ngx_atp_voice_t *voice,
    const char *status, const char *key, const ngx_str_t *value)
{
    size_t  from = n->out->str.len;

    ngx_atp_json_write(n->out, "data: {'type':'data-member','id':%Q,'data':{"
                       "'name':'%V','task':%Q,'toolCallId':%Q,'status':%q",
                       ngx_atp_id_str(&voice->id), &voice->name, &voice->task,
                       ngx_atp_id_str(&voice->delegation), status);

    if (key) {
        ngx_atp_json_write(n->out, ",%q:%Q", key, value);
    }

    ngx_atp_json_write(n->out, "}}\n\n");

    ngx_atp_ai_sdk_keep(n, from);
}


/* what was just written, which "reset-step" would drop with the text */

static void
ngx_atp_ai_sdk_keep(ngx_atp_narrator_t *n, size_t from)
{
    ngx_atp_ai_sdk_t  *sdk = n->data;

    if (sdk->retracts && sdk->step_call.len == 0 && n->out->str.len > from) {
        n->kept -= sdk->step_data.size;

        ngx_atp_buf_append(&sdk->step_data, n->out->str.data + from,
                           n->out->str.len - from);

        n->kept += sdk->step_data.size;
    }
}


static void
ngx_atp_ai_sdk_finish(ngx_atp_narrator_t *n, ngx_atp_json_t *data)
{
    ngx_str_t   *cause;
    const char  *reason;

    ngx_atp_ai_sdk_finish_step(n);

    if (data == NULL) {
        ngx_atp_json_write(n->out, "data: {'type':'message-metadata',"
                           "'messageMetadata':{'cancelled':true}}\n\n"
                           "data: {'type':'abort'}\n\ndata: [DONE]\n\n");
        return;
    }

    cause = ngx_atp_json_text(data, "finish_reason");

    if (ngx_atp_text_is(cause, "completed")) {
        reason = "stop";

    } else if (ngx_atp_text_is(cause, "content_filter")) {
        reason = "content-filter";

    } else {
        reason = ngx_atp_text_is(cause, "length") ? "length" : "other";
    }

    ngx_atp_json_write(n->out, "data: {'type':'finish','finishReason':%q,"
                       "'messageMetadata':{'usage':%J}}\n\ndata: [DONE]\n\n",
                       reason, ngx_atp_json_get(data, "usage"));
}


static void
ngx_atp_ai_sdk_fail(ngx_atp_narrator_t *n, const ngx_str_t *code,
    const ngx_str_t *message)
{
    ngx_atp_json_write(n->out, "data: {'type':'error','errorText':%Q}\n\n"
                       "data: [DONE]\n\n", message);
}
