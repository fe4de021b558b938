
/*
 * Once a user has stored a source's settings or signed in there, the chats that
 * wait for that go on, wherever the user could have answered them one by one.
 */


#ifndef _NGX_ATP_WAITING_CHATS_H_INCLUDED_
#define _NGX_ATP_WAITING_CHATS_H_INCLUDED_


#include "api/ngx_atp_request.h"


/*
 * Leaves out "rq->chat_id", which is the caller's to answer.  "next" finds
 * "rq->data" as it was.  The route needs NGX_ATP_ROUTE_READS.  "asks" is
 * "settings" or "sign_in".
 */
void ngx_atp_waiting_chats_answer(ngx_atp_request_t *rq, const char *asks,
    const ngx_str_t *source, ngx_atp_handler_pt next);


#endif /* _NGX_ATP_WAITING_CHATS_H_INCLUDED_ */
