
#include "api/stream/ngx_atp_stream.h"
#include "api/load/ngx_atp_room.h"
#include "api/ngx_atp_reply.h"
#include "api/ngx_atp_request_store.h"
#include "api/stream/ngx_atp_frames.h"
#include "api/stream/ngx_atp_lookout.h"
#include "api/stream/ngx_atp_revocation.h"
#include "store/log/ngx_atp_log.h"
#include "turn/ngx_atp_inbox.h"


#define NGX_ATP_READ_PAUSE       300

/* an SDK opens its stream a moment before it sends the message */
#define NGX_ATP_DRAIN_IDLE_AGE   10000

#define ngx_atp_time_until(when)                                              \
    ((ngx_msec_int_t) ((when) - ngx_current_msec))


typedef struct {
    ngx_atp_request_t   *rq;
    ngx_atp_audience_t   audience;
    ngx_atp_follower_t   follower;
    ngx_queue_t          queue;

    ngx_atp_collected_pt collected;     /* NULL if frames are sent */

    int64_t              cursor;
    int64_t              known;         /* the log reaches at least this far */
    size_t               batch;         /* bytes to read next */

    ngx_atp_frames_t    *frames;        /* until the client has them all */
    ngx_buf_t            buf;

    ngx_event_t          timer;
    ngx_msec_t           opened;
    ngx_msec_t           next_ping;
    ngx_msec_t           next_read;

    unsigned             admitted:1;    /* the chat is this user's to read */
    unsigned             one_turn:1;
    unsigned             stale:1;       /* the log must be read to be sure */
    unsigned             pinged:1;
    unsigned             in_turn:1;
    unsigned             complete:1;    /* its one turn is all in "frames" */
    unsigned             closed:1;
} ngx_atp_stream_t;


typedef struct {
    ngx_atp_request_t   *rq;
    ngx_flag_t          *wanted;
} ngx_atp_stream_closing_t;


static void ngx_atp_stream_cancel_turn(void *data);
static ngx_atp_stream_t *ngx_atp_stream_create(ngx_atp_request_t *rq,
    int64_t after, void *reader);
static void ngx_atp_stream_first_read(ngx_atp_request_t *rq);
static ngx_int_t ngx_atp_stream_send_head(ngx_atp_stream_t *stream);
static ngx_int_t ngx_atp_stream_flush_head(ngx_atp_stream_t *stream);
static void ngx_atp_stream_read(ngx_atp_request_t *rq);
static void ngx_atp_stream_on_read(ngx_atp_request_t *rq);
static void ngx_atp_stream_on_feed(ngx_atp_follower_t *follower,
    ngx_atp_feed_update_t *update);
static void ngx_atp_stream_footprint(ngx_atp_follower_t *follower,
    ngx_atp_footprint_t *footprint);
static void ngx_atp_stream_on_timer(ngx_event_t *ev);
static void ngx_atp_stream_on_revoked(ngx_atp_request_t *rq);
static void ngx_atp_stream_on_writable(ngx_http_request_t *r);
static void ngx_atp_stream_proceed(ngx_atp_stream_t *stream);
static ngx_msec_int_t ngx_atp_stream_time_left(ngx_atp_stream_t *stream);
static void ngx_atp_stream_arm(ngx_atp_stream_t *stream);
static ngx_int_t ngx_atp_stream_send(ngx_atp_stream_t *stream,
    ngx_atp_frames_t *frames);
static ngx_int_t ngx_atp_stream_write(ngx_atp_stream_t *stream,
    ngx_chain_t *out);
static void ngx_atp_stream_count_frames(ngx_atp_stream_t *stream);
static void ngx_atp_stream_end(ngx_atp_stream_t *stream, ngx_int_t rc);
static void ngx_atp_stream_end_collecting(ngx_atp_stream_t *stream);
static void ngx_atp_stream_detach(ngx_atp_stream_t *stream);
static void ngx_atp_stream_cleanup(void *data);


