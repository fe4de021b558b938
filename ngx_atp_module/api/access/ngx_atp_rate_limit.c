
#include "api/access/ngx_atp_rate_limit.h"
#include "api/access/ngx_atp_identity.h"
#include "api/access/ngx_atp_nginx_module.h"


/*
 * nginx has no header for what follows.  The location configuration of either
 * module begins with its array of limits, each limit begins with a pointer to
 * its zone, and a zone's data begins as below.  t/e2e/api/access/ has the tests
 * that would show a change.
 */

typedef struct {
    void                      *sh;
    ngx_slab_pool_t           *shpool;
    ngx_uint_t                 rate;
    ngx_http_complex_value_t   key;
} ngx_atp_limit_req_zone_t;


typedef struct {
    void                      *sh;
    ngx_slab_pool_t           *shpool;
    ngx_http_complex_value_t   key;
} ngx_atp_limit_conn_zone_t;


typedef struct {
    const char                *name;
    size_t                     key_offset;   /* in a zone's data */
    ngx_http_handler_pt        stand_in;

    ngx_module_t              *module;
    ngx_http_handler_pt        handler;      /* the module's own */
} ngx_atp_limiter_t;


enum {
    NGX_ATP_LIMIT_REQ = 0,
    NGX_ATP_LIMIT_CONN,
    NGX_ATP_LIMITERS
};


static ngx_int_t ngx_atp_limit_req_early(ngx_http_request_t *r);
static ngx_int_t ngx_atp_limit_conn_early(ngx_http_request_t *r);
static ngx_int_t ngx_atp_rate_limit_early(ngx_http_request_t *r,
    ngx_uint_t kind);
static ngx_int_t ngx_atp_rate_limit_split(ngx_http_request_t *r,
    ngx_atp_limiter_t *limiter, ngx_array_t *early, ngx_array_t *late);
static ngx_int_t ngx_atp_rate_limit_needs_user(ngx_http_request_t *r,
    ngx_http_complex_value_t *key);
static ngx_int_t ngx_atp_rate_limit_late(ngx_http_request_t *r);
static ngx_int_t ngx_atp_rate_limit_apply(ngx_http_request_t *r,
    ngx_atp_limiter_t *limiter, ngx_array_t *limits);


static ngx_atp_limiter_t  ngx_atp_limiters[NGX_ATP_LIMITERS] = {

    { "ngx_http_limit_req_module", offsetof(ngx_atp_limit_req_zone_t, key),
      ngx_atp_limit_req_early, NULL, NULL },

    { "ngx_http_limit_conn_module", offsetof(ngx_atp_limit_conn_zone_t, key),
      ngx_atp_limit_conn_early, NULL, NULL }
};


ngx_int_t
ngx_atp_rate_limit_init(ngx_conf_t *cf)
{
    ngx_uint_t            kind;
    ngx_atp_limiter_t    *limiter;
    ngx_http_handler_pt  *handler;

    for (kind = 0; kind < NGX_ATP_LIMITERS; kind++) {
        limiter = &ngx_atp_limiters[kind];

        limiter->module = ngx_atp_nginx_module(cf, limiter->name);
        if (limiter->module == NULL) {
            continue;
        }

        handler = ngx_atp_nginx_handler(cf, limiter->module,
                                        NGX_HTTP_PREACCESS_PHASE);
        if (handler == NULL) {
            return NGX_ERROR;
        }

        limiter->handler = *handler;
        *handler = limiter->stand_in;
    }

    return ngx_atp_phase_add(cf, NGX_HTTP_PRECONTENT_PHASE,
                             ngx_atp_rate_limit_late);
}


static ngx_int_t
ngx_atp_limit_req_early(ngx_http_request_t *r)
{
    return ngx_atp_rate_limit_early(r, NGX_ATP_LIMIT_REQ);
}


static ngx_int_t
ngx_atp_limit_conn_early(ngx_http_request_t *r)
{
    return ngx_atp_rate_limit_early(r, NGX_ATP_LIMIT_CONN);
}


/*
 * The subrequest of "auth_request" comes here too.  It often inherits the same
 * limits, and must not evaluate their keys too early either.
 */

static ngx_int_t
ngx_atp_rate_limit_early(ngx_http_request_t *r, ngx_uint_t kind)
{
    ngx_array_t          early, late, *limits;
    ngx_atp_limiter_t   *limiter;
    ngx_atp_request_t   *rq;
    ngx_atp_location_t  *location;

    limiter = &ngx_atp_limiters[kind];
    limits = r->loc_conf[limiter->module->ctx_index];
    location = ngx_http_get_module_loc_conf(r->main, ngx_http_atp_module);

    if (limits->nelts == 0
        || !ngx_atp_location_has_users(location)
        || location->user == NULL)
    {
        return limiter->handler(r);
    }

    rq = ngx_atp_request_get(r->main);

    if (rq == NULL
        || ngx_atp_rate_limit_split(r, limiter, &early, &late) != NGX_OK)
    {
        return NGX_HTTP_INTERNAL_SERVER_ERROR;
    }

    if (r == r->main && late.nelts) {

        if (rq->late_limits == NULL) {
            rq->late_limits = ngx_pcalloc(r->pool, NGX_ATP_LIMITERS
                                                   * sizeof(ngx_array_t));
            if (rq->late_limits == NULL) {
                return NGX_HTTP_INTERNAL_SERVER_ERROR;
            }
        }

        rq->late_limits[kind] = late;
    }

    return ngx_atp_rate_limit_apply(r, limiter, &early);
}


