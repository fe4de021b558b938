
#include "api/load/ngx_atp_room.h"


#define NGX_ATP_ROOM_WAIT       10000

/* up to these sizes, a body or a reply is a part of what any request costs */
#define NGX_ATP_TRIFLING_BODY   (32 * 1024)
#define NGX_ATP_TRIFLING_REPLY  4096

/* a user who holds no more is not the cause of a shortage */
#define NGX_ATP_MODEST_MEMORY   (128 * 1024)

/* what nginx and the module allocate for any request, about */
#define NGX_ATP_REQUEST_SIZE    (12 * 1024)

/* left free by new requests, so that open streams can read any event */
#define NGX_ATP_HEADROOM        (1024 * 1024)

#define NGX_ATP_ROOM_LOG_PAUSE  10


struct ngx_atp_room_s {
    ngx_atp_request_t   *rq;

    ngx_atp_ticket_t     request;
    ngx_atp_ticket_t     body;
    ngx_atp_ticket_t     reply;
    ngx_atp_ticket_t     read;

    size_t               batch;         /* to read, once there is memory */
    size_t               received;      /* from Redis, for the reply */

    ngx_atp_handler_pt   next;
    ngx_event_t          timer;
};


static void ngx_atp_room_take(ngx_atp_ticket_t *ticket, size_t size);
static void ngx_atp_room_granted(ngx_atp_ticket_t *ticket);
static void ngx_atp_room_timed_out(ngx_event_t *ev);
static void ngx_atp_room_set(ngx_atp_ticket_t *ticket, size_t size,
    size_t trifling);
static void ngx_atp_room_release(void *data);


#define ngx_atp_room_user(room)  ngx_atp_id_str(&(room)->rq->user.id)

/* a handler keeps what it has parsed, and what it has written from that */
#define ngx_atp_room_reply_size(room)                                         \
    (2 * ngx_max((room)->received, (room)->rq->out.str.len))

#define ngx_atp_room_is_heavy(ticket)                                         \
    (ngx_atp_account_held_by_user(ticket) > NGX_ATP_MODEST_MEMORY)


ngx_int_t
ngx_atp_room_create(ngx_atp_request_t *rq)
{
    ngx_atp_room_t      *room;
    ngx_pool_cleanup_t  *cln;

    room = ngx_pcalloc(rq->pool, sizeof(ngx_atp_room_t));
    cln = ngx_pool_cleanup_add(rq->pool, 0);

    if (room == NULL || cln == NULL) {
        ngx_atp_refuse(rq, NGX_ATP_E_INTERNAL, NULL);
        return NGX_ERROR;
    }

    cln->handler = ngx_atp_room_release;
    cln->data = room;

    room->rq = rq;
    rq->room = room;

    ngx_atp_ticket_init(&room->request, NGX_ATP_CLIENT_MEMORY, NULL, room);
    ngx_atp_ticket_init(&room->body, NGX_ATP_CLIENT_MEMORY,
                        ngx_atp_room_granted, room);
    ngx_atp_ticket_init(&room->reply, NGX_ATP_CLIENT_MEMORY,
                        ngx_atp_room_granted, room);
    ngx_atp_ticket_init(&room->read, NGX_ATP_REDIS_READS,
                        ngx_atp_room_granted, room);

    ngx_atp_event_init(&room->timer, ngx_atp_room_timed_out, room);

    /* a worker that is shutting down still owes the client an answer */
    room->timer.cancelable = 0;

    return NGX_OK;
}


ngx_int_t
ngx_atp_room_for_request(ngx_atp_request_t *rq)
{
    ngx_int_t        rc;
    ngx_atp_room_t  *room;

    room = rq->room;

    rc = ngx_atp_account_try(&room->request, ngx_atp_room_user(room),
                             NGX_ATP_HEADROOM);

    ngx_atp_room_set(&room->request, NGX_ATP_REQUEST_SIZE, 0);

    if (rc != NGX_OK && ngx_atp_room_is_heavy(&room->request)) {
        ngx_atp_room_refuse(rq, NGX_ATP_CLIENT_MEMORY);
        return NGX_DECLINED;
    }

    return NGX_OK;
}


void
ngx_atp_room_for_body(ngx_atp_request_t *rq, size_t size,
    ngx_atp_handler_pt next)
{
    if (size <= NGX_ATP_TRIFLING_BODY) {
        next(rq);
        return;
    }

    rq->room->next = next;

    ngx_atp_room_take(&rq->room->body, size);
}


void
ngx_atp_room_for_read(ngx_atp_request_t *rq, size_t size,
    ngx_atp_handler_pt next)
{
    rq->room->next = next;

    ngx_atp_room_take(&rq->room->read, size);
}


void
ngx_atp_room_for_batch(ngx_atp_request_t *rq, size_t size,
    ngx_atp_handler_pt next)
{
    rq->room->next = next;
    rq->room->batch = size;

    ngx_atp_room_take(&rq->room->reply, size);
}


static void
ngx_atp_room_take(ngx_atp_ticket_t *ticket, size_t size)
{
    ngx_atp_room_t  *room = ticket->data;

    if (ngx_atp_account_take(ticket, ngx_atp_room_user(room), size) == NGX_OK) {
        ngx_atp_room_granted(ticket);

    } else if (!room->rq->head_sent) {
        ngx_add_timer(&room->timer, NGX_ATP_ROOM_WAIT);
    }
}


