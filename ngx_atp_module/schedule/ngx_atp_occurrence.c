
#include "schedule/ngx_atp_occurrence.h"
#include "schedule/ngx_atp_schedule.h"
#include "store/chat/ngx_atp_chats.h"
#include "store/chat/ngx_atp_inboxes.h"
#include "store/chat/ngx_atp_outbox.h"
#include "store/ngx_atp_users.h"
#include "turn/admission/ngx_atp_admission.h"
#include "turn/ngx_atp_inbox.h"


#define NGX_ATP_GRANT_LIFETIME  (30 * NGX_ATP_DAY)

/* of reading the schedule anew, after which the alarm has to ring again */
#define NGX_ATP_MAX_ROUNDS      8

/* the occurrences that may join one running turn */
#define NGX_ATP_MAX_JOINED      1000


typedef struct {
    ngx_pool_t           *pool;
    ngx_atp_op_t         *op;
    ngx_atp_id_t          user;
    int64_t               taken;
    ngx_uint_t            rounds;

    ngx_atp_schedule_t    schedule;
    ngx_str_t             seen;
    ngx_atp_grant_t       grant;
    off_t                 stored;

    ngx_atp_id_t          target;
    ngx_str_t            *text;       /* as the model reads it */
    const char           *reason;     /* why it is not delivered */
} ngx_atp_occurrence_t;


static void ngx_atp_occurrence_taken(ngx_atp_op_t *op);
static void ngx_atp_occurrence_read(ngx_atp_op_t *op);
static void ngx_atp_occurrence_loaded(ngx_atp_op_t *op);
static void ngx_atp_occurrence_count(ngx_atp_occurrence_t *occurrence);
static void ngx_atp_occurrence_check_backend(ngx_atp_occurrence_t *occurrence);
static void ngx_atp_occurrence_backend_checked(ngx_atp_op_t *op);
static void ngx_atp_occurrence_deliver(ngx_atp_occurrence_t *occurrence);
static void ngx_atp_occurrence_indexed(ngx_atp_op_t *op);
static void ngx_atp_occurrence_admit(ngx_atp_op_t *op);
static ngx_str_t *ngx_atp_occurrence_event(ngx_atp_occurrence_t *occurrence,
    const char *dispatch);
static void ngx_atp_occurrence_decided(ngx_atp_admission_t *admission);
static void ngx_atp_occurrence_join(ngx_atp_op_t *op);
static void ngx_atp_occurrence_joined(ngx_atp_op_t *op);
static void ngx_atp_occurrence_refused(ngx_atp_occurrence_t *occurrence,
    const char *reason);
static void ngx_atp_occurrence_unmade(ngx_atp_op_t *op);
static void ngx_atp_occurrence_miss(ngx_atp_occurrence_t *occurrence,
    const char *reason);
static void ngx_atp_occurrence_strike(ngx_atp_occurrence_t *occurrence,
    ngx_flag_t delivered);
static void ngx_atp_occurrence_save(ngx_atp_occurrence_t *occurrence);
static ngx_atp_json_t *ngx_atp_occurrence_parse(
    ngx_atp_occurrence_t *occurrence, ngx_str_t *text);
static ngx_atp_op_t *ngx_atp_occurrence_then(ngx_atp_occurrence_t *occurrence,
    ngx_atp_op_handler_pt handler);
static void ngx_atp_occurrence_end(ngx_atp_op_t *op);


#define ngx_atp_occurrence_text(occurrence, key)                              \
    ngx_atp_json_text((occurrence)->schedule.pending, key)

#define ngx_atp_occurrence_in_new_chat(occurrence)                            \
    (!ngx_atp_id_equal(&(occurrence)->target, &(occurrence)->schedule.chat))


