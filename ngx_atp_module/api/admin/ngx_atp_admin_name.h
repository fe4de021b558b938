
/*
 * Taking a user's name out of the budgets' counters.  Format 1 did not note
 * whose a counter is, so each name in the counters is tried against her id.
 */


#ifndef _NGX_ATP_ADMIN_NAME_H_INCLUDED_
#define _NGX_ATP_ADMIN_NAME_H_INCLUDED_


#include "api/ngx_atp_request.h"


/* does that for "rq->user", and uses "rq->data" */
void ngx_atp_admin_name_forget(ngx_atp_request_t *rq, ngx_atp_handler_pt next);


#endif /* _NGX_ATP_ADMIN_NAME_H_INCLUDED_ */
