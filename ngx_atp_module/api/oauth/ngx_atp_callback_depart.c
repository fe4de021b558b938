
/*
 * A browser has come with an invitation.  Finds the issuer and our client
 * there, marks the browser with a cookie, and sends it on.
 */


#include "api/oauth/ngx_atp_callback.h"
#include "api/ngx_atp_reply.h"
#include "codec/time/ngx_atp_time.h"
#include "store/oauth/ngx_atp_connections.h"

#include <openssl/evp.h>


#define NGX_ATP_MAX_AUTHORIZATION_URL  (32 * 1024)


static void ngx_atp_depart_read(ngx_atp_request_t *rq);
static void ngx_atp_depart_discovered(ngx_atp_oauth_discovery_t *discovery);
static void ngx_atp_depart_client_found(ngx_atp_oauth_search_t *search);
static ngx_int_t ngx_atp_depart_choose_scope(ngx_atp_visit_t *visit,
    ngx_pool_t *pool);
static ngx_flag_t ngx_atp_depart_offline(ngx_atp_visit_t *visit);
static void ngx_atp_depart_redirect(ngx_atp_request_t *rq);
static void ngx_atp_depart_argument(ngx_atp_buf_t *url, const char *name,
    const ngx_str_t *value);


static ngx_str_t  ngx_atp_offline_access = ngx_string("offline_access");


void
ngx_atp_callback_depart(ngx_atp_request_t *rq, const ngx_str_t *sealed)
{
    ngx_atp_json_t     *json;
    ngx_atp_visit_t    *visit;
    ngx_atp_sign_in_t  *s;

    json = ngx_atp_invitation_open(ngx_atp_main_conf->keyring, rq->pool,
                                   sealed);

    if (ngx_atp_callback_begin(rq, json) != NGX_OK) {
        return;
    }

    visit = rq->data;
    s = &visit->sign_in;

    s->invitation_json = json;
    ngx_atp_invitation_read(&s->invitation, json);

    if (s->invitation.deadline <= ngx_atp_now()) {
        ngx_atp_sign_in_page_refuse(rq, NGX_ATP_SIGN_IN_OVER);
        return;
    }

    if (ngx_atp_callback_recognise(rq) != NGX_OK) {
        return;
    }

    ngx_atp_watch_client(rq);

    ngx_atp_connection_read(ngx_atp_callback_then(rq, ngx_atp_depart_read),
                            &visit->user, &s->oauth->source);
}


static void
ngx_atp_depart_read(ngx_atp_request_t *rq)
{
    ngx_atp_visit_t             *visit;
    ngx_atp_oauth_connection_t   earlier;

    visit = rq->data;

    (void) ngx_atp_oauth_connection_open(&earlier, rq->pool,
                        visit->sign_in.oauth, &visit->user,
                        ngx_atp_op_value(visit->op, NGX_ATP_CONNECTION_TEXT));

    visit->sign_in.connection.scope = earlier.scope;

    visit->discovery.pool = rq->pool;
    visit->discovery.oauth = visit->sign_in.oauth;
    visit->discovery.caller = &visit->caller;
    visit->discovery.metadata_url = visit->sign_in.invitation.metadata_url;
    visit->discovery.handler = ngx_atp_depart_discovered;
    visit->discovery.data = rq;

    ngx_atp_oauth_discover(&visit->discovery);
}


static void
ngx_atp_depart_discovered(ngx_atp_oauth_discovery_t *discovery)
{
    ngx_atp_visit_t    *visit;
    ngx_atp_request_t  *rq;

    rq = discovery->data;
    visit = rq->data;

    if (discovery->failure.len) {
        ngx_atp_callback_fail(rq, &discovery->failure);
        return;
    }

    visit->search.discovery = discovery;
    visit->search.handler = ngx_atp_depart_client_found;
    visit->search.data = rq;

    ngx_atp_oauth_client_find(&visit->search);
}


static void
ngx_atp_depart_client_found(ngx_atp_oauth_search_t *search)
{
    ngx_str_t          *state;
    ngx_atp_visit_t    *visit;
    ngx_atp_request_t  *rq;
    ngx_atp_sign_in_t  *s;

    static ngx_str_t  too_many = ngx_string("the scopes take over 4096 bytes; "
                                            "choose some with \"scope=\"");

    rq = search->data;
    visit = rq->data;
    s = &visit->sign_in;

    if (search->failure.len) {
        ngx_atp_callback_fail(rq, &search->failure);
        return;
    }

    if (ngx_atp_depart_choose_scope(visit, rq->pool) != NGX_OK) {
        ngx_atp_callback_fail(rq, &too_many);
        return;
    }

    /* it differs each time, as all that is sealed does */

    state = ngx_atp_oauth_seal(s->oauth->keyring, rq->pool,
                       &ngx_atp_callback_state_owner,
                       ngx_atp_json_format(rq->pool, "{'user':%Q,'source':%Q}",
                                           &visit->caller.user_id,
                                           &s->oauth->source));

    if (state == NULL
        || ngx_atp_sign_in_random(rq->pool, 32, &s->browser) != NGX_OK
        || ngx_atp_sign_in_random(rq->pool, 32, &s->verifier) != NGX_OK)
    {
        ngx_atp_refuse(rq, NGX_ATP_E_INTERNAL, NULL);
        return;
    }

    s->state = *state;
    s->deadline = ngx_atp_now() + NGX_ATP_SIGN_IN_TIME * (int64_t) 1000;
    s->names_issuer = ngx_atp_json_flag(visit->discovery.metadata,
                          "authorization_response_iss_parameter_supported", 0);

    s->connection.issuer = visit->discovery.issuer;
    s->connection.token_url = visit->discovery.token_url;
    s->connection.resource = visit->discovery.resource;
    s->connection.client = search->client;

    ngx_atp_callback_store(rq, ngx_atp_depart_redirect);
}


