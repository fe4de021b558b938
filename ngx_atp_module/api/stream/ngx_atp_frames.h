
/*
 * A run of a chat's events, as one front end sends them.
 *
 * Frames are on the heap, and go with their last reference.  A function that
 * returns frames gives the caller one reference, or NULL on failure.
 */


#ifndef _NGX_ATP_FRAMES_H_INCLUDED_
#define _NGX_ATP_FRAMES_H_INCLUDED_


#include "api/ngx_atp_frontend.h"
#include "store/log/ngx_atp_feed.h"


/* whom frames are rendered for */

typedef struct {
    const ngx_atp_frontend_t  *frontend;
    const ngx_atp_id_t        *chat;
    void                      *state;           /* the front end's, or NULL */

    /* events are passed over until this turn's first; then it is NULL */
    const ngx_atp_id_t        *awaited;
} ngx_atp_audience_t;


typedef struct {
    ngx_uint_t                 references;
    const ngx_atp_frontend_t  *frontend;
    int64_t                    count;           /* of events */

    /* whether a stream of one turn ends in these, and after how many bytes */
    ngx_flag_t                 ends_turn;
    size_t                     turn_size;

    ngx_flag_t                 between_turns;   /* the last event is terminal */
    size_t                     size;
    u_char                     data[];
} ngx_atp_frames_t;


void ngx_atp_frames_init_worker(ngx_cycle_t *cycle);

/* "seq" is that of the first entry */
ngx_atp_frames_t *ngx_atp_frames_render(ngx_atp_audience_t *audience,
    int64_t seq, ngx_str_t entries);

/* readers that have no state share one rendering of an update */
ngx_atp_frames_t *ngx_atp_frames_of_update(ngx_atp_audience_t *audience,
    ngx_atp_feed_update_t *update);

ngx_atp_frames_t *ngx_atp_frames_ping(const ngx_atp_audience_t *audience);
ngx_atp_frames_t *ngx_atp_frames_broken(const ngx_atp_audience_t *audience);

/* takes an ngx_atp_frames_t *, which may be NULL */
void ngx_atp_frames_release(void *data);


#endif /* _NGX_ATP_FRAMES_H_INCLUDED_ */
