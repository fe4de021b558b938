
#include "api/ag_ui/ngx_atp_ag_ui.h"


/* where assistant-ui and CopilotKit put what would choose or tune a model */
#define NGX_ATP_AG_UI_MODEL_SETTINGS                                          \
    "model|modelName|temperature|topP|topK|maxTokens|maxOutputTokens|seed|"   \
    "stop|stopSequences|presencePenalty|frequencyPenalty|toolChoice"


static ngx_int_t ngx_atp_ag_ui_read_system(ngx_atp_thread_t *thread,
    const ngx_atp_json_t *body);
static ngx_int_t ngx_atp_ag_ui_read_resume(ngx_atp_thread_t *thread,
    const ngx_atp_json_t *entry);
static ngx_int_t ngx_atp_ag_ui_read_output(ngx_atp_thread_t *thread);
static ngx_int_t ngx_atp_ag_ui_read_result(ngx_atp_thread_t *thread,
    const ngx_atp_json_t *message, ngx_str_t *text, ngx_flag_t *error);
static ngx_int_t ngx_atp_ag_ui_transcribe(ngx_atp_thread_t *thread,
    const ngx_atp_json_t *message);
static ngx_int_t ngx_atp_ag_ui_transcribe_user(ngx_atp_thread_t *thread,
    const ngx_atp_json_t *message);
static ngx_int_t ngx_atp_ag_ui_transcribe_file(ngx_atp_thread_t *thread,
    const ngx_atp_json_t *part);
static ngx_int_t ngx_atp_ag_ui_transcribe_assistant(ngx_atp_thread_t *thread,
    const ngx_atp_json_t *message);


ngx_int_t
ngx_atp_ag_ui_read(ngx_atp_thread_t *thread, const ngx_atp_json_t *body)
{
    ngx_int_t        rc;
    ngx_atp_json_t  *item;

    thread->name = *ngx_atp_json_text(body, "threadId");
    thread->run = *ngx_atp_json_text(body, "runId");
    thread->whole = 1;
    thread->transcribe = ngx_atp_ag_ui_transcribe;

    ngx_atp_json_each(item, ngx_atp_json_get(body, "forwardedProps")) {
        if (ngx_atp_text_among(&item->key, NGX_ATP_AG_UI_MODEL_SETTINGS)) {
            return ngx_atp_thread_refuse(thread, (char *) item->key.data,
                                         "The team's configuration chooses the "
                                         "model and its settings.");
        }
    }

    rc = ngx_atp_thread_take_messages(thread,
                                      ngx_atp_json_get(body, "messages"));
    if (rc != NGX_OK) {
        return rc;
    }

    if (thread->users.nelts == 0) {
        return ngx_atp_thread_refuse(thread, "messages",
                                     "One must be the user's.");
    }

    thread->field = "tools";

    ngx_atp_json_each(item, ngx_atp_json_get(body, "tools")) {
        rc = ngx_atp_transcript_tool(thread->transcript,
                                     ngx_atp_json_text(item, "name"),
                                     ngx_atp_json_text(item, "description"),
                                     ngx_atp_json_get(item, "parameters"));
        if (rc != NGX_OK) {
            return rc;
        }
    }

    if (ngx_atp_ag_ui_read_system(thread, body) != NGX_OK) {
        return NGX_ERROR;
    }

    item = ngx_atp_json_first(ngx_atp_json_get(body, "resume"));

    return item ? ngx_atp_ag_ui_read_resume(thread, item)
                : ngx_atp_ag_ui_read_output(thread);
}


static ngx_int_t
ngx_atp_ag_ui_read_system(ngx_atp_thread_t *thread, const ngx_atp_json_t *body)
{
    ngx_atp_buf_t    text;
    ngx_atp_json_t  *item;

    ngx_atp_json_each(item, thread->messages) {
        if (ngx_atp_thread_role(item, "system|developer")
            && ngx_atp_transcript_system(thread->transcript,
                                         ngx_atp_json_text(item, "content"))
               != NGX_OK)
        {
            return NGX_ERROR;
        }
    }

    ngx_atp_buf_init(&text, thread->transcript->pool,
                     thread->transcript->system.max);

    ngx_atp_json_each(item, ngx_atp_json_get(body, "context")) {
        ngx_atp_json_write(&text, "%s%V: %V", text.str.len ? "\n\n" : "",
                           ngx_atp_json_text(item, "description"),
                           ngx_atp_json_text(item, "value"));
    }

    item = ngx_atp_json_get(body, "state");

    if (ngx_atp_json_first(item)) {
        ngx_atp_json_write(&text, "%sThe state of the page: %J",
                           text.str.len ? "\n\n" : "", item);
    }

    return text.failed ? NGX_ERROR
                       : ngx_atp_transcript_system(thread->transcript,
                                                   &text.str);
}


