
/*
 * A channel is "unplaced" until its node's subscriber is ready, "asked" until
 * SSUBSCRIBE is answered, and then "active".  Errors name no channel, so
 * replies are matched by order.
 *
 * A Cluster sends "sunsubscribe" unasked when a slot moves, which cannot be
 * told from a reply.  So SUNSUBSCRIBE is followed by PING, and only the pong
 * counts as its reply.  The PING can go when Redis marks the one that it sends
 * unasked.
 */


#include <ngx_config.h>
#include <ngx_core.h>

#include "net/redis/ngx_atp_redis_topology.h"


#define NGX_ATP_REDIS_MOVED_PAUSE     20
#define NGX_ATP_REDIS_UNPLACED_PAUSE  250


typedef struct {
    ngx_str_node_t                 name;
    ngx_queue_t                    queue;
    ngx_uint_t                     slot;

    /* NULL for a ping, or if it was unsubscribed while a reply is due */
    ngx_atp_redis_subscription_t  *sub;

    ngx_atp_redis_subscriber_t    *subscriber;  /* NULL while unplaced */

    unsigned                       active:1;
    unsigned                       ping:1;
} ngx_atp_redis_channel_t;


static ngx_atp_redis_channel_t *ngx_atp_redis_channel_find(u_char *name,
    size_t len);
static void ngx_atp_redis_channels_drain(ngx_queue_t *queue,
    void (*handler)(ngx_atp_redis_channel_t *channel));
static void ngx_atp_redis_channel_free(ngx_atp_redis_channel_t *channel);
static void ngx_atp_redis_channel_moved(ngx_atp_redis_channel_t *channel);
static void ngx_atp_redis_channel_place(ngx_atp_redis_channel_t *channel);
static void ngx_atp_redis_channel_defer(ngx_atp_redis_channel_t *channel,
    ngx_msec_t pause);
static void ngx_atp_redis_unplaced_handler(ngx_event_t *ev);
static void ngx_atp_redis_subscriber_ready(ngx_atp_redis_link_t *link);
static void ngx_atp_redis_subscriber_ping(ngx_atp_redis_link_t *link);
static ngx_int_t ngx_atp_redis_subscriber_reply(ngx_atp_redis_link_t *link,
    redisReply *reply);
static void ngx_atp_redis_subscriber_push(ngx_atp_redis_link_t *link,
    redisReply *reply);
static void ngx_atp_redis_subscriber_answered(ngx_atp_redis_link_t *link,
    ngx_atp_redis_channel_t *channel, redisReply *reply);
static void ngx_atp_redis_subscriber_closed(ngx_atp_redis_link_t *link);


static const ngx_atp_redis_link_handlers_t  ngx_atp_redis_subscriber_handlers =
{
    .ready = ngx_atp_redis_subscriber_ready,
    .tick = ngx_atp_redis_subscriber_ping,
    .reply = ngx_atp_redis_subscriber_reply,
    .closed = ngx_atp_redis_subscriber_closed
};


static ngx_rbtree_t       ngx_atp_redis_channels;
static ngx_rbtree_node_t  ngx_atp_redis_channels_sentinel;
static ngx_queue_t        ngx_atp_redis_unplaced;
static ngx_event_t        ngx_atp_redis_unplaced_event;


void
ngx_atp_redis_channels_init(void)
{
    ngx_rbtree_init(&ngx_atp_redis_channels, &ngx_atp_redis_channels_sentinel,
                    ngx_str_rbtree_insert_value);

    ngx_queue_init(&ngx_atp_redis_unplaced);

    ngx_atp_event_init(&ngx_atp_redis_unplaced_event,
                       ngx_atp_redis_unplaced_handler, NULL);
}


void
ngx_atp_redis_channels_exit(void)
{
    ngx_atp_event_cancel(&ngx_atp_redis_unplaced_event);

    ngx_atp_redis_channels_drain(&ngx_atp_redis_unplaced,
                                 ngx_atp_redis_channel_free);
}


void
ngx_atp_redis_subscriber_init(ngx_atp_redis_node_t *node)
{
    ngx_atp_redis_link_init(&node->subscriber.link,
                            &ngx_atp_redis_subscriber_handlers,
                            &node->subscriber,
                            ngx_atp_redis_node_address(node));

    ngx_queue_init(&node->subscriber.asked);
    ngx_queue_init(&node->subscriber.active);
}


