
#include "turn/ngx_atp_turn.h"
#include "turn/admission/ngx_atp_rights.h"
#include "turn/admission/ngx_atp_slot.h"
#include "turn/agent/ngx_atp_agent.h"
#include "turn/agent/ngx_atp_query.h"
#include "turn/call/ngx_atp_call.h"
#include "turn/ngx_atp_claim.h"
#include "turn/ngx_atp_journal.h"
#include "turn/ngx_atp_lease.h"
#include "turn/ngx_atp_title.h"
#include "turn/ngx_atp_trace.h"


/* with the history, a journal must fit in the one reply to a claim */
#define NGX_ATP_MAX_JOURNAL  (32 * 1024 * 1024)

/* a parked turn is looked at this often, whatever it waits for */
#define NGX_ATP_MAX_PARKING  NGX_ATP_DAY


static void ngx_atp_turn_check_limits(ngx_atp_turn_t *turn);
static void ngx_atp_turn_begin(ngx_atp_turn_t *turn);
static void ngx_atp_turn_rest(ngx_atp_turn_t *turn);
static void ngx_atp_turn_release(ngx_atp_turn_t *turn, int64_t delay);


void
ngx_atp_turn_changed(ngx_atp_turn_t *turn)
{
    turn->changed = 1;

    if (!turn->dropped) {
        ngx_post_event(&turn->wake, &ngx_posted_events);
    }
}


void
ngx_atp_turn_break(ngx_atp_turn_t *turn)
{
    turn->broken = 1;

    ngx_atp_turn_changed(turn);
}


void
ngx_atp_turn_advance(ngx_atp_turn_t *turn)
{
    ngx_uint_t  i;

    if (turn->working) {
        turn->running_time += ngx_current_msec - turn->working_since;
    }

    turn->working_since = ngx_current_msec;

    turn->staying = 0;
    turn->working = 0;
    turn->deferred = 0;
    turn->due = ngx_atp_now() + NGX_ATP_MAX_PARKING;

    ngx_atp_rights_advance(turn);
    ngx_atp_turn_check_limits(turn);

    if (ngx_atp_turn_stopping(turn)) {

        if (ngx_atp_agent_stop(turn->root) == NGX_OK) {
            ngx_atp_turn_end(turn);
        }

    } else if (!turn->root->state.started) {
        ngx_atp_turn_begin(turn);

    } else {
        for (i = 0; i < turn->state.agents.nelts && !turn->leaving; i++) {
            ngx_atp_agent_advance(ngx_atp_turn_agent(turn, i));
        }
    }

    if (!turn->changed && !turn->leaving) {
        ngx_atp_turn_rest(turn);
    }
}


static void
ngx_atp_turn_check_limits(ngx_atp_turn_t *turn)
{
    if (ngx_atp_turn_stopping(turn)) {
        return;
    }

    if (turn->running_time >= ngx_atp_main_conf->turn_time) {
        ngx_atp_agent_fail(turn->root, NGX_ATP_FAILURE_TURN_TIMEOUT);

    } else if (turn->state.journal_size > NGX_ATP_MAX_JOURNAL) {
        ngx_atp_agent_fail(turn->root, NGX_ATP_FAILURE_TURN_TOO_LARGE);
    }
}


