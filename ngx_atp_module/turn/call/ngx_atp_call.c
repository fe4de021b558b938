
#include "turn/call/ngx_atp_call.h"
#include "team/ngx_atp_permission.h"
#include "tool/ngx_atp_package_files.h"
#include "turn/call/ngx_atp_call_audit.h"
#include "turn/context/ngx_atp_compaction.h"
#include "turn/call/ngx_atp_artifacts.h"
#include "turn/call/ngx_atp_call_room.h"
#include "turn/call/ngx_atp_client_tool.h"
#include "turn/call/ngx_atp_escalate.h"
#include "turn/call/ngx_atp_question.h"
#include "turn/call/ngx_atp_toolset.h"
#include "turn/ngx_atp_journal.h"
#include "turn/ngx_atp_lease.h"
#include "turn/ngx_atp_meter.h"
#include "turn/ngx_atp_telemetry.h"
#include "turn/ngx_atp_trace.h"


#define NGX_ATP_MAX_PROGRESS_EVENTS  1000
#define NGX_ATP_MAX_PROGRESS_SIZE    4096

#define NGX_ATP_OUTCOME_UNKNOWN                                               \
    "The call was sent but no answer was recorded, so its outcome is "        \
    "unknown. It may have taken effect: check before you repeat it."

/* by a worker that had the turn before this one */
#define ngx_atp_call_sent_elsewhere(call)                                     \
    ((call)->state.sent && (call)->commit == 0)

/* whether its tool may still report progress, ask or finish */
#define ngx_atp_call_listens(call)  (!(call)->run_over && !(call)->artifacts)


static void ngx_atp_call_advance(ngx_atp_call_t *call);
static ngx_flag_t ngx_atp_call_waiting(ngx_atp_call_t *call);
static ngx_flag_t ngx_atp_call_cleared(ngx_atp_call_t *call,
    ngx_atp_tool_t *tool);
static const char *ngx_atp_call_fault(ngx_atp_call_t *call);
static ngx_flag_t ngx_atp_call_has_files(ngx_atp_call_t *call,
    ngx_atp_tool_t *tool);
static void ngx_atp_call_on_files(ngx_atp_run_t *run);
static void ngx_atp_call_run(ngx_atp_call_t *call, ngx_atp_tool_t *tool);
static ngx_atp_run_t *ngx_atp_call_create_run(ngx_atp_call_t *call,
    ngx_atp_tool_t *tool);
static ngx_flag_t ngx_atp_call_reads_workspace(ngx_atp_agent_t *agent);
static void ngx_atp_call_end_run(ngx_atp_call_t *call);
static void ngx_atp_call_stop(ngx_atp_call_t *call);
static ngx_flag_t ngx_atp_call_worth_waiting(ngx_atp_call_t *call);
static ngx_flag_t ngx_atp_call_wind_down(ngx_atp_call_t *call);
static void ngx_atp_call_announce(ngx_atp_call_t *call);
static void ngx_atp_call_write_ext(ngx_atp_buf_t *out, ngx_atp_call_t *call,
    ngx_flag_t truncated, const char *cause);
static void ngx_atp_call_fail(ngx_atp_call_t *call, const char *text);
static const char *ngx_atp_call_outcome(ngx_atp_call_t *call, ngx_flag_t error);
static const char *ngx_atp_call_cause(ngx_atp_call_t *call,
    const char *outcome);
static void ngx_atp_call_record_result(ngx_atp_call_t *call,
    ngx_atp_result_t *result);
static void ngx_atp_host_progress(ngx_atp_run_t *run, ngx_str_t *text);
static void ngx_atp_host_ask(ngx_atp_run_t *run, ngx_atp_question_t *question);
static void ngx_atp_host_finish(ngx_atp_run_t *run, ngx_atp_result_t *result);
static void ngx_atp_call_saved(ngx_atp_artifacts_t *artifacts);


static const ngx_atp_host_t  ngx_atp_call_host = {
    ngx_atp_host_progress,
    ngx_atp_host_ask,
    ngx_atp_host_finish
};


