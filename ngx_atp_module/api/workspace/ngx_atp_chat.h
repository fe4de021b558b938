
/*
 * The chat that a path of the form /workspaces/{w}/chats/{id} names.
 */


#ifndef _NGX_ATP_CHAT_H_INCLUDED_
#define _NGX_ATP_CHAT_H_INCLUDED_


#include "api/ngx_atp_request.h"


/* sets "rq->chat", once it is known to be the user's and served here */
void ngx_atp_chat_open(ngx_atp_request_t *rq, ngx_atp_handler_pt next);

/* appends the chat to the reply, without the braces */
void ngx_atp_chat_write_members(ngx_atp_request_t *rq,
    const ngx_atp_chat_t *chat);

/* a chat with a running turn or a schedule is not deleted */
void ngx_atp_chat_refuse_busy(ngx_atp_request_t *rq, ngx_flag_t running);


#endif /* _NGX_ATP_CHAT_H_INCLUDED_ */
