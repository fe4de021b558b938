
/*
 * Delegation: starting a child, checking its result, and telling its parent.
 */


#ifndef _NGX_ATP_DELEGATE_H_INCLUDED_
#define _NGX_ATP_DELEGATE_H_INCLUDED_


#include "turn/ngx_atp_turn.h"


/* whether one of its ancestors has failed */
ngx_flag_t ngx_atp_delegate_disowned(ngx_atp_agent_t *agent);

/* NGX_AGAIN: the answer misses its schema, and the child is asked again */
ngx_int_t ngx_atp_delegate_check_result(ngx_atp_agent_t *child);

/* gives the parent the result of a child that is done */
void ngx_atp_delegate_report(ngx_atp_agent_t *child);


#endif /* _NGX_ATP_DELEGATE_H_INCLUDED_ */
