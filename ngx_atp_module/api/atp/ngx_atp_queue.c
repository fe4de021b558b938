
/*
 * Withdrawing a message that waits in a chat's queue.
 */


#include "api/ngx_atp_request_store.h"
#include "store/chat/ngx_atp_outbox.h"
#include "store/chat/ngx_atp_turns.h"
#include "turn/ngx_atp_lease.h"


static void ngx_atp_queue_withdraw(ngx_atp_request_t *rq);
static void ngx_atp_queue_withdrawn(ngx_atp_request_t *rq);


const ngx_atp_route_t  ngx_atp_queue_routes[] = {

    { NGX_HTTP_DELETE, "/atp/v3/chats/{id}/queue/{turn_id}",
      NGX_ATP_ROUTE_STOP, ngx_atp_queue_withdraw, NULL },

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
