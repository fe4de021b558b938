
#include "api/transcript/ngx_atp_chat_start.h"
#include "api/ngx_atp_request_store.h"
#include "api/workspace/ngx_atp_workspace.h"
#include "codec/time/ngx_atp_time.h"
#include "store/chat/ngx_atp_outbox.h"
#include "store/ngx_atp_definitions.h"
#include "store/ngx_atp_users.h"
#include "team/ngx_atp_offer.h"


/* seconds; long enough for a client to repeat a request that broke off */
#define NGX_ATP_TEMPORARY_TTL  120


/* "rq->chat" points to this, since "rq->data" is the caller's */

typedef struct {
    ngx_atp_chat_t        chat;
    const ngx_str_t      *team;
    ngx_atp_chat_kind_e   kind;
    ngx_atp_handler_pt    next;
    ngx_str_t             param;
    ngx_atp_request_t    *rq;
} ngx_atp_chat_start_t;


static void ngx_atp_chat_start_looked(ngx_atp_request_t *rq);
static void ngx_atp_chat_start_find_team(ngx_atp_request_t *rq);
static void ngx_atp_chat_start_team_read(ngx_atp_request_t *rq);
static void ngx_atp_chat_start_open_workspace(ngx_atp_request_t *rq);
static void ngx_atp_chat_start_index(ngx_atp_request_t *rq);
static void ngx_atp_chat_start_create(ngx_atp_request_t *rq);
static void ngx_atp_chat_start_ended(void *data);
static void ngx_atp_chat_start_deleted(ngx_atp_op_t *op);


static const ngx_atp_error_t  ngx_atp_error_no_team = {
    NGX_HTTP_NOT_FOUND, "not_found", "team_not_found",
    "There is no such team here that you may use."
};


void
ngx_atp_chat_start(ngx_atp_request_t *rq, const ngx_str_t *team,
    ngx_atp_chat_kind_e kind, ngx_atp_handler_pt next)
{
    ngx_flag_t             named;
    ngx_atp_chat_start_t  *start;

    named = (rq->chat_id.len != 0);
    start = ngx_pcalloc(rq->pool, sizeof(ngx_atp_chat_start_t));

    if (start == NULL
        || (!named && ngx_atp_chat_new_id(&rq->chat_id) != NGX_OK))
    {
        ngx_atp_refuse(rq, NGX_ATP_E_INTERNAL, NULL);
        return;
    }

    start->team = team;
    start->kind = kind;
    start->next = next;
    start->rq = rq;

    rq->chat = &start->chat;

    if (named && kind == NGX_ATP_CHAT_LISTED) {
        ngx_atp_chat_read(ngx_atp_then(rq, ngx_atp_chat_start_looked,
                                       ngx_atp_expect(MISSING)),
                          &rq->user.id, &rq->chat_id);
        return;
    }

    ngx_atp_chat_start_find_team(rq);
}


static void
ngx_atp_chat_start_looked(ngx_atp_request_t *rq)
{
    if (rq->op->status == NGX_ATP_STORE_MISSING) {
        ngx_atp_chat_start_find_team(rq);

    } else if (ngx_atp_chat_take(rq->op, rq->pool, rq->chat) != NGX_OK) {
        ngx_atp_refuse(rq, NGX_ATP_E_INTERNAL, NULL);

    } else if (!ngx_atp_serves_chat(rq, rq->chat)) {
        ngx_atp_refuse(rq, NGX_ATP_E_NOT_FOUND, NULL);

    } else {
        rq->chat->id = rq->chat_id;
        ((ngx_atp_chat_start_t *) rq->chat)->next(rq);
    }
}


static void
ngx_atp_chat_start_find_team(ngx_atp_request_t *rq)
{
    ngx_uint_t             i;
    ngx_atp_id_t           id = { 0 };
    const ngx_str_t       *wanted;
    ngx_atp_agent_conf_t  *lead;

    wanted = ((ngx_atp_chat_start_t *) rq->chat)->team;

    if (wanted) {
        (void) ngx_atp_id_parse(&id, "team_", wanted);
    }

    for (i = 0; i < rq->location->leads->nelts; i++) {
        lead = ngx_atp_item(rq->location->leads, i);

        if (ngx_atp_user_in(&rq->user, lead->groups)
            && (wanted == NULL || ngx_atp_text_equal(wanted, &lead->name)
                || ngx_atp_id_equal(&id, &lead->team_id)))
        {
            rq->chat->team = lead->team_id;
            ngx_atp_chat_start_open_workspace(rq);
            return;
        }
    }

    if (wanted == NULL) {
        ngx_atp_refuse_as(rq, &ngx_atp_error_no_team, NULL);
        return;
    }

    ngx_atp_definitions_read(ngx_atp_then(rq, ngx_atp_chat_start_team_read, 0),
                             &rq->user.id, NGX_ATP_TEAMS,
                             id.len ? "id" : "name",
                             id.len ? ngx_atp_id_str(&id) : wanted);
}


