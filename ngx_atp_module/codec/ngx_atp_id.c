
/*
 * The 26 digits of a ULID that we make, five bits each:
 *
 *     0 -  9   the time
 *    10 - 11   its place among this process's ids of that millisecond
 *    12 - 15   random
 *    16 - 23   random; a numbered id has its own digits here
 *    24 - 25   random, or the partition
 */


#include "codec/ngx_atp_id.h"

#include <openssl/evp.h>
#include <openssl/rand.h>


#define NGX_ATP_ID_TIME_LEN       10
#define NGX_ATP_ID_RANDOM         12
#define NGX_ATP_ID_NUMBER         16
#define NGX_ATP_ID_PARTITION      24

#define NGX_ATP_ID_RANDOM_LEN     (NGX_ATP_ULID_LEN - NGX_ATP_ID_RANDOM)
#define NGX_ATP_ID_STOCK          64

#define NGX_ATP_ID_PER_MSEC       1024

/* if the clock goes back by more than this, ids follow it */
#define NGX_ATP_ID_MAX_CLOCK_LAG  ((uint64_t) 10000 * NGX_ATP_ID_PER_MSEC)


static u_char *ngx_atp_id_draw(void);
static u_char *ngx_atp_id_start(ngx_atp_id_t *id, const char *prefix);
static void ngx_atp_id_encode(u_char *digits, size_t len, uint64_t value);
static void ngx_atp_id_scatter(u_char *digits, size_t len, const u_char *bytes);
static uint64_t ngx_atp_id_decode(const u_char *digits, size_t len);
static ngx_int_t ngx_atp_id_digit(u_char ch);
static ngx_flag_t ngx_atp_id_digest(EVP_MD_CTX *ctx, const void *data,
    size_t len);


static const char  ngx_atp_id_digits[] = "0123456789abcdefghjkmnpqrstvwxyz";


ngx_int_t
ngx_atp_id_new(ngx_atp_id_t *id, const char *prefix, int64_t msec)
{
    u_char    *ulid, *bytes;
    uint64_t   tick;

    static uint64_t  latest;

    bytes = ngx_atp_id_draw();
    if (bytes == NULL) {
        return NGX_ERROR;
    }

    tick = (uint64_t) msec * NGX_ATP_ID_PER_MSEC;

    if (tick <= latest && latest - tick < NGX_ATP_ID_MAX_CLOCK_LAG) {
        tick = latest + 1;
    }

    latest = tick;

    ulid = ngx_atp_id_start(id, prefix);

    ngx_atp_id_encode(ulid, NGX_ATP_ID_RANDOM, tick);
    ngx_atp_id_scatter(ulid + NGX_ATP_ID_RANDOM, NGX_ATP_ID_RANDOM_LEN, bytes);

    return NGX_OK;
}


/* a call to OpenSSL costs about the same for one id's bytes as for many */

static u_char *
ngx_atp_id_draw(void)
{
    pid_t  pid;

    static pid_t       owner;
    static ngx_uint_t  left;
    static u_char      stock[NGX_ATP_ID_STOCK][NGX_ATP_ID_RANDOM_LEN];

    /* OpenSSL reseeds after fork(), so no two workers share a sequence */

    pid = getpid();

    if (left == 0 || owner != pid) {
        if (RAND_bytes((u_char *) stock, sizeof(stock)) != 1) {
            return NULL;
        }

        owner = pid;
        left = NGX_ATP_ID_STOCK;
    }

    return stock[--left];
}


ngx_int_t
ngx_atp_id_derive(ngx_atp_id_t *id, const char *prefix, const ngx_str_t *scope,
    const ngx_str_t *name)
{
    u_char      *ulid;
    u_char       hash[EVP_MAX_MD_SIZE];
    ngx_flag_t   done;
    EVP_MD_CTX  *ctx;

    ctx = EVP_MD_CTX_new();

    done = ctx
           && EVP_DigestInit_ex(ctx, EVP_sha256(), NULL) == 1
           && ngx_atp_id_digest(ctx, prefix, ngx_strlen(prefix))
           && ngx_atp_id_digest(ctx, scope->data, scope->len)
           && ngx_atp_id_digest(ctx, name->data, name->len)
           && EVP_DigestFinal_ex(ctx, hash, NULL) == 1;

    EVP_MD_CTX_free(ctx);

    if (!done) {
        return NGX_ERROR;
    }

    ulid = ngx_atp_id_start(id, prefix);

    /* a time before 2005, so that it sorts before every id that was made */

    ngx_atp_id_encode(ulid, 2, 0);
    ngx_atp_id_scatter(ulid + 2, NGX_ATP_ULID_LEN - 2, hash);

    return NGX_OK;
}


/* the length goes first, so that no two lists of parts hash alike */

