
#include "turn/admission/ngx_atp_slot.h"
#include "store/chat/ngx_atp_inboxes.h"
#include "store/ngx_atp_limits.h"
#include "turn/agent/ngx_atp_agent.h"
#include "turn/ngx_atp_inbox.h"
#include "turn/ngx_atp_lease.h"


/* a queued turn asks again this often, in case the limit has been lifted */
#define NGX_ATP_QUEUE_POLL   30000

/* a turn joins the queue a moment before its chat knows of it */
#define NGX_ATP_ACCEPT_TIME  2000


static void ngx_atp_slot_send(ngx_atp_op_t *op, const char *action,
    ngx_atp_slot_change_t *change);
static void ngx_atp_slot_send_for(ngx_atp_op_t *op, const char *action,
    ngx_atp_turn_t *turn);
static void ngx_atp_slot_sent(ngx_atp_op_t *op);
static void ngx_atp_slot_wake(const ngx_str_t *turn, const ngx_str_t *chat);
static void ngx_atp_slot_woken(ngx_atp_op_t *op);
static void ngx_atp_slot_answered(ngx_atp_op_t *op);
static void ngx_atp_slot_wait(ngx_atp_turn_t *turn);


/* with a NULL operation, the reply is used only to wake other turns */

static void
ngx_atp_slot_send(ngx_atp_op_t *op, const char *action,
    ngx_atp_slot_change_t *change)
{
    if (!ngx_atp_slots_limited()) {
        return;
    }

    change->action = action;
    change->total = ngx_atp_main_conf->slots.total;
    change->per_user = ngx_atp_main_conf->slots.per_user;
    change->queue = ngx_atp_main_conf->slots.queue;
    change->hold_time = ngx_atp_hold_time();

    if (op == NULL) {
        op = ngx_atp_op_detached(ngx_atp_slot_sent, 1);
    }

    ngx_atp_slots_change(op, change);
}


static void
ngx_atp_slot_send_for(ngx_atp_op_t *op, const char *action,
    ngx_atp_turn_t *turn)
{
    ngx_atp_slot_change_t  change = { 0 };

    change.turn = &turn->id;
    change.chat = &turn->lease.chat;
    change.user = &turn->user;
    change.holder = &turn->lease.token;

    ngx_atp_slot_send(op, action, &change);
}


static void
ngx_atp_slot_sent(ngx_atp_op_t *op)
{
    (void) ngx_atp_slot_position(op);

    ngx_destroy_pool(op->pool);
}


void
ngx_atp_slot_join(ngx_atp_op_t *op, ngx_atp_acceptance_t *turn)
{
    ngx_atp_slot_change_t  change = { 0 };

    change.turn = &turn->turn;
    change.chat = &turn->chat;
    change.user = &turn->user;

    ngx_atp_slot_send(op, "join", &change);
}


void
ngx_atp_slot_look(ngx_atp_op_t *op, ngx_atp_id_t *user, ngx_atp_id_t *turn)
{
    ngx_atp_slot_change_t  change = { 0 };

    change.turn = turn;
    change.user = user;

    ngx_atp_slot_send(op, "look", &change);
}


int64_t
ngx_atp_slot_position(ngx_atp_op_t *op)
{
    ngx_uint_t  n;

    for (n = 1; n < op->nvalues; n += 2) {
        ngx_atp_slot_wake(ngx_atp_op_value(op, n), ngx_atp_op_value(op, n + 1));
    }

    return ngx_atp_op_number(op, 0);
}


static void
ngx_atp_slot_wake(const ngx_str_t *turn, const ngx_str_t *chat)
{
    ngx_atp_op_t      *op;
    ngx_atp_letter_t  *letter;

    op = ngx_atp_op_detached(ngx_atp_slot_woken, sizeof(ngx_atp_letter_t));
    if (op == NULL) {
        return;
    }

    letter = op->data;
    letter->limit = NGX_ATP_MAX_INBOX;
    ngx_str_set(&letter->entry, "{\"kind\":\"slot\"}");

    if (ngx_atp_id_parse(&letter->turn, "cmpl_", turn) != NGX_OK
        || ngx_atp_id_parse(&letter->chat, "cht_", chat) != NGX_OK)
    {
        ngx_destroy_pool(op->pool);
        return;
    }

    ngx_atp_inbox_push(op, letter);
}


