
/*
 * What a request is entitled to, as admission takes it: see
 * turn/ngx_atp_admission.h.  It belongs to the request's pool.
 */


#ifndef _NGX_ATP_GRANT_H_INCLUDED_
#define _NGX_ATP_GRANT_H_INCLUDED_


#include "api/ngx_atp_request.h"
#include "turn/ngx_atp_team.h"


void ngx_atp_grant_offer(ngx_atp_request_t *rq, ngx_atp_offer_t *offer);

/*
 * NGX_DECLINED, with the cause logged: a budget's key or limit is empty or
 * malformed for this user, who may then send nothing.
 */
ngx_int_t ngx_atp_grant_make(ngx_atp_request_t *rq, ngx_atp_json_t **grant);

/* the same, but a request for which there is no grant is refused: NULL */
ngx_atp_json_t *ngx_atp_grant_require(ngx_atp_request_t *rq);


#endif /* _NGX_ATP_GRANT_H_INCLUDED_ */
