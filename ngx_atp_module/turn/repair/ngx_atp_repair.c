
#include "turn/repair/ngx_atp_repair.h"
#include "turn/agent/ngx_atp_agent.h"
#include "turn/context/ngx_atp_compaction.h"
#include "turn/context/ngx_atp_context.h"
#include "turn/ngx_atp_journal.h"
#include "turn/repair/ngx_atp_lesson.h"
#include "turn/repair/ngx_atp_omission.h"
#include "turn/repair/ngx_atp_pdf_text.h"
#include "turn/repair/ngx_atp_suspect_files.h"
#include "turn/repair/ngx_atp_trial.h"
#include "turn/repair/ngx_atp_window.h"


/* a model that has written more, if only hidden reasoning, took the request */
#define NGX_ATP_FAULT_MAX_TOKENS  64


static ngx_flag_t ngx_atp_repair_is_refusal(ngx_atp_query_t *query);
static ngx_flag_t ngx_atp_repair_is_fault(ngx_atp_query_t *query);
static ngx_atp_repair_t *ngx_atp_repair_begin(ngx_atp_query_t *query);
static ngx_flag_t ngx_atp_repair_suspects_tools(ngx_atp_query_t *query);
static ngx_int_t ngx_atp_repair_next(ngx_atp_agent_t *agent);
static ngx_int_t ngx_atp_repair_tools(ngx_atp_repair_t *repair);
static ngx_int_t ngx_atp_repair_history(ngx_atp_agent_t *agent);
static ngx_int_t ngx_atp_repair_drop_history(ngx_atp_agent_t *agent);
static ngx_flag_t ngx_atp_repair_suspects_length(int64_t size, int64_t longest);
static ngx_flag_t ngx_atp_repair_latest_is_bulk(ngx_atp_agent_t *agent);
static ngx_int_t ngx_atp_repair_unanswered(ngx_atp_agent_t *agent);
static ngx_int_t ngx_atp_repair_compact(ngx_atp_agent_t *agent);
static void ngx_atp_repair_trial_answered(ngx_atp_query_t *query);
static void ngx_atp_repair_settle_window(ngx_atp_agent_t *agent);


/* a short cut: with these in a refusal, the trials start at once */

static const char  *ngx_atp_repair_hints[] = {
    "system", "developer", "roles must", "tool", "function", NULL
};


ngx_int_t
ngx_atp_repair_refused(ngx_atp_query_t *query)
{
    ngx_flag_t         doubtful;
    ngx_atp_agent_t   *agent;
    ngx_atp_repair_t  *repair;

    agent = query->agent;

    /* in a second turn, a fault may be about the chat and not the server */

    doubtful = ngx_atp_repair_is_fault(query) && agent->repair == NULL
               && ngx_atp_context_follows_failure(&agent->state.context);

    if (agent->state.acted || !(doubtful || ngx_atp_repair_is_refusal(query))) {
        return NGX_DECLINED;
    }

    repair = ngx_atp_repair_begin(query);

    if (repair == NULL || ngx_atp_suspect_files_list(query) != NGX_OK) {
        ngx_atp_turn_break(agent->turn);
        return NGX_DECLINED;
    }

    repair->requests++;
    repair->refusal = query->failure;
    repair->faulted = ngx_atp_repair_is_fault(query);
    repair->size = ngx_atp_context_size(&query->attempt->prompt);
    repair->tokens = ngx_max(query->estimate, repair->size / 2);
    repair->tools_suspect |= ngx_atp_repair_suspects_tools(query);
    repair->files_blamed = 0;
    repair->pdfs_blamed = 0;

    ngx_atp_pdf_text_suspect(query);

    if (ngx_atp_repair_next(agent) == NGX_OK) {
        ngx_log_error(NGX_LOG_WARN, &agent->turn->log, 0,
                      "atp: trying a smaller request to model \"%V\"",
                      &query->model->name);
        return NGX_OK;
    }

    if (query->failure == NGX_ATP_FAILURE_MEDIA_REFUSED) {
        ngx_atp_suspect_files_blame_new(query);
    }

    return NGX_DECLINED;
}


