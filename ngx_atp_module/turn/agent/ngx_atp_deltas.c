
#include "turn/agent/ngx_atp_deltas.h"
#include "net/ngx_atp_event.h"
#include "turn/ngx_atp_journal.h"
#include "turn/ngx_atp_state.h"


#define NGX_ATP_ESCAPED_BREAK  "\\n\\n"

/*
 * Turns on one tick.  More would share a write to Redis and its sync, but each
 * would wait for all the others, and so would the worker's other requests.
 */
#define NGX_ATP_TICK_TURNS     256


struct ngx_atp_tick_s {
    ngx_event_t   timer;
    ngx_queue_t   members;      /* of ngx_atp_deltas_t */
    ngx_uint_t    count;
    ngx_queue_t   queue;
};


static ngx_int_t ngx_atp_deltas_trim(ngx_atp_deltas_t *deltas, ngx_flag_t last);
static ngx_int_t ngx_atp_deltas_add(ngx_atp_deltas_t *deltas,
    ngx_atp_delta_text_t *passage, ngx_str_t *delta);
static void ngx_atp_deltas_flush(ngx_atp_deltas_t *deltas);
static void ngx_atp_deltas_emit(ngx_atp_deltas_t *deltas,
    ngx_atp_delta_text_t *passage, const char *type, const char *lead);
static void ngx_atp_deltas_close_reasoning(ngx_atp_deltas_t *deltas);
static void ngx_atp_deltas_schedule(ngx_atp_deltas_t *deltas);
static void ngx_atp_deltas_hurry(void);
static void ngx_atp_deltas_flush_urgent(ngx_event_t *ev);
static ngx_atp_tick_t *ngx_atp_deltas_find_tick(void);
static void ngx_atp_deltas_on_tick(ngx_event_t *ev);


static ngx_queue_t  ngx_atp_ticks;
static ngx_queue_t  ngx_atp_urgent_deltas;
static ngx_event_t  ngx_atp_deltas_now;
static ngx_msec_t   ngx_atp_deltas_flushed;


void
ngx_atp_deltas_init_worker(ngx_cycle_t *cycle)
{
    ngx_queue_init(&ngx_atp_ticks);
    ngx_queue_init(&ngx_atp_urgent_deltas);

    ngx_atp_event_init(&ngx_atp_deltas_now, ngx_atp_deltas_flush_urgent, NULL);
}


void
ngx_atp_deltas_init(ngx_atp_deltas_t *deltas, ngx_atp_agent_t *agent,
    ngx_pool_t *pool, ngx_atp_http_t *source, size_t spoken, ngx_flag_t live)
{
    ngx_memzero(deltas, sizeof(ngx_atp_deltas_t));

    deltas->agent = agent;
    deltas->source = source;
    deltas->live = live;
    deltas->heard = ngx_current_msec - ngx_atp_main_conf->flush_interval;

    ngx_atp_buf_init(&deltas->text.buf, pool, NGX_ATP_MAX_TEXT);
    ngx_atp_buf_init(&deltas->reasoning.buf, pool, NGX_ATP_MAX_TEXT);

    if (spoken) {
        spoken += sizeof(NGX_ATP_ESCAPED_BREAK) - 1;
    }

    deltas->text.room = NGX_ATP_MAX_TEXT - ngx_min(spoken, NGX_ATP_MAX_TEXT);
    deltas->reasoning.room = NGX_ATP_MAX_TEXT;
}


void
ngx_atp_deltas_go_on(ngx_atp_deltas_t *deltas, const ngx_str_t *shown)
{
    ngx_atp_delta_text_t  *text = &deltas->text;

    if (shown->len == 0) {
        return;
    }

    ngx_atp_buf_add(&text->buf, shown);

    if (text->buf.failed) {
        ngx_atp_turn_break(deltas->agent->turn);
        return;
    }

    text->shown = shown->len;
    text->room -= ngx_min(text->room, ngx_atp_text_escaped_size(shown));

    ngx_atp_buf_init(&deltas->held, text->buf.pool, NGX_MAX_INT32_VALUE);
    deltas->holding = 1;
}


void
ngx_atp_deltas_end_text(ngx_atp_deltas_t *deltas)
{
    if (deltas->holding) {
        (void) ngx_atp_deltas_trim(deltas, 1);
    }
}


/* it holds no more than the shown text's size and one delta */

