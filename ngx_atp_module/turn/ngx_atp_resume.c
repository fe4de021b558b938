
/*
 * Rebuilding a turn from what a claim returns.
 */


#include "turn/admission/ngx_atp_rights.h"
#include "turn/admission/ngx_atp_user_token.h"
#include "turn/agent/ngx_atp_agent.h"
#include "turn/call/ngx_atp_toolset.h"
#include "turn/ngx_atp_inbox.h"
#include "turn/ngx_atp_journal.h"
#include "turn/ngx_atp_meter.h"
#include "turn/ngx_atp_state.h"
#include "turn/ngx_atp_trace.h"
#include "turn/ngx_atp_turn.h"


/* the takeovers in one step that fail the turn */
#define NGX_ATP_MAX_ORPHANED   3

/* after more than these, lib/turn/claim.lua gives no history and no journal */
#define NGX_ATP_MAX_READABLE   5

/* how long workers may decline a turn before it fails */
#define NGX_ATP_MAX_UNCLAIMED  60000


static ngx_int_t ngx_atp_resume_terms(ngx_atp_turn_t *turn,
    ngx_atp_op_t *claim);
static ngx_int_t ngx_atp_resume_lists(ngx_atp_turn_t *turn,
    ngx_atp_op_t *claim, ngx_uint_t *inbox);
static ngx_int_t ngx_atp_resume_add_message(ngx_atp_turn_t *turn);
static ngx_str_t *ngx_atp_resume_review(ngx_atp_turn_t *turn);
static ngx_str_t *ngx_atp_resume_lacking(ngx_atp_turn_t *turn);
static void ngx_atp_resume_decline(ngx_atp_turn_t *turn, ngx_atp_op_t *claim,
    ngx_str_t *lacking);


ngx_int_t
ngx_atp_turn_resume(ngx_atp_turn_t *turn, ngx_atp_op_t *claim)
{
    int64_t      orphaned;
    ngx_str_t   *lacking;
    ngx_uint_t   inbox;

    if (ngx_atp_resume_terms(turn, claim) != NGX_OK
        || ngx_atp_rights_watch(turn) != NGX_OK)
    {
        return NGX_ERROR;
    }

    orphaned = ngx_atp_op_number(claim, NGX_ATP_CLAIM_ORPHANED);

    if (ngx_atp_op_number(claim, NGX_ATP_CLAIM_TAKEOVER)) {
        ngx_log_error(NGX_LOG_WARN, &turn->log, 0,
                      "atp: the turn's worker is gone; this one takes over");

        ngx_atp_stats_add(ngx_atp_stats->takeovers, 1);
    }

    /* if even ending the turn has failed, the journal itself is the cause */

    if (orphaned > NGX_ATP_MAX_READABLE) {
        turn->unreadable = 1;
    }

    inbox = claim->nvalues;

    if (!turn->unreadable
        && ngx_atp_resume_lists(turn, claim, &inbox) != NGX_OK)
    {
        return NGX_ERROR;
    }

    ngx_atp_meter_close_orphans(turn);
    ngx_atp_inbox_take(turn, claim, inbox, claim->nvalues, 0);

    if (ngx_atp_turn_stopping(turn)) {
        return NGX_OK;
    }

    if (orphaned >= NGX_ATP_MAX_ORPHANED) {
        ngx_atp_agent_fail(turn->root, NGX_ATP_FAILURE_CRASHED);
        return NGX_OK;
    }

    lacking = ngx_atp_resume_review(turn);

    if (lacking) {
        ngx_atp_resume_decline(turn, claim, lacking);

    } else if (ngx_atp_op_number(claim, NGX_ATP_CLAIM_DECLINED_FOR)) {
        ngx_atp_write(turn, NGX_ATP_WRITE_PROGRESS, "");
    }

    return NGX_OK;
}


static ngx_int_t
ngx_atp_resume_terms(ngx_atp_turn_t *turn, ngx_atp_op_t *claim)
{
    ngx_atp_json_t  *terms;

    terms = ngx_atp_op_json(claim, NGX_ATP_CLAIM_TERMS, turn->pool);

    turn->record = ngx_atp_op_json(claim, NGX_ATP_CLAIM_RECORD, turn->pool);
    turn->chat_usage = ngx_atp_op_json(claim, NGX_ATP_CLAIM_CHAT_USAGE,
                                       turn->pool);

    if (turn->chat_usage == NULL
        || ngx_atp_id_parse(&turn->id, "cmpl_",
                            ngx_atp_json_text(turn->record, "id"))
           != NGX_OK
        || ngx_atp_terms_read(&turn->terms, terms, turn->pool) != NGX_OK)
    {
        return NGX_ERROR;
    }

    turn->user = turn->terms.grant.user.id;

    turn->caller.user = turn->terms.grant.user.name;
    turn->caller.user_id = *ngx_atp_id_str(&turn->user);
    turn->caller.groups = turn->terms.grant.user.groups;
    turn->caller.chat_id = turn->node.str;
    turn->caller.traceparent = turn->terms.traceparent;
    turn->caller.tracestate = turn->terms.tracestate;

    ngx_atp_trace_open(turn);

    if (ngx_atp_user_token_open(&turn->terms, &turn->id,
                                &turn->caller.user_token, turn->pool)
        != NGX_OK)
    {
        return NGX_ERROR;
    }

    turn->titled = ngx_atp_op_number(claim, NGX_ATP_CLAIM_TITLED) != 0;
    turn->running_time = ngx_atp_op_number(claim, NGX_ATP_CLAIM_RUNNING_TIME);
    turn->unreadable = turn->terms.format < 1
                    || turn->terms.format > NGX_ATP_FORMAT;

    return ngx_atp_state_init(turn);
}


