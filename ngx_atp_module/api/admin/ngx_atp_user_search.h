
/*
 * Format 1 has no list of users, so the first request that needs one searches
 * Redis for them, in short steps.  Nor has it their names.  An id derives from
 * the name, so each name in the key files and the budgets' counters is tried.
 */


#ifndef _NGX_ATP_USER_SEARCH_H_INCLUDED_
#define _NGX_ATP_USER_SEARCH_H_INCLUDED_


#include "api/ngx_atp_request.h"


/* calls "next" once the list is complete; it uses "rq->data" */
void ngx_atp_user_search(ngx_atp_request_t *rq, ngx_atp_handler_pt next);


#endif /* _NGX_ATP_USER_SEARCH_H_INCLUDED_ */
