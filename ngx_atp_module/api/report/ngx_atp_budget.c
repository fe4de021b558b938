
/*
 * The counters of budgets: the caller's own with their limits, and for an
 * administrator all of them, to read and to correct.
 */


#include "api/access/ngx_atp_grant.h"
#include "api/admin/ngx_atp_user_row.h"
#include "api/admin/ngx_atp_user_search.h"
#include "api/ngx_atp_request_audit.h"
#include "api/ngx_atp_request_store.h"
#include "api/report/ngx_atp_period.h"
#include "store/ngx_atp_limits.h"
#include "turn/ngx_atp_meter.h"


/* after the cursor, each counter is a name, a key, tokens and cost */
#define NGX_ATP_COUNTER_VALUES  4


/* a page of counters, while the names of their users are read */

typedef struct {
    ngx_atp_buf_t  *texts;     /* each an open object */
    ngx_uint_t      count;
    ngx_str_t       next;
} ngx_atp_counters_t;


static void ngx_atp_budget_own(ngx_atp_request_t *rq);
static void ngx_atp_budget_show_own(ngx_atp_request_t *rq);
static void ngx_atp_budget_list(ngx_atp_request_t *rq);
static void ngx_atp_budget_correct(ngx_atp_request_t *rq);
static void ngx_atp_budget_ask(ngx_atp_request_t *rq, ngx_atp_buf_t *charge,
    int64_t cursor, ngx_atp_handler_pt next);
static void ngx_atp_budget_show_counters(ngx_atp_request_t *rq);
static ngx_str_t ngx_atp_budget_user_in(const ngx_str_t *key);
static void ngx_atp_budget_show_named(ngx_atp_request_t *rq);
static void ngx_atp_budget_write_counter(ngx_atp_buf_t *out, ngx_atp_op_t *op,
    ngx_uint_t n);


const ngx_atp_route_t  ngx_atp_budget_routes[] = {

    { NGX_HTTP_GET, "/budgets", 0, ngx_atp_budget_own, NULL },

    { 0, NULL, 0, NULL, NULL }
};


const ngx_atp_route_t  ngx_atp_admin_budget_routes[] = {

    { NGX_HTTP_GET, "/budgets", 0, ngx_atp_budget_list, ngx_atp_user_search },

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
        ngx_atp_budget_write_counter(&rq->out, rq->op, n);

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

    month = ngx_atp_period_month(rq);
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

    month = ngx_atp_period_month(rq);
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
    ngx_str_t            id;
    ngx_uint_t           i, n;
    ngx_atp_buf_t        ids;
    ngx_atp_counters_t  *page;

    page = ngx_atp_request_state(rq, sizeof(ngx_atp_counters_t), NULL);
    if (page == NULL) {
        return;
    }

    page->count = rq->op->nvalues / NGX_ATP_COUNTER_VALUES;
    page->texts = ngx_palloc(rq->pool, page->count * sizeof(ngx_atp_buf_t));

    if (page->texts == NULL
        || ngx_atp_text_copy(rq->pool, &page->next, ngx_atp_op_value(rq->op, 0))
           != NGX_OK)
    {
        ngx_atp_refuse(rq, NGX_ATP_E_INTERNAL, NULL);
        return;
    }

    ngx_atp_buf_init(&ids, rq->pool, NGX_ATP_MAX_JSON_BODY);
    ngx_atp_json_write(&ids, "[");

    for (i = 0; i < page->count; i++) {
        n = 1 + i * NGX_ATP_COUNTER_VALUES;

        ngx_atp_buf_init(&page->texts[i], rq->pool, NGX_ATP_MAX_JSON_BODY);
        ngx_atp_budget_write_counter(&page->texts[i], rq->op, n);

        id = ngx_atp_budget_user_in(ngx_atp_op_value(rq->op, n + 1));
        ngx_atp_json_write(&ids, "%,%Q", &id);
    }

    ngx_atp_json_write(&ids, "]");

    ngx_atp_roster_names(ngx_atp_then(rq, ngx_atp_budget_show_named, 0),
                         ids.failed ? NULL : &ids.str);
}


/* the last id in a key: one that is added to a name tells namesakes apart */

static ngx_str_t
ngx_atp_budget_user_in(const ngx_str_t *key)
{
    size_t        end;
    ngx_str_t     text, none = ngx_string("");
    ngx_atp_id_t  id;

    text.len = sizeof("prj_") - 1 + NGX_ATP_ULID_LEN;

    for (end = key->len; end >= text.len; end--) {
        text.data = key->data + end - text.len;

        if (ngx_atp_id_parse(&id, "prj_", &text) == NGX_OK) {
            return text;
        }
    }

    return none;
}


static void
ngx_atp_budget_show_named(ngx_atp_request_t *rq)
{
    ngx_uint_t              i;
    ngx_atp_counters_t     *page;
    ngx_atp_listed_user_t   user;

    page = rq->data;

    ngx_atp_json_write(&rq->out, "{'data':[");

    for (i = 0; i < page->count; i++) {

        if (page->texts[i].failed) {
            ngx_atp_refuse(rq, NGX_ATP_E_INTERNAL, NULL);
            return;
        }

        ngx_atp_json_write(&rq->out, "%,%V", &page->texts[i].str);
        ngx_atp_user_row_take(&user, rq->op, i * NGX_ATP_ROSTER_ROW);

        if (user.id.len) {
            ngx_atp_json_write(&rq->out, ",'user':{");
            ngx_atp_user_row_name(&rq->out, &user);
            ngx_atp_json_write(&rq->out, "}");
        }

        ngx_atp_json_write(&rq->out, "}");
    }

    ngx_atp_json_write(&rq->out, "],'next':%Q}",
                       ngx_atp_text_is(&page->next, "0") ? NULL : &page->next);
    ngx_atp_reply(rq, NGX_HTTP_OK);
}


/* leaves the object open */

static void
ngx_atp_budget_write_counter(ngx_atp_buf_t *out, ngx_atp_op_t *op, ngx_uint_t n)
{
    ngx_atp_json_write(out, "%,{'name':%Q,'key':%Q,'tokens':%L,'cost_usd':%$",
                       ngx_atp_op_value(op, n), ngx_atp_op_value(op, n + 1),
                       ngx_atp_op_number(op, n + 2),
                       ngx_atp_op_number(op, n + 3));
}
