
#include "api/workspace/ngx_atp_workspace.h"
#include "api/ngx_atp_request_store.h"
#include "api/workspace/ngx_atp_chat.h"
#include "api/workspace/ngx_atp_chat_walk.h"
#include "api/workspace/ngx_atp_erasure.h"
#include "codec/time/ngx_atp_time.h"
#include "store/ngx_atp_users.h"


#define NGX_ATP_MAX_WORKSPACE  (32 * 1024)


static ngx_int_t ngx_atp_workspace_default(ngx_atp_request_t *rq,
    ngx_atp_id_t *id);
static void ngx_atp_workspace_read(ngx_atp_request_t *rq);
static void ngx_atp_workspace_loaded(ngx_atp_request_t *rq);
static void ngx_atp_workspace_create(ngx_atp_request_t *rq);
static void ngx_atp_workspace_update(ngx_atp_request_t *rq);
static void ngx_atp_workspace_save(ngx_atp_request_t *rq);
static void ngx_atp_workspace_written(ngx_atp_request_t *rq);
static void ngx_atp_workspace_show(ngx_atp_request_t *rq);
static void ngx_atp_workspace_list(ngx_atp_request_t *rq);
static void ngx_atp_workspace_next_page(ngx_atp_request_t *rq);
static void ngx_atp_workspace_show_page(ngx_atp_request_t *rq);
static void ngx_atp_workspace_write(ngx_atp_request_t *rq,
    ngx_atp_json_t *workspace);
static void ngx_atp_workspace_check_chats(ngx_atp_request_t *rq);
static ngx_int_t ngx_atp_workspace_check_chat(ngx_atp_request_t *rq,
    ngx_atp_chat_t *chat);
static void ngx_atp_workspace_checked(ngx_atp_request_t *rq);
static void ngx_atp_workspace_gone(ngx_atp_request_t *rq);


const ngx_atp_route_t  ngx_atp_workspace_routes[] = {

    { NGX_HTTP_GET, "/workspaces", 0, ngx_atp_workspace_list, NULL },

    { NGX_HTTP_POST, "/workspaces",
      NGX_ATP_ROUTE_JSON, ngx_atp_workspace_create, NULL },

    { NGX_HTTP_GET, "/workspaces/{w}",
      0, ngx_atp_workspace_show, ngx_atp_workspace_open },

    { NGX_HTTP_PUT, "/workspaces/{w}",
      NGX_ATP_ROUTE_JSON, ngx_atp_workspace_update, NULL },

    { NGX_HTTP_DELETE, "/workspaces/{w}",
      0, ngx_atp_workspace_check_chats, ngx_atp_workspace_open },

    { 0, NULL, 0, NULL, NULL }
};


static const ngx_atp_field_t  ngx_atp_workspace_fields[] = {
    { "name", NGX_ATP_JSON_STRING, NGX_ATP_FIELD_NOT_BLANK, 1, 255 },
    { "metadata", NGX_ATP_JSON_OBJECT|NGX_ATP_JSON_ARRAY, 0, 0, 0 },
    { NULL, 0, 0, 0, 0 }
};


static ngx_int_t
ngx_atp_workspace_default(ngx_atp_request_t *rq, ngx_atp_id_t *id)
{
    static ngx_str_t  name = ngx_string("default");

    return ngx_atp_id_derive(id, "wsp_", ngx_atp_id_str(&rq->user.id), &name);
}


ngx_int_t
ngx_atp_workspace_param(ngx_atp_request_t *rq)
{
    if (!ngx_atp_text_is(&rq->params[0], "default")) {
        return ngx_atp_param_id(rq, 0, "wsp_", &rq->workspace_id);
    }

    if (ngx_atp_workspace_default(rq, &rq->workspace_id) != NGX_OK) {
        ngx_atp_refuse(rq, NGX_ATP_E_INTERNAL, NULL);
        return NGX_ERROR;
    }

    return NGX_OK;
}


void
ngx_atp_workspace_open(ngx_atp_request_t *rq, ngx_atp_handler_pt next)
{
    if (ngx_atp_workspace_param(rq) == NGX_OK) {
        rq->next = next;
        ngx_atp_workspace_read(rq);
    }
}


static void
ngx_atp_workspace_read(ngx_atp_request_t *rq)
{
    ngx_atp_document_read(ngx_atp_then(rq, ngx_atp_workspace_loaded, 0),
                          &rq->user.id, NGX_ATP_WORKSPACES,
                          ngx_atp_id_str(&rq->workspace_id));
}


