
/*
 * What pages of other origins may read and do.
 */


#ifndef _NGX_ATP_CORS_H_INCLUDED_
#define _NGX_ATP_CORS_H_INCLUDED_


#include "api/ngx_atp_request.h"


ngx_int_t ngx_atp_cors_add_headers(ngx_atp_request_t *rq);

ngx_flag_t ngx_atp_cors_is_preflight(ngx_atp_request_t *rq);

/* replies or refuses */
void ngx_atp_cors_answer_preflight(ngx_atp_request_t *rq);

/* whether a browser sent this for a page that is neither ours nor listed */
ngx_flag_t ngx_atp_cors_is_foreign(ngx_atp_request_t *rq);


#endif /* _NGX_ATP_CORS_H_INCLUDED_ */
