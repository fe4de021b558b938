
#include "api/report/ngx_atp_period.h"
#include "api/ngx_atp_request_store.h"
#include "codec/time/ngx_atp_time.h"


#define NGX_ATP_PERIOD_DAYS      30
#define NGX_ATP_PERIOD_MAX_DAYS  90
#define NGX_ATP_PERIOD_PAGE      25


static int64_t ngx_atp_period_date(ngx_atp_request_t *rq, const char *name,
    int64_t absent);


ngx_int_t
ngx_atp_period_read(ngx_atp_request_t *rq, ngx_atp_period_t *period)
{
    int64_t       to;
    ngx_atp_id_t  project;

    if (ngx_atp_param_id(rq, 0, "prj_", &project) != NGX_OK) {
        return NGX_DECLINED;
    }

    if (!ngx_atp_id_equal(&project, &rq->user.id)) {
        ngx_atp_refuse(rq, NGX_ATP_E_NOT_FOUND, NULL);
        return NGX_DECLINED;
    }

    to = ngx_atp_period_date(rq, "to",
                             ngx_atp_now() - ngx_atp_now() % NGX_ATP_DAY);
    if (to == NGX_ERROR) {
        return NGX_DECLINED;
    }

    period->until = to + NGX_ATP_DAY;
    period->from = ngx_atp_period_date(rq, "from", period->until
                                       - NGX_ATP_PERIOD_DAYS * NGX_ATP_DAY);
    if (period->from == NGX_ERROR) {
        return NGX_DECLINED;
    }

    if (period->from > to
        || period->until - period->from > NGX_ATP_PERIOD_MAX_DAYS * NGX_ATP_DAY)
    {
        ngx_atp_refuse_field(rq, NULL, "from", "\"from\" and \"to\" must span "
                             "1 to 90 days.");
        return NGX_DECLINED;
    }

    return ngx_atp_page_read(rq, &period->page, NGX_ATP_PERIOD_PAGE);
}


static int64_t
ngx_atp_period_date(ngx_atp_request_t *rq, const char *name, int64_t absent)
{
    int64_t     date;
    ngx_str_t  *value;

    value = ngx_atp_request_arg(rq, name);
    date = value ? ngx_atp_time_parse_date(value) : absent;

    if (date == NGX_ERROR) {
        ngx_atp_refuse_field(rq, NULL, name, "\"%s\" must be YYYY-MM-DD.",
                             name);
    }

    return date;
}


int64_t
ngx_atp_period_month(ngx_atp_request_t *rq)
{
    int64_t     time;
    ngx_str_t  *month;

    month = ngx_atp_request_arg(rq, "month");
    if (month == NULL) {
        return ngx_atp_now();
    }

    month = ngx_atp_json_format(rq->pool, "%V-01", month);
    time = month ? ngx_atp_time_parse_date(month) : NGX_ERROR;

    if (time == NGX_ERROR) {
        ngx_atp_refuse_field(rq, NULL, "month", "\"month\" must be YYYY-MM.");
    }

    return time;
}
