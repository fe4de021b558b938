
#include "turn/call/ngx_atp_question.h"
#include "store/chat/ngx_atp_inboxes.h"
#include "tool/oauth/ngx_atp_oauth_invitation.h"
#include "turn/agent/ngx_atp_agent.h"
#include "turn/call/ngx_atp_call.h"
#include "turn/call/ngx_atp_call_audit.h"
#include "turn/call/ngx_atp_client_tool.h"
#include "turn/ngx_atp_inbox.h"
#include "turn/ngx_atp_journal.h"
#include "turn/ngx_atp_trace.h"


#define NGX_ATP_MAX_QUESTION_TEXT  16384
#define NGX_ATP_MAX_FORM_SCHEMA    (256 * 1024)
#define NGX_ATP_EXPIRY_PAUSE       1000

/* whether the answer is stored with the user, for all calls to that source */
#define ngx_atp_question_is_for_access(asks)                                  \
    ngx_atp_text_among(asks, "settings|sign_in")

#define ngx_atp_question_asks(call)                                           \
    ngx_atp_json_text((call)->state.question, "asks")


static void ngx_atp_question_approval(ngx_atp_call_t *call,
    ngx_atp_agent_t *asker, const ngx_str_t *tool, const ngx_atp_json_t *args,
    const ngx_str_t *reason, ngx_flag_t gate);
static ngx_str_t *ngx_atp_question_invite(ngx_atp_call_t *call,
    ngx_atp_question_t *question, int64_t deadline);
static int64_t ngx_atp_question_deadline(ngx_atp_turn_t *turn,
    ngx_msec_t timeout);
static void ngx_atp_question_id(ngx_atp_id_t *id, ngx_atp_turn_t *turn,
    const char *prefix);
static ngx_atp_buf_t *ngx_atp_question_begin(ngx_atp_call_t *call,
    ngx_atp_id_t *id, const char *asks, int64_t deadline);
static void ngx_atp_question_end(ngx_atp_call_t *call);
static void ngx_atp_question_share(ngx_atp_call_t *answered,
    const ngx_str_t *asks);
static void ngx_atp_question_decide(ngx_atp_call_t *call, const char *answer);
static void ngx_atp_question_close(ngx_atp_call_t *call,
    ngx_atp_json_t *answer);


void
ngx_atp_question_approve(ngx_atp_call_t *call)
{
    static ngx_str_t  reason = ngx_string("This tool runs only with your "
                                          "approval.");

    ngx_atp_question_approval(call, call->agent,
                              ngx_atp_json_text(call->target, "title"),
                              ngx_atp_call_args(call), &reason, 1);
}


void
ngx_atp_question_refuse(ngx_atp_call_t *call)
{
    ngx_str_t         *text, *reason, *action;
    const char        *cause;
    ngx_atp_result_t   result = { 0 };

    action = ngx_atp_json_text(call->state.answer, "action");
    reason = ngx_atp_json_text(call->state.answer, "reason");

    cause = ngx_atp_text_is(action, "expire") ? "nobody approved it in time"
                                              : "the user did not approve";

    text = ngx_atp_json_format(call->agent->turn->pool,
                               "The call was refused and not run: %s.%s%V",
                               cause, reason->len ? " Reason: " : "", reason);

    if (text == NULL) {
        ngx_atp_turn_break(call->agent->turn);
        return;
    }

    result.text = *text;
    result.error = 1;

    ngx_atp_call_finish(call, &result);
}


void
ngx_atp_question_escalate(ngx_atp_call_t *call, const ngx_str_t *tool,
    const ngx_atp_json_t *args, const ngx_str_t *reason)
{
    call->run_over = 1;

    ngx_atp_question_approval(call, call->agent->turn->root, tool, args, reason,
                              0);
}


