
#include "turn/agent/ngx_atp_query.h"
#include "turn/agent/ngx_atp_agent.h"
#include "turn/context/ngx_atp_context.h"
#include "turn/agent/ngx_atp_hold.h"
#include "turn/context/ngx_atp_media.h"
#include "turn/context/ngx_atp_prompt.h"
#include "turn/agent/ngx_atp_query_footprint.h"
#include "turn/agent/ngx_atp_query_log.h"
#include "turn/agent/ngx_atp_retry.h"
#include "turn/ngx_atp_journal.h"
#include "turn/ngx_atp_meter.h"
#include "turn/ngx_atp_telemetry.h"
#include "turn/ngx_atp_trace.h"
#include "turn/repair/ngx_atp_misstep.h"
#include "turn/repair/ngx_atp_outage.h"
#include "turn/repair/ngx_atp_shown.h"
#include "turn/repair/ngx_atp_pdf_text.h"


/* after the end marker, for the body to end so that the connection is kept */
#define NGX_ATP_TAIL_TIME      250

#define NGX_ATP_RESERVE_PAUSE  200

/* more than any window, so that a wild count cannot overflow a cost */
#define NGX_ATP_MAX_TOKENS     100000000


static ngx_flag_t ngx_atp_query_may_fall_back(ngx_atp_agent_t *agent);
static void ngx_atp_query_fall_back(ngx_atp_query_t *query);
static ngx_uint_t ngx_atp_query_next_number(ngx_atp_turn_t *turn);
static void ngx_atp_query_timer(ngx_event_t *ev);
static void ngx_atp_query_reserve(ngx_atp_query_t *query);
static ngx_int_t ngx_atp_query_take_room(ngx_atp_query_t *query);
static void ngx_atp_query_room_granted(ngx_atp_ticket_t *ticket);
static void ngx_atp_query_reserved(ngx_atp_op_t *op);
static void ngx_atp_query_send(ngx_atp_query_t *query);
static ngx_int_t ngx_atp_query_prepare(ngx_atp_query_t *query);
static void ngx_atp_query_on_wait(ngx_atp_http_t *http);
static ngx_int_t ngx_atp_query_on_head(ngx_atp_http_t *http);
static ngx_int_t ngx_atp_query_on_early_data(ngx_atp_http_t *http,
    u_char *bytes, size_t len);
static ngx_int_t ngx_atp_query_on_data(ngx_atp_http_t *http, u_char *bytes,
    size_t len);
static ngx_int_t ngx_atp_query_on_text(ngx_atp_answer_t *answer,
    ngx_str_t *delta);
static ngx_int_t ngx_atp_query_on_reasoning(ngx_atp_answer_t *answer,
    ngx_str_t *delta);
static ngx_int_t ngx_atp_query_on_trial_output(ngx_atp_answer_t *answer,
    ngx_str_t *delta);
static void ngx_atp_query_on_done(ngx_atp_http_t *http);
static void ngx_atp_query_count(ngx_atp_query_t *query);
static void ngx_atp_query_recover(ngx_atp_query_t *query);
static ngx_flag_t ngx_atp_query_mend(ngx_atp_query_t *query);
static void ngx_atp_query_free_body(ngx_atp_query_t *query);
static void ngx_atp_query_end_attempt(ngx_atp_query_t *query);


ngx_atp_model_conf_t *
ngx_atp_query_model(ngx_atp_agent_t *agent, const ngx_str_t *name)
{
    ngx_atp_model_conf_t  *model;

    model = ngx_atp_main_conf_find(&ngx_atp_main_conf->models, name);

    while (model && model->fallback && ngx_atp_query_may_fall_back(agent)
           && ngx_atp_text_listed(&agent->turn->state.abandoned, &model->name))
    {
        model = model->fallback;
    }

    return model;
}


static ngx_flag_t
ngx_atp_query_may_fall_back(ngx_atp_agent_t *agent)
{
    return agent->parent
           || !agent->turn->terms.request.strict_model;
}


