
/*
 * What each kind of atp_credentials needs, from its directives or from the
 * variables that its platform sets.  No address is assumed.
 */


#include "conf/ngx_atp_conf_credentials.h"
#include "conf/ngx_atp_conf_directives.h"
#include "conf/ngx_atp_conf_file.h"
#include "net/credentials/ngx_atp_renewal.h"


#define NGX_ATP_ISSUER_TIMEOUT  5000

#define NGX_ATP_REMOTE          "token_url|proxy|ssl_trusted_certificate|"
#define NGX_ATP_CLIENT          NGX_ATP_REMOTE "client_id|scope|"


static char *ngx_atp_conf_aws_keys(ngx_conf_t *cf,
    ngx_atp_credentials_conf_t *block);
static char *ngx_atp_conf_aws_env(ngx_conf_t *cf, ngx_atp_aws_keys_t *keys);
static char *ngx_atp_conf_aws_file(ngx_conf_t *cf,
    ngx_atp_credentials_conf_t *block, ngx_atp_aws_keys_t *keys);
static char *ngx_atp_conf_aws_workload(ngx_conf_t *cf,
    ngx_atp_credentials_conf_t *block);
static char *ngx_atp_conf_aws_container(ngx_conf_t *cf,
    ngx_atp_credentials_conf_t *block);
static char *ngx_atp_conf_aws_machine(ngx_conf_t *cf,
    ngx_atp_credentials_conf_t *block);
static char *ngx_atp_conf_aws_region(ngx_conf_t *cf,
    ngx_atp_credentials_t *credentials);
static char *ngx_atp_conf_google_keys(ngx_conf_t *cf,
    ngx_atp_credentials_conf_t *block);
static char *ngx_atp_conf_google_workload(ngx_conf_t *cf,
    ngx_atp_credentials_conf_t *block);
static ngx_atp_json_t *ngx_atp_conf_google_file(ngx_conf_t *cf,
    ngx_atp_credentials_conf_t *block, const char *type);
static char *ngx_atp_conf_azure(ngx_conf_t *cf,
    ngx_atp_credentials_conf_t *block);
static char *ngx_atp_conf_azure_container(ngx_conf_t *cf,
    ngx_atp_credentials_conf_t *block);
static char *ngx_atp_conf_client(ngx_conf_t *cf,
    ngx_atp_credentials_conf_t *block);
static char *ngx_atp_conf_machine(ngx_conf_t *cf,
    ngx_atp_credentials_conf_t *block);
static char *ngx_atp_conf_issuer(ngx_conf_t *cf, ngx_atp_endpoint_t *issuer,
    const ngx_str_t *url);
static char *ngx_atp_conf_or_env(ngx_conf_t *cf, ngx_str_t *value,
    const char *variable);
static char *ngx_atp_conf_need(ngx_conf_t *cf, ngx_str_t *value,
    const char *directive, const char *variable);


const ngx_atp_credentials_kind_t  ngx_atp_credentials_kinds[] = {

    { "aws", "keys", "key_file|profile|region",
      ngx_atp_conf_aws_keys, NULL },

    { "aws", "workload", NGX_ATP_REMOTE "token_file|role|region",
      ngx_atp_conf_aws_workload, ngx_atp_aws_ask_sts },

    { "aws", "container", "token_file|region",
      ngx_atp_conf_aws_container, ngx_atp_aws_ask_container },

    { "aws", "machine", "region",
      ngx_atp_conf_aws_machine, ngx_atp_aws_ask_machine },

    { "google", "keys", NGX_ATP_REMOTE "key_file|scope",
      ngx_atp_conf_google_keys, ngx_atp_google_ask_with_key },

    { "google", "workload", NGX_ATP_REMOTE "key_file|token_file|scope",
      ngx_atp_conf_google_workload, ngx_atp_google_ask_sts },

    { "google", "machine", "",
      ngx_atp_conf_machine, ngx_atp_google_ask_machine },

    { "azure", "keys", NGX_ATP_CLIENT "client_secret_file|client_secret_env",
      ngx_atp_conf_azure, ngx_atp_azure_ask_with_secret },

    { "azure", "workload", NGX_ATP_CLIENT "token_file",
      ngx_atp_conf_azure, ngx_atp_client_ask_with_assertion },

    { "azure", "container", "client_id|scope",
      ngx_atp_conf_azure, ngx_atp_azure_ask_container },

    { "azure", "machine", "client_id|scope",
      ngx_atp_conf_azure, ngx_atp_azure_ask_machine },

    { "oauth", "keys", NGX_ATP_CLIENT "client_secret_file|client_secret_env",
      ngx_atp_conf_client, ngx_atp_client_ask_with_secret },

    { "oauth", "workload", NGX_ATP_CLIENT "token_file",
      ngx_atp_conf_client, ngx_atp_client_ask_with_assertion },

    { NULL, NULL, NULL, NULL, NULL }
};


