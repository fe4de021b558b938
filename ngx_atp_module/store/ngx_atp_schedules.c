
#include "store/ngx_atp_schedules.h"
#include "store/ngx_atp_script.h"


ngx_atp_script(schedule_read, NGX_ATP_LUA_SCHEDULE_READ);
ngx_atp_script(schedule_write, NGX_ATP_LUA_SCHEDULE_WRITE);
ngx_atp_script(schedule_grant, NGX_ATP_LUA_SCHEDULE_GRANT);
ngx_atp_script(schedule_due, NGX_ATP_LUA_SCHEDULE_DUE);


void
ngx_atp_schedules_read(ngx_atp_op_t *op, const ngx_atp_id_t *user,
    const ngx_atp_id_t *id)
{
    ngx_atp_script_run(op, &ngx_atp_lua_schedule_read, ngx_atp_user_key(user),
                       NGX_ATP_SCRIPT_RESEND, "I", id);
}


void
ngx_atp_schedules_write(ngx_atp_op_t *op, const ngx_atp_id_t *user,
    const ngx_atp_id_t *id, const ngx_str_t *seen, const ngx_str_t *text,
    const ngx_str_t *grant, off_t storage)
{
    ngx_atp_script_run(op, &ngx_atp_lua_schedule_write, ngx_atp_user_key(user),
                       NGX_ATP_SCRIPT_COMMAND, "IVVVLL", id, seen, text, grant,
                       (int64_t) NGX_ATP_MAX_SCHEDULES, (int64_t) storage);
}


void
ngx_atp_schedules_grant(ngx_atp_op_t *op, const ngx_atp_id_t *user,
    const ngx_str_t *location, const ngx_str_t *grant)
{
    ngx_atp_script_run(op, &ngx_atp_lua_schedule_grant, ngx_atp_user_key(user),
                       NGX_ATP_SCRIPT_RESEND, "VV", location, grant);
}


void
ngx_atp_schedule_due_set(ngx_atp_op_t *op, const ngx_atp_id_t *chat,
    const ngx_atp_id_t *schedule, ngx_msec_t delay)
{
    ngx_atp_script_run(op, &ngx_atp_lua_schedule_due, ngx_atp_chat_key(chat),
                       NGX_ATP_SCRIPT_COMMAND, "sIL", "set", schedule,
                       (int64_t) delay);
}


void
ngx_atp_schedule_due_clear(ngx_atp_op_t *op, const ngx_atp_id_t *chat,
    const ngx_atp_id_t *schedule)
{
    ngx_atp_script_run(op, &ngx_atp_lua_schedule_due, ngx_atp_chat_key(chat),
                       NGX_ATP_SCRIPT_RESEND, "sIs", "clear", schedule, "0");
}


void
ngx_atp_schedule_due_take(ngx_atp_op_t *op, const ngx_atp_id_t *chat,
    const ngx_atp_id_t *schedule, ngx_msec_t time)
{
    ngx_atp_script_run(op, &ngx_atp_lua_schedule_due, ngx_atp_chat_key(chat), 0,
                       "sIL", "take", schedule, (int64_t) time);
}


void
ngx_atp_schedule_due_settle(ngx_atp_op_t *op, const ngx_atp_id_t *chat,
    const ngx_atp_id_t *schedule, int64_t time, int64_t taken)
{
    ngx_atp_script_run(op, &ngx_atp_lua_schedule_due, ngx_atp_chat_key(chat), 0,
                       "sILL", "settle", schedule, time, taken);
}
