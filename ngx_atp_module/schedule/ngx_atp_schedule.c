
#include "schedule/ngx_atp_schedule.h"
#include "codec/time/ngx_atp_recurrence.h"
#include "team/ngx_atp_main_conf.h"


#define NGX_ATP_SCHEDULE_LIFETIME   (366 * NGX_ATP_DAY)
#define NGX_ATP_SCHEDULE_MAX_COUNT  1000000
#define NGX_ATP_SCHEDULE_MAX_TEXT   (256 * 1024)

#define ngx_atp_schedule_flaw(name, field, reason)                            \
    static const ngx_atp_schedule_flaw_t  ngx_atp_flaw_##name =               \
        { field, reason }


static ngx_int_t ngx_atp_schedule_load_ids(ngx_atp_schedule_t *schedule,
    const ngx_atp_json_t *stored);
static ngx_int_t ngx_atp_schedule_load_pending(ngx_atp_occurrence_t *pending,
    const ngx_atp_json_t *stored);
static ngx_flag_t ngx_atp_schedule_has_one_form(
    const ngx_atp_schedule_t *schedule);
static void ngx_atp_schedule_write_pending(ngx_atp_buf_t *out,
    const ngx_atp_occurrence_t *pending);
static ngx_int_t ngx_atp_schedule_take_count(const ngx_atp_json_t *fields,
    const char *key, int64_t *count);
static ngx_int_t ngx_atp_schedule_take_time(const ngx_atp_json_t *fields,
    const char *key, int64_t *time);
static ngx_int_t ngx_atp_schedule_take_text(const ngx_atp_json_t *fields,
    const char *key, ngx_str_t **text);
static int ngx_libc_cdecl ngx_atp_schedule_compare(const void *one,
    const void *two);
static void ngx_atp_schedule_write_count(ngx_atp_buf_t *out, const char *key,
    int64_t count);
static void ngx_atp_schedule_due_was_set(ngx_atp_op_t *op);
static void ngx_atp_schedule_written(ngx_atp_op_t *op);
static void ngx_atp_schedule_saved(ngx_atp_op_t *op);


ngx_atp_schedule_flaw(mode, "target_mode",
    "must be \"same_chat\" or \"new_chat\"");
ngx_atp_schedule_flaw(prompt, "prompt",
    "must be a text of 1 to 16000 characters");
ngx_atp_schedule_flaw(interval, "interval_minutes",
                      "must be an integer from 1 to 1000000");
ngx_atp_schedule_flaw(count, "repeat_count",
                      "must be an integer from 1 to 1000000");
ngx_atp_schedule_flaw(clock, "daily_at", "must be a time of day such as 09:30");
ngx_atp_schedule_flaw(zone, "timezone",
                      "must name an IANA zone such as Europe/Berlin");
ngx_atp_schedule_flaw(start, "start_at",
                      "must be a time such as 2030-01-31T09:30:00Z");
ngx_atp_schedule_flaw(until, "until",
                      "must be a time such as 2030-01-31T09:30:00Z");
ngx_atp_schedule_flaw(form, "interval_minutes",
                      "is needed, or else \"daily_at\" with \"timezone\", but "
                      "not both");
ngx_atp_schedule_flaw(endless, "repeat_count", "or \"until\" is needed");
ngx_atp_schedule_flaw(exceeded, "repeat_count",
                      "is below the number of past occurrences");
ngx_atp_schedule_flaw(never, "until",
                      "leaves no occurrence between now and 366 days from "
                      "now; check \"start_at\" too");


