
#include "api/workspace/ngx_atp_chat.h"
#include "api/ngx_atp_request_store.h"
#include "api/workspace/ngx_atp_chat_list.h"
#include "api/workspace/ngx_atp_workspace.h"
#include "codec/time/ngx_atp_time.h"
#include "store/chat/ngx_atp_outbox.h"
#include "store/ngx_atp_definitions.h"
#include "store/ngx_atp_users.h"
#include "team/ngx_atp_offer.h"


static void ngx_atp_chat_load(ngx_atp_request_t *rq, ngx_atp_handler_pt loaded,
    ngx_uint_t expected, ngx_atp_handler_pt next);
static void ngx_atp_chat_loaded(ngx_atp_request_t *rq);
static void ngx_atp_chat_post(ngx_atp_request_t *rq);
static void ngx_atp_chat_choose_team(ngx_atp_request_t *rq);
static void ngx_atp_chat_team_read(ngx_atp_request_t *rq);
static void ngx_atp_chat_index(ngx_atp_request_t *rq, const ngx_atp_id_t *team);
static void ngx_atp_chat_indexed(ngx_atp_request_t *rq);
static void ngx_atp_chat_show(ngx_atp_request_t *rq);
static void ngx_atp_chat_put(ngx_atp_request_t *rq);
static void ngx_atp_chat_set_title(ngx_atp_request_t *rq);
static void ngx_atp_chat_remove(ngx_atp_request_t *rq);
static void ngx_atp_chat_remove_loaded(ngx_atp_request_t *rq);
static void ngx_atp_chat_remove_listed(ngx_atp_request_t *rq);
static void ngx_atp_chat_unlist(ngx_atp_request_t *rq);
static void ngx_atp_chat_remove_opened(ngx_atp_request_t *rq);
static void ngx_atp_chat_removed(ngx_atp_request_t *rq);
static void ngx_atp_chat_erase(ngx_atp_request_t *rq, const char *why,
    ngx_atp_handler_pt next);
static void ngx_atp_chat_erased(ngx_atp_request_t *rq);


const ngx_atp_route_t  ngx_atp_chat_routes[] = {

    { NGX_HTTP_GET, "/workspaces/{w}/chats",
      0, ngx_atp_chat_list, ngx_atp_workspace_open },

    { NGX_HTTP_POST, "/workspaces/{w}/chats",
      NGX_ATP_ROUTE_JSON, ngx_atp_chat_post, NULL },

    { NGX_HTTP_GET, "/workspaces/{w}/chats/{id}",
      0, ngx_atp_chat_show, ngx_atp_chat_open },

    { NGX_HTTP_PUT, "/workspaces/{w}/chats/{id}",
      NGX_ATP_ROUTE_JSON, ngx_atp_chat_put, NULL },

    { NGX_HTTP_DELETE, "/workspaces/{w}/chats/{id}",
      0, ngx_atp_chat_remove, NULL },

    { 0, NULL, 0, NULL, NULL }
};


static const ngx_atp_field_t  ngx_atp_chat_fields[] = {
    { "team_id", NGX_ATP_JSON_STRING, 0, 1, 255 },
    { "title", NGX_ATP_JSON_STRING|NGX_ATP_JSON_NULL, 0, 0, 255 },
    { NULL, 0, 0, 0, 0 }
};


static const ngx_atp_field_t  ngx_atp_rename_fields[] = {
    { "title", NGX_ATP_JSON_STRING|NGX_ATP_JSON_NULL, 0, 0, 255 },
    { NULL, 0, 0, 0, 0 }
};


void
ngx_atp_chat_open(ngx_atp_request_t *rq, ngx_atp_handler_pt next)
{
    ngx_atp_chat_load(rq, ngx_atp_chat_loaded, 0, next);
}


static void
ngx_atp_chat_load(ngx_atp_request_t *rq, ngx_atp_handler_pt loaded,
    ngx_uint_t expected, ngx_atp_handler_pt next)
{
    if (ngx_atp_workspace_param(rq) == NGX_OK
        && ngx_atp_param_id(rq, 1, "cht_", &rq->chat_id) == NGX_OK)
    {
        rq->next = next;

        ngx_atp_chat_read(ngx_atp_then(rq, loaded, expected), &rq->user.id,
                          &rq->chat_id);
    }
}