void
ngx_atp_call_advance_all(ngx_atp_agent_t *agent)
{
    ngx_uint_t  i;

    for (i = 0; i < agent->state.ncalls && !agent->turn->broken; i++) {
        ngx_atp_call_advance(&agent->state.calls[i]);
    }

    if (agent->state.ncalls == 0) {
        ngx_atp_call_abandon_all(agent);
    }
}


static void
ngx_atp_call_advance(ngx_atp_call_t *call)
{
    ngx_atp_turn_t  *turn;
    ngx_atp_tool_t  *tool;

    turn = call->agent->turn;

    if (call->run_over) {
        ngx_atp_call_end_run(call);
    }

    if (call->state.result || call->state.child) {
        return;
    }

    if (call->state.question) {
        ngx_atp_question_watch(call);
        return;
    }

    if (call->run) {

        if (ngx_atp_call_waiting(call)) {
            ngx_atp_turn_stay(turn);

        } else {
            ngx_atp_turn_work(turn);
        }

        if (call->answer_unseen && ngx_atp_call_listens(call)) {
            call->answer_unseen = 0;
            call->run->tool->class->answered(call->run);
        }

        return;
    }

    /* the listing may need the connection that this call holds */

    if (!ngx_atp_toolset_ready(call->agent)) {
        ngx_atp_call_release_connection(call);
        return;
    }

    tool = ngx_atp_toolset_find(call);

    if (!ngx_atp_call_cleared(call, tool)) {
        return;
    }

    if (call->commit == 0) {

        /* a call that cannot start keeps neither connection nor permit */

        if (!ngx_atp_turn_may_work(turn)) {
            ngx_atp_call_end_run(call);
            return;
        }

        if (!ngx_atp_call_permitted(call, tool)
            || !ngx_atp_call_has_files(call, tool))
        {
            return;
        }

        call->repeated = call->state.sent;
        call->commit = ngx_atp_lease_next_commit(turn);
        call->check = ngx_atp_standing_check(turn->standing);

        ngx_atp_record(call->agent, "sent", ",'call':%i", call->position);

    } else if (!ngx_atp_call_has_connection(call, tool)
               || !ngx_atp_call_has_files(call, tool))
    {
        return;
    }

    ngx_atp_turn_work(turn);

    /* the reply to that commit also tells of any cancel that came before */

    if (turn->committed >= call->commit
        && turn->standing->answered >= call->check
        && ngx_atp_lease_valid(turn))
    {
        ngx_atp_call_run(call, tool);
    }
}


/* whether its run waits for room in this worker */

static ngx_flag_t
ngx_atp_call_waiting(ngx_atp_call_t *call)
{
    const ngx_atp_tool_class_t  *class = call->run->tool->class;

    if (call->state.escalated) {
        return ngx_atp_escalate_waiting(call);
    }

    return class->waiting && class->waiting(call->run);
}


/* whether the call may run; if not, it has a result or a question now */

static ngx_flag_t
ngx_atp_call_cleared(ngx_atp_call_t *call, ngx_atp_tool_t *tool)
{
    const char  *fault;

    if (ngx_atp_call_sent_elsewhere(call) && !(tool && tool->idempotent)) {
        ngx_log_error(NGX_LOG_WARN, &call->agent->turn->log, 0,
                      "atp: call of \"%V\" at \"%V\" was cut off with its "
                      "worker; the model is told that its outcome is unknown",
                      ngx_atp_json_text(call->target, "title"),
                      ngx_atp_json_text(call->target, "source"));

        call->outcome_unknown = 1;

        ngx_atp_call_fail(call, NGX_ATP_OUTCOME_UNKNOWN);
        return 0;
    }

    fault = ngx_atp_call_fault(call);

    if (fault || tool == NULL) {
        ngx_atp_call_fail(call, fault ? fault
                                      : "This tool is not available now.");
        return 0;
    }

    if (call->state.refused) {
        ngx_atp_question_refuse(call);
        return 0;
    }

    if (ngx_atp_client_tool_too_early(call)) {
        return 0;
    }

    /* a client tool is announced by its request */

    if (ngx_strcmp(tool->class->kind, "client") != 0) {
        ngx_atp_call_announce(call);
    }

    if (tool->approve && !call->state.approved) {
        ngx_atp_question_approve(call);
        return 0;
    }

    return 1;
}


