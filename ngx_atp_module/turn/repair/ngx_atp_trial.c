
#include "turn/repair/ngx_atp_trial.h"
#include "turn/agent/ngx_atp_query_log.h"
#include "turn/context/ngx_atp_context.h"
#include "turn/repair/ngx_atp_lesson.h"
#include "turn/repair/ngx_atp_omission.h"


/* the rest of a step's requests are kept for its files and its length */
#define NGX_ATP_MAX_TOOL_TRIALS   (NGX_ATP_MAX_REPAIRS - 10)

/* OpenAI's limit, which others have copied */
#define NGX_ATP_USUAL_MOST_TOOLS  128


static void ngx_atp_trial_keep_end(ngx_atp_query_t *query, ngx_uint_t count);
static void ngx_atp_trial_keep_some_tools(ngx_atp_query_t *query);
static ngx_int_t ngx_atp_trial_plain_tool(ngx_atp_query_t *query);
static ngx_int_t ngx_atp_trial_all_tools(ngx_atp_query_t *query,
    ngx_atp_finding_e finding);
static ngx_int_t ngx_atp_trial_some_tools(ngx_atp_query_t *query,
    ngx_atp_finding_e finding);
static ngx_int_t ngx_atp_trial_confirm(ngx_atp_repair_t *repair,
    ngx_atp_trial_e telling);
static ngx_int_t ngx_atp_trial_confirmed(ngx_atp_query_t *query,
    ngx_atp_finding_e finding);
static ngx_int_t ngx_atp_trial_too_many_tools(ngx_atp_query_t *query);
static ngx_int_t ngx_atp_trial_learn(ngx_atp_query_t *query,
    ngx_atp_lesson_e lesson, const char *what);


ngx_int_t
ngx_atp_trial_compose(ngx_atp_query_t *query)
{
    ngx_atp_repair_t  *repair;
    ngx_atp_prompt_t  *prompt, *offer;

    static ngx_str_t  system = ngx_string("Be brief.");

    repair = query->agent->repair;
    prompt = &query->prompt;

    query->trial = 1;
    query->needs_output = repair->refusal == NGX_ATP_FAILURE_EMPTY;
    query->advice = NULL;

    /* a provider's own tool must not act on a trial */

    prompt->forbid_calls = ngx_atp_json_first(
                ngx_atp_json_get(query->model->dialect.body, "tools")) != NULL;

    offer = ngx_palloc(query->pool, sizeof(ngx_atp_prompt_t));

    if (offer == NULL
        || ngx_atp_omission_apply(query, query->pool, prompt) != NGX_OK)
    {
        return NGX_ERROR;
    }

    *offer = *prompt;
    query->data = offer;

    switch (repair->trial) {

    case NGX_ATP_TRIAL_UNANSWERED:
        ngx_atp_trial_keep_end(query,
                      ngx_atp_context_unanswered(&query->agent->state.context));
        return NGX_OK;

    case NGX_ATP_TRIAL_LATEST:

        /* results can be summarised, so then no message has to stay */

        if (ngx_atp_message_from(prompt->messages[prompt->nmessages - 1],
                                 "user"))
        {
            ngx_atp_trial_keep_end(query, 1);
            return NGX_OK;
        }

        break;

    case NGX_ATP_TRIAL_SOME_TOOLS:
        ngx_atp_trial_keep_some_tools(query);
        break;

    case NGX_ATP_TRIAL_PLAIN_TOOL:
        if (ngx_atp_trial_plain_tool(query) != NGX_OK) {
            return NGX_ERROR;
        }

        break;

    case NGX_ATP_TRIAL_NO_SYSTEM_PROMPT:
        query->no_system_prompt = 1;
        prompt->nfunctions = 0;
        break;

    case NGX_ATP_TRIAL_NO_TOOLS:
        prompt->nfunctions = 0;
        break;

    default:
        break;
    }

    ngx_atp_query_compose(query, &system, "Answer with the word OK.");

    return NGX_OK;
}


static void
ngx_atp_trial_keep_end(ngx_atp_query_t *query, ngx_uint_t count)
{
    query->prompt.messages += query->prompt.nmessages - count;
    query->prompt.nmessages = count;
}


/* the first half of the range, or its only tool */

