
/*
 * The fixed values were made with Node's crypto module.  Clients and Redis
 * hold such values, so the way that keys derive must never change.
 */


#include "ngx_atp_test.h"
#include "codec/ngx_atp_keyring.h"


#define SECRET  "a secret of thirty-two characters"
#define OTHER   "another, of thirty-two characters"
#define KEY_ID  "sig_00r2t5h8gby78hfnh3t3nn7f4n"
#define PUBLIC  "L76WcyNuLpxqMHQNo-gZVeAeNyGmZZm87_DaOWNhNIE"
#define SEALED  "AQcHBwcHBwcHBwcHB4IYLZZREvfXrCmYQtYFRR7fa7UKOg"

#define SIGNATURE                                                             \
    "xBkhd5gPKRe8u2pqG1oAXLPZrMJNAUoON7HE3i-0LZ2"                             \
    "UHwWtggUg9z7Hb0u1Mn_PgB9W9w_FnRXm4ATvcbwgBQ"


static ngx_atp_keyring_t *
keyring(ngx_pool_t *pool, char *first, char *second)
{
    ngx_str_t    secrets[2];
    ngx_array_t  array;

    secrets[0] = *str(first);
    secrets[1] = *str(second ? second : "");

    array.elts = secrets;
    array.nelts = second ? 2 : 1;

    return ngx_atp_keyring_create(pool, &array);
}


static ngx_int_t
sign(ngx_pool_t *pool, void *data)
{
    ngx_atp_buf_t       out;
    ngx_atp_keyring_t  *keys;

    ngx_atp_buf_init(&out, pool, 1024);

    keys = keyring(pool, SECRET, OTHER);

    if (keys == NULL
        || ngx_atp_keyring_sign(keys, S("tc_01ARZ3NDEKTSV4RRFFQ69G5FA0"),
                                S("fixture_echo"), S("{}"), &out)
           != NGX_OK)
    {
        return NGX_ERROR;
    }

    check_str(&out.str, "{\"alg\":\"EdDSA\",\"kid\":\"" KEY_ID "\","
                        "\"sig\":\"" SIGNATURE "\"}");

    return NGX_OK;
}


TEST(the_first_secret_signs_or_memory_runs_out)
{
    ngx_atp_test_starve(sign, NULL);
}


TEST(publishes_each_secret_once)
{
    ngx_atp_buf_t       out;
    ngx_atp_keyring_t  *keys;

    ngx_atp_buf_init(&out, pool, 1024);
    ngx_atp_keyring_jwks(keyring(pool, SECRET, SECRET), &out);

    check_str(&out.str, "{\"keys\":[{\"kty\":\"OKP\",\"crv\":\"Ed25519\","
                        "\"x\":\"" PUBLIC "\",\"kid\":\"" KEY_ID "\","
                        "\"use\":\"sig\",\"alg\":\"EdDSA\"}]}");

    keys = keyring(pool, OTHER, SECRET);

    ngx_atp_buf_reset(&out);
    ngx_atp_keyring_jwks(keys, &out);

    check_has(&out.str, "},{\"kty\":\"OKP\",\"crv\":\"Ed25519\",\"x\":\""
                        PUBLIC);
    check_str(ngx_atp_keyring_id(keys, 1), KEY_ID);
    check(ngx_atp_keyring_id(keys, 2) == NULL);
}


TEST(a_retired_secret_still_opens_for_the_same_owner_only)
{
    ngx_str_t           plain;
    ngx_atp_keyring_t  *keys;

    keys = keyring(pool, OTHER, SECRET);

    check_int(ngx_atp_keyring_open(keys, pool, S("alice"), S(SEALED), &plain),
              NGX_OK);
    check_str(&plain, "token");

    check_int(ngx_atp_keyring_open(keys, pool, S("bob"), S(SEALED), &plain),
              NGX_DECLINED);
    check_int(ngx_atp_keyring_open(keyring(pool, OTHER, NULL), pool,
                                   S("alice"), S(SEALED), &plain),
              NGX_DECLINED);
}


TEST(damaged_text_does_not_open)
{
    size_t              i;
    ngx_str_t          *sealed, plain;
    ngx_atp_keyring_t  *keys;

    keys = keyring(pool, SECRET, NULL);

    /* the last character has bits to spare */

    for (i = 0; i < sizeof(SEALED) - 2; i++) {
        sealed = str(SEALED);
        sealed->data[i] = (sealed->data[i] == 'A') ? 'B' : 'A';

        check_int(ngx_atp_keyring_open(keys, pool, S("alice"), sealed, &plain),
                  NGX_DECLINED);

        sealed->len = i;

        check_int(ngx_atp_keyring_open(keys, pool, S("alice"), sealed, &plain),
                  NGX_DECLINED);
    }
}


static ngx_int_t
seal_and_open(ngx_pool_t *pool, void *text)
{
    ngx_int_t           rc;
    ngx_str_t           one, two, plain;
    ngx_atp_keyring_t  *keys;

    keys = keyring(pool, SECRET, NULL);

    if (keys == NULL
        || ngx_atp_keyring_seal(keys, pool, S("al"), text, &one) != NGX_OK
        || ngx_atp_keyring_seal(keys, pool, S("al"), text, &two) != NGX_OK)
    {
        return NGX_ERROR;
    }

    check(!ngx_atp_text_equal(&one, &two));

    rc = ngx_atp_keyring_open(keys, pool, S("al"), &one, &plain);

    check(rc != NGX_OK || ngx_atp_text_equal(&plain, text));

    return rc;
}


TEST(seals_differently_each_time_or_memory_runs_out)
{
    ngx_atp_test_starve(seal_and_open, S("a\0b"));
    ngx_atp_test_starve(seal_and_open, S(""));
}
