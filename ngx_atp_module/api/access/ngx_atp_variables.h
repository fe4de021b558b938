
/*
 * The $atp_* variables.  Their values point into the request.
 */


#ifndef _NGX_ATP_VARIABLES_H_INCLUDED_
#define _NGX_ATP_VARIABLES_H_INCLUDED_


#include "api/ngx_atp_request.h"


ngx_int_t ngx_atp_variables_add(ngx_conf_t *cf);


#endif /* _NGX_ATP_VARIABLES_H_INCLUDED_ */
