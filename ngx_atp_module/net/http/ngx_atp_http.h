
/*
 * Outbound HTTP on nginx's event loop: libcurl, and direct transfers for
 * answers that trickle.  It knows nothing of requests, models or tools.
 *
 * The caller owns an ngx_atp_http_t and its pool; destroying the pool aborts
 * the transfer.  No handler fires from within ngx_atp_http_start() or after
 * an abort.  "on_head" and "on_data" run inside a read: they may not start
 * or abort a transfer or destroy a pool, and stop theirs by returning
 * anything but NGX_OK.  "on_done" fires once, and may do anything.
 *
 * With "may_hold_back", "on_data" may also return NGX_BUSY.  The transfer then
 * waits, as it does for a connection, and soon offers the same bytes again.
 */


#ifndef _NGX_ATP_HTTP_H_INCLUDED_
#define _NGX_ATP_HTTP_H_INCLUDED_


#include <ngx_config.h>
#include <ngx_core.h>

#include "codec/ngx_atp_footprint.h"


typedef struct ngx_atp_credentials_s   ngx_atp_credentials_t;
typedef struct ngx_atp_watched_file_s  ngx_atp_watched_file_t;
typedef struct ngx_atp_target_s        ngx_atp_target_t;
typedef struct ngx_atp_transfer_s      ngx_atp_transfer_t;
typedef struct ngx_atp_http_s          ngx_atp_http_t;


/* the directives of a block with a "url"; file names are full, NUL-ended */

typedef struct {
    ngx_str_t                 url;
    ngx_str_t                 key;          /* as it was at the start */
    ngx_atp_watched_file_t   *key_file;     /* or NULL */
    ngx_atp_credentials_t    *credentials;  /* also made of a key; or NULL */
    ngx_str_t                 service;      /* AWS's name for it; or empty */
    ngx_str_t                 key_header;   /* empty: a bearer token */
    ngx_array_t              *headers;      /* of ngx_keyval_t, or NULL */
    ngx_str_t                 host;
    ngx_str_t                 proxy;
    ngx_msec_t                connect_timeout;
    ngx_msec_t                read_timeout;
    ngx_flag_t                ssl_verify;
    ngx_str_t                 ssl_trusted_certificate;
    ngx_str_t                 ssl_certificate;
    ngx_str_t                 ssl_certificate_key;  /* set if that is */

    /* set by ngx_atp_endpoint_prepare() */
    ngx_atp_target_t         *target;
    ngx_flag_t                personal;     /* a header depends on the caller */
    ngx_flag_t                takes_user_token;
} ngx_atp_endpoint_t;


/* on whose behalf a transfer is made; any field may be empty */

typedef struct {
    ngx_str_t                 user;
    ngx_str_t                 groups;
    ngx_str_t                 chat_id;
    ngx_str_t                 traceparent;
    ngx_str_t                 tracestate;
    ngx_str_t                 user_id;      /* whose share of the account */
    ngx_str_t                 user_token;   /* from single sign-on */
} ngx_atp_caller_t;


/* what a transfer takes from the account's outbound connections */

typedef enum {
    NGX_ATP_TAKE_ONE = 0,
    NGX_ATP_TAKE_OVER,                      /* one that the caller gives up */
    NGX_ATP_TAKE_NONE,                      /* the caller has taken one */
    NGX_ATP_TAKE_MODULES_OWN                /* holders of others wait for it */
} ngx_atp_take_e;


typedef enum {
    NGX_ATP_HTTP_COMPLETE = 0,              /* with any status */
    NGX_ATP_HTTP_STOPPED,                   /* by "on_head" or "on_data" */
    NGX_ATP_HTTP_UNREACHABLE,               /* nothing was sent */
    NGX_ATP_HTTP_UNTRUSTED,                 /* not sent: a bad certificate */
    NGX_ATP_HTTP_SILENT,                    /* past the read timeout */
    NGX_ATP_HTTP_BROKEN
} ngx_atp_http_result_e;


struct ngx_atp_http_s {
    ngx_pool_t               *pool;
    ngx_log_t                *log;
    ngx_atp_endpoint_t       *endpoint;
    ngx_atp_caller_t         *caller;       /* or NULL */

    const char               *method;
    ngx_str_t                 path;         /* goes before the URL's query */
    ngx_array_t              *headers;      /* of ngx_keyval_t, or NULL */
    ngx_array_t              *body;         /* of ngx_str_t, or NULL */

