
#include "turn/ngx_atp_inbox.h"
#include "store/chat/ngx_atp_inboxes.h"
#include "turn/admission/ngx_atp_rights.h"
#include "turn/agent/ngx_atp_agent.h"
#include "turn/call/ngx_atp_question.h"
#include "turn/ngx_atp_journal.h"
#include "turn/ngx_atp_lease.h"


static void ngx_atp_inbox_read(ngx_atp_turn_t *turn, ngx_atp_json_t *entry);
static void ngx_atp_inbox_steer(ngx_atp_turn_t *turn, ngx_atp_json_t *entry);
static void ngx_atp_inbox_occurrence(ngx_atp_turn_t *turn,
    ngx_atp_json_t *entry);
static void ngx_atp_inbox_queue(ngx_atp_turn_t *turn, ngx_atp_json_t *entry);
static void ngx_atp_inbox_sent(ngx_atp_op_t *op);


void
ngx_atp_inbox_take(ngx_atp_turn_t *turn, ngx_atp_op_t *op, ngx_uint_t from,
    ngx_uint_t to, int64_t number)
{
    ngx_atp_json_t  *entry;

    /* a renewal and a commit may both bring the same entries */

    for (from += turn->state.inbox_read - number;
         from < to && !turn->broken;
         from++)
    {
        entry = ngx_atp_op_json(op, from, turn->pool);

        if (entry == NULL) {
            ngx_atp_turn_break(turn);
            return;
        }

        ngx_atp_inbox_read(turn, entry);
    }
}


static void
ngx_atp_inbox_read(ngx_atp_turn_t *turn, ngx_atp_json_t *entry)
{
    ngx_str_t  *kind;

    kind = ngx_atp_json_text(entry, "kind");

    ngx_atp_record(turn->root, "inbox", ",'cancel':%b",
                   ngx_atp_text_is(kind, "cancel"));

    if (ngx_atp_text_is(kind, "steer")) {
        ngx_atp_inbox_steer(turn, entry);

    } else if (ngx_atp_text_is(kind, "answer")) {
        ngx_atp_question_answer(turn, entry);

    } else if (ngx_atp_text_is(kind, "wakeup")) {
        ngx_atp_inbox_occurrence(turn, entry);

    } else if (ngx_atp_text_is(kind, "queue")) {
        ngx_atp_inbox_queue(turn, entry);

    } else if (ngx_atp_text_is(kind, "standing")) {
        ngx_atp_rights_doubt(turn);

    } else if (ngx_atp_text_is(kind, "slot")
               && turn->slot == NGX_ATP_SLOT_QUEUED)
    {
        turn->slot = NGX_ATP_SLOT_UNKNOWN;
    }
}


static void
ngx_atp_inbox_steer(ngx_atp_turn_t *turn, ngx_atp_json_t *entry)
{
    ngx_str_t        *text, *target;
    ngx_uint_t        i;
    ngx_atp_id_t      id;
    ngx_atp_buf_t    *data;
    ngx_atp_agent_t  *agent, *meant, *reader;

    text = ngx_atp_json_text(entry, "text");
    target = ngx_atp_json_text(entry, "target");

    meant = turn->root;

    for (i = 1; i < turn->state.agents.nelts; i++) {
        agent = ngx_atp_turn_agent(turn, i);

        ngx_atp_agent_id(agent, &id);

        if (ngx_atp_text_equal(ngx_atp_id_str(&id), target)) {
            meant = agent;
        }
    }

    /* what is meant for a member that has ended goes to its parent */

    reader = meant;

    while (reader->parent && (reader->state.done || reader->state.failure)) {
        reader = reader->parent;
    }

    data = ngx_atp_emit_turn(turn, "turn.steered", "{'turn_id':%Q,'text':%Q",
                             ngx_atp_id_str(&turn->id), text);

    if (meant != turn->root) {
        ngx_atp_json_write(data, ",'target_agent_id':%Q", target);
    }

    ngx_atp_json_write(data, "}");

    ngx_atp_record(reader, "note",
                   ",'message':{'role':'user','text':%Q,'steer':true}", text);

    if (reader != meant) {
        ngx_atp_agent_tell_forwarded(meant, reader);
    }
}


static void
ngx_atp_inbox_occurrence(ngx_atp_turn_t *turn, ngx_atp_json_t *entry)
{
    ngx_atp_json_t  *data;

    data = ngx_atp_json_get(entry, "data");

    ngx_atp_emit_turn(turn, "chat.cron.wakeup", "%J", data);

    ngx_atp_record(turn->root, "note",
                   ",'message':{'role':'user','text':%Q,'occurrence':%Q}",
                   ngx_atp_json_text(entry, "text"),
                   ngx_atp_json_text(data, "occurrence_id"));
}


static void
ngx_atp_inbox_queue(ngx_atp_turn_t *turn, ngx_atp_json_t *entry)
{
    const char  *type = NGX_ATP_QUEUE_WITHDRAWN;

    if (ngx_atp_text_is(ngx_atp_json_text(entry, "change"), "added")) {
        type = NGX_ATP_QUEUE_ADDED;
    }

    ngx_atp_emit_turn(turn, type, "{'queued':%J}",
                      ngx_atp_json_get(entry, "queued"));
}


void
ngx_atp_inbox_send(ngx_atp_letter_t *letter)
{
    ngx_atp_op_t  *op;

    op = ngx_atp_op_detached(ngx_atp_inbox_sent, sizeof(ngx_atp_id_t));
    if (op == NULL) {
        return;
    }

    *(ngx_atp_id_t *) op->data = letter->chat;

    letter->limit = NGX_ATP_MAX_INBOX;

    ngx_atp_inbox_push(op, letter);
}


static void
ngx_atp_inbox_sent(ngx_atp_op_t *op)
{
    if (op->status == NGX_ATP_STORE_OK) {
        ngx_atp_inbox_pushed(op, op->data);
    }

    ngx_destroy_pool(op->pool);
}


void
ngx_atp_inbox_pushed(ngx_atp_op_t *op, const ngx_atp_id_t *chat)
{
    /* a worker that holds the turn has been told by the script */

    if (!ngx_atp_op_number(op, 0)) {
        ngx_atp_lease_wake(chat);
    }
}
