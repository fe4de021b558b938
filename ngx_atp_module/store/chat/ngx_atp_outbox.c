
#include "store/chat/ngx_atp_outbox.h"
#include "store/chat/ngx_atp_chats.h"
#include "store/chat/ngx_atp_forks.h"
#include "store/log/ngx_atp_log.h"
#include "store/ngx_atp_script.h"


typedef struct {
    ngx_atp_id_t   chat;
    int64_t        number;
} ngx_atp_delivery_t;


/* the values of lua/lib/outbox_head.lua */
enum {
    NGX_ATP_OUTBOX_UNCONFIRMED = 0,
    NGX_ATP_OUTBOX_ENTRY,
    NGX_ATP_OUTBOX_NUMBER,
    NGX_ATP_OUTBOX_LAST,          /* of the entries that go with this one */
    NGX_ATP_OUTBOX_USER,
    NGX_ATP_OUTBOX_WORKSPACE,
    NGX_ATP_OUTBOX_BYTES
};


static ngx_atp_op_t *ngx_atp_outbox_create(const ngx_atp_id_t *chat);
static void ngx_atp_outbox_ask(ngx_atp_op_t *op, ngx_flag_t report);
static void ngx_atp_outbox_read(ngx_atp_op_t *op);
static void ngx_atp_outbox_apply(ngx_atp_op_t *op, ngx_atp_op_t *head);
static void ngx_atp_outbox_applied(ngx_atp_op_t *op);


ngx_int_t  (*ngx_atp_outbox_end_sessions)(const ngx_atp_id_t *user,
    const ngx_atp_id_t *chat, const ngx_atp_json_t *sessions);


ngx_atp_script(outbox_next, NGX_ATP_LUA_OUTBOX_NEXT);
ngx_atp_script(budget_settle, NGX_ATP_LUA_BUDGET_SETTLE);
ngx_atp_script(user_account, NGX_ATP_LUA_USER_ACCOUNT);


void
ngx_atp_outbox_deliver(const ngx_atp_id_t *chat)
{
    ngx_atp_op_t  *op = ngx_atp_outbox_create(chat);

    if (op) {
        ngx_atp_outbox_ask(op, 0);
    }
}


void
ngx_atp_outbox_report(const ngx_atp_id_t *chat)
{
    ngx_atp_op_t  *op = ngx_atp_outbox_create(chat);

    if (op) {
        ngx_atp_outbox_ask(op, 1);
    }
}


void
ngx_atp_outbox_deliver_head(const ngx_atp_id_t *chat, ngx_atp_op_t *head)
{
    ngx_atp_op_t  *op = ngx_atp_outbox_create(chat);

    if (op) {
        ngx_atp_outbox_apply(op, head);
    }
}


static ngx_atp_op_t *
ngx_atp_outbox_create(const ngx_atp_id_t *chat)
{
    ngx_atp_op_t  *op;

    op = ngx_atp_op_detached(NULL, sizeof(ngx_atp_delivery_t));

    if (op) {
        ((ngx_atp_delivery_t *) op->data)->chat = *chat;
    }

    return op;
}


static void
ngx_atp_outbox_ask(ngx_atp_op_t *op, ngx_flag_t report)
{
    ngx_atp_delivery_t  *delivery = op->data;

    op->handler = ngx_atp_outbox_read;

    ngx_atp_script_run(op, &ngx_atp_lua_outbox_next,
                       ngx_atp_chat_key(&delivery->chat),
                       NGX_ATP_REDIS_DURABLE, "LL", delivery->number,
                       (int64_t) report);
}


static void
ngx_atp_outbox_read(ngx_atp_op_t *op)
{
    ngx_atp_outbox_apply(op, op);
}


static void
ngx_atp_outbox_apply(ngx_atp_op_t *op, ngx_atp_op_t *head)
{
    int64_t              unconfirmed;
    ngx_str_t            entry;
    ngx_atp_id_t         user, lender;
    ngx_atp_json_t      *parsed, *sessions;
    ngx_atp_delivery_t  *delivery;

    delivery = op->data;
    unconfirmed = ngx_atp_op_number(head, NGX_ATP_OUTBOX_UNCONFIRMED);

    if (unconfirmed) {
        ngx_atp_log_confirm(&delivery->chat, unconfirmed);
    }

    parsed = ngx_atp_op_json(head, NGX_ATP_OUTBOX_ENTRY, op->pool);

    if (parsed == NULL
        || ngx_atp_id_parse(&user, "prj_",
                            ngx_atp_op_value(head, NGX_ATP_OUTBOX_USER))
           != NGX_OK)
    {
        ngx_destroy_pool(op->pool);
        return;
    }

    entry = ngx_atp_op_text(head, NGX_ATP_OUTBOX_ENTRY);
    delivery->number = ngx_atp_op_number(head, NGX_ATP_OUTBOX_LAST);

    op->handler = ngx_atp_outbox_applied;

    sessions = ngx_atp_json_get(parsed, "sessions");

    if (sessions
        && ngx_atp_outbox_end_sessions(&user, &delivery->chat, sessions)
           != NGX_OK)
    {
        ngx_destroy_pool(op->pool);
        return;
    }

    if (ngx_atp_json_get(parsed, "budgets")) {
        ngx_atp_script_run(op, &ngx_atp_lua_budget_settle,
                           ngx_atp_fleet_key("budgets", NULL),
                           NGX_ATP_REDIS_DURABLE, "ILV", &delivery->chat,
                           delivery->number, &entry);
        return;
    }

    if (ngx_atp_id_parse(&lender, "cht_", ngx_atp_json_text(parsed, "lender"))
        == NGX_OK)
    {
        ngx_atp_fork_tell_lender(op, &lender, &delivery->chat,
                                 ngx_atp_json_integer(parsed, "time", 0));
        return;
    }

    ngx_atp_script_run(op, &ngx_atp_lua_user_account, ngx_atp_user_key(&user),
                       NGX_ATP_REDIS_DURABLE, "ILLVLV", &delivery->chat,
                       ngx_atp_op_number(head, NGX_ATP_OUTBOX_NUMBER),
                       delivery->number,
                       ngx_atp_op_value(head, NGX_ATP_OUTBOX_WORKSPACE),
                       ngx_atp_op_number(head, NGX_ATP_OUTBOX_BYTES), &entry);
}


static void
ngx_atp_outbox_applied(ngx_atp_op_t *op)
{
    if (op->status == NGX_ATP_STORE_OK) {
        ngx_atp_outbox_ask(op, 0);

    } else {
        ngx_destroy_pool(op->pool);
    }
}
