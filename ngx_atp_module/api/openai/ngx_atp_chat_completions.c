
/*
 * OpenAI's Chat Completions.  Each request is one turn of a temporary chat, and
 * its client is sent what the orchestrator says.  A call of the client's own
 * tool ends the answer, and the next request brings the result in its history.
 */


#include "api/ngx_atp_request_store.h"
#include "api/openai/ngx_atp_openai.h"
#include "api/stream/ngx_atp_stream.h"
#include "api/transcript/ngx_atp_chat_start.h"


#define NGX_ATP_MAX_COMPLETION  (8 * 1024 * 1024)


typedef struct {
    ngx_atp_openai_request_t   request;
    ngx_flag_t                 with_usage;

    ngx_str_t                 *head;        /* the members that all share */
    ngx_str_t                 *chunk;       /* up to the inside of "delta" */

    /* for a whole answer; the first two are escaped */
    ngx_atp_buf_t              text;
    ngx_atp_buf_t              reasoning;
    ngx_atp_buf_t              calls;

    ngx_uint_t                 ncalls;
    int64_t                    input_tokens;
    int64_t                    output_tokens;

    const char                *finish;
    ngx_str_t                  code;        /* these two after a failure */
    ngx_str_t                  message;

    ngx_flag_t                 done;
    ngx_flag_t                 cancels;     /* when the request is over */
} ngx_atp_openai_chat_t;


static void ngx_atp_openai_chat_post(ngx_atp_request_t *rq);
static void ngx_atp_openai_chat_start(ngx_atp_request_t *rq);
static void ngx_atp_openai_chat_admit(ngx_atp_request_t *rq);
static void ngx_atp_openai_chat_admitted(ngx_atp_request_t *rq, int64_t seq);
static ngx_int_t ngx_atp_openai_chat_frame(ngx_atp_buf_t *out,
    const ngx_atp_id_t *id, int64_t seq, const ngx_atp_entry_t *entry,
    void *reader);
static void ngx_atp_openai_chat_delta(ngx_atp_buf_t *out,
    ngx_atp_openai_chat_t *chat, const ngx_atp_entry_t *entry);
static ngx_int_t ngx_atp_openai_chat_event(ngx_atp_buf_t *out,
    ngx_atp_openai_chat_t *chat, const ngx_str_t *type,
    ngx_atp_openai_event_t *event);
static ngx_int_t ngx_atp_openai_chat_call(ngx_atp_buf_t *out,
    ngx_atp_openai_chat_t *chat, ngx_atp_openai_event_t *event);
static ngx_int_t ngx_atp_openai_chat_finish(ngx_atp_buf_t *out,
    ngx_atp_openai_chat_t *chat, const char *reason);
static ngx_int_t ngx_atp_openai_chat_fail(ngx_atp_buf_t *out,
    ngx_atp_openai_chat_t *chat, const ngx_str_t *code,
    const ngx_str_t *message);
static void ngx_atp_openai_chat_broken(ngx_atp_buf_t *out, void *reader);
static void ngx_atp_openai_chat_reply(ngx_atp_request_t *rq, void *reader);
static void ngx_atp_openai_chat_write_usage(ngx_atp_buf_t *out,
    ngx_atp_openai_chat_t *chat);


const ngx_atp_route_t  ngx_atp_openai_chat_routes[] = {

    { NGX_HTTP_POST, "/openai/v1/chat/completions",
      NGX_ATP_ROUTE_JSON|NGX_ATP_ROUTE_SEND|NGX_ATP_ROUTE_TURN,
      ngx_atp_openai_chat_post, NULL },

    { 0, NULL, 0, NULL, NULL }
};


const ngx_atp_frontend_t  ngx_atp_openai_chat_frontend = {
    ngx_string("/openai/"),
    ngx_atp_openai_chat_frame,
    ngx_atp_openai_ping,
    ngx_atp_openai_error,
    ngx_atp_openai_chat_broken
};


