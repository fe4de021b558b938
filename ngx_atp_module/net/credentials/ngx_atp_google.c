
/*
 * Google's tokens: for a service account's key, for a workload's token file,
 * and from the metadata server.
 */


#include "net/credentials/ngx_atp_renewal.h"

#include <openssl/err.h>
#include <openssl/pem.h>


/* a name, whichever address is asked */
#define NGX_ATP_GOOGLE_AUDIENCE  "https://oauth2.googleapis.com/token"

#define NGX_ATP_GOOGLE_SCOPE                                                  \
    "https://www.googleapis.com/auth/cloud-platform"


static ngx_str_t *ngx_atp_google_assertion(ngx_pool_t *pool,
    const ngx_str_t *file, const ngx_str_t *scope);
static ngx_str_t *ngx_atp_google_sign(ngx_pool_t *pool, const ngx_str_t *pem,
    const ngx_str_t *text);
static ngx_str_t *ngx_atp_google_encode(ngx_pool_t *pool, ngx_str_t *bytes);
static ngx_str_t *ngx_atp_google_scope(ngx_atp_credentials_t *credentials);
static void ngx_atp_google_impersonate(ngx_atp_credentials_t *credentials,
    ngx_atp_token_request_t *answer);
static void ngx_atp_google_take_impersonated(ngx_atp_credentials_t *credentials,
    ngx_atp_token_request_t *answer);


static ngx_str_t  ngx_atp_google_no_path = ngx_string("");
static ngx_str_t  ngx_atp_google_cloud = ngx_string(NGX_ATP_GOOGLE_SCOPE);


ngx_flag_t
ngx_atp_google_accept_file(ngx_atp_watched_file_t *file, ngx_pool_t *temp,
    const ngx_str_t *text)
{
    return ngx_atp_google_assertion(temp, text, &ngx_atp_google_cloud) != NULL;
}


void
ngx_atp_google_ask_with_key(ngx_atp_credentials_t *credentials)
{
    ngx_str_t                *assertion;
    ngx_atp_token_request_t  *request;

    static ngx_str_t  grant =
                      ngx_string("urn:ietf:params:oauth:grant-type:jwt-bearer");

    ngx_atp_watched_file_refresh(credentials->key_file);

    assertion = ngx_atp_google_assertion(credentials->renewal,
                                         &credentials->key_file->text,
                                         ngx_atp_google_scope(credentials));
    if (assertion == NULL) {
        ngx_atp_renewal_fail(credentials, 1, "signing failed");
        return;
    }

    request = ngx_atp_renewal_request(credentials, "POST");
    if (request == NULL) {
        return;
    }

    ngx_atp_token_request_field(request, "grant_type", &grant);
    ngx_atp_token_request_field(request, "assertion", assertion);

    ngx_atp_renewal_send(request, &ngx_atp_google_no_path,
                         ngx_atp_renewal_take_token);
}


/* a JWT from the text of a service account's file; NULL on failure */

static ngx_str_t *
ngx_atp_google_assertion(ngx_pool_t *pool, const ngx_str_t *file,
    const ngx_str_t *scope)
{
    int64_t          now;
    ngx_str_t       *email, *head, *claims, *text, *signature;
    ngx_atp_json_t  *account;

    account = ngx_atp_json_parse(pool, file, 0, NULL);
    email = ngx_atp_json_string(account, "client_email");

    if (email == NULL) {
        return NULL;
    }

    now = ngx_time();

    head = ngx_atp_json_format(pool, "{'alg':'RS256','typ':'JWT','kid':%Q}",
                               ngx_atp_json_text(account, "private_key_id"));
    claims = ngx_atp_json_format(pool, "{'iss':%Q,'scope':%Q,'aud':%q,"
                                 "'iat':%L,'exp':%L}", email, scope,
                                 NGX_ATP_GOOGLE_AUDIENCE, now, now + 3600);

    head = ngx_atp_google_encode(pool, head);
    claims = ngx_atp_google_encode(pool, claims);

    text = (head && claims) ? ngx_atp_json_format(pool, "%V.%V", head, claims)
                            : NULL;
    if (text == NULL) {
        return NULL;
    }

    signature = ngx_atp_google_sign(pool,
                                    ngx_atp_json_text(account, "private_key"),
                                    text);

    return signature ? ngx_atp_json_format(pool, "%V.%V", text, signature)
                     : NULL;
}


static ngx_str_t *
ngx_atp_google_sign(ngx_pool_t *pool, const ngx_str_t *pem,
    const ngx_str_t *text)
{
    BIO         *bio;
    u_char       bytes[1024];
    EVP_PKEY    *key;
    ngx_str_t    signature = { sizeof(bytes), bytes };
    EVP_MD_CTX  *ctx;
    ngx_flag_t   made;

    /* without a password to try, OpenSSL would ask the terminal for one */

    bio = BIO_new_mem_buf(pem->data, (int) pem->len);
    key = bio ? PEM_read_bio_PrivateKey(bio, NULL, NULL, "") : NULL;
    ctx = EVP_MD_CTX_new();

    made = key && ctx
           && EVP_PKEY_base_id(key) == EVP_PKEY_RSA
           && (size_t) EVP_PKEY_size(key) <= sizeof(bytes)
           && EVP_DigestSignInit(ctx, NULL, EVP_sha256(), NULL, key) == 1
           && EVP_DigestSign(ctx, bytes, &signature.len, text->data, text->len)
              == 1;

    EVP_MD_CTX_free(ctx);
    EVP_PKEY_free(key);
    BIO_free(bio);

    /* nginx would take what is left for an error of its own */
    ERR_clear_error();

    return made ? ngx_atp_google_encode(pool, &signature) : NULL;
}


