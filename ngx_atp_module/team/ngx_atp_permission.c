
#include "team/ngx_atp_permission.h"
#include "team/ngx_atp_user_team.h"


#define NGX_ATP_MAX_PERMISSIONS  256

#define ngx_atp_permission_joins(c)                                           \
    ((c) == '_' || (c) == '-' || (c) == '.' || (c) == ' ')


static const ngx_atp_json_t *ngx_atp_permission_find(
    const ngx_atp_json_t *permissions, const char *prefix,
    const ngx_str_t *name);
static ngx_flag_t ngx_atp_permission_alike(ngx_str_t one, ngx_str_t two);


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


/* "sendInvoice" must not leave "send_invoice" unguarded, nor open it */

static const ngx_atp_json_t *
ngx_atp_permission_find(const ngx_atp_json_t *permissions, const char *prefix,
    const ngx_str_t *name)
{
    size_t           skip;
    ngx_str_t        named;
    ngx_atp_json_t  *rule, *alike;

    skip = ngx_strlen(prefix);
    alike = NULL;

    ngx_atp_json_each(rule, permissions) {
        if (rule->key.len < skip
            || ngx_strncasecmp(rule->key.data, (u_char *) prefix, skip) != 0)
        {
            continue;
        }

        named.data = rule->key.data + skip;
        named.len = rule->key.len - skip;

        if (named.len == name->len
            && ngx_strncasecmp(named.data, name->data, name->len) == 0)
        {
            return rule;
        }

        if (!ngx_atp_text_is(ngx_atp_json_text(rule, NULL), "allow")
            && ngx_atp_permission_alike(named, *name))
        {
            alike = rule;
        }
    }

    return alike;
}


/* whether they differ only in case and in how words are joined */

static ngx_flag_t
ngx_atp_permission_alike(ngx_str_t one, ngx_str_t two)
{
    size_t  i, n;

    for (i = 0, n = 0; /* void */ ; i++, n++) {

        while (i < one.len && ngx_atp_permission_joins(one.data[i])) {
            i++;
        }

        while (n < two.len && ngx_atp_permission_joins(two.data[n])) {
            n++;
        }

        if (i == one.len || n == two.len) {
            return i == one.len && n == two.len;
        }

        if (ngx_tolower(one.data[i]) != ngx_tolower(two.data[n])) {
            return 0;
        }
    }
}
