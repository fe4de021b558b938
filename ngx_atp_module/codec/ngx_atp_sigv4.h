
/*
 * AWS's Signature Version 4.
 *
 * libcurl 7.88 signs an empty body in place of one that it reads from a
 * callback, and lists headers that it does not send.  This can go once every
 * supported system has libcurl 8.14.
 */


#ifndef _NGX_ATP_SIGV4_H_INCLUDED_
#define _NGX_ATP_SIGV4_H_INCLUDED_


#include <ngx_config.h>
#include <ngx_core.h>


#define NGX_ATP_SHA256_LEN  32


typedef struct {
    ngx_str_t    id;
    ngx_str_t    secret;
    ngx_str_t    token;       /* empty unless the keys are temporary */
} ngx_atp_aws_keys_t;


typedef struct {
    const char   *method;
    ngx_str_t     host;       /* as in the Host header */
    ngx_str_t     target;     /* the path and the query, as in a URL */
    ngx_array_t  *body;       /* of ngx_str_t, or NULL */
    ngx_str_t     region;
    ngx_str_t     service;
    time_t        time;
} ngx_atp_sigv4_t;


/* fills an empty service, and if it can an empty region, from the host */
void ngx_atp_sigv4_infer(ngx_atp_sigv4_t *request);

/*
 * Appends to "headers", which is of ngx_keyval_t, and whose pool gets the
 * values.  "target" becomes the spelling that has been signed, and is to be
 * sent.
 */
ngx_int_t ngx_atp_sigv4_sign(ngx_atp_sigv4_t *request,
    const ngx_atp_aws_keys_t *keys, ngx_array_t *headers);

ngx_int_t ngx_atp_sha256(u_char *digest, const ngx_str_t *bytes);


#endif /* _NGX_ATP_SIGV4_H_INCLUDED_ */
