
/*
 * One transfer, as the files of net/http/ share it.  It lives in the pool of
 * its ngx_atp_http_t.
 */


#ifndef _NGX_ATP_TRANSFER_H_INCLUDED_
#define _NGX_ATP_TRANSFER_H_INCLUDED_


#include "net/credentials/ngx_atp_credentials.h"
#include "net/http/direct/ngx_atp_direct.h"
#include "net/ngx_atp_account.h"
#include "net/ngx_atp_event.h"


/* interim responses and trailers included */
#define NGX_ATP_HTTP_MAX_HEAD  65536


struct ngx_atp_transfer_s {
    ngx_atp_curl_job_t   job;
    ngx_atp_http_t      *http;
    ngx_atp_direct_t    *direct;        /* NULL if libcurl carries it */
    ngx_atp_peer_t      *peer;          /* or NULL */
    ngx_pool_cleanup_t  *cleanup;

    ngx_atp_ticket_t     ticket;
    ngx_event_t          pause;
    ngx_msec_t           started;
    ngx_flag_t           warned;        /* the log has told of a shortage */
    ngx_flag_t           held_back;     /* by "on_data" */
    ngx_msec_t           held_at;

    ngx_event_t          timer;
    ngx_msec_t           read_timeout;
    ngx_msec_t           active_at;

    ngx_atp_credentials_use_t  use;

    time_t               authorized_at;
    struct curl_slist   *own_headers;   /* those that do not authorize it */

    u_char              *url;
    struct curl_slist   *headers;
    ngx_uint_t           hops;
    ngx_flag_t           redirected;    /* the response being read is dropped */

    curl_off_t           body_size;
    ngx_uint_t           body_piece;
    size_t               body_offset;
    size_t               head_size;
    ngx_flag_t           stopped;

    struct curl_slist    route;
    char                 curl_error[CURL_ERROR_SIZE];
};


#define ngx_atp_transfer_of(j)                                                \
    ((ngx_atp_transfer_t *) ((u_char *) (j)                                   \
                             - offsetof(ngx_atp_transfer_t, job)))


/*
 * What the response's carrier reports.  After NGX_ERROR it ends the transfer
 * with CURLE_WRITE_ERROR, and after NGX_BUSY it offers the bytes again.
 */
ngx_int_t ngx_atp_transfer_head(ngx_atp_transfer_t *t, ngx_uint_t status);
ngx_int_t ngx_atp_transfer_data(ngx_atp_transfer_t *t, u_char *bytes,
    size_t len);
void ngx_atp_transfer_end(ngx_atp_transfer_t *t, CURLcode code);


/* those of libcurl's options that are about making a connection */
ngx_int_t ngx_atp_connect_set_options(ngx_atp_transfer_t *t);

/* a failure is reported by "timer", so no handler fires from within these */
void ngx_atp_connect_start(ngx_atp_transfer_t *t);

/* after the job has met an obstacle: nothing was sent, and it is tried again */
void ngx_atp_connect_pause(ngx_atp_transfer_t *t);

/* inside libcurl: "on_data" has put bytes off, or has taken them at last */
void ngx_atp_connect_hold_back(ngx_atp_transfer_t *t);
void ngx_atp_connect_go_on(ngx_atp_transfer_t *t);

/* after a redirect, with the same ticket and the same peer */
void ngx_atp_connect_again(ngx_atp_transfer_t *t);


/* NGX_AGAIN: "pause" is posted later.  Unless NGX_OK, see "job.local_fault" */
ngx_int_t ngx_atp_authorization_add(ngx_atp_transfer_t *t);

/* at a response's head; whether it is to be dropped, and the request resent */
ngx_flag_t ngx_atp_authorization_refused(ngx_atp_transfer_t *t,
    ngx_uint_t status);


/* at the head of a 3xx; NGX_DECLINED: the caller gets the response as it is */
ngx_int_t ngx_atp_redirect_accept(ngx_atp_transfer_t *t, ngx_uint_t status);

/* once a response that is dropped has been read */
ngx_int_t ngx_atp_redirect_follow(ngx_atp_transfer_t *t);


#endif /* _NGX_ATP_TRANSFER_H_INCLUDED_ */