/* sets "inbox" to where the inbox's entries begin in the reply */

static ngx_int_t
ngx_atp_resume_lists(ngx_atp_turn_t *turn, ngx_atp_op_t *claim,
    ngx_uint_t *inbox)
{
    ngx_uint_t    n, end;
    ngx_array_t  *context;

    context = &turn->root->state.context;

    /* each list is a count and then its values; first, the sessions */

    n = NGX_ATP_CLAIM_LISTS;
    end = n + 1 + ngx_atp_op_number(claim, n);

    for (n++; n < end; n += 2) {
        if (ngx_atp_toolset_restore_session(turn, ngx_atp_op_value(claim, n),
                                            ngx_atp_op_value(claim, n + 1))
            != NGX_OK)
        {
            return NGX_ERROR;
        }
    }

    /* the history */

    end = n + 1 + ngx_atp_op_number(claim, n);

    for (n++; n < end; n++) {
        turn->history_size += ngx_atp_op_text(claim, n).len;

        if (ngx_atp_state_push(context, ngx_atp_op_json(claim, n, turn->pool))
            != NGX_OK)
        {
            return NGX_ERROR;
        }
    }

    turn->history = context->nelts;

    /* a retry finds its message in the history already */

    if (!turn->terms.resumes
        && turn->terms.skipped.len == 0
        && ngx_atp_resume_add_message(turn) != NGX_OK)
    {
        return NGX_ERROR;
    }

    /* the journal */

    end = n + 1 + ngx_atp_op_number(claim, n);

    for (n++; n < end; n++) {
        if (ngx_atp_state_apply(turn, ngx_atp_op_value(claim, n)) != NGX_OK) {
            return NGX_ERROR;
        }
    }

    *inbox = n + 1;

    return NGX_OK;
}


static ngx_int_t
ngx_atp_resume_add_message(ngx_atp_turn_t *turn)
{
    ngx_array_t     *context;
    ngx_atp_json_t  *message;

    context = &turn->root->state.context;

    if (turn->history == 0 || turn->terms.request.adds_history) {
        ngx_atp_json_each(message, turn->terms.request.history) {
            if (ngx_atp_state_push(context, message) != NGX_OK) {
                return NGX_ERROR;
            }
        }
    }

    return ngx_atp_state_push(context, turn->terms.message);
}


/* returns what keeps this worker from running the turn, or NULL */

static ngx_str_t *
ngx_atp_resume_review(ngx_atp_turn_t *turn)
{
    ngx_str_t  *lacking;

    static ngx_str_t  format = ngx_string("its format");
    static ngx_str_t  rights = ngx_string("its location or its user's rights");

    if (turn->unreadable) {
        return &format;
    }

    lacking = turn->terms.skipped.len ? NULL : ngx_atp_resume_lacking(turn);

    if (lacking) {
        return lacking;
    }

    return ngx_atp_rights_review(turn) == NGX_OK ? NULL : &rights;
}


static ngx_str_t *
ngx_atp_resume_lacking(ngx_atp_turn_t *turn)
{
    ngx_str_t              *sources;
    ngx_uint_t              i, n;
    ngx_atp_agent_terms_t  *agent;

    for (i = 0; i < turn->terms.nagents; i++) {
        agent = &turn->terms.agents[i];

        if (!ngx_atp_main_conf_find(&ngx_atp_main_conf->models, &agent->model))
        {
            return &agent->model;
        }

        sources = agent->sources.elts;

        for (n = 0; n < agent->sources.nelts; n++) {
            if (ngx_atp_main_conf_find(&ngx_atp_main_conf->sources, &sources[n])
                == NULL)
            {
                return &sources[n];
            }
        }
    }

    return NULL;
}


static void
ngx_atp_resume_decline(ngx_atp_turn_t *turn, ngx_atp_op_t *claim,
    ngx_str_t *lacking)
{
    int64_t  declined_for;

    declined_for = ngx_atp_op_number(claim, NGX_ATP_CLAIM_DECLINED_FOR);

    if (declined_for >= NGX_ATP_MAX_UNCLAIMED) {
        ngx_atp_agent_fail(turn->root, NGX_ATP_FAILURE_UNCLAIMED);
        return;
    }

    if (declined_for == 0) {
        ngx_log_error(NGX_LOG_WARN, &turn->log, 0,
                      "atp: this worker does not know \"%V\", which the turn "
                      "needs; it is left to others for a minute", lacking);
    }

    ngx_atp_write(turn, NGX_ATP_WRITE_DECLINE, "");

    turn->leaving = NGX_ATP_HANDING_OVER;
}
