
/*
 * The schedules of a workspace.
 */


#include "api/access/ngx_atp_grant.h"
#include "api/access/ngx_atp_locations.h"
#include "api/ngx_atp_request_audit.h"
#include "api/ngx_atp_request_store.h"
#include "api/workspace/ngx_atp_workspace.h"
#include "codec/time/ngx_atp_time.h"
#include "schedule/ngx_atp_schedule_grant.h"


#define NGX_ATP_SCHEDULE_REFUSAL  "The cron request could not be completed."


static void ngx_atp_schedules_list(ngx_atp_request_t *rq);
static void ngx_atp_schedules_list_show(ngx_atp_request_t *rq);
static ngx_flag_t ngx_atp_schedules_visible(ngx_atp_request_t *rq,
    ngx_atp_schedule_t *schedule);
static ngx_flag_t ngx_atp_schedules_may_run(ngx_atp_request_t *rq,
    ngx_atp_schedule_t *schedule);
static void ngx_atp_schedules_post(ngx_atp_request_t *rq);
static void ngx_atp_schedules_read_chat(ngx_atp_request_t *rq);
static void ngx_atp_schedules_create(ngx_atp_request_t *rq);
static void ngx_atp_schedules_open(ngx_atp_request_t *rq);
static void ngx_atp_schedules_loaded(ngx_atp_request_t *rq);
static void ngx_atp_schedules_patch(ngx_atp_request_t *rq);
static ngx_flag_t ngx_atp_schedules_retimed(ngx_atp_json_t *body);
static ngx_atp_schedule_change_t *ngx_atp_schedules_begin(
    ngx_atp_request_t *rq);
static void ngx_atp_schedules_bind(ngx_atp_request_t *rq, off_t storage);
static void ngx_atp_schedules_save(ngx_atp_request_t *rq);
static void ngx_atp_schedules_saved(ngx_atp_schedule_change_t *change);
static void ngx_atp_schedules_refuse(ngx_atp_request_t *rq,
    const ngx_atp_schedule_flaw_t *flaw);


const ngx_atp_route_t  ngx_atp_schedule_routes[] = {

    { NGX_HTTP_GET, "/workspaces/{w}/crons",
      0, ngx_atp_schedules_list, ngx_atp_workspace_open },

    { NGX_HTTP_POST, "/workspaces/{w}/crons",
      NGX_ATP_ROUTE_JSON|NGX_ATP_ROUTE_SEND, ngx_atp_schedules_post, NULL },

    { NGX_HTTP_GET, "/workspaces/{w}/crons/{id}",
      0, ngx_atp_schedules_open, NULL },

    { NGX_HTTP_PATCH, "/workspaces/{w}/crons/{id}",
      NGX_ATP_ROUTE_JSON|NGX_ATP_ROUTE_SEND, ngx_atp_schedules_open, NULL },

    { NGX_HTTP_DELETE, "/workspaces/{w}/crons/{id}",
      0, ngx_atp_schedules_open, NULL },

    { 0, NULL, 0, NULL, NULL }
};


static const ngx_atp_field_t  ngx_atp_new_schedule_fields[] = {
    { "origin_chat_id", NGX_ATP_FIELD_ANY, 0, 0, 0 },
    { "target_mode", NGX_ATP_FIELD_ANY, 0, 0, 0 },
    { "prompt", NGX_ATP_FIELD_ANY, 0, 0, 0 },
    { "interval_minutes", NGX_ATP_FIELD_ANY, 0, 0, 0 },
    { "daily_at", NGX_ATP_FIELD_ANY, 0, 0, 0 },
    { "timezone", NGX_ATP_FIELD_ANY, 0, 0, 0 },
    { "start_at", NGX_ATP_FIELD_ANY, 0, 0, 0 },
    { "repeat_count", NGX_ATP_FIELD_ANY, 0, 0, 0 },
    { "until", NGX_ATP_FIELD_ANY, 0, 0, 0 },
    { NULL, 0, 0, 0, 0 }
};

/* all but "origin_chat_id" can be changed */
#define ngx_atp_schedule_change_fields  (&ngx_atp_new_schedule_fields[1])


static const char *const  ngx_atp_schedule_timing[] = {
    "interval_minutes", "daily_at", "timezone", "start_at", "repeat_count",
    "until", NULL
};


