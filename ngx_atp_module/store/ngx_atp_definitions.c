
#include "store/ngx_atp_definitions.h"
#include "store/ngx_atp_script.h"


ngx_atp_script(definition_read, NGX_ATP_LUA_DEFINITION_READ);
ngx_atp_script(definition_team, NGX_ATP_LUA_DEFINITION_TEAM);
ngx_atp_script(definition_write, NGX_ATP_LUA_DEFINITION_WRITE);


void
ngx_atp_definitions_read(ngx_atp_op_t *op, const ngx_atp_id_t *user,
    const char *kind, const char *field, const ngx_str_t *value)
{
    ngx_atp_script_run(op, &ngx_atp_lua_definition_read, ngx_atp_user_key(user),
                       NGX_ATP_SCRIPT_RESEND, "ssV", kind, field, value);
}


void
ngx_atp_definitions_of_team(ngx_atp_op_t *op, const ngx_atp_id_t *user,
    const ngx_atp_id_t *team, size_t max)
{
    ngx_atp_script_run(op, &ngx_atp_lua_definition_team, ngx_atp_user_key(user),
                       NGX_ATP_SCRIPT_RESEND, "IL", team, (int64_t) max);
}


void
ngx_atp_definition_write(ngx_atp_op_t *op, const ngx_atp_id_t *user,
    const char *kind, const ngx_str_t *id, const ngx_str_t *seen,
    const ngx_str_t *text, off_t storage)
{
    ngx_atp_script_run(op, &ngx_atp_lua_definition_write,
                       ngx_atp_user_key(user), NGX_ATP_SCRIPT_COMMAND,
                       "sVVVLLL", kind, id, seen, text,
                       (int64_t) NGX_ATP_MAX_DEFINITIONS,
                       (int64_t) NGX_ATP_MAX_DEFINED, (int64_t) storage);
}
