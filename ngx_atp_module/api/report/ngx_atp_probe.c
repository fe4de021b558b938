
#include "api/report/ngx_atp_probe.h"
#include "net/ngx_atp_event.h"
#include "store/ngx_atp_limits.h"


/* well within a scraper's patience, which Redis's "timeout" need not be */
#define NGX_ATP_PROBE_TIME  2000


static void ngx_atp_probe_answered(ngx_atp_op_t *op);
static void ngx_atp_probe_timed_out(ngx_event_t *ev);
static void ngx_atp_probe_disarm(void *data);


void
ngx_atp_probe(ngx_atp_request_t *rq, ngx_atp_handler_pt handler)
{
    ngx_atp_probe_t        *probe;
    ngx_atp_slot_change_t   count = { .action = "count" };

    probe = ngx_atp_request_state(rq, sizeof(ngx_atp_probe_t),
                                  ngx_atp_probe_disarm);
    if (probe == NULL) {
        return;
    }

    rq->op = ngx_atp_op_create(rq->pool, ngx_atp_probe_answered, rq);
    if (rq->op == NULL) {
        ngx_atp_refuse(rq, NGX_ATP_E_INTERNAL, NULL);
        return;
    }

    rq->next = handler;

    probe->timer.handler = ngx_atp_probe_timed_out;
    probe->timer.data = rq;
    probe->timer.log = rq->http->connection->log;

    ngx_add_timer(&probe->timer, NGX_ATP_PROBE_TIME);

    ngx_atp_slots_change(rq->op, &count);
}


static void
ngx_atp_probe_answered(ngx_atp_op_t *op)
{
    ngx_atp_probe_t    *probe;
    ngx_atp_request_t  *rq;

    rq = op->data;
    probe = rq->data;

    ngx_atp_probe_disarm(probe);

    if (op->status == NGX_ATP_STORE_OK) {
        ngx_atp_redis_health(&probe->redis);

        probe->queued = ngx_atp_op_number(op, 0);
        probe->running = ngx_atp_op_number(op, 1);
    }

    rq->next(rq);
}


static void
ngx_atp_probe_timed_out(ngx_event_t *ev)
{
    ngx_atp_request_t  *rq = ev->data;

    ngx_atp_op_cancel(rq->op);

    rq->next(rq);
}


static void
ngx_atp_probe_disarm(void *data)
{
    ngx_atp_probe_t  *probe = data;

    ngx_atp_event_cancel(&probe->timer);
}
