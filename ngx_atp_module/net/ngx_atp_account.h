
/*
 * The worker's account of what the module takes from it: connections, memory
 * and Redis's time.  Whoever needs some takes it here first.
 *
 * A user may hold seven times as much as is still free.  So one user alone
 * gets seven eighths, and there is room left for those who hold little.  Of
 * those who wait, the one who would then hold the least goes first.
 *
 * The caller owns a ticket, and releases it before its memory goes.  Its
 * handler fires from the event loop, and may do anything.  Never wait for a
 * resource while holding more of the same: nobody might be left to release it.
 */


#ifndef _NGX_ATP_ACCOUNT_H_INCLUDED_
#define _NGX_ATP_ACCOUNT_H_INCLUDED_


#include <ngx_config.h>
#include <ngx_core.h>


typedef enum {

    /* connections; each is both a slot of nginx's and a descriptor */
    NGX_ATP_INBOUND = 0,
    NGX_ATP_OUTBOUND,

    /* turns held: no more than could have an outbound connection each */
    NGX_ATP_TURNS,

    /* bytes of atp_worker_memory */
    NGX_ATP_CLIENT_MEMORY,      /* clients' requests, and replies to them */
    NGX_ATP_TURN_MEMORY,        /* histories and journals */
    NGX_ATP_BODY_MEMORY,        /* requests until sent, answers until whole */

    /* bytes that Redis has been asked for and has not delivered yet */
    NGX_ATP_REDIS_READS,

    NGX_ATP_RESOURCES
} ngx_atp_resource_e;


typedef struct ngx_atp_ticket_s  ngx_atp_ticket_t;
typedef struct ngx_atp_share_s   ngx_atp_share_t;

typedef void (*ngx_atp_ticket_handler_pt)(ngx_atp_ticket_t *ticket);


struct ngx_atp_ticket_s {
    ngx_atp_resource_e          resource;
    ngx_atp_ticket_handler_pt   handler;    /* or NULL, if it never waits */
    void                       *data;

    /* for the caller to read */
    size_t                      held;
    size_t                      wanted;     /* 0 unless it waits */

    ngx_atp_share_t            *share;
    ngx_queue_t                 queue;
};


/* memory that is kept only for as long as no ticket needs it */

typedef struct {
    size_t                      size;
    void                      (*shrink)(void);    /* must lower "size" */
} ngx_atp_account_cache_t;


extern ngx_atp_account_cache_t  ngx_atp_account_cache;


void ngx_atp_account_init_worker(ngx_cycle_t *cycle, size_t memory);

void ngx_atp_ticket_init(ngx_atp_ticket_t *ticket, ngx_atp_resource_e resource,
    ngx_atp_ticket_handler_pt handler, void *data);

/* one that is released when the pool is destroyed */
ngx_atp_ticket_t *ngx_atp_ticket_create(ngx_pool_t *pool,
    ngx_atp_resource_e resource, ngx_atp_ticket_handler_pt handler, void *data);

/*
 * These three first release what the ticket holds or waits for.  "user" is
 * the user's id, which is copied, or NULL for the module's own needs.  An
 * amount counts as half of the resource at most, so any amount fits in time.
 */

/* NGX_OK or NGX_DECLINED */
ngx_int_t ngx_atp_account_try(ngx_atp_ticket_t *ticket, const ngx_str_t *user,
    size_t amount);

/*
 * NGX_OK, or NGX_AGAIN: the handler fires once the ticket holds the amount.
 * It also paces bursts: only so much is granted in one pass of the event loop.
 */
ngx_int_t ngx_atp_account_take(ngx_atp_ticket_t *ticket, const ngx_str_t *user,
    size_t amount);

/* for what is in use already, and so is counted whether it fits or not */
void ngx_atp_account_charge(ngx_atp_ticket_t *ticket, const ngx_str_t *user,
    size_t amount);

/* a charge for what grows in small steps; cheap, since it skips most of them */
void ngx_atp_account_grow(ngx_atp_ticket_t *ticket, const ngx_str_t *user,
    size_t amount);

/* also ends a wait; does nothing to an idle or zeroed ticket */
void ngx_atp_account_release(ngx_atp_ticket_t *ticket);

/* more than half is free, and nobody waits */
ngx_flag_t ngx_atp_account_ample(ngx_atp_resource_e resource);

ngx_flag_t ngx_atp_account_awaited(ngx_atp_resource_e resource);

/* whether charges have taken the ticket's user well past a fair share */
ngx_flag_t ngx_atp_account_exceeded(ngx_atp_ticket_t *ticket);

/* all that the ticket's user holds of its resource; 0 if the ticket is idle */
size_t ngx_atp_account_held_by_user(ngx_atp_ticket_t *ticket);

/* a connection to Redis has no ticket, but lowers the limit while it is open */
void ngx_atp_account_redis_opened(void);
void ngx_atp_account_redis_closed(void);

/* the sockets that may be open beyond those that tickets stand for */
ngx_uint_t ngx_atp_account_spare_sockets(void);

/* as in the metrics */
const char *ngx_atp_account_name(ngx_atp_resource_e resource);


#endif /* _NGX_ATP_ACCOUNT_H_INCLUDED_ */
