
/*
 * An administrator looks a user up, suspends or erases one.  In these
 * handlers "rq->user.id" is that user's, not the administrator's.
 */


#include "api/admin/ngx_atp_admin_name.h"
#include "api/admin/ngx_atp_admin_target.h"
#include "api/ngx_atp_request_audit.h"
#include "api/ngx_atp_request_store.h"
#include "api/workspace/ngx_atp_erasure.h"
#include "api/workspace/ngx_atp_workspace.h"
#include "store/ngx_atp_fleet.h"
#include "store/ngx_atp_limits.h"
#include "store/ngx_atp_users.h"
#include "store/roster/ngx_atp_roster.h"
#include "turn/admission/ngx_atp_rights.h"


static void ngx_atp_admin_put(ngx_atp_request_t *rq);
static void ngx_atp_admin_set_standing(ngx_atp_request_t *rq);
static ngx_int_t ngx_atp_admin_check_known(ngx_atp_request_t *rq);
static void ngx_atp_admin_standing_set(ngx_atp_request_t *rq);
static void ngx_atp_admin_list_suspended(ngx_atp_request_t *rq);
static void ngx_atp_admin_unlist_if_gone(ngx_atp_request_t *rq,
    ngx_atp_handler_pt next);
static ngx_str_t *ngx_atp_admin_ids(ngx_atp_request_t *rq);
static void ngx_atp_admin_read(ngx_atp_request_t *rq);
static void ngx_atp_admin_show(ngx_atp_request_t *rq);
static void ngx_atp_admin_delete(ngx_atp_request_t *rq);
static void ngx_atp_admin_begin_erasure(ngx_atp_request_t *rq);
static void ngx_atp_admin_list_workspaces(ngx_atp_request_t *rq);
static void ngx_atp_admin_erase_workspaces(ngx_atp_request_t *rq);
static void ngx_atp_admin_forget_budgets(ngx_atp_request_t *rq);
static void ngx_atp_admin_forget_name(ngx_atp_request_t *rq);
static void ngx_atp_admin_erase_rest(ngx_atp_request_t *rq);
static void ngx_atp_admin_erased(ngx_atp_request_t *rq);
static void ngx_atp_admin_reply_erased(ngx_atp_request_t *rq);
static void ngx_atp_admin_log(ngx_atp_request_t *rq, const char *action);


const ngx_atp_route_t  ngx_atp_admin_user_routes[] = {

    { NGX_HTTP_GET, "/users/{user}", NGX_ATP_ROUTE_SLASHES,
      ngx_atp_admin_read, ngx_atp_admin_target_open },

    { NGX_HTTP_PUT, "/users/{user}",
      NGX_ATP_ROUTE_SLASHES|NGX_ATP_ROUTE_JSON|NGX_ATP_ROUTE_URGENT,
      ngx_atp_admin_put, ngx_atp_admin_target_open },

    { NGX_HTTP_DELETE, "/users/{user}", NGX_ATP_ROUTE_SLASHES,
      ngx_atp_admin_delete, ngx_atp_admin_target_open },

    { 0, NULL, 0, NULL, NULL }
};


static const ngx_atp_field_t  ngx_atp_standing_fields[] = {
    { "suspended", NGX_ATP_JSON_BOOLEAN, NGX_ATP_FIELD_REQUIRED, 0, 0 },
    { NULL, 0, 0, 0, 0 }
};


static void
ngx_atp_admin_put(ngx_atp_request_t *rq)
{
    ngx_atp_user_t  self;

    if (ngx_atp_check_fields(rq, ngx_atp_standing_fields) != NGX_OK) {
        return;
    }

    ngx_atp_request_audit(rq, "administration", ",'change':%J", rq->body);

    self = rq->user;

    if (ngx_atp_user_derive(&self) != NGX_OK) {
        ngx_atp_refuse(rq, NGX_ATP_E_INTERNAL, NULL);

    } else if (ngx_atp_id_equal(&self.id, &rq->user.id)) {
        ngx_atp_refuse(rq, NGX_ATP_E_CONFLICT, "You cannot suspend yourself.");

    } else {
        ngx_atp_user_enter(ngx_atp_then(rq, ngx_atp_admin_set_standing, 0),
                           &rq->user.id);
    }
}


