
#include "tool/ngx_atp_session_end.h"
#include "tool/mcp/ngx_atp_mcp_exchange.h"


#define NGX_ATP_MAX_SESSION_ENDS  1000


static void ngx_atp_session_end_timed_out(ngx_event_t *ev);
static void ngx_atp_session_end_done(ngx_atp_mcp_exchange_t *ex);


static ngx_queue_t  ngx_atp_session_ends = {
    &ngx_atp_session_ends, &ngx_atp_session_ends
};

static ngx_uint_t   ngx_atp_session_end_count;


void
ngx_atp_session_end(ngx_atp_link_t *link, ngx_msec_t timeout)
{
    ngx_pool_t              *temp;
    ngx_event_t             *deadline;
    ngx_atp_mcp_session_t    session;
    ngx_atp_mcp_exchange_t  *ex;

    temp = ngx_create_pool(1024, ngx_cycle->log);
    if (temp == NULL) {
        return;
    }

    ngx_atp_mcp_session_load(temp, &link->session, &session);

    ex = session.id.len ? ngx_atp_mcp_exchange_open(link, &session, NULL)
                        : NULL;

    ngx_destroy_pool(temp);

    deadline = ex ? ngx_pcalloc(ex->pool, sizeof(ngx_event_t)) : NULL;

    if (deadline == NULL) {
        ngx_atp_mcp_exchange_close(ex);
        return;
    }

    ex->method = "DELETE";
    ex->link = NULL;
    ex->last_try = 1;
    ex->on_done = ngx_atp_session_end_done;
    ex->data = deadline;

    deadline->handler = ngx_atp_session_end_timed_out;
    deadline->data = ex;
    deadline->log = ngx_cycle->log;

    ngx_add_timer(deadline, timeout);

    ngx_atp_session_end_count++;
    ngx_queue_insert_tail(&ngx_atp_session_ends, &ex->queue);
}


static void
ngx_atp_session_end_timed_out(ngx_event_t *ev)
{
    ngx_atp_session_end_done(ev->data);
}


/* a server may answer 405, and then expires its sessions by itself */

static void
ngx_atp_session_end_done(ngx_atp_mcp_exchange_t *ex)
{
    ngx_atp_event_cancel(ex->data);

    ngx_atp_session_end_count--;
    ngx_queue_remove(&ex->queue);

    ngx_atp_mcp_exchange_close(ex);
}


ngx_flag_t
ngx_atp_session_end_crowded(void)
{
    return ngx_atp_session_end_count >= NGX_ATP_MAX_SESSION_ENDS;
}


void
ngx_atp_session_end_exit_worker(void)
{
    ngx_queue_t  *q;

    while (ngx_atp_session_end_count) {
        q = ngx_queue_head(&ngx_atp_session_ends);

        ngx_atp_session_end_done(ngx_queue_data(q, ngx_atp_mcp_exchange_t,
                                                queue));
    }
}
