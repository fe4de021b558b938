
/*
 * The built-in "escalate".  The orchestrator may itself be waiting for the
 * member, so it decides in a request of its own, beside its steps.
 */


#ifndef _NGX_ATP_ESCALATE_H_INCLUDED_
#define _NGX_ATP_ESCALATE_H_INCLUDED_


#include "turn/ngx_atp_turn.h"


/* announces the decision, if the call is an escalation that has none yet */
void ngx_atp_escalate_close(ngx_atp_call_t *call, ngx_flag_t approve,
    const ngx_str_t *reason);

/* whether the query for a running escalation waits for room in this worker */
ngx_flag_t ngx_atp_escalate_waiting(ngx_atp_call_t *call);


#endif /* _NGX_ATP_ESCALATE_H_INCLUDED_ */
