
/*
 * One operation on the store, which is one Lua script.
 *
 * An operation lives in its owner's pool, and is cancelled with it.  It may
 * be used again and again, but for one script at a time.  Its handler always
 * fires, once, from the event loop; the values last until it returns.
 * What the script needs from the archive is fetched before then.
 */


#ifndef _NGX_ATP_STORE_H_INCLUDED_
#define _NGX_ATP_STORE_H_INCLUDED_


#include <ngx_config.h>
#include <ngx_core.h>
#include <ngx_event.h>

#include "codec/json/ngx_atp_json.h"
#include "codec/ngx_atp_id.h"
#include "net/ngx_atp_account.h"
#include "net/ngx_atp_event.h"
#include "net/redis/ngx_atp_redis.h"


/* the format of a turn's terms and journal; lib/open.lua has that of a chat */
#define NGX_ATP_FORMAT      2

#define NGX_ATP_PARTITIONS  64


/* the first word of a script's reply */

typedef enum {
    NGX_ATP_STORE_OK = 0,
    NGX_ATP_STORE_MISSING,
    NGX_ATP_STORE_DAMAGED,
    NGX_ATP_STORE_NEWER,          /* written in a later format */
    NGX_ATP_STORE_BUSY,
    NGX_ATP_STORE_IDLE,
    NGX_ATP_STORE_CONFLICT,
    NGX_ATP_STORE_REPEATED,
    NGX_ATP_STORE_FULL,
    NGX_ATP_STORE_AHEAD,
    NGX_ATP_STORE_LOST,
    NGX_ATP_STORE_RESOLVED,
    NGX_ATP_STORE_EXPIRED,
    NGX_ATP_STORE_UNAVAILABLE     /* no reply: the script may have run */
} ngx_atp_status_e;


typedef struct ngx_atp_op_s  ngx_atp_op_t;

typedef void (*ngx_atp_op_handler_pt)(ngx_atp_op_t *op);

struct ngx_atp_op_s {
    ngx_atp_op_handler_pt     handler;
    void                     *data;

    /* or NULL; it is released if the operation has to wait for the archive */
    ngx_atp_ticket_t         *reads;

    /* reads too are answered only once the replicas have what they tell of */
    ngx_flag_t                durable;

    ngx_atp_status_e          status;
    ngx_uint_t                nvalues;

    /* for one script: it sees an OK reply first, and may change the status */
    ngx_atp_op_handler_pt     decode;
    ngx_str_t                 decoded;

    ngx_pool_t               *pool;
    redisReply               *reply;
    ngx_atp_redis_call_t      call;
    ngx_atp_redis_script_t   *script;
    ngx_uint_t                flags;
    ngx_pool_t               *recall;
    ngx_event_t               failure;
    struct ngx_atp_resend_s  *resend;
    ngx_queue_t               detached;
    unsigned                  pending:1;
};


ngx_int_t ngx_atp_store_init_worker(ngx_cycle_t *cycle,
    ngx_atp_redis_conf_t *conf);
void ngx_atp_store_exit_worker(ngx_cycle_t *cycle);

/* from now on, the worker stays until its operations have ended */
void ngx_atp_store_drain(void);

ngx_atp_op_t *ngx_atp_op_create(ngx_pool_t *pool, ngx_atp_op_handler_pt handler,
    void *data);

/*
 * For work that outlives whoever starts it: "data" is "size" zeroed bytes,
 * and the last handler destroys the operation's pool.
 */
ngx_atp_op_t *ngx_atp_op_detached(ngx_atp_op_handler_pt handler, size_t size);

/* the script may still run, but the handler does not fire */
void ngx_atp_op_cancel(ngx_atp_op_t *op);

/* the n-th value after the status; empty, or 0, if there is none */
ngx_str_t ngx_atp_op_text(ngx_atp_op_t *op, ngx_uint_t n);
int64_t ngx_atp_op_number(ngx_atp_op_t *op, ngx_uint_t n);

/* NULL if the value is empty or memory ran out */
ngx_atp_json_t *ngx_atp_op_json(ngx_atp_op_t *op, ngx_uint_t n,
    ngx_pool_t *pool);


/* an ngx_str_t * for the value, good until the end of the enclosing block */
#define ngx_atp_op_value(op, n)  ((ngx_str_t []) { ngx_atp_op_text(op, n) })


#endif /* _NGX_ATP_STORE_H_INCLUDED_ */
