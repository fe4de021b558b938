
/*
 * What a request is entitled to, as admission takes it: see
 * turn/ngx_atp_terms.h.  It belongs to the request's pool.
 */


#ifndef _NGX_ATP_GRANT_H_INCLUDED_
#define _NGX_ATP_GRANT_H_INCLUDED_


#include "api/ngx_atp_request.h"
#include "turn/ngx_atp_terms.h"


void ngx_atp_grant_offer(ngx_atp_request_t *rq, ngx_atp_offer_t *offer);

/* refuses the request unless it returns NGX_OK */
ngx_int_t ngx_atp_grant_require(ngx_atp_request_t *rq, ngx_atp_grant_t *grant);

/* sets all that follows from the location and "user", except the budgets */
ngx_int_t ngx_atp_grant_fill(ngx_atp_grant_t *grant,
    ngx_atp_location_t *location, ngx_pool_t *pool);

/* what an occurrence needs of a request: no rules or teams, maybe no budgets */
ngx_int_t ngx_atp_grant_for_schedules(ngx_atp_request_t *rq,
    ngx_atp_grant_t *grant);

/* stores that, for the schedules which were made at this location */
void ngx_atp_grant_renew(ngx_atp_request_t *rq, ngx_atp_handler_pt next);

/* the same for a request that is about to be refused, and so does not wait */
void ngx_atp_grant_renew_detached(ngx_atp_request_t *rq);


#endif /* _NGX_ATP_GRANT_H_INCLUDED_ */
