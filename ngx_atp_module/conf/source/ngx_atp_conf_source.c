
/*
 * atp_mcp and atp_package_pool.
 */


#include "conf/ngx_atp_conf_directives.h"
#include "conf/ngx_atp_conf_value.h"


static char *ngx_atp_conf_source(ngx_conf_t *cf, ngx_command_t *cmd,
    ngx_flag_t package_pool);
static char *ngx_atp_conf_max_calls(ngx_conf_t *cf, ngx_command_t *cmd,
    void *conf);
static char *ngx_atp_conf_user_setting(ngx_conf_t *cf, ngx_command_t *cmd,
    void *conf);
static char *ngx_atp_conf_setting_params(ngx_conf_t *cf,
    ngx_atp_source_t *source, ngx_atp_user_setting_t *setting);
static char *ngx_atp_conf_setting_secret(ngx_conf_t *cf,
    ngx_atp_user_setting_t *setting, ngx_str_t *value);
static ngx_flag_t ngx_atp_conf_names_credential(ngx_str_t *text);
static u_char *ngx_atp_conf_past_word(u_char *p, u_char *last, char *word);
static char *ngx_atp_conf_source_finish(ngx_conf_t *cf, ngx_command_t *cmd,
    void *conf);
static char *ngx_atp_conf_among_tools(ngx_conf_t *cf, ngx_atp_source_t *source,
    ngx_array_t *names);


static ngx_command_t  ngx_atp_source_commands[] = {

    { ngx_string("tools"),
      NGX_CONF_1MORE,
      ngx_atp_conf_list_slot,
      0,
      offsetof(ngx_atp_source_t, tools),
      NULL },

    { ngx_string("idempotent"),
      NGX_CONF_1MORE,
      ngx_atp_conf_list_slot,
      0,
      offsetof(ngx_atp_source_t, idempotent),
      NULL },

    { ngx_string("approve"),
      NGX_CONF_1MORE,
      ngx_atp_conf_list_slot,
      0,
      offsetof(ngx_atp_source_t, approve),
      NULL },

    { ngx_string("groups"),
      NGX_CONF_1MORE,
      ngx_atp_conf_list_slot,
      0,
      offsetof(ngx_atp_source_t, groups),
      NULL },

    { ngx_string("timeout"),
      NGX_CONF_TAKE1,
      ngx_atp_conf_time_slot,
      0,
      offsetof(ngx_atp_source_t, timeout),
      NULL },

    { ngx_string("check_interval"),
      NGX_CONF_TAKE1,
      ngx_atp_conf_time_slot,
      0,
      offsetof(ngx_atp_source_t, check_interval),
      NULL },

    { ngx_string("user_setting"),
      NGX_CONF_1MORE,
      ngx_atp_conf_user_setting,
      0,
      0,
      NULL },

    { ngx_string("oauth"),
      NGX_CONF_NOARGS|NGX_CONF_TAKE1234|NGX_CONF_TAKE5,
      ngx_atp_conf_oauth,
      0,
      0,
      NULL },

    { ngx_string("max_calls"),
      NGX_CONF_TAKE1,
      ngx_atp_conf_max_calls,
      0,
      offsetof(ngx_atp_source_t, max_calls),
      NULL },

      ngx_null_command
};


char *
ngx_atp_conf_mcp(ngx_conf_t *cf, ngx_command_t *cmd, void *conf)
{
    return ngx_atp_conf_source(cf, cmd, 0);
}


char *
ngx_atp_conf_package_pool(ngx_conf_t *cf, ngx_command_t *cmd, void *conf)
{
    return ngx_atp_conf_source(cf, cmd, 1);
}


static char *
ngx_atp_conf_source(ngx_conf_t *cf, ngx_command_t *cmd, ngx_flag_t package_pool)
{
    ngx_atp_source_t      *source;
    ngx_atp_conf_table_t   tables[3] = { { ngx_atp_source_commands, NULL } };

    source = ngx_atp_conf_declare(cf, &ngx_atp_conf_main(cf)->sources,
                                  sizeof(ngx_atp_source_t));
    if (source == NULL) {
        return NGX_CONF_ERROR;
    }

    source->package_pool = package_pool;
    source->timeout = NGX_CONF_UNSET_MSEC;
    source->check_interval = NGX_CONF_UNSET_MSEC;
    source->max_calls = NGX_CONF_UNSET;

    tables[0].conf = source;
    ngx_atp_conf_endpoint_table(&tables[1], &source->endpoint);

    return ngx_atp_conf_block(cf, tables, ngx_atp_conf_source_finish, cmd);
}


static char *
ngx_atp_conf_max_calls(ngx_conf_t *cf, ngx_command_t *cmd, void *conf)
{
    ngx_atp_source_t  *source = conf;

    return source->package_pool ? ngx_atp_conf_number_slot(cf, cmd, conf)
                                : "is allowed only in atp_package_pool";
}