static char *
ngx_atp_conf_aws_keys(ngx_conf_t *cf, ngx_atp_credentials_conf_t *block)
{
    char                *rv;
    ngx_atp_aws_keys_t   keys = { 0 };

    if (block->key_file.data) {
        rv = ngx_atp_conf_aws_file(cf, block, &keys);

    } else if (block->credentials.profile.data) {
        rv = ngx_atp_conf_missing(cf, "key_file");

    } else {
        rv = ngx_atp_conf_aws_env(cf, &keys);
    }

    if (rv != NGX_CONF_OK) {
        return rv;
    }

    if (!ngx_atp_aws_keys_valid(&keys)) {
        return "has a key id or a session token with a space or a character "
               "that is not ASCII";
    }

    if (ngx_atp_credentials_set(&block->credentials, &keys) != NGX_OK) {
        return NGX_CONF_ERROR;
    }

    return ngx_atp_conf_aws_region(cf, &block->credentials);
}


static char *
ngx_atp_conf_aws_env(ngx_conf_t *cf, ngx_atp_aws_keys_t *keys)
{
    static ngx_str_t  id = ngx_string("AWS_ACCESS_KEY_ID");
    static ngx_str_t  secret = ngx_string("AWS_SECRET_ACCESS_KEY");

    if (ngx_atp_conf_require_env(cf, &id, &keys->id) != NGX_CONF_OK
        || ngx_atp_conf_require_env(cf, &secret, &keys->secret) != NGX_CONF_OK)
    {
        return NGX_CONF_ERROR;
    }

    return ngx_atp_conf_or_env(cf, &keys->token, "AWS_SESSION_TOKEN");
}


static char *
ngx_atp_conf_aws_file(ngx_conf_t *cf, ngx_atp_credentials_conf_t *block,
    ngx_atp_aws_keys_t *keys)
{
    ngx_str_t              *name, text, line;
    ngx_atp_lines_t         lines;
    ngx_atp_credentials_t  *credentials;

    name = &block->key_file;
    credentials = &block->credentials;

    if (credentials->profile.data == NULL) {
        ngx_str_set(&credentials->profile, "default");
    }

    if (ngx_atp_conf_read_lines(cf, name, &lines) != NGX_CONF_OK) {
        return NGX_CONF_ERROR;
    }

    text = lines.rest;

    while (ngx_atp_lines_next(&lines, &line)) {
        if (line.data[0] != '#'
            && ngx_atp_conf_check_spaces(cf, name, lines.number, &line)
               != NGX_CONF_OK)
        {
            return NGX_CONF_ERROR;
        }
    }

    if (!ngx_atp_aws_parse_file(&text, &credentials->profile, keys)) {
        return ngx_atp_conf_error(cf, "\"%V\" needs \"aws_access_key_id\" and "
                                  "\"aws_secret_access_key\" under [%V]",
                                  name, &credentials->profile);
    }

    credentials->key_file = ngx_atp_conf_watch(cf, name, &text);
    if (credentials->key_file == NULL) {
        return NGX_CONF_ERROR;
    }

    credentials->key_file->accept = ngx_atp_aws_accept_file;
    credentials->key_file->data = credentials;
    credentials->read = ngx_atp_aws_read_file;

    return NGX_CONF_OK;
}