ngx_int_t
ngx_atp_schedule_load(ngx_atp_schedule_t *schedule, ngx_atp_op_t *op,
    ngx_uint_t n, ngx_pool_t *pool)
{
    ngx_atp_json_t  *stored;

    if (ngx_atp_op_text(op, n).len == 0) {
        return NGX_DECLINED;
    }

    stored = ngx_atp_op_json(op, n, pool);

    ngx_memzero(schedule, sizeof(ngx_atp_schedule_t));

    schedule->scheduled_count = ngx_atp_json_integer(stored, "scheduled_count",
                                                     0);
    schedule->delivery_count = ngx_atp_json_integer(stored, "delivery_count",
                                                    0);
    schedule->skipping = ngx_atp_json_flag(stored, "skipping", 0);
    schedule->location = *ngx_atp_json_text(stored, "location");

    if (ngx_atp_schedule_load_ids(schedule, stored) != NGX_OK
        || ngx_atp_schedule_take_time(stored, "next_due_at",
                                      &schedule->next_due)
           != NGX_OK
        || ngx_atp_schedule_take_time(stored, "created_at", &schedule->created)
           != NGX_OK
        || ngx_atp_schedule_take_time(stored, "updated_at", &schedule->updated)
           != NGX_OK
        || ngx_atp_schedule_set(schedule, stored) != NULL)
    {
        return NGX_ERROR;
    }

    return ngx_atp_schedule_load_pending(&schedule->pending,
                                         ngx_atp_json_get(stored, "pending"));
}


static ngx_int_t
ngx_atp_schedule_load_ids(ngx_atp_schedule_t *schedule,
    const ngx_atp_json_t *stored)
{
    (void) ngx_atp_id_parse(&schedule->key, "key_",
                            ngx_atp_json_text(stored, "key"));

    if (ngx_atp_id_parse(&schedule->id, "cron_",
                         ngx_atp_json_text(stored, "id"))
        != NGX_OK
        || ngx_atp_id_parse(&schedule->workspace, "wsp_",
                            ngx_atp_json_text(stored, "workspace_id"))
           != NGX_OK
        || ngx_atp_id_parse(&schedule->chat, "cht_",
                            ngx_atp_json_text(stored, "origin_chat_id"))
           != NGX_OK)
    {
        return NGX_ERROR;
    }

    return ngx_atp_id_parse(&schedule->team, "team_",
                            ngx_atp_json_text(stored, "team_id"));
}


static ngx_int_t
ngx_atp_schedule_load_pending(ngx_atp_occurrence_t *pending,
    const ngx_atp_json_t *stored)
{
    if (stored == NULL) {
        return NGX_OK;
    }

    pending->prompt = *ngx_atp_json_text(stored, "prompt");
    pending->skipped = *ngx_atp_json_text(stored, "skipped");

    (void) ngx_atp_id_parse(&pending->joined, "cmpl_",
                            ngx_atp_json_text(stored, "joined"));

    if (ngx_atp_id_parse(&pending->id, "occ_", ngx_atp_json_text(stored, "id"))
        != NGX_OK
        || ngx_atp_id_parse(&pending->chat, "cht_",
                            ngx_atp_json_text(stored, "chat"))
           != NGX_OK
        || ngx_atp_schedule_take_time(stored, "due", &pending->due) != NGX_OK)
    {
        return NGX_ERROR;
    }

    return NGX_OK;
}


ngx_array_t *
ngx_atp_schedule_load_all(ngx_atp_op_t *op, ngx_pool_t *pool)
{
    ngx_uint_t           n;
    ngx_array_t         *schedules;
    ngx_atp_schedule_t  *schedule;

    schedules = ngx_array_create(pool, op->nvalues + 1,
                                 sizeof(ngx_atp_schedule_t));
    if (schedules == NULL) {
        return NULL;
    }

    for (n = NGX_ATP_SCHEDULES_FOUND; n < op->nvalues; n++) {
        schedule = ngx_array_push(schedules);

        if (schedule == NULL
            || ngx_atp_schedule_load(schedule, op, n, pool) != NGX_OK)
        {
            return NULL;
        }
    }

    ngx_qsort(schedules->elts, schedules->nelts, schedules->size,
              ngx_atp_schedule_compare);

    return schedules;
}


static int ngx_libc_cdecl
ngx_atp_schedule_compare(const void *one, const void *two)
{
    const ngx_atp_schedule_t  *a = one;
    const ngx_atp_schedule_t  *b = two;

    if (a->created != b->created) {
        return a->created < b->created ? -1 : 1;
    }

    return ngx_memcmp(a->id.data, b->id.data, a->id.len);
}


