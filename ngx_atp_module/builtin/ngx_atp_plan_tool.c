
/*
 * The built-in "plan".
 */


#include "turn/call/ngx_atp_builtin.h"
#include "turn/call/ngx_atp_call.h"
#include "turn/ngx_atp_journal.h"


static void ngx_atp_plan_start(ngx_atp_run_t *run);
static void ngx_atp_plan_write_step(ngx_atp_buf_t *list,
    const ngx_atp_json_t *step, const char **separator);


const ngx_atp_builtin_t  ngx_atp_plan_tool = {
    "plan",
    "Shows the user your plan. Call it before work of several steps, and "
    "again when the plan changes.",
    "{'type':'object','properties':{'plan':{'type':'string','description':"
    "'The whole plan, as a short Markdown list.'}},'required':['plan']}",
    "server",
    ngx_atp_plan_start,
    NULL
};


static void
ngx_atp_plan_start(ngx_atp_run_t *run)
{
    ngx_str_t        *plan;
    const char       *separator;
    ngx_atp_buf_t     list;
    ngx_atp_json_t   *given, *steps, *step;
    ngx_atp_agent_t  *agent;

    agent = ngx_atp_run_call(run)->agent;
    plan = ngx_atp_json_text(run->args, "plan");
    given = ngx_atp_json_get(ngx_atp_call_args(ngx_atp_run_call(run)), "plan");

    /* a number will do as a path or a query, but is no plan */

    if (ngx_atp_json_is(given, NGX_ATP_JSON_NUMBER|NGX_ATP_JSON_BOOLEAN)) {
        ngx_atp_run_fail(run, "The plan must be a string of steps.");
        return;
    }

    /* many models give a list of steps, which has become its JSON by now */

    steps = ngx_atp_json_parse(run->pool, plan, 0, NULL);

    ngx_atp_buf_init(&list, run->pool, 4 * plan->len);

    ngx_atp_json_each(step, steps) {
        separator = list.str.len ? "\n- " : "- ";
        ngx_atp_plan_write_step(&list, step, &separator);
    }

    if (list.failed) {
        ngx_atp_turn_break(agent->turn);
        return;
    }

    ngx_atp_emit(agent, "agent.plan", "{'plan':%Q}",
                 list.str.len ? &list.str : plan);

    ngx_atp_run_succeed(run, "The user sees the plan. Go on.");
}


/* a step is a string, or an object such as {"step": ..., "status": ...} */

static void
ngx_atp_plan_write_step(ngx_atp_buf_t *list, const ngx_atp_json_t *step,
    const char **separator)
{
    const ngx_atp_json_t  *member;

    if (ngx_atp_json_is(step, NGX_ATP_JSON_STRING|NGX_ATP_JSON_NUMBER)) {
        ngx_atp_json_write(list, "%s%V", *separator, &step->text);
        *separator = ": ";
    }

    ngx_atp_json_each(member, step) {
        ngx_atp_plan_write_step(list, member, separator);
    }
}