/* refusals of content, keys and quota are not among these */

static ngx_flag_t
ngx_atp_repair_is_refusal(ngx_atp_query_t *query)
{
    ngx_atp_repair_t  *repair = query->agent->repair;

    if (ngx_atp_repair_is_fault(query)) {
        return repair && repair->model == query->model && repair->server_works;
    }

    return query->failure == NGX_ATP_FAILURE_REJECTED
           || query->failure == NGX_ATP_FAILURE_OVERFLOW
           || query->failure == NGX_ATP_FAILURE_ECHO_REFUSED
           || query->failure == NGX_ATP_FAILURE_MEDIA_REFUSED;
}


/*
 * A fault is an error of the server, a dropped connection or an empty answer,
 * before any output.  Self-hosted servers end so when a prompt breaks them.
 */

static ngx_flag_t
ngx_atp_repair_is_fault(ngx_atp_query_t *query)
{
    ngx_atp_answer_t  *answer;

    if (query->attempt == NULL) {
        return 0;
    }

    answer = &query->attempt->answer;

    if (answer->output_bytes
        || answer->output_tokens > NGX_ATP_FAULT_MAX_TOKENS)
    {
        return 0;
    }

    /* the failure may be an earlier model's, so the attempt has to agree */

    switch (query->failure) {

    case NGX_ATP_FAILURE_UNAVAILABLE:
        return answer->outcome == NGX_ATP_ANSWER_UNAVAILABLE && !answer->busy;

    case NGX_ATP_FAILURE_INTERRUPTED:
        return answer->outcome == NGX_ATP_ANSWER_BROKEN;

    case NGX_ATP_FAILURE_EMPTY:
        return answer->outcome == NGX_ATP_ANSWER_EMPTY || answer->cut;

    default:
        return 0;
    }
}


/* returns the search that is under way, unless it was for another model */

static ngx_atp_repair_t *
ngx_atp_repair_begin(ngx_atp_query_t *query)
{
    ngx_atp_agent_t       *agent;
    ngx_atp_repair_t      *repair;
    ngx_atp_model_conf_t  *model;

    agent = query->agent;
    model = query->model;

    if (agent->repair && agent->repair->model == model) {
        return agent->repair;
    }

    repair = ngx_pcalloc(agent->turn->pool, sizeof(ngx_atp_repair_t));

    if (repair == NULL
        || ngx_array_init(&repair->files, agent->turn->pool, 4,
                          sizeof(ngx_atp_suspect_file_t))
           != NGX_OK)
    {
        return NULL;
    }

    repair->model = model;
    repair->requests = agent->repair ? agent->repair->requests : 0;
    repair->longest_taken = ngx_atp_lesson_recall(model,
                                               NGX_ATP_LESSON_LONGEST_TAKEN, 0);

    if (ngx_atp_context_follows_failure(&agent->state.context)
        || (repair->longest_taken == 0
            && ngx_atp_lesson_recall(model, NGX_ATP_LESSON_HAS_REFUSED, 0)))
    {
        repair->persistent = 1;
    }

    ngx_atp_lesson_learn(model, NGX_ATP_LESSON_HAS_REFUSED, 0, 1);

    agent->repair = repair;

    return repair;
}


