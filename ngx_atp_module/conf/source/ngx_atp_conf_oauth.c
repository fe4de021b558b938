
/*
 * "oauth" in atp_mcp, and atp_oauth_callback.
 */


#include "conf/ngx_atp_conf_directives.h"
#include "conf/ngx_atp_conf_file.h"
#include "conf/ngx_atp_conf_location.h"
#include "conf/ngx_atp_conf_value.h"
#include "net/credentials/ngx_atp_credentials.h"


static char *ngx_atp_conf_oauth_url(ngx_conf_t *cf, const ngx_str_t *url,
    ngx_flag_t may_have_query);
static ngx_flag_t ngx_atp_conf_sends_authorization(ngx_atp_source_t *source);
static char *ngx_atp_conf_oauth_server(ngx_conf_t *cf,
    ngx_atp_source_t *source);
static char *ngx_atp_conf_oauth_site(ngx_conf_t *cf, ngx_atp_oauth_site_t *site,
    const ngx_str_t *url, const ngx_atp_endpoint_t *like);


char *
ngx_atp_conf_oauth(ngx_conf_t *cf, ngx_command_t *cmd, void *conf)
{
    ngx_atp_source_t  *source = conf;

    ngx_str_t             secret_file;
    ngx_atp_oauth_t      *oauth;
    ngx_atp_conf_param_t  params[] = {
        { "issuer", NULL }, { "token_url", NULL }, { "client_id", NULL },
        { "scope", NULL }, { "client_secret_file", &secret_file },
        { NULL, NULL }
    };

    if (source->package_pool) {
        return "is allowed only in atp_mcp";
    }

    if (source->oauth) {
        return "is duplicate";
    }

    oauth = ngx_pcalloc(cf->pool, sizeof(ngx_atp_oauth_t));
    if (oauth == NULL) {
        return NGX_CONF_ERROR;
    }

    source->oauth = oauth;
    oauth->source = source->name;

    params[0].value = &oauth->issuer;
    params[1].value = &oauth->token_url;
    params[2].value = &oauth->client_id;
    params[3].value = &oauth->scope;

    if (ngx_atp_conf_params(cf, 1, params) != NGX_CONF_OK
        || ngx_atp_conf_oauth_url(cf, &oauth->issuer, 0) != NGX_CONF_OK
        || ngx_atp_conf_oauth_url(cf, &oauth->token_url, 1) != NGX_CONF_OK)
    {
        return NGX_CONF_ERROR;
    }

    if (secret_file.data && oauth->client_id.len == 0) {
        return "needs \"client_id=\" for its \"client_secret_file=\"";
    }

    if (secret_file.data
        && ngx_atp_conf_watch_secret(cf, &secret_file, &oauth->client_secret)
           != NGX_CONF_OK)
    {
        return NGX_CONF_ERROR;
    }

    return ngx_atp_conf_defer(cf, NGX_ATP_STAGE_CHECKS,
                              ngx_atp_conf_need_secret, cmd, NULL);
}


/* a URL whose data is NULL passes */

static char *
ngx_atp_conf_oauth_url(ngx_conf_t *cf, const ngx_str_t *url,
    ngx_flag_t may_have_query)
{
    ngx_str_t  origin, path;

    if (url->data == NULL) {
        return NGX_CONF_OK;
    }

    if (ngx_atp_oauth_split(url, &origin, &path) != NGX_OK) {
        return ngx_atp_conf_invalid(cf, url, "an http or https URL");
    }

    if (!may_have_query && ngx_strlchr(path.data, path.data + path.len, '?')) {
        return ngx_atp_conf_invalid(cf, url, "a URL without a query");
    }

    return NGX_CONF_OK;
}


char *
ngx_atp_conf_oauth_finish(ngx_conf_t *cf, ngx_atp_source_t *source)
{
    ngx_str_t           *base, *callback;
    ngx_atp_oauth_t     *oauth;
    ngx_atp_endpoint_t   like = { 0 };

    oauth = source->oauth;
    base = &ngx_atp_conf_main(cf)->oauth_callback;

    callback = ngx_atp_json_format(cf->pool, "%V/%V", base, &source->name);
    if (callback == NULL) {
        return NGX_CONF_ERROR;
    }

    oauth->callback = *callback;
    oauth->keyring = ngx_atp_conf_main(cf)->keyring;

    if (base->len == 0) {
        return ngx_atp_conf_error(cf, "\"oauth\" in \"%V\" requires a location "
                                  "with \"atp_oauth_callback\"", &source->name);
    }

    if (ngx_atp_conf_sends_authorization(source)) {
        return ngx_atp_conf_error(cf, "\"oauth\" in \"%V\" needs the header "
                                  "Authorization, which another directive sets",
                                  &source->name);
    }

    if (ngx_atp_conf_oauth_server(cf, source) != NGX_CONF_OK) {
        return NGX_CONF_ERROR;
    }

    /* an issuer is reached in the same way, and gets no client certificate */

    like.proxy = source->endpoint.proxy;
    like.connect_timeout = source->endpoint.connect_timeout;
    like.ssl_verify = source->endpoint.ssl_verify;
    like.ssl_trusted_certificate = source->endpoint.ssl_trusted_certificate;

    oauth->issuer_site = oauth->server;

    if (ngx_atp_conf_oauth_site(cf, &oauth->issuer_site, &oauth->issuer, &like)
        != NGX_CONF_OK)
    {
        return NGX_CONF_ERROR;
    }

    oauth->token_site = oauth->issuer_site;

    return ngx_atp_conf_oauth_site(cf, &oauth->token_site, &oauth->token_url,
                                   &like);
}


