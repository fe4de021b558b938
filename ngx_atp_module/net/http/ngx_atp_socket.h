
/*
 * Outbound sockets in nginx's event loop.  Each takes one of
 * worker_connections while it is attached; the descriptor stays the caller's.
 */


#ifndef _NGX_ATP_SOCKET_H_INCLUDED_
#define _NGX_ATP_SOCKET_H_INCLUDED_


#include <ngx_config.h>
#include <ngx_core.h>
#include <ngx_event.h>


/* a busy connection would otherwise never notice that DNS has changed */
#define NGX_ATP_SOCKET_MAX_AGE    30000

/* uvicorn, Node.js and llama.cpp close an idle connection after 5 seconds */
#define NGX_ATP_SOCKET_IDLE_TIME  4000


/* NULL if no connection is free */
ngx_connection_t *ngx_atp_socket_attach(ngx_socket_t s,
    ngx_event_handler_pt handler, void *data);

/* also takes the connection out of the queue that its owner has put it in */
void ngx_atp_socket_detach(ngx_connection_t *c);

ngx_flag_t ngx_atp_socket_slot_available(void);
ngx_flag_t ngx_atp_socket_descriptors_available(void);

/* "what" is one of CURL_POLL_* */
ngx_int_t ngx_atp_socket_watch(ngx_connection_t *c, int what);

/* an idle connection has no ticket in the account, but takes a descriptor */
void ngx_atp_socket_count_idle(ngx_int_t change);
ngx_flag_t ngx_atp_socket_may_idle(void);


#endif /* _NGX_ATP_SOCKET_H_INCLUDED_ */
