
#include "store/ngx_atp_fleet.h"
#include "store/ngx_atp_script.h"


ngx_atp_script(secrets, NGX_ATP_LUA_SECRETS);
ngx_atp_script(suspensions, NGX_ATP_LUA_SUSPENSIONS);


void
ngx_atp_fleet_announce_secret(ngx_atp_op_t *op, const ngx_str_t *id,
    int64_t since, ngx_msec_t lifetime)
{
    ngx_atp_script_run(op, &ngx_atp_lua_secrets,
                       ngx_atp_fleet_key("secrets", NULL), 0, "VLL", id, since,
                       (int64_t) lifetime);
}


void
ngx_atp_fleet_announce_suspension(ngx_atp_op_t *op)
{
    ngx_atp_script_run(op, &ngx_atp_lua_suspensions,
                       ngx_atp_fleet_key("suspensions", NULL),
                       NGX_ATP_SCRIPT_COMMAND, "s", "now");
}


void
ngx_atp_fleet_latest_suspension(ngx_atp_op_t *op)
{
    ngx_atp_script_run(op, &ngx_atp_lua_suspensions,
                       ngx_atp_fleet_key("suspensions", NULL), 0, "s", "");
}