static ngx_flag_t
ngx_atp_repair_suspects_tools(ngx_atp_query_t *query)
{
    ngx_str_t         *detail;
    ngx_uint_t         i;
    ngx_flag_t         faulted;
    const char       **hint;
    ngx_atp_prompt_t  *sent;

    if (query->failure == NGX_ATP_FAILURE_OVERFLOW
        || query->failure == NGX_ATP_FAILURE_MEDIA_REFUSED)
    {
        return 0;
    }

    faulted = query->agent->repair->faulted;
    detail = &query->attempt->answer.detail;

    for (hint = ngx_atp_repair_hints; *hint && !faulted; hint++) {
        if (detail->len >= ngx_strlen(*hint)
            && ngx_strlcasestrn(detail->data, detail->data + detail->len,
                                (u_char *) *hint, ngx_strlen(*hint) - 1))
        {
            return 1;
        }
    }

    sent = &query->attempt->prompt;

    if (ngx_atp_lesson_recall(query->model, NGX_ATP_LESSON_TOOLS_TAKEN,
                              ngx_atp_lesson_tools(sent->functions,
                                                   sent->nfunctions)))
    {
        return 0;
    }

    for (i = 0; i < sent->nfunctions; i++) {
        if (faulted
            || !ngx_atp_omission_is_builtin(query->agent, sent->functions[i]))
        {
            return 1;
        }
    }

    return 0;
}


/* the sequence; each part returns NGX_DECLINED once it has nothing to try */

static ngx_int_t
ngx_atp_repair_next(ngx_atp_agent_t *agent)
{
    ngx_atp_repair_t  *repair = agent->repair;

    if (repair->requests >= NGX_ATP_MAX_REPAIRS) {
        return NGX_DECLINED;
    }

    switch (repair->refusal) {

    case NGX_ATP_FAILURE_OVERFLOW:

        if (ngx_atp_repair_history(agent) == NGX_OK) {
            return NGX_OK;
        }

        return ngx_atp_repair_tools(repair);

    case NGX_ATP_FAILURE_MEDIA_REFUSED:

        if (ngx_atp_pdf_text_try(repair) == NGX_OK
            || ngx_atp_suspect_files_leave_out(repair) == NGX_OK)
        {
            return NGX_OK;
        }

        /* an answer without what the user has just sent would mislead */

        if (repair->new_files) {
            return NGX_DECLINED;
        }

        break;

    default:
        break;
    }

    if (ngx_atp_repair_tools(repair) == NGX_OK
        || ngx_atp_pdf_text_try(repair) == NGX_OK
        || ngx_atp_suspect_files_leave_out(repair) == NGX_OK)
    {
        return NGX_OK;
    }

    return ngx_atp_repair_history(agent);
}


static ngx_int_t
ngx_atp_repair_tools(ngx_atp_repair_t *repair)
{
    if (repair->tools != NGX_ATP_UNTRIED
        || !(repair->tools_suspect || repair->persistent))
    {
        return NGX_DECLINED;
    }

    repair->trial = NGX_ATP_TRIAL_ALL_TOOLS;

    return NGX_OK;
}


static ngx_int_t
ngx_atp_repair_history(ngx_atp_agent_t *agent)
{
    ngx_flag_t         too_long;
    ngx_atp_repair_t  *repair;

    repair = agent->repair;
    too_long = repair->refusal == NGX_ATP_FAILURE_OVERFLOW;

    if (agent->state.context.nelts < 2
        || repair->latest == NGX_ATP_REFUSED
        || repair->tools == NGX_ATP_REFUSED)
    {
        return NGX_DECLINED;
    }

    if (!too_long && !repair->persistent && !repair->compacting
        && !ngx_atp_repair_suspects_length(repair->size, repair->longest_taken))
    {
        return NGX_DECLINED;
    }

    /* the history is left alone until it is known to be the cause */

    if (repair->latest == NGX_ATP_UNTRIED) {

        if (too_long && !ngx_atp_repair_latest_is_bulk(agent)
            && ngx_atp_repair_compact(agent) == NGX_OK)
        {
            return NGX_OK;
        }

        repair->trial = NGX_ATP_TRIAL_LATEST;
        return NGX_OK;
    }

    if (!too_long && ngx_atp_repair_unanswered(agent) == NGX_OK) {
        return NGX_OK;
    }

    if (!too_long && repair->size <= repair->longest_taken
        && ngx_atp_context_has(&agent->state.context, "echo"))
    {
        ngx_atp_record(agent, "stripped", ",'member':'echo'");
        return NGX_OK;
    }

    if (ngx_atp_repair_compact(agent) == NGX_OK) {
        return NGX_OK;
    }

    return ngx_atp_repair_drop_history(agent);
}


