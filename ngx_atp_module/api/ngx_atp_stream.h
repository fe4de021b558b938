
/*
 * The SSE subscriber.  It is a cursor over a chat's log, and holds at most
 * one batch of frames however slowly its client reads.
 */


#ifndef _NGX_ATP_STREAM_H_INCLUDED_
#define _NGX_ATP_STREAM_H_INCLUDED_


#include "api/ngx_atp_request.h"


void ngx_atp_stream_init_worker(void);

/* closes each stream once its turn is over, and all within "time" */
void ngx_atp_stream_drain(ngx_msec_t time);

/* answers with the events of the turn that starts at "seq" */
void ngx_atp_stream_turn(ngx_atp_request_t *rq, int64_t seq);


#endif /* _NGX_ATP_STREAM_H_INCLUDED_ */
