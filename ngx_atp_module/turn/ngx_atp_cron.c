
#include "turn/ngx_atp_cron.h"
#include "codec/ngx_atp_schedule.h"
#include "turn/ngx_atp_settings.h"


#define NGX_ATP_CRON_LIFETIME   (366 * NGX_ATP_DAY)
#define NGX_ATP_CRON_MAX_COUNT  1000000
#define NGX_ATP_CRON_MAX_TEXT   (256 * 1024)

#define ngx_atp_cron_flaw(name, field, reason)                                \
    static const ngx_atp_cron_flaw_t  ngx_atp_flaw_##name = { field, reason }


static ngx_int_t ngx_atp_cron_take_count(const ngx_atp_json_t *fields,
    const char *key, int64_t *count);
static ngx_int_t ngx_atp_cron_take_time(const ngx_atp_json_t *fields,
    const char *key, int64_t *time);
static ngx_int_t ngx_atp_cron_take_text(const ngx_atp_json_t *fields,
    const char *key, ngx_str_t **text);
static int ngx_libc_cdecl ngx_atp_cron_compare(const void *one,
    const void *two);
static void ngx_atp_cron_write_count(ngx_atp_buf_t *out, const char *key,
    int64_t count);
static void ngx_atp_cron_guarded(ngx_atp_op_t *op);
static void ngx_atp_cron_written(ngx_atp_op_t *op);
static void ngx_atp_cron_saved(ngx_atp_op_t *op);


ngx_atp_cron_flaw(mode, "target_mode", "must be \"same_chat\" or \"new_chat\"");
ngx_atp_cron_flaw(prompt, "prompt", "must be a text of 1 to 16000 characters");
ngx_atp_cron_flaw(interval, "interval_minutes",
                  "must be an integer from 1 to 1000000");
ngx_atp_cron_flaw(count, "repeat_count",
                  "must be an integer from 1 to 1000000");
ngx_atp_cron_flaw(clock, "daily_at", "must be a time of day such as 09:30");
ngx_atp_cron_flaw(zone, "timezone",
                  "must name an IANA zone such as Europe/Berlin");
ngx_atp_cron_flaw(start, "start_at",
                  "must be a time such as 2030-01-31T09:30:00Z");
ngx_atp_cron_flaw(until, "until",
                  "must be a time such as 2030-01-31T09:30:00Z");
ngx_atp_cron_flaw(form, "interval_minutes",
                  "is needed, or else \"daily_at\" with \"timezone\", but not "
                  "both");
ngx_atp_cron_flaw(endless, "repeat_count", "or \"until\" is needed");
ngx_atp_cron_flaw(exceeded, "repeat_count",
                  "is below the number of past occurrences");
ngx_atp_cron_flaw(never, "until", "leaves no occurrence between now and 366 "
                  "days from now; check \"start_at\" too");


ngx_int_t
ngx_atp_cron_load(ngx_atp_cron_t *cron, ngx_atp_op_t *op, ngx_uint_t n,
    ngx_pool_t *pool)
{
    ngx_atp_json_t  *stored;

    if (ngx_atp_op_text(op, n).len == 0) {
        return NGX_DECLINED;
    }

    stored = ngx_atp_op_json(op, n, pool);

    ngx_memzero(cron, sizeof(ngx_atp_cron_t));

    cron->scheduled_count = ngx_atp_json_integer(stored, "scheduled_count", 0);
    cron->delivery_count = ngx_atp_json_integer(stored, "delivery_count", 0);
    cron->pending = ngx_atp_json_get(stored, "pending");

    return ngx_atp_id_parse(&cron->id, "cron_", ngx_atp_json_text(stored, "id"))
           || ngx_atp_id_parse(&cron->workspace, "wsp_",
                               ngx_atp_json_text(stored, "workspace_id"))
           || ngx_atp_id_parse(&cron->chat, "cht_",
                               ngx_atp_json_text(stored, "origin_chat_id"))
           || ngx_atp_id_parse(&cron->team, "team_",
                               ngx_atp_json_text(stored, "team_id"))
           || ngx_atp_cron_take_time(stored, "next_due_at", &cron->next_due)
           || ngx_atp_cron_take_time(stored, "created_at", &cron->created)
           || ngx_atp_cron_take_time(stored, "updated_at", &cron->updated)
           || ngx_atp_cron_set(cron, stored)
           ? NGX_ERROR : NGX_OK;
}


ngx_array_t *
ngx_atp_cron_load_all(ngx_atp_op_t *op, ngx_pool_t *pool)
{
    ngx_uint_t       n;
    ngx_array_t     *crons;
    ngx_atp_cron_t  *cron;

    crons = ngx_array_create(pool, op->nvalues + 1, sizeof(ngx_atp_cron_t));
    if (crons == NULL) {
        return NULL;
    }

    for (n = NGX_ATP_CRONS_FOUND; n < op->nvalues; n++) {
        cron = ngx_array_push(crons);

        if (cron == NULL || ngx_atp_cron_load(cron, op, n, pool) != NGX_OK) {
            return NULL;
        }
    }

    ngx_qsort(crons->elts, crons->nelts, crons->size, ngx_atp_cron_compare);

    return crons;
}


