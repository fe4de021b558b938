
/*
 * A parser of Server-Sent Events that is fed bytes, split anywhere.
 *
 * The handler fires from within ngx_atp_sse_feed(); what it is given lasts
 * until it returns.  The buffers belong to the pool.
 */


#ifndef _NGX_ATP_SSE_H_INCLUDED_
#define _NGX_ATP_SSE_H_INCLUDED_


#include "codec/ngx_atp_buf.h"


typedef struct ngx_atp_sse_s  ngx_atp_sse_t;

/* anything but NGX_OK stops the parser and is what "feed" returns */
typedef ngx_int_t (*ngx_atp_sse_handler_pt)(ngx_atp_sse_t *sse,
    ngx_str_t *data);


struct ngx_atp_sse_s {
    ngx_atp_sse_handler_pt   handler;   /* not called for empty data */
    void                    *data;

    ngx_atp_buf_t            last_id;   /* of the latest finished event */
    ngx_int_t                retry;     /* milliseconds, or NGX_CONF_UNSET */
    ngx_atp_buf_t            type;      /* the "event" field, for the handler */

    ngx_atp_buf_t            line;
    ngx_atp_buf_t            event;
    ngx_atp_buf_t            id;

    unsigned                 started:1;
    unsigned                 after_cr:1;
    unsigned                 has_data:1;
    unsigned                 has_id:1;
};


/* leaves "handler" and "data" as they are */
void ngx_atp_sse_init(ngx_atp_sse_t *sse, ngx_pool_t *pool, size_t max_event);

/* NGX_DECLINED: an event is over the maximum; NGX_ERROR: out of memory */
ngx_int_t ngx_atp_sse_feed(ngx_atp_sse_t *sse, u_char *bytes, size_t len);


#endif /* _NGX_ATP_SSE_H_INCLUDED_ */
