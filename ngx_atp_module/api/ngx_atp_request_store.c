
#include "api/ngx_atp_request_store.h"
#include "api/access/ngx_atp_locations.h"
#include "api/access/ngx_atp_grant.h"
#include "api/load/ngx_atp_room.h"
#include "codec/time/ngx_atp_time.h"
#include "store/archive/ngx_atp_recall.h"
#include "store/ngx_atp_storage.h"
#include "store/ngx_atp_users.h"
#include "store/roster/ngx_atp_roster.h"
#include "team/ngx_atp_offer.h"


#define NGX_ATP_VISIT_INTERVAL  (NGX_ATP_DAY / 24)


static void ngx_atp_request_backend_entered(ngx_atp_request_t *rq);
static void ngx_atp_request_entered(ngx_atp_request_t *rq);
static void ngx_atp_request_replied(ngx_atp_op_t *op);
static void ngx_atp_storage_held(ngx_atp_request_t *rq);


void
ngx_atp_request_enter(ngx_atp_request_t *rq)
{
    rq->op = ngx_atp_op_create(rq->pool, ngx_atp_request_replied, rq);

    if (rq->op == NULL) {
        ngx_atp_refuse(rq, NGX_ATP_E_INTERNAL, NULL);
        return;
    }

    rq->op->reads = ngx_atp_room_reads(rq);

    if (rq->route->flags & (NGX_ATP_ROUTE_STOP|NGX_ATP_ROUTE_ENTERS)) {
        ngx_atp_request_handle(rq);

    } else {
        ngx_atp_request_enter_user(rq, ngx_atp_request_handle);
    }
}


void
ngx_atp_request_enter_user(ngx_atp_request_t *rq, ngx_atp_handler_pt next)
{
    rq->next = next;

    if (rq->acted_for) {
        ngx_atp_user_enter(ngx_atp_then(rq, ngx_atp_request_backend_entered, 0),
                           &rq->user.backend);
        return;
    }

    ngx_atp_user_enter(ngx_atp_then(rq, ngx_atp_request_entered, 0),
                       &rq->user.id);
}


static void
ngx_atp_request_backend_entered(ngx_atp_request_t *rq)
{
    if (ngx_atp_op_number(rq->op, NGX_ATP_USER_SUSPENDED)) {
        ngx_atp_refuse(rq, NGX_ATP_E_ACCESS_DENIED,
                       "This back end is suspended. Ask your administrator.");
        return;
    }

    ngx_atp_user_enter(ngx_atp_then(rq, ngx_atp_request_entered, 0),
                       &rq->user.id);
}


static void
ngx_atp_request_entered(ngx_atp_request_t *rq)
{
    ngx_flag_t              command, urgent;
    ngx_atp_redis_health_t  health;

    ngx_atp_redis_health(&health);

    command = !(rq->http->method & (NGX_HTTP_GET|NGX_HTTP_HEAD));

    urgent = (rq->route->flags & NGX_ATP_ROUTE_URGENT) != 0;

    rq->stored = ngx_atp_op_number(rq->op, NGX_ATP_USER_STORED);

    if (ngx_atp_op_number(rq->op, NGX_ATP_USER_SUSPENDED)) {
        ngx_atp_refuse(rq, NGX_ATP_E_ACCESS_DENIED,
                       "Your access is suspended. Ask your administrator.");
        return;
    }

    rq->visit_due = rq->location->serve == NGX_ATP_SERVE_API
                    && !health.short_of_replicas
                    && ngx_atp_op_number(rq->op, NGX_ATP_USER_SEEN)
                       < ngx_atp_now() - NGX_ATP_VISIT_INTERVAL;

    if (ngx_atp_op_number(rq->op, NGX_ATP_USER_EXISTS)) {
        ngx_atp_note_visit(rq);
    }

    /*
     * A command that is repeated after a 503 may find that it has been carried
     * out, and a failover can still take that back.  The routes of turns check
     * their own repeats, since every wait would delay the first token.
     */

    rq->op->durable = command && !urgent
                      && !(rq->route->flags & NGX_ATP_ROUTE_TURN);

    if (command && health.risk && !urgent
               && rq->http->method != NGX_HTTP_DELETE)
    {
        ngx_atp_refuse(rq, NGX_ATP_E_UNAVAILABLE, "%s", health.risk);

    } else if (command && health.short_of_replicas && !urgent) {
        ngx_atp_refuse(rq, NGX_ATP_E_UNAVAILABLE,
                       "Redis has too few replicas to keep this safely. Try "
                       "again shortly.");

    } else if (ngx_atp_op_number(rq->op, NGX_ATP_USER_HAS_SCHEDULES)
               && rq->location->serve == NGX_ATP_SERVE_API)
    {
        ngx_atp_grant_renew(rq, rq->next);

    } else {
        rq->next(rq);
    }
}


