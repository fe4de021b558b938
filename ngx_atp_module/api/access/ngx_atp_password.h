
/*
 * Under "satisfy any", an allowed address or a session ends the access phase
 * even if the request's password is wrong, and $remote_user is then any name
 * that the client likes.  So where variables identify callers, a password that
 * is sent must satisfy "auth_basic" before anything else is asked.
 */


#ifndef _NGX_ATP_PASSWORD_H_INCLUDED_
#define _NGX_ATP_PASSWORD_H_INCLUDED_


#include "api/ngx_atp_request.h"


ngx_int_t ngx_atp_password_init(ngx_conf_t *cf);


#endif /* _NGX_ATP_PASSWORD_H_INCLUDED_ */
