
#include "schedule/ngx_atp_occurrence.h"
#include "codec/time/ngx_atp_time.h"
#include "schedule/ngx_atp_firing.h"
#include "store/chat/ngx_atp_chats.h"
#include "store/chat/ngx_atp_inboxes.h"
#include "store/ngx_atp_users.h"


/* of the schedule in one firing; more work waits until it is due again */
#define NGX_ATP_MAX_SCHEDULE_READS  8

/* for a node that has the schedule's location, when this one does not */
#define NGX_ATP_OTHER_NODES_TIME    60000


static void ngx_atp_occurrence_taken(ngx_atp_op_t *op);
static void ngx_atp_occurrence_loaded(ngx_atp_op_t *op);
static ngx_int_t ngx_atp_occurrence_load(ngx_atp_firing_t *firing);
static void ngx_atp_occurrence_settle(ngx_atp_firing_t *firing, int64_t due);
static void ngx_atp_occurrence_count(ngx_atp_firing_t *firing);
static void ngx_atp_occurrence_turn_checked(ngx_atp_op_t *op);
static void ngx_atp_occurrence_judge(ngx_atp_firing_t *firing);
static void ngx_atp_occurrence_backend_checked(ngx_atp_op_t *op);
static void ngx_atp_occurrence_tell_skip(ngx_atp_firing_t *firing);
static void ngx_atp_occurrence_save(ngx_atp_firing_t *firing);


static const char *const  ngx_atp_occurrence_refusals[] = {
    [NGX_ATP_REVIEW_UNKNOWN] =
        "the address where it was made is no longer served",
    [NGX_ATP_REVIEW_NO_ENTRY] =
        ("the key or sign-in that made it has been withdrawn. Save the "
         "schedule again if it is yours, or else delete it"),
    [NGX_ATP_REVIEW_NO_SENDING] = "its owner may not send messages",
    [NGX_ATP_REVIEW_NO_TEAM] = "its team is no longer offered",
    [NGX_ATP_REVIEW_NO_GROUP] = "its owner may not use its team",
    [NGX_ATP_REVIEW_NO_BUDGET] =
        "a budget cannot be worked out until its owner's next visit"
};


void
ngx_atp_occurrence_fire(const ngx_str_t *work)
{
    u_char            *last, *colon;
    ngx_str_t          chat, schedule;
    ngx_atp_op_t      *op;
    ngx_atp_firing_t  *firing;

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
                             sizeof(ngx_atp_firing_t));
    if (op == NULL) {
        return;
    }

    firing = op->data;
    firing->op = op;
    firing->pool = op->pool;

    if (ngx_atp_id_parse(&firing->schedule.chat, "cht_", &chat) != NGX_OK
        || ngx_atp_id_parse(&firing->schedule.id, "cron_", &schedule) != NGX_OK)
    {
        ngx_atp_occurrence_leave(op);
        return;
    }

    ngx_atp_schedule_due_take(op, &firing->schedule.chat, &firing->schedule.id,
                              ngx_atp_main_conf->lease_time);
}


static void
ngx_atp_occurrence_taken(ngx_atp_op_t *op)
{
    ngx_atp_firing_t        *firing;
    ngx_atp_redis_health_t   health;

    firing = op->data;

    if (ngx_atp_id_parse(&firing->user, "prj_",
                         ngx_atp_op_value(op, NGX_ATP_SCHEDULE_DUE_USER))
        != NGX_OK)
    {
        ngx_atp_occurrence_leave(op);
        return;
    }

    ngx_atp_redis_health(&health);

    if (health.risk) {
        ngx_log_error(NGX_LOG_NOTICE, ngx_cycle->log, 0,
                      "atp: schedule %V waits, since Redis could lose its turn",
                      ngx_atp_id_str(&firing->schedule.id));

        ngx_atp_occurrence_leave(op);
        return;
    }

    firing->taken = ngx_atp_op_number(op, NGX_ATP_SCHEDULE_DUE_TAKEN);

    ngx_atp_occurrence_read(op);
}


void
ngx_atp_occurrence_read(ngx_atp_op_t *op)
{
    ngx_atp_firing_t  *firing = op->data;

    if (op->status == NGX_ATP_STORE_UNAVAILABLE
        || firing->reads++ == NGX_ATP_MAX_SCHEDULE_READS)
    {
        ngx_atp_occurrence_leave(op);
        return;
    }

    op->handler = ngx_atp_occurrence_loaded;

    ngx_atp_schedules_read(op, &firing->user, &firing->schedule.id);
}


