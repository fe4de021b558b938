
/*
 * Lets "limit_req" and "limit_conn" count by user where variables identify
 * callers.
 *
 * nginx applies those limits before the access phase, when such a user is not
 * yet known, and does not count an empty key.  So a limit whose key asks for
 * the user is put off until the access phase is over.  All others stay where
 * they are, and go on protecting the sign-on.
 */


#ifndef _NGX_ATP_RATE_LIMIT_H_INCLUDED_
#define _NGX_ATP_RATE_LIMIT_H_INCLUDED_


#include "api/ngx_atp_request.h"


ngx_int_t ngx_atp_rate_limit_init(ngx_conf_t *cf);


#endif /* _NGX_ATP_RATE_LIMIT_H_INCLUDED_ */
