
#include "turn/call/ngx_atp_escalate.h"
#include "turn/agent/ngx_atp_agent.h"
#include "turn/agent/ngx_atp_query.h"
#include "turn/agent/ngx_atp_step.h"
#include "turn/call/ngx_atp_builtin.h"
#include "turn/call/ngx_atp_call.h"
#include "turn/call/ngx_atp_call_audit.h"
#include "turn/call/ngx_atp_question.h"
#include "turn/ngx_atp_journal.h"


#define NGX_ATP_ESCALATION_PART  8192


static ngx_int_t ngx_atp_escalate_offer(ngx_atp_agent_t *agent,
    ngx_atp_tool_t *tool);
static void ngx_atp_escalate_start(ngx_atp_run_t *run);
static ngx_int_t ngx_atp_escalate_ask(ngx_atp_run_t *run);
static ngx_int_t ngx_atp_escalate_add_function(ngx_atp_query_t *query);
static void ngx_atp_escalate_cleanup(void *data);
static void ngx_atp_escalate_decided(ngx_atp_query_t *query);
static void ngx_atp_escalate_finish(ngx_atp_run_t *run, ngx_flag_t approve,
    ngx_str_t reason);


const ngx_atp_builtin_t  ngx_atp_escalate_tool = {
    "escalate",
    "Puts a yes-or-no decision that is not yours to make to the leader of the "
    "team, who may ask the user.",
    "{'type':'object','properties':{"
    "'reason':{'type':'string','minLength':1,'description':'What you want to "
    "do, and why it needs a decision.'},"
    "'tool_name':{'type':'string','maxLength':128,'description':'The tool that "
    "you would call, if any.'},"
    "'args':{'type':'object','description':'Its arguments.'}},"
    "'required':['reason']}",
    "server",
    ngx_atp_escalate_start,
    ngx_atp_escalate_offer
};


static ngx_int_t
ngx_atp_escalate_offer(ngx_atp_agent_t *agent, ngx_atp_tool_t *tool)
{
    return agent->parent && ngx_atp_builtin_enabled(agent, tool) ? NGX_OK
                                                                 : NGX_DECLINED;
}


static void
ngx_atp_escalate_start(ngx_atp_run_t *run)
{
    ngx_str_t        *action, reason;
    ngx_atp_id_t      id;
    ngx_atp_call_t   *call;
    ngx_atp_agent_t  *member;

    call = ngx_atp_run_call(run);
    member = call->agent;

    if (run->answer) {
        action = ngx_atp_json_text(run->answer, "action");
        reason = *ngx_atp_json_text(run->answer, "reason");

        if (ngx_atp_text_is(action, "expire")) {
            ngx_str_set(&reason, "The user did not answer in time.");
        }

        ngx_atp_escalate_finish(run, ngx_atp_text_is(action, "accept"), reason);
        return;
    }

    if (!call->state.escalated) {
        ngx_atp_record(member, "escalation", ",'call':%i,'open':true",
                       call->position);

        ngx_atp_agent_id(member, &id);

        ngx_atp_emit(member, "agent.escalate",
                     "{'escalation_id':%Q,'agent_id':%Q,'reason':%Q,"
                     "'tool_name':%Q,'args':{%M}}", ngx_atp_id_str(&run->id),
                     ngx_atp_id_str(&id),
                     ngx_atp_json_text(run->args, "reason"),
                     ngx_atp_json_text(run->args, "tool_name"),
                     ngx_atp_json_get(run->args, "args"));
    }

    if (ngx_atp_escalate_ask(run) != NGX_OK) {
        ngx_atp_turn_break(member->turn);
    }
}


static ngx_int_t
ngx_atp_escalate_ask(ngx_atp_run_t *run)
{
    ngx_str_t           *system, *request, input;
    ngx_atp_agent_t     *member, *root;
    ngx_atp_query_t     *query;
    ngx_pool_cleanup_t  *cln;

    member = ngx_atp_run_call(run)->agent;
    root = member->turn->root;

    system = ngx_atp_step_system(root, run->pool);
    request = ngx_atp_json_format(run->pool, "%J", run->args);
    cln = ngx_pool_cleanup_add(run->pool, 0);

    if (system == NULL || request == NULL || cln == NULL) {
        return NGX_ERROR;
    }

    query = ngx_atp_query_create(root, ngx_atp_agent_model(root),
                                 ngx_atp_escalate_decided, run);
    if (query == NULL) {
        return NGX_ERROR;
    }

    run->data = query;

    cln->handler = ngx_atp_escalate_cleanup;
    cln->data = run;

    input = root->turn->terms.request.input;
    input.len = ngx_atp_text_fit(&input, NGX_ATP_ESCALATION_PART);
    request->len = ngx_atp_text_fit(request, NGX_ATP_ESCALATION_PART);

    ngx_atp_query_compose(query, system,
                          "The user asked:\\n\\n%E\\n\\nYour team member %E, "
                          "at work on \\'%E\\', needs a decision:\\n\\n%E\\n"
                          "\\nAnswer by calling the tool \\'decide\\'.", &input,
                          &member->terms->name,
                          member->title, request);

    if (ngx_atp_escalate_add_function(query) != NGX_OK) {
        return NGX_ERROR;
    }

    ngx_atp_query_start(query);

    return NGX_OK;
}


