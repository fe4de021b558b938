
/*
 * Reading a request's body as a JSON object, into the request's pool.
 */


#ifndef _NGX_ATP_BODY_H_INCLUDED_
#define _NGX_ATP_BODY_H_INCLUDED_


#include "api/ngx_atp_request.h"


/*
 * Returns what a content handler should.  Once the body is there, it sets
 * "body" and calls "next", or refuses the request.
 */
ngx_int_t ngx_atp_body_read(ngx_atp_request_t *rq, ngx_atp_handler_pt next);

/* installs the filter that caps a body of unknown length */
void ngx_atp_body_init(void);


#endif /* _NGX_ATP_BODY_H_INCLUDED_ */