static void
ngx_atp_occurrence_loaded(ngx_atp_op_t *op)
{
    ngx_int_t            rc;
    ngx_atp_firing_t    *firing;
    ngx_atp_schedule_t  *schedule;

    firing = op->data;
    schedule = &firing->schedule;

    rc = ngx_atp_occurrence_load(firing);

    if (rc == NGX_ERROR) {
        ngx_atp_occurrence_leave(op);

    } else if (rc == NGX_DECLINED || !ngx_atp_schedule_active(schedule)) {
        ngx_atp_occurrence_settle(firing, 0);

    } else if (schedule->pending.id.len == 0) {

        if (schedule->next_due > ngx_atp_now()) {
            ngx_atp_occurrence_settle(firing, schedule->next_due);

        } else {
            ngx_atp_occurrence_count(firing);
        }

    } else if (schedule->pending.skipped.len) {
        ngx_atp_occurrence_tell_skip(firing);

    } else if (schedule->pending.joined.len) {
        op->handler = ngx_atp_occurrence_turn_checked;
        ngx_atp_inbox_check(op, &firing->user, &schedule->pending.chat, NULL,
                            0);

    } else {
        ngx_atp_occurrence_judge(firing);
    }
}


/* NGX_DECLINED: the schedule has been deleted */

static ngx_int_t
ngx_atp_occurrence_load(ngx_atp_firing_t *firing)
{
    ngx_int_t        rc;
    ngx_atp_op_t    *op;
    ngx_atp_json_t  *grants;

    op = firing->op;

    if (op->status != NGX_ATP_STORE_OK) {
        return NGX_ERROR;
    }

    rc = ngx_atp_schedule_load(&firing->schedule, op, NGX_ATP_SCHEDULES_FOUND,
                               firing->pool);
    if (rc != NGX_OK) {
        return rc;
    }

    firing->suspended = ngx_atp_op_number(op, NGX_ATP_SCHEDULES_SUSPENDED);
    firing->stored = ngx_atp_op_number(op, NGX_ATP_SCHEDULES_STORED);

    if (ngx_atp_text_copy(firing->pool, &firing->seen,
                          ngx_atp_op_value(op, NGX_ATP_SCHEDULES_FOUND))
        != NGX_OK)
    {
        return NGX_ERROR;
    }

    if (firing->schedule.pending.id.len == 0) {
        return NGX_OK;
    }

    grants = ngx_atp_op_json(op, NGX_ATP_SCHEDULES_GRANTS, firing->pool);
    if (grants == NULL) {
        return NGX_ERROR;
    }

    firing->review = ngx_atp_schedule_grant(&firing->schedule, grants,
                                            &firing->grant, firing->pool);

    return firing->review == NGX_ATP_REVIEW_FAILED ? NGX_ERROR : NGX_OK;
}


static void
ngx_atp_occurrence_settle(ngx_atp_firing_t *firing, int64_t due)
{
    firing->op->handler = ngx_atp_occurrence_leave;

    ngx_atp_schedule_due_settle(firing->op, &firing->schedule.chat,
                                &firing->schedule.id, due, firing->taken);
}


static void
ngx_atp_occurrence_count(ngx_atp_firing_t *firing)
{
    ngx_atp_schedule_t             *schedule;
    ngx_atp_occurrence_t           *pending;
    const ngx_atp_schedule_flaw_t  *flaw;

    schedule = &firing->schedule;
    pending = &schedule->pending;

    ngx_memzero(pending, sizeof(ngx_atp_occurrence_t));

    ngx_atp_id_numbered(&pending->id, "occ_", ngx_atp_id_ulid(&schedule->id),
                        ++schedule->scheduled_count);

    pending->chat = schedule->chat;
    pending->due = schedule->next_due;
    pending->prompt = *schedule->prompt;

    if (schedule->new_chat && ngx_atp_chat_new_id(&pending->chat) != NGX_OK) {
        ngx_atp_occurrence_leave(firing->op);
        return;
    }

    flaw = ngx_atp_schedule_plan(schedule, firing->pool);

    if (flaw) {
        ngx_log_error(NGX_LOG_ERR, ngx_cycle->log, 0,
                      "atp: schedule %V is left to other nodes, since here its "
                      "\"%s\" %s", ngx_atp_id_str(&schedule->id), flaw->field,
                      flaw->reason);

        ngx_atp_occurrence_leave(firing->op);
        return;
    }

    ngx_atp_occurrence_save(firing);
}


static void
ngx_atp_occurrence_turn_checked(ngx_atp_op_t *op)
{
    ngx_atp_firing_t    *firing;
    ngx_atp_schedule_t  *schedule;

    firing = op->data;
    schedule = &firing->schedule;

    if (op->status == NGX_ATP_STORE_UNAVAILABLE) {
        ngx_atp_occurrence_leave(op);
        return;
    }

    if (op->status != NGX_ATP_STORE_OK) {
        ngx_atp_occurrence_close(firing);

    } else if (!ngx_atp_text_equal(ngx_atp_op_value(op, NGX_ATP_INBOX_TURN),
                                   ngx_atp_id_str(&schedule->pending.joined)))
    {
        /* the turn has ended, and has kept the key if the model answered */
        ngx_atp_occurrence_judge(firing);

    } else if (schedule->next_due && schedule->next_due <= ngx_atp_now()) {

        /* the next occurrence takes the place of this one */
        ngx_atp_occurrence_count(firing);

    } else {
        ngx_atp_occurrence_leave(op);
    }
}


