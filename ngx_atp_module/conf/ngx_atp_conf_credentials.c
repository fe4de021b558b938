
/*
 * atp_credentials.
 */


#include "conf/ngx_atp_conf_directives.h"
#include "conf/ngx_atp_conf_file.h"
#include "conf/ngx_atp_conf_value.h"


static char *ngx_atp_conf_credentials_type(ngx_conf_t *cf, ngx_command_t *cmd,
    void *conf);
static char *ngx_atp_conf_credentials_finish(ngx_conf_t *cf, ngx_command_t *cmd,
    void *conf);
static char *ngx_atp_conf_aws_region(ngx_conf_t *cf, ngx_str_t *region);
static char *ngx_atp_conf_aws_env(ngx_conf_t *cf, ngx_atp_aws_keys_t *keys);
static char *ngx_atp_conf_aws_file(ngx_conf_t *cf,
    ngx_atp_credentials_t *credentials);
static ngx_str_t *ngx_atp_conf_aws_key(ngx_atp_aws_keys_t *keys,
    ngx_str_t *line, ngx_str_t *value);
static ngx_flag_t ngx_atp_conf_is_word(const ngx_str_t *text);


static ngx_command_t  ngx_atp_credentials_commands[] = {

    { ngx_string("type"),
      NGX_CONF_TAKE1,
      ngx_atp_conf_credentials_type,
      0,
      offsetof(ngx_atp_credentials_t, type),
      NULL },

    { ngx_string("key_file"),
      NGX_CONF_TAKE1,
      ngx_conf_set_str_slot,
      0,
      offsetof(ngx_atp_credentials_t, key_file),
      NULL },

    { ngx_string("profile"),
      NGX_CONF_TAKE1,
      ngx_conf_set_str_slot,
      0,
      offsetof(ngx_atp_credentials_t, profile),
      NULL },

    { ngx_string("region"),
      NGX_CONF_TAKE1,
      ngx_conf_set_str_slot,
      0,
      offsetof(ngx_atp_credentials_t, region),
      NULL },

      ngx_null_command
};


char *
ngx_atp_conf_credentials(ngx_conf_t *cf, ngx_command_t *cmd, void *conf)
{
    ngx_atp_main_conf_t  *amcf = conf;

    ngx_atp_conf_table_t  tables[2] = {
        { ngx_atp_credentials_commands, NULL }
    };

    tables[0].conf = ngx_atp_conf_declare(cf, &amcf->credentials,
                                          sizeof(ngx_atp_credentials_t));
    if (tables[0].conf == NULL) {
        return NGX_CONF_ERROR;
    }

    return ngx_atp_conf_block(cf, tables, ngx_atp_conf_credentials_finish, cmd);
}


char *
ngx_atp_conf_credentials_slot(ngx_conf_t *cf, ngx_command_t *cmd, void *conf)
{
    ngx_atp_credentials_t  **credentials = ngx_atp_conf_field(conf, cmd);

    if (*credentials) {
        return "is duplicate";
    }

    *credentials = ngx_atp_conf_lookup(cf, &ngx_atp_conf_main(cf)->credentials,
                                       ngx_atp_conf_arg(cf, 1),
                                       "atp_credentials");

    return *credentials ? NGX_CONF_OK : NGX_CONF_ERROR;
}


static char *
ngx_atp_conf_credentials_type(ngx_conf_t *cf, ngx_command_t *cmd, void *conf)
{
    if (!ngx_atp_text_is(ngx_atp_conf_arg(cf, 1), "aws")) {
        return ngx_atp_conf_invalid(cf, ngx_atp_conf_arg(cf, 1), "\"aws\"");
    }

    return ngx_conf_set_str_slot(cf, cmd, conf);
}


static char *
ngx_atp_conf_credentials_finish(ngx_conf_t *cf, ngx_command_t *cmd, void *conf)
{
    ngx_atp_credentials_t  *credentials = conf;

    char                *rv;
    ngx_atp_aws_keys_t  *keys;

    keys = &credentials->keys;

    if (credentials->type.data == NULL) {
        return ngx_atp_conf_missing(cf, "type");
    }

    if (credentials->key_file.data) {
        rv = ngx_atp_conf_aws_file(cf, credentials);

    } else if (credentials->profile.data) {
        rv = ngx_atp_conf_missing(cf, "key_file");

    } else {
        rv = ngx_atp_conf_aws_env(cf, keys);
    }

    if (rv != NGX_CONF_OK) {
        return rv;
    }

    if (!ngx_atp_conf_is_word(&keys->id) || !ngx_atp_conf_is_word(&keys->token))
    {
        return "has a key id or a session token with a space or a character "
               "that is not ASCII";
    }

    return ngx_atp_conf_aws_region(cf, &credentials->region);
}


