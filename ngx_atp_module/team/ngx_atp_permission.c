
#include "team/ngx_atp_permission.h"
#include "team/ngx_atp_user_team.h"


#define NGX_ATP_MAX_PERMISSIONS  256


static const ngx_atp_json_t *ngx_atp_permission_find(
    const ngx_atp_json_t *permissions, const char *prefix,
    const ngx_str_t *name);


ngx_flag_t
ngx_atp_permissions_valid(const ngx_atp_json_t *permissions)
{
    ngx_str_t       *word;
    ngx_atp_json_t  *rule;

    if (permissions && permissions->count > NGX_ATP_MAX_PERMISSIONS) {
        return 0;
    }

    ngx_atp_json_each(rule, permissions) {
        word = ngx_atp_json_text(rule, NULL);

        if (!ngx_atp_text_is(word, "allow") && !ngx_atp_text_is(word, "ask")
            && !ngx_atp_text_is(word, "deny"))
        {
            return 0;
        }
    }

    return 1;
}


ngx_atp_permission_e
ngx_atp_permission_of(const ngx_atp_json_t *permissions,
    const ngx_atp_tool_t *tool)
{
    const ngx_atp_json_t  *rule;

    rule = ngx_atp_permission_find(permissions, "", &tool->title);

    if (rule == NULL && tool->source) {
        rule = ngx_atp_permission_find(permissions, NGX_ATP_SOURCE_PREFIX,
                                       &tool->source->name);
    }

    if (rule == NULL) {
        rule = ngx_atp_json_get(permissions, "*");
    }

    if (rule == NULL || ngx_atp_text_is(ngx_atp_json_text(rule, NULL), "allow"))
    {
        return NGX_ATP_PERMISSION_ALLOW;
    }

    /* version 0.1.0 stored any value, so one that is not understood denies */

    return ngx_atp_text_is(ngx_atp_json_text(rule, NULL), "ask")
           ? NGX_ATP_PERMISSION_ASK : NGX_ATP_PERMISSION_DENY;
}


/* case is ignored, since "Write" must not leave "write" unguarded */

static const ngx_atp_json_t *
ngx_atp_permission_find(const ngx_atp_json_t *permissions, const char *prefix,
    const ngx_str_t *name)
{
    size_t           skip;
    ngx_atp_json_t  *rule;

    skip = ngx_strlen(prefix);

    ngx_atp_json_each(rule, permissions) {
        if (rule->key.len == skip + name->len
            && ngx_strncasecmp(rule->key.data, (u_char *) prefix, skip) == 0
            && ngx_strncasecmp(rule->key.data + skip, name->data, name->len)
               == 0)
        {
            return rule;
        }
    }

    return NULL;
}
