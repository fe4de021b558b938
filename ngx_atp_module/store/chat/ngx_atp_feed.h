
/*
 * The live events of a chat, for all its readers in this worker: one
 * subscription and one rendering, however many they are.
 *
 * A feed is only a hint that saves reading the log.  A reader that was busy,
 * or finds that the frames do not start at its cursor, reads the log itself.
 */


#ifndef _NGX_ATP_FEED_H_INCLUDED_
#define _NGX_ATP_FEED_H_INCLUDED_


#include "store/ngx_atp_store.h"


/* rendered events, shared by count of references */

typedef struct {
    ngx_uint_t            references;
    int64_t               count;

    /* up to the end of the first terminal event; 0 if there is none */
    size_t                turn_size;

    ngx_flag_t            between_turns;    /* the last event is terminal */
    size_t                size;
    u_char                data[];
} ngx_atp_frames_t;


typedef struct ngx_atp_feed_s      ngx_atp_feed_t;
typedef struct ngx_atp_follower_s  ngx_atp_follower_t;

struct ngx_atp_follower_s {

    /*
     * The log now reaches "seq", and "frames", unless NULL, end there.  A seq
     * of 0 means that anything may have happened, a deletion too.  The
     * handler may remove any follower.
     */
    void                (*handler)(ngx_atp_follower_t *follower, int64_t seq,
                                   ngx_atp_frames_t *frames);
    void                 *data;

    ngx_atp_feed_t       *feed;
    ngx_queue_t           queue;
};


ngx_int_t ngx_atp_feed_init_worker(ngx_cycle_t *cycle);

ngx_int_t ngx_atp_feed_follow(ngx_atp_follower_t *follower,
    const ngx_atp_id_t *chat);
void ngx_atp_feed_unfollow(ngx_atp_follower_t *follower);

/* a writer whose worker is the only subscriber tells the feed itself */
ngx_flag_t ngx_atp_feed_subscribed(const ngx_atp_id_t *chat);
void ngx_atp_feed_tell(const ngx_atp_id_t *chat, int64_t seq,
    const ngx_str_t *entry);

/* both return one reference, or NULL; "seq" is that of the first entry */
ngx_atp_frames_t *ngx_atp_frames_render(const ngx_atp_id_t *chat, int64_t seq,
    ngx_str_t entries);
ngx_atp_frames_t *ngx_atp_frames_ping(const ngx_atp_id_t *chat);

void ngx_atp_frames_release(ngx_atp_frames_t *frames);


#endif /* _NGX_ATP_FEED_H_INCLUDED_ */
