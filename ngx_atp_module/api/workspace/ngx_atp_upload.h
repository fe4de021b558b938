
/*
 * Reading the one file of a multipart body in pieces, as it arrives.  Nothing
 * more is read while a piece is being dealt with, so an upload holds one piece
 * and nginx's body buffer.  It belongs to the request's pool.
 */


#ifndef _NGX_ATP_UPLOAD_H_INCLUDED_
#define _NGX_ATP_UPLOAD_H_INCLUDED_


#include "api/ngx_atp_request.h"
#include "codec/ngx_atp_multipart.h"


typedef struct ngx_atp_upload_s  ngx_atp_upload_t;

struct ngx_atp_upload_s {
    ngx_atp_request_t         *rq;

    /*
     * Fires with each piece.  It ends the request or, unless the piece is the
     * last, leads to ngx_atp_upload_resume().
     */
    ngx_atp_handler_pt         handler;

    ngx_atp_multipart_part_t   file;
    ngx_str_t                  piece;     /* the last may be empty */
    off_t                      offset;    /* of the piece */
    ngx_flag_t                 last;

    ngx_atp_multipart_t        form;
    ngx_atp_buf_t              content;
    ngx_chain_t               *in;
    off_t                      taken;     /* from the first buffer of "in" */
    off_t                      received;
    ngx_flag_t                 unbuffered;
    ngx_event_t                resumed;
};


/* "rq->data" is the upload, or a structure that begins with it */
void ngx_atp_upload_start(ngx_atp_request_t *rq, ngx_atp_handler_pt handler);

void ngx_atp_upload_resume(ngx_atp_upload_t *upload);


#endif /* _NGX_ATP_UPLOAD_H_INCLUDED_ */