static void
ngx_atp_occurrence_judge(ngx_atp_firing_t *firing)
{
    if (firing->suspended) {
        ngx_atp_occurrence_skip(firing, "its owner is suspended");

    } else if (firing->review == NGX_ATP_REVIEW_UNKNOWN
               && ngx_atp_now() - firing->schedule.updated
                  < NGX_ATP_OTHER_NODES_TIME)
    {
        ngx_atp_occurrence_leave(firing->op);

    } else if (firing->review != NGX_ATP_REVIEW_PASSED && firing->grant.lapsed
               && firing->review != NGX_ATP_REVIEW_NO_TEAM)
    {
        ngx_atp_occurrence_skip(firing, "its owner has not signed in for a "
                                        "week");

    } else if (firing->review != NGX_ATP_REVIEW_PASSED) {
        ngx_atp_occurrence_skip(firing,
                                ngx_atp_occurrence_refusals[firing->review]);

    } else if (firing->grant.user.backend.len) {
        firing->op->handler = ngx_atp_occurrence_backend_checked;
        ngx_atp_user_enter(firing->op, &firing->grant.user.backend);

    } else {
        ngx_atp_firing_deliver(firing);
    }
}


static void
ngx_atp_occurrence_backend_checked(ngx_atp_op_t *op)
{
    if (op->status != NGX_ATP_STORE_OK) {
        ngx_atp_occurrence_leave(op);

    } else if (ngx_atp_op_number(op, NGX_ATP_USER_SUSPENDED)) {
        ngx_atp_occurrence_skip(op->data, "its owner's back end is suspended");

    } else {
        ngx_atp_firing_deliver(op->data);
    }
}


/* the decision is stored first, since the chat may be busy for a long time */

void
ngx_atp_occurrence_skip(ngx_atp_firing_t *firing, const char *reason)
{
    ngx_atp_occurrence_t  *pending = &firing->schedule.pending;

    ngx_log_error(NGX_LOG_NOTICE, ngx_cycle->log, 0,
                  "atp: schedule %V does not fire, since %s",
                  ngx_atp_id_str(&firing->schedule.id), reason);

    pending->skipped.data = (u_char *) reason;
    pending->skipped.len = ngx_strlen(reason);
    pending->chat = firing->schedule.chat;

    ngx_atp_occurrence_save(firing);
}


static void
ngx_atp_occurrence_tell_skip(ngx_atp_firing_t *firing)
{
    ngx_atp_user_t  *user = &firing->grant.user;

    /* past the user's storage, a run of skips is told only once */

    if (firing->schedule.skipping && firing->stored >= firing->grant.storage) {
        ngx_atp_occurrence_close(firing);
        return;
    }

    if (user->id.len == 0) {
        user->id = firing->user;
        ngx_atp_id_numbered(&user->key_id, "key_", ngx_atp_id_ulid(&user->id),
                            0);
    }

    ngx_atp_firing_deliver(firing);
}


void
ngx_atp_occurrence_joined(ngx_atp_firing_t *firing, const ngx_atp_id_t *turn)
{
    if (firing->schedule.pending.joined.len == 0) {
        firing->schedule.delivery_count++;
    }

    firing->schedule.pending.joined = *turn;

    ngx_atp_occurrence_save(firing);
}


void
ngx_atp_occurrence_close(ngx_atp_firing_t *firing)
{
    ngx_atp_schedule_t  *schedule = &firing->schedule;

    schedule->skipping = (schedule->pending.skipped.len != 0);

    if (!schedule->skipping && schedule->pending.joined.len == 0) {
        schedule->delivery_count++;
    }

    ngx_memzero(&schedule->pending, sizeof(ngx_atp_occurrence_t));

    ngx_atp_occurrence_save(firing);
}


/* another write may come first, so the schedule is read again either way */

static void
ngx_atp_occurrence_save(ngx_atp_firing_t *firing)
{
    ngx_str_t  *text;

    firing->schedule.updated = ngx_atp_now();

    text = ngx_atp_schedule_text(&firing->schedule, firing->pool);
    if (text == NULL) {
        ngx_atp_occurrence_leave(firing->op);
        return;
    }

    firing->op->handler = ngx_atp_occurrence_read;

    ngx_atp_schedules_write(firing->op, &firing->user, &firing->schedule.id,
                            &firing->seen, text, NULL, 0);
}


void
ngx_atp_occurrence_leave(ngx_atp_op_t *op)
{
    ngx_destroy_pool(op->pool);
}
