
#include "api/admin/ngx_atp_user_search.h"
#include "api/access/ngx_atp_grant_budgets.h"
#include "api/access/ngx_atp_identity.h"
#include "api/access/ngx_atp_locations.h"
#include "api/load/ngx_atp_room.h"
#include "api/ngx_atp_request_store.h"
#include "codec/time/ngx_atp_time.h"
#include "store/ngx_atp_limits.h"
#include "store/roster/ngx_atp_roster.h"


/* name, key, tokens and cost */
#define NGX_ATP_COUNTER_VALUES  4

#define NGX_ATP_KEYS_IN_STEP    400


typedef struct {
    ngx_atp_handler_pt   next;
    ngx_flag_t           upgraded;  /* the fleet, when the search began */

    ngx_uint_t           primary;
    ngx_atp_buf_t        cursor;

    ngx_uint_t           location;
    ngx_uint_t           key;

    int64_t              time;      /* in the month that is being read */
    ngx_uint_t           months;    /* that have been read */
    int64_t              counter;

    ngx_atp_buf_t        guesses;
} ngx_atp_user_search_t;


static void ngx_atp_user_search_begin(ngx_atp_request_t *rq);
static void ngx_atp_user_search_scan(ngx_atp_request_t *rq);
static void ngx_atp_user_search_scanned(ngx_atp_request_t *rq);
static void ngx_atp_user_search_keys(ngx_atp_request_t *rq);
static void ngx_atp_user_search_counters(ngx_atp_request_t *rq);
static void ngx_atp_user_search_counted(ngx_atp_request_t *rq);
static ngx_int_t ngx_atp_user_search_try_counter(ngx_atp_buf_t *guesses,
    ngx_pool_t *pool, const ngx_str_t *budget, const ngx_str_t *key);
static ngx_int_t ngx_atp_user_search_try(ngx_atp_buf_t *guesses,
    ngx_pool_t *pool, const ngx_str_t *realm, const ngx_str_t *name,
    size_t end);
static void ngx_atp_user_search_guess(ngx_atp_request_t *rq,
    ngx_atp_handler_pt next);


void
ngx_atp_user_search(ngx_atp_request_t *rq, ngx_atp_handler_pt next)
{
    ngx_atp_user_search_t  *search;

    search = ngx_atp_request_state(rq, sizeof(ngx_atp_user_search_t), NULL);
    if (search == NULL) {
        return;
    }

    search->next = next;
    search->time = ngx_atp_now();

    ngx_atp_buf_init(&search->cursor, rq->pool, NGX_INT64_LEN + 1);
    ngx_atp_buf_init(&search->guesses, rq->pool, NGX_ATP_MAX_REPLY);

    ngx_atp_roster_complete(ngx_atp_then(rq, ngx_atp_user_search_begin, 0), 0);
}


static void
ngx_atp_user_search_begin(ngx_atp_request_t *rq)
{
    ngx_atp_user_search_t  *search = rq->data;

    if (ngx_atp_op_number(rq->op, NGX_ATP_ROSTER_COMPLETE)) {
        search->next(rq);
        return;
    }

    search->upgraded = ngx_atp_op_number(rq->op, NGX_ATP_ROSTER_UPGRADED) != 0;

    ngx_atp_json_write(&search->guesses, "[");
    ngx_atp_user_search_scan(rq);
}


static void
ngx_atp_user_search_scan(ngx_atp_request_t *rq)
{
    ngx_str_t              *cursor;
    ngx_atp_user_search_t  *search;

    static ngx_str_t  start = ngx_string("0");

    search = rq->data;
    cursor = search->cursor.str.len ? &search->cursor.str : &start;

    if (ngx_atp_roster_scan(ngx_atp_then(rq, ngx_atp_user_search_scanned, 0),
                            search->primary, cursor)
        == NGX_DECLINED)
    {
        ngx_atp_user_search_keys(rq);
    }
}


static void
ngx_atp_user_search_scanned(ngx_atp_request_t *rq)
{
    ngx_str_t               cursor, ids;
    ngx_atp_user_search_t  *search;

    search = rq->data;

    cursor = ngx_atp_op_text(rq->op, 0);
    ids = ngx_atp_op_text(rq->op, 1);

    ngx_atp_room_keep_only(rq, 0);
    ngx_atp_buf_reset(&search->cursor);

    if (ngx_atp_text_is(&cursor, "0")) {
        search->primary++;

    } else {
        ngx_atp_buf_add(&search->cursor, &cursor);
    }

    if (search->cursor.failed) {
        ngx_atp_refuse(rq, NGX_ATP_E_INTERNAL, NULL);

    } else if (ids.len) {
        ngx_atp_roster_write(ngx_atp_then(rq, ngx_atp_user_search_scan, 0),
                             "add unnamed", &ids);

    } else {
        ngx_atp_user_search_scan(rq);
    }
}