static void
ngx_atp_question_approval(ngx_atp_call_t *call, ngx_atp_agent_t *asker,
    const ngx_str_t *tool, const ngx_atp_json_t *args, const ngx_str_t *reason,
    ngx_flag_t gate)
{
    int64_t          deadline;
    ngx_str_t        start, *source;
    ngx_atp_id_t     id, origin;
    ngx_atp_buf_t   *data;
    ngx_atp_turn_t  *turn;

    turn = asker->turn;
    deadline = ngx_atp_question_deadline(turn, 0);

    ngx_atp_question_id(&id, turn, "appr_");
    ngx_atp_agent_id(call->agent, &origin);

    start.data = reason->data;
    start.len = ngx_atp_text_fit(reason, NGX_ATP_MAX_QUESTION_TEXT);

    data = ngx_atp_emit(asker, "approval.request",
                        "{'approval_id':%Q,'origin_agent_id':%Q,'tool_name':%Q,"
                        "'reason':%Q,'args':{%M},'deadline':%T}\t{'call_id':%Q",
                        ngx_atp_id_str(&id), ngx_atp_id_str(&origin), tool,
                        &start, args, deadline, ngx_atp_id_str(&call->id));

    source = ngx_atp_json_string(call->target, "source");

    if (source) {
        ngx_atp_json_write(data, ",'source':%Q", source);
    }

    ngx_atp_json_write(data, "}");

    ngx_atp_write(turn, NGX_ATP_WRITE_REQUEST, "%V\n{'asks':'approval'}",
                  ngx_atp_id_str(&id));

    ngx_atp_json_write(ngx_atp_question_begin(call, &id, "approval", deadline),
                       ",'gate':%b", gate);
    ngx_atp_question_end(call);
}


void
ngx_atp_question_input(ngx_atp_call_t *call, ngx_atp_question_t *question)
{
    int64_t          deadline;
    ngx_str_t        message, schema, *source, *url;
    const char      *kind, *asks;
    ngx_flag_t       sign_in;
    ngx_atp_id_t     id;
    ngx_atp_buf_t   *out;
    ngx_atp_turn_t  *turn;

    turn = call->agent->turn;

    if (question->schema.len > NGX_ATP_MAX_FORM_SCHEMA
        || question->url.len > NGX_ATP_MAX_QUESTION_TEXT)
    {
        ngx_atp_run_fail(call->run, "The tool asked for a form that is too "
                         "large to show.");
        return;
    }

    ngx_atp_question_withdraw(call);

    call->run_over = !question->held;

    switch (question->kind) {

    case NGX_ATP_ASK_SETTINGS:
        kind = "settings";
        break;

    case NGX_ATP_ASK_SIGN_IN:
    case NGX_ATP_ASK_URL:
        kind = "url";
        break;

    default:
        kind = "form";
    }

    source = ngx_atp_json_text(call->target, "source");
    deadline = ngx_atp_question_deadline(turn, question->timeout);

    message.data = question->message.data;
    message.len = ngx_atp_text_fit(&question->message,
                                   NGX_ATP_MAX_QUESTION_TEXT);

    schema = question->schema;

    if (schema.len == 0) {
        ngx_str_set(&schema, "null");
    }

    ngx_atp_question_id(&id, turn, "req_");

    sign_in = (question->kind == NGX_ATP_ASK_SIGN_IN);

    asks = sign_in ? "sign_in" : kind;
    url = sign_in ? ngx_atp_question_invite(call, question, deadline)
                  : &question->url;

    if (url == NULL) {
        ngx_atp_turn_break(turn);
        return;
    }

    out = ngx_atp_emit(call->agent, "input.request",
                       "{'request_id':%Q,'kind':%q,'source':%Q,'message':%Q,"
                       "'schema':%V,'deadline':%T", ngx_atp_id_str(&id), kind,
                       source, &message, &schema, deadline);

    if (url->len) {
        ngx_atp_json_write(out, ",'url':%Q", url);
    }

    ngx_atp_json_write(out, "}\t{'call_id':%Q%s}", ngx_atp_id_str(&call->id),
                       sign_in ? ",\"sign_in\":true" : "");

    ngx_atp_write(turn, NGX_ATP_WRITE_REQUEST,
                  "%V\n{'asks':%q,'source':%Q,'schema':%V}",
                  ngx_atp_id_str(&id), asks, source, &schema);

    out = ngx_atp_question_begin(call, &id, asks, deadline);

    ngx_atp_json_write(out, ",'held':%b", question->held);

    if (question->state.len) {
        ngx_atp_json_write(out, ",'state':%V", &question->state);
    }

    ngx_atp_question_end(call);
}


static ngx_str_t *
ngx_atp_question_invite(ngx_atp_call_t *call, ngx_atp_question_t *question,
    int64_t deadline)
{
    ngx_atp_user_t        *user;
    ngx_atp_invitation_t   invitation = { 0 };

    user = &call->agent->turn->terms.grant.user;

    invitation.deadline = deadline;
    invitation.user = user->id;
    invitation.name = user->name;

    if (!ngx_atp_user_by_key(user)) {
        invitation.realm = user->realm;
    }

    return ngx_atp_invitation_url(&invitation, call->run->pool,
                                  call->run->link->source->oauth,
                                  question->challenge);
}