ngx_atp_query_t *
ngx_atp_query_create(ngx_atp_agent_t *agent, ngx_atp_model_conf_t *model,
    ngx_atp_query_handler_pt handler, void *data)
{
    ngx_pool_t       *pool;
    ngx_atp_query_t  *query;

    pool = ngx_create_pool(1024, ngx_cycle->log);
    if (pool == NULL) {
        ngx_atp_turn_break(agent->turn);
        return NULL;
    }

    query = ngx_pcalloc(pool, sizeof(ngx_atp_query_t));

    if (query == NULL
        || ngx_array_init(&query->failed_peers, pool, 2, sizeof(ngx_str_t))
           != NGX_OK)
    {
        ngx_destroy_pool(pool);
        ngx_atp_turn_break(agent->turn);
        return NULL;
    }

    query->pool = pool;
    query->agent = agent;
    query->model = model;
    query->handler = handler;
    query->data = data;

    query->timer.handler = ngx_atp_query_timer;
    query->timer.data = query;
    query->timer.log = ngx_cycle->log;

    ngx_atp_ticket_init(&query->connection, NGX_ATP_OUTBOUND,
                        ngx_atp_query_room_granted, query);
    ngx_atp_ticket_init(&query->memory, NGX_ATP_BODY_MEMORY,
                        ngx_atp_query_room_granted, query);

    ngx_queue_insert_tail(&agent->turn->queries, &query->queue);

    while (ngx_atp_query_may_fall_back(agent)
           && ngx_atp_outage_skip(query->model))
    {
        ngx_log_error(NGX_LOG_WARN, &agent->turn->log, 0,
                      "atp: model \"%V\" is down; going straight to \"%V\"",
                      &query->model->name, &query->model->fallback->name);

        ngx_atp_query_fall_back(query);
    }

    return query;
}


static void
ngx_atp_query_fall_back(ngx_atp_query_t *query)
{
    ngx_atp_record(query->agent, "fallback", ",'from':%Q", &query->model->name);

    query->model = ngx_atp_query_model(query->agent,
                                       &query->model->fallback->name);
    query->requests = 0;
    query->failed_peers.nelts = 0;
}


void
ngx_atp_query_compose(ngx_atp_query_t *query, const ngx_str_t *system,
    const char *fmt, ...)
{
    va_list           args;
    ngx_atp_buf_t     text;
    ngx_atp_json_t  **message;

    ngx_atp_buf_init(&text, query->pool, 64 * 1024 * 1024);
    ngx_atp_json_write(&text, "{'role':'user','text':'");

    va_start(args, fmt);
    ngx_atp_json_vwrite(&text, fmt, args);
    va_end(args);

    ngx_atp_json_write(&text, "'}");

    message = text.failed ? NULL : ngx_palloc(query->pool, sizeof(void *));

    if (message) {
        *message = ngx_atp_json_parse(query->pool, &text.str, 0, NULL);
    }

    if (message == NULL || *message == NULL) {
        ngx_atp_turn_break(query->agent->turn);
        return;
    }

    query->prompt.system = *system;
    query->prompt.messages = message;
    query->prompt.nmessages = 1;
}


void
ngx_atp_query_start(ngx_atp_query_t *query)
{
    query->estimate = ngx_atp_context_tokens(&query->prompt);
    query->waiting_since = ngx_atp_now();
    query->number = ngx_atp_query_next_number(query->agent->turn);

    ngx_atp_query_reserve(query);
}


static ngx_uint_t
ngx_atp_query_next_number(ngx_atp_turn_t *turn)
{
    turn->last_attempt = ngx_max(turn->last_attempt, turn->state.nattempts) + 1;

    return turn->last_attempt;
}


static void
ngx_atp_query_timer(ngx_event_t *ev)
{
    ngx_atp_query_t  *query = ev->data;

    if (query->failure) {
        query->handler(query);

    } else if (query->attempt) {
        ngx_atp_query_on_done(&query->attempt->http);

    } else {
        ngx_atp_query_reserve(query);
    }
}


static void
ngx_atp_query_reserve(ngx_atp_query_t *query)
{
    ngx_atp_turn_t  *turn = query->agent->turn;

    if (turn->broken
        || ngx_atp_pdf_text_find(query) != NGX_OK
        || ngx_atp_query_take_room(query) != NGX_OK
        || ngx_atp_media_load(query) != NGX_OK)
    {
        return;
    }

    if (!ngx_atp_meter_budgeted(turn)) {
        ngx_atp_query_send(query);
        return;
    }

    if (query->op == NULL) {
        query->op = ngx_atp_op_create(query->pool, ngx_atp_query_reserved,
                                      query);
        if (query->op == NULL) {
            ngx_atp_turn_break(turn);
            return;
        }
    }

    ngx_atp_hold_ask(query);
}


/* always in this order, so that no two queries wait for each other */