static char *
ngx_atp_conf_user_setting(ngx_conf_t *cf, ngx_command_t *cmd, void *conf)
{
    ngx_atp_source_t  *source = conf;

    char                    *rv;
    ngx_atp_user_setting_t  *setting, *other;

    setting = ngx_atp_conf_push(cf, &source->settings,
                                sizeof(ngx_atp_user_setting_t));
    if (setting == NULL) {
        return NGX_CONF_ERROR;
    }

    setting->name = *ngx_atp_conf_arg(cf, 1);

    if (ngx_atp_conf_name(cf, &setting->name) != NGX_CONF_OK) {
        return NGX_CONF_ERROR;
    }

    for (other = source->settings->elts; other < setting; other++) {
        if (ngx_atp_text_equal(&other->name, &setting->name)) {
            return ngx_atp_conf_duplicate(cf, &setting->name);
        }
    }

    rv = ngx_atp_conf_setting_params(cf, source, setting);
    if (rv != NGX_CONF_OK) {
        return rv;
    }

    if (setting->label.data == NULL) {
        setting->label = setting->name;
    }

    return ngx_atp_conf_defer(cf, NGX_ATP_STAGE_CHECKS,
                              ngx_atp_conf_need_secret, cmd, NULL);
}


static char *
ngx_atp_conf_setting_params(ngx_conf_t *cf, ngx_atp_source_t *source,
    ngx_atp_user_setting_t *setting)
{
    ngx_str_t             tools, secret;
    ngx_atp_conf_param_t  params[] = {
        { "header", &setting->header }, { "prefix", &setting->prefix },
        { "label", &setting->label }, { "tools", &tools },
        { "secret", &secret }, { NULL, NULL }
    };

    if (ngx_atp_conf_params(cf, 2, params) != NGX_CONF_OK
        || ngx_atp_conf_setting_secret(cf, setting, &secret) != NGX_CONF_OK)
    {
        return NGX_CONF_ERROR;
    }

    if (source->package_pool) {
        if (setting->header.data || setting->prefix.data) {
            return "takes no \"header=\" or \"prefix=\" in atp_package_pool";
        }

        return ngx_atp_conf_list(cf, &tools, &setting->tools);
    }

    if (tools.data) {
        return "takes \"tools=\" only in atp_package_pool";
    }

    if (setting->header.data == NULL) {
        return "must have \"header=\"";
    }

    return ngx_atp_conf_header_name(cf, &setting->header);
}


static char *
ngx_atp_conf_setting_secret(ngx_conf_t *cf, ngx_atp_user_setting_t *setting,
    ngx_str_t *value)
{
    if (value->data) {
        setting->secret = ngx_atp_text_is(value, "on");

        if (!setting->secret && !ngx_atp_text_is(value, "off")) {
            return ngx_atp_conf_invalid(cf, value, "\"on\" or \"off\"");
        }

    } else if (ngx_atp_conf_names_credential(&setting->name)
               || ngx_atp_conf_names_credential(&setting->header)
               || ngx_atp_conf_names_credential(&setting->label))
    {
        setting->secret = 1;

    } else {
        setting->secret = NGX_CONF_UNSET;
    }

    return NGX_CONF_OK;
}


static ngx_flag_t
ngx_atp_conf_names_credential(ngx_str_t *text)
{
    char    **word;
    u_char   *p, *last;

    static char  *words[] = {
        "token", "secret", "passw", "passphrase", "passcode", "pwd", "pincode",
        "authcode", "authori", "authentic", "credential", "cookie", "session",
        "login", NULL
    };

    /* these must end a word, or "author" and "shipping" would be secrets */

    static char  *endings[] = {
        "key", "keys", "pass", "pin", "otp", "auth", "cred", "creds", NULL
    };

    if (text->len == 0) {
        return 0;
    }

    last = text->data + text->len;

    for (word = words; *word; word++) {
        if (ngx_atp_conf_past_word(text->data, last, *word)) {
            return 1;
        }
    }

    for (word = endings; *word; word++) {
        p = text->data;

        while ((p = ngx_atp_conf_past_word(p, last, *word))) {
            if (p == last || *p < 'a' || *p > 'z') {
                return 1;
            }
        }
    }

    return 0;
}


static u_char *
ngx_atp_conf_past_word(u_char *p, u_char *last, char *word)
{
    p = ngx_strlcasestrn(p, last, (u_char *) word, ngx_strlen(word) - 1);

    return p ? p + ngx_strlen(word) : NULL;
}


static char *
ngx_atp_conf_source_finish(ngx_conf_t *cf, ngx_command_t *cmd, void *conf)
{
    ngx_atp_source_t  *source = conf;

    ngx_conf_init_msec_value(source->timeout, 60000);
    ngx_conf_init_msec_value(source->check_interval, 30000);
    ngx_conf_init_value(source->max_calls, 0);

    if (ngx_atp_conf_among_tools(cf, source, source->approve) != NGX_CONF_OK
        || ngx_atp_conf_among_tools(cf, source, source->idempotent)
           != NGX_CONF_OK)
    {
        return NGX_CONF_ERROR;
    }

    if (ngx_atp_conf_endpoint_finish(cf, &source->endpoint) != NGX_CONF_OK) {
        return NGX_CONF_ERROR;
    }

    return source->oauth ? ngx_atp_conf_oauth_finish(cf, source) : NGX_CONF_OK;
}


/* a misspelt "approve" would let the tool run unasked */

static char *
ngx_atp_conf_among_tools(ngx_conf_t *cf, ngx_atp_source_t *source,
    ngx_array_t *names)
{
    ngx_str_t   *name;
    ngx_uint_t   i;

    if (source->tools == NULL || names == NULL) {
        return NGX_CONF_OK;
    }

    name = names->elts;

    for (i = 0; i < names->nelts; i++) {
        if (!ngx_atp_text_listed(source->tools, &name[i])) {
            return ngx_atp_conf_error(cf, "\"%V\" is not among the \"tools\" "
                                      "of \"%V\"", &name[i], &source->name);
        }
    }

    return NGX_CONF_OK;
}
