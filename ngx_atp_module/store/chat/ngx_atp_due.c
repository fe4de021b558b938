
#include "store/chat/ngx_atp_due.h"
#include "store/ngx_atp_script.h"


ngx_atp_script(due, NGX_ATP_LUA_DUE);


void
ngx_atp_due_read(ngx_atp_op_t *op, ngx_uint_t partition)
{
    ngx_atp_script_run(op, &ngx_atp_lua_due, ngx_atp_due_key(partition), 0, "");
}


ngx_int_t
ngx_atp_due_listen(ngx_atp_redis_subscription_t *sub, ngx_pool_t *pool,
    ngx_uint_t partition)
{
    if (ngx_atp_text_copy(pool, &sub->channel, ngx_atp_due_key(partition))
        != NGX_OK)
    {
        return NGX_ERROR;
    }

    return ngx_atp_redis_subscribe(sub);
}
