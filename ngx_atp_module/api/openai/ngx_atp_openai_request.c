
#include "api/openai/ngx_atp_openai_request.h"


#define NGX_ATP_MAX_JOINED  (8 * 1024 * 1024)

#define ngx_atp_openai_absent(value)                                          \
    ((value) == NULL || (value)->type == NGX_ATP_JSON_NULL)


static ngx_int_t ngx_atp_openai_check_param(ngx_atp_openai_request_t *request,
    const ngx_atp_openai_param_t *param, const ngx_atp_json_t *value);
static ngx_int_t ngx_atp_openai_read_part(ngx_atp_openai_request_t *request,
    const ngx_atp_json_t *part);
static ngx_str_t *ngx_atp_openai_part_text(const ngx_atp_json_t *part);
static ngx_int_t ngx_atp_openai_read_chat_message(
    ngx_atp_openai_request_t *request, const ngx_atp_json_t *message);


static const ngx_atp_openai_param_t  ngx_atp_completion_params[] = {
    { "model", NGX_ATP_JSON_STRING, NULL },
    { "messages", NGX_ATP_JSON_ARRAY, NULL },
    { "stream", NGX_ATP_JSON_BOOLEAN, NULL },
    { "stream_options", NGX_ATP_JSON_OBJECT, NULL },
    { "tools", NGX_ATP_JSON_ARRAY, NULL },
    { "tool_choice", NGX_ATP_JSON_STRING|NGX_ATP_JSON_OBJECT, NULL },
    { "max_tokens", NGX_ATP_JSON_NUMBER, NULL },
    { "max_completion_tokens", NGX_ATP_JSON_NUMBER, NULL },

    /* these do not change the answer */

    { "user", NGX_ATP_JSON_STRING, NULL },
    { "safety_identifier", NGX_ATP_JSON_STRING, NULL },
    { "metadata", NGX_ATP_JSON_OBJECT, NULL },
    { "store", NGX_ATP_JSON_BOOLEAN, NULL },
    { "service_tier", NGX_ATP_JSON_STRING, NULL },
    { "prediction", NGX_ATP_JSON_OBJECT, NULL },
    { "prompt_cache_key", NGX_ATP_JSON_STRING, NULL },
    { "prompt_cache_retention", NGX_ATP_JSON_STRING, NULL },

    { "n", NGX_ATP_JSON_NUMBER, "1" },
    { "temperature", NGX_ATP_JSON_NUMBER, "1" },
    { "top_p", NGX_ATP_JSON_NUMBER, "1" },
    { "frequency_penalty", NGX_ATP_JSON_NUMBER, "0" },
    { "presence_penalty", NGX_ATP_JSON_NUMBER, "0" },
    { "logprobs", NGX_ATP_JSON_BOOLEAN, "false" },
    { "logit_bias", NGX_ATP_JSON_OBJECT, "{}" },
    { "stop", NGX_ATP_JSON_STRING|NGX_ATP_JSON_ARRAY, "[]" },
    { "parallel_tool_calls", NGX_ATP_JSON_BOOLEAN, "true" },
    { "modalities", NGX_ATP_JSON_ARRAY, "[\"text\"]" },
    { "response_format", NGX_ATP_JSON_OBJECT, "{\"type\":\"text\"}" },

    { NULL, 0, NULL }
};


ngx_int_t
ngx_atp_openai_request_begin(ngx_atp_openai_request_t *request,
    ngx_pool_t *pool, const ngx_atp_json_t *body,
    const ngx_atp_openai_param_t *params)
{
    ngx_int_t                      rc;
    ngx_atp_json_t                *value;
    const ngx_atp_openai_param_t  *param;

    ngx_memzero(request, sizeof(ngx_atp_openai_request_t));

    request->pool = pool;
    request->body = body;
    request->team = ngx_atp_json_string(body, "model");
    request->stream = ngx_atp_json_flag(body, "stream", 0);

    request->transcript = ngx_atp_transcript_create(pool);
    if (request->transcript == NULL) {
        return NGX_ERROR;
    }

    ngx_atp_json_each(value, body) {
        param = params;

        while (param->name && !ngx_atp_text_is(&value->key, param->name)) {
            param++;
        }

        request->param = (char *) value->key.data;

        rc = ngx_atp_openai_check_param(request, param, value);
        if (rc != NGX_OK) {
            return rc;
        }
    }

    return NGX_OK;
}