static ngx_int_t
ngx_atp_rate_limit_split(ngx_http_request_t *r, ngx_atp_limiter_t *limiter,
    ngx_array_t *early, ngx_array_t *late)
{
    void            *limit, *key, *copy;
    ngx_int_t        rc;
    ngx_uint_t       i;
    ngx_array_t     *all;
    ngx_shm_zone_t  *zone;

    all = r->loc_conf[limiter->module->ctx_index];

    if (ngx_array_init(early, r->pool, all->nelts, all->size) != NGX_OK
        || ngx_array_init(late, r->pool, all->nelts, all->size) != NGX_OK)
    {
        return NGX_ERROR;
    }

    for (i = 0; i < all->nelts; i++) {
        limit = (char *) all->elts + i * all->size;
        zone = *(ngx_shm_zone_t **) limit;
        key = (char *) zone->data + limiter->key_offset;

        rc = ngx_atp_rate_limit_needs_user(r, key);
        if (rc == NGX_ERROR) {
            return NGX_ERROR;
        }

        copy = ngx_array_push(rc == NGX_OK ? late : early);
        if (copy == NULL) {
            return NGX_ERROR;
        }

        ngx_memcpy(copy, limit, all->size);
    }

    return NGX_OK;
}


/*
 * NGX_OK if the key asks for a user who is not known yet, else NGX_DECLINED.
 * It is evaluated rather than read, because a "map" may stand in between.
 */

static ngx_int_t
ngx_atp_rate_limit_needs_user(ngx_http_request_t *r,
    ngx_http_complex_value_t *key)
{
    void                       *saved;
    size_t                      size;
    ngx_str_t                   value;
    ngx_atp_request_t          *rq;
    ngx_http_core_main_conf_t  *cmcf;

    rq = ngx_http_get_module_ctx(r->main, ngx_http_atp_module);
    cmcf = ngx_http_get_module_main_conf(r, ngx_http_core_module);

    size = cmcf->variables.nelts * sizeof(ngx_http_variable_value_t);

    saved = ngx_pnalloc(r->pool, size);
    if (saved == NULL) {
        return NGX_ERROR;
    }

    ngx_memcpy(saved, r->variables, size);

    rq->user_missed = 0;

    if (ngx_http_complex_value(r, key, &value) != NGX_OK) {
        return NGX_ERROR;
    }

    if (!rq->user_missed) {
        return NGX_DECLINED;
    }

    /* a "map" would otherwise keep the result that it got without the user */

    ngx_memcpy(r->variables, saved, size);

    return NGX_OK;
}


static ngx_int_t
ngx_atp_rate_limit_late(ngx_http_request_t *r)
{
    ngx_int_t           rc;
    ngx_uint_t          kind;
    ngx_array_t         limits;
    ngx_atp_request_t  *rq;

    rq = ngx_http_get_module_ctx(r, ngx_http_atp_module);

    /* a caller who cannot be identified is refused by the content handler */

    if (rq == NULL || rq->late_limits == NULL || ngx_atp_identify(rq) != NULL) {
        return NGX_DECLINED;
    }

    for (kind = 0; kind < NGX_ATP_LIMITERS; kind++) {
        limits = rq->late_limits[kind];

        if (limits.nelts == 0) {
            continue;
        }

        /* a request that is delayed comes here again, and counts only once */

        rq->late_limits[kind].nelts = 0;

        /* the module skips a request that has a status from the early limits */

        if (kind == NGX_ATP_LIMIT_REQ) {
            r->limit_req_status = 0;

        } else {
            r->limit_conn_status = 0;
        }

        rc = ngx_atp_rate_limit_apply(r, &ngx_atp_limiters[kind], &limits);

        if (rc != NGX_DECLINED) {
            return rc;
        }
    }

    return NGX_DECLINED;
}


/* runs the module's handler as if the location had only these limits */

static ngx_int_t
ngx_atp_rate_limit_apply(ngx_http_request_t *r, ngx_atp_limiter_t *limiter,
    ngx_array_t *limits)
{
    ngx_int_t    rc;
    ngx_array_t  all, *configured;

    configured = r->loc_conf[limiter->module->ctx_index];

    all = *configured;
    *configured = *limits;

    rc = limiter->handler(r);

    *configured = all;

    return rc;
}