static char *
ngx_atp_conf_aws_workload(ngx_conf_t *cf, ngx_atp_credentials_conf_t *block)
{
    ngx_atp_credentials_t  *credentials = &block->credentials;

    if (ngx_atp_conf_need(cf, &credentials->role, "role", "AWS_ROLE_ARN")
        != NGX_CONF_OK
        || ngx_atp_conf_need(cf, &block->token_file, "token_file",
                             "AWS_WEB_IDENTITY_TOKEN_FILE")
           != NGX_CONF_OK
        || ngx_atp_conf_watch_secret(cf, &block->token_file,
                                     &credentials->secret_file)
           != NGX_CONF_OK
        || ngx_atp_conf_issuer(cf, &credentials->issuer, &block->token_url)
           != NGX_CONF_OK)
    {
        return NGX_CONF_ERROR;
    }

    return ngx_atp_conf_aws_region(cf, credentials);
}


/* ECS gives a path at an address that is known, and EKS a whole URL */

static char *
ngx_atp_conf_aws_container(ngx_conf_t *cf, ngx_atp_credentials_conf_t *block)
{
    ngx_str_t              *url, path = ngx_null_string;
    ngx_atp_credentials_t  *credentials;

    credentials = &block->credentials;
    url = &block->service_url;

    if (url->data
        && ngx_atp_conf_or_env(cf, &path,
                               "AWS_CONTAINER_CREDENTIALS_RELATIVE_URI")
           != NGX_CONF_OK)
    {
        return NGX_CONF_ERROR;
    }

    if (path.len) {
        url->len -= ngx_atp_text_ends(url, "/");
        url = ngx_atp_json_format(cf->pool, "%V%V", url, &path);
    }

    if (url == NULL
        || ngx_atp_conf_need(cf, url, "from container URL",
                             "AWS_CONTAINER_CREDENTIALS_FULL_URI")
           != NGX_CONF_OK
        || ngx_atp_conf_issuer(cf, &credentials->issuer, url) != NGX_CONF_OK
        || ngx_atp_conf_or_env(cf, &block->token_file,
                               "AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE")
           != NGX_CONF_OK
        || ngx_atp_conf_or_env(cf, &credentials->secret,
                               "AWS_CONTAINER_AUTHORIZATION_TOKEN")
           != NGX_CONF_OK)
    {
        return NGX_CONF_ERROR;
    }

    if (block->token_file.len
        && ngx_atp_conf_watch_secret(cf, &block->token_file,
                                     &credentials->secret_file)
           != NGX_CONF_OK)
    {
        return NGX_CONF_ERROR;
    }

    return ngx_atp_conf_aws_region(cf, credentials);
}


static char *
ngx_atp_conf_aws_machine(ngx_conf_t *cf, ngx_atp_credentials_conf_t *block)
{
    if (ngx_atp_conf_machine(cf, block) != NGX_CONF_OK) {
        return NGX_CONF_ERROR;
    }

    return ngx_atp_conf_aws_region(cf, &block->credentials);
}


static char *
ngx_atp_conf_aws_region(ngx_conf_t *cf, ngx_atp_credentials_t *credentials)
{
    ngx_str_t  *region;

    region = &credentials->default_region;
    *region = credentials->region;

    if (ngx_atp_conf_or_env(cf, region, "AWS_REGION") != NGX_CONF_OK
        || ngx_atp_conf_or_env(cf, region, "AWS_DEFAULT_REGION") != NGX_CONF_OK)
    {
        return NGX_CONF_ERROR;
    }

    /* what stores that have no regions expect */

    if (region->len == 0) {
        ngx_str_set(region, "us-east-1");
    }

    if (!ngx_atp_token_valid(region) || ngx_strchr(region->data, '/')) {
        return ngx_atp_conf_error(cf, "invalid region \"%V\"", region);
    }

    return NGX_CONF_OK;
}


