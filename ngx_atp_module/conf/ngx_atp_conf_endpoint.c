
/*
 * The directives of any block that has a "url".
 */


#include "conf/ngx_atp_conf_directives.h"
#include "conf/ngx_atp_conf_file.h"
#include "conf/ngx_atp_conf_value.h"
#include "net/credentials/ngx_atp_credentials.h"


static char *ngx_atp_conf_endpoint_key(ngx_conf_t *cf,
    ngx_atp_endpoint_t *endpoint);
static char *ngx_atp_conf_endpoint_signed(ngx_atp_endpoint_t *endpoint);
static char *ngx_atp_conf_endpoint_user_token(ngx_conf_t *cf);
static char *ngx_atp_conf_key_file(ngx_conf_t *cf, ngx_command_t *cmd,
    void *conf);
static char *ngx_atp_conf_key_env(ngx_conf_t *cf, ngx_command_t *cmd,
    void *conf);
static char *ngx_atp_conf_key_header(ngx_conf_t *cf, ngx_command_t *cmd,
    void *conf);
static char *ngx_atp_conf_header(ngx_conf_t *cf, ngx_command_t *cmd,
    void *conf);


static ngx_command_t  ngx_atp_endpoint_commands[] = {

    { ngx_string("url"),
      NGX_CONF_TAKE1,
      ngx_conf_set_str_slot,
      0,
      offsetof(ngx_atp_endpoint_t, url),
      NULL },

    { ngx_string("key_file"),
      NGX_CONF_TAKE1,
      ngx_atp_conf_key_file,
      0,
      0,
      NULL },

    { ngx_string("key_env"),
      NGX_CONF_TAKE1,
      ngx_atp_conf_key_env,
      0,
      0,
      NULL },

    { ngx_string("key_header"),
      NGX_CONF_TAKE1,
      ngx_atp_conf_key_header,
      0,
      offsetof(ngx_atp_endpoint_t, key_header),
      NULL },

    { ngx_string("credentials"),
      NGX_CONF_TAKE12|NGX_ATP_CONF_NAMES,
      ngx_atp_conf_credentials_slot,
      0,
      0,
      NULL },

    { ngx_string("header"),
      NGX_CONF_TAKE2,
      ngx_atp_conf_header,
      0,
      offsetof(ngx_atp_endpoint_t, headers),
      NULL },

    { ngx_string("host"),
      NGX_CONF_TAKE1,
      ngx_conf_set_str_slot,
      0,
      offsetof(ngx_atp_endpoint_t, host),
      NULL },

    { ngx_string("proxy"),
      NGX_CONF_TAKE1,
      ngx_conf_set_str_slot,
      0,
      offsetof(ngx_atp_endpoint_t, proxy),
      NULL },

    { ngx_string("connect_timeout"),
      NGX_CONF_TAKE1,
      ngx_atp_conf_time_slot,
      0,
      offsetof(ngx_atp_endpoint_t, connect_timeout),
      NULL },

    { ngx_string("read_timeout"),
      NGX_CONF_TAKE1,
      ngx_atp_conf_time_slot,
      0,
      offsetof(ngx_atp_endpoint_t, read_timeout),
      NULL },

    { ngx_string("ssl_verify"),
      NGX_CONF_TAKE1,
      ngx_conf_set_flag_slot,
      0,
      offsetof(ngx_atp_endpoint_t, ssl_verify),
      NULL },

    { ngx_string("ssl_trusted_certificate"),
      NGX_CONF_TAKE1,
      ngx_atp_conf_path_slot,
      0,
      offsetof(ngx_atp_endpoint_t, ssl_trusted_certificate),
      NULL },

    { ngx_string("ssl_certificate"),
      NGX_CONF_TAKE1,
      ngx_atp_conf_path_slot,
      0,
      offsetof(ngx_atp_endpoint_t, ssl_certificate),
      NULL },

    { ngx_string("ssl_certificate_key"),
      NGX_CONF_TAKE1,
      ngx_atp_conf_path_slot,
      0,
      offsetof(ngx_atp_endpoint_t, ssl_certificate_key),
      NULL },

      ngx_null_command
};


void
ngx_atp_conf_endpoint_table(ngx_atp_conf_table_t *table,
    ngx_atp_endpoint_t *endpoint)
{
    endpoint->connect_timeout = NGX_CONF_UNSET_MSEC;
    endpoint->read_timeout = NGX_CONF_UNSET_MSEC;
    endpoint->ssl_verify = NGX_CONF_UNSET;

    table->commands = ngx_atp_endpoint_commands;
    table->conf = endpoint;
}


