
/*
 * A request's way through nginx's phases to the handler of its route.
 */


#ifndef _NGX_ATP_DISPATCH_H_INCLUDED_
#define _NGX_ATP_DISPATCH_H_INCLUDED_


#include "api/ngx_atp_request.h"


/* installs the phase handlers and the filters */
ngx_int_t ngx_atp_dispatch_init(ngx_conf_t *cf);

/* the content handler of all our locations */
ngx_int_t ngx_atp_dispatch(ngx_http_request_t *r);


#endif /* _NGX_ATP_DISPATCH_H_INCLUDED_ */
