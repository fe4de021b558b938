
/*
 * The way of a tool call from the model's answer to its result: announced,
 * approved, journalled as sent, run, and recorded.
 */


#ifndef _NGX_ATP_CALL_H_INCLUDED_
#define _NGX_ATP_CALL_H_INCLUDED_


#include "turn/ngx_atp_turn.h"


#define ngx_atp_call_args(call)  ngx_atp_json_get((call)->request, "arguments")

#define ngx_atp_run_call(run)    ((ngx_atp_call_t *) (run)->owner)


/* these work on the calls of the agent's latest step */

void ngx_atp_call_advance_all(ngx_atp_agent_t *agent);

/* gives each a result, but waits for a sent call that has side effects */
void ngx_atp_call_stop_all(ngx_atp_agent_t *agent);

/* ends their runs and records nothing */
void ngx_atp_call_abandon_all(ngx_atp_agent_t *agent);

/* the same, for those that are asking a model */
void ngx_atp_call_abandon_escalations(ngx_atp_agent_t *agent);

void ngx_atp_call_finish(ngx_atp_call_t *call, ngx_atp_result_t *result);


#endif /* _NGX_ATP_CALL_H_INCLUDED_ */