static const ngx_atp_error_t  ngx_atp_schedule_not_active = {
    NGX_HTTP_CONFLICT, "cron_not_active", "cron_not_active",
    NGX_ATP_SCHEDULE_REFUSAL
};


static const ngx_atp_error_t  ngx_atp_schedule_invalid = {
    NGX_HTTP_CONFLICT, "cron_schedule_invalid", "cron_schedule_invalid",
    NGX_ATP_SCHEDULE_REFUSAL
};


static void
ngx_atp_schedules_list(ngx_atp_request_t *rq)
{
    ngx_str_t  *chat, *status;

    chat = ngx_atp_request_arg(rq, "origin_chat_id");
    status = ngx_atp_request_arg(rq, "status");

    if (chat && ngx_atp_id_parse(&rq->chat_id, "cht_", chat) != NGX_OK) {
        ngx_atp_schedules_refuse(rq, &(ngx_atp_schedule_flaw_t) {
                                     "origin_chat_id", "is not a chat's id" });

    } else if (status && !ngx_atp_text_is(status, "active")
               && !ngx_atp_text_is(status, "completed"))
    {
        ngx_atp_schedules_refuse(rq, &(ngx_atp_schedule_flaw_t) {
                             "status", "must be \"active\" or \"completed\"" });

    } else {
        rq->data = status;
        ngx_atp_schedules_read(ngx_atp_then(rq, ngx_atp_schedules_list_show, 0),
                               &rq->user.id, NULL);
    }
}


static void
ngx_atp_schedules_list_show(ngx_atp_request_t *rq)
{
    ngx_str_t           *status;
    ngx_uint_t           i;
    ngx_array_t         *schedules;
    ngx_atp_schedule_t  *schedule;

    status = rq->data;

    schedules = ngx_atp_schedule_load_all(rq->op, rq->pool);
    if (schedules == NULL) {
        ngx_atp_refuse(rq, NGX_ATP_E_INTERNAL, NULL);
        return;
    }

    ngx_atp_json_write(&rq->out, "{'data':[");

    for (i = 0, schedule = schedules->elts; i < schedules->nelts; i++,
         schedule++) {
        if (ngx_atp_schedules_visible(rq, schedule)
            && (!rq->chat_id.len || ngx_atp_id_equal(&rq->chat_id,
                                                     &schedule->chat))
            && (!status || ngx_atp_text_is(status,
                                           ngx_atp_schedule_active(schedule)
                                                   ? "active" : "completed")))
        {
            ngx_atp_json_write(&rq->out, "%,{");
            ngx_atp_schedule_write(&rq->out, schedule);
            ngx_atp_json_write(&rq->out, "}");
        }
    }

    ngx_atp_json_write(&rq->out, "]}");
    ngx_atp_reply(rq, NGX_HTTP_OK);
}


/* one whose team has been withdrawn can still be read and deleted */

static ngx_flag_t
ngx_atp_schedules_visible(ngx_atp_request_t *rq, ngx_atp_schedule_t *schedule)
{
    if (!ngx_atp_id_equal(&schedule->workspace, &rq->workspace_id)) {
        return 0;
    }

    return ngx_atp_schedules_may_run(rq, schedule)
           || ngx_atp_text_equal(&schedule->location, &rq->location->name)
           || !ngx_atp_locations_serve(&schedule->team, &rq->user);
}


/* a schedule is served where a chat would be that its location had made */

static ngx_flag_t
ngx_atp_schedules_may_run(ngx_atp_request_t *rq, ngx_atp_schedule_t *schedule)
{
    ngx_atp_chat_t       chat = { .team = schedule->team };
    ngx_atp_location_t  *maker;

    maker = ngx_atp_location_find(&schedule->location, &rq->user);

    if (maker
        && ngx_atp_offer_home(rq->pool, maker->leads, &maker->name, &chat.team,
                              &chat.home)
           != NGX_OK)
    {
        return 0;
    }

    return ngx_atp_id_equal(&schedule->workspace, &rq->workspace_id)
           && ngx_atp_serves_chat(rq, &chat);
}


static void
ngx_atp_schedules_post(ngx_atp_request_t *rq)
{
    if (ngx_atp_check_fields(rq, ngx_atp_new_schedule_fields) == NGX_OK) {
        ngx_atp_workspace_open(rq, ngx_atp_schedules_read_chat);
    }
}


