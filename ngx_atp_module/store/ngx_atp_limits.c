
#include "store/ngx_atp_limits.h"
#include "store/ngx_atp_script.h"


ngx_atp_script(slots, NGX_ATP_LUA_SLOTS);
ngx_atp_script(budget_reserve, NGX_ATP_LUA_BUDGET_RESERVE);
ngx_atp_script(budget_renew, NGX_ATP_LUA_BUDGET_RENEW);
ngx_atp_script(budget_counters, NGX_ATP_LUA_BUDGET_COUNTERS);
ngx_atp_script(budget_forget, NGX_ATP_LUA_BUDGET_FORGET);
ngx_atp_script(permit, NGX_ATP_LUA_PERMIT);


void
ngx_atp_slots_change(ngx_atp_op_t *op, const ngx_atp_slot_change_t *change)
{
    ngx_atp_script_run(op, &ngx_atp_lua_slots, ngx_atp_fleet_key("slots", NULL),
                       0, "sIIIILLLL", change->action, change->turn,
                       change->chat, change->user, change->holder,
                       (int64_t) change->total, (int64_t) change->per_user,
                       (int64_t) change->queue, (int64_t) change->hold_time);
}


void
ngx_atp_budget_reserve(ngx_atp_op_t *op, const ngx_str_t *charge,
    ngx_msec_t hold_time)
{
    ngx_atp_script_run(op, &ngx_atp_lua_budget_reserve,
                       ngx_atp_fleet_key("budgets", NULL), 0, "VL", charge,
                       (int64_t) hold_time);
}


void
ngx_atp_budget_renew(const ngx_atp_id_t *attempt, ngx_msec_t hold_time,
    const ngx_str_t *charge)
{
    ngx_atp_script_run(NULL, &ngx_atp_lua_budget_renew,
                       ngx_atp_fleet_key("budgets", NULL), 0, "ILV", attempt,
                       (int64_t) hold_time, charge);
}


void
ngx_atp_budget_counters(ngx_atp_op_t *op, const ngx_str_t *charge,
    int64_t cursor)
{
    ngx_atp_script_run(op, &ngx_atp_lua_budget_counters,
                       ngx_atp_fleet_key("budgets", NULL),
                       NGX_ATP_SCRIPT_COMMAND, "VL", charge, cursor);
}


void
ngx_atp_budget_forget(ngx_atp_op_t *op, const ngx_atp_id_t *user,
    const ngx_str_t *budgets)
{
    u_char      *p, months[NGX_ATP_KEPT_MONTHS * sizeof("2000-01") + 1];
    ngx_tm_t     tm;
    ngx_uint_t   i, month;

    ngx_gmtime(ngx_time(), &tm);

    month = tm.ngx_tm_year * 12 + tm.ngx_tm_mon - 1;
    p = months;

    for (i = 0; i < NGX_ATP_KEPT_MONTHS; i++, month--) {
        p = ngx_sprintf(p, "%4ui-%02ui ", month / 12, month % 12 + 1);
    }

    *p = '\0';

    ngx_atp_script_run(op, &ngx_atp_lua_budget_forget,
                       ngx_atp_fleet_key("budgets", NULL),
                       NGX_ATP_SCRIPT_COMMAND, "IsV", user, months, budgets);
}


void
ngx_atp_permit_change(ngx_atp_op_t *op, const ngx_str_t *pool,
    const ngx_atp_id_t *call, ngx_int_t limit, ngx_msec_t hold_time)
{
    ngx_atp_script_run(op, &ngx_atp_lua_permit, ngx_atp_fleet_key("pool", pool),
                       0, "ILL", call, (int64_t) limit, (int64_t) hold_time);
}