void
ngx_atp_question_output(ngx_atp_call_t *call, const ngx_str_t *args,
    const ngx_str_t *signature, ngx_msec_t timeout)
{
    int64_t          deadline;
    ngx_atp_buf_t   *ext;
    ngx_atp_turn_t  *turn;

    turn = call->agent->turn;
    deadline = ngx_atp_question_deadline(turn, timeout);

    call->run_over = 1;

    ext = ngx_atp_emit(call->agent, "agent.tool.request",
                       "{'call_id':%Q,'tool_name':%Q,'kind':'client','args':%V,"
                       "'signature':%V}\t{'deadline':%T",
                       ngx_atp_id_str(&call->id),
                       ngx_atp_json_text(call->target, "title"), args,
                       signature, deadline);

    if (turn->terms.request.tools) {
        ngx_atp_json_write(ext, ",'remaining':%i",
                           ngx_atp_client_tool_remaining(call));
    }

    ngx_atp_json_write(ext, "}");

    ngx_atp_write(turn, NGX_ATP_WRITE_REQUEST, "%V\n{'asks':'output'}",
                  ngx_atp_id_str(&call->id));

    ngx_atp_question_begin(call, &call->id, "output", deadline);
    ngx_atp_record_end(turn);
}


static int64_t
ngx_atp_question_deadline(ngx_atp_turn_t *turn, ngx_msec_t timeout)
{
    return ngx_atp_now()
           + (timeout ? (int64_t) timeout
                      : turn->terms.grant.wait_time);
}


static void
ngx_atp_question_id(ngx_atp_id_t *id, ngx_atp_turn_t *turn, const char *prefix)
{
    ngx_atp_id_numbered(id, prefix, ngx_atp_id_ulid(&turn->id),
                        turn->state.nquestions + 1);
}


static ngx_atp_buf_t *
ngx_atp_question_begin(ngx_atp_call_t *call, ngx_atp_id_t *id, const char *asks,
    int64_t deadline)
{
    ngx_atp_buf_t  *record;

    call->not_before = 0;

    record = ngx_atp_record_begin(call->agent, "question");

    ngx_atp_json_write(record, ",'call':%i,'id':%Q,'asks':%q,'at':%L,"
                       "'deadline':%L", call->position, ngx_atp_id_str(id),
                       asks, ngx_atp_now(), deadline);

    return record;
}


static void
ngx_atp_question_end(ngx_atp_call_t *call)
{
    ngx_atp_turn_t  *turn = call->agent->turn;

    ngx_atp_record_end(turn);

    if (!turn->terms.request.interactive
        || (turn->terms.request.no_forms
            && !ngx_atp_text_is(ngx_atp_json_text(call->state.question, "asks"),
                                "approval")))
    {
        ngx_atp_question_decide(call, "{\"action\":\"decline\","
                                "\"unattended\":true,\"reason\":"
                                "\"Nobody is there to ask in this turn.\"}");
    }
}


void
ngx_atp_question_watch(ngx_atp_call_t *call)
{
    u_char             entry[128];
    int64_t            deadline;
    ngx_atp_turn_t    *turn;
    ngx_atp_letter_t   letter = { 0 };

    turn = call->agent->turn;

    if (ngx_atp_json_flag(call->state.question, "held", 0)) {

        /* the run that waited for the answer was lost with its worker */

        if (call->run == NULL) {
            ngx_atp_question_withdraw(call);
            return;
        }

        ngx_atp_turn_stay(turn);
    }

    deadline = ngx_atp_json_integer(call->state.question, "deadline", 0);

    if (ngx_atp_now() < deadline) {
        ngx_atp_turn_due(turn, deadline);
        return;
    }

    if (ngx_atp_now() >= call->not_before) {
        call->not_before = ngx_atp_now() + NGX_ATP_EXPIRY_PAUSE;

        letter.chat = turn->lease.chat;
        letter.turn = turn->id;
        letter.request = *ngx_atp_json_text(call->state.question, "id");
        letter.expires = 1;

        letter.entry.data = entry;
        letter.entry.len = ngx_snprintf(entry, sizeof(entry),
                                        "{\"kind\":\"answer\",\"id\":\"%V\","
                                        "\"action\":\"expire\"}",
                                        &letter.request)
                           - entry;

        ngx_atp_inbox_send(&letter);
    }

    ngx_atp_turn_stay(turn);
    ngx_atp_turn_due(turn, call->not_before);
}