static void
ngx_atp_openai_chat_post(ngx_atp_request_t *rq)
{
    ngx_int_t               rc;
    ngx_atp_json_t         *options;
    ngx_atp_openai_chat_t  *chat;

    chat = ngx_atp_request_state(rq, sizeof(ngx_atp_openai_chat_t), NULL);
    if (chat == NULL) {
        return;
    }

    rc = ngx_atp_openai_read_completion(&chat->request, rq->pool, rq->body);

    if (rc == NGX_OK) {
        rc = ngx_atp_chat_new_id(&rq->chat_id);
    }

    if (rc != NGX_OK) {
        ngx_atp_openai_refuse(rq, &chat->request, rc);
        return;
    }

    options = ngx_atp_json_get(rq->body, "stream_options");
    chat->with_usage = ngx_atp_json_flag(options, "include_usage", 0);

    ngx_atp_buf_init(&chat->text, rq->pool, NGX_ATP_MAX_COMPLETION);
    ngx_atp_buf_init(&chat->reasoning, rq->pool, NGX_ATP_MAX_COMPLETION);
    ngx_atp_buf_init(&chat->calls, rq->pool, NGX_ATP_MAX_COMPLETION);

    ngx_atp_openai_identify(rq, &rq->chat_id, ngx_atp_openai_chat_start);
}


static void
ngx_atp_openai_chat_start(ngx_atp_request_t *rq)
{
    ngx_atp_openai_chat_t  *chat = rq->data;

    ngx_atp_chat_start(rq, chat->request.team, NGX_ATP_CHAT_TEMPORARY,
                       ngx_atp_openai_chat_admit);
}


static void
ngx_atp_openai_chat_admit(ngx_atp_request_t *rq)
{
    ngx_atp_admission_t    *admission;
    ngx_atp_openai_chat_t  *chat;

    chat = rq->data;

    admission = ngx_atp_openai_admission(rq, &chat->request, &rq->chat_id);
    if (admission == NULL) {
        return;
    }

    /* until a whole answer is sent, nothing has been shown that must stand */

    admission->terms.request.stream = chat->request.stream;
    admission->terms.request.retract = !chat->request.stream;
    admission->terms.request.interactive = 0;

    ngx_atp_transcript_admit(rq, admission, chat->request.transcript,
                             ngx_atp_openai_chat_admitted);
}


static void
ngx_atp_openai_chat_admitted(ngx_atp_request_t *rq, int64_t seq)
{
    u_char                 *ulid;
    ngx_atp_openai_chat_t  *chat;

    chat = rq->data;
    chat->cancels = 1;

    if (ngx_atp_stream_cancel_on_close(rq, &chat->cancels) != NGX_OK) {
        return;
    }

    ulid = ngx_atp_id_ulid(&rq->turn_id);

    chat->head = ngx_atp_json_format(rq->pool, "'id':'chatcmpl-%V','object':%q,"
                                     "'created':%L,'model':%Q",
                                     &(ngx_str_t) { NGX_ATP_ULID_LEN, ulid },
                                     chat->request.stream
                                     ? "chat.completion.chunk"
                                     : "chat.completion",
                                     ngx_atp_id_time(ulid) / 1000,
                                     chat->request.team);
    if (chat->head) {
        chat->chunk = ngx_atp_json_format(rq->pool, "data: {%V,'choices':[{"
                                          "'index':0,'finish_reason':null,"
                                          "'delta':{", chat->head);
    }

    if (chat->chunk == NULL) {
        ngx_atp_refuse(rq, NGX_ATP_E_INTERNAL, NULL);

    } else if (chat->request.stream) {
        ngx_atp_stream_turn(rq, seq, chat);

    } else {
        ngx_atp_stream_collect(rq, seq, chat, ngx_atp_openai_chat_reply);
    }
}


static ngx_int_t
ngx_atp_openai_chat_frame(ngx_atp_buf_t *out, const ngx_atp_id_t *id,
    int64_t seq, const ngx_atp_entry_t *entry, void *reader)
{
    ngx_int_t                rc;
    ngx_atp_openai_chat_t   *chat;
    ngx_atp_openai_event_t   event;

    chat = reader;

    if (chat->done) {
        return NGX_DONE;
    }

    if (ngx_atp_entry_is_delta(entry)) {
        ngx_atp_openai_chat_delta(out, chat, entry);
        return NGX_OK;
    }

    if (ngx_atp_text_is(&entry->type, "turn.accepted")
        && chat->request.stream)
    {
        ngx_atp_json_write(out, "%V'role':'assistant','content':''}}]}\n\n",
                           chat->chunk);
    }

    if (ngx_atp_entry_terminal(entry)) {
        chat->cancels = 0;

    } else if (!ngx_atp_text_is(&entry->type, "agent.usage")
               && (entry->agent != 0
                   || !ngx_atp_text_among(&entry->type,
                                          "agent.retry|agent.tool.request")))
    {
        return NGX_OK;
    }

    if (ngx_atp_openai_event_parse(&event, entry) != NGX_OK) {
        return NGX_ERROR;
    }

    rc = ngx_atp_openai_chat_event(out, chat, &entry->type, &event);

    ngx_destroy_pool(event.pool);

    return rc;
}


