
/*
 * A chat's only reader is often on the worker that runs its turn, and then
 * nothing needs to be published.  A worker knows that it is alone once a
 * message of its own has had one receiver, and until another says that it has
 * joined.  For as long, it can also put off noting in a tail that the replicas
 * have its last item, since the next item shows that.
 */


#include "store/log/ngx_atp_feed.h"
#include "net/ngx_atp_event.h"
#include "store/ngx_atp_script.h"


#define NGX_ATP_FEED_JOINED      "joined"

/* then the receivers are counted again, in case a "joined" was lost */
#define NGX_ATP_FEED_ALONE_TIME  1000

#define NGX_ATP_FEED_RECENT      4096

#define ngx_atp_feed_hash(chat)                                               \
    ngx_murmur_hash2((u_char *) (chat)->data, (chat)->len)


/* a note for a tail that has been put off */

typedef struct {
    ngx_event_t                    timer;
    ngx_atp_id_t                   token;
    ngx_uint_t                     tail;
    ngx_uint_t                     entries;
} ngx_atp_feed_note_t;


struct ngx_atp_feed_s {
    ngx_str_node_t                 node;
    ngx_atp_id_t                   chat;
    ngx_queue_t                    followers;
    unsigned                       delivering:1;
    unsigned                       alone:1;
    unsigned                       echo_due:1;      /* of its own "joined" */
    ngx_atp_feed_note_t           *note;            /* or NULL */
    ngx_msec_t                     counted;
    int64_t                        unpublished;     /* the latest seq, or 0 */
    ngx_atp_redis_call_t           count;
    ngx_atp_redis_subscription_t   subscription;
    u_char                         channel[];
};


static ngx_atp_feed_t *ngx_atp_feed_find(const ngx_atp_id_t *chat);
static ngx_atp_feed_t *ngx_atp_feed_create(const ngx_atp_id_t *chat);
static void ngx_atp_feed_close_unused(ngx_atp_feed_t *feed);
static void ngx_atp_feed_message(ngx_atp_redis_subscription_t *sub,
    ngx_str_t *message);
static ngx_int_t ngx_atp_feed_publish_and_count(ngx_atp_feed_t *feed,
    const ngx_str_t *message);
static void ngx_atp_feed_counted(ngx_atp_redis_call_t *call, redisReply *reply);
static void ngx_atp_feed_end_alone(ngx_atp_feed_t *feed);
static void ngx_atp_feed_note_due(ngx_event_t *ev);
static void ngx_atp_feed_send_note(ngx_atp_feed_t *feed);
static void ngx_atp_feed_drop_note(ngx_atp_feed_t *feed);
static int64_t ngx_atp_feed_parse(const ngx_str_t *message, ngx_str_t *entries);
static void ngx_atp_feed_deliver(ngx_atp_feed_t *feed, int64_t seq,
    const ngx_str_t *entries);
static int64_t ngx_atp_feed_count(const ngx_str_t *entries);


ngx_atp_plain_command(LSET);
ngx_atp_plain_command(SPUBLISH);


#define ngx_atp_feed_is_alone(feed)                                           \
    ((feed)->alone                                                            \
     && ngx_current_msec - (feed)->counted < NGX_ATP_FEED_ALONE_TIME)

#define ngx_atp_feed_write_note(chat, token, tail, entries)                   \
    ngx_atp_script_run(NULL, &ngx_atp_plain_LSET,                             \
                       ngx_atp_tail_key(chat, token, tail), 0, "sL", "0",     \
                       (int64_t) (entries))


static ngx_rbtree_t       ngx_atp_feeds;
static ngx_rbtree_node_t  ngx_atp_feeds_sentinel;

