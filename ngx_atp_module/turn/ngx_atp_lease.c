
#include "turn/ngx_atp_lease.h"
#include "store/chat/ngx_atp_chats.h"
#include "store/log/ngx_atp_log.h"
#include "store/chat/ngx_atp_outbox.h"
#include "store/log/ngx_atp_packer.h"
#include "store/log/ngx_atp_tail.h"
#include "turn/admission/ngx_atp_slot.h"
#include "turn/agent/ngx_atp_agent.h"
#include "turn/agent/ngx_atp_query.h"
#include "turn/ngx_atp_claim.h"
#include "turn/ngx_atp_inbox.h"
#include "turn/ngx_atp_journal.h"
#include "turn/ngx_atp_meter.h"
#include "turn/ngx_atp_telemetry.h"


/* before one that got no reply is sent again */
#define NGX_ATP_COMMIT_PAUSE   200
#define NGX_ATP_RENEWAL_PAUSE  400

/* for the last commits, at the end of the time to drain */
#define NGX_ATP_HANDOVER_TIME  500


static ngx_atp_turn_t *ngx_atp_lease_find(const ngx_atp_id_t *chat);
static ngx_int_t ngx_atp_lease_seek(const ngx_atp_id_t *chat, ngx_flag_t news);
static void ngx_atp_lease_unanswered(void *data);
static ngx_atp_turn_t *ngx_atp_lease_create(const ngx_atp_id_t *chat,
    const ngx_str_t *user, size_t size);
static void ngx_atp_lease_event(ngx_atp_turn_t *turn, ngx_event_t *ev,
    ngx_event_handler_pt handler);
static u_char *ngx_atp_lease_log_context(ngx_log_t *log, u_char *buf,
    size_t len);
static void ngx_atp_lease_claimed(ngx_atp_op_t *op);
static void ngx_atp_lease_heartbeat(ngx_event_t *ev);
static void ngx_atp_lease_renew(ngx_atp_turn_t *turn);
static void ngx_atp_lease_renewed(ngx_atp_op_t *op);
static void ngx_atp_lease_alarm(ngx_event_t *ev);
static void ngx_atp_lease_run(ngx_event_t *ev);
static void ngx_atp_lease_commit(ngx_atp_turn_t *turn);
static void ngx_atp_lease_appended(ngx_atp_op_t *op);
static void ngx_atp_lease_committed(ngx_atp_op_t *op);
static ngx_flag_t ngx_atp_lease_flying_has(ngx_atp_turn_t *turn,
    ngx_atp_write_e kind);
static void ngx_atp_lease_rewind(ngx_atp_turn_t *turn);
static void ngx_atp_lease_refused(ngx_atp_turn_t *turn, ngx_atp_op_t *op);
static void ngx_atp_lease_drop(ngx_atp_turn_t *turn);
static void ngx_atp_lease_each(void (*handler)(ngx_atp_turn_t *turn));
static void ngx_atp_lease_drain_over(ngx_event_t *ev);
static void ngx_atp_lease_give_up(ngx_event_t *ev);


static ngx_rbtree_t       ngx_atp_turns;
static ngx_rbtree_node_t  ngx_atp_turns_sentinel;
static ngx_event_t        ngx_atp_drain_timer;


void
ngx_atp_lease_init_worker(ngx_cycle_t *cycle)
{
    ngx_rbtree_init(&ngx_atp_turns, &ngx_atp_turns_sentinel,
                    ngx_str_rbtree_insert_value);

    ngx_atp_event_init(&ngx_atp_drain_timer, ngx_atp_lease_drain_over, NULL);

    ngx_atp_claim_init_worker();
}


static ngx_atp_turn_t *
ngx_atp_lease_find(const ngx_atp_id_t *chat)
{
    return (ngx_atp_turn_t *)
               ngx_str_rbtree_lookup(&ngx_atp_turns, ngx_atp_id_str(chat),
                                     ngx_crc32_short((u_char *) chat->data,
                                                     chat->len));
}


void
ngx_atp_lease_wake(const ngx_atp_id_t *chat)
{
    ngx_atp_lease_notice(chat);
    ngx_atp_lease_begin(chat);
}


