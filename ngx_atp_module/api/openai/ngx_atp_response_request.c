
#include "api/openai/ngx_atp_response_request.h"


#define NGX_ATP_MAX_ANSWERS  256


static ngx_int_t ngx_atp_response_request_options(
    ngx_atp_response_request_t *request);
static ngx_int_t ngx_atp_response_request_input(
    ngx_atp_response_request_t *request, const ngx_atp_json_t *input);
static ngx_int_t ngx_atp_response_request_item(
    ngx_atp_response_request_t *request, const ngx_atp_json_t *item,
    ngx_flag_t after_output);
static ngx_int_t ngx_atp_response_request_output(
    ngx_atp_response_request_t *request, const ngx_atp_json_t *item);
static ngx_int_t ngx_atp_response_request_answer(
    ngx_atp_response_request_t *request, ngx_atp_client_answer_t *answer);


static const ngx_atp_openai_param_t  ngx_atp_response_params[] = {
    { "model", NGX_ATP_JSON_STRING, NULL },
    { "input", NGX_ATP_JSON_STRING|NGX_ATP_JSON_ARRAY, NULL },
    { "instructions", NGX_ATP_JSON_STRING, NULL },
    { "previous_response_id", NGX_ATP_JSON_STRING, NULL },
    { "conversation", NGX_ATP_JSON_STRING|NGX_ATP_JSON_OBJECT, NULL },
    { "stream", NGX_ATP_JSON_BOOLEAN, NULL },
    { "background", NGX_ATP_JSON_BOOLEAN, NULL },
    { "store", NGX_ATP_JSON_BOOLEAN, NULL },
    { "tools", NGX_ATP_JSON_ARRAY, NULL },
    { "tool_choice", NGX_ATP_JSON_STRING|NGX_ATP_JSON_OBJECT, NULL },
    { "max_output_tokens", NGX_ATP_JSON_NUMBER, NULL },

    /* these do not change the answer */

    { "user", NGX_ATP_JSON_STRING, NULL },
    { "safety_identifier", NGX_ATP_JSON_STRING, NULL },
    { "metadata", NGX_ATP_JSON_OBJECT, NULL },
    { "include", NGX_ATP_JSON_ARRAY, NULL },
    { "stream_options", NGX_ATP_JSON_OBJECT, NULL },
    { "service_tier", NGX_ATP_JSON_STRING, NULL },
    { "prompt_cache_key", NGX_ATP_JSON_STRING, NULL },
    { "prompt_cache_retention", NGX_ATP_JSON_STRING, NULL },

    { "temperature", NGX_ATP_JSON_NUMBER, "1" },
    { "top_p", NGX_ATP_JSON_NUMBER, "1" },
    { "top_logprobs", NGX_ATP_JSON_NUMBER, "0" },
    { "parallel_tool_calls", NGX_ATP_JSON_BOOLEAN, "true" },
    { "truncation", NGX_ATP_JSON_STRING, "\"auto\"" },
    { "reasoning", NGX_ATP_JSON_OBJECT, "{\"summary\":\"auto\"}" },
    { "text", NGX_ATP_JSON_OBJECT, "{\"format\":{\"type\":\"text\"}}" },

    { NULL, 0, NULL }
};


