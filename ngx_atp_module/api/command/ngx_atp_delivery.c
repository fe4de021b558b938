
#include "api/command/ngx_atp_delivery.h"
#include "api/access/ngx_atp_locations.h"
#include "api/command/ngx_atp_waiting_chats.h"
#include "api/ngx_atp_request_store.h"
#include "api/team/ngx_atp_settings_routes.h"
#include "codec/json/ngx_atp_schema.h"
#include "store/chat/ngx_atp_inboxes.h"
#include "team/ngx_atp_audit.h"
#include "team/ngx_atp_settings.h"
#include "turn/admission/ngx_atp_rights.h"
#include "turn/ngx_atp_inbox.h"


#define NGX_ATP_MAX_OUTPUT  (128 * 1024)
#define NGX_ATP_MAX_VALUES  (64 * 1024)
#define NGX_ATP_MAX_REASON  4096

/* a command this small needs no storage left, so that a turn can finish */
#define NGX_ATP_SMALL_COMMAND  1024


typedef struct {
    ngx_atp_letter_t       letter;
    ngx_flag_t             cancels;
    ngx_flag_t             sure;        /* the replicas agree with the check */
    ngx_atp_id_t           question;
    ngx_flag_t             accepts;     /* a form or a page */
    ngx_atp_json_t        *values;
    ngx_atp_json_t        *request;     /* what the turn has asked */
    ngx_atp_source_t      *source;
    ngx_atp_delivered_pt   delivered;
    void                  *callers_data;
} ngx_atp_command_t;


static void ngx_atp_delivery_begin(ngx_atp_request_t *rq,
    const ngx_atp_command_t *draft, const ngx_str_t *entry);
static void ngx_atp_delivery_checked(ngx_atp_request_t *rq);
static void ngx_atp_delivery_turn_away(ngx_atp_request_t *rq,
    ngx_atp_status_e status);
static ngx_int_t ngx_atp_delivery_rights_to(ngx_atp_request_t *rq,
    const ngx_atp_terms_t *terms);
static ngx_int_t ngx_atp_delivery_check_rights(ngx_atp_request_t *rq);
static ngx_atp_json_t *ngx_atp_delivery_filled(ngx_atp_request_t *rq,
    const ngx_atp_json_t *values);
static void ngx_atp_delivery_check_values(ngx_atp_request_t *rq);
static void ngx_atp_delivery_store_settings(ngx_atp_request_t *rq);
static void ngx_atp_delivery_share_settings(ngx_atp_request_t *rq);
static void ngx_atp_delivery_push(ngx_atp_request_t *rq);
static void ngx_atp_delivery_send(ngx_atp_request_t *rq);
static void ngx_atp_delivery_pushed(ngx_atp_request_t *rq);
static void ngx_atp_delivery_end(ngx_atp_request_t *rq,
    ngx_atp_status_e status);


/* by kind, so that no answer fits a question of another */
static const char *const  ngx_atp_question_prefixes[] = {
    "appr_", "tc_", "req_"
};


void
ngx_atp_deliver_cancel(ngx_atp_request_t *rq, ngx_atp_delivered_pt delivered)
{
    ngx_atp_command_t  delivery = { .cancels = 1, .delivered = delivered };

    static ngx_str_t  entry = ngx_string("{\"kind\":\"cancel\"}");

    delivery.letter.limit = NGX_ATP_MAX_INBOX;

    ngx_atp_delivery_begin(rq, &delivery, &entry);
}


void
ngx_atp_deliver_steer(ngx_atp_request_t *rq, const ngx_str_t *text,
    const ngx_str_t *target, ngx_atp_delivered_pt delivered)
{
    ngx_atp_command_t  delivery = { .delivered = delivered };

    delivery.letter.limit = NGX_ATP_MAX_STEERS;

    ngx_atp_delivery_begin(rq, &delivery, ngx_atp_json_format(rq->pool,
                           "{'kind':'steer','text':%Q,'target':%Q}",
                           text, target));
}