void
ngx_atp_lease_begin(const ngx_atp_id_t *chat)
{
    if (ngx_atp_lease_seek(chat, 1) != NGX_OK) {
        ngx_atp_turn_offer(chat);
    }
}


void
ngx_atp_lease_notice(const ngx_atp_id_t *chat)
{
    ngx_atp_turn_t  *turn;

    turn = ngx_atp_lease_find(chat);

    if (turn) {
        turn->inbox_stale = 1;
        ngx_atp_lease_renew(turn);
    }
}


ngx_int_t
ngx_atp_lease_claim(const ngx_atp_id_t *chat)
{
    return ngx_atp_lease_seek(chat, 0);
}


static ngx_int_t
ngx_atp_lease_seek(const ngx_atp_id_t *chat, ngx_flag_t news)
{
    ngx_atp_turn_t  *turn;

    turn = ngx_atp_lease_find(chat);

    if (turn == NULL) {
        return ngx_exiting ? NGX_DECLINED : ngx_atp_claim_start(chat, news);
    }

    /* a claim or a release is in flight, and may be about an earlier turn */

    if (turn->leaving || !turn->claimed) {
        turn->claim_again = 1;
    }

    return NGX_OK;
}


ngx_int_t
ngx_atp_lease_take(const ngx_atp_id_t *chat, const ngx_str_t *user, size_t size)
{
    ngx_atp_turn_t  *turn;

    if (ngx_exiting || ngx_atp_lease_find(chat)) {
        return NGX_DECLINED;
    }

    turn = ngx_atp_lease_create(chat, user, size);
    if (turn == NULL) {
        return NGX_ERROR;
    }

    ngx_atp_turn_claim(turn->renewal, &turn->lease, size);

    return NGX_OK;
}


ngx_int_t
ngx_atp_lease_prepare(ngx_atp_acceptance_t *acceptance, ngx_pool_t *pool)
{
    ngx_atp_turn_t      *turn;
    ngx_pool_cleanup_t  *cln;

    acceptance->room = ngx_atp_claim_unmeasured(&acceptance->chat);

    if (ngx_exiting
        || acceptance->room == 0
        || ngx_atp_lease_find(&acceptance->chat))
    {
        return NGX_DECLINED;
    }

    cln = ngx_pool_cleanup_add(pool, 0);
    if (cln == NULL) {
        return NGX_ERROR;
    }

    turn = ngx_atp_lease_create(&acceptance->chat, NULL, acceptance->room);
    if (turn == NULL) {
        return NGX_ERROR;
    }

    cln->handler = ngx_atp_lease_unanswered;
    cln->data = acceptance;

    acceptance->token = turn->lease.token;
    acceptance->lease_time = turn->lease.time;

    return NGX_OK;
}


static void
ngx_atp_lease_unanswered(void *data)
{
    ngx_atp_lease_accepted(data, NULL);
}


void
ngx_atp_lease_accepted(ngx_atp_acceptance_t *acceptance, ngx_atp_op_t *op)
{
    ngx_atp_turn_t  *turn;

    turn = acceptance->token.len ? ngx_atp_lease_find(&acceptance->chat) : NULL;

    acceptance->token.len = 0;

    /*
     * A turn that is found is this acceptance's own: only an exiting worker
     * drops it before now, and such a worker creates no other.
     */

    if (turn == NULL
        || (op && ngx_atp_turn_claimed(turn->renewal, op) == NGX_OK))
    {
        return;
    }

    /* with the same token, since a reply that was lost may have granted it */

    turn->renewed = ngx_current_msec;

    ngx_atp_turn_claim(turn->renewal, &turn->lease, acceptance->room);
}