static void
ngx_atp_room_granted(ngx_atp_ticket_t *ticket)
{
    ngx_atp_room_t  *room = ticket->data;

    ngx_atp_event_cancel(&room->timer);

    if (ticket == &room->reply) {
        ngx_atp_room_take(&room->read, room->batch);
        return;
    }

    room->next(room->rq);
}


static void
ngx_atp_room_timed_out(ngx_event_t *ev)
{
    ngx_atp_room_t      *room;
    ngx_atp_resource_e   lacking;

    room = ev->data;
    lacking = room->read.wanted ? NGX_ATP_REDIS_READS : NGX_ATP_CLIENT_MEMORY;

    ngx_atp_room_refuse(room->rq, lacking);
}


ngx_int_t
ngx_atp_room_try_batch(ngx_atp_request_t *rq, size_t size)
{
    ngx_atp_room_t  *room = rq->room;

    if (size <= NGX_ATP_TRIFLING_REPLY) {
        return NGX_OK;
    }

    /* one that waits keeps its place in the line */

    if (ngx_atp_room_waiting(rq)) {
        return NGX_DECLINED;
    }

    return ngx_atp_account_try(&room->reply, ngx_atp_room_user(room), size);
}


void
ngx_atp_room_set_body(ngx_atp_request_t *rq, size_t size)
{
    ngx_atp_room_set(&rq->room->body, size, NGX_ATP_TRIFLING_BODY);
}


void
ngx_atp_room_set_reply(ngx_atp_request_t *rq, size_t size)
{
    ngx_atp_room_t  *room = rq->room;

    ngx_atp_event_cancel(&room->timer);
    ngx_atp_account_release(&room->read);
    ngx_atp_room_set(&room->reply, size, NGX_ATP_TRIFLING_REPLY);
}


void
ngx_atp_room_keep_only(ngx_atp_request_t *rq, size_t size)
{
    rq->room->received = size;

    ngx_atp_room_set_reply(rq, ngx_atp_room_reply_size(rq->room));
}


static void
ngx_atp_room_set(ngx_atp_ticket_t *ticket, size_t size, size_t trifling)
{
    ngx_atp_room_t  *room = ticket->data;

    if (size > trifling) {
        ngx_atp_account_charge(ticket, ngx_atp_room_user(room), size);

    } else {
        ngx_atp_account_release(ticket);
    }
}


ngx_flag_t
ngx_atp_room_waiting(ngx_atp_request_t *rq)
{
    return rq->room->reply.wanted || rq->room->read.wanted;
}


void
ngx_atp_room_footprint(ngx_atp_request_t *rq, ngx_atp_footprint_t *footprint)
{
    ngx_atp_footprint_add(footprint, rq->room);
}


ngx_atp_ticket_t *
ngx_atp_room_reads(ngx_atp_request_t *rq)
{
    return &rq->room->read;
}


ngx_int_t
ngx_atp_room_count_read(ngx_atp_request_t *rq)
{
    size_t           size;
    ngx_uint_t       n;
    ngx_atp_room_t  *room;

    room = rq->room;

    if (rq->head_sent) {
        ngx_atp_account_release(&room->read);
        return NGX_OK;
    }

    /* most commands read little, and take no turn for it */

    if (room->read.held == 0) {
        return NGX_OK;
    }

    size = 0;

    for (n = 0; n < rq->op->nvalues; n++) {
        size += ngx_atp_op_text(rq->op, n).len;
    }

    /* a pack counts as what it unpacks to */

    size = ngx_max(size, rq->op->decoded.len);

    /* its next read is likely to be as large */

    if (size > room->read.held) {
        ngx_atp_account_charge(&room->read, ngx_atp_room_user(room), size);
    }

    room->received += size;

    ngx_atp_room_set(&room->reply, ngx_atp_room_reply_size(room),
                     NGX_ATP_TRIFLING_REPLY);

    /* a write has a small reply, so no command is refused once it is done */

    if (size > NGX_ATP_TRIFLING_REPLY
        && ngx_atp_account_exceeded(&room->reply)
        && ngx_atp_room_is_heavy(&room->reply))
    {
        ngx_atp_room_refuse(rq, NGX_ATP_CLIENT_MEMORY);
        return NGX_DECLINED;
    }

    return NGX_OK;
}


void
ngx_atp_room_begin_response(ngx_atp_request_t *rq)
{
    /* a request may be refused before it has any room */

    if (rq->room) {
        ngx_atp_room_set_reply(rq, ngx_atp_room_reply_size(rq->room));
    }
}


void
ngx_atp_room_refuse(ngx_atp_request_t *rq, ngx_atp_resource_e lacking)
{
    static time_t  logged;

    if (ngx_time() - logged >= NGX_ATP_ROOM_LOG_PAUSE) {
        logged = ngx_time();

        ngx_log_error(NGX_LOG_WARN, rq->http->connection->log, 0,
                      "atp: refusing user \"%V\" for lack of %s in this worker",
                      &rq->user.name, ngx_atp_account_name(lacking));
    }

    rq->no_room = 1;

    /* at once, or the user's other requests would be refused on its account */

    rq->room->received = 0;
    ngx_atp_room_release(rq->room);

    ngx_atp_refuse(rq, NGX_ATP_E_QUEUE_FULL, "The server is busy, and has no "
                   "room for more of your requests. Try again shortly.");
}


static void
ngx_atp_room_release(void *data)
{
    ngx_atp_room_t  *room = data;

    ngx_atp_event_cancel(&room->timer);

    ngx_atp_account_release(&room->request);
    ngx_atp_account_release(&room->body);
    ngx_atp_account_release(&room->reply);
    ngx_atp_account_release(&room->read);
}
