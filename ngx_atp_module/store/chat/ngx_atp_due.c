
#include "store/chat/ngx_atp_due.h"
#include "store/chat/ngx_atp_forks.h"
#include "store/chat/ngx_atp_outbox.h"
#include "store/ngx_atp_script.h"


typedef struct {
    ngx_atp_id_t  chat;
    ngx_uint_t    asked;    /* partitions */
} ngx_atp_release_t;


static void ngx_atp_due_release_next(ngx_atp_op_t *op);
static void ngx_atp_due_released(ngx_atp_op_t *op);
static void ngx_atp_due_ignore(ngx_atp_redis_subscription_t *sub,
    ngx_str_t *message);


ngx_atp_script(due, NGX_ATP_LUA_DUE);
ngx_atp_script(upgrade_scan, NGX_ATP_LUA_UPGRADE_SCAN);


void
ngx_atp_due_read(ngx_atp_op_t *op, ngx_uint_t partition, ngx_flag_t first)
{
    ngx_atp_script_run(op, &ngx_atp_lua_due, ngx_atp_due_key(partition), 0, "L",
                       (int64_t) first);
}


void
ngx_atp_due_upgrade(ngx_uint_t partition)
{
    ngx_atp_script_run(NULL, &ngx_atp_lua_upgrade_scan,
                       ngx_atp_due_key(partition), 0, "");
}


void
ngx_atp_due_release(const ngx_atp_id_t *chat)
{
    ngx_atp_op_t       *op;
    ngx_atp_release_t  *release;

    op = ngx_atp_op_detached(ngx_atp_due_release_next,
                             sizeof(ngx_atp_release_t));
    if (op == NULL) {
        return;
    }

    release = op->data;
    release->chat = *chat;
    release->asked = 1;

    ngx_atp_script_run(op, &ngx_atp_lua_upgrade_scan, ngx_atp_due_key(0), 0,
                       "");
}


static void
ngx_atp_due_release_next(ngx_atp_op_t *op)
{
    ngx_atp_release_t  *release = op->data;

    if (op->status != NGX_ATP_STORE_OK) {
        ngx_destroy_pool(op->pool);

    } else if (release->asked < NGX_ATP_PARTITIONS) {
        ngx_atp_script_run(op, &ngx_atp_lua_upgrade_scan,
                           ngx_atp_due_key(release->asked++), 0, "");

    } else {
        op->handler = ngx_atp_due_released;
        ngx_atp_fork_tell_lender(op, &release->chat, &release->chat, 0);
    }
}


static void
ngx_atp_due_released(ngx_atp_op_t *op)
{
    ngx_atp_release_t  *release = op->data;

    if (op->status == NGX_ATP_STORE_OK) {
        ngx_atp_outbox_deliver(&release->chat);
    }

    ngx_destroy_pool(op->pool);
}


ngx_int_t
ngx_atp_due_listen(ngx_atp_redis_subscription_t *sub, ngx_pool_t *pool,
    ngx_uint_t partition)
{
    ngx_str_t                     *name;
    ngx_atp_redis_subscription_t  *format;

    format = ngx_pcalloc(pool, sizeof(ngx_atp_redis_subscription_t));
    name = ngx_atp_json_format(pool, "%V:2", ngx_atp_due_key(partition));

    if (format == NULL
        || name == NULL
        || ngx_atp_text_copy(pool, &sub->channel, ngx_atp_due_key(partition))
           != NGX_OK)
    {
        return NGX_ERROR;
    }

    /* listening here tells lib/upgrade.lua that this worker knows format 2 */

    format->channel = *name;
    format->handler = ngx_atp_due_ignore;

    if (ngx_atp_redis_subscribe(format) != NGX_OK) {
        return NGX_ERROR;
    }

    return ngx_atp_redis_subscribe(sub);
}


static void
ngx_atp_due_ignore(ngx_atp_redis_subscription_t *sub, ngx_str_t *message)
{
    /* nothing is published there */
}