static ngx_atp_turn_t *
ngx_atp_lease_create(const ngx_atp_id_t *chat, const ngx_str_t *user,
    size_t size)
{
    ngx_pool_t      *pool;
    ngx_atp_turn_t  *turn;

    /* small blocks, since most of the last one goes unused */

    pool = ngx_create_pool(1024, ngx_cycle->log);
    if (pool == NULL) {
        return NULL;
    }

    turn = ngx_pcalloc(pool, sizeof(ngx_atp_turn_t));
    if (turn == NULL) {
        goto failed;
    }

    turn->pool = pool;
    turn->lease.chat = *chat;
    turn->lease.time = ngx_atp_main_conf->lease_time;
    turn->renewed = ngx_current_msec;

    turn->renewal = ngx_atp_op_create(pool, ngx_atp_lease_claimed, turn);
    turn->commit = ngx_atp_op_create(pool, ngx_atp_lease_committed, turn);

    if (turn->renewal == NULL
        || turn->commit == NULL
        || ngx_atp_id_new(&turn->lease.token, "", ngx_atp_now()) != NGX_OK
        || ngx_atp_claim_hold(turn, user, size) != NGX_OK)
    {
        goto failed;
    }

    turn->log = *ngx_cycle->log;
    turn->log.handler = ngx_atp_lease_log_context;
    turn->log.data = turn;

    ngx_atp_lease_event(turn, &turn->heartbeat, ngx_atp_lease_heartbeat);
    ngx_atp_lease_event(turn, &turn->alarm, ngx_atp_lease_alarm);
    ngx_atp_lease_event(turn, &turn->wake, ngx_atp_lease_run);

    ngx_atp_batch_init(&turn->pending, pool);
    ngx_atp_batch_init(&turn->flying, pool);

    ngx_queue_init(&turn->queries);
    ngx_queue_init(&turn->links);

    turn->node.str = *ngx_atp_id_str(&turn->lease.chat);
    turn->node.node.key = ngx_crc32_short(turn->node.str.data,
                                          turn->node.str.len);

    ngx_rbtree_insert(&ngx_atp_turns, &turn->node.node);

    return turn;

failed:

    ngx_destroy_pool(pool);

    return NULL;
}


static void
ngx_atp_lease_event(ngx_atp_turn_t *turn, ngx_event_t *ev,
    ngx_event_handler_pt handler)
{
    ev->handler = handler;
    ev->data = turn;
    ev->log = ngx_cycle->log;
}


static u_char *
ngx_atp_lease_log_context(ngx_log_t *log, u_char *buf, size_t len)
{
    ngx_atp_turn_t  *turn = log->data;

    return ngx_snprintf(buf, len, ", turn: %V, chat: %V",
                        ngx_atp_id_str(&turn->id), &turn->node.str);
}


static void
ngx_atp_lease_claimed(ngx_atp_op_t *op)
{
    ngx_atp_turn_t  *turn = op->data;

    if (op->status == NGX_ATP_STORE_FULL) {
        ngx_atp_claim_measure(&turn->lease.chat);
    }

    if (op->status != NGX_ATP_STORE_OK) {
        ngx_atp_lease_refused(turn, op);
        return;
    }

    op->handler = ngx_atp_lease_renewed;
    ngx_atp_gauges->turns++;

    turn->claimed = 1;
    turn->claim_again = 0;

    /* this timer is not cancelable, so an exiting worker waits for the turn */

    ngx_atp_event_repeat(&turn->heartbeat, turn->lease.time / 3);

    if (ngx_atp_turn_resume(turn, op) != NGX_OK) {
        ngx_atp_turn_break(turn);
        return;
    }

    ngx_atp_claim_settle(turn, ngx_atp_op_text(op, NGX_ATP_CLAIM_TERMS).len);

    ngx_atp_turn_changed(turn);

    if (turn->inbox_stale) {
        ngx_atp_lease_renew(turn);
    }
}


ngx_flag_t
ngx_atp_lease_valid(ngx_atp_turn_t *turn)
{
    return ngx_current_msec - turn->renewed < turn->lease.time;
}


static void
ngx_atp_lease_heartbeat(ngx_event_t *ev)
{
    ngx_atp_turn_t  *turn = ev->data;

    if (!ngx_atp_lease_valid(turn) && !ngx_queue_empty(&turn->queries)) {
        ngx_log_error(NGX_LOG_WARN, &turn->log, 0,
                      "atp: the lease was not renewed in time; requests to "
                      "models stop until Redis answers");

        ngx_atp_turn_interrupt(turn, 0);
    }

    ngx_atp_event_repeat(ev, turn->lease.time / 3);

    ngx_atp_lease_renew(turn);
    ngx_atp_slot_renew(turn);
    ngx_atp_query_renew_holds(turn);
}


