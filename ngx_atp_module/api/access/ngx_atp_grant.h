
/*
 * What a request is entitled to, as admission takes it: see
 * turn/ngx_atp_terms.h.  It belongs to the request's pool.
 */


#ifndef _NGX_ATP_GRANT_H_INCLUDED_
#define _NGX_ATP_GRANT_H_INCLUDED_


#include "api/ngx_atp_request.h"
#include "turn/ngx_atp_terms.h"


void ngx_atp_grant_offer(ngx_atp_request_t *rq, ngx_atp_offer_t *offer);

/*
 * NGX_DECLINED, with the cause logged: a budget's key or limit is empty or
 * malformed for this user, who may then send nothing.
 */
ngx_int_t ngx_atp_grant_make(ngx_atp_request_t *rq, ngx_atp_grant_t *grant);

/* the same, but it refuses the request unless it returns NGX_OK */
ngx_int_t ngx_atp_grant_require(ngx_atp_request_t *rq, ngx_atp_grant_t *grant);

/* as text, with only "granted" if the user may not send; NULL on failure */
ngx_str_t *ngx_atp_grant_for_schedules(ngx_atp_request_t *rq);

/* has the user's schedules run under this request's grant from now on */
void ngx_atp_grant_renew(ngx_atp_request_t *rq, ngx_atp_handler_pt next);


#endif /* _NGX_ATP_GRANT_H_INCLUDED_ */