void
ngx_atp_occurrence_fire(const ngx_str_t *work)
{
    u_char                *last, *colon;
    ngx_str_t              chat, schedule;
    ngx_atp_op_t          *op;
    ngx_atp_occurrence_t  *occurrence;

    last = work->data + work->len;
    chat.data = work->data + sizeof("s:") - 1;

    colon = ngx_strlchr(chat.data, last, ':');
    if (colon == NULL) {
        return;
    }

    chat.len = colon - chat.data;
    schedule.data = colon + 1;
    schedule.len = last - schedule.data;

    op = ngx_atp_op_detached(ngx_atp_occurrence_taken,
                             sizeof(ngx_atp_occurrence_t));
    if (op == NULL) {
        return;
    }

    occurrence = op->data;
    occurrence->op = op;
    occurrence->pool = op->pool;

    if (ngx_atp_id_parse(&occurrence->schedule.chat, "cht_", &chat) != NGX_OK
        || ngx_atp_id_parse(&occurrence->schedule.id, "cron_",
                            &schedule) != NGX_OK)
    {
        ngx_atp_occurrence_end(op);
        return;
    }

    ngx_atp_schedule_due_take(op, &occurrence->schedule.chat,
                              &occurrence->schedule.id,
                              ngx_atp_main_conf->lease_time);
}


static void
ngx_atp_occurrence_taken(ngx_atp_op_t *op)
{
    ngx_atp_occurrence_t  *occurrence = op->data;

    if (ngx_atp_id_parse(&occurrence->user, "prj_",
                         ngx_atp_op_value(op, NGX_ATP_SCHEDULE_DUE_USER))
        != NGX_OK)
    {
        ngx_atp_occurrence_end(op);
        return;
    }

    occurrence->taken = ngx_atp_op_number(op, NGX_ATP_SCHEDULE_DUE_TAKEN);

    ngx_atp_occurrence_read(op);
}


static void
ngx_atp_occurrence_read(ngx_atp_op_t *op)
{
    ngx_atp_occurrence_t  *occurrence = op->data;

    if (op->status == NGX_ATP_STORE_UNAVAILABLE
        || occurrence->rounds++ == NGX_ATP_MAX_ROUNDS)
    {
        ngx_atp_occurrence_end(op);
        return;
    }

    op->handler = ngx_atp_occurrence_loaded;
    ngx_atp_schedules_read(op, &occurrence->user, &occurrence->schedule.id);
}


static void
ngx_atp_occurrence_loaded(ngx_atp_op_t *op)
{
    ngx_int_t              rc;
    ngx_atp_json_t        *grant;
    ngx_atp_schedule_t    *schedule;
    ngx_atp_occurrence_t  *occurrence;

    occurrence = op->data;
    schedule = &occurrence->schedule;

    rc = ngx_atp_schedule_load(schedule, op, NGX_ATP_SCHEDULES_FOUND, op->pool);

    grant = ngx_atp_op_json(op, NGX_ATP_SCHEDULES_GRANT, op->pool);
    occurrence->stored = ngx_atp_op_number(op, NGX_ATP_SCHEDULES_STORED);

    if (op->status != NGX_ATP_STORE_OK || rc == NGX_ERROR
        || (grant == NULL && ngx_atp_op_text(op, NGX_ATP_SCHEDULES_GRANT).len)
        || ngx_atp_grant_read(&occurrence->grant, grant, op->pool) == NGX_ERROR
        || ngx_atp_text_copy(op->pool, &occurrence->seen,
                             ngx_atp_op_value(op, NGX_ATP_SCHEDULES_FOUND))
           != NGX_OK)
    {
        ngx_atp_occurrence_end(op);

    } else if (rc == NGX_DECLINED || !ngx_atp_schedule_active(schedule)
               || (schedule->pending == NULL
                   && schedule->next_due > ngx_atp_now()))
    {
        op->handler = ngx_atp_occurrence_end;
        ngx_atp_schedule_due_settle(op, &schedule->chat, &schedule->id,
                                    rc == NGX_OK ? schedule->next_due : 0,
                                    occurrence->taken);

    } else if (occurrence->grant.granted + NGX_ATP_GRANT_LIFETIME
               < ngx_atp_now())
    {
        schedule->next_due = 0;
        ngx_atp_occurrence_miss(occurrence, "its owner has made no request "
                                "for 30 days, and it ends here");

    } else if (schedule->pending == NULL) {
        ngx_atp_occurrence_count(occurrence);

    } else if (ngx_atp_op_number(op, NGX_ATP_SCHEDULES_SUSPENDED)) {
        ngx_atp_occurrence_miss(occurrence, "its owner is suspended");

    } else if (occurrence->grant.user.id.len == 0) {
        ngx_atp_occurrence_miss(occurrence, "its owner may not send");

    } else {
        ngx_atp_occurrence_check_backend(occurrence);
    }
}


