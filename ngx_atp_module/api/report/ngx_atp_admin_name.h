
/*
 * The name of a user whom an administrator has given by id.  Format 1 did not
 * note whose a budget's counter is, so each name in the counters is tried.
 */


#ifndef _NGX_ATP_ADMIN_NAME_H_INCLUDED_
#define _NGX_ATP_ADMIN_NAME_H_INCLUDED_


#include "api/ngx_atp_request.h"


/*
 * If "rq->params[0]" is the id of "rq->user" and a counter has her name, puts
 * that in its place.  It uses "rq->data".
 */
void ngx_atp_admin_name_find(ngx_atp_request_t *rq, ngx_atp_handler_pt next);


#endif /* _NGX_ATP_ADMIN_NAME_H_INCLUDED_ */
