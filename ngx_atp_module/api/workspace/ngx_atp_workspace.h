
/*
 * The workspace that the first parameter of a path names.
 */


#ifndef _NGX_ATP_WORKSPACE_H_INCLUDED_
#define _NGX_ATP_WORKSPACE_H_INCLUDED_


#include "api/ngx_atp_request.h"


/* sets "rq->workspace_id"; after anything but NGX_OK it has refused */
ngx_int_t ngx_atp_workspace_param(ngx_atp_request_t *rq);

/* also sets "rq->workspace", making the default one if need be */
void ngx_atp_workspace_open(ngx_atp_request_t *rq, ngx_atp_handler_pt next);

/* the reply to a deletion; its "cleanup" is empty, since nothing is left */
void ngx_atp_reply_deleted(ngx_atp_request_t *rq, const char *type,
    const ngx_atp_id_t *id);


#endif /* _NGX_ATP_WORKSPACE_H_INCLUDED_ */