static void
ngx_atp_schedules_read_chat(ngx_atp_request_t *rq)
{
    if (ngx_atp_id_parse(&rq->chat_id, "cht_",
                         ngx_atp_json_text(rq->body, "origin_chat_id"))
        != NGX_OK)
    {
        ngx_atp_schedules_refuse(rq, &(ngx_atp_schedule_flaw_t) {
                                 "origin_chat_id", "must be a chat's id" });
        return;
    }

    ngx_atp_chat_read(ngx_atp_then(rq, ngx_atp_schedules_create, 0),
                      &rq->user.id, &rq->chat_id);
}


static void
ngx_atp_schedules_create(ngx_atp_request_t *rq)
{
    ngx_atp_chat_t                  chat;
    ngx_atp_schedule_t             *schedule;
    ngx_atp_schedule_change_t      *change;
    const ngx_atp_schedule_flaw_t  *flaw;

    change = ngx_atp_schedules_begin(rq);
    if (change == NULL) {
        return;
    }

    schedule = &change->schedule;

    if (ngx_atp_chat_take(rq->op, rq->pool, &chat) != NGX_OK
        || ngx_atp_id_new(&schedule->id, "cron_", ngx_atp_now()) != NGX_OK)
    {
        ngx_atp_refuse(rq, NGX_ATP_E_INTERNAL, NULL);
        return;
    }

    schedule->chat = rq->chat_id;
    schedule->workspace = chat.workspace;
    schedule->team = chat.team;

    flaw = ngx_atp_schedule_create(schedule, rq->body, rq->pool);

    if (!ngx_atp_id_equal(&chat.workspace, &rq->workspace_id)
        || !ngx_atp_serves_chat(rq, &chat))
    {
        ngx_atp_refuse(rq, NGX_ATP_E_NOT_FOUND, NULL);

    } else if (flaw) {
        ngx_atp_schedules_refuse(rq, flaw);

    } else {
        ngx_atp_schedules_bind(rq, rq->location->user_storage);
    }
}


static void
ngx_atp_schedules_open(ngx_atp_request_t *rq)
{
    ngx_atp_id_t  id;

    if (ngx_atp_workspace_param(rq) == NGX_OK
        && ngx_atp_param_id(rq, 1, "cron_", &id) == NGX_OK)
    {
        ngx_atp_schedules_read(ngx_atp_then(rq, ngx_atp_schedules_loaded, 0),
                               &rq->user.id, &id);
    }
}


static void
ngx_atp_schedules_loaded(ngx_atp_request_t *rq)
{
    ngx_int_t                   rc;
    ngx_atp_schedule_change_t  *change;

    change = ngx_atp_schedules_begin(rq);
    if (change == NULL) {
        return;
    }

    rc = ngx_atp_schedule_load(&change->schedule, rq->op,
                               NGX_ATP_SCHEDULES_FOUND, rq->pool);

    if (rc == NGX_ERROR
        || ngx_atp_text_copy(rq->pool, &change->seen,
                             ngx_atp_op_value(rq->op, NGX_ATP_SCHEDULES_FOUND))
           != NGX_OK)
    {
        ngx_atp_refuse(rq, NGX_ATP_E_INTERNAL, NULL);

    } else if (rc == NGX_DECLINED
               || !ngx_atp_schedules_visible(rq, &change->schedule))
    {
        ngx_atp_refuse(rq, NGX_ATP_E_NOT_FOUND, NULL);

    } else if (rq->http->method == NGX_HTTP_GET) {
        ngx_atp_schedules_saved(change);

    } else if (rq->http->method == NGX_HTTP_PATCH) {
        ngx_atp_schedules_patch(rq);

    } else {
        change->deleted = 1;
        ngx_atp_schedules_save(rq);
    }
}


