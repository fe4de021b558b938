
/*
 * A user's usage by day.  A turn counts on the day on which it ended.
 */


#include "api/ngx_atp_request_store.h"
#include "api/report/ngx_atp_period.h"
#include "codec/time/ngx_atp_time.h"
#include "store/ngx_atp_users.h"


#define ngx_atp_usage_at(rq, row, value)                                      \
    ngx_atp_op_number((rq)->op, (row) + NGX_ATP_USAGE_##value)


static void ngx_atp_usage_get(ngx_atp_request_t *rq);
static void ngx_atp_usage_show(ngx_atp_request_t *rq);
static void ngx_atp_usage_write_day(ngx_atp_request_t *rq, ngx_uint_t first,
    ngx_uint_t end);
static void ngx_atp_usage_write_sums(ngx_atp_request_t *rq, ngx_uint_t first,
    ngx_uint_t end);


const ngx_atp_route_t  ngx_atp_usage_routes[] = {

    { NGX_HTTP_GET, "/projects/{p}/usage", 0, ngx_atp_usage_get, NULL },

    { 0, NULL, 0, NULL, NULL }
};


static void
ngx_atp_usage_get(ngx_atp_request_t *rq)
{
    ngx_atp_period_t  *period;

    period = ngx_atp_request_state(rq, sizeof(ngx_atp_period_t), NULL);
    if (period == NULL) {
        return;
    }

    if (ngx_atp_period_read(rq, period) == NGX_OK) {
        ngx_atp_user_usage(ngx_atp_then(rq, ngx_atp_usage_show, 0),
                           &rq->user.id,
                           period->from / NGX_ATP_DAY,
                           period->until / NGX_ATP_DAY - 1,
                           ngx_atp_request_arg(rq, "api_key_id"));
    }
}


static void
ngx_atp_usage_show(ngx_atp_request_t *rq)
{
    int64_t          days;
    ngx_uint_t       first, end;
    ngx_atp_page_t  *page;

    page = &((ngx_atp_period_t *) rq->data)->page;

    ngx_atp_json_write(&rq->out, "{'data':[");

    for (first = 0, days = 0; first < rq->op->nvalues; first = end, days++) {
        end = first;

        while (end < rq->op->nvalues
               && ngx_atp_usage_at(rq, end, DAY)
                  == ngx_atp_usage_at(rq, first, DAY))
        {
            end += NGX_ATP_USAGE_ROW;
        }

        if (days >= page->skip && days < page->skip + page->size) {
            ngx_atp_usage_write_day(rq, first, end);
        }
    }

    ngx_atp_page_reply(rq, page, days);
}


static void
ngx_atp_usage_write_day(ngx_atp_request_t *rq, ngx_uint_t first, ngx_uint_t end)
{
    u_char      date[sizeof("2000-01-01")];
    ngx_tm_t    tm;
    ngx_uint_t  row;

    ngx_gmtime(ngx_atp_usage_at(rq, first, DAY) * NGX_ATP_DAY / 1000, &tm);
    ngx_snprintf(date, sizeof(date), "%4d-%02d-%02d%Z", tm.ngx_tm_year,
                 tm.ngx_tm_mon, tm.ngx_tm_mday);

    ngx_atp_json_write(&rq->out, "%,{'date':'%s','by_project':null,'media':{"
                       "'totals':[],'priced_observations':0,"
                       "'unknown_observations':0,"
                       "'unknown_currency_observations':0,'by_api_key':[]},"
                       "'by_api_key':[", date);

    for (row = first; row < end; row += NGX_ATP_USAGE_ROW) {
        ngx_atp_json_write(&rq->out, "%,{'api_key_id':%Q,"
                           "'unknown_currency_observations':0",
                           ngx_atp_op_value(rq->op, row + NGX_ATP_USAGE_KEY));

        ngx_atp_usage_write_sums(rq, row, row + NGX_ATP_USAGE_ROW);
    }

    ngx_atp_json_write(&rq->out, "]");
    ngx_atp_usage_write_sums(rq, first, end);
}


/* closes the object */

static void
ngx_atp_usage_write_sums(ngx_atp_request_t *rq, ngx_uint_t first,
    ngx_uint_t end)
{
    int64_t     turns = 0, requests = 0, unpriced = 0, cost = 0;
    ngx_uint_t  row;

    for (row = first; row < end; row += NGX_ATP_USAGE_ROW) {
        turns += ngx_atp_usage_at(rq, row, TURNS);
        requests += ngx_atp_usage_at(rq, row, REQUESTS);
        unpriced += ngx_atp_usage_at(rq, row, UNPRICED);
        cost += ngx_atp_usage_at(rq, row, COST);
    }

    ngx_atp_json_write(&rq->out, ",'completion_count':%L,'invocation_count':%L,"
                       "'unknown_invocations':%L,"
                       "'not_submitted_invocations':0,", turns, requests,
                       unpriced);

    ngx_atp_json_write(&rq->out, "'totals':[");

    /* if no request had a price, the cost is unknown rather than zero */

    if (unpriced < requests) {
        ngx_atp_json_write(&rq->out, "{'currency':'USD','amount':'%$'}", cost);
    }

    ngx_atp_json_write(&rq->out, "]}");
}