static void
ngx_atp_chat_loaded(ngx_atp_request_t *rq)
{
    rq->chat = ngx_pcalloc(rq->pool, sizeof(ngx_atp_chat_t));

    if (rq->chat == NULL
        || ngx_atp_chat_take(rq->op, rq->pool, rq->chat) != NGX_OK)
    {
        ngx_atp_refuse(rq, NGX_ATP_E_INTERNAL, NULL);

    } else if (!ngx_atp_id_equal(&rq->chat->workspace, &rq->workspace_id)
               || !ngx_atp_opens_chat(rq, rq->chat))
    {
        ngx_atp_refuse(rq, NGX_ATP_E_NOT_FOUND, NULL);

    } else {
        rq->chat->id = rq->chat_id;
        rq->next(rq);
    }
}


static void
ngx_atp_chat_post(ngx_atp_request_t *rq)
{
    if (ngx_atp_check_fields(rq, ngx_atp_chat_fields) == NGX_OK
        && ngx_atp_check_storage(rq, 1) == NGX_OK)
    {
        ngx_atp_workspace_open(rq, ngx_atp_chat_choose_team);
    }
}


static void
ngx_atp_chat_choose_team(ngx_atp_request_t *rq)
{
    ngx_str_t             *wanted;
    ngx_uint_t             i;
    ngx_atp_id_t           id = { 0 };
    ngx_atp_agent_conf_t  *lead;

    wanted = ngx_atp_json_string(rq->body, "team_id");

    if (wanted) {
        (void) ngx_atp_id_parse(&id, "team_", wanted);
    }

    for (i = 0; i < rq->location->leads->nelts; i++) {
        lead = ngx_atp_item(rq->location->leads, i);

        if (ngx_atp_user_in(&rq->user, lead->groups)
            && (wanted == NULL || ngx_atp_text_equal(wanted, &lead->name)
                || ngx_atp_id_equal(&id, &lead->team_id)))
        {
            ngx_atp_chat_index(rq, &lead->team_id);
            return;
        }
    }

    if (wanted == NULL) {
        ngx_atp_refuse(rq, NGX_ATP_E_ACCESS_DENIED,
                       "There is no team here that you may use.");
        return;
    }

    ngx_atp_definitions_read(ngx_atp_then(rq, ngx_atp_chat_team_read, 0),
                             &rq->user.id, NGX_ATP_TEAMS,
                             id.len ? "id" : "name",
                             id.len ? ngx_atp_id_str(&id) : wanted);
}


static void
ngx_atp_chat_team_read(ngx_atp_request_t *rq)
{
    ngx_atp_id_t     id;
    ngx_atp_json_t  *team;

    team = ngx_atp_op_json(rq->op, NGX_ATP_DEFINITIONS_FOUND, rq->pool);

    if (ngx_atp_id_parse(&id, "team_", ngx_atp_json_text(team, "id")) == NGX_OK)
    {
        ngx_atp_chat_index(rq, &id);
        return;
    }

    ngx_atp_refuse_field(rq, NULL, "team_id", "The field \"team_id\" names "
                         "none of the teams in GET /teams.");
}


/* the index comes first, so that no crash leaves a chat that nothing lists */

static void
ngx_atp_chat_index(ngx_atp_request_t *rq, const ngx_atp_id_t *team)
{
    rq->chat = ngx_pcalloc(rq->pool, sizeof(ngx_atp_chat_t));

    if (rq->chat == NULL || ngx_atp_chat_new_id(&rq->chat_id) != NGX_OK
        || ngx_atp_offer_home(rq->pool, rq->location->leads,
                              &rq->location->name, team, &rq->chat->home)
           != NGX_OK)
    {
        ngx_atp_refuse(rq, NGX_ATP_E_INTERNAL, NULL);
        return;
    }

    rq->chat->id = rq->chat_id;
    rq->chat->workspace = rq->workspace_id;
    rq->chat->team = *team;
    rq->chat->title = *ngx_atp_json_text(rq->body, "title");
    rq->chat->created = ngx_atp_now();
    rq->chat->updated = ngx_atp_now();

    ngx_atp_index_add(ngx_atp_then(rq, ngx_atp_chat_indexed, 0), &rq->user.id,
                      &rq->workspace_id, &rq->chat_id, team);
}


static void
ngx_atp_chat_indexed(ngx_atp_request_t *rq)
{
    ngx_atp_chat_create(ngx_atp_then(rq, ngx_atp_chat_show, 0), &rq->user.id,
                        rq->chat, rq->location->chat_ttl);
}


static void
ngx_atp_chat_show(ngx_atp_request_t *rq)
{
    ngx_atp_json_write(&rq->out, "{'data':{");
    ngx_atp_chat_write_members(rq, rq->chat);
    ngx_atp_json_write(&rq->out, "}}");

    ngx_atp_reply(rq, rq->http->method == NGX_HTTP_POST ? NGX_HTTP_CREATED
                                                        : NGX_HTTP_OK);
}


