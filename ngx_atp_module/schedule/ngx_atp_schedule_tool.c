
/*
 * The built-in "cron".  It sees its team's schedules in the chat's workspace.
 * Its results tell the time.  Its description does not, since a prompt that
 * keeps changing cannot be cached.
 */


#include "schedule/ngx_atp_schedule_grant.h"
#include "turn/call/ngx_atp_builtin.h"
#include "turn/call/ngx_atp_call.h"


#define ngx_atp_schedule_turn(run)  (ngx_atp_run_call(run)->agent->turn)

#define ngx_atp_schedule_action_is(run, name)                                 \
    ngx_atp_text_is(ngx_atp_json_text((run)->args, "action"), name)

/* so that a list of all that a user may have fits in one result */
#define NGX_ATP_SCHEDULE_EXCERPT  300


static void ngx_atp_schedule_tool_start(ngx_atp_run_t *run);
static void ngx_atp_schedule_tool_listed(ngx_atp_op_t *op);
static void ngx_atp_schedule_tool_found(ngx_atp_op_t *op);
static void ngx_atp_schedule_tool_create(ngx_atp_run_t *run);
static void ngx_atp_schedule_tool_cancel(ngx_atp_run_t *run, ngx_atp_op_t *op,
    ngx_flag_t exists);
static void ngx_atp_schedule_tool_saved(ngx_atp_schedule_change_t *change);
static void ngx_atp_schedule_tool_show(ngx_atp_run_t *run,
    ngx_atp_schedule_t *schedules, ngx_uint_t n);
static ngx_flag_t ngx_atp_schedule_tool_sees(ngx_atp_run_t *run,
    ngx_atp_schedule_t *schedule);
static void ngx_atp_schedule_tool_fail(ngx_atp_run_t *run,
    ngx_atp_status_e status);


const ngx_atp_builtin_t  ngx_atp_schedule_tool = {
    "cron",
    "Creates, lists and cancels schedules. At each occurrence you get the "
    "prompt as a message. Every result tells the current time, so list first "
    "if you need it. A schedule needs a prompt; either interval_minutes, or "
    "daily_at with timezone; and repeat_count, until or both. For a single "
    "reminder, give its delay as interval_minutes and a repeat_count of 1.",
    "{'type':'object','additionalProperties':false,'properties':{"
    "'action':{'type':'string','enum':['create','list','cancel']},"
    "'cron_id':{'type':'string','description':'The schedule to cancel.'},"
    "'prompt':{'type':'string','description':'What to do each time.'},"
    "'target_mode':{'type':'string','enum':['same_chat','new_chat'],"
    "'description':'Where occurrences run; by default in this chat.'},"
    "'interval_minutes':{'type':'integer','minimum':1},"
    "'daily_at':{'type':'string','description':'HH:MM, on a 24-hour clock.'},"
    "'timezone':{'type':'string','description':'An IANA zone, such as "
    "Europe/Berlin.'},"
    "'start_at':{'type':'string','description':'RFC 3339 with a zone. No "
    "occurrence is earlier, and intervals count from it.'},"
    "'repeat_count':{'type':'integer','minimum':1},"
    "'until':{'type':'string','description':'RFC 3339 with a zone. No "
    "occurrence is later.'}},'required':['action']}",
    "server",
    ngx_atp_schedule_tool_start,
    NULL
};


static void
ngx_atp_schedule_tool_start(ngx_atp_run_t *run)
{
    ngx_atp_op_t               *op;
    ngx_atp_schedule_change_t  *change;

    op = ngx_atp_op_create(run->pool, ngx_atp_schedule_tool_found, run);
    change = ngx_pcalloc(run->pool, sizeof(ngx_atp_schedule_change_t));

    if (op == NULL || change == NULL) {
        ngx_atp_turn_break(ngx_atp_schedule_turn(run));
        return;
    }

    change->pool = run->pool;
    change->user = ngx_atp_schedule_turn(run)->user;
    change->handler = ngx_atp_schedule_tool_saved;
    change->data = run;

    run->data = change;

    if (ngx_atp_schedule_action_is(run, "list")) {
        op->handler = ngx_atp_schedule_tool_listed;
        ngx_atp_schedules_read(op, &change->user, NULL);
        return;
    }

    if (ngx_atp_schedule_action_is(run, "create")) {

        /* a run that is repeated after a takeover finds what the first made */

        ngx_atp_id_numbered(&change->schedule.id, "cron_",
                            ngx_atp_id_ulid(&run->id), 0);

    } else if (ngx_atp_id_parse(&change->schedule.id, "cron_",
                                ngx_atp_json_text(run->args, "cron_id"))
               != NGX_OK)
    {
        ngx_atp_schedule_tool_fail(run, NGX_ATP_STORE_MISSING);
        return;
    }

    ngx_atp_schedules_read(op, &change->user, &change->schedule.id);
}


static void
ngx_atp_schedule_tool_listed(ngx_atp_op_t *op)
{
    ngx_array_t    *schedules;
    ngx_atp_run_t  *run;

    run = op->data;
    schedules = ngx_atp_schedule_load_all(op, run->pool);

    if (op->status != NGX_ATP_STORE_OK || schedules == NULL) {
        ngx_atp_schedule_tool_fail(run, NGX_ATP_STORE_UNAVAILABLE);

    } else {
        ngx_atp_schedule_tool_show(run, schedules->elts, schedules->nelts);
    }
}


