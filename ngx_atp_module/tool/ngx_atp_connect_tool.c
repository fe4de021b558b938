
#include "tool/ngx_atp_connect_tool.h"
#include "tool/mcp/ngx_atp_mcp_dialog.h"
#include "tool/mcp/ngx_atp_source_state.h"


#define NGX_ATP_MAX_SETTINGS_FORMS  10


static void ngx_atp_connect_tool_start(ngx_atp_run_t *run);
static ngx_int_t ngx_atp_connect_tool_question(ngx_atp_run_t *run,
    ngx_atp_question_t *question);


static const ngx_atp_tool_class_t  ngx_atp_connect_tool_class = {
    .kind = "server",
    .start = ngx_atp_connect_tool_start
};


ngx_int_t
ngx_atp_connect_tool_add(ngx_atp_link_t *link, ngx_array_t *tools,
    ngx_flag_t hidden)
{
    ngx_str_t       *title, *description;
    ngx_atp_tool_t  *tool;

    static ngx_str_t  none = ngx_string("{\"type\":\"object\","
                                        "\"properties\":{}}");

    title = ngx_atp_mcp_connect_title(link->pool, link->source);
    description = ngx_atp_json_format(link->pool, "Asks the user %s %V, after "
                                      "which its tools become available.",
                                      link->source->oauth
                                      ? "to sign in to"
                                      : "for their credentials for",
                                      &link->source->name);
    tool = ngx_array_push(tools);

    if (title == NULL || description == NULL || tool == NULL) {
        return NGX_ERROR;
    }

    ngx_memzero(tool, sizeof(ngx_atp_tool_t));

    tool->function.description = *description;
    tool->function.parameters = ngx_atp_json_parse(link->pool, &none, 0, NULL);
    tool->class = &ngx_atp_connect_tool_class;
    tool->title = *title;
    tool->source = link->source;
    tool->idempotent = 1;
    tool->hidden = (hidden != 0);

    if (tool->function.parameters == NULL) {
        return NGX_ERROR;
    }

    return ngx_atp_mcp_legal_name(link->pool, title, &tool->function.name);
}


static void
ngx_atp_connect_tool_start(ngx_atp_run_t *run)
{
    ngx_int_t              round;
    ngx_str_t             *state;
    ngx_atp_source_t      *source;
    ngx_atp_question_t     question;
    ngx_atp_source_use_t  *use;

    use = run->link->data;
    source = run->link->source;
    round = ngx_atp_json_integer(run->state, "round", 0) + 1;

    if (use->listed) {
        ngx_atp_run_succeed(run, "Connected. The tools of %V are available "
                                 "now.", &source->name);
        return;
    }

    if (run->state
        && !ngx_atp_text_is(ngx_atp_json_text(run->answer, "action"), "accept"))
    {
        ngx_atp_run_fail(run, "%s", source->oauth ? NGX_ATP_NOT_SIGNED_IN
                                                  : NGX_ATP_MCP_NOT_GIVEN);
        return;
    }

    if (!use->denied
        || round > (source->oauth ? NGX_ATP_MAX_SIGN_INS
                                  : NGX_ATP_MAX_SETTINGS_FORMS))
    {
        ngx_atp_run_fail(run, "The tools of %V could not be listed.",
                         &source->name);
        return;
    }

    state = ngx_atp_json_format(run->pool, "{'round':%i}", round);

    if (state == NULL
        || ngx_atp_connect_tool_question(run, &question) != NGX_OK)
    {
        ngx_atp_run_fail(run, "%s", NGX_ATP_MCP_NO_MEMORY);
        return;
    }

    question.state = *state;

    run->host->ask(run, &question);
}


static ngx_int_t
ngx_atp_connect_tool_question(ngx_atp_run_t *run, ngx_atp_question_t *question)
{
    ngx_int_t        rc;
    ngx_atp_link_t  *link;

    link = run->link;

    if (link->values && link->source->oauth == NULL) {
        return ngx_atp_mcp_settings_form_again(run->pool, run->tool, question);
    }

    rc = ngx_atp_mcp_settings_form(run->pool, run->tool, link->values,
                                   question);

    return rc == NGX_DONE ? ngx_atp_sign_in_question(run->pool, link, question)
                          : rc;
}


ngx_int_t
ngx_atp_sign_in_question(ngx_pool_t *pool, ngx_atp_link_t *link,
    ngx_atp_question_t *question)
{
    ngx_str_t  *message;

    ngx_memzero(question, sizeof(ngx_atp_question_t));

    question->kind = NGX_ATP_ASK_SIGN_IN;
    question->challenge = link->challenge
                          ? link->challenge
                          : ngx_atp_source_challenge(link->source);

    message = question->challenge->step_up
              ? ngx_atp_json_format(pool, "%V needs more permissions for this. "
                                    "Sign in again to grant them.",
                                    &link->source->name)
              : ngx_atp_json_format(pool, "Sign in to connect your account at "
                                    "%V.", &link->source->name);
    if (message == NULL) {
        return NGX_ERROR;
    }

    question->message = *message;

    return NGX_OK;
}
