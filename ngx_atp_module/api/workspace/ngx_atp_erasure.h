
/*
 * Deleting workspaces of "rq->user.id" with all that is in them.  Chats and
 * workspaces go side by side, so that the time does not follow their number
 * times the way to Redis.
 */


#ifndef _NGX_ATP_ERASURE_H_INCLUDED_
#define _NGX_ATP_ERASURE_H_INCLUDED_


#include "api/ngx_atp_request.h"


/* calls "next" once all are gone, or refuses; the ids must last until then */
void ngx_atp_erase_workspaces(ngx_atp_request_t *rq, const ngx_atp_id_t *ids,
    ngx_uint_t count, const char *why, ngx_atp_handler_pt next);


#endif /* _NGX_ATP_ERASURE_H_INCLUDED_ */
