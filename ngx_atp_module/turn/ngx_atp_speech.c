
#include "turn/ngx_atp_speech.h"
#include "turn/ngx_atp_journal.h"
#include "turn/ngx_atp_state.h"


#define NGX_ATP_ESCAPED_BREAK  "\\n\\n"


static ngx_int_t ngx_atp_speech_add(ngx_atp_speech_t *speech,
    ngx_atp_utterance_t *utterance, ngx_str_t *delta);
static void ngx_atp_speech_flush(ngx_atp_speech_t *speech);
static void ngx_atp_speech_emit(ngx_atp_speech_t *speech,
    ngx_atp_utterance_t *utterance, const char *type, const char *lead);
static void ngx_atp_speech_close_reasoning(ngx_atp_speech_t *speech);
static void ngx_atp_speech_hurry(void);
static void ngx_atp_speech_on_tick(ngx_event_t *ev);
static void ngx_atp_speech_flush_all(ngx_event_t *ev);


static ngx_queue_t  ngx_atp_urgent_speech;
static ngx_queue_t  ngx_atp_merged_speech;
static ngx_event_t  ngx_atp_speech_now;
static ngx_event_t  ngx_atp_speech_tick;
static ngx_msec_t   ngx_atp_speech_flushed;


void
ngx_atp_speech_init_worker(ngx_cycle_t *cycle)
{
    ngx_queue_init(&ngx_atp_urgent_speech);
    ngx_queue_init(&ngx_atp_merged_speech);

    ngx_atp_speech_now.handler = ngx_atp_speech_flush_all;
    ngx_atp_speech_now.data = &ngx_atp_urgent_speech;
    ngx_atp_speech_now.log = cycle->log;
    ngx_atp_speech_now.cancelable = 1;

    ngx_atp_speech_tick = ngx_atp_speech_now;
    ngx_atp_speech_tick.handler = ngx_atp_speech_on_tick;
    ngx_atp_speech_tick.data = &ngx_atp_merged_speech;
}


void
ngx_atp_speech_init(ngx_atp_speech_t *speech, ngx_atp_agent_t *agent,
    ngx_pool_t *pool, ngx_atp_http_t *source, size_t spoken, ngx_flag_t live)
{
    ngx_memzero(speech, sizeof(ngx_atp_speech_t));

    speech->agent = agent;
    speech->source = source;
    speech->live = live;
    speech->heard = ngx_current_msec - ngx_atp_settings->flush_interval;

    ngx_atp_buf_init(&speech->text.buf, pool, NGX_ATP_MAX_TEXT);
    ngx_atp_buf_init(&speech->reasoning.buf, pool, NGX_ATP_MAX_TEXT);

    if (spoken) {
        spoken += sizeof(NGX_ATP_ESCAPED_BREAK) - 1;
    }

    speech->text.room = NGX_ATP_MAX_TEXT - ngx_min(spoken, NGX_ATP_MAX_TEXT);
    speech->reasoning.room = NGX_ATP_MAX_TEXT;
}


ngx_int_t
ngx_atp_speech_text(ngx_atp_speech_t *speech, ngx_str_t *delta)
{
    ngx_int_t  rc;

    if (speech->live) {
        ngx_atp_speech_close_reasoning(speech);
    }

    rc = ngx_atp_speech_add(speech, &speech->text, delta);

    speech->full = rc == NGX_DONE;

    return rc;
}


ngx_int_t
ngx_atp_speech_reasoning(ngx_atp_speech_t *speech, ngx_str_t *delta)
{
    /* reasoning past the limit is not shown, but the answer may still come */

    return ngx_atp_speech_add(speech, &speech->reasoning, delta) == NGX_ERROR
           ? NGX_ERROR : NGX_OK;
}


