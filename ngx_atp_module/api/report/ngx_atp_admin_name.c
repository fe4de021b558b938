
#include "api/report/ngx_atp_admin_name.h"
#include "api/access/ngx_atp_grant_budgets.h"
#include "api/access/ngx_atp_locations.h"
#include "api/ngx_atp_request_store.h"
#include "codec/time/ngx_atp_time.h"
#include "store/ngx_atp_limits.h"


/* name, key, tokens and cost */
#define NGX_ATP_COUNTER_VALUES  4


typedef struct {
    ngx_atp_handler_pt   next;
    int64_t              time;      /* in the month that is being read */
    ngx_uint_t           months;    /* that have been read */
} ngx_atp_name_search_t;


static void ngx_atp_admin_name_read(ngx_atp_request_t *rq, int64_t cursor);
static void ngx_atp_admin_name_page(ngx_atp_request_t *rq);
static ngx_int_t ngx_atp_admin_name_try_counter(ngx_atp_request_t *rq,
    ngx_pool_t *pool, const ngx_str_t *budget, const ngx_str_t *key);
static ngx_int_t ngx_atp_admin_name_try(const ngx_atp_id_t *id,
    ngx_pool_t *pool, const ngx_str_t *realm, const ngx_str_t *name);


void
ngx_atp_admin_name_find(ngx_atp_request_t *rq, ngx_atp_handler_pt next)
{
    ngx_atp_name_search_t  *search;

    if (!ngx_atp_text_equal(&rq->params[0], ngx_atp_id_str(&rq->user.id))) {
        next(rq);
        return;
    }

    search = ngx_pcalloc(rq->pool, sizeof(ngx_atp_name_search_t));
    if (search == NULL) {
        ngx_atp_refuse(rq, NGX_ATP_E_INTERNAL, NULL);
        return;
    }

    search->next = next;
    search->time = ngx_atp_now();

    rq->data = search;

    ngx_atp_admin_name_read(rq, 0);
}


static void
ngx_atp_admin_name_read(ngx_atp_request_t *rq, int64_t cursor)
{
    u_char                  text[64];
    ngx_tm_t                tm;
    ngx_str_t               charge;
    ngx_atp_name_search_t  *search;

    search = rq->data;

    ngx_gmtime(search->time / 1000, &tm);

    charge.data = text;
    charge.len = ngx_snprintf(text, sizeof(text),
                              "{\"budgets\":null,\"month\":\"%4d-%02d\"}",
                              tm.ngx_tm_year, tm.ngx_tm_mon)
                 - text;

    ngx_atp_budget_counters(ngx_atp_then(rq, ngx_atp_admin_name_page, 0),
                            &charge, cursor);
}


static void
ngx_atp_admin_name_page(ngx_atp_request_t *rq)
{
    int64_t                 cursor;
    ngx_int_t               rc;
    ngx_str_t               budget, key;
    ngx_uint_t              n;
    ngx_pool_t             *temp;
    ngx_atp_name_search_t  *search;

    search = rq->data;

    temp = ngx_create_pool(4096, ngx_cycle->log);
    if (temp == NULL) {
        ngx_atp_refuse(rq, NGX_ATP_E_INTERNAL, NULL);
        return;
    }

    rc = NGX_DECLINED;

    for (n = 1;
         rc == NGX_DECLINED && n < rq->op->nvalues;
         n += NGX_ATP_COUNTER_VALUES)
    {
        budget = ngx_atp_op_text(rq->op, n);
        key = ngx_atp_op_text(rq->op, n + 1);

        rc = ngx_atp_admin_name_try_counter(rq, temp, &budget, &key);
    }

    ngx_destroy_pool(temp);

    cursor = ngx_atp_op_number(rq->op, 0);

    if (cursor == 0) {
        search->time = ngx_atp_time_month(search->time, 0) - 1;
        search->months++;
    }

    if (rc == NGX_ERROR) {
        ngx_atp_refuse(rq, NGX_ATP_E_INTERNAL, NULL);

    } else if (rc == NGX_OK || search->months == NGX_ATP_KEPT_MONTHS) {
        search->next(rq);

    } else {
        ngx_atp_admin_name_read(rq, cursor);
    }
}


static ngx_int_t
ngx_atp_admin_name_try_counter(ngx_atp_request_t *rq, ngx_pool_t *pool,
    const ngx_str_t *budget, const ngx_str_t *key)
{
    ngx_int_t            rc;
    ngx_str_t            name;
    ngx_uint_t           i;
    ngx_atp_location_t  *location;

    for (i = 0; i < ngx_atp_locations->nelts; i++) {
        location = ngx_atp_item(ngx_atp_locations, i);

        if (ngx_atp_grant_name_in_key(location, budget, key, &name) != NGX_OK) {
            continue;
        }

        rc = ngx_atp_admin_name_try(&rq->user.id, pool, &location->realm,
                                    &name);
        if (rc == NGX_OK) {
            return ngx_atp_text_copy(rq->pool, &rq->params[0], &name);
        }

        if (rc == NGX_ERROR) {
            return NGX_ERROR;
        }
    }

    return NGX_DECLINED;
}


/* as it stands, and as BACKEND/NAME at each slash */

static ngx_int_t
ngx_atp_admin_name_try(const ngx_atp_id_t *id, ngx_pool_t *pool,
    const ngx_str_t *realm, const ngx_str_t *name)
{
    size_t          i;
    ngx_str_t       inner;
    ngx_atp_user_t  user;

    for (i = 0; i <= name->len; i++) {

        if (i < name->len && name->data[i] != '/') {
            continue;
        }

        user.realm = *realm;
        user.name.data = name->data;
        user.name.len = i;

        if (ngx_atp_user_derive(&user) != NGX_OK) {
            return NGX_ERROR;
        }

        if (i < name->len) {
            inner.data = name->data + i + 1;
            inner.len = name->len - i - 1;

            if (ngx_atp_user_act_for(&user, pool, &inner) != NGX_OK) {
                return NGX_ERROR;
            }
        }

        if (ngx_atp_id_equal(&user.id, id)) {
            return NGX_OK;
        }
    }

    return NGX_DECLINED;
}