static void
ngx_atp_schedule_tool_found(ngx_atp_op_t *op)
{
    ngx_int_t                   rc;
    ngx_atp_run_t              *run;
    ngx_atp_schedule_change_t  *change;

    run = op->data;
    change = run->data;

    rc = ngx_atp_schedule_load(&change->schedule, op, NGX_ATP_SCHEDULES_FOUND,
                               run->pool);

    if (op->status != NGX_ATP_STORE_OK || rc == NGX_ERROR) {
        ngx_atp_schedule_tool_fail(run, NGX_ATP_STORE_UNAVAILABLE);

    } else if (ngx_atp_schedule_action_is(run, "cancel")) {
        ngx_atp_schedule_tool_cancel(run, op, rc == NGX_OK);

    } else if (rc == NGX_OK) {
        ngx_atp_schedule_tool_show(run, &change->schedule, 1);

    } else {
        ngx_atp_schedule_tool_create(run);
    }
}


static void
ngx_atp_schedule_tool_create(ngx_atp_run_t *run)
{
    ngx_atp_turn_t                 *turn;
    ngx_atp_schedule_t             *schedule;
    ngx_atp_schedule_change_t      *change;
    const ngx_atp_schedule_flaw_t  *flaw;

    turn = ngx_atp_schedule_turn(run);
    change = run->data;
    schedule = &change->schedule;

    flaw = ngx_atp_schedule_create(schedule, run->args, run->pool);

    if (flaw) {
        ngx_atp_run_fail(run, "The argument '%s' %s. It is now %T.",
                         flaw->field, flaw->reason, ngx_atp_now());
        return;
    }

    change->storage = turn->terms.grant.storage;

    schedule->chat = turn->lease.chat;
    schedule->workspace = turn->terms.workspace;
    schedule->team = turn->terms.team;

    if (ngx_atp_schedule_bind(change, &turn->terms.grant) != NGX_OK
        || ngx_atp_schedule_save(change) != NGX_OK)
    {
        ngx_atp_turn_break(turn);
    }
}


static void
ngx_atp_schedule_tool_cancel(ngx_atp_run_t *run, ngx_atp_op_t *op,
    ngx_flag_t exists)
{
    ngx_atp_schedule_change_t  *change = run->data;

    change->deleted = 1;

    if (!exists && run->repeated) {
        ngx_atp_schedule_tool_saved(change);

    } else if (!exists || !ngx_atp_schedule_tool_sees(run, &change->schedule)) {
        ngx_atp_schedule_tool_fail(run, NGX_ATP_STORE_MISSING);

    } else if (ngx_atp_text_copy(run->pool, &change->seen,
                                 ngx_atp_op_value(op, NGX_ATP_SCHEDULES_FOUND))
               != NGX_OK
               || ngx_atp_schedule_save(change) != NGX_OK)
    {
        ngx_atp_turn_break(ngx_atp_schedule_turn(run));
    }
}


static void
ngx_atp_schedule_tool_saved(ngx_atp_schedule_change_t *change)
{
    if (change->no_storage) {
        ngx_atp_run_fail(change->data,
                         "The user has no storage left for a schedule.");

    } else if (change->status != NGX_ATP_STORE_OK) {
        ngx_atp_schedule_tool_fail(change->data, change->status);

    } else if (change->deleted) {
        ngx_atp_run_succeed(change->data, "{'now':%T,'cancelled':%Q}",
                            ngx_atp_now(),
                            ngx_atp_id_str(&change->schedule.id));

    } else {
        ngx_atp_schedule_tool_show(change->data, &change->schedule, 1);
    }
}


static void
ngx_atp_schedule_tool_show(ngx_atp_run_t *run, ngx_atp_schedule_t *schedules,
    ngx_uint_t n)
{
    ngx_str_t           excerpt;
    ngx_uint_t          i;
    ngx_atp_buf_t       out;
    ngx_atp_schedule_t  schedule;
    ngx_atp_result_t    result = { 0 };

    ngx_atp_buf_init(&out, run->pool, NGX_ATP_MAX_RESULT);
    ngx_atp_json_write(&out, "{'now':%T,'crons':[", ngx_atp_now());

    for (i = 0; i < n; i++) {
        if (!ngx_atp_schedule_tool_sees(run, &schedules[i])
            || (ngx_atp_schedule_action_is(run, "list")
                && !ngx_atp_schedule_active(&schedules[i])))
        {
            continue;
        }

        schedule = schedules[i];
        excerpt.data = schedule.prompt->data;
        excerpt.len = ngx_atp_text_fit_escaped(schedule.prompt,
                                               NGX_ATP_SCHEDULE_EXCERPT);
        schedule.prompt = &excerpt;

        ngx_atp_json_write(&out, "%,{");
        ngx_atp_schedule_write(&out, &schedule);
        ngx_atp_json_write(&out, "}");
    }

    ngx_atp_json_write(&out, "]}");

    result.text = out.str;
    result.cut = out.failed != 0;

    run->host->finish(run, &result);
}


static ngx_flag_t
ngx_atp_schedule_tool_sees(ngx_atp_run_t *run, ngx_atp_schedule_t *schedule)
{
    ngx_atp_terms_t  *terms = &ngx_atp_schedule_turn(run)->terms;

    return ngx_atp_id_equal(&terms->workspace, &schedule->workspace)
           && ngx_atp_id_equal(&terms->team, &schedule->team);
}


static void
ngx_atp_schedule_tool_fail(ngx_atp_run_t *run, ngx_atp_status_e status)
{
    const char  *why;

    switch (status) {

    case NGX_ATP_STORE_MISSING:
        why = "There is no such schedule here.";
        break;

    case NGX_ATP_STORE_FULL:
        why = "The user has as many schedules as are allowed.";
        break;

    default:
        why = "That may not have worked. List the schedules to see.";
    }

    ngx_atp_run_fail(run, "%s It is now %T.", why, ngx_atp_now());
}
