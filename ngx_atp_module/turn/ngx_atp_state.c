
#include "turn/ngx_atp_state.h"
#include "turn/context/ngx_atp_context.h"


typedef struct {
    const char  *kind;
    ngx_int_t  (*to_agent)(ngx_atp_agent_t *agent, ngx_atp_json_t *record);
    ngx_int_t  (*to_call)(ngx_atp_call_t *call, ngx_atp_json_t *record);
} ngx_atp_record_kind_t;


static ngx_atp_agent_t *ngx_atp_state_add_agent(ngx_atp_turn_t *turn,
    ngx_atp_agent_t *parent, ngx_uint_t definition);
static ngx_int_t ngx_atp_state_add_text(ngx_atp_agent_t *agent,
    ngx_str_t *text);
static ngx_int_t ngx_atp_state_add_model_usage(ngx_atp_turn_t *turn,
    const ngx_str_t *model, ngx_atp_json_t *record);
static void ngx_atp_state_add_usage(ngx_atp_usage_t *usage,
    ngx_atp_json_t *record);

static ngx_int_t ngx_atp_apply_begin(ngx_atp_agent_t *agent,
    ngx_atp_json_t *record);
static ngx_int_t ngx_atp_apply_inbox(ngx_atp_agent_t *agent,
    ngx_atp_json_t *record);
static ngx_int_t ngx_atp_apply_note(ngx_atp_agent_t *agent,
    ngx_atp_json_t *record);
static ngx_int_t ngx_atp_apply_notes_read(ngx_atp_agent_t *agent,
    ngx_atp_json_t *record);
static ngx_int_t ngx_atp_apply_attempt(ngx_atp_agent_t *agent,
    ngx_atp_json_t *record);
static ngx_int_t ngx_atp_apply_usage(ngx_atp_agent_t *agent,
    ngx_atp_json_t *record);
static ngx_int_t ngx_atp_apply_acted(ngx_atp_agent_t *agent,
    ngx_atp_json_t *record);
static ngx_int_t ngx_atp_apply_retracted(ngx_atp_agent_t *agent,
    ngx_atp_json_t *record);
static ngx_int_t ngx_atp_apply_shown(ngx_atp_agent_t *agent,
    ngx_atp_json_t *record);
static ngx_int_t ngx_atp_apply_fallback(ngx_atp_agent_t *agent,
    ngx_atp_json_t *record);
static ngx_int_t ngx_atp_apply_stripped(ngx_atp_agent_t *agent,
    ngx_atp_json_t *record);
static ngx_int_t ngx_atp_apply_withheld(ngx_atp_agent_t *agent,
    ngx_atp_json_t *record);
static ngx_int_t ngx_atp_apply_dropped(ngx_atp_agent_t *agent,
    ngx_atp_json_t *record);
static ngx_int_t ngx_atp_apply_prefaced(ngx_atp_agent_t *agent,
    ngx_atp_json_t *record);
static ngx_int_t ngx_atp_apply_step(ngx_atp_agent_t *agent,
    ngx_atp_json_t *record);
static ngx_int_t ngx_atp_apply_fragment(ngx_atp_agent_t *agent,
    ngx_atp_json_t *record);
static ngx_int_t ngx_atp_apply_compacted(ngx_atp_agent_t *agent,
    ngx_atp_json_t *record);
static ngx_int_t ngx_atp_apply_failure(ngx_atp_agent_t *agent,
    ngx_atp_json_t *record);
static ngx_int_t ngx_atp_apply_done(ngx_atp_agent_t *agent,
    ngx_atp_json_t *record);

static ngx_int_t ngx_atp_apply_announced(ngx_atp_call_t *call,
    ngx_atp_json_t *record);
static ngx_int_t ngx_atp_apply_sent(ngx_atp_call_t *call,
    ngx_atp_json_t *record);
static ngx_int_t ngx_atp_apply_question(ngx_atp_call_t *call,
    ngx_atp_json_t *record);
static ngx_int_t ngx_atp_apply_answer(ngx_atp_call_t *call,
    ngx_atp_json_t *record);
static ngx_int_t ngx_atp_apply_escalation(ngx_atp_call_t *call,
    ngx_atp_json_t *record);
static ngx_int_t ngx_atp_apply_child(ngx_atp_call_t *call,
    ngx_atp_json_t *record);
static ngx_int_t ngx_atp_apply_result(ngx_atp_call_t *call,
    ngx_atp_json_t *record);