static ngx_int_t
ngx_atp_deltas_trim(ngx_atp_deltas_t *deltas, ngx_flag_t last)
{
    ssize_t    repeated;
    ngx_str_t  rest;

    if (deltas->held.failed) {
        ngx_atp_turn_break(deltas->agent->turn);
        return NGX_ERROR;
    }

    repeated = ngx_atp_overlap_find(&deltas->overlap, &deltas->text.buf.str,
                                    &deltas->held.str, last);
    if (repeated == NGX_AGAIN) {
        return NGX_OK;
    }

    deltas->holding = 0;

    if ((size_t) repeated == deltas->held.str.len) {
        return NGX_OK;
    }

    rest.data = deltas->held.str.data + repeated;
    rest.len = deltas->held.str.len - repeated;

    return ngx_atp_deltas_text(deltas, &rest);
}


ngx_int_t
ngx_atp_deltas_text(ngx_atp_deltas_t *deltas, ngx_str_t *delta)
{
    ngx_int_t  rc;

    if (deltas->holding) {
        ngx_atp_buf_add(&deltas->held, delta);
        return ngx_atp_deltas_trim(deltas, 0);
    }

    if (deltas->live) {
        ngx_atp_deltas_close_reasoning(deltas);
    }

    rc = ngx_atp_deltas_add(deltas, &deltas->text, delta);

    deltas->full = rc == NGX_DONE;

    return rc;
}


ngx_int_t
ngx_atp_deltas_reasoning(ngx_atp_deltas_t *deltas, ngx_str_t *delta)
{
    /* reasoning past the limit is not shown, but the answer may still come */

    return ngx_atp_deltas_add(deltas, &deltas->reasoning, delta) == NGX_ERROR
           ? NGX_ERROR : NGX_OK;
}


static ngx_int_t
ngx_atp_deltas_add(ngx_atp_deltas_t *deltas, ngx_atp_delta_text_t *passage,
    ngx_str_t *delta)
{
    size_t  len, size;

    len = delta->len;
    size = ngx_atp_text_escaped_size(delta);

    if (size > passage->room) {
        len = ngx_atp_text_fit_escaped(delta, passage->room);
        size = passage->room;
    }

    passage->room -= size;

    ngx_atp_buf_append(&passage->buf, delta->data, len);

    if (passage->buf.failed) {
        ngx_atp_turn_break(deltas->agent->turn);
        return NGX_ERROR;
    }

    if (deltas->live) {
        ngx_atp_deltas_schedule(deltas);
    }

    deltas->heard = ngx_current_msec;

    return len < delta->len ? NGX_DONE : NGX_OK;
}


static void
ngx_atp_deltas_schedule(ngx_atp_deltas_t *deltas)
{
    ngx_msec_t  interval = ngx_atp_main_conf->flush_interval;

    if (!deltas->queued) {
        deltas->queued = 1;

        if (ngx_current_msec - deltas->heard < interval) {
            deltas->tick = ngx_atp_deltas_find_tick();
        }

        if (deltas->tick) {
            ngx_queue_insert_tail(&deltas->tick->members, &deltas->queue);
            deltas->tick->count++;

        } else {
            ngx_queue_insert_tail(&ngx_atp_urgent_deltas, &deltas->queue);
            ngx_atp_deltas_hurry();
        }
    }

    if (deltas->tick) {
        ngx_atp_http_rest(deltas->source, interval);
    }
}


/* flushes now, but at most once a millisecond, since each flush wakes Redis */

static void
ngx_atp_deltas_hurry(void)
{
    if (ngx_atp_deltas_now.timer_set) {
        return;
    }

    if (ngx_atp_deltas_flushed == ngx_current_msec
        && !ngx_atp_deltas_now.posted)
    {
        ngx_add_timer(&ngx_atp_deltas_now, 1);
        return;
    }

    ngx_post_event(&ngx_atp_deltas_now, &ngx_posted_events);
}


static void
ngx_atp_deltas_flush_urgent(ngx_event_t *ev)
{
    ngx_queue_t  *q;

    ngx_atp_deltas_flushed = ngx_current_msec;

    while (!ngx_queue_empty(&ngx_atp_urgent_deltas)) {
        q = ngx_queue_head(&ngx_atp_urgent_deltas);

        ngx_atp_deltas_flush(ngx_queue_data(q, ngx_atp_deltas_t, queue));
    }
}


/* the oldest with room, so that the others run empty; NULL without memory */

static ngx_atp_tick_t *
ngx_atp_deltas_find_tick(void)
{
    ngx_queue_t     *q;
    ngx_atp_tick_t  *tick;

    for (q = ngx_queue_head(&ngx_atp_ticks);
         q != ngx_queue_sentinel(&ngx_atp_ticks);
         q = ngx_queue_next(q))
    {
        tick = ngx_queue_data(q, ngx_atp_tick_t, queue);

        if (tick->count < NGX_ATP_TICK_TURNS) {
            return tick;
        }
    }

    tick = ngx_calloc(sizeof(ngx_atp_tick_t), ngx_cycle->log);
    if (tick == NULL) {
        return NULL;
    }

    ngx_queue_init(&tick->members);
    ngx_queue_insert_tail(&ngx_atp_ticks, &tick->queue);

    ngx_atp_event_init(&tick->timer, ngx_atp_deltas_on_tick, tick);
    ngx_add_timer(&tick->timer, ngx_atp_main_conf->flush_interval);

    return tick;
}


