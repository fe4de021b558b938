
#include "team/ngx_atp_user.h"
#include "codec/ngx_atp_text.h"


static ngx_int_t ngx_atp_user_nest(ngx_pool_t *pool, ngx_str_t *outer,
    const ngx_str_t *inner);
static ngx_flag_t ngx_atp_user_printable(const ngx_str_t *text);


ngx_int_t
ngx_atp_user_derive(ngx_atp_user_t *user)
{
    return ngx_atp_id_derive(&user->id, "prj_", &user->realm, &user->name);
}


ngx_int_t
ngx_atp_user_act_for(ngx_atp_user_t *user, ngx_pool_t *pool,
    const ngx_str_t *name)
{
    user->backend = user->id;

    if (ngx_atp_user_nest(pool, &user->realm, &user->name) != NGX_OK
        || ngx_atp_user_nest(pool, &user->name, name) != NGX_OK)
    {
        return NGX_ERROR;
    }

    return ngx_atp_user_derive(user);
}


/* makes "outer" OUTER/INNER */

static ngx_int_t
ngx_atp_user_nest(ngx_pool_t *pool, ngx_str_t *outer, const ngx_str_t *inner)
{
    u_char  *p;

    p = ngx_pnalloc(pool, outer->len + 1 + inner->len);
    if (p == NULL) {
        return NGX_ERROR;
    }

    outer->len = ngx_sprintf(p, "%V/%V", outer, inner) - p;
    outer->data = p;

    return NGX_OK;
}


/* without a key, "key_id" is made of the user's own id */

ngx_flag_t
ngx_atp_user_by_key(const ngx_atp_user_t *user)
{
    ngx_atp_id_t  own;

    ngx_atp_id_numbered(&own, "key_", ngx_atp_id_ulid(&user->id), 0);

    return !ngx_atp_id_equal(&own, &user->key_id);
}


ngx_flag_t
ngx_atp_user_name_valid(const ngx_str_t *name)
{
    return name->len <= NGX_ATP_USER_MAX_NAME
           && ngx_atp_user_printable(name)
           && !ngx_atp_text_blank(name);
}


ngx_int_t
ngx_atp_user_join_groups(ngx_pool_t *pool, const ngx_str_t *list,
    ngx_str_t *groups)
{
    u_char     *p, *start;
    ngx_str_t   rest, group;

    if (list->len > NGX_ATP_USER_MAX_GROUPS || !ngx_atp_user_printable(list)) {
        return NGX_DECLINED;
    }

    start = ngx_pnalloc(pool, list->len + 1);
    if (start == NULL) {
        return NGX_ERROR;
    }

    p = start;
    rest = *list;

    while (ngx_atp_user_next_group(&rest, &group)) {

        if (p != start) {
            *p++ = ',';
        }

        p = ngx_cpymem(p, group.data, group.len);
    }

    groups->data = start;
    groups->len = p - start;

    return NGX_OK;
}


ngx_flag_t
ngx_atp_user_next_group(ngx_str_t *rest, ngx_str_t *group)
{
    u_char  *comma;

    while (rest->len && (rest->data[0] == ',' || rest->data[0] == ' ')) {
        rest->data++;
        rest->len--;
    }

    if (rest->len == 0) {
        return 0;
    }

    comma = ngx_strlchr(rest->data, rest->data + rest->len, ',');

    group->data = rest->data;
    group->len = comma ? (size_t) (comma - rest->data) : rest->len;

    rest->data += group->len;
    rest->len -= group->len;

    while (group->data[group->len - 1] == ' ') {
        group->len--;
    }

    return 1;
}


ngx_flag_t
ngx_atp_user_in(const ngx_atp_user_t *user, const ngx_array_t *groups)
{
    ngx_str_t  rest, group;

    if (groups == NULL) {
        return 1;
    }

    rest = user->groups;

    while (ngx_atp_user_next_group(&rest, &group)) {
        if (ngx_atp_text_listed(groups, &group)) {
            return 1;
        }
    }

    return 0;
}


static ngx_flag_t
ngx_atp_user_printable(const ngx_str_t *text)
{
    u_char  *p, *last;

    if (text->len == 0) {
        return 1;
    }

    if (!ngx_atp_text_valid(text)) {
        return 0;
    }

    last = text->data + text->len;

    for (p = text->data; p < last; p++) {

        /* C0, DEL, and C1, whose second byte valid text is sure to have */

        if (*p < 0x20 || *p == 0x7f || (*p == 0xc2 && p[1] < 0xa0)) {
            return 0;
        }
    }

    return 1;
}
