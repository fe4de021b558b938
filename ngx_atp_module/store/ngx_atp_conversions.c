
#include "store/ngx_atp_conversions.h"
#include "store/ngx_atp_script.h"


#define ngx_atp_conversions_run(op, chat, user, flags, types, ...)            \
    ngx_atp_script_run(op, &ngx_atp_lua_chat_files, ngx_atp_chat_key(chat),   \
                       flags, "Is" types, (const ngx_atp_id_t *) (user),      \
                       __VA_ARGS__)


ngx_atp_script(chat_files, NGX_ATP_LUA_CHAT_FILES);


void
ngx_atp_conversions_retry(ngx_atp_op_t *op, const ngx_atp_shelf_t *shelf,
    const ngx_atp_id_t *attachment, const ngx_str_t *key,
    const ngx_str_t *order)
{
    ngx_atp_conversions_run(op, &shelf->chat, &shelf->user,
                            NGX_ATP_SCRIPT_COMMAND, "IVV", "retry_conversion",
                            attachment, key, order);
}


void
ngx_atp_conversions_demand(ngx_atp_op_t *op, const ngx_atp_shelf_t *shelf,
    const ngx_str_t *file, const ngx_atp_id_t *key, const ngx_str_t *order)
{
    ngx_atp_conversions_run(op, &shelf->chat, &shelf->user,
                            NGX_ATP_SCRIPT_RESEND, "VIV", "demand_text", file,
                            key, order);
}


void
ngx_atp_conversions_claim(ngx_atp_op_t *op, const ngx_atp_id_t *chat,
    const ngx_atp_id_t *attachment, ngx_msec_t lease_time)
{
    ngx_atp_conversions_run(op, chat, NULL, 0, "IL", "claim_conversion",
                            attachment, (int64_t) lease_time);
}


void
ngx_atp_conversions_renew(const ngx_atp_id_t *chat,
    const ngx_atp_id_t *attachment, ngx_msec_t lease_time)
{
    ngx_atp_conversions_run(NULL, chat, NULL, 0, "IL", "renew_conversion",
                            attachment, (int64_t) lease_time);
}


void
ngx_atp_conversions_defer(const ngx_atp_id_t *chat,
    const ngx_atp_id_t *attachment, ngx_msec_t delay, ngx_uint_t failures)
{
    ngx_atp_conversions_run(NULL, chat, NULL, 0, "ILL", "defer_conversion",
                            attachment, (int64_t) delay, (int64_t) failures);
}


void
ngx_atp_conversions_end(const ngx_atp_id_t *chat,
    const ngx_atp_id_t *attachment, const ngx_str_t *file, const char *code,
    ngx_flag_t retryable)
{
    ngx_atp_conversions_run(NULL, chat, NULL, NGX_ATP_REDIS_DURABLE, "IVsL",
                            "end_conversion", attachment, file, code,
                            (int64_t) retryable);
}
