
/*
 * The user that an administrator's request is about.
 */


#ifndef _NGX_ATP_ADMIN_TARGET_H_INCLUDED_
#define _NGX_ATP_ADMIN_TARGET_H_INCLUDED_


#include "api/ngx_atp_request.h"


/*
 * Replaces "rq->user.id" with that user's id, so that the code which deletes a
 * user's own workspaces serves an administrator too.  The administrator's name
 * and realm stay.  The user need not exist.
 */
void ngx_atp_admin_target_open(ngx_atp_request_t *rq, ngx_atp_handler_pt next);

/* the realm, name and id, if the path's parameter is taken for a name */
ngx_int_t ngx_atp_admin_target_derive(ngx_atp_request_t *rq,
    ngx_atp_user_t *user);

/* NGX_OK if a key file has that user, else NGX_DECLINED or NGX_ERROR */
ngx_int_t ngx_atp_admin_target_has_key(ngx_atp_request_t *rq);


#endif /* _NGX_ATP_ADMIN_TARGET_H_INCLUDED_ */
