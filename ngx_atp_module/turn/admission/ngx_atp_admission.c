
#include "turn/admission/ngx_atp_admission.h"
#include "store/chat/ngx_atp_chats.h"
#include "store/log/ngx_atp_log.h"
#include "store/ngx_atp_limits.h"
#include "team/ngx_atp_user_team.h"
#include "turn/admission/ngx_atp_admission_files.h"
#include "turn/admission/ngx_atp_admission_record.h"
#include "turn/admission/ngx_atp_slot.h"
#include "turn/ngx_atp_lease.h"
#include "turn/ngx_atp_meter.h"


/* no entry of the log is larger */
#define NGX_ATP_MAX_ENTRY    (1024 * 1024)

/* definitions up to this size are read without waiting for a turn to read */
#define NGX_ATP_FEW_DEFINED  (64 * 1024)


static ngx_int_t ngx_atp_admission_read_grant(ngx_atp_admission_t *admission);
static void ngx_atp_admission_take_read(ngx_atp_admission_t *admission,
    size_t size, ngx_atp_ticket_handler_pt next);
static void ngx_atp_admission_check(ngx_atp_ticket_t *read);
static ngx_flag_t ngx_atp_admission_opens_chat(ngx_atp_admission_t *admission,
    const ngx_str_t *home);
static void ngx_atp_admission_checked(ngx_atp_op_t *op);
static void ngx_atp_admission_judge_chat(ngx_atp_admission_t *admission,
    const ngx_str_t *home);
static ngx_int_t ngx_atp_admission_take_failed(ngx_atp_admission_t *admission);
static void ngx_atp_admission_read_original(ngx_atp_admission_t *admission);
static void ngx_atp_admission_original_read(ngx_atp_op_t *op);
static void ngx_atp_admission_find_files(ngx_atp_admission_t *admission);
static void ngx_atp_admission_attached(ngx_atp_op_t *op);
static void ngx_atp_admission_find_team(ngx_atp_admission_t *admission);
static void ngx_atp_admission_read_large_team(ngx_atp_ticket_t *read);
static void ngx_atp_admission_team_read(ngx_atp_op_t *op);
static void ngx_atp_admission_take_team(ngx_atp_admission_t *admission,
    ngx_atp_agent_conf_t *lead, size_t max);
static void ngx_atp_admission_check_model(ngx_atp_admission_t *admission);
static void ngx_atp_admission_check_budgets(ngx_atp_admission_t *admission);
static void ngx_atp_admission_budgets_checked(ngx_atp_op_t *op);
static void ngx_atp_admission_queue(ngx_atp_admission_t *admission);
static void ngx_atp_admission_queued(ngx_atp_op_t *op);
static void ngx_atp_admission_accept(ngx_atp_admission_t *admission,
    int64_t position);
static void ngx_atp_admission_storage_held(ngx_atp_op_t *op);
static void ngx_atp_admission_write(ngx_atp_admission_t *admission);
static void ngx_atp_admission_accepted(ngx_atp_op_t *op);
static void ngx_atp_admission_started(ngx_atp_admission_t *admission,
    ngx_uint_t turn);
static void ngx_atp_admission_refused_by_chat(ngx_atp_admission_t *admission,
    ngx_uint_t reason);
static void ngx_atp_admission_end(ngx_atp_admission_t *admission,
    ngx_atp_verdict_e verdict);


void
ngx_atp_admission_init(ngx_atp_admission_t *admission, ngx_pool_t *pool)
{
    ngx_memzero(admission, sizeof(ngx_atp_admission_t));

    admission->pool = pool;

    ngx_atp_turn_request_init(&admission->terms.request);
}


