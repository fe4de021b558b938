
/*
 * The lane of urgent calls.  Redis answers each connection in order, so only
 * one of their own keeps them from waiting behind large commands and replies.
 */


#include <ngx_config.h>
#include <ngx_core.h>

#include "net/redis/ngx_atp_redis_node.h"


static void ngx_atp_redis_urgent_ready(ngx_atp_redis_link_t *link);
static void ngx_atp_redis_urgent_tick(ngx_atp_redis_link_t *link);
static ngx_int_t ngx_atp_redis_urgent_reply(ngx_atp_redis_link_t *link,
    redisReply *reply);
static void ngx_atp_redis_urgent_closed(ngx_atp_redis_link_t *link);


static const ngx_atp_redis_link_handlers_t  ngx_atp_redis_urgent_handlers = {
    .ready = ngx_atp_redis_urgent_ready,
    .tick = ngx_atp_redis_urgent_tick,
    .fill = ngx_atp_redis_lane_fill,
    .reply = ngx_atp_redis_urgent_reply,
    .closed = ngx_atp_redis_urgent_closed
};


void
ngx_atp_redis_urgent_init(ngx_atp_redis_node_t *node)
{
    ngx_atp_redis_lane_init(&node->urgent, node, &ngx_atp_redis_urgent_handlers,
                            ngx_atp_redis_node_address(node));
}


static void
ngx_atp_redis_urgent_ready(ngx_atp_redis_link_t *link)
{
    ngx_atp_redis_unpark();
}


static void
ngx_atp_redis_urgent_tick(ngx_atp_redis_link_t *link)
{
    ngx_atp_redis_lane_t  *lane = link->data;

    if (link->awaited == 0) {
        lane->pinging = 1;
        ngx_atp_redis_link_ping(link);
    }
}


static ngx_int_t
ngx_atp_redis_urgent_reply(ngx_atp_redis_link_t *link, redisReply *reply)
{
    ngx_atp_redis_lane_t     *lane;
    ngx_atp_redis_command_t  *cmd;

    lane = link->data;

    if (lane->pinging) {
        lane->pinging = 0;
        return NGX_OK;
    }

    cmd = ngx_atp_redis_lane_answered(lane, reply);

    if (cmd) {
        ngx_atp_redis_finish(cmd, reply);
    }

    return NGX_OK;
}


static void
ngx_atp_redis_urgent_closed(ngx_atp_redis_link_t *link)
{
    ngx_atp_redis_lane_t  *lane = link->data;

    lane->pinging = 0;

    ngx_atp_redis_lane_clear(lane);
}