static void
ngx_atp_admin_set_standing(ngx_atp_request_t *rq)
{
    const char  *change;

    if (ngx_atp_admin_check_known(rq) != NGX_OK) {
        return;
    }

    change = ngx_atp_json_flag(rq->body, "suspended", 0) ? "suspend"
                                                         : "reinstate";
    ngx_atp_admin_log(rq, change);

    ngx_atp_user_standing(ngx_atp_then(rq, ngx_atp_admin_standing_set, 0),
                          &rq->user.id, change);
}


static void
ngx_atp_admin_standing_set(ngx_atp_request_t *rq)
{
    if (ngx_atp_json_flag(rq->body, "suspended", 0)) {
        ngx_atp_rights_tell_turns(&rq->user.id);
        ngx_atp_fleet_announce_suspension(
            ngx_atp_then(rq, ngx_atp_admin_list_suspended, 0));
        return;
    }

    ngx_atp_admin_unlist_if_gone(rq, ngx_atp_admin_read);
}


/* she may never have been here, and must be found to be reinstated */

static void
ngx_atp_admin_list_suspended(ngx_atp_request_t *rq)
{
    ngx_atp_op_t    *op;
    ngx_atp_user_t   user;

    if (ngx_atp_admin_target_derive(rq, &user) != NGX_OK) {
        ngx_atp_refuse(rq, NGX_ATP_E_INTERNAL, NULL);
        return;
    }

    op = ngx_atp_then(rq, ngx_atp_admin_read, ngx_atp_expect(UNAVAILABLE));

    if (ngx_atp_id_equal(&user.id, &rq->user.id)
        && ngx_atp_user_name_valid(&rq->params[0]))
    {
        ngx_atp_roster_write(op, "add",
                             ngx_atp_json_format(rq->pool, "[%Q,%Q,%Q]",
                                                 ngx_atp_id_str(&user.id),
                                                 &user.realm, &user.name));

    } else {
        ngx_atp_roster_write(op, "add unnamed", ngx_atp_admin_ids(rq));
    }
}


/* after ngx_atp_user_standing(); the list itself drops whom this misses */

static void
ngx_atp_admin_unlist_if_gone(ngx_atp_request_t *rq, ngx_atp_handler_pt next)
{
    if (ngx_atp_op_number(rq->op, 0)) {
        next(rq);
        return;
    }

    ngx_atp_roster_write(ngx_atp_then(rq, next, ngx_atp_expect(UNAVAILABLE)),
                         "drop", ngx_atp_admin_ids(rq));
}


static ngx_str_t *
ngx_atp_admin_ids(ngx_atp_request_t *rq)
{
    return ngx_atp_json_format(rq->pool, "[%Q]", ngx_atp_id_str(&rq->user.id));
}


/* a misspelt name must not pass for a suspension of the person who was meant */

static ngx_int_t
ngx_atp_admin_check_known(ngx_atp_request_t *rq)
{
    ngx_int_t  rc;

    if (ngx_atp_op_number(rq->op, NGX_ATP_USER_EXISTS)
        || ngx_atp_request_flag(rq, "force"))
    {
        return NGX_OK;
    }

    rc = ngx_atp_admin_target_has_key(rq);

    if (rc == NGX_DECLINED) {
        ngx_atp_refuse(rq, NGX_ATP_E_NOT_FOUND, "No such user has a key or has "
                       "stored anything. Check the name, \"realm\" and "
                       "\"backend\". To suspend someone who has yet to come, "
                       "add force=true.");

    } else if (rc != NGX_OK) {
        ngx_atp_refuse(rq, NGX_ATP_E_INTERNAL, NULL);
    }

    return rc;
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
    ngx_str_t  *ids;

    ngx_atp_admin_log(rq, "erase");

    ids = ngx_atp_admin_ids(rq);
    if (ids == NULL) {
        ngx_atp_refuse(rq, NGX_ATP_E_INTERNAL, NULL);
        return;
    }

    ngx_atp_roster_names(ngx_atp_then(rq, ngx_atp_admin_begin_erasure, 0), ids);
}


