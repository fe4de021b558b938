
#include "conf/ngx_atp_conf_value.h"
#include "team/ngx_atp_user.h"


#define NGX_ATP_CONF_MAX_NAME  64

/* a year: far beyond any use, and safe to add to a timer or a clock */
#define NGX_ATP_CONF_MAX_TIME  ((int64_t) 365 * 24 * 60 * 60 * 1000)

#define ngx_atp_conf_minimum(cmd)  ((cmd)->post == NGX_ATP_CONF_ZERO ? 0 : 1)


static char *ngx_atp_conf_param(ngx_conf_t *cf, ngx_str_t *arg,
    ngx_atp_conf_param_t *params);
static ngx_flag_t ngx_atp_conf_spelt_with(const ngx_str_t *text,
    const char *marks);


char *
ngx_atp_conf_params(ngx_conf_t *cf, ngx_uint_t first,
    ngx_atp_conf_param_t *params)
{
    ngx_uint_t             i;
    ngx_atp_conf_param_t  *param;

    for (param = params; param->name; param++) {
        ngx_str_null(param->value);
    }

    for (i = first; i < cf->args->nelts; i++) {
        if (ngx_atp_conf_param(cf, ngx_atp_conf_arg(cf, i), params)
            != NGX_CONF_OK)
        {
            return NGX_CONF_ERROR;
        }
    }

    return NGX_CONF_OK;
}


static char *
ngx_atp_conf_param(ngx_conf_t *cf, ngx_str_t *arg, ngx_atp_conf_param_t *params)
{
    size_t                 len;
    ngx_atp_conf_param_t  *param;

    for (param = params; param->name; param++) {
        len = ngx_strlen(param->name);

        if (arg->len <= len + 1
            || ngx_strncmp(arg->data, param->name, len) != 0
            || arg->data[len] != '=')
        {
            continue;
        }

        if (param->value->data) {
            return ngx_atp_conf_error(cf, "duplicate parameter \"%V\"", arg);
        }

        param->value->data = arg->data + len + 1;
        param->value->len = arg->len - len - 1;

        /* nginx sees quotes only at the start of a word */

        if (param->value->data[0] == '"' || param->value->data[0] == '\'') {
            return ngx_atp_conf_error(cf, "invalid parameter \"%V\", quotes "
                                      "go around all of it", arg);
        }

        return ngx_atp_conf_text(cf, param->value);
    }

    return ngx_atp_conf_error(cf, "invalid parameter \"%V\"", arg);
}


char *
ngx_atp_conf_name(ngx_conf_t *cf, const ngx_str_t *name)
{
    if (name->len > NGX_ATP_CONF_MAX_NAME
        || !ngx_atp_conf_spelt_with(name, "_.-")
        || ngx_strchr("_.-", name->data[0]))
    {
        return ngx_atp_conf_invalid(cf, name, "up to 64 letters, digits, "
                                    "\"_\", \".\" and \"-\", "
                                    "starting with a letter or a digit");
    }

    return NGX_CONF_OK;
}


char *
ngx_atp_conf_header_name(ngx_conf_t *cf, const ngx_str_t *name)
{
    if (!ngx_atp_conf_spelt_with(name, "!#$%&'*+-.^_`|~")) {
        return ngx_atp_conf_invalid(cf, name, "the name of a header");
    }

    return NGX_CONF_OK;
}


static ngx_flag_t
ngx_atp_conf_spelt_with(const ngx_str_t *text, const char *marks)
{
    u_char  c;
    size_t  i;

    for (i = 0; i < text->len; i++) {
        c = ngx_tolower(text->data[i]);

        if ((c < 'a' || c > 'z')
            && (c < '0' || c > '9')
            && (c == '\0' || ngx_strchr(marks, c) == NULL))
        {
            return 0;
        }
    }

    return text->len > 0;
}


char *
ngx_atp_conf_text(ngx_conf_t *cf, const ngx_str_t *text)
{
    if (!ngx_atp_text_valid(text)) {
        return ngx_atp_conf_error(cf, "the text of \"%V\" directive is not "
                                  "UTF-8, save the file as UTF-8",
                                  ngx_atp_conf_arg(cf, 0));
    }

    return NGX_CONF_OK;
}


char *
ngx_atp_conf_number(ngx_conf_t *cf, const ngx_str_t *value, ngx_int_t min,
    ngx_int_t *n)
{
    if (value->data == NULL) {
        return NGX_CONF_OK;
    }

    *n = ngx_atoi(value->data, value->len);

    if (*n < min) {
        return ngx_atp_conf_invalid(cf, value, min ? "a plain number above 0"
                                                   : "a plain number");
    }

    return NGX_CONF_OK;
}


char *
ngx_atp_conf_time(ngx_conf_t *cf, ngx_str_t *value, ngx_msec_t min,
    ngx_msec_t *msec)
{
    ngx_int_t  parsed;

    if (value->data == NULL) {
        return NGX_CONF_OK;
    }

    parsed = ngx_parse_time(value, 0);

    if (parsed < (ngx_int_t) min || (int64_t) parsed > NGX_ATP_CONF_MAX_TIME) {
        return ngx_atp_conf_invalid(cf, value,
                                    min ? "a time above 0 and up to 365d"
                                        : "a time up to 365d");
    }

    *msec = parsed;

    return NGX_CONF_OK;
}