/* the model takes the latest message alone, and not even a summary with it */

static ngx_int_t
ngx_atp_repair_drop_history(ngx_atp_agent_t *agent)
{
    if (ngx_atp_context_unanswered(&agent->state.context) == 0) {
        return NGX_DECLINED;
    }

    ngx_atp_record(agent, "dropped", ",'from':0,'count':%i",
                   agent->state.context.nelts - 1);

    ngx_atp_omission_announce(agent, "messages", NULL,
                              "The model accepted this message only without "
                              "the earlier part of the chat, so that is left "
                              "out.");

    return NGX_OK;
}


/* half, since texts differ that much in how many bytes make a token */

static ngx_flag_t
ngx_atp_repair_suspects_length(int64_t size, int64_t longest)
{
    return size >= NGX_ATP_LEAST_REAL_WINDOW && size > longest / 2;
}


static ngx_flag_t
ngx_atp_repair_latest_is_bulk(ngx_atp_agent_t *agent)
{
    int64_t           size;
    ngx_atp_prompt_t  latest = { 0 };

    latest.nmessages = 1;
    latest.messages = (ngx_atp_json_t **) agent->state.context.elts
                      + agent->state.context.nelts - 1;

    size = ngx_atp_context_size(&latest);

    return ngx_atp_message_from(latest.messages[0], "user")
           && size >= NGX_ATP_LEAST_REAL_WINDOW
           && size > agent->repair->size / 2;
}


/* the messages of failed turns may be refused even with nothing before them */

static ngx_int_t
ngx_atp_repair_unanswered(ngx_atp_agent_t *agent)
{
    ngx_uint_t         unanswered;
    ngx_atp_repair_t  *repair;

    repair = agent->repair;
    unanswered = ngx_atp_context_unanswered(&agent->state.context);

    if (unanswered < 2 || repair->unanswered == NGX_ATP_TAKEN) {
        return NGX_DECLINED;
    }

    if (repair->unanswered == NGX_ATP_UNTRIED) {
        repair->trial = NGX_ATP_TRIAL_UNANSWERED;
        return NGX_OK;
    }

    ngx_atp_record(agent, "dropped", ",'from':%i,'count':%i",
                   agent->state.context.nelts - unanswered, unanswered - 1);

    ngx_atp_omission_announce(agent, "messages", NULL,
                              "The model refused what was sent in the turns "
                              "that failed, so that is left out.");

    ngx_atp_suspect_files_restore(repair);

    return NGX_OK;
}


static ngx_int_t
ngx_atp_repair_compact(ngx_atp_agent_t *agent)
{
    ngx_atp_repair_t  *repair = agent->repair;

    if (ngx_atp_compaction_overflowed(agent, repair->tokens) != NGX_OK) {
        return NGX_DECLINED;
    }

    /* leaving files out did not help, so they get another chance */

    if (!repair->compacting) {
        ngx_atp_suspect_files_restore(repair);
    }

    repair->compacting = 1;

    return NGX_OK;
}


ngx_int_t
ngx_atp_repair_start_trial(ngx_atp_agent_t *agent)
{
    ngx_atp_query_t   *query;
    ngx_atp_repair_t  *repair;

    query = agent->query;
    repair = agent->repair;

    if (repair == NULL || repair->trial == NGX_ATP_TRIAL_NONE
        || repair->model != query->model)
    {
        return NGX_DECLINED;
    }

    if (ngx_atp_trial_compose(query) != NGX_OK) {
        ngx_atp_turn_break(agent->turn);
        return NGX_ERROR;
    }

    query->handler = ngx_atp_repair_trial_answered;

    ngx_atp_query_start(query);

    return NGX_OK;
}