static ngx_int_t
ngx_atp_openai_check_param(ngx_atp_openai_request_t *request,
    const ngx_atp_openai_param_t *param, const ngx_atp_json_t *value)
{
    ngx_str_t  *text;

    if (value->type == NGX_ATP_JSON_NULL) {
        return NGX_OK;
    }

    if (param->name == NULL) {
        return ngx_atp_openai_flaw(request, "It is not supported here. Leave "
                                   "it out.");
    }

    if (!ngx_atp_json_is(value, param->types)) {
        return ngx_atp_openai_flaw(request, "It has the wrong type.");
    }

    if (param->neutral == NULL) {
        return NGX_OK;
    }

    if (value->type == NGX_ATP_JSON_NUMBER) {
        if (ngx_atp_json_integer(value, NULL, -1) == param->neutral[0] - '0') {
            return NGX_OK;
        }

    } else {
        text = ngx_atp_json_format(request->pool, "%J", value);
        if (text == NULL) {
            return NGX_ERROR;
        }

        if (ngx_atp_text_is(text, param->neutral)
            || ngx_atp_text_among(text, "[]|{}"))
        {
            return NGX_OK;
        }
    }

    return ngx_atp_openai_flaw(request, "This value cannot be honoured here. "
                               "Leave it out.");
}


ngx_int_t
ngx_atp_openai_read_max_tokens(ngx_atp_openai_request_t *request,
    const char *param)
{
    ngx_atp_json_t  *value;

    value = ngx_atp_json_get(request->body, param);

    if (ngx_atp_openai_absent(value)) {
        return NGX_OK;
    }

    request->param = param;
    request->max_tokens = ngx_atp_json_integer(value, NULL, 0);

    if (request->max_tokens < 1 || request->max_tokens > NGX_MAX_INT32_VALUE) {
        return ngx_atp_openai_flaw(request, "It must be a positive integer.");
    }

    return NGX_OK;
}


ngx_int_t
ngx_atp_openai_read_tools(ngx_atp_openai_request_t *request, const char *holder)
{
    ngx_int_t        rc;
    ngx_atp_json_t  *choice, *tool, *function;

    choice = ngx_atp_json_get(request->body, "tool_choice");

    if (ngx_atp_text_is(ngx_atp_json_text(choice, NULL), "none")) {
        return NGX_OK;
    }

    if (!ngx_atp_openai_absent(choice)
        && !ngx_atp_text_is(ngx_atp_json_text(choice, NULL), "auto"))
    {
        request->param = "tool_choice";
        return ngx_atp_openai_flaw(request, "It must be \"auto\" or \"none\".");
    }

    request->param = "tools";

    ngx_atp_json_each(tool, ngx_atp_json_get(request->body, "tools")) {

        if (!ngx_atp_text_is(ngx_atp_json_text(tool, "type"), "function")) {
            return ngx_atp_openai_flaw(request, "A request may declare only "
                                       "tools of the type \"function\".");
        }

        function = holder ? ngx_atp_json_get(tool, holder) : tool;

        rc = ngx_atp_transcript_tool(request->transcript,
                                     ngx_atp_json_text(function, "name"),
                                     ngx_atp_json_text(function, "description"),
                                     ngx_atp_json_get(function, "parameters"));
        if (rc != NGX_OK) {
            return rc;
        }
    }

    return NGX_OK;
}


ngx_int_t
ngx_atp_openai_read_message(ngx_atp_openai_request_t *request,
    const ngx_atp_json_t *message)
{
    ngx_int_t        rc;
    ngx_str_t       *role, text;
    ngx_atp_json_t  *content, *part;

    role = ngx_atp_json_text(message, "role");
    content = ngx_atp_json_get(message, "content");

    if (ngx_atp_text_among(role, "system|developer")) {
        rc = ngx_atp_openai_read_text(request, content, &text);

        return rc == NGX_OK
               ? ngx_atp_transcript_system(request->transcript, &text) : rc;
    }

    if (!ngx_atp_text_among(role, "user|assistant")) {
        return ngx_atp_openai_flaw(request, "A message has an unknown role.");
    }

    rc = ngx_atp_transcript_begin(request->transcript,
                                  ngx_atp_text_among(role, "user")
                                  ? NGX_ATP_FROM_USER : NGX_ATP_FROM_ASSISTANT);

    if (rc == NGX_OK && !ngx_atp_json_is(content, NGX_ATP_JSON_ARRAY)) {
        rc = ngx_atp_openai_read_text(request, content, &text);

        return rc == NGX_OK
               ? ngx_atp_transcript_text(request->transcript, &text) : rc;
    }

    for (part = ngx_atp_json_first(content); part && rc == NGX_OK;
         part = part->next)
    {
        rc = ngx_atp_openai_read_part(request, part);
    }

    return rc;
}


/* Chat Completions nests what Responses has in the part itself */

static ngx_int_t
ngx_atp_openai_read_part(ngx_atp_openai_request_t *request,
    const ngx_atp_json_t *part)
{
    ngx_str_t             *text, *type, *url;
    const ngx_atp_json_t  *file;

    text = ngx_atp_openai_part_text(part);

    if (text) {
        return ngx_atp_transcript_text(request->transcript, text);
    }

    type = ngx_atp_json_text(part, "type");

    if (ngx_atp_text_among(type, "image_url|input_image")) {
        file = ngx_atp_json_get(part, "image_url");
        url = ngx_atp_json_string(file, "url");

        return ngx_atp_transcript_file(request->transcript, NULL,
                                     url ? url : ngx_atp_json_text(file, NULL));
    }

    if (ngx_atp_text_among(type, "file|input_file")) {
        file = ngx_atp_json_get(part, "file");
        file = file ? file : part;

        return ngx_atp_transcript_file(request->transcript,
                                       ngx_atp_json_string(file, "filename"),
                                       ngx_atp_json_text(file, "file_data"));
    }

    return ngx_atp_openai_flaw(request, "A message may hold only text, images "
                               "and files.");
}


