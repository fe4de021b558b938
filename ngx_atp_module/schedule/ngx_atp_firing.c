
#include "schedule/ngx_atp_firing.h"
#include "store/chat/ngx_atp_chats.h"
#include "store/chat/ngx_atp_outbox.h"
#include "store/ngx_atp_users.h"
#include "turn/admission/ngx_atp_admission.h"
#include "turn/ngx_atp_inbox.h"


/* the occurrences that may join one running turn */
#define NGX_ATP_MAX_JOINED  1000


static void ngx_atp_firing_indexed(ngx_atp_op_t *op);
static void ngx_atp_firing_chat_made(ngx_atp_op_t *op);
static void ngx_atp_firing_admit(ngx_atp_firing_t *firing);
static ngx_str_t *ngx_atp_firing_event(ngx_atp_firing_t *firing,
    const char *dispatch);
static void ngx_atp_firing_decided(ngx_atp_admission_t *admission);
static void ngx_atp_firing_admitted(ngx_atp_admission_t *admission);
static void ngx_atp_firing_refused_by_store(ngx_atp_firing_t *firing,
    ngx_atp_status_e status);
static void ngx_atp_firing_join(ngx_atp_op_t *op);
static void ngx_atp_firing_pushed(ngx_atp_op_t *op);
static void ngx_atp_firing_refused(ngx_atp_firing_t *firing,
    const char *reason);
static void ngx_atp_firing_chat_deleted(ngx_atp_op_t *op);


#define ngx_atp_firing_in_new_chat(firing)                                    \
    (!ngx_atp_id_equal(&(firing)->schedule.pending.chat,                      \
                       &(firing)->schedule.chat))

/* a chat that it has joined a turn in is there already, and is not empty */
#define ngx_atp_firing_makes_chat(firing)                                     \
    (ngx_atp_firing_in_new_chat(firing)                                       \
     && (firing)->schedule.pending.joined.len == 0)


void
ngx_atp_firing_deliver(ngx_atp_firing_t *firing)
{
    ngx_atp_schedule_t  *schedule = &firing->schedule;

    firing->text = ngx_atp_json_format(firing->pool,
                           "The schedule %V is due. It is now %V. Its prompt "
                           "is:\n\n%V", ngx_atp_id_str(&schedule->id),
                           (ngx_str_t *) &ngx_cached_http_time,
                           &schedule->pending.prompt);

    if (firing->text == NULL) {
        ngx_atp_occurrence_leave(firing->op);

    } else if (ngx_atp_firing_makes_chat(firing)) {
        firing->op->handler = ngx_atp_firing_indexed;
        ngx_atp_index_add(firing->op, &firing->user, &schedule->workspace,
                          &schedule->pending.chat, &schedule->team);

    } else {
        ngx_atp_firing_admit(firing);
    }
}


static void
ngx_atp_firing_indexed(ngx_atp_op_t *op)
{
    ngx_array_t       *leads;
    ngx_atp_chat_t     chat = { 0 };
    ngx_atp_firing_t  *firing;

    firing = op->data;

    if (op->status == NGX_ATP_STORE_UNAVAILABLE) {
        ngx_atp_occurrence_leave(op);
        return;
    }

    if (op->status != NGX_ATP_STORE_OK) {
        ngx_atp_occurrence_skip(firing, "its workspace takes no new chat");
        return;
    }

    chat.id = firing->schedule.pending.chat;
    chat.workspace = firing->schedule.workspace;
    chat.team = firing->schedule.team;
    chat.created = ngx_atp_now();

    leads = ngx_atp_offer_leads(firing->pool, &firing->grant.leads);

    if (leads == NULL
        || ngx_atp_offer_home(firing->pool, leads, &firing->grant.location,
                              &chat.team, &chat.home)
           != NGX_OK)
    {
        ngx_atp_occurrence_leave(op);
        return;
    }

    op->handler = ngx_atp_firing_chat_made;

    ngx_atp_chat_create(op, &firing->user, &chat, firing->grant.chat_ttl);
}