void
ngx_atp_admit(ngx_atp_admission_t *admission)
{
    const ngx_atp_peek_t  *peek;

    admission->op = ngx_atp_op_create(admission->pool,
                                      ngx_atp_admission_checked, admission);
    admission->read = ngx_atp_ticket_create(admission->pool,
                                            NGX_ATP_REDIS_READS, NULL,
                                            admission);

    if (admission->op == NULL
        || admission->read == NULL
        || ngx_atp_admission_read_grant(admission) != NGX_OK
        || ngx_atp_id_new(&admission->turn.turn, "cmpl_", ngx_atp_now())
           != NGX_OK)
    {
        ngx_atp_admission_end(admission, NGX_ATP_REFUSED_INTERNAL);
        return;
    }

    /* these read an earlier message back, whose size is not known yet */

    if (admission->turn.retry_of.len || admission->regenerates) {
        ngx_atp_admission_take_read(admission, NGX_ATP_MAX_ENTRY,
                                    ngx_atp_admission_check);
        return;
    }

    if (admission->body_size) {
        ngx_atp_account_charge(admission->read,
                               ngx_atp_id_str(&admission->turn.user),
                               admission->body_size);
    }

    peek = admission->peek;

    if (peek == NULL || !peek->idle || admission->turn.replaces.len) {
        ngx_atp_admission_check(admission->read);
        return;
    }

    admission->terms.workspace = peek->workspace;
    admission->terms.team = peek->team;
    admission->op->status = NGX_ATP_STORE_OK;

    ngx_atp_admission_judge_chat(admission, &peek->home);
}


/* it is held until the verdict, since what is read stays in memory as long */

static void
ngx_atp_admission_take_read(ngx_atp_admission_t *admission, size_t size,
    ngx_atp_ticket_handler_pt next)
{
    ngx_atp_ticket_t  *read = admission->read;

    read->handler = next;

    if (ngx_atp_account_take(read, ngx_atp_id_str(&admission->turn.user),
                             read->held + size)
        == NGX_OK)
    {
        next(read);
    }
}


static void
ngx_atp_admission_check(ngx_atp_ticket_t *read)
{
    ngx_atp_admission_t  *admission = read->data;

    ngx_atp_turn_check(admission->op, &admission->turn);
}


static ngx_int_t
ngx_atp_admission_read_grant(ngx_atp_admission_t *admission)
{
    ngx_atp_grant_t  *grant;

    grant = &admission->terms.grant;

    admission->turn.user = grant->user.id;
    admission->turn.chat_ttl = grant->chat_ttl;

    admission->offer.pool = admission->pool;
    admission->offer.user = &grant->user;
    admission->offer.leads = ngx_atp_offer_leads(admission->pool,
                                                 &grant->leads);

    return admission->offer.leads ? NGX_OK : NGX_ERROR;
}


static ngx_flag_t
ngx_atp_admission_opens_chat(ngx_atp_admission_t *admission,
    const ngx_str_t *home)
{
    ngx_str_t         here;
    ngx_atp_terms_t  *terms;

    terms = &admission->terms;

    /* a wrong guess must not stop a schedule */

    if (terms->occurrence && ngx_atp_offer_home_guessed(home)) {
        return 1;
    }

    if (!ngx_atp_offer_home_unknown(home)) {
        return ngx_atp_offer_serves_chat(admission->offer.leads,
                                         &terms->grant.location, &terms->team,
                                         home);
    }

    if (!admission->outdone
        && ngx_atp_offer_home(admission->pool, admission->offer.leads,
                              &terms->grant.location, &terms->team, &here)
           == NGX_OK)
    {
        ngx_atp_chat_settle(&admission->offer.user->id, &admission->turn.chat,
                            &here);
    }

    return !admission->outdone;
}


static void
ngx_atp_admission_checked(ngx_atp_op_t *op)
{
    ngx_str_t             home;
    ngx_atp_admission_t  *admission;

    admission = op->data;

    admission->running = (ngx_atp_op_number(op, NGX_ATP_CHECK_RUNNING) != 0);

    if (ngx_atp_chat_read_team(ngx_atp_op_value(op, NGX_ATP_CHECK_TEAM),
                               &admission->terms.team, &home)
        != NGX_OK
        || ngx_atp_id_parse(&admission->terms.workspace, "wsp_",
                            ngx_atp_op_value(op, NGX_ATP_CHECK_WORKSPACE))
           != NGX_OK)
    {
        ngx_atp_admission_end(admission, NGX_ATP_REFUSED_BY_STORE);
        return;
    }

    ngx_atp_admission_judge_chat(admission, &home);
}


