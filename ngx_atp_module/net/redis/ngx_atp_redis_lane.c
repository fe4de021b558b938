
#include <ngx_config.h>
#include <ngx_core.h>

#include "net/redis/ngx_atp_redis_topology.h"


static void ngx_atp_redis_lane_send(ngx_atp_redis_lane_t *lane,
    ngx_atp_redis_command_t *cmd);
static ngx_flag_t ngx_atp_redis_lane_first_use(ngx_atp_redis_lane_t *lane,
    ngx_atp_redis_script_t *script);
static void ngx_atp_redis_lane_prefetch(ngx_atp_redis_lane_t *lane);
static void ngx_atp_redis_lane_error(ngx_atp_redis_lane_t *lane,
    ngx_atp_redis_command_t *cmd, redisReply *reply);


/* the errors that tell of the server's state, not of a fault in a script */

static const char  *ngx_atp_redis_refusals[] = {
    "BUSY", "CLUSTERDOWN", "LOADING", "MASTERDOWN", "MISCONF", "NOAUTH",
    "NOPERM", "NOREPLICAS", "READONLY", NULL
};


void
ngx_atp_redis_lane_init(ngx_atp_redis_lane_t *lane, ngx_atp_redis_node_t *node,
    const ngx_atp_redis_link_handlers_t *handlers,
    const ngx_atp_redis_address_t *address)
{
    ngx_atp_redis_link_init(&lane->link, handlers, lane, address);

    lane->node = node;

    ngx_queue_init(&lane->unsent);
    ngx_queue_init(&lane->sent);
}


ngx_int_t
ngx_atp_redis_lane_fill(ngx_atp_redis_link_t *link)
{
    ngx_atp_redis_lane_t  *lane;

    lane = link->data;

    while (!ngx_queue_empty(&lane->unsent)) {

        if (link->out.str.len >= NGX_ATP_REDIS_WRITE_SIZE) {
            return NGX_AGAIN;
        }

        ngx_atp_redis_lane_send(lane, ngx_atp_redis_first(&lane->unsent));
    }

    return NGX_OK;
}


static void
ngx_atp_redis_lane_send(ngx_atp_redis_lane_t *lane,
    ngx_atp_redis_command_t *cmd)
{
    ngx_str_t   head[2];
    ngx_uint_t  count;

    count = 2;

    if (cmd->script->source.len == 0) {
        head[0] = cmd->script->name;
        count = 1;

    } else if (ngx_atp_redis_lane_first_use(lane, cmd->script)) {
        ngx_str_set(&head[0], "EVAL");
        head[1] = cmd->script->source;

    } else {
        ngx_str_set(&head[0], "EVALSHA");
        head[1].data = cmd->script->sha;
        head[1].len = sizeof(cmd->script->sha);
    }

    ngx_atp_redis_link_begin(&lane->link, head, count, count + cmd->nwords);
    ngx_atp_buf_add(&lane->link.out, &cmd->words);
    ngx_atp_redis_link_await(&lane->link);

    cmd->epoch = lane->epoch;

    ngx_queue_remove(&cmd->queue);
    ngx_queue_insert_tail(&lane->sent, &cmd->queue);
}


/*
 * A script is sent with its source the first time, which caches it.  Unlike
 * a resend after NOSCRIPT, this keeps the commands in their order.
 */

static ngx_flag_t
ngx_atp_redis_lane_first_use(ngx_atp_redis_lane_t *lane,
    ngx_atp_redis_script_t *script)
{
    ngx_uint_t                i;
    ngx_atp_redis_script_t  **known;

    known = lane->scripts.elts;

    for (i = 0; i < lane->scripts.nelts; i++) {
        if (known[i] == script) {
            return 0;
        }
    }

    if (known == NULL
        && ngx_array_init(&lane->scripts, lane->link.pool, 32, sizeof(void *))
           != NGX_OK)
    {
        return 1;
    }

    known = ngx_array_push(&lane->scripts);

    if (known) {
        *known = script;
    }

    return 1;
}


ngx_atp_redis_command_t *
ngx_atp_redis_lane_answered(ngx_atp_redis_lane_t *lane, redisReply *reply)
{
    ngx_atp_redis_command_t  *cmd;

    if (ngx_queue_empty(&lane->sent)) {
        ngx_atp_redis_link_close(&lane->link, "it answered no command (%s)",
                                 reply->str ? reply->str : "");
        return NULL;
    }

    cmd = ngx_atp_redis_first(&lane->sent);
    ngx_queue_remove(&cmd->queue);

    ngx_atp_redis_lane_prefetch(lane);

    if (reply->type != REDIS_REPLY_ERROR) {
        return cmd;
    }

    if (ngx_atp_redis_is_error(reply, "NOSCRIPT")) {

        /* only the first NOSCRIPT of an epoch has the sources sent again */

        if (cmd->epoch == lane->epoch) {
            lane->epoch++;
            lane->scripts.nelts = 0;
        }

        ngx_atp_redis_dispatch(cmd);

    } else if (ngx_atp_redis_redirected(&lane->link, reply)) {
        ngx_atp_redis_park(cmd);

    } else {
        ngx_atp_redis_lane_error(lane, cmd, reply);
        ngx_atp_redis_finish(cmd, NULL);
    }

    return NULL;
}


/* for the handler of the next reply */

static void
ngx_atp_redis_lane_prefetch(ngx_atp_redis_lane_t *lane)
{
    ngx_atp_redis_command_t  *cmd;

    if (ngx_queue_empty(&lane->sent)
        || ngx_queue_head(&lane->sent) == &lane->node->probe.queue)
    {
        return;
    }

    cmd = ngx_atp_redis_first(&lane->sent);

    if (cmd->call && cmd->call->footprint) {
        ngx_atp_footprint_prefetch(cmd->call->footprint);
    }
}


static void
ngx_atp_redis_lane_error(ngx_atp_redis_lane_t *lane,
    ngx_atp_redis_command_t *cmd, redisReply *reply)
{
    const char  **code;

    if (ngx_atp_redis_is_error(reply, "OOM")) {
        ngx_atp_redis_health_out_of_memory(lane->node);
        return;
    }

    /* LSET has no form that passes over a missing key, as RPUSHX does */

    if (ngx_atp_redis_is_text(reply, "ERR no such key")
        && cmd->script->source.len == 0)
    {
        return;
    }

    for (code = ngx_atp_redis_refusals; *code; code++) {

        if (ngx_atp_redis_is_error(reply, *code)) {
            ngx_atp_redis_log(NGX_LOG_ERR, &lane->link.address,
                              "refuses commands, which fail until that "
                              "changes: %s", reply->str);

            ngx_atp_redis_probe(lane->node);
            return;
        }
    }

    ngx_atp_redis_log(NGX_LOG_ERR, &lane->link.address,
                      "says that the \"%V\" script failed: %s",
                      &cmd->script->name, reply->str);
}


void
ngx_atp_redis_lane_clear(ngx_atp_redis_lane_t *lane)
{
    ngx_atp_redis_command_t  *cmd;

    /* it was in the link's pool */
    ngx_memzero(&lane->scripts, sizeof(ngx_array_t));

    while (!ngx_queue_empty(&lane->unsent)) {
        cmd = ngx_atp_redis_first(&lane->unsent);
        ngx_queue_remove(&cmd->queue);
        ngx_atp_redis_park(cmd);
    }

    ngx_atp_redis_finish_all(&lane->sent, 0);
}
