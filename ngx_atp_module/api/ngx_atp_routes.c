
#include "api/ngx_atp_routes.h"
#include "api/ngx_atp_frontend.h"


static ngx_int_t ngx_atp_routes_path(ngx_atp_request_t *rq, ngx_str_t *path);
static const ngx_atp_frontend_t *ngx_atp_routes_frontend(ngx_str_t *path);
static ngx_flag_t ngx_atp_routes_fit(const ngx_atp_route_t *route,
    ngx_str_t *path, ngx_str_t *params);


void
ngx_atp_routes_match(ngx_atp_request_t *rq)
{
    ngx_int_t                     rc;
    ngx_str_t                     path, params[NGX_ATP_MAX_PARAMS];
    const ngx_atp_route_t        *route;
    const ngx_atp_route_table_t  *table;

    ngx_str_set(&path, "");

    rc = ngx_atp_routes_path(rq, &path);

    rq->frontend = ngx_atp_routes_frontend(&path);

    if (rc != NGX_OK) {
        return;
    }

    for (table = ngx_atp_route_tables; table->routes; table++) {

        if (table->serve != rq->location->serve) {
            continue;
        }

        for (route = table->routes; route->pattern; route++) {
            ngx_memzero(params, sizeof(params));

            if (!ngx_atp_routes_fit(route, &path, params)) {
                continue;
            }

            if (route->method & rq->http->method) {
                ngx_memcpy(rq->params, params, sizeof(params));
                rq->route = route;
                return;
            }

            rq->methods |= route->method;
        }
    }
}


static ngx_int_t
ngx_atp_routes_path(ngx_atp_request_t *rq, ngx_str_t *path)
{
    ngx_str_t  *uri, *prefix;

    uri = &rq->http->uri;
    prefix = &rq->location->prefix;

    if (!ngx_atp_location_has_users(rq->location)
        && rq->location->serve != NGX_ATP_SERVE_OAUTH_CALLBACK)
    {
        return NGX_OK;
    }

    /* "rewrite ... break" keeps the location whatever the URI becomes */

    if (uri->len < prefix->len
        || ngx_strncmp(uri->data, prefix->data, prefix->len) != 0)
    {
        return NGX_DECLINED;
    }

    path->data = uri->data + prefix->len;
    path->len = uri->len - prefix->len;

    return NGX_OK;
}


static const ngx_atp_frontend_t *
ngx_atp_routes_frontend(ngx_str_t *path)
{
    ngx_uint_t        i;
    const ngx_str_t  *prefix;

    for (i = 0; /* void */ ; i++) {
        prefix = &ngx_atp_frontends[i]->prefix;

        if (path->len >= prefix->len
            && ngx_strncmp(path->data, prefix->data, prefix->len) == 0)
        {
            return ngx_atp_frontends[i];
        }
    }
}


static ngx_flag_t
ngx_atp_routes_fit(const ngx_atp_route_t *route, ngx_str_t *path,
    ngx_str_t *params)
{
    u_char      *p, *last;
    const char  *pattern;

    p = path->data;
    last = p + path->len;

    for (pattern = route->pattern; *pattern && p < last; pattern++) {

        if (*pattern != '{') {
            if (*p++ != (u_char) *pattern) {
                return 0;
            }

            continue;
        }

        params->data = p;

        if (route->flags & NGX_ATP_ROUTE_SLASHES) {
            p = last;
        }

        while (p < last && *p != '/') {
            p++;
        }

        params->len = p - params->data;

        if (params->len == 0) {
            return 0;
        }

        params++;
        pattern = ngx_strchr(pattern, '}');
    }

    return *pattern == '\0' && p == last;
}
