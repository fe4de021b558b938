
/*
 * Telling an MCP server that a session is over, so that it can free what it
 * keeps for it.  Nobody waits for the answer, and nothing is sent twice.
 */


#ifndef _NGX_ATP_SESSION_END_H_INCLUDED_
#define _NGX_ATP_SESSION_END_H_INCLUDED_


#include "tool/ngx_atp_tool.h"


/*
 * Ends "link->session", if it has an id.  The link may go at once.  A worker
 * that is shutting down stays for the answer, for at most "timeout".
 */
void ngx_atp_session_end(ngx_atp_link_t *link, ngx_msec_t timeout);

/* whether so many are under way that more had better wait */
ngx_flag_t ngx_atp_session_end_crowded(void);

void ngx_atp_session_end_exit_worker(void);


#endif /* _NGX_ATP_SESSION_END_H_INCLUDED_ */