static const ngx_atp_record_kind_t  ngx_atp_record_kinds[] = {
    { "attempt", ngx_atp_apply_attempt, NULL },
    { "usage", ngx_atp_apply_usage, NULL },
    { "step", ngx_atp_apply_step, NULL },
    { "begin", ngx_atp_apply_begin, NULL },
    { "inbox", ngx_atp_apply_inbox, NULL },
    { "note", ngx_atp_apply_note, NULL },
    { "notes_read", ngx_atp_apply_notes_read, NULL },
    { "acted", ngx_atp_apply_acted, NULL },
    { "retracted", ngx_atp_apply_retracted, NULL },
    { "shown", ngx_atp_apply_shown, NULL },
    { "fallback", ngx_atp_apply_fallback, NULL },
    { "stripped", ngx_atp_apply_stripped, NULL },
    { "withheld", ngx_atp_apply_withheld, NULL },
    { "dropped", ngx_atp_apply_dropped, NULL },
    { "prefaced", ngx_atp_apply_prefaced, NULL },
    { "fragment", ngx_atp_apply_fragment, NULL },
    { "compacted", ngx_atp_apply_compacted, NULL },
    { "failure", ngx_atp_apply_failure, NULL },
    { "done", ngx_atp_apply_done, NULL },
    { "announced", NULL, ngx_atp_apply_announced },
    { "sent", NULL, ngx_atp_apply_sent },
    { "question", NULL, ngx_atp_apply_question },
    { "answer", NULL, ngx_atp_apply_answer },
    { "escalation", NULL, ngx_atp_apply_escalation },
    { "child", NULL, ngx_atp_apply_child },
    { "result", NULL, ngx_atp_apply_result },
    { NULL, NULL, NULL }
};


ngx_int_t
ngx_atp_state_init(ngx_atp_turn_t *turn)
{
    if (ngx_array_init(&turn->state.agents, turn->pool, 1, sizeof(void *))
        != NGX_OK
        || ngx_array_init(&turn->state.models, turn->pool, 1,
                          sizeof(ngx_atp_model_usage_t))
           != NGX_OK
        || ngx_array_init(&turn->state.attempts, turn->pool, 2, sizeof(void *))
           != NGX_OK
        || ngx_array_init(&turn->state.abandoned, turn->pool, 1,
                          sizeof(ngx_str_t))
           != NGX_OK)
    {
        return NGX_ERROR;
    }

    turn->root = ngx_atp_state_add_agent(turn, NULL, 0);

    return turn->root ? NGX_OK : NGX_ERROR;
}


ngx_int_t
ngx_atp_state_apply(ngx_atp_turn_t *turn, const ngx_str_t *text)
{
    uint64_t                      n;
    ngx_str_t                    *name;
    ngx_atp_json_t               *record;
    ngx_atp_agent_t              *agent;
    const ngx_atp_record_kind_t  *kind;

    record = ngx_atp_json_parse(turn->pool, text, NGX_ATP_JSON_STORED, NULL);

    n = ngx_atp_json_integer(record, "agent", -1);

    if (n >= turn->state.agents.nelts) {
        return NGX_ERROR;
    }

    agent = ngx_atp_turn_agent(turn, n);
    name = ngx_atp_json_text(record, "kind");

    turn->state.journal_size += text->len;

    for (kind = ngx_atp_record_kinds; kind->kind; kind++) {

        if (!ngx_atp_text_is(name, kind->kind)) {
            continue;
        }

        if (kind->to_agent) {
            return kind->to_agent(agent, record);
        }

        n = ngx_atp_json_integer(record, "call", -1);

        if (n >= agent->state.ncalls) {
            return NGX_ERROR;
        }

        return kind->to_call(&agent->state.calls[n], record);
    }

    return NGX_ERROR;
}


ngx_int_t
ngx_atp_state_push(ngx_array_t *messages, ngx_atp_json_t *message)
{
    ngx_atp_json_t  **slot;

    slot = message ? ngx_array_push(messages) : NULL;
    if (slot == NULL) {
        return NGX_ERROR;
    }

    *slot = message;

    return NGX_OK;
}