static ngx_queue_t  ngx_atp_streams;
static ngx_flag_t   ngx_atp_streams_draining;
static ngx_msec_t   ngx_atp_streams_deadline;


ngx_int_t
ngx_atp_stream_init_worker(ngx_cycle_t *cycle)
{
    ngx_atp_frames_init_worker(cycle);
    ngx_queue_init(&ngx_atp_streams);

    return ngx_atp_revocation_init_worker(cycle);
}


void
ngx_atp_stream_drain(ngx_msec_t time)
{
    ngx_queue_t  *q;

    ngx_atp_streams_draining = 1;
    ngx_atp_streams_deadline = ngx_current_msec + time;

    for (q = ngx_queue_head(&ngx_atp_streams);
         q != ngx_queue_sentinel(&ngx_atp_streams);
         q = ngx_queue_next(q))
    {
        ngx_atp_stream_arm(ngx_queue_data(q, ngx_atp_stream_t, queue));
    }
}


void
ngx_atp_stream_chat(ngx_atp_request_t *rq, int64_t seq, void *reader)
{
    if (ngx_atp_stream_create(rq, seq, reader) == NULL) {
        return;
    }

    ngx_atp_log_read(ngx_atp_then(rq, ngx_atp_stream_first_read,
                                  ngx_atp_expect(AHEAD)
                                  |ngx_atp_expect(MISSING)),
                     &rq->user.id, &rq->chat_id, seq, 0, NGX_ATP_USUAL_READ);
}


void
ngx_atp_stream_turn(ngx_atp_request_t *rq, int64_t seq, void *reader)
{
    ngx_atp_stream_collect(rq, seq, reader, NULL);
}


void
ngx_atp_stream_collect(ngx_atp_request_t *rq, int64_t seq, void *reader,
    ngx_atp_collected_pt collected)
{
    ngx_atp_stream_t       *stream;
    ngx_atp_feed_update_t  *heard;

    stream = ngx_atp_stream_create(rq, seq - 1, reader);
    if (stream == NULL) {
        return;
    }

    stream->audience.awaited = &rq->turn_id;
    stream->collected = collected;

    stream->one_turn = 1;
    stream->in_turn = 1;
    stream->pinged = 1;

    heard = ngx_atp_lookout_heard(rq, stream->follower.feed, seq);

    /* a new subscription has the log read as soon as it takes effect */

    stream->stale = heard == NULL && ngx_atp_feed_subscribed(&rq->chat_id);

    /* the turn is accepted, so whatever Redis does now, the answer is 200 */

    if (ngx_atp_stream_send_head(stream) == NGX_OK) {

        if (heard) {
            ngx_atp_stream_on_feed(&stream->follower, heard);

        } else {
            ngx_atp_stream_proceed(stream);
        }
    }

    ngx_atp_lookout_end(rq);
}


ngx_int_t
ngx_atp_stream_cancel_on_close(ngx_atp_request_t *rq, ngx_flag_t *wanted)
{
    ngx_pool_cleanup_t        *cln;
    ngx_atp_stream_closing_t  *closing;

    cln = ngx_pool_cleanup_add(rq->pool, sizeof(ngx_atp_stream_closing_t));

    if (cln == NULL) {
        ngx_atp_refuse(rq, NGX_ATP_E_INTERNAL, NULL);
        return NGX_ERROR;
    }

    closing = cln->data;
    closing->rq = rq;
    closing->wanted = wanted;

    cln->handler = ngx_atp_stream_cancel_turn;

    return NGX_OK;
}


static void
ngx_atp_stream_cancel_turn(void *data)
{
    ngx_atp_letter_t           letter = { 0 };
    ngx_atp_stream_closing_t  *closing = data;

    if (!*closing->wanted || closing->rq->turn_id.len == 0) {
        return;
    }

    letter.chat = closing->rq->chat_id;
    letter.turn = closing->rq->turn_id;

    ngx_str_set(&letter.entry, "{\"kind\":\"cancel\"}");

    ngx_atp_inbox_send(&letter);
}


