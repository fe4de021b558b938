
#include "api/access/ngx_atp_variables.h"
#include "api/access/ngx_atp_identity.h"


static ngx_int_t ngx_atp_variable_user(ngx_http_request_t *r,
    ngx_http_variable_value_t *v, uintptr_t data);
static ngx_int_t ngx_atp_variable_project(ngx_http_request_t *r,
    ngx_http_variable_value_t *v, uintptr_t data);
static ngx_int_t ngx_atp_variable_id(ngx_http_request_t *r,
    ngx_http_variable_value_t *v, uintptr_t data);
static ngx_int_t ngx_atp_variable_set(ngx_http_variable_value_t *v,
    const ngx_str_t *text);


static ngx_http_variable_t  ngx_atp_variables[] = {

    { ngx_string("atp_user"), NULL, ngx_atp_variable_user,
      offsetof(ngx_atp_user_t, name), NGX_HTTP_VAR_NOCACHEABLE, 0 },

    { ngx_string("atp_groups"), NULL, ngx_atp_variable_user,
      offsetof(ngx_atp_user_t, groups), NGX_HTTP_VAR_NOCACHEABLE, 0 },

    { ngx_string("atp_project_id"), NULL, ngx_atp_variable_project,
      0, NGX_HTTP_VAR_NOCACHEABLE, 0 },

    { ngx_string("atp_chat_id"), NULL, ngx_atp_variable_id,
      offsetof(ngx_atp_request_t, chat_id), NGX_HTTP_VAR_NOCACHEABLE, 0 },

    { ngx_string("atp_turn_id"), NULL, ngx_atp_variable_id,
      offsetof(ngx_atp_request_t, turn_id), NGX_HTTP_VAR_NOCACHEABLE, 0 },

      ngx_http_null_variable
};


ngx_int_t
ngx_atp_variables_add(ngx_conf_t *cf)
{
    ngx_http_variable_t  *added, *v;

    for (v = ngx_atp_variables; v->name.len; v++) {
        added = ngx_http_add_variable(cf, &v->name, v->flags);
        if (added == NULL) {
            return NGX_ERROR;
        }

        added->get_handler = v->get_handler;
        added->data = v->data;
    }

    return NGX_OK;
}


static ngx_int_t
ngx_atp_variable_user(ngx_http_request_t *r, ngx_http_variable_value_t *v,
    uintptr_t data)
{
    ngx_atp_request_t   *rq;
    ngx_atp_location_t  *location;

    location = ngx_http_get_module_loc_conf(r->main, ngx_http_atp_module);

    if (!ngx_atp_location_has_users(location)) {
        return ngx_atp_variable_set(v, NULL);
    }

    rq = ngx_atp_request_get(r->main);
    if (rq == NULL) {
        return NGX_ERROR;
    }

    /* a key's user is known in any phase, any other only after "access" */

    if (!rq->identified && !ngx_atp_identity_by_key(rq)) {
        rq->user_missed = 1;
        return ngx_atp_variable_set(v, NULL);
    }

    if (ngx_atp_identify(rq) != NULL) {
        return ngx_atp_variable_set(v, NULL);
    }

    return ngx_atp_variable_set(v, (ngx_str_t *) ((char *) &rq->user + data));
}


static ngx_int_t
ngx_atp_variable_project(ngx_http_request_t *r, ngx_http_variable_value_t *v,
    uintptr_t data)
{
    ngx_int_t           rc;
    ngx_atp_user_t     *user;
    ngx_atp_request_t  *rq;

    rc = ngx_atp_variable_user(r, v, offsetof(ngx_atp_user_t, name));

    if (rc != NGX_OK || v->not_found) {
        return rc;
    }

    user = ngx_palloc(r->pool, sizeof(ngx_atp_user_t));
    if (user == NULL) {
        return NGX_ERROR;
    }

    /* derived anew: at atp_admin, "rq->user.id" may be somebody else's */

    rq = ngx_http_get_module_ctx(r->main, ngx_http_atp_module);
    *user = rq->user;

    return ngx_atp_user_derive(user) == NGX_OK
           ? ngx_atp_variable_set(v, ngx_atp_id_str(&user->id)) : NGX_ERROR;
}


static ngx_int_t
ngx_atp_variable_id(ngx_http_request_t *r, ngx_http_variable_value_t *v,
    uintptr_t data)
{
    ngx_atp_id_t       *id;
    ngx_atp_request_t  *rq;

    rq = ngx_http_get_module_ctx(r->main, ngx_http_atp_module);

    if (rq == NULL) {
        return ngx_atp_variable_set(v, NULL);
    }

    id = (ngx_atp_id_t *) ((char *) rq + data);

    return ngx_atp_variable_set(v, ngx_atp_id_str(id));
}


static ngx_int_t
ngx_atp_variable_set(ngx_http_variable_value_t *v, const ngx_str_t *text)
{
    v->no_cacheable = 1;
    v->valid = (text && text->len);
    v->not_found = !v->valid;

    if (v->valid) {
        v->len = text->len;
        v->data = text->data;
    }

    return NGX_OK;
}