static char *
ngx_atp_conf_google_keys(ngx_conf_t *cf, ngx_atp_credentials_conf_t *block)
{
    ngx_str_t               *name, text;
    ngx_atp_json_t          *account;
    ngx_atp_watched_file_t  *file;

    name = &block->key_file;
    account = ngx_atp_conf_google_file(cf, block, "service_account");

    if (account == NULL
        || ngx_atp_conf_read_text(cf, name, &text) != NGX_CONF_OK)
    {
        return NGX_CONF_ERROR;
    }

    file = ngx_atp_conf_watch(cf, name, &text);
    if (file == NULL) {
        return NGX_CONF_ERROR;
    }

    file->accept = ngx_atp_google_accept_file;
    block->credentials.key_file = file;

    if (!file->accept(file, cf->temp_pool, &text)) {
        return ngx_atp_conf_error(cf, "\"%V\" needs a \"client_email\" and an "
                                  "RSA \"private_key\"", name);
    }

    return ngx_atp_conf_issuer(cf, &block->credentials.issuer,
                               block->token_url.data
                               ? &block->token_url
                               : ngx_atp_json_text(account, "token_uri"));
}


static char *
ngx_atp_conf_google_workload(ngx_conf_t *cf, ngx_atp_credentials_conf_t *block)
{
    ngx_str_t              *url;
    ngx_atp_json_t         *account, *source;
    ngx_atp_credentials_t  *credentials;

    credentials = &block->credentials;

    account = ngx_atp_conf_google_file(cf, block, "external_account");
    if (account == NULL) {
        return NGX_CONF_ERROR;
    }

    credentials->account = account;
    source = ngx_atp_json_get(account, "credential_source");

    if (block->token_file.data == NULL
        && ngx_atp_json_get(ngx_atp_json_get(source, "format"),
                            "subject_token_field_name")
           == NULL)
    {
        block->token_file = *ngx_atp_json_text(source, "file");
    }

    if (block->token_file.len == 0) {
        return ngx_atp_conf_error(cf, "the \"credential_source\" of \"%V\" "
                                  "must be a \"file\" of text",
                                  &block->key_file);
    }

    url = ngx_atp_json_string(account, "service_account_impersonation_url");

    credentials->impersonator = credentials->issuer;

    if (ngx_atp_conf_watch_secret(cf, &block->token_file,
                                  &credentials->secret_file)
        != NGX_CONF_OK
        || (url && ngx_atp_conf_issuer(cf, &credentials->impersonator, url)
                   != NGX_CONF_OK))
    {
        return NGX_CONF_ERROR;
    }

    return ngx_atp_conf_issuer(cf, &credentials->issuer,
                               block->token_url.data
                               ? &block->token_url
                               : ngx_atp_json_text(account, "token_url"));
}


static ngx_atp_json_t *
ngx_atp_conf_google_file(ngx_conf_t *cf, ngx_atp_credentials_conf_t *block,
    const char *type)
{
    ngx_atp_json_t  *account;

    if (ngx_atp_conf_need(cf, &block->key_file, "key_file",
                          "GOOGLE_APPLICATION_CREDENTIALS")
        != NGX_CONF_OK)
    {
        return NULL;
    }

    account = ngx_atp_conf_read_json(cf, &block->key_file);

    if (account && !ngx_atp_text_is(ngx_atp_json_text(account, "type"), type)) {
        ngx_atp_conf_error(cf, "with \"from %V\", the \"type\" in \"%V\" must "
                           "be \"%s\"", &block->from, &block->key_file, type);
        return NULL;
    }

    return account;
}


static char *
ngx_atp_conf_azure(ngx_conf_t *cf, ngx_atp_credentials_conf_t *block)
{
    ngx_atp_credentials_t  *credentials = &block->credentials;

    if (credentials->scope.data == NULL) {
        ngx_str_set(&credentials->scope,
                    "https://cognitiveservices.azure.com/.default");
    }

    if (ngx_atp_conf_or_env(cf, &credentials->client_id, "AZURE_CLIENT_ID")
        != NGX_CONF_OK)
    {
        return NGX_CONF_ERROR;
    }

    if (ngx_atp_text_among(&block->from, "machine")) {
        return ngx_atp_conf_machine(cf, block);
    }

    if (ngx_atp_text_among(&block->from, "container")) {
        return ngx_atp_conf_azure_container(cf, block);
    }

    if (ngx_atp_text_among(&block->from, "workload")) {
        if (ngx_atp_conf_need(cf, &block->token_file, "token_file",
                              "AZURE_FEDERATED_TOKEN_FILE")
            != NGX_CONF_OK)
        {
            return NGX_CONF_ERROR;
        }

    } else if (block->client_secret_file.data == NULL
               && block->client_secret_env.data == NULL)
    {
        ngx_str_set(&block->client_secret_env, "AZURE_CLIENT_SECRET");
    }

    return ngx_atp_conf_client(cf, block);
}


