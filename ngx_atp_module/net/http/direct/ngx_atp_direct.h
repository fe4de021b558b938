
/*
 * A direct transfer speaks HTTP/1.1 and TLS itself, on a socket that libcurl
 * has only connected.  It is for answers that stream for a long time: libcurl
 * would hold 30 KB more for each, and spend several system calls on a piece.
 *
 * Its state is part of the transfer.  It reports through the same calls and
 * codes as libcurl's callbacks do, and only from the event loop.
 */


#ifndef _NGX_ATP_DIRECT_H_INCLUDED_
#define _NGX_ATP_DIRECT_H_INCLUDED_


#include "net/http/direct/ngx_atp_conn.h"
#include "net/http/direct/ngx_atp_http1.h"


/* a place in the request: the head is piece 0, and the body's pieces follow */

typedef struct {
    ngx_uint_t             piece;
    size_t                 offset;
} ngx_atp_direct_place_t;


typedef struct {
    ngx_atp_conn_t          *conn;          /* or NULL */
    ngx_connection_t        *slot;          /* set if "conn" is */

    unsigned                 may_rest:1;    /* after the read under way */
    unsigned                 resting:1;     /* out of epoll */
    unsigned                 sending:1;
    unsigned                 all_sent:1;

    ngx_atp_http1_t          response;

    ngx_str_t                head;          /* of the request */
    ngx_atp_direct_place_t   unsent;
    off_t                    sent;
} ngx_atp_direct_t;


/* starts the transfer on an idle connection; NGX_DECLINED if there is none */
ngx_int_t ngx_atp_direct_reuse(ngx_atp_transfer_t *t);

/* makes the transfer's job one that connects, and then starts the transfer */
ngx_int_t ngx_atp_dial_prepare(ngx_atp_transfer_t *t);

/* takes "conn" over, even if it fails; nothing is sent before the next pass */
ngx_int_t ngx_atp_direct_start(ngx_atp_transfer_t *t, ngx_atp_conn_t *conn);

/* closes the connection, if the transfer still has one */
void ngx_atp_direct_abort(ngx_atp_transfer_t *t);

/* sets "head" */
ngx_int_t ngx_atp_direct_write_head(ngx_atp_transfer_t *t);

/* copies bytes of the request, unless "buf" is NULL, and moves past them */
size_t ngx_atp_direct_gather(ngx_atp_transfer_t *t,
    ngx_atp_direct_place_t *place, u_char *buf, size_t size);


#endif /* _NGX_ATP_DIRECT_H_INCLUDED_ */
