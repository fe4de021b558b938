
#include "api/ngx_atp_dispatch.h"
#include "api/access/ngx_atp_cors.h"
#include "api/access/ngx_atp_grant.h"
#include "api/access/ngx_atp_identity.h"
#include "api/load/ngx_atp_room.h"
#include "api/load/ngx_atp_sockets.h"
#include "api/ngx_atp_body.h"
#include "api/ngx_atp_error.h"
#include "api/ngx_atp_request_audit.h"
#include "api/ngx_atp_request_store.h"


#define NGX_ATP_SAFE_METHODS  (NGX_HTTP_GET|NGX_HTTP_HEAD|NGX_HTTP_OPTIONS)

#define ngx_atp_route_is(rq, flag)                                            \
    ((rq)->route && ((rq)->route->flags & (flag)))


/* anything but NGX_OK: the request has been refused */
typedef ngx_int_t (*ngx_atp_check_pt)(ngx_atp_request_t *rq);


static ngx_int_t ngx_atp_dispatch_preflight(ngx_http_request_t *r);
static ngx_int_t ngx_atp_dispatch_access(ngx_http_request_t *r);
static ngx_int_t ngx_atp_dispatch_identity(ngx_atp_request_t *rq);
static ngx_int_t ngx_atp_dispatch_origin(ngx_atp_request_t *rq);
static ngx_int_t ngx_atp_dispatch_project(ngx_atp_request_t *rq);
static ngx_int_t ngx_atp_dispatch_version(ngx_atp_request_t *rq);
static ngx_int_t ngx_atp_dispatch_route(ngx_atp_request_t *rq);
static ngx_int_t ngx_atp_dispatch_allow(ngx_atp_request_t *rq);
static ngx_int_t ngx_atp_dispatch_rights(ngx_atp_request_t *rq);
static ngx_int_t ngx_atp_dispatch_query(ngx_atp_request_t *rq);
static ngx_int_t ngx_atp_dispatch_account(ngx_atp_request_t *rq);
static ngx_int_t ngx_atp_dispatch_deny(ngx_atp_request_t *rq, const char *why);
static void ngx_atp_dispatch_enter(ngx_atp_request_t *rq);


static const ngx_atp_check_pt  ngx_atp_dispatch_checks[] = {
    ngx_atp_dispatch_identity,
    ngx_atp_dispatch_origin,
    ngx_atp_dispatch_project,
    ngx_atp_dispatch_version,
    ngx_atp_dispatch_route,
    ngx_atp_dispatch_rights,
    ngx_atp_dispatch_query,
    ngx_atp_dispatch_account,
    NULL
};


static ngx_conf_bitmask_t  ngx_atp_dispatch_methods[] = {
    { ngx_string("GET"), NGX_HTTP_GET },
    { ngx_string("HEAD"), NGX_HTTP_HEAD },
    { ngx_string("POST"), NGX_HTTP_POST },
    { ngx_string("PUT"), NGX_HTTP_PUT },
    { ngx_string("PATCH"), NGX_HTTP_PATCH },
    { ngx_string("DELETE"), NGX_HTTP_DELETE },
    { ngx_null_string, 0 }
};


ngx_int_t
ngx_atp_dispatch_init(ngx_conf_t *cf)
{
    ngx_http_phase_t           *phases;
    ngx_http_handler_pt        *preflight, *access;
    ngx_http_core_main_conf_t  *cmcf;

    cmcf = ngx_http_conf_get_module_main_conf(cf, ngx_http_core_module);

    phases = cmcf->phases;

    preflight = ngx_array_push(&phases[NGX_HTTP_PREACCESS_PHASE].handlers);
    access = ngx_array_push(&phases[NGX_HTTP_ACCESS_PHASE].handlers);

    if (preflight == NULL || access == NULL) {
        return NGX_ERROR;
    }

    *preflight = ngx_atp_dispatch_preflight;
    *access = ngx_atp_dispatch_access;

    ngx_atp_error_init();
    ngx_atp_body_init();

    return NGX_OK;
}


/* a preflight has no credentials, so it must not meet the access phase */

static ngx_int_t
ngx_atp_dispatch_preflight(ngx_http_request_t *r)
{
    ngx_atp_request_t  *rq;

    if (r->content_handler != ngx_atp_dispatch || r != r->main) {
        return NGX_DECLINED;
    }

    rq = ngx_atp_request_get(r);
    if (rq == NULL) {
        return NGX_ERROR;
    }

    if (!ngx_atp_cors_is_preflight(rq)) {
        return NGX_DECLINED;
    }

    ngx_atp_cors_answer_preflight(rq);

    return NGX_DONE;
}


