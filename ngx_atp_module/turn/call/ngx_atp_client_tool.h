
/*
 * Tools that the client runs: a signed request goes out as an event, and the
 * output comes back through the inbox.
 */


#ifndef _NGX_ATP_CLIENT_TOOL_H_INCLUDED_
#define _NGX_ATP_CLIENT_TOOL_H_INCLUDED_


#include "turn/ngx_atp_turn.h"


ngx_int_t ngx_atp_client_tool_add_all(ngx_atp_agent_t *agent);

/* gives a call whose request has been answered its result */
void ngx_atp_client_tool_finish(ngx_atp_call_t *call);


#endif /* _NGX_ATP_CLIENT_TOOL_H_INCLUDED_ */
