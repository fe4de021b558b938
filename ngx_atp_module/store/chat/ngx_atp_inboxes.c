
#include "store/chat/ngx_atp_inboxes.h"
#include "codec/time/ngx_atp_time.h"
#include "store/ngx_atp_script.h"


ngx_atp_script(inbox_check, NGX_ATP_LUA_INBOX_CHECK);
ngx_atp_script(inbox_push, NGX_ATP_LUA_INBOX_PUSH);
ngx_atp_script(inbox_find, NGX_ATP_LUA_INBOX_FIND);


void
ngx_atp_inbox_check(ngx_atp_op_t *op, const ngx_atp_id_t *user,
    const ngx_atp_id_t *chat, const ngx_str_t *request, ngx_flag_t with_terms)
{
    ngx_atp_script_run(op, &ngx_atp_lua_inbox_check, ngx_atp_chat_key(chat), 0,
                       "IVL", user, request, (int64_t) with_terms);
}


void
ngx_atp_inbox_check_surely(ngx_atp_op_t *op, const ngx_atp_id_t *user,
    const ngx_atp_id_t *chat, const ngx_str_t *request, ngx_flag_t with_terms)
{
    ngx_atp_script_run(op, &ngx_atp_lua_inbox_check, ngx_atp_chat_key(chat),
                       NGX_ATP_REDIS_DURABLE, "IVL", user, request,
                       (int64_t) with_terms);
}


void
ngx_atp_inbox_push(ngx_atp_op_t *op, const ngx_atp_letter_t *letter)
{
    ngx_atp_id_t  id;

    /* the id tells a resend from a second letter */

    if (ngx_atp_id_new(&id, "ltr_", ngx_atp_now()) != NGX_OK) {
        ngx_atp_script_runv(op, NULL, NULL, 0, NULL, 0);
        return;
    }

    ngx_atp_script_run(op, &ngx_atp_lua_inbox_push,
                       ngx_atp_chat_key(&letter->chat), NGX_ATP_SCRIPT_COMMAND,
                       "IIVVsVL", &letter->turn, &id, &letter->entry,
                       &letter->request,
                       letter->expires ? "expired" : "resolved", &letter->key,
                       (int64_t) letter->limit);
}


void
ngx_atp_inbox_find(ngx_atp_op_t *op, const ngx_atp_id_t *user,
    const ngx_atp_id_t *chat, const char *asks, const ngx_str_t *source)
{
    ngx_atp_script_run(op, &ngx_atp_lua_inbox_find, ngx_atp_chat_key(chat),
                       0, "IsV", user, asks, source);
}
