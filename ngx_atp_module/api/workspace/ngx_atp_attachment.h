
/*
 * A chat's attachments.  Each is a stored file, whose record also has
 * "attachment" (its id), "name", "media_type" and "sha256".  That of a text
 * has "charset", as it was declared, and "text_size", its bytes in UTF-8.
 */


#ifndef _NGX_ATP_ATTACHMENT_H_INCLUDED_
#define _NGX_ATP_ATTACHMENT_H_INCLUDED_


#include "api/ngx_atp_request.h"


/* the handler of an upload */
void ngx_atp_attachment_post(ngx_atp_request_t *rq);

/* "file" is a record, or NULL if memory ran out */
void ngx_atp_attachment_reply(ngx_atp_request_t *rq, ngx_atp_json_t *file);


#endif /* _NGX_ATP_ATTACHMENT_H_INCLUDED_ */
