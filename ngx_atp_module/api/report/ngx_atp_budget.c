
/*
 * The counters of budgets: the caller's own with their limits, and for an
 * administrator all of them, to read and to correct.
 */


#include "api/access/ngx_atp_grant.h"
#include "api/ngx_atp_request_audit.h"
#include "api/ngx_atp_request_store.h"
#include "store/ngx_atp_limits.h"
#include "turn/ngx_atp_meter.h"


/* after the cursor, each counter is a name, a key, tokens and cost */
#define NGX_ATP_COUNTER_VALUES  4


static void ngx_atp_budget_own(ngx_atp_request_t *rq);
static void ngx_atp_budget_show_own(ngx_atp_request_t *rq);
static void ngx_atp_budget_list(ngx_atp_request_t *rq);
static void ngx_atp_budget_correct(ngx_atp_request_t *rq);
static int64_t ngx_atp_budget_month(ngx_atp_request_t *rq);
static void ngx_atp_budget_ask(ngx_atp_request_t *rq, ngx_atp_buf_t *charge,
    int64_t cursor, ngx_atp_handler_pt next);
static void ngx_atp_budget_show_counters(ngx_atp_request_t *rq);
static void ngx_atp_budget_write_counter(ngx_atp_request_t *rq, ngx_uint_t n);


const ngx_atp_route_t  ngx_atp_budget_routes[] = {

    { NGX_HTTP_GET, "/budgets", 0, ngx_atp_budget_own, NULL },

    { 0, NULL, 0, NULL, NULL }
};


const ngx_atp_route_t  ngx_atp_admin_budget_routes[] = {

    { NGX_HTTP_GET, "/budgets", 0, ngx_atp_budget_list, NULL },

    { NGX_HTTP_PUT, "/budgets",
      NGX_ATP_ROUTE_JSON, ngx_atp_budget_correct, NULL },

    { 0, NULL, 0, NULL, NULL }
};


static const ngx_atp_field_t  ngx_atp_correction_fields[] = {
    { "name", NGX_ATP_JSON_STRING, NGX_ATP_FIELD_REQUIRED, 1, 64 },
    { "key", NGX_ATP_JSON_STRING, NGX_ATP_FIELD_REQUIRED, 1, 1024 },
    { "tokens", NGX_ATP_JSON_NUMBER, NGX_ATP_FIELD_INTEGER, 0,
      NGX_ATP_MAX_COUNTER },
    { "cost_usd", NGX_ATP_JSON_NUMBER, 0, 0, 0 },
    { NULL, 0, 0, 0, 0 }
};


static void
ngx_atp_budget_own(ngx_atp_request_t *rq)
{
    ngx_atp_buf_t    charge;
    ngx_atp_grant_t  grant;

    if (ngx_atp_grant_require(rq, &grant) != NGX_OK) {
        return;
    }

    rq->data = grant.budgets;

    ngx_atp_buf_init(&charge, rq->pool, NGX_ATP_MAX_JSON_BODY);

    ngx_atp_json_write(&charge, "{");
    ngx_atp_meter_write_budgets(&charge, rq->data, ngx_atp_now());

    ngx_atp_budget_ask(rq, &charge, 0, ngx_atp_budget_show_own);
}


static void
ngx_atp_budget_show_own(ngx_atp_request_t *rq)
{
    ngx_uint_t       n;
    ngx_atp_json_t  *budget;

    n = 1;

    ngx_atp_json_write(&rq->out, "{'data':[");

    ngx_atp_json_each(budget, rq->data) {
        ngx_atp_budget_write_counter(rq, n);

        ngx_atp_json_write(&rq->out, ",'tokens_limit':%J,'cost_limit_usd':%$,"
                           "'resets_at':%T}",
                           ngx_atp_json_get(budget, "tokens"),
                           ngx_atp_json_integer(budget, "cost", -1),
                           ngx_atp_time_month(ngx_atp_now(), 1));

        n += NGX_ATP_COUNTER_VALUES;
    }

    ngx_atp_json_write(&rq->out, "]}");
    ngx_atp_reply(rq, NGX_HTTP_OK);
}


