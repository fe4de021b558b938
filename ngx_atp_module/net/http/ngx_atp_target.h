
/*
 * An endpoint in the form that transfers use, and the two parts of it that
 * have files of their own: request headers and TLS.
 *
 * A target belongs to the configuration's pool, and its strings are
 * NUL-ended.  The "prepare" functions return as ngx_atp_endpoint_prepare().
 */


#ifndef _NGX_ATP_TARGET_H_INCLUDED_
#define _NGX_ATP_TARGET_H_INCLUDED_


#include <ngx_config.h>
#include <ngx_core.h>
#include <openssl/ssl.h>

#include "net/http/ngx_atp_curl.h"
#include "net/http/ngx_atp_peer.h"


typedef struct ngx_atp_tls_s  ngx_atp_tls_t;


struct ngx_atp_target_s {
    ngx_str_t            origin;      /* the scheme, and the name for Host */
    ngx_str_t            path;
    ngx_str_t            query;
    ngx_str_t            address;     /* "host:port" as in the URL */
    ngx_atp_upstream_t  *upstream;    /* or NULL */

    ngx_str_t            proxy;       /* empty for none */

    /* for direct transfers */
    ngx_flag_t           direct;      /* they are possible */
    ngx_flag_t           https;
    ngx_str_t            name;        /* for SNI, and in the certificate */
    ngx_str_t            authority;   /* for Host */
    ngx_str_t            without_tls; /* a URL of the same host and port */
    ngx_queue_t          idle;        /* of ngx_atp_conn_t, the latest first */

    ngx_array_t          headers;
    ngx_str_t            key_header;  /* empty if there are no credentials */
    ngx_atp_tls_t       *tls;         /* NULL if no hop is encrypted */
};


/* a message for "nginx -t", in the configuration's pool */
char *ngx_atp_endpoint_error(ngx_conf_t *cf, const char *fmt, ...);


char *ngx_atp_headers_prepare(ngx_conf_t *cf, ngx_atp_endpoint_t *endpoint);

/* the list is in http->pool; NGX_DECLINED as for ngx_atp_http_start() */
ngx_int_t ngx_atp_headers_build(ngx_atp_http_t *http, struct curl_slist **list);

/* "headers" is of ngx_keyval_t; the old list stays as it is */
ngx_int_t ngx_atp_headers_prepend(ngx_pool_t *pool, ngx_array_t *headers,
    struct curl_slist **list);


char *ngx_atp_tls_prepare(ngx_conf_t *cf, ngx_atp_endpoint_t *endpoint);
ngx_int_t ngx_atp_tls_apply(ngx_atp_endpoint_t *endpoint, CURL *easy);

/* for a direct transfer; NULL if memory ran out */
SSL *ngx_atp_tls_open(ngx_atp_endpoint_t *endpoint, ngx_socket_t fd);

/*
 * CURLE_AGAIN sets "wanted" to one of CURL_POLL_*.  A failure is explained in
 * "error", which has CURL_ERROR_SIZE bytes.
 */
CURLcode ngx_atp_tls_handshake(ngx_atp_endpoint_t *endpoint, SSL *ssl,
    int *wanted, char *error);

/* after a call to OpenSSL has failed; it empties the queue of errors */
void ngx_atp_tls_explain(char *error, const char *what);


#endif /* _NGX_ATP_TARGET_H_INCLUDED_ */
