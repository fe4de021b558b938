
#include "api/stream/ngx_atp_revocation.h"
#include "api/access/ngx_atp_removed_keys.h"
#include "codec/time/ngx_atp_time.h"
#include "store/ngx_atp_fleet.h"
#include "store/ngx_atp_standing.h"


#define NGX_ATP_REVOCATION_POLL   1000

/* so many streams are checked, and then there is a pause */
#define NGX_ATP_REVOCATION_BATCH  256
#define NGX_ATP_REVOCATION_PAUSE  50


typedef struct {
    ngx_atp_request_t   *rq;
    ngx_atp_handler_pt   revoked;
    ngx_queue_t          queue;         /* of the trusted, or the doubted */
    ngx_pool_t          *pool;          /* while Redis is being asked */
} ngx_atp_revocation_t;


static void ngx_atp_revocation_poll(ngx_event_t *ev);
static void ngx_atp_revocation_polled(ngx_atp_op_t *op);
static void ngx_atp_revocation_doubt_all(void);
static void ngx_atp_revocation_check_some(ngx_event_t *ev);
static ngx_int_t ngx_atp_revocation_ask(ngx_atp_revocation_t *watch);
static void ngx_atp_revocation_answered(ngx_atp_standing_t *standing);
static void ngx_atp_revocation_stop_asking(ngx_atp_revocation_t *watch);
static void ngx_atp_revocation_cleanup(void *data);


static ngx_queue_t  ngx_atp_trusted;
static ngx_queue_t  ngx_atp_doubted;
static ngx_event_t  ngx_atp_poll_timer;
static ngx_event_t  ngx_atp_check_timer;

/* what the worker has seen, and when it last saw either change */
static int64_t      ngx_atp_latest_suspension;
static ngx_uint_t   ngx_atp_keys_removed;
static int64_t      ngx_atp_doubted_at;


ngx_int_t
ngx_atp_revocation_init_worker(ngx_cycle_t *cycle)
{
    ngx_atp_op_t  *op;

    op = ngx_atp_op_create(cycle->pool, ngx_atp_revocation_polled, NULL);
    if (op == NULL) {
        return NGX_ERROR;
    }

    ngx_atp_removed_keys_init_worker();

    ngx_queue_init(&ngx_atp_trusted);
    ngx_queue_init(&ngx_atp_doubted);

    ngx_atp_event_init(&ngx_atp_poll_timer, ngx_atp_revocation_poll, op);
    ngx_atp_event_init(&ngx_atp_check_timer, ngx_atp_revocation_check_some,
                       NULL);

    return NGX_OK;
}


ngx_int_t
ngx_atp_revocation_watch(ngx_atp_request_t *rq, ngx_atp_handler_pt revoked)
{
    int64_t                started;
    ngx_pool_cleanup_t    *cln;
    ngx_atp_revocation_t  *watch;

    cln = ngx_pool_cleanup_add(rq->pool, sizeof(ngx_atp_revocation_t));
    if (cln == NULL) {
        return NGX_ERROR;
    }

    cln->handler = ngx_atp_revocation_cleanup;

    watch = cln->data;
    watch->rq = rq;
    watch->revoked = revoked;
    watch->pool = NULL;

    started = (int64_t) rq->http->start_sec * 1000 + rq->http->start_msec;

    /* it may have been let in just before a change that the worker has seen */

    if (started <= ngx_atp_doubted_at || ngx_atp_keys_removed) {
        ngx_queue_insert_tail(&ngx_atp_doubted, &watch->queue);
        ngx_post_event(&ngx_atp_check_timer, &ngx_posted_events);

    } else {
        ngx_queue_insert_tail(&ngx_atp_trusted, &watch->queue);
    }

    if (!ngx_atp_poll_timer.timer_set) {
        ngx_add_timer(&ngx_atp_poll_timer, NGX_ATP_REVOCATION_POLL);
    }

    return NGX_OK;
}


