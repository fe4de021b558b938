
#include "store/ngx_atp_script.h"


static ngx_str_t *ngx_atp_key(const char *fmt, ...);


ngx_str_t *
ngx_atp_chat_key(const ngx_atp_id_t *chat)
{
    return ngx_atp_key("{c%ui}:%V", ngx_atp_id_partition(chat),
                       ngx_atp_id_str(chat));
}


ngx_str_t *
ngx_atp_tail_key(const ngx_atp_id_t *chat, const ngx_atp_id_t *token,
    ngx_uint_t commit)
{
    return ngx_atp_key("{c%ui}:%V:tail:%V%ui", ngx_atp_id_partition(chat),
                       ngx_atp_id_str(chat), ngx_atp_id_str(token), commit);
}


ngx_str_t *
ngx_atp_due_key(ngx_uint_t partition)
{
    return ngx_atp_key("{c%ui}:due", partition);
}


ngx_str_t *
ngx_atp_user_key(const ngx_atp_id_t *user)
{
    return ngx_atp_key("{%V}", ngx_atp_id_str(user));
}


ngx_str_t *
ngx_atp_fleet_key(const char *tag, const ngx_str_t *name)
{
    return name ? ngx_atp_key("{%s:%V}", tag, name) : ngx_atp_key("{%s}", tag);
}


static ngx_str_t *
ngx_atp_key(const char *fmt, ...)
{
    u_char            *p, *last;
    va_list            args;
    static u_char      bytes[1024];
    static ngx_str_t   key;

    last = bytes + sizeof(bytes);
    p = ngx_slprintf(bytes, last, "%V", &ngx_atp_store_conf->prefix);

    va_start(args, fmt);
    p = ngx_vslprintf(p, last, fmt, args);
    va_end(args);

    key.data = bytes;
    key.len = p - bytes;

    return &key;
}