void
ngx_atp_question_answer(ngx_atp_turn_t *turn, ngx_atp_json_t *entry)
{
    ngx_str_t        *id, *asks;
    ngx_uint_t        i, n;
    ngx_flag_t        shared;
    ngx_atp_call_t   *call;
    ngx_atp_agent_t  *agent;

    id = ngx_atp_json_text(entry, "id");

    for (n = 0; n < turn->state.agents.nelts; n++) {
        agent = ngx_atp_turn_agent(turn, n);

        for (i = 0; i < agent->state.ncalls; i++) {
            call = &agent->state.calls[i];

            if (call->state.question
                && ngx_atp_text_equal(ngx_atp_json_text(call->state.question,
                                                        "id"),
                                      id))
            {
                asks = ngx_atp_question_asks(call);

                shared = ngx_atp_question_is_for_access(asks)
                         && ngx_atp_text_is(ngx_atp_json_text(entry, "action"),
                                            "accept");

                ngx_atp_question_close(call, entry);

                if (shared) {
                    ngx_atp_question_share(call, asks);
                }

                return;
            }
        }
    }
}


/*
 * The answer also serves the other calls that wait for this source's settings,
 * or for a sign-in there.  One that needs more asks again.
 */

static void
ngx_atp_question_share(ngx_atp_call_t *answered, const ngx_str_t *asks)
{
    ngx_str_t        *source;
    ngx_uint_t        i, n;
    ngx_atp_call_t   *call;
    ngx_atp_turn_t   *turn;
    ngx_atp_agent_t  *agent;

    turn = answered->agent->turn;
    source = ngx_atp_json_text(answered->target, "source");

    for (n = 0; n < turn->state.agents.nelts; n++) {
        agent = ngx_atp_turn_agent(turn, n);

        for (i = 0; i < agent->state.ncalls; i++) {
            call = &agent->state.calls[i];

            if (ngx_atp_text_equal(ngx_atp_question_asks(call), asks)
                && ngx_atp_text_equal(ngx_atp_json_text(call->target, "source"),
                                      source))
            {
                ngx_atp_question_decide(call, "{\"action\":\"accept\"}");
            }
        }
    }
}


void
ngx_atp_question_withdraw(ngx_atp_call_t *call)
{
    ngx_atp_question_decide(call, "{\"action\":\"expire\"}");
}


static void
ngx_atp_question_decide(ngx_atp_call_t *call, const char *answer)
{
    ngx_str_t        text;
    ngx_atp_turn_t  *turn;

    turn = call->agent->turn;

    if (call->state.question == NULL) {
        return;
    }

    ngx_atp_write(turn, NGX_ATP_WRITE_REQUEST_CLOSED, "%V",
                  ngx_atp_json_text(call->state.question, "id"));

    text.data = (u_char *) answer;
    text.len = ngx_strlen(answer);

    ngx_atp_question_close(call,
                           ngx_atp_json_parse(turn->pool, &text, 0, NULL));
}


static void
ngx_atp_question_close(ngx_atp_call_t *call, ngx_atp_json_t *answer)
{
    ngx_str_t        *id, *asks, *action;
    const char       *ext;
    ngx_atp_turn_t   *turn;
    ngx_atp_agent_t  *asker;

    turn = call->agent->turn;

    if (answer == NULL) {
        ngx_atp_turn_break(turn);
        return;
    }

    id = ngx_atp_json_text(call->state.question, "id");
    asks = ngx_atp_json_text(call->state.question, "asks");
    action = ngx_atp_json_text(answer, "action");

    ext = ngx_atp_json_flag(answer, "unattended", 0) ? "\t{\"unattended\":true}"
                                                     : "";

    if (ngx_atp_text_is(asks, "output")) {
        /* agent.tool.result announces it */

    } else if (!ngx_atp_text_is(asks, "approval")) {
        ngx_atp_emit(call->agent, "input.resolved",
                     "{'request_id':%Q,'action':%Q}%s", id, action, ext);

    } else if (ngx_atp_text_is(action, "expire")) {

        /* an escalation's approval was asked for by the orchestrator */

        asker = ngx_atp_json_flag(call->state.question, "gate", 0) ? call->agent
                                                                   : turn->root;

        ngx_atp_emit(asker, "approval.expire", "{'approval_id':%Q}", id);

    } else {
        ngx_atp_emit_turn(turn, "approval.response",
                          "{'approval_id':%Q,'approve':%b,'reason':%Q}%s", id,
                          ngx_atp_text_is(action, "accept"),
                          ngx_atp_json_text(answer, "reason"), ext);
    }

    if (ngx_atp_text_is(asks, "approval")) {
        ngx_atp_call_audit_approval(call, answer);
    }

    if (ngx_atp_question_is_for_access(asks)) {
        turn->tools_version++;
    }

    ngx_atp_trace_question(call, action);

    ngx_atp_record(call->agent, "answer", ",'call':%i,'at':%L,'answer':%J",
                   call->position, ngx_atp_now(), answer);
}
