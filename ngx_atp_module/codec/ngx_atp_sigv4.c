
#include "codec/ngx_atp_sigv4.h"
#include "codec/json/ngx_atp_json.h"

#include <openssl/hmac.h>


#define NGX_ATP_SIGV4_DAY_LEN     (sizeof("19700101") - 1)
#define NGX_ATP_SIGV4_MAX_TARGET  (1024 * 1024)

/* beside letters and digits, what is not percent-encoded */
#define NGX_ATP_SIGV4_PLAIN       "-._~"
#define NGX_ATP_SIGV4_IN_PATH     NGX_ATP_SIGV4_PLAIN "/%!$&'()*+,;=:@"


static ngx_str_t *ngx_atp_sigv4_place(ngx_pool_t *pool,
    ngx_atp_sigv4_t *request);
static ngx_int_t ngx_atp_sigv4_query(ngx_atp_buf_t *out, ngx_str_t rest);
static ngx_int_t ngx_atp_sigv4_recode(ngx_pool_t *pool, ngx_str_t *text);
static ngx_int_t ngx_atp_sigv4_order(const void *one, const void *two);
static void ngx_atp_sigv4_encode(ngx_atp_buf_t *out, const ngx_str_t *text,
    const char *plain);
static ngx_str_t ngx_atp_sigv4_take(ngx_str_t *rest, u_char separator);
static ngx_str_t *ngx_atp_sigv4_hash_body(ngx_pool_t *pool,
    const ngx_array_t *body);
static ngx_str_t *ngx_atp_sigv4_signature(ngx_pool_t *pool,
    const ngx_atp_aws_keys_t *keys, const ngx_str_t *scope,
    const ngx_str_t *text);
static ngx_int_t ngx_atp_sigv4_hmac(ngx_str_t *key, u_char *result,
    const u_char *text, size_t len);
static ngx_str_t *ngx_atp_sigv4_hash(ngx_pool_t *pool, const ngx_str_t *bytes);
static ngx_str_t *ngx_atp_sigv4_hex(ngx_pool_t *pool, u_char *digest);
static ngx_int_t ngx_atp_sigv4_add(ngx_array_t *headers, char *name,
    const ngx_str_t *value);


/* AWS's names are [PREFIX.]SERVICE.REGION.DOMAIN */

void
ngx_atp_sigv4_infer(ngx_atp_sigv4_t *request)
{
    ngx_str_t  rest, label;

    rest = request->host;
    rest = ngx_atp_sigv4_take(&rest, ':');

    while (rest.len) {
        label = ngx_atp_sigv4_take(&rest, '.');

        if (request->service.len == 0
            && ngx_atp_text_among(&label, "bedrock-mantle|bedrock-agentcore|"
                                          "execute-api"))
        {
            request->service = label;
        }

        if (request->region.len == 0
            && ngx_atp_text_among(&rest, "amazonaws.com|amazonaws.com.cn|"
                                         "vpce.amazonaws.com|api.aws|on.aws")
            && label.len > 3
            && isalpha(label.data[1])
            && label.data[2] == '-')
        {
            request->region = label;
        }
    }

    if (request->service.len == 0) {
        ngx_str_set(&request->service, "bedrock");
    }
}


