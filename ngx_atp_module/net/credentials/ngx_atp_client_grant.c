
/*
 * OAuth's grant for a client's own credentials, at any issuer and at Entra ID,
 * and the services that stand in for it on Azure.
 */


#include "net/credentials/ngx_atp_renewal.h"


#define NGX_ATP_AZURE_MAX_PATH  8192


static ngx_atp_token_request_t *ngx_atp_client_request(
    ngx_atp_credentials_t *credentials);
static void ngx_atp_client_send_secret(ngx_atp_credentials_t *credentials,
    ngx_atp_client_method_e method);
static void ngx_atp_azure_ask(ngx_atp_credentials_t *credentials,
    const char *path, const char *header, const ngx_str_t *value);


static ngx_str_t  ngx_atp_client_no_path = ngx_string("");


static ngx_atp_token_request_t *
ngx_atp_client_request(ngx_atp_credentials_t *credentials)
{
    ngx_atp_token_request_t  *request;

    static ngx_str_t  grant = ngx_string("client_credentials");

    request = ngx_atp_renewal_request(credentials, "POST");

    if (request) {
        ngx_atp_token_request_field(request, "grant_type", &grant);
        ngx_atp_token_request_field(request, "scope", &credentials->scope);
    }

    return request;
}


/* the one way that RFC 6749 has every issuer take */

void
ngx_atp_client_ask_with_secret(ngx_atp_credentials_t *credentials)
{
    ngx_atp_client_send_secret(credentials, NGX_ATP_CLIENT_BASIC);
}


void
ngx_atp_azure_ask_with_secret(ngx_atp_credentials_t *credentials)
{
    ngx_atp_client_send_secret(credentials, NGX_ATP_CLIENT_POST);
}


static void
ngx_atp_client_send_secret(ngx_atp_credentials_t *credentials,
    ngx_atp_client_method_e method)
{
    ngx_atp_token_request_t  *request;

    request = ngx_atp_client_request(credentials);
    if (request == NULL) {
        return;
    }

    ngx_atp_token_request_client(request, &credentials->client_id,
                                 ngx_atp_renewal_secret(credentials), method);

    ngx_atp_renewal_send(request, &ngx_atp_client_no_path,
                         ngx_atp_renewal_take_token);
}


void
ngx_atp_client_ask_with_assertion(ngx_atp_credentials_t *credentials)
{
    ngx_atp_token_request_t  *request;

    static ngx_str_t  type =
           ngx_string("urn:ietf:params:oauth:client-assertion-type:jwt-bearer");

    request = ngx_atp_client_request(credentials);
    if (request == NULL) {
        return;
    }

    ngx_atp_token_request_field(request, "client_id", &credentials->client_id);
    ngx_atp_token_request_field(request, "client_assertion_type", &type);
    ngx_atp_token_request_field(request, "client_assertion",
                                ngx_atp_renewal_secret(credentials));

    ngx_atp_renewal_send(request, &ngx_atp_client_no_path,
                         ngx_atp_renewal_take_token);
}


void
ngx_atp_azure_ask_container(ngx_atp_credentials_t *credentials)
{
    ngx_atp_azure_ask(credentials, "?api-version=2019-08-01",
                      "X-IDENTITY-HEADER", &credentials->secret);
}


void
ngx_atp_azure_ask_machine(ngx_atp_credentials_t *credentials)
{
    static ngx_str_t  yes = ngx_string("true");

    ngx_atp_azure_ask(credentials, "/metadata/identity/oauth2/token"
                      "?api-version=2018-02-01", "Metadata", &yes);
}


/* a managed identity takes a resource, which is a scope without this end */

static void
ngx_atp_azure_ask(ngx_atp_credentials_t *credentials, const char *path,
    const char *header, const ngx_str_t *value)
{
    ngx_str_t                 resource;
    ngx_atp_buf_t             url;
    ngx_atp_token_request_t  *request;

    static ngx_str_t  end = ngx_string("/.default");

    request = ngx_atp_renewal_request(credentials, "GET");
    if (request == NULL) {
        return;
    }

    resource = credentials->scope;

    if (ngx_atp_text_ends(&resource, (char *) end.data)) {
        resource.len -= end.len;
    }

    ngx_atp_buf_init(&url, credentials->renewal, NGX_ATP_AZURE_MAX_PATH);

    ngx_atp_json_write(&url, "%s&resource=", path);
    ngx_atp_token_escape(&url, &resource);

    if (credentials->client_id.len) {
        ngx_atp_json_write(&url, "&client_id=");
        ngx_atp_token_escape(&url, &credentials->client_id);
    }

    ngx_atp_token_request_header(request, header, value);
    ngx_atp_renewal_send(request, url.failed ? NULL : &url.str,
                         ngx_atp_renewal_take_token);
}