static void
ngx_atp_firing_chat_made(ngx_atp_op_t *op)
{
    if (op->status == NGX_ATP_STORE_OK) {
        ngx_atp_firing_admit(op->data);

    } else {
        ngx_atp_occurrence_leave(op);
    }
}


static void
ngx_atp_firing_admit(ngx_atp_firing_t *firing)
{
    ngx_str_t             *text;
    ngx_atp_json_t        *event;
    ngx_atp_admission_t   *admission;
    ngx_atp_occurrence_t  *pending;

    pending = &firing->schedule.pending;

    admission = ngx_palloc(firing->pool, sizeof(ngx_atp_admission_t));
    text = ngx_atp_firing_event(firing, "turn_started");
    event = text ? ngx_atp_json_parse(firing->pool, text, 0, NULL) : NULL;

    if (admission == NULL || event == NULL) {
        ngx_atp_occurrence_leave(firing->op);
        return;
    }

    ngx_atp_admission_init(admission, firing->pool);

    admission->terms.grant = firing->grant;
    admission->terms.request.input = pending->prompt;
    admission->terms.request.text = *firing->text;
    admission->terms.request.interactive = 0;
    admission->terms.occurrence = event;
    admission->terms.skipped = pending->skipped;

    /* a skip is told even when its reason is that the storage is full */

    if (pending->skipped.len) {
        admission->terms.grant.storage = firing->stored + NGX_ATP_MAX_TERMS;
    }

    if (firing->schedule.timezone) {
        admission->terms.request.timezone = *firing->schedule.timezone;
    }

    admission->stored = firing->stored;
    admission->turn.chat = pending->chat;
    admission->turn.key = *ngx_atp_id_str(&pending->id);
    admission->handler = ngx_atp_firing_decided;
    admission->data = firing;

    ngx_atp_admit(admission);
}


static ngx_str_t *
ngx_atp_firing_event(ngx_atp_firing_t *firing, const char *dispatch)
{
    ngx_atp_occurrence_t  *pending = &firing->schedule.pending;

    return ngx_atp_json_format(firing->pool,
                               "{'cron_id':%Q,'occurrence_id':%Q,"
                               "'scheduled_at':%T,'delivered_at':%T,"
                               "'prompt':%Q,'target_mode':%q,"
                               "'dispatch_mode':%q}",
                               ngx_atp_id_str(&firing->schedule.id),
                               ngx_atp_id_str(&pending->id), pending->due,
                               ngx_atp_now(), &pending->prompt,
                               ngx_atp_firing_in_new_chat(firing)
                               ? "new_chat" : "same_chat", dispatch);
}


static void
ngx_atp_firing_decided(ngx_atp_admission_t *admission)
{
    ngx_atp_firing_t  *firing = admission->data;

    switch (admission->verdict) {

    case NGX_ATP_ADMITTED:
        ngx_atp_firing_admitted(admission);
        break;

    case NGX_ATP_REFUSED_BY_STORE:
        ngx_atp_firing_refused_by_store(firing, admission->op->status);
        break;

    case NGX_ATP_REFUSED_QUEUE:
    case NGX_ATP_REFUSED_INTERNAL:
        ngx_atp_occurrence_leave(firing->op);
        break;

    case NGX_ATP_REFUSED_BUDGET:
        ngx_atp_firing_refused(firing, "a budget is spent");
        break;

    case NGX_ATP_REFUSED_STORAGE:
        ngx_atp_firing_refused(firing, "its owner's storage is full");
        break;

    default:
        ngx_atp_firing_refused(firing, "its owner may not use its team");
    }
}


static void
ngx_atp_firing_admitted(ngx_atp_admission_t *admission)
{
    ngx_flag_t             has_joined;
    ngx_atp_firing_t      *firing;
    ngx_atp_occurrence_t  *pending;

    firing = admission->data;
    pending = &firing->schedule.pending;

    /* the key of an occurrence that joined a turn has no first event */

    has_joined = (admission->seq == 0);

    if (has_joined
        && !ngx_atp_id_equal(&admission->turn.turn, &pending->joined))
    {
        ngx_atp_occurrence_joined(firing, &admission->turn.turn);

    } else {
        ngx_atp_occurrence_close(firing);
    }
}