static void
ngx_atp_lease_renew(ngx_atp_turn_t *turn)
{
    if (!turn->claimed || turn->renewal->pending) {
        return;
    }

    turn->inbox_stale = 0;
    turn->renewing = ngx_current_msec;
    turn->lease.inbox_read = turn->state.inbox_read;

    ngx_atp_turn_renew(turn->renewal, &turn->lease, turn->running_time);
}


static void
ngx_atp_lease_renewed(ngx_atp_op_t *op)
{
    ngx_atp_turn_t  *turn = op->data;

    if (op->status == NGX_ATP_STORE_UNAVAILABLE) {
        ngx_atp_event_schedule(&turn->heartbeat,
                               ngx_min(turn->lease.time / 3,
                                       NGX_ATP_RENEWAL_PAUSE));
        return;
    }

    if (op->status == NGX_ATP_STORE_OK) {
        turn->renewed = turn->renewing;
    }

    /* our own last commit may have given the lease up; its reply will tell */

    if (turn->leaving) {
        return;
    }

    if (op->status != NGX_ATP_STORE_OK) {
        ngx_atp_lease_refused(turn, op);
        return;
    }

    /*
     * A failover could take back inbox entries that the replicas lack.  So
     * with replicas they are read from the reply to a commit, which waits for
     * the replicas, and this write is only there to cause one.
     */

    if (op->nvalues && ngx_atp_main_conf->redis->replicas) {
        ngx_atp_write(turn, NGX_ATP_WRITE_RUNNING_TIME, "%L",
                      (int64_t) turn->running_time);

    } else {
        ngx_atp_inbox_take(turn, op, 0, op->nvalues, turn->lease.inbox_read);
    }

    ngx_atp_turn_changed(turn);

    if (turn->inbox_stale) {
        ngx_atp_lease_renew(turn);
    }
}


static void
ngx_atp_lease_alarm(ngx_event_t *ev)
{
    ngx_atp_turn_changed(ev->data);
}


static void
ngx_atp_lease_run(ngx_event_t *ev)
{
    ngx_atp_turn_t  *turn = ev->data;

    while (turn->changed && !turn->leaving && !turn->broken) {
        turn->changed = 0;

        ngx_atp_claim_recount(turn);
        ngx_atp_turn_advance(turn);
    }

    if (turn->broken || ngx_atp_batch_failed(&turn->pending)) {
        ngx_log_error(NGX_LOG_ERR, &turn->log, 0,
                      "atp: out of memory, or the journal cannot be read; the "
                      "turn is left for a takeover");

        ngx_atp_lease_drop(turn);
        return;
    }

    if (!turn->commit->pending && !ev->timer_set) {
        ngx_atp_lease_commit(turn);
    }
}


ngx_uint_t
ngx_atp_lease_next_commit(ngx_atp_turn_t *turn)
{
    if (ngx_atp_batch_count(&turn->flying)) {
        return turn->committed + 2;
    }

    return turn->committed + 1;
}


/* one batch is in flight at a time, and is sent until Redis has answered */

static void
ngx_atp_lease_commit(ngx_atp_turn_t *turn)
{
    ngx_atp_lease_t  lease;
    ngx_atp_batch_t  empty;

    if (ngx_atp_batch_count(&turn->flying) == 0) {

        if (ngx_atp_batch_count(&turn->pending) == 0) {
            return;
        }

        empty = turn->flying;
        turn->flying = turn->pending;
        turn->pending = empty;

        turn->flying_read = turn->state.inbox_read;

        if (ngx_atp_tail_takes(&turn->lease, &turn->flying)) {
            turn->commit->handler = ngx_atp_lease_appended;

            ngx_atp_tail_append(turn->commit, &turn->lease, &turn->flying);
            return;
        }
    }

    turn->commit->handler = ngx_atp_lease_committed;

    lease = turn->lease;
    lease.inbox_read = turn->flying_read;

    ngx_atp_turn_commit(turn->commit, &lease, turn->committed + 1,
                        &turn->flying);
}


