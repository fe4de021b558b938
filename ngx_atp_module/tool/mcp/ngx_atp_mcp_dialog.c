
#include "tool/mcp/ngx_atp_mcp_dialog.h"


#define NGX_ATP_MCP_MAX_KEPT       (128 * 1024)
#define NGX_ATP_MCP_MAX_QUESTIONS  16
#define NGX_ATP_MCP_MAX_PROMPT     8192
#define NGX_ATP_MCP_MAX_RESPONSES  (1024 * 1024)
#define NGX_ATP_MCP_MAX_URL        8192


static ngx_atp_json_t *ngx_atp_mcp_dialog_current(ngx_atp_mcp_dialog_t *dialog);
static ngx_int_t ngx_atp_mcp_elicit_url(const ngx_atp_redactor_t *redactor,
    const ngx_str_t *url, ngx_atp_question_t *question);
static ngx_int_t ngx_atp_mcp_elicit_form(const ngx_atp_redactor_t *redactor,
    const ngx_atp_json_t *schema, ngx_atp_question_t *question);
static ngx_atp_user_setting_t *ngx_atp_mcp_setting(const ngx_atp_tool_t *tool,
    ngx_uint_t *index);


#define ngx_atp_mcp_is_url(params)                                            \
    ngx_atp_text_is(ngx_atp_json_text(params, "mode"), "url")

#define ngx_atp_mcp_action_is(answer, action)                                 \
    ngx_atp_text_is(ngx_atp_json_text(answer, "action"), action)


void
ngx_atp_mcp_dialog_load(ngx_atp_mcp_dialog_t *dialog,
    const ngx_atp_redactor_t *redactor, const ngx_atp_json_t *state)
{
    dialog->redactor = redactor;
    dialog->round = ngx_atp_json_integer(state, "round", 0);
    dialog->sign_ins = ngx_atp_json_integer(state, "sign_ins", 0);
    dialog->settings = ngx_atp_json_flag(state, "settings", 0);
    dialog->requests = ngx_atp_json_get(state, "requests");
    dialog->answered = ngx_atp_json_integer(state, "answered", 0);
    dialog->request_state = ngx_atp_json_get(state, "request_state");

    ngx_atp_buf_init(&dialog->responses, redactor->pool,
                     NGX_ATP_MCP_MAX_RESPONSES);

    ngx_atp_buf_add(&dialog->responses, ngx_atp_json_text(state, "responses"));
}


ngx_int_t
ngx_atp_mcp_dialog_save(ngx_atp_mcp_dialog_t *dialog,
    ngx_atp_question_t *question)
{
    ngx_str_t  *state, redacted;

    state = ngx_atp_json_format(dialog->redactor->pool,
                                "{'round':%i,'settings':%b,'requests':%J,"
                                "'answered':%i,'responses':%Q,"
                                "'request_state':%J,'sign_ins':%i}",
                                dialog->round, dialog->settings,
                                dialog->requests, dialog->answered,
                                &dialog->responses.str, dialog->request_state,
                                dialog->sign_ins);
    if (state == NULL) {
        return NGX_ERROR;
    }

    redacted = *state;

    if (ngx_atp_redact(dialog->redactor, &redacted) != NGX_OK) {
        return NGX_ERROR;
    }

    /* the server wants its state back unchanged, so it stays in memory */

    question->held = (redacted.data != state->data);

    if (!question->held) {
        question->state = *state;
    }

    return NGX_OK;
}


ngx_int_t
ngx_atp_mcp_dialog_begin(ngx_atp_mcp_dialog_t *dialog,
    const ngx_atp_json_t *requests, const ngx_atp_json_t *request_state)
{
    ngx_int_t    rc;
    ngx_pool_t  *pool;

    if (requests && requests->count > NGX_ATP_MCP_MAX_QUESTIONS) {
        return NGX_DECLINED;
    }

    pool = dialog->redactor->pool;

    dialog->answered = 0;
    ngx_atp_buf_reset(&dialog->responses);

    rc = ngx_atp_mcp_dialog_copy(pool, requests, &dialog->requests);
    if (rc != NGX_OK) {
        return rc;
    }

    return ngx_atp_mcp_dialog_copy(pool, request_state, &dialog->request_state);
}


ngx_int_t
ngx_atp_mcp_dialog_copy(ngx_pool_t *pool, const ngx_atp_json_t *json,
    ngx_atp_json_t **copy)
{
    ngx_atp_buf_t  text;

    ngx_atp_buf_init(&text, pool, NGX_ATP_MCP_MAX_KEPT);
    ngx_atp_json_write(&text, "%J", json);

    if (text.failed) {
        return text.failed == NGX_ATP_BUF_TOO_LARGE ? NGX_DECLINED : NGX_ERROR;
    }

    *copy = ngx_atp_json_parse(pool, &text.str, NGX_ATP_JSON_STORED, NULL);

    return *copy ? NGX_OK : NGX_ERROR;
}