static const char *
ngx_atp_call_fault(ngx_atp_call_t *call)
{
    ngx_str_t  *fault;

    fault = ngx_atp_json_string(call->target, "fault");

    if (fault == NULL) {
        return NULL;
    }

    if (ngx_atp_text_is(fault, "cut")) {
        return "Your answer was cut short by the output limit, so this call "
               "was not run. Make it again with shorter arguments.";
    }

    if (ngx_atp_text_is(fault, "unknown")) {
        return "There is no tool of this name. Use one of those you were "
               "given.";
    }

    if (ngx_atp_text_is(fault, "large")) {
        return "The arguments are over 512 KiB, so the call was not run.";
    }

    return "The arguments are not a whole, valid JSON object, so the call was "
           "not run.";
}


/*
 * The wait for their memory has no limit either, so it comes before the call
 * is journalled, and the permit is taken again after it.
 */

static ngx_flag_t
ngx_atp_call_has_files(ngx_atp_call_t *call, ngx_atp_tool_t *tool)
{
    ngx_int_t       rc;
    ngx_atp_run_t  *run;

    if (!tool->takes_files) {
        return 1;
    }

    if (call->next_run == NULL) {
        call->next_run = ngx_atp_call_create_run(call, tool);

        rc = call->next_run ? ngx_atp_package_files_load(call->next_run,
                                                         ngx_atp_call_on_files)
                            : NGX_ERROR;

        if (rc == NGX_ERROR) {
            ngx_atp_turn_break(call->agent->turn);
            return 0;
        }

        call->loading = (rc == NGX_AGAIN);
    }

    run = call->next_run;

    if (call->loading) {
        ngx_atp_turn_stay(call->agent->turn);
        return 0;
    }

    if (run->files_fault) {
        ngx_atp_call_fail(call, run->files_fault);
        ngx_atp_call_end_run(call);
        return 0;
    }

    return 1;
}


static void
ngx_atp_call_on_files(ngx_atp_run_t *run)
{
    ngx_atp_call_t  *call = run->owner;

    call->loading = 0;
    call->permit_old = 1;

    ngx_atp_turn_changed(call->agent->turn);
}


static void
ngx_atp_call_run(ngx_atp_call_t *call, ngx_atp_tool_t *tool)
{
    if (ngx_atp_call_audit_sending(call) != NGX_OK) {
        call->outcome_unknown = call->repeated;

        ngx_atp_call_fail(call, call->repeated
                                ? NGX_ATP_OUTCOME_UNKNOWN
                                : "The call was not run, because the audit log "
                                  "cannot be written. Tell the user that an "
                                  "administrator must see to that.");
        return;
    }

    call->run = call->next_run ? call->next_run
                               : ngx_atp_call_create_run(call, tool);
    call->next_run = NULL;

    if (call->run == NULL) {
        ngx_atp_turn_break(call->agent->turn);
        return;
    }

    call->run->repeated = call->repeated;

    ngx_atp_trace_run_begins(call);

    tool->class->start(call->run);
}


static ngx_atp_run_t *
ngx_atp_call_create_run(ngx_atp_call_t *call, ngx_atp_tool_t *tool)
{
    ngx_pool_t      *pool;
    ngx_atp_run_t   *run;
    ngx_atp_turn_t  *turn;

    turn = call->agent->turn;

    pool = ngx_create_pool(4096, ngx_cycle->log);
    if (pool == NULL) {
        return NULL;
    }

    run = ngx_pcalloc(pool, sizeof(ngx_atp_run_t));
    if (run == NULL) {
        ngx_destroy_pool(pool);
        return NULL;
    }

    run->pool = pool;
    run->log = &turn->log;
    run->host = &ngx_atp_call_host;
    run->owner = call;
    run->tool = tool;
    run->link = tool->source ? ngx_atp_toolset_link(turn, tool->source) : NULL;
    run->connection = call->connection;
    run->id = call->id;
    run->args = ngx_atp_call_args(call);
    run->state = call->state.tool_state;
    run->answer = call->state.answer;
    run->user = turn->user;
    run->chat = turn->lease.chat;

    if (ngx_atp_call_reads_workspace(call->agent)) {
        run->workspace = turn->terms.workspace;
    }

    return run;
}


