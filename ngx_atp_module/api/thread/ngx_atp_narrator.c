
#include "api/thread/ngx_atp_narrator.h"


typedef struct {
    ngx_atp_id_t      call;
    ngx_atp_id_t      id;
    unsigned          denied:1;
    unsigned          answered_here:1;
} ngx_atp_told_question_t;


typedef struct {
    ngx_pool_t       *pool;         /* for this event alone */
    ngx_atp_voice_t  *voice;        /* or NULL */
    const ngx_str_t  *type;
    ngx_atp_json_t   *data;
    ngx_atp_json_t   *ext;
} ngx_atp_told_event_t;


static void ngx_atp_narrator_begin(ngx_atp_narrator_t *n, ngx_atp_buf_t *out);
static void ngx_atp_narrator_speak_up(ngx_atp_narrator_t *n, ngx_flag_t exact);
static void ngx_atp_narrator_end(ngx_atp_narrator_t *n);
static ngx_atp_voice_t *ngx_atp_narrator_find_voice(ngx_atp_narrator_t *n,
    const ngx_atp_entry_t *entry);
static void ngx_atp_narrator_delta(ngx_atp_narrator_t *n,
    ngx_atp_voice_t *voice, const ngx_atp_entry_t *entry);
static void ngx_atp_narrator_close_all(ngx_atp_narrator_t *n);
static void ngx_atp_narrator_parse(ngx_atp_narrator_t *n,
    ngx_atp_voice_t *voice, const ngx_atp_entry_t *entry);
static void ngx_atp_narrator_turn_event(ngx_atp_narrator_t *n,
    ngx_atp_told_event_t *event);
static void ngx_atp_narrator_agent_event(ngx_atp_narrator_t *n,
    ngx_atp_told_event_t *event);
static void ngx_atp_narrator_retry(ngx_atp_narrator_t *n,
    ngx_atp_told_event_t *event);
static void ngx_atp_narrator_delegated(ngx_atp_narrator_t *n,
    ngx_atp_told_event_t *event);
static void ngx_atp_narrator_call(ngx_atp_narrator_t *n,
    ngx_atp_told_event_t *event);
static void ngx_atp_narrator_ask(ngx_atp_narrator_t *n,
    ngx_atp_told_event_t *event, ngx_atp_client_answer_e wants,
    const char *id_key);
static void ngx_atp_narrator_decision(ngx_atp_narrator_t *n,
    ngx_atp_told_event_t *event);
static void ngx_atp_narrator_result(ngx_atp_narrator_t *n,
    ngx_atp_told_event_t *event, const char *text_key);


ngx_atp_narrator_t *
ngx_atp_narrator_create(ngx_pool_t *pool, const ngx_atp_style_t *style,
    size_t size)
{
    ngx_atp_narrator_t  *n;

    n = ngx_pcalloc(pool, sizeof(ngx_atp_narrator_t));

    if (n == NULL
        || ngx_array_init(&n->voices, pool, 1, sizeof(ngx_atp_voice_t *))
           != NGX_OK
        || ngx_array_init(&n->questions, pool, 1,
                          sizeof(ngx_atp_told_question_t))
           != NGX_OK)
    {
        return NULL;
    }

    n->style = style;
    n->pool = pool;
    n->data = ngx_pcalloc(pool, size);

    /* a buffer that has failed takes no more */
    n->nowhere.failed = NGX_ATP_BUF_TOO_LARGE;

    return n->data ? n : NULL;
}


ngx_int_t
ngx_atp_narrator_tell(ngx_atp_narrator_t *n, ngx_atp_buf_t *out, int64_t seq,
    const ngx_atp_entry_t *entry)
{
    ngx_flag_t        first;
    ngx_atp_voice_t  *voice;

    if (n->ended) {
        return NGX_OK;
    }

    first = !n->begun;
    n->seq = seq;

    ngx_atp_narrator_begin(n, out);

    voice = ngx_atp_narrator_find_voice(n, entry);

    if (ngx_atp_entry_is_delta(entry)) {
        if (voice) {
            ngx_atp_narrator_delta(n, voice, entry);
        }

    } else if (first && ngx_atp_text_is(&entry->type, NGX_ATP_QUEUE_WITHDRAWN))
    {
        ngx_atp_narrator_end(n);
        n->style->finish(n, NULL);

    } else {
        ngx_atp_narrator_parse(n, voice, entry);
    }

    return n->ended ? NGX_DONE : NGX_OK;
}


