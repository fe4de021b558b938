
/*
 * Asking Redis, on behalf of a monitoring page, whether it answers and how
 * the fleet's slots stand.
 *
 * The findings belong to the request's pool.  The handler fires once, from
 * the event loop, within two seconds whatever Redis does.
 */


#ifndef _NGX_ATP_PROBE_H_INCLUDED_
#define _NGX_ATP_PROBE_H_INCLUDED_


#include "api/ngx_atp_request.h"


typedef struct {
    ngx_atp_redis_health_t   redis;
    int64_t                  queued;    /* both need "redis.connected" */
    int64_t                  running;
    ngx_event_t              timer;
} ngx_atp_probe_t;


/* "handler" finds an ngx_atp_probe_t in "rq->data" */
void ngx_atp_probe(ngx_atp_request_t *rq, ngx_atp_handler_pt handler);


#endif /* _NGX_ATP_PROBE_H_INCLUDED_ */