static ngx_atp_json_t *
ngx_atp_mcp_dialog_current(ngx_atp_mcp_dialog_t *dialog)
{
    ngx_int_t        i;
    ngx_atp_json_t  *request;

    request = ngx_atp_json_first(dialog->requests);

    for (i = 0; request && i < dialog->answered; i++) {
        request = request->next;
    }

    return request;
}


ngx_int_t
ngx_atp_mcp_dialog_next(ngx_atp_mcp_dialog_t *dialog,
    ngx_atp_question_t *question)
{
    ngx_atp_json_t  *request;

    request = ngx_atp_mcp_dialog_current(dialog);

    if (request == NULL) {
        return NGX_DONE;
    }

    if (dialog->requests->type == NGX_ATP_JSON_ARRAY) {
        return ngx_atp_mcp_is_url(request)
               ? ngx_atp_mcp_elicit(dialog->redactor, request, question)
               : NGX_DECLINED;
    }

    if (!ngx_atp_text_is(ngx_atp_json_text(request, "method"),
                         "elicitation/create"))
    {
        return NGX_DECLINED;
    }

    return ngx_atp_mcp_elicit(dialog->redactor,
                              ngx_atp_json_get(request, "params"), question);
}


ngx_int_t
ngx_atp_mcp_dialog_answer(ngx_atp_mcp_dialog_t *dialog,
    const ngx_atp_json_t *answer)
{
    ngx_atp_json_t  *request;

    request = dialog->settings ? NULL : ngx_atp_mcp_dialog_current(dialog);

    dialog->settings = 0;
    dialog->answered += (request != NULL);

    /* only "inputRequests" have a place where the server can hear a no */

    if (request == NULL || dialog->requests->type == NGX_ATP_JSON_ARRAY) {
        return ngx_atp_mcp_action_is(answer, "accept") ? NGX_OK : NGX_DECLINED;
    }

    ngx_atp_json_write(&dialog->responses, "%,%Q:", &request->key);
    ngx_atp_mcp_elicit_result(&dialog->responses,
                              ngx_atp_json_get(request, "params"), answer);

    return dialog->responses.failed ? NGX_ERROR : NGX_OK;
}


void
ngx_atp_mcp_dialog_write(const ngx_atp_mcp_dialog_t *dialog,
    ngx_atp_buf_t *params)
{
    if (dialog->responses.str.len) {
        ngx_atp_json_write(params, "%,'inputResponses':{%V}",
                           &dialog->responses.str);
    }

    if (ngx_atp_json_is(dialog->request_state, NGX_ATP_JSON_STRING)) {
        ngx_atp_json_write(params, "%,'requestState':%J",
                           dialog->request_state);
    }
}


ngx_int_t
ngx_atp_mcp_elicit(const ngx_atp_redactor_t *redactor,
    const ngx_atp_json_t *params, ngx_atp_question_t *question)
{
    ngx_memzero(question, sizeof(ngx_atp_question_t));

    question->message = *ngx_atp_json_text(params, "message");

    if (ngx_atp_redact_within(redactor, &question->message,
                              NGX_ATP_MCP_MAX_PROMPT)
        == NGX_ERROR)
    {
        return NGX_ERROR;
    }

    if (ngx_atp_mcp_is_url(params)) {
        return ngx_atp_mcp_elicit_url(redactor,
                                      ngx_atp_json_text(params, "url"),
                                      question);
    }

    return ngx_atp_mcp_elicit_form(redactor,
                                   ngx_atp_json_get(params, "requestedSchema"),
                                   question);
}


static ngx_int_t
ngx_atp_mcp_elicit_url(const ngx_atp_redactor_t *redactor, const ngx_str_t *url,
    ngx_atp_question_t *question)
{
    /* a client makes a link of it, where "javascript:" would run */

    if (url->len < sizeof("https://")
        || url->len > NGX_ATP_MCP_MAX_URL
        || (ngx_strncasecmp(url->data, (u_char *) "https://", 8) != 0
            && ngx_strncasecmp(url->data, (u_char *) "http://", 7) != 0))
    {
        return NGX_DECLINED;
    }

    question->kind = NGX_ATP_ASK_URL;
    question->url = *url;

    return ngx_atp_redact(redactor, &question->url);
}


static ngx_int_t
ngx_atp_mcp_elicit_form(const ngx_atp_redactor_t *redactor,
    const ngx_atp_json_t *schema, ngx_atp_question_t *question)
{
    ngx_int_t        rc;
    ngx_str_t       *text;
    ngx_atp_json_t  *copy;

    if (!ngx_atp_json_is(schema, NGX_ATP_JSON_OBJECT)) {
        return NGX_DECLINED;
    }

    rc = ngx_atp_mcp_dialog_copy(redactor->pool, schema, &copy);
    if (rc != NGX_OK) {
        return rc;
    }

    if (ngx_atp_redact_json(redactor, copy) != NGX_OK) {
        return NGX_ERROR;
    }

    text = ngx_atp_json_format(redactor->pool, "%J", copy);
    if (text == NULL) {
        return NGX_ERROR;
    }

    question->kind = NGX_ATP_ASK_FORM;
    question->schema = *text;

    return NGX_OK;
}


