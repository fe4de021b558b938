
#include "store/ngx_atp_standing.h"
#include "store/ngx_atp_script.h"


#define NGX_ATP_STANDING_RETRY  400


static void ngx_atp_standing_begin(ngx_event_t *ev);
static void ngx_atp_standing_ask(ngx_atp_op_t *op, const ngx_atp_id_t *user);
static void ngx_atp_standing_of_user(ngx_atp_op_t *op);
static void ngx_atp_standing_conclude(ngx_atp_op_t *op);
static void ngx_atp_standing_cleanup(void *data);


ngx_atp_script(user_all_chats, NGX_ATP_LUA_USER_ALL_CHATS);
ngx_atp_plain_command(HEXISTS);


ngx_atp_standing_t *
ngx_atp_standing_watch(ngx_pool_t *pool, const ngx_atp_id_t *user,
    const ngx_atp_id_t *backend, ngx_atp_standing_handler_pt handler,
    void *data)
{
    ngx_pool_cleanup_t  *cln;
    ngx_atp_standing_t  *watch;

    watch = ngx_pcalloc(pool, sizeof(ngx_atp_standing_t));
    if (watch == NULL) {
        return NULL;
    }

    watch->op = ngx_atp_op_create(pool, ngx_atp_standing_of_user, watch);
    cln = ngx_pool_cleanup_add(pool, 0);

    if (watch->op == NULL || cln == NULL) {
        return NULL;
    }

    cln->handler = ngx_atp_standing_cleanup;
    cln->data = watch;

    watch->handler = handler;
    watch->data = data;
    watch->user = *user;
    watch->backend = *backend;

    ngx_atp_event_init(&watch->timer, ngx_atp_standing_begin, watch);
    ngx_atp_event_repeat(&watch->timer, NGX_ATP_STANDING_INTERVAL);

    return watch;
}


ngx_uint_t
ngx_atp_standing_check(ngx_atp_standing_t *watch)
{
    watch->wanted = watch->begun + 1;

    if (!watch->op->pending) {
        ngx_atp_event_cancel(&watch->timer);
        ngx_post_event(&watch->timer, &ngx_posted_events);
    }

    return watch->wanted;
}


static void
ngx_atp_standing_begin(ngx_event_t *ev)
{
    ngx_atp_standing_t  *watch = ev->data;

    watch->begun++;
    watch->op->handler = ngx_atp_standing_of_user;

    ngx_atp_standing_ask(watch->op, &watch->user);
}


static void
ngx_atp_standing_ask(ngx_atp_op_t *op, const ngx_atp_id_t *user)
{
    ngx_atp_script_run(op, &ngx_atp_plain_HEXISTS, ngx_atp_user_key(user),
                       NGX_ATP_SCRIPT_RESEND, "s", "suspended");
}


static void
ngx_atp_standing_of_user(ngx_atp_op_t *op)
{
    ngx_atp_standing_t  *watch = op->data;

    if (op->status != NGX_ATP_STORE_OK
        || op->reply->integer
        || watch->backend.len == 0)
    {
        ngx_atp_standing_conclude(op);
        return;
    }

    op->handler = ngx_atp_standing_conclude;

    ngx_atp_standing_ask(op, &watch->backend);
}


static void
ngx_atp_standing_conclude(ngx_atp_op_t *op)
{
    ngx_atp_standing_t  *watch = op->data;

    if (op->status == NGX_ATP_STORE_OK) {
        watch->suspended = op->reply->integer != 0;
        watch->answered = watch->begun;
    }

    if (watch->wanted > watch->begun) {
        ngx_post_event(&watch->timer, &ngx_posted_events);

    } else if (watch->wanted > watch->answered) {
        ngx_add_timer(&watch->timer, NGX_ATP_STANDING_RETRY);

    } else {
        ngx_atp_event_repeat(&watch->timer, NGX_ATP_STANDING_INTERVAL);
    }

    watch->handler(watch);
}


static void
ngx_atp_standing_cleanup(void *data)
{
    ngx_atp_standing_t  *watch = data;

    ngx_atp_event_cancel(&watch->timer);
}


void
ngx_atp_standing_chats(ngx_atp_op_t *op, const ngx_atp_id_t *user,
    const ngx_str_t *cursor)
{
    ngx_atp_script_run(op, &ngx_atp_lua_user_all_chats, ngx_atp_user_key(user),
                       NGX_ATP_SCRIPT_RESEND, "V", cursor);
}
