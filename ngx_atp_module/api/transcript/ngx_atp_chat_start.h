
/*
 * The chat for a client that names only a team.  It is made in the user's
 * default workspace.
 */


#ifndef _NGX_ATP_CHAT_START_H_INCLUDED_
#define _NGX_ATP_CHAT_START_H_INCLUDED_


#include "api/ngx_atp_request.h"


typedef enum {
    NGX_ATP_CHAT_LISTED = 0,
    NGX_ATP_CHAT_TEMPORARY,      /* not listed, and soon deleted */
    NGX_ATP_CHAT_REASSIGNED      /* the user's, with no turn: it changes team */
} ngx_atp_chat_kind_e;


/*
 * Makes "rq->chat_id", unless it exists, and sets that first if it is empty.
 * "team" is a name or an id; NULL is the first team that the user may use.
 * A listed chat is deleted again if the request that made it is refused.
 */
void ngx_atp_chat_start(ngx_atp_request_t *rq, const ngx_str_t *team,
    ngx_atp_chat_kind_e kind, ngx_atp_handler_pt next);

/* whether a request that has ended got a 4xx, and has started no turn */
ngx_flag_t ngx_atp_chat_start_refused(ngx_atp_request_t *rq);


#endif /* _NGX_ATP_CHAT_START_H_INCLUDED_ */
