
/*
 * atp_otel, and giving each model and source its counters, at every start and
 * reload.
 */


#include "conf/ngx_atp_conf_directives.h"
#include "conf/ngx_atp_conf_value.h"


#define NGX_ATP_OTEL_TIMEOUT  10000

/* the zeros of NGX_ATP_OTLP_ALL */
#define NGX_ATP_OTEL_DIGITS   6


static char *ngx_atp_conf_otel_sample(ngx_conf_t *cf, ngx_command_t *cmd,
    void *conf);
static char *ngx_atp_conf_otel_finish(ngx_conf_t *cf, ngx_command_t *cmd,
    void *conf);
static ngx_int_t ngx_atp_conf_stats_init_zone(ngx_shm_zone_t *zone, void *data);
static ngx_int_t ngx_atp_conf_stats_assign(ngx_shm_zone_t *zone,
    ngx_flag_t add);


static ngx_command_t  ngx_atp_otel_commands[] = {

    { ngx_string("service_name"),
      NGX_CONF_TAKE1,
      ngx_atp_conf_text_slot,
      0,
      offsetof(ngx_atp_otlp_conf_t, service_name),
      NULL },

    { ngx_string("sample"),
      NGX_CONF_TAKE1,
      ngx_atp_conf_otel_sample,
      0,
      0,
      NULL },

      ngx_null_command
};


char *
ngx_atp_conf_otel(ngx_conf_t *cf, ngx_command_t *cmd, void *conf)
{
    ngx_atp_main_conf_t  *amcf = conf;

    ngx_atp_conf_table_t  tables[3] = { { ngx_atp_otel_commands, NULL } };

    if (amcf->otel) {
        return "is duplicate";
    }

    amcf->otel = ngx_pcalloc(cf->pool, sizeof(ngx_atp_otlp_conf_t));
    if (amcf->otel == NULL) {
        return NGX_CONF_ERROR;
    }

    amcf->otel->sample = NGX_CONF_UNSET;

    tables[0].conf = amcf->otel;
    ngx_atp_conf_endpoint_table(&tables[1], &amcf->otel->endpoint);

    return ngx_atp_conf_block(cf, tables, ngx_atp_conf_otel_finish, cmd);
}


static char *
ngx_atp_conf_otel_sample(ngx_conf_t *cf, ngx_command_t *cmd, void *conf)
{
    ngx_atp_otlp_conf_t  *otel = conf;

    ngx_str_t  *value;

    if (otel->sample != NGX_CONF_UNSET) {
        return "is duplicate";
    }

    value = ngx_atp_conf_arg(cf, 1);

    otel->sample = ngx_atofp(value->data, value->len, NGX_ATP_OTEL_DIGITS);

    if (otel->sample == NGX_ERROR || otel->sample > NGX_ATP_OTLP_ALL) {
        return ngx_atp_conf_error(cf, "invalid sample \"%V\", it must be from "
                                  "0 to 1, such as 0.25", value);
    }

    return NGX_CONF_OK;
}


static char *
ngx_atp_conf_otel_finish(ngx_conf_t *cf, ngx_command_t *cmd, void *conf)
{
    ngx_atp_otlp_conf_t  *otel = conf;

    ngx_str_t  *url;

    static ngx_str_t  path = ngx_string("/v1/traces");

    url = &otel->endpoint.url;

    if (url->data == NULL) {
        return "needs \"url\"";
    }

    /* many services give out the whole address */

    if (url->len > path.len
        && ngx_memcmp(url->data + url->len - path.len, path.data, path.len)
           == 0)
    {
        url->len -= path.len;
        url->data[url->len] = '\0';
    }

    if (otel->service_name.len == 0) {
        ngx_str_set(&otel->service_name, "nginx");
    }

    ngx_conf_init_value(otel->sample, NGX_ATP_OTLP_ALL);
    ngx_conf_init_msec_value(otel->endpoint.read_timeout, NGX_ATP_OTEL_TIMEOUT);

    return ngx_atp_conf_endpoint_finish(cf, &otel->endpoint);
}


ngx_int_t
ngx_atp_conf_stats(ngx_conf_t *cf, ngx_atp_main_conf_t *amcf)
{
    if (amcf->redis == NULL) {
        return NGX_OK;
    }

    amcf->stats = ngx_atp_stats_zone(cf);
    if (amcf->stats == NULL) {
        return NGX_ERROR;
    }

    amcf->stats->init = ngx_atp_conf_stats_init_zone;
    amcf->stats->data = amcf;

    return NGX_OK;
}


static ngx_int_t
ngx_atp_conf_stats_init_zone(ngx_shm_zone_t *zone, void *data)
{
    /* existing counters are found first, so that no new name takes theirs */

    if (ngx_atp_stats_attach(zone) != NGX_OK
        || ngx_atp_conf_stats_assign(zone, 0) != NGX_OK)
    {
        return NGX_ERROR;
    }

    return ngx_atp_conf_stats_assign(zone, 1);
}


static ngx_int_t
ngx_atp_conf_stats_assign(ngx_shm_zone_t *zone, ngx_flag_t add)
{
    ngx_uint_t              i;
    ngx_atp_source_t      **sources;
    ngx_atp_main_conf_t    *amcf;
    ngx_atp_model_conf_t  **models;

    amcf = zone->data;
    models = amcf->models.elts;
    sources = amcf->sources.elts;

    for (i = 0; i < amcf->models.nelts; i++) {
        models[i]->stats = ngx_atp_stats_model(zone, &models[i]->name, add);
        if (add && models[i]->stats == NULL) {
            return NGX_ERROR;
        }
    }

    for (i = 0; i < amcf->sources.nelts; i++) {
        sources[i]->stats = ngx_atp_stats_source(zone, &sources[i]->name, add);
        if (add && sources[i]->stats == NULL) {
            return NGX_ERROR;
        }
    }

    return NGX_OK;
}
