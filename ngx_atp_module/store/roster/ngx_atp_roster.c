
#include "store/roster/ngx_atp_roster.h"
#include "codec/time/ngx_atp_time.h"
#include "store/ngx_atp_script.h"


#define ngx_atp_roster_key()  ngx_atp_fleet_key("users", NULL)


static void ngx_atp_roster_added(ngx_atp_op_t *op);
static void ngx_atp_roster_noted(ngx_atp_op_t *op);
static void ngx_atp_roster_end_visit(ngx_atp_op_t *op);


ngx_atp_script(roster_write, NGX_ATP_LUA_ROSTER_WRITE);
ngx_atp_script(roster_page, NGX_ATP_LUA_ROSTER_PAGE);
ngx_atp_script(roster_names, NGX_ATP_LUA_ROSTER_NAMES);
ngx_atp_script(roster_scan, NGX_ATP_LUA_ROSTER_SCAN);
ngx_atp_script(roster_complete, NGX_ATP_LUA_ROSTER_COMPLETE);
ngx_atp_script(user_seen, NGX_ATP_LUA_USER_SEEN);
ngx_atp_script(user_month, NGX_ATP_LUA_USER_MONTH);


void
ngx_atp_roster_visit(const ngx_atp_id_t *user, const ngx_str_t *realm,
    const ngx_str_t *name)
{
    ngx_atp_op_t  *op;

    op = ngx_atp_op_detached(ngx_atp_roster_added, sizeof(ngx_atp_id_t));
    if (op == NULL) {
        return;
    }

    *(ngx_atp_id_t *) op->data = *user;

    ngx_atp_roster_write(op, "add",
                         ngx_atp_json_format(op->pool, "[%Q,%Q,%Q]",
                                             ngx_atp_id_str(user), realm,
                                             name));
}


static void
ngx_atp_roster_added(ngx_atp_op_t *op)
{
    if (op->status != NGX_ATP_STORE_OK) {
        ngx_atp_roster_end_visit(op);
        return;
    }

    op->handler = ngx_atp_roster_noted;

    ngx_atp_script_run(op, &ngx_atp_lua_user_seen, ngx_atp_user_key(op->data),
                       NGX_ATP_SCRIPT_RESEND, "");
}


static void
ngx_atp_roster_noted(ngx_atp_op_t *op)
{
    ngx_atp_id_t  *user = op->data;

    if (op->status != NGX_ATP_STORE_MISSING) {
        ngx_atp_roster_end_visit(op);
        return;
    }

    /* an erasure has come between, and may have passed the list already */

    op->handler = ngx_atp_roster_end_visit;

    ngx_atp_roster_write(op, "drop", ngx_atp_json_format(op->pool, "[%Q]",
                                                         ngx_atp_id_str(user)));
}


static void
ngx_atp_roster_end_visit(ngx_atp_op_t *op)
{
    ngx_destroy_pool(op->pool);
}


void
ngx_atp_roster_write(ngx_atp_op_t *op, const char *action,
    const ngx_str_t *users)
{
    ngx_str_t  argv[2];

    if (users) {
        argv[0].data = (u_char *) action;
        argv[0].len = ngx_strlen(action);
        argv[1] = *users;
    }

    ngx_atp_script_runv(op, &ngx_atp_lua_roster_write, ngx_atp_roster_key(),
                        NGX_ATP_SCRIPT_COMMAND, users ? argv : NULL, 2);
}


void
ngx_atp_roster_page(ngx_atp_op_t *op, const ngx_str_t *name_start,
    const ngx_str_t *cursor, ngx_uint_t count)
{
    ngx_atp_script_run(op, &ngx_atp_lua_roster_page, ngx_atp_roster_key(),
                       NGX_ATP_SCRIPT_RESEND, "VVL", name_start, cursor,
                       (int64_t) count);
}


void
ngx_atp_roster_names(ngx_atp_op_t *op, const ngx_str_t *ids)
{
    ngx_atp_script_runv(op, &ngx_atp_lua_roster_names, ngx_atp_roster_key(),
                        NGX_ATP_SCRIPT_RESEND, ids, 1);
}


void
ngx_atp_roster_month(ngx_atp_op_t *op, const ngx_atp_id_t *user, int64_t time)
{
    u_char  month[NGX_ATP_MONTH_SIZE];

    ngx_atp_script_run(op, &ngx_atp_lua_user_month, ngx_atp_user_key(user),
                       NGX_ATP_SCRIPT_RESEND, "sLL",
                       ngx_atp_time_write_month(month, time),
                       ngx_atp_time_month(time, 0) / NGX_ATP_DAY,
                       ngx_atp_time_month(time, 1) / NGX_ATP_DAY - 1);
}


void
ngx_atp_roster_complete(ngx_atp_op_t *op, ngx_flag_t searched)
{
    ngx_atp_script_run(op, &ngx_atp_lua_roster_complete, ngx_atp_due_key(0),
                       NGX_ATP_SCRIPT_RESEND, "L", (int64_t) searched);
}


ngx_int_t
ngx_atp_roster_scan(ngx_atp_op_t *op, ngx_uint_t primary,
    const ngx_str_t *cursor)
{
    u_char  tag[NGX_ATP_REDIS_TAG_SIZE];

    if (ngx_atp_redis_primary_tag(primary, tag) != NGX_OK) {
        return NGX_DECLINED;
    }

    /* not sent again: the cursor means nothing to another server */

    ngx_atp_script_run(op, &ngx_atp_lua_roster_scan,
                       ngx_atp_fleet_key((char *) tag, NULL), 0, "V", cursor);

    return NGX_OK;
}
