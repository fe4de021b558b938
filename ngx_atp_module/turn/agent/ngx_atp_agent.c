
#include "turn/agent/ngx_atp_agent.h"
#include "turn/context/ngx_atp_context.h"
#include "turn/agent/ngx_atp_query.h"
#include "turn/agent/ngx_atp_step.h"
#include "turn/call/ngx_atp_call.h"
#include "turn/call/ngx_atp_delegate.h"
#include "turn/ngx_atp_journal.h"
#include "turn/ngx_atp_meter.h"
#include "turn/ngx_atp_trace.h"
#include "turn/repair/ngx_atp_shown.h"


#define NGX_ATP_SUMMARY_SIZE  1000


static void ngx_atp_agent_retire(ngx_atp_agent_t *agent);
static const char *ngx_atp_agent_status(ngx_atp_agent_t *agent);


void
ngx_atp_agent_id(ngx_atp_agent_t *agent, ngx_atp_id_t *id)
{
    ngx_atp_id_numbered(id, "ag_", ngx_atp_id_ulid(&agent->turn->id),
                        agent->number);
}


ngx_atp_model_conf_t *
ngx_atp_agent_model(ngx_atp_agent_t *agent)
{
    return ngx_atp_query_model(agent, &agent->terms->model);
}


int64_t
ngx_atp_agent_tokens(ngx_atp_agent_t *agent)
{
    ngx_atp_prompt_t  prompt = { 0 };

    prompt.messages = agent->state.context.elts;
    prompt.nmessages = agent->state.context.nelts;

    return ngx_atp_context_tokens(&prompt);
}


void
ngx_atp_agent_announce(ngx_atp_agent_t *agent)
{
    ngx_atp_id_t  parent;

    if (agent->parent) {
        ngx_atp_agent_id(agent->parent, &parent);
    }

    ngx_atp_emit(agent, "agent.started",
                 "{'name':%Q,'role':%q,'model':%Q,'parent_id':%Q}",
                 &agent->terms->name,
                 agent->parent ? "member" : "orchestrator",
                 &ngx_atp_agent_model(agent)->name,
                 agent->parent ? ngx_atp_id_str(&parent) : NULL);
}


void
ngx_atp_agent_advance(ngx_atp_agent_t *agent)
{
    if (agent->state.done || agent->turn->broken) {
        return;
    }

    if (agent->state.failure) {
        if (agent->parent && ngx_atp_agent_stop(agent) == NGX_OK) {
            ngx_atp_agent_retire(agent);
        }

        return;
    }

    /* if an ancestor has failed, that ancestor stops this agent */

    if (ngx_atp_delegate_disowned(agent)) {
        return;
    }

    ngx_atp_call_advance_all(agent);

    if (agent->state.ncalls) {
        return;
    }

    if (agent->query && ngx_atp_query_waiting(agent->query)) {
        ngx_atp_turn_stay(agent->turn);
        return;
    }

    if (agent->query) {
        ngx_atp_turn_work(agent->turn);
        return;
    }

    if (agent->state.finish == NULL || agent->state.notes.nelts) {
        ngx_atp_step_start(agent);
        return;
    }

    if (agent->state.working_children) {
        return;
    }

    if (agent->parent == NULL) {
        ngx_atp_turn_end(agent->turn);

    } else if (ngx_atp_delegate_check_result(agent) == NGX_OK) {
        ngx_atp_agent_retire(agent);
    }
}


void
ngx_atp_agent_note(ngx_atp_agent_t *agent, const char *fmt, ...)
{
    va_list         args;
    ngx_atp_buf_t  *record;

    record = ngx_atp_record_begin(agent, "note");

    ngx_atp_json_write(record, ",'message':{'role':'user','text':'");

    va_start(args, fmt);
    ngx_atp_json_vwrite(record, fmt, args);
    va_end(args);

    ngx_atp_json_write(record, "'}");
    ngx_atp_record_end(agent->turn);
}


void
ngx_atp_agent_retract(ngx_atp_agent_t *agent, const char *code,
    ngx_uint_t tries_left, ngx_msec_t pause)
{
    if (!agent->state.unfinished) {
        return;
    }

    if (agent->query) {
        ngx_atp_shown_keep(agent->query);
    }

    ngx_atp_agent_take_back_text(agent, code, tries_left, pause);
    ngx_atp_record(agent, "retracted", "");
}


void
ngx_atp_agent_take_back_text(ngx_atp_agent_t *agent, const char *code,
    ngx_uint_t tries_left, ngx_msec_t pause)
{
    ngx_str_t  *text, *shown;

    text = &agent->state.text.str;
    shown = &agent->state.shown;

    ngx_atp_emit(agent, "agent.retry", "{'attempt':%i,'max_attempts':%i,"
                 "'delay_ms':%L,'code':%q,'text':'%E%s%E'}",
                 agent->state.attempts + 1,
                 agent->state.attempts + ngx_max(tries_left, 1),
                 (int64_t) pause, code, text,
                 text->len && shown->len ? "\\n\\n" : "", shown);
}