void
ngx_atp_narrator_break_off(ngx_atp_narrator_t *n, ngx_atp_buf_t *out)
{
    static ngx_str_t  code = ngx_string("stream_interrupted");
    static ngx_str_t  message = ngx_string("The connection was closed before "
                                           "the answer was complete.");

    ngx_atp_narrator_begin(n, out);
    ngx_atp_narrator_end(n);

    n->style->fail(n, &code, &message);
}


static void
ngx_atp_narrator_begin(ngx_atp_narrator_t *n, ngx_atp_buf_t *out)
{
    n->response = out;
    n->out = out;

    if (!n->begun) {
        n->begun = 1;
        n->style->begin(n);

        if (n->anchor.len == 0) {
            ngx_atp_narrator_speak_up(n, 1);
        }
    }

    if (!n->aloud) {
        n->out = &n->nowhere;
    }
}


static void
ngx_atp_narrator_speak_up(ngx_atp_narrator_t *n, ngx_flag_t exact)
{
    if (!n->aloud) {
        n->aloud = 1;
        n->out = n->response;
        n->style->resume(n, exact);
    }
}


static void
ngx_atp_narrator_end(ngx_atp_narrator_t *n)
{
    ngx_atp_narrator_close_all(n);
    ngx_atp_narrator_speak_up(n, 0);

    n->ended = 1;
}


/* agents start in the order of their numbers, and a parent before its child */

static ngx_atp_voice_t *
ngx_atp_narrator_find_voice(ngx_atp_narrator_t *n, const ngx_atp_entry_t *entry)
{
    ngx_atp_voice_t  *voice, **slot;

    if ((ngx_uint_t) entry->agent < n->voices.nelts) {
        return ngx_atp_narrator_voice(n, entry->agent);
    }

    if ((ngx_uint_t) entry->agent > n->voices.nelts) {
        return NULL;
    }

    voice = ngx_palloc(n->pool, sizeof(ngx_atp_voice_t));
    if (voice == NULL) {
        ngx_atp_narrator_no_memory(n);
        return NULL;
    }

    *voice = n->delegated;
    ngx_memzero(&n->delegated, sizeof(ngx_atp_voice_t));

    ngx_atp_id_numbered(&voice->id, "ag_", entry->turn, entry->agent);
    voice->running = 1;

    if ((ngx_uint_t) entry->parent < n->voices.nelts) {
        voice->parent = ngx_atp_narrator_voice(n, entry->parent);
    }

    slot = ngx_atp_text_copy(n->pool, &voice->name, &entry->name) == NGX_OK
           ? ngx_array_push(&n->voices) : NULL;

    if (slot == NULL) {
        ngx_atp_narrator_no_memory(n);
        return NULL;
    }

    *slot = voice;
    n->kept += sizeof(ngx_atp_voice_t) + voice->task.len;

    return voice;
}


static void
ngx_atp_narrator_delta(ngx_atp_narrator_t *n, ngx_atp_voice_t *voice,
    const ngx_atp_entry_t *entry)
{
    ngx_atp_narrator_say(n, voice, entry->type.data[0] == *NGX_ATP_TEXT_DELTA
                                   ? NGX_ATP_SAYS_TEXT : NGX_ATP_SAYS_REASONING,
                         entry->data);
}


void
ngx_atp_narrator_say(ngx_atp_narrator_t *n, ngx_atp_voice_t *voice,
    ngx_atp_speech_e part, ngx_str_t text)
{
    /* a new part stands apart already */

    if (part == NGX_ATP_SAYS_TEXT && voice->part != part && voice->said
        && text.len >= NGX_ATP_STEP_GAP_LEN
        && ngx_memcmp(text.data, NGX_ATP_STEP_GAP, NGX_ATP_STEP_GAP_LEN) == 0)
    {
        text.data += NGX_ATP_STEP_GAP_LEN;
        text.len -= NGX_ATP_STEP_GAP_LEN;
        voice->said += NGX_ATP_STEP_GAP_LEN;
    }

    if (text.len == 0) {
        return;
    }

    if (voice->part != part) {
        ngx_atp_narrator_close(n, voice);

        voice->part = part;
        voice->part_seq = n->seq;

        n->style->open(n, voice);
    }

    n->style->delta(n, voice, &text);

    if (part == NGX_ATP_SAYS_TEXT) {
        voice->said += text.len;
        voice->shown = voice->said;
    }
}


void
ngx_atp_narrator_close(ngx_atp_narrator_t *n, ngx_atp_voice_t *voice)
{
    if (voice->part != NGX_ATP_SILENT) {
        n->style->close(n, voice);
        voice->part = NGX_ATP_SILENT;
    }
}