/*
 * This only lets a key stand in for the other modules under "satisfy any".
 * Whoever ends the access phase, the content handler asks for an identity.
 */

static ngx_int_t
ngx_atp_dispatch_access(ngx_http_request_t *r)
{
    ngx_atp_request_t         *rq;
    ngx_http_core_loc_conf_t  *clcf;

    clcf = ngx_http_get_module_loc_conf(r, ngx_http_core_module);

    if (r->content_handler != ngx_atp_dispatch
        || clcf->satisfy != NGX_HTTP_SATISFY_ANY)
    {
        return NGX_DECLINED;
    }

    rq = ngx_atp_request_get(r);
    if (rq == NULL) {
        return NGX_ERROR;
    }

    if (!ngx_atp_location_has_users(rq->location)) {
        return NGX_DECLINED;
    }

    if (ngx_atp_route_is(rq, NGX_ATP_ROUTE_PUBLIC)) {
        return NGX_OK;
    }

    if (!ngx_atp_identity_by_key(rq)) {
        return NGX_DECLINED;
    }

    return (ngx_atp_dispatch_identity(rq) == NGX_OK) ? NGX_OK : NGX_DONE;
}


ngx_int_t
ngx_atp_dispatch(ngx_http_request_t *r)
{
    ngx_int_t                rc;
    ngx_atp_request_t       *rq;
    const ngx_atp_check_pt  *check;

    if (r != r->main) {

        /* a subrequest skips the access phase, yet has its parent's key */

        ngx_log_error(NGX_LOG_ERR, r->connection->log, 0,
                      "atp: a subrequest cannot be served");
        return NGX_HTTP_FORBIDDEN;
    }

    rq = ngx_atp_request_get(r);
    if (rq == NULL) {
        return NGX_ERROR;
    }

    /* the reference that a reply or a refusal gives back */

    r->count++;

    for (check = ngx_atp_dispatch_checks; *check; check++) {
        if ((*check)(rq) != NGX_OK) {
            return NGX_DONE;
        }
    }

    if (ngx_atp_route_is(rq, NGX_ATP_ROUTE_JSON)) {
        ngx_atp_body_read(rq, ngx_atp_dispatch_enter);
        return NGX_DONE;
    }

    if (!ngx_atp_route_is(rq, NGX_ATP_ROUTE_UPLOAD)) {
        rc = ngx_http_discard_request_body(r);

        if (rc != NGX_OK) {
            ngx_atp_finish(rq, rc);
            return NGX_DONE;
        }
    }

    ngx_atp_dispatch_enter(rq);

    return NGX_DONE;
}


static ngx_int_t
ngx_atp_dispatch_identity(ngx_atp_request_t *rq)
{
    const ngx_atp_denial_t  *denial;

    if (!ngx_atp_location_has_users(rq->location)
        || ngx_atp_route_is(rq, NGX_ATP_ROUTE_PUBLIC))
    {
        return NGX_OK;
    }

    denial = ngx_atp_identify(rq);

    if (denial) {
        ngx_atp_refuse(rq, denial->error, denial->message);
        return NGX_DECLINED;
    }

    return NGX_OK;
}


/*
 * A browser adds cookies, Basic credentials and client certificates to
 * any page's request.  Only a bearer key shows that the sender meant it.
 */

static ngx_int_t
ngx_atp_dispatch_origin(ngx_atp_request_t *rq)
{
    if (rq->by_key
        || (rq->http->method & NGX_ATP_SAFE_METHODS)
        || !ngx_atp_cors_is_foreign(rq))
    {
        return NGX_OK;
    }

    return ngx_atp_dispatch_deny(rq,
                                 "This origin is not listed in atp_origins.");
}


static ngx_int_t
ngx_atp_dispatch_project(ngx_atp_request_t *rq)
{
    ngx_str_t  *project;

    project = ngx_atp_request_header(rq, "X-Envai-Project-Id");

    if (project == NULL
        || !rq->identified
        || (project->len == rq->user.id.len
            && ngx_strncasecmp(project->data, rq->user.id.data, project->len)
               == 0))
    {
        return NGX_OK;
    }

    return ngx_atp_dispatch_deny(rq,
                                 "X-Envai-Project-Id names another project.");
}


