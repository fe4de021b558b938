
/*
 * What an endpoint's requests are authorized with: a key, or a token that an
 * issuer renews.  Each worker keeps a token of its own, and asks for one only
 * when a request needs it.
 *
 * Credentials belong to the configuration's pool.  Nothing here calls back or
 * starts a transfer at once, so any of it may be called from inside libcurl.
 */


#ifndef _NGX_ATP_CREDENTIALS_H_INCLUDED_
#define _NGX_ATP_CREDENTIALS_H_INCLUDED_


#include "codec/ngx_atp_sigv4.h"
#include "net/credentials/ngx_atp_token_request.h"
#include "net/credentials/ngx_atp_watched_file.h"
#include "net/ngx_atp_event.h"


/* an answer may quote a token that has been replaced meanwhile */
#define NGX_ATP_RECENT_TOKENS  4


struct ngx_atp_credentials_s {
    ngx_str_t                 name;
    ngx_flag_t                signs;        /* with SigV4; else it is a token */

    /* starts a renewal; NULL if there is no issuer */
    void                    (*ask)(ngx_atp_credentials_t *credentials);

    /* with no issuer: takes the keys from "key_file", if that is set */
    ngx_int_t               (*read)(ngx_atp_credentials_t *credentials);

    /* each kind uses some of these */
    ngx_atp_endpoint_t        issuer;
    ngx_atp_endpoint_t        impersonator; /* Google's second issuer */
    ngx_atp_watched_file_t   *key_file;
    ngx_atp_watched_file_t   *secret_file;  /* a client's secret, or a token */
    ngx_str_t                 secret;       /* the same, from the environment */
    ngx_str_t                 client_id;
    ngx_str_t                 scope;
    ngx_str_t                 role;
    ngx_str_t                 profile;
    ngx_str_t                 region;       /* empty unless it is configured */
    ngx_str_t                 default_region;
    ngx_atp_json_t           *account;      /* Google's external one */

    /* the token is the first of "recent"; only AWS has an id and a secret */
    ngx_atp_aws_keys_t        keys;
    ngx_str_t                 recent[NGX_ATP_RECENT_TOKENS];
    ngx_uint_t                version;      /* counts the keys */
    int64_t                   renew_at;
    int64_t                   expires_at;
    int64_t                   trusted_until;    /* a refusal renews nothing */

    ngx_pool_t               *renewal;      /* while one is under way */
    ngx_event_t               timer;        /* starts one */
    ngx_queue_t               waiting;      /* of events */
    ngx_flag_t                refused;      /* that is why one is due */
    int64_t                   ended_at;     /* the latest one */

    ngx_uint_t                failures;
    ngx_flag_t                transient;    /* the latest failure */
    u_char                    failure[256]; /* NUL-ended */
    time_t                    logged_at;
};


/* one request's use of credentials; zeroed at first */

typedef struct {
    ngx_uint_t                version;      /* of the keys that it got */
    ngx_uint_t                failures;     /* when its wait began */
    unsigned                  waiting:1;
    unsigned                  refused:1;
} ngx_atp_credentials_use_t;


/* for a zeroed structure */
ngx_int_t ngx_atp_credentials_init(ngx_atp_credentials_t *credentials,
    ngx_pool_t *pool);

/*
 * NGX_OK: "keys" may be used, and last until the caller returns to the event
 * loop.  NGX_AGAIN: "ready" is posted when a renewal has ended, and the caller
 * asks again, or cancels it.  NGX_ERROR: see "failure" and "transient".
 */
ngx_int_t ngx_atp_credentials_get(ngx_atp_credentials_t *credentials,
    ngx_atp_credentials_use_t *use, ngx_event_t *ready);

/* a server has refused the keys; returns whether others are to be had */
ngx_flag_t ngx_atp_credentials_refused(ngx_atp_credentials_t *credentials,
    ngx_atp_credentials_use_t *use);

/* copies them */
ngx_int_t ngx_atp_credentials_set(ngx_atp_credentials_t *credentials,
    const ngx_atp_aws_keys_t *keys);

/* the "read" of a file that holds nothing but a key */
ngx_int_t ngx_atp_credentials_read_key(ngx_atp_credentials_t *credentials);


#endif /* _NGX_ATP_CREDENTIALS_H_INCLUDED_ */