ngx_int_t
ngx_atp_sigv4_sign(ngx_atp_sigv4_t *request, const ngx_atp_aws_keys_t *keys,
    ngx_array_t *headers)
{
    u_char       stamp[sizeof("19700101T000000Z")];
    ngx_tm_t     tm;
    ngx_str_t    date, day, *place, *payload, *names, *scope, *text;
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

    payload = ngx_atp_sigv4_hash_body(pool, request->body);
    place = ngx_atp_sigv4_place(pool, request);
    names = ngx_atp_json_format(pool, "host;x-amz-content-sha256;x-amz-date%s",
                                temporary ? ";x-amz-security-token" : "");
    scope = ngx_atp_json_format(pool, "%V/%V/%V/aws4_request", &day,
                                &request->region, &request->service);

    if (payload == NULL || place == NULL || names == NULL || scope == NULL) {
        return NGX_ERROR;
    }

    text = ngx_atp_json_format(pool, "%s\n%V\nhost:%V\n"
                               "x-amz-content-sha256:%V\nx-amz-date:%V\n"
                               "%s%V%s\n%V\n%V",
                               request->method, place, &request->host,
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


/* the two lines for the path and the query */

static ngx_str_t *
ngx_atp_sigv4_place(ngx_pool_t *pool, ngx_atp_sigv4_t *request)
{
    ngx_str_t      rest, part, *target;
    ngx_atp_buf_t  path, query, again;

    ngx_atp_buf_init(&path, pool, NGX_ATP_SIGV4_MAX_TARGET);
    ngx_atp_buf_init(&query, pool, NGX_ATP_SIGV4_MAX_TARGET);
    ngx_atp_buf_init(&again, pool, NGX_ATP_SIGV4_MAX_TARGET);

    rest = request->target;
    part = ngx_atp_sigv4_take(&rest, '?');

    ngx_atp_sigv4_encode(&path, &part, NGX_ATP_SIGV4_IN_PATH);

    if (ngx_atp_sigv4_query(&query, rest) != NGX_OK || path.failed) {
        return NULL;
    }

    target = ngx_atp_json_format(pool, "%V%s%V", &path.str,
                                 query.str.len ? "?" : "", &query.str);
    if (target == NULL) {
        return NULL;
    }

    request->target = *target;

    if (ngx_atp_text_is(&request->service, "s3")) {
        return ngx_atp_json_format(pool, "%V\n%V", &path.str, &query.str);
    }

    /* any other service drops empty segments, and encodes the rest again */

    for (rest = path.str; rest.len; /* void */ ) {
        part = ngx_atp_sigv4_take(&rest, '/');

        if (part.len) {
            ngx_atp_json_write(&again, "/");
            ngx_atp_sigv4_encode(&again, &part, NGX_ATP_SIGV4_PLAIN);
        }
    }

    if (ngx_atp_text_ends(&path.str, "/")) {
        ngx_atp_json_write(&again, "/");
    }

    return again.failed
           ? NULL : ngx_atp_json_format(pool, "%V\n%V", &again.str, &query.str);
}


static ngx_int_t
ngx_atp_sigv4_query(ngx_atp_buf_t *out, ngx_str_t rest)
{
    ngx_str_t      text;
    ngx_uint_t     i;
    ngx_array_t    pairs;
    ngx_keyval_t  *pair;

    if (ngx_array_init(&pairs, out->pool, 2, sizeof(ngx_keyval_t)) != NGX_OK) {
        return NGX_ERROR;
    }

    while (rest.len) {
        text = ngx_atp_sigv4_take(&rest, '&');

        if (text.len == 0) {
            continue;
        }

        pair = ngx_array_push(&pairs);
        if (pair == NULL) {
            return NGX_ERROR;
        }

        pair->key = ngx_atp_sigv4_take(&text, '=');
        pair->value = text;

        if (ngx_atp_sigv4_recode(out->pool, &pair->key) != NGX_OK
            || ngx_atp_sigv4_recode(out->pool, &pair->value) != NGX_OK)
        {
            return NGX_ERROR;
        }
    }

    pair = pairs.elts;

    ngx_sort(pair, pairs.nelts, sizeof(ngx_keyval_t), ngx_atp_sigv4_order);

    for (i = 0; i < pairs.nelts; i++) {
        ngx_atp_json_write(out, "%s%V=%V", i ? "&" : "", &pair[i].key,
                           &pair[i].value);
    }

    return out->failed ? NGX_ERROR : NGX_OK;
}


/* gives a query's name or value AWS's one spelling, followed by a NUL */

static ngx_int_t
ngx_atp_sigv4_recode(ngx_pool_t *pool, ngx_str_t *text)
{
    size_t         i;
    u_char         ch;
    ngx_int_t      code;
    ngx_str_t      one = { 1, &ch };
    ngx_atp_buf_t  out;

    ngx_atp_buf_init(&out, pool, NGX_ATP_SIGV4_MAX_TARGET);

    for (i = 0; i < text->len; i++) {
        ch = (text->data[i] == '+') ? ' ' : text->data[i];

        code = (ch == '%' && i + 2 < text->len)
               ? ngx_hextoi(&text->data[i + 1], 2) : NGX_ERROR;

        if (code != NGX_ERROR) {
            ch = (u_char) code;
            i += 2;
        }

        ngx_atp_sigv4_encode(&out, &one, NGX_ATP_SIGV4_PLAIN);
    }

    return out.failed ? NGX_ERROR : ngx_atp_text_copy(pool, text, &out.str);
}


static ngx_int_t
ngx_atp_sigv4_order(const void *one, const void *two)
{
    const ngx_keyval_t  *a = one, *b = two;

    ngx_int_t  order;

    order = ngx_strcmp(a->key.data, b->key.data);

    return order ? order : ngx_strcmp(a->value.data, b->value.data);
}


static void
ngx_atp_sigv4_encode(ngx_atp_buf_t *out, const ngx_str_t *text,
    const char *plain)
{
    size_t  i;
    u_char  ch, escape[3];

    for (i = 0; i < text->len; i++) {
        ch = text->data[i];

        if (ch && ch < 0x80 && (isalnum(ch) || ngx_strchr(plain, ch))) {
            ngx_atp_buf_append(out, &ch, 1);

        } else {
            ngx_sprintf(escape, "%%%02Xd", (int) ch);
            ngx_atp_buf_append(out, escape, sizeof(escape));
        }
    }
}


/* what comes before the separator; "rest" becomes what follows it */

static ngx_str_t
ngx_atp_sigv4_take(ngx_str_t *rest, u_char separator)
{
    ngx_str_t  part = { 0, rest->data };

    while (rest->len) {
        rest->len--;

        if (*rest->data++ == separator) {
            break;
        }

        part.len++;
    }

    return part;
}


static ngx_str_t *
ngx_atp_sigv4_hash_body(ngx_pool_t *pool, const ngx_array_t *body)
{
    u_char       digest[NGX_ATP_SHA256_LEN];
    ngx_str_t   *piece;
    ngx_uint_t   i;
    ngx_flag_t   made;
    EVP_MD_CTX  *ctx;

    ctx = EVP_MD_CTX_new();
    made = ctx && EVP_DigestInit_ex(ctx, EVP_sha256(), NULL);

    for (i = 0; made && body && i < body->nelts; i++) {
        piece = (ngx_str_t *) body->elts + i;
        made = EVP_DigestUpdate(ctx, piece->data, piece->len);
    }

    made = made && EVP_DigestFinal_ex(ctx, digest, NULL);

    EVP_MD_CTX_free(ctx);

    return made ? ngx_atp_sigv4_hex(pool, digest) : NULL;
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
