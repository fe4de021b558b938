
/*
 * A chat's attachments.  Each is a stored file, whose record also has
 * "attachment" (its id), "name", "media_type" and "sha256".  That of a text
 * has "charset", as it was declared, and "text_size", its bytes in UTF-8.
 * That of a document has what store/ngx_atp_conversions.h describes.
 */


#ifndef _NGX_ATP_ATTACHMENT_H_INCLUDED_
#define _NGX_ATP_ATTACHMENT_H_INCLUDED_


#include "api/ngx_atp_request.h"


#define NGX_ATP_NO_CONVERTER                                                  \
    "This server is not set up to read Office documents. Export the file as " \
    "a PDF or CSV and attach that, or ask the operator for a package pool."


/* the handler of an upload */
void ngx_atp_attachment_post(ngx_atp_request_t *rq);

/* "file" is a record, or NULL if memory ran out */
void ngx_atp_attachment_reply(ngx_atp_request_t *rq, ngx_atp_json_t *file);


#endif /* _NGX_ATP_ATTACHMENT_H_INCLUDED_ */