void
ngx_atp_note_visit(ngx_atp_request_t *rq)
{
    if (rq->visit_due) {
        rq->visit_due = 0;
        ngx_atp_roster_visit(&rq->user.id, &rq->user.realm, &rq->user.name);
    }
}


ngx_atp_op_t *
ngx_atp_then(ngx_atp_request_t *rq, ngx_atp_handler_pt handler,
    ngx_uint_t expected)
{
    rq->then = handler;
    rq->expected = expected | ngx_atp_expect(OK);

    return rq->op;
}


static void
ngx_atp_request_replied(ngx_atp_op_t *op)
{
    ngx_atp_request_t  *rq = op->data;

    if (ngx_atp_room_count_read(rq) != NGX_OK) {
        return;
    }

    if (rq->expected & ((ngx_uint_t) 1 << op->status)) {
        rq->then(rq);

    } else {
        ngx_atp_refuse_status(rq, op->status);
    }
}


void
ngx_atp_refuse_status(ngx_atp_request_t *rq, ngx_atp_status_e status)
{
    ngx_atp_redis_health_t  health;

    switch (status) {

    case NGX_ATP_STORE_MISSING:
        ngx_atp_refuse(rq, NGX_ATP_E_NOT_FOUND, NULL);
        break;

    case NGX_ATP_STORE_DAMAGED:
        ngx_log_error(NGX_LOG_ERR, rq->http->connection->log, 0,
                      "atp: chat %V is damaged, since some of its keys are "
                      "gone from Redis; it can only be deleted",
                      ngx_atp_id_str(&rq->chat_id));

        ngx_atp_refuse(rq, NGX_ATP_E_CHAT_DAMAGED, NULL);
        break;

    case NGX_ATP_STORE_NEWER:
        ngx_atp_refuse(rq, NGX_ATP_E_UNAVAILABLE, "A newer version of this "
                       "service has stored this. Try again shortly.");
        break;

    case NGX_ATP_STORE_BUSY:
        ngx_atp_refuse(rq, NGX_ATP_E_TURN_IN_PROGRESS, NULL);
        break;

    case NGX_ATP_STORE_IDLE:
        ngx_atp_refuse(rq, NGX_ATP_E_NO_TURN_IN_PROGRESS, NULL);
        break;

    case NGX_ATP_STORE_CONFLICT:
        ngx_atp_refuse(rq, NGX_ATP_E_CONFLICT, "Another request has just "
                       "changed this. Try again.");
        break;

    case NGX_ATP_STORE_FULL:
        ngx_atp_refuse(rq, NGX_ATP_E_CONFLICT, "You have as many of these as "
                       "is allowed. Delete one first.");
        break;

    case NGX_ATP_STORE_AHEAD:
        ngx_atp_refuse(rq, NGX_ATP_E_CURSOR_AHEAD, NULL);
        break;

    default:
        if (ngx_atp_recall_failed()) {
            ngx_atp_refuse(rq, NGX_ATP_E_UNAVAILABLE, "This is in the archive, "
                           "which cannot be read now. Try again shortly.");
            break;
        }

        ngx_atp_redis_health(&health);

        ngx_atp_refuse(rq, NGX_ATP_E_UNAVAILABLE,
                       health.full ? "This service's storage is full. Try "
                                     "again later, or tell your administrator."
                                   : NULL);
    }
}


