
#include "api/access/ngx_atp_grant.h"
#include "api/ngx_atp_request_store.h"
#include "codec/time/ngx_atp_time.h"
#include "store/ngx_atp_limits.h"
#include "store/ngx_atp_schedules.h"


#define NGX_ATP_MAX_BUDGET_KEY  1024


static ngx_int_t ngx_atp_grant_set_budgets(ngx_atp_request_t *rq,
    ngx_atp_grant_t *grant);
static void ngx_atp_grant_write_rules(ngx_atp_request_t *rq,
    ngx_atp_buf_t *out);
static ngx_int_t ngx_atp_grant_write_budget(ngx_atp_request_t *rq,
    ngx_atp_buf_t *out, ngx_atp_budget_conf_t *budget);
static ngx_int_t ngx_atp_grant_write_limit(ngx_atp_request_t *rq,
    ngx_atp_buf_t *out, ngx_http_complex_value_t *value, ngx_flag_t dollars);


void
ngx_atp_grant_offer(ngx_atp_request_t *rq, ngx_atp_offer_t *offer)
{
    offer->pool = rq->pool;
    offer->user = &rq->user;
    offer->leads = rq->location->leads;
}


ngx_int_t
ngx_atp_grant_make(ngx_atp_request_t *rq, ngx_atp_grant_t *grant)
{
    ngx_str_t             *names;
    ngx_uint_t             i;
    ngx_atp_buf_t          rules;
    ngx_atp_location_t    *location;
    ngx_atp_agent_conf_t  *lead;

    location = rq->location;

    ngx_memzero(grant, sizeof(ngx_atp_grant_t));

    grant->user = rq->user;
    grant->granted = ngx_atp_now();
    grant->wait_time = location->wait_time;
    grant->chat_ttl = location->chat_ttl;
    grant->storage = location->user_storage;

    ngx_atp_buf_init(&rules, rq->pool, NGX_ATP_MAX_GRANT);
    ngx_atp_grant_write_rules(rq, &rules);

    grant->rules = rules.str;

    if (rules.failed
        || ngx_array_init(&grant->leads, rq->pool, location->leads->nelts,
                          sizeof(ngx_str_t))
           != NGX_OK)
    {
        return NGX_ERROR;
    }

    names = grant->leads.elts;

    for (i = 0; i < location->leads->nelts; i++) {
        lead = ngx_atp_item(location->leads, i);
        names[grant->leads.nelts++] = lead->name;
    }

    return ngx_atp_grant_set_budgets(rq, grant);
}


static ngx_int_t
ngx_atp_grant_set_budgets(ngx_atp_request_t *rq, ngx_atp_grant_t *grant)
{
    ngx_int_t               rc;
    ngx_uint_t              i;
    ngx_atp_buf_t           out;
    ngx_atp_location_t     *location;
    ngx_atp_budget_conf_t  *budget;

    location = rq->location;

    ngx_atp_buf_init(&out, rq->pool, NGX_ATP_MAX_GRANT);
    ngx_atp_json_write(&out, "[");

    for (i = 0; i < ngx_atp_count(location->budgets); i++) {
        budget = (ngx_atp_budget_conf_t *) location->budgets->elts + i;

        rc = ngx_atp_user_in(&rq->user, budget->groups)
             ? ngx_atp_grant_write_budget(rq, &out, budget) : NGX_OK;

        if (rc == NGX_DECLINED) {
            ngx_log_error(NGX_LOG_ERR, rq->http->connection->log, 0,
                          "atp: the key or a limit of budget \"%V\" is empty "
                          "or malformed for this user, who cannot send",
                          &budget->name);
        }

        if (rc != NGX_OK) {
            return rc;
        }
    }

    ngx_atp_json_write(&out, "]");

    if (out.failed) {
        return NGX_ERROR;
    }

    grant->budgets = ngx_atp_json_parse(rq->pool, &out.str, NGX_ATP_JSON_STORED,
                                        NULL);

    return grant->budgets ? NGX_OK : NGX_ERROR;
}


ngx_int_t
ngx_atp_grant_require(ngx_atp_request_t *rq, ngx_atp_grant_t *grant)
{
    ngx_int_t  rc;

    rc = ngx_atp_grant_make(rq, grant);

    if (rc == NGX_DECLINED) {
        ngx_atp_refuse(rq, NGX_ATP_E_ACCESS_DENIED, "No budget is set up for "
                       "you. Ask your administrator.");

    } else if (rc != NGX_OK) {
        ngx_atp_refuse(rq, NGX_ATP_E_INTERNAL, NULL);
    }

    return rc;
}


