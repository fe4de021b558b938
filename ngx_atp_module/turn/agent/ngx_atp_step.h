
/*
 * One step of an agent: its model is asked, and the whole answer enters the
 * context, with the calls that it holds.
 */


#ifndef _NGX_ATP_STEP_H_INCLUDED_
#define _NGX_ATP_STEP_H_INCLUDED_


#include "turn/ngx_atp_turn.h"


/* within an advance; it may first have to wait, or to compact */
void ngx_atp_step_start(ngx_atp_agent_t *agent);

/* ends the request in flight; the text that was shown stands */
void ngx_atp_step_stop(ngx_atp_agent_t *agent);

/* the agent's prompt with the rules; NULL if memory ran out */
ngx_str_t *ngx_atp_step_system(ngx_atp_agent_t *agent, ngx_pool_t *pool);


#endif /* _NGX_ATP_STEP_H_INCLUDED_ */
