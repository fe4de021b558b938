
#include "net/http/ngx_atp_socket.h"

#include <poll.h>
#include <curl/curl.h>


/* reads of one resting socket in a tick; if it has more, epoll takes over */
#define NGX_ATP_SOCKET_MAX_READS  8

/* sockets in one poll() */
#define NGX_ATP_SOCKET_BATCH      64


static void ngx_atp_socket_read_all(ngx_event_t **events, ngx_uint_t n);
static ngx_int_t ngx_atp_socket_set_event(ngx_event_t *ev, ngx_int_t event,
    ngx_flag_t wanted);


/* the read events of resting sockets: out of epoll, and polled on each tick */
static ngx_queue_t  ngx_atp_socket_resting = {
    &ngx_atp_socket_resting, &ngx_atp_socket_resting
};

/* the same for all sockets; it tells ours from a slot that was used again */
static ngx_event_handler_pt  ngx_atp_socket_handler;


#define ngx_atp_socket_rests(ev)                                              \
    ((ev)->posted && !(ev)->active && (ev)->handler == ngx_atp_socket_handler)


ngx_connection_t *
ngx_atp_socket_attach(ngx_socket_t s, ngx_event_handler_pt handler, void *data)
{
    ngx_connection_t  *c;

    if (!ngx_atp_socket_slot_available()) {
        return NULL;
    }

    c = ngx_get_connection(s, ngx_cycle->log);
    if (c == NULL) {
        return NULL;
    }

    /* the descriptor is libcurl's to close */
    c->shared = 1;
    c->data = data;

    c->read->handler = handler;
    c->read->log = c->log;
    c->write->handler = handler;
    c->write->log = c->log;

    ngx_atp_socket_handler = handler;

    return c;
}


void
ngx_atp_socket_detach(ngx_connection_t *c)
{
    static ngx_log_t  silent;

    /*
     * libcurl 7.88 closes a socket that is still connecting before it says
     * so, which makes epoll_ctl() fail and nginx log an alert.  This can go
     * with the support for that version.
     */

    c->read->log = &silent;
    c->write->log = &silent;

    (void) ngx_atp_socket_watch(c, CURL_POLL_NONE);

    c->read->log = c->log;
    c->write->log = c->log;

    ngx_queue_remove(&c->queue);
    ngx_close_connection(c);
}


ngx_flag_t
ngx_atp_socket_slot_available(void)
{
    return ngx_cycle->free_connection_n || ngx_cycle->reusable_connections_n;
}


/* as many as a lookup takes, and one to spare */

ngx_flag_t
ngx_atp_socket_descriptors_available(void)
{
    int         first[2], second[2];
    ngx_flag_t  available;

    if (pipe(first) == -1) {
        return 0;
    }

    available = (pipe(second) == 0);

    if (available) {
        (void) close(second[0]);
        (void) close(second[1]);
    }

    (void) close(first[0]);
    (void) close(first[1]);

    return available;
}


ngx_int_t
ngx_atp_socket_watch(ngx_connection_t *c, int what)
{
    ngx_int_t  reading, writing;

    if (ngx_atp_socket_rests(c->read)) {
        ngx_delete_posted_event(c->read);
    }

    reading = ngx_atp_socket_set_event(c->read, NGX_READ_EVENT,
                                     what & CURL_POLL_IN);
    writing = ngx_atp_socket_set_event(c->write, NGX_WRITE_EVENT,
                                     what & CURL_POLL_OUT);

    return reading == NGX_OK ? writing : reading;
}


/* level-triggered, since libcurl does not promise to drain a socket */

static ngx_int_t
ngx_atp_socket_set_event(ngx_event_t *ev, ngx_int_t event, ngx_flag_t wanted)
{
    if (wanted && !ev->active) {
        return ngx_add_event(ev, event, NGX_LEVEL_EVENT);
    }

    if (!wanted && ev->active) {
        return ngx_del_event(ev, event, 0);
    }

    return NGX_OK;
}


void
ngx_atp_socket_rest(ngx_connection_t *c)
{
    struct pollfd  unread;

    if (!c->read->active || c->read->posted) {
        return;
    }

    unread.fd = c->fd;
    unread.events = POLLIN;

    if (poll(&unread, 1, 0) == 0
        && ngx_del_event(c->read, NGX_READ_EVENT, 0) == NGX_OK)
    {
        ngx_post_event(c->read, &ngx_atp_socket_resting);
    }
}


ngx_flag_t
ngx_atp_socket_read_resting(void)
{
    ngx_uint_t    n;
    ngx_queue_t   due;
    ngx_event_t  *events[NGX_ATP_SOCKET_BATCH];

    if (ngx_queue_empty(&ngx_atp_socket_resting)) {
        return 0;
    }

    ngx_queue_init(&due);
    ngx_queue_add(&due, &ngx_atp_socket_resting);
    ngx_queue_init(&ngx_atp_socket_resting);

    while (!ngx_queue_empty(&due)) {

        for (n = 0; n < NGX_ATP_SOCKET_BATCH && !ngx_queue_empty(&due); n++) {
            events[n] = ngx_queue_data(ngx_queue_head(&due), ngx_event_t,
                                       queue);

            ngx_queue_remove(&events[n]->queue);
            ngx_queue_insert_tail(&ngx_atp_socket_resting, &events[n]->queue);
        }

        ngx_atp_socket_read_all(events, n);
    }

    return !ngx_queue_empty(&ngx_atp_socket_resting);
}


static void
ngx_atp_socket_read_all(ngx_event_t **events, ngx_uint_t n)
{
    ngx_uint_t      i, reads, kept;
    ngx_event_t    *ev;
    struct pollfd   sockets[NGX_ATP_SOCKET_BATCH];

    for (reads = 0; n; reads++, n = kept) {

        for (i = 0; i < n; i++) {
            sockets[i].fd = ((ngx_connection_t *) events[i]->data)->fd;
            sockets[i].events = POLLIN;
            sockets[i].revents = 0;
        }

        (void) poll(sockets, n, 0);

        for (i = 0, kept = 0; i < n; i++) {
            ev = events[i];

            /* a rest ends once libcurl wants anything else of the socket */

            if (!ngx_atp_socket_rests(ev)) {
                continue;
            }

            if (sockets[i].revents && reads < NGX_ATP_SOCKET_MAX_READS) {
                events[kept++] = ev;
                ev->handler(ev);
                continue;
            }

            /* it had a little, which is all read now: it goes on resting */

            if (sockets[i].revents == 0 && reads > 0) {
                continue;
            }

            /* it had nothing, or too much for one tick: back to epoll */

            if (ngx_add_event(ev, NGX_READ_EVENT, NGX_LEVEL_EVENT) == NGX_OK) {
                ngx_delete_posted_event(ev);
            }
        }
    }
}