static ngx_str_t *
ngx_atp_openai_part_text(const ngx_atp_json_t *part)
{
    ngx_str_t  *type;

    type = ngx_atp_json_text(part, "type");

    if (ngx_atp_text_among(type, "text|input_text|output_text")) {
        return ngx_atp_json_string(part, "text");
    }

    return ngx_atp_text_is(type, "refusal")
           ? ngx_atp_json_string(part, "refusal") : NULL;
}


ngx_int_t
ngx_atp_openai_read_text(ngx_atp_openai_request_t *request,
    const ngx_atp_json_t *content, ngx_str_t *text)
{
    ngx_str_t       *piece;
    ngx_atp_buf_t    joined;
    ngx_atp_json_t  *part;

    static const char  flaw[] = "A content must be a string, or parts of text.";

    *text = *ngx_atp_json_text(content, NULL);

    if (ngx_atp_openai_absent(content) || content->type == NGX_ATP_JSON_STRING)
    {
        return NGX_OK;
    }

    if (content->type != NGX_ATP_JSON_ARRAY) {
        return ngx_atp_openai_flaw(request, flaw);
    }

    ngx_atp_buf_init(&joined, request->pool, NGX_ATP_MAX_JOINED);

    ngx_atp_json_each(part, content) {
        piece = ngx_atp_openai_part_text(part);
        if (piece == NULL) {
            return ngx_atp_openai_flaw(request, flaw);
        }

        ngx_atp_json_write(&joined, "%s%V", joined.str.len ? "\n\n" : "",
                           piece);
    }

    if (joined.str.len) {
        *text = joined.str;
    }

    return joined.failed ? NGX_ERROR : NGX_OK;
}


ngx_int_t
ngx_atp_openai_flaw(ngx_atp_openai_request_t *request, const char *flaw)
{
    request->transcript->flaw = flaw;

    return NGX_DECLINED;
}


ngx_int_t
ngx_atp_openai_read_completion(ngx_atp_openai_request_t *request,
    ngx_pool_t *pool, const ngx_atp_json_t *body)
{
    ngx_int_t        rc;
    ngx_atp_json_t  *message;

    rc = ngx_atp_openai_request_begin(request, pool, body,
                                      ngx_atp_completion_params);

    if (rc == NGX_OK && request->team == NULL) {
        request->param = "model";
        rc = ngx_atp_openai_flaw(request, "It must name a team.");
    }

    if (rc == NGX_OK) {
        rc = ngx_atp_openai_read_max_tokens(request, "max_tokens");
    }

    if (rc == NGX_OK) {
        rc = ngx_atp_openai_read_max_tokens(request, "max_completion_tokens");
    }

    if (rc == NGX_OK) {
        rc = ngx_atp_openai_read_tools(request, "function");
    }

    if (rc != NGX_OK) {
        return rc;
    }

    request->param = "messages";
    request->transcript->temporary = 1;

    ngx_atp_json_each(message, ngx_atp_json_get(body, "messages")) {
        rc = ngx_atp_openai_read_chat_message(request, message);
        if (rc != NGX_OK) {
            return rc;
        }
    }

    return ngx_atp_transcript_check(request->transcript);
}


static ngx_int_t
ngx_atp_openai_read_chat_message(ngx_atp_openai_request_t *request,
    const ngx_atp_json_t *message)
{
    ngx_int_t        rc;
    ngx_str_t        text;
    ngx_atp_json_t  *call, *function;

    if (ngx_atp_text_is(ngx_atp_json_text(message, "role"), "tool")) {
        rc = ngx_atp_openai_read_text(request,
                                      ngx_atp_json_get(message, "content"),
                                      &text);
        if (rc != NGX_OK) {
            return rc;
        }

        return ngx_atp_transcript_result(request->transcript,
                                     ngx_atp_json_text(message, "tool_call_id"),
                                     &text, 0);
    }

    rc = ngx_atp_openai_read_message(request, message);

    for (call = ngx_atp_json_first(ngx_atp_json_get(message, "tool_calls"));
         call && rc == NGX_OK;
         call = call->next)
    {
        function = ngx_atp_json_get(call, "function");

        rc = ngx_atp_transcript_call(request->transcript,
                                     ngx_atp_json_text(call, "id"),
                                     ngx_atp_json_text(function, "name"),
                                     ngx_atp_json_get(function, "arguments"));
    }

    return rc;
}
