
/*
 * The lane of durable calls sends a batch with a WAIT behind it, holds the
 * replies, and lets them go once that has counted enough replicas.  Meanwhile
 * the next batch gathers.
 */


#include <ngx_config.h>
#include <ngx_core.h>

#include "net/redis/ngx_atp_redis_node.h"


#define ngx_atp_redis_durable_of(link)                                        \
    (&((ngx_atp_redis_lane_t *) (link)->data)->node->durable)


static void ngx_atp_redis_durable_ready(ngx_atp_redis_link_t *link);
static void ngx_atp_redis_durable_tick(ngx_atp_redis_link_t *link);
static ngx_int_t ngx_atp_redis_durable_fill(ngx_atp_redis_link_t *link);
static ngx_int_t ngx_atp_redis_durable_reply(ngx_atp_redis_link_t *link,
    redisReply *reply);
static ngx_int_t ngx_atp_redis_durable_hold(ngx_atp_redis_durable_t *durable,
    redisReply *reply);
static void ngx_atp_redis_durable_unmarked(ngx_atp_redis_durable_t *durable,
    redisReply *reply);
static void ngx_atp_redis_durable_next(ngx_atp_redis_durable_t *durable);
static void ngx_atp_redis_durable_confirm(ngx_atp_redis_link_t *link,
    ngx_atp_redis_command_t *marked);
static void ngx_atp_redis_durable_release(ngx_atp_redis_durable_t *durable,
    redisReply *reply);
static void ngx_atp_redis_durable_closed(ngx_atp_redis_link_t *link);


static const ngx_atp_redis_link_handlers_t  ngx_atp_redis_durable_handlers = {
    .ready = ngx_atp_redis_durable_ready,
    .tick = ngx_atp_redis_durable_tick,
    .fill = ngx_atp_redis_durable_fill,
    .reply = ngx_atp_redis_durable_reply,
    .closed = ngx_atp_redis_durable_closed
};


/*
 * Since Redis 7.2, and in Valkey, WAIT covers only this connection's last
 * write.  A repeated script writes nothing, but its reply acknowledges what
 * another connection wrote.  So a batch with a script ends with the "mark": a
 * write that leaves no trace.  It can go if WAIT covers all earlier writes
 * again.  A plain command acknowledges only its own write.
 */

const ngx_str_t  ngx_atp_redis_mark = ngx_string(
    "#!lua flags=allow-oom\n"
    "redis.call('SET', KEYS[1], '') return redis.call('DEL', KEYS[1])");


void
ngx_atp_redis_durable_init(ngx_atp_redis_node_t *node)
{
    ngx_atp_redis_lane_init(&node->durable.lane, node,
                            &ngx_atp_redis_durable_handlers,
                            ngx_atp_redis_node_address(node));

    ngx_queue_init(&node->durable.held);
}


static void
ngx_atp_redis_durable_ready(ngx_atp_redis_link_t *link)
{
    ngx_atp_redis_unpark();
}


static void
ngx_atp_redis_durable_tick(ngx_atp_redis_link_t *link)
{
    ngx_atp_redis_durable_t  *durable;

    durable = ngx_atp_redis_durable_of(link);

    if (durable->state == NGX_ATP_REDIS_IDLE) {
        durable->state = NGX_ATP_REDIS_PINGING;
        ngx_atp_redis_link_ping(link);
    }
}


static ngx_int_t
ngx_atp_redis_durable_fill(ngx_atp_redis_link_t *link)
{
    ngx_queue_t              *q, *sent;
    ngx_atp_redis_command_t  *cmd, *script;
    ngx_atp_redis_durable_t  *durable;

    durable = ngx_atp_redis_durable_of(link);
    sent = &durable->lane.sent;

    if (durable->state != NGX_ATP_REDIS_IDLE) {
        return NGX_OK;
    }

    (void) ngx_atp_redis_lane_fill(link);

    if (ngx_queue_empty(sent)) {
        return NGX_OK;
    }

    script = NULL;

    for (q = ngx_queue_head(sent);
         q != ngx_queue_sentinel(sent) && script == NULL;
         q = ngx_queue_next(q))
    {
        cmd = ngx_queue_data(q, ngx_atp_redis_command_t, queue);
        script = cmd->script->source.len ? cmd : NULL;
    }

    durable->state = NGX_ATP_REDIS_RUNNING;
    durable->after_batch = script ? NGX_ATP_REDIS_MARKING
                                  : NGX_ATP_REDIS_WAITING;

    ngx_atp_redis_durable_confirm(link, script);

    return NGX_OK;
}