static void
ngx_atp_occurrence_count(ngx_atp_occurrence_t *occurrence)
{
    ngx_atp_id_t                    id, chat;
    ngx_atp_schedule_t             *schedule;
    const ngx_atp_schedule_flaw_t  *flaw;

    schedule = &occurrence->schedule;
    chat = schedule->chat;

    ngx_atp_id_numbered(&id, "occ_", ngx_atp_id_ulid(&schedule->id),
                        ++schedule->scheduled_count);

    if (!schedule->new_chat || ngx_atp_chat_new_id(&chat) == NGX_OK) {
        schedule->pending = ngx_atp_occurrence_parse(occurrence,
                            ngx_atp_json_format(occurrence->pool,
                                "{'id':%Q,'chat':%Q,'due':%T,'prompt':%Q}",
                                ngx_atp_id_str(&id), ngx_atp_id_str(&chat),
                                schedule->next_due, schedule->prompt));
    }

    flaw = ngx_atp_schedule_plan(schedule, occurrence->pool);

    if (flaw) {
        ngx_log_error(NGX_LOG_ERR, ngx_cycle->log, 0,
                      "atp: schedule %V is left to other nodes, since here its "
                      "\"%s\" %s", ngx_atp_id_str(&schedule->id), flaw->field,
                      flaw->reason);
    }

    if (flaw || schedule->pending == NULL) {
        ngx_atp_occurrence_end(occurrence->op);
        return;
    }

    ngx_atp_occurrence_save(occurrence);
}


static void
ngx_atp_occurrence_check_backend(ngx_atp_occurrence_t *occurrence)
{
    if (occurrence->grant.user.backend.len == 0) {
        ngx_atp_occurrence_deliver(occurrence);
        return;
    }

    occurrence->op->handler = ngx_atp_occurrence_backend_checked;
    ngx_atp_user_enter(occurrence->op, &occurrence->grant.user.backend);
}


static void
ngx_atp_occurrence_backend_checked(ngx_atp_op_t *op)
{
    if (op->status != NGX_ATP_STORE_OK) {
        ngx_atp_occurrence_end(op);

    } else if (ngx_atp_op_number(op, NGX_ATP_USER_SUSPENDED)) {
        ngx_atp_occurrence_miss(op->data, "its owner's back end is suspended");

    } else {
        ngx_atp_occurrence_deliver(op->data);
    }
}


static void
ngx_atp_occurrence_deliver(ngx_atp_occurrence_t *occurrence)
{
    ngx_str_t           *prompt;
    ngx_atp_schedule_t  *schedule;

    schedule = &occurrence->schedule;
    prompt = ngx_atp_occurrence_text(occurrence, "prompt");

    occurrence->text = ngx_atp_json_format(occurrence->pool,
                           "The schedule %V is due. It is now %V. Its prompt "
                           "is:\n\n%V", ngx_atp_id_str(&schedule->id),
                           (ngx_str_t *) &ngx_cached_http_time, prompt);

    if (occurrence->text == NULL
        || ngx_atp_id_parse(&occurrence->target, "cht_",
                            ngx_atp_occurrence_text(occurrence, "chat"))
           != NGX_OK)
    {
        ngx_atp_occurrence_end(occurrence->op);

    } else if (ngx_atp_occurrence_in_new_chat(occurrence)) {
        ngx_atp_index_add(ngx_atp_occurrence_then(occurrence,
                                                  ngx_atp_occurrence_indexed),
                          &occurrence->user, &schedule->workspace,
                          &occurrence->target, &schedule->team);

    } else {
        ngx_atp_occurrence_admit(occurrence->op);
    }
}


static void
ngx_atp_occurrence_indexed(ngx_atp_op_t *op)
{
    ngx_atp_chat_t         chat = { 0 };
    ngx_atp_occurrence_t  *occurrence;

    occurrence = op->data;

    if (op->status == NGX_ATP_STORE_UNAVAILABLE) {
        ngx_atp_occurrence_end(op);
        return;
    }

    if (op->status != NGX_ATP_STORE_OK) {
        ngx_atp_occurrence_miss(occurrence, "its workspace takes no new chat");
        return;
    }

    chat.id = occurrence->target;
    chat.workspace = occurrence->schedule.workspace;
    chat.team = occurrence->schedule.team;
    chat.created = ngx_atp_now();

    op->handler = ngx_atp_occurrence_admit;

    ngx_atp_chat_create(op, &occurrence->user, &chat,
                        occurrence->grant.chat_ttl);
}


