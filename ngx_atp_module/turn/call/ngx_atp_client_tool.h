
/*
 * Tools that the client runs: a signed request goes out as an event, and the
 * output comes back through the inbox.
 */


#ifndef _NGX_ATP_CLIENT_TOOL_H_INCLUDED_
#define _NGX_ATP_CLIENT_TOOL_H_INCLUDED_


#include "turn/ngx_atp_turn.h"


ngx_int_t ngx_atp_client_tool_add_all(ngx_atp_agent_t *agent);

/* the request's own; they come last, so that every other keeps its name */
ngx_int_t ngx_atp_client_tool_add_declared(ngx_atp_agent_t *agent);

/*
 * A client that declares tools stops reading to run them.  So it is asked once
 * the step's other calls are done, and is told which request is the last.
 */
ngx_flag_t ngx_atp_client_tool_too_early(ngx_atp_call_t *call);
ngx_uint_t ngx_atp_client_tool_remaining(ngx_atp_call_t *call);

/* gives a call whose request has been answered its result */
void ngx_atp_client_tool_finish(ngx_atp_call_t *call);


#endif /* _NGX_ATP_CLIENT_TOOL_H_INCLUDED_ */