static ngx_int_t
ngx_atp_redis_durable_reply(ngx_atp_redis_link_t *link, redisReply *reply)
{
    ngx_atp_redis_durable_t  *durable;

    durable = ngx_atp_redis_durable_of(link);

    switch (durable->state) {

    case NGX_ATP_REDIS_MARKING:
    case NGX_ATP_REDIS_MARKING_AGAIN:

        if (reply->type == REDIS_REPLY_ERROR) {
            ngx_atp_redis_durable_unmarked(durable, reply);

        } else {
            durable->state = NGX_ATP_REDIS_WAITING;
        }

        return NGX_OK;

    case NGX_ATP_REDIS_WAITING:
        ngx_atp_redis_durable_release(durable, reply);
        break;

    case NGX_ATP_REDIS_PINGING:
    case NGX_ATP_REDIS_UNMARKED:
        break;

    default:
        return ngx_atp_redis_durable_hold(durable, reply);
    }

    ngx_atp_redis_durable_next(durable);

    return NGX_OK;
}


static ngx_int_t
ngx_atp_redis_durable_hold(ngx_atp_redis_durable_t *durable, redisReply *reply)
{
    ngx_atp_redis_command_t  *cmd;

    cmd = ngx_atp_redis_lane_answered(&durable->lane, reply);

    if (cmd) {
        cmd->reply = reply;
        ngx_queue_insert_tail(&durable->held, &cmd->queue);
    }

    if (durable->state == NGX_ATP_REDIS_RUNNING
        && ngx_queue_empty(&durable->lane.sent))
    {
        durable->state = durable->after_batch;
    }

    return cmd ? NGX_DONE : NGX_OK;
}


/*
 * The mark's slot may have moved.  It is tried again with the key of each held
 * command, whose reply has shown that its slot was here.
 */

static void
ngx_atp_redis_durable_unmarked(ngx_atp_redis_durable_t *durable,
    redisReply *reply)
{
    ngx_flag_t                again;
    ngx_atp_redis_command_t  *cmd;

    again = (durable->state == NGX_ATP_REDIS_MARKING_AGAIN);

    durable->state = NGX_ATP_REDIS_UNMARKED;

    if (again) {
        ngx_atp_redis_log(NGX_LOG_ERR, &durable->lane.link.address,
                          "could not confirm a write, so the command fails: %s",
                          reply->str);

        cmd = ngx_atp_redis_first(&durable->held);
        ngx_queue_remove(&cmd->queue);
        ngx_atp_redis_finish(cmd, NULL);
    }
}


static void
ngx_atp_redis_durable_next(ngx_atp_redis_durable_t *durable)
{
    if (ngx_queue_empty(&durable->held)) {
        durable->state = NGX_ATP_REDIS_IDLE;
        ngx_atp_redis_link_flush(&durable->lane.link);
        return;
    }

    durable->state = NGX_ATP_REDIS_MARKING_AGAIN;

    ngx_atp_redis_durable_confirm(&durable->lane.link,
                                  ngx_atp_redis_first(&durable->held));
}


/* the mark goes in the slot of "marked", and with NULL there is none */

static void
ngx_atp_redis_durable_confirm(ngx_atp_redis_link_t *link,
    ngx_atp_redis_command_t *marked)
{
    u_char     replicas[NGX_INT_T_LEN], time[NGX_INT_T_LEN];
    ngx_str_t  argv[4];

    if (marked) {
        ngx_str_set(&argv[0], "EVAL");
        argv[1] = ngx_atp_redis_mark;
        ngx_str_set(&argv[2], "1");
        argv[3] = marked->absent_key;

        ngx_atp_redis_link_ask(link, argv, 4);
    }

    /* half the timeout, so that a lost replica is not taken for a lost link */

    ngx_str_set(&argv[0], "WAIT");
    argv[1].data = replicas;
    argv[1].len = ngx_sprintf(replicas, "%i", ngx_atp_redis_conf->replicas)
                  - replicas;
    argv[2].data = time;
    argv[2].len = ngx_sprintf(time, "%M", link->timeout / 2 + 1) - time;

    ngx_atp_redis_link_ask(link, argv, 3);
}


static void
ngx_atp_redis_durable_release(ngx_atp_redis_durable_t *durable,
    redisReply *reply)
{
    ngx_flag_t  confirmed;

    confirmed = (reply->type == REDIS_REPLY_INTEGER
                 && reply->integer >= ngx_atp_redis_conf->replicas);

    if (!confirmed && !ngx_queue_empty(&durable->held)) {
        ngx_atp_redis_log(NGX_LOG_ERR, &durable->lane.link.address,
                          "did not get a write to %i replicas, so the command "
                          "fails: %s", ngx_atp_redis_conf->replicas,
                          reply->str ? reply->str : "too few answered in time");

        ngx_atp_redis_probe(durable->lane.node);
    }

    ngx_atp_redis_finish_all(&durable->held, confirmed);
}


static void
ngx_atp_redis_durable_closed(ngx_atp_redis_link_t *link)
{
    ngx_atp_redis_durable_t  *durable;

    durable = ngx_atp_redis_durable_of(link);
    durable->state = NGX_ATP_REDIS_IDLE;

    ngx_atp_redis_finish_all(&durable->held, 0);
    ngx_atp_redis_lane_clear(&durable->lane);
}