static ngx_int_t
ngx_atp_query_take_room(ngx_atp_query_t *query)
{
    size_t           text;
    ssize_t          files;
    ngx_int_t        rc;
    ngx_atp_turn_t  *turn;

    if (query->memory.held) {
        return NGX_OK;
    }

    turn = query->agent->turn;

    files = ngx_atp_media_size(query);

    if (files == NGX_ERROR) {
        ngx_atp_turn_break(turn);
        return NGX_ERROR;
    }

    /* a buffer may be twice as large as its content */

    text = 2 * NGX_ATP_BYTES_PER_TOKEN * query->estimate;

    rc = NGX_OK;

    if (!query->connection.held) {
        rc = ngx_atp_account_take(&query->connection, &turn->caller.user_id, 1);
    }

    if (rc == NGX_OK) {
        rc = ngx_atp_account_take(&query->memory, &turn->caller.user_id,
                                  text + files);
    }

    /* the next advance stops the turn's running time */

    if (rc == NGX_AGAIN) {
        ngx_atp_turn_changed(turn);
    }

    return rc;
}


static void
ngx_atp_query_room_granted(ngx_atp_ticket_t *ticket)
{
    ngx_atp_query_t  *query = ticket->data;

    ngx_atp_turn_changed(query->agent->turn);
    ngx_atp_query_reserve(query);
}


static void
ngx_atp_query_reserved(ngx_atp_op_t *op)
{
    ngx_atp_query_t  *query = op->data;

    switch (op->status) {

    case NGX_ATP_STORE_OK:
        ngx_atp_hold_granted(query);
        ngx_atp_query_send(query);
        break;

    case NGX_ATP_STORE_FULL:
        ngx_log_error(NGX_LOG_INFO, &query->agent->turn->log, 0,
                      "atp: budget \"%V\" is spent; model \"%V\" is not "
                      "asked", ngx_atp_op_value(op, 0), &query->model->name);

        query->failure = NGX_ATP_FAILURE_BUDGET_SPENT;
        query->handler(query);
        break;

    default:
        ngx_add_timer(&query->timer, NGX_ATP_RESERVE_PAUSE
                                     + ngx_random() % NGX_ATP_RESERVE_PAUSE);
    }
}


static void
ngx_atp_query_send(ngx_atp_query_t *query)
{
    if (ngx_atp_query_prepare(query) != NGX_OK
        || ngx_atp_http_start(&query->attempt->http) != NGX_OK)
    {
        ngx_log_error(NGX_LOG_ERR, &query->agent->turn->log, 0,
                      "atp: the request to model \"%V\" could not be made, for "
                      "its size, a header or lack of memory; not asking "
                      "again", &query->model->name);

        ngx_atp_query_end_attempt(query);

        query->failure = NGX_ATP_FAILURE_INTERNAL;
        ngx_add_timer(&query->timer, 1);
        return;
    }

    query->requests++;
    query->attempt->open = 1;
    query->attempt->sent = ngx_current_msec;

    ngx_atp_meter_open(query->agent, query->number, query->model,
                       ngx_atp_media_likely_tokens(query), query->step);

    if (query->attempt->deltas.live) {
        ngx_atp_write(query->agent->turn, NGX_ATP_WRITE_TAIL, "");
    }
}