/* after the erasure, nothing else can tell whose id the audit log has */

static void
ngx_atp_admin_begin_erasure(ngx_atp_request_t *rq)
{
    ngx_str_t  name, realm, backend;

    name = ngx_atp_op_text(rq->op, NGX_ATP_ROSTER_NAME);
    realm = ngx_atp_op_text(rq->op, NGX_ATP_ROSTER_REALM);
    backend = ngx_atp_op_text(rq->op, NGX_ATP_ROSTER_BACKEND);

    if (name.len) {
        ngx_atp_request_audit(rq, "administration", ",'target':{'name':%Q,"
                              "'realm':%Q,'backend':%Q}", &name, &realm,
                              backend.len ? &backend : NULL);
    }

    ngx_atp_user_standing(ngx_atp_then(rq, ngx_atp_admin_list_workspaces, 0),
                          &rq->user.id, "erase");
}


static void
ngx_atp_admin_list_workspaces(ngx_atp_request_t *rq)
{
    ngx_atp_document_ids(ngx_atp_then(rq, ngx_atp_admin_erase_workspaces, 0),
                         &rq->user.id, NGX_ATP_WORKSPACES);
}


static void
ngx_atp_admin_erase_workspaces(ngx_atp_request_t *rq)
{
    ngx_uint_t     n;
    ngx_atp_id_t  *ids;

    ids = ngx_palloc(rq->pool, rq->op->nvalues * sizeof(ngx_atp_id_t));

    for (n = 0; n < rq->op->nvalues; n++) {

        if (ids == NULL
            || ngx_atp_id_parse(&ids[n], "wsp_", ngx_atp_op_value(rq->op, n))
               != NGX_OK)
        {
            ngx_atp_refuse(rq, NGX_ATP_E_INTERNAL, NULL);
            return;
        }
    }

    ngx_atp_erase_workspaces(rq, ids, n, NGX_ATP_DELETE_ERASED,
                             ngx_atp_admin_forget_budgets);
}


static void
ngx_atp_admin_forget_budgets(ngx_atp_request_t *rq)
{
    ngx_atp_admin_name_forget(rq, ngx_atp_admin_forget_name);
}


/* before the last step, since after that an erasure cannot be repeated */

static void
ngx_atp_admin_forget_name(ngx_atp_request_t *rq)
{
    ngx_atp_roster_write(ngx_atp_then(rq, ngx_atp_admin_erase_rest, 0),
                         "unname", ngx_atp_admin_ids(rq));
}


static void
ngx_atp_admin_erase_rest(ngx_atp_request_t *rq)
{
    ngx_atp_user_standing(ngx_atp_then(rq, ngx_atp_admin_erased,
                                       ngx_atp_expect(BUSY)),
                          &rq->user.id, "erased");
}


static void
ngx_atp_admin_erased(ngx_atp_request_t *rq)
{
    /* a request that was already under way has made a workspace */

    if (rq->op->status == NGX_ATP_STORE_BUSY) {
        ngx_atp_admin_list_workspaces(rq);
        return;
    }

    ngx_atp_admin_unlist_if_gone(rq, ngx_atp_admin_reply_erased);
}


static void
ngx_atp_admin_reply_erased(ngx_atp_request_t *rq)
{
    ngx_atp_reply_deleted(rq, "project", &rq->user.id);
}


static void
ngx_atp_admin_log(ngx_atp_request_t *rq, const char *action)
{
    ngx_log_error(NGX_LOG_NOTICE, rq->http->connection->log, 0,
                  "atp: administrator \"%V\" asks to %s %V", &rq->user.name,
                  action, ngx_atp_id_str(&rq->user.id));
}