static ngx_atp_agent_t *
ngx_atp_state_add_agent(ngx_atp_turn_t *turn, ngx_atp_agent_t *parent,
    ngx_uint_t definition)
{
    ngx_atp_buf_t     label;
    ngx_atp_agent_t  *agent, **slot;

    if (definition >= turn->terms.nagents) {
        return NULL;
    }

    agent = ngx_pcalloc(turn->pool, sizeof(ngx_atp_agent_t));
    if (agent == NULL) {
        return NULL;
    }

    agent->turn = turn;
    agent->number = turn->state.agents.nelts;
    agent->parent = parent;
    agent->terms = &turn->terms.agents[definition];
    agent->state.last_text = ngx_atp_json_text(NULL, NULL);

    ngx_atp_buf_init(&agent->state.text, turn->pool, NGX_ATP_MAX_TEXT);
    ngx_atp_buf_init(&label, turn->pool, 4096);

    ngx_atp_entry_agent(&label, agent->number,
                        parent ? (ngx_int_t) parent->number : NGX_ERROR,
                        &agent->terms->name);
    agent->label = label.str;

    if (label.failed
        || ngx_array_init(&agent->state.context, turn->pool, 8, sizeof(void *))
           != NGX_OK
        || ngx_array_init(&agent->state.notes, turn->pool, 1, sizeof(void *))
           != NGX_OK)
    {
        return NULL;
    }

    slot = ngx_array_push(&turn->state.agents);
    if (slot == NULL) {
        return NULL;
    }

    *slot = agent;

    return agent;
}


static ngx_int_t
ngx_atp_state_add_text(ngx_atp_agent_t *agent, ngx_str_t *text)
{
    size_t     start;
    ngx_str_t  added;

    start = agent->state.text.str.len;

    if (text->len && start) {
        ngx_atp_json_write(&agent->state.text, NGX_ATP_STEP_BREAK);
    }

    ngx_atp_buf_add(&agent->state.text, text);

    added.data = agent->state.text.str.data + start;
    added.len = agent->state.text.str.len - start;

    agent->state.text_size += ngx_atp_text_escaped_size(&added);
    agent->state.unfinished = 0;
    agent->state.shown_unknown = 0;
    agent->state.shown.len = 0;

    return agent->state.text.failed ? NGX_ERROR : NGX_OK;
}


static ngx_int_t
ngx_atp_apply_begin(ngx_atp_agent_t *agent, ngx_atp_json_t *record)
{
    agent->state.started = ngx_atp_json_integer(record, "at", 1);

    return NGX_OK;
}


static ngx_int_t
ngx_atp_apply_inbox(ngx_atp_agent_t *agent, ngx_atp_json_t *record)
{
    agent->turn->state.inbox_read++;

    if (ngx_atp_json_flag(record, "cancel", 0)) {
        agent->turn->state.cancels++;
    }

    return NGX_OK;
}


static ngx_int_t
ngx_atp_apply_note(ngx_atp_agent_t *agent, ngx_atp_json_t *record)
{
    if (ngx_atp_json_flag(record, "correction", 0)) {
        agent->state.corrections++;
    }

    return ngx_atp_state_push(&agent->state.notes,
                              ngx_atp_json_get(record, "message"));
}


static ngx_int_t
ngx_atp_apply_notes_read(ngx_atp_agent_t *agent, ngx_atp_json_t *record)
{
    ngx_uint_t        i;
    ngx_atp_json_t  **notes;

    notes = agent->state.notes.elts;

    for (i = 0; i < agent->state.notes.nelts; i++) {
        if (ngx_atp_state_push(&agent->state.context, notes[i]) != NGX_OK) {
            return NGX_ERROR;
        }
    }

    agent->state.notes.nelts = 0;
    agent->state.finish = NULL;

    return NGX_OK;
}


static ngx_int_t
ngx_atp_apply_attempt(ngx_atp_agent_t *agent, ngx_atp_json_t *record)
{
    ngx_uint_t       number;
    ngx_atp_turn_t  *turn;

    turn = agent->turn;

    number = ngx_atp_json_integer(record, "number", 0);
    turn->state.nattempts = ngx_max(turn->state.nattempts, number);

    if (ngx_atp_json_flag(record, "step", 0)) {
        agent->state.unfinished = 1;
        agent->state.shown_unknown = 1;
        agent->state.attempts++;
        agent->state.model = ngx_atp_json_string(record, "model");
    }

    return ngx_atp_state_push(&turn->state.attempts, record);
}


