
/*
 * ATP's paged lists.
 */


#ifndef _NGX_ATP_PAGE_H_INCLUDED_
#define _NGX_ATP_PAGE_H_INCLUDED_


#include "api/ngx_atp_request.h"


#define NGX_ATP_MAX_PAGE_SIZE  100


typedef struct {
    int64_t      number;     /* from 1 */
    int64_t      size;
    int64_t      skip;

    /* set by the caller if it stopped counting, so the total is unknown */
    ngx_flag_t   open_ended;
} ngx_atp_page_t;


/* reads "page" and "per_page"; after anything but NGX_OK it has refused */
ngx_int_t ngx_atp_page_read(ngx_atp_request_t *rq, ngx_atp_page_t *page,
    int64_t default_size);

/* closes a reply that has {"data":[ and the page's items, and sends it */
void ngx_atp_page_reply(ngx_atp_request_t *rq, const ngx_atp_page_t *page,
    int64_t total);


#endif /* _NGX_ATP_PAGE_H_INCLUDED_ */