/* a new token replaces the old one, so it must have that one's scopes too */

static ngx_int_t
ngx_atp_depart_choose_scope(ngx_atp_visit_t *visit, ngx_pool_t *pool)
{
    ngx_atp_buf_t       all;
    ngx_atp_json_t     *scope;
    ngx_atp_sign_in_t  *s;

    s = &visit->sign_in;

    ngx_atp_buf_init(&all, pool, NGX_ATP_MAX_SCOPE);

    ngx_atp_scope_add(&all, &s->oauth->scope);

    if (s->oauth->scope.len == 0 || s->invitation.step_up) {
        ngx_atp_scope_add(&all, &s->invitation.scope);
    }

    if (all.str.len == 0) {
        ngx_atp_json_each(scope, visit->discovery.scopes) {
            ngx_atp_scope_add(&all, ngx_atp_json_text(scope, NULL));
        }
    }

    ngx_atp_scope_add(&all, &s->connection.scope);

    /* by itself, it would take the place of the issuer's default scopes */

    if (all.str.len && ngx_atp_depart_offline(visit)) {
        ngx_atp_scope_add(&all, &ngx_atp_offline_access);
    }

    s->connection.scope = all.str;

    return all.failed ? NGX_ERROR : NGX_OK;
}


static ngx_flag_t
ngx_atp_depart_offline(ngx_atp_visit_t *visit)
{
    return ngx_atp_json_lists(ngx_atp_json_get(visit->discovery.metadata,
                                               "scopes_supported"),
                              &ngx_atp_offline_access);
}


static void
ngx_atp_depart_redirect(ngx_atp_request_t *rq)
{
    u_char              hash[32], encoded[ngx_base64_encoded_length(32)];
    ngx_str_t           challenge, *base;
    ngx_atp_buf_t       url;
    ngx_atp_visit_t    *visit;
    ngx_atp_sign_in_t  *s;

    visit = rq->data;
    s = &visit->sign_in;
    base = &visit->discovery.authorization_url;

    if (!EVP_Digest(s->verifier.data, s->verifier.len, hash, NULL, EVP_sha256(),
                    NULL))
    {
        ngx_atp_refuse(rq, NGX_ATP_E_INTERNAL, NULL);
        return;
    }

    challenge.data = encoded;
    ngx_encode_base64url(&challenge, &(ngx_str_t) { sizeof(hash), hash });

    ngx_atp_buf_init(&url, rq->pool, NGX_ATP_MAX_AUTHORIZATION_URL);

    ngx_atp_json_write(&url, "%V%sresponse_type=code"
                       "&code_challenge_method=S256", base,
                       ngx_strlchr(base->data, base->data + base->len, '?')
                       ? "&" : "?");

    ngx_atp_depart_argument(&url, "code_challenge", &challenge);
    ngx_atp_depart_argument(&url, "client_id", &s->connection.client.id);
    ngx_atp_depart_argument(&url, "redirect_uri", &s->oauth->callback);
    ngx_atp_depart_argument(&url, "state", &s->state);
    ngx_atp_depart_argument(&url, "resource", &s->connection.resource);
    ngx_atp_depart_argument(&url, "scope", &s->connection.scope);

    /*
     * OpenID Connect ignores "offline_access" without this.  Entra ID needs
     * none, and would then turn away users whose administrator has consented.
     */

    if (s->connection.scope.len
        && ngx_atp_depart_offline(visit)
        && !visit->discovery.entra)
    {
        ngx_atp_json_write(&url, "&prompt=consent");
    }

    if (url.failed
        || ngx_atp_callback_set_cookie(rq, &s->browser) != NGX_OK
        || ngx_atp_add_header(rq, "Location", &url.str) != NGX_OK)
    {
        ngx_atp_refuse(rq, NGX_ATP_E_INTERNAL, NULL);
        return;
    }

    ngx_atp_reply_as(rq, NGX_HTTP_SEE_OTHER, NULL);
}


static void
ngx_atp_depart_argument(ngx_atp_buf_t *url, const char *name,
    const ngx_str_t *value)
{
    if (value->len) {
        ngx_atp_json_write(url, "&%s=", name);
        ngx_atp_token_escape(url, value);
    }
}
