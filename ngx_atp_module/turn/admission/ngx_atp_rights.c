
#include "turn/admission/ngx_atp_rights.h"
#include "team/ngx_atp_user_team.h"
#include "turn/admission/ngx_atp_review.h"
#include "turn/agent/ngx_atp_agent.h"
#include "turn/ngx_atp_inbox.h"
#include "turn/ngx_atp_journal.h"


/* a turn that was admitted this recently may start with no new check */
#define NGX_ATP_RIGHTS_FRESH  1000


/* in its chat's queue; it then starts later than it was admitted */
#define ngx_atp_rights_waited(turn)                                           \
    ngx_atp_json_flag((turn)->record, "queued", 0)

#define ngx_atp_rights_admitted(turn)                                         \
    ngx_atp_id_time(ngx_atp_id_ulid(&(turn)->id))


static ngx_flag_t ngx_atp_rights_cover_agent(const ngx_atp_agent_terms_t *agent,
    ngx_atp_stock_t *stock);
static void ngx_atp_rights_checked(ngx_atp_standing_t *watch);
static void ngx_atp_rights_tell_page(ngx_atp_op_t *op);


ngx_int_t
ngx_atp_rights_cover(const ngx_atp_terms_t *terms, ngx_atp_offer_t *offer)
{
    ngx_uint_t              i;
    ngx_atp_stock_t         stock;
    ngx_atp_agent_conf_t   *configured;
    ngx_atp_agent_terms_t  *agent;

    stock.offer = *offer;

    if (ngx_atp_stock_fill(&stock) != NGX_OK) {
        return NGX_ERROR;
    }

    for (i = 0; i < terms->nagents; i++) {
        agent = &terms->agents[i];
        configured = NULL;

        if (agent->configured || ngx_atp_id_derived(&terms->team)) {
            configured = ngx_atp_main_conf_find(&ngx_atp_main_conf->agents,
                                                &agent->name);
        }

        if ((configured && !ngx_atp_user_in(offer->user, configured->groups))
            || !ngx_atp_rights_cover_agent(agent, &stock))
        {
            return NGX_DECLINED;
        }
    }

    return NGX_OK;
}


static ngx_flag_t
ngx_atp_rights_cover_agent(const ngx_atp_agent_terms_t *agent,
    ngx_atp_stock_t *stock)
{
    ngx_str_t              *sources;
    ngx_uint_t              i;
    ngx_atp_source_t       *source;
    ngx_atp_skill_conf_t   *skill;
    ngx_atp_skill_terms_t  *skills;

    sources = agent->sources.elts;

    for (i = 0; i < agent->sources.nelts; i++) {
        source = ngx_atp_main_conf_find(&ngx_atp_main_conf->sources,
                                        &sources[i]);

        if (source && !ngx_atp_main_conf_find(&stock->sources, &source->name)) {
            return 0;
        }
    }

    skills = agent->skills.elts;

    for (i = 0; i < agent->skills.nelts; i++) {
        skill = ngx_atp_main_conf_find(&ngx_atp_main_conf->skills,
                                       &skills[i].name);

        if (skill && !ngx_atp_main_conf_find(&stock->skills, &skill->name)) {
            return 0;
        }
    }

    return 1;
}


ngx_int_t
ngx_atp_rights_watch(ngx_atp_turn_t *turn)
{
    turn->standing = ngx_atp_standing_watch(turn->pool, &turn->user,
                                            &turn->terms.grant.user.backend,
                                            ngx_atp_rights_checked, turn);
    if (turn->standing == NULL) {
        return NGX_ERROR;
    }

    if (ngx_atp_rights_waited(turn)
        || ngx_atp_now() - ngx_atp_rights_admitted(turn) > NGX_ATP_RIGHTS_FRESH)
    {
        ngx_atp_rights_doubt(turn);
    }

    return NGX_OK;
}


ngx_int_t
ngx_atp_rights_review(ngx_atp_turn_t *turn)
{
    ngx_atp_review_e  review;

    if (turn->terms.skipped.len) {
        ngx_atp_record(turn->root, "failure",
                       ",'failure':{'code':'schedule_skipped',"
                       "'retryable':false,'message':'The schedule did not run "
                       "this time, because %E.'}", &turn->terms.skipped);
        return NGX_OK;
    }

    review = ngx_atp_review_turn(&turn->terms, ngx_atp_rights_admitted(turn),
                                 turn->pool);

    /* a message that has waited is under the budgets and rules of today */

    if (review == NGX_ATP_REVIEW_PASSED && ngx_atp_rights_waited(turn)) {
        review = ngx_atp_review_grant(&turn->terms.grant, &turn->terms.team,
                                      turn->pool);
    }

    switch (review) {

    case NGX_ATP_REVIEW_PASSED:
        return NGX_OK;

    case NGX_ATP_REVIEW_UNKNOWN:
    case NGX_ATP_REVIEW_FAILED:
        return NGX_DECLINED;

    default:
        ngx_atp_agent_fail(turn->root, NGX_ATP_FAILURE_ACCESS_REVOKED);
        return NGX_OK;
    }
}


void
ngx_atp_rights_doubt(ngx_atp_turn_t *turn)
{
    turn->awaited_check = ngx_atp_standing_check(turn->standing);
}


void
ngx_atp_rights_advance(ngx_atp_turn_t *turn)
{
    if (ngx_atp_turn_stopping(turn)) {
        return;
    }

    if (turn->standing->suspended) {
        ngx_atp_agent_fail(turn->root, NGX_ATP_FAILURE_ACCESS_REVOKED);

    } else if (ngx_atp_rights_in_doubt(turn)) {
        ngx_atp_turn_stay(turn);
    }
}


static void
ngx_atp_rights_checked(ngx_atp_standing_t *watch)
{
    ngx_atp_turn_t  *turn = watch->data;

    if (watch->suspended || turn->heeded_check < watch->wanted) {
        turn->heeded_check = watch->answered;
        ngx_atp_turn_changed(turn);
    }
}


void
ngx_atp_rights_tell_turns(const ngx_atp_id_t *user)
{
    ngx_atp_op_t  *op;

    op = ngx_atp_op_detached(ngx_atp_rights_tell_page, sizeof(ngx_atp_id_t));
    if (op == NULL) {
        return;
    }

    *(ngx_atp_id_t *) op->data = *user;

    ngx_atp_standing_chats(op, user, NULL);
}


static void
ngx_atp_rights_tell_page(ngx_atp_op_t *op)
{
    ngx_str_t         cursor;
    ngx_uint_t        n;
    ngx_atp_letter_t  letter = { 0 };

    ngx_str_set(&letter.entry, "{\"kind\":\"standing\"}");

    for (n = 1; n < op->nvalues; n++) {
        if (ngx_atp_id_parse(&letter.chat, "cht_", ngx_atp_op_value(op, n))
            == NGX_OK)
        {
            ngx_atp_inbox_send(&letter);
        }
    }

    cursor = ngx_atp_op_text(op, 0);

    if (cursor.len == 0) {
        ngx_destroy_pool(op->pool);
        return;
    }

    ngx_atp_standing_chats(op, op->data, &cursor);
}
