
/*
 * The first connection decides whether a node serves: INFO must show a primary
 * that has its data.  The other connections open after it and close with it.
 */


#include <ngx_config.h>
#include <ngx_core.h>

#include "net/redis/ngx_atp_redis_node.h"


#define ngx_atp_redis_node_of(link)                                           \
    (((ngx_atp_redis_lane_t *) (link)->data)->node)


static void ngx_atp_redis_node_ready(ngx_atp_redis_link_t *link);
static void ngx_atp_redis_node_tick(ngx_atp_redis_link_t *link);
static ngx_int_t ngx_atp_redis_node_reply(ngx_atp_redis_link_t *link,
    redisReply *reply);
static void ngx_atp_redis_node_closed(ngx_atp_redis_link_t *link);


static const ngx_atp_redis_link_handlers_t  ngx_atp_redis_node_handlers = {
    .ready = ngx_atp_redis_node_ready,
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
    ngx_atp_redis_urgent_init(node);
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
ngx_atp_redis_node_ready(ngx_atp_redis_link_t *link)
{
    ngx_atp_redis_probe(ngx_atp_redis_node_of(link));
}


static void
ngx_atp_redis_node_tick(ngx_atp_redis_link_t *link)
{
    /* a primary that has been replaced may still take writes */

    if (ngx_atp_redis_address_moved(link)) {
        ngx_atp_redis_link_close(link, "its name points elsewhere now");
        return;
    }

    ngx_atp_redis_probe(ngx_atp_redis_node_of(link));
}


static ngx_int_t
ngx_atp_redis_node_reply(ngx_atp_redis_link_t *link, redisReply *reply)
{
    ngx_atp_redis_node_t     *node;
    ngx_atp_redis_command_t  *cmd;

    node = ngx_atp_redis_node_of(link);

    if (ngx_atp_redis_probe_reply(node, reply) == NGX_OK) {
        return NGX_OK;
    }

    cmd = ngx_atp_redis_lane_answered(&node->lane, reply);

    if (cmd) {
        ngx_atp_redis_finish(cmd, reply);
    }

    return NGX_OK;
}


void
ngx_atp_redis_node_serve(ngx_atp_redis_node_t *node)
{
    ngx_atp_redis_link_t  *first = &node->lane.link;

    if (node->down) {
        ngx_atp_redis_log(NGX_LOG_NOTICE, &first->address,
                          "is available again");
    }

    node->down = 0;
    node->health.connected = 1;
    first->misses = 0;

    ngx_atp_redis_link_start_beside(&node->subscriber.link, first);
    ngx_atp_redis_link_start_beside(&node->urgent.link, first);

    if (ngx_atp_redis_conf->replicas > 0) {
        ngx_atp_redis_link_start_beside(&node->durable.lane.link, first);
    }

    ngx_atp_redis_unpark();
}


static void
ngx_atp_redis_node_closed(ngx_atp_redis_link_t *link)
{
    ngx_uint_t             i;
    ngx_atp_redis_link_t  *others[3];
    ngx_atp_redis_node_t  *node;

    node = ngx_atp_redis_node_of(link);

    node->down = (!node->health.connected || link->timedout)
                 && !ngx_atp_redis_link_has_untried(link);

    node->health.connected = 0;

    ngx_atp_redis_probe_reset(node);

    others[0] = &node->subscriber.link;
    others[1] = &node->urgent.link;
    others[2] = &node->durable.lane.link;

    for (i = 0; i < 3; i++) {
        ngx_atp_redis_link_stop(others[i]);
    }

    for (i = 0; i < 3; i++) {
        others[i]->handlers->closed(others[i]);
    }

    ngx_atp_redis_lane_clear(&node->lane);
}
