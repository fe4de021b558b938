
#include "codec/ngx_atp_sigv4.h"
#include "codec/json/ngx_atp_json.h"

#include <openssl/hmac.h>


#define NGX_ATP_SIGV4_DAY_LEN  (sizeof("19700101") - 1)


static ngx_str_t *ngx_atp_sigv4_signature(ngx_pool_t *pool,
    const ngx_atp_aws_keys_t *keys, const ngx_str_t *scope,
    const ngx_str_t *text);
static ngx_int_t ngx_atp_sigv4_hmac(ngx_str_t *key, u_char *result,
    const u_char *text, size_t len);
static ngx_str_t *ngx_atp_sigv4_hash(ngx_pool_t *pool, const ngx_str_t *bytes);
static ngx_str_t *ngx_atp_sigv4_hex(ngx_pool_t *pool, u_char *digest);
static ngx_int_t ngx_atp_sigv4_add(ngx_array_t *headers, char *name,
    const ngx_str_t *value);


ngx_int_t
ngx_atp_sigv4_sign(const ngx_atp_sigv4_t *request,
    const ngx_atp_aws_keys_t *keys, ngx_array_t *headers)
{
    u_char       stamp[sizeof("19700101T000000Z")];
    ngx_tm_t     tm;
    ngx_str_t    date, day, *payload, *names, *scope, *text;
    ngx_flag_t   temporary;
    ngx_pool_t  *pool;

    pool = headers->pool;
    temporary = keys->token.len != 0;

    ngx_gmtime(request->time, &tm);

    date.data = stamp;
    date.len = ngx_snprintf(stamp, sizeof(stamp), "%4d%02d%02dT%02d%02d%02dZ",
                            tm.ngx_tm_year, tm.ngx_tm_mon, tm.ngx_tm_mday,
                            tm.ngx_tm_hour, tm.ngx_tm_min, tm.ngx_tm_sec)
               - stamp;

    day.data = stamp;
    day.len = NGX_ATP_SIGV4_DAY_LEN;

    payload = ngx_atp_sigv4_hash(pool, &request->body);
    names = ngx_atp_json_format(pool, "host;x-amz-content-sha256;x-amz-date%s",
                                temporary ? ";x-amz-security-token" : "");
    scope = ngx_atp_json_format(pool, "%V/%V/%s/aws4_request", &day,
                                &request->region, request->service);

    if (payload == NULL || names == NULL || scope == NULL) {
        return NGX_ERROR;
    }

    text = ngx_atp_json_format(pool, "%s\n%V\n\nhost:%V\n"
                               "x-amz-content-sha256:%V\nx-amz-date:%V\n"
                               "%s%V%s\n%V\n%V",
                               request->method, &request->path, &request->host,
                               payload, &date,
                               temporary ? "x-amz-security-token:" : "",
                               &keys->token, temporary ? "\n" : "", names,
                               payload);
    if (text) {
        text = ngx_atp_sigv4_hash(pool, text);
    }

    if (text) {
        text = ngx_atp_json_format(pool, "AWS4-HMAC-SHA256\n%V\n%V\n%V", &date,
                                   scope, text);
    }

    if (text) {
        text = ngx_atp_sigv4_signature(pool, keys, scope, text);
    }

    if (text) {
        text = ngx_atp_json_format(pool, "AWS4-HMAC-SHA256 Credential=%V/%V, "
                                   "SignedHeaders=%V, Signature=%V",
                                   &keys->id, scope, names, text);
    }

    if (ngx_atp_sigv4_add(headers, "Authorization", text) != NGX_OK
        || ngx_atp_sigv4_add(headers, "x-amz-content-sha256", payload) != NGX_OK
        || ngx_atp_sigv4_add(headers, "x-amz-date",
                             ngx_atp_json_format(pool, "%V", &date))
           != NGX_OK)
    {
        return NGX_ERROR;
    }

    if (temporary) {
        return ngx_atp_sigv4_add(headers, "x-amz-security-token", &keys->token);
    }

    return NGX_OK;
}


/* the key is the secret, taken through each part of the scope in turn */

static ngx_str_t *
ngx_atp_sigv4_signature(ngx_pool_t *pool, const ngx_atp_aws_keys_t *keys,
    const ngx_str_t *scope, const ngx_str_t *text)
{
    u_char     *part, *slash, *end, digest[NGX_ATP_SHA256_LEN];
    ngx_str_t  *key;

    key = ngx_atp_json_format(pool, "AWS4%V", &keys->secret);
    if (key == NULL) {
        return NULL;
    }

    end = scope->data + scope->len;

    for (part = scope->data; part < end; part = slash + 1) {
        slash = ngx_strlchr(part, end, '/');

        if (slash == NULL) {
            slash = end;
        }

        if (ngx_atp_sigv4_hmac(key, digest, part, slash - part) != NGX_OK) {
            return NULL;
        }
    }

    if (ngx_atp_sigv4_hmac(key, digest, text->data, text->len) != NGX_OK) {
        return NULL;
    }

    return ngx_atp_sigv4_hex(pool, digest);
}


/* the result becomes the key */

static ngx_int_t
ngx_atp_sigv4_hmac(ngx_str_t *key, u_char *result, const u_char *text,
    size_t len)
{
    u_char  digest[NGX_ATP_SHA256_LEN];

    if (HMAC(EVP_sha256(), key->data, key->len, text, len, digest, NULL)
        == NULL)
    {
        return NGX_ERROR;
    }

    ngx_memcpy(result, digest, NGX_ATP_SHA256_LEN);

    key->data = result;
    key->len = NGX_ATP_SHA256_LEN;

    return NGX_OK;
}


ngx_int_t
ngx_atp_sha256(u_char *digest, const ngx_str_t *bytes)
{
    return EVP_Digest(bytes->data, bytes->len, digest, NULL, EVP_sha256(), NULL)
           ? NGX_OK : NGX_ERROR;
}


static ngx_str_t *
ngx_atp_sigv4_hash(ngx_pool_t *pool, const ngx_str_t *bytes)
{
    u_char  digest[NGX_ATP_SHA256_LEN];

    if (ngx_atp_sha256(digest, bytes) != NGX_OK) {
        return NULL;
    }

    return ngx_atp_sigv4_hex(pool, digest);
}


static ngx_str_t *
ngx_atp_sigv4_hex(ngx_pool_t *pool, u_char *digest)
{
    u_char     digits[2 * NGX_ATP_SHA256_LEN];
    ngx_str_t  hex = { sizeof(digits), digits };

    ngx_hex_dump(digits, digest, NGX_ATP_SHA256_LEN);

    return ngx_atp_json_format(pool, "%V", &hex);
}


static ngx_int_t
ngx_atp_sigv4_add(ngx_array_t *headers, char *name, const ngx_str_t *value)
{
    ngx_keyval_t  *header;

    header = value ? ngx_array_push(headers) : NULL;
    if (header == NULL) {
        return NGX_ERROR;
    }

    header->key.data = (u_char *) name;
    header->key.len = ngx_strlen(name);
    header->value = *value;

    return NGX_OK;
}
