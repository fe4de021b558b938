
/*
 * The keys that derive from atp_secret_file: Ed25519 for signing requests
 * to client tools, and AES-GCM for personal settings.
 *
 * A keyring lives as long as its pool.  The first secret signs and seals;
 * the others are still published and still open what they sealed.
 */


#ifndef _NGX_ATP_KEYRING_H_INCLUDED_
#define _NGX_ATP_KEYRING_H_INCLUDED_


#include "codec/json/ngx_atp_json.h"


typedef struct ngx_atp_keyring_s  ngx_atp_keyring_t;


/* "secrets" is an array of ngx_str_t, not empty; a repeated one counts once */
ngx_atp_keyring_t *ngx_atp_keyring_create(ngx_pool_t *pool,
    const ngx_array_t *secrets);

/* the public id of the n-th secret; NULL past the last */
ngx_str_t *ngx_atp_keyring_id(const ngx_atp_keyring_t *keyring, ngx_uint_t n);

/* appends {"keys":[...]}; a NULL keyring has none */
void ngx_atp_keyring_jwks(const ngx_atp_keyring_t *keyring, ngx_atp_buf_t *out);

/* appends ATP's signature object; "args" is canonical JSON */
ngx_int_t ngx_atp_keyring_sign(const ngx_atp_keyring_t *keyring,
    const ngx_str_t *call_id, const ngx_str_t *tool, const ngx_str_t *args,
    ngx_atp_buf_t *out);

/*
 * Sealed text is base64url, and opens only under the same "owner".
 * NGX_DECLINED: no secret opens it.
 */
ngx_int_t ngx_atp_keyring_seal(const ngx_atp_keyring_t *keyring,
    ngx_pool_t *pool, const ngx_str_t *owner, const ngx_str_t *plain,
    ngx_str_t *sealed);
ngx_int_t ngx_atp_keyring_open(const ngx_atp_keyring_t *keyring,
    ngx_pool_t *pool, const ngx_str_t *owner, const ngx_str_t *sealed,
    ngx_str_t *plain);


#endif /* _NGX_ATP_KEYRING_H_INCLUDED_ */
