
/*
 * Peers of an upstream{}, through nginx's round-robin balancer.  The other
 * balancers need a client's request, so their directives have no effect here.
 *
 * A peer lives in the pool it was taken with, and counts against "max_conns"
 * until it is released.
 */


#ifndef _NGX_ATP_PEER_H_INCLUDED_
#define _NGX_ATP_PEER_H_INCLUDED_


#include "net/http/ngx_atp_http.h"


typedef struct ngx_http_upstream_srv_conf_s  ngx_atp_upstream_t;
typedef struct ngx_atp_peer_s                ngx_atp_peer_t;


/* NULL unless an upstream{} has this name */
ngx_atp_upstream_t *ngx_atp_upstream_find(ngx_conf_t *cf, ngx_str_t *name);

/*
 * Heeds "prefer_peer" and "avoid_peers", and sets http->peer, NUL-ended.
 * NGX_BUSY: every peer is marked down or has reached "max_conns".
 */
ngx_int_t ngx_atp_peer_take(ngx_atp_http_t *http, ngx_atp_upstream_t *upstream,
    ngx_atp_peer_t **peer);

void ngx_atp_peer_release(ngx_atp_peer_t *peer, ngx_flag_t failed);


#endif /* _NGX_ATP_PEER_H_INCLUDED_ */