char *
ngx_atp_conf_endpoint_finish(ngx_conf_t *cf, ngx_atp_endpoint_t *endpoint)
{
    char  *rv;

    if (endpoint->url.data == NULL) {
        return ngx_atp_conf_missing(cf, "url");
    }

    ngx_conf_init_msec_value(endpoint->connect_timeout, 10000);
    ngx_conf_init_msec_value(endpoint->read_timeout, 90000);
    ngx_conf_init_value(endpoint->ssl_verify, 1);

    rv = endpoint->key.data ? ngx_atp_conf_endpoint_key(cf, endpoint)
                            : ngx_atp_conf_endpoint_signed(endpoint);

    if (rv == NGX_CONF_OK) {
        rv = ngx_atp_endpoint_prepare(cf, endpoint);
    }

    if (rv == NGX_CONF_OK && endpoint->takes_user_token) {
        rv = ngx_atp_conf_endpoint_user_token(cf);
    }

    if (rv == NGX_CONF_OK || rv == NGX_CONF_ERROR) {
        return rv;
    }

    return ngx_atp_conf_error(cf, "%s", rv);
}


/* a key becomes credentials that have no issuer */

static char *
ngx_atp_conf_endpoint_key(ngx_conf_t *cf, ngx_atp_endpoint_t *endpoint)
{
    ngx_atp_aws_keys_t      keys = { .token = endpoint->key };
    ngx_atp_credentials_t  *credentials;

    if (endpoint->credentials) {
        return "a block takes a key or \"credentials\", not both";
    }

    credentials = ngx_pcalloc(cf->pool, sizeof(ngx_atp_credentials_t));

    if (credentials == NULL
        || ngx_atp_credentials_init(credentials, cf->pool) != NGX_OK
        || ngx_atp_credentials_set(credentials, &keys) != NGX_OK)
    {
        return NGX_CONF_ERROR;
    }

    credentials->key_file = endpoint->key_file;
    credentials->read = ngx_atp_credentials_read_key;

    endpoint->credentials = credentials;

    return NGX_CONF_OK;
}


static char *
ngx_atp_conf_endpoint_signed(ngx_atp_endpoint_t *endpoint)
{
    ngx_uint_t     i;
    ngx_keyval_t  *header;

    if (endpoint->credentials == NULL || !endpoint->credentials->signs) {
        return NGX_CONF_OK;
    }

    if (endpoint->key_header.len) {
        return "a request that is signed has no \"key_header\"";
    }

    for (i = 0; endpoint->headers && i < endpoint->headers->nelts; i++) {
        header = (ngx_keyval_t *) endpoint->headers->elts + i;

        if (ngx_strncasecmp(header->key.data, (u_char *) "x-amz-", 6) == 0) {
            return "credentials cannot sign an \"x-amz-\" header";
        }
    }

    return NGX_CONF_OK;
}


static char *
ngx_atp_conf_endpoint_user_token(ngx_conf_t *cf)
{
    if (!ngx_atp_text_among(ngx_atp_conf_arg(cf, 0),
                            "atp_mcp|atp_package_pool"))
    {
        return "only a source of tools may be sent $atp_user_token";
    }

    return ngx_atp_conf_main(cf)->keyring
           ? NGX_CONF_OK : "$atp_user_token requires \"atp_secret_file\"";
}


static char *
ngx_atp_conf_key_file(ngx_conf_t *cf, ngx_command_t *cmd, void *conf)
{
    ngx_atp_endpoint_t  *endpoint = conf;

    if (endpoint->key.data) {
        return "is duplicate";
    }

    if (ngx_atp_conf_watch_secret(cf, ngx_atp_conf_arg(cf, 1),
                                  &endpoint->key_file)
        != NGX_CONF_OK)
    {
        return NGX_CONF_ERROR;
    }

    endpoint->key = endpoint->key_file->text;

    return NGX_CONF_OK;
}


static char *
ngx_atp_conf_key_env(ngx_conf_t *cf, ngx_command_t *cmd, void *conf)
{
    ngx_atp_endpoint_t  *endpoint = conf;

    if (endpoint->key.data) {
        return "is duplicate";
    }

    return ngx_atp_conf_require_env(cf, ngx_atp_conf_arg(cf, 1),
                                    &endpoint->key);
}


static char *
ngx_atp_conf_key_header(ngx_conf_t *cf, ngx_command_t *cmd, void *conf)
{
    if (ngx_atp_conf_header_name(cf, ngx_atp_conf_arg(cf, 1)) != NGX_CONF_OK) {
        return NGX_CONF_ERROR;
    }

    return ngx_conf_set_str_slot(cf, cmd, conf);
}


static char *
ngx_atp_conf_header(ngx_conf_t *cf, ngx_command_t *cmd, void *conf)
{
    ngx_keyval_t  *header;

    if (ngx_atp_conf_header_name(cf, ngx_atp_conf_arg(cf, 1)) != NGX_CONF_OK) {
        return NGX_CONF_ERROR;
    }

    header = ngx_atp_conf_push(cf, ngx_atp_conf_field(conf, cmd),
                               sizeof(ngx_keyval_t));
    if (header == NULL) {
        return NGX_CONF_ERROR;
    }

    header->key = *ngx_atp_conf_arg(cf, 1);
    header->value = *ngx_atp_conf_arg(cf, 2);

    return NGX_CONF_OK;
}
