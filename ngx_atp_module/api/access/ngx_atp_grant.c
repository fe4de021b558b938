
#include "api/access/ngx_atp_grant.h"
#include "api/access/ngx_atp_grant_budgets.h"
#include "api/ngx_atp_request_store.h"
#include "codec/time/ngx_atp_time.h"
#include "store/ngx_atp_schedules.h"


static void ngx_atp_grant_renewed(ngx_atp_op_t *op);
static void ngx_atp_grant_begin(ngx_atp_request_t *rq, ngx_atp_grant_t *grant);
static ngx_int_t ngx_atp_grant_set_budgets(ngx_atp_request_t *rq,
    ngx_atp_grant_t *grant);
static ngx_int_t ngx_atp_grant_set_rules(ngx_atp_grant_t *grant,
    ngx_atp_location_t *location, ngx_pool_t *pool);


void
ngx_atp_grant_offer(ngx_atp_request_t *rq, ngx_atp_offer_t *offer)
{
    offer->pool = rq->pool;
    offer->user = &rq->user;
    offer->leads = rq->location->leads;
}


ngx_int_t
ngx_atp_grant_require(ngx_atp_request_t *rq, ngx_atp_grant_t *grant)
{
    ngx_int_t  rc;

    ngx_atp_grant_begin(rq, grant);

    rc = ngx_atp_grant_fill(grant, rq->location, rq->pool);

    if (rc == NGX_OK) {
        rc = ngx_atp_grant_set_budgets(rq, grant);
    }

    if (rc == NGX_DECLINED) {
        ngx_atp_refuse(rq, NGX_ATP_E_ACCESS_DENIED, "No budget is set up for "
                       "you. Ask your administrator.");

    } else if (rc != NGX_OK) {
        ngx_atp_refuse(rq, NGX_ATP_E_INTERNAL, NULL);
    }

    return rc;
}


ngx_int_t
ngx_atp_grant_for_schedules(ngx_atp_request_t *rq, ngx_atp_grant_t *grant)
{
    ngx_atp_grant_begin(rq, grant);

    grant->location = rq->location->name;
    grant->chat_ttl = rq->location->chat_ttl;
    grant->storage = rq->location->user_storage;

    if (ngx_atp_user_in(&rq->user, rq->location->allow_send)
        && ngx_atp_grant_set_budgets(rq, grant) == NGX_ERROR)
    {
        return NGX_ERROR;
    }

    return NGX_OK;
}


void
ngx_atp_grant_renew(ngx_atp_request_t *rq, ngx_atp_handler_pt next)
{
    ngx_str_t        *text;
    ngx_atp_grant_t   grant;

    text = NULL;

    if (ngx_atp_grant_for_schedules(rq, &grant) == NGX_OK) {
        text = ngx_atp_grant_text(&grant, rq->pool);
    }

    if (text == NULL) {
        ngx_atp_refuse(rq, NGX_ATP_E_INTERNAL, NULL);
        return;
    }

    /* a Redis that is too full to take this must still serve a deletion */

    ngx_atp_schedules_grant(ngx_atp_then(rq, next, ngx_atp_expect(UNAVAILABLE)),
                            &rq->user.id, &grant.location, text);
}


void
ngx_atp_grant_renew_detached(ngx_atp_request_t *rq)
{
    ngx_str_t        *text;
    ngx_atp_op_t     *op;
    ngx_atp_grant_t   grant;

    if (ngx_atp_grant_for_schedules(rq, &grant) != NGX_OK) {
        return;
    }

    op = ngx_atp_op_detached(ngx_atp_grant_renewed, 0);
    if (op == NULL) {
        return;
    }

    text = ngx_atp_grant_text(&grant, op->pool);
    if (text == NULL) {
        ngx_destroy_pool(op->pool);
        return;
    }

    ngx_atp_schedules_grant(op, &rq->user.id, &grant.location, text);
}


static void
ngx_atp_grant_renewed(ngx_atp_op_t *op)
{
    ngx_destroy_pool(op->pool);
}


static void
ngx_atp_grant_begin(ngx_atp_request_t *rq, ngx_atp_grant_t *grant)
{
    ngx_memzero(grant, sizeof(ngx_atp_grant_t));

    grant->user = rq->user;
    grant->granted = ngx_atp_now();
}


static ngx_int_t
ngx_atp_grant_set_budgets(ngx_atp_request_t *rq, ngx_atp_grant_t *grant)
{
    ngx_atp_budget_scope_t  scope = { 0 };

    scope.pool = rq->pool;
    scope.location = rq->location;
    scope.user = &rq->user;
    scope.http = rq->http;

    return ngx_atp_grant_budgets(&scope, &grant->budgets);
}


ngx_int_t
ngx_atp_grant_fill(ngx_atp_grant_t *grant, ngx_atp_location_t *location,
    ngx_pool_t *pool)
{
    ngx_str_t             *names;
    ngx_uint_t             i;
    ngx_atp_agent_conf_t  *lead;

    grant->location = location->name;
    grant->wait_time = location->wait_time;
    grant->chat_ttl = location->chat_ttl;
    grant->storage = location->user_storage;

    if (ngx_array_init(&grant->leads, pool, location->leads->nelts,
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

    return ngx_atp_grant_set_rules(grant, location, pool);
}


static ngx_int_t
ngx_atp_grant_set_rules(ngx_atp_grant_t *grant, ngx_atp_location_t *location,
    ngx_pool_t *pool)
{
    ngx_uint_t          i;
    const char         *gap;
    ngx_atp_buf_t       out;
    ngx_atp_passage_t  *rules;

    ngx_atp_buf_init(&out, pool, NGX_ATP_MAX_GRANT);

    gap = "";

    for (i = 0; i < ngx_atp_count(location->rules); i++) {
        rules = (ngx_atp_passage_t *) location->rules->elts + i;

        if (ngx_atp_user_in(&grant->user, rules->groups)) {
            ngx_atp_json_write(&out, "%s%V", gap, &rules->text);
            gap = "\n\n";
        }
    }

    grant->rules = out.str;

    return out.failed ? NGX_ERROR : NGX_OK;
}
