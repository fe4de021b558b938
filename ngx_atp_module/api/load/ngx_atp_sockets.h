
/*
 * The descriptors that clients' requests keep open, in the worker's account.
 *
 * A connection counts once, however many HTTP/2 requests share it.  When a
 * user has no room for another, the user who has the most loses the oldest.
 * If that is the one who asks, the request gets a 429.
 */


#ifndef _NGX_ATP_SOCKETS_H_INCLUDED_
#define _NGX_ATP_SOCKETS_H_INCLUDED_


#include "api/ngx_atp_request.h"


void ngx_atp_sockets_init_worker(void);

/*
 * These count a descriptor until the request is freed.  After anything but
 * NGX_OK, or after NULL, the request has been refused.
 */
ngx_int_t ngx_atp_sockets_add_connection(ngx_atp_request_t *rq);
ngx_atp_descriptor_t *ngx_atp_sockets_add_file(ngx_atp_request_t *rq);

/* takes an ngx_atp_descriptor_t *, and may be repeated */
void ngx_atp_sockets_remove(void *data);


#endif /* _NGX_ATP_SOCKETS_H_INCLUDED_ */