void
ngx_atp_hold_storage(ngx_atp_request_t *rq, const ngx_atp_id_t *chat,
    size_t size, ngx_atp_handler_pt next)
{
    ngx_atp_storage_hold_t  *hold;

    /* it is settled when the request ends */

    hold = ngx_pcalloc(rq->op->pool, sizeof(ngx_atp_storage_hold_t));
    if (hold == NULL) {
        ngx_atp_refuse(rq, NGX_ATP_E_INTERNAL, NULL);
        return;
    }

    rq->next = next;

    ngx_atp_storage_hold(ngx_atp_then(rq, ngx_atp_storage_held,
                                      ngx_atp_expect(FULL)),
                         hold, &rq->user.id, chat, size,
                         rq->location->user_storage);
}


static void
ngx_atp_storage_held(ngx_atp_request_t *rq)
{
    if (rq->op->status == NGX_ATP_STORE_FULL) {
        ngx_atp_refuse(rq, NGX_ATP_E_STORAGE_FULL, NULL);
        return;
    }

    rq->next(rq);
}


ngx_int_t
ngx_atp_check_storage(ngx_atp_request_t *rq, size_t size)
{
    if (rq->stored + (off_t) size > rq->location->user_storage) {
        ngx_atp_refuse(rq, NGX_ATP_E_STORAGE_FULL, NULL);
        return NGX_DECLINED;
    }

    return NGX_OK;
}


ngx_int_t
ngx_atp_param_id(ngx_atp_request_t *rq, ngx_uint_t n, const char *prefix,
    ngx_atp_id_t *id)
{
    if (ngx_atp_id_parse(id, prefix, &rq->params[n]) != NGX_OK) {
        ngx_atp_refuse(rq, NGX_ATP_E_NOT_FOUND, NULL);
        return NGX_DECLINED;
    }

    return NGX_OK;
}


ngx_flag_t
ngx_atp_serves_chat(ngx_atp_request_t *rq, const ngx_atp_chat_t *chat)
{
    if (ngx_atp_offer_home_unknown(&chat->home)) {
        return !ngx_atp_location_is_outdone(rq->location);
    }

    return ngx_atp_offer_serves_chat(rq->location->leads, &rq->location->name,
                                     &chat->team, &chat->home);
}


ngx_flag_t
ngx_atp_opens_chat(ngx_atp_request_t *rq, const ngx_atp_chat_t *chat)
{
    ngx_str_t  here;

    if (!ngx_atp_serves_chat(rq, chat)) {
        return 0;
    }

    if (ngx_atp_offer_home_unknown(&chat->home)
        && ngx_atp_offer_home(rq->pool, rq->location->leads,
                              &rq->location->name, &chat->team, &here)
           == NGX_OK)
    {
        ngx_atp_chat_settle(&rq->user.id, &rq->chat_id, &here);
    }

    return 1;
}


ngx_flag_t
ngx_atp_serves_replied_chat(ngx_atp_request_t *rq, ngx_uint_t n)
{
    ngx_atp_chat_t  chat;

    return ngx_atp_chat_read_team(ngx_atp_op_value(rq->op, n), &chat.team,
                                  &chat.home)
           == NGX_OK
           && ngx_atp_opens_chat(rq, &chat);
}


ngx_int_t
ngx_atp_field_turn(ngx_atp_request_t *rq, const char *field, ngx_atp_id_t *id)
{
    ngx_str_t  *text;

    text = ngx_atp_json_string(rq->body, field);

    if (text && ngx_atp_id_parse(id, "cmpl_", text) != NGX_OK) {
        ngx_atp_refuse_field(rq, NULL, field,
                             "The field \"%s\" is not the id of a turn.",
                             field);
        return NGX_DECLINED;
    }

    return NGX_OK;
}


ngx_int_t
ngx_atp_check_served(ngx_atp_request_t *rq, ngx_uint_t n)
{
    if (!ngx_atp_serves_replied_chat(rq, n)) {
        ngx_atp_refuse(rq, NGX_ATP_E_NOT_FOUND, NULL);
        return NGX_DECLINED;
    }

    return NGX_OK;
}


void
ngx_atp_write_owner(ngx_atp_request_t *rq)
{
    ngx_str_t  ulid;

    ulid.data = ngx_atp_id_ulid(&rq->user.id);
    ulid.len = NGX_ATP_ULID_LEN;

    /* the published SDKs need "user_id", and later ones the other two */

    ngx_atp_json_write(&rq->out, "%,'project_id':'prj_%V','user_id':'usr_%V',"
                       "'created_by_user_id':'usr_%V'", &ulid, &ulid, &ulid);
}
