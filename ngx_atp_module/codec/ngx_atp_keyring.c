
/*
 * Sealed text, before base64url, is a version byte, a random nonce, the
 * ciphertext and GCM's tag.  The owner is the associated data.
 */


#include "codec/ngx_atp_keyring.h"
#include "codec/ngx_atp_id.h"

#include <openssl/err.h>
#include <openssl/evp.h>
#include <openssl/kdf.h>
#include <openssl/rand.h>


#define NGX_ATP_KEY_LEN        32
#define NGX_ATP_SIGNATURE_LEN  64

#define NGX_ATP_SEAL_VERSION   1
#define NGX_ATP_SEAL_NONCE     12
#define NGX_ATP_SEAL_TAG       16
#define NGX_ATP_SEAL_HEAD      (1 + NGX_ATP_SEAL_NONCE)
#define NGX_ATP_SEAL_OVERHEAD  (NGX_ATP_SEAL_HEAD + NGX_ATP_SEAL_TAG)


typedef struct {
    EVP_PKEY        *signing;
    u_char           sealing[NGX_ATP_KEY_LEN];
    ngx_str_t        id;
    ngx_str_t        public;
} ngx_atp_secret_t;


struct ngx_atp_keyring_s {
    ngx_uint_t       count;
    ngx_atp_secret_t  *keys;
};


static void ngx_atp_keyring_cleanup(void *data);
static ngx_int_t ngx_atp_keyring_add(ngx_atp_keyring_t *keyring,
    ngx_pool_t *pool, const ngx_str_t *secret);
static ngx_flag_t ngx_atp_keyring_derive(const ngx_str_t *secret,
    const char *purpose, u_char *key);
static ngx_int_t ngx_atp_keyring_publish(ngx_atp_secret_t *keys,
    ngx_pool_t *pool);
static ngx_int_t ngx_atp_keyring_crypt(const ngx_atp_secret_t *keys,
    const ngx_str_t *owner, u_char *box, ngx_str_t *plain, int encrypt);
static ngx_int_t ngx_atp_keyring_encode(ngx_pool_t *pool, ngx_str_t *text,
    u_char *bytes, size_t len);
static ngx_int_t ngx_atp_keyring_failed(void);


ngx_atp_keyring_t *
ngx_atp_keyring_create(ngx_pool_t *pool, const ngx_array_t *secrets)
{
    ngx_str_t           *secret;
    ngx_uint_t           i;
    ngx_atp_keyring_t   *keyring;
    ngx_pool_cleanup_t  *cln;

    if (secrets->nelts == 0) {
        return NULL;
    }

    cln = ngx_pool_cleanup_add(pool, sizeof(ngx_atp_keyring_t));
    if (cln == NULL) {
        return NULL;
    }

    keyring = cln->data;
    keyring->count = 0;

    keyring->keys = ngx_pcalloc(pool,
                                secrets->nelts * sizeof(ngx_atp_secret_t));
    if (keyring->keys == NULL) {
        return NULL;
    }

    cln->handler = ngx_atp_keyring_cleanup;

    secret = secrets->elts;

    for (i = 0; i < secrets->nelts; i++) {
        if (ngx_atp_keyring_add(keyring, pool, &secret[i]) != NGX_OK) {
            return NULL;
        }
    }

    return keyring;
}


static void
ngx_atp_keyring_cleanup(void *data)
{
    ngx_uint_t          i;
    ngx_atp_keyring_t  *keyring;

    keyring = data;

    for (i = 0; i < keyring->count; i++) {
        EVP_PKEY_free(keyring->keys[i].signing);
        ngx_explicit_memzero(&keyring->keys[i], sizeof(ngx_atp_secret_t));
    }
}


static ngx_int_t
ngx_atp_keyring_add(ngx_atp_keyring_t *keyring, ngx_pool_t *pool,
    const ngx_str_t *secret)
{
    u_char             seed[NGX_ATP_KEY_LEN];
    ngx_atp_secret_t  *keys, *other;

    keys = &keyring->keys[keyring->count++];

    if (ngx_atp_keyring_derive(secret, "atp settings 1", keys->sealing)
        && ngx_atp_keyring_derive(secret, "atp signing 1", seed))
    {
        keys->signing = EVP_PKEY_new_raw_private_key(EVP_PKEY_ED25519, NULL,
                                                     seed, sizeof(seed));
    }

    ngx_explicit_memzero(seed, sizeof(seed));

    if (keys->signing == NULL
        || ngx_atp_keyring_publish(keys, pool) != NGX_OK)
    {
        return ngx_atp_keyring_failed();
    }

    /* clients refuse a key set that has an id twice */

    for (other = keyring->keys; other != keys; other++) {
        if (ngx_atp_text_equal(&other->id, &keys->id)) {
            EVP_PKEY_free(keys->signing);
            ngx_explicit_memzero(keys, sizeof(ngx_atp_secret_t));
            keyring->count--;
            break;
        }
    }

    return NGX_OK;
}


