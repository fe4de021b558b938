
/*
 * The query that the reports on a project share.
 */


#ifndef _NGX_ATP_PERIOD_H_INCLUDED_
#define _NGX_ATP_PERIOD_H_INCLUDED_


#include "api/ngx_atp_page.h"


typedef struct {
    int64_t          from;     /* the first millisecond */
    int64_t          until;    /* the first millisecond after it */
    ngx_atp_page_t   page;
} ngx_atp_period_t;


/* after anything but NGX_OK the request has been refused */
ngx_int_t ngx_atp_period_read(ngx_atp_request_t *rq, ngx_atp_period_t *period);


#endif /* _NGX_ATP_PERIOD_H_INCLUDED_ */