static void
ngx_atp_openai_chat_delta(ngx_atp_buf_t *out, ngx_atp_openai_chat_t *chat,
    const ngx_atp_entry_t *entry)
{
    ngx_flag_t  text;

    if (entry->agent != 0) {
        return;
    }

    text = (entry->type.data[0] == NGX_ATP_TEXT_DELTA[0]);

    if (chat->request.stream) {
        ngx_atp_json_write(out, text ? "%V'content':'%V'}}]}\n\n"
                                     : "%V'reasoning_content':'%V'}}]}\n\n",
                           chat->chunk, &entry->data);

    } else if (text) {
        ngx_atp_buf_add(&chat->text, &entry->data);

    } else if (chat->reasoning.str.len < NGX_ATP_MAX_TEXT) {
        ngx_atp_buf_add(&chat->reasoning, &entry->data);
    }
}


static ngx_int_t
ngx_atp_openai_chat_event(ngx_atp_buf_t *out, ngx_atp_openai_chat_t *chat,
    const ngx_str_t *type, ngx_atp_openai_event_t *event)
{
    ngx_str_t       *reason;
    ngx_atp_json_t  *data;

    static ngx_str_t  cancelled = ngx_string("cancelled");
    static ngx_str_t  stopped = ngx_string("The answer was stopped.");

    data = event->data;

    if (ngx_atp_text_is(type, "agent.usage")) {
        chat->input_tokens += ngx_atp_json_integer(data, "input_tokens", 0);
        chat->output_tokens += ngx_atp_json_integer(data, "output_tokens", 0);
        return NGX_OK;
    }

    if (ngx_atp_text_is(type, "agent.retry")) {

        if (!chat->request.stream) {
            ngx_atp_buf_reset(&chat->text);
            ngx_atp_text_escape(&chat->text, ngx_atp_json_text(data, "text"));
        }

        return NGX_OK;
    }

    if (ngx_atp_text_is(type, "agent.tool.request")) {
        return ngx_atp_openai_chat_call(out, chat, event);
    }

    if (ngx_atp_text_is(type, "turn.failed")) {
        return ngx_atp_openai_chat_fail(out, chat,
                                        ngx_atp_json_text(data, "code"),
                                        ngx_atp_json_text(data, "message"));
    }

    if (ngx_atp_text_is(type, "turn.cancelled")) {
        return ngx_atp_openai_chat_fail(out, chat, &cancelled, &stopped);
    }

    reason = ngx_atp_json_text(data, "finish_reason");

    if (ngx_atp_text_is(reason, "content_filter")) {
        return ngx_atp_openai_chat_finish(out, chat, "content_filter");
    }

    return ngx_atp_openai_chat_finish(out, chat,
                                      ngx_atp_text_is(reason, "length")
                                      ? "length" : "stop");
}


static ngx_int_t
ngx_atp_openai_chat_call(ngx_atp_buf_t *out, ngx_atp_openai_chat_t *chat,
    ngx_atp_openai_event_t *event)
{
    ngx_str_t      *arguments;
    ngx_atp_buf_t  *call;

    arguments = ngx_atp_json_format(event->pool, "%J",
                                    ngx_atp_json_get(event->data, "args"));
    if (arguments == NULL) {
        return NGX_ERROR;
    }

    if (chat->request.stream) {
        call = out;
        ngx_atp_json_write(call, "%V'tool_calls':[{'index':%i,", chat->chunk,
                           chat->ncalls);

    } else {
        call = &chat->calls;
        ngx_atp_json_write(call, "%,{");
    }

    ngx_atp_json_write(call, "'id':%Q,'type':'function','function':{'name':%Q,"
                       "'arguments':%Q}}%s",
                       ngx_atp_json_text(event->data, "call_id"),
                       ngx_atp_json_text(event->data, "tool_name"), arguments,
                       chat->request.stream ? "]}}]}\n\n" : "");

    chat->ncalls++;

    if (ngx_atp_json_integer(event->ext, "remaining", 0)) {
        return NGX_OK;
    }

    return ngx_atp_openai_chat_finish(out, chat, "tool_calls");
}


