
#include "store/chat/ngx_atp_forks.h"
#include "codec/time/ngx_atp_time.h"
#include "store/ngx_atp_script.h"


ngx_atp_script(fork_source, NGX_ATP_LUA_FORK_SOURCE);
ngx_atp_script(fork_turn, NGX_ATP_LUA_FORK_TURN);
ngx_atp_script(chat_fork, NGX_ATP_LUA_CHAT_FORK);
ngx_atp_script(chat_lend, NGX_ATP_LUA_CHAT_LEND);


void
ngx_atp_fork_read_source(ngx_atp_op_t *op, const ngx_atp_id_t *user,
    const ngx_atp_id_t *source, const ngx_atp_id_t *turn)
{
    ngx_atp_script_run(op, &ngx_atp_lua_fork_source, ngx_atp_chat_key(source),
                       0, "III", user, source, turn);
}


void
ngx_atp_fork_begin(ngx_atp_op_t *op, const ngx_atp_fork_t *fork)
{
    ngx_atp_script_run(op, &ngx_atp_lua_chat_fork,
                       ngx_atp_chat_key(&fork->chat), NGX_ATP_SCRIPT_COMMAND,
                       "IIsV", &fork->user, &fork->id, "begin", &fork->files);
}


ngx_int_t
ngx_atp_fork_read_lenders(ngx_atp_op_t *op, ngx_array_t *lenders)
{
    ngx_uint_t         n;
    ngx_atp_lender_t  *lender;

    for (n = 0; n < op->nvalues; n += 2) {
        lender = ngx_array_push(lenders);

        if (lender == NULL
            || ngx_atp_id_parse(&lender->chat, "cht_", ngx_atp_op_value(op, n))
               != NGX_OK)
        {
            return NGX_ERROR;
        }

        lender->time = ngx_atp_op_number(op, n + 1);
    }

    return NGX_OK;
}


void
ngx_atp_fork_tell_lender(ngx_atp_op_t *op, const ngx_atp_id_t *lender,
    const ngx_atp_id_t *fork, int64_t time)
{
    ngx_atp_script_run(op, &ngx_atp_lua_chat_lend, ngx_atp_chat_key(lender),
                       NGX_ATP_SCRIPT_COMMAND, "IL", fork, time);
}


void
ngx_atp_fork_add_turns(ngx_atp_op_t *op, const ngx_atp_fork_t *fork,
    ngx_uint_t added, const ngx_str_t *lines)
{
    ngx_atp_script_run(op, &ngx_atp_lua_chat_fork,
                       ngx_atp_chat_key(&fork->chat), NGX_ATP_SCRIPT_COMMAND,
                       "IIsLV", &fork->user, &fork->id, "add", (int64_t) added,
                       lines);
}


void
ngx_atp_fork_finish(ngx_atp_op_t *op, const ngx_atp_fork_t *fork)
{
    ngx_atp_script_run(op, &ngx_atp_lua_chat_fork,
                       ngx_atp_chat_key(&fork->chat), NGX_ATP_SCRIPT_COMMAND,
                       "IIsVVLV", &fork->user, &fork->id, "finish",
                       &fork->files, &fork->history, ngx_atp_now(),
                       &fork->words);
}


void
ngx_atp_fork_abandon(const ngx_atp_fork_t *fork)
{
    ngx_atp_script_run(NULL, &ngx_atp_lua_chat_fork,
                       ngx_atp_chat_key(&fork->chat), NGX_ATP_REDIS_DURABLE,
                       "IIs", &fork->user, &fork->id, "abandon");
}


void
ngx_atp_fork_read_turn(ngx_atp_op_t *op, const ngx_atp_id_t *user,
    const ngx_atp_id_t *chat, int64_t number)
{
    ngx_atp_script_run(op, &ngx_atp_lua_fork_turn, ngx_atp_chat_key(chat), 0,
                       "IL", user, number);
}