static ngx_flag_t
ngx_atp_keyring_derive(const ngx_str_t *secret, const char *purpose,
    u_char *key)
{
    size_t         len;
    ngx_flag_t     done;
    EVP_PKEY_CTX  *ctx;

    len = NGX_ATP_KEY_LEN;
    ctx = EVP_PKEY_CTX_new_id(EVP_PKEY_HKDF, NULL);

    done = ctx
           && EVP_PKEY_derive_init(ctx) > 0
           && EVP_PKEY_CTX_set_hkdf_md(ctx, EVP_sha256()) > 0
           && EVP_PKEY_CTX_set1_hkdf_key(ctx, secret->data, (int) secret->len)
              > 0
           && EVP_PKEY_CTX_add1_hkdf_info(ctx, (const u_char *) purpose,
                                          (int) ngx_strlen(purpose))
              > 0
           && EVP_PKEY_derive(ctx, key, &len) > 0;

    EVP_PKEY_CTX_free(ctx);

    return done;
}


static ngx_int_t
ngx_atp_keyring_publish(ngx_atp_secret_t *keys, ngx_pool_t *pool)
{
    size_t        len;
    u_char        public[NGX_ATP_KEY_LEN];
    ngx_atp_id_t  id;

    static const ngx_str_t  scope = ngx_string("Ed25519");

    len = sizeof(public);

    if (EVP_PKEY_get_raw_public_key(keys->signing, public, &len) != 1
        || ngx_atp_keyring_encode(pool, &keys->public, public, len) != NGX_OK
        || ngx_atp_id_derive(&id, "sig_", &scope, &keys->public) != NGX_OK)
    {
        return NGX_ERROR;
    }

    return ngx_atp_text_copy(pool, &keys->id, ngx_atp_id_str(&id));
}


ngx_str_t *
ngx_atp_keyring_id(const ngx_atp_keyring_t *keyring, ngx_uint_t n)
{
    return (keyring && n < keyring->count) ? &keyring->keys[n].id : NULL;
}


void
ngx_atp_keyring_jwks(const ngx_atp_keyring_t *keyring, ngx_atp_buf_t *out)
{
    ngx_uint_t  i;

    ngx_atp_json_write(out, "{'keys':[");

    for (i = 0; keyring && i < keyring->count; i++) {
        ngx_atp_json_write(out, "%,{'kty':'OKP','crv':'Ed25519','x':%Q,"
                           "'kid':%Q,'use':'sig','alg':'EdDSA'}",
                           &keyring->keys[i].public, &keyring->keys[i].id);
    }

    ngx_atp_json_write(out, "]}");
}


ngx_int_t
ngx_atp_keyring_sign(const ngx_atp_keyring_t *keyring, const ngx_str_t *call_id,
    const ngx_str_t *tool, const ngx_str_t *args, ngx_atp_buf_t *out)
{
    size_t       len;
    u_char       signature[NGX_ATP_SIGNATURE_LEN];
    ngx_str_t   *message, text;
    ngx_flag_t   done;
    EVP_MD_CTX  *ctx;

    message = ngx_atp_json_format(out->pool, "%V\n%V\n%V", call_id, tool, args);
    if (message == NULL) {
        return NGX_ERROR;
    }

    len = sizeof(signature);
    ctx = EVP_MD_CTX_new();

    done = ctx
           && EVP_DigestSignInit(ctx, NULL, NULL, NULL, keyring->keys->signing)
              == 1
           && EVP_DigestSign(ctx, signature, &len, message->data, message->len)
              == 1;

    EVP_MD_CTX_free(ctx);

    if (!done
        || ngx_atp_keyring_encode(out->pool, &text, signature, len) != NGX_OK)
    {
        return ngx_atp_keyring_failed();
    }

    ngx_atp_json_write(out, "{'alg':'EdDSA','kid':%Q,'sig':%Q}",
                       &keyring->keys->id, &text);

    return out->failed ? NGX_ERROR : NGX_OK;
}