const ngx_atp_schedule_flaw_t *
ngx_atp_schedule_set(ngx_atp_schedule_t *schedule, const ngx_atp_json_t *fields)
{
    ngx_str_t  *mode;

    if (ngx_atp_json_get(fields, "target_mode")) {
        mode = ngx_atp_json_text(fields, "target_mode");
        schedule->new_chat = ngx_atp_text_is(mode, "new_chat");

        if (!schedule->new_chat && !ngx_atp_text_is(mode, "same_chat")) {
            return &ngx_atp_flaw_mode;
        }
    }

    if (ngx_atp_schedule_take_text(fields, "prompt",
                                   &schedule->prompt) != NGX_OK
        || schedule->prompt == NULL || ngx_atp_text_blank(schedule->prompt)
        || ngx_atp_text_length(schedule->prompt) > NGX_ATP_SCHEDULE_MAX_PROMPT)
    {
        return &ngx_atp_flaw_prompt;
    }

    if (ngx_atp_schedule_take_count(fields, "interval_minutes",
                                    &schedule->interval_minutes)
        != NGX_OK)
    {
        return &ngx_atp_flaw_interval;
    }

    if (ngx_atp_schedule_take_text(fields, "daily_at",
                                   &schedule->daily_at) != NGX_OK
        || (schedule->daily_at
            && ngx_atp_time_parse_clock(schedule->daily_at) == NGX_ERROR))
    {
        return &ngx_atp_flaw_clock;
    }

    if (ngx_atp_schedule_take_text(fields, "timezone",
                                   &schedule->timezone) != NGX_OK) {
        return &ngx_atp_flaw_zone;
    }

    if (ngx_atp_schedule_take_time(fields, "start_at",
                                   &schedule->start_at) != NGX_OK) {
        return &ngx_atp_flaw_start;
    }

    if (ngx_atp_schedule_take_time(fields, "until",
                                   &schedule->until) != NGX_OK) {
        return &ngx_atp_flaw_until;
    }

    if (ngx_atp_schedule_take_count(fields, "repeat_count",
                                    &schedule->repeat_count)
        != NGX_OK)
    {
        return &ngx_atp_flaw_count;
    }

    return NULL;
}


static ngx_int_t
ngx_atp_schedule_take_count(const ngx_atp_json_t *fields, const char *key,
    int64_t *count)
{
    ngx_atp_json_t  *value;

    value = ngx_atp_json_get(fields, key);
    if (value == NULL) {
        return NGX_OK;
    }

    *count = ngx_atp_json_integer(value, NULL, 0);

    return value->type == NGX_ATP_JSON_NULL
           || (*count >= 1 && *count <= NGX_ATP_SCHEDULE_MAX_COUNT)
           ? NGX_OK : NGX_DECLINED;
}


static ngx_int_t
ngx_atp_schedule_take_time(const ngx_atp_json_t *fields, const char *key,
    int64_t *time)
{
    ngx_atp_json_t  *value;

    value = ngx_atp_json_get(fields, key);
    if (value == NULL) {
        return NGX_OK;
    }

    if (value->type == NGX_ATP_JSON_NULL) {
        *time = 0;
        return NGX_OK;
    }

    *time = ngx_atp_time_parse(ngx_atp_json_text(value, NULL));

    return *time > 0 ? NGX_OK : NGX_DECLINED;
}


static ngx_int_t
ngx_atp_schedule_take_text(const ngx_atp_json_t *fields, const char *key,
    ngx_str_t **text)
{
    ngx_atp_json_t  *value;

    value = ngx_atp_json_get(fields, key);
    if (value == NULL) {
        return NGX_OK;
    }

    *text = ngx_atp_json_string(value, NULL);

    return *text || value->type == NGX_ATP_JSON_NULL ? NGX_OK : NGX_DECLINED;
}


