
/*
 * Names and attributes follow OpenTelemetry's conventions for generative AI,
 * version 1.41.0.  Those that begin with "atp." are our own.
 */


#include "turn/ngx_atp_trace.h"
#include "codec/ngx_atp_sigv4.h"
#include "net/otlp/ngx_atp_span.h"
#include "turn/agent/ngx_atp_agent.h"
#include "turn/ngx_atp_state.h"


/* where the fields of a traceparent begin, and its length */
#define NGX_ATP_TRACE_ID_AT      3
#define NGX_ATP_TRACE_PARENT_AT  36
#define NGX_ATP_TRACE_FLAGS_AT   53
#define NGX_ATP_TRACEPARENT_LEN  55

/* a wait for nothing but Redis's reply takes less, and is not worth a span */
#define NGX_ATP_TRACE_MIN_WAIT   20


typedef enum {
    NGX_ATP_SPAN_OF_TURN = 1,
    NGX_ATP_SPAN_OF_AGENT,
    NGX_ATP_SPAN_OF_ATTEMPT,
    NGX_ATP_SPAN_OF_CALL,
    NGX_ATP_SPAN_OF_WAIT
} ngx_atp_span_of_e;


struct ngx_atp_trace_s {
    ngx_str_t   id;
    uint64_t    parent;     /* the sender's span, or 0 */
    uint64_t    seed;       /* of the spans' ids */
    u_char      digits[NGX_ATP_TRACE_ID_LEN];
};


/* the bytes of a hash of the turn's id */

typedef struct {
    u_char      trace_id[NGX_ATP_TRACE_ID_LEN / 2];
    u_char      seed[8];
    u_char      lot[8];     /* for sampling */
} ngx_atp_trace_hash_t;


static uint64_t ngx_atp_trace_number(const u_char *bytes);
static uint64_t ngx_atp_trace_hex(u_char *digits);
static uint64_t ngx_atp_trace_span_id(ngx_atp_turn_t *turn,
    ngx_atp_span_of_e owner, uint64_t number);
static void ngx_atp_trace_set_parent(ngx_atp_turn_t *turn, ngx_pool_t *pool,
    uint64_t span_id, ngx_str_t *traceparent);
static ngx_atp_buf_t *ngx_atp_trace_begin(ngx_atp_turn_t *turn,
    ngx_atp_span_t *span);
static void ngx_atp_trace_delay(ngx_atp_turn_t *turn, uint64_t parent,
    const char *what, int64_t since);
static ngx_atp_buf_t *ngx_atp_trace_begin_wait(ngx_atp_turn_t *turn,
    uint64_t parent, const ngx_str_t *what, int64_t since);
static ngx_atp_buf_t *ngx_atp_trace_begin_attempt(ngx_atp_agent_t *agent,
    ngx_uint_t number, ngx_atp_model_conf_t *model, int64_t started);
static void ngx_atp_trace_server(ngx_atp_buf_t *out, const ngx_str_t *peer);
static const char *ngx_atp_trace_finish_reason(const ngx_atp_answer_t *answer);
static const char *ngx_atp_trace_provider(ngx_atp_model_conf_t *model);
static void ngx_atp_trace_usage(ngx_atp_buf_t *out, int64_t input,
    int64_t output);
static const char *ngx_atp_trace_error(ngx_atp_agent_t *agent);


static const struct {
    char        *in_url;
    const char  *name;
} ngx_atp_trace_providers[] = {
    { "://bedrock-", "aws.bedrock" },
    { "aiplatform.", "gcp.vertex_ai" },
    { "generativelanguage.googleapis.com", "gcp.gemini" },
    { ".azure.com", "azure.ai.openai" },
    { NULL, NULL }
};


#define ngx_atp_trace_turn_span(turn)                                         \
    ngx_atp_trace_span_id(turn, NGX_ATP_SPAN_OF_TURN, 0)

#define ngx_atp_trace_agent_span(agent)                                       \
    ngx_atp_trace_span_id((agent)->turn, NGX_ATP_SPAN_OF_AGENT, (agent)->number)

#define ngx_atp_trace_call_span(call)                                         \
    ngx_atp_trace_span_id((call)->agent->turn, NGX_ATP_SPAN_OF_CALL,          \
                          (call)->number)