char *
ngx_atp_conf_dollars(ngx_conf_t *cf, const ngx_str_t *value,
    int64_t *millionths)
{
    if (value->data == NULL) {
        return NGX_CONF_OK;
    }

    *millionths = ngx_atofp(value->data, value->len, 6);

    if (*millionths == NGX_ERROR || ngx_atp_text_is(value, ".")) {
        return ngx_atp_conf_invalid(cf, value, "dollars, such as 2.50, "
                                    "with up to 6 decimals");
    }

    return NGX_CONF_OK;
}


char *
ngx_atp_conf_list(ngx_conf_t *cf, const ngx_str_t *value, ngx_array_t **list)
{
    ngx_str_t   rest, word, *item;
    ngx_uint_t  n;

    if (value->data == NULL) {
        return NGX_CONF_OK;
    }

    rest = *value;

    for (n = 0; ngx_atp_user_next_group(&rest, &word); n++) {

        if (!ngx_atp_user_name_valid(&word)) {
            n = 0;
            break;
        }

        item = ngx_atp_conf_push(cf, list, sizeof(ngx_str_t));
        if (item == NULL) {
            return NGX_CONF_ERROR;
        }

        *item = word;
    }

    /* an empty list would stay NULL, which admits everyone */

    return n ? NGX_CONF_OK
             : ngx_atp_conf_invalid(cf, value, "one or more names in UTF-8");
}


char *
ngx_atp_conf_lists(ngx_conf_t *cf, ngx_uint_t first, ngx_array_t **list)
{
    ngx_uint_t  i;

    for (i = first; i < cf->args->nelts; i++) {
        if (ngx_atp_conf_list(cf, ngx_atp_conf_arg(cf, i), list)
            != NGX_CONF_OK)
        {
            return NGX_CONF_ERROR;
        }
    }

    return NGX_CONF_OK;
}


char *
ngx_atp_conf_groups(ngx_conf_t *cf, ngx_uint_t first, ngx_array_t **groups)
{
    ngx_str_t             value;
    ngx_atp_conf_param_t  params[] = { { "groups", &value }, { NULL, NULL } };

    if (ngx_atp_conf_params(cf, first, params) != NGX_CONF_OK) {
        return NGX_CONF_ERROR;
    }

    return ngx_atp_conf_list(cf, &value, groups);
}


ngx_atp_json_t *
ngx_atp_conf_json(ngx_conf_t *cf, const ngx_str_t *text,
    const ngx_str_t *origin)
{
    ngx_atp_json_t        *json;
    ngx_atp_json_error_t   error;

    json = ngx_atp_json_parse(cf->pool, text, NGX_ATP_JSON_STRICT, &error);

    if (ngx_atp_json_is(json, NGX_ATP_JSON_OBJECT)) {
        return json;
    }

    if (json) {
        ngx_atp_conf_error(cf, "\"%V\" is not a JSON object", origin);

    } else if (error.cause.len) {
        ngx_atp_conf_error(cf, "line %ui of \"%V\" is not valid JSON (%V)",
                           error.line, origin, &error.cause);

    } else if (error.reason && error.field.len) {
        ngx_atp_conf_error(cf, "the field \"%V\" of \"%V\" %s", &error.field,
                           origin, error.reason);

    } else if (error.reason) {
        ngx_atp_conf_error(cf, "\"%V\" %s", origin, error.reason);
    }

    return NULL;
}


char *
ngx_atp_conf_text_slot(ngx_conf_t *cf, ngx_command_t *cmd, void *conf)
{
    if (ngx_atp_conf_text(cf, ngx_atp_conf_arg(cf, 1)) != NGX_CONF_OK) {
        return NGX_CONF_ERROR;
    }

    return ngx_conf_set_str_slot(cf, cmd, conf);
}


char *
ngx_atp_conf_name_slot(ngx_conf_t *cf, ngx_command_t *cmd, void *conf)
{
    if (ngx_atp_conf_name(cf, ngx_atp_conf_arg(cf, 1)) != NGX_CONF_OK) {
        return NGX_CONF_ERROR;
    }

    return ngx_conf_set_str_slot(cf, cmd, conf);
}


char *
ngx_atp_conf_number_slot(ngx_conf_t *cf, ngx_command_t *cmd, void *conf)
{
    ngx_int_t  *n = ngx_atp_conf_field(conf, cmd);

    if (*n != NGX_CONF_UNSET) {
        return "is duplicate";
    }

    return ngx_atp_conf_number(cf, ngx_atp_conf_arg(cf, 1),
                               ngx_atp_conf_minimum(cmd), n);
}


char *
ngx_atp_conf_time_slot(ngx_conf_t *cf, ngx_command_t *cmd, void *conf)
{
    ngx_msec_t  *msec = ngx_atp_conf_field(conf, cmd);

    if (*msec != NGX_CONF_UNSET_MSEC) {
        return "is duplicate";
    }

    return ngx_atp_conf_time(cf, ngx_atp_conf_arg(cf, 1),
                             ngx_atp_conf_minimum(cmd), msec);
}


char *
ngx_atp_conf_list_slot(ngx_conf_t *cf, ngx_command_t *cmd, void *conf)
{
    return ngx_atp_conf_lists(cf, 1, ngx_atp_conf_field(conf, cmd));
}


char *
ngx_atp_conf_switch_slot(ngx_conf_t *cf, ngx_command_t *cmd, void *conf)
{
    ngx_flag_t  *flag = ngx_atp_conf_field(conf, cmd);

    if (*flag) {
        return "is duplicate";
    }

    *flag = 1;

    return NGX_CONF_OK;
}