/* the slot of a turn that is gone is freed now, not left to lapse */

static void
ngx_atp_slot_woken(ngx_atp_op_t *op)
{
    int64_t            age;
    ngx_flag_t         chat_gone, turn_gone;
    ngx_atp_letter_t  *letter;

    letter = op->data;
    age = ngx_atp_now() - ngx_atp_id_time(ngx_atp_id_ulid(&letter->turn));

    chat_gone = op->status == NGX_ATP_STORE_MISSING
                || op->status == NGX_ATP_STORE_DAMAGED;
    turn_gone = op->status == NGX_ATP_STORE_IDLE && age > NGX_ATP_ACCEPT_TIME;

    if (op->status == NGX_ATP_STORE_OK) {
        ngx_atp_inbox_pushed(op, &letter->chat);

    } else if (chat_gone || turn_gone) {
        ngx_atp_slot_withdraw(&letter->turn);
    }

    ngx_destroy_pool(op->pool);
}


void
ngx_atp_slot_withdraw(ngx_atp_id_t *turn)
{
    ngx_atp_slot_change_t  change = { 0 };

    change.turn = turn;

    ngx_atp_slot_send(NULL, "leave", &change);
}


ngx_flag_t
ngx_atp_slot_take(ngx_atp_turn_t *turn)
{
    if (!ngx_atp_slots_limited() || turn->slot == NGX_ATP_SLOT_HELD) {
        return 1;
    }

    if (turn->slot == NGX_ATP_SLOT_QUEUED) {
        ngx_atp_slot_wait(turn);
        return 0;
    }

    if (turn->slot_op == NULL) {
        turn->slot_op = ngx_atp_op_create(turn->pool, ngx_atp_slot_answered,
                                          turn);
        if (turn->slot_op == NULL) {
            ngx_atp_turn_break(turn);
            return 0;
        }
    }

    if (!turn->slot_op->pending) {
        ngx_atp_slot_send_for(turn->slot_op,
                              turn->root->state.started ? "resume" : "start",
                              turn);
    }

    ngx_atp_turn_stay(turn);

    return 0;
}


static void
ngx_atp_slot_answered(ngx_atp_op_t *op)
{
    ngx_atp_turn_t  *turn = op->data;

    /* after a failure, the turn asks again when its lease is next renewed */

    if (op->status == NGX_ATP_STORE_OK) {
        turn->slot = ngx_atp_slot_position(op) ? NGX_ATP_SLOT_QUEUED
                                               : NGX_ATP_SLOT_HELD;
        ngx_atp_turn_changed(turn);
    }
}


static void
ngx_atp_slot_wait(ngx_atp_turn_t *turn)
{
    int64_t  deadline;

    ngx_atp_turn_due(turn, ngx_atp_now() + NGX_ATP_QUEUE_POLL);

    if (turn->root->state.started || ngx_atp_main_conf->slots.timeout == 0) {
        return;
    }

    deadline = ngx_atp_json_integer(turn->record, "started", 0)
               + ngx_atp_main_conf->slots.timeout;

    if (ngx_atp_now() >= deadline) {
        ngx_atp_agent_fail(turn->root, NGX_ATP_FAILURE_QUEUE_TIMEOUT);
    }

    ngx_atp_turn_due(turn, deadline);
}


void
ngx_atp_slot_renew(ngx_atp_turn_t *turn)
{
    if (turn->slot == NGX_ATP_SLOT_HELD && ngx_atp_lease_valid(turn)) {
        ngx_atp_slot_send_for(NULL, "renew", turn);
    }
}


void
ngx_atp_slot_leave(ngx_atp_turn_t *turn)
{
    /* a turn that is handed over keeps its slot for the next worker */

    if (turn->leaving == NGX_ATP_ENDING) {
        ngx_atp_slot_withdraw(&turn->id);

    } else if (turn->leaving == NGX_ATP_PARKING
               && turn->slot == NGX_ATP_SLOT_HELD)
    {
        ngx_atp_slot_send_for(NULL, "leave", turn);
    }
}


void
ngx_atp_slot_tick(void)
{
    ngx_atp_slot_change_t  change = { 0 };

    ngx_atp_slot_send(NULL, "tick", &change);
}