static ngx_int_t
ngx_atp_query_prepare(ngx_atp_query_t *query)
{
    ngx_pool_t               *pool;
    ngx_atp_turn_t           *turn;
    ngx_atp_http_t           *http;
    ngx_atp_attempt_t        *attempt;
    ngx_atp_model_request_t   request;

    turn = query->agent->turn;

    pool = ngx_create_pool(1024, ngx_cycle->log);
    if (pool == NULL) {
        return NGX_ERROR;
    }

    attempt = ngx_pcalloc(pool, sizeof(ngx_atp_attempt_t));
    if (attempt == NULL) {
        ngx_destroy_pool(pool);
        return NGX_ERROR;
    }

    attempt->pool = pool;
    query->attempt = attempt;

    ngx_atp_ticket_init(&attempt->memory, NGX_ATP_BODY_MEMORY, NULL, NULL);

    ngx_atp_deltas_init(&attempt->deltas, query->agent, pool, &attempt->http,
                        query->step ? query->agent->state.text_size : 0,
                        query->step && turn->terms.request.stream);

    if (query->step) {
        ngx_atp_deltas_go_on(&attempt->deltas, &query->agent->state.shown);
    }

    attempt->dialect = query->model->dialect;

    if (query->cap) {
        attempt->dialect.max_output_tokens = query->cap;
    }

    attempt->answer.pool = pool;
    attempt->answer.dialect = &attempt->dialect;
    attempt->answer.prompt = &attempt->prompt;
    attempt->answer.lists_citations = query->step
                                  && query->agent->terms->result_schema == NULL;
    attempt->answer.on_text = ngx_atp_query_on_text;
    attempt->answer.on_reasoning = ngx_atp_query_on_reasoning;
    attempt->answer.data = attempt;

    if (query->trial) {
        attempt->answer.on_text = ngx_atp_query_on_trial_output;
        attempt->answer.on_reasoning = ngx_atp_query_on_trial_output;
    }

    attempt->body_pool = ngx_create_pool(4096, ngx_cycle->log);

    if (attempt->body_pool == NULL
        || ngx_atp_prompt_finish(query) != NGX_OK
        || ngx_atp_model_request(attempt->body_pool, &attempt->dialect,
                                 &attempt->prompt, &request)
           != NGX_OK)
    {
        return NGX_ERROR;
    }

    http = &attempt->http;

    http->pool = pool;
    http->log = &turn->log;
    http->endpoint = &query->model->endpoint;
    http->caller = &turn->caller;
    http->method = "POST";
    http->path = request.path;
    http->headers = request.headers;
    http->body = request.body;
    http->avoid_peers = &query->failed_peers;
    http->take = NGX_ATP_TAKE_NONE;
    http->trickles = 1;
    http->idempotent = 1;
    http->on_wait = ngx_atp_query_on_wait;
    http->on_head = ngx_atp_query_on_head;
    http->on_data = ngx_atp_query_on_early_data;
    http->on_done = ngx_atp_query_on_done;
    http->data = query;

    ngx_atp_trace_attempt_begins(query);

    return NGX_OK;
}


static void
ngx_atp_query_on_wait(ngx_atp_http_t *http)
{
    ngx_atp_query_t  *query = http->data;

    ngx_atp_turn_changed(query->agent->turn);
}


static ngx_int_t
ngx_atp_query_on_head(ngx_atp_http_t *http)
{
    ngx_atp_query_t  *query = http->data;

    if (ngx_atp_http_body_sent(http)) {
        ngx_atp_query_free_body(query);
    }

    return ngx_atp_answer_begin(&query->attempt->answer, http->status,
                                ngx_atp_http_header(http, "content-type"));
}


/* times the first output, and then leaves later data to the plain handler */

static ngx_int_t
ngx_atp_query_on_early_data(ngx_atp_http_t *http, u_char *bytes, size_t len)
{
    ngx_int_t         rc;
    ngx_atp_query_t  *query;

    query = http->data;

    rc = ngx_atp_query_on_data(http, bytes, len);

    if (query->attempt->answer.output_bytes) {
        query->attempt->first_output = ngx_current_msec;

        ngx_atp_stats_observe(&query->model->stats->first_token,
                              (ngx_msec_int_t) (ngx_current_msec
                                                - query->attempt->sent));

        http->on_data = ngx_atp_query_on_data;
    }

    return rc;
}


static ngx_int_t
ngx_atp_query_on_data(ngx_atp_http_t *http, u_char *bytes, size_t len)
{
    ngx_int_t         rc;
    ngx_atp_query_t  *query;

    query = http->data;

    ngx_atp_query_note_footprints(query);

    rc = ngx_atp_answer_feed(&query->attempt->answer, bytes, len);

    ngx_atp_account_grow(&query->attempt->memory, &http->caller->user_id,
                         ngx_atp_answer_memory(&query->attempt->answer));

    if (query->attempt->answer.provider_acted && query->step
        && !query->agent->state.acted)
    {
        ngx_atp_record(query->agent, "acted", "");
    }

    if (rc != NGX_DONE) {
        return rc;
    }

    if (!query->timer.timer_set) {
        ngx_add_timer(&query->timer, NGX_ATP_TAIL_TIME);
    }

    return NGX_OK;
}


static ngx_int_t
ngx_atp_query_on_text(ngx_atp_answer_t *answer, ngx_str_t *delta)
{
    ngx_atp_attempt_t  *attempt = answer->data;

    return ngx_atp_deltas_text(&attempt->deltas, delta);
}


static ngx_int_t
ngx_atp_query_on_reasoning(ngx_atp_answer_t *answer, ngx_str_t *delta)
{
    ngx_atp_attempt_t  *attempt = answer->data;

    return ngx_atp_deltas_reasoning(&attempt->deltas, delta);
}