void
ngx_atp_deliver_answer(ngx_atp_request_t *rq,
    const ngx_atp_client_answer_t *answer, ngx_atp_delivered_pt delivered)
{
    ngx_atp_buf_t      entry;
    ngx_atp_command_t  delivery = { .delivered = delivered };

    if (answer->text.len > NGX_ATP_MAX_OUTPUT) {
        ngx_atp_refuse_field(rq, NULL, "output",
                             "A tool's output may be at most 128 KiB.");
        return;
    }

    if (answer->kind == NGX_ATP_ANSWER_APPROVAL
        && ngx_atp_text_length(&answer->text) > NGX_ATP_MAX_REASON)
    {
        ngx_atp_refuse_field(rq, NULL, "reason",
                             "A reason may have at most 4096 characters.");
        return;
    }

    if (ngx_atp_id_parse(&delivery.question,
                         ngx_atp_question_prefixes[answer->kind], &answer->id)
        != NGX_OK)
    {
        delivered(rq, NGX_ATP_STORE_MISSING);
        return;
    }

    ngx_atp_buf_init(&entry, rq->pool, NGX_ATP_MAX_JSON_BODY);

    ngx_atp_json_write(&entry, "{'kind':'answer','id':%Q,'action':%q",
                       ngx_atp_id_str(&delivery.question),
                       answer->negative && answer->kind != NGX_ATP_ANSWER_OUTPUT
                       ? "decline" : "accept");

    switch (answer->kind) {

    case NGX_ATP_ANSWER_APPROVAL:

        if (ngx_atp_auditing()) {
            ngx_atp_json_write(&entry, ",'by':{'user':%Q,'key_id':%Q,"
                               "'address':%Q}", &rq->user.name,
                               ngx_atp_id_str(&rq->user.key_id),
                               &rq->http->connection->addr_text);
        }

        ngx_atp_json_write(&entry, ",'reason':%Q}", &answer->text);
        break;

    case NGX_ATP_ANSWER_OUTPUT:
        ngx_atp_json_write(&entry, ",'output':%Q,'error':%b}", &answer->text,
                           answer->negative);
        break;

    default:

        /* values are added once it is known that they are no secret */

        ngx_atp_json_write(&entry, "}");

        delivery.accepts = !answer->negative;
        delivery.values = answer->values;
    }

    delivery.letter.limit = NGX_ATP_MAX_INBOX;

    ngx_atp_delivery_begin(rq, &delivery, entry.failed ? NULL : &entry.str);
}


static void
ngx_atp_delivery_begin(ngx_atp_request_t *rq, const ngx_atp_command_t *draft,
    const ngx_str_t *entry)
{
    ngx_atp_command_t  *delivery;

    delivery = ngx_palloc(rq->pool, sizeof(ngx_atp_command_t));

    if (delivery == NULL || entry == NULL) {
        ngx_atp_refuse(rq, NGX_ATP_E_INTERNAL, NULL);
        return;
    }

    *delivery = *draft;

    delivery->letter.chat = rq->chat_id;
    delivery->letter.entry = *entry;
    delivery->letter.request = *ngx_atp_id_str(&delivery->question);
    delivery->callers_data = rq->data;

    rq->data = delivery;

    ngx_atp_inbox_check(ngx_atp_then(rq, ngx_atp_delivery_checked,
                                     ngx_atp_expect(MISSING)),
                        &rq->user.id, &rq->chat_id, &delivery->letter.request,
                        !delivery->cancels);
}


static void
ngx_atp_delivery_checked(ngx_atp_request_t *rq)
{
    ngx_str_t           ended;
    ngx_atp_command_t  *delivery;

    delivery = rq->data;

    if (rq->op->status == NGX_ATP_STORE_MISSING) {
        ngx_atp_delivery_turn_away(rq, NGX_ATP_STORE_MISSING);
        return;
    }

    if (!delivery->cancels && ngx_atp_delivery_check_rights(rq) != NGX_OK) {
        return;
    }

    delivery->request = ngx_atp_op_json(rq->op, NGX_ATP_INBOX_REQUEST,
                                        rq->pool);
    ended = ngx_atp_op_text(rq->op, NGX_ATP_INBOX_REQUEST_END);

    if (delivery->question.len && delivery->request == NULL) {
        ngx_atp_delivery_turn_away(rq, NGX_ATP_STORE_MISSING);

    } else if (ngx_atp_id_parse(&rq->turn_id, "cmpl_",
                                ngx_atp_op_value(rq->op, NGX_ATP_INBOX_TURN))
               != NGX_OK)
    {
        ngx_atp_delivery_turn_away(rq, NGX_ATP_STORE_IDLE);

    } else if (ended.len) {
        ngx_atp_delivery_turn_away(rq, ngx_atp_text_is(&ended, "expired")
                                       ? NGX_ATP_STORE_EXPIRED
                                       : NGX_ATP_STORE_RESOLVED);

    } else if (delivery->accepts
               && ngx_atp_json_is(ngx_atp_json_get(delivery->request, "schema"),
                                  NGX_ATP_JSON_OBJECT))
    {
        ngx_atp_delivery_check_values(rq);

    } else {
        ngx_atp_delivery_push(rq);
    }
}


