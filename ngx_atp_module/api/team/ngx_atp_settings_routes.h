
/*
 * Storing the personal settings in a request, for /settings and for a form.
 */


#ifndef _NGX_ATP_SETTINGS_ROUTES_H_INCLUDED_
#define _NGX_ATP_SETTINGS_ROUTES_H_INCLUDED_


#include "api/ngx_atp_request.h"


/*
 * After ngx_atp_settings_read(): stores the values and goes on with "then",
 * or refuses the request.
 */
void ngx_atp_settings_save(ngx_atp_request_t *rq,
    const ngx_atp_source_t *source, ngx_atp_json_t *values,
    ngx_atp_handler_pt then);


#endif /* _NGX_ATP_SETTINGS_ROUTES_H_INCLUDED_ */
