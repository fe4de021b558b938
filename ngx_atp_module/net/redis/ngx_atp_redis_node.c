
/*
 * The first connection decides whether a node serves: INFO must show a primary
 * that has its data.  The other connections open after it and close with it.
 */


#include <ngx_config.h>
#include <ngx_core.h>

#include "net/redis/ngx_atp_redis_node.h"


#define ngx_atp_redis_node_of(link)                                           \
    (((ngx_atp_redis_lane_t *) (link)->data)->node)


static void ngx_atp_redis_node_tick(ngx_atp_redis_link_t *link);
static ngx_int_t ngx_atp_redis_node_reply(ngx_atp_redis_link_t *link,
    redisReply *reply);
static void ngx_atp_redis_node_examine(ngx_atp_redis_node_t *node,
    redisReply *reply);
static void ngx_atp_redis_node_serve(ngx_atp_redis_node_t *node);
static void ngx_atp_redis_node_closed(ngx_atp_redis_link_t *link);


static const ngx_atp_redis_link_handlers_t  ngx_atp_redis_node_handlers = {
    .ready = ngx_atp_redis_node_tick,
    .tick = ngx_atp_redis_node_tick,
    .fill = ngx_atp_redis_lane_fill,
    .reply = ngx_atp_redis_node_reply,
    .closed = ngx_atp_redis_node_closed
};


ngx_atp_redis_node_t *
ngx_atp_redis_node_create(const ngx_atp_redis_address_t *address)
{
    ngx_atp_redis_node_t  *node;

    node = ngx_calloc(sizeof(ngx_atp_redis_node_t), ngx_cycle->log);
    if (node == NULL) {
        return NULL;
    }

    ngx_atp_redis_lane_init(&node->lane, node, &ngx_atp_redis_node_handlers,
                            address);
    ngx_atp_redis_durable_init(node);
    ngx_atp_redis_subscriber_init(node);

    ngx_atp_redis_link_start(&node->lane.link);

    return node;
}


void
ngx_atp_redis_node_destroy(ngx_atp_redis_node_t *node)
{
    ngx_queue_remove(&node->queue);

    ngx_atp_redis_link_stop(&node->lane.link);
    ngx_atp_redis_node_closed(&node->lane.link);

    ngx_free(node);
}


static void
ngx_atp_redis_node_tick(ngx_atp_redis_link_t *link)
{
    ngx_atp_redis_node_probe(ngx_atp_redis_node_of(link));
}


void
ngx_atp_redis_node_probe(ngx_atp_redis_node_t *node)
{
    static const ngx_str_t  info[] = {
        ngx_string("INFO"), ngx_string("persistence"), ngx_string("memory"),
        ngx_string("replication"), ngx_string("cluster")
    };

    if (node->probing || node->lane.link.state != NGX_ATP_REDIS_READY) {
        return;
    }

    node->probing = 1;

    ngx_queue_insert_tail(&node->lane.sent, &node->probe.queue);

    ngx_atp_redis_link_ask(&node->lane.link, info,
                           sizeof(info) / sizeof(info[0]));
}


static ngx_int_t
ngx_atp_redis_node_reply(ngx_atp_redis_link_t *link, redisReply *reply)
{
    ngx_atp_redis_node_t     *node;
    ngx_atp_redis_command_t  *cmd;

    node = ngx_atp_redis_node_of(link);

    if (ngx_queue_head(&node->lane.sent) == &node->probe.queue) {
        ngx_queue_remove(&node->probe.queue);
        node->probing = 0;

        ngx_atp_redis_node_examine(node, reply);
        return NGX_OK;
    }

    cmd = ngx_atp_redis_lane_answered(&node->lane, reply);

    if (cmd) {
        ngx_atp_redis_finish(cmd, reply);
    }

    return NGX_OK;
}


static void
ngx_atp_redis_node_examine(ngx_atp_redis_node_t *node, redisReply *reply)
{
    const char            *problem;
    ngx_atp_redis_link_t  *link;

    link = &node->lane.link;

    if (ngx_atp_redis_is_error(reply, "NOAUTH")) {
        problem = "it wants a password, see \"password_file\"";

    } else if (ngx_atp_redis_is_text(reply, "ERR syntax error")) {
        problem = "it is older than Redis 7";

    } else if (reply->type != REDIS_REPLY_STRING) {
        problem = reply->str ? reply->str : "it does not answer INFO";

    } else {
        problem = ngx_atp_redis_health_read(node, reply->str);
    }

    if (problem) {
        ngx_atp_redis_link_close(link, "%s", problem);
        return;
    }

    if (!node->health.connected) {
        ngx_atp_redis_node_serve(node);
    }

    /* while commands are refused, look more often for the fix */

    if (node->health.short_of_replicas
        || (node->health.forgetful && !ngx_atp_redis_conf->may_forget))
    {
        ngx_atp_event_schedule(&link->tick, NGX_ATP_REDIS_PING_TIME / 8);
    }
}


static void
ngx_atp_redis_node_serve(ngx_atp_redis_node_t *node)
{
    if (node->down) {
        ngx_atp_redis_log(NGX_LOG_NOTICE, ngx_atp_redis_node_address(node),
                          "is available again");
    }

    node->down = 0;
    node->health.connected = 1;

    node->subscriber.link.choice = node->lane.link.choice;
    ngx_atp_redis_link_start(&node->subscriber.link);

    if (ngx_atp_redis_conf->replicas > 0) {
        node->durable.lane.link.choice = node->lane.link.choice;
        ngx_atp_redis_link_start(&node->durable.lane.link);
    }

    ngx_atp_redis_unpark();
}


static void
ngx_atp_redis_node_closed(ngx_atp_redis_link_t *link)
{
    ngx_atp_redis_link_t  *durable, *subscriber;
    ngx_atp_redis_node_t  *node;

    node = ngx_atp_redis_node_of(link);

    node->down = (!node->health.connected || link->timedout);
    node->health.connected = 0;

    if (node->probing) {
        ngx_queue_remove(&node->probe.queue);
        node->probing = 0;
    }

    durable = &node->durable.lane.link;
    subscriber = &node->subscriber.link;

    ngx_atp_redis_link_stop(durable);
    ngx_atp_redis_link_stop(subscriber);

    subscriber->handlers->closed(subscriber);
    durable->handlers->closed(durable);

    ngx_atp_redis_lane_clear(&node->lane);
}
