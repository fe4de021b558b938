
#include "api/ngx_atp_routes.h"


typedef struct {
    ngx_atp_serve_e         serve;
    const ngx_atp_route_t  *routes;
} ngx_atp_route_table_t;


static ngx_int_t ngx_atp_routes_path(ngx_atp_request_t *rq, ngx_str_t *path);
static ngx_flag_t ngx_atp_routes_fit(const char *pattern, ngx_str_t *path,
    ngx_str_t *params);


extern const ngx_atp_route_t  ngx_atp_workspace_routes[];
extern const ngx_atp_route_t  ngx_atp_chat_routes[];
extern const ngx_atp_route_t  ngx_atp_attachment_routes[];
extern const ngx_atp_route_t  ngx_atp_artifact_routes[];
extern const ngx_atp_route_t  ngx_atp_file_routes[];
extern const ngx_atp_route_t  ngx_atp_completion_routes[];
extern const ngx_atp_route_t  ngx_atp_catalog_routes[];
extern const ngx_atp_route_t  ngx_atp_cron_routes[];
extern const ngx_atp_route_t  ngx_atp_definition_routes[];
extern const ngx_atp_route_t  ngx_atp_fork_routes[];
extern const ngx_atp_route_t  ngx_atp_message_routes[];
extern const ngx_atp_route_t  ngx_atp_command_routes[];
extern const ngx_atp_route_t  ngx_atp_personal_routes[];
extern const ngx_atp_route_t  ngx_atp_stream_routes[];
extern const ngx_atp_route_t  ngx_atp_snapshot_routes[];
extern const ngx_atp_route_t  ngx_atp_discovery_routes[];
extern const ngx_atp_route_t  ngx_atp_budget_routes[];
extern const ngx_atp_route_t  ngx_atp_usage_routes[];
extern const ngx_atp_route_t  ngx_atp_event_log_routes[];
extern const ngx_atp_route_t  ngx_atp_admin_budget_routes[];
extern const ngx_atp_route_t  ngx_atp_admin_user_routes[];
extern const ngx_atp_route_t  ngx_atp_jwks_routes[];
extern const ngx_atp_route_t  ngx_atp_metrics_routes[];
extern const ngx_atp_route_t  ngx_atp_status_routes[];


static const ngx_atp_route_table_t  ngx_atp_route_tables[] = {
    { NGX_ATP_SERVE_API, ngx_atp_message_routes },
    { NGX_ATP_SERVE_API, ngx_atp_stream_routes },
    { NGX_ATP_SERVE_API, ngx_atp_command_routes },
    { NGX_ATP_SERVE_API, ngx_atp_snapshot_routes },
    { NGX_ATP_SERVE_API, ngx_atp_chat_routes },
    { NGX_ATP_SERVE_API, ngx_atp_personal_routes },
    { NGX_ATP_SERVE_API, ngx_atp_workspace_routes },
    { NGX_ATP_SERVE_API, ngx_atp_attachment_routes },
    { NGX_ATP_SERVE_API, ngx_atp_artifact_routes },
    { NGX_ATP_SERVE_API, ngx_atp_file_routes },
    { NGX_ATP_SERVE_API, ngx_atp_completion_routes },
    { NGX_ATP_SERVE_API, ngx_atp_catalog_routes },
    { NGX_ATP_SERVE_API, ngx_atp_cron_routes },
    { NGX_ATP_SERVE_API, ngx_atp_definition_routes },
    { NGX_ATP_SERVE_API, ngx_atp_fork_routes },
    { NGX_ATP_SERVE_API, ngx_atp_discovery_routes },
    { NGX_ATP_SERVE_API, ngx_atp_budget_routes },
    { NGX_ATP_SERVE_API, ngx_atp_usage_routes },
    { NGX_ATP_SERVE_API, ngx_atp_event_log_routes },
    { NGX_ATP_SERVE_ADMIN, ngx_atp_admin_budget_routes },
    { NGX_ATP_SERVE_ADMIN, ngx_atp_admin_user_routes },
    { NGX_ATP_SERVE_JWKS, ngx_atp_jwks_routes },
    { NGX_ATP_SERVE_METRICS, ngx_atp_metrics_routes },
    { NGX_ATP_SERVE_STATUS, ngx_atp_status_routes },
    { NGX_ATP_SERVE_NOTHING, NULL }
};


void
ngx_atp_routes_match(ngx_atp_request_t *rq)
{
    ngx_str_t                     path, params[NGX_ATP_MAX_PARAMS];
    const ngx_atp_route_t        *route;
    const ngx_atp_route_table_t  *table;

    if (ngx_atp_routes_path(rq, &path) != NGX_OK) {
        return;
    }

    for (table = ngx_atp_route_tables; table->routes; table++) {

        if (table->serve != rq->location->serve) {
            continue;
        }

        for (route = table->routes; route->pattern; route++) {
            ngx_memzero(params, sizeof(params));

            if (!ngx_atp_routes_fit(route->pattern, &path, params)) {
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

    if (!ngx_atp_location_has_users(rq->location)) {
        ngx_str_set(path, "");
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


static ngx_flag_t
ngx_atp_routes_fit(const char *pattern, ngx_str_t *path, ngx_str_t *params)
{
    u_char  *p, *last;

    p = path->data;
    last = p + path->len;

    for ( /* void */ ; *pattern && p < last; pattern++) {

        if (*pattern != '{') {
            if (*p++ != (u_char) *pattern) {
                return 0;
            }

            continue;
        }

        params->data = p;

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
