
/*
 * atp_credentials, and the directive that names one.
 */


#include "conf/ngx_atp_conf_credentials.h"
#include "conf/ngx_atp_conf_directives.h"
#include "conf/ngx_atp_conf_file.h"
#include "conf/ngx_atp_conf_value.h"


/* the commands after "type" and "from" each set a string */
#define NGX_ATP_CREDENTIALS_FIRST_OPTION  2


static char *ngx_atp_conf_credentials_type(ngx_conf_t *cf, ngx_command_t *cmd,
    void *conf);
static char *ngx_atp_conf_credentials_from(ngx_conf_t *cf, ngx_command_t *cmd,
    void *conf);
static char *ngx_atp_conf_credentials_finish(ngx_conf_t *cf, ngx_command_t *cmd,
    void *conf);
static char *ngx_atp_conf_credentials_check(ngx_conf_t *cf,
    ngx_atp_credentials_conf_t *block, const ngx_atp_credentials_kind_t *kind);


static ngx_command_t  ngx_atp_credentials_commands[] = {

    { ngx_string("type"),
      NGX_CONF_TAKE1,
      ngx_atp_conf_credentials_type,
      0,
      offsetof(ngx_atp_credentials_conf_t, type),
      NULL },

    { ngx_string("from"),
      NGX_CONF_TAKE12,
      ngx_atp_conf_credentials_from,
      0,
      0,
      NULL },

    { ngx_string("key_file"),
      NGX_CONF_TAKE1,
      ngx_conf_set_str_slot,
      0,
      offsetof(ngx_atp_credentials_conf_t, key_file),
      NULL },

    { ngx_string("token_file"),
      NGX_CONF_TAKE1,
      ngx_conf_set_str_slot,
      0,
      offsetof(ngx_atp_credentials_conf_t, token_file),
      NULL },

    { ngx_string("token_url"),
      NGX_CONF_TAKE1,
      ngx_conf_set_str_slot,
      0,
      offsetof(ngx_atp_credentials_conf_t, token_url),
      NULL },

    { ngx_string("client_id"),
      NGX_CONF_TAKE1,
      ngx_conf_set_str_slot,
      0,
      offsetof(ngx_atp_credentials_conf_t, credentials.client_id),
      NULL },

    { ngx_string("client_secret_file"),
      NGX_CONF_TAKE1,
      ngx_conf_set_str_slot,
      0,
      offsetof(ngx_atp_credentials_conf_t, client_secret_file),
      NULL },

    { ngx_string("client_secret_env"),
      NGX_CONF_TAKE1,
      ngx_conf_set_str_slot,
      0,
      offsetof(ngx_atp_credentials_conf_t, client_secret_env),
      NULL },

    { ngx_string("scope"),
      NGX_CONF_TAKE1,
      ngx_conf_set_str_slot,
      0,
      offsetof(ngx_atp_credentials_conf_t, credentials.scope),
      NULL },

    { ngx_string("role"),
      NGX_CONF_TAKE1,
      ngx_conf_set_str_slot,
      0,
      offsetof(ngx_atp_credentials_conf_t, credentials.role),
      NULL },

    { ngx_string("profile"),
      NGX_CONF_TAKE1,
      ngx_conf_set_str_slot,
      0,
      offsetof(ngx_atp_credentials_conf_t, credentials.profile),
      NULL },

    { ngx_string("region"),
      NGX_CONF_TAKE1,
      ngx_conf_set_str_slot,
      0,
      offsetof(ngx_atp_credentials_conf_t, credentials.region),
      NULL },

    { ngx_string("proxy"),
      NGX_CONF_TAKE1,
      ngx_conf_set_str_slot,
      0,
      offsetof(ngx_atp_credentials_conf_t, credentials.issuer.proxy),
      NULL },

    { ngx_string("ssl_trusted_certificate"),
      NGX_CONF_TAKE1,
      ngx_atp_conf_path_slot,
      0,
      offsetof(ngx_atp_credentials_conf_t,
               credentials.issuer.ssl_trusted_certificate),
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
                                          sizeof(ngx_atp_credentials_conf_t));

    if (tables[0].conf == NULL
        || ngx_atp_credentials_init(tables[0].conf, cf->pool) != NGX_OK)
    {
        return NGX_CONF_ERROR;
    }

    return ngx_atp_conf_block(cf, tables, ngx_atp_conf_credentials_finish, cmd);
}


