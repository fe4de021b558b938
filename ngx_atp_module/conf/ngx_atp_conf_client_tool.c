
/*
 * atp_client_tool.
 */


#include "conf/ngx_atp_conf_directives.h"
#include "conf/ngx_atp_conf_file.h"


#define NGX_ATP_CLIENT_TOOL_TIMEOUT      120
#define NGX_ATP_CLIENT_TOOL_MAX_TIMEOUT  600


static char *ngx_atp_client_tool_name(ngx_conf_t *cf, ngx_str_t *name);
static const char *ngx_atp_client_tool_field(ngx_atp_client_tool_conf_t *tool,
    ngx_atp_json_t *field);


char *
ngx_atp_conf_client_tool(ngx_conf_t *cf, ngx_command_t *cmd, void *conf)
{
    ngx_atp_main_conf_t  *amcf = conf;

    ngx_str_t                   *file;
    const char                  *flaw;
    ngx_atp_json_t              *definition, *field;
    ngx_atp_client_tool_conf_t  *tool;

    tool = ngx_atp_conf_declare(cf, &amcf->client_tools,
                                sizeof(ngx_atp_client_tool_conf_t));

    if (tool == NULL
        || ngx_atp_client_tool_name(cf, &tool->name) != NGX_CONF_OK)
    {
        return NGX_CONF_ERROR;
    }

    file = ngx_atp_conf_arg(cf, 2);

    definition = ngx_atp_conf_read_json(cf, file);
    if (definition == NULL) {
        return NGX_CONF_ERROR;
    }

    ngx_str_set(&tool->description, "");
    tool->timeout_seconds = NGX_ATP_CLIENT_TOOL_TIMEOUT;

    ngx_atp_json_each(field, definition) {
        flaw = ngx_atp_client_tool_field(tool, field);

        if (flaw) {
            return ngx_atp_conf_error(cf, "the field \"%V\" of \"%V\" %s",
                                      &field->key, file, flaw);
        }
    }

    if (tool->parameters == NULL) {
        return ngx_atp_conf_error(cf, "\"%V\" has no \"parameters\"", file);
    }

    return ngx_atp_conf_defer(cf, NGX_ATP_STAGE_CHECKS,
                              ngx_atp_conf_need_secret, cmd, NULL);
}


static char *
ngx_atp_client_tool_name(ngx_conf_t *cf, ngx_str_t *name)
{
    if (name->data[0] < 'a' || name->data[0] > 'z'
        || strspn((char *) name->data, "abcdefghijklmnopqrstuvwxyz0123456789_")
           != name->len)
    {
        return ngx_atp_conf_invalid(cf, name, "lower-case letters, digits "
                                    "and \"_\", starting with a letter");
    }

    if (ngx_atp_builtin_reserved(name)) {
        return ngx_atp_conf_error(cf, "the name \"%V\" is reserved for "
                                  "a built-in tool", name);
    }

    return NGX_CONF_OK;
}


/* takes the field, or says what is wrong with it */

static const char *
ngx_atp_client_tool_field(ngx_atp_client_tool_conf_t *tool,
    ngx_atp_json_t *field)
{
    int64_t     seconds;
    ngx_str_t  *text;

    text = ngx_atp_json_text(field, NULL);

    if (ngx_atp_text_is(&field->key, "name")) {
        return ngx_atp_text_equal(text, &tool->name)
               ? NULL : "differs from the name in the directive";
    }

    if (ngx_atp_text_is(&field->key, "kind")) {
        return ngx_atp_text_is(text, "client") ? NULL : "must be \"client\"";
    }

    if (ngx_atp_text_is(&field->key, "description")) {
        tool->description = *text;

        return ngx_atp_json_is(field, NGX_ATP_JSON_STRING|NGX_ATP_JSON_NULL)
               ? NULL : "must be a string";
    }

    if (ngx_atp_text_is(&field->key, "parameters")) {
        tool->parameters = field;

        return ngx_atp_text_is(ngx_atp_json_text(field, "type"), "object")
               ? NULL : "must be a schema whose \"type\" is \"object\"";
    }

    if (!ngx_atp_text_is(&field->key, "timeout_seconds")) {
        return "is unknown";
    }

    seconds = ngx_atp_json_integer(field, NULL, 0);

    if (seconds < 1 || seconds > NGX_ATP_CLIENT_TOOL_MAX_TIMEOUT) {
        return "must be an integer from 1 to 600";
    }

    tool->timeout_seconds = (ngx_int_t) seconds;

    return NULL;
}
