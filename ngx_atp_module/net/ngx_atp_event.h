
/*
 * Timers and posted events that belong to no connection.  The caller owns
 * the event, and cancels it before its memory goes.
 */


#ifndef _NGX_ATP_EVENT_H_INCLUDED_
#define _NGX_ATP_EVENT_H_INCLUDED_


#include <ngx_config.h>
#include <ngx_core.h>
#include <ngx_event.h>


/* the event's timer does not keep a worker that is shutting down alive */

static ngx_inline void
ngx_atp_event_init(ngx_event_t *ev, ngx_event_handler_pt handler, void *data)
{
    /* nginx's debug log takes an event's data for a connection */
    static ngx_connection_t  none = { .fd = (ngx_socket_t) -1 };

    ev->handler = handler;
    ev->data = data ? data : &none;
    ev->log = ngx_cycle->log;
    ev->cancelable = 1;
}


static ngx_inline void
ngx_atp_event_cancel(ngx_event_t *ev)
{
    if (ev->timer_set) {
        ngx_del_timer(ev);
    }

    if (ev->posted) {
        ngx_delete_posted_event(ev);
    }
}


/* ngx_add_timer() alone ignores a change of less than 300 ms */

static ngx_inline void
ngx_atp_event_schedule(ngx_event_t *ev, ngx_msec_t delay)
{
    ngx_atp_event_cancel(ev);
    ngx_add_timer(ev, delay);
}


/*
 * For what many do at the same interval.  Each fires up to an eighth sooner,
 * together with others, so that they share a wake-up and a write to Redis.
 */

static ngx_inline void
ngx_atp_event_repeat(ngx_event_t *ev, ngx_msec_t interval)
{
    ngx_msec_t  early;

    early = (ngx_current_msec + interval) % ngx_max(interval / 8, 1);

    ngx_atp_event_schedule(ev, interval - early);
}


#endif /* _NGX_ATP_EVENT_H_INCLUDED_ */