static ngx_int_t
ngx_atp_speech_add(ngx_atp_speech_t *speech, ngx_atp_utterance_t *utterance,
    ngx_str_t *delta)
{
    size_t      len, size;
    ngx_msec_t  interval;

    len = delta->len;
    size = ngx_atp_text_escaped_size(delta);

    if (size > utterance->room) {
        len = ngx_atp_text_fit_escaped(delta, utterance->room);
        size = utterance->room;
    }

    utterance->room -= size;

    ngx_atp_buf_append(&utterance->buf, delta->data, len);

    if (utterance->buf.failed) {
        ngx_atp_turn_break(speech->agent->turn);
        return NGX_ERROR;
    }

    if (speech->live && !speech->queued) {
        speech->queued = 1;

        interval = ngx_atp_settings->flush_interval;

        if (ngx_current_msec - speech->heard >= interval) {
            ngx_queue_insert_tail(&ngx_atp_urgent_speech, &speech->queue);
            ngx_atp_speech_hurry();

        } else {
            ngx_queue_insert_tail(&ngx_atp_merged_speech, &speech->queue);
            ngx_atp_http_rest(speech->source, interval);

            if (!ngx_atp_speech_tick.timer_set) {
                ngx_add_timer(&ngx_atp_speech_tick, interval);
            }
        }
    }

    speech->heard = ngx_current_msec;

    return len < delta->len ? NGX_DONE : NGX_OK;
}


/* at once, but once a millisecond at most: each flush wakes Redis */

static void
ngx_atp_speech_hurry(void)
{
    if (ngx_atp_speech_now.timer_set) {
        return;
    }

    if (ngx_atp_speech_flushed == ngx_current_msec
        && !ngx_atp_speech_now.posted)
    {
        ngx_add_timer(&ngx_atp_speech_now, 1);
        return;
    }

    ngx_post_event(&ngx_atp_speech_now, &ngx_posted_events);
}


static void
ngx_atp_speech_on_tick(ngx_event_t *ev)
{
    if (ngx_atp_http_read_resting() && !ev->timer_set) {
        ngx_add_timer(ev, ngx_atp_settings->flush_interval);
    }

    ngx_atp_speech_flush_all(ev);
}


static void
ngx_atp_speech_flush_all(ngx_event_t *ev)
{
    ngx_queue_t  *waiting = ev->data;

    ngx_atp_speech_flushed = ngx_current_msec;

    while (!ngx_queue_empty(waiting)) {
        ngx_atp_speech_flush(ngx_queue_data(ngx_queue_head(waiting),
                                            ngx_atp_speech_t, queue));
    }
}


static void
ngx_atp_speech_flush(ngx_atp_speech_t *speech)
{
    ngx_atp_speech_stop(speech);

    ngx_atp_speech_emit(speech, &speech->text, NGX_ATP_TEXT_DELTA,
                        speech->text.shown == 0 && speech->agent->text.str.len
                        ? NGX_ATP_ESCAPED_BREAK : "");

    ngx_atp_speech_emit(speech, &speech->reasoning, NGX_ATP_REASONING_DELTA,
                        "");
}


static void
ngx_atp_speech_emit(ngx_atp_speech_t *speech, ngx_atp_utterance_t *utterance,
    const char *type, const char *lead)
{
    ngx_str_t  delta;

    delta.data = utterance->buf.str.data + utterance->shown;
    delta.len = utterance->buf.str.len - utterance->shown;

    if (delta.len) {
        ngx_atp_emit(speech->agent, type, "%s%E", lead, &delta);
        utterance->shown += delta.len;
    }
}


static void
ngx_atp_speech_close_reasoning(ngx_atp_speech_t *speech)
{
    ngx_atp_utterance_t  *reasoning = &speech->reasoning;

    if (reasoning->buf.str.len == 0) {
        return;
    }

    ngx_atp_speech_emit(speech, reasoning, NGX_ATP_REASONING_DELTA, "");

    ngx_atp_emit(speech->agent, "agent.reasoning.done", "{'text':%Q}",
                 &reasoning->buf.str);

    ngx_atp_buf_reset(&reasoning->buf);
    reasoning->shown = 0;
}


void
ngx_atp_speech_show(ngx_atp_speech_t *speech)
{
    ngx_atp_speech_close_reasoning(speech);
    ngx_atp_speech_flush(speech);
}


void
ngx_atp_speech_stop(ngx_atp_speech_t *speech)
{
    if (speech->queued) {
        ngx_queue_remove(&speech->queue);
        speech->queued = 0;
    }
}