ngx_flag_t
ngx_atp_escalate_waiting(ngx_atp_call_t *call)
{
    ngx_atp_query_t  *query = call->run->data;

    return query && ngx_atp_query_waiting(query);
}


static ngx_int_t
ngx_atp_escalate_add_function(ngx_atp_query_t *query)
{
    ngx_atp_function_t  *decide;

    static ngx_str_t  schema = ngx_string(
        "{\"type\":\"object\",\"properties\":{\"decision\":{\"type\":"
        "\"string\",\"enum\":[\"approve\",\"deny\",\"ask_user\"]},\"reason\":"
        "{\"type\":\"string\"}},\"required\":[\"decision\",\"reason\"]}");

    decide = ngx_palloc(query->pool, sizeof(ngx_atp_function_t));
    query->prompt.functions = ngx_palloc(query->pool, sizeof(void *));

    if (decide == NULL || query->prompt.functions == NULL) {
        return NGX_ERROR;
    }

    ngx_str_set(&decide->name, "decide");
    ngx_str_set(&decide->description, "Approves or denies the request of a "
                "member, or leaves it to the user.");

    decide->parameters = ngx_atp_json_parse(query->pool, &schema, 0, NULL);

    query->prompt.functions[query->prompt.nfunctions++] = decide;

    return decide->parameters ? NGX_OK : NGX_ERROR;
}


static void
ngx_atp_escalate_cleanup(void *data)
{
    ngx_atp_run_t    *run;
    ngx_atp_query_t  *query;

    run = data;
    query = run->data;
    run->data = NULL;

    ngx_atp_query_destroy(&query);
}


static void
ngx_atp_escalate_decided(ngx_atp_query_t *query)
{
    ngx_str_t       *decision;
    ngx_array_t     *calls;
    ngx_atp_run_t   *run;
    ngx_atp_json_t  *verdict;

    run = query->data;

    calls = query->failure ? NULL : query->attempt->answer.calls;
    verdict = NULL;

    if (calls && calls->nelts) {
        verdict = ((ngx_atp_model_call_t *) calls->elts)->arguments;
    }

    decision = ngx_atp_json_text(verdict, "decision");

    if (ngx_atp_text_is(decision, "approve")
        || ngx_atp_text_is(decision, "deny"))
    {
        ngx_atp_call_audit_decision(ngx_atp_run_call(run),
                                    ngx_atp_text_is(decision, "approve"));
        ngx_atp_escalate_finish(run, ngx_atp_text_is(decision, "approve"),
                                *ngx_atp_json_text(verdict, "reason"));

    } else {
        /* whatever is not a clear decision is the user's to make */

        ngx_atp_question_escalate(ngx_atp_run_call(run),
                                  ngx_atp_json_text(run->args, "tool_name"),
                                  ngx_atp_json_get(run->args, "args"),
                                  ngx_atp_json_text(run->args, "reason"));
    }

    ngx_atp_escalate_cleanup(run);
}


static void
ngx_atp_escalate_finish(ngx_atp_run_t *run, ngx_flag_t approve,
    ngx_str_t reason)
{
    reason.len = ngx_atp_text_fit(&reason, NGX_ATP_ESCALATION_PART);

    ngx_atp_escalate_close(ngx_atp_run_call(run), approve, &reason);

    ngx_atp_run_succeed(run, "%s %V", approve ? "Approved." : "Denied.",
                        &reason);
}


void
ngx_atp_escalate_close(ngx_atp_call_t *call, ngx_flag_t approve,
    const ngx_str_t *reason)
{
    if (!call->state.escalated) {
        return;
    }

    ngx_atp_emit(call->agent->turn->root, "agent.escalation.result",
                 "{'escalation_id':%Q,'approve':%b,'reason':%Q}",
                 ngx_atp_id_str(&call->id), approve, reason);

    ngx_atp_record(call->agent, "escalation", ",'call':%i", call->position);
}