static ngx_int_t
ngx_atp_openai_chat_finish(ngx_atp_buf_t *out, ngx_atp_openai_chat_t *chat,
    const char *reason)
{
    chat->done = 1;
    chat->finish = reason;

    if (!chat->request.stream) {
        return NGX_DONE;
    }

    ngx_atp_json_write(out, "data: {%V,'choices':[{'index':0,"
                       "'finish_reason':%q,'delta':{}}]}\n\n", chat->head,
                       reason);

    if (chat->with_usage) {
        ngx_atp_json_write(out, "data: {%V,'choices':[]", chat->head);
        ngx_atp_openai_chat_write_usage(out, chat);
        ngx_atp_json_write(out, "}\n\n");
    }

    ngx_atp_json_write(out, "data: [DONE]\n\n");

    return NGX_DONE;
}


static ngx_int_t
ngx_atp_openai_chat_fail(ngx_atp_buf_t *out, ngx_atp_openai_chat_t *chat,
    const ngx_str_t *code, const ngx_str_t *message)
{
    chat->done = 1;

    if (chat->request.stream) {
        ngx_atp_json_write(out, "data: {'error':{'message':%Q,"
                           "'type':'server_error','param':null,'code':%Q}}\n\n",
                           message, code);
        return NGX_DONE;
    }

    if (ngx_atp_text_copy(chat->request.pool, &chat->code, code) != NGX_OK
        || ngx_atp_text_copy(chat->request.pool, &chat->message, message)
           != NGX_OK)
    {
        return NGX_ERROR;
    }

    return NGX_DONE;
}


static void
ngx_atp_openai_chat_broken(ngx_atp_buf_t *out, void *reader)
{
    ngx_atp_openai_chat_t  *chat = reader;

    static ngx_str_t  code = ngx_string("unavailable");
    static ngx_str_t  message = ngx_string(NGX_ATP_OPENAI_BROKEN);

    if (chat->request.stream) {
        (void) ngx_atp_openai_chat_fail(out, chat, &code, &message);
        return;
    }

    /* the client gets a 503, and its repeat gets this turn's answer */

    chat->cancels = 0;
}


static void
ngx_atp_openai_chat_reply(ngx_atp_request_t *rq, void *reader)
{
    ngx_atp_buf_t          *out;
    ngx_atp_openai_chat_t  *chat;

    chat = reader;
    out = &rq->out;

    if (chat->finish == NULL) {
        ngx_atp_openai_refuse_failed(rq, &chat->code, &chat->message);
        return;
    }

    ngx_atp_json_write(out, "{%V,'choices':[{'index':0,'finish_reason':%q,"
                       "'logprobs':null,'message':{'role':'assistant',"
                       "'refusal':null", chat->head, chat->finish);

    ngx_atp_json_write(out, chat->text.str.len || chat->ncalls == 0
                            ? ",'content':'%V'" : ",'content':null",
                       &chat->text.str);

    if (chat->reasoning.str.len) {
        ngx_atp_json_write(out, ",'reasoning_content':'%V'",
                           &chat->reasoning.str);
    }

    if (chat->ncalls) {
        ngx_atp_json_write(out, ",'tool_calls':[%V]", &chat->calls.str);
    }

    ngx_atp_json_write(out, "}}]");
    ngx_atp_openai_chat_write_usage(out, chat);
    ngx_atp_json_write(out, "}");

    out->failed |= chat->text.failed | chat->reasoning.failed
                   | chat->calls.failed;

    ngx_atp_reply(rq, NGX_HTTP_OK);
}


static void
ngx_atp_openai_chat_write_usage(ngx_atp_buf_t *out, ngx_atp_openai_chat_t *chat)
{
    ngx_atp_json_write(out, ",'usage':{'prompt_tokens':%L,"
                       "'completion_tokens':%L,'total_tokens':%L}",
                       chat->input_tokens, chat->output_tokens,
                       chat->input_tokens + chat->output_tokens);
}