ngx_str_t *
ngx_atp_grant_for_schedules(ngx_atp_request_t *rq)
{
    ngx_int_t        rc;
    ngx_atp_grant_t  grant;

    rc = ngx_atp_user_in(&rq->user, rq->location->allow_send)
         ? ngx_atp_grant_make(rq, &grant) : NGX_DECLINED;

    if (rc == NGX_DECLINED) {
        ngx_memzero(&grant, sizeof(ngx_atp_grant_t));
        grant.granted = ngx_atp_now();
    }

    return rc == NGX_ERROR ? NULL : ngx_atp_grant_text(&grant, rq->pool);
}


void
ngx_atp_grant_renew(ngx_atp_request_t *rq, ngx_atp_handler_pt next)
{
    ngx_str_t             *grant;
    ngx_uint_t             i;
    ngx_atp_buf_t          teams;
    ngx_atp_agent_conf_t  *lead;

    ngx_atp_buf_init(&teams, rq->pool, NGX_ATP_MAX_GRANT);

    for (i = 0; i < rq->location->leads->nelts; i++) {
        lead = ngx_atp_item(rq->location->leads, i);
        ngx_atp_json_write(&teams, "%,%V", ngx_atp_id_str(&lead->team_id));
    }

    grant = ngx_atp_grant_for_schedules(rq);

    if (grant == NULL || teams.failed) {
        ngx_atp_refuse(rq, NGX_ATP_E_INTERNAL, NULL);
        return;
    }

    /* a Redis that is too full to take this must still serve a deletion */

    ngx_atp_schedules_grant(ngx_atp_then(rq, next, ngx_atp_expect(UNAVAILABLE)),
                            &rq->user.id, grant, &teams.str);
}


static void
ngx_atp_grant_write_rules(ngx_atp_request_t *rq, ngx_atp_buf_t *out)
{
    ngx_uint_t          i;
    const char         *gap;
    ngx_atp_passage_t  *rules;

    gap = "";

    for (i = 0; i < ngx_atp_count(rq->location->rules); i++) {
        rules = (ngx_atp_passage_t *) rq->location->rules->elts + i;

        if (ngx_atp_user_in(&rq->user, rules->groups)) {
            ngx_atp_json_write(out, "%s%V", gap, &rules->text);
            gap = "\n\n";
        }
    }
}


static ngx_int_t
ngx_atp_grant_write_budget(ngx_atp_request_t *rq, ngx_atp_buf_t *out,
    ngx_atp_budget_conf_t *budget)
{
    ngx_int_t  rc;
    ngx_str_t  key;

    if (ngx_http_complex_value(rq->http, budget->key, &key) != NGX_OK) {
        return NGX_ERROR;
    }

    if (key.len > NGX_ATP_MAX_BUDGET_KEY || !ngx_atp_text_valid(&key)
        || ngx_atp_text_blank(&key))
    {
        return NGX_DECLINED;
    }

    ngx_atp_json_write(out, "%,{'name':%Q,'key':%Q", &budget->name, &key);

    rc = ngx_atp_grant_write_limit(rq, out, budget->tokens, 0);

    if (rc == NGX_OK) {
        rc = ngx_atp_grant_write_limit(rq, out, budget->cost, 1);
    }

    ngx_atp_json_write(out, "}");

    return rc;
}


static ngx_int_t
ngx_atp_grant_write_limit(ngx_atp_request_t *rq, ngx_atp_buf_t *out,
    ngx_http_complex_value_t *value, ngx_flag_t dollars)
{
    int64_t    limit;
    ngx_str_t  text;

    if (value == NULL) {
        return NGX_OK;
    }

    if (ngx_http_complex_value(rq->http, value, &text) != NGX_OK) {
        return NGX_ERROR;
    }

    limit = dollars ? ngx_atofp(text.data, text.len, 9)
                    : ngx_atoof(text.data, text.len);

    if (limit == NGX_ERROR) {
        return NGX_DECLINED;
    }

    ngx_atp_json_write(out, dollars ? ",'cost':%L" : ",'tokens':%L",
                       ngx_min(limit, NGX_ATP_MAX_COUNTER));

    return NGX_OK;
}
