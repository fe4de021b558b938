
/*
 * libcurl's sockets in nginx's event loop.  Each takes one of
 * worker_connections while it is watched; the descriptor stays libcurl's.
 */


#ifndef _NGX_ATP_SOCKET_H_INCLUDED_
#define _NGX_ATP_SOCKET_H_INCLUDED_


#include <ngx_config.h>
#include <ngx_core.h>
#include <ngx_event.h>


/* NULL if no connection is free */
ngx_connection_t *ngx_atp_socket_attach(ngx_socket_t s,
    ngx_event_handler_pt handler, void *data);

/* also takes the connection out of the queue that its owner has put it in */
void ngx_atp_socket_detach(ngx_connection_t *c);

ngx_flag_t ngx_atp_socket_slot_available(void);
ngx_flag_t ngx_atp_socket_descriptors_available(void);

/* "what" is one of CURL_POLL_* */
ngx_int_t ngx_atp_socket_watch(ngx_connection_t *c, int what);

/* see ngx_atp_http_rest() */
void ngx_atp_socket_rest(ngx_connection_t *c);
ngx_flag_t ngx_atp_socket_read_resting(void);


#endif /* _NGX_ATP_SOCKET_H_INCLUDED_ */
