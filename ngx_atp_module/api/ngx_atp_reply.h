
/*
 * The form of every response, ours and those that nginx raises in our
 * locations.  Handlers use the functions of ngx_atp_request.h.
 */


#ifndef _NGX_ATP_REPLY_H_INCLUDED_
#define _NGX_ATP_REPLY_H_INCLUDED_


#include "api/ngx_atp_request.h"


#define NGX_ATP_JSON_TYPE    "application/json"
#define NGX_ATP_STREAM_TYPE  "text/event-stream"


/* all that ngx_atp_send_head() does, short of sending */
ngx_int_t ngx_atp_reply_set_head(ngx_atp_request_t *rq, ngx_uint_t status,
    const char *content_type, off_t length);

/* "out" as the last buffer of the response; NULL if memory ran out */
ngx_chain_t *ngx_atp_reply_chain(ngx_atp_request_t *rq);

/* sends "out" with any type, and ends the request */
void ngx_atp_reply_as(ngx_atp_request_t *rq, ngx_uint_t status,
    const char *content_type);


#endif /* _NGX_ATP_REPLY_H_INCLUDED_ */