ngx_int_t
ngx_atp_redis_subscribe(ngx_atp_redis_subscription_t *sub)
{
    ngx_atp_redis_channel_t  *channel;

    if (ngx_atp_redis_conf == NULL
        || ngx_atp_redis_channel_find(sub->channel.data, sub->channel.len))
    {
        return NGX_ERROR;
    }

    channel = ngx_calloc(sizeof(ngx_atp_redis_channel_t), ngx_cycle->log);
    if (channel == NULL) {
        return NGX_ERROR;
    }

    channel->name.str = sub->channel;
    channel->name.node.key = ngx_murmur_hash2(sub->channel.data,
                                              sub->channel.len);
    channel->slot = ngx_atp_redis_slot(&sub->channel);
    channel->sub = sub;

    ngx_rbtree_insert(&ngx_atp_redis_channels, &channel->name.node);

    ngx_atp_redis_channel_place(channel);

    return NGX_OK;
}


void
ngx_atp_redis_unsubscribe(ngx_atp_redis_subscription_t *sub)
{
    ngx_str_t                 argv[2];
    ngx_atp_redis_channel_t  *channel;

    if (ngx_atp_redis_conf == NULL) {
        return;
    }

    channel = ngx_atp_redis_channel_find(sub->channel.data, sub->channel.len);

    if (channel == NULL || channel->sub != sub) {
        return;
    }

    ngx_rbtree_delete(&ngx_atp_redis_channels, &channel->name.node);
    channel->sub = NULL;

    if (channel->subscriber) {
        ngx_str_set(&argv[0], "SUNSUBSCRIBE");
        argv[1] = sub->channel;

        ngx_atp_redis_link_write(&channel->subscriber->link, argv, 2);
        ngx_atp_redis_subscriber_ping(&channel->subscriber->link);

        if (!channel->active) {
            return;
        }
    }

    ngx_queue_remove(&channel->queue);
    ngx_free(channel);
}


ngx_flag_t
ngx_atp_redis_subscribed(ngx_atp_redis_subscription_t *sub)
{
    ngx_atp_redis_channel_t  *channel;

    channel = ngx_atp_redis_channel_find(sub->channel.data, sub->channel.len);

    return channel && channel->active;
}


static ngx_atp_redis_channel_t *
ngx_atp_redis_channel_find(u_char *name, size_t len)
{
    ngx_str_t  str;

    str.data = name;
    str.len = len;

    return (ngx_atp_redis_channel_t *)
               ngx_str_rbtree_lookup(&ngx_atp_redis_channels, &str,
                                     ngx_murmur_hash2(name, len));
}


/* empties the queue first, so that the handler may put channels back */

static void
ngx_atp_redis_channels_drain(ngx_queue_t *queue,
    void (*handler)(ngx_atp_redis_channel_t *channel))
{
    ngx_queue_t  *q, *next;

    q = ngx_queue_head(queue);
    ngx_queue_init(queue);

    for ( /* void */ ; q != ngx_queue_sentinel(queue); q = next) {
        next = ngx_queue_next(q);
        handler(ngx_queue_data(q, ngx_atp_redis_channel_t, queue));
    }
}


static void
ngx_atp_redis_channel_free(ngx_atp_redis_channel_t *channel)
{
    ngx_free(channel);
}


static void
ngx_atp_redis_channel_moved(ngx_atp_redis_channel_t *channel)
{
    ngx_atp_redis_channel_defer(channel, NGX_ATP_REDIS_MOVED_PAUSE);
}


static void
ngx_atp_redis_channel_place(ngx_atp_redis_channel_t *channel)
{
    ngx_str_t              argv[2];
    ngx_atp_redis_node_t  *node;

    node = ngx_atp_redis_topology.slots[channel->slot];

    if (node == NULL || node->subscriber.link.state != NGX_ATP_REDIS_READY) {
        ngx_atp_redis_channel_defer(channel, NGX_ATP_REDIS_UNPLACED_PAUSE);
        return;
    }

    channel->subscriber = &node->subscriber;
    ngx_queue_insert_tail(&node->subscriber.asked, &channel->queue);

    ngx_str_set(&argv[0], "SSUBSCRIBE");
    argv[1] = channel->name.str;

    ngx_atp_redis_link_ask(&node->subscriber.link, argv, 2);
}


/* takes a channel that is in no queue */

static void
ngx_atp_redis_channel_defer(ngx_atp_redis_channel_t *channel, ngx_msec_t pause)
{
    if (channel->sub == NULL) {
        ngx_free(channel);
        return;
    }

    channel->subscriber = NULL;
    channel->active = 0;

    ngx_queue_insert_tail(&ngx_atp_redis_unplaced, &channel->queue);

    if (!ngx_atp_redis_unplaced_event.timer_set) {
        ngx_add_timer(&ngx_atp_redis_unplaced_event, pause);
    }
}


static void
ngx_atp_redis_unplaced_handler(ngx_event_t *ev)
{
    ngx_atp_redis_channels_drain(&ngx_atp_redis_unplaced,
                                 ngx_atp_redis_channel_place);
}


