
/*
 * Listing the chats of an open workspace, newest first: all of them, a page,
 * or a page of those that a search finds.  A cursor is the id of the last chat
 * of a page, so chats that come or go shift no other.
 */


#ifndef _NGX_ATP_CHAT_LIST_H_INCLUDED_
#define _NGX_ATP_CHAT_LIST_H_INCLUDED_


#include "api/ngx_atp_request.h"


typedef struct {
    ngx_int_t      room;       /* for more chats; NGX_ERROR if it has no end */
    ngx_atp_id_t   last;       /* empty at the start of the list */
} ngx_atp_chat_page_t;


void ngx_atp_chat_list(ngx_atp_request_t *rq);

/* closes a reply that has {"data":[ and the page's chats, and sends it */
void ngx_atp_chat_page_reply(ngx_atp_request_t *rq,
    const ngx_atp_chat_page_t *page, ngx_flag_t more);


#endif /* _NGX_ATP_CHAT_LIST_H_INCLUDED_ */
