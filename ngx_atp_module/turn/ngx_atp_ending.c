
/*
 * The last commit of a turn.  If the inbox has something new, Redis skips all
 * that follows NGX_ATP_WRITE_GUARD and the turn goes on.  So no record may be
 * written after the guard.
 */


#include "turn/agent/ngx_atp_agent.h"
#include "turn/ngx_atp_journal.h"
#include "turn/ngx_atp_meter.h"
#include "turn/ngx_atp_state.h"
#include "turn/repair/ngx_atp_omission.h"


#define NGX_ATP_MAX_ECHOED_HISTORY  (16 * 1024 * 1024)


static void ngx_atp_ending_return_occurrences(ngx_atp_turn_t *turn);
static ngx_flag_t ngx_atp_ending_history(ngx_atp_turn_t *turn);
static ngx_uint_t ngx_atp_ending_accepted(ngx_atp_agent_t *root);
static void ngx_atp_ending_event(ngx_atp_turn_t *turn, int64_t duration);
static void ngx_atp_ending_report_usage(ngx_atp_turn_t *turn);
static void ngx_atp_ending_record(ngx_atp_turn_t *turn, int64_t duration,
    ngx_flag_t in_history);


static const struct {
    const char  *event;
    const char  *status;        /* in the turn's record */
} ngx_atp_endings[NGX_ATP_STATS_OUTCOMES] = {
    [NGX_ATP_STATS_COMPLETED] = { "turn.completed", "succeeded" },
    [NGX_ATP_STATS_FAILED] = { "turn.failed", "failed" },
    [NGX_ATP_STATS_CANCELLED] = { "turn.cancelled", "canceled" }
};


void
ngx_atp_turn_end(ngx_atp_turn_t *turn)
{
    int64_t           duration;
    ngx_flag_t        in_history;
    ngx_atp_agent_t  *root;

    root = turn->root;

    ngx_atp_turn_interrupt(turn, 1);

    if (root->state.notes.nelts) {
        ngx_atp_record(root, "notes_read", "");
    }

    /* providers do not count old reasoning, so no compaction would bound it */

    if (turn->history_size > NGX_ATP_MAX_ECHOED_HISTORY) {
        ngx_atp_record(root, "stripped", ",'member':'echo'");
    }

    duration = ngx_atp_now() - ngx_atp_json_integer(turn->record, "started", 0);
    duration = ngx_max(duration, 0);

    /* only the journal says how much of the inbox was read, so no guard */

    if (turn->unreadable) {
        in_history = turn->terms.resumes;

    } else {
        ngx_atp_write(turn, NGX_ATP_WRITE_GUARD, "");
        ngx_atp_ending_return_occurrences(turn);
        in_history = ngx_atp_ending_history(turn);
    }

    if (root->state.started) {
        ngx_atp_agent_close(root);
    }

    ngx_atp_ending_event(turn, duration);

    /* the terms of a failed turn stay, since a retry starts from them */

    if (ngx_atp_turn_outcome(turn) != NGX_ATP_STATS_FAILED) {
        ngx_atp_write(turn, NGX_ATP_WRITE_TERMS_DROPPED, "");
    }

    ngx_atp_ending_record(turn, duration, in_history);

    /* with no guard the inbox cannot keep the turn here, as in a handover */

    turn->leaving = turn->unreadable ? NGX_ATP_HANDING_OVER : NGX_ATP_ENDING;
}


/* an occurrence that joined the turn and got no answer is delivered again */

static void
ngx_atp_ending_return_occurrences(ngx_atp_turn_t *turn)
{
    ngx_str_t        *id;
    ngx_uint_t        n;
    ngx_atp_json_t  **messages;

    messages = turn->root->state.context.elts;

    for (n = turn->root->state.context.nelts; n; n--) {

        if (ngx_atp_text_is(ngx_atp_json_text(messages[n - 1], "role"),
                            "assistant"))
        {
            return;
        }

        id = ngx_atp_json_string(messages[n - 1], "occurrence");

        if (id) {
            ngx_atp_write(turn, NGX_ATP_WRITE_KEY_DROPPED, "%V", id);
        }
    }
}


/* writes the history; returns whether the turn's own message is in it */

static ngx_flag_t
ngx_atp_ending_history(ngx_atp_turn_t *turn)
{
    ngx_uint_t        i, accepted;
    ngx_flag_t        asked;
    ngx_atp_json_t  **messages;

    messages = turn->root->state.context.elts;
    accepted = ngx_atp_ending_accepted(turn->root);
    asked = (turn->terms.skipped.len == 0);
    i = turn->history;

    if (accepted < turn->root->state.context.nelts) {
        ngx_atp_omission_announce(turn->root, "messages", NULL,
                                  "The model will not be shown again what its "
                                  "content rules refused.");
    }

    if (turn->root->state.rewritten || accepted < turn->history) {
        ngx_atp_write(turn, NGX_ATP_WRITE_HISTORY_CLEARED, "");
        i = 0;
    }

    for ( /* void */ ; i < turn->root->state.context.nelts; i++) {

        if (i < accepted) {
            ngx_atp_write(turn, NGX_ATP_WRITE_HISTORY, "%J", messages[i]);

        } else if (ngx_atp_json_get(messages[i], "id")) {

            /* a refused result is replaced, since every call needs one */

            ngx_atp_write(turn, NGX_ATP_WRITE_HISTORY,
                          "{'role':'tool','id':%Q,'name':%Q,'text':'[The call "
                          "ended, but content rules refused its result.]'}",
                          ngx_atp_json_text(messages[i], "id"),
                          ngx_atp_json_text(messages[i], "name"));

        } else if (turn->root->state.steps == 0) {
            asked = 0;
        }
    }

    return asked;
}