/* after NULL, the request has been refused */

static ngx_atp_stream_t *
ngx_atp_stream_create(ngx_atp_request_t *rq, int64_t after, void *reader)
{
    ngx_atp_stream_t  *stream;

    stream = ngx_atp_request_state(rq, sizeof(ngx_atp_stream_t),
                                   ngx_atp_stream_cleanup);
    if (stream == NULL) {
        return NULL;
    }

    stream->rq = rq;
    stream->cursor = after;
    stream->batch = NGX_ATP_USUAL_READ;

    stream->audience.frontend = rq->frontend;
    stream->audience.chat = &rq->chat_id;
    stream->audience.state = reader;

    stream->opened = ngx_current_msec;
    stream->next_read = ngx_current_msec;
    stream->next_ping = ngx_current_msec + rq->location->ping_interval;

    stream->timer.handler = ngx_atp_stream_on_timer;
    stream->timer.data = stream;
    stream->timer.log = rq->http->connection->log;

    stream->follower.handler = ngx_atp_stream_on_feed;
    stream->follower.footprint = ngx_atp_stream_footprint;
    stream->follower.data = stream;

    ngx_queue_init(&stream->queue);

    ngx_atp_gauges->streams++;

    ngx_log_debug2(NGX_LOG_DEBUG_HTTP, rq->http->connection->log, 0,
                   "atp stream open: %V after %L",
                   ngx_atp_id_str(&rq->chat_id), after);

    if (ngx_atp_feed_follow(&stream->follower, &rq->chat_id) != NGX_OK) {
        ngx_atp_refuse(rq, NGX_ATP_E_INTERNAL, NULL);
        return NULL;
    }

    return stream;
}


static void
ngx_atp_stream_first_read(ngx_atp_request_t *rq)
{
    ngx_atp_stream_t  *stream = rq->data;

    /*
     * A client does not retry after "missing" or "ahead", and a primary that
     * has just been replaced may say either by mistake.  So it is confirmed.
     */

    if (rq->op->status != NGX_ATP_STORE_OK) {
        ngx_atp_log_read_surely(ngx_atp_then(rq, ngx_atp_stream_first_read, 0),
                                &rq->user.id, &rq->chat_id, stream->cursor,
                                NGX_ATP_USUAL_READ);
        return;
    }

    if (ngx_atp_check_served(rq, NGX_ATP_LOG_TEAM) == NGX_OK
        && ngx_atp_stream_send_head(stream) == NGX_OK)
    {
        ngx_atp_stream_on_read(rq);
    }
}


static ngx_int_t
ngx_atp_stream_send_head(ngx_atp_stream_t *stream)
{
    ngx_int_t            rc;
    ngx_http_request_t  *r;

    r = stream->rq->http;

    rc = ngx_atp_revocation_watch(stream->rq, ngx_atp_stream_on_revoked);

    if (rc == NGX_OK) {
        rc = ngx_http_discard_request_body(r);
    }

    if (rc == NGX_OK && stream->collected == NULL) {
        rc = ngx_atp_send_head(stream->rq, NGX_HTTP_OK, NGX_ATP_STREAM_TYPE,
                               -1);
    }

    if (rc == NGX_ERROR || rc > NGX_OK) {
        ngx_atp_stream_end(stream, NGX_ERROR);
        return NGX_ERROR;
    }

    ngx_atp_watch_client(stream->rq);

    /* no write would show that the client has left during admission */

    if (stream->collected && r->connection->read->pending_eof) {
        ngx_post_event(r->connection->read, &ngx_posted_events);
    }

    /* of the copies that a command makes of its body, one is left */
    ngx_atp_room_set_body(stream->rq, stream->rq->body_size);

    r->write_event_handler = ngx_atp_stream_on_writable;
    stream->admitted = 1;

    ngx_queue_insert_tail(&ngx_atp_streams, &stream->queue);
    ngx_atp_stream_arm(stream);

    return NGX_OK;
}