const ngx_atp_schedule_flaw_t *
ngx_atp_schedule_plan(ngx_atp_schedule_t *schedule, ngx_pool_t *pool)
{
    ngx_atp_tz_t          zone;
    ngx_atp_recurrence_t  recurrence = { 0 };

    if (!ngx_atp_schedule_has_one_form(schedule)) {
        return &ngx_atp_flaw_form;
    }

    if (schedule->repeat_count == 0 && schedule->until == 0) {
        return &ngx_atp_flaw_endless;
    }

    if (schedule->repeat_count
        && schedule->repeat_count < schedule->scheduled_count)
    {
        return &ngx_atp_flaw_exceeded;
    }

    if (schedule->daily_at) {
        if (ngx_atp_tz_load(&zone, pool, schedule->timezone) != NGX_OK) {
            return &ngx_atp_flaw_zone;
        }

        recurrence.zone = &zone;
        recurrence.daily_at = ngx_atp_time_parse_clock(schedule->daily_at);
    }

    recurrence.interval = schedule->interval_minutes * 60 * 1000;
    recurrence.start_at = schedule->start_at
                          ? schedule->start_at
                          : schedule->created + recurrence.interval;
    recurrence.until = schedule->created + NGX_ATP_SCHEDULE_LIFETIME;

    if (schedule->until) {
        recurrence.until = ngx_min(recurrence.until, schedule->until);
    }

    if (schedule->repeat_count
        && schedule->repeat_count == schedule->scheduled_count)
    {
        schedule->next_due = 0;

    } else {
        schedule->next_due = ngx_atp_recurrence_next(&recurrence,
                                                     ngx_atp_now());
    }

    return NULL;
}


/* either an interval, or a time of day with its zone */

static ngx_flag_t
ngx_atp_schedule_has_one_form(const ngx_atp_schedule_t *schedule)
{
    if (schedule->interval_minutes) {
        return schedule->daily_at == NULL && schedule->timezone == NULL;
    }

    return schedule->daily_at && schedule->timezone;
}


const ngx_atp_schedule_flaw_t *
ngx_atp_schedule_create(ngx_atp_schedule_t *schedule,
    const ngx_atp_json_t *fields, ngx_pool_t *pool)
{
    const ngx_atp_schedule_flaw_t  *flaw;

    schedule->created = ngx_atp_now();
    schedule->updated = schedule->created;

    flaw = ngx_atp_schedule_set(schedule, fields);

    if (flaw == NULL) {
        flaw = ngx_atp_schedule_plan(schedule, pool);
    }

    if (flaw == NULL && schedule->next_due == 0) {
        flaw = &ngx_atp_flaw_never;
    }

    return flaw;
}


/* the store's scripts rely on the order of the first two members */

void
ngx_atp_schedule_write(ngx_atp_buf_t *out, const ngx_atp_schedule_t *schedule)
{
    ngx_atp_json_write(out, "'status':%q,'origin_chat_id':%Q,'id':%Q,"
                       "'workspace_id':%Q,'team_id':%Q,'target_mode':%q,"
                       "'prompt':%Q,'daily_at':%Q,'timezone':%Q,'start_at':%T,"
                       "'until':%T,'scheduled_count':%L,'delivery_count':%L,"
                       "'next_due_at':%T,'max_until':%T,'created_at':%T,"
                       "'updated_at':%T",
                       ngx_atp_schedule_active(schedule) ? "active"
                                                         : "completed",
                       ngx_atp_id_str(&schedule->chat),
                       ngx_atp_id_str(&schedule->id),
                       ngx_atp_id_str(&schedule->workspace),
                       ngx_atp_id_str(&schedule->team),
                       schedule->new_chat ? "new_chat" : "same_chat",
                       schedule->prompt,
                       schedule->daily_at, schedule->timezone,
                       schedule->start_at,
                       schedule->until, schedule->scheduled_count,
                       schedule->delivery_count,
                       schedule->next_due,
                       schedule->created + NGX_ATP_SCHEDULE_LIFETIME,
                       schedule->created, schedule->updated);

    ngx_atp_schedule_write_count(out, "interval_minutes",
                                 schedule->interval_minutes);
    ngx_atp_schedule_write_count(out, "repeat_count", schedule->repeat_count);
}


static void
ngx_atp_schedule_write_count(ngx_atp_buf_t *out, const char *key, int64_t count)
{
    if (count) {
        ngx_atp_json_write(out, ",%q:%L", key, count);

    } else {
        ngx_atp_json_write(out, ",%q:null", key);
    }
}