void
ngx_atp_trace_open(ngx_atp_turn_t *turn)
{
    u_char                *sent;
    ngx_flag_t             sampled;
    ngx_atp_trace_t       *trace;
    ngx_atp_trace_hash_t   hash;

    if (ngx_atp_main_conf->otel == NULL
        || ngx_atp_sha256((u_char *) &hash, ngx_atp_id_str(&turn->id))
           != NGX_OK)
    {
        return;
    }

    /* the sender has decided already, in the lowest bit of its flags */

    if (turn->terms.traceparent.len == NGX_ATP_TRACEPARENT_LEN) {
        sent = turn->terms.traceparent.data;
        sampled = ngx_hextoi(sent + NGX_ATP_TRACE_FLAGS_AT, 2) & 1;

    } else {
        sent = NULL;
        sampled = ngx_atp_trace_number(hash.lot) % NGX_ATP_OTLP_ALL
                  < (uint64_t) ngx_atp_main_conf->otel->sample;
    }

    trace = sampled ? ngx_pcalloc(turn->pool, sizeof(ngx_atp_trace_t)) : NULL;
    if (trace == NULL) {
        return;
    }

    trace->id.data = trace->digits;
    trace->id.len = NGX_ATP_TRACE_ID_LEN;
    trace->seed = ngx_atp_trace_number(hash.seed);

    if (sent) {
        ngx_memcpy(trace->digits, sent + NGX_ATP_TRACE_ID_AT, trace->id.len);
        trace->parent = ngx_atp_trace_hex(sent + NGX_ATP_TRACE_PARENT_AT);

    } else {
        ngx_hex_dump(trace->digits, hash.trace_id, sizeof(hash.trace_id));
    }

    turn->trace = trace;

    ngx_atp_trace_set_parent(turn, turn->pool, ngx_atp_trace_turn_span(turn),
                             &turn->caller.traceparent);
}


/* of eight bytes, alike on every machine of a fleet */

static uint64_t
ngx_atp_trace_number(const u_char *bytes)
{
    uint64_t    number;
    ngx_uint_t  i;

    number = 0;

    for (i = 0; i < sizeof(uint64_t); i++) {
        number = number << 8 | bytes[i];
    }

    return number;
}


/* a span's id is too large for one ngx_hextoi() */

static uint64_t
ngx_atp_trace_hex(u_char *digits)
{
    uint64_t    number;
    ngx_uint_t  i;

    number = 0;

    for (i = 0; i < NGX_ATP_SPAN_ID_LEN; i++) {
        number = number << 4 | (uint64_t) ngx_hextoi(&digits[i], 1);
    }

    return number;
}


/* an odd factor spreads the ids out, and keeps different ones different */

static uint64_t
ngx_atp_trace_span_id(ngx_atp_turn_t *turn, ngx_atp_span_of_e owner,
    uint64_t number)
{
    return turn->trace->seed + (number << 3 | owner) * 0x9e3779b97f4a7c15;
}


ngx_str_t *
ngx_atp_trace_id(ngx_atp_turn_t *turn)
{
    return turn->trace ? &turn->trace->id : NULL;
}


static void
ngx_atp_trace_set_parent(ngx_atp_turn_t *turn, ngx_pool_t *pool,
    uint64_t span_id, ngx_str_t *traceparent)
{
    u_char  *text;

    text = ngx_pnalloc(pool, NGX_ATP_TRACEPARENT_LEN + 1);

    if (text) {
        ngx_sprintf(text, "00-%V-%016xL-01%Z", &turn->trace->id, span_id);

        traceparent->data = text;
        traceparent->len = NGX_ATP_TRACEPARENT_LEN;
    }
}


void
ngx_atp_trace_attempt_begins(ngx_atp_query_t *query)
{
    ngx_atp_turn_t     *turn;
    ngx_atp_attempt_t  *attempt;

    turn = query->agent->turn;
    attempt = query->attempt;

    if (turn->trace == NULL) {
        return;
    }

    ngx_atp_trace_wait(query->agent, query->retrying ? "retry" : "room",
                       query->waiting_since);

    attempt->caller = turn->caller;
    attempt->http.caller = &attempt->caller;

    ngx_atp_trace_set_parent(turn, attempt->pool,
                             ngx_atp_trace_span_id(turn,
                                                   NGX_ATP_SPAN_OF_ATTEMPT,
                                                   query->number),
                             &attempt->caller.traceparent);
}


void
ngx_atp_trace_run_begins(ngx_atp_call_t *call)
{
    ngx_atp_turn_t  *turn = call->agent->turn;

    if (turn->trace == NULL) {
        return;
    }

    /* a call that is repeated has spent that time in its earlier run */

    if (!call->repeated) {
        ngx_atp_trace_delay(turn, ngx_atp_trace_call_span(call), "room",
                            ngx_max(call->state.started, call->state.answered));
    }

    ngx_atp_trace_set_parent(turn, call->run->pool,
                             ngx_atp_trace_call_span(call),
                             &call->run->traceparent);
}


