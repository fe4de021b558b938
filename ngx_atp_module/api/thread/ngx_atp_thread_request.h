
/*
 * What a request does to a thread: it starts a turn, replaces some, answers a
 * question or follows a turn again.  The path's first parameter is the team.
 * These take "rq->data", and end the request themselves.
 */


#ifndef _NGX_ATP_THREAD_REQUEST_H_INCLUDED_
#define _NGX_ATP_THREAD_REQUEST_H_INCLUDED_


#include "api/ngx_atp_request.h"
#include "api/thread/ngx_atp_narrator.h"
#include "api/thread/ngx_atp_thread.h"


#define NGX_ATP_MAX_THREAD_NAME  512

/* an answer reads the turn's terms */
#define NGX_ATP_THREAD_FLAGS                                                  \
    (NGX_ATP_ROUTE_JSON|NGX_ATP_ROUTE_SEND|NGX_ATP_ROUTE_READS                \
     |NGX_ATP_ROUTE_TURN)

#define NGX_ATP_THREAD_RETRACTS        0x01
#define NGX_ATP_THREAD_CLOSE_CANCELS   0x02


/* refuses the request for "rc", which a function of the thread has given */
void ngx_atp_thread_reject(ngx_atp_request_t *rq, ngx_atp_thread_t *thread,
    ngx_int_t rc);

/* "narrator" is NULL if memory ran out */
void ngx_atp_thread_post(ngx_atp_request_t *rq, ngx_atp_thread_t *thread,
    ngx_atp_narrator_t *narrator, ngx_uint_t options);

/* tells the client's running turn from its start; 204 if there is none */
void ngx_atp_thread_resume(ngx_atp_request_t *rq, const ngx_str_t *name,
    ngx_atp_narrator_t *narrator);

/* cancels whatever runs; 204 */
void ngx_atp_thread_stop(ngx_atp_request_t *rq, const ngx_str_t *name);

/* for an ngx_atp_frontend_t */
ngx_int_t ngx_atp_thread_frame(ngx_atp_buf_t *out, const ngx_atp_id_t *chat,
    int64_t seq, const ngx_atp_entry_t *entry, void *reader);
void ngx_atp_thread_ping(ngx_atp_buf_t *out, const ngx_atp_id_t *chat);
void ngx_atp_thread_broken(ngx_atp_buf_t *out, void *reader);


#endif /* _NGX_ATP_THREAD_REQUEST_H_INCLUDED_ */
