
#include "tool/oauth/ngx_atp_oauth_connection.h"
#include "codec/time/ngx_atp_time.h"


/* a token is renewed this long before its end, or else in its last quarter */
#define NGX_ATP_OAUTH_MARGIN  60000


static ngx_str_t *ngx_atp_oauth_connection_owner(ngx_pool_t *pool,
    const ngx_atp_oauth_t *oauth, const ngx_atp_id_t *user);


ngx_str_t *
ngx_atp_oauth_connection_text(const ngx_atp_oauth_connection_t *c,
    ngx_pool_t *pool, const ngx_atp_oauth_t *oauth)
{
    return ngx_atp_json_format(pool, "{'server':%Q,'issuer':%Q,'token_url':%Q,"
                               "'resource':%Q,'scope':%Q,'client_id':%Q,"
                               "'client_secret':%Q,'posts':%b,'registered':%b,"
                               "'access_token':%Q,'refresh_token':%Q,"
                               "'connected':%L,'renew':%L,'expires':%L}",
                               &oauth->server_url, &c->issuer, &c->token_url,
                               &c->resource, &c->scope, &c->client.id,
                               &c->client.secret, c->client.posts,
                               c->client.registered, &c->access_token,
                               &c->refresh_token, c->connected, c->renew,
                               c->expires);
}


ngx_str_t *
ngx_atp_oauth_connection_seal(const ngx_atp_oauth_connection_t *c,
    ngx_pool_t *pool, const ngx_atp_oauth_t *oauth, const ngx_atp_id_t *user)
{
    return ngx_atp_oauth_seal(oauth->keyring, pool,
                              ngx_atp_oauth_connection_owner(pool, oauth, user),
                              ngx_atp_oauth_connection_text(c, pool, oauth));
}


static ngx_str_t *
ngx_atp_oauth_connection_owner(ngx_pool_t *pool, const ngx_atp_oauth_t *oauth,
    const ngx_atp_id_t *user)
{
    return ngx_atp_json_format(pool, "oauth connection %V %V",
                               ngx_atp_id_str(user), &oauth->source);
}


ngx_int_t
ngx_atp_oauth_connection_read(ngx_atp_oauth_connection_t *c,
    const ngx_atp_oauth_t *oauth, const ngx_atp_json_t *json)
{
    ngx_str_t  path;

    c->issuer = *ngx_atp_json_text(json, "issuer");
    c->token_url = *ngx_atp_json_text(json, "token_url");
    c->resource = *ngx_atp_json_text(json, "resource");
    c->scope = *ngx_atp_json_text(json, "scope");
    c->client.id = *ngx_atp_json_text(json, "client_id");
    c->client.secret = *ngx_atp_json_text(json, "client_secret");
    c->client.posts = ngx_atp_json_flag(json, "posts", 0);
    c->client.registered = ngx_atp_json_flag(json, "registered", 0);
    c->access_token = *ngx_atp_json_text(json, "access_token");
    c->refresh_token = *ngx_atp_json_text(json, "refresh_token");
    c->connected = ngx_atp_json_integer(json, "connected", 0);
    c->renew = ngx_atp_json_integer(json, "renew", 0);
    c->expires = ngx_atp_json_integer(json, "expires", 0);

    if (ngx_atp_text_equal(ngx_atp_json_text(json, "server"),
                           &oauth->server_url)
        && ngx_atp_oauth_trusts(oauth, &c->issuer)
        && ngx_atp_oauth_at(&oauth->token_site, &c->token_url, &path)
        && (oauth->client_id.len == 0
            || ngx_atp_text_equal(&c->client.id, &oauth->client_id)))
    {
        return NGX_OK;
    }

    ngx_memzero(c, sizeof(ngx_atp_oauth_connection_t));

    return NGX_DECLINED;
}


ngx_int_t
ngx_atp_oauth_connection_open(ngx_atp_oauth_connection_t *c, ngx_pool_t *pool,
    const ngx_atp_oauth_t *oauth, const ngx_atp_id_t *user,
    const ngx_str_t *sealed)
{
    ngx_atp_json_t  *json;

    json = ngx_atp_oauth_open(oauth->keyring, pool,
                              ngx_atp_oauth_connection_owner(pool, oauth, user),
                              sealed);

    return ngx_atp_oauth_connection_read(c, oauth, json);
}


void
ngx_atp_oauth_connection_ask(const ngx_atp_oauth_connection_t *c,
    ngx_atp_token_request_t *request, ngx_pool_t *pool, ngx_atp_oauth_t *oauth)
{
    const ngx_str_t  *secret;

    ngx_atp_token_request_init(request, pool, &oauth->token_site.endpoint);

    (void) ngx_atp_oauth_at(&oauth->token_site, &c->token_url,
                            &request->http.path);

    /* the operator's secret is not stored, so that it can be changed */

    secret = &c->client.secret;

    if (oauth->client_secret) {
        ngx_atp_watched_file_refresh(oauth->client_secret);
        secret = &oauth->client_secret->text;
    }

    ngx_atp_token_request_client(request, &c->client.id, secret,
                                 c->client.posts ? NGX_ATP_CLIENT_POST
                                                 : NGX_ATP_CLIENT_BASIC);

    ngx_atp_token_request_field(request, "resource", &c->resource);
}


void
ngx_atp_oauth_connection_take(ngx_atp_oauth_connection_t *c,
    const ngx_atp_token_request_t *request)
{
    int64_t  lifetime;

    c->access_token = request->access_token;

    if (request->refresh_token.len) {
        c->refresh_token = request->refresh_token;
    }

    lifetime = (int64_t) request->expires_in * 1000;

    c->expires = lifetime ? ngx_atp_now() + lifetime : 0;
    c->renew = c->expires - ngx_min(lifetime / 4, NGX_ATP_OAUTH_MARGIN);
}