void
ngx_atp_agent_fail(ngx_atp_agent_t *agent, ngx_atp_failure_e failure)
{
    /* a spent budget stops every agent, so the whole turn fails */

    if (failure == NGX_ATP_FAILURE_BUDGET_SPENT) {
        agent = agent->turn->root;
    }

    if (agent->state.failure == NULL) {
        ngx_atp_agent_record_failure(agent, failure);
    }
}


void
ngx_atp_agent_record_failure(ngx_atp_agent_t *agent, ngx_atp_failure_e failure)
{
    ngx_atp_buf_t   *record;
    ngx_atp_turn_t  *turn;

    turn = agent->turn;

    /* the label has the name escaped, as a user may have chosen it */

    ngx_log_error(NGX_LOG_ERR, &turn->log, 0,
                  "atp: agent \"%V\" fails with %s; %s", &agent->label,
                  ngx_atp_failure_code(failure),
                  agent->parent ? "its parent is told" : "the turn ends");

    record = ngx_atp_record_begin(agent, "failure");

    ngx_atp_json_write(record, ",'failure':");
    ngx_atp_failure_write(record, failure,
                          agent->broke_off
                          || failure == NGX_ATP_FAILURE_INTERRUPTED
                          ? &turn->terms.request.input : NULL,
                          ngx_atp_now());
    ngx_atp_record_end(turn);
}


ngx_int_t
ngx_atp_agent_stop(ngx_atp_agent_t *agent)
{
    ngx_uint_t        i;
    ngx_atp_turn_t   *turn;
    ngx_atp_agent_t  *child;

    turn = agent->turn;

    if (!ngx_atp_shown_ready(agent)) {
        return NGX_AGAIN;
    }

    ngx_atp_step_stop(agent);

    for (i = agent->number + 1;
         i < turn->state.agents.nelts && agent->state.working_children;
         i++)
    {
        child = ngx_atp_turn_agent(turn, i);

        if (child->parent == agent && !child->state.done
            && ngx_atp_agent_stop(child) == NGX_OK)
        {
            ngx_atp_agent_retire(child);
        }
    }

    ngx_atp_call_stop_all(agent);

    if (agent->state.ncalls || agent->state.working_children) {
        return NGX_AGAIN;
    }

    return NGX_OK;
}


static void
ngx_atp_agent_retire(ngx_atp_agent_t *agent)
{
    ngx_uint_t        i;
    ngx_atp_json_t  **notes;

    ngx_atp_call_abandon_all(agent);
    ngx_atp_agent_close(agent);
    ngx_atp_trace_agent(agent);
    ngx_atp_record(agent, "done", "");
    ngx_atp_delegate_report(agent);

    /* steers that it never read go to its parent */

    notes = agent->state.notes.elts;

    for (i = 0; i < agent->state.notes.nelts; i++) {
        if (ngx_atp_json_flag(notes[i], "steer", 0)) {
            ngx_atp_record(agent->parent, "note", ",'message':%J", notes[i]);
            ngx_atp_agent_tell_forwarded(agent, agent->parent);
        }
    }
}


void
ngx_atp_agent_tell_forwarded(ngx_atp_agent_t *member, ngx_atp_agent_t *reader)
{
    ngx_atp_id_t  from, to;

    ngx_atp_agent_id(member, &from);
    ngx_atp_agent_id(reader, &to);

    ngx_atp_emit_turn(member->turn, "turn.steer.forwarded",
                      "{'from_agent_id':%Q,'to_agent_id':%Q}",
                      ngx_atp_id_str(&from), ngx_atp_id_str(&to));
}


void
ngx_atp_agent_close(ngx_atp_agent_t *agent)
{
    int64_t         duration;
    ngx_str_t       summary;
    ngx_atp_buf_t  *data;

    /* sent even if empty, to correct a client that ignores agent.retry */

    ngx_atp_emit(agent, "agent.text.done", "{'text':%Q}",
                 &agent->state.text.str);

    summary = *agent->state.last_text;

    if (agent->state.failure) {
        summary = *ngx_atp_json_text(agent->state.failure, "message");
    }

    if (agent->state.failure && agent->parent) {
        ngx_atp_emit(agent, "agent.failed", "{'code':%Q,'message':%Q}",
                     ngx_atp_json_text(agent->state.failure, "code"), &summary);
    }

    summary.len = ngx_atp_text_fit(&summary, NGX_ATP_SUMMARY_SIZE);
    duration = ngx_max(ngx_atp_now() - agent->state.started, 0);

    data = ngx_atp_emit(agent, "agent.done",
                        "{'status':%q,'summary':%Q,'duration_ms':%L,'usage':",
                        ngx_atp_agent_status(agent), &summary, duration);

    ngx_atp_usage_write(data, &agent->state.usage, duration);
    ngx_atp_json_write(data, "}\t{'model':%Q}",
                       ngx_atp_agent_last_model(agent));
}


static const char *
ngx_atp_agent_status(ngx_atp_agent_t *agent)
{
    if (agent->turn->state.cancels || ngx_atp_delegate_disowned(agent)) {
        return "cancelled";
    }

    return agent->state.failure ? "failed" : "completed";
}