/* by hash; a walk down the tree would miss the cache at every level */
static ngx_atp_feed_t    *ngx_atp_recent_feeds[NGX_ATP_FEED_RECENT];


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

    ngx_atp_feed_send_note(feed);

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
ngx_atp_feed_footprint(const ngx_atp_id_t *chat, ngx_atp_footprint_t *footprint)
{
    ngx_atp_feed_t      *feed;
    ngx_atp_follower_t  *follower;

    feed = ngx_atp_feed_find(chat);

    if (feed == NULL || ngx_queue_empty(&feed->followers)) {
        return;
    }

    ngx_atp_footprint_add_bytes(footprint,
                                &ngx_atp_recent_feeds[feed->node.node.key
                                                      % NGX_ATP_FEED_RECENT],
                                1);
    ngx_atp_footprint_add(footprint, feed);

    follower = ngx_queue_data(ngx_queue_head(&feed->followers),
                              ngx_atp_follower_t, queue);

    if (follower->footprint) {
        follower->footprint(follower, footprint);
    }
}


void
ngx_atp_feed_publish(const ngx_atp_id_t *chat, const ngx_str_t *message)
{
    int64_t          seq;
    ngx_str_t        entries;
    ngx_atp_feed_t  *feed;

    feed = ngx_atp_feed_find(chat);

    if (feed == NULL) {
        ngx_atp_script_runv(NULL, &ngx_atp_plain_SPUBLISH,
                            ngx_atp_chat_key(chat), 0, message, 1);
        return;
    }

    seq = ngx_atp_feed_parse(message, &entries);

    if (ngx_atp_feed_is_alone(feed)) {
        feed->unpublished = seq;

    } else {
        feed->unpublished = 0;
        (void) ngx_atp_feed_publish_and_count(feed, message);
    }

    ngx_atp_feed_deliver(feed, seq, &entries);
}


static ngx_int_t
ngx_atp_feed_publish_and_count(ngx_atp_feed_t *feed, const ngx_str_t *message)
{
    feed->alone = 0;

    ngx_atp_redis_cancel(&feed->count);

    return ngx_atp_redis_eval(&feed->count, &ngx_atp_plain_SPUBLISH,
                              &feed->subscription.channel, message, 1, 0);
}


static void
ngx_atp_feed_counted(ngx_atp_redis_call_t *call, redisReply *reply)
{
    ngx_atp_feed_t  *feed = call->data;

    if (reply == NULL) {
        feed->echo_due = 0;
    }

    feed->counted = ngx_current_msec;
    feed->alone = reply && reply->integer == 1
                  && ngx_atp_redis_subscribed(&feed->subscription);
}


/* a worker that has just joined is told how far to read the log */

static void
ngx_atp_feed_end_alone(ngx_atp_feed_t *feed)
{
    u_char     text[NGX_INT64_LEN + 1];
    ngx_str_t  message;

    feed->alone = 0;
    ngx_atp_redis_cancel(&feed->count);
    ngx_atp_feed_send_note(feed);

    if (feed->unpublished == 0) {
        return;
    }

    message.data = text;
    message.len = ngx_sprintf(text, "%L\n", feed->unpublished) - text;

    feed->unpublished = 0;

    ngx_atp_script_runv(NULL, &ngx_atp_plain_SPUBLISH,
                        &feed->subscription.channel, 0, &message, 1);
}


void
ngx_atp_feed_note_replicated(const ngx_atp_lease_t *lease, ngx_msec_t patience)
{
    ngx_atp_feed_t  *feed;

    feed = ngx_atp_feed_find(&lease->chat);

    if (feed && !(patience && ngx_atp_feed_is_alone(feed))) {
        ngx_atp_feed_drop_note(feed);

    } else if (feed && feed->note == NULL) {
        feed->note = ngx_calloc(sizeof(ngx_atp_feed_note_t), ngx_cycle->log);
    }

    if (feed == NULL || feed->note == NULL) {
        ngx_atp_feed_write_note(&lease->chat, &lease->token, lease->tail,
                                lease->tail_entries);
        return;
    }

    feed->note->token = lease->token;
    feed->note->tail = lease->tail;
    feed->note->entries = lease->tail_entries;

    ngx_atp_event_init(&feed->note->timer, ngx_atp_feed_note_due, feed);
    ngx_atp_event_schedule(&feed->note->timer, patience);
}


