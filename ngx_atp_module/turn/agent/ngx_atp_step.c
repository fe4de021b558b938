
#include "turn/agent/ngx_atp_step.h"
#include "turn/agent/ngx_atp_agent.h"
#include "turn/context/ngx_atp_compaction.h"
#include "turn/agent/ngx_atp_images.h"
#include "turn/context/ngx_atp_memo.h"
#include "turn/context/ngx_atp_memory.h"
#include "turn/context/ngx_atp_preface.h"
#include "turn/agent/ngx_atp_query.h"
#include "turn/call/ngx_atp_instructions.h"
#include "turn/call/ngx_atp_toolset.h"
#include "turn/ngx_atp_journal.h"
#include "turn/repair/ngx_atp_misstep.h"
#include "turn/repair/ngx_atp_omission.h"
#include "turn/repair/ngx_atp_repair.h"
#include "turn/repair/ngx_atp_shown.h"
#include "turn/repair/ngx_atp_window.h"

#include <openssl/rand.h>


/* the one length that every provider takes */
#define NGX_ATP_CALL_ID_LEN    9

/* so that a call's events can show all that it does */
#define NGX_ATP_MAX_ARGUMENTS  (512 * 1024)

#define NGX_ATP_MAX_TOOL_NAME  64


static ngx_int_t ngx_atp_step_prompt(ngx_atp_query_t *query);
static void ngx_atp_step_answered(ngx_atp_query_t *query);
static ngx_flag_t ngx_atp_step_was_shortened(ngx_atp_query_t *query);
static void ngx_atp_step_failed(ngx_atp_query_t *query);
static const char *ngx_atp_step_finish_reason(ngx_atp_query_t *query);
static void ngx_atp_step_keep_fragment(ngx_atp_query_t *query,
    ngx_flag_t in_history);
static void ngx_atp_step_record_fragment(ngx_atp_agent_t *agent, ngx_str_t text,
    ngx_flag_t in_history);
static void ngx_atp_step_record(ngx_atp_query_t *query);
static void ngx_atp_step_write_call(ngx_atp_query_t *query,
    ngx_atp_model_call_t *call, ngx_atp_buf_t *calls, ngx_atp_buf_t *targets);


void
ngx_atp_step_start(ngx_atp_agent_t *agent)
{
    ngx_atp_turn_t        *turn;
    ngx_atp_model_conf_t  *model;

    turn = agent->turn;

    if (!ngx_atp_turn_may_work(turn) || !ngx_atp_toolset_ready(agent)
        || !ngx_atp_memory_ready(agent) || !ngx_atp_shown_ready(agent))
    {
        return;
    }

    model = ngx_atp_agent_model(agent);

    ngx_atp_agent_retract(agent, "worker_lost", model->retry_tries, 0);

    if (agent->state.acted) {
        ngx_atp_agent_fail(agent, NGX_ATP_FAILURE_INTERRUPTED);
        return;
    }

    if (agent->state.notes.nelts) {
        ngx_atp_record(agent, "notes_read", "");
    }

    agent->query = ngx_atp_query_create(agent, model, ngx_atp_step_answered,
                                        NULL);

    if (agent->query == NULL || ngx_atp_step_prompt(agent->query) != NGX_OK) {
        ngx_atp_turn_break(turn);
        return;
    }

    if (ngx_atp_repair_start_trial(agent) == NGX_DECLINED
        && ngx_atp_compaction_start(agent) == NGX_DECLINED)
    {
        agent->query->step = 1;
        ngx_atp_query_start(agent->query);
    }

    ngx_atp_turn_work(turn);
}


ngx_str_t *
ngx_atp_step_system(ngx_atp_agent_t *agent, ngx_pool_t *pool)
{
    ngx_str_t       *prompt, *rules, *added;
    ngx_atp_json_t  *schema;

    prompt = &agent->terms->prompt;
    rules = &agent->turn->terms.grant.rules;
    schema = agent->parent ? agent->terms->result_schema : NULL;

    added = &agent->turn->terms.request.system;

    if (added->len && agent->parent == NULL) {
        prompt = ngx_atp_json_format(pool, "%V%s%V", prompt,
                                     prompt->len ? "\n\n" : "", added);
    }

    if (prompt && rules->len) {
        prompt = ngx_atp_json_format(pool, "%V%s%V", prompt,
                                     prompt->len ? "\n\n" : "", rules);
    }

    if (prompt && schema) {
        prompt = ngx_atp_json_format(pool, "%V%sYour final answer must be one "
                                     "JSON value, with no other text, that "
                                     "satisfies this JSON Schema:\n%J", prompt,
                                     prompt->len ? "\n\n" : "", schema);
    }

    return prompt;
}


