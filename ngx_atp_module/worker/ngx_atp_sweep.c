
#include "worker/ngx_atp_sweep.h"
#include "document/ngx_atp_conversion.h"
#include "net/ngx_atp_event.h"
#include "schedule/ngx_atp_occurrence.h"
#include "store/archive/ngx_atp_archiver.h"
#include "store/chat/ngx_atp_chats.h"
#include "store/chat/ngx_atp_due.h"
#include "store/chat/ngx_atp_outbox.h"
#include "store/log/ngx_atp_packer.h"
#include "store/ngx_atp_files.h"
#include "turn/admission/ngx_atp_slot.h"
#include "turn/ngx_atp_lease.h"


#define NGX_ATP_SWEEP_INTERVAL  800
#define NGX_ATP_SWEEP_PAUSE     (2 * NGX_ATP_SWEEP_INTERVAL)

/* how many of an nginx's workers try for a turn that is offered */
#define NGX_ATP_CLAIMANTS       2


typedef struct {
    ngx_atp_op_t                  *op;
    ngx_atp_redis_subscription_t   notices;
    ngx_flag_t                     swept;

    /* after an outage, live workers get time to renew before others claim */
    ngx_msec_t                     failed;
    ngx_flag_t                     recovering;
    ngx_msec_t                     resubscribed;   /* when that last counted */
} ngx_atp_partition_t;


static void ngx_atp_sweep(ngx_event_t *ev);
static ngx_uint_t ngx_atp_sweep_rank(ngx_uint_t first);
static void ngx_atp_sweep_found(ngx_atp_op_t *op);
static void ngx_atp_sweep_expire(const ngx_atp_id_t *chat, u_char what);
static void ngx_atp_sweep_expired(ngx_atp_op_t *op);
static void ngx_atp_sweep_notice(ngx_atp_redis_subscription_t *sub,
    ngx_str_t *message);
static ngx_int_t ngx_atp_sweep_chat(ngx_atp_id_t *chat, ngx_str_t text,
    size_t skip);


static ngx_atp_partition_t  ngx_atp_partitions[NGX_ATP_PARTITIONS];
static ngx_event_t          ngx_atp_sweep_timer;
static ngx_msec_t           ngx_atp_sweep_started;
static ngx_uint_t           ngx_atp_sweep_workers;


ngx_int_t
ngx_atp_sweep_init_worker(ngx_cycle_t *cycle)
{
    ngx_uint_t            n;
    ngx_core_conf_t      *ccf;
    ngx_atp_partition_t  *partition;

    ccf = (ngx_core_conf_t *) ngx_get_conf(cycle->conf_ctx, ngx_core_module);

    ngx_atp_sweep_workers = ccf->master ? ccf->worker_processes : 1;
    ngx_atp_sweep_started = ngx_current_msec;

    for (n = 0; n < NGX_ATP_PARTITIONS; n++) {
        partition = &ngx_atp_partitions[n];

        partition->op = ngx_atp_op_create(cycle->pool, ngx_atp_sweep_found,
                                          partition);
        partition->notices.handler = ngx_atp_sweep_notice;
        partition->notices.data = partition;
        partition->resubscribed = ngx_current_msec - 2 * NGX_ATP_SWEEP_PAUSE;

        if (partition->op == NULL
            || ngx_atp_due_listen(&partition->notices, cycle->pool, n)
               != NGX_OK)
        {
            return NGX_ERROR;
        }
    }

    ngx_atp_event_init(&ngx_atp_sweep_timer, ngx_atp_sweep, NULL);
    ngx_add_timer(&ngx_atp_sweep_timer, 1);

    return NGX_OK;
}


static void
ngx_atp_sweep(ngx_event_t *ev)
{
    ngx_uint_t  n, round;

    if (ngx_exiting) {
        return;
    }

    /* the workers of one machine have the same clock */

    round = ngx_current_msec / NGX_ATP_SWEEP_INTERVAL;

    for (n = 0; n < NGX_ATP_PARTITIONS; n++) {
        if (ngx_atp_sweep_rank(round + n) == 0
            && !ngx_atp_partitions[n].op->pending)
        {
            ngx_atp_due_read(ngx_atp_partitions[n].op, n,
                             !ngx_atp_partitions[n].swept);
        }
    }

    if (ngx_atp_sweep_rank(round) == 0) {
        ngx_atp_slot_tick();
    }

    ngx_add_timer(ev, NGX_ATP_SWEEP_INTERVAL
                      - ngx_current_msec % NGX_ATP_SWEEP_INTERVAL
                      + ngx_random() % (NGX_ATP_SWEEP_INTERVAL / 4));
}


/* this worker's place, from 0, in a ring of workers that begins at "first" */

