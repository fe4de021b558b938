
/*
 * How a request of any front end reaches the running turn of "rq->chat_id":
 * with a cancel, a steer, or the answer to a question.  Owner, rights, limits
 * and storage are dealt with here.
 */


#ifndef _NGX_ATP_DELIVERY_H_INCLUDED_
#define _NGX_ATP_DELIVERY_H_INCLUDED_


#include "api/command/ngx_atp_client_answer.h"
#include "api/ngx_atp_request.h"


/*
 * Unless the request has been refused, "status" is OK, IDLE or MISSING (no
 * such chat or question); for an answer also RESOLVED or EXPIRED.  "rq->data"
 * is as the caller left it, and after OK "rq->turn_id" is set.
 */
typedef void (*ngx_atp_delivered_pt)(ngx_atp_request_t *rq,
    ngx_atp_status_e status);


void ngx_atp_deliver_cancel(ngx_atp_request_t *rq,
    ngx_atp_delivered_pt delivered);

/* "target" is an agent's id, or NULL */
void ngx_atp_deliver_steer(ngx_atp_request_t *rq, const ngx_str_t *text,
    const ngx_str_t *target, ngx_atp_delivered_pt delivered);

/* this and a steer read the terms, so the route needs NGX_ATP_ROUTE_READS */
void ngx_atp_deliver_answer(ngx_atp_request_t *rq,
    const ngx_atp_client_answer_t *answer, ngx_atp_delivered_pt delivered);

/*
 * After ngx_atp_inbox_check(): to steer or answer a turn, one must be allowed
 * all that it has, today.  NGX_DECLINED if not.
 */
ngx_int_t ngx_atp_delivery_rights(ngx_atp_request_t *rq);


#endif /* _NGX_ATP_DELIVERY_H_INCLUDED_ */