static void
ngx_atp_admission_judge_chat(ngx_atp_admission_t *admission,
    const ngx_str_t *home)
{
    ngx_flag_t     skipped;
    ngx_atp_op_t  *op;

    op = admission->op;

    /* a turn that only tells of a skipped occurrence needs no rights */

    skipped = (admission->terms.skipped.len != 0);

    if (!skipped && !ngx_atp_admission_opens_chat(admission, home)) {
        ngx_atp_admission_end(admission, NGX_ATP_REFUSED_ELSEWHERE);

    } else if (op->status == NGX_ATP_STORE_REPEATED) {
        ngx_atp_admission_started(admission, NGX_ATP_CHECK_TURN);

    } else if (op->status != NGX_ATP_STORE_OK) {
        ngx_atp_admission_refused_by_chat(admission, NGX_ATP_CHECK_TURN);

    } else if (skipped) {
        ngx_atp_admission_accept(admission, 0);

    } else if (admission->turn.retry_of.len
               && ngx_atp_admission_take_failed(admission) != NGX_OK)
    {
        ngx_atp_admission_end(admission, NGX_ATP_REFUSED_RETRY);

    } else if (admission->stored >= admission->terms.grant.storage) {
        ngx_atp_admission_end(admission, NGX_ATP_REFUSED_STORAGE);

    } else if (admission->regenerates) {
        ngx_atp_admission_read_original(admission);

    } else {
        ngx_atp_admission_find_files(admission);
    }
}


static void
ngx_atp_admission_read_original(ngx_atp_admission_t *admission)
{
    int64_t  seq;

    admission->original = ngx_atp_op_json(admission->op, NGX_ATP_CHECK_RECORD,
                                          admission->pool);
    if (admission->original == NULL) {
        ngx_atp_admission_end(admission, NGX_ATP_REFUSED_INTERNAL);
        return;
    }

    /* a record of format 1 does not tell of the turn's files or scenarios */

    if (ngx_atp_json_get(admission->original, "before") == NULL) {
        ngx_atp_admission_end(admission, NGX_ATP_REFUSED_REWIND);
        return;
    }

    seq = ngx_atp_json_integer(admission->original, "seq", 0);

    admission->op->handler = ngx_atp_admission_original_read;

    ngx_atp_log_read(admission->op, &admission->turn.user,
                     &admission->turn.chat, seq - 1, seq, NGX_ATP_MAX_ENTRY);
}


static void
ngx_atp_admission_original_read(ngx_atp_op_t *op)
{
    ngx_atp_admission_t  *admission = op->data;

    /* the replicas do not have that turn yet */

    if (op->status == NGX_ATP_STORE_OK && ngx_atp_log_entries(op).len == 0) {
        op->status = NGX_ATP_STORE_UNAVAILABLE;
    }

    if (op->status != NGX_ATP_STORE_OK) {
        ngx_atp_admission_end(admission, NGX_ATP_REFUSED_BY_STORE);

    } else if (ngx_atp_admission_record_repeat(admission, admission->original,
                                               ngx_atp_log_entries(op))
               != NGX_OK)
    {
        ngx_atp_admission_end(admission, NGX_ATP_REFUSED_INTERNAL);

    } else {
        ngx_atp_admission_find_files(admission);
    }
}


static void
ngx_atp_admission_find_files(ngx_atp_admission_t *admission)
{
    if (admission->attachment_ids) {
        admission->op->handler = ngx_atp_admission_attached;
        ngx_atp_admission_files_find(admission);

    } else {
        ngx_atp_admission_find_team(admission);
    }
}


static void
ngx_atp_admission_attached(ngx_atp_op_t *op)
{
    ngx_atp_verdict_e  verdict;

    verdict = ngx_atp_admission_files_take(op->data);

    if (verdict == NGX_ATP_ADMITTED) {
        ngx_atp_admission_find_team(op->data);

    } else {
        ngx_atp_admission_end(op->data, verdict);
    }
}


/* a retry asks what the failed turn asked, under today's grant */

static ngx_int_t
ngx_atp_admission_take_failed(ngx_atp_admission_t *admission)
{
    ngx_atp_json_t   *record, *ended, *terms;
    ngx_atp_terms_t   failed;

    record = ngx_atp_op_json(admission->op, NGX_ATP_CHECK_RECORD,
                             admission->pool);
    terms = ngx_atp_op_json(admission->op, NGX_ATP_CHECK_LAST_TERMS,
                            admission->pool);
    ended = ngx_atp_json_get(record, "ended");

    if (ngx_atp_terms_read(&failed, terms, admission->pool) != NGX_OK
        || !ngx_atp_text_equal(ngx_atp_json_text(record, "id"),
                               ngx_atp_id_str(&admission->turn.retry_of))
        || !ngx_atp_text_is(ngx_atp_json_text(ended, "status"), "failed"))
    {
        return NGX_DECLINED;
    }

    admission->scenarios = ngx_atp_json_get(ngx_atp_json_get(record, "asked"),
                                            "scenarios");

    admission->terms.request = failed.request;
    admission->terms.message = failed.message;
    admission->terms.attachments = failed.attachments;
    admission->terms.resumes = ngx_atp_json_flag(ended, "in_history", 0);

    return NGX_OK;
}