static void
ngx_atp_repair_trial_answered(ngx_atp_query_t *query)
{
    ngx_int_t           rc;
    ngx_flag_t          by_tools;
    ngx_atp_agent_t    *agent;
    ngx_atp_repair_t   *repair;
    ngx_atp_finding_e   finding;

    agent = query->agent;
    repair = agent->repair;

    repair->requests++;

    /* tools that the model has never taken may be what breaks the server */

    by_tools = repair->faulted && repair->tools_suspect
               && ngx_atp_repair_is_fault(query);

    if (query->failure && !by_tools && !ngx_atp_repair_is_refusal(query)) {
        ngx_atp_agent_fail(agent, query->failure);

    } else {
        finding = query->failure ? NGX_ATP_REFUSED : NGX_ATP_TAKEN;

        rc = ngx_atp_trial_conclude(query, finding);

        if (finding == NGX_ATP_TAKEN && repair->faulted
            && !repair->server_works)
        {
            /* the next request shows whether it has only just recovered */

            repair->server_works = 1;
            rc = NGX_OK;

        } else if (rc == NGX_DECLINED) {
            rc = ngx_atp_repair_next(agent);
        }

        if (rc != NGX_OK || repair->requests >= NGX_ATP_MAX_REPAIRS) {
            ngx_atp_agent_fail(agent, repair->refusal);
        }
    }

    ngx_atp_turn_changed(agent->turn);
    ngx_atp_query_destroy(&agent->query);
}


ngx_flag_t
ngx_atp_repair_shorten_summary(ngx_atp_query_t *query)
{
    ngx_atp_repair_t  *repair;

    if (!ngx_atp_repair_is_refusal(query)) {
        return 0;
    }

    repair = ngx_atp_repair_begin(query);

    if (repair == NULL) {
        ngx_atp_turn_break(query->agent->turn);
        return 0;
    }

    /* the last request is kept for the step */

    if (++repair->requests >= NGX_ATP_MAX_REPAIRS - 1) {
        return 0;
    }

    return query->failure == NGX_ATP_FAILURE_OVERFLOW
           || ngx_atp_repair_suspects_length(query->estimate,
                                             repair->longest_taken);
}


void
ngx_atp_repair_taken(ngx_atp_query_t *query)
{
    ngx_atp_agent_t   *agent;
    ngx_atp_prompt_t  *sent;

    agent = query->agent;
    sent = &query->attempt->prompt;

    (void) ngx_atp_lesson_raise(query->model, NGX_ATP_LESSON_LONGEST_TAKEN,
                                ngx_atp_context_size(sent));

    if (sent->nfunctions && (agent->state.steps == 0 || agent->repair)) {
        ngx_atp_lesson_learn(query->model, NGX_ATP_LESSON_TOOLS_TAKEN,
                             ngx_atp_lesson_tools(sent->functions,
                                                  sent->nfunctions), 1);
    }

    ngx_atp_suspect_files_learn(query);
    ngx_atp_omission_report(query);

    if (agent->repair && agent->repair->model == query->model
        && agent->repair->compacting)
    {
        ngx_atp_repair_settle_window(agent);
    }

    agent->repair = NULL;
}


/* a compaction has helped, but was it the length that the model refused? */

static void
ngx_atp_repair_settle_window(ngx_atp_agent_t *agent)
{
    int64_t            least;
    ngx_atp_repair_t  *repair;

    repair = agent->repair;

    if (repair->size >= NGX_ATP_LEAST_REAL_WINDOW
        && repair->size > repair->longest_taken)
    {
        least = ngx_max(repair->longest_taken * 3 / 4,
                        NGX_ATP_LEAST_REAL_WINDOW);

        ngx_atp_window_learn(agent, repair->model,
                             ngx_max(agent->assumed_window, least));

    } else if (repair->refusal != NGX_ATP_FAILURE_OVERFLOW) {
        agent->assumed_window = 0;
    }
}