static ngx_int_t
ngx_atp_step_prompt(ngx_atp_query_t *query)
{
    ngx_str_t         *system;
    ngx_uint_t         i;
    ngx_atp_tool_t    *tools;
    ngx_atp_agent_t   *agent;
    ngx_atp_prompt_t  *prompt;

    agent = query->agent;
    prompt = &query->prompt;

    if (ngx_atp_preface_update(agent, query->pool) != NGX_OK) {
        return NGX_ERROR;
    }

    prompt->messages = agent->state.context.elts;
    prompt->nmessages = agent->state.context.nelts;

    ngx_atp_misstep_prevent(query);

    system = ngx_atp_step_system(agent, query->pool);

    prompt->functions = ngx_palloc(query->pool,
                                   (agent->tools->nelts + 1) * sizeof(void *));

    if (system == NULL || prompt->functions == NULL) {
        return NGX_ERROR;
    }

    prompt->system = *system;

    if (ngx_atp_instructions_append(agent, query->pool, &prompt->system)
        != NGX_OK
        || ngx_atp_memory_append(agent, query->pool, &prompt->system) != NGX_OK)
    {
        return NGX_ERROR;
    }

    tools = agent->tools->elts;

    for (i = 0; i < agent->tools->nelts; i++) {
        if (!tools[i].hidden) {
            prompt->functions[prompt->nfunctions++] = &tools[i].function;
        }
    }

    return ngx_atp_memo_update(query);
}


static void
ngx_atp_step_answered(ngx_atp_query_t *query)
{
    ngx_atp_agent_t  *agent = query->agent;

    if (query->failure) {
        ngx_atp_step_failed(query);

    } else if (query->attempt->answer.images) {
        ngx_atp_images_save(query);
        return;

    } else if (!ngx_atp_step_was_shortened(query)) {
        agent->broke_off = 0;
        agent->overflows = 0;
        agent->summary_failed = 0;

        ngx_atp_repair_taken(query);
        ngx_atp_step_record(query);
    }

    ngx_atp_query_destroy(&agent->query);
}


/*
 * If the model has read only a part of the prompt, its answer is taken back
 * and the step is asked again after a compaction.  Returns whether it is.
 */

static ngx_flag_t
ngx_atp_step_was_shortened(ngx_atp_query_t *query)
{
    int64_t           window;
    ngx_atp_agent_t  *agent;

    agent = query->agent;

    window = ngx_atp_window_exceeded(query);
    if (window == 0) {
        return 0;
    }

    ngx_atp_window_learn(agent, query->model, window);

    if (agent->overflows || agent->state.acted
        || ngx_atp_compaction_overflowed(agent, window) != NGX_OK)
    {
        ngx_atp_omission_announce(agent, "messages", NULL,
                                  "This is more than the model can read at "
                                  "once, so it has read only a part.");
        return 0;
    }

    ngx_atp_agent_retract(agent, ngx_atp_failure_code(NGX_ATP_FAILURE_OVERFLOW),
                          query->model->retry_tries, 0);

    return 1;
}


static void
ngx_atp_step_failed(ngx_atp_query_t *query)
{
    const char       *code;
    ngx_atp_agent_t  *agent;

    agent = query->agent;
    code = ngx_atp_failure_code(query->failure);

    if (ngx_atp_repair_refused(query) == NGX_OK) {
        ngx_atp_agent_retract(agent, code, query->model->retry_tries, 0);
        return;
    }

    if (ngx_atp_misstep_finished(query)) {
        ngx_atp_agent_retract(agent, code, 0, 0);
        ngx_atp_record(agent, "step", ",'message':{'role':'assistant',"
                       "'text':%Q},'finish':%q", &agent->state.shown,
                       ngx_atp_step_finish_reason(query));
        return;
    }

    /* half an answer is worth seeing, but markup is not */

    if (query->failure == NGX_ATP_FAILURE_MALFORMED) {
        ngx_atp_agent_retract(agent, code, 0, 0);

    } else {
        ngx_atp_step_keep_fragment(query, 0);
    }

    ngx_atp_agent_fail(agent, query->failure);
}


void
ngx_atp_step_stop(ngx_atp_agent_t *agent)
{
    if (agent->query && agent->query->step) {
        ngx_atp_step_keep_fragment(agent->query,
                                   agent->turn->state.cancels != 0);
    }

    ngx_atp_query_destroy(&agent->query);

    /* text that another worker showed is not known here, so it is retracted */

    ngx_atp_agent_retract(agent, "worker_lost", 0, 0);

    if (agent->state.shown.len) {
        ngx_atp_step_record_fragment(agent, agent->state.shown,
                                     agent->turn->state.cancels != 0);
    }
}


static void
ngx_atp_step_keep_fragment(ngx_atp_query_t *query, ngx_flag_t in_history)
{
    ngx_str_t          shown;
    ngx_atp_deltas_t  *deltas;

    shown = query->agent->state.shown;
    deltas = query->attempt ? &query->attempt->deltas : NULL;

    if (deltas && deltas->live) {
        ngx_atp_deltas_show(deltas);
        shown = deltas->text.buf.str;
    }

    ngx_atp_step_record_fragment(query->agent, shown, in_history);
}


static void
ngx_atp_step_record_fragment(ngx_atp_agent_t *agent, ngx_str_t text,
    ngx_flag_t in_history)
{
    if (in_history) {
        ngx_atp_record(agent, "step",
                       ",'message':{'role':'assistant','text':%Q}", &text);

    } else {
        ngx_atp_record(agent, "fragment", ",'text':%Q", &text);
    }
}


