
#include "turn/call/ngx_atp_call_room.h"
#include "codec/time/ngx_atp_time.h"
#include "store/ngx_atp_limits.h"
#include "turn/call/ngx_atp_toolset.h"
#include "turn/ngx_atp_lease.h"
#include "turn/ngx_atp_meter.h"


#define NGX_ATP_PERMIT_PAUSE  100


static void ngx_atp_call_on_connection(ngx_atp_ticket_t *ticket);
static void ngx_atp_call_on_permit(ngx_atp_op_t *op);


ngx_flag_t
ngx_atp_call_has_connection(ngx_atp_call_t *call, ngx_atp_tool_t *tool)
{
    ngx_atp_link_t  *link;
    ngx_atp_turn_t  *turn;

    if (tool->class->connections == NULL) {
        return 1;
    }

    turn = call->agent->turn;
    link = ngx_atp_toolset_link(turn, tool->source);

    if (call->connection == NULL) {
        call->connection = ngx_atp_ticket_create(turn->pool, NGX_ATP_OUTBOUND,
                                                 ngx_atp_call_on_connection,
                                                 turn);
    }

    if (link == NULL || call->connection == NULL) {
        ngx_atp_turn_break(turn);
        return 0;
    }

    if (!call->connection->held && !call->connection->wanted) {
        (void) ngx_atp_account_take(call->connection, &turn->caller.user_id,
                                    tool->class->connections(link));
    }

    if (call->connection->wanted) {
        ngx_atp_turn_stay(turn);
        return 0;
    }

    return 1;
}


static void
ngx_atp_call_on_connection(ngx_atp_ticket_t *ticket)
{
    ngx_atp_turn_changed(ticket->data);
}


/* its files go too: memory is never held by what waits for a connection */

void
ngx_atp_call_release_connection(ngx_atp_call_t *call)
{
    if (call->next_run) {
        ngx_destroy_pool(call->next_run->pool);
        call->next_run = NULL;
    }

    if (call->connection) {
        ngx_atp_account_release(call->connection);
    }
}


/*
 * The connection comes first, since the wait for it has no limit: a permit
 * would lapse, and a call that is journalled as sent is lost with its worker.
 */

ngx_flag_t
ngx_atp_call_permitted(ngx_atp_call_t *call, ngx_atp_tool_t *tool)
{
    ngx_atp_turn_t    *turn;
    ngx_atp_source_t  *source;

    turn = call->agent->turn;
    source = tool->source;

    if (ngx_atp_now() < call->not_before) {
        ngx_atp_turn_work(turn);
        ngx_atp_turn_due(turn, call->not_before);
        return 0;
    }

    if (!ngx_atp_call_has_connection(call, tool)) {
        return 0;
    }

    if (source == NULL || source->max_calls == 0
        || (call->permitted && !call->permit_old))
    {
        return 1;
    }

    if (call->permit == NULL) {
        call->permit = ngx_atp_op_create(turn->pool, ngx_atp_call_on_permit,
                                         call);
        if (call->permit == NULL) {
            ngx_atp_turn_break(turn);
            return 0;
        }
    }

    ngx_atp_turn_work(turn);

    if (!call->permit->pending) {
        call->permitted = 0;
        call->permit_old = 0;

        ngx_atp_permit_change(call->permit, &source->name, &call->id,
                              source->max_calls,
                              source->timeout + ngx_atp_hold_time());
    }

    return 0;
}


static void
ngx_atp_call_on_permit(ngx_atp_op_t *op)
{
    ngx_atp_call_t  *call = op->data;

    call->permitted = op->status == NGX_ATP_STORE_OK;
    call->not_before = 0;

    if (!call->permitted) {
        ngx_atp_call_release_connection(call);

        call->not_before = ngx_atp_now() + NGX_ATP_PERMIT_PAUSE
                           + ngx_random() % NGX_ATP_PERMIT_PAUSE;
    }

    ngx_atp_turn_changed(call->agent->turn);
}


void
ngx_atp_call_give_back(ngx_atp_call_t *call)
{
    ngx_atp_source_t  *source;

    source = ngx_atp_main_conf_find(&ngx_atp_main_conf->sources,
                                    ngx_atp_json_text(call->target, "source"));

    if (source && source->max_calls) {
        ngx_atp_permit_change(NULL, &source->name, &call->id, 0, 0);
    }
}