static ngx_atp_buf_t *
ngx_atp_trace_begin(ngx_atp_turn_t *turn, ngx_atp_span_t *span)
{
    ngx_atp_buf_t  *out;

    span->trace_id = turn->trace->id;
    span->trace_state = turn->terms.tracestate;

    /* a worker that did not trace has left no time in the journal */

    if (span->started <= 0) {
        span->started = ngx_atp_now();
    }

    out = ngx_atp_span_begin(span);

    if (out) {
        ngx_atp_span_word(out, "gen_ai.operation.name", span->operation);
        ngx_atp_span_text(out, "gen_ai.conversation.id", &turn->caller.chat_id);
    }

    return out;
}


void
ngx_atp_trace_queue(ngx_atp_turn_t *turn)
{
    if (turn->trace) {
        ngx_atp_trace_delay(turn, ngx_atp_trace_turn_span(turn), "queue",
                            ngx_atp_json_integer(turn->record, "started", 0));
    }
}


void
ngx_atp_trace_wait(ngx_atp_agent_t *agent, const char *what, int64_t since)
{
    if (agent->turn->trace) {
        ngx_atp_trace_delay(agent->turn, ngx_atp_trace_agent_span(agent), what,
                            since);
    }
}


static void
ngx_atp_trace_delay(ngx_atp_turn_t *turn, uint64_t parent, const char *what,
    int64_t since)
{
    ngx_str_t       subject;
    ngx_atp_buf_t  *out;

    if (ngx_atp_now() - since < NGX_ATP_TRACE_MIN_WAIT) {
        return;
    }

    subject.data = (u_char *) what;
    subject.len = ngx_strlen(what);

    out = ngx_atp_trace_begin_wait(turn, parent, &subject, since);

    if (out) {
        ngx_atp_span_end(out, NULL);
    }
}


void
ngx_atp_trace_question(ngx_atp_call_t *call, const ngx_str_t *action)
{
    ngx_atp_buf_t   *out;
    ngx_atp_json_t  *question;

    if (call->agent->turn->trace == NULL) {
        return;
    }

    question = call->state.question;

    out = ngx_atp_trace_begin_wait(call->agent->turn,
                                   ngx_atp_trace_call_span(call),
                                   ngx_atp_json_text(question, "asks"),
                                   ngx_atp_json_integer(question, "at", 0));
    if (out) {
        ngx_atp_span_text(out, "atp.answer", action);
        ngx_atp_span_end(out, NULL);
    }
}


/* a wait is no span's parent, so no other worker need know its id */

static ngx_atp_buf_t *
ngx_atp_trace_begin_wait(ngx_atp_turn_t *turn, uint64_t parent,
    const ngx_str_t *what, int64_t since)
{
    ngx_atp_span_t  span = { .operation = "wait" };

    if (since <= 0) {
        return NULL;
    }

    span.trace_id = turn->trace->id;
    span.trace_state = turn->terms.tracestate;
    span.id = ngx_atp_trace_span_id(turn, NGX_ATP_SPAN_OF_WAIT,
                                    (uint64_t) since << 31 ^ ngx_random());
    span.parent = parent;
    span.subject = what;
    span.started = since;

    return ngx_atp_span_begin(&span);
}


void
ngx_atp_trace_attempt(ngx_atp_query_t *query, const ngx_atp_tokens_t *tokens)
{
    int64_t             cap;
    const char         *error;
    ngx_atp_buf_t      *out;
    ngx_atp_attempt_t  *attempt;

    if (query->agent->turn->trace == NULL) {
        return;
    }

    attempt = query->attempt;

    out = ngx_atp_trace_begin_attempt(query->agent, query->number, query->model,
                                      ngx_atp_now() - (ngx_msec_int_t)
                                          (ngx_current_msec - attempt->sent));
    if (out == NULL) {
        return;
    }

    ngx_atp_trace_server(out, &attempt->http.peer);
    ngx_atp_trace_usage(out, tokens->input, tokens->output);

    if (tokens->cached) {
        ngx_atp_span_number(out, "gen_ai.usage.cache_read.input_tokens",
                            tokens->cached);
    }

    if (tokens->written) {
        ngx_atp_span_number(out, "gen_ai.usage.cache_creation.input_tokens",
                            tokens->written);
    }

    cap = ngx_atp_model_output_cap(&attempt->dialect);

    if (cap) {
        ngx_atp_span_number(out, "gen_ai.request.max_tokens", cap);
    }

    if (attempt->first_output) {
        ngx_atp_span_seconds(out, "gen_ai.response.time_to_first_chunk",
                             (ngx_msec_int_t) (attempt->first_output
                                               - attempt->sent));
    }

    ngx_atp_span_word(out, "atp.purpose", query->step ? "step"
                                          : query->trial ? "trial" : "other");

    error = NULL;

    if (attempt->stopped) {
        error = "stopped";

    } else if (query->failure) {
        error = ngx_atp_failure_code(query->failure);

    } else {
        ngx_atp_span_list(out, "gen_ai.response.finish_reasons",
                          ngx_atp_trace_finish_reason(&attempt->answer));
    }

    ngx_atp_span_end(out, error);
}


