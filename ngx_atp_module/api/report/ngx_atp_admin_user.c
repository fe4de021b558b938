
/*
 * An administrator looks a user up, suspends or erases one.  Once the path is
 * read, "rq->user.id" is that user's, so that the code which deletes a user's
 * own workspaces serves here too.
 */


#include "api/ngx_atp_request_store.h"
#include "api/workspace/ngx_atp_workspace.h"
#include "store/ngx_atp_users.h"


static ngx_int_t ngx_atp_admin_target(ngx_atp_request_t *rq);
static void ngx_atp_admin_get(ngx_atp_request_t *rq);
static void ngx_atp_admin_put(ngx_atp_request_t *rq);
static void ngx_atp_admin_read(ngx_atp_request_t *rq);
static void ngx_atp_admin_show(ngx_atp_request_t *rq);
static void ngx_atp_admin_delete(ngx_atp_request_t *rq);
static void ngx_atp_admin_next_workspace(ngx_atp_request_t *rq);
static void ngx_atp_admin_erase_workspace(ngx_atp_request_t *rq);
static void ngx_atp_admin_erased(ngx_atp_request_t *rq);
static void ngx_atp_admin_log(ngx_atp_request_t *rq, const char *action);


const ngx_atp_route_t  ngx_atp_admin_user_routes[] = {

    { NGX_HTTP_GET, "/users/{user}", 0, ngx_atp_admin_get, NULL },

    { NGX_HTTP_PUT, "/users/{user}",
      NGX_ATP_ROUTE_JSON, ngx_atp_admin_put, NULL },

    { NGX_HTTP_DELETE, "/users/{user}", 0, ngx_atp_admin_delete, NULL },

    { 0, NULL, 0, NULL, NULL }
};


static const ngx_atp_field_t  ngx_atp_standing_fields[] = {
    { "suspended", NGX_ATP_JSON_BOOLEAN, NGX_ATP_FIELD_REQUIRED, 0, 0 },
    { NULL, 0, 0, 0, 0 }
};


static ngx_int_t
ngx_atp_admin_target(ngx_atp_request_t *rq)
{
    ngx_str_t       *realm, *name, *backend;
    ngx_atp_user_t   user;

    if (ngx_atp_id_parse(&user.id, "prj_", &rq->params[0]) == NGX_OK) {
        rq->user.id = user.id;
        return NGX_OK;
    }

    name = &rq->params[0];
    backend = ngx_atp_request_arg(rq, "backend");

    realm = ngx_atp_request_arg(rq, "realm");
    realm = realm ? realm : &rq->location->realm;

    if (backend) {
        realm = ngx_atp_json_format(rq->pool, "%V/%V", realm, backend);
        name = ngx_atp_json_format(rq->pool, "%V/%V", backend, name);
    }

    if (realm && name) {
        user.realm = *realm;
        user.name = *name;

        if (ngx_atp_user_derive(&user) == NGX_OK) {
            rq->user.id = user.id;
            return NGX_OK;
        }
    }

    ngx_atp_refuse(rq, NGX_ATP_E_INTERNAL, NULL);

    return NGX_ERROR;
}


static void
ngx_atp_admin_get(ngx_atp_request_t *rq)
{
    if (ngx_atp_admin_target(rq) == NGX_OK) {
        ngx_atp_admin_read(rq);
    }
}


static void
ngx_atp_admin_put(ngx_atp_request_t *rq)
{
    const char    *change;
    ngx_atp_id_t   self;

    self = rq->user.id;

    if (ngx_atp_check_fields(rq, ngx_atp_standing_fields) != NGX_OK
        || ngx_atp_admin_target(rq) != NGX_OK)
    {
        return;
    }

    if (ngx_atp_id_equal(&self, &rq->user.id)) {
        ngx_atp_refuse(rq, NGX_ATP_E_CONFLICT, "You cannot suspend yourself.");
        return;
    }

    change = ngx_atp_json_flag(rq->body, "suspended", 0) ? "suspend"
                                                         : "reinstate";
    ngx_atp_admin_log(rq, change);

    ngx_atp_user_standing(ngx_atp_then(rq, ngx_atp_admin_read, 0), &rq->user.id,
                          change);
}


static void
ngx_atp_admin_read(ngx_atp_request_t *rq)
{
    ngx_atp_user_enter(ngx_atp_then(rq, ngx_atp_admin_show, 0), &rq->user.id);
}


static void
ngx_atp_admin_show(ngx_atp_request_t *rq)
{
    ngx_atp_json_write(&rq->out, "{'data':{'project_id':%Q,'suspended':%b,"
                       "'stored_bytes':%L}}", ngx_atp_id_str(&rq->user.id),
                       (ngx_flag_t) ngx_atp_op_number(rq->op,
                                                      NGX_ATP_USER_SUSPENDED),
                       ngx_atp_op_number(rq->op, NGX_ATP_USER_STORED));

    ngx_atp_reply(rq, NGX_HTTP_OK);
}


static void
ngx_atp_admin_delete(ngx_atp_request_t *rq)
{
    if (ngx_atp_admin_target(rq) == NGX_OK) {
        ngx_atp_admin_log(rq, "erase");

        ngx_atp_user_standing(ngx_atp_then(rq, ngx_atp_admin_next_workspace, 0),
                              &rq->user.id, "erase");
    }
}


static void
ngx_atp_admin_next_workspace(ngx_atp_request_t *rq)
{
    ngx_atp_document_any(ngx_atp_then(rq, ngx_atp_admin_erase_workspace, 0),
                         &rq->user.id, NGX_ATP_WORKSPACES);
}


static void
ngx_atp_admin_erase_workspace(ngx_atp_request_t *rq)
{
    if (ngx_atp_op_text(rq->op, 0).len == 0) {
        ngx_atp_user_standing(ngx_atp_then(rq, ngx_atp_admin_erased,
                                           ngx_atp_expect(BUSY)),
                              &rq->user.id, "erased");
        return;
    }

    if (ngx_atp_id_parse(&rq->workspace_id, "wsp_", ngx_atp_op_value(rq->op, 0))
        != NGX_OK)
    {
        ngx_atp_refuse(rq, NGX_ATP_E_INTERNAL, NULL);
        return;
    }

    ngx_atp_workspace_erase(rq, NGX_ATP_DELETE_ERASED,
                            ngx_atp_admin_next_workspace);
}


static void
ngx_atp_admin_erased(ngx_atp_request_t *rq)
{
    /* a request that was already under way has made a workspace */

    if (rq->op->status == NGX_ATP_STORE_BUSY) {
        ngx_atp_admin_next_workspace(rq);
        return;
    }

    ngx_atp_reply_deleted(rq, "project", &rq->user.id);
}


static void
ngx_atp_admin_log(ngx_atp_request_t *rq, const char *action)
{
    ngx_log_error(NGX_LOG_NOTICE, rq->http->connection->log, 0,
                  "atp: administrator \"%V\" asks to %s %V", &rq->user.name,
                  action, ngx_atp_id_str(&rq->user.id));
}
