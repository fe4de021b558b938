
/*
 * What OpenAI's two protocols share: the form of errors, the ping, and telling
 * a client's automatic repeat from a new request.
 */


#ifndef _NGX_ATP_OPENAI_H_INCLUDED_
#define _NGX_ATP_OPENAI_H_INCLUDED_


#include "api/ngx_atp_frontend.h"
#include "api/openai/ngx_atp_openai_request.h"
#include "api/transcript/ngx_atp_transcript_admission.h"


#define NGX_ATP_OPENAI_BROKEN                                                 \
    "The stream was closed before the answer was complete."


/* an event's data and "ext" as JSON, in a pool of their own */

typedef struct {
    ngx_pool_t      *pool;
    ngx_atp_json_t  *data;
    ngx_atp_json_t  *ext;
} ngx_atp_openai_event_t;


void ngx_atp_openai_ping(ngx_atp_buf_t *out, const ngx_atp_id_t *chat);
void ngx_atp_openai_error(ngx_atp_request_t *rq, ngx_atp_refusal_t *refusal);

/* after a reader has returned "rc", which is not NGX_OK */
void ngx_atp_openai_refuse(ngx_atp_request_t *rq,
    ngx_atp_openai_request_t *request, ngx_int_t rc);

/* after a turn has failed; a NUL follows each text */
void ngx_atp_openai_refuse_failed(ngx_atp_request_t *rq, const ngx_str_t *code,
    const ngx_str_t *message);

/*
 * Sets "id" and calls "next".  A repeat gets the id that the first request
 * got, and any other request keeps the one that "id" has.
 */
void ngx_atp_openai_identify(ngx_atp_request_t *rq, ngx_atp_id_t *id,
    ngx_atp_handler_pt next);

/*
 * An admission with the request's options.  Within one chat, those with one
 * "id" start one turn.  After NULL, the request has been refused.
 */
ngx_atp_admission_t *ngx_atp_openai_admission(ngx_atp_request_t *rq,
    ngx_atp_openai_request_t *request, const ngx_atp_id_t *id);

/* after NGX_OK, the caller destroys "event->pool" */
ngx_int_t ngx_atp_openai_event_parse(ngx_atp_openai_event_t *event,
    const ngx_atp_entry_t *entry);


#endif /* _NGX_ATP_OPENAI_H_INCLUDED_ */