static ngx_int_t
ngx_atp_ag_ui_read_resume(ngx_atp_thread_t *thread, const ngx_atp_json_t *entry)
{
    ngx_str_t                *status;
    ngx_atp_id_t              id;
    ngx_atp_json_t           *payload, *approved;
    ngx_atp_client_answer_t  *answer;

    answer = &thread->answer;
    answer->id = *ngx_atp_json_text(entry, "interruptId");

    status = ngx_atp_json_text(entry, "status");
    payload = ngx_atp_json_get(entry, "payload");

    answer->negative = ngx_atp_text_is(status, "cancelled");

    if (entry->next || answer->id.len == 0
        || !(answer->negative || ngx_atp_text_is(status, "resolved")))
    {
        return ngx_atp_thread_refuse(thread, "resume", "It takes one entry, "
                                     "with an interruptId and the status "
                                     "\"resolved\" or \"cancelled\".");
    }

    thread->anchor = answer->id;
    thread->goes_on = 1;

    if (ngx_atp_id_parse(&id, "req_", &answer->id) == NGX_OK) {
        answer->kind = NGX_ATP_ANSWER_INPUT;
        answer->values = payload;

        return NGX_OK;
    }

    answer->kind = NGX_ATP_ANSWER_APPROVAL;
    answer->text = *ngx_atp_json_text(payload, "reason");

    if (answer->negative) {
        return NGX_OK;
    }

    approved = ngx_atp_json_get(payload, "approved");

    if (!ngx_atp_json_is(approved, NGX_ATP_JSON_BOOLEAN)
        || ngx_atp_json_get(payload, "editedArgs"))
    {
        return ngx_atp_thread_refuse(thread, "resume", "The payload of an "
                                     "approval has \"approved\", true or "
                                     "false, and no \"editedArgs\".");
    }

    answer->negative = !ngx_atp_json_flag(approved, NULL, 0);

    return NGX_OK;
}


/* a run ends at a call of the client's, so only the last result can be new */

static ngx_int_t
ngx_atp_ag_ui_read_output(ngx_atp_thread_t *thread)
{
    ngx_atp_json_t           *message, *result;
    ngx_atp_client_answer_t  *answer;

    result = NULL;

    for (message = ngx_atp_thread_user_message(thread, 0);
         message;
         message = message->next)
    {
        if (ngx_atp_thread_role(message, "tool")) {
            result = message;
        }
    }

    if (result == NULL) {
        return NGX_OK;
    }

    answer = &thread->answer;

    answer->kind = NGX_ATP_ANSWER_OUTPUT;
    answer->id = *ngx_atp_json_text(result, "toolCallId");

    thread->anchor = answer->id;

    return ngx_atp_ag_ui_read_result(thread, result, &answer->text,
                                     &answer->negative);
}


static ngx_int_t
ngx_atp_ag_ui_read_result(ngx_atp_thread_t *thread,
    const ngx_atp_json_t *message, ngx_str_t *text, ngx_flag_t *error)
{
    ngx_str_t       *failure;
    ngx_atp_buf_t    all;
    ngx_atp_json_t  *part;

    failure = ngx_atp_json_text(message, "error");
    *error = (failure->len != 0);

    ngx_atp_buf_init(&all, thread->transcript->pool,
                     thread->transcript->system.max);
    ngx_atp_buf_add(&all, ngx_atp_json_text(message, "content"));

    ngx_atp_json_each(part, ngx_atp_json_get(message, "content")) {

        if (ngx_atp_json_string(part, "text") == NULL) {
            return ngx_atp_thread_refuse(thread, "messages",
                                         "A tool's result must be text.");
        }

        ngx_atp_buf_add(&all, ngx_atp_json_text(part, "text"));
    }

    if (failure->len && !ngx_atp_text_equal(failure, &all.str)) {
        ngx_atp_json_write(&all, "%s%V", all.str.len ? "\n" : "", failure);
    }

    *text = all.str;

    return all.failed ? NGX_ERROR : NGX_OK;
}


