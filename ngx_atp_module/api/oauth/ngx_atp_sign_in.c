
#include "api/oauth/ngx_atp_sign_in.h"
#include "api/command/ngx_atp_waiting_chats.h"
#include "api/ngx_atp_request_audit.h"
#include "codec/time/ngx_atp_time.h"

#include <openssl/crypto.h>
#include <openssl/rand.h>


static ngx_str_t *ngx_atp_sign_in_owner(ngx_pool_t *pool,
    const ngx_atp_oauth_t *oauth, const ngx_atp_id_t *user);


ngx_str_t *
ngx_atp_sign_in_seal(const ngx_atp_sign_in_t *s, ngx_pool_t *pool)
{
    ngx_str_t  *connection, *owner, *json;

    connection = ngx_atp_oauth_connection_text(&s->connection, pool, s->oauth);
    if (connection == NULL) {
        return NULL;
    }

    owner = ngx_atp_sign_in_owner(pool, s->oauth, &s->invitation.user);

    json = ngx_atp_json_format(pool, "{'invitation':%J,'connection':%V,"
                               "'deadline':%L,'state':%Q,'browser':%Q,"
                               "'verifier':%Q,'names_issuer':%b,"
                               "'confirmation':%Q}", s->invitation_json,
                               connection, s->deadline, &s->state, &s->browser,
                               &s->verifier, s->names_issuer, &s->confirmation);

    return ngx_atp_oauth_seal(s->oauth->keyring, pool, owner, json);
}


ngx_int_t
ngx_atp_sign_in_open(ngx_atp_sign_in_t *s, ngx_pool_t *pool,
    ngx_atp_oauth_t *oauth, const ngx_atp_id_t *user, const ngx_str_t *sealed)
{
    ngx_atp_json_t  *json;

    json = ngx_atp_oauth_open(oauth->keyring, pool,
                              ngx_atp_sign_in_owner(pool, oauth, user), sealed);

    s->oauth = oauth;
    s->invitation_json = ngx_atp_json_get(json, "invitation");
    s->deadline = ngx_atp_json_integer(json, "deadline", 0);
    s->state = *ngx_atp_json_text(json, "state");
    s->browser = *ngx_atp_json_text(json, "browser");
    s->verifier = *ngx_atp_json_text(json, "verifier");
    s->names_issuer = ngx_atp_json_flag(json, "names_issuer", 0);
    s->confirmation = *ngx_atp_json_text(json, "confirmation");

    ngx_atp_invitation_read(&s->invitation, s->invitation_json);

    if (s->deadline <= ngx_atp_now()) {
        return NGX_DECLINED;
    }

    return ngx_atp_oauth_connection_read(&s->connection, oauth,
                                         ngx_atp_json_get(json, "connection"));
}


static ngx_str_t *
ngx_atp_sign_in_owner(ngx_pool_t *pool, const ngx_atp_oauth_t *oauth,
    const ngx_atp_id_t *user)
{
    return ngx_atp_json_format(pool, "oauth sign-in %V %V",
                               ngx_atp_id_str(user), &oauth->source);
}


ngx_int_t
ngx_atp_sign_in_random(ngx_pool_t *pool, size_t bytes, ngx_str_t *value)
{
    ngx_str_t  random;

    random.len = bytes;
    random.data = ngx_pnalloc(pool, bytes);
    value->data = ngx_pnalloc(pool, ngx_base64_encoded_length(bytes));

    if (random.data == NULL
        || value->data == NULL
        || RAND_bytes(random.data, (int) bytes) != 1)
    {
        return NGX_ERROR;
    }

    ngx_encode_base64url(value, &random);

    return NGX_OK;
}


ngx_flag_t
ngx_atp_sign_in_matches(const ngx_str_t *secret, const ngx_str_t *given)
{
    return given
           && secret->len
           && secret->len == given->len
           && CRYPTO_memcmp(secret->data, given->data, secret->len) == 0;
}


void
ngx_atp_sign_in_finished(ngx_atp_request_t *rq, const ngx_atp_sign_in_t *s,
    ngx_atp_handler_pt next)
{
    ngx_atp_request_audit(rq, "settings", ",'source':%Q,'connected':true",
                          &s->oauth->source);

    ngx_atp_waiting_chats_answer(rq, "sign_in", &s->oauth->source, next);
}
