
#include "api/access/ngx_atp_password.h"
#include "api/access/ngx_atp_nginx_module.h"


static ngx_int_t ngx_atp_password_check(ngx_http_request_t *r);


static ngx_http_handler_pt  ngx_atp_auth_basic;


ngx_int_t
ngx_atp_password_init(ngx_conf_t *cf)
{
    ngx_module_t         *module;
    ngx_http_handler_pt  *handler;

    module = ngx_atp_nginx_module(cf, "ngx_http_auth_basic_module");
    if (module == NULL) {
        return NGX_OK;
    }

    handler = ngx_atp_nginx_handler(cf, module, NGX_HTTP_ACCESS_PHASE);
    if (handler == NULL) {
        return NGX_ERROR;
    }

    ngx_atp_auth_basic = *handler;

    /* nginx runs the handlers of a phase from the last added to the first */

    return ngx_atp_phase_add(cf, NGX_HTTP_ACCESS_PHASE, ngx_atp_password_check);
}


static ngx_int_t
ngx_atp_password_check(ngx_http_request_t *r)
{
    ngx_int_t                  rc;
    ngx_atp_location_t        *location;
    ngx_http_core_loc_conf_t  *clcf;

    location = ngx_http_get_module_loc_conf(r, ngx_http_atp_module);
    clcf = ngx_http_get_module_loc_conf(r, ngx_http_core_module);

    if (!(ngx_atp_location_has_users(location) || location->recognises)
        || location->user == NULL
        || clcf->satisfy != NGX_HTTP_SATISFY_ANY)
    {
        return NGX_DECLINED;
    }

    /* NGX_DECLINED: the request has no password */

    rc = ngx_http_auth_basic_user(r);
    if (rc != NGX_OK) {
        return rc;
    }

    rc = ngx_atp_auth_basic(r);

    if (rc != NGX_HTTP_UNAUTHORIZED && rc != NGX_HTTP_FORBIDDEN) {
        return rc;
    }

    /* refuses as nginx does when all have failed, which keeps "auth_delay" */

    r->access_code = rc;
    (void) ngx_http_core_post_access_phase(r, NULL);

    return NGX_DONE;
}
