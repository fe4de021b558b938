
#include "store/ngx_atp_crons.h"
#include "store/ngx_atp_script.h"


ngx_atp_script(cron_read, NGX_ATP_LUA_CRON_READ);
ngx_atp_script(cron_write, NGX_ATP_LUA_CRON_WRITE);
ngx_atp_script(cron_grant, NGX_ATP_LUA_CRON_GRANT);
ngx_atp_script(cron_alarm, NGX_ATP_LUA_CRON_ALARM);


void
ngx_atp_crons_read(ngx_atp_op_t *op, const ngx_atp_id_t *user,
    const ngx_atp_id_t *id)
{
    ngx_atp_script_run(op, &ngx_atp_lua_cron_read, ngx_atp_user_key(user),
                       NGX_ATP_SCRIPT_RESEND, "I", id);
}


void
ngx_atp_crons_write(ngx_atp_op_t *op, const ngx_atp_id_t *user,
    const ngx_atp_id_t *id, const ngx_str_t *seen, const ngx_str_t *text,
    const ngx_str_t *grant)
{
    ngx_atp_script_run(op, &ngx_atp_lua_cron_write, ngx_atp_user_key(user),
                       NGX_ATP_SCRIPT_COMMAND, "IVVVL", id, seen, text, grant,
                       (int64_t) NGX_ATP_MAX_CRONS);
}


void
ngx_atp_crons_grant(ngx_atp_op_t *op, const ngx_atp_id_t *user,
    const ngx_str_t *grant, const ngx_str_t *teams)
{
    ngx_atp_script_run(op, &ngx_atp_lua_cron_grant, ngx_atp_user_key(user),
                       NGX_ATP_SCRIPT_RESEND, "VV", grant, teams);
}


void
ngx_atp_alarm_set(ngx_atp_op_t *op, const ngx_atp_id_t *chat,
    const ngx_atp_id_t *cron, ngx_msec_t delay)
{
    ngx_atp_script_run(op, &ngx_atp_lua_cron_alarm, ngx_atp_chat_key(chat),
                       NGX_ATP_SCRIPT_COMMAND, "sIL", "set", cron,
                       (int64_t) delay);
}


void
ngx_atp_alarm_clear(ngx_atp_op_t *op, const ngx_atp_id_t *chat,
    const ngx_atp_id_t *cron)
{
    ngx_atp_script_run(op, &ngx_atp_lua_cron_alarm, ngx_atp_chat_key(chat),
                       NGX_ATP_SCRIPT_RESEND, "sIs", "clear", cron, "0");
}


void
ngx_atp_alarm_take(ngx_atp_op_t *op, const ngx_atp_id_t *chat,
    const ngx_atp_id_t *cron, ngx_msec_t time)
{
    ngx_atp_script_run(op, &ngx_atp_lua_cron_alarm, ngx_atp_chat_key(chat), 0,
                       "sIL", "take", cron, (int64_t) time);
}


void
ngx_atp_alarm_settle(ngx_atp_op_t *op, const ngx_atp_id_t *chat,
    const ngx_atp_id_t *cron, int64_t time, int64_t taken)
{
    ngx_atp_script_run(op, &ngx_atp_lua_cron_alarm, ngx_atp_chat_key(chat), 0,
                       "sILL", "settle", cron, time, taken);
}
