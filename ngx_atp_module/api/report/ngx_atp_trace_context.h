
/*
 * A request's headers of W3C Trace Context.
 */


#ifndef _NGX_ATP_TRACE_CONTEXT_H_INCLUDED_
#define _NGX_ATP_TRACE_CONTEXT_H_INCLUDED_


#include "api/ngx_atp_request.h"


/* what is missing or invalid is left as it is; the texts are the request's */
void ngx_atp_trace_context_read(ngx_atp_request_t *rq, ngx_str_t *traceparent,
    ngx_str_t *tracestate);


#endif /* _NGX_ATP_TRACE_CONTEXT_H_INCLUDED_ */