static void
ngx_atp_user_search_keys(ngx_atp_request_t *rq)
{
    ngx_uint_t              tried;
    ngx_atp_key_t          *key;
    ngx_atp_location_t     *location;
    ngx_atp_user_search_t  *search;

    search = rq->data;
    tried = 0;

    while (search->location < ngx_atp_locations->nelts) {
        location = ngx_atp_item(ngx_atp_locations, search->location);

        if (location->keys == NULL
            || search->key == location->keys->sorted.nelts)
        {
            search->location++;
            search->key = 0;
            continue;
        }

        if (tried++ == NGX_ATP_KEYS_IN_STEP) {
            ngx_atp_user_search_guess(rq, ngx_atp_user_search_keys);
            return;
        }

        key = (ngx_atp_key_t *) location->keys->sorted.elts + search->key++;

        if (ngx_atp_user_search_try(&search->guesses, rq->pool,
                                    &location->realm, &key->user, key->user.len)
            != NGX_OK)
        {
            ngx_atp_refuse(rq, NGX_ATP_E_INTERNAL, NULL);
            return;
        }
    }

    ngx_atp_user_search_guess(rq, ngx_atp_user_search_counters);
}


static void
ngx_atp_user_search_counters(ngx_atp_request_t *rq)
{
    u_char                  month[NGX_ATP_MONTH_SIZE], text[64];
    ngx_str_t               charge;
    ngx_atp_user_search_t  *search;

    search = rq->data;

    if (search->months == NGX_ATP_KEPT_MONTHS) {
        ngx_atp_roster_complete(ngx_atp_then(rq, search->next, 0),
                                search->upgraded);
        return;
    }

    charge.data = text;
    charge.len = ngx_snprintf(text, sizeof(text),
                              "{\"budgets\":null,\"month\":\"%s\"}",
                              ngx_atp_time_write_month(month, search->time))
                 - text;

    ngx_atp_budget_counters(ngx_atp_then(rq, ngx_atp_user_search_counted, 0),
                            &charge, search->counter);
}


static void
ngx_atp_user_search_counted(ngx_atp_request_t *rq)
{
    ngx_int_t               rc;
    ngx_uint_t              n;
    ngx_pool_t             *temp;
    ngx_atp_user_search_t  *search;

    search = rq->data;

    temp = ngx_create_pool(4096, ngx_cycle->log);
    if (temp == NULL) {
        ngx_atp_refuse(rq, NGX_ATP_E_INTERNAL, NULL);
        return;
    }

    rc = NGX_OK;

    for (n = 1;
         rc == NGX_OK && n < rq->op->nvalues;
         n += NGX_ATP_COUNTER_VALUES)
    {
        rc = ngx_atp_user_search_try_counter(&search->guesses, temp,
                                             ngx_atp_op_value(rq->op, n),
                                             ngx_atp_op_value(rq->op, n + 1));
    }

    ngx_destroy_pool(temp);

    if (rc != NGX_OK) {
        ngx_atp_refuse(rq, NGX_ATP_E_INTERNAL, NULL);
        return;
    }

    search->counter = ngx_atp_op_number(rq->op, 0);

    if (search->counter == 0) {
        search->time = ngx_atp_time_month(search->time, 0) - 1;
        search->months++;
    }

    ngx_atp_room_keep_only(rq, 0);
    ngx_atp_user_search_guess(rq, ngx_atp_user_search_counters);
}


/* its name as it stands, and as BACKEND/NAME at each slash */

static ngx_int_t
ngx_atp_user_search_try_counter(ngx_atp_buf_t *guesses, ngx_pool_t *pool,
    const ngx_str_t *budget, const ngx_str_t *key)
{
    size_t                 end;
    ngx_str_t              name;
    ngx_uint_t             i;
    ngx_atp_location_t    *location;
    ngx_atp_name_place_t   place;

    for (i = 0; i < ngx_atp_locations->nelts; i++) {
        location = ngx_atp_item(ngx_atp_locations, i);

        if (ngx_atp_grant_name_place(location, budget, &place) != NGX_OK
            || key->len <= place.before.len + place.after.len)
        {
            continue;
        }

        name.data = key->data + place.before.len;
        name.len = key->len - place.before.len - place.after.len;

        for (end = 0; end <= name.len; end++) {
            if ((end == name.len || name.data[end] == '/')
                && ngx_atp_user_search_try(guesses, pool, &location->realm,
                                           &name, end)
                   != NGX_OK)
            {
                return NGX_ERROR;
            }
        }
    }

    return NGX_OK;
}


/* if the name goes on after "end", what lies before that is a back end's */

static ngx_int_t
ngx_atp_user_search_try(ngx_atp_buf_t *guesses, ngx_pool_t *pool,
    const ngx_str_t *realm, const ngx_str_t *name, size_t end)
{
    ngx_str_t       inner;
    ngx_atp_user_t  user;

    user.realm = *realm;
    user.name.data = name->data;
    user.name.len = end;

    if (ngx_atp_user_derive(&user) != NGX_OK) {
        return NGX_ERROR;
    }

    if (end < name->len) {
        inner.data = name->data + end + 1;
        inner.len = name->len - end - 1;

        if (ngx_atp_user_act_for(&user, pool, &inner) != NGX_OK) {
            return NGX_ERROR;
        }
    }

    ngx_atp_json_write(guesses, "%,%Q,%Q,%Q", ngx_atp_id_str(&user.id),
                       &user.realm, &user.name);

    return NGX_OK;
}


static void
ngx_atp_user_search_guess(ngx_atp_request_t *rq, ngx_atp_handler_pt next)
{
    ngx_atp_buf_t  *guesses = &((ngx_atp_user_search_t *) rq->data)->guesses;

    ngx_atp_json_write(guesses, "]");

    ngx_atp_roster_write(ngx_atp_then(rq, next, 0), "guess",
                         guesses->failed ? NULL : &guesses->str);

    ngx_atp_buf_reset(guesses);
    ngx_atp_json_write(guesses, "[");
}