static ngx_int_t
ngx_atp_ag_ui_transcribe(ngx_atp_thread_t *thread,
    const ngx_atp_json_t *message)
{
    ngx_int_t   rc;
    ngx_str_t   text;
    ngx_flag_t  error;

    if (ngx_atp_thread_role(message, "user")) {
        return ngx_atp_ag_ui_transcribe_user(thread, message);
    }

    /* the orchestrator never saw what a member said */

    if (ngx_atp_json_string(message, "subagentRunId")) {
        return NGX_OK;
    }

    if (ngx_atp_thread_role(message, "assistant")) {
        return ngx_atp_ag_ui_transcribe_assistant(thread, message);
    }

    if (!ngx_atp_thread_role(message, "tool")) {
        return NGX_OK;
    }

    rc = ngx_atp_ag_ui_read_result(thread, message, &text, &error);
    if (rc != NGX_OK) {
        return rc;
    }

    rc = ngx_atp_transcript_result(thread->transcript,
                                   ngx_atp_json_text(message, "toolCallId"),
                                   &text, error);

    /* its call was left out */
    return rc == NGX_DECLINED ? NGX_OK : rc;
}


static ngx_int_t
ngx_atp_ag_ui_transcribe_user(ngx_atp_thread_t *thread,
    const ngx_atp_json_t *message)
{
    ngx_int_t        rc;
    ngx_atp_json_t  *part;

    rc = ngx_atp_transcript_begin(thread->transcript, NGX_ATP_FROM_USER);

    if (rc == NGX_OK) {
        rc = ngx_atp_transcript_text(thread->transcript,
                                     ngx_atp_json_text(message, "content"));
    }

    for (part = ngx_atp_json_first(ngx_atp_json_get(message, "content"));
         part && rc == NGX_OK;
         part = part->next)
    {
        rc = ngx_atp_text_is(ngx_atp_json_text(part, "type"), "text")
             ? ngx_atp_transcript_text(thread->transcript,
                                       ngx_atp_json_text(part, "text"))
             : ngx_atp_ag_ui_transcribe_file(thread, part);
    }

    return rc;
}


/* before version 1.0, a part had "data" or "url" in place of a "source" */

static ngx_int_t
ngx_atp_ag_ui_transcribe_file(ngx_atp_thread_t *thread,
    const ngx_atp_json_t *part)
{
    ngx_str_t       *name, *url, *base64;
    ngx_atp_json_t  *source;

    source = ngx_atp_json_get(part, "source");

    url = source ? ngx_atp_json_text(source, "value")
                 : ngx_atp_json_text(part, "url");

    base64 = ngx_atp_text_is(ngx_atp_json_text(source, "type"), "data")
             ? url : ngx_atp_json_string(part, "data");

    if (base64) {
        url = ngx_atp_json_format(thread->transcript->pool, "data:;base64,%V",
                                  base64);
        if (url == NULL) {
            return NGX_ERROR;
        }
    }

    name = ngx_atp_json_string(source ? ngx_atp_json_get(part, "metadata")
                                      : part, "filename");

    return ngx_atp_transcript_file(thread->transcript, name, url);
}


static ngx_int_t
ngx_atp_ag_ui_transcribe_assistant(ngx_atp_thread_t *thread,
    const ngx_atp_json_t *message)
{
    ngx_int_t        rc;
    ngx_atp_json_t  *call, *function;

    rc = ngx_atp_transcript_begin(thread->transcript, NGX_ATP_FROM_ASSISTANT);

    if (rc == NGX_OK) {
        rc = ngx_atp_transcript_text(thread->transcript,
                                     ngx_atp_json_text(message, "content"));
    }

    for (call = ngx_atp_json_first(ngx_atp_json_get(message, "toolCalls"));
         call && rc == NGX_OK;
         call = call->next)
    {
        function = ngx_atp_json_get(call, "function");

        if (ngx_atp_thread_declares(thread,
                                    ngx_atp_json_text(function, "name")))
        {
            rc = ngx_atp_transcript_call(thread->transcript,
                                       ngx_atp_json_text(call, "id"),
                                       ngx_atp_json_text(function, "name"),
                                       ngx_atp_json_get(function, "arguments"));
        }
    }

    return rc;
}
