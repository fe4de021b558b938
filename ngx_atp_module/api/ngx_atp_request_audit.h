
/*
 * A request's line in the audit log.  It is written before the head of the
 * response is sent, with its status; or when the request is freed, if the
 * client has left before that.
 */


#ifndef _NGX_ATP_REQUEST_AUDIT_H_INCLUDED_
#define _NGX_ATP_REQUEST_AUDIT_H_INCLUDED_


#include "api/ngx_atp_request.h"


/*
 * Gives the request a line, or adds to the one that it has, which keeps its
 * kind.  "fmt" is as for ngx_atp_audit().  The user must be in "rq->user".
 */
void ngx_atp_request_audit(ngx_atp_request_t *rq, const char *kind,
    const char *fmt, ...);

/* a deletion, a definition and all that an administrator asks have a line */
void ngx_atp_request_audit_route(ngx_atp_request_t *rq);

void ngx_atp_request_audit_status(ngx_atp_request_t *rq, ngx_uint_t status);


#endif /* _NGX_ATP_REQUEST_AUDIT_H_INCLUDED_ */