static ngx_uint_t
ngx_atp_sweep_rank(ngx_uint_t first)
{
    ngx_uint_t  workers = ngx_atp_sweep_workers;

    return (ngx_worker + workers - first % workers) % workers;
}


static void
ngx_atp_sweep_found(ngx_atp_op_t *op)
{
    ngx_str_t             work;
    ngx_uint_t            n;
    ngx_atp_id_t          chat;
    ngx_atp_partition_t  *partition;

    partition = op->data;

    if (op->status != NGX_ATP_STORE_OK) {
        partition->failed = ngx_current_msec;
        partition->recovering = 1;
        return;
    }

    if (partition->recovering
        && ngx_current_msec - partition->failed < NGX_ATP_SWEEP_PAUSE)
    {
        return;
    }

    partition->recovering = 0;

    ngx_atp_archiver_visit(partition - ngx_atp_partitions);
    partition->swept = 1;

    for (n = 0; n < op->nvalues; n++) {
        work = ngx_atp_op_text(op, n);

        ngx_log_debug1(NGX_LOG_DEBUG_HTTP, ngx_cycle->log, 0,
                       "atp: due: %V", &work);

        if (work.data[0] == NGX_ATP_DUE_SCHEDULE) {
            ngx_atp_occurrence_fire(&work);
            continue;
        }

        if (work.data[0] == NGX_ATP_DUE_UPGRADE) {
            ngx_atp_due_upgrade(partition - ngx_atp_partitions);
            continue;
        }

        if (work.data[0] == NGX_ATP_DUE_DOCUMENT) {
            ngx_atp_conversion_due(&work);
            continue;
        }

        if (ngx_atp_sweep_chat(&chat, work, sizeof("t:") - 1) != NGX_OK) {
            continue;
        }

        switch (work.data[0]) {

        case NGX_ATP_DUE_TURN:
            (void) ngx_atp_lease_claim(&chat);
            break;

        case NGX_ATP_DUE_OUTBOX:
            ngx_atp_outbox_deliver(&chat);
            break;

        case NGX_ATP_DUE_PACKING:
            ngx_atp_packer_add(&chat);
            break;

        case NGX_ATP_DUE_SPARED:
            ngx_atp_due_release(&chat);
            break;

        case NGX_ATP_DUE_EXPIRY:
        case NGX_ATP_DUE_DRAFTS:
            ngx_atp_sweep_expire(&chat, work.data[0]);
            break;

        default:
            break;
        }
    }
}


static void
ngx_atp_sweep_expire(const ngx_atp_id_t *chat, u_char what)
{
    ngx_atp_op_t  *op;

    op = ngx_atp_op_detached(ngx_atp_sweep_expired, sizeof(ngx_atp_id_t));

    if (op == NULL) {
        return;
    }

    *(ngx_atp_id_t *) op->data = *chat;

    if (what == NGX_ATP_DUE_DRAFTS) {
        ngx_atp_file_tidy(op, chat);

    } else {
        ngx_atp_chat_expire(op, chat, ngx_atp_main_conf->shortest_ttl);
    }
}


static void
ngx_atp_sweep_expired(ngx_atp_op_t *op)
{
    if (op->status == NGX_ATP_STORE_OK) {
        ngx_atp_outbox_deliver(op->data);
    }

    ngx_destroy_pool(op->pool);
}


static void
ngx_atp_sweep_notice(ngx_atp_redis_subscription_t *sub, ngx_str_t *message)
{
    ngx_atp_id_t          chat;
    ngx_atp_partition_t  *partition;

    partition = sub->data;

    /*
     * Redis has been away, perhaps while the partition was another's to read.
     * A subscription that keeps breaking must still leave time for the work.
     */

    if (message == NULL) {
        if (ngx_current_msec - ngx_atp_sweep_started > NGX_ATP_SWEEP_INTERVAL
            && ngx_current_msec - partition->resubscribed
               > 2 * NGX_ATP_SWEEP_PAUSE)
        {
            partition->resubscribed = ngx_current_msec;
            partition->failed = ngx_current_msec;
            partition->recovering = 1;
        }

        return;
    }

    if (ngx_atp_sweep_chat(&chat, *message, 1) != NGX_OK) {
        return;
    }

    if (message->data[0] != NGX_ATP_NOTICE_CLAIM) {
        ngx_atp_lease_notice(&chat);

    } else if (ngx_atp_sweep_rank(ngx_crc32_short(chat.data, chat.len))
               < NGX_ATP_CLAIMANTS)
    {
        (void) ngx_atp_lease_claim(&chat);
    }
}


static ngx_int_t
ngx_atp_sweep_chat(ngx_atp_id_t *chat, ngx_str_t text, size_t skip)
{
    if (text.len <= skip) {
        return NGX_DECLINED;
    }

    text.data += skip;
    text.len -= skip;

    return ngx_atp_id_parse(chat, "cht_", &text);
}