/* takes NULL too */

static ngx_str_t *
ngx_atp_google_encode(ngx_pool_t *pool, ngx_str_t *bytes)
{
    ngx_str_t  *text;

    if (bytes == NULL) {
        return NULL;
    }

    text = ngx_palloc(pool, sizeof(ngx_str_t)
                            + ngx_base64_encoded_length(bytes->len));
    if (text) {
        text->data = (u_char *) &text[1];
        ngx_encode_base64url(text, bytes);
    }

    return text;
}


static ngx_str_t *
ngx_atp_google_scope(ngx_atp_credentials_t *credentials)
{
    return credentials->scope.len ? &credentials->scope : &ngx_atp_google_cloud;
}


void
ngx_atp_google_ask_sts(ngx_atp_credentials_t *credentials)
{
    ngx_flag_t                direct;
    ngx_atp_json_t           *account;
    ngx_atp_token_request_t  *request;

    static ngx_str_t  grant =
                  ngx_string("urn:ietf:params:oauth:grant-type:token-exchange");
    static ngx_str_t  wanted =
                    ngx_string("urn:ietf:params:oauth:token-type:access_token");

    request = ngx_atp_renewal_request(credentials, "POST");
    if (request == NULL) {
        return;
    }

    account = credentials->account;
    direct = (credentials->impersonator.target == NULL);

    ngx_atp_token_request_field(request, "grant_type", &grant);
    ngx_atp_token_request_field(request, "requested_token_type", &wanted);
    ngx_atp_token_request_field(request, "audience",
                                ngx_atp_json_text(account, "audience"));
    ngx_atp_token_request_field(request, "scope",
                                direct ? ngx_atp_google_scope(credentials)
                                       : &ngx_atp_google_cloud);
    ngx_atp_token_request_field(request, "subject_token",
                                ngx_atp_renewal_secret(credentials));
    ngx_atp_token_request_field(request, "subject_token_type",
                                ngx_atp_json_text(account,
                                                  "subject_token_type"));

    ngx_atp_renewal_send(request, &ngx_atp_google_no_path,
                         direct ? ngx_atp_renewal_take_token
                                : ngx_atp_google_impersonate);
}


static void
ngx_atp_google_impersonate(ngx_atp_credentials_t *credentials,
    ngx_atp_token_request_t *answer)
{
    u_char                   *p, *last, *space;
    ngx_str_t                *scopes, scope;
    ngx_atp_token_request_t  *request;

    static ngx_str_t  json = ngx_string("application/json");

    request = ngx_atp_renewal_request(credentials, "POST");
    if (request == NULL) {
        return;
    }

    request->http.endpoint = &credentials->impersonator;
    request->any_answer = 1;

    ngx_atp_token_request_header(request, "Content-Type", &json);
    ngx_atp_token_request_header(request, "Authorization",
                                 ngx_atp_json_format(credentials->renewal,
                                                     "Bearer %V",
                                                     &answer->access_token));

    ngx_atp_json_write(&request->body, "{'lifetime':'3600s','scope':[");

    scopes = ngx_atp_google_scope(credentials);
    last = scopes->data + scopes->len;

    for (p = scopes->data; p < last; p += scope.len + 1) {
        space = ngx_strlchr(p, last, ' ');

        scope.data = p;
        scope.len = (space ? space : last) - p;

        ngx_atp_json_write(&request->body, "%,%Q", &scope);
    }

    ngx_atp_json_write(&request->body, "]}");

    ngx_atp_renewal_send(request, &ngx_atp_google_no_path,
                         ngx_atp_google_take_impersonated);
}


static void
ngx_atp_google_take_impersonated(ngx_atp_credentials_t *credentials,
    ngx_atp_token_request_t *answer)
{
    ngx_str_t           *expiry;
    ngx_atp_aws_keys_t   keys = { 0 };

    keys.token = *ngx_atp_json_text(answer->json, "accessToken");
    expiry = ngx_atp_json_text(answer->json, "expireTime");

    if (ngx_atp_token_valid(&keys.token)) {
        ngx_atp_renewal_finish(credentials, &keys,
                               ngx_atp_renewal_lifetime(expiry));

    } else {
        ngx_atp_renewal_fail(credentials, 1, "the answer has no usable token");
    }
}


void
ngx_atp_google_ask_machine(ngx_atp_credentials_t *credentials)
{
    ngx_atp_token_request_t  *request;

    static ngx_str_t  flavor = ngx_string("Google");
    static ngx_str_t  path = ngx_string("/computeMetadata/v1/instance/"
                                        "service-accounts/default/token");

    request = ngx_atp_renewal_request(credentials, "GET");
    if (request == NULL) {
        return;
    }

    ngx_atp_token_request_header(request, "Metadata-Flavor", &flavor);
    ngx_atp_renewal_send(request, &path, ngx_atp_renewal_take_token);
}