static int ngx_libc_cdecl
ngx_atp_cron_compare(const void *one, const void *two)
{
    const ngx_atp_cron_t  *a = one;
    const ngx_atp_cron_t  *b = two;

    if (a->created != b->created) {
        return a->created < b->created ? -1 : 1;
    }

    return ngx_memcmp(a->id.data, b->id.data, a->id.len);
}


const ngx_atp_cron_flaw_t *
ngx_atp_cron_set(ngx_atp_cron_t *cron, const ngx_atp_json_t *fields)
{
    ngx_str_t  *mode;

    if (ngx_atp_json_get(fields, "target_mode")) {
        mode = ngx_atp_json_text(fields, "target_mode");
        cron->new_chat = ngx_atp_text_is(mode, "new_chat");

        if (!cron->new_chat && !ngx_atp_text_is(mode, "same_chat")) {
            return &ngx_atp_flaw_mode;
        }
    }

    if (ngx_atp_cron_take_text(fields, "prompt", &cron->prompt) != NGX_OK
        || cron->prompt == NULL || ngx_atp_text_blank(cron->prompt)
        || ngx_atp_text_length(cron->prompt) > NGX_ATP_CRON_MAX_PROMPT)
    {
        return &ngx_atp_flaw_prompt;
    }

    if (ngx_atp_cron_take_count(fields, "interval_minutes",
                                &cron->interval_minutes)
        != NGX_OK)
    {
        return &ngx_atp_flaw_interval;
    }

    if (ngx_atp_cron_take_text(fields, "daily_at", &cron->daily_at) != NGX_OK
        || (cron->daily_at
            && ngx_atp_time_parse_clock(cron->daily_at) == NGX_ERROR))
    {
        return &ngx_atp_flaw_clock;
    }

    if (ngx_atp_cron_take_text(fields, "timezone", &cron->timezone) != NGX_OK) {
        return &ngx_atp_flaw_zone;
    }

    if (ngx_atp_cron_take_time(fields, "start_at", &cron->start_at) != NGX_OK) {
        return &ngx_atp_flaw_start;
    }

    if (ngx_atp_cron_take_time(fields, "until", &cron->until) != NGX_OK) {
        return &ngx_atp_flaw_until;
    }

    return ngx_atp_cron_take_count(fields, "repeat_count", &cron->repeat_count)
           == NGX_OK ? NULL : &ngx_atp_flaw_count;
}


static ngx_int_t
ngx_atp_cron_take_count(const ngx_atp_json_t *fields, const char *key,
    int64_t *count)
{
    ngx_atp_json_t  *value;

    value = ngx_atp_json_get(fields, key);
    if (value == NULL) {
        return NGX_OK;
    }

    *count = ngx_atp_json_integer(value, NULL, 0);

    return value->type == NGX_ATP_JSON_NULL
           || (*count >= 1 && *count <= NGX_ATP_CRON_MAX_COUNT)
           ? NGX_OK : NGX_DECLINED;
}