/* nginx would keep the head back until the first frame, which may be late */

static ngx_int_t
ngx_atp_stream_flush_head(ngx_atp_stream_t *stream)
{
    ngx_http_request_t  *r;

    r = stream->rq->http;

    if (r->out && ngx_http_send_special(r, NGX_HTTP_FLUSH) == NGX_ERROR) {
        ngx_atp_stream_end(stream, NGX_ERROR);
        return NGX_ERROR;
    }

    return NGX_OK;
}


static void
ngx_atp_stream_read(ngx_atp_request_t *rq)
{
    ngx_atp_stream_t  *stream = rq->data;

    /* it sent frames while it waited, and the client has not taken them yet */

    if (stream->frames) {
        ngx_atp_stream_count_frames(stream);
        return;
    }

    stream->stale = 0;

    /* the reply sets it again: Redis may have lost the seq that we knew */
    stream->known = 0;

    ngx_atp_log_read(ngx_atp_then(rq, ngx_atp_stream_on_read,
                                  NGX_ATP_EXPECT_ANY),
                     &rq->user.id, &rq->chat_id, stream->cursor, 0,
                     stream->batch);
}


static void
ngx_atp_stream_on_read(ngx_atp_request_t *rq)
{
    int64_t            seq;
    ngx_str_t          entries;
    ngx_atp_stream_t  *stream;
    ngx_atp_frames_t  *frames;

    stream = rq->data;

    /* gives back the room for the batch; its frames are counted when sent */
    ngx_atp_stream_count_frames(stream);

    if (rq->op->status == NGX_ATP_STORE_UNAVAILABLE) {
        stream->stale = 1;
        stream->next_read = ngx_current_msec + NGX_ATP_READ_PAUSE;

        ngx_atp_stream_arm(stream);
        ngx_atp_stream_proceed(stream);
        return;
    }

    /* the chat is deleted or damaged: a client that comes back is told */

    if (rq->op->status != NGX_ATP_STORE_OK) {
        ngx_atp_stream_end(stream, NGX_OK);
        return;
    }

    seq = ngx_atp_op_number(rq->op, NGX_ATP_LOG_SEQ);
    entries = ngx_atp_log_entries(rq->op);

    stream->known = ngx_max(stream->known, seq);
    stream->batch = ngx_atp_op_number(rq->op, NGX_ATP_LOG_NEXT_SIZE)
                    + NGX_ATP_USUAL_READ;

    if (entries.len == 0) {
        stream->in_turn = stream->cursor < seq
                          || ngx_atp_op_number(rq->op, NGX_ATP_LOG_RUNNING);

        if (!stream->one_turn || ngx_atp_stream_flush_head(stream) == NGX_OK) {
            ngx_atp_stream_proceed(stream);
        }

        return;
    }

    frames = ngx_atp_frames_render(&stream->audience, stream->cursor + 1,
                                   entries);

    if (ngx_atp_stream_send(stream, frames) == NGX_OK) {
        ngx_atp_stream_proceed(stream);
    }

    ngx_atp_frames_release(frames);
}


static void
ngx_atp_stream_on_feed(ngx_atp_follower_t *follower,
    ngx_atp_feed_update_t *update)
{
    ngx_int_t          rc;
    ngx_atp_stream_t  *stream;
    ngx_atp_frames_t  *frames;

    stream = follower->data;
    stream->known = ngx_max(stream->known, update->last);

    if (update->last == 0) {
        stream->stale = 1;
    }

    if (!stream->admitted || stream->rq->op->pending) {
        return;
    }

    if (update->entries.len
        && update->first == stream->cursor + 1
        && stream->frames == NULL
        && !stream->complete
        && ngx_atp_room_try_batch(stream->rq, update->entries.len) == NGX_OK)
    {
        frames = ngx_atp_frames_of_update(&stream->audience, update);
        rc = ngx_atp_stream_send(stream, frames);

        ngx_atp_frames_release(frames);

        if (rc != NGX_OK) {
            return;
        }
    }

    ngx_atp_stream_proceed(stream);
}


