
/*
 * The error log's line for a request to a model that has failed.
 */


#ifndef _NGX_ATP_QUERY_LOG_H_INCLUDED_
#define _NGX_ATP_QUERY_LOG_H_INCLUDED_


#include "turn/agent/ngx_atp_query.h"
#include "turn/agent/ngx_atp_retry.h"


/* while the attempt is still there */
void ngx_atp_query_log(ngx_atp_query_t *query, ngx_atp_retry_e next,
    ngx_msec_t pause);

/* what the provider said, without the key or token that it may quote */
ngx_str_t ngx_atp_query_detail(ngx_atp_query_t *query);


#endif /* _NGX_ATP_QUERY_LOG_H_INCLUDED_ */
