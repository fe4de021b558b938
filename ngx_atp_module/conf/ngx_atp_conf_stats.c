
/*
 * Giving each model and source its counters, at every start and reload.
 */


#include "conf/ngx_atp_conf_directives.h"


static ngx_int_t ngx_atp_conf_stats_init_zone(ngx_shm_zone_t *zone, void *data);
static ngx_int_t ngx_atp_conf_stats_assign(ngx_shm_zone_t *zone,
    ngx_flag_t add);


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