static ngx_int_t
ngx_atp_query_on_trial_output(ngx_atp_answer_t *answer, ngx_str_t *delta)
{
    return NGX_DONE;
}


static void
ngx_atp_query_on_done(ngx_atp_http_t *http)
{
    ngx_atp_query_t   *query;
    ngx_atp_answer_t  *answer;

    query = http->data;
    answer = &query->attempt->answer;

    if (query->timer.timer_set) {
        ngx_del_timer(&query->timer);
    }

    if (ngx_atp_answer_finish(answer) != NGX_OK) {
        ngx_atp_turn_break(query->agent->turn);
        return;
    }

    query->failure = ngx_atp_retry_classify(http->result, answer->outcome);

    if (http->denied) {
        query->failure = NGX_ATP_FAILURE_UNAUTHORIZED;
    }

    if (query->trial && query->failure == NGX_ATP_FAILURE_EMPTY) {
        query->failure = NGX_ATP_FAILURE_NONE;
    }

    if (!query->failure && query->needs_output && answer->output_bytes == 0) {
        query->failure = NGX_ATP_FAILURE_EMPTY;
    }

    ngx_atp_telemetry_request(query->model, query->failure);

    if (query->failure) {
        ngx_atp_outage_postpone_check(query->model);

    } else {
        ngx_atp_deltas_end_text(&query->attempt->deltas);
        ngx_atp_misstep_part_reasoning(query);

        if (query->step) {
            query->failure = ngx_atp_misstep_judge(query);
        }
    }

    if (query->failure) {
        ngx_atp_query_count(query);
        ngx_atp_query_recover(query);
        return;
    }

    if (query->step) {
        ngx_atp_deltas_show(&query->attempt->deltas);
    }

    ngx_atp_query_count(query);

    query->handler(query);
}


static void
ngx_atp_query_count(ngx_atp_query_t *query)
{
    int64_t            heard, context;
    ngx_atp_http_t    *http;
    ngx_atp_answer_t  *answer;
    ngx_atp_tokens_t   tokens = { 0 };

    http = &query->attempt->http;
    answer = &query->attempt->answer;

    query->attempt->open = 0;

    /* no provider charges for a request that it refused or never saw */

    if (http->status < 300
        && !http->denied
        && query->failure != NGX_ATP_FAILURE_UNREACHABLE)
    {
        heard = ngx_atp_tokens_in(answer->output_bytes);

        tokens.input = answer->input_tokens > 0
                       ? answer->input_tokens
                       : ngx_atp_media_likely_tokens(query);

        /* a broken answer may have gone on after the provider's last count */

        tokens.output = answer->output_tokens;

        if (tokens.output <= 0 || query->failure) {
            tokens.output = ngx_max(tokens.output, heard);
        }

        tokens.input = ngx_min(tokens.input, NGX_ATP_MAX_TOKENS);
        tokens.output = ngx_min(tokens.output, NGX_ATP_MAX_TOKENS);
        tokens.cached = ngx_min(ngx_max(answer->cached_tokens, 0),
                                tokens.input);
        tokens.written = ngx_min(ngx_max(answer->written_tokens, 0),
                                 tokens.input - tokens.cached);
    }

    /* what a provider spent on a compaction is charged, but is not context */

    context = tokens.input + tokens.output;
    context -= ngx_min(ngx_max(answer->side_tokens, 0), context);

    query->counted = answer->input_tokens > 0 ? context : 0;

    ngx_atp_trace_attempt(query, &tokens);

    ngx_atp_meter_close(query->agent, query->number, query->model, &tokens,
                        query->step ? context
                                    : ngx_atp_agent_tokens(query->agent));
}