static void
ngx_atp_schedules_patch(ngx_atp_request_t *rq)
{
    size_t                          before;
    ngx_atp_schedule_t             *schedule;
    const ngx_atp_schedule_flaw_t  *flaw;

    if (ngx_atp_check_fields(rq, ngx_atp_schedule_change_fields) != NGX_OK) {
        return;
    }

    schedule = &((ngx_atp_schedule_change_t *) rq->data)->schedule;
    before = schedule->prompt->len;

    schedule->updated = ngx_atp_now();
    flaw = ngx_atp_schedule_set(schedule, rq->body);

    if (flaw) {
        ngx_atp_schedules_refuse(rq, flaw);

    } else if (!ngx_atp_schedules_may_run(rq, schedule)) {
        ngx_atp_refuse(rq, NGX_ATP_E_ACCESS_DENIED, "The team of this schedule "
                       "is no longer offered here. It can only be deleted.");

    } else if (!ngx_atp_schedule_active(schedule)) {
        ngx_atp_refuse_as(rq, &ngx_atp_schedule_not_active, NULL);

    } else if (ngx_atp_schedules_retimed(rq->body)
               && (ngx_atp_schedule_plan(schedule, rq->pool)
                   || (schedule->next_due == 0
                       && (schedule->repeat_count == 0
                           || schedule->repeat_count
                              > schedule->scheduled_count))))
    {
        ngx_atp_refuse_as(rq, &ngx_atp_schedule_invalid, NULL);

    } else if (schedule->prompt->len > before) {
        ngx_atp_schedules_bind(rq, rq->location->user_storage);

    } else {
        ngx_atp_schedules_bind(rq, 0);
    }
}


static ngx_flag_t
ngx_atp_schedules_retimed(ngx_atp_json_t *body)
{
    const char *const  *key;

    for (key = ngx_atp_schedule_timing; *key; key++) {
        if (ngx_atp_json_get(body, *key)) {
            return 1;
        }
    }

    return 0;
}


/* NULL once the request has been refused */

static ngx_atp_schedule_change_t *
ngx_atp_schedules_begin(ngx_atp_request_t *rq)
{
    ngx_atp_schedule_change_t  *change;

    change = ngx_atp_request_state(rq, sizeof(ngx_atp_schedule_change_t), NULL);
    if (change == NULL) {
        return NULL;
    }

    change->pool = rq->pool;
    change->user = rq->user.id;
    change->handler = ngx_atp_schedules_saved;
    change->data = rq;

    return change;
}


/* whoever last wrote the prompt lends it the rights */

static void
ngx_atp_schedules_bind(ngx_atp_request_t *rq, off_t storage)
{
    ngx_atp_grant_t             grant;
    ngx_atp_schedule_change_t  *change;

    change = rq->data;
    change->storage = storage;

    if (ngx_atp_grant_for_schedules(rq, &grant) != NGX_OK
        || ngx_atp_grant_fill(&grant, rq->location, rq->pool) != NGX_OK
        || ngx_atp_schedule_bind(change, &grant) != NGX_OK)
    {
        ngx_atp_refuse(rq, NGX_ATP_E_INTERNAL, NULL);
        return;
    }

    ngx_atp_schedules_save(rq);
}


static void
ngx_atp_schedules_save(ngx_atp_request_t *rq)
{
    ngx_atp_schedule_change_t  *change = rq->data;

    ngx_atp_request_audit(rq, "definition", ",'id':%Q",
                          ngx_atp_id_str(&change->schedule.id));

    if (ngx_atp_schedule_save(change) != NGX_OK) {
        ngx_atp_refuse(rq, NGX_ATP_E_INTERNAL, NULL);
    }
}


static void
ngx_atp_schedules_saved(ngx_atp_schedule_change_t *change)
{
    ngx_atp_request_t  *rq = change->data;

    if (change->no_storage) {
        ngx_atp_refuse(rq, NGX_ATP_E_STORAGE_FULL, NULL);

    } else if (change->status != NGX_ATP_STORE_OK) {
        ngx_atp_refuse_status(rq, change->status);

    } else if (change->deleted) {
        ngx_atp_reply(rq, NGX_HTTP_NO_CONTENT);

    } else {
        ngx_atp_json_write(&rq->out, "{'data':{");
        ngx_atp_schedule_write(&rq->out, &change->schedule);
        ngx_atp_json_write(&rq->out, "}}");

        ngx_atp_reply(rq, change->seen.len ? NGX_HTTP_OK : NGX_HTTP_CREATED);
    }
}


static void
ngx_atp_schedules_refuse(ngx_atp_request_t *rq,
    const ngx_atp_schedule_flaw_t *flaw)
{
    ngx_atp_refuse_field(rq, NULL, flaw->field, "The field \"%s\" %s.",
                         flaw->field, flaw->reason);
}
