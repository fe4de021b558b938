
#include "store/chat/ngx_atp_chats.h"
#include "codec/time/ngx_atp_time.h"
#include "store/log/ngx_atp_feed.h"
#include "store/ngx_atp_script.h"


ngx_atp_script(chat_create, NGX_ATP_LUA_CHAT_CREATE);
ngx_atp_script(chat_read, NGX_ATP_LUA_CHAT_READ);
ngx_atp_script(chat_rename, NGX_ATP_LUA_CHAT_RENAME);
ngx_atp_script(chat_settle, NGX_ATP_LUA_CHAT_SETTLE);
ngx_atp_script(chat_delete, NGX_ATP_LUA_CHAT_DELETE);
ngx_atp_script(turn_list, NGX_ATP_LUA_TURN_LIST);
ngx_atp_script(turn_page, NGX_ATP_LUA_TURN_PAGE);


ngx_int_t
ngx_atp_chat_new_id(ngx_atp_id_t *id)
{
    if (ngx_atp_id_new(id, "cht_", ngx_atp_now()) != NGX_OK) {
        return NGX_ERROR;
    }

    ngx_atp_id_set_partition(id, ngx_random() % NGX_ATP_PARTITIONS);

    return NGX_OK;
}


void
ngx_atp_chat_create(ngx_atp_op_t *op, const ngx_atp_id_t *user,
    const ngx_atp_chat_t *chat, time_t ttl)
{
    ngx_atp_script_run(op, &ngx_atp_lua_chat_create,
                       ngx_atp_chat_key(&chat->id), NGX_ATP_SCRIPT_COMMAND,
                       "IIIVVLL", user, &chat->workspace, &chat->team,
                       &chat->home, &chat->title, chat->created, (int64_t) ttl);
}


void
ngx_atp_chat_create_temporary(ngx_atp_op_t *op, const ngx_atp_id_t *user,
    const ngx_atp_chat_t *chat, time_t ttl)
{
    ngx_atp_script_run(op, &ngx_atp_lua_chat_create,
                       ngx_atp_chat_key(&chat->id), NGX_ATP_SCRIPT_COMMAND,
                       "IIIVVLLs", user, &chat->workspace, &chat->team,
                       &chat->home, &chat->title, chat->created, (int64_t) ttl,
                       "temporary");
}


void
ngx_atp_chat_reassign(ngx_atp_op_t *op, const ngx_atp_id_t *user,
    const ngx_atp_chat_t *chat)
{
    ngx_atp_script_run(op, &ngx_atp_lua_chat_create,
                       ngx_atp_chat_key(&chat->id), NGX_ATP_SCRIPT_COMMAND,
                       "IIIVssss", user, &chat->workspace, &chat->team,
                       &chat->home, "", "", "", "reassign");
}


void
ngx_atp_chat_read(ngx_atp_op_t *op, const ngx_atp_id_t *user,
    const ngx_atp_id_t *chat)
{
    ngx_atp_script_run(op, &ngx_atp_lua_chat_read, ngx_atp_chat_key(chat), 0,
                       "I", user);
}


ngx_int_t
ngx_atp_chat_take(ngx_atp_op_t *op, ngx_pool_t *pool, ngx_atp_chat_t *chat)
{
    ngx_str_t  home;

    if (ngx_atp_id_parse(&chat->workspace, "wsp_", ngx_atp_op_value(op, 0))
        != NGX_OK
        || ngx_atp_chat_read_team(ngx_atp_op_value(op, 1), &chat->team, &home)
           != NGX_OK
        || ngx_atp_text_copy(pool, &chat->home, &home) != NGX_OK)
    {
        return NGX_ERROR;
    }

    chat->created = ngx_atp_op_number(op, 3);
    chat->updated = ngx_atp_op_number(op, 4);
    chat->running = ngx_atp_op_text(op, 5).len != 0;
    chat->scheduled = ngx_atp_op_number(op, 6) != 0;
    chat->activity = (ngx_atp_activity_e) ngx_atp_op_number(op, 7);

    return ngx_atp_text_copy(pool, &chat->title, ngx_atp_op_value(op, 2));
}


ngx_int_t
ngx_atp_chat_read_team(const ngx_str_t *value, ngx_atp_id_t *team,
    ngx_str_t *home)
{
    u_char     *space;
    ngx_str_t   id;

    id = *value;
    ngx_str_set(home, "");

    space = id.len ? ngx_strlchr(id.data, id.data + id.len, ' ') : NULL;

    if (space) {
        id.len = space - id.data;

        home->data = space + 1;
        home->len = value->len - id.len - 1;
    }

    return ngx_atp_id_parse(team, "team_", &id);
}


void
ngx_atp_chat_rename(ngx_atp_op_t *op, const ngx_atp_id_t *user,
    const ngx_atp_chat_t *chat)
{
    ngx_atp_script_run(op, &ngx_atp_lua_chat_rename,
                       ngx_atp_chat_key(&chat->id), NGX_ATP_SCRIPT_COMMAND,
                       "IVL", user, &chat->title, chat->updated);
}


void
ngx_atp_chat_settle(const ngx_atp_id_t *user, const ngx_atp_id_t *chat,
    const ngx_str_t *home)
{
    ngx_atp_script_run(NULL, &ngx_atp_lua_chat_settle, ngx_atp_chat_key(chat),
                       0, "IV", user, home);
}


void
ngx_atp_chat_delete(ngx_atp_op_t *op, const ngx_atp_id_t *user,
    const ngx_atp_id_t *chat, const char *why)
{
    ngx_atp_script_run(op, &ngx_atp_lua_chat_delete, ngx_atp_chat_key(chat),
                       NGX_ATP_SCRIPT_COMMAND, "Is", user, why);
}


void
ngx_atp_chat_expire(ngx_atp_op_t *op, const ngx_atp_id_t *chat,
    time_t shortest_ttl)
{
    ngx_atp_script_run(op, &ngx_atp_lua_chat_delete, ngx_atp_chat_key(chat), 0,
                       "ssL", "", "expired", (int64_t) shortest_ttl);
}


void
ngx_atp_turns_list(ngx_atp_op_t *op, const ngx_atp_id_t *user,
    const ngx_atp_id_t *chat, const ngx_atp_turn_filter_t *filter)
{
    ngx_atp_script_run(op, &ngx_atp_lua_turn_list, ngx_atp_chat_key(chat), 0,
                       "IIVVLLLL", user, filter->id, filter->status,
                       filter->model, filter->from, filter->to, filter->skip,
                       filter->count);
}


void
ngx_atp_turns_page(ngx_atp_op_t *op, const ngx_atp_id_t *user,
    const ngx_atp_id_t *chat, int64_t top, int64_t count, ngx_flag_t current)
{
    ngx_atp_feed_before_read(chat);

    ngx_atp_script_run(op, &ngx_atp_lua_turn_page, ngx_atp_chat_key(chat), 0,
                       "ILLL", user, top, count, (int64_t) current);
}