static void
ngx_atp_chat_start_team_read(ngx_atp_request_t *rq)
{
    ngx_atp_json_t  *team;

    team = ngx_atp_op_json(rq->op, NGX_ATP_DEFINITIONS_FOUND, rq->pool);

    if (ngx_atp_id_parse(&rq->chat->team, "team_",
                         ngx_atp_json_text(team, "id"))
        != NGX_OK)
    {
        ngx_atp_refuse_as(rq, &ngx_atp_error_no_team, NULL);
        return;
    }

    ngx_atp_chat_start_open_workspace(rq);
}


static void
ngx_atp_chat_start_open_workspace(ngx_atp_request_t *rq)
{
    if (ngx_atp_check_storage(rq, 1) != NGX_OK) {
        return;
    }

    /* a workspace is opened by the first parameter, which is put back */

    ((ngx_atp_chat_start_t *) rq->chat)->param = rq->params[0];
    ngx_str_set(&rq->params[0], "default");

    ngx_atp_workspace_open(rq, ngx_atp_chat_start_index);
}


/* the index comes first, so that no crash leaves a chat that nothing erases */

static void
ngx_atp_chat_start_index(ngx_atp_request_t *rq)
{
    ngx_atp_op_t          *op;
    ngx_atp_chat_t        *chat;
    ngx_pool_cleanup_t    *cln;
    ngx_atp_chat_start_t  *start;

    start = (ngx_atp_chat_start_t *) rq->chat;
    chat = &start->chat;

    rq->params[0] = start->param;

    cln = ngx_pool_cleanup_add(rq->pool, 0);

    if (cln == NULL
        || ngx_atp_offer_home(rq->pool, rq->location->leads,
                              &rq->location->name, &chat->team, &chat->home)
           != NGX_OK)
    {
        ngx_atp_refuse(rq, NGX_ATP_E_INTERNAL, NULL);
        return;
    }

    chat->id = rq->chat_id;
    chat->workspace = rq->workspace_id;
    chat->created = ngx_atp_now();
    chat->updated = ngx_atp_now();

    if (start->kind == NGX_ATP_CHAT_LISTED) {
        cln->handler = ngx_atp_chat_start_ended;
        cln->data = start;

        /* a branch has had the id of the turn that it starts from */
        rq->turn_id.len = 0;
    }

    op = ngx_atp_then(rq, ngx_atp_chat_start_create, 0);

    if (start->kind == NGX_ATP_CHAT_TEMPORARY) {
        ngx_atp_index_add_temporary(op, &rq->user.id, &chat->workspace,
                                    &chat->id, &chat->team);

    } else {
        ngx_atp_index_add(op, &rq->user.id, &chat->workspace, &chat->id,
                          &chat->team);
    }
}


static void
ngx_atp_chat_start_create(ngx_atp_request_t *rq)
{
    ngx_atp_op_t          *op;
    ngx_atp_chat_start_t  *start;

    start = (ngx_atp_chat_start_t *) rq->chat;
    op = ngx_atp_then(rq, start->next, 0);

    if (start->kind == NGX_ATP_CHAT_LISTED) {
        ngx_atp_chat_create(op, &rq->user.id, rq->chat, rq->location->chat_ttl);
        return;
    }

    if (start->kind == NGX_ATP_CHAT_REASSIGNED) {
        ngx_atp_chat_reassign(op, &rq->user.id, rq->chat);
        return;
    }

    /* with a title, no model is asked for one */
    ngx_str_set(&rq->chat->title, "Temporary chat");

    ngx_atp_chat_create_temporary(op, &rq->user.id, rq->chat,
                                  NGX_ATP_TEMPORARY_TTL);
}


ngx_flag_t
ngx_atp_chat_start_refused(ngx_atp_request_t *rq)
{
    ngx_uint_t  status = rq->http->headers_out.status;

    /* after a 499 or a 503 the turn may yet start, and a repeat may come */

    return rq->turn_id.len == 0 && status >= NGX_HTTP_BAD_REQUEST
           && status < NGX_HTTP_CLIENT_CLOSED_REQUEST;
}


/* a request that went on in another chat has lost the race for a thread */

static void
ngx_atp_chat_start_ended(void *data)
{
    ngx_atp_op_t          *op;
    ngx_atp_chat_start_t  *start;

    start = data;

    if (!ngx_atp_chat_start_refused(start->rq)
        && ngx_atp_id_equal(&start->rq->chat_id, &start->chat.id))
    {
        return;
    }

    op = ngx_atp_op_detached(ngx_atp_chat_start_deleted, sizeof(ngx_atp_id_t));
    if (op == NULL) {
        return;
    }

    *(ngx_atp_id_t *) op->data = start->chat.id;

    ngx_atp_chat_delete(op, &start->rq->user.id, op->data,
                        NGX_ATP_DELETE_UNUSED);
}


static void
ngx_atp_chat_start_deleted(ngx_atp_op_t *op)
{
    if (op->status == NGX_ATP_STORE_OK) {
        ngx_atp_outbox_deliver(op->data);
    }

    ngx_destroy_pool(op->pool);
}