static void
ngx_atp_workspace_loaded(ngx_atp_request_t *rq)
{
    ngx_str_t  *text, none = ngx_string("");

    rq->workspace = ngx_atp_op_json(rq->op, 0, rq->pool);

    if (rq->workspace) {
        ngx_atp_note_visit(rq);
        rq->next(rq);
        return;
    }

    if (!ngx_atp_text_is(&rq->params[0], "default")) {
        ngx_atp_refuse(rq, NGX_ATP_E_NOT_FOUND, NULL);
        return;
    }

    text = ngx_atp_json_format(rq->pool, "{'id':%Q,'name':'Default',"
                               "'metadata':{},'created_at':%T,'updated_at':%T}",
                               ngx_atp_id_str(&rq->workspace_id), ngx_atp_now(),
                               ngx_atp_now());

    if (text == NULL || ngx_atp_op_text(rq->op, 0).len) {
        ngx_atp_refuse(rq, NGX_ATP_E_INTERNAL, NULL);
        return;
    }

    /* CONFLICT is fine: another request has just made the workspace */

    ngx_atp_document_write(ngx_atp_then(rq, ngx_atp_workspace_read,
                                        ngx_atp_expect(CONFLICT)),
                           &rq->user.id, NGX_ATP_WORKSPACES,
                           ngx_atp_id_str(&rq->workspace_id), &none, text);
}


static void
ngx_atp_workspace_create(ngx_atp_request_t *rq)
{
    if (ngx_atp_check_fields(rq, ngx_atp_workspace_fields) != NGX_OK) {
        return;
    }

    if (ngx_atp_json_get(rq->body, "name") == NULL) {
        ngx_atp_refuse_field(rq, NULL, "name",
                             "The field \"name\" is required.");

    } else if (ngx_atp_id_new(&rq->workspace_id, "wsp_", ngx_atp_now())
               != NGX_OK)
    {
        ngx_atp_refuse(rq, NGX_ATP_E_INTERNAL, NULL);

    } else {
        ngx_atp_workspace_save(rq);
    }
}


static void
ngx_atp_workspace_update(ngx_atp_request_t *rq)
{
    if (ngx_atp_check_fields(rq, ngx_atp_workspace_fields) != NGX_OK) {
        return;
    }

    if (ngx_atp_json_get(rq->body, "name") == NULL
        && ngx_atp_json_get(rq->body, "metadata") == NULL)
    {
        ngx_atp_refuse_field(rq, NULL, "name",
                             "Send \"name\", \"metadata\" or both.");
        return;
    }

    ngx_atp_workspace_open(rq, ngx_atp_workspace_save);
}


static void
ngx_atp_workspace_save(ngx_atp_request_t *rq)
{
    ngx_str_t        seen = ngx_string("");
    ngx_atp_buf_t    text;
    ngx_atp_json_t  *name, *metadata, *old;

    old = rq->workspace;

    name = ngx_atp_json_get(rq->body, "name");
    metadata = ngx_atp_json_get(rq->body, "metadata");

    if (ngx_atp_json_is(metadata, NGX_ATP_JSON_ARRAY) && metadata->count) {
        ngx_atp_refuse_field(rq, NULL, "metadata", "The field \"metadata\" "
                             "must be an object: the SDKs cannot read a list.");
        return;
    }

    metadata = metadata ? metadata : ngx_atp_json_get(old, "metadata");

    ngx_atp_buf_init(&text, rq->pool, NGX_ATP_MAX_WORKSPACE);

    ngx_atp_json_write(&text, "{'id':%Q,'name':%J,'updated_at':%T",
                       ngx_atp_id_str(&rq->workspace_id),
                       name ? name : ngx_atp_json_get(old, "name"),
                       ngx_atp_now());

    /* ATP allows [] here, but the published SDKs can only read {} */

    ngx_atp_json_write(&text, ngx_atp_json_first(metadata) ? ",'metadata':%J"
                                                           : ",'metadata':{}",
                       metadata);

    if (old) {
        seen = ngx_atp_op_text(rq->op, 0);

        ngx_atp_json_write(&text, ",'created_at':%J}",
                           ngx_atp_json_get(old, "created_at"));

    } else {
        ngx_atp_json_write(&text, ",'created_at':%T}", ngx_atp_now());
    }

    if (text.failed == NGX_ATP_BUF_TOO_LARGE) {
        ngx_atp_refuse_field(rq, NULL, "metadata",
                             "The field \"metadata\" is over 32 KiB.");
        return;
    }

    rq->workspace = ngx_atp_json_parse(rq->pool, &text.str, NGX_ATP_JSON_STORED,
                                       NULL);
    if (rq->workspace == NULL) {
        ngx_atp_refuse(rq, NGX_ATP_E_INTERNAL, NULL);
        return;
    }

    ngx_atp_document_write_within(ngx_atp_then(rq, ngx_atp_workspace_written,
                                               ngx_atp_expect(FULL)),
                                  &rq->user.id, NGX_ATP_WORKSPACES,
                                  ngx_atp_id_str(&rq->workspace_id), &seen,
                                  &text.str, rq->location->user_storage);
}