static ngx_int_t
ngx_atp_dispatch_version(ngx_atp_request_t *rq)
{
    ngx_str_t  *version;
    ngx_flag_t  once;

    version = ngx_atp_request_header(rq, NGX_ATP_VERSION_HEADER);
    once = !ngx_atp_request_repeats(rq, NGX_ATP_VERSION_HEADER);

    if (version == NULL || (once && ngx_atp_text_is(version, "3"))) {
        return NGX_OK;
    }

    ngx_atp_refuse_as(rq, (once && ngx_atp_text_is(version, "2"))
                          ? &ngx_atp_error_old_version
                          : &ngx_atp_error_bad_version, NULL);

    return NGX_DECLINED;
}


static ngx_int_t
ngx_atp_dispatch_route(ngx_atp_request_t *rq)
{
    if (rq->route) {
        ngx_atp_request_audit_route(rq);
        return NGX_OK;
    }

    if (rq->methods == 0) {
        ngx_atp_refuse(rq, NGX_ATP_E_NOT_FOUND, "There is no such route.");

    } else if (ngx_atp_dispatch_allow(rq) == NGX_OK) {
        ngx_atp_refuse_as(rq, &ngx_atp_error_bad_method, NULL);

    } else {
        ngx_atp_refuse(rq, NGX_ATP_E_INTERNAL, NULL);
    }

    return NGX_DECLINED;
}


static ngx_int_t
ngx_atp_dispatch_allow(ngx_atp_request_t *rq)
{
    ngx_atp_buf_t        allow;
    ngx_conf_bitmask_t  *method;

    ngx_atp_buf_init(&allow, rq->pool, 64);

    for (method = ngx_atp_dispatch_methods; method->mask; method++) {

        if (!(rq->methods & method->mask)) {
            continue;
        }

        if (allow.str.len) {
            ngx_atp_buf_append(&allow, ", ", 2);
        }

        ngx_atp_buf_add(&allow, &method->name);
    }

    return allow.failed ? NGX_ERROR
                        : ngx_atp_add_header(rq, "Allow", &allow.str);
}


static ngx_int_t
ngx_atp_dispatch_rights(ngx_atp_request_t *rq)
{
    ngx_flag_t           may_define;
    ngx_atp_location_t  *location;

    location = rq->location;

    /* a back end may claim any group for its users, so none is an admin */

    if (location->serve == NGX_ATP_SERVE_ADMIN
        && (rq->acted_for
            || !ngx_atp_user_in(&rq->user, location->admin_groups)))
    {
        return ngx_atp_dispatch_deny(rq, "You are not an administrator.");
    }

    if (ngx_atp_route_is(rq, NGX_ATP_ROUTE_SEND)
        && !ngx_atp_user_in(&rq->user, location->allow_send))
    {
        /* the user's schedules must learn of the groups that she has lost */

        if (!rq->by_key || rq->acted_for) {
            ngx_atp_grant_renew_detached(rq);
        }

        return ngx_atp_dispatch_deny(rq, "You may not send messages here.");
    }

    if (location->allow_define) {
        may_define = ngx_atp_user_in(&rq->user, location->allow_define);

    } else {
        may_define = rq->by_key && !rq->acted_for;
    }

    if (ngx_atp_route_is(rq, NGX_ATP_ROUTE_DEFINE) && !may_define) {
        return ngx_atp_dispatch_deny(rq, "You may not change definitions.");
    }

    return NGX_OK;
}


static ngx_int_t
ngx_atp_dispatch_query(ngx_atp_request_t *rq)
{
    if (ngx_atp_request_read_args(rq) != NGX_OK) {
        ngx_atp_refuse(rq, NGX_ATP_E_INTERNAL, NULL);
        return NGX_DECLINED;
    }

    return NGX_OK;
}


static ngx_int_t
ngx_atp_dispatch_account(ngx_atp_request_t *rq)
{
    /* without Redis there is no account, and nothing that keeps a request */

    if (ngx_atp_main_conf == NULL) {
        return NGX_OK;
    }

    if (ngx_atp_room_create(rq) != NGX_OK) {
        return NGX_ERROR;
    }

    return ngx_atp_sockets_add_connection(rq);
}


static ngx_int_t
ngx_atp_dispatch_deny(ngx_atp_request_t *rq, const char *why)
{
    ngx_atp_refuse(rq, NGX_ATP_E_ACCESS_DENIED, "%s", why);

    return NGX_DECLINED;
}


static void
ngx_atp_dispatch_enter(ngx_atp_request_t *rq)
{
    if (ngx_atp_route_is(rq, NGX_ATP_ROUTE_PUBLIC|NGX_ATP_ROUTE_STATELESS)) {
        ngx_atp_request_handle(rq);

    } else {
        ngx_atp_request_enter(rq);
    }
}
