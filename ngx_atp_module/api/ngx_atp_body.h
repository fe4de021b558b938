
/*
 * Reading a request's body as a JSON object, into the request's pool.
 */


#ifndef _NGX_ATP_BODY_H_INCLUDED_
#define _NGX_ATP_BODY_H_INCLUDED_


#include "api/ngx_atp_request.h"


/* once the body is there, it sets "body" and calls "next"; or it refuses */
void ngx_atp_body_read(ngx_atp_request_t *rq, ngx_atp_handler_pt next);

/*
 * As ngx_http_read_client_request_body(), for a handler that holds the
 * request: it takes no second reference, and ends the request on an error.
 */
void ngx_atp_body_receive(ngx_atp_request_t *rq,
    ngx_http_client_body_handler_pt handler);

/* installs the filter that caps a body of unknown length */
void ngx_atp_body_init(void);


#endif /* _NGX_ATP_BODY_H_INCLUDED_ */
