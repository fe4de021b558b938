
/*
 * The built-in "plan".
 */


#include "turn/call/ngx_atp_builtin.h"
#include "turn/call/ngx_atp_call.h"
#include "turn/ngx_atp_journal.h"


static void ngx_atp_plan_start(ngx_atp_run_t *run);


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
    ngx_atp_emit(ngx_atp_run_call(run)->agent, "agent.plan", "{'plan':%Q}",
                 ngx_atp_json_text(run->args, "plan"));

    ngx_atp_run_succeed(run, "The user sees the plan. Go on.");
}