static void
ngx_atp_stream_footprint(ngx_atp_follower_t *follower,
    ngx_atp_footprint_t *footprint)
{
    ngx_atp_stream_t    *stream;
    ngx_http_request_t  *r;

    stream = follower->data;
    r = stream->rq->http;

    ngx_atp_footprint_add(footprint, stream);
    ngx_atp_footprint_add(footprint, stream->rq);
    ngx_atp_footprint_add(footprint, stream->rq->op);
    ngx_atp_room_footprint(stream->rq, footprint);

    ngx_atp_footprint_add(footprint, r);
    ngx_atp_footprint_add_bytes(footprint, r->ctx,
                                ngx_http_max_module * sizeof(void *));

    ngx_atp_footprint_add(footprint, r->connection);
    ngx_atp_footprint_add(footprint, r->connection->write);
    ngx_atp_footprint_add(footprint, r->connection->log);
}


static void
ngx_atp_stream_on_timer(ngx_event_t *ev)
{
    ngx_atp_stream_t  *stream = ev->data;

    if (ngx_atp_streams_draining
        && ngx_atp_time_until(ngx_atp_streams_deadline) <= 0)
    {
        ngx_atp_stream_end(stream, stream->frames ? NGX_ERROR : NGX_OK);
        return;
    }

    ngx_atp_stream_arm(stream);
    ngx_atp_stream_proceed(stream);
}


/* a client that comes back is told why */

static void
ngx_atp_stream_on_revoked(ngx_atp_request_t *rq)
{
    ngx_atp_stream_t  *stream = rq->data;

    if (!stream->closed) {
        ngx_atp_stream_end(stream, stream->frames ? NGX_ERROR : NGX_OK);
    }
}


static void
ngx_atp_stream_on_writable(ngx_http_request_t *r)
{
    ngx_atp_stream_t   *stream;
    ngx_atp_request_t  *rq;

    rq = ngx_http_get_module_ctx(r, ngx_http_atp_module);
    stream = rq->data;

    if (stream->closed || r->connection->write->delayed) {
        return;
    }

    if (r->connection->write->timedout) {
        r->connection->timedout = 1;
        ngx_atp_stream_end(stream, NGX_HTTP_REQUEST_TIME_OUT);
        return;
    }

    if (stream->frames == NULL || ngx_atp_stream_write(stream, NULL) == NGX_OK)
    {
        ngx_atp_stream_proceed(stream);
    }
}


/* takes the next step, once the client has all that it was given */

static void
ngx_atp_stream_proceed(ngx_atp_stream_t *stream)
{
    ngx_int_t           rc;
    ngx_flag_t          behind, ping_due;
    ngx_atp_frames_t   *ping;
    ngx_atp_request_t  *rq;

    rq = stream->rq;

    if (stream->frames || rq->op->pending) {
        return;
    }

    if (stream->complete) {
        ngx_atp_stream_end(stream, NGX_OK);
        return;
    }

    behind = stream->stale || stream->cursor < stream->known;

    if (behind
        && ngx_atp_time_until(stream->next_read) <= 0
        && !ngx_atp_room_waiting(rq))
    {
        ngx_atp_room_for_batch(rq, stream->batch, ngx_atp_stream_read);

        if (rq->op->pending) {
            return;
        }

        if (ngx_atp_stream_flush_head(stream) != NGX_OK) {
            return;
        }
    }

    if (stream->collected) {
        ping_due = 0;

    } else if (stream->pinged) {
        ping_due = ngx_atp_time_until(stream->next_ping) <= 0;

    } else {

        /* the first ping tells a client that it has caught up */
        ping_due = !behind;
    }

    if (ping_due) {
        stream->pinged = 1;
        stream->next_ping = ngx_current_msec + rq->location->ping_interval;

        ping = ngx_atp_frames_ping(&stream->audience);
        rc = ngx_atp_stream_send(stream, ping);

        ngx_atp_frames_release(ping);

        if (rc != NGX_OK) {
            return;
        }

        ngx_atp_stream_arm(stream);
    }

    if (stream->frames == NULL && !stream->in_turn
        && ngx_atp_stream_time_left(stream) <= 0)
    {
        ngx_atp_stream_end(stream, NGX_OK);
    }
}


