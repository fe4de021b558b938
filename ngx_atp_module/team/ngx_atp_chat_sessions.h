
/*
 * Ending the MCP sessions of a chat that has been deleted, in the name of its
 * user and with that user's settings.
 */


#ifndef _NGX_ATP_CHAT_SESSIONS_H_INCLUDED_
#define _NGX_ATP_CHAT_SESSIONS_H_INCLUDED_


/* among a chat's sessions, {"user","groups"}; no source can have this name */
#define NGX_ATP_SESSION_CALLER  ":caller"


void ngx_atp_chat_sessions_init_worker(void);


#endif /* _NGX_ATP_CHAT_SESSIONS_H_INCLUDED_ */