static void
ngx_atp_trial_keep_some_tools(ngx_atp_query_t *query)
{
    ngx_atp_prompt_t  *prompt;
    ngx_atp_repair_t  *repair;

    prompt = &query->prompt;
    repair = query->agent->repair;

    /* another turn may have found a tool meanwhile, and shortened the list */

    if (repair->first_tool + repair->ntools > prompt->nfunctions) {
        repair->first_tool = 0;
        repair->ntools = prompt->nfunctions;
    }

    prompt->functions += repair->first_tool;
    prompt->nfunctions = repair->ntools > 1 ? repair->ntools / 2
                                            : repair->ntools;
}


static ngx_int_t
ngx_atp_trial_plain_tool(ngx_atp_query_t *query)
{
    ngx_atp_function_t  *function;

    static ngx_str_t  schema = ngx_string(
        "{\"type\":\"object\",\"properties\":{\"text\":{\"type\":\"string\"}},"
        "\"required\":[\"text\"]}");

    function = ngx_pcalloc(query->pool, sizeof(ngx_atp_function_t));
    query->prompt.functions = ngx_palloc(query->pool, sizeof(void *));

    if (function == NULL || query->prompt.functions == NULL) {
        return NGX_ERROR;
    }

    ngx_str_set(&function->name, "note");
    ngx_str_set(&function->description, "Keeps a note.");

    function->parameters = ngx_atp_json_parse(query->pool, &schema, 0, NULL);

    query->prompt.functions[0] = function;
    query->prompt.nfunctions = 1;

    return function->parameters ? NGX_OK : NGX_ERROR;
}


ngx_int_t
ngx_atp_trial_conclude(ngx_atp_query_t *query, ngx_atp_finding_e finding)
{
    ngx_atp_trial_e    trial;
    ngx_atp_repair_t  *repair;

    repair = query->agent->repair;

    trial = repair->trial;
    repair->trial = NGX_ATP_TRIAL_NONE;

    switch (trial) {

    case NGX_ATP_TRIAL_ALL_TOOLS:
        return ngx_atp_trial_all_tools(query, finding);

    case NGX_ATP_TRIAL_SOME_TOOLS:
        return ngx_atp_trial_some_tools(query, finding);

    case NGX_ATP_TRIAL_PLAIN_TOOL:
        repair->plain_tool = finding;
        repair->trial = finding == NGX_ATP_TAKEN ? NGX_ATP_TRIAL_SOME_TOOLS
                                                 : NGX_ATP_TRIAL_NO_TOOLS;
        return NGX_OK;

    case NGX_ATP_TRIAL_NO_TOOLS:

        if (finding == NGX_ATP_TAKEN) {
            return ngx_atp_trial_confirm(repair, trial);
        }

        repair->trial = NGX_ATP_TRIAL_NO_SYSTEM_PROMPT;
        return NGX_OK;

    case NGX_ATP_TRIAL_NO_SYSTEM_PROMPT:

        if (finding == NGX_ATP_TAKEN) {
            return ngx_atp_trial_confirm(repair, trial);
        }

        /* it takes nothing at all, so no smaller request can help */

        repair->tools = NGX_ATP_REFUSED;
        return NGX_DECLINED;

    case NGX_ATP_TRIAL_ALL_TOOLS_AGAIN:
        return ngx_atp_trial_confirmed(query, finding);

    case NGX_ATP_TRIAL_LATEST:
        repair->latest = finding;
        return NGX_DECLINED;

    default:
        repair->unanswered = finding;
        return NGX_DECLINED;
    }
}


static ngx_int_t
ngx_atp_trial_all_tools(ngx_atp_query_t *query, ngx_atp_finding_e finding)
{
    ngx_atp_repair_t  *repair = query->agent->repair;

    if (finding == NGX_ATP_TAKEN) {
        repair->tools = NGX_ATP_TAKEN;
        return NGX_DECLINED;
    }

    repair->first_tool = 0;
    repair->ntools = query->prompt.nfunctions;

    if (repair->ntools == 0) {
        repair->trial = NGX_ATP_TRIAL_NO_SYSTEM_PROMPT;

    } else if (repair->plain_tool == NGX_ATP_TAKEN) {
        repair->trial = NGX_ATP_TRIAL_SOME_TOOLS;

    } else {
        repair->trial = NGX_ATP_TRIAL_PLAIN_TOOL;
    }

    return NGX_OK;
}


/* a binary search; a tool is blamed only once it has been refused alone */

