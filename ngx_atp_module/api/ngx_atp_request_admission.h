
/*
 * How a request of any front end starts a turn.  The front end fills in what
 * its client asked for; identity, rights, budgets and refusals are dealt with
 * here.
 */


#ifndef _NGX_ATP_REQUEST_ADMISSION_H_INCLUDED_
#define _NGX_ATP_REQUEST_ADMISSION_H_INCLUDED_


#include "api/ngx_atp_request.h"
#include "turn/admission/ngx_atp_admission.h"


/*
 * "rq->turn_id" is set.  "seq" is that of the turn's first event, or an earlier
 * one if the message was queued; ngx_atp_stream_turn() takes either.
 */
typedef void (*ngx_atp_admitted_pt)(ngx_atp_request_t *rq, int64_t seq);


/*
 * An admission with the request's grant and trace.  The caller goes on to set
 * "terms.request", and perhaps "attachment_ids", "regenerates" and what "turn"
 * allows, such as "if_busy" and "replaces".  It lasts until the verdict.
 * After NULL, the request has been refused.
 */
ngx_atp_admission_t *ngx_atp_request_admission(ngx_atp_request_t *rq);

/* starts or queues a turn in "rq->chat_id" and calls "admitted", or refuses */
void ngx_atp_request_admit(ngx_atp_admission_t *admission,
    ngx_atp_admitted_pt admitted);


#endif /* _NGX_ATP_REQUEST_ADMISSION_H_INCLUDED_ */