ngx_str_t *
ngx_atp_schedule_text(const ngx_atp_schedule_t *schedule, ngx_pool_t *pool)
{
    ngx_atp_buf_t  *text;

    text = ngx_palloc(pool, sizeof(ngx_atp_buf_t));
    if (text == NULL) {
        return NULL;
    }

    ngx_atp_buf_init(text, pool, NGX_ATP_SCHEDULE_MAX_TEXT);

    ngx_atp_json_write(text, "{");
    ngx_atp_schedule_write(text, schedule);

    if (schedule->location.len) {
        ngx_atp_json_write(text, ",'location':%Q,'key':%Q", &schedule->location,
                           ngx_atp_id_str(&schedule->key));
    }

    if (schedule->pending.id.len) {
        ngx_atp_schedule_write_pending(text, &schedule->pending);
    }

    ngx_atp_json_write(text, ",'skipping':%b}", schedule->skipping);

    return text->failed ? NULL : &text->str;
}


static void
ngx_atp_schedule_write_pending(ngx_atp_buf_t *out,
    const ngx_atp_occurrence_t *pending)
{
    ngx_atp_json_write(out, ",'pending':{'id':%Q,'chat':%Q,'due':%T,"
                       "'prompt':%Q,'joined':%Q,'skipped':%Q}",
                       ngx_atp_id_str(&pending->id),
                       ngx_atp_id_str(&pending->chat), pending->due,
                       &pending->prompt, ngx_atp_id_str(&pending->joined),
                       &pending->skipped);
}


/*
 * The due time is set both before and after the document is written.  So even
 * after a crash, a worker soon reads the document and corrects the due time.
 */

ngx_int_t
ngx_atp_schedule_save(ngx_atp_schedule_change_t *change)
{
    ngx_atp_op_t  *op;

    op = ngx_atp_op_create(change->pool, ngx_atp_schedule_due_was_set, change);
    change->text = ngx_atp_schedule_text(&change->schedule, change->pool);

    if (op == NULL || change->text == NULL) {
        return NGX_ERROR;
    }

    ngx_atp_schedule_due_set(op, &change->schedule.chat, &change->schedule.id,
                             ngx_atp_main_conf->lease_time);

    return NGX_OK;
}


static void
ngx_atp_schedule_due_was_set(ngx_atp_op_t *op)
{
    ngx_atp_schedule_change_t  *change = op->data;

    /* a schedule whose chat is gone can still be deleted */

    if (op->status == NGX_ATP_STORE_MISSING && change->deleted) {
        op->status = NGX_ATP_STORE_OK;
    }

    if (op->status != NGX_ATP_STORE_OK) {
        change->status = op->status;
        change->handler(change);
        return;
    }

    op->handler = ngx_atp_schedule_written;

    ngx_atp_schedules_write(op, &change->user, &change->schedule.id,
                            &change->seen,
                            change->deleted ? NULL : change->text,
                            change->grant, change->storage);
}


static void
ngx_atp_schedule_written(ngx_atp_op_t *op)
{
    ngx_flag_t                  over, never_made;
    ngx_atp_schedule_t         *schedule;
    ngx_atp_schedule_change_t  *change;

    change = op->data;
    schedule = &change->schedule;

    change->status = op->status;
    change->no_storage = op->status == NGX_ATP_STORE_FULL
                         && ngx_atp_op_number(op, 0);

    op->handler = ngx_atp_schedule_saved;

    over = change->deleted || !ngx_atp_schedule_active(schedule);
    never_made = (op->status == NGX_ATP_STORE_FULL && change->seen.len == 0);

    if (never_made || (op->status == NGX_ATP_STORE_OK && over)) {
        ngx_atp_schedule_due_clear(op, &schedule->chat, &schedule->id);

    } else {
        ngx_atp_schedule_due_set(op, &schedule->chat, &schedule->id, 0);
    }
}


static void
ngx_atp_schedule_saved(ngx_atp_op_t *op)
{
    ngx_atp_schedule_change_t  *change = op->data;

    change->handler(change);
}