static void
ngx_atp_workspace_written(ngx_atp_request_t *rq)
{
    if (rq->op->status == NGX_ATP_STORE_OK) {
        ngx_atp_note_visit(rq);
        ngx_atp_workspace_show(rq);

    } else if (ngx_atp_op_number(rq->op, 0)) {
        ngx_atp_refuse(rq, NGX_ATP_E_STORAGE_FULL, NULL);

    } else {
        ngx_atp_refuse_status(rq, rq->op->status);
    }
}


static void
ngx_atp_workspace_show(ngx_atp_request_t *rq)
{
    ngx_atp_json_write(&rq->out, "{'data':");
    ngx_atp_workspace_write(rq, rq->workspace);
    ngx_atp_json_write(&rq->out, "}");

    ngx_atp_reply(rq, rq->http->method == NGX_HTTP_POST ? NGX_HTTP_CREATED
                                                        : NGX_HTTP_OK);
}


static void
ngx_atp_workspace_list(ngx_atp_request_t *rq)
{
    ngx_atp_json_write(&rq->out, "{'data':[");
    ngx_atp_workspace_next_page(rq);
}


static void
ngx_atp_workspace_next_page(ngx_atp_request_t *rq)
{
    ngx_atp_document_page(ngx_atp_then(rq, ngx_atp_workspace_show_page, 0),
                          &rq->user.id, NGX_ATP_WORKSPACES, &rq->workspace_id);
}


static void
ngx_atp_workspace_show_page(ngx_atp_request_t *rq)
{
    ngx_uint_t       i;
    ngx_atp_json_t  *workspace;

    for (i = 1; i < rq->op->nvalues; i++) {
        workspace = ngx_atp_op_json(rq->op, i, rq->pool);

        if (workspace == NULL) {
            ngx_atp_refuse(rq, NGX_ATP_E_INTERNAL, NULL);
            return;
        }

        ngx_atp_json_write(&rq->out, "%,");
        ngx_atp_workspace_write(rq, workspace);
    }

    if (ngx_atp_id_parse(&rq->workspace_id, "wsp_", ngx_atp_op_value(rq->op, 0))
        == NGX_OK)
    {
        ngx_atp_workspace_next_page(rq);
        return;
    }

    ngx_atp_json_write(&rq->out, "]}");

    ngx_atp_reply(rq, NGX_HTTP_OK);
}


static void
ngx_atp_workspace_write(ngx_atp_request_t *rq, ngx_atp_json_t *workspace)
{
    ngx_atp_json_t  *member;

    ngx_atp_json_write(&rq->out, "{");

    /* version 0.1.0 took a list as "metadata", which the SDKs cannot read */

    ngx_atp_json_each(member, workspace) {
        ngx_atp_json_write(&rq->out, member->type == NGX_ATP_JSON_ARRAY
                                     ? "%,%Q:{'items':%J}" : "%,%Q:%J",
                           &member->key, member);
    }

    ngx_atp_write_owner(rq);
    ngx_atp_json_write(&rq->out, "}");
}


/* nothing is deleted if any chat is busy, or is hidden at this location */

static void
ngx_atp_workspace_check_chats(ngx_atp_request_t *rq)
{
    ngx_atp_chat_walk(rq, ngx_atp_workspace_check_chat,
                      ngx_atp_workspace_checked);
}


static ngx_int_t
ngx_atp_workspace_check_chat(ngx_atp_request_t *rq, ngx_atp_chat_t *chat)
{
    if (!ngx_atp_serves_chat(rq, chat) && !ngx_atp_request_flag(rq, "force")) {
        ngx_atp_refuse(rq, NGX_ATP_E_CONFLICT, "This workspace has chats that "
                       "are not shown here. Delete them where they were made, "
                       "or add force=true to delete them from here.");
        return NGX_DECLINED;
    }

    if (chat->running || chat->scheduled) {
        ngx_atp_chat_refuse_busy(rq, chat->running);
        return NGX_DECLINED;
    }

    return NGX_OK;
}


static void
ngx_atp_workspace_checked(ngx_atp_request_t *rq)
{
    ngx_atp_erase_workspaces(rq, &rq->workspace_id, 1, NGX_ATP_DELETE_LISTED,
                             ngx_atp_workspace_gone);
}


static void
ngx_atp_workspace_gone(ngx_atp_request_t *rq)
{
    ngx_atp_reply_deleted(rq, "workspace", &rq->workspace_id);
}


void
ngx_atp_reply_deleted(ngx_atp_request_t *rq, const char *type,
    const ngx_atp_id_t *id)
{
    ngx_atp_json_write(&rq->out, "{'data':{'resource_type':%q,'resource_id':%Q,"
                       "'cleanup':[]}}", type, ngx_atp_id_str(id));

    ngx_atp_reply(rq, NGX_HTTP_OK);
}
