
#include "turn/repair/ngx_atp_outage.h"
#include "turn/ngx_atp_failure.h"


/* failures in a row, even where "retry_tries" is less */
#define NGX_ATP_OUTAGE_MIN_FAULTS  3

/* the time between two checks, in units of the last "retry_delay" */
#define NGX_ATP_OUTAGE_DELAYS      5


static ngx_flag_t ngx_atp_outage_known(const ngx_atp_model_conf_t *model);
static ngx_msec_t ngx_atp_outage_interval(const ngx_atp_model_conf_t *model);


ngx_flag_t
ngx_atp_outage_avoidable(const ngx_atp_model_conf_t *model)
{
    if (!ngx_atp_outage_known(model)) {
        return 0;
    }

    for (model = model->fallback; model; model = model->fallback) {
        if (model->stats->faults == 0) {
            return 1;
        }
    }

    return 0;
}


/* a rate limit, a bad key or an empty answer may be one caller's alone */

static ngx_flag_t
ngx_atp_outage_known(const ngx_atp_model_conf_t *model)
{
    ngx_uint_t  enough;

    enough = ngx_max(model->retry_tries, NGX_ATP_OUTAGE_MIN_FAULTS);

    if (model->stats->faults < enough) {
        return 0;
    }

    switch (model->stats->latest_result) {

    case NGX_ATP_FAILURE_UNREACHABLE:
    case NGX_ATP_FAILURE_SILENT:
    case NGX_ATP_FAILURE_INTERRUPTED:
    case NGX_ATP_FAILURE_UNAVAILABLE:
        return 1;

    default:
        return 0;
    }
}


ngx_flag_t
ngx_atp_outage_skip(const ngx_atp_model_conf_t *model)
{
    ngx_msec_t  due, next;

    if (!ngx_atp_outage_avoidable(model)) {
        return 0;
    }

    due = model->stats->next_check;

    if ((ngx_msec_int_t) (due - ngx_current_msec) > 0) {
        return 1;
    }

    /* no second check starts while a silent model keeps this one waiting */

    next = ngx_current_msec + model->endpoint.read_timeout
           + ngx_atp_outage_interval(model);

    return !ngx_atomic_cmp_set(&model->stats->next_check, due, next);
}


void
ngx_atp_outage_postpone_check(const ngx_atp_model_conf_t *model)
{
    model->stats->next_check = ngx_current_msec
                               + ngx_atp_outage_interval(model);
}


static ngx_msec_t
ngx_atp_outage_interval(const ngx_atp_model_conf_t *model)
{
    ngx_msec_t  *delays = model->retry_delays->elts;

    return NGX_ATP_OUTAGE_DELAYS * delays[model->retry_delays->nelts - 1];
}