ngx_int_t
ngx_atp_keyring_seal(const ngx_atp_keyring_t *keyring, ngx_pool_t *pool,
    const ngx_str_t *owner, const ngx_str_t *plain, ngx_str_t *sealed)
{
    u_char     *box;
    ngx_str_t   text;

    text = *plain;

    box = ngx_pnalloc(pool, text.len + NGX_ATP_SEAL_OVERHEAD);
    if (box == NULL) {
        return NGX_ERROR;
    }

    box[0] = NGX_ATP_SEAL_VERSION;

    if (RAND_bytes(box + 1, NGX_ATP_SEAL_NONCE) != 1
        || ngx_atp_keyring_crypt(keyring->keys, owner, box, &text, 1) != NGX_OK)
    {
        return ngx_atp_keyring_failed();
    }

    return ngx_atp_keyring_encode(pool, sealed, box,
                                  text.len + NGX_ATP_SEAL_OVERHEAD);
}


ngx_int_t
ngx_atp_keyring_open(const ngx_atp_keyring_t *keyring, ngx_pool_t *pool,
    const ngx_str_t *owner, const ngx_str_t *sealed, ngx_str_t *plain)
{
    ngx_int_t   rc;
    ngx_str_t   box, text;
    ngx_uint_t  i;

    box.data = ngx_pnalloc(pool, ngx_base64_decoded_length(sealed->len) + 1);
    if (box.data == NULL) {
        return NGX_ERROR;
    }

    if (ngx_decode_base64url(&box, (ngx_str_t *) sealed) != NGX_OK
        || box.len < NGX_ATP_SEAL_OVERHEAD
        || box.data[0] != NGX_ATP_SEAL_VERSION)
    {
        return NGX_DECLINED;
    }

    text.len = box.len - NGX_ATP_SEAL_OVERHEAD;

    text.data = ngx_pcalloc(pool, text.len + 1);
    if (text.data == NULL) {
        return NGX_ERROR;
    }

    rc = NGX_DECLINED;

    for (i = 0; i < keyring->count && rc == NGX_DECLINED; i++) {
        rc = ngx_atp_keyring_crypt(&keyring->keys[i], owner, box.data, &text,
                                   0);
    }

    if (rc == NGX_OK) {
        *plain = text;
    }

    return rc;
}


/* from "plain" into the box, or back; NGX_DECLINED if the tag is wrong */

static ngx_int_t
ngx_atp_keyring_crypt(const ngx_atp_secret_t *keys, const ngx_str_t *owner,
    u_char *box, ngx_str_t *plain, int encrypt)
{
    int              n;
    u_char          *cipher, *tag;
    ngx_flag_t       ready, done;
    EVP_CIPHER_CTX  *ctx;

    cipher = box + NGX_ATP_SEAL_HEAD;
    tag = cipher + plain->len;

    ctx = EVP_CIPHER_CTX_new();

    ready = ctx
            && EVP_CipherInit_ex(ctx, EVP_aes_256_gcm(), NULL, keys->sealing,
                                 box + 1, encrypt)
            && EVP_CipherUpdate(ctx, NULL, &n, owner->data, (int) owner->len)
            && EVP_CipherUpdate(ctx, encrypt ? cipher : plain->data, &n,
                                encrypt ? plain->data : cipher,
                                (int) plain->len)
            && (encrypt || EVP_CIPHER_CTX_ctrl(ctx, EVP_CTRL_GCM_SET_TAG,
                                               NGX_ATP_SEAL_TAG, tag) > 0);

    done = ready
           && EVP_CipherFinal_ex(ctx, tag, &n) > 0
           && (!encrypt || EVP_CIPHER_CTX_ctrl(ctx, EVP_CTRL_GCM_GET_TAG,
                                               NGX_ATP_SEAL_TAG, tag) > 0);

    EVP_CIPHER_CTX_free(ctx);

    if (done) {
        return NGX_OK;
    }

    (void) ngx_atp_keyring_failed();

    return ready ? NGX_DECLINED : NGX_ERROR;
}


static ngx_int_t
ngx_atp_keyring_encode(ngx_pool_t *pool, ngx_str_t *text, u_char *bytes,
    size_t len)
{
    ngx_str_t  source;

    source.len = len;
    source.data = bytes;

    text->data = ngx_pnalloc(pool, ngx_base64_encoded_length(len));
    if (text->data == NULL) {
        return NGX_ERROR;
    }

    ngx_encode_base64url(text, &source);

    return NGX_OK;
}


/* nginx would log an error left in the queue as an alert of another site */

static ngx_int_t
ngx_atp_keyring_failed(void)
{
    ERR_clear_error();

    return NGX_ERROR;
}