static void
ngx_atp_redis_subscriber_ready(ngx_atp_redis_link_t *link)
{
    ngx_atp_event_schedule(&ngx_atp_redis_unplaced_event, 0);
}


static void
ngx_atp_redis_subscriber_ping(ngx_atp_redis_link_t *link)
{
    ngx_atp_redis_channel_t     *pong;
    ngx_atp_redis_subscriber_t  *subscriber;

    subscriber = link->data;

    ngx_atp_redis_link_ping(link);

    pong = ngx_calloc(sizeof(ngx_atp_redis_channel_t), ngx_cycle->log);

    if (pong == NULL) {
        link->out.failed = NGX_ATP_BUF_NO_MEMORY;
        return;
    }

    pong->ping = 1;

    ngx_queue_insert_tail(&subscriber->asked, &pong->queue);
}


static ngx_int_t
ngx_atp_redis_subscriber_reply(ngx_atp_redis_link_t *link, redisReply *reply)
{
    redisReply                  *kind;
    ngx_atp_redis_channel_t     *next;
    ngx_atp_redis_subscriber_t  *subscriber;

    subscriber = link->data;
    kind = ngx_atp_redis_element(reply, 0, REDIS_REPLY_STRING);

    if (ngx_atp_redis_is_text(kind, "smessage")
        || ngx_atp_redis_is_text(kind, "sunsubscribe"))
    {
        ngx_atp_redis_subscriber_push(link, reply);
        return NGX_DECLINED;
    }

    if (ngx_queue_empty(&subscriber->asked)) {
        return NGX_DECLINED;
    }

    next = ngx_queue_data(ngx_queue_head(&subscriber->asked),
                          ngx_atp_redis_channel_t, queue);

    if (next->ping && reply->type == REDIS_REPLY_ERROR) {

        if (!ngx_atp_redis_redirected(link, reply)) {
            ngx_atp_redis_link_close(link, "%s", reply->str);
        }

        return NGX_DECLINED;
    }

    ngx_queue_remove(&next->queue);
    ngx_atp_redis_subscriber_answered(link, next, reply);

    return NGX_OK;
}


static void
ngx_atp_redis_subscriber_push(ngx_atp_redis_link_t *link, redisReply *reply)
{
    ngx_str_t                 message;
    redisReply               *name, *text;
    ngx_atp_redis_channel_t  *channel;

    name = ngx_atp_redis_element(reply, 1, REDIS_REPLY_STRING);
    if (name == NULL) {
        return;
    }

    channel = ngx_atp_redis_channel_find((u_char *) name->str, name->len);

    /* ignore what is left over from an earlier subscription */

    if (channel == NULL || !channel->active
        || channel->subscriber != link->data)
    {
        return;
    }

    text = ngx_atp_redis_element(reply, 2, REDIS_REPLY_STRING);

    if (text == NULL) {
        ngx_queue_remove(&channel->queue);
        ngx_atp_redis_channel_defer(channel, NGX_ATP_REDIS_MOVED_PAUSE);
        return;
    }

    message.data = (u_char *) text->str;
    message.len = text->len;

    channel->sub->handler(channel->sub, &message);
}


static void
ngx_atp_redis_subscriber_answered(ngx_atp_redis_link_t *link,
    ngx_atp_redis_channel_t *channel, redisReply *reply)
{
    ngx_atp_redis_subscriber_t  *subscriber;

    subscriber = link->data;

    if (channel->sub == NULL) {
        ngx_free(channel);

    } else if (reply->type != REDIS_REPLY_ERROR) {
        channel->active = 1;
        ngx_queue_insert_tail(&subscriber->active, &channel->queue);

        channel->sub->handler(channel->sub, NULL);

    } else if (ngx_atp_redis_redirected(link, reply)) {
        ngx_atp_redis_channel_defer(channel, NGX_ATP_REDIS_MOVED_PAUSE);

    } else {
        ngx_atp_redis_log(NGX_LOG_ERR, &link->address, "refuses a "
                          "subscription, which is tried again: %s", reply->str);

        ngx_atp_redis_channel_defer(channel, NGX_ATP_REDIS_UNPLACED_PAUSE);
    }
}


static void
ngx_atp_redis_subscriber_closed(ngx_atp_redis_link_t *link)
{
    ngx_atp_redis_subscriber_t  *subscriber;

    subscriber = link->data;

    ngx_atp_redis_channels_drain(&subscriber->active,
                                 ngx_atp_redis_channel_moved);
    ngx_atp_redis_channels_drain(&subscriber->asked,
                                 ngx_atp_redis_channel_moved);
}
