
/*
 * Noticing that the user of an open stream has been suspended, or that a
 * reload has removed her key.
 *
 * A worker asks Redis one question a second, however many streams it has:
 * whether anyone has been suspended.  Only then does it ask about each user.
 */


#ifndef _NGX_ATP_REVOCATION_H_INCLUDED_
#define _NGX_ATP_REVOCATION_H_INCLUDED_


#include "api/ngx_atp_request.h"


ngx_int_t ngx_atp_revocation_init_worker(ngx_cycle_t *cycle);

/* until the request is freed; "revoked" fires from the event loop */
ngx_int_t ngx_atp_revocation_watch(ngx_atp_request_t *rq,
    ngx_atp_handler_pt revoked);


#endif /* _NGX_ATP_REVOCATION_H_INCLUDED_ */