static void
ngx_atp_lease_appended(ngx_atp_op_t *op)
{
    ngx_atp_turn_t  *turn = op->data;

    switch (ngx_atp_tail_appended(op, &turn->lease, &turn->flying,
                                  ngx_atp_main_conf->flush_interval))
    {
    case NGX_OK:
        ngx_atp_batch_reset(&turn->flying);
        turn->committed++;

        if (ngx_atp_batch_count(&turn->pending) == 0) {
            return;
        }

        break;

    case NGX_ABORT:
        ngx_atp_lease_rewind(turn);
        return;

    default: /* NGX_DECLINED: the batch is still in flight, now as a commit */
        break;
    }

    ngx_post_event(&turn->wake, &ngx_posted_events);
}


static void
ngx_atp_lease_committed(ngx_atp_op_t *op)
{
    ngx_flag_t       last, inbox_news, ended;
    ngx_atp_turn_t  *turn;

    turn = op->data;

    if (op->status == NGX_ATP_STORE_UNAVAILABLE) {
        ngx_add_timer(&turn->wake, NGX_ATP_COMMIT_PAUSE);
        return;
    }

    if (op->status == NGX_ATP_STORE_CONFLICT) {
        ngx_atp_lease_rewind(turn);
        return;
    }

    if (op->status != NGX_ATP_STORE_OK) {
        ngx_atp_lease_refused(turn, op);
        return;
    }

    turn->lease.seq = ngx_atp_op_number(op, 0);

    ngx_atp_tail_committed(&turn->lease, turn->committed + 1, &turn->flying);

    if (ngx_atp_main_conf->redis->replicas) {
        ngx_atp_log_confirm(&turn->lease.chat, turn->lease.seq);
    }

    /* a call may be waiting for its record to be safe */

    if (ngx_atp_lease_flying_has(turn, NGX_ATP_WRITE_RECORD)) {
        turn->changed = 1;
    }

    /* with news in the inbox, Redis has neither parked nor ended the turn */

    inbox_news = (op->nvalues > 1);
    ended = !inbox_news && ngx_atp_lease_flying_has(turn, NGX_ATP_WRITE_END);

    /* the packer delivers the outbox too, but a charge should not wait */

    if (ngx_atp_lease_flying_has(turn, NGX_ATP_WRITE_OUTBOX)
        && (!ended || ngx_atp_meter_budgeted(turn)))
    {
        ngx_atp_outbox_deliver(&turn->lease.chat);
    }

    if (ended) {
        ngx_atp_telemetry_turn(turn);
        ngx_atp_packer_add(&turn->lease.chat);
    }

    /*
     * The first batch has the message, and deltas need far less.  Only once,
     * since the small blocks that a buffer outgrows stay in the pool.
     */

    if (turn->committed == 0
        && ngx_pfree(turn->pool, turn->flying.bytes.str.data) == NGX_OK)
    {
        ngx_atp_buf_init(&turn->flying.bytes, turn->pool,
                         turn->flying.bytes.max);
    }

    ngx_atp_batch_reset(&turn->flying);
    turn->committed++;

    last = turn->leaving && ngx_atp_batch_count(&turn->pending) == 0;

    if (last && (!inbox_news || turn->leaving == NGX_ATP_HANDING_OVER)) {
        ngx_atp_slot_leave(turn);
        ngx_atp_lease_drop(turn);
        return;
    }

    if (last) {
        turn->leaving = NGX_ATP_STAYING;
        turn->claim_again = 0;
        turn->changed = 1;
    }

    if (!turn->leaving) {
        ngx_atp_inbox_take(turn, op, 1, op->nvalues, turn->flying_read);
    }

    if (turn->changed || ngx_atp_batch_count(&turn->pending)) {
        ngx_post_event(&turn->wake, &ngx_posted_events);
    }
}


