
#include "schedule/ngx_atp_schedule_grant.h"


static ngx_int_t ngx_atp_schedule_owner(const ngx_atp_json_t *grants,
    ngx_atp_grant_t *grant, ngx_pool_t *pool);


ngx_int_t
ngx_atp_schedule_bind(ngx_atp_schedule_change_t *change,
    const ngx_atp_grant_t *grant)
{
    change->schedule.location = grant->location;
    change->schedule.key = grant->user.key_id;
    change->grant = ngx_atp_grant_text(grant, change->pool);

    return change->grant ? NGX_OK : NGX_ERROR;
}


ngx_atp_review_e
ngx_atp_schedule_grant(const ngx_atp_schedule_t *schedule,
    const ngx_atp_json_t *grants, ngx_atp_grant_t *grant, ngx_pool_t *pool)
{
    ngx_int_t         rc;
    ngx_atp_id_t      key;
    ngx_atp_json_t   *latest;
    const ngx_str_t  *location;

    rc = ngx_atp_schedule_owner(grants, grant, pool);

    if (rc != NGX_OK) {
        return rc == NGX_DECLINED ? NGX_ATP_REVIEW_NO_SENDING
                                  : NGX_ATP_REVIEW_FAILED;
    }

    key = schedule->key.len ? schedule->key : grant->user.key_id;

    grant->location = schedule->location;

    location = ngx_atp_review_location(grant, &schedule->team);
    if (location == NULL) {
        return NGX_ATP_REVIEW_UNKNOWN;
    }

    latest = ngx_atp_json_find_item(grants, "location", location);

    if (latest && ngx_atp_grant_read(grant, latest, pool) != NGX_OK) {
        return NGX_ATP_REVIEW_FAILED;
    }

    grant->location = *location;
    grant->user.key_id = key;

    return ngx_atp_review_grant(grant, &schedule->team, pool);
}


/*
 * Reads the schedule's own grant, which comes first.  Version 0.1.0 stored no
 * user for one who might not send.  Another location's grant then says who
 * that is, but vouches for nothing.
 */

static ngx_int_t
ngx_atp_schedule_owner(const ngx_atp_json_t *grants, ngx_atp_grant_t *grant,
    ngx_pool_t *pool)
{
    ngx_int_t        rc;
    ngx_atp_json_t  *stored;

    ngx_memzero(grant, sizeof(ngx_atp_grant_t));

    ngx_atp_json_each(stored, grants) {
        rc = ngx_atp_grant_read(grant, stored, pool);

        if (rc == NGX_DECLINED) {
            continue;
        }

        if (stored != ngx_atp_json_first(grants)) {
            grant->granted = 0;
            grant->budgets = NULL;
        }

        return rc;
    }

    return NGX_DECLINED;
}