static void
ngx_atp_admission_find_team(ngx_atp_admission_t *admission)
{
    ngx_atp_agent_conf_t  *lead;

    if (!ngx_atp_id_derived(&admission->terms.team)) {
        admission->op->handler = ngx_atp_admission_team_read;
        ngx_atp_definitions_of_team(admission->op, &admission->turn.user,
                                    &admission->terms.team,
                                    NGX_ATP_FEW_DEFINED);
        return;
    }

    lead = ngx_atp_offer_lead(admission->offer.leads, &admission->terms.team);

    if (lead == NULL || !ngx_atp_user_in(admission->offer.user, lead->groups)) {
        ngx_atp_admission_end(admission, NGX_ATP_REFUSED_TEAM);
        return;
    }

    ngx_atp_admission_take_team(admission, lead, NGX_ATP_MAX_TERMS);
}


static void
ngx_atp_admission_read_large_team(ngx_atp_ticket_t *read)
{
    ngx_atp_admission_t  *admission = read->data;

    ngx_atp_definitions_of_team(admission->op, &admission->turn.user,
                                &admission->terms.team, NGX_MAX_INT32_VALUE);
}


static void
ngx_atp_admission_team_read(ngx_atp_op_t *op)
{
    ngx_int_t              rc;
    ngx_atp_admission_t   *admission;
    ngx_atp_agent_conf_t   lead;

    admission = op->data;

    if (op->status == NGX_ATP_STORE_FULL) {
        ngx_atp_admission_take_read(admission, ngx_atp_op_number(op, 0),
                                    ngx_atp_admission_read_large_team);
        return;
    }

    if (op->status != NGX_ATP_STORE_OK) {
        ngx_atp_admission_end(admission, NGX_ATP_REFUSED_BY_STORE);
        return;
    }

    rc = ngx_atp_user_team_lead(&admission->offer, op, &lead);

    if (rc == NGX_OK) {
        ngx_atp_admission_take_team(admission, &lead, NGX_ATP_MAX_DEFINED);

    } else {
        ngx_atp_admission_end(admission, rc == NGX_DECLINED
                                         ? NGX_ATP_REFUSED_LEAD
                                         : NGX_ATP_REFUSED_INTERNAL);
    }
}


static void
ngx_atp_admission_take_team(ngx_atp_admission_t *admission,
    ngx_atp_agent_conf_t *lead, size_t max)
{
    switch (ngx_atp_terms_set_team(&admission->terms, &admission->offer, lead,
                                   max))
    {
    case NGX_OK:
        ngx_atp_admission_check_model(admission);
        break;

    case NGX_DECLINED:
        ngx_atp_admission_end(admission, NGX_ATP_REFUSED_TEAM_SIZE);
        break;

    default:
        ngx_atp_admission_end(admission, NGX_ATP_REFUSED_INTERNAL);
    }
}


static void
ngx_atp_admission_check_model(ngx_atp_admission_t *admission)
{
    ngx_str_t    *name;
    ngx_array_t  *models;

    if (!ngx_atp_admission_files_usable(admission)) {
        ngx_atp_admission_end(admission, admission->too_complex
                                         ? NGX_ATP_REFUSED_COMPLEX
                                         : NGX_ATP_REFUSED_LOAD);
        return;
    }

    name = &admission->terms.request.model;

    if (name->len == 0) {
        ngx_atp_admission_check_budgets(admission);
        return;
    }

    models = ngx_atp_offer_models(&admission->offer);

    if (models == NULL) {
        ngx_atp_admission_end(admission, NGX_ATP_REFUSED_INTERNAL);

    } else if (ngx_atp_main_conf_find(models, name) == NULL) {
        ngx_atp_admission_end(admission, NGX_ATP_REFUSED_MODEL);

    } else {
        ngx_atp_admission_check_budgets(admission);
    }
}