static void
ngx_atp_revocation_poll(ngx_event_t *ev)
{
    ngx_atp_op_t  *op = ev->data;

    if (ngx_queue_empty(&ngx_atp_trusted) && ngx_queue_empty(&ngx_atp_doubted))
    {
        return;
    }

    ngx_add_timer(ev, NGX_ATP_REVOCATION_POLL);

    if (ngx_atp_keys_removed != ngx_atp_removed_keys_count()) {
        ngx_atp_keys_removed = ngx_atp_removed_keys_count();
        ngx_atp_revocation_doubt_all();
    }

    if (!op->pending) {
        ngx_atp_fleet_latest_suspension(op);
    }
}


static void
ngx_atp_revocation_polled(ngx_atp_op_t *op)
{
    if (op->status == NGX_ATP_STORE_OK
        && ngx_atp_op_number(op, 0) != ngx_atp_latest_suspension)
    {
        ngx_atp_latest_suspension = ngx_atp_op_number(op, 0);
        ngx_atp_revocation_doubt_all();
    }
}


static void
ngx_atp_revocation_doubt_all(void)
{
    ngx_atp_doubted_at = ngx_atp_now();

    if (!ngx_queue_empty(&ngx_atp_trusted)) {
        ngx_queue_add(&ngx_atp_doubted, &ngx_atp_trusted);
        ngx_queue_init(&ngx_atp_trusted);
    }

    ngx_post_event(&ngx_atp_check_timer, &ngx_posted_events);
}


static void
ngx_atp_revocation_check_some(ngx_event_t *ev)
{
    ngx_uint_t             n;
    ngx_queue_t           *q;
    ngx_atp_request_t     *rq;
    ngx_atp_revocation_t  *watch;

    for (n = 0; !ngx_queue_empty(&ngx_atp_doubted); n++) {

        if (n == NGX_ATP_REVOCATION_BATCH) {
            ngx_add_timer(ev, NGX_ATP_REVOCATION_PAUSE);
            return;
        }

        q = ngx_queue_head(&ngx_atp_doubted);

        ngx_queue_remove(q);
        ngx_queue_insert_tail(&ngx_atp_trusted, q);

        watch = ngx_queue_data(q, ngx_atp_revocation_t, queue);
        rq = watch->rq;

        /* a stream that cannot be checked ends too, and its client returns */

        if ((rq->by_key && ngx_atp_removed_keys_have(&rq->user.key_id))
            || ngx_atp_revocation_ask(watch) != NGX_OK)
        {
            watch->revoked(rq);
        }
    }
}


static ngx_int_t
ngx_atp_revocation_ask(ngx_atp_revocation_t *watch)
{
    ngx_atp_user_t      *user;
    ngx_atp_standing_t  *standing;

    user = &watch->rq->user;

    ngx_atp_revocation_stop_asking(watch);

    watch->pool = ngx_create_pool(1024, ngx_cycle->log);
    if (watch->pool == NULL) {
        return NGX_ERROR;
    }

    standing = ngx_atp_standing_watch(watch->pool, &user->id, &user->backend,
                                      ngx_atp_revocation_answered, watch);
    if (standing == NULL) {
        return NGX_ERROR;
    }

    (void) ngx_atp_standing_check(standing);

    return NGX_OK;
}


static void
ngx_atp_revocation_answered(ngx_atp_standing_t *standing)
{
    ngx_flag_t             suspended;
    ngx_atp_revocation_t  *watch;

    /* Redis is away, and will be asked again */

    if (standing->answered == 0) {
        return;
    }

    watch = standing->data;
    suspended = standing->suspended;

    ngx_atp_revocation_stop_asking(watch);

    if (suspended) {
        watch->revoked(watch->rq);
    }
}


static void
ngx_atp_revocation_stop_asking(ngx_atp_revocation_t *watch)
{
    if (watch->pool) {
        ngx_destroy_pool(watch->pool);
        watch->pool = NULL;
    }
}


static void
ngx_atp_revocation_cleanup(void *data)
{
    ngx_atp_revocation_t  *watch = data;

    ngx_atp_revocation_stop_asking(watch);
    ngx_queue_remove(&watch->queue);
}
