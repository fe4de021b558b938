
/*
 * The part of a report's query that says what time it is about.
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

/* a time in the month that "?month=YYYY-MM" names; NGX_ERROR once refused */
int64_t ngx_atp_period_month(ngx_atp_request_t *rq);


#endif /* _NGX_ATP_PERIOD_H_INCLUDED_ */
