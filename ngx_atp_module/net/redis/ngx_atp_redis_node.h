
/*
 * A primary, with the connections that a worker keeps to it, and the commands
 * and channels that travel over them.
 *
 * The topology owns the nodes.  A command owns itself, and is in exactly one
 * queue until ngx_atp_redis_finish(), which calls its handler and frees it.
 */


#ifndef _NGX_ATP_REDIS_NODE_H_INCLUDED_
#define _NGX_ATP_REDIS_NODE_H_INCLUDED_


#include <ngx_config.h>
#include <ngx_core.h>

#include "net/redis/ngx_atp_redis_link.h"


typedef struct ngx_atp_redis_node_s  ngx_atp_redis_node_t;


struct ngx_atp_redis_command_s {
    ngx_queue_t                   queue;
    ngx_atp_redis_call_t         *call;        /* NULL once cancelled */
    ngx_atp_redis_script_t       *script;

    ngx_str_t                     words;       /* what follows the script */
    ngx_uint_t                    nwords;
    ngx_str_t                     absent_key;  /* same slot, never stored */
    ngx_uint_t                    slot;

    ngx_msec_t                    created;
    ngx_uint_t                    epoch;       /* its lane's, when sent */
    redisReply                   *reply;       /* held for the replicas */

    unsigned                      durable:1;
    unsigned                      urgent:1;
};


/* a lane is a connection that runs scripts, pipelined */

typedef struct {
    ngx_atp_redis_link_t          link;
    ngx_atp_redis_node_t         *node;

    ngx_queue_t                   unsent;
    ngx_queue_t                   sent;

    /* the scripts that the server has cached; NOSCRIPT starts a new epoch */
    ngx_array_t                   scripts;
    ngx_uint_t                    epoch;

    unsigned                      pinging:1;   /* the next reply is a pong */
} ngx_atp_redis_lane_t;


typedef enum {
    NGX_ATP_REDIS_IDLE = 0,
    NGX_ATP_REDIS_PINGING,
    NGX_ATP_REDIS_RUNNING,
    NGX_ATP_REDIS_MARKING,
    NGX_ATP_REDIS_MARKING_AGAIN,
    NGX_ATP_REDIS_UNMARKED,
    NGX_ATP_REDIS_WAITING
} ngx_atp_redis_durable_state_e;


typedef struct {
    ngx_atp_redis_lane_t          lane;
    ngx_atp_redis_durable_state_e  state;
    ngx_atp_redis_durable_state_e  after_batch;
    ngx_queue_t                   held;
} ngx_atp_redis_durable_t;


typedef struct {
    ngx_atp_redis_link_t          link;
    ngx_queue_t                   asked;       /* in the order of replies */
    ngx_queue_t                   active;
} ngx_atp_redis_subscriber_t;


/* when the append-only file is synced */

typedef enum {
    NGX_ATP_REDIS_FSYNC_UNKNOWN = 0,
    NGX_ATP_REDIS_FSYNC_LATER,
    NGX_ATP_REDIS_FSYNC_PAUSES,                /* always, but in a rewrite */
    NGX_ATP_REDIS_FSYNC_ALWAYS
} ngx_atp_redis_fsync_e;


typedef void (*ngx_atp_redis_probe_pt)(ngx_atp_redis_node_t *node,
    redisReply *reply);

typedef struct {
    ngx_queue_t                   queue;       /* among the sent commands */
    ngx_atp_redis_probe_pt        handler;     /* NULL unless a reply is due */

    ngx_atp_redis_fsync_e         fsync;

    /* the trial with WAITAOF */
    ngx_uint_t                    passed_tries;
    ngx_uint_t                    failed_tries;
    ngx_msec_t                    trial_time;
    unsigned                      trial_passed:1;

    /* what the replies have told of its latest try */
    unsigned                      second_write:1;
    unsigned                      written:1;
    unsigned                      waited:1;
    unsigned                      synced:1;
    off_t                         cycle;       /* of the server's event loop */
} ngx_atp_redis_probe_t;


struct ngx_atp_redis_node_s {
    ngx_queue_t                   queue;

    ngx_atp_redis_lane_t          lane;
    ngx_atp_redis_lane_t          urgent;
    ngx_atp_redis_durable_t       durable;
    ngx_atp_redis_subscriber_t    subscriber;

