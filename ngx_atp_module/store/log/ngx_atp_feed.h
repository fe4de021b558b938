
/*
 * The live events of a chat, for all its readers in this worker: one
 * subscription, however many they are.
 *
 * A feed is only a hint that saves reading the log.  A reader that was busy,
 * or finds that an update does not start at its cursor, reads the log itself.
 */


#ifndef _NGX_ATP_FEED_H_INCLUDED_
#define _NGX_ATP_FEED_H_INCLUDED_


#include "store/chat/ngx_atp_turns.h"


/* it lasts until all the chat's followers have had it */

typedef struct {

    /* the log's new end; 0: anything may have happened, even a deletion */
    int64_t               last;

    /* from "first" to "last"; empty if they were too large to publish */
    ngx_str_t             entries;
    int64_t               first;

    /* what one follower made of the entries for the others, and its clean-up */
    void                 *shared;
    void                (*release)(void *shared);
} ngx_atp_feed_update_t;


typedef struct ngx_atp_feed_s      ngx_atp_feed_t;
typedef struct ngx_atp_follower_s  ngx_atp_follower_t;

struct ngx_atp_follower_s {

    /* it may remove any follower */
    void                (*handler)(ngx_atp_follower_t *follower,
                                   ngx_atp_feed_update_t *update);
    void                 *data;

    /* adds what the handler touches for a delta; may be NULL */
    void                (*footprint)(ngx_atp_follower_t *follower,
                                     ngx_atp_footprint_t *footprint);

    ngx_atp_feed_t       *feed;
    ngx_queue_t           queue;
};


void ngx_atp_feed_init_worker(void);

ngx_int_t ngx_atp_feed_follow(ngx_atp_follower_t *follower,
    const ngx_atp_id_t *chat);
void ngx_atp_feed_unfollow(ngx_atp_follower_t *follower);

ngx_flag_t ngx_atp_feed_subscribed(const ngx_atp_id_t *chat);

/* adds what publishing touches, up to the first follower */
void ngx_atp_feed_footprint(const ngx_atp_id_t *chat,
    ngx_atp_footprint_t *footprint);

/*
 * Tells all readers of entries that Redis has stored and has not published.
 * "message" is the seq of the last one, a line break, and the entries.
 */
void ngx_atp_feed_publish(const ngx_atp_id_t *chat, const ngx_str_t *message);

/*
 * Before that: notes in the lease's tail that the replicas have all of it.
 * While no other worker follows the chat, the note waits for up to "patience",
 * and a later one replaces it.
 */
void ngx_atp_feed_note_replicated(const ngx_atp_lease_t *lease,
    ngx_msec_t patience);

/* sends a note that waits, so that a read of the log has all that was told */
void ngx_atp_feed_before_read(const ngx_atp_id_t *chat);

/* drops a note that waits */
void ngx_atp_feed_tail_closed(const ngx_atp_id_t *chat);


#endif /* _NGX_ATP_FEED_H_INCLUDED_ */