void
ngx_atp_mcp_elicit_result(ngx_atp_buf_t *out, const ngx_atp_json_t *params,
    const ngx_atp_json_t *answer)
{
    ngx_atp_json_t  *values, *schema, *field, *fallback;

    if (!ngx_atp_mcp_action_is(answer, "accept")) {
        ngx_atp_json_write(out, "{'action':%q}",
                           ngx_atp_mcp_action_is(answer, "decline")
                           ? "decline" : "cancel");
        return;
    }

    if (ngx_atp_mcp_is_url(params)) {
        ngx_atp_json_write(out, "{'action':'accept'}");
        return;
    }

    values = ngx_atp_json_get(answer, "values");
    schema = ngx_atp_json_get(params, "requestedSchema");

    ngx_atp_json_write(out, "{'action':'accept','content':{");

    /* a null is a field that the person has emptied, which gets no default */

    ngx_atp_json_each(field, values) {
        if (!ngx_atp_json_is(field, NGX_ATP_JSON_NULL)) {
            ngx_atp_json_write(out, "%,%Q:%J", &field->key, field);
        }
    }

    ngx_atp_json_each(field, ngx_atp_json_get(schema, "properties")) {
        fallback = ngx_atp_json_get(field, "default");

        if (fallback && ngx_atp_json_find(values, &field->key) == NULL) {
            ngx_atp_json_write(out, "%,%Q:%J", &field->key, fallback);
        }
    }

    ngx_atp_json_write(out, "}}");
}


/* steps through the settings that a tool receives, from an index of 0 */

static ngx_atp_user_setting_t *
ngx_atp_mcp_setting(const ngx_atp_tool_t *tool, ngx_uint_t *index)
{
    ngx_array_t             *settings;
    ngx_atp_user_setting_t  *setting;

    settings = tool->source->settings;

    while (settings && *index < settings->nelts) {
        setting = (ngx_atp_user_setting_t *) settings->elts + (*index)++;

        if (setting->tools == NULL
            || ngx_atp_text_listed(setting->tools, &tool->title))
        {
            return setting;
        }
    }

    return NULL;
}


ngx_int_t
ngx_atp_mcp_settings_form(ngx_pool_t *pool, const ngx_atp_tool_t *tool,
    const ngx_atp_json_t *values, ngx_atp_question_t *question)
{
    ngx_str_t               *schema, *message;
    ngx_uint_t               i;
    ngx_atp_buf_t            fields, names;
    ngx_atp_user_setting_t  *setting;

    ngx_atp_buf_init(&fields, pool, NGX_ATP_MCP_MAX_KEPT);
    ngx_atp_buf_init(&names, pool, NGX_ATP_MCP_MAX_KEPT);

    for (i = 0; (setting = ngx_atp_mcp_setting(tool, &i)); /* void */) {

        if (ngx_atp_json_find(values, &setting->name) == NULL) {
            ngx_atp_json_write(&names, "%,%Q", &setting->name);
            ngx_atp_json_write(&fields, "%,%Q:{'type':'string','title':%Q,"
                               "'minLength':1,'writeOnly':true}",
                               &setting->name, &setting->label);
        }
    }

    if (fields.failed || names.failed) {
        return NGX_ERROR;
    }

    if (names.str.len == 0) {
        return NGX_DONE;
    }

    message = ngx_atp_json_format(pool, "%V needs your personal settings.",
                                  &tool->source->name);
    schema = ngx_atp_json_format(pool, "{'type':'object','properties':{%V},"
                                 "'required':[%V]}", &fields.str, &names.str);

    if (message == NULL || schema == NULL) {
        return NGX_ERROR;
    }

    ngx_memzero(question, sizeof(ngx_atp_question_t));

    question->kind = NGX_ATP_ASK_SETTINGS;
    question->message = *message;
    question->schema = *schema;

    return NGX_OK;
}


ngx_int_t
ngx_atp_mcp_settings_form_again(ngx_pool_t *pool, const ngx_atp_tool_t *tool,
    ngx_atp_question_t *question)
{
    ngx_str_t  *message;

    message = ngx_atp_json_format(pool, "%V has refused your settings. Please "
                                  "enter them again.", &tool->source->name);

    if (message == NULL
        || ngx_atp_mcp_settings_form(pool, tool, NULL, question) != NGX_OK)
    {
        return NGX_DECLINED;
    }

    question->message = *message;

    return NGX_OK;
}


void
ngx_atp_mcp_settings_write(ngx_atp_buf_t *meta, const ngx_atp_tool_t *tool,
    const ngx_atp_json_t *values)
{
    ngx_uint_t               i;
    ngx_atp_user_setting_t  *setting;

    i = 0;
    setting = tool->source->package_pool ? ngx_atp_mcp_setting(tool, &i) : NULL;

    if (setting == NULL) {
        return;
    }

    ngx_atp_json_write(meta, "%,'ngx-atp/settings':{");

    for ( /* void */ ; setting; setting = ngx_atp_mcp_setting(tool, &i)) {
        ngx_atp_json_write(meta, "%,%Q:%J", &setting->name,
                           ngx_atp_json_find(values, &setting->name));
    }

    ngx_atp_json_write(meta, "}");
}