    ngx_atp_redis_probe_t         probe;
    ngx_atp_redis_health_t        health;

    /* when it last refused a script for want of memory */
    ngx_msec_t                    out_of_memory;

    unsigned                      down:1;      /* not merely reconnecting */
    unsigned                      serving:1;   /* the topology names it */
    unsigned                      leaving:1;
};


#define ngx_atp_redis_node_address(node)  (&(node)->lane.link.address)

#define ngx_atp_redis_first(q)                                                \
    ngx_queue_data(ngx_queue_head(q), ngx_atp_redis_command_t, queue)


/* ngx_atp_redis_command.c; a command passed in is in no queue */

void ngx_atp_redis_commands_init(void);
void ngx_atp_redis_commands_exit(void);
void ngx_atp_redis_dispatch(ngx_atp_redis_command_t *cmd);

/* for a command that certainly did not run: it is dispatched again shortly */
void ngx_atp_redis_park(ngx_atp_redis_command_t *cmd);
void ngx_atp_redis_unpark(void);

void ngx_atp_redis_finish(ngx_atp_redis_command_t *cmd, redisReply *reply);

/* ends each command of the queue with the reply that it holds, or with NULL */
void ngx_atp_redis_finish_all(ngx_queue_t *commands, ngx_flag_t succeeded);


/* ngx_atp_redis_lane.c */

void ngx_atp_redis_lane_init(ngx_atp_redis_lane_t *lane,
    ngx_atp_redis_node_t *node, const ngx_atp_redis_link_handlers_t *handlers,
    const ngx_atp_redis_address_t *address);
ngx_int_t ngx_atp_redis_lane_fill(ngx_atp_redis_link_t *link);

/* the command that "reply" answers; NULL if the lane has dealt with it */
ngx_atp_redis_command_t *ngx_atp_redis_lane_answered(ngx_atp_redis_lane_t *lane,
    redisReply *reply);

/* after its link has closed */
void ngx_atp_redis_lane_clear(ngx_atp_redis_lane_t *lane);


/* ngx_atp_redis_durable.c */

void ngx_atp_redis_durable_init(ngx_atp_redis_node_t *node);

/* a script that writes to KEYS[1] and leaves no trace */
extern const ngx_str_t  ngx_atp_redis_mark;


/* ngx_atp_redis_urgent.c */

void ngx_atp_redis_urgent_init(ngx_atp_redis_node_t *node);


/* ngx_atp_redis_subscriber.c */

void ngx_atp_redis_channels_init(void);
void ngx_atp_redis_channels_exit(void);
void ngx_atp_redis_subscriber_init(ngx_atp_redis_node_t *node);


/* ngx_atp_redis_node.c */

ngx_atp_redis_node_t *ngx_atp_redis_node_create(
    const ngx_atp_redis_address_t *address);

/* handlers fire, so first remove the node from the topology's slots */
void ngx_atp_redis_node_destroy(ngx_atp_redis_node_t *node);

/* its first probe has ended well */
void ngx_atp_redis_node_serve(ngx_atp_redis_node_t *node);


/* ngx_atp_redis_probe.c */

/* asks for the node's role and health now */
void ngx_atp_redis_probe(ngx_atp_redis_node_t *node);

/* NGX_DECLINED if the reply is a command's */
ngx_int_t ngx_atp_redis_probe_reply(ngx_atp_redis_node_t *node,
    redisReply *reply);

/* after the node's link has closed */
void ngx_atp_redis_probe_reset(ngx_atp_redis_node_t *node);


/* ngx_atp_redis_health.c */

/* returns why the node cannot serve, or NULL */
const char *ngx_atp_redis_health_read(ngx_atp_redis_node_t *node,
    const char *info);

/* 0 if "info" lacks the label */
off_t ngx_atp_redis_info_number(const char *info, const char *label);

/* does only its own disk stand between a crash and a lost write? */
ngx_flag_t ngx_atp_redis_health_needs_fsync(ngx_atp_redis_node_t *node);

/* sets "risk", once the probe has all its answers */
void ngx_atp_redis_health_judge(ngx_atp_redis_node_t *node);

void ngx_atp_redis_health_out_of_memory(ngx_atp_redis_node_t *node);


#endif /* _NGX_ATP_REDIS_NODE_H_INCLUDED_ */