static void
ngx_atp_narrator_close_all(ngx_atp_narrator_t *n)
{
    ngx_uint_t  i;

    for (i = 0; i < n->voices.nelts; i++) {
        ngx_atp_narrator_close(n, ngx_atp_narrator_voice(n, i));
    }
}


static void
ngx_atp_narrator_parse(ngx_atp_narrator_t *n, ngx_atp_voice_t *voice,
    const ngx_atp_entry_t *entry)
{
    ngx_atp_told_event_t  event = { .voice = voice, .type = &entry->type };

    event.pool = ngx_create_pool(4096, n->pool->log);
    if (event.pool == NULL) {
        ngx_atp_narrator_no_memory(n);
        return;
    }

    event.data = ngx_atp_json_parse(event.pool, &entry->data,
                                    NGX_ATP_JSON_STORED, NULL);
    if (entry->ext.len) {
        event.ext = ngx_atp_json_parse(event.pool, &entry->ext,
                                       NGX_ATP_JSON_STORED, NULL);
    }

    if (event.data == NULL || (entry->ext.len && event.ext == NULL)) {
        ngx_atp_narrator_no_memory(n);

    } else if (voice) {
        ngx_atp_narrator_agent_event(n, &event);

    } else {
        ngx_atp_narrator_turn_event(n, &event);
    }

    ngx_destroy_pool(event.pool);
}


static void
ngx_atp_narrator_turn_event(ngx_atp_narrator_t *n, ngx_atp_told_event_t *event)
{
    if (ngx_atp_text_is(event->type, "turn.completed")) {
        ngx_atp_narrator_end(n);
        n->style->finish(n, event->data);

    } else if (ngx_atp_text_is(event->type, "turn.cancelled")) {
        ngx_atp_narrator_end(n);
        n->style->finish(n, NULL);

    } else if (ngx_atp_text_is(event->type, "turn.failed")) {
        ngx_atp_narrator_end(n);
        n->style->fail(n, ngx_atp_json_text(event->data, "code"),
                       ngx_atp_json_text(event->data, "message"));

    } else if (ngx_atp_text_is(event->type, "approval.response")) {
        ngx_atp_narrator_decision(n, event);

    } else {
        n->style->event(n, event->voice, event->type, event->data);
    }
}


static void
ngx_atp_narrator_agent_event(ngx_atp_narrator_t *n, ngx_atp_told_event_t *event)
{
    const ngx_str_t  *type = event->type;

    if (ngx_atp_text_is(type, "agent.retry")) {
        ngx_atp_narrator_retry(n, event);

    } else if (ngx_atp_text_is(type, "agent.tool.start")) {
        ngx_atp_narrator_call(n, event);

    } else if (ngx_atp_text_is(type, "agent.tool.request")) {
        ngx_atp_narrator_ask(n, event, NGX_ATP_ANSWER_OUTPUT, "call_id");

    } else if (ngx_atp_text_is(type, "approval.request")) {
        ngx_atp_narrator_ask(n, event, NGX_ATP_ANSWER_APPROVAL, "approval_id");

    } else if (ngx_atp_text_is(type, "input.request")
               && n->style->asks_for_input)
    {
        ngx_atp_narrator_ask(n, event, NGX_ATP_ANSWER_INPUT, "request_id");

    } else if (ngx_atp_text_is(type, "agent.tool.complete")) {
        ngx_atp_narrator_result(n, event, "result");

    } else if (ngx_atp_text_is(type, "agent.tool.result")) {
        ngx_atp_narrator_result(n, event, "output");

    } else if (ngx_atp_text_is(type, "agent.delegated")) {
        ngx_atp_narrator_delegated(n, event);

    } else if (ngx_atp_text_is(type, "agent.reasoning.done")) {
        if (event->voice->part == NGX_ATP_SAYS_REASONING) {
            ngx_atp_narrator_close(n, event->voice);
        }

    } else {
        if (ngx_atp_text_among(type, "agent.text.done|agent.done")) {
            ngx_atp_narrator_close(n, event->voice);
        }

        ngx_atp_narrator_turn_event(n, event);
    }
}


static void
ngx_atp_narrator_retry(ngx_atp_narrator_t *n, ngx_atp_told_event_t *event)
{
    ngx_str_t        *standing;
    ngx_atp_voice_t  *voice;

    static ngx_str_t  code = ngx_string("answer_retracted");
    static ngx_str_t  message = ngx_string("The model broke off, and its text "
                                           "cannot be taken back here.");

    voice = event->voice;
    standing = ngx_atp_json_format(event->pool, "%E",
                                   ngx_atp_json_text(event->data, "text"));
    if (standing == NULL) {
        ngx_atp_narrator_no_memory(n);
        return;
    }

    if ((standing->len < voice->shown || voice->part == NGX_ATP_SAYS_REASONING)
        && n->style->retract(n, voice, standing) != NGX_OK && n->aloud)
    {
        ngx_atp_narrator_end(n);
        n->style->fail(n, &code, &message);
        return;
    }

    voice->said = standing->len;
    voice->shown = ngx_min(voice->shown, standing->len);

    n->style->event(n, voice, event->type, event->data);
}