static ngx_flag_t
ngx_atp_id_digest(EVP_MD_CTX *ctx, const void *data, size_t len)
{
    u_char  *last;
    u_char   head[NGX_SIZE_T_LEN + 1];

    last = ngx_sprintf(head, "%uz:", len);

    return EVP_DigestUpdate(ctx, head, last - head) == 1
           && EVP_DigestUpdate(ctx, data, len) == 1;
}


void
ngx_atp_id_numbered(ngx_atp_id_t *id, const char *prefix, const u_char *ulid,
    uint64_t n)
{
    u_char      owner[NGX_ATP_ULID_LEN];
    u_char     *digits;
    uint64_t    first;
    ngx_uint_t  i;

    ngx_memcpy(owner, ulid, NGX_ATP_ULID_LEN);

    /*
     * Counting starts at a hash of the owner (FNV-1a, halves folded).  If it
     * started at the owner's own digits, the ids of neighbouring owners would
     * collide.
     */

    first = 0xcbf29ce484222325;

    for (i = 0; i < NGX_ATP_ULID_LEN; i++) {
        first = (first ^ owner[i]) * 0x100000001b3;
    }

    first ^= first >> 32;

    digits = ngx_atp_id_start(id, prefix);

    ngx_memcpy(digits, owner, NGX_ATP_ULID_LEN);
    ngx_atp_id_encode(digits + NGX_ATP_ID_NUMBER,
                      NGX_ATP_ID_PARTITION - NGX_ATP_ID_NUMBER, first + n);
}


ngx_int_t
ngx_atp_id_parse(ngx_atp_id_t *id, const char *prefix, const ngx_str_t *text)
{
    size_t        i, len;
    ngx_atp_id_t  parsed;

    len = ngx_strlen(prefix);

    if (text == NULL
        || text->len != len + NGX_ATP_ULID_LEN
        || text->len > sizeof(parsed.data))
    {
        return NGX_DECLINED;
    }

    ngx_memzero(&parsed, sizeof(ngx_atp_id_t));

    parsed.len = text->len;
    ngx_strlow(parsed.data, text->data, text->len);

    if (ngx_memcmp(parsed.data, prefix, len) != 0 || parsed.data[len] > '7') {
        return NGX_DECLINED;
    }

    for (i = len; i < parsed.len; i++) {
        if (ngx_atp_id_digit(parsed.data[i]) == NGX_ERROR) {
            return NGX_DECLINED;
        }
    }

    *id = parsed;

    return NGX_OK;
}


int64_t
ngx_atp_id_time(const u_char *ulid)
{
    return (int64_t) ngx_atp_id_decode(ulid, NGX_ATP_ID_TIME_LEN);
}


void
ngx_atp_id_set_partition(ngx_atp_id_t *id, ngx_uint_t partition)
{
    ngx_atp_id_encode(ngx_atp_id_ulid(id) + NGX_ATP_ID_PARTITION,
                      NGX_ATP_ULID_LEN - NGX_ATP_ID_PARTITION, partition);
}


ngx_uint_t
ngx_atp_id_partition(const ngx_atp_id_t *id)
{
    return ngx_atp_id_decode(ngx_atp_id_ulid(id) + NGX_ATP_ID_PARTITION,
                             NGX_ATP_ULID_LEN - NGX_ATP_ID_PARTITION);
}


/* writes the prefix, and returns the place for the ULID */

static u_char *
ngx_atp_id_start(ngx_atp_id_t *id, const char *prefix)
{
    size_t  len;

    len = strnlen(prefix, sizeof(id->data) - NGX_ATP_ULID_LEN);

    ngx_memzero(id, sizeof(ngx_atp_id_t));
    id->len = len + NGX_ATP_ULID_LEN;

    return ngx_cpymem(id->data, prefix, len);
}


static void
ngx_atp_id_encode(u_char *digits, size_t len, uint64_t value)
{
    while (len--) {
        digits[len] = ngx_atp_id_digits[value & 31];
        value >>= 5;
    }
}


static void
ngx_atp_id_scatter(u_char *digits, size_t len, const u_char *bytes)
{
    while (len--) {
        digits[len] = ngx_atp_id_digits[bytes[len] & 31];
    }
}


static uint64_t
ngx_atp_id_decode(const u_char *digits, size_t len)
{
    size_t    i;
    uint64_t  value;

    value = 0;

    for (i = 0; i < len; i++) {
        value = (value << 5) | (ngx_atp_id_digit(digits[i]) & 31);
    }

    return value;
}


static ngx_int_t
ngx_atp_id_digit(u_char ch)
{
    const char  *found;

    found = memchr(ngx_atp_id_digits, ngx_tolower(ch),
                   sizeof(ngx_atp_id_digits) - 1);

    return found ? found - ngx_atp_id_digits : NGX_ERROR;
}