static ngx_int_t
ngx_atp_apply_usage(ngx_atp_agent_t *agent, ngx_atp_json_t *record)
{
    ngx_str_t        *model;
    ngx_uint_t        i;
    ngx_atp_turn_t   *turn;
    ngx_atp_json_t  **open;

    turn = agent->turn;
    open = turn->state.attempts.elts;

    for (i = 0; i < turn->state.attempts.nelts; i++) {

        if (ngx_atp_json_integer(open[i], "number", 0)
            == ngx_atp_json_integer(record, "number", 0))
        {
            model = ngx_atp_json_text(open[i], "model");
            open[i] = open[--turn->state.attempts.nelts];

            ngx_atp_state_add_usage(&agent->state.usage, record);
            ngx_atp_state_add_usage(&turn->state.usage, record);

            return ngx_atp_state_add_model_usage(turn, model, record);
        }
    }

    return NGX_ERROR;
}


static ngx_int_t
ngx_atp_state_add_model_usage(ngx_atp_turn_t *turn, const ngx_str_t *model,
    ngx_atp_json_t *record)
{
    ngx_uint_t              i;
    ngx_atp_model_usage_t  *used;

    for (i = 0; i < turn->state.models.nelts; i++) {
        used = (ngx_atp_model_usage_t *) turn->state.models.elts + i;

        if (ngx_atp_text_equal(&used->model, model)) {
            ngx_atp_state_add_usage(&used->usage, record);
            return NGX_OK;
        }
    }

    used = ngx_array_push(&turn->state.models);
    if (used == NULL) {
        return NGX_ERROR;
    }

    *used = (ngx_atp_model_usage_t) { .model = *model };

    ngx_atp_state_add_usage(&used->usage, record);

    return NGX_OK;
}


static void
ngx_atp_state_add_usage(ngx_atp_usage_t *usage, ngx_atp_json_t *record)
{
    int64_t  cost;

    cost = ngx_atp_json_integer(record, "cost", -1);

    usage->input_tokens += ngx_atp_json_integer(record, "input", 0);
    usage->output_tokens += ngx_atp_json_integer(record, "output", 0);
    usage->requests++;

    if (cost < 0) {
        usage->unpriced++;

    } else {
        usage->cost += cost;
    }
}


static ngx_int_t
ngx_atp_apply_acted(ngx_atp_agent_t *agent, ngx_atp_json_t *record)
{
    agent->state.acted = 1;

    return NGX_OK;
}


static ngx_int_t
ngx_atp_apply_retracted(ngx_atp_agent_t *agent, ngx_atp_json_t *record)
{
    agent->state.unfinished = 0;

    return NGX_OK;
}


static ngx_int_t
ngx_atp_apply_shown(ngx_atp_agent_t *agent, ngx_atp_json_t *record)
{
    ngx_str_t  *text;

    text = ngx_atp_json_string(record, "text");

    if (text) {
        agent->state.shown = *text;
        agent->state.shown_unknown = 0;
    }

    return NGX_OK;
}


static ngx_int_t
ngx_atp_apply_fallback(ngx_atp_agent_t *agent, ngx_atp_json_t *record)
{
    ngx_str_t  *name;

    name = ngx_array_push(&agent->turn->state.abandoned);
    if (name == NULL) {
        return NGX_ERROR;
    }

    *name = *ngx_atp_json_text(record, "from");

    return NGX_OK;
}


static ngx_int_t
ngx_atp_apply_stripped(ngx_atp_agent_t *agent, ngx_atp_json_t *record)
{
    ngx_atp_context_strip(&agent->state.context,
                          (char *) ngx_atp_json_text(record, "member")->data);
    agent->state.rewritten = 1;

    return NGX_OK;
}


/* a stored journal may have this record; the refusal is found out anew */

static ngx_int_t
ngx_atp_apply_withheld(ngx_atp_agent_t *agent, ngx_atp_json_t *record)
{
    return NGX_OK;
}


static ngx_int_t
ngx_atp_apply_dropped(ngx_atp_agent_t *agent, ngx_atp_json_t *record)
{
    uint64_t          from, count;
    ngx_array_t      *context;
    ngx_atp_json_t  **messages;

    context = &agent->state.context;
    messages = context->elts;

    from = ngx_atp_json_integer(record, "from", -1);
    count = ngx_atp_json_integer(record, "count", -1);

    if (from > context->nelts || count > context->nelts - from) {
        return NGX_ERROR;
    }

    context->nelts -= count;

    ngx_memmove(&messages[from], &messages[from + count],
                (context->nelts - from) * sizeof(void *));

    agent->state.rewritten = 1;

    return NGX_OK;
}