static void
ngx_atp_narrator_delegated(ngx_atp_narrator_t *n, ngx_atp_told_event_t *event)
{
    (void) ngx_atp_id_parse(&n->delegated.delegation, "tc_",
                            ngx_atp_json_text(event->ext, "call_id"));

    if (ngx_atp_text_copy(n->pool, &n->delegated.task,
                          ngx_atp_json_text(event->data, "title"))
        != NGX_OK)
    {
        ngx_atp_narrator_no_memory(n);
    }
}


static void
ngx_atp_narrator_call(ngx_atp_narrator_t *n, ngx_atp_told_event_t *event)
{
    ngx_atp_told_call_t  call = { .data = event->data };

    call.pool = event->pool;
    call.call = ngx_atp_json_text(event->data, "call_id");

    ngx_atp_narrator_close(n, event->voice);
    n->style->call(n, event->voice, &call);

    if (ngx_atp_text_equal(call.call, &n->anchor)) {
        ngx_atp_narrator_speak_up(n, 0);
    }
}


static void
ngx_atp_narrator_ask(ngx_atp_narrator_t *n, ngx_atp_told_event_t *event,
    ngx_atp_client_answer_e wants, const char *id_key)
{
    ngx_flag_t                anchor;
    ngx_atp_told_call_t       call = { .wants = wants, .data = event->data };
    ngx_atp_told_question_t  *question;

    call.pool = event->pool;
    call.question = ngx_atp_json_text(event->data, id_key);
    call.call = wants == NGX_ATP_ANSWER_OUTPUT
                ? call.question : ngx_atp_json_text(event->ext, "call_id");

    anchor = ngx_atp_text_equal(call.question, &n->anchor);

    call.open = !anchor && !n->over
                && !(n->closed.len && call.question->len
                     && ngx_strnstr(n->closed.data,
                                    (char *) call.question->data,
                                    n->closed.len));

    question = ngx_array_push(&n->questions);
    if (question == NULL) {
        ngx_atp_narrator_no_memory(n);
        return;
    }

    ngx_memzero(question, sizeof(ngx_atp_told_question_t));

    (void) ngx_atp_id_parse(&question->call, "tc_", call.call);
    (void) ngx_atp_id_parse(&question->id, "appr_", call.question);

    question->answered_here = (wants == NGX_ATP_ANSWER_OUTPUT && !n->aloud);

    ngx_atp_narrator_close_all(n);

    if (call.open) {
        ngx_atp_narrator_end(n);
    }

    if (wants == NGX_ATP_ANSWER_OUTPUT) {
        n->style->call(n, event->voice, &call);
    }

    n->style->ask(n, event->voice, &call);

    if (anchor) {
        ngx_atp_narrator_speak_up(n, 1);
    }
}


static void
ngx_atp_narrator_decision(ngx_atp_narrator_t *n, ngx_atp_told_event_t *event)
{
    ngx_str_t                *id;
    ngx_uint_t                i;
    ngx_atp_told_question_t  *questions;

    id = ngx_atp_json_text(event->data, "approval_id");
    questions = n->questions.elts;

    for (i = 0; i < n->questions.nelts; i++) {
        if (ngx_atp_text_equal(ngx_atp_id_str(&questions[i].id), id)) {
            questions[i].denied = !ngx_atp_json_flag(event->data, "approve", 0);
        }
    }
}


static void
ngx_atp_narrator_result(ngx_atp_narrator_t *n, ngx_atp_told_event_t *event,
    const char *text_key)
{
    ngx_uint_t                i;
    ngx_atp_told_result_t     result = { 0 };
    ngx_atp_told_question_t  *questions;

    result.call = ngx_atp_json_text(event->data, "call_id");
    result.text = ngx_atp_json_text(event->data, text_key);
    result.error = ngx_atp_json_flag(event->data, "is_error", 0);

    questions = n->questions.elts;

    for (i = 0; i < n->questions.nelts; i++) {
        if (ngx_atp_text_equal(ngx_atp_id_str(&questions[i].call), result.call))
        {
            result.asked = 1;
            result.denied = questions[i].denied;
            result.clients = questions[i].answered_here;
        }
    }

    n->style->result(n, event->voice, &result);
}
