
#include "store/chat/ngx_atp_history.h"
#include "codec/time/ngx_atp_time.h"
#include "store/ngx_atp_script.h"


ngx_atp_script(history_check, NGX_ATP_LUA_HISTORY_CHECK);
ngx_atp_script(history_write, NGX_ATP_LUA_HISTORY_WRITE);


void
ngx_atp_history_check(ngx_atp_op_t *op, const ngx_atp_id_t *user,
    const ngx_atp_id_t *chat)
{
    ngx_atp_script_run(op, &ngx_atp_lua_history_check, ngx_atp_chat_key(chat),
                       0, "I", user);
}


void
ngx_atp_history_write(ngx_atp_op_t *op, const ngx_atp_id_t *user,
    const ngx_atp_id_t *chat, const ngx_str_t *lines)
{
    ngx_atp_id_t  id;

    /* the id tells a resend from a second write */

    if (ngx_atp_id_new(&id, "", ngx_atp_now()) != NGX_OK) {
        ngx_atp_script_runv(op, NULL, NULL, 0, NULL, 0);
        return;
    }

    ngx_atp_script_run(op, &ngx_atp_lua_history_write, ngx_atp_chat_key(chat),
                       NGX_ATP_SCRIPT_COMMAND, "IIVL", user, &id, lines,
                       ngx_atp_now());
}