/* until the stream is closed, if no turn is running then */

static ngx_msec_int_t
ngx_atp_stream_time_left(ngx_atp_stream_t *stream)
{
    ngx_msec_t  age;

    age = stream->rq->location->stream_time;

    if (ngx_atp_streams_draining) {
        age = ngx_min(age, NGX_ATP_DRAIN_IDLE_AGE);
    }

    return ngx_atp_time_until(stream->opened + age);
}


static void
ngx_atp_stream_arm(ngx_atp_stream_t *stream)
{
    ngx_uint_t      i;
    ngx_msec_int_t  delay, times[4];

    times[0] = ngx_atp_time_until(stream->next_ping);
    times[1] = ngx_atp_time_until(stream->next_read);
    times[2] = ngx_atp_stream_time_left(stream);
    times[3] = 0;

    if (ngx_atp_streams_draining) {
        times[3] = ngx_max(ngx_atp_time_until(ngx_atp_streams_deadline), 1);
    }

    /* the timer is for the first of those that are still to come */

    delay = stream->rq->location->ping_interval;

    for (i = 0; i < sizeof(times) / sizeof(ngx_msec_int_t); i++) {
        if (times[i] > 0) {
            delay = ngx_min(delay, times[i]);
        }
    }

    /*
     * During a drain the timer keeps the worker alive.  If it does not yet,
     * the drain has just begun, and the stream may be old enough to close.
     */

    if (ngx_atp_streams_draining && stream->timer.cancelable) {
        delay = 1;
    }

    stream->timer.cancelable = !ngx_atp_streams_draining;

    ngx_atp_event_schedule(&stream->timer, (ngx_msec_t) delay);
}


/* after anything but NGX_OK from this or the next, the stream has ended */

static ngx_int_t
ngx_atp_stream_send(ngx_atp_stream_t *stream, ngx_atp_frames_t *frames)
{
    size_t       size;
    ngx_chain_t  out;

    if (frames == NULL) {
        ngx_atp_stream_end(stream, NGX_ERROR);
        return NGX_ERROR;
    }

    stream->cursor += frames->count;
    stream->complete = stream->one_turn && frames->ends_turn;

    if (frames->count) {
        stream->in_turn = !frames->between_turns;
    }

    size = stream->complete ? frames->turn_size : frames->size;

    ngx_log_debug3(NGX_LOG_DEBUG_HTTP, stream->timer.log, 0,
                   "atp stream send: %L events up to %L, %uz bytes",
                   frames->count, stream->cursor, size);

    /* a front end need not have anything to say about an event */

    if (size == 0) {
        ngx_atp_stream_count_frames(stream);
        return ngx_atp_stream_flush_head(stream);
    }

    frames->references++;
    stream->frames = frames;

    ngx_memzero(&stream->buf, sizeof(ngx_buf_t));

    stream->buf.start = frames->data;
    stream->buf.end = frames->data + size;
    stream->buf.pos = stream->buf.start;
    stream->buf.last = stream->buf.end;
    stream->buf.memory = 1;
    stream->buf.flush = 1;

    out.buf = &stream->buf;
    out.next = NULL;

    return ngx_atp_stream_write(stream, &out);
}