void
ngx_atp_trace_lost_attempt(ngx_atp_turn_t *turn, const ngx_atp_json_t *record)
{
    ngx_atp_buf_t         *out;
    ngx_atp_agent_t       *agent;
    ngx_atp_model_conf_t  *model;

    model = ngx_atp_main_conf_find(&ngx_atp_main_conf->models,
                                   ngx_atp_json_text(record, "model"));

    if (turn->trace == NULL || model == NULL) {
        return;
    }

    agent = ngx_atp_turn_agent(turn, ngx_atp_json_integer(record, "agent", 0));

    out = ngx_atp_trace_begin_attempt(agent,
                                      ngx_atp_json_integer(record, "number", 0),
                                      model,
                                      ngx_atp_json_integer(record, "at", 0));
    if (out) {
        ngx_atp_span_end(out, "worker_lost");
    }
}


static ngx_atp_buf_t *
ngx_atp_trace_begin_attempt(ngx_atp_agent_t *agent, ngx_uint_t number,
    ngx_atp_model_conf_t *model, int64_t started)
{
    ngx_atp_buf_t   *out;
    ngx_atp_span_t   span = { .operation = "chat", .client = 1 };

    span.id = ngx_atp_trace_span_id(agent->turn, NGX_ATP_SPAN_OF_ATTEMPT,
                                    number);
    span.parent = ngx_atp_trace_agent_span(agent);
    span.subject = &model->dialect.model;
    span.started = started;

    out = ngx_atp_trace_begin(agent->turn, &span);

    if (out) {
        ngx_atp_span_word(out, "gen_ai.provider.name",
                          ngx_atp_trace_provider(model));
        ngx_atp_span_text(out, "gen_ai.request.model", &model->dialect.model);
        ngx_atp_span_text(out, "atp.model", &model->name);
    }

    return out;
}


static void
ngx_atp_trace_server(ngx_atp_buf_t *out, const ngx_str_t *peer)
{
    size_t     start;
    ngx_int_t  port;
    ngx_str_t  address;

    for (start = peer->len; start && peer->data[start - 1] != ':'; start--) {
        /* void */
    }

    address = *peer;
    port = ngx_atoi(peer->data + start, peer->len - start);

    if (start && port != NGX_ERROR) {
        address.len = start - 1;
        ngx_atp_span_number(out, "server.port", port);
    }

    ngx_atp_span_text(out, "server.address", &address);
}


static const char *
ngx_atp_trace_finish_reason(const ngx_atp_answer_t *answer)
{
    if (answer->filtered) {
        return "content_filter";
    }

    if (answer->cut) {
        return "length";
    }

    return answer->calls && answer->calls->nelts ? "tool_call" : "stop";
}


/* a server that is not known goes by the format that it speaks */

static const char *
ngx_atp_trace_provider(ngx_atp_model_conf_t *model)
{
    ngx_str_t   *url;
    ngx_uint_t   i;

    static ngx_str_t  anthropic = ngx_string("anthropic");

    url = &model->endpoint.url;

    for (i = 0; ngx_atp_trace_providers[i].name; i++) {
        if (ngx_strnstr(url->data, ngx_atp_trace_providers[i].in_url, url->len))
        {
            return ngx_atp_trace_providers[i].name;
        }
    }

    if (model->dialect.protocol == ngx_atp_model_protocol(&anthropic)) {
        return "anthropic";
    }

    return "openai";
}


static void
ngx_atp_trace_usage(ngx_atp_buf_t *out, int64_t input, int64_t output)
{
    ngx_atp_span_number(out, "gen_ai.usage.input_tokens", input);
    ngx_atp_span_number(out, "gen_ai.usage.output_tokens", output);
}