static void
ngx_atp_step_record(ngx_atp_query_t *query)
{
    ngx_uint_t             i, ncalls;
    ngx_atp_buf_t         *record, targets;
    ngx_atp_answer_t      *answer;
    ngx_atp_deltas_t      *deltas;
    ngx_atp_model_call_t  *calls;

    answer = &query->attempt->answer;
    deltas = &query->attempt->deltas;

    ncalls = answer->calls ? answer->calls->nelts : 0;

    ngx_atp_write(query->agent->turn, NGX_ATP_WRITE_PROGRESS, "");

    record = ngx_atp_record_begin(query->agent, "step");

    ngx_atp_json_write(record, ",'message':{'role':'assistant','text':%Q",
                       &deltas->text.buf.str);

    if (query->counted) {
        ngx_atp_json_write(record, ",'tokens':%L", query->counted);
    }

    /*
     * An echo holds the calls too, so it goes when they are dropped.  It lacks
     * the text of earlier attempts, so then it stays only for the calls' sake.
     */

    if (ncalls
        && (answer->filtered || deltas->full || query->prompt.forbid_calls))
    {
        ncalls = 0;

    } else if (answer->echo.len
               && (ncalls || query->agent->state.shown.len == 0))
    {
        ngx_atp_json_write(record, ",'echo':%V", &answer->echo);
    }

    if (ncalls == 0) {
        ngx_atp_json_write(record, "},'finish':%q",
                           ngx_atp_step_finish_reason(query));
        ngx_atp_record_end(query->agent->turn);
        return;
    }

    ngx_atp_buf_init(&targets, query->pool, NGX_ATP_MAX_TEXT);
    ngx_atp_json_write(record, ",'calls':[");

    calls = answer->calls->elts;

    for (i = 0; i < ncalls; i++) {
        ngx_atp_step_write_call(query, &calls[i], record, &targets);
    }

    record->failed |= targets.failed;

    ngx_atp_json_write(record, "]},'targets':[%V]", &targets.str);
    ngx_atp_record_end(query->agent->turn);
}


/* NULL if the provider has only paused, and is to be asked again */

static const char *
ngx_atp_step_finish_reason(ngx_atp_query_t *query)
{
    ngx_atp_answer_t  *answer = &query->attempt->answer;

    if (answer->filtered) {
        return "content_filter";
    }

    if (answer->cut || query->attempt->deltas.full) {
        return "length";
    }

    if (query->prompt.forbid_calls) {
        return "max_steps";
    }

    return answer->paused ? NULL : "completed";
}


static void
ngx_atp_step_write_call(ngx_atp_query_t *query, ngx_atp_model_call_t *call,
    ngx_atp_buf_t *calls, ngx_atp_buf_t *targets)
{
    size_t           start;
    u_char           id[NGX_ATP_CALL_ID_LEN + 1];
    ngx_str_t        title, nameless = ngx_string("unknown");
    ngx_uint_t       i;
    const char      *fault;
    ngx_atp_tool_t  *tool;

    static const u_char  letters[] = "0123456789abcdefghijklmnopqrstuvwxyz"
                                     "ABCDEFGHIJKLMNOPQRSTUVWXYZ";

    if (RAND_bytes(id, NGX_ATP_CALL_ID_LEN) != 1) {
        calls->failed = NGX_ATP_BUF_NO_MEMORY;
        return;
    }

    for (i = 0; i < NGX_ATP_CALL_ID_LEN; i++) {
        id[i] = letters[id[i] % (sizeof(letters) - 1)];
    }

    id[NGX_ATP_CALL_ID_LEN] = '\0';

    ngx_atp_json_write(calls, "%,{'id':'%s','name':%Q,'arguments':", id,
                       ngx_atp_text_is_name(&call->name, NGX_ATP_MAX_TOOL_NAME)
                       ? &call->name : &nameless);
    start = calls->str.len;

    ngx_atp_json_write(calls, "%J", call->arguments);

    tool = ngx_atp_toolset_named(query->agent, &call->name);

    fault = NULL;

    if (calls->str.len - start > NGX_ATP_MAX_ARGUMENTS) {
        fault = "large";
        call->arguments = NULL;

    } else if (query->attempt->answer.cut) {
        fault = "cut";

    } else if (tool == NULL) {
        fault = "unknown";

    } else if (call->arguments == NULL) {
        fault = "malformed";
    }

    if (call->arguments == NULL) {
        calls->str.len = start;
        ngx_atp_json_write(calls, "{}");
    }

    ngx_atp_json_write(calls, "}");

    title = tool ? tool->title : call->name;
    title.len = ngx_atp_text_fit(&title, 4 * NGX_ATP_MAX_TOOL_NAME);

    ngx_atp_json_write(targets, "%,{'title':%Q,'kind':%q,'source':%Q,"
                       "'fault':%q}", &title,
                       tool ? tool->class->kind : "server",
                       tool && tool->source ? &tool->source->name : NULL,
                       fault);
}