static ngx_int_t
ngx_atp_stream_write(ngx_atp_stream_t *stream, ngx_chain_t *out)
{
    ngx_event_t               *wev;
    ngx_http_request_t        *r;
    ngx_http_core_loc_conf_t  *clcf;

    r = stream->rq->http;
    wev = r->connection->write;

    if (ngx_http_output_filter(r, out) == NGX_ERROR) {
        ngx_atp_stream_end(stream, NGX_ERROR);
        return NGX_ERROR;
    }

    if (stream->buf.pos == stream->buf.last
        && r->out == NULL && !r->buffered && !r->connection->buffered)
    {
        ngx_atp_frames_release(stream->frames);
        stream->frames = NULL;

        if (wev->timer_set && !wev->delayed) {
            ngx_del_timer(wev);
        }
    }

    ngx_atp_stream_count_frames(stream);

    if (stream->frames == NULL) {
        return NGX_OK;
    }

    clcf = ngx_http_get_module_loc_conf(r, ngx_http_core_module);

    if (!wev->delayed) {
        ngx_add_timer(wev, clcf->send_timeout);
    }

    if (ngx_handle_write_event(wev, clcf->send_lowat) != NGX_OK) {
        ngx_atp_stream_end(stream, NGX_ERROR);
        return NGX_ERROR;
    }

    return NGX_OK;
}


/* while it waits for room, a stream sends only what is too small to count */

static void
ngx_atp_stream_count_frames(ngx_atp_stream_t *stream)
{
    if (stream->closed || !ngx_atp_room_waiting(stream->rq)) {
        ngx_atp_room_set_reply(stream->rq,
                               stream->frames ? stream->frames->size : 0);
    }
}


static void
ngx_atp_stream_end(ngx_atp_stream_t *stream, ngx_int_t rc)
{
    ngx_atp_frames_t  *frames;

    if (stream->collected) {
        ngx_atp_stream_end_collecting(stream);
        return;
    }

    if (rc == NGX_OK && stream->one_turn && !stream->complete
        && stream->audience.frontend->broken)
    {
        frames = ngx_atp_frames_broken(&stream->audience);
        rc = ngx_atp_stream_send(stream, frames);

        ngx_atp_frames_release(frames);

        if (rc != NGX_OK) {
            return;
        }
    }

    ngx_atp_stream_detach(stream);
    ngx_atp_stream_count_frames(stream);

    if (rc == NGX_OK) {
        rc = ngx_http_send_special(stream->rq->http, NGX_HTTP_LAST);
    }

    ngx_atp_finish(stream->rq, rc);
}


static void
ngx_atp_stream_end_collecting(ngx_atp_stream_t *stream)
{
    ngx_atp_request_t  *rq = stream->rq;

    ngx_atp_stream_detach(stream);
    ngx_atp_stream_count_frames(stream);

    rq->http->write_event_handler = ngx_http_request_empty_handler;

    if (stream->complete) {
        stream->collected(rq, stream->audience.state);
        return;
    }

    /* the front end learns that the end is ours, and not its client's */

    if (stream->audience.frontend->broken) {
        ngx_atp_frames_release(ngx_atp_frames_broken(&stream->audience));
    }

    ngx_atp_refuse(rq, NGX_ATP_E_UNAVAILABLE, NULL);
}


static void
ngx_atp_stream_detach(ngx_atp_stream_t *stream)
{
    if (stream->closed) {
        return;
    }

    ngx_log_debug2(NGX_LOG_DEBUG_HTTP, stream->timer.log, 0,
                   "atp stream close: %V at %L",
                   ngx_atp_id_str(&stream->rq->chat_id), stream->cursor);

    stream->closed = 1;
    ngx_atp_gauges->streams--;

    ngx_atp_feed_unfollow(&stream->follower);
    ngx_atp_op_cancel(stream->rq->op);
    ngx_queue_remove(&stream->queue);
    ngx_atp_event_cancel(&stream->timer);
}


static void
ngx_atp_stream_cleanup(void *data)
{
    ngx_atp_stream_t  *stream = data;

    ngx_atp_stream_detach(stream);
    ngx_atp_frames_release(stream->frames);
}