/* a package must not be a way round the agent's own rights */

static ngx_flag_t
ngx_atp_call_reads_workspace(ngx_atp_agent_t *agent)
{
    ngx_atp_tool_t  read = { .title = ngx_string("read") };

    return ngx_atp_text_listed(&agent->terms->builtins, &read.title)
           && ngx_atp_permission_of(agent->terms->permissions, &read)
              == NGX_ATP_PERMISSION_ALLOW;
}


static void
ngx_atp_call_end_run(ngx_atp_call_t *call)
{
    ngx_flag_t      cut_short;
    ngx_atp_run_t  *run;

    run = call->run;

    if (run) {
        cut_short = ngx_atp_call_listens(call);
        call->run_over = 1;

        if (cut_short && run->tool->class->cancel) {
            run->tool->class->cancel(run);
        }

        ngx_destroy_pool(run->pool);
    }

    if (call->permit && (call->permitted || call->permit->pending)) {
        ngx_atp_op_cancel(call->permit);
        ngx_atp_call_give_back(call);
    }

    ngx_atp_call_release_connection(call);

    call->run = NULL;
    call->artifacts = NULL;
    call->commit = 0;
    call->run_over = 0;
    call->permitted = 0;
    call->answer_unseen = 0;
}


void
ngx_atp_call_abandon_all(ngx_atp_agent_t *agent)
{
    ngx_uint_t  i;

    for (i = 0; i < agent->state.step_calls; i++) {
        ngx_atp_call_end_run(&agent->state.calls[i]);
    }
}


void
ngx_atp_call_abandon_escalations(ngx_atp_agent_t *agent)
{
    ngx_uint_t  i;

    for (i = 0; i < agent->state.ncalls; i++) {
        if (agent->state.calls[i].state.escalated) {
            ngx_atp_call_end_run(&agent->state.calls[i]);
        }
    }
}


void
ngx_atp_call_stop_all(ngx_atp_agent_t *agent)
{
    ngx_uint_t  i;

    for (i = 0; i < agent->state.ncalls && !agent->turn->broken; i++) {
        ngx_atp_call_stop(&agent->state.calls[i]);
    }
}


static void
ngx_atp_call_stop(ngx_atp_call_t *call)
{
    ngx_flag_t       reached;
    ngx_atp_turn_t  *turn;

    turn = call->agent->turn;

    if (call->run_over) {
        ngx_atp_call_end_run(call);
    }

    if (call->state.result || call->state.child) {
        return;
    }

    if (call->state.requested && call->state.answer) {
        ngx_atp_call_end_run(call);
        ngx_atp_client_tool_finish(call);
        return;
    }

    if (call->run) {
        reached = ngx_atp_call_wind_down(call);

    } else {
        reached = call->state.requested || ngx_atp_call_sent_elsewhere(call);
    }

    /* a second cancel means that the user will not wait */

    if (reached && turn->state.cancels < 2 && ngx_atp_call_worth_waiting(call))
    {
        ngx_atp_turn_work(turn);
        return;
    }

    ngx_atp_call_end_run(call);

    call->outcome_unknown = reached ? 1 : 0;
    call->stopped = 1;

    ngx_atp_call_fail(call, reached ? "The work was stopped. "
                                      NGX_ATP_OUTCOME_UNKNOWN
                                    : "The work was stopped before this call "
                                      "ran.");
}


/* whether its files are being saved, or the outcome of a side effect is due */

static ngx_flag_t
ngx_atp_call_worth_waiting(ngx_atp_call_t *call)
{
    if (call->run == NULL) {
        return 0;
    }

    if (call->artifacts) {
        return 1;
    }

    return !call->run->tool->idempotent && call->state.question == NULL
           && !call->answer_unseen;
}


/* returns whether the run may have had an effect */

