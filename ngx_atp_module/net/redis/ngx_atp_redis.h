
/*
 * The worker's Redis client: one server, Sentinel or Cluster, over nginx's
 * own connections.  It knows nothing of our keys.
 *
 * The caller owns a call or a subscription, and cancels it before freeing
 * it.  Handlers fire only from the event loop, never from within a function
 * declared here, and may call any of them.  A reply lasts until its handler
 * returns.  All that one pass of the event loop sends goes out in one write.
 */


#ifndef _NGX_ATP_REDIS_H_INCLUDED_
#define _NGX_ATP_REDIS_H_INCLUDED_


#include <ngx_config.h>
#include <ngx_core.h>

#include "codec/ngx_atp_footprint.h"

#include <hiredis/hiredis.h>


/* the directives of atp_redis; file names are full and NUL-ended */

typedef struct {
    ngx_array_t                  *servers;     /* of ngx_url_t, parsed */
    ngx_str_t                     sentinel;
    ngx_flag_t                    cluster;
    ngx_int_t                     replicas;
    ngx_str_t                     user;
    ngx_str_t                     password;
    ngx_str_t                     prefix;
    ngx_msec_t                    timeout;
    ngx_flag_t                    may_forget;  /* "volatile" */
    ngx_flag_t                    managed;

    ngx_flag_t                    ssl;
    ngx_flag_t                    ssl_verify;
    ngx_str_t                     ssl_name;
    ngx_str_t                     ssl_trusted_certificate;
    ngx_str_t                     ssl_certificate;
    ngx_str_t                     ssl_certificate_key;

    /* set by ngx_atp_redis_prepare() */
    ngx_ssl_t                    *tls;
} ngx_atp_redis_conf_t;


/* with no source, it is the plain command of that name */

typedef struct {
    ngx_str_t                     name;
    ngx_str_t                     source;
    u_char                        sha[40];     /* zeroed until first used */
} ngx_atp_redis_script_t;


typedef struct ngx_atp_redis_command_s       ngx_atp_redis_command_t;
typedef struct ngx_atp_redis_call_s          ngx_atp_redis_call_t;
typedef struct ngx_atp_redis_subscription_s  ngx_atp_redis_subscription_t;


struct ngx_atp_redis_call_s {

    /*
     * Fires once.  "reply" is never an error: it is NULL, with the cause
     * logged, if Redis refused, could not be reached or did not answer in
     * time.  The script may then have run or not.
     */
    void                        (*handler)(ngx_atp_redis_call_t *call,
                                           redisReply *reply);
    void                         *data;

    /* the handler's, prefetched during the reply before it; may be NULL */
    const ngx_atp_footprint_t    *footprint;

    ngx_atp_redis_command_t      *command;     /* NULL unless in flight */
};


struct ngx_atp_redis_subscription_s {
    ngx_str_t                     channel;     /* at most one per channel */

    /*
     * "message" is NULL each time the subscription takes effect, at first
     * and after a reconnect: whatever was published before may be lost.
     */
    void                        (*handler)(ngx_atp_redis_subscription_t *sub,
                                           ngx_str_t *message);
    void                         *data;
};


typedef struct {
    ngx_flag_t                    connected;   /* to every primary */
    ngx_flag_t                    forgetful;   /* a restart would empty it */
    ngx_flag_t                    evicting;
    ngx_flag_t                    short_of_replicas;
    ngx_flag_t                    full;
    double                        memory_used; /* of maxmemory; the fullest */

    /* how it could lose a write, and the fix; NULL if safe or "volatile" */
    const char                   *risk;
} ngx_atp_redis_health_t;


/* with "replicas", the reply is held until they have what the script wrote */
#define NGX_ATP_REDIS_DURABLE  0x01

/* a small script that must not wait behind others; not also durable */
#define NGX_ATP_REDIS_URGENT   0x02

#define NGX_ATP_REDIS_TAG_SIZE  sizeof("16384")


/* returns NGX_CONF_OK, NGX_CONF_ERROR, or a message */
char *ngx_atp_redis_prepare(ngx_conf_t *cf, ngx_atp_redis_conf_t *conf);

ngx_int_t ngx_atp_redis_init_worker(ngx_cycle_t *cycle,
    ngx_atp_redis_conf_t *conf);
void ngx_atp_redis_exit_worker(ngx_cycle_t *cycle);

/*
 * Runs a script with "key" as KEYS[1]; the script may touch any key that has
 * the same hash tag, which "key" must have.  The arguments are copied.  After
 * NGX_ERROR the handler does not fire.  Calls in flight together may run in
 * any order.  A plain command gets the key, and then the arguments.
 */
ngx_int_t ngx_atp_redis_eval(ngx_atp_redis_call_t *call,
    ngx_atp_redis_script_t *script, const ngx_str_t *key,
    const ngx_str_t *argv, ngx_uint_t argc, ngx_uint_t flags);

/* the script still runs, but the handler does not fire */
void ngx_atp_redis_cancel(ngx_atp_redis_call_t *call);

/* to a shard channel, which scripts write to with SPUBLISH */
ngx_int_t ngx_atp_redis_subscribe(ngx_atp_redis_subscription_t *sub);
ngx_flag_t ngx_atp_redis_subscribed(ngx_atp_redis_subscription_t *sub);
void ngx_atp_redis_unsubscribe(ngx_atp_redis_subscription_t *sub);

/*
 * Writes a hash tag, and a NUL, that leads to the n-th primary.  NGX_DECLINED
 * if there are fewer.
 */
ngx_int_t ngx_atp_redis_primary_tag(ngx_uint_t n, u_char *tag);

void ngx_atp_redis_health(ngx_atp_redis_health_t *health);


#endif /* _NGX_ATP_REDIS_H_INCLUDED_ */
