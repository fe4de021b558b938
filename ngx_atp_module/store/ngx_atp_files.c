
#include "store/ngx_atp_files.h"
#include "codec/time/ngx_atp_time.h"
#include "store/ngx_atp_script.h"


/* each script's first argument is what its key does not say */

#define ngx_atp_shelf_run(op, shelf, flags, types, ...)                       \
    ngx_atp_script_run(op,                                                    \
        (shelf)->chat.len ? &ngx_atp_lua_chat_files                           \
                          : &ngx_atp_lua_workspace_files,                     \
        (shelf)->chat.len ? ngx_atp_chat_key(&(shelf)->chat)                  \
                          : ngx_atp_user_key(&(shelf)->user),                 \
        flags, "Is" types,                                                    \
        (shelf)->chat.len ? &(shelf)->user : &(shelf)->workspace, __VA_ARGS__)


ngx_atp_script(chat_files, NGX_ATP_LUA_CHAT_FILES);
ngx_atp_script(workspace_files, NGX_ATP_LUA_WORKSPACE_FILES);


void
ngx_atp_file_write(ngx_atp_op_t *op, const ngx_atp_shelf_t *shelf,
    const ngx_atp_piece_t *piece)
{
    ngx_str_t        *record;
    const ngx_str_t  *bytes;

    bytes = piece->reference.len ? NULL : &piece->bytes;

    if (piece->name.len == 0) {
        ngx_atp_shelf_run(op, shelf, NGX_ATP_SCRIPT_RESEND, "IsssLVLV", "write",
                          &piece->id, "", "", "", (int64_t) piece->offset,
                          bytes, (int64_t) piece->room, &piece->reference);
        return;
    }

    record = ngx_atp_json_format(op->pool, "{'id':%Q,'size':%L,'time':%L%V}",
                                 ngx_atp_id_str(&piece->id),
                                 (int64_t) (piece->offset + piece->bytes.len),
                                 ngx_atp_now(), &piece->members);
    if (record == NULL) {
        ngx_atp_script_runv(op, NULL, NULL, 0, NULL, 0);
        return;
    }

    ngx_atp_shelf_run(op, shelf, NGX_ATP_SCRIPT_COMMAND, "IVsVLVLV", "write",
                      &piece->id, &piece->name, piece->mode, record,
                      (int64_t) piece->offset, bytes, (int64_t) piece->room,
                      &piece->reference);
}


void
ngx_atp_file_read(ngx_atp_op_t *op, const ngx_atp_shelf_t *shelf,
    const ngx_str_t *id, off_t offset)
{
    ngx_atp_shelf_run(op, shelf, NGX_ATP_SCRIPT_RESEND, "VL", "read", id,
                      (int64_t) offset);
}


void
ngx_atp_file_exists(ngx_atp_op_t *op, const ngx_atp_shelf_t *shelf,
    const ngx_str_t *id)
{
    ngx_atp_shelf_run(op, shelf, NGX_ATP_SCRIPT_RESEND, "V", "exists", id);
}


void
ngx_atp_file_find(ngx_atp_op_t *op, const ngx_atp_shelf_t *shelf,
    const ngx_str_t *name, ngx_flag_t with_piece)
{
    ngx_atp_shelf_run(op, shelf, NGX_ATP_SCRIPT_RESEND, "VL", "find", name,
                      (int64_t) with_piece);
}


void
ngx_atp_file_list(ngx_atp_op_t *op, const ngx_atp_shelf_t *shelf,
    const ngx_str_t *prefix)
{
    ngx_atp_shelf_run(op, shelf, NGX_ATP_SCRIPT_RESEND, "V", "list", prefix);
}


void
ngx_atp_file_list_standing(ngx_atp_op_t *op, const ngx_atp_shelf_t *shelf)
{
    ngx_atp_shelf_run(op, shelf, NGX_ATP_SCRIPT_RESEND, "", "list_standing");
}


void
ngx_atp_file_remove(ngx_atp_op_t *op, const ngx_atp_shelf_t *shelf,
    const ngx_str_t *name, ngx_flag_t recursive)
{
    /* sent again, it would call the file that it has just removed missing */

    ngx_atp_shelf_run(op, shelf, NGX_ATP_REDIS_DURABLE, "VL", "remove", name,
                      (int64_t) recursive);
}


void
ngx_atp_file_reserve(ngx_atp_op_t *op, const ngx_atp_shelf_t *shelf)
{
    ngx_atp_script_run(op, &ngx_atp_lua_chat_files,
                       ngx_atp_chat_key(&shelf->chat), NGX_ATP_SCRIPT_COMMAND,
                       "Is", &shelf->user, "reserve");
}


void
ngx_atp_file_keeper(const ngx_atp_json_t *record, ngx_atp_id_t *chat)
{
    ngx_atp_id_t  lender;

    if (ngx_atp_id_parse(&lender, "cht_", ngx_atp_json_text(record, "chat"))
        == NGX_OK)
    {
        *chat = lender;
    }
}


void
ngx_atp_file_describe(ngx_atp_op_t *op, const ngx_atp_shelf_t *shelf,
    const ngx_str_t *names)
{
    ngx_atp_shelf_run(op, shelf, NGX_ATP_SCRIPT_RESEND, "V", "describe", names);
}


void
ngx_atp_file_attach(const ngx_atp_shelf_t *shelf, const ngx_str_t *names,
    const ngx_atp_id_t *turn)
{
    ngx_atp_shelf_run(NULL, shelf, 0, "VI", "attach", names, turn);
}


void
ngx_atp_file_abandon(const ngx_atp_shelf_t *shelf, const ngx_atp_id_t *id)
{
    ngx_atp_shelf_run(NULL, shelf, NGX_ATP_REDIS_DURABLE, "I", "abandon", id);
}


void
ngx_atp_file_tidy(ngx_atp_op_t *op, const ngx_atp_id_t *chat)
{
    ngx_atp_script_run(op, &ngx_atp_lua_chat_files, ngx_atp_chat_key(chat), 0,
                       "ss", "", "tidy");
}