static void
ngx_atp_turn_begin(ngx_atp_turn_t *turn)
{
    ngx_atp_buf_t   *data;
    ngx_atp_json_t  *attachments;

    if (!ngx_atp_turn_may_work(turn)) {
        return;
    }

    ngx_atp_stats_observe(&ngx_atp_stats->queue_wait, ngx_atp_now()
                          - ngx_atp_json_integer(turn->record, "started", 0));

    ngx_atp_trace_queue(turn);

    ngx_atp_emit_turn(turn, "turn.scheduled", "{'turn_id':%Q}",
                      ngx_atp_id_str(&turn->id));

    data = ngx_atp_emit_turn(turn, "turn.started", "{'turn_id':%Q,'input':%Q",
                             ngx_atp_id_str(&turn->id),
                             &turn->terms.request.input);

    attachments = turn->terms.attachments;

    if (ngx_atp_json_first(attachments)) {
        ngx_atp_json_write(data, ",'attachments':%J", attachments);
    }

    ngx_atp_json_write(data, "}");

    if (turn->terms.occurrence) {
        ngx_atp_emit_turn(turn, "chat.cron.wakeup", "%J",
                          turn->terms.occurrence);
    }

    ngx_atp_record(turn->root, "begin", ",'at':%L", ngx_atp_now());

    ngx_atp_agent_announce(turn->root);
    ngx_atp_title_begin(turn);
}


/*
 * Nothing more can be done now.  The turn sleeps here if something is under
 * way, is handed over if work was put off, and otherwise is parked in Redis.
 */

static void
ngx_atp_turn_rest(ngx_atp_turn_t *turn)
{
    int64_t  delay;

    if (turn->working && !ngx_atp_turn_stopping(turn)) {
        ngx_atp_turn_due(turn, ngx_atp_now() + ngx_atp_main_conf->turn_time
                               - turn->running_time);
    }

    delay = ngx_max(turn->due - ngx_atp_now(), 1);

    if (turn->staying) {
        ngx_atp_event_schedule(&turn->alarm, (ngx_msec_t) delay);

    } else if (turn->deferred) {
        ngx_atp_turn_hand_over(turn);

    } else {
        ngx_atp_turn_interrupt(turn, 1);
        ngx_atp_write(turn, NGX_ATP_WRITE_GUARD, "");
        ngx_atp_turn_release(turn, delay);

        turn->leaving = NGX_ATP_PARKING;
    }
}


void
ngx_atp_turn_hand_over(ngx_atp_turn_t *turn)
{
    if (turn->leaving || turn->root == NULL) {
        return;
    }

    ngx_atp_turn_interrupt(turn, 1);
    ngx_atp_turn_release(turn, 0);

    turn->leaving = NGX_ATP_HANDING_OVER;
}


static void
ngx_atp_turn_release(ngx_atp_turn_t *turn, int64_t delay)
{
    ngx_atp_write(turn, NGX_ATP_WRITE_RUNNING_TIME, "%L",
                  (int64_t) turn->running_time);
    ngx_atp_write(turn, NGX_ATP_WRITE_RELEASE, "%L", delay);
}


ngx_flag_t
ngx_atp_turn_may_work(ngx_atp_turn_t *turn)
{
    if (ngx_exiting || ngx_atp_claim_outgrown(turn)) {
        turn->deferred = 1;
        return 0;
    }

    if (!ngx_atp_lease_valid(turn) || ngx_atp_rights_in_doubt(turn)) {
        ngx_atp_turn_stay(turn);
        return 0;
    }

    return ngx_atp_slot_take(turn);
}


void
ngx_atp_turn_stay(ngx_atp_turn_t *turn)
{
    turn->staying = 1;
}


void
ngx_atp_turn_work(ngx_atp_turn_t *turn)
{
    turn->staying = 1;
    turn->working = 1;
}


void
ngx_atp_turn_due(ngx_atp_turn_t *turn, int64_t time)
{
    turn->due = ngx_min(turn->due, time);
}


void
ngx_atp_turn_interrupt(ngx_atp_turn_t *turn, ngx_flag_t tools)
{
    ngx_uint_t        i;
    ngx_atp_agent_t  *agent;

    ngx_atp_query_destroy(&turn->title_query);

    for (i = 0; i < turn->state.agents.nelts; i++) {
        agent = ngx_atp_turn_agent(turn, i);

        ngx_atp_query_destroy(&agent->query);

        if (tools) {
            ngx_atp_call_abandon_all(agent);

        } else {
            ngx_atp_call_abandon_escalations(agent);
        }
    }
}
