
#include "turn/repair/ngx_atp_misstep.h"
#include "turn/agent/ngx_atp_agent.h"
#include "turn/context/ngx_atp_context.h"
#include "turn/repair/ngx_atp_markup.h"
#include "turn/repair/ngx_atp_shown.h"


/* the same calls with the same results, so many times in a row */
#define NGX_ATP_LOOP_WARNING  3
#define NGX_ATP_LOOP_LIMIT    5


static ngx_flag_t ngx_atp_misstep_follows_results(ngx_atp_query_t *query);


static ngx_str_t  ngx_atp_advice_loop = ngx_string(
    "[You have made the same call several times, with the same result. Do "
    "something else, or answer with what you have.]");

static ngx_str_t  ngx_atp_advice_last_step = ngx_string(
    "[You can call no more tools. Answer now, in words, with what you have.]");

static ngx_str_t  ngx_atp_advice_go_on = ngx_string(
    "[Go on, and give your answer.]");

static ngx_str_t  ngx_atp_advice_markup = ngx_string(
    "[Your last answer had a tool call written as text, which cannot be run. "
    "Make a real call, or answer in words.]");


void
ngx_atp_misstep_prevent(ngx_atp_query_t *query)
{
    ngx_uint_t        repeats;
    ngx_atp_agent_t  *agent;

    agent = query->agent;

    repeats = ngx_atp_context_repeats(&agent->state.context,
                                      NGX_ATP_LOOP_LIMIT);

    if (agent->state.steps >= agent->terms->max_steps
        || repeats == NGX_ATP_LOOP_LIMIT)
    {
        query->prompt.forbid_calls = 1;

        if (ngx_atp_misstep_follows_results(query)) {
            query->advice = &ngx_atp_advice_last_step;
        }

    } else if (repeats >= NGX_ATP_LOOP_WARNING) {
        query->advice = &ngx_atp_advice_loop;
    }
}


static ngx_flag_t
ngx_atp_misstep_follows_results(ngx_atp_query_t *query)
{
    ngx_atp_prompt_t  *prompt = &query->prompt;

    return prompt->nmessages
           && ngx_atp_message_from(prompt->messages[prompt->nmessages - 1],
                                   "tool");
}


void
ngx_atp_misstep_part_reasoning(ngx_atp_query_t *query)
{
    ngx_str_t          thought, rest;
    const char        *code;
    ngx_atp_deltas_t  *deltas;

    deltas = &query->attempt->deltas;

    if (deltas->text.shown && ngx_atp_shown_stands(query->agent)) {
        return;
    }

    /* where the reasoning has come apart from the text, a tag is text */

    if (deltas->reasoning.room < NGX_ATP_MAX_TEXT
        || ngx_atp_markup_part(&deltas->text.buf.str, &thought, &rest)
           != NGX_OK)
    {
        return;
    }

    if (deltas->text.shown) {
        code = ngx_atp_failure_code(NGX_ATP_FAILURE_MALFORMED);
        ngx_atp_agent_take_back_text(query->agent, code, 0, 0);
    }

    (void) ngx_atp_deltas_reasoning(deltas, &thought);
    ngx_atp_deltas_restart_text(deltas, &rest);
}


ngx_atp_failure_e
ngx_atp_misstep_judge(ngx_atp_query_t *query)
{
    ngx_str_t         *text, markup;
    ngx_uint_t         i;
    ngx_atp_tool_t    *tools;
    ngx_atp_answer_t  *answer;

    answer = &query->attempt->answer;
    text = &query->attempt->deltas.text.buf.str;

    if (query->attempt->deltas.full
        || (answer->calls->nelts && !query->prompt.forbid_calls))
    {
        return NGX_ATP_FAILURE_NONE;
    }

    /* a call that may not run, only reasoning, or a pause in the last step */

    if (ngx_atp_text_blank(text)
        && (!answer->paused || answer->cut || query->prompt.forbid_calls))
    {
        ngx_str_set(&answer->detail, "the answer has nothing to show or run");
        return answer->filtered ? NGX_ATP_FAILURE_CONTENT_REFUSED
                                : NGX_ATP_FAILURE_EMPTY;
    }

    /* the words before a call are seldom more than "Let me look" */

    if (answer->calls->nelts && query->prompt.nfunctions
        && !answer->provider_acted
        && query->requests < (ngx_uint_t) query->model->retry_tries)
    {
        ngx_str_set(&answer->detail, "the last step calls a tool");
        return NGX_ATP_FAILURE_EMPTY;
    }

    /* markup in the text that stands has been judged already */

    markup.data = text->data + query->agent->state.shown.len;
    markup.len = text->len - query->agent->state.shown.len;

    markup = ngx_atp_markup_find(&markup);
    tools = query->agent->tools->elts;

    for (i = 0; markup.len && i < query->agent->tools->nelts; i++) {
        if (ngx_atp_markup_names(&markup, &tools[i].function.name)) {
            ngx_str_set(&answer->detail, "a tool call is written as text");
            return NGX_ATP_FAILURE_MALFORMED;
        }
    }

    return NGX_ATP_FAILURE_NONE;
}


void
ngx_atp_misstep_advise(ngx_atp_query_t *query)
{
    if (query->failure != NGX_ATP_FAILURE_EMPTY
        && query->failure != NGX_ATP_FAILURE_MALFORMED)
    {
        return;
    }

    if (query->prompt.forbid_calls) {

        /* Ollama ignores "tool_choice", so the tools themselves have to go */

        query->prompt.nfunctions = 0;
        query->advice = &ngx_atp_advice_last_step;
        query->urged = 1;

    } else if (query->failure == NGX_ATP_FAILURE_MALFORMED) {
        query->advice = &ngx_atp_advice_markup;

    } else if (ngx_atp_misstep_follows_results(query)) {
        query->advice = &ngx_atp_advice_go_on;
        query->urged = 1;
    }
}


ngx_flag_t
ngx_atp_misstep_finished(ngx_atp_query_t *query)
{
    return query->failure == NGX_ATP_FAILURE_EMPTY
           && query->urged
           && !ngx_atp_text_blank(query->agent->state.last_text);
}
