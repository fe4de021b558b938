
/*
 * The errors that requests are refused with; a front end gives them their
 * form.  Handlers use the functions of ngx_atp_request.h.
 */


#ifndef _NGX_ATP_ERROR_H_INCLUDED_
#define _NGX_ATP_ERROR_H_INCLUDED_


#include "api/ngx_atp_request.h"


extern const ngx_atp_error_t  ngx_atp_error_bad_method;
extern const ngx_atp_error_t  ngx_atp_error_bad_version;
extern const ngx_atp_error_t  ngx_atp_error_old_version;


/* installs the filters that put our errors in place of nginx's error pages */
void ngx_atp_error_init(void);


#endif /* _NGX_ATP_ERROR_H_INCLUDED_ */
