
/*
 * A response that is sent in pieces.  The next is made only once the client
 * has taken the last, so a response holds one piece, however slow it is.
 */


#ifndef _NGX_ATP_OUTPUT_H_INCLUDED_
#define _NGX_ATP_OUTPUT_H_INCLUDED_


#include "api/ngx_atp_request.h"


/* before the head is sent: has a browser save the response under this name */
ngx_int_t ngx_atp_output_name(ngx_atp_request_t *rq, const ngx_str_t *name);

/*
 * After the head.  "next" is called once the piece may be used again, perhaps
 * at once.  The request ends instead if the piece is the last, or on failure.
 */
void ngx_atp_output_send(ngx_atp_request_t *rq, ngx_buf_t *piece,
    ngx_atp_handler_pt next);


#endif /* _NGX_ATP_OUTPUT_H_INCLUDED_ */