/*
 * A client does not retry after these refusals.  "Resolved" may rest on its own
 * first try, which a failover can take back, and a primary that has just been
 * replaced may say the others by mistake.  So the replicas must agree.
 */

static void
ngx_atp_delivery_turn_away(ngx_atp_request_t *rq, ngx_atp_status_e status)
{
    ngx_atp_command_t  *delivery = rq->data;

    if (delivery->sure || rq->op->durable
        || ngx_atp_main_conf->redis->replicas == 0)
    {
        ngx_atp_delivery_end(rq, status);
        return;
    }

    delivery->sure = 1;

    ngx_atp_inbox_check_surely(ngx_atp_then(rq, ngx_atp_delivery_checked,
                                            ngx_atp_expect(MISSING)),
                               &rq->user.id, &rq->chat_id,
                               &delivery->letter.request, !delivery->cancels);
}


ngx_int_t
ngx_atp_delivery_rights(ngx_atp_request_t *rq)
{
    ngx_int_t         rc;
    ngx_pool_t       *pool;
    ngx_atp_terms_t   terms;

    if (ngx_atp_op_text(rq->op, NGX_ATP_INBOX_TERMS).len == 0) {
        return NGX_OK;
    }

    pool = ngx_create_pool(4096, rq->pool->log);
    if (pool == NULL) {
        return NGX_ERROR;
    }

    rc = ngx_atp_terms_read(&terms,
                            ngx_atp_op_json(rq->op, NGX_ATP_INBOX_TERMS, pool),
                            pool)
         == NGX_OK
         ? ngx_atp_delivery_rights_to(rq, &terms) : NGX_ERROR;

    ngx_destroy_pool(pool);

    return rc;
}


static ngx_int_t
ngx_atp_delivery_rights_to(ngx_atp_request_t *rq, const ngx_atp_terms_t *terms)
{
    ngx_atp_offer_t      offer;
    ngx_atp_location_t  *location;

    location = rq->location;

    /* the OAuth callback offers no teams, so the turn's own location counts */

    if (location->serve == NGX_ATP_SERVE_OAUTH_CALLBACK) {
        location = ngx_atp_location_find(&terms->grant.location, &rq->user);
    }

    if (location == NULL || !ngx_atp_user_in(&rq->user, location->allow_send)) {
        return NGX_DECLINED;
    }

    offer.pool = rq->pool;
    offer.user = &rq->user;
    offer.leads = location->leads;

    return ngx_atp_rights_cover(terms, &offer);
}


static ngx_int_t
ngx_atp_delivery_check_rights(ngx_atp_request_t *rq)
{
    ngx_int_t  rc;

    if (ngx_atp_check_served(rq, NGX_ATP_INBOX_TEAM) != NGX_OK) {
        return NGX_DECLINED;
    }

    rc = ngx_atp_delivery_rights(rq);

    if (rc == NGX_ERROR) {
        ngx_atp_refuse(rq, NGX_ATP_E_INTERNAL, NULL);
        return NGX_ERROR;
    }

    if (rc == NGX_DECLINED) {
        ngx_atp_refuse(rq, NGX_ATP_E_ACCESS_DENIED, "You may no longer use all "
                       "that this turn has. You can still cancel it.");
        return NGX_DECLINED;
    }

    return NGX_OK;
}


/* a form's values without the nulls, which stand for fields left empty */

static ngx_atp_json_t *
ngx_atp_delivery_filled(ngx_atp_request_t *rq, const ngx_atp_json_t *values)
{
    ngx_atp_buf_t    text;
    ngx_atp_json_t  *value;

    ngx_atp_buf_init(&text, rq->pool, NGX_ATP_MAX_REPLY);
    ngx_atp_json_write(&text, "{");

    ngx_atp_json_each(value, values) {
        if (!ngx_atp_json_is(value, NGX_ATP_JSON_NULL)) {
            ngx_atp_json_write(&text, "%,%Q:%J", &value->key, value);
        }
    }

    ngx_atp_json_write(&text, "}");

    return text.failed ? NULL
                       : ngx_atp_json_parse(rq->pool, &text.str, 0, NULL);
}


