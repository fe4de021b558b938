
/*
 * A request's room in the worker's account: memory for its body and its
 * reply, and its turn to read from Redis.  All is given back when the request
 * is freed.
 *
 * "next" is called once there is room, perhaps at once.  A request that has
 * waited for too long gets a 429 instead, unless its response has begun.
 */


#ifndef _NGX_ATP_ROOM_H_INCLUDED_
#define _NGX_ATP_ROOM_H_INCLUDED_


#include "api/ngx_atp_request.h"
#include "net/ngx_atp_account.h"


/* what a read is taken to bring, until more is known */
#define NGX_ATP_USUAL_READ  (48 * 1024)


/* sets "rq->room"; after anything but NGX_OK the request has been refused */
ngx_int_t ngx_atp_room_create(ngx_atp_request_t *rq);

/*
 * For a request that shares a connection, and so is not bounded by their
 * number.  It does not wait: after anything but NGX_OK it has refused.
 */
ngx_int_t ngx_atp_room_for_request(ngx_atp_request_t *rq);

void ngx_atp_room_for_body(ngx_atp_request_t *rq, size_t size,
    ngx_atp_handler_pt next);

/* corrects the size, once it is known better */
void ngx_atp_room_set_body(ngx_atp_request_t *rq, size_t size);

/* to read from Redis: until the response begins, and after that for one read */
void ngx_atp_room_for_read(ngx_atp_request_t *rq, size_t size,
    ngx_atp_handler_pt next);

/* the same, and memory to keep what is read until the client has taken it */
void ngx_atp_room_for_batch(ngx_atp_request_t *rq, size_t size,
    ngx_atp_handler_pt next);

/* memory for a batch that is at hand, without waiting; or NGX_DECLINED */
ngx_int_t ngx_atp_room_try_batch(ngx_atp_request_t *rq, size_t size);

/* what now waits for the client, which may be 0; it also ends any wait */
void ngx_atp_room_set_reply(ngx_atp_request_t *rq, size_t size);

/* the request has freed all that it has read, but for "size" bytes */
void ngx_atp_room_keep_only(ngx_atp_request_t *rq, size_t size);

ngx_flag_t ngx_atp_room_waiting(ngx_atp_request_t *rq);
void ngx_atp_room_footprint(ngx_atp_request_t *rq,
    ngx_atp_footprint_t *footprint);

/* counts the reply to "rq->op"; after anything but NGX_OK it has refused */
ngx_int_t ngx_atp_room_count_read(ngx_atp_request_t *rq);

/* from now on the request holds only what it has made so far */
void ngx_atp_room_begin_response(ngx_atp_request_t *rq);

void ngx_atp_room_refuse(ngx_atp_request_t *rq, ngx_atp_resource_e lacking);

/* the ticket that is the request's turn to read */
ngx_atp_ticket_t *ngx_atp_room_reads(ngx_atp_request_t *rq);


#endif /* _NGX_ATP_ROOM_H_INCLUDED_ */