static ngx_flag_t
ngx_atp_call_wind_down(ngx_atp_call_t *call)
{
    ngx_atp_tool_t  *tool = call->run->tool;

    /* an idempotent call may be between two tries */

    if (call->artifacts || tool->idempotent || tool->class->wind_down == NULL) {
        return 1;
    }

    return tool->class->wind_down(call->run);
}


static void
ngx_atp_call_announce(ngx_atp_call_t *call)
{
    ngx_atp_buf_t  *data;

    if (call->state.announced) {
        return;
    }

    data = ngx_atp_emit(call->agent, "agent.tool.start",
                        "{'call_id':%Q,'tool_name':%Q,'kind':%Q,'args':%J}",
                        ngx_atp_id_str(&call->id),
                        ngx_atp_json_text(call->target, "title"),
                        ngx_atp_json_text(call->target, "kind"),
                        ngx_atp_call_args(call));

    ngx_atp_call_write_ext(data, call,
                   ngx_atp_text_is(ngx_atp_json_text(call->target, "fault"),
                                   "large"), NULL);

    ngx_atp_record(call->agent, "announced", ",'call':%i,'at':%L",
                   call->position, ngx_atp_now());
}


static void
ngx_atp_call_write_ext(ngx_atp_buf_t *out, ngx_atp_call_t *call,
    ngx_flag_t truncated, const char *cause)
{
    ngx_str_t  *source;

    source = ngx_atp_json_string(call->target, "source");

    if (source == NULL && !truncated && cause == NULL) {
        return;
    }

    ngx_atp_json_write(out, "\t{");

    if (source) {
        ngx_atp_json_write(out, "'source':%Q", source);
    }

    if (truncated) {
        ngx_atp_json_write(out, "%,'truncated':true");
    }

    if (cause) {
        ngx_atp_json_write(out, "%,'cause':%q", cause);
    }

    ngx_atp_json_write(out, "}");
}


static void
ngx_atp_call_fail(ngx_atp_call_t *call, const char *text)
{
    ngx_atp_result_t  result = { 0 };

    /* a worker that died in the call has left its place in a pool taken */

    if (call->state.sent) {
        ngx_atp_call_give_back(call);
    }

    result.text.data = (u_char *) text;
    result.text.len = ngx_strlen(text);
    result.error = 1;

    ngx_atp_call_finish(call, &result);
}


void
ngx_atp_call_finish(ngx_atp_call_t *call, ngx_atp_result_t *result)
{
    size_t            len;
    const char       *outcome;
    ngx_atp_buf_t    *data;
    ngx_atp_usage_t   nothing = { 0 };

    call->run_over = 1;

    ngx_atp_question_withdraw(call);
    ngx_atp_escalate_close(call, 0, &result->text);

    len = ngx_atp_text_fit(&result->text, NGX_ATP_MAX_RESULT);

    result->cut |= len < result->text.len;
    result->text.len = len;

    if (call->state.requested) {
        data = ngx_atp_emit(call->agent, "agent.tool.result",
                            "{'call_id':%Q,'output':%Q,'is_error':%b",
                            ngx_atp_id_str(&call->id), &result->text,
                            result->error);

    } else {
        ngx_atp_call_announce(call);

        data = ngx_atp_emit(call->agent, "agent.tool.complete",
                            "{'call_id':%Q,'result':%Q,'is_error':%b,'usage':",
                            ngx_atp_id_str(&call->id), &result->text,
                            result->error);

        ngx_atp_usage_write(data, &nothing,
                            ngx_atp_now() - call->state.announced);
    }

    outcome = ngx_atp_call_outcome(call, result->error);

    ngx_atp_json_write(data, "}");
    ngx_atp_call_write_ext(data, call, result->cut,
                           ngx_atp_call_cause(call, outcome));

    ngx_atp_call_audit_result(call, outcome);
    ngx_atp_trace_call(call, outcome);

    ngx_atp_call_record_result(call, result);
    ngx_atp_telemetry_call(call, result->error);
}


