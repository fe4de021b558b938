
/*
 * A request's use of the store: the check that its user is not suspended,
 * its one operation at a time, and the refusals that all operations share.
 */


#ifndef _NGX_ATP_REQUEST_STORE_H_INCLUDED_
#define _NGX_ATP_REQUEST_STORE_H_INCLUDED_


#include "api/ngx_atp_request.h"


#define ngx_atp_expect(status)  ((ngx_uint_t) 1 << NGX_ATP_STORE_##status)
#define NGX_ATP_EXPECT_ANY      ((ngx_uint_t) -1)


/* the last step before the handler of a route that needs Redis */
void ngx_atp_request_enter(ngx_atp_request_t *rq);

/*
 * The part of that which waits for Redis: it refuses a suspended user, and
 * otherwise sets "rq->stored" and calls "next".  A handler that calls this
 * itself must refuse nothing first, or the schedules' grant is not renewed.
 */
void ngx_atp_request_enter_user(ngx_atp_request_t *rq, ngx_atp_handler_pt next);

/*
 * Once the user is known to have stored something: puts her on the list of
 * users, as seen now, unless that was done within the last hour.
 */
void ngx_atp_note_visit(ngx_atp_request_t *rq);

/*
 * The request's operation, for one call of the store.  "handler" goes on
 * with "rq->op" if its status is OK or expected; any other is refused.
 */
ngx_atp_op_t *ngx_atp_then(ngx_atp_request_t *rq, ngx_atp_handler_pt handler,
    ngx_uint_t expected);

void ngx_atp_refuse_status(ngx_atp_request_t *rq, ngx_atp_status_e status);

/* whether this location serves the chat */
ngx_flag_t ngx_atp_serves_chat(ngx_atp_request_t *rq,
    const ngx_atp_chat_t *chat);

/* the same for "rq->chat_id", which gets its home here if it lacks one */
ngx_flag_t ngx_atp_opens_chat(ngx_atp_request_t *rq,
    const ngx_atp_chat_t *chat);

/* the same for the chat whose team is the reply's n-th value */
ngx_flag_t ngx_atp_serves_replied_chat(ngx_atp_request_t *rq, ngx_uint_t n);

/* goes on with "next" once the user is charged for what the chat will keep */
void ngx_atp_hold_storage(ngx_atp_request_t *rq, const ngx_atp_id_t *chat,
    size_t size, ngx_atp_handler_pt next);

/* after anything but NGX_OK from these, the request has been refused */

ngx_int_t ngx_atp_check_storage(ngx_atp_request_t *rq, size_t size);

/* the n-th parameter of the path as an id */
ngx_int_t ngx_atp_param_id(ngx_atp_request_t *rq, ngx_uint_t n,
    const char *prefix, ngx_atp_id_t *id);

/* a field of the body as a turn's id; "id" stays as it is if there is none */
ngx_int_t ngx_atp_field_turn(ngx_atp_request_t *rq, const char *field,
    ngx_atp_id_t *id);

/* a 404 unless ngx_atp_serves_replied_chat() */
ngx_int_t ngx_atp_check_served(ngx_atp_request_t *rq, ngx_uint_t n);

/* appends the members that say whose a resource is */
void ngx_atp_write_owner(ngx_atp_request_t *rq);


#endif /* _NGX_ATP_REQUEST_STORE_H_INCLUDED_ */