static void
ngx_atp_delivery_check_values(ngx_atp_request_t *rq)
{
    ngx_str_t          *entry, members;
    ngx_atp_buf_t       reason;
    ngx_atp_json_t     *values, *filled, none = { .type = NGX_ATP_JSON_OBJECT };
    ngx_atp_command_t  *delivery;

    delivery = rq->data;

    values = delivery->values;
    values = ngx_atp_json_is(values, NGX_ATP_JSON_OBJECT) ? values : &none;

    filled = ngx_atp_text_is(ngx_atp_json_text(delivery->request, "asks"),
                             "form")
             ? ngx_atp_delivery_filled(rq, values) : values;

    if (filled == NULL) {
        ngx_atp_refuse(rq, NGX_ATP_E_INTERNAL, NULL);
        return;
    }

    ngx_atp_buf_init(&reason, rq->pool, NGX_ATP_MAX_VALUES);

    if (ngx_atp_schema_validate(ngx_atp_json_get(delivery->request, "schema"),
                                filled, &reason)
        != NGX_OK)
    {
        ngx_atp_refuse_field(rq, NULL, "values", "The field \"values\" does "
                             "not fit the form. %V", &reason.str);
        return;
    }

    members.data = delivery->letter.entry.data;
    members.len = delivery->letter.entry.len - 1;

    entry = ngx_atp_json_format(rq->pool, "%V,'values':%J}", &members, values);

    if (entry == NULL || entry->len > NGX_ATP_MAX_VALUES) {
        ngx_atp_refuse_field(rq, NULL, "values",
                             "The field \"values\" is over 64 KiB.");
        return;
    }

    if (!ngx_atp_text_is(ngx_atp_json_text(delivery->request, "asks"),
                         "settings"))
    {
        delivery->letter.entry = *entry;
        ngx_atp_delivery_push(rq);
        return;
    }

    delivery->source = ngx_atp_main_conf_find(&ngx_atp_main_conf->sources,
                                ngx_atp_json_text(delivery->request, "source"));

    if (delivery->source == NULL || delivery->source->settings == NULL) {
        ngx_atp_refuse(rq, NGX_ATP_E_UNAVAILABLE, NULL);
        return;
    }

    ngx_atp_settings_read(ngx_atp_then(rq, ngx_atp_delivery_store_settings, 0),
                          &rq->user.id, delivery->source);
}


static void
ngx_atp_delivery_store_settings(ngx_atp_request_t *rq)
{
    ngx_atp_command_t  *delivery = rq->data;

    ngx_atp_settings_save(rq, delivery->source, delivery->values,
                          ngx_atp_delivery_share_settings);
}


static void
ngx_atp_delivery_share_settings(ngx_atp_request_t *rq)
{
    ngx_atp_command_t  *delivery = rq->data;

    ngx_atp_waiting_chats_answer(rq, "settings", &delivery->source->name,
                                 ngx_atp_delivery_push);
}


static void
ngx_atp_delivery_push(ngx_atp_request_t *rq)
{
    ngx_atp_command_t  *delivery = rq->data;

    delivery->letter.turn = rq->turn_id;

    if (delivery->letter.entry.len <= NGX_ATP_SMALL_COMMAND) {
        ngx_atp_delivery_send(rq);
        return;
    }

    ngx_atp_hold_storage(rq, &rq->chat_id,
                         ngx_atp_letter_storage(&delivery->letter),
                         ngx_atp_delivery_send);
}


static void
ngx_atp_delivery_send(ngx_atp_request_t *rq)
{
    ngx_atp_command_t  *delivery = rq->data;

    ngx_atp_inbox_push(ngx_atp_then(rq, ngx_atp_delivery_pushed,
                                    ngx_atp_expect(RESOLVED)
                                    |ngx_atp_expect(EXPIRED)
                                    |ngx_atp_expect(FULL)
                                    |ngx_atp_expect(IDLE)),
                       &delivery->letter);
}


static void
ngx_atp_delivery_pushed(ngx_atp_request_t *rq)
{
    if (rq->op->status == NGX_ATP_STORE_FULL) {
        ngx_atp_refuse(rq, NGX_ATP_E_CONFLICT, "This turn has had as many "
                       "commands as it can take. Wait for it to end.");
        return;
    }

    if (rq->op->status == NGX_ATP_STORE_OK) {
        ngx_atp_inbox_pushed(rq->op, &rq->chat_id);
    }

    ngx_atp_delivery_end(rq, rq->op->status);
}


static void
ngx_atp_delivery_end(ngx_atp_request_t *rq, ngx_atp_status_e status)
{
    ngx_atp_command_t  *delivery = rq->data;

    rq->data = delivery->callers_data;

    delivery->delivered(rq, status);
}
