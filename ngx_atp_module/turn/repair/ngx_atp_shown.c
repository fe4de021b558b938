
#include "turn/repair/ngx_atp_shown.h"
#include "store/log/ngx_atp_log.h"
#include "turn/ngx_atp_journal.h"
#include "turn/ngx_atp_state.h"


#define NGX_ATP_SHOWN_BATCH  (48 * 1024)
#define NGX_ATP_SHOWN_PAUSE  50


struct ngx_atp_shown_reader_s {
    ngx_atp_agent_t  *agent;
    ngx_atp_op_t     *op;
    ngx_atp_buf_t     text;         /* all of the agent's, as a JSON string */
    int64_t           cursor;
    size_t            batch;
    int64_t           not_before;
};


static ngx_int_t ngx_atp_shown_create_reader(ngx_atp_agent_t *agent);
static void ngx_atp_shown_on_read(ngx_atp_op_t *op);
static void ngx_atp_shown_record_read(ngx_atp_shown_reader_t *reader);


void
ngx_atp_shown_keep(ngx_atp_query_t *query)
{
    ngx_str_t         shown;
    ngx_atp_agent_t  *agent;

    agent = query->agent;

    if (!ngx_atp_shown_stands(agent) || !agent->state.shown_unknown
        || !query->step || query->attempt == NULL || agent->turn->dropped)
    {
        return;
    }

    shown.data = query->attempt->deltas.text.buf.str.data;
    shown.len = query->attempt->deltas.text.shown;

    ngx_atp_record(agent, "shown", ",'text':%Q", &shown);
}


ngx_flag_t
ngx_atp_shown_ready(ngx_atp_agent_t *agent)
{
    ngx_atp_turn_t          *turn;
    ngx_atp_shown_reader_t  *reader;

    turn = agent->turn;

    if (!ngx_atp_shown_stands(agent) || !agent->state.shown_unknown
        || agent->query)
    {
        return 1;
    }

    if (agent->shown_reader == NULL
        && ngx_atp_shown_create_reader(agent) != NGX_OK)
    {
        ngx_atp_turn_break(turn);
        return 0;
    }

    reader = agent->shown_reader;

    if (turn->lease.seq && reader->cursor >= turn->lease.seq) {
        ngx_atp_shown_record_read(reader);
        return !turn->broken;
    }

    ngx_atp_turn_stay(turn);

    if (reader->op->pending) {
        return 0;
    }

    if (turn->lease.seq == 0 || ngx_atp_now() < reader->not_before) {
        ngx_atp_turn_due(turn, ngx_atp_now() + NGX_ATP_SHOWN_PAUSE);
        return 0;
    }

    ngx_atp_log_read(reader->op, &turn->user, &turn->lease.chat, reader->cursor,
                     turn->lease.seq, reader->batch);

    return 0;
}


static ngx_int_t
ngx_atp_shown_create_reader(ngx_atp_agent_t *agent)
{
    ngx_atp_turn_t          *turn;
    ngx_atp_shown_reader_t  *reader;

    turn = agent->turn;

    reader = ngx_pcalloc(turn->pool, sizeof(ngx_atp_shown_reader_t));
    if (reader == NULL) {
        return NGX_ERROR;
    }

    reader->op = ngx_atp_op_create(turn->pool, ngx_atp_shown_on_read, reader);
    if (reader->op == NULL) {
        return NGX_ERROR;
    }

    reader->agent = agent;
    reader->cursor = ngx_atp_json_integer(turn->record, "seq", 0);
    reader->batch = NGX_ATP_SHOWN_BATCH;

    ngx_atp_buf_init(&reader->text, turn->pool, 2 * NGX_ATP_MAX_TEXT);
    ngx_atp_json_write(&reader->text, "'");

    agent->shown_reader = reader;

    /* this changes nothing, but its commit tells where the log ends */

    ngx_atp_record(agent, "shown", "");

    return NGX_OK;
}


static void
ngx_atp_shown_on_read(ngx_atp_op_t *op)
{
    ngx_str_t                entries = ngx_null_string;
    ngx_atp_entry_t          entry;
    ngx_atp_shown_reader_t  *reader;

    reader = op->data;

    if (op->status == NGX_ATP_STORE_OK) {
        entries = ngx_atp_log_entries(op);
        reader->batch = ngx_atp_op_number(op, NGX_ATP_LOG_NEXT_SIZE)
                        + NGX_ATP_SHOWN_BATCH;

    } else if (op->status != NGX_ATP_STORE_UNAVAILABLE) {
        ngx_atp_turn_break(reader->agent->turn);
        return;
    }

    if (entries.len == 0) {
        reader->not_before = ngx_atp_now() + NGX_ATP_SHOWN_PAUSE;
    }

    while (ngx_atp_entry_next(&entries, &entry) == NGX_OK) {
        reader->cursor++;

        if (entry.agent == 0
            && ngx_atp_text_is(&entry.type, NGX_ATP_TEXT_DELTA))
        {
            ngx_atp_buf_add(&reader->text, &entry.data);
        }
    }

    ngx_atp_turn_changed(reader->agent->turn);
}


/* the deltas begin with the text of the steps that are finished */

static void
ngx_atp_shown_record_read(ngx_atp_shown_reader_t *reader)
{
    size_t            finished;
    ngx_str_t         shown;
    ngx_atp_json_t   *all;
    ngx_atp_agent_t  *agent;

    agent = reader->agent;
    agent->shown_reader = NULL;

    ngx_atp_json_write(&reader->text, "'");

    all = ngx_atp_json_parse(agent->turn->pool, &reader->text.str, 0, NULL);

    if (all == NULL || reader->text.failed) {
        ngx_atp_turn_break(agent->turn);
        return;
    }

    finished = agent->state.text.str.len;

    if (finished) {
        finished += sizeof(NGX_ATP_STEP_BREAK) - 1;
    }

    finished = ngx_min(finished, all->text.len);

    shown.data = all->text.data + finished;
    shown.len = all->text.len - finished;

    ngx_atp_record(agent, "shown", ",'text':%Q", &shown);
}
