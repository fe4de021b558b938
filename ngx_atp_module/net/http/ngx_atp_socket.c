
#include "net/http/ngx_atp_socket.h"

#include <curl/curl.h>

#include "net/ngx_atp_account.h"


static ngx_int_t ngx_atp_socket_set_event(ngx_event_t *ev, ngx_int_t event,
    ngx_flag_t wanted);


/* below zero while jobs share a socket, or have none yet */
static ngx_int_t  ngx_atp_sockets_idle;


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

    /* the descriptor is the caller's to close */
    c->shared = 1;
    c->data = data;

    c->read->handler = handler;
    c->read->log = c->log;
    c->write->handler = handler;
    c->write->log = c->log;

    ngx_queue_init(&c->queue);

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
ngx_atp_socket_count_idle(ngx_int_t change)
{
    ngx_atp_sockets_idle += change;
}


ngx_flag_t
ngx_atp_socket_may_idle(void)
{
    return ngx_atp_sockets_idle < (ngx_int_t) ngx_atp_account_spare_sockets();
}
