
/*
 * The pages that the callback shows.  Each of these ends the request.
 */


#ifndef _NGX_ATP_SIGN_IN_PAGE_H_INCLUDED_
#define _NGX_ATP_SIGN_IN_PAGE_H_INCLUDED_


#include "api/ngx_atp_request.h"
#include "api/oauth/ngx_atp_sign_in.h"


typedef enum {
    NGX_ATP_SIGN_IN_OVER = 0,
    NGX_ATP_SIGN_IN_OTHER_USER,
    NGX_ATP_SIGN_IN_OTHER_BROWSER,
    NGX_ATP_SIGN_IN_DECLINED,
    NGX_ATP_SIGN_IN_FAILED,
    NGX_ATP_SIGN_IN_UNAVAILABLE
} ngx_atp_sign_in_refusal_e;


void ngx_atp_sign_in_page_refuse(ngx_atp_request_t *rq,
    ngx_atp_sign_in_refusal_e refusal);

/* says that it is connected, or shows its confirmation code if it has one */
void ngx_atp_sign_in_page_done(ngx_atp_request_t *rq,
    const ngx_atp_sign_in_t *sign_in);


#endif /* _NGX_ATP_SIGN_IN_PAGE_H_INCLUDED_ */