void
ngx_atp_chat_write_members(ngx_atp_request_t *rq, const ngx_atp_chat_t *chat)
{
    static const char *const  activities[] = {
        [NGX_ATP_CHAT_IDLE] = "idle",
        [NGX_ATP_CHAT_WORKING] = "working",
        [NGX_ATP_CHAT_WAITING] = "waiting",
        [NGX_ATP_CHAT_STOPPING] = "stopping"
    };

    ngx_atp_json_write(&rq->out, "'id':%Q,'workspace_id':%Q,'team_id':%Q,"
                       "'title':%Q,'activity':%q,'created_at':%T,"
                       "'updated_at':%T",
                       ngx_atp_id_str(&chat->id),
                       ngx_atp_id_str(&chat->workspace),
                       ngx_atp_id_str(&chat->team),
                       chat->title.len ? &chat->title : NULL,
                       activities[chat->activity], chat->created,
                       chat->updated);

    ngx_atp_write_owner(rq);
}


static void
ngx_atp_chat_put(ngx_atp_request_t *rq)
{
    if (ngx_atp_check_fields(rq, ngx_atp_rename_fields) == NGX_OK) {
        ngx_atp_chat_open(rq, ngx_atp_json_get(rq->body, "title")
                              ? ngx_atp_chat_set_title : ngx_atp_chat_show);
    }
}


static void
ngx_atp_chat_set_title(ngx_atp_request_t *rq)
{
    rq->chat->title = *ngx_atp_json_text(rq->body, "title");
    rq->chat->updated = ngx_atp_now();

    ngx_atp_chat_rename(ngx_atp_then(rq, ngx_atp_chat_show, 0), &rq->user.id,
                        rq->chat);
}


static void
ngx_atp_chat_remove(ngx_atp_request_t *rq)
{
    ngx_atp_chat_load(rq, ngx_atp_chat_remove_loaded, ngx_atp_expect(DAMAGED),
                      ngx_atp_chat_remove_opened);
}


/* a chat that has lost its hash has no owner, so the user's index decides */

static void
ngx_atp_chat_remove_loaded(ngx_atp_request_t *rq)
{
    if (rq->op->status == NGX_ATP_STORE_OK) {
        ngx_atp_chat_loaded(rq);
        return;
    }

    ngx_atp_index_find(ngx_atp_then(rq, ngx_atp_chat_remove_listed, 0),
                       &rq->user.id, &rq->workspace_id, &rq->chat_id);
}


static void
ngx_atp_chat_remove_listed(ngx_atp_request_t *rq)
{
    ngx_atp_chat_erase(rq, NGX_ATP_DELETE_LISTED, ngx_atp_chat_unlist);
}


static void
ngx_atp_chat_unlist(ngx_atp_request_t *rq)
{
    ngx_atp_index_drop(ngx_atp_then(rq, ngx_atp_chat_removed, 0), &rq->user.id,
                       &rq->workspace_id, &rq->chat_id);
}


static void
ngx_atp_chat_remove_opened(ngx_atp_request_t *rq)
{
    ngx_atp_chat_erase(rq, NGX_ATP_DELETE_ASKED, ngx_atp_chat_removed);
}


static void
ngx_atp_chat_removed(ngx_atp_request_t *rq)
{
    ngx_atp_reply_deleted(rq, "chat", &rq->chat_id);
}


static void
ngx_atp_chat_erase(ngx_atp_request_t *rq, const char *why,
    ngx_atp_handler_pt next)
{
    rq->next = next;

    /* MISSING is fine: the deletion may be sent again after a lost reply */

    ngx_atp_chat_delete(ngx_atp_then(rq, ngx_atp_chat_erased,
                                     ngx_atp_expect(MISSING)
                                     |ngx_atp_expect(CONFLICT)),
                        &rq->user.id, &rq->chat_id, why);
}


static void
ngx_atp_chat_erased(ngx_atp_request_t *rq)
{
    if (rq->op->status == NGX_ATP_STORE_CONFLICT) {
        ngx_atp_chat_refuse_busy(rq, 0);
        return;
    }

    ngx_atp_outbox_deliver(&rq->chat_id);

    rq->next(rq);
}


void
ngx_atp_chat_refuse_busy(ngx_atp_request_t *rq, ngx_flag_t running)
{
    if (running) {
        ngx_atp_refuse(rq, NGX_ATP_E_TURN_IN_PROGRESS, NULL);

    } else {
        ngx_atp_refuse(rq, NGX_ATP_E_CONFLICT, "A chat with an active schedule "
                       "cannot be deleted. Delete the schedule first.");
    }
}
