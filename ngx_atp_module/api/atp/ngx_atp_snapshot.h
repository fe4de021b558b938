
/*
 * Reading the turns of "rq->chat_id" as they stand, a page at a time from the
 * latest back.  A chat's own turns are folded from its log.  Before them come
 * those that it has inherited as a fork, which are stored folded.  Turns that
 * an edit has replaced are left out.
 */


#ifndef _NGX_ATP_SNAPSHOT_H_INCLUDED_
#define _NGX_ATP_SNAPSHOT_H_INCLUDED_


#include "api/atp/ngx_atp_fold.h"
#include "api/ngx_atp_request.h"


#define NGX_ATP_SNAPSHOT_TURNS  20

#define NGX_ATP_SNAPSHOT_ALL    -1


typedef struct {

    /* of each kind, the number of the next turn to read, or 0; at first ALL */
    int64_t              own;
    int64_t              inherited;

    /* for the route: the queue is read, and a cursor may be out of date */
    ngx_flag_t           current;
    ngx_str_t            queue;

    ngx_uint_t           limit;     /* of turns in a page; it may be lowered */
    void                *data;

    /* the page, newest first; it lasts until the next is asked for */
    int64_t              seq;
    ngx_pool_t          *page;
    ngx_atp_buf_t        texts[NGX_ATP_SNAPSHOT_TURNS];
    ngx_uint_t           done;
    size_t               size;

    ngx_atp_handler_pt   handler;
    int64_t              starts[NGX_ATP_SNAPSHOT_TURNS];
    int64_t              predecessors[NGX_ATP_SNAPSHOT_TURNS];
    ngx_atp_json_t      *feedback[NGX_ATP_SNAPSHOT_TURNS];
    ngx_uint_t           count;     /* of the chat's own turns for the page */

    ngx_pool_t          *pool;      /* of the turn being folded */
    ngx_atp_fold_t      *fold;
    int64_t              cursor;
    size_t               batch;     /* bytes to read next */
} ngx_atp_snapshot_t;


/* it becomes "rq->data"; after NULL the request has been refused */
ngx_atp_snapshot_t *ngx_atp_snapshot_create(ngx_atp_request_t *rq);

/* "handler" is called with the page, unless the request is refused */
void ngx_atp_snapshot_next_page(ngx_atp_request_t *rq,
    ngx_atp_handler_pt handler);

void ngx_atp_snapshot_free_page(ngx_atp_snapshot_t *snapshot);


#endif /* _NGX_ATP_SNAPSHOT_H_INCLUDED_ */