static void
ngx_atp_budget_list(ngx_atp_request_t *rq)
{
    int64_t         month, cursor;
    ngx_str_t      *value;
    ngx_atp_buf_t   charge;

    value = ngx_atp_request_arg(rq, "cursor");
    cursor = value ? ngx_atoof(value->data, value->len) : 0;

    if (cursor == NGX_ERROR) {
        ngx_atp_refuse_field(rq, NULL, "cursor",
                             "\"cursor\" takes the \"next\" of a reply.");
        return;
    }

    month = ngx_atp_budget_month(rq);
    if (month == NGX_ERROR) {
        return;
    }

    ngx_atp_buf_init(&charge, rq->pool, NGX_ATP_MAX_JSON_BODY);

    ngx_atp_json_write(&charge, "{");
    ngx_atp_meter_write_budgets(&charge, NULL, month);

    ngx_atp_budget_ask(rq, &charge, cursor, ngx_atp_budget_show_counters);
}


static void
ngx_atp_budget_correct(ngx_atp_request_t *rq)
{
    double           cost;
    int64_t          month;
    ngx_str_t       *name;
    ngx_atp_buf_t    charge;
    ngx_atp_json_t  *tokens, budgets = { .type = NGX_ATP_JSON_ARRAY };

    if (ngx_atp_check_fields(rq, ngx_atp_correction_fields) != NGX_OK) {
        return;
    }

    name = ngx_atp_json_text(rq->body, "name");
    tokens = ngx_atp_json_get(rq->body, "tokens");
    cost = ngx_atp_json_number(rq->body, "cost_usd", 0) * 1e9;

    if (strpbrk((char *) name->data, " \t\r\n\v\f")) {
        ngx_atp_refuse_field(rq, NULL, "name",
                             "The field \"name\" is not that of a budget.");
        return;
    }

    if (!(cost >= 0 && cost <= (double) NGX_ATP_MAX_COUNTER)) {
        ngx_atp_refuse_field(rq, NULL, "cost_usd", "The field \"cost_usd\" "
                             "must be from 0 to 9,000,000.");
        return;
    }

    month = ngx_atp_budget_month(rq);
    if (month == NGX_ERROR) {
        return;
    }

    ngx_atp_request_audit(rq, "administration", ",'change':%J", rq->body);

    /* the body has a "name" and a "key", so it serves as the one budget */
    budgets.first = rq->body;

    ngx_atp_buf_init(&charge, rq->pool, 2 * NGX_ATP_MAX_JSON_BODY);

    ngx_atp_json_write(&charge, "{");
    ngx_atp_meter_write_budgets(&charge, &budgets, month);


    if (tokens) {
        ngx_atp_json_write(&charge, ",'tokens':%L",
                           ngx_atp_json_integer(tokens, NULL, 0));
    }
    if (ngx_atp_json_get(rq->body, "cost_usd")) {
        ngx_atp_json_write(&charge, ",'cost':%L", (int64_t) (cost + 0.5));
    }

    ngx_atp_budget_ask(rq, &charge, 0, ngx_atp_budget_show_counters);
}


/* a time in the month that "?month=YYYY-MM" names; NGX_ERROR once refused */

static int64_t
ngx_atp_budget_month(ngx_atp_request_t *rq)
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


static void
ngx_atp_budget_ask(ngx_atp_request_t *rq, ngx_atp_buf_t *charge, int64_t cursor,
    ngx_atp_handler_pt next)
{
    ngx_atp_json_write(charge, "}");

    if (charge->failed) {
        ngx_atp_refuse(rq, NGX_ATP_E_INTERNAL, NULL);
        return;
    }

    ngx_atp_budget_counters(ngx_atp_then(rq, next, 0), &charge->str, cursor);
}


static void
ngx_atp_budget_show_counters(ngx_atp_request_t *rq)
{
    ngx_uint_t  n;

    ngx_atp_json_write(&rq->out, "{'data':[");

    for (n = 1; n < rq->op->nvalues; n += NGX_ATP_COUNTER_VALUES) {
        ngx_atp_budget_write_counter(rq, n);
        ngx_atp_json_write(&rq->out, "}");
    }

    ngx_atp_json_write(&rq->out, "],'next':%Q}",
                       ngx_atp_op_number(rq->op, 0)
                       ? ngx_atp_op_value(rq->op, 0) : NULL);
    ngx_atp_reply(rq, NGX_HTTP_OK);
}


/* leaves the object open */

static void
ngx_atp_budget_write_counter(ngx_atp_request_t *rq, ngx_uint_t n)
{
    ngx_atp_json_write(&rq->out, "%,{'name':%Q,'key':%Q,'tokens':%L,"
                       "'cost_usd':%$", ngx_atp_op_value(rq->op, n),
                       ngx_atp_op_value(rq->op, n + 1),
                       ngx_atp_op_number(rq->op, n + 2),
                       ngx_atp_op_number(rq->op, n + 3));
}