static void
ngx_atp_query_recover(ngx_atp_query_t *query)
{
    ngx_str_t          *peer;
    ngx_msec_t          pause, hint;
    ngx_atp_http_t     *http;
    ngx_atp_retry_e     next;
    ngx_atp_answer_t   *answer;
    ngx_atp_setback_t   setback;

    http = &query->attempt->http;
    answer = &query->attempt->answer;

    hint = ngx_atp_model_wait_hint(ngx_atp_http_header(http, "retry-after-ms"),
                                   ngx_atp_http_header(http, "retry-after"),
                                   ngx_time());

    setback.failure = query->failure;
    setback.wait_hint = ngx_max(hint, answer->wait_hint);
    setback.provider_acted = answer->provider_acted;
    setback.mended = ngx_atp_query_mend(query);
    setback.requests = query->requests;
    setback.finished = ngx_atp_misstep_finished(query);
    setback.model_down = ngx_atp_outage_avoidable(query->model);
    setback.may_fall_back = !query->trial
                            && ngx_atp_query_may_fall_back(query->agent);

    next = ngx_atp_retry_decide(query->model, &setback, ngx_random(), &pause);

    ngx_atp_query_log(query, next, pause);

    if (query->step && answer->output_bytes) {
        query->agent->broke_off = 1;
    }

    if (next == NGX_ATP_RETRY_GIVE_UP) {
        query->failure = ngx_atp_retry_verdict(query->earlier, query->failure);
        query->handler(query);
        return;
    }

    peer = ngx_array_push(&query->failed_peers);

    if (peer == NULL
        || ngx_atp_text_copy(query->pool, peer, &http->peer) != NGX_OK)
    {
        ngx_atp_turn_break(query->agent->turn);
        return;
    }

    ngx_atp_query_end_attempt(query);

    if (next == NGX_ATP_RETRY_FALLBACK) {
        query->earlier = ngx_atp_retry_verdict(query->earlier, query->failure);
        ngx_atp_query_fall_back(query);
    }

    if (query->step) {
        ngx_atp_misstep_advise(query);
        ngx_atp_agent_retract(query->agent,
                              ngx_atp_failure_code(query->failure),
                              query->model->retry_tries - query->requests,
                              pause);
    }

    query->failure = NGX_ATP_FAILURE_NONE;
    query->number = ngx_atp_query_next_number(query->agent->turn);
    query->waiting_since = ngx_atp_now();
    query->retrying = 1;

    ngx_add_timer(&query->timer, ngx_max(pause, 1));
}


/* removes what the provider refused in the request; returns whether it did */

static ngx_flag_t
ngx_atp_query_mend(ngx_atp_query_t *query)
{
    ngx_uint_t  i;

    /* the cap was our own addition, so its refusal uses up no try */

    if (ngx_atp_hold_cap_refused(query)) {
        query->requests--;
        return 1;
    }

    if (query->failure != NGX_ATP_FAILURE_ECHO_REFUSED) {
        return 0;
    }

    for (i = 0; i < query->prompt.nmessages; i++) {
        if (ngx_atp_json_get(query->prompt.messages[i], "echo")) {
            ngx_atp_record(query->agent, "stripped", ",'member':'echo'");
            return 1;
        }
    }

    return 0;
}


static void
ngx_atp_query_free_body(ngx_atp_query_t *query)
{
    if (query->attempt && query->attempt->body_pool) {
        ngx_destroy_pool(query->attempt->body_pool);
        query->attempt->body_pool = NULL;
    }

    ngx_atp_media_unload(query);
    ngx_atp_account_release(&query->memory);
}


static void
ngx_atp_query_end_attempt(ngx_atp_query_t *query)
{
    if (query->attempt) {
        ngx_atp_http_abort(&query->attempt->http);
    }

    ngx_atp_query_free_body(query);
    ngx_atp_account_release(&query->connection);

    if (query->attempt == NULL) {
        return;
    }

    ngx_atp_deltas_stop(&query->attempt->deltas);
    ngx_atp_shown_keep(query);

    ngx_atp_stats_add(query->model->stats->stopped, query->attempt->open);

    if (query->attempt->open && !query->agent->turn->dropped) {
        query->attempt->stopped = 1;
        query->failure = NGX_ATP_FAILURE_INTERRUPTED;
        ngx_atp_query_count(query);
    }

    ngx_atp_account_release(&query->attempt->memory);
    ngx_destroy_pool(query->attempt->pool);
    query->attempt = NULL;
}


void
ngx_atp_query_destroy(ngx_atp_query_t **owned)
{
    ngx_atp_query_t  *query = *owned;

    if (query == NULL) {
        return;
    }

    *owned = NULL;

    ngx_atp_query_end_attempt(query);

    if (query->timer.timer_set) {
        ngx_del_timer(&query->timer);
    }

    ngx_queue_remove(&query->queue);
    ngx_destroy_pool(query->pool);
}


void
ngx_atp_query_renew_holds(ngx_atp_turn_t *turn)
{
    ngx_queue_t      *q;
    ngx_atp_query_t  *query;

    for (q = ngx_queue_head(&turn->queries);
         q != ngx_queue_sentinel(&turn->queries);
         q = ngx_queue_next(q))
    {
        query = ngx_queue_data(q, ngx_atp_query_t, queue);

        if (query->attempt) {
            ngx_atp_meter_renew(turn, query->number);
        }
    }
}
