
/*
 * A response that follows a chat's log, in the frames of the request's front
 * end.  It is a cursor, and holds at most one batch of frames however slowly
 * its client reads.  It takes "rq->data", and ends the request itself.
 */


#ifndef _NGX_ATP_STREAM_H_INCLUDED_
#define _NGX_ATP_STREAM_H_INCLUDED_


#include "api/ngx_atp_request.h"


typedef void (*ngx_atp_collected_pt)(ngx_atp_request_t *rq, void *reader);


ngx_int_t ngx_atp_stream_init_worker(ngx_cycle_t *cycle);

/* closes each stream once its turn is over, and all within "time" */
void ngx_atp_stream_drain(ngx_msec_t time);

/*
 * These stream "rq->chat_id".  "reader" is the front end's state for this one
 * client, in the request's pool.  Streams with NULL share their frames.
 */

/* all events after "seq", once the chat is known to be the user's */
void ngx_atp_stream_chat(ngx_atp_request_t *rq, int64_t seq, void *reader);

/*
 * The events of "rq->turn_id" from "seq" on, or else the one that says that it
 * was withdrawn from the queue.  The caller has checked the owner.
 */
void ngx_atp_stream_turn(ngx_atp_request_t *rq, int64_t seq, void *reader);

/*
 * The same for a client that wants one reply.  The front end appends no frames
 * for this reader, and "collected" replies once it has said NGX_DONE.
 */
void ngx_atp_stream_collect(ngx_atp_request_t *rq, int64_t seq, void *reader,
    ngx_atp_collected_pt collected);

/*
 * Cancels "rq->turn_id" if "*wanted" is set when the request is freed.  After
 * anything but NGX_OK the request has been refused.
 */
ngx_int_t ngx_atp_stream_cancel_on_close(ngx_atp_request_t *rq,
    ngx_flag_t *wanted);


#endif /* _NGX_ATP_STREAM_H_INCLUDED_ */
