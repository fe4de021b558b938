
#include "store/chat/ngx_atp_feed.h"
#include "store/ngx_atp_script.h"


#define ngx_atp_feed_hash(chat)                                               \
    ngx_murmur_hash2((u_char *) (chat)->data, (chat)->len)


struct ngx_atp_feed_s {
    ngx_str_node_t                 node;
    ngx_atp_id_t                   chat;
    ngx_queue_t                    followers;
    ngx_flag_t                     delivering;
    ngx_atp_redis_subscription_t   subscription;
    u_char                         channel[];
};


static ngx_atp_feed_t *ngx_atp_feed_find(const ngx_atp_id_t *chat);
static ngx_atp_feed_t *ngx_atp_feed_create(const ngx_atp_id_t *chat);
static void ngx_atp_feed_close_unused(ngx_atp_feed_t *feed);
static void ngx_atp_feed_message(ngx_atp_redis_subscription_t *sub,
    ngx_str_t *message);
static void ngx_atp_feed_deliver(ngx_atp_feed_t *feed, int64_t seq,
    const ngx_str_t *entries);
static int64_t ngx_atp_feed_count(const ngx_str_t *entries);


static ngx_rbtree_t       ngx_atp_feeds;
static ngx_rbtree_node_t  ngx_atp_feeds_sentinel;


void
ngx_atp_feed_init_worker(void)
{
    ngx_rbtree_init(&ngx_atp_feeds, &ngx_atp_feeds_sentinel,
                    ngx_str_rbtree_insert_value);
}


ngx_int_t
ngx_atp_feed_follow(ngx_atp_follower_t *follower, const ngx_atp_id_t *chat)
{
    ngx_atp_feed_t  *feed;

    feed = ngx_atp_feed_find(chat);

    if (feed == NULL) {
        feed = ngx_atp_feed_create(chat);
        if (feed == NULL) {
            return NGX_ERROR;
        }
    }

    follower->feed = feed;
    ngx_queue_insert_head(&feed->followers, &follower->queue);

    return NGX_OK;
}


ngx_flag_t
ngx_atp_feed_subscribed(const ngx_atp_id_t *chat)
{
    ngx_atp_feed_t  *feed;

    feed = ngx_atp_feed_find(chat);

    return feed && ngx_atp_redis_subscribed(&feed->subscription);
}


void
ngx_atp_feed_tell(const ngx_atp_id_t *chat, int64_t seq, const ngx_str_t *entry)
{
    ngx_atp_feed_t  *feed;

    feed = ngx_atp_feed_find(chat);

    if (feed) {
        ngx_atp_feed_deliver(feed, seq, entry);
    }
}


static ngx_atp_feed_t *
ngx_atp_feed_find(const ngx_atp_id_t *chat)
{
    return (ngx_atp_feed_t *)
               ngx_str_rbtree_lookup(&ngx_atp_feeds, ngx_atp_id_str(chat),
                                     ngx_atp_feed_hash(chat));
}


static ngx_atp_feed_t *
ngx_atp_feed_create(const ngx_atp_id_t *chat)
{
    ngx_str_t       *key;
    ngx_atp_feed_t  *feed;

    key = ngx_atp_chat_key(chat);

    feed = ngx_calloc(sizeof(ngx_atp_feed_t) + key->len, ngx_cycle->log);
    if (feed == NULL) {
        return NULL;
    }

    ngx_memcpy(feed->channel, key->data, key->len);

    feed->subscription.channel.data = feed->channel;
    feed->subscription.channel.len = key->len;
    feed->subscription.handler = ngx_atp_feed_message;
    feed->subscription.data = feed;

    if (ngx_atp_redis_subscribe(&feed->subscription) != NGX_OK) {
        ngx_free(feed);
        return NULL;
    }

    feed->chat = *chat;
    feed->node.str = *ngx_atp_id_str(&feed->chat);
    feed->node.node.key = ngx_atp_feed_hash(chat);

    ngx_queue_init(&feed->followers);
    ngx_rbtree_insert(&ngx_atp_feeds, &feed->node.node);

    return feed;
}


void
ngx_atp_feed_unfollow(ngx_atp_follower_t *follower)
{
    if (follower->feed) {
        ngx_queue_remove(&follower->queue);
        ngx_atp_feed_close_unused(follower->feed);
        follower->feed = NULL;
    }
}


static void
ngx_atp_feed_close_unused(ngx_atp_feed_t *feed)
{
    if (feed->delivering || !ngx_queue_empty(&feed->followers)) {
        return;
    }

    ngx_atp_redis_unsubscribe(&feed->subscription);
    ngx_rbtree_delete(&ngx_atp_feeds, &feed->node.node);
    ngx_free(feed);
}


/* a message is the seq of its last entry, a line break, and the entries */

static void
ngx_atp_feed_message(ngx_atp_redis_subscription_t *sub, ngx_str_t *message)
{
    off_t       seq;
    u_char     *end;
    ngx_str_t   entries = ngx_null_string;

    end = message ? memchr(message->data, LF, message->len) : NULL;
    seq = end ? ngx_atoof(message->data, end - message->data) : 0;

    if (seq > 0) {
        entries.data = end + 1;
        entries.len = message->data + message->len - entries.data;
    }

    ngx_atp_feed_deliver(sub->data, ngx_max(seq, 0), &entries);
}


static void
ngx_atp_feed_deliver(ngx_atp_feed_t *feed, int64_t seq,
    const ngx_str_t *entries)
{
    ngx_queue_t             waiting, *q;
    ngx_atp_follower_t     *follower;
    ngx_atp_feed_update_t   update = { .last = seq, .entries = *entries };

    if (entries->len) {
        update.first = seq - ngx_atp_feed_count(entries) + 1;
    }

    /*
     * A handler may remove other followers too, as when their HTTP/2
     * connection fails.  So each is taken off a list of those still to tell.
     */

    ngx_queue_init(&waiting);
    ngx_queue_add(&waiting, &feed->followers);
    ngx_queue_init(&feed->followers);

    feed->delivering = 1;

    while (!ngx_queue_empty(&waiting)) {
        q = ngx_queue_head(&waiting);

        ngx_queue_remove(q);
        ngx_queue_insert_tail(&feed->followers, q);

        follower = ngx_queue_data(q, ngx_atp_follower_t, queue);
        follower->handler(follower, &update);
    }

    feed->delivering = 0;

    if (update.shared) {
        update.release(update.shared);
    }

    ngx_atp_feed_close_unused(feed);
}


static int64_t
ngx_atp_feed_count(const ngx_str_t *entries)
{
    u_char   *p, *last;
    int64_t   count;

    last = entries->data + entries->len;
    count = 1;

    for (p = entries->data; (p = memchr(p, LF, last - p)) != NULL; p++) {
        count++;
    }

    return count;
}