static ngx_flag_t
ngx_atp_conf_sends_authorization(ngx_atp_source_t *source)
{
    ngx_uint_t               i;
    ngx_keyval_t            *header;
    ngx_atp_endpoint_t      *endpoint;
    ngx_atp_user_setting_t  *setting;

    endpoint = &source->endpoint;

    for (i = 0; endpoint->headers && i < endpoint->headers->nelts; i++) {
        header = (ngx_keyval_t *) endpoint->headers->elts + i;

        if (ngx_atp_text_among(&header->key, "authorization")) {
            return 1;
        }
    }

    for (i = 0; source->settings && i < source->settings->nelts; i++) {
        setting = (ngx_atp_user_setting_t *) source->settings->elts + i;

        if (ngx_atp_text_among(&setting->header, "authorization")) {
            return 1;
        }
    }

    return endpoint->credentials
           && (endpoint->credentials->signs
               || endpoint->key_header.len == 0
               || ngx_atp_text_among(&endpoint->key_header, "authorization"));
}


/* the server knows itself by "host", if that is set, and not by the query */

static char *
ngx_atp_conf_oauth_server(ngx_conf_t *cf, ngx_atp_source_t *source)
{
    u_char              *query;
    ngx_str_t            origin, path, *own;
    ngx_atp_oauth_t     *oauth;
    ngx_atp_endpoint_t  *endpoint, like = { 0 };

    oauth = source->oauth;
    endpoint = &source->endpoint;

    if (ngx_atp_oauth_split(&endpoint->url, &origin, &path) != NGX_OK) {
        return ngx_atp_conf_error(cf, "\"oauth\" in \"%V\" needs a \"url\" in "
                                  "ASCII, without a fragment", &source->name);
    }

    like.host = endpoint->host;
    like.proxy = endpoint->proxy;
    like.connect_timeout = endpoint->connect_timeout;
    like.ssl_verify = endpoint->ssl_verify;
    like.ssl_trusted_certificate = endpoint->ssl_trusted_certificate;
    like.ssl_certificate = endpoint->ssl_certificate;
    like.ssl_certificate_key = endpoint->ssl_certificate_key;

    if (ngx_atp_conf_oauth_site(cf, &oauth->server, &endpoint->url, &like)
        != NGX_CONF_OK)
    {
        return NGX_CONF_ERROR;
    }

    query = ngx_strlchr(path.data, path.data + path.len, '?');

    if (query) {
        path.len = query - path.data;
    }

    own = endpoint->host.len
          ? ngx_atp_json_format(cf->pool, "%s://%V%V",
                                ngx_atp_oauth_is_https(&origin) ? "https"
                                                                : "http",
                                &endpoint->host, &path)
          : ngx_atp_json_format(cf->pool, "%V%V", &origin, &path);

    if (own == NULL) {
        return NGX_CONF_ERROR;
    }

    oauth->server_url = *own;

    oauth->server.origin.data = own->data;
    oauth->server.origin.len = own->len - path.len;

    return NGX_CONF_OK;
}


/* leaves the site alone if the URL is empty */

static char *
ngx_atp_conf_oauth_site(ngx_conf_t *cf, ngx_atp_oauth_site_t *site,
    const ngx_str_t *url, const ngx_atp_endpoint_t *like)
{
    ngx_str_t  path;

    if (ngx_atp_oauth_split(url, &site->origin, &path) != NGX_OK) {
        return NGX_CONF_OK;
    }

    site->endpoint = *like;
    site->endpoint.url = site->origin;
    site->endpoint.read_timeout = NGX_ATP_OAUTH_TIMEOUT;

    return ngx_atp_conf_endpoint_finish(cf, &site->endpoint);
}


char *
ngx_atp_conf_oauth_callback(ngx_conf_t *cf, ngx_command_t *cmd, void *conf)
{
    ngx_str_t  *url, *callback;

    url = ngx_atp_conf_arg(cf, 1);
    callback = &ngx_atp_conf_main(cf)->oauth_callback;

    if (ngx_atp_conf_oauth_url(cf, url, 0) != NGX_CONF_OK) {
        return NGX_CONF_ERROR;
    }

    if (url->data[url->len - 1] == '/') {
        url->len--;
    }

    if (callback->len && !ngx_atp_text_equal(callback, url)) {
        return "must have the same URL in every location";
    }

    *callback = *url;

    if (ngx_atp_conf_defer(cf, NGX_ATP_STAGE_CHECKS, ngx_atp_conf_need_secret,
                           cmd, NULL)
        != NGX_CONF_OK)
    {
        return NGX_CONF_ERROR;
    }

    return ngx_atp_conf_serve(cf, cmd, conf);
}