static void
ngx_atp_admission_check_budgets(ngx_atp_admission_t *admission)
{
    ngx_atp_buf_t    charge;
    ngx_atp_json_t  *budgets;

    budgets = admission->terms.grant.budgets;

    if (ngx_atp_json_first(budgets) == NULL) {
        ngx_atp_admission_queue(admission);
        return;
    }

    ngx_atp_buf_init(&charge, admission->pool, NGX_ATP_MAX_TERMS);

    ngx_atp_json_write(&charge, "{");
    ngx_atp_meter_write_budgets(&charge, budgets, ngx_atp_now());
    ngx_atp_json_write(&charge, "}");

    if (charge.failed) {
        ngx_atp_admission_end(admission, NGX_ATP_REFUSED_INTERNAL);
        return;
    }

    admission->op->handler = ngx_atp_admission_budgets_checked;

    ngx_atp_budget_reserve(admission->op, &charge.str, 0);
}


static void
ngx_atp_admission_budgets_checked(ngx_atp_op_t *op)
{
    if (op->status == NGX_ATP_STORE_OK) {
        ngx_atp_admission_queue(op->data);

    } else {
        ngx_atp_admission_end(op->data, op->status == NGX_ATP_STORE_FULL
                                        ? NGX_ATP_REFUSED_BUDGET
                                        : NGX_ATP_REFUSED_BY_STORE);
    }
}


static void
ngx_atp_admission_queue(ngx_atp_admission_t *admission)
{
    /* a message that waits in its chat asks for a slot when it starts */

    if (!ngx_atp_slots_limited() || admission->running) {
        ngx_atp_admission_accept(admission, 0);
        return;
    }

    admission->wants_slot = 1;
    admission->op->handler = ngx_atp_admission_queued;

    ngx_atp_slot_join(admission->op, &admission->turn);
}


static void
ngx_atp_admission_queued(ngx_atp_op_t *op)
{
    int64_t  position;

    position = ngx_atp_slot_position(op);

    if (op->status == NGX_ATP_STORE_OK) {
        ngx_atp_admission_accept(op->data, position);

    } else {
        ngx_atp_admission_end(op->data, op->status == NGX_ATP_STORE_FULL
                                        ? NGX_ATP_REFUSED_QUEUE
                                        : NGX_ATP_REFUSED_BY_STORE);
    }
}


static void
ngx_atp_admission_accept(ngx_atp_admission_t *admission, int64_t position)
{
    size_t                 size;
    ngx_atp_acceptance_t  *turn;

    if (ngx_atp_admission_record_write(admission, position) != NGX_OK) {
        ngx_atp_admission_end(admission, NGX_ATP_REFUSED_INTERNAL);
        return;
    }

    turn = &admission->turn;

    /* the message is logged once more when the turn starts */

    size = 2 * turn->entry.len + turn->record.len + turn->terms.len;

    if (admission->running) {
        size += 2 * turn->summary.len;
    }

    if (ngx_atp_storage_hold_at_once(admission->pool, &admission->storage,
                                     &turn->user, &turn->chat, size,
                                     admission->terms.grant.storage
                                     - admission->stored)
        == NGX_OK)
    {
        ngx_atp_admission_write(admission);
        return;
    }

    admission->op->handler = ngx_atp_admission_storage_held;

    ngx_atp_storage_hold(admission->op, &admission->storage, &turn->user,
                         &turn->chat, size, admission->terms.grant.storage);
}


static void
ngx_atp_admission_storage_held(ngx_atp_op_t *op)
{
    ngx_atp_admission_t  *admission = op->data;

    if (op->status != NGX_ATP_STORE_OK) {
        ngx_atp_storage_not_held(&admission->storage);

        ngx_atp_admission_end(admission, op->status == NGX_ATP_STORE_FULL
                                         ? NGX_ATP_REFUSED_STORAGE
                                         : NGX_ATP_REFUSED_BY_STORE);
        return;
    }

    ngx_atp_admission_write(admission);
}


static void
ngx_atp_admission_write(ngx_atp_admission_t *admission)
{
    ngx_flag_t             claim;
    ngx_atp_acceptance_t  *turn;

    turn = &admission->turn;

    /*
     * Unless replicas must have the turn first, its claim shares the round
     * trip and the disk sync, and for a plain message the script as well.
     * If a claim finds no turn, no harm is done.
     */

    claim = (ngx_atp_main_conf->redis->replicas == 0);

    if (claim && !admission->running && turn->replaces.len == 0) {
        claim = (ngx_atp_lease_prepare(turn, admission->pool) != NGX_OK);
    }

    admission->op->handler = ngx_atp_admission_accepted;

    ngx_atp_turn_accept(admission->op, turn);

    if (claim) {
        (void) ngx_atp_lease_claim(&turn->chat);
    }
}


