
#include "turn/ngx_atp_meter.h"
#include "store/ngx_atp_limits.h"
#include "turn/ngx_atp_journal.h"
#include "turn/ngx_atp_lease.h"
#include "turn/ngx_atp_telemetry.h"
#include "turn/ngx_atp_trace.h"


static int64_t ngx_atp_meter_cost(ngx_atp_model_conf_t *model,
    const ngx_atp_tokens_t *tokens);
static void ngx_atp_meter_attempt_id(ngx_atp_id_t *id, ngx_atp_turn_t *turn,
    ngx_uint_t number);
static void ngx_atp_meter_write_charge(ngx_atp_buf_t *out, ngx_atp_turn_t *turn,
    ngx_uint_t number, ngx_atp_model_conf_t *model,
    const ngx_atp_tokens_t *tokens);
static void ngx_atp_meter_charge(ngx_atp_turn_t *turn, ngx_uint_t number,
    ngx_atp_model_conf_t *model, const ngx_atp_tokens_t *tokens);


void
ngx_atp_usage_write(ngx_atp_buf_t *out, const ngx_atp_usage_t *usage,
    int64_t duration)
{
    ngx_atp_json_write(out, "{'input_tokens':%L,'output_tokens':%L,"
                       "'cost_usd':%$,'duration_ms':%L,'tool_calls':%L}",
                       usage->input_tokens, usage->output_tokens,
                       ngx_atp_usage_cost(usage), ngx_max(duration, 0),
                       usage->tool_calls);
}


void
ngx_atp_usage_store(ngx_atp_buf_t *out, const ngx_atp_usage_t *usage,
    int64_t duration)
{
    ngx_atp_json_write(out, "[%L,%L,%L,%L,%L,%L]", usage->input_tokens,
                       usage->output_tokens, usage->cost, usage->unpriced,
                       usage->tool_calls, duration);
}


int64_t
ngx_atp_usage_add_stored(ngx_atp_usage_t *usage, const ngx_atp_json_t *stored)
{
    int64_t     values[6];
    ngx_uint_t  i;

    for (i = 0; i < sizeof(values) / sizeof(int64_t); i++) {
        values[i] = ngx_atp_json_integer(ngx_atp_json_at(stored, i), NULL, 0);
    }

    usage->input_tokens += values[0];
    usage->output_tokens += values[1];
    usage->cost += values[2];
    usage->unpriced += values[3];
    usage->tool_calls += values[4];

    return values[5];
}


/* in billionths of a dollar, rounded up; -1 if the model has no price */

static int64_t
ngx_atp_meter_cost(ngx_atp_model_conf_t *model, const ngx_atp_tokens_t *tokens)
{
    if (tokens->input + tokens->output == 0) {
        return 0;
    }

    if (model == NULL || !model->priced) {
        return -1;
    }

    return ((tokens->input - tokens->cached - tokens->written)
            * model->input_price
            + tokens->cached * model->cached_price
            + tokens->written * model->cache_write_price
            + tokens->output * model->output_price + 999) / 1000;
}


static void
ngx_atp_meter_attempt_id(ngx_atp_id_t *id, ngx_atp_turn_t *turn,
    ngx_uint_t number)
{
    ngx_atp_id_numbered(id, "", ngx_atp_id_ulid(&turn->id), number);
}


void
ngx_atp_meter_write_budgets(ngx_atp_buf_t *out, const ngx_atp_json_t *budgets,
    int64_t time)
{
    u_char    month[sizeof("2000-01")];
    ngx_tm_t  tm;

    ngx_gmtime(time / 1000, &tm);
    ngx_snprintf(month, sizeof(month), "%4d-%02d%Z", tm.ngx_tm_year,
                 tm.ngx_tm_mon);

    ngx_atp_json_write(out, "%,'budgets':%J,'month':'%s'", budgets, month);
}


/* leaves the object open */

static void
ngx_atp_meter_write_charge(ngx_atp_buf_t *out, ngx_atp_turn_t *turn,
    ngx_uint_t number, ngx_atp_model_conf_t *model,
    const ngx_atp_tokens_t *tokens)
{
    int64_t       cost;
    ngx_atp_id_t  attempt;

    cost = ngx_atp_meter_cost(model, tokens);

    ngx_atp_meter_attempt_id(&attempt, turn, number);

    ngx_atp_json_write(out, "{'attempt':%Q,'tokens':%L,'cost':%L",
                       ngx_atp_id_str(&attempt), tokens->input + tokens->output,
                       ngx_max(cost, 0));
    ngx_atp_meter_write_budgets(out, turn->terms.grant.budgets,
                                ngx_atp_now());
}


