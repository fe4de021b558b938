
#include "store/oauth/ngx_atp_connections.h"
#include "store/ngx_atp_script.h"


ngx_atp_script(connection, NGX_ATP_LUA_CONNECTION);
ngx_atp_script(registration, NGX_ATP_LUA_REGISTRATION);


void
ngx_atp_connection_read(ngx_atp_op_t *op, const ngx_atp_id_t *user,
    const ngx_str_t *source)
{
    ngx_atp_script_run(op, &ngx_atp_lua_connection, ngx_atp_user_key(user),
                       NGX_ATP_SCRIPT_RESEND, "sV", "read", source);
}


void
ngx_atp_connection_delete(ngx_atp_op_t *op, const ngx_atp_id_t *user,
    const ngx_str_t *source)
{
    ngx_atp_script_run(op, &ngx_atp_lua_connection, ngx_atp_user_key(user),
                       NGX_ATP_SCRIPT_COMMAND, "sV", "delete", source);
}


void
ngx_atp_sign_in_write(ngx_atp_op_t *op, const ngx_atp_id_t *user,
    const ngx_str_t *source, const ngx_str_t *seen, const ngx_str_t *text)
{
    ngx_atp_script_run(op, &ngx_atp_lua_connection, ngx_atp_user_key(user),
                       NGX_ATP_SCRIPT_COMMAND, "sVVVL", "sign in", source, seen,
                       text, (int64_t) NGX_ATP_SIGN_IN_TIME);
}


void
ngx_atp_sign_in_finish(ngx_atp_op_t *op, const ngx_atp_id_t *user,
    const ngx_str_t *source, const ngx_str_t *seen, const ngx_str_t *connection)
{
    ngx_atp_script_run(op, &ngx_atp_lua_connection, ngx_atp_user_key(user),
                       NGX_ATP_SCRIPT_COMMAND, "sVVV", "connect", source, seen,
                       connection);
}


void
ngx_atp_refresh_begin(ngx_atp_op_t *op, const ngx_atp_id_t *user,
    const ngx_str_t *source, const ngx_str_t *seen, const ngx_atp_id_t *holder,
    ngx_msec_t time)
{
    ngx_atp_script_run(op, &ngx_atp_lua_connection, ngx_atp_user_key(user),
                       NGX_ATP_SCRIPT_COMMAND, "sVVIL", "refresh", source, seen,
                       holder, (int64_t) time);
}


void
ngx_atp_refresh_end(ngx_atp_op_t *op, const ngx_atp_id_t *user,
    const ngx_str_t *source, const ngx_str_t *seen, const ngx_atp_id_t *holder,
    const ngx_str_t *text)
{
    ngx_atp_script_run(op, &ngx_atp_lua_connection, ngx_atp_user_key(user),
                       NGX_ATP_SCRIPT_COMMAND, "sVVVI", "refreshed", source,
                       seen, text, holder);
}


void
ngx_atp_registration_use(ngx_atp_op_t *op, const ngx_atp_id_t *key,
    const ngx_str_t *seen, const ngx_str_t *client_id, const ngx_str_t *text)
{
    ngx_atp_script_run(op, &ngx_atp_lua_registration,
                       ngx_atp_fleet_key("oauth", ngx_atp_id_str(key)),
                       NGX_ATP_SCRIPT_COMMAND, "sVVVL", "use", client_id, seen,
                       text, (int64_t) NGX_ATP_SIGN_IN_TIME);
}


void
ngx_atp_registration_settle(const ngx_atp_id_t *key, const ngx_str_t *client_id,
    ngx_flag_t keep)
{
    ngx_atp_script_run(NULL, &ngx_atp_lua_registration,
                       ngx_atp_fleet_key("oauth", ngx_atp_id_str(key)), 0, "sV",
                       keep ? "keep" : "forget", client_id);
}