    ngx_str_t                 prefer_peer;  /* an earlier transfer's "peer" */
    ngx_array_t              *avoid_peers;  /* of the same, or NULL */
    ngx_msec_t                read_timeout; /* 0: the endpoint's */
    ngx_atp_take_e            take;
    ngx_flag_t                trickles;     /* its answer, in many pieces */
    ngx_flag_t                may_hold_back;    /* not with "trickles" */
    ngx_flag_t                idempotent;   /* any 401 may have it resent */

    ngx_int_t               (*on_head)(ngx_atp_http_t *http);   /* or NULL */
    ngx_int_t               (*on_data)(ngx_atp_http_t *http, u_char *bytes,
                                       size_t len);
    void                    (*on_done)(ngx_atp_http_t *http);
    void                    (*on_wait)(ngx_atp_http_t *http);   /* or NULL */
    void                     *data;

    /* what came of it, in the pool */
    ngx_uint_t                status;       /* 0 until the head arrives */
    ngx_atp_http_result_e     result;
    ngx_str_t                 peer;
    ngx_str_t                 error;        /* for the error log */
    ngx_str_t                 redirect;     /* the same, if not followed */
    ngx_flag_t                denied;       /* not sent: the issuer said no */
    ngx_flag_t                reused;       /* a kept-alive connection */
    ngx_msec_t                delay;        /* all its waits in this worker */

    ngx_atp_transfer_t       *transfer;
};


/*
 * Checks an endpoint once every upstream{} is known.  Returns NGX_CONF_OK,
 * NGX_CONF_ERROR, or a message that quotes the bad value.
 */
char *ngx_atp_endpoint_prepare(ngx_conf_t *cf, ngx_atp_endpoint_t *endpoint);

ngx_int_t ngx_atp_http_init_worker(ngx_cycle_t *cycle);
void ngx_atp_http_exit_worker(ngx_cycle_t *cycle);

/*
 * Sends the request at most once: libcurl may not resend it, and only a 307
 * or 308 within the origin is followed, unseen by the handlers.  The
 * endpoint's headers win over "headers".  NGX_DECLINED: a header's value
 * holds a control character, or its name is no token.  After anything but
 * NGX_OK no handler fires.  A body is application/json unless a header says
 * otherwise, and its pieces must last until the transfer ends, or until
 * ngx_atp_http_body_sent().
 *
 * The request waits for its credentials' token, within the connect timeout.
 * If it gets none, it is "unreachable".  After a 401 that has a challenge, it
 * is sent once more if there is a newer token, again unseen by the handlers.
 *
 * While the worker is short of connections or descriptors, the transfer waits
 * and none of its timeouts runs.  "on_wait" fires when such a wait begins or
 * ends.  It alone may fire from within this call, and may only take note.
 */
ngx_int_t ngx_atp_http_start(ngx_atp_http_t *http);

/* whether the transfer is in that wait */
ngx_flag_t ngx_atp_http_waiting(ngx_atp_http_t *http);

/* whether a transfer is running and has sent nothing of the request yet */
ngx_flag_t ngx_atp_http_unsent(ngx_atp_http_t *http);

/* whether the answer has begun and the body will not be read again */
ngx_flag_t ngx_atp_http_body_sent(ngx_atp_http_t *http);

/*
 * From "on_data": takes the transfer out of epoll, for a reader that passes
 * data on only once in "interval" anyway.  The reader must then call "read" at
 * that interval, for as long as the transfer is resting.  Any handler may fire
 * from there.  With nothing to read, or very much, it goes back into epoll.
 */
void ngx_atp_http_rest(ngx_atp_http_t *http, ngx_msec_t interval);
ngx_flag_t ngx_atp_http_resting(ngx_atp_http_t *http);
void ngx_atp_http_read(ngx_atp_http_t *http);

/* adds what such a read touches */
void ngx_atp_http_footprint(ngx_atp_http_t *http,
    ngx_atp_footprint_t *footprint);

/* does nothing unless a transfer is running */
void ngx_atp_http_abort(ngx_atp_http_t *http);

/* a response header, from "on_head" until "on_done" returns; NULL if absent */
ngx_str_t *ngx_atp_http_header(ngx_atp_http_t *http, const char *name);

/* fit for a request header: a token, and none that says where the body ends */
ngx_flag_t ngx_atp_http_name_valid(const ngx_str_t *name);


#endif /* _NGX_ATP_HTTP_H_INCLUDED_ */
