
#include "api/stream/ngx_atp_lookout.h"


/* the worker's account does not count what a lookout keeps */
#define NGX_ATP_LOOKOUT_MAX_ENTRIES  4096


struct ngx_atp_lookout_s {
    ngx_atp_follower_t     follower;
    ngx_atp_feed_update_t  latest;
};


static void ngx_atp_lookout_on_feed(ngx_atp_follower_t *follower,
    ngx_atp_feed_update_t *update);
static void ngx_atp_lookout_forget(ngx_atp_lookout_t *lookout);
static void ngx_atp_lookout_cleanup(void *data);


void
ngx_atp_lookout_start(ngx_atp_request_t *rq)
{
    ngx_atp_lookout_t   *lookout;
    ngx_pool_cleanup_t  *cln;

    ngx_atp_lookout_end(rq);

    cln = ngx_pool_cleanup_add(rq->pool, sizeof(ngx_atp_lookout_t));
    if (cln == NULL) {
        return;
    }

    lookout = cln->data;
    ngx_memzero(lookout, sizeof(ngx_atp_lookout_t));

    lookout->follower.handler = ngx_atp_lookout_on_feed;
    lookout->follower.data = lookout;

    if (ngx_atp_feed_follow(&lookout->follower, &rq->chat_id) == NGX_OK) {
        cln->handler = ngx_atp_lookout_cleanup;
        rq->lookout = lookout;
    }
}


static void
ngx_atp_lookout_on_feed(ngx_atp_follower_t *follower,
    ngx_atp_feed_update_t *update)
{
    u_char             *copy;
    ngx_atp_lookout_t  *lookout;

    lookout = follower->data;

    ngx_atp_lookout_forget(lookout);

    /* what comes through Redis may be older than what this worker has told */

    if (update->last < lookout->latest.last) {
        return;
    }

    lookout->latest.last = update->last;

    if (update->entries.len == 0
        || update->entries.len > NGX_ATP_LOOKOUT_MAX_ENTRIES)
    {
        return;
    }

    copy = ngx_alloc(update->entries.len, ngx_cycle->log);
    if (copy == NULL) {
        return;
    }

    ngx_memcpy(copy, update->entries.data, update->entries.len);

    lookout->latest.first = update->first;
    lookout->latest.entries.data = copy;
    lookout->latest.entries.len = update->entries.len;
}


ngx_atp_feed_update_t *
ngx_atp_lookout_heard(ngx_atp_request_t *rq, ngx_atp_feed_t *feed, int64_t seq)
{
    ngx_atp_lookout_t  *lookout = rq->lookout;

    if (lookout == NULL
        || lookout->follower.feed != feed
        || lookout->latest.entries.len == 0
        || lookout->latest.first != seq)
    {
        return NULL;
    }

    return &lookout->latest;
}


void
ngx_atp_lookout_end(ngx_atp_request_t *rq)
{
    if (rq->lookout) {
        ngx_atp_lookout_cleanup(rq->lookout);
        rq->lookout = NULL;
    }
}


static void
ngx_atp_lookout_forget(ngx_atp_lookout_t *lookout)
{
    ngx_free(lookout->latest.entries.data);
    ngx_str_null(&lookout->latest.entries);
}


static void
ngx_atp_lookout_cleanup(void *data)
{
    ngx_atp_lookout_t  *lookout = data;

    ngx_atp_feed_unfollow(&lookout->follower);
    ngx_atp_lookout_forget(lookout);
}
