
#include "api/ai_sdk/ngx_atp_ai_sdk.h"


#define NGX_ATP_AI_SDK_TOOL_PREFIX  (sizeof("tool-") - 1)

#define ngx_atp_ai_sdk_part_is(part, types)                                   \
    ngx_atp_text_among(ngx_atp_json_text(part, "type"), types)

#define ngx_atp_ai_sdk_state_is(part, states)                                 \
    ngx_atp_text_among(ngx_atp_json_text(part, "state"), states)

#define ngx_atp_ai_sdk_has_output(part)                                       \
    (ngx_atp_ai_sdk_state_is(part, "output-available|output-error")           \
     && !ngx_atp_json_flag(part, "providerExecuted", 0))


static ngx_int_t ngx_atp_ai_sdk_read_system(ngx_atp_thread_t *thread,
    const ngx_atp_json_t *body);
static ngx_int_t ngx_atp_ai_sdk_read_answer(ngx_atp_thread_t *thread);
static ngx_int_t ngx_atp_ai_sdk_read_output(ngx_atp_thread_t *thread,
    const ngx_atp_json_t *part, ngx_str_t *text, ngx_flag_t *error);
static ngx_int_t ngx_atp_ai_sdk_transcribe(ngx_atp_thread_t *thread,
    const ngx_atp_json_t *message);
static ngx_int_t ngx_atp_ai_sdk_transcribe_call(ngx_atp_thread_t *thread,
    const ngx_atp_json_t *part);


ngx_int_t
ngx_atp_ai_sdk_read(ngx_atp_thread_t *thread, const ngx_atp_json_t *body)
{
    ngx_int_t        rc;
    ngx_str_t       *trigger;
    ngx_atp_json_t  *tool;

    thread->name = *ngx_atp_json_text(body, "id");
    thread->transcribe = ngx_atp_ai_sdk_transcribe;

    if (ngx_strlchr(thread->name.data, thread->name.data + thread->name.len,
                    '/'))
    {
        return ngx_atp_thread_refuse(thread, "id", "It goes into a path, so it "
                                     "cannot have a slash.");
    }

    trigger = ngx_atp_json_text(body, "trigger");

    if (trigger->len
        && !ngx_atp_text_among(trigger, "submit-message|regenerate-message"))
    {
        return ngx_atp_thread_refuse(thread, "trigger", "It must be "
                                     "\"submit-message\" or "
                                     "\"regenerate-message\".");
    }

    rc = ngx_atp_thread_take_messages(thread,
                                      ngx_atp_json_get(body, "messages"));
    if (rc != NGX_OK) {
        return rc;
    }

    /* a page may send just the new message, so one alone discards nothing */

    thread->anew = ngx_atp_text_among(trigger, "regenerate-message")
                   || ngx_atp_json_string(body, "messageId");
    thread->whole = thread->anew && thread->users.nelts > 1;

    thread->field = "tools";

    ngx_atp_json_each(tool, ngx_atp_json_get(body, "tools")) {
        rc = ngx_atp_transcript_tool(thread->transcript, &tool->key,
                                     ngx_atp_json_text(tool, "description"),
                                     ngx_atp_json_get(tool, "parameters"));
        if (rc != NGX_OK) {
            return rc;
        }
    }

    if (ngx_atp_ai_sdk_read_system(thread, body) != NGX_OK) {
        return NGX_ERROR;
    }

    return thread->goes_on ? ngx_atp_ai_sdk_read_answer(thread) : NGX_OK;
}


static ngx_int_t
ngx_atp_ai_sdk_read_system(ngx_atp_thread_t *thread, const ngx_atp_json_t *body)
{
    ngx_atp_json_t  *message, *part;

    ngx_atp_json_each(message, thread->messages) {

        if (!ngx_atp_thread_role(message, "system")) {
            continue;
        }

        ngx_atp_json_each(part, ngx_atp_json_get(message, "parts")) {
            if (ngx_atp_transcript_system(thread->transcript,
                                          ngx_atp_json_text(part, "text"))
                != NGX_OK)
            {
                return NGX_ERROR;
            }
        }
    }

    return ngx_atp_transcript_system(thread->transcript,
                                     ngx_atp_json_text(body, "system"));
}


/*
 * A response ends at its question, so that is the last part.  If text has come
 * since, the next response broke off, and the client would add the same again.
 */