char *
ngx_atp_conf_credentials_slot(ngx_conf_t *cf, ngx_command_t *cmd, void *conf)
{
    ngx_atp_endpoint_t  *endpoint = conf;

    ngx_str_t             service;
    ngx_atp_conf_param_t  params[] = {
        { "service", &service }, { NULL, NULL }
    };

    if (endpoint->credentials) {
        return "is duplicate";
    }

    endpoint->credentials = ngx_atp_conf_lookup(cf,
                                            &ngx_atp_conf_main(cf)->credentials,
                                            ngx_atp_conf_arg(cf, 1),
                                            "atp_credentials");

    if (endpoint->credentials == NULL
        || ngx_atp_conf_params(cf, 2, params) != NGX_CONF_OK)
    {
        return NGX_CONF_ERROR;
    }

    if (service.data == NULL) {
        return NGX_CONF_OK;
    }

    if (!endpoint->credentials->signs) {
        return "takes \"service=\" only for credentials of type aws";
    }

    endpoint->service = service;

    return ngx_atp_conf_name(cf, &service);
}


static char *
ngx_atp_conf_credentials_type(ngx_conf_t *cf, ngx_command_t *cmd, void *conf)
{
    ngx_atp_credentials_conf_t  *block = conf;

    ngx_str_t  *type;

    type = ngx_atp_conf_arg(cf, 1);

    if (!ngx_atp_text_among(type, "aws|google|azure|oauth")) {
        return ngx_atp_conf_invalid(cf, type, "\"aws\", \"google\", \"azure\" "
                                    "or \"oauth\"");
    }

    block->credentials.signs = ngx_atp_text_among(type, "aws");

    return ngx_conf_set_str_slot(cf, cmd, conf);
}


static char *
ngx_atp_conf_credentials_from(ngx_conf_t *cf, ngx_command_t *cmd, void *conf)
{
    ngx_atp_credentials_conf_t  *block = conf;

    if (block->from.data) {
        return "is duplicate";
    }

    block->from = *ngx_atp_conf_arg(cf, 1);

    if (!ngx_atp_text_among(&block->from, "keys|workload|container|machine")) {
        return ngx_atp_conf_invalid(cf, &block->from, "\"keys\", \"workload\", "
                                    "\"container\" or \"machine\"");
    }

    if (cf->args->nelts == 2) {
        return ngx_atp_text_among(&block->from, "machine")
               ? "needs the URL of the machine's metadata service"
               : NGX_CONF_OK;
    }

    block->service_url = *ngx_atp_conf_arg(cf, 2);

    return ngx_atp_text_among(&block->from, "container|machine")
           ? NGX_CONF_OK : "takes a URL only with \"container\" or \"machine\"";
}


static char *
ngx_atp_conf_credentials_finish(ngx_conf_t *cf, ngx_command_t *cmd, void *conf)
{
    ngx_atp_credentials_conf_t  *block = conf;

    const ngx_atp_credentials_kind_t  *kind;

    if (block->type.data == NULL) {
        return ngx_atp_conf_missing(cf, "type");
    }

    if (block->from.data == NULL) {
        ngx_str_set(&block->from, "keys");
    }

    for (kind = ngx_atp_credentials_kinds; kind->type; kind++) {
        if (ngx_atp_text_among(&block->type, kind->type)
            && ngx_atp_text_among(&block->from, kind->from))
        {
            return ngx_atp_conf_credentials_check(cf, block, kind);
        }
    }

    return ngx_atp_conf_error(cf, "credentials of type %V cannot come from "
                              "\"%V\"", &block->type, &block->from);
}


static char *
ngx_atp_conf_credentials_check(ngx_conf_t *cf,
    ngx_atp_credentials_conf_t *block, const ngx_atp_credentials_kind_t *kind)
{
    ngx_str_t      *value;
    ngx_command_t  *cmd;

    for (cmd = &ngx_atp_credentials_commands[NGX_ATP_CREDENTIALS_FIRST_OPTION];
         cmd->name.len;
         cmd++)
    {
        value = ngx_atp_conf_field(block, cmd);

        if (value->data && !ngx_atp_text_among(&cmd->name, kind->directives)) {
            return ngx_atp_conf_error(cf, "\"%V\" is of no use with \"type "
                                      "%s\" and \"from %s\"", &cmd->name,
                                      kind->type, kind->from);
        }
    }

    /* "nginx -s reload" may lack the master's environment, and needs none */

    if (ngx_process == NGX_PROCESS_SIGNALLER) {
        return NGX_CONF_OK;
    }

    block->credentials.ask = kind->ask;

    return kind->finish(cf, block);
}
