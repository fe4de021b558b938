
#include "store/chat/ngx_atp_log.h"
#include "store/ngx_atp_script.h"


ngx_atp_script(log_read, NGX_ATP_LUA_LOG_READ);
ngx_atp_script(log_heads, NGX_ATP_LUA_LOG_HEADS);
ngx_atp_script(log_confirm, NGX_ATP_LUA_LOG_CONFIRM);


void
ngx_atp_log_read(ngx_atp_op_t *op, const ngx_atp_id_t *user,
    const ngx_atp_id_t *chat, int64_t after, int64_t last, size_t size)
{
    ngx_atp_script_run(op, &ngx_atp_lua_log_read, ngx_atp_chat_key(chat), 0,
                       last ? "ILLL" : "ILL", user, after, (int64_t) size,
                       last);
}


void
ngx_atp_log_read_surely(ngx_atp_op_t *op, const ngx_atp_id_t *user,
    const ngx_atp_id_t *chat, int64_t after, size_t size)
{
    ngx_atp_script_run(op, &ngx_atp_lua_log_read, ngx_atp_chat_key(chat),
                       NGX_ATP_REDIS_DURABLE, "ILL", user, after,
                       (int64_t) size);
}


void
ngx_atp_log_heads(ngx_atp_op_t *op, const ngx_atp_id_t *user,
    const ngx_atp_id_t *chat, const ngx_atp_log_query_t *query)
{
    ngx_atp_script_run(op, &ngx_atp_lua_log_heads, ngx_atp_chat_key(chat), 0,
                       "IVVVLLLLLL", user, &query->keys, &query->types,
                       &query->unwanted_types, query->before, query->turn,
                       query->count, query->from, query->until,
                       (int64_t) query->distinct);
}


void
ngx_atp_log_confirm(const ngx_atp_id_t *chat, int64_t seq)
{
    ngx_atp_script_run(NULL, &ngx_atp_lua_log_confirm, ngx_atp_chat_key(chat),
                       0, "L", seq);
}