static ngx_int_t
ngx_atp_trial_some_tools(ngx_atp_query_t *query, ngx_atp_finding_e finding)
{
    ngx_str_t            detail;
    ngx_uint_t           tried;
    ngx_atp_repair_t    *repair;
    ngx_atp_function_t  *function;

    repair = query->agent->repair;
    tried = query->prompt.nfunctions;

    if (finding == NGX_ATP_REFUSED && tried == 1) {
        function = query->prompt.functions[0];
        detail = ngx_atp_query_detail(query);

        ngx_log_error(NGX_LOG_ERR, &query->agent->turn->log, 0,
                      "atp: model \"%V\" refuses the tool \"%V\" (%V); it is "
                      "left out", &query->model->name, &function->name,
                      &detail);

        ngx_atp_lesson_learn(query->model, NGX_ATP_LESSON_TOOL_REFUSED,
                             ngx_atp_lesson_tool(function), 1);
        return NGX_OK;
    }

    if (finding == NGX_ATP_REFUSED) {
        repair->ntools = tried;

    } else {
        repair->first_tool += tried;
        repair->ntools -= tried;
    }

    if (repair->ntools == 0) {
        return ngx_atp_trial_confirm(repair, NGX_ATP_TRIAL_SOME_TOOLS);
    }

    /* the next turn goes on with the search, from what this one has learnt */

    if (repair->requests >= NGX_ATP_MAX_TOOL_TRIALS) {
        query->agent->builtins_only = 1;
        repair->tools = NGX_ATP_TAKEN;
        return NGX_OK;
    }

    repair->trial = NGX_ATP_TRIAL_SOME_TOOLS;

    return NGX_OK;
}


/*
 * A provider that has just ended a spell of refusing everything would seem to
 * have taken the smaller request for being smaller.  So before a lesson that
 * holds for all users, the first trial has to be refused once more.
 */

static ngx_int_t
ngx_atp_trial_confirm(ngx_atp_repair_t *repair, ngx_atp_trial_e telling)
{
    repair->telling = telling;
    repair->trial = NGX_ATP_TRIAL_ALL_TOOLS_AGAIN;

    return NGX_OK;
}


static ngx_int_t
ngx_atp_trial_confirmed(ngx_atp_query_t *query, ngx_atp_finding_e finding)
{
    ngx_atp_repair_t  *repair = query->agent->repair;

    if (finding == NGX_ATP_TAKEN) {
        repair->tools = NGX_ATP_TAKEN;
        return NGX_OK;
    }

    switch (repair->telling) {

    case NGX_ATP_TRIAL_NO_TOOLS:
        return ngx_atp_trial_learn(query, NGX_ATP_LESSON_NO_TOOLS,
                                   "tools; it is offered none");

    case NGX_ATP_TRIAL_NO_SYSTEM_PROMPT:
        return ngx_atp_trial_learn(query, NGX_ATP_LESSON_NO_SYSTEM_PROMPT,
                                   "a system prompt; it gets the prompt in "
                                   "the first message");

    default:
        return ngx_atp_trial_too_many_tools(query);
    }
}


/* the list is refused, though no one tool of it is */

static ngx_int_t
ngx_atp_trial_too_many_tools(ngx_atp_query_t *query)
{
    ngx_uint_t         most;
    ngx_atp_prompt_t  *offer;

    offer = query->data;

    if (offer->nfunctions < 2) {
        query->agent->repair->tools = NGX_ATP_TAKEN;
        return NGX_DECLINED;
    }

    most = offer->nfunctions > NGX_ATP_USUAL_MOST_TOOLS
           ? NGX_ATP_USUAL_MOST_TOOLS : offer->nfunctions / 2;

    ngx_log_error(NGX_LOG_ERR, &query->agent->turn->log, 0,
                  "atp: model \"%V\" refuses %ui tools at once; it is offered "
                  "the first %ui", &query->model->name, offer->nfunctions,
                  most);

    ngx_atp_lesson_learn(query->model, NGX_ATP_LESSON_MOST_TOOLS,
                         ngx_atp_lesson_tools(offer->functions,
                                              offer->nfunctions), most);

    return NGX_OK;
}


static ngx_int_t
ngx_atp_trial_learn(ngx_atp_query_t *query, ngx_atp_lesson_e lesson,
    const char *what)
{
    ngx_log_error(NGX_LOG_ERR, &query->agent->turn->log, 0,
                  "atp: model \"%V\" refuses %s", &query->model->name, what);

    ngx_atp_lesson_learn(query->model, lesson, 0, 1);

    return NGX_OK;
}
