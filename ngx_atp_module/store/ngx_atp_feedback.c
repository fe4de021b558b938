
#include "store/ngx_atp_feedback.h"
#include "store/ngx_atp_script.h"


ngx_atp_script(turn_feedback, NGX_ATP_LUA_TURN_FEEDBACK);


void
ngx_atp_feedback_write(ngx_atp_op_t *op, const ngx_atp_id_t *user,
    const ngx_atp_id_t *chat, const ngx_atp_id_t *turn,
    const ngx_str_t *feedback)
{
    ngx_atp_script_run(op, &ngx_atp_lua_turn_feedback, ngx_atp_chat_key(chat),
                       NGX_ATP_SCRIPT_COMMAND, "IIV", user, turn, feedback);
}