static ngx_flag_t
ngx_atp_lease_flying_has(ngx_atp_turn_t *turn, ngx_atp_write_e kind)
{
    ngx_str_t  *kinds = &turn->flying.kinds.str;

    return memchr(kinds->data, kind, kinds->len) != NULL;
}


/* Redis has lost commits, so the turn is claimed anew from what it has */

static void
ngx_atp_lease_rewind(ngx_atp_turn_t *turn)
{
    ngx_log_error(NGX_LOG_ERR, &turn->log, 0,
                  "atp: Redis has lost the turn's latest writes; %s",
                  turn->state.ncalls
                  ? "it fails, so that no tool call is repeated"
                  : "it goes on from the earlier ones");

    ngx_atp_turn_interrupt(turn, 1);

    ngx_atp_batch_reset(&turn->flying);
    ngx_atp_batch_reset(&turn->pending);

    ngx_atp_write(turn, NGX_ATP_WRITE_REWOUND, "");

    if (turn->state.ncalls) {
        ngx_atp_agent_record_failure(turn->root, NGX_ATP_FAILURE_INTERNAL);
    }

    turn->leaving = NGX_ATP_STAYING;
    turn->claim_again = 1;

    ngx_atp_turn_hand_over(turn);
}


static void
ngx_atp_lease_refused(ngx_atp_turn_t *turn, ngx_atp_op_t *op)
{
    if (op->status == NGX_ATP_STORE_DAMAGED) {
        ngx_log_error(NGX_LOG_ERR, &turn->log, 0,
                      "atp: the chat is damaged, since some of its keys are "
                      "gone from Redis; its turn is given up");

    } else if (op->status == NGX_ATP_STORE_LOST && !turn->leaving) {
        ngx_log_error(NGX_LOG_WARN, &turn->log, 0,
                      "atp: the lease has gone to another worker, which goes "
                      "on with the turn");
    }

    ngx_atp_lease_drop(turn);
}


static void
ngx_atp_lease_drop(ngx_atp_turn_t *turn)
{
    ngx_flag_t    claim_again;
    ngx_atp_id_t  chat;

    turn->dropped = 1;

    if (turn->claimed) {
        ngx_atp_gauges->turns--;
    }

    ngx_atp_turn_interrupt(turn, 1);

    ngx_atp_event_cancel(&turn->heartbeat);
    ngx_atp_event_cancel(&turn->alarm);
    ngx_atp_event_cancel(&turn->wake);

    chat = turn->lease.chat;
    claim_again = turn->claim_again && !ngx_terminate && !ngx_quit;

    ngx_rbtree_delete(&ngx_atp_turns, &turn->node.node);
    ngx_destroy_pool(turn->pool);

    if (claim_again) {
        ngx_atp_lease_wake(&chat);
    }
}


static void
ngx_atp_lease_each(void (*handler)(ngx_atp_turn_t *turn))
{
    ngx_rbtree_node_t  *node, *next;

    if (ngx_atp_turns.root == ngx_atp_turns.sentinel) {
        return;
    }

    for (node = ngx_rbtree_min(ngx_atp_turns.root, ngx_atp_turns.sentinel);
         node;
         node = next)
    {
        next = ngx_rbtree_next(&ngx_atp_turns, node);

        handler((ngx_atp_turn_t *) node);
    }
}


void
ngx_atp_lease_drain(ngx_msec_t time)
{
    ngx_msec_t  handover;

    handover = ngx_min(time / 2, NGX_ATP_HANDOVER_TIME);

    ngx_add_timer(&ngx_atp_drain_timer, time - handover);
}


static void
ngx_atp_lease_drain_over(ngx_event_t *ev)
{
    ngx_atp_lease_each(ngx_atp_turn_hand_over);

    ev->handler = ngx_atp_lease_give_up;
    ngx_add_timer(ev, NGX_ATP_HANDOVER_TIME);
}


/* Redis has not taken the handovers, so these leases run out */

static void
ngx_atp_lease_give_up(ngx_event_t *ev)
{
    ngx_atp_lease_each(ngx_atp_lease_drop);
}


void
ngx_atp_lease_exit_worker(void)
{
    ngx_atp_lease_each(ngx_atp_lease_drop);
}