static ngx_int_t
ngx_atp_apply_prefaced(ngx_atp_agent_t *agent, ngx_atp_json_t *record)
{
    uint64_t         position;
    ngx_atp_json_t  *preface;

    position = ngx_atp_json_integer(record, "position", -1);
    preface = ngx_atp_json_get(record, "preface");

    if (position >= agent->state.context.nelts || preface == NULL) {
        return NGX_ERROR;
    }

    if (position < agent->turn->history) {
        agent->state.rewritten = 1;
    }

    ngx_atp_message_set(((ngx_atp_json_t **) agent->state.context.elts)
                        [position], preface);

    return NGX_OK;
}


static ngx_int_t
ngx_atp_apply_step(ngx_atp_agent_t *agent, ngx_atp_json_t *record)
{
    ngx_str_t       *text;
    ngx_atp_call_t  *call;
    ngx_atp_turn_t  *turn;
    ngx_atp_json_t  *message, *requests, *request, *target;

    if (agent->state.ncalls) {
        return NGX_ERROR;
    }

    turn = agent->turn;

    message = ngx_atp_json_get(record, "message");
    requests = ngx_atp_json_get(message, "calls");
    text = ngx_atp_json_text(message, "text");

    if (!ngx_atp_text_blank(text)) {
        agent->state.last_text = text;
    }

    agent->state.steps++;
    agent->state.attempts = 0;
    agent->state.acted = 0;
    agent->state.finish = ngx_atp_json_string(record, "finish");

    if (requests && requests->count) {
        agent->state.calls = ngx_pcalloc(turn->pool,
                                   requests->count * sizeof(ngx_atp_call_t));
        if (agent->state.calls == NULL) {
            return NGX_ERROR;
        }
    }

    target = ngx_atp_json_first(ngx_atp_json_get(record, "targets"));

    ngx_atp_json_each(request, requests) {
        call = &agent->state.calls[agent->state.ncalls];

        call->agent = agent;
        call->position = agent->state.ncalls++;
        call->number = ++turn->state.ncalls;
        call->request = request;
        call->target = target;

        ngx_atp_id_numbered(&call->id, "tc_", ngx_atp_id_ulid(&turn->id),
                            call->number);

        target = target ? target->next : NULL;
    }

    agent->state.step_calls = agent->state.ncalls;

    if (ngx_atp_state_add_text(agent, text) != NGX_OK) {
        return NGX_ERROR;
    }

    if (agent->state.ncalls == 0 && text->len == 0
        && ngx_atp_json_get(message, "echo") == NULL)
    {
        return NGX_OK;
    }

    return ngx_atp_state_push(&agent->state.context, message);
}


static ngx_int_t
ngx_atp_apply_fragment(ngx_atp_agent_t *agent, ngx_atp_json_t *record)
{
    return ngx_atp_state_add_text(agent, ngx_atp_json_text(record, "text"));
}


static ngx_int_t
ngx_atp_apply_compacted(ngx_atp_agent_t *agent, ngx_atp_json_t *record)
{
    uint64_t          count;
    ngx_atp_json_t  **messages, *summary;

    messages = agent->state.context.elts;

    count = ngx_atp_json_integer(record, "count", 0);
    summary = ngx_atp_json_get(record, "message");

    if (count == 0 || count > agent->state.context.nelts || summary == NULL) {
        return NGX_ERROR;
    }

    ngx_memmove(&messages[1], &messages[count],
                (agent->state.context.nelts - count) * sizeof(void *));

    messages[0] = summary;

    agent->state.context.nelts -= count - 1;
    agent->state.rewritten = 1;

    ngx_atp_context_strip(&agent->state.context, "tokens");

    return NGX_OK;
}


static ngx_int_t
ngx_atp_apply_failure(ngx_atp_agent_t *agent, ngx_atp_json_t *record)
{
    agent->state.failure = ngx_atp_json_get(record, "failure");

    return NGX_OK;
}


static ngx_int_t
ngx_atp_apply_done(ngx_atp_agent_t *agent, ngx_atp_json_t *record)
{
    if (agent->parent == NULL || agent->state.done) {
        return NGX_ERROR;
    }

    agent->state.done = 1;
    agent->parent->state.working_children--;

    return NGX_OK;
}


static ngx_int_t
ngx_atp_apply_announced(ngx_atp_call_t *call, ngx_atp_json_t *record)
{
    call->state.announced = ngx_atp_json_integer(record, "at", 1);

    if (call->state.started == 0) {
        call->state.started = call->state.announced;
    }

    return NGX_OK;
}