static void
ngx_atp_firing_refused_by_store(ngx_atp_firing_t *firing,
    ngx_atp_status_e status)
{
    ngx_atp_occurrence_t  *pending = &firing->schedule.pending;

    if (status == NGX_ATP_STORE_MISSING || status == NGX_ATP_STORE_DAMAGED) {
        ngx_atp_firing_refused(firing, "its chat is not whole");

    } else if (status == NGX_ATP_STORE_BUSY && pending->skipped.len == 0) {
        firing->op->handler = ngx_atp_firing_join;
        ngx_atp_inbox_check(firing->op, &firing->user, &pending->chat, NULL, 0);

    } else {
        ngx_atp_occurrence_leave(firing->op);
    }
}


static void
ngx_atp_firing_join(ngx_atp_op_t *op)
{
    ngx_str_t         *event, *entry;
    ngx_atp_firing_t  *firing;
    ngx_atp_letter_t   letter = { 0 };

    firing = op->data;

    if (ngx_atp_id_parse(&firing->running, "cmpl_",
                         ngx_atp_op_value(op, NGX_ATP_INBOX_TURN))
        != NGX_OK)
    {
        ngx_atp_occurrence_read(op);
        return;
    }

    entry = NULL;
    event = ngx_atp_firing_event(firing, "turn_injected");

    if (event) {
        entry = ngx_atp_json_format(op->pool,
                                    "{'kind':'wakeup','text':%Q,'data':%V}",
                                    firing->text, event);
    }

    if (entry == NULL) {
        ngx_atp_occurrence_leave(op);
        return;
    }

    letter.chat = firing->schedule.pending.chat;
    letter.turn = firing->running;
    letter.entry = *entry;
    letter.key = *ngx_atp_id_str(&firing->schedule.pending.id);
    letter.limit = NGX_ATP_MAX_JOINED;

    op->handler = ngx_atp_firing_pushed;

    ngx_atp_inbox_push(op, &letter);
}


static void
ngx_atp_firing_pushed(ngx_atp_op_t *op)
{
    ngx_atp_firing_t  *firing = op->data;

    switch (op->status) {

    case NGX_ATP_STORE_OK:
        ngx_atp_inbox_pushed(op, &firing->schedule.pending.chat);
        ngx_atp_occurrence_joined(firing, &firing->running);
        break;

    case NGX_ATP_STORE_FULL:
    case NGX_ATP_STORE_BUSY:
        /* the turn takes no more, or is being cancelled: wait for its end */
        ngx_atp_occurrence_leave(op);
        break;

    default:
        /* the turn has ended, or has this occurrence: admission tells which */
        ngx_atp_occurrence_read(op);
    }
}


static void
ngx_atp_firing_refused(ngx_atp_firing_t *firing, const char *reason)
{
    /* not even the skip can be told */

    if (firing->schedule.pending.skipped.len) {
        ngx_atp_occurrence_close(firing);
        return;
    }

    if (!ngx_atp_firing_makes_chat(firing)) {
        ngx_atp_occurrence_skip(firing, reason);
        return;
    }

    /* the chat that was made for the occurrence would stay empty */

    firing->refusal = reason;
    firing->op->handler = ngx_atp_firing_chat_deleted;

    ngx_atp_chat_delete(firing->op, &firing->user,
                        &firing->schedule.pending.chat, "listed");
}


static void
ngx_atp_firing_chat_deleted(ngx_atp_op_t *op)
{
    ngx_atp_firing_t  *firing = op->data;

    if (op->status == NGX_ATP_STORE_UNAVAILABLE) {
        ngx_atp_occurrence_leave(op);
        return;
    }

    ngx_atp_outbox_deliver(&firing->schedule.pending.chat);
    ngx_atp_occurrence_skip(firing, firing->refusal);
}
