
/*
 * A connection of direct transfers: its socket, its TLS, and its wait for the
 * next transfer.  An idle one takes none of worker_connections.  Whoever has
 * made or taken a connection either keeps or closes it.
 */


#ifndef _NGX_ATP_CONN_H_INCLUDED_
#define _NGX_ATP_CONN_H_INCLUDED_


#include "net/http/ngx_atp_target.h"


typedef struct {
    ngx_socket_t       fd;
    SSL               *ssl;         /* or NULL */
    ngx_flag_t         pending;     /* has more to read than epoll knows of */

    ngx_atp_target_t  *target;
    ngx_str_t          peer;
    ngx_msec_t         opened;
    ngx_msec_t         kept;
    ngx_queue_t        of_target;
    ngx_queue_t        of_worker;
} ngx_atp_conn_t;


/* takes the descriptor over, even if it fails */
ngx_atp_conn_t *ngx_atp_conn_create(ngx_atp_endpoint_t *endpoint,
    const ngx_str_t *peer, ngx_socket_t fd);
void ngx_atp_conn_close(ngx_atp_conn_t *conn);

/* closes it instead if it is old, or if descriptors are short */
void ngx_atp_conn_keep(ngx_atp_conn_t *conn);

/* the latest that was kept and is still open, or NULL */
ngx_atp_conn_t *ngx_atp_conn_take(ngx_atp_target_t *target,
    const ngx_str_t *peer);

void ngx_atp_conn_close_idle(ngx_atp_target_t *target, const ngx_str_t *peer);
void ngx_atp_conn_close_all_idle(void);

/*
 * Both return a count of bytes, NGX_AGAIN or NGX_ERROR.  After NGX_ERROR from
 * "recv", "error" has a message of at most CURL_ERROR_SIZE.  "send" returns
 * NGX_BUSY if it must read first, and is then to be given the same bytes.
 */
ssize_t ngx_atp_conn_recv(ngx_atp_conn_t *conn, u_char *buf, size_t size,
    char *error);
ssize_t ngx_atp_conn_send(ngx_atp_conn_t *conn, const u_char *buf, size_t size);


#endif /* _NGX_ATP_CONN_H_INCLUDED_ */
