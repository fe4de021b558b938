
/*
 * One request for a JSON document: metadata, or a client's registration.
 *
 * It belongs to its pool, and is cancelled with it.  The handler fires once,
 * from the event loop, and may destroy the pool.
 */


#ifndef _NGX_ATP_OAUTH_FETCH_H_INCLUDED_
#define _NGX_ATP_OAUTH_FETCH_H_INCLUDED_


#include "net/ngx_atp_event.h"
#include "tool/oauth/ngx_atp_oauth.h"


typedef struct ngx_atp_oauth_fetch_s  ngx_atp_oauth_fetch_t;

typedef void (*ngx_atp_oauth_fetched_pt)(ngx_atp_oauth_fetch_t *fetch);


struct ngx_atp_oauth_fetch_s {
    ngx_atp_oauth_fetched_pt   handler;
    void                      *data;

    /* for the handler; "json" is NULL unless a 2xx has brought an object */
    ngx_atp_json_t            *json;
    ngx_str_t                  failure;     /* for the error log */
    ngx_flag_t                 absent;      /* there is no such document */

    ngx_atp_oauth_site_t      *site;
    ngx_atp_http_t             http;
    ngx_atp_buf_t              answer;
    ngx_event_t                deadline;
};


/* "path" must last; with a "body", which must too, it is a POST */
ngx_int_t ngx_atp_oauth_fetch(ngx_pool_t *pool, ngx_atp_caller_t *caller,
    ngx_atp_oauth_site_t *site, const ngx_str_t *path, const ngx_str_t *body,
    ngx_atp_oauth_fetched_pt handler, void *data);


#endif /* _NGX_ATP_OAUTH_FETCH_H_INCLUDED_ */
