
#include "api/admin/ngx_atp_admin_name.h"
#include "api/access/ngx_atp_grant_budgets.h"
#include "api/access/ngx_atp_locations.h"
#include "api/load/ngx_atp_room.h"
#include "api/ngx_atp_request_store.h"
#include "codec/time/ngx_atp_time.h"
#include "store/ngx_atp_limits.h"
#include "turn/ngx_atp_terms.h"


/* name, key, tokens and cost */
#define NGX_ATP_COUNTER_VALUES  4

/* in one key; each costs a digest */
#define NGX_ATP_MAX_NAME_TRIES  256


typedef struct {
    ngx_atp_handler_pt   next;
    ngx_atp_buf_t        found;     /* her counters, in JSON */
    int64_t              time;      /* in the month that is being read */
    ngx_uint_t           months;    /* that have been read */
} ngx_atp_name_search_t;


static void ngx_atp_admin_name_read(ngx_atp_request_t *rq, int64_t cursor);
static void ngx_atp_admin_name_page(ngx_atp_request_t *rq);
static ngx_int_t ngx_atp_admin_name_try_counter(ngx_atp_request_t *rq,
    ngx_pool_t *pool, const ngx_str_t *budget, const ngx_str_t *key);
static ngx_int_t ngx_atp_admin_name_try_key(const ngx_atp_id_t *id,
    ngx_pool_t *pool, const ngx_str_t *realm, const ngx_atp_name_place_t *place,
    const ngx_str_t *key);
static ngx_int_t ngx_atp_admin_name_try(const ngx_atp_id_t *id,
    ngx_pool_t *pool, const ngx_str_t *realm, const ngx_str_t *name);


void
ngx_atp_admin_name_forget(ngx_atp_request_t *rq, ngx_atp_handler_pt next)
{
    ngx_atp_name_search_t  *search;

    search = ngx_atp_request_state(rq, sizeof(ngx_atp_name_search_t), NULL);
    if (search == NULL) {
        return;
    }

    ngx_atp_buf_init(&search->found, rq->pool, NGX_ATP_MAX_TERMS);

    search->next = next;
    search->time = ngx_atp_now();

    ngx_atp_admin_name_read(rq, 0);
}


static void
ngx_atp_admin_name_read(ngx_atp_request_t *rq, int64_t cursor)
{
    u_char                  month[NGX_ATP_MONTH_SIZE], text[64];
    ngx_str_t               charge;
    ngx_atp_name_search_t  *search;

    search = rq->data;

    charge.data = text;
    charge.len = ngx_snprintf(text, sizeof(text),
                              "{\"budgets\":null,\"month\":\"%s\"}",
                              ngx_atp_time_write_month(month, search->time))
                 - text;

    ngx_atp_budget_counters(ngx_atp_then(rq, ngx_atp_admin_name_page, 0),
                            &charge, cursor);
}


static void
ngx_atp_admin_name_page(ngx_atp_request_t *rq)
{
    int64_t                 cursor;
    ngx_int_t               rc;
    ngx_str_t               budget, key, *found;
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
         rc != NGX_ERROR && n < rq->op->nvalues;
         n += NGX_ATP_COUNTER_VALUES)
    {
        budget = ngx_atp_op_text(rq->op, n);
        key = ngx_atp_op_text(rq->op, n + 1);

        rc = ngx_atp_admin_name_try_counter(rq, temp, &budget, &key);

        if (rc == NGX_OK) {
            ngx_atp_json_write(&search->found, "%,{'name':%Q,'key':%Q}",
                               &budget, &key);
        }

        ngx_reset_pool(temp);
    }

    ngx_destroy_pool(temp);

    cursor = ngx_atp_op_number(rq->op, 0);

    ngx_atp_room_keep_only(rq, 0);

    if (cursor == 0) {
        search->time = ngx_atp_time_month(search->time, 0) - 1;
        search->months++;
    }

    if (rc == NGX_ERROR || search->found.failed) {
        ngx_atp_refuse(rq, NGX_ATP_E_INTERNAL, NULL);
        return;
    }

    if (search->months < NGX_ATP_KEPT_MONTHS) {
        ngx_atp_admin_name_read(rq, cursor);
        return;
    }

    found = ngx_atp_json_format(rq->pool, "[%V]", &search->found.str);
    if (found == NULL) {
        ngx_atp_refuse(rq, NGX_ATP_E_INTERNAL, NULL);
        return;
    }

    ngx_atp_budget_forget(ngx_atp_then(rq, search->next, 0), &rq->user.id,
                          found);
}


static ngx_int_t
ngx_atp_admin_name_try_counter(ngx_atp_request_t *rq, ngx_pool_t *pool,
    const ngx_str_t *budget, const ngx_str_t *key)
{
    ngx_int_t              rc;
    ngx_uint_t             i;
    ngx_atp_location_t    *location;
    ngx_atp_name_place_t   place;

    for (i = 0; i < ngx_atp_locations->nelts; i++) {
        location = ngx_atp_item(ngx_atp_locations, i);

        if (ngx_atp_grant_name_place(location, budget, &place) != NGX_OK) {
            continue;
        }

        rc = ngx_atp_admin_name_try_key(&rq->user.id, pool, &location->realm,
                                        &place, key);
        if (rc != NGX_DECLINED) {
            return rc;
        }
    }

    return NGX_DECLINED;
}


/* tries each part of the key that has the place's texts around it */

static ngx_int_t
ngx_atp_admin_name_try_key(const ngx_atp_id_t *id, ngx_pool_t *pool,
    const ngx_str_t *realm, const ngx_atp_name_place_t *place,
    const ngx_str_t *key)
{
    u_char      *p, *end, *last;
    ngx_int_t    rc;
    ngx_str_t    name;
    ngx_uint_t   tries;

    if (key->len <= place->before.len + place->after.len) {
        return NGX_DECLINED;
    }

    last = key->data + key->len - place->after.len;
    tries = 0;

    for (p = key->data; p + place->before.len < last; p++) {
        name.data = p + place->before.len;

        if (p > key->data && !place->open_start) {
            break;
        }

        if (place->before.len
            && ngx_memcmp(p, place->before.data, place->before.len) != 0)
        {
            continue;
        }

        for (end = place->open_end ? name.data + 1 : last; end <= last; end++) {

            if (place->after.len
                && ngx_memcmp(end, place->after.data, place->after.len) != 0)
            {
                continue;
            }

            if (tries++ == NGX_ATP_MAX_NAME_TRIES) {
                return NGX_DECLINED;
            }

            name.len = end - name.data;

            rc = ngx_atp_admin_name_try(id, pool, realm, &name);
            if (rc != NGX_DECLINED) {
                return rc;
            }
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
