
#include "store/ngx_atp_storage.h"
#include "store/chat/ngx_atp_outbox.h"
#include "store/ngx_atp_script.h"


/*
 * A report that was under way may wipe a hold out.  Below this size it does no
 * harm to leave that to the chat's next report, and most messages are below.
 */
#define NGX_ATP_STORAGE_SMALL  (32 * 1024)

/* how many writes side by side it takes to pass a limit without waiting */
#define NGX_ATP_STORAGE_AMPLE  16384


static ngx_int_t ngx_atp_storage_open(ngx_atp_storage_hold_t *hold,
    ngx_pool_t *pool, const ngx_atp_id_t *chat, size_t size);
static void ngx_atp_storage_cleanup(void *data);


ngx_atp_script(user_hold, NGX_ATP_LUA_USER_HOLD);


void
ngx_atp_storage_hold(ngx_atp_op_t *op, ngx_atp_storage_hold_t *hold,
    const ngx_atp_id_t *user, const ngx_atp_id_t *chat, size_t size,
    off_t limit)
{
    if (ngx_atp_storage_open(hold, op->pool, chat, size) != NGX_OK) {
        ngx_atp_script_runv(op, NULL, NULL, 0, NULL, 0);
        return;
    }

    ngx_atp_script_run(op, &ngx_atp_lua_user_hold, ngx_atp_user_key(user),
                       NGX_ATP_SCRIPT_RESEND, "ILL", chat, (int64_t) size,
                       (int64_t) limit);
}


ngx_int_t
ngx_atp_storage_hold_at_once(ngx_pool_t *pool, ngx_atp_storage_hold_t *hold,
    const ngx_atp_id_t *user, const ngx_atp_id_t *chat, size_t size, off_t room)
{
    if (size >= NGX_ATP_STORAGE_SMALL
        || (off_t) size > room / NGX_ATP_STORAGE_AMPLE
        || ngx_atp_storage_open(hold, pool, chat, size) != NGX_OK)
    {
        return NGX_DECLINED;
    }

    ngx_atp_script_run(NULL, &ngx_atp_lua_user_hold, ngx_atp_user_key(user), 0,
                       "ILL", chat, (int64_t) size,
                       (int64_t) NGX_MAX_OFF_T_VALUE);

    return NGX_OK;
}


static ngx_int_t
ngx_atp_storage_open(ngx_atp_storage_hold_t *hold, ngx_pool_t *pool,
    const ngx_atp_id_t *chat, size_t size)
{
    ngx_pool_cleanup_t  *cln;

    if (hold->chat.len == 0) {
        cln = ngx_pool_cleanup_add(pool, 0);
        if (cln == NULL) {
            return NGX_ERROR;
        }

        cln->handler = ngx_atp_storage_cleanup;
        cln->data = hold;
    }

    hold->chat = *chat;
    hold->size = size;
    hold->open = 1;

    return NGX_OK;
}


/* only the reply may have been lost, so a large one is still given back */

void
ngx_atp_storage_not_held(ngx_atp_storage_hold_t *hold)
{
    if (hold->size < NGX_ATP_STORAGE_SMALL) {
        hold->open = 0;
    }
}


void
ngx_atp_storage_settle(ngx_atp_storage_hold_t *hold, ngx_flag_t written)
{
    if (hold->open && !(written && hold->size < NGX_ATP_STORAGE_SMALL)) {
        ngx_atp_outbox_report(&hold->chat);
    }

    hold->open = 0;
}


static void
ngx_atp_storage_cleanup(void *data)
{
    ngx_atp_storage_settle(data, 0);
}