static void
ngx_atp_deltas_on_tick(ngx_event_t *ev)
{
    ngx_queue_t        unread, *q;
    ngx_atp_tick_t    *tick;
    ngx_atp_deltas_t  *deltas;

    tick = ev->data;

    ngx_queue_init(&unread);

    if (tick->count) {
        ngx_queue_add(&unread, &tick->members);
        ngx_queue_init(&tick->members);
    }

    while (!ngx_queue_empty(&unread)) {
        q = ngx_queue_head(&unread);

        ngx_queue_remove(q);
        ngx_queue_insert_tail(&tick->members, q);

        if (!ngx_queue_empty(&unread)) {
            deltas = ngx_queue_data(ngx_queue_head(&unread), ngx_atp_deltas_t,
                                    queue);

            ngx_atp_footprint_prefetch(&deltas->footprint);
        }

        deltas = ngx_queue_data(q, ngx_atp_deltas_t, queue);

        /* this may end any attempt, which takes it off either list */
        ngx_atp_http_read(deltas->source);
    }

    q = ngx_queue_head(&tick->members);

    while (q != ngx_queue_sentinel(&tick->members)) {
        deltas = ngx_queue_data(q, ngx_atp_deltas_t, queue);
        q = ngx_queue_next(q);

        ngx_atp_deltas_flush(deltas);
    }

    if (tick->count) {
        ngx_add_timer(ev, ngx_atp_main_conf->flush_interval);
        return;
    }

    ngx_queue_remove(&tick->queue);
    ngx_free(tick);
}


static void
ngx_atp_deltas_flush(ngx_atp_deltas_t *deltas)
{
    /* a source that rests is read by nothing but its tick */

    if (deltas->tick == NULL || !ngx_atp_http_resting(deltas->source)) {
        ngx_atp_deltas_stop(deltas);
    }

    ngx_atp_deltas_emit(deltas, &deltas->text, NGX_ATP_TEXT_DELTA,
                        deltas->text.shown == 0
                        && deltas->agent->state.text.str.len
                        ? NGX_ATP_ESCAPED_BREAK : "");

    ngx_atp_deltas_emit(deltas, &deltas->reasoning, NGX_ATP_REASONING_DELTA,
                        "");
}


static void
ngx_atp_deltas_emit(ngx_atp_deltas_t *deltas, ngx_atp_delta_text_t *passage,
    const char *type, const char *lead)
{
    ngx_str_t  delta;

    delta.data = passage->buf.str.data + passage->shown;
    delta.len = passage->buf.str.len - passage->shown;

    if (delta.len) {
        ngx_atp_emit(deltas->agent, type, "%s%E", lead, &delta);
        passage->shown += delta.len;
    }
}


static void
ngx_atp_deltas_close_reasoning(ngx_atp_deltas_t *deltas)
{
    ngx_atp_delta_text_t  *reasoning = &deltas->reasoning;

    if (reasoning->buf.str.len == 0) {
        return;
    }

    ngx_atp_deltas_emit(deltas, reasoning, NGX_ATP_REASONING_DELTA, "");

    ngx_atp_emit(deltas->agent, "agent.reasoning.done", "{'text':%Q}",
                 &reasoning->buf.str);

    ngx_atp_buf_reset(&reasoning->buf);
    reasoning->shown = 0;
}


void
ngx_atp_deltas_restart_text(ngx_atp_deltas_t *deltas, const ngx_str_t *rest)
{
    ngx_memmove(deltas->text.buf.str.data, rest->data, rest->len);

    deltas->text.buf.str.len = rest->len;
    deltas->text.shown = 0;
}


void
ngx_atp_deltas_show(ngx_atp_deltas_t *deltas)
{
    ngx_atp_deltas_close_reasoning(deltas);
    ngx_atp_deltas_flush(deltas);
}


void
ngx_atp_deltas_stop(ngx_atp_deltas_t *deltas)
{
    if (deltas->queued) {
        ngx_queue_remove(&deltas->queue);
        deltas->queued = 0;
    }

    if (deltas->tick) {
        deltas->tick->count--;
        deltas->tick = NULL;
        deltas->footprint.count = 0;
    }
}