static char *
ngx_atp_conf_aws_region(ngx_conf_t *cf, ngx_str_t *region)
{
    static ngx_str_t  names[] = {
        ngx_string("AWS_REGION"), ngx_string("AWS_DEFAULT_REGION")
    };

    if ((region->len == 0
         && ngx_atp_conf_getenv(cf, &names[0], region) != NGX_CONF_OK)
        || (region->len == 0
            && ngx_atp_conf_getenv(cf, &names[1], region) != NGX_CONF_OK))
    {
        return NGX_CONF_ERROR;
    }

    /* what stores that have no regions expect */

    if (region->len == 0) {
        ngx_str_set(region, "us-east-1");
    }

    if (!ngx_atp_conf_is_word(region) || ngx_strchr(region->data, '/')) {
        return ngx_atp_conf_error(cf, "invalid region \"%V\"", region);
    }

    return NGX_CONF_OK;
}


static char *
ngx_atp_conf_aws_env(ngx_conf_t *cf, ngx_atp_aws_keys_t *keys)
{
    static ngx_str_t  id = ngx_string("AWS_ACCESS_KEY_ID");
    static ngx_str_t  secret = ngx_string("AWS_SECRET_ACCESS_KEY");
    static ngx_str_t  token = ngx_string("AWS_SESSION_TOKEN");

    if (ngx_atp_conf_require_env(cf, &id, &keys->id) != NGX_CONF_OK
        || ngx_atp_conf_require_env(cf, &secret, &keys->secret) != NGX_CONF_OK)
    {
        return NGX_CONF_ERROR;
    }

    return ngx_atp_conf_getenv(cf, &token, &keys->token);
}


/* AWS's shared credentials file; lines before any [profile] are the default */

static char *
ngx_atp_conf_aws_file(ngx_conf_t *cf, ngx_atp_credentials_t *credentials)
{
    ngx_str_t        *file, *key, line, value, section = ngx_string("default");
    ngx_atp_lines_t   lines;

    file = &credentials->key_file;

    if (credentials->profile.data == NULL) {
        credentials->profile = section;
    }

    if (ngx_atp_conf_read_lines(cf, file, &lines) != NGX_CONF_OK) {
        return NGX_CONF_ERROR;
    }

    ngx_str_set(&credentials->keys.token, "");

    while (ngx_atp_lines_next(&lines, &line)) {

        if (line.data[0] == '[' && line.data[line.len - 1] == ']') {
            section.data = line.data + 1;
            section.len = line.len - 2;

            ngx_atp_conf_trim(&section);
            continue;
        }

        key = ngx_atp_conf_aws_key(&credentials->keys, &line, &value);

        if (key == NULL || !ngx_atp_text_equal(&section, &credentials->profile))
        {
            continue;
        }

        if (ngx_atp_conf_check_spaces(cf, file, lines.number, &value)
            != NGX_CONF_OK
            || ngx_atp_text_copy(cf->pool, key, &value) != NGX_OK)
        {
            return NGX_CONF_ERROR;
        }
    }

    if (credentials->keys.id.len == 0 || credentials->keys.secret.len == 0) {
        return ngx_atp_conf_error(cf, "\"%V\" needs \"aws_access_key_id\" and "
                                  "\"aws_secret_access_key\" under [%V]",
                                  file, &credentials->profile);
    }

    return NGX_CONF_OK;
}


/* which of the keys a line gives "value" to; NULL if none */

static ngx_str_t *
ngx_atp_conf_aws_key(ngx_atp_aws_keys_t *keys, ngx_str_t *line,
    ngx_str_t *value)
{
    u_char     *equals;
    ngx_str_t   name;

    equals = ngx_strlchr(line->data, line->data + line->len, '=');
    if (equals == NULL) {
        return NULL;
    }

    name.data = line->data;
    name.len = equals - line->data;

    value->data = equals + 1;
    value->len = line->len - name.len - 1;

    ngx_atp_conf_trim(&name);
    ngx_atp_conf_trim(value);

    if (ngx_atp_text_among(&name, "aws_access_key_id")) {
        return &keys->id;
    }

    if (ngx_atp_text_among(&name, "aws_secret_access_key")) {
        return &keys->secret;
    }

    return ngx_atp_text_among(&name, "aws_session_token") ? &keys->token : NULL;
}


static ngx_flag_t
ngx_atp_conf_is_word(const ngx_str_t *text)
{
    size_t  i;

    for (i = 0; i < text->len; i++) {
        if (text->data[i] <= ' ' || text->data[i] > '~') {
            return 0;
        }
    }

    return 1;
}