static char *
ngx_atp_conf_azure_container(ngx_conf_t *cf, ngx_atp_credentials_conf_t *block)
{
    static ngx_str_t  header = ngx_string("IDENTITY_HEADER");

    if (ngx_atp_conf_need(cf, &block->service_url, "from container URL",
                          "IDENTITY_ENDPOINT")
        != NGX_CONF_OK
        || ngx_atp_conf_require_env(cf, &header, &block->credentials.secret)
           != NGX_CONF_OK)
    {
        return NGX_CONF_ERROR;
    }

    return ngx_atp_conf_machine(cf, block);
}


static char *
ngx_atp_conf_client(ngx_conf_t *cf, ngx_atp_credentials_conf_t *block)
{
    char                   *rv;
    ngx_str_t              *file;
    ngx_flag_t              workload;
    ngx_atp_credentials_t  *credentials;

    credentials = &block->credentials;

    workload = ngx_atp_text_among(&block->from, "workload");
    file = workload ? &block->token_file : &block->client_secret_file;

    if (credentials->client_id.len == 0) {
        return ngx_atp_conf_missing(cf, "client_id");
    }

    if (file->data && block->client_secret_env.data) {
        return "takes \"client_secret_file\" or \"client_secret_env\", not "
               "both";
    }

    if (file->data) {
        rv = ngx_atp_conf_watch_secret(cf, file, &credentials->secret_file);

    } else if (block->client_secret_env.data) {
        rv = ngx_atp_conf_require_env(cf, &block->client_secret_env,
                                      &credentials->secret);

    } else {
        rv = ngx_atp_conf_missing(cf, workload ? "token_file"
                                               : "client_secret_file");
    }

    if (rv != NGX_CONF_OK) {
        return rv;
    }

    return ngx_atp_conf_issuer(cf, &credentials->issuer, &block->token_url);
}


static char *
ngx_atp_conf_machine(ngx_conf_t *cf, ngx_atp_credentials_conf_t *block)
{
    return ngx_atp_conf_issuer(cf, &block->credentials.issuer,
                               &block->service_url);
}


static char *
ngx_atp_conf_issuer(ngx_conf_t *cf, ngx_atp_endpoint_t *issuer,
    const ngx_str_t *url)
{
    if (url->len == 0) {
        return ngx_atp_conf_missing(cf, "token_url");
    }

    issuer->url = *url;
    issuer->connect_timeout = NGX_ATP_ISSUER_TIMEOUT;
    issuer->read_timeout = NGX_ATP_ISSUER_TIMEOUT;
    issuer->ssl_verify = 1;

    return ngx_atp_conf_endpoint_finish(cf, issuer);
}


/* fills a value that is empty */

static char *
ngx_atp_conf_or_env(ngx_conf_t *cf, ngx_str_t *value, const char *variable)
{
    ngx_str_t  name = { ngx_strlen(variable), (u_char *) variable };

    return value->len ? NGX_CONF_OK : ngx_atp_conf_getenv(cf, &name, value);
}


static char *
ngx_atp_conf_need(ngx_conf_t *cf, ngx_str_t *value, const char *directive,
    const char *variable)
{
    if (ngx_atp_conf_or_env(cf, value, variable) != NGX_CONF_OK) {
        return NGX_CONF_ERROR;
    }

    if (value->len == 0) {
        return ngx_atp_conf_error(cf, "atp_credentials \"%V\" needs \"%s\", or "
                                  "the environment variable \"%s\"",
                                  ngx_atp_conf_arg(cf, 1), directive, variable);
    }

    return NGX_CONF_OK;
}