void
ngx_atp_meter_reserve(ngx_atp_op_t *op, ngx_atp_turn_t *turn, ngx_uint_t number,
    ngx_atp_model_conf_t *model, int64_t input_tokens, int64_t output_tokens,
    int64_t spare)
{
    ngx_atp_buf_t     charge;
    ngx_atp_tokens_t  most;

    most.input = input_tokens;
    most.cached = 0;
    most.written = 0;
    most.output = output_tokens;

    /* at worst, all the input is written to the cache */

    if (model->cache_write_price > model->input_price) {
        most.written = input_tokens;
    }

    ngx_atp_buf_init(&charge, op->pool, NGX_ATP_MAX_TEXT);
    ngx_atp_meter_write_charge(&charge, turn, number, model, &most);
    ngx_atp_json_write(&charge, ",'spare':%L,'output_price':%L}", spare,
                       model->output_price);

    if (charge.failed) {
        ngx_atp_turn_break(turn);
        return;
    }

    ngx_atp_budget_reserve(op, &charge.str, ngx_atp_hold_time());
}


void
ngx_atp_meter_renew(ngx_atp_turn_t *turn, ngx_uint_t number)
{
    ngx_atp_id_t  attempt;

    if (ngx_atp_meter_budgeted(turn)) {
        ngx_atp_meter_attempt_id(&attempt, turn, number);
        ngx_atp_budget_renew(&attempt, ngx_atp_hold_time(), NULL);
    }
}


void
ngx_atp_meter_open(ngx_atp_agent_t *agent, ngx_uint_t number,
    ngx_atp_model_conf_t *model, int64_t input_tokens, ngx_flag_t step)
{
    ngx_atp_buf_t  *record;

    record = ngx_atp_record_begin(agent, "attempt");

    ngx_atp_json_write(record, ",'number':%i,'model':%Q,'input':%L,'step':%b",
                       number, &model->name, input_tokens, step);

    if (agent->turn->trace) {
        ngx_atp_json_write(record, ",'at':%L", ngx_atp_now());
    }

    ngx_atp_record_end(agent->turn);
}


void
ngx_atp_meter_close(ngx_atp_agent_t *agent, ngx_uint_t number,
    ngx_atp_model_conf_t *model, const ngx_atp_tokens_t *tokens,
    int64_t context_tokens)
{
    int64_t          cost;
    ngx_atp_buf_t   *data;
    ngx_atp_turn_t  *turn;

    turn = agent->turn;
    cost = ngx_atp_meter_cost(model, tokens);

    ngx_atp_telemetry_usage(model, tokens, cost);

    ngx_atp_record(agent, "usage",
                   ",'number':%i,'input':%L,'output':%L,'cost':%L", number,
                   tokens->input, tokens->output, cost);

    if (ngx_atp_meter_budgeted(turn)) {
        ngx_atp_meter_charge(turn, number, model, tokens);
    }

    if (tokens->input + tokens->output == 0) {
        return;
    }

    data = ngx_atp_emit(agent, "agent.usage",
                        "{'model':%Q,'input_tokens':%L,'output_tokens':%L,"
                        "'cost_usd':%$,'context_tokens':%L,'window_tokens':",
                        model ? &model->name : NULL, tokens->input,
                        tokens->output, cost, context_tokens);

    if (model && model->context_window) {
        ngx_atp_json_write(data, "%i}", model->context_window);

    } else {
        ngx_atp_json_write(data, "null}");
    }
}


static void
ngx_atp_meter_charge(ngx_atp_turn_t *turn, ngx_uint_t number,
    ngx_atp_model_conf_t *model, const ngx_atp_tokens_t *tokens)
{
    ngx_str_t       charge;
    ngx_atp_id_t    attempt;
    ngx_atp_buf_t  *entry;

    entry = ngx_atp_write(turn, NGX_ATP_WRITE_OUTBOX, "");

    ngx_atp_meter_write_charge(entry, turn, number, model, tokens);
    ngx_atp_json_write(entry, "}");

    if (ngx_atp_batch_failed(&turn->pending)) {
        return;
    }

    /*
     * The outbox may be delivered after the next request asks for its hold.
     * Until then, this attempt's hold stands for what it has used.
     */

    charge = ngx_atp_batch_last(&turn->pending);

    ngx_atp_meter_attempt_id(&attempt, turn, number);
    ngx_atp_budget_renew(&attempt, ngx_atp_hold_time(), &charge);
}


void
ngx_atp_meter_close_orphans(ngx_atp_turn_t *turn)
{
    ngx_atp_json_t    *attempt;
    ngx_atp_tokens_t   tokens = { 0 };

    while (turn->state.attempts.nelts && !turn->broken) {
        attempt = *(ngx_atp_json_t **) turn->state.attempts.elts;

        ngx_atp_trace_lost_attempt(turn, attempt);

        tokens.input = ngx_atp_json_integer(attempt, "input", 0);

        ngx_atp_meter_close(
            ngx_atp_turn_agent(turn, ngx_atp_json_integer(attempt, "agent", 0)),
            ngx_atp_json_integer(attempt, "number", 0),
            ngx_atp_main_conf_find(&ngx_atp_main_conf->models,
                                   ngx_atp_json_text(attempt, "model")),
            &tokens, tokens.input);
    }
}