void
ngx_atp_feed_before_read(const ngx_atp_id_t *chat)
{
    ngx_atp_feed_t  *feed;

    feed = ngx_atp_feed_find(chat);

    if (feed) {
        ngx_atp_feed_send_note(feed);
    }
}


void
ngx_atp_feed_tail_closed(const ngx_atp_id_t *chat)
{
    ngx_atp_feed_t  *feed;

    feed = ngx_atp_feed_find(chat);

    if (feed) {
        ngx_atp_feed_drop_note(feed);
    }
}


static void
ngx_atp_feed_note_due(ngx_event_t *ev)
{
    ngx_atp_feed_send_note(ev->data);
}


static void
ngx_atp_feed_send_note(ngx_atp_feed_t *feed)
{
    ngx_atp_feed_note_t  *note = feed->note;

    if (note) {
        ngx_atp_feed_write_note(&feed->chat, &note->token, note->tail,
                                note->entries);
        ngx_atp_feed_drop_note(feed);
    }
}


static void
ngx_atp_feed_drop_note(ngx_atp_feed_t *feed)
{
    if (feed->note) {
        ngx_atp_event_cancel(&feed->note->timer);
        ngx_free(feed->note);
        feed->note = NULL;
    }
}


static ngx_atp_feed_t *
ngx_atp_feed_find(const ngx_atp_id_t *chat)
{
    uint32_t          hash;
    ngx_atp_feed_t  **recent;

    hash = ngx_atp_feed_hash(chat);
    recent = &ngx_atp_recent_feeds[hash % NGX_ATP_FEED_RECENT];

    if (*recent == NULL
        || !ngx_atp_text_equal(&(*recent)->node.str, ngx_atp_id_str(chat)))
    {
        *recent = (ngx_atp_feed_t *)
                      ngx_str_rbtree_lookup(&ngx_atp_feeds,
                                            ngx_atp_id_str(chat), hash);
    }

    return *recent;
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

    feed->count.handler = ngx_atp_feed_counted;
    feed->count.data = feed;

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

    ngx_atp_feed_end_alone(feed);

    ngx_atp_redis_unsubscribe(&feed->subscription);

    ngx_atp_recent_feeds[feed->node.node.key % NGX_ATP_FEED_RECENT] = NULL;
    ngx_rbtree_delete(&ngx_atp_feeds, &feed->node.node);
    ngx_free(feed);
}


static void
ngx_atp_feed_message(ngx_atp_redis_subscription_t *sub, ngx_str_t *message)
{
    int64_t          seq;
    ngx_str_t        entries;
    ngx_atp_feed_t  *feed;

    static const ngx_str_t  joined = ngx_string(NGX_ATP_FEED_JOINED);

    feed = sub->data;

    if (message == NULL) {
        ngx_atp_feed_end_alone(feed);

        feed->echo_due = ngx_atp_feed_publish_and_count(feed, &joined)
                         == NGX_OK;

    } else if (ngx_atp_text_equal(message, &joined)) {

        /* if another's comes before the echo, the count shows that worker */

        if (!feed->echo_due) {
            ngx_atp_feed_end_alone(feed);
        }

        feed->echo_due = 0;
        return;
    }

    seq = ngx_atp_feed_parse(message, &entries);

    if (seq >= feed->unpublished) {
        feed->unpublished = 0;
    }

    ngx_atp_feed_deliver(feed, seq, &entries);
}


/* returns the seq of the last entry, or 0 if the message has none */

static int64_t
ngx_atp_feed_parse(const ngx_str_t *message, ngx_str_t *entries)
{
    off_t    seq;
    u_char  *end;

    ngx_str_null(entries);

    end = message ? memchr(message->data, LF, message->len) : NULL;
    seq = end ? ngx_atoof(message->data, end - message->data) : 0;

    if (seq <= 0) {
        return 0;
    }

    entries->data = end + 1;
    entries->len = message->data + message->len - entries->data;

    return seq;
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