static void
ngx_atp_occurrence_admit(ngx_atp_op_t *op)
{
    ngx_atp_json_t        *wakeup;
    ngx_atp_admission_t   *admission;
    ngx_atp_occurrence_t  *occurrence;

    occurrence = op->data;

    admission = ngx_pcalloc(op->pool, sizeof(ngx_atp_admission_t));
    wakeup = ngx_atp_occurrence_parse(occurrence,
                          ngx_atp_occurrence_event(occurrence, "turn_started"));

    if (op->status != NGX_ATP_STORE_OK || admission == NULL || wakeup == NULL) {
        ngx_atp_occurrence_end(op);
        return;
    }

    ngx_atp_admission_init(admission, op->pool);

    admission->terms.grant = occurrence->grant;
    admission->terms.request.input = *ngx_atp_occurrence_text(occurrence,
                                                              "prompt");
    admission->terms.request.text = *occurrence->text;
    admission->terms.request.interactive = 0;
    admission->terms.occurrence = wakeup;

    admission->stored = occurrence->stored;
    admission->turn.chat = occurrence->target;
    admission->turn.key = *ngx_atp_occurrence_text(occurrence, "id");
    admission->handler = ngx_atp_occurrence_decided;
    admission->data = occurrence;

    ngx_atp_admit(admission);
}


static ngx_str_t *
ngx_atp_occurrence_event(ngx_atp_occurrence_t *occurrence, const char *dispatch)
{
    return ngx_atp_json_format(occurrence->pool,
                               "{'cron_id':%Q,'occurrence_id':%Q,"
                               "'scheduled_at':%Q,'delivered_at':%T,"
                               "'prompt':%Q,'target_mode':%q,"
                               "'dispatch_mode':%q}",
                               ngx_atp_id_str(&occurrence->schedule.id),
                               ngx_atp_occurrence_text(occurrence, "id"),
                               ngx_atp_occurrence_text(occurrence, "due"),
                               ngx_atp_now(),
                               ngx_atp_occurrence_text(occurrence, "prompt"),
                               ngx_atp_occurrence_in_new_chat(occurrence)
                               ? "new_chat" : "same_chat", dispatch);
}


static void
ngx_atp_occurrence_decided(ngx_atp_admission_t *admission)
{
    ngx_atp_occurrence_t  *occurrence = admission->data;

    switch (admission->verdict) {

    case NGX_ATP_ADMITTED:
        ngx_atp_occurrence_strike(occurrence, 1);
        break;

    case NGX_ATP_REFUSED_BY_STORE:

        if (admission->op->status == NGX_ATP_STORE_BUSY) {
            ngx_atp_inbox_check(ngx_atp_occurrence_then(occurrence,
                                                       ngx_atp_occurrence_join),
                                &occurrence->user, &occurrence->target, NULL);

        } else if (admission->op->status == NGX_ATP_STORE_MISSING
                   || admission->op->status == NGX_ATP_STORE_DAMAGED)
        {
            ngx_atp_occurrence_refused(occurrence, "its chat is not whole");

        } else {
            ngx_atp_occurrence_end(occurrence->op);
        }

        break;

    case NGX_ATP_REFUSED_QUEUE:
    case NGX_ATP_REFUSED_INTERNAL:
        ngx_atp_occurrence_end(occurrence->op);
        break;

    case NGX_ATP_REFUSED_BUDGET:
        ngx_atp_occurrence_refused(occurrence, "a budget is spent");
        break;

    case NGX_ATP_REFUSED_STORAGE:
        ngx_atp_occurrence_refused(occurrence, "its owner's storage is full");
        break;

    default:
        ngx_atp_occurrence_refused(occurrence,
                                   "its owner cannot use its team");
    }
}


static void
ngx_atp_occurrence_join(ngx_atp_op_t *op)
{
    ngx_str_t             *event, *entry;
    ngx_atp_letter_t       letter = { 0 };
    ngx_atp_occurrence_t  *occurrence;

    occurrence = op->data;

    if (ngx_atp_id_parse(&letter.turn, "cmpl_",
                         ngx_atp_op_value(op, NGX_ATP_INBOX_TURN))
        != NGX_OK)
    {
        ngx_atp_occurrence_read(op);
        return;
    }

    event = ngx_atp_occurrence_event(occurrence, "turn_injected");
    entry = event ? ngx_atp_json_format(op->pool,
                                 "{'kind':'wakeup','text':%Q,'data':%V}",
                                 occurrence->text, event)
                  : NULL;

    if (entry == NULL) {
        ngx_atp_occurrence_end(op);
        return;
    }

    letter.chat = occurrence->target;
    letter.entry = *entry;
    letter.key = *ngx_atp_occurrence_text(occurrence, "id");
    letter.limit = NGX_ATP_MAX_JOINED;

    op->handler = ngx_atp_occurrence_joined;
    ngx_atp_inbox_push(op, &letter);
}


