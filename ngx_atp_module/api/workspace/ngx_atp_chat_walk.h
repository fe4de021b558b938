
/*
 * Visiting each chat of "rq->workspace_id", newest first.  Chats live under
 * different hash tags, so a page of them is read side by side.
 */


#ifndef _NGX_ATP_CHAT_WALK_H_INCLUDED_
#define _NGX_ATP_CHAT_WALK_H_INCLUDED_


#include "api/ngx_atp_request.h"


/* anything but NGX_OK says that it has ended the request */
typedef ngx_int_t (*ngx_atp_chat_visit_pt)(ngx_atp_request_t *rq,
    ngx_atp_chat_t *chat);


void ngx_atp_chat_walk(ngx_atp_request_t *rq, ngx_atp_chat_visit_pt visit,
    ngx_atp_handler_pt next);

/* only the chats that are older than "before", unless it is NULL */
void ngx_atp_chat_walk_from(ngx_atp_request_t *rq, const ngx_atp_id_t *before,
    ngx_atp_chat_visit_pt visit, ngx_atp_handler_pt next);


#endif /* _NGX_ATP_CHAT_WALK_H_INCLUDED_ */
