
#include "store/ngx_atp_users.h"
#include "store/ngx_atp_script.h"


ngx_atp_script(user_enter, NGX_ATP_LUA_USER_ENTER);
ngx_atp_script(user_standing, NGX_ATP_LUA_USER_STANDING);
ngx_atp_script(user_usage, NGX_ATP_LUA_USER_USAGE);
ngx_atp_script(user_request, NGX_ATP_LUA_USER_REQUEST);
ngx_atp_script(user_chats, NGX_ATP_LUA_USER_CHATS);
ngx_atp_script(document_read, NGX_ATP_LUA_DOCUMENT_READ);
ngx_atp_script(document_list, NGX_ATP_LUA_DOCUMENT_LIST);
ngx_atp_script(document_write, NGX_ATP_LUA_DOCUMENT_WRITE);


void
ngx_atp_user_enter(ngx_atp_op_t *op, const ngx_atp_id_t *user)
{
    ngx_atp_script_run(op, &ngx_atp_lua_user_enter, ngx_atp_user_key(user),
                       NGX_ATP_SCRIPT_RESEND, "");
}


void
ngx_atp_user_standing(ngx_atp_op_t *op, const ngx_atp_id_t *user,
    const char *change)
{
    ngx_atp_script_run(op, &ngx_atp_lua_user_standing, ngx_atp_user_key(user),
                       NGX_ATP_SCRIPT_COMMAND, "s", change);
}


void
ngx_atp_user_note_request(ngx_atp_op_t *op, const ngx_atp_id_t *user,
    const ngx_atp_id_t *digest, const ngx_atp_id_t *id, ngx_flag_t repeats)
{
    ngx_atp_script_run(op, &ngx_atp_lua_user_request, ngx_atp_user_key(user),
                       NGX_ATP_SCRIPT_COMMAND, "IIs", digest, id,
                       repeats ? "1" : "0");
}


void
ngx_atp_user_forget_request(const ngx_atp_id_t *user,
    const ngx_atp_id_t *digest, const ngx_atp_id_t *id)
{
    ngx_atp_script_run(NULL, &ngx_atp_lua_user_request, ngx_atp_user_key(user),
                       0, "IIs", digest, id, "no more");
}


void
ngx_atp_user_usage(ngx_atp_op_t *op, const ngx_atp_id_t *user, int64_t from,
    int64_t to, const ngx_str_t *key)
{
    ngx_atp_script_run(op, &ngx_atp_lua_user_usage, ngx_atp_user_key(user), 0,
                       "LLV", from, to, key);
}


void
ngx_atp_document_read(ngx_atp_op_t *op, const ngx_atp_id_t *user,
    const char *kind, const ngx_str_t *id)
{
    ngx_atp_script_run(op, &ngx_atp_lua_document_read, ngx_atp_user_key(user),
                       0, "sV", kind, id);
}


void
ngx_atp_document_ids(ngx_atp_op_t *op, const ngx_atp_id_t *user,
    const char *kind)
{
    ngx_atp_script_run(op, &ngx_atp_lua_document_list, ngx_atp_user_key(user),
                       0, "ss", kind, "ids");
}


void
ngx_atp_document_page(ngx_atp_op_t *op, const ngx_atp_id_t *user,
    const char *kind, const ngx_atp_id_t *after)
{
    ngx_atp_script_run(op, &ngx_atp_lua_document_list, ngx_atp_user_key(user),
                       0, "ssI", kind, "page", after);
}


void
ngx_atp_document_write(ngx_atp_op_t *op, const ngx_atp_id_t *user,
    const char *kind, const ngx_str_t *id, const ngx_str_t *seen,
    const ngx_str_t *text)
{
    static ngx_str_t  anything = ngx_string("*");

    ngx_atp_script_run(op, &ngx_atp_lua_document_write, ngx_atp_user_key(user),
                       NGX_ATP_SCRIPT_COMMAND, "sVVVL", kind, id,
                       seen ? seen : &anything, text,
                       (int64_t) NGX_ATP_MAX_DOCUMENTS);
}


void
ngx_atp_document_write_within(ngx_atp_op_t *op, const ngx_atp_id_t *user,
    const char *kind, const ngx_str_t *id, const ngx_str_t *seen,
    const ngx_str_t *text, off_t storage)
{
    ngx_atp_script_run(op, &ngx_atp_lua_document_write, ngx_atp_user_key(user),
                       NGX_ATP_SCRIPT_COMMAND, "sVVVLL", kind, id, seen, text,
                       (int64_t) NGX_ATP_MAX_DOCUMENTS, (int64_t) storage);
}


void
ngx_atp_index_add(ngx_atp_op_t *op, const ngx_atp_id_t *user,
    const ngx_atp_id_t *workspace, const ngx_atp_id_t *chat,
    const ngx_atp_id_t *team)
{
    ngx_atp_script_run(op, &ngx_atp_lua_user_chats, ngx_atp_user_key(user),
                       NGX_ATP_SCRIPT_COMMAND, "sIILI", "add", workspace, chat,
                       (int64_t) NGX_ATP_MAX_CHATS, team);
}


void
ngx_atp_index_add_temporary(ngx_atp_op_t *op, const ngx_atp_id_t *user,
    const ngx_atp_id_t *workspace, const ngx_atp_id_t *chat,
    const ngx_atp_id_t *team)
{
    ngx_atp_script_run(op, &ngx_atp_lua_user_chats, ngx_atp_user_key(user),
                       NGX_ATP_SCRIPT_COMMAND, "sIILI", "add temporary",
                       workspace, chat, (int64_t) NGX_ATP_MAX_CHATS, team);
}


void
ngx_atp_index_list_any(ngx_atp_op_t *op, const ngx_atp_id_t *user,
    const ngx_atp_id_t *workspace, ngx_uint_t count)
{
    ngx_atp_script_run(op, &ngx_atp_lua_user_chats, ngx_atp_user_key(user), 0,
                       "sIsL", "list any", workspace, "", (int64_t) count);
}


void
ngx_atp_index_find(ngx_atp_op_t *op, const ngx_atp_id_t *user,
    const ngx_atp_id_t *workspace, const ngx_atp_id_t *chat)
{
    ngx_atp_script_run(op, &ngx_atp_lua_user_chats, ngx_atp_user_key(user), 0,
                       "sII", "find", workspace, chat);
}


void
ngx_atp_index_drop(ngx_atp_op_t *op, const ngx_atp_id_t *user,
    const ngx_atp_id_t *workspace, const ngx_atp_id_t *chat)
{
    ngx_atp_script_run(op, &ngx_atp_lua_user_chats, ngx_atp_user_key(user),
                       NGX_ATP_SCRIPT_COMMAND, "sII", "drop", workspace, chat);
}


void
ngx_atp_index_list(ngx_atp_op_t *op, const ngx_atp_id_t *user,
    const ngx_atp_id_t *workspace, const ngx_atp_id_t *before, ngx_uint_t count)
{
    ngx_atp_script_run(op, &ngx_atp_lua_user_chats, ngx_atp_user_key(user), 0,
                       "sIIL", "list", workspace, before, (int64_t) count);
}