ngx_int_t
ngx_atp_response_request_read(ngx_atp_response_request_t *request,
    ngx_pool_t *pool, const ngx_atp_json_t *body)
{
    ngx_int_t                  rc;
    ngx_atp_openai_request_t  *common;

    common = &request->common;

    rc = ngx_atp_openai_request_begin(common, pool, body,
                                      ngx_atp_response_params);

    if (rc == NGX_OK) {
        rc = ngx_array_init(&request->answers, pool, 1,
                            sizeof(ngx_atp_client_answer_t));
    }

    if (rc == NGX_OK) {
        rc = ngx_atp_response_request_options(request);
    }

    if (rc == NGX_OK) {
        rc = ngx_atp_openai_read_max_tokens(common, "max_output_tokens");
    }

    if (rc == NGX_OK) {
        rc = ngx_atp_openai_read_tools(common, NULL);
    }

    if (rc == NGX_OK) {
        rc = ngx_atp_transcript_system(common->transcript,
                                       ngx_atp_json_text(body, "instructions"));
    }

    if (rc != NGX_OK) {
        return rc;
    }

    common->param = "input";

    rc = ngx_atp_response_request_input(request,
                                        ngx_atp_json_get(body, "input"));
    if (rc != NGX_OK) {
        return rc;
    }

    if (request->answers.nelts == 0) {
        return ngx_atp_transcript_check(common->transcript);
    }

    if (common->transcript->messages.nelts) {
        return ngx_atp_openai_flaw(common, "Send the answers to a response's "
                                   "calls and approvals with no message.");
    }

    return NGX_OK;
}


static ngx_int_t
ngx_atp_response_request_options(ngx_atp_response_request_t *request)
{
    ngx_atp_json_t            *conversation;
    ngx_atp_openai_request_t  *common;

    common = &request->common;
    conversation = ngx_atp_json_get(common->body, "conversation");

    request->conversation = ngx_atp_json_is(conversation, NGX_ATP_JSON_OBJECT)
                            ? ngx_atp_json_text(conversation, "id")
                            : ngx_atp_json_string(conversation, NULL);

    request->previous = ngx_atp_json_string(common->body,
                                            "previous_response_id");
    request->background = ngx_atp_json_flag(common->body, "background", 0);
    request->store = ngx_atp_json_flag(common->body, "store", 1);

    common->transcript->temporary = !request->store;

    if (request->previous && request->conversation) {
        common->param = "conversation";
        return ngx_atp_openai_flaw(common, "It cannot go with "
                                   "\"previous_response_id\".");
    }

    if (!request->store && (request->background || request->conversation)) {
        common->param = "store";
        return ngx_atp_openai_flaw(common, "A response in the background or in "
                                   "a conversation is always stored.");
    }

    return NGX_OK;
}


static ngx_int_t
ngx_atp_response_request_input(ngx_atp_response_request_t *request,
    const ngx_atp_json_t *input)
{
    ngx_int_t              rc;
    ngx_flag_t             after_output;
    ngx_atp_json_t        *item;
    ngx_atp_transcript_t  *transcript;

    transcript = request->common.transcript;

    if (ngx_atp_json_is(input, NGX_ATP_JSON_STRING)) {
        rc = ngx_atp_transcript_begin(transcript, NGX_ATP_FROM_USER);

        return rc == NGX_OK ? ngx_atp_transcript_text(transcript, &input->text)
                            : rc;
    }

    after_output = 0;

    ngx_atp_json_each(item, input) {

        if (ngx_atp_text_is(ngx_atp_json_text(item, "type"), "reasoning")) {
            continue;
        }

        rc = ngx_atp_response_request_item(request, item, after_output);
        if (rc != NGX_OK) {
            return rc;
        }

        after_output = ngx_atp_json_get(item, "output") != NULL;
    }

    return NGX_OK;
}


