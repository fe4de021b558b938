
/*
 * Finding the route of a request among the tables of all resources.
 */


#ifndef _NGX_ATP_ROUTES_H_INCLUDED_
#define _NGX_ATP_ROUTES_H_INCLUDED_


#include "api/ngx_atp_request.h"


typedef struct {
    ngx_atp_serve_e         serve;
    const ngx_atp_route_t  *routes;
} ngx_atp_route_table_t;


/* defined in worker/; it ends with a zeroed one */
extern const ngx_atp_route_table_t  ngx_atp_route_tables[];


/*
 * Sets "frontend", "route", and "params", which point into the URI.  Without
 * a route, "methods" has those that the path does have routes for.
 */
void ngx_atp_routes_match(ngx_atp_request_t *rq);


#endif /* _NGX_ATP_ROUTES_H_INCLUDED_ */
