
/*
 * atp_status, and the same for an administrator.  It names models and sources,
 * and never their addresses.
 *
 * A load balancer takes a node out on a 503, so that is sent only if the node
 * can take no command.  A model that is down is down for the other nodes too.
 */


#include "api/report/ngx_atp_probe.h"
#include "turn/ngx_atp_telemetry.h"


static void ngx_atp_status_show(ngx_atp_request_t *rq);
static ngx_flag_t ngx_atp_status_write_models(ngx_atp_buf_t *out);
static ngx_flag_t ngx_atp_status_write_sources(ngx_atp_buf_t *out);


const ngx_atp_route_t  ngx_atp_status_routes[] = {

    { NGX_HTTP_GET|NGX_HTTP_HEAD, "",
      NGX_ATP_ROUTE_PUBLIC, ngx_atp_status_show, ngx_atp_probe },

    { 0, NULL, 0, NULL, NULL }
};


const ngx_atp_route_t  ngx_atp_admin_status_routes[] = {

    { NGX_HTTP_GET, "/status", 0, ngx_atp_status_show, ngx_atp_probe },

    { 0, NULL, 0, NULL, NULL }
};


static void
ngx_atp_status_show(ngx_atp_request_t *rq)
{
    ngx_flag_t               down, degraded;
    ngx_atp_redis_health_t  *redis;

    redis = &((ngx_atp_probe_t *) rq->data)->redis;

    down = !redis->connected || redis->short_of_replicas || redis->risk;

    ngx_atp_json_write(&rq->out, "{'redis':{'up':%b", redis->connected);

    if (redis->connected) {
        ngx_atp_json_write(&rq->out, ",'forgetful':%b,'evicting':%b,"
                           "'short_of_replicas':%b,'full':%b,'unsafe':%b",
                           redis->forgetful, redis->evicting,
                           redis->short_of_replicas, redis->full,
                           (ngx_flag_t) (redis->risk != NULL));
    }

    if (redis->risk) {
        ngx_atp_json_write(&rq->out, ",'fix':%q", redis->risk);
    }

    ngx_atp_json_write(&rq->out, "}");

    degraded = redis->evicting || redis->full;
    degraded |= ngx_atp_status_write_models(&rq->out);
    degraded |= ngx_atp_status_write_sources(&rq->out);

    ngx_atp_json_write(&rq->out, ",'status':%q}\n",
                       down ? "down" : degraded ? "degraded" : "ok");

    if (down && rq->location->serve == NGX_ATP_SERVE_STATUS) {
        ngx_atp_reply(rq, NGX_HTTP_SERVICE_UNAVAILABLE);

    } else {
        ngx_atp_reply(rq, NGX_HTTP_OK);
    }
}


/* this and the function for sources return whether any of them is down */

static ngx_flag_t
ngx_atp_status_write_models(ngx_atp_buf_t *out)
{
    ngx_flag_t              down;
    ngx_uint_t              i;
    ngx_atomic_uint_t       faults;
    ngx_atp_model_conf_t  **models;
    ngx_atp_model_stats_t  *stats;

    models = ngx_atp_main_conf->models.elts;
    down = 0;

    ngx_atp_json_write(out, ",'models':{");

    for (i = 0; i < ngx_atp_main_conf->models.nelts; i++) {
        stats = models[i]->stats;

        if (stats->latest_time == 0) {
            ngx_atp_json_write(out, "%,%Q:{'state':'unknown'}",
                               &models[i]->name);
            continue;
        }

        faults = stats->faults;
        down |= faults != 0;

        ngx_atp_json_write(out, "%,%Q:{'state':%q,'failures_in_a_row':%L,"
                           "'latest_result':%q,'latest_at':%T}",
                           &models[i]->name, faults ? "down" : "up",
                           (int64_t) faults,
                           ngx_atp_telemetry_result(stats->latest_result),
                           (int64_t) stats->latest_time * 1000);
    }

    ngx_atp_json_write(out, "}");

    return down;
}


static ngx_flag_t
ngx_atp_status_write_sources(ngx_atp_buf_t *out)
{
    const char         *health;
    ngx_flag_t          down;
    ngx_uint_t          i;
    ngx_atp_source_t  **sources;

    sources = ngx_atp_main_conf->sources.elts;
    down = 0;

    ngx_atp_json_write(out, ",'sources':{");

    for (i = 0; i < ngx_atp_main_conf->sources.nelts; i++) {
        health = ngx_atp_source_health(sources[i]);
        down |= ngx_strcmp(health, "down") == 0;

        ngx_atp_json_write(out, "%,%Q:{'state':%q}", &sources[i]->name, health);
    }

    ngx_atp_json_write(out, "}");

    return down;
}