static ngx_int_t
ngx_atp_response_request_item(ngx_atp_response_request_t *request,
    const ngx_atp_json_t *item, ngx_flag_t after_output)
{
    ngx_int_t                 rc;
    ngx_str_t                *type;
    ngx_atp_transcript_t     *transcript;
    ngx_atp_client_answer_t   answer = { 0 };

    transcript = request->common.transcript;
    type = ngx_atp_json_text(item, "type");

    if (type->len == 0 || ngx_atp_text_is(type, "message")) {
        return ngx_atp_openai_read_message(&request->common, item);
    }

    if (ngx_atp_text_is(type, "function_call_output")) {
        return ngx_atp_response_request_output(request, item);
    }

    if (ngx_atp_text_is(type, "mcp_approval_response")) {
        answer.kind = NGX_ATP_ANSWER_APPROVAL;
        answer.id = *ngx_atp_json_text(item, "approval_request_id");
        answer.negative = !ngx_atp_json_flag(item, "approve", 0);
        answer.text = *ngx_atp_json_text(item, "reason");

        return ngx_atp_response_request_answer(request, &answer);
    }

    if (!ngx_atp_text_is(type, "function_call")) {
        return ngx_atp_openai_flaw(&request->common, "It may hold messages, "
                                   "function calls, their outputs, and answers "
                                   "to approvals.");
    }

    if (after_output || transcript->messages.nelts == 0
        || ngx_atp_transcript_last(transcript)->speaker == NGX_ATP_FROM_USER)
    {
        rc = ngx_atp_transcript_begin(transcript, NGX_ATP_FROM_ASSISTANT);
        if (rc != NGX_OK) {
            return rc;
        }
    }

    return ngx_atp_transcript_call(transcript,
                                   ngx_atp_json_text(item, "call_id"),
                                   ngx_atp_json_text(item, "name"),
                                   ngx_atp_json_get(item, "arguments"));
}


/* one that comes before any message answers a call of an earlier response */

static ngx_int_t
ngx_atp_response_request_output(ngx_atp_response_request_t *request,
    const ngx_atp_json_t *item)
{
    ngx_int_t                 rc;
    ngx_atp_transcript_t     *transcript;
    ngx_atp_client_answer_t   answer = { 0 };

    transcript = request->common.transcript;

    answer.kind = NGX_ATP_ANSWER_OUTPUT;
    answer.id = *ngx_atp_json_text(item, "call_id");

    rc = ngx_atp_openai_read_text(&request->common,
                                  ngx_atp_json_get(item, "output"),
                                  &answer.text);
    if (rc != NGX_OK) {
        return rc;
    }

    if (transcript->messages.nelts) {
        return ngx_atp_transcript_result(transcript, &answer.id, &answer.text,
                                         0);
    }

    return ngx_atp_response_request_answer(request, &answer);
}


static ngx_int_t
ngx_atp_response_request_answer(ngx_atp_response_request_t *request,
    ngx_atp_client_answer_t *answer)
{
    ngx_atp_client_answer_t  *slot;

    if ((request->previous == NULL && request->conversation == NULL)
        || !request->store)
    {
        return ngx_atp_openai_flaw(&request->common, "An answer needs "
                                   "\"previous_response_id\" or "
                                   "\"conversation\", and is always stored.");
    }

    if (request->answers.nelts == NGX_ATP_MAX_ANSWERS) {
        return ngx_atp_openai_flaw(&request->common,
                                   "It has too many answers.");
    }

    slot = ngx_array_push(&request->answers);
    if (slot == NULL) {
        return NGX_ERROR;
    }

    *slot = *answer;

    return NGX_OK;
}


int64_t
ngx_atp_response_id_start(ngx_str_t *id)
{
    size_t     n;
    ngx_int_t  start;

    n = id->len;

    while (n && id->data[n - 1] != '_') {
        n--;
    }

    start = n ? ngx_atoi(id->data + n, id->len - n) : NGX_ERROR;

    if (start == NGX_ERROR || start > NGX_MAX_INT32_VALUE) {
        return 0;
    }

    id->len = n - 1;

    return start;
}


ngx_int_t
ngx_atp_response_id_chat(ngx_atp_id_t *chat, const char *prefix,
    const ngx_str_t *id)
{
    size_t     len;
    u_char     bytes[sizeof("cht_") - 1 + NGX_ATP_ULID_LEN];
    ngx_str_t  text = { sizeof(bytes), bytes };

    len = ngx_strlen(prefix);

    if (id->len != len + NGX_ATP_ULID_LEN
        || ngx_strncmp(id->data, prefix, len) != 0)
    {
        return NGX_DECLINED;
    }

    ngx_sprintf(bytes, "cht_%*s", (size_t) NGX_ATP_ULID_LEN, id->data + len);

    return ngx_atp_id_parse(chat, "cht_", &text);
}
