
/*
 * Filling a page with the chats that have every word of a query, each with a
 * snippet.  The workspace's chats are scanned in rounds, newest first, until
 * the page is full.
 */


#ifndef _NGX_ATP_CHAT_SEARCH_H_INCLUDED_
#define _NGX_ATP_CHAT_SEARCH_H_INCLUDED_


#include "api/workspace/ngx_atp_chat_list.h"


/* it ends the request */
void ngx_atp_chat_search(ngx_atp_request_t *rq, ngx_atp_chat_page_t *page,
    const ngx_str_t *query);


#endif /* _NGX_ATP_CHAT_SEARCH_H_INCLUDED_ */
