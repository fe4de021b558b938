
/*
 * Sending a stored file.  The next piece is read only once the client has
 * taken the last, so a download holds one piece, however slow it is.
 */


#ifndef _NGX_ATP_DOWNLOAD_H_INCLUDED_
#define _NGX_ATP_DOWNLOAD_H_INCLUDED_


#include "api/ngx_atp_request.h"
#include "store/ngx_atp_files.h"


/* "file" is its record; these strings last as long as the request */
void ngx_atp_download(ngx_atp_request_t *rq, const ngx_atp_shelf_t *shelf,
    ngx_atp_json_t *file, const ngx_str_t *name, const ngx_str_t *type);

/* sends the file of "rq->chat_id" whose record is in "rq->op" */
void ngx_atp_download_from_chat(ngx_atp_request_t *rq);


#define ngx_atp_chat_shelf(rq)                                                \
    (&(ngx_atp_shelf_t) { .user = (rq)->user.id, .chat = (rq)->chat_id })


#endif /* _NGX_ATP_DOWNLOAD_H_INCLUDED_ */
