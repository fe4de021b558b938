
/*
 * Finding out who sent a request, from a bearer key or from variables.
 * Keys belong to the configuration's pool.
 */


#ifndef _NGX_ATP_IDENTITY_H_INCLUDED_
#define _NGX_ATP_IDENTITY_H_INCLUDED_


#include "api/ngx_atp_request.h"


#define NGX_ATP_KEY_DIGEST_LEN  32


typedef struct {
    u_char           digest[NGX_ATP_KEY_DIGEST_LEN];
    ngx_atp_id_t     id;
    ngx_str_t        user;
    ngx_str_t        groups;
    ngx_flag_t       acts_for;
    ngx_str_t        realm;      /* that "acts_for" names, or empty */
    ngx_uint_t       line;
} ngx_atp_key_t;


struct ngx_atp_keys_s {
    ngx_str_t        file;
    ngx_array_t      sorted;     /* of ngx_atp_key_t, by digest */
    ngx_atp_key_t  **by_id;      /* as many */
};


typedef struct {
    ngx_atp_error_e  error;
    const char      *message;
} ngx_atp_denial_t;


ngx_int_t ngx_atp_key_digest(const ngx_str_t *key, u_char *digest);
int ngx_libc_cdecl ngx_atp_key_compare(const void *one, const void *two);
int ngx_libc_cdecl ngx_atp_key_compare_ids(const void *one, const void *two);

/* NULL if no key has that id */
ngx_atp_key_t *ngx_atp_key_find(const ngx_atp_keys_t *keys,
    const ngx_atp_id_t *id);

/* whether the caller is judged by the key file, and not by "atp_user" */
ngx_flag_t ngx_atp_identity_by_key(ngx_atp_request_t *rq);

/* fills "user" and returns NULL, or says why not; it sends nothing */
const ngx_atp_denial_t *ngx_atp_identify(ngx_atp_request_t *rq);


#endif /* _NGX_ATP_IDENTITY_H_INCLUDED_ */