static ngx_int_t
ngx_atp_cron_take_time(const ngx_atp_json_t *fields, const char *key,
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
ngx_atp_cron_take_text(const ngx_atp_json_t *fields, const char *key,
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


const ngx_atp_cron_flaw_t *
ngx_atp_cron_plan(ngx_atp_cron_t *cron, ngx_pool_t *pool)
{
    ngx_atp_zone_t      zone;
    ngx_atp_schedule_t  schedule = { 0 };

    if (cron->interval_minutes ? cron->daily_at || cron->timezone
                               : !cron->daily_at || !cron->timezone)
    {
        return &ngx_atp_flaw_form;
    }

    if (cron->repeat_count == 0 && cron->until == 0) {
        return &ngx_atp_flaw_endless;
    }

    if (cron->repeat_count && cron->repeat_count < cron->scheduled_count) {
        return &ngx_atp_flaw_exceeded;
    }

    if (cron->daily_at) {
        if (ngx_atp_zone_load(&zone, pool, cron->timezone) != NGX_OK) {
            return &ngx_atp_flaw_zone;
        }

        schedule.zone = &zone;
        schedule.daily_at = ngx_atp_time_parse_clock(cron->daily_at);
    }

    schedule.interval = cron->interval_minutes * 60 * 1000;
    schedule.start_at = cron->start_at ? cron->start_at
                                       : cron->created + schedule.interval;
    schedule.until = cron->created + NGX_ATP_CRON_LIFETIME;

    if (cron->until) {
        schedule.until = ngx_min(schedule.until, cron->until);
    }

    cron->next_due = cron->repeat_count
                     && cron->repeat_count == cron->scheduled_count
                     ? 0 : ngx_atp_schedule_next(&schedule, ngx_atp_now());

    return NULL;
}


const ngx_atp_cron_flaw_t *
ngx_atp_cron_create(ngx_atp_cron_t *cron, const ngx_atp_json_t *fields,
    ngx_pool_t *pool)
{
    const ngx_atp_cron_flaw_t  *flaw;

    cron->created = ngx_atp_now();
    cron->updated = cron->created;

    flaw = ngx_atp_cron_set(cron, fields);
    flaw = flaw ? flaw : ngx_atp_cron_plan(cron, pool);

    return flaw || cron->next_due ? flaw : &ngx_atp_flaw_never;
}


/* the store's scripts rely on the order of the first two members */

void
ngx_atp_cron_write(ngx_atp_buf_t *out, const ngx_atp_cron_t *cron)
{
    ngx_atp_json_write(out, "'status':%q,'origin_chat_id':%Q,'id':%Q,"
                       "'workspace_id':%Q,'team_id':%Q,'target_mode':%q,"
                       "'prompt':%Q,'daily_at':%Q,'timezone':%Q,'start_at':%T,"
                       "'until':%T,'scheduled_count':%L,'delivery_count':%L,"
                       "'next_due_at':%T,'max_until':%T,'created_at':%T,"
                       "'updated_at':%T",
                       ngx_atp_cron_active(cron) ? "active" : "completed",
                       ngx_atp_id_str(&cron->chat), ngx_atp_id_str(&cron->id),
                       ngx_atp_id_str(&cron->workspace),
                       ngx_atp_id_str(&cron->team),
                       cron->new_chat ? "new_chat" : "same_chat", cron->prompt,
                       cron->daily_at, cron->timezone, cron->start_at,
                       cron->until, cron->scheduled_count, cron->delivery_count,
                       cron->next_due, cron->created + NGX_ATP_CRON_LIFETIME,
                       cron->created, cron->updated);

    ngx_atp_cron_write_count(out, "interval_minutes", cron->interval_minutes);
    ngx_atp_cron_write_count(out, "repeat_count", cron->repeat_count);
}


static void
ngx_atp_cron_write_count(ngx_atp_buf_t *out, const char *key, int64_t count)
{
    ngx_atp_json_write(out, count ? ",%q:%L" : ",%q:null", key, count);
}


ngx_str_t *
ngx_atp_cron_text(const ngx_atp_cron_t *cron, ngx_pool_t *pool)
{
    ngx_atp_buf_t  *text;

    text = ngx_palloc(pool, sizeof(ngx_atp_buf_t));
    if (text == NULL) {
        return NULL;
    }

    ngx_atp_buf_init(text, pool, NGX_ATP_CRON_MAX_TEXT);

    ngx_atp_json_write(text, "{");
    ngx_atp_cron_write(text, cron);
    ngx_atp_json_write(text, cron->pending ? ",'pending':%J}" : "}",
                       cron->pending);

    return text->failed ? NULL : &text->str;
}


/*
 * The alarm is set before the document is written and again after it, so
 * wherever a crash falls, a worker soon makes the alarm fit the document.
 */

ngx_int_t
ngx_atp_cron_save(ngx_atp_cron_change_t *change)
{
    ngx_atp_op_t  *op;

    op = ngx_atp_op_create(change->pool, ngx_atp_cron_guarded, change);
    change->text = ngx_atp_cron_text(&change->cron, change->pool);

    if (op == NULL || change->text == NULL) {
        return NGX_ERROR;
    }

    ngx_atp_alarm_set(op, &change->cron.chat, &change->cron.id,
                      ngx_atp_settings->lease_time);

    return NGX_OK;
}


static void
ngx_atp_cron_guarded(ngx_atp_op_t *op)
{
    ngx_atp_cron_change_t  *change = op->data;

    if (op->status != NGX_ATP_STORE_OK
        && !(op->status == NGX_ATP_STORE_MISSING && change->deleted))
    {
        change->status = op->status;
        change->handler(change);
        return;
    }

    op->handler = ngx_atp_cron_written;

    ngx_atp_crons_write(op, &change->user, &change->cron.id, &change->seen,
                        change->deleted ? NULL : change->text, change->grant);
}


static void
ngx_atp_cron_written(ngx_atp_op_t *op)
{
    ngx_atp_cron_t         *cron;
    ngx_atp_cron_change_t  *change;

    change = op->data;
    cron = &change->cron;

    change->status = op->status;
    op->handler = ngx_atp_cron_saved;

    if (op->status == NGX_ATP_STORE_FULL
        || (op->status == NGX_ATP_STORE_OK
            && (change->deleted || !ngx_atp_cron_active(cron))))
    {
        ngx_atp_alarm_clear(op, &cron->chat, &cron->id);

    } else {
        ngx_atp_alarm_set(op, &cron->chat, &cron->id, 0);
    }
}


static void
ngx_atp_cron_saved(ngx_atp_op_t *op)
{
    ngx_atp_cron_change_t  *change = op->data;

    change->handler(change);
}