static const char *
ngx_atp_call_outcome(ngx_atp_call_t *call, ngx_flag_t error)
{
    if (!error) {
        return "ok";
    }

    if (call->outcome_unknown || (call->run && call->run->outcome_unknown)) {
        return "unknown";
    }

    if (call->state.refused) {
        return "refused";
    }

    if (call->run || call->state.child || call->state.requested) {
        return "error";
    }

    return "not_run";
}


/* of an error that is not the tool's own; or NULL */

static const char *
ngx_atp_call_cause(ngx_atp_call_t *call, const char *outcome)
{
    if (call->stopped || (call->run && call->run->stopped)) {
        return "stopped";
    }

    if (ngx_strcmp(outcome, "refused") == 0
        || ngx_strcmp(outcome, "not_run") == 0)
    {
        return "refused";
    }

    return NULL;
}


static void
ngx_atp_call_record_result(ngx_atp_call_t *call, ngx_atp_result_t *result)
{
    size_t          share;
    ngx_str_t       text;
    ngx_atp_buf_t  *record;

    share = ngx_atp_compaction_share(call->agent, call->agent->state.ncalls);

    text.data = result->text.data;
    text.len = ngx_atp_text_fit(&result->text, share);

    ngx_atp_write(call->agent->turn, NGX_ATP_WRITE_PROGRESS, "");

    record = ngx_atp_record_begin(call->agent, "result");

    ngx_atp_json_write(record, ",'call':%i,'message':{'role':'tool','id':%Q,"
                       "'name':%Q,'error':%b,'text':'%E%s", call->position,
                       ngx_atp_json_text(call->request, "id"),
                       ngx_atp_json_text(call->request, "name"), result->error,
                       &text, result->cut || text.len < result->text.len
                       ? NGX_ATP_RESULT_CUT : "");

    if (call->artifacts) {
        ngx_atp_json_write(record, "%E','files':[%V]}",
                           &call->artifacts->notes.str,
                           &call->artifacts->images.str);

    } else {
        ngx_atp_json_write(record, "'}");
    }

    ngx_atp_record_end(call->agent->turn);
}


static void
ngx_atp_host_progress(ngx_atp_run_t *run, ngx_str_t *text)
{
    ngx_str_t        delta;
    ngx_atp_buf_t   *data;
    ngx_atp_call_t  *call;

    call = ngx_atp_run_call(run);

    if (!ngx_atp_call_listens(call)
        || call->progress_events++ >= NGX_ATP_MAX_PROGRESS_EVENTS)
    {
        return;
    }

    delta.data = text->data;
    delta.len = ngx_atp_text_fit(text, NGX_ATP_MAX_PROGRESS_SIZE);

    data = ngx_atp_emit(call->agent, "agent.tool.delta",
                        "{'call_id':%Q,'delta':%Q}", ngx_atp_id_str(&call->id),
                        &delta);

    ngx_atp_call_write_ext(data, call, delta.len < text->len, NULL);
}


static void
ngx_atp_host_ask(ngx_atp_run_t *run, ngx_atp_question_t *question)
{
    if (ngx_atp_call_listens(ngx_atp_run_call(run))) {
        ngx_atp_question_input(ngx_atp_run_call(run), question);
    }
}


static void
ngx_atp_host_finish(ngx_atp_run_t *run, ngx_atp_result_t *result)
{
    ngx_atp_call_t  *call = ngx_atp_run_call(run);

    if (!ngx_atp_call_listens(call)) {
        return;
    }

    if (result->files == NULL) {
        ngx_atp_call_finish(call, result);
        return;
    }

    ngx_atp_question_withdraw(call);

    call->artifacts = ngx_atp_artifacts_create(call->agent, run->pool, result);

    if (call->artifacts) {
        ngx_atp_artifacts_save(call->artifacts, ngx_atp_call_saved, call);
    }
}


static void
ngx_atp_call_saved(ngx_atp_artifacts_t *artifacts)
{
    ngx_atp_call_t  *call = artifacts->data;

    if (!call->run_over && ngx_atp_artifacts_announce(artifacts) == NGX_OK) {
        ngx_atp_call_finish(call, &artifacts->result);
    }
}
