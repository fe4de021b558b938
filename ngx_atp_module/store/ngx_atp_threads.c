
#include "store/ngx_atp_threads.h"
#include "store/ngx_atp_script.h"


ngx_atp_script(user_thread, NGX_ATP_LUA_USER_THREAD);
ngx_atp_script(turn_thread, NGX_ATP_LUA_TURN_THREAD);


void
ngx_atp_thread_look_up(ngx_atp_op_t *op, const ngx_atp_id_t *user,
    const ngx_atp_id_t *name)
{
    ngx_atp_script_run(op, &ngx_atp_lua_user_thread, ngx_atp_user_key(user), 0,
                       "Iss", name, "", "");
}


void
ngx_atp_thread_bind(ngx_atp_op_t *op, const ngx_atp_id_t *user,
    const ngx_atp_id_t *name, const ngx_atp_id_t *chat,
    const ngx_atp_id_t *gone)
{
    ngx_atp_script_run(op, &ngx_atp_lua_user_thread, ngx_atp_user_key(user),
                       NGX_ATP_SCRIPT_COMMAND, "III", name, chat, gone);
}


void
ngx_atp_thread_match(ngx_atp_op_t *op, const ngx_atp_id_t *user,
    const ngx_atp_id_t *chat, const ngx_str_t *names, ngx_flag_t surely)
{
    ngx_atp_script_run(op, &ngx_atp_lua_turn_thread, ngx_atp_chat_key(chat),
                       surely ? NGX_ATP_REDIS_DURABLE : 0, "IV", user, names);
}