static void
ngx_atp_occurrence_joined(ngx_atp_op_t *op)
{
    ngx_atp_occurrence_t  *occurrence = op->data;

    if (op->status == NGX_ATP_STORE_OK) {
        ngx_atp_inbox_pushed(op, &occurrence->target);
        ngx_atp_occurrence_strike(occurrence, 1);

    } else if (op->status == NGX_ATP_STORE_FULL) {
        ngx_atp_occurrence_miss(occurrence, "the running turn takes no more");

    } else if (op->status == NGX_ATP_STORE_BUSY) {
        /* a cancelled turn takes no more steps, so the alarm rings again */
        ngx_atp_occurrence_end(op);

    } else {
        /* the turn has ended, or has this occurrence: admission tells which */
        ngx_atp_occurrence_read(op);
    }
}


/* a chat that was made for the occurrence would stay empty */

static void
ngx_atp_occurrence_refused(ngx_atp_occurrence_t *occurrence, const char *reason)
{
    if (!ngx_atp_occurrence_in_new_chat(occurrence)) {
        ngx_atp_occurrence_miss(occurrence, reason);
        return;
    }

    occurrence->reason = reason;

    ngx_atp_chat_delete(ngx_atp_occurrence_then(occurrence,
                                                ngx_atp_occurrence_unmade),
                        &occurrence->user, &occurrence->target, "listed");
}


static void
ngx_atp_occurrence_unmade(ngx_atp_op_t *op)
{
    ngx_atp_occurrence_t  *occurrence = op->data;

    if (op->status == NGX_ATP_STORE_UNAVAILABLE) {
        ngx_atp_occurrence_end(op);
        return;
    }

    ngx_atp_outbox_deliver(&occurrence->target);
    ngx_atp_occurrence_miss(occurrence, occurrence->reason);
}


static void
ngx_atp_occurrence_miss(ngx_atp_occurrence_t *occurrence, const char *reason)
{
    ngx_log_error(NGX_LOG_NOTICE, ngx_cycle->log, 0,
                  "atp: schedule %V does not fire, since %s",
                  ngx_atp_id_str(&occurrence->schedule.id), reason);

    ngx_atp_occurrence_strike(occurrence, 0);
}


static void
ngx_atp_occurrence_strike(ngx_atp_occurrence_t *occurrence,
    ngx_flag_t delivered)
{
    occurrence->schedule.pending = NULL;
    occurrence->schedule.delivery_count += delivered;

    ngx_atp_occurrence_save(occurrence);
}


/* whether or not another write came first, what is stored says what is next */

static void
ngx_atp_occurrence_save(ngx_atp_occurrence_t *occurrence)
{
    ngx_str_t  *text;

    occurrence->schedule.updated = ngx_atp_now();

    text = ngx_atp_schedule_text(&occurrence->schedule, occurrence->pool);
    if (text == NULL) {
        ngx_atp_occurrence_end(occurrence->op);
        return;
    }

    ngx_atp_schedules_write(ngx_atp_occurrence_then(occurrence,
                                                    ngx_atp_occurrence_read),
                            &occurrence->user, &occurrence->schedule.id,
                            &occurrence->seen, text, NULL);
}


static ngx_atp_json_t *
ngx_atp_occurrence_parse(ngx_atp_occurrence_t *occurrence, ngx_str_t *text)
{
    return text ? ngx_atp_json_parse(occurrence->pool, text, 0, NULL) : NULL;
}


static ngx_atp_op_t *
ngx_atp_occurrence_then(ngx_atp_occurrence_t *occurrence,
    ngx_atp_op_handler_pt handler)
{
    occurrence->op->handler = handler;

    return occurrence->op;
}


static void
ngx_atp_occurrence_end(ngx_atp_op_t *op)
{
    ngx_destroy_pool(op->pool);
}