static ngx_int_t
ngx_atp_apply_sent(ngx_atp_call_t *call, ngx_atp_json_t *record)
{
    call->state.sent = 1;

    return NGX_OK;
}


static ngx_int_t
ngx_atp_apply_question(ngx_atp_call_t *call, ngx_atp_json_t *record)
{
    int64_t                asked;
    ngx_atp_turn_state_t  *turn;

    turn = &call->agent->turn->state;

    /* the records of 0.1.0 have no times here */
    asked = ngx_atp_json_integer(record, "at", 0);

    if (call->state.question == NULL && turn->open_questions++ == 0) {
        turn->waiting_since = asked;
    }

    if (call->state.started == 0) {
        call->state.started = asked;
    }

    turn->nquestions++;
    call->state.question = record;

    if (ngx_atp_text_is(ngx_atp_json_text(record, "asks"), "output")) {
        call->state.requested = 1;
    }

    /* unless its run stays open, the call is sent again with the answer */

    if (!ngx_atp_json_flag(record, "held", 0)) {
        call->state.tool_state = ngx_atp_json_get(record, "state");
        call->state.sent = 0;
    }

    return NGX_OK;
}


static ngx_int_t
ngx_atp_apply_answer(ngx_atp_call_t *call, ngx_atp_json_t *record)
{
    ngx_flag_t             held, approval;
    ngx_atp_json_t        *answer;
    ngx_atp_turn_state_t  *turn;

    turn = &call->agent->turn->state;

    call->state.answered = ngx_atp_json_integer(record, "at", 0);

    if (call->state.question && --turn->open_questions == 0
        && turn->waiting_since && call->state.answered > turn->waiting_since)
    {
        turn->waiting_time += call->state.answered - turn->waiting_since;
    }

    answer = ngx_atp_json_get(record, "answer");
    held = ngx_atp_json_flag(call->state.question, "held", 0);
    approval = 0;

    if (ngx_atp_json_flag(call->state.question, "gate", 0)) {
        approval = ngx_atp_text_is(ngx_atp_json_text(answer, "action"),
                                   "accept");

        call->state.approved = approval;
        call->state.refused = !approval;
    }

    /* an approval only lets the call run, and is not passed to the tool */

    if (!held && !approval) {
        call->state.answer = answer;
    }

    /* a held question's answer is for the run that asked it, and no other */

    if (held && call->run) {
        call->run->answer = answer;
        call->answer_unseen = 1;
    }

    call->state.question = NULL;

    return NGX_OK;
}


static ngx_int_t
ngx_atp_apply_escalation(ngx_atp_call_t *call, ngx_atp_json_t *record)
{
    call->state.escalated = ngx_atp_json_flag(record, "open", 0);

    return NGX_OK;
}


static ngx_int_t
ngx_atp_apply_child(ngx_atp_call_t *call, ngx_atp_json_t *record)
{
    ngx_atp_agent_t  *child;

    child = ngx_atp_state_add_agent(call->agent->turn, call->agent,
                                    ngx_atp_json_integer(record, "definition",
                                                         0));
    if (child == NULL) {
        return NGX_ERROR;
    }

    child->state.started = ngx_atp_json_integer(record, "at", 1);
    child->title = ngx_atp_json_text(record, "title");
    child->task_call = call->number;
    child->background = ngx_atp_json_flag(record, "background", 0);

    call->agent->state.working_children++;

    if (!child->background) {
        call->state.child = child;
    }

    return ngx_atp_state_push(&child->state.context,
                              ngx_atp_json_get(record, "message"));
}


static ngx_int_t
ngx_atp_apply_result(ngx_atp_call_t *call, ngx_atp_json_t *record)
{
    ngx_uint_t        i;
    ngx_atp_agent_t  *agent;

    agent = call->agent;

    if (call->state.result) {
        return NGX_ERROR;
    }

    call->state.result = ngx_atp_json_get(record, "message");

    agent->state.usage.tool_calls++;
    agent->turn->state.usage.tool_calls++;

    if (++agent->state.nresults < agent->state.ncalls) {
        return NGX_OK;
    }

    for (i = 0; i < agent->state.ncalls; i++) {
        if (ngx_atp_state_push(&agent->state.context,
                               agent->state.calls[i].state.result)
            != NGX_OK)
        {
            return NGX_ERROR;
        }
    }

    agent->state.ncalls = 0;
    agent->state.nresults = 0;

    return NGX_OK;
}
