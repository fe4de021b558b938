
/*
 * What waits: withdrawing a message from a chat's queue, and a turn's position
 * among those that have no slot yet.
 */


#include "api/ngx_atp_request_store.h"
#include "store/chat/ngx_atp_chats.h"
#include "store/chat/ngx_atp_outbox.h"
#include "store/chat/ngx_atp_turns.h"
#include "turn/admission/ngx_atp_slot.h"
#include "turn/ngx_atp_lease.h"


/* among the values of ngx_atp_chat_read() */
#define NGX_ATP_QUEUE_CHAT_TEAM  1
#define NGX_ATP_QUEUE_CHAT_TURN  5


static void ngx_atp_queue_withdraw(ngx_atp_request_t *rq);
static void ngx_atp_queue_withdrawn(ngx_atp_request_t *rq);
static void ngx_atp_queue_position(ngx_atp_request_t *rq);
static void ngx_atp_queue_look(ngx_atp_request_t *rq);
static void ngx_atp_queue_looked(ngx_atp_request_t *rq);
static void ngx_atp_queue_reply_position(ngx_atp_request_t *rq,
    int64_t position);


const ngx_atp_route_t  ngx_atp_queue_routes[] = {

    { NGX_HTTP_DELETE, "/atp/v3/chats/{id}/queue/{turn_id}",
      NGX_ATP_ROUTE_STOP, ngx_atp_queue_withdraw, NULL },

    { NGX_HTTP_GET, "/atp/v3/chats/{id}/position",
      0, ngx_atp_queue_position, NULL },

    { 0, NULL, 0, NULL, NULL }
};


static void
ngx_atp_queue_withdraw(ngx_atp_request_t *rq)
{
    if (ngx_atp_param_id(rq, 0, "cht_", &rq->chat_id) == NGX_OK
        && ngx_atp_param_id(rq, 1, "cmpl_", &rq->turn_id) == NGX_OK)
    {
        ngx_atp_turn_withdraw(ngx_atp_then(rq, ngx_atp_queue_withdrawn,
                                           ngx_atp_expect(CONFLICT)),
                              &rq->user.id, &rq->chat_id, &rq->turn_id);
    }
}


static void
ngx_atp_queue_withdrawn(ngx_atp_request_t *rq)
{
    if (rq->op->status == NGX_ATP_STORE_CONFLICT) {
        ngx_atp_refuse(rq, NGX_ATP_E_TURN_STARTED, NULL);
        return;
    }

    /* the running turn logs it, and may be parked */
    ngx_atp_lease_wake(&rq->chat_id);

    ngx_atp_outbox_report(&rq->chat_id);
    ngx_atp_reply(rq, NGX_HTTP_NO_CONTENT);
}


static void
ngx_atp_queue_position(ngx_atp_request_t *rq)
{
    if (ngx_atp_param_id(rq, 0, "cht_", &rq->chat_id) == NGX_OK) {
        ngx_atp_chat_read(ngx_atp_then(rq, ngx_atp_queue_look, 0),
                          &rq->user.id, &rq->chat_id);
    }
}


static void
ngx_atp_queue_look(ngx_atp_request_t *rq)
{
    if (ngx_atp_check_served(rq, NGX_ATP_QUEUE_CHAT_TEAM) != NGX_OK) {
        return;
    }

    if (!ngx_atp_slots_limited()
        || ngx_atp_id_parse(&rq->turn_id, "cmpl_",
                            ngx_atp_op_value(rq->op, NGX_ATP_QUEUE_CHAT_TURN))
           != NGX_OK)
    {
        ngx_atp_queue_reply_position(rq, 0);
        return;
    }

    ngx_atp_slot_look(ngx_atp_then(rq, ngx_atp_queue_looked, 0), &rq->user.id,
                      &rq->turn_id);
}


static void
ngx_atp_queue_looked(ngx_atp_request_t *rq)
{
    ngx_atp_queue_reply_position(rq, ngx_atp_slot_position(rq->op));
}


static void
ngx_atp_queue_reply_position(ngx_atp_request_t *rq, int64_t position)
{
    ngx_atp_json_write(&rq->out, "{'queue_position':%L}", position);
    ngx_atp_reply(rq, NGX_HTTP_OK);
}