static ngx_int_t
ngx_atp_ai_sdk_read_answer(ngx_atp_thread_t *thread)
{
    ngx_atp_json_t           *message, *part, *last, *approval;
    ngx_atp_client_answer_t  *answer;

    message = ngx_atp_json_at(thread->messages, thread->messages->count - 1);
    answer = &thread->answer;
    last = NULL;

    ngx_atp_json_each(part, ngx_atp_json_get(message, "parts")) {
        if (ngx_atp_json_get(part, "toolCallId")
            || ngx_atp_ai_sdk_part_is(part, "text|reasoning"))
        {
            last = part;
        }
    }

    approval = ngx_atp_json_get(last, "approval");

    if (ngx_atp_ai_sdk_has_output(last)) {
        answer->kind = NGX_ATP_ANSWER_OUTPUT;
        answer->id = *ngx_atp_json_text(last, "toolCallId");

        if (ngx_atp_ai_sdk_read_output(thread, last, &answer->text,
                                       &answer->negative)
            != NGX_OK)
        {
            return NGX_ERROR;
        }

    } else if (ngx_atp_json_is(ngx_atp_json_get(approval, "approved"),
                               NGX_ATP_JSON_BOOLEAN))
    {
        answer->kind = NGX_ATP_ANSWER_APPROVAL;
        answer->id = *ngx_atp_json_text(approval, "id");
        answer->text = *ngx_atp_json_text(approval, "reason");
        answer->negative = !ngx_atp_json_flag(approval, "approved", 0);
    }

    if (answer->id.len == 0) {
        return ngx_atp_thread_refuse(thread, "messages", "The last must be the "
                                     "user's, or end with an approval or a "
                                     "tool's output. After a break, resume the "
                                     "stream or regenerate.");
    }

    thread->anchor = answer->id;

    return NGX_OK;
}


static ngx_int_t
ngx_atp_ai_sdk_read_output(ngx_atp_thread_t *thread, const ngx_atp_json_t *part,
    ngx_str_t *text, ngx_flag_t *error)
{
    ngx_str_t  *output;

    *error = ngx_atp_ai_sdk_state_is(part, "output-error");

    output = *error ? ngx_atp_json_text(part, "errorText")
                    : ngx_atp_json_string(part, "output");

    if (output == NULL) {
        output = ngx_atp_json_format(thread->transcript->pool, "%J",
                                     ngx_atp_json_get(part, "output"));
        if (output == NULL) {
            return NGX_ERROR;
        }
    }

    *text = *output;

    return NGX_OK;
}


static ngx_int_t
ngx_atp_ai_sdk_transcribe(ngx_atp_thread_t *thread,
    const ngx_atp_json_t *message)
{
    ngx_int_t              rc;
    ngx_flag_t             user;
    ngx_atp_json_t        *part;
    ngx_atp_transcript_t  *transcript;

    if (!ngx_atp_thread_role(message, "user|assistant")) {
        return NGX_OK;
    }

    transcript = thread->transcript;
    user = ngx_atp_thread_role(message, "user");

    rc = ngx_atp_transcript_begin(transcript, user ? NGX_ATP_FROM_USER
                                                   : NGX_ATP_FROM_ASSISTANT);

    for (part = ngx_atp_json_first(ngx_atp_json_get(message, "parts"));
         part && rc == NGX_OK;
         part = part->next)
    {
        if (ngx_atp_ai_sdk_part_is(part, "text")) {
            rc = ngx_atp_transcript_text(transcript,
                                         ngx_atp_json_text(part, "text"));

        } else if (user && ngx_atp_ai_sdk_part_is(part, "file")) {
            rc = ngx_atp_transcript_file(transcript,
                                         ngx_atp_json_string(part, "filename"),
                                         ngx_atp_json_text(part, "url"));

        } else if (!user && ngx_atp_ai_sdk_part_is(part, "step-start")
                   && ngx_atp_transcript_last(transcript)->calls)
        {
            rc = ngx_atp_transcript_begin(transcript, NGX_ATP_FROM_ASSISTANT);

        } else if (!user && ngx_atp_ai_sdk_has_output(part)) {
            rc = ngx_atp_ai_sdk_transcribe_call(thread, part);
        }
    }

    return rc;
}


static ngx_int_t
ngx_atp_ai_sdk_transcribe_call(ngx_atp_thread_t *thread,
    const ngx_atp_json_t *part)
{
    ngx_int_t    rc;
    ngx_str_t   *id, *type, name, output;
    ngx_flag_t   error;

    id = ngx_atp_json_text(part, "toolCallId");
    type = ngx_atp_json_text(part, "type");
    name = *ngx_atp_json_text(part, "toolName");

    if (name.len == 0 && type->len > NGX_ATP_AI_SDK_TOOL_PREFIX) {
        name.data = type->data + NGX_ATP_AI_SDK_TOOL_PREFIX;
        name.len = type->len - NGX_ATP_AI_SDK_TOOL_PREFIX;
    }

    if (!ngx_atp_thread_declares(thread, &name)) {
        return NGX_OK;
    }

    rc = ngx_atp_ai_sdk_read_output(thread, part, &output, &error);

    if (rc == NGX_OK) {
        rc = ngx_atp_transcript_call(thread->transcript, id, &name,
                                     ngx_atp_json_get(part, "input"));
    }

    if (rc == NGX_OK) {
        rc = ngx_atp_transcript_result(thread->transcript, id, &output, error);
    }

    return rc;
}