/*
 * How many messages may stay.  After a refusal by a content filter, those that
 * follow the last whole answer go, or every later turn would be refused too.
 */

static ngx_uint_t
ngx_atp_ending_accepted(ngx_atp_agent_t *root)
{
    ngx_uint_t        n;
    const char       *refused;
    ngx_atp_json_t  **messages;

    messages = root->state.context.elts;
    n = root->state.context.nelts;

    refused = ngx_atp_failure_code(NGX_ATP_FAILURE_CONTENT_REFUSED);

    if (root->state.finish
        && ngx_atp_text_is(root->state.finish, "content_filter"))
    {
        /* the answer that the filter has cut */
        n--;

    } else if (!ngx_atp_text_is(ngx_atp_json_text(root->state.failure, "code"),
                                refused))
    {
        return n;
    }

    while (n && !ngx_atp_json_flag(messages[n - 1], "summary", 0)
           && !ngx_atp_text_is(ngx_atp_json_text(messages[n - 1], "role"),
                               "assistant"))
    {
        n--;
    }

    return n;
}


static void
ngx_atp_ending_event(ngx_atp_turn_t *turn, int64_t duration)
{
    int64_t           chat_duration;
    ngx_atp_buf_t    *data;
    ngx_atp_json_t   *failure;
    ngx_atp_usage_t   chat;

    failure = turn->root->state.failure;

    chat = turn->state.usage;
    chat_duration = duration
                    + ngx_atp_usage_add_stored(&chat, turn->chat_usage);

    ngx_atp_usage_store(ngx_atp_write(turn, NGX_ATP_WRITE_CHAT_USAGE, ""),
                        &chat, chat_duration);

    data = ngx_atp_emit_turn(turn,
                             ngx_atp_endings[ngx_atp_turn_outcome(turn)].event,
                             "{'turn_id':%Q,'cost':%$,'chat_cost':%$,'usage':",
                             ngx_atp_id_str(&turn->id),
                             ngx_atp_usage_cost(&turn->state.usage),
                             ngx_atp_usage_cost(&chat));

    ngx_atp_usage_write(data, &turn->state.usage, duration);
    ngx_atp_json_write(data, ",'chat_usage':");
    ngx_atp_usage_write(data, &chat, chat_duration);

    if (turn->state.cancels) {
        ngx_atp_json_write(data, ",'reason':'user_cancelled'}");

    } else if (failure) {
        ngx_atp_json_write(data, ",'code':%Q,'message':%Q}\t{'retryable':%b}",
                           ngx_atp_json_text(failure, "code"),
                           ngx_atp_json_text(failure, "message"),
                           ngx_atp_json_flag(failure, "retryable", 0));

    } else {
        ngx_atp_json_write(data, ",'finish_reason':%Q}\t{'answer':%Q}",
                           turn->root->state.finish,
                           turn->root->state.last_text);
    }
}


/* for the user's totals, by day and by model */

static void
ngx_atp_ending_report_usage(ngx_atp_turn_t *turn)
{
    u_char                  month[NGX_ATP_MONTH_SIZE];
    ngx_uint_t              i;
    ngx_atp_buf_t          *entry;
    ngx_atp_usage_t        *usage;
    ngx_atp_model_usage_t  *used;

    usage = &turn->state.usage;
    used = turn->state.models.elts;

    entry = ngx_atp_write(turn, NGX_ATP_WRITE_OUTBOX,
                          "{'day':%L,'key':%Q,'usage':{'turns':1,'requests':%L,"
                          "'unpriced':%L,'cost':%L},'month':%q,'models':{",
                          ngx_atp_now() / NGX_ATP_DAY,
                          ngx_atp_json_text(turn->record, "key"),
                          usage->requests, usage->unpriced, usage->cost,
                          ngx_atp_time_write_month(month, ngx_atp_now()));

    for (i = 0; i < turn->state.models.nelts; i++) {
        usage = &used[i].usage;

        ngx_atp_json_write(entry, "%,%Q:[%L,%L,%L,%L,%L]", &used[i].model,
                           usage->requests, usage->unpriced,
                           usage->input_tokens, usage->output_tokens,
                           usage->cost);
    }

    ngx_atp_json_write(entry, "}}");
}


static void
ngx_atp_ending_record(ngx_atp_turn_t *turn, int64_t duration,
    ngx_flag_t in_history)
{
    ngx_uint_t       i;
    ngx_atp_buf_t   *record;
    ngx_atp_json_t  *member;

    ngx_atp_ending_report_usage(turn);

    record = ngx_atp_write(turn, NGX_ATP_WRITE_END, "{");

    ngx_atp_json_each(member, turn->record) {
        if (turn->root->state.model && ngx_atp_text_is(&member->key, "model")) {
            ngx_atp_json_write(record, "%,'model':%Q", turn->root->state.model);

        } else {
            ngx_atp_json_write(record, "%,%Q:%J", &member->key, member);
        }
    }

    ngx_atp_json_write(record, ",'ended':{'status':%q,'in_history':%b,'usage':",
                       ngx_atp_endings[ngx_atp_turn_outcome(turn)].status,
                       in_history);

    ngx_atp_usage_store(record, &turn->state.usage, duration);
    ngx_atp_json_write(record, ",'models':[");

    for (i = 1; i < turn->state.agents.nelts; i++) {
        ngx_atp_json_write(record, "%,%Q",
                         ngx_atp_agent_last_model(ngx_atp_turn_agent(turn, i)));
    }

    ngx_atp_json_write(record, "]}}");
}