void
ngx_atp_trace_call(ngx_atp_call_t *call, const char *outcome)
{
    ngx_str_t       *source;
    ngx_atp_buf_t   *out;
    ngx_atp_span_t   span = { .operation = "execute_tool" };

    static ngx_str_t  unknown = ngx_string("unknown");

    if (call->agent->turn->trace == NULL) {
        return;
    }

    span.id = ngx_atp_trace_call_span(call);
    span.parent = ngx_atp_trace_agent_span(call->agent);
    span.subject = ngx_atp_json_text(call->target, "title");
    span.started = call->state.started;

    source = ngx_atp_json_string(call->target, "source");

    /* the name in a faulty call may be any text that the model made up */

    if (source == NULL && ngx_atp_json_string(call->target, "fault")) {
        span.subject = &unknown;
    }

    out = ngx_atp_trace_begin(call->agent->turn, &span);
    if (out == NULL) {
        return;
    }

    ngx_atp_span_text(out, "gen_ai.tool.name", span.subject);
    ngx_atp_span_text(out, "gen_ai.tool.call.id", ngx_atp_id_str(&call->id));
    ngx_atp_span_word(out, "gen_ai.tool.type",
                      call->state.requested ? "function" : "extension");
    ngx_atp_span_text(out, "atp.source", source);

    ngx_atp_span_end(out, ngx_strcmp(outcome, "ok") == 0 ? NULL : outcome);
}


void
ngx_atp_trace_agent(ngx_atp_agent_t *agent)
{
    ngx_atp_id_t           id;
    ngx_atp_buf_t         *out;
    ngx_atp_turn_t        *turn;
    ngx_atp_span_t         span = { .operation = "invoke_agent" };
    ngx_atp_model_conf_t  *model;

    turn = agent->turn;

    if (turn->trace == NULL) {
        return;
    }

    span.id = ngx_atp_trace_agent_span(agent);
    span.subject = &agent->terms->name;
    span.started = agent->state.started;

    if (agent->parent) {
        span.parent = ngx_atp_trace_span_id(turn, NGX_ATP_SPAN_OF_CALL,
                                            agent->task_call);

    } else {
        span.parent = ngx_atp_trace_turn_span(turn);
    }

    out = ngx_atp_trace_begin(turn, &span);
    if (out == NULL) {
        return;
    }

    model = ngx_atp_main_conf_find(&ngx_atp_main_conf->models,
                                   ngx_atp_agent_last_model(agent));
    if (model) {
        ngx_atp_span_word(out, "gen_ai.provider.name",
                          ngx_atp_trace_provider(model));
    }

    ngx_atp_agent_id(agent, &id);

    ngx_atp_span_text(out, "gen_ai.agent.name", &agent->terms->name);
    ngx_atp_span_text(out, "gen_ai.agent.id", ngx_atp_id_str(&id));

    ngx_atp_trace_usage(out, agent->state.usage.input_tokens,
                        agent->state.usage.output_tokens);

    ngx_atp_span_end(out, ngx_atp_trace_error(agent));
}


void
ngx_atp_trace_turn(ngx_atp_turn_t *turn)
{
    ngx_atp_buf_t   *out;
    ngx_atp_span_t   span = { .operation = "invoke_workflow" };

    if (turn->trace == NULL) {
        return;
    }

    if (turn->root->state.started) {
        ngx_atp_trace_agent(turn->root);

    } else {
        ngx_atp_trace_queue(turn);
    }

    span.id = ngx_atp_trace_turn_span(turn);
    span.parent = turn->trace->parent;
    span.subject = &turn->root->terms->name;
    span.started = ngx_atp_json_integer(turn->record, "started", 0);

    out = ngx_atp_trace_begin(turn, &span);
    if (out == NULL) {
        return;
    }

    ngx_atp_span_text(out, "gen_ai.workflow.name", span.subject);
    ngx_atp_span_text(out, "user.id", &turn->caller.user_id);
    ngx_atp_span_text(out, "atp.turn.id", ngx_atp_id_str(&turn->id));
    ngx_atp_span_word(out, "atp.outcome",
                      ngx_atp_stats_outcomes[ngx_atp_turn_outcome(turn)]);

    ngx_atp_span_end(out, ngx_atp_trace_error(turn->root));
}


static const char *
ngx_atp_trace_error(ngx_atp_agent_t *agent)
{
    if (agent->state.failure == NULL || agent->turn->state.cancels) {
        return NULL;
    }

    return (char *) ngx_atp_json_text(agent->state.failure, "code")->data;
}