static void
ngx_atp_admission_accepted(ngx_atp_op_t *op)
{
    ngx_atp_admission_t  *admission = op->data;

    ngx_atp_lease_accepted(&admission->turn, op);

    if (op->status == NGX_ATP_STORE_OK) {

        if (!ngx_atp_op_number(op, NGX_ATP_ACCEPT_QUEUED)) {
            admission->wants_slot = 0;

            if (ngx_atp_main_conf->redis->replicas) {
                ngx_atp_log_confirm(&admission->turn.chat,
                                    ngx_atp_op_number(op, NGX_ATP_ACCEPT_SEQ));
            }
        }

        ngx_atp_storage_settle(&admission->storage, 1);
        ngx_atp_admission_files_mark(admission);

        if (ngx_atp_op_number(op, NGX_ATP_ACCEPT_QUEUED)) {
            ngx_atp_lease_wake(&admission->turn.chat);

        } else {
            ngx_atp_lease_begin(&admission->turn.chat);
        }

    } else if (op->status != NGX_ATP_STORE_REPEATED) {

        /* a Redis that is full has refused a hold that went along, too */

        if (op->status == NGX_ATP_STORE_UNAVAILABLE) {
            ngx_atp_storage_not_held(&admission->storage);
        }

        ngx_atp_admission_refused_by_chat(admission, NGX_ATP_ACCEPT_TURN);
        return;
    }

    ngx_atp_admission_started(admission, NGX_ATP_ACCEPT_TURN);
}


/* "turn" is the position in the reply of the turn's id; its seq follows */

static void
ngx_atp_admission_started(ngx_atp_admission_t *admission, ngx_uint_t turn)
{
    ngx_int_t  rc;

    if (admission->wants_slot) {
        admission->wants_slot = 0;
        ngx_atp_slot_withdraw(&admission->turn.turn);
    }

    rc = ngx_atp_id_parse(&admission->turn.turn, "cmpl_",
                          ngx_atp_op_value(admission->op, turn));

    admission->seq = ngx_atp_op_number(admission->op, turn + 1);

    ngx_atp_admission_end(admission, rc == NGX_OK ? NGX_ATP_ADMITTED
                                                  : NGX_ATP_REFUSED_INTERNAL);
}


/* "reason" is the position in the reply of the word that tells a conflict */

static void
ngx_atp_admission_refused_by_chat(ngx_atp_admission_t *admission,
    ngx_uint_t reason)
{
    ngx_str_t          word;
    ngx_atp_verdict_e  verdict;

    word = ngx_atp_op_text(admission->op, reason);

    if (admission->op->status == NGX_ATP_STORE_FULL) {
        verdict = NGX_ATP_REFUSED_CHAT_QUEUE;

    } else if (admission->op->status != NGX_ATP_STORE_CONFLICT) {
        verdict = NGX_ATP_REFUSED_BY_STORE;

    } else if (ngx_atp_text_is(&word, "unknown")) {
        verdict = NGX_ATP_REFUSED_UNKNOWN_TURN;

    } else if (ngx_atp_text_is(&word, "replaced")) {
        verdict = NGX_ATP_REFUSED_REPLACED;

    } else if (ngx_atp_text_is(&word, "unmarked")) {
        verdict = NGX_ATP_REFUSED_REWIND;

    } else if (ngx_atp_text_is(&word, "editing")) {
        verdict = NGX_ATP_REFUSED_SECOND_EDIT;

    } else if (admission->turn.retry_of.len) {
        verdict = NGX_ATP_REFUSED_RETRY;

    } else {
        verdict = NGX_ATP_REFUSED_KEY;
    }

    ngx_atp_admission_end(admission, verdict);
}


static void
ngx_atp_admission_end(ngx_atp_admission_t *admission, ngx_atp_verdict_e verdict)
{
    if (admission->wants_slot) {
        ngx_atp_slot_withdraw(&admission->turn.turn);
    }

    ngx_atp_storage_settle(&admission->storage, 0);

    if (admission->read) {
        ngx_atp_account_release(admission->read);
    }

    admission->verdict = verdict;
    admission->handler(admission);
}
