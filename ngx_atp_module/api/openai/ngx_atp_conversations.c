
/*
 * OpenAI's conversations.  Each is a chat in the user's default workspace.
 */


#include "api/ngx_atp_request_store.h"
#include "api/openai/ngx_atp_openai.h"
#include "api/openai/ngx_atp_response_request.h"
#include "api/transcript/ngx_atp_chat_start.h"
#include "api/workspace/ngx_atp_chat.h"
#include "store/chat/ngx_atp_outbox.h"


static void ngx_atp_conversation_post(ngx_atp_request_t *rq);
static void ngx_atp_conversation_open(ngx_atp_request_t *rq,
    ngx_atp_handler_pt next);
static void ngx_atp_conversation_read(ngx_atp_request_t *rq);
static void ngx_atp_conversation_show(ngx_atp_request_t *rq);
static void ngx_atp_conversation_delete(ngx_atp_request_t *rq);
static void ngx_atp_conversation_deleted(ngx_atp_request_t *rq);


#define ngx_atp_conversation_ulid(rq)                                         \
    (&(ngx_str_t) { NGX_ATP_ULID_LEN, ngx_atp_id_ulid(&(rq)->chat_id) })


const ngx_atp_route_t  ngx_atp_openai_conversation_routes[] = {

    { NGX_HTTP_POST, "/openai/v1/conversations",
      NGX_ATP_ROUTE_JSON, ngx_atp_conversation_post, NULL },

    { NGX_HTTP_GET, "/openai/v1/conversations/{id}",
      0, ngx_atp_conversation_show, ngx_atp_conversation_open },

    { NGX_HTTP_DELETE, "/openai/v1/conversations/{id}",
      0, ngx_atp_conversation_delete, ngx_atp_conversation_open },

    { 0, NULL, 0, NULL, NULL }
};


static const ngx_atp_openai_param_t  ngx_atp_conversation_params[] = {
    { "metadata", NGX_ATP_JSON_OBJECT, NULL },
    { "items", NGX_ATP_JSON_ARRAY, "[]" },
    { NULL, 0, NULL }
};


static void
ngx_atp_conversation_post(ngx_atp_request_t *rq)
{
    ngx_int_t                 rc;
    ngx_atp_openai_request_t  request;

    rc = ngx_atp_openai_request_begin(&request, rq->pool, rq->body,
                                      ngx_atp_conversation_params);
    if (rc != NGX_OK) {
        ngx_atp_openai_refuse(rq, &request, rc);
        return;
    }

    ngx_atp_chat_start(rq, NULL, NGX_ATP_CHAT_LISTED,
                       ngx_atp_conversation_show);
}


static void
ngx_atp_conversation_open(ngx_atp_request_t *rq, ngx_atp_handler_pt next)
{
    if (ngx_atp_response_id_chat(&rq->chat_id, "conv_", &rq->params[0])
        != NGX_OK)
    {
        ngx_atp_refuse(rq, NGX_ATP_E_NOT_FOUND, NULL);
        return;
    }

    rq->next = next;

    ngx_atp_chat_read(ngx_atp_then(rq, ngx_atp_conversation_read, 0),
                      &rq->user.id, &rq->chat_id);
}


static void
ngx_atp_conversation_read(ngx_atp_request_t *rq)
{
    rq->chat = ngx_pcalloc(rq->pool, sizeof(ngx_atp_chat_t));

    if (rq->chat == NULL
        || ngx_atp_chat_take(rq->op, rq->pool, rq->chat) != NGX_OK)
    {
        ngx_atp_refuse(rq, NGX_ATP_E_INTERNAL, NULL);

    } else if (!ngx_atp_serves_chat(rq, rq->chat)) {
        ngx_atp_refuse(rq, NGX_ATP_E_NOT_FOUND, NULL);

    } else {
        rq->next(rq);
    }
}


static void
ngx_atp_conversation_show(ngx_atp_request_t *rq)
{
    ngx_atp_json_write(&rq->out, "{'id':'conv_%V','object':'conversation',"
                       "'created_at':%L,'metadata':{}}",
                       ngx_atp_conversation_ulid(rq), rq->chat->created / 1000);

    ngx_atp_reply(rq, NGX_HTTP_OK);
}


static void
ngx_atp_conversation_delete(ngx_atp_request_t *rq)
{
    /* MISSING is fine: the deletion may be sent again after a lost reply */

    ngx_atp_chat_delete(ngx_atp_then(rq, ngx_atp_conversation_deleted,
                                     ngx_atp_expect(MISSING)
                                     |ngx_atp_expect(CONFLICT)),
                        &rq->user.id, &rq->chat_id, NGX_ATP_DELETE_ASKED);
}


static void
ngx_atp_conversation_deleted(ngx_atp_request_t *rq)
{
    if (rq->op->status == NGX_ATP_STORE_CONFLICT) {
        ngx_atp_chat_refuse_busy(rq, 0);
        return;
    }

    ngx_atp_outbox_deliver(&rq->chat_id);

    ngx_atp_json_write(&rq->out, "{'id':'conv_%V','object':"
                       "'conversation.deleted','deleted':true}",
                       ngx_atp_conversation_ulid(rq));

    ngx_atp_reply(rq, NGX_HTTP_OK);
}
