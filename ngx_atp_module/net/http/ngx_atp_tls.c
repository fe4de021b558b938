
/*
 * libcurl reads its certificate files for each new connection, in the worker:
 * some 70 ms for the system's authorities, and without root's privileges.
 * So they are loaded with the configuration and lent to libcurl's SSL_CTX.
 * The lending can go when libcurl takes certificates that are already parsed.
 *
 * Direct transfers share one SSL_CTX for each endpoint, with the same rules.
 */


#include <ngx_config.h>
#include <ngx_core.h>

#include <openssl/err.h>
#include <openssl/ssl.h>
#include <openssl/x509v3.h>

#include "codec/ngx_atp_text.h"
#include "net/http/ngx_atp_target.h"


struct ngx_atp_tls_s {
    X509_STORE   *authorities;
    SSL_CTX      *identity;     /* holds the client certificate; or NULL */
    CURLSH       *sessions;     /* to resume, for this endpoint alone */

    /* of direct transfers, or NULL before the first */
    SSL_CTX      *context;
    SSL_SESSION  *session;
};


typedef struct {
    ngx_str_t    file;          /* empty for the system's */
    X509_STORE  *store;
} ngx_atp_tls_authorities_t;


static ngx_flag_t ngx_atp_tls_is_https(ngx_str_t *url);
static char *ngx_atp_tls_load_authorities(ngx_conf_t *cf, ngx_str_t *file,
    X509_STORE **store);
static char *ngx_atp_tls_load_identity(ngx_conf_t *cf,
    ngx_atp_endpoint_t *endpoint, SSL_CTX **identity);
static CURLSH *ngx_atp_tls_create_sessions(ngx_pool_t *pool);
static char *ngx_atp_tls_error(ngx_conf_t *cf, const char *directive,
    ngx_str_t *file);
static void ngx_atp_tls_free_authorities(void *data);
static void ngx_atp_tls_free_identity(void *data);
static void ngx_atp_tls_free_sessions(void *data);
static CURLcode ngx_atp_tls_on_context(CURL *easy, void *context, void *data);
static SSL_CTX *ngx_atp_tls_create_context(ngx_atp_endpoint_t *endpoint);
static int ngx_atp_tls_on_session(SSL *ssl, SSL_SESSION *session);
static ngx_flag_t ngx_atp_tls_is_address(ngx_str_t *name);
static ngx_flag_t ngx_atp_tls_has_name(SSL *ssl, ngx_str_t *name);
static void ngx_atp_tls_free_direct(void *data);


char *
ngx_atp_tls_prepare(ngx_conf_t *cf, ngx_atp_endpoint_t *endpoint)
{
    char                *rv;
    const char          *library;
    ngx_atp_tls_t       *tls;
    ngx_atp_target_t    *target;
    ngx_pool_cleanup_t  *cln;

    target = endpoint->target;

    if (!target->https
        && !ngx_atp_tls_is_https(&target->proxy)
        && endpoint->ssl_trusted_certificate.len == 0
        && endpoint->ssl_certificate.len == 0)
    {
        return NGX_CONF_OK;
    }

    library = curl_version_info(CURLVERSION_NOW)->ssl_version;

    if (library == NULL || ngx_strstr(library, "SSL") == NULL) {
        return "https needs a libcurl that is built with OpenSSL";
    }

    tls = ngx_pcalloc(cf->pool, sizeof(ngx_atp_tls_t));
    if (tls == NULL) {
        return NGX_CONF_ERROR;
    }

    target->tls = tls;

    cln = ngx_pool_cleanup_add(cf->pool, 0);
    if (cln == NULL) {
        return NGX_CONF_ERROR;
    }

    cln->handler = ngx_atp_tls_free_direct;
    cln->data = tls;

    tls->sessions = ngx_atp_tls_create_sessions(cf->pool);
    if (tls->sessions == NULL) {
        return NGX_CONF_ERROR;
    }

    rv = ngx_atp_tls_load_authorities(cf, &endpoint->ssl_trusted_certificate,
                                      &tls->authorities);
    if (rv != NGX_CONF_OK) {
        return rv;
    }

    if (endpoint->ssl_certificate.len) {
        return ngx_atp_tls_load_identity(cf, endpoint, &tls->identity);
    }

    return NGX_CONF_OK;
}


ngx_int_t
ngx_atp_tls_apply(ngx_atp_endpoint_t *endpoint, CURL *easy)
{
    if (curl_easy_setopt(easy, CURLOPT_SHARE, endpoint->target->tls->sessions)
        || curl_easy_setopt(easy, CURLOPT_CAINFO, NULL)
        || curl_easy_setopt(easy, CURLOPT_CAPATH, NULL)
        || curl_easy_setopt(easy, CURLOPT_PROXY_CAINFO, NULL)
        || curl_easy_setopt(easy, CURLOPT_PROXY_CAPATH, NULL)
        || curl_easy_setopt(easy, CURLOPT_SSL_CTX_FUNCTION,
                            ngx_atp_tls_on_context)
        || curl_easy_setopt(easy, CURLOPT_SSL_CTX_DATA, endpoint->target->tls)
        || curl_easy_setopt(easy, CURLOPT_SSL_VERIFYPEER,
                            endpoint->ssl_verify ? 1L : 0L)
        || curl_easy_setopt(easy, CURLOPT_SSL_VERIFYHOST,
                            endpoint->ssl_verify ? 2L : 0L))
    {
        return NGX_ERROR;
    }

    return NGX_OK;
}


static ngx_flag_t
ngx_atp_tls_is_https(ngx_str_t *url)
{
    return ngx_strncmp(url->data, "https:", sizeof("https:") - 1) == 0;
}


static char *
ngx_atp_tls_load_authorities(ngx_conf_t *cf, ngx_str_t *file,
    X509_STORE **store)
{
    ngx_pool_cleanup_t         *cln;
    ngx_atp_tls_authorities_t  *loaded;

    /* endpoints that trust the same file share it: a bundle takes 900 KB */

    for (cln = cf->pool->cleanup; cln; cln = cln->next) {
        loaded = cln->data;

        if (cln->handler == ngx_atp_tls_free_authorities
            && ngx_atp_text_equal(&loaded->file, file))
        {
            *store = loaded->store;
            return NGX_CONF_OK;
        }
    }

    cln = ngx_pool_cleanup_add(cf->pool, sizeof(ngx_atp_tls_authorities_t));
    if (cln == NULL) {
        return NGX_CONF_ERROR;
    }

    *store = X509_STORE_new();
    if (*store == NULL) {
        return NGX_CONF_ERROR;
    }

    loaded = cln->data;
    loaded->file = *file;
    loaded->store = *store;
    cln->handler = ngx_atp_tls_free_authorities;

    /* as in libcurl, a listed intermediate needs no root above it */

    if (!X509_STORE_set_flags(*store, X509_V_FLAG_PARTIAL_CHAIN)
        || !(file->len
             ? X509_STORE_load_locations(*store, (char *) file->data, NULL)
             : X509_STORE_set_default_paths(*store)))
    {
        return ngx_atp_tls_error(cf, "ssl_trusted_certificate", file);
    }

    return NGX_CONF_OK;
}


static char *
ngx_atp_tls_load_identity(ngx_conf_t *cf, ngx_atp_endpoint_t *endpoint,
    SSL_CTX **identity)
{
    SSL_CTX             *ctx;
    ngx_str_t           *certificate, *key;
    ngx_pool_cleanup_t  *cln;

    certificate = &endpoint->ssl_certificate;
    key = &endpoint->ssl_certificate_key;

    cln = ngx_pool_cleanup_add(cf->pool, 0);
    if (cln == NULL) {
        return NGX_CONF_ERROR;
    }

    ctx = SSL_CTX_new(TLS_client_method());
    if (ctx == NULL) {
        return NGX_CONF_ERROR;
    }

    cln->handler = ngx_atp_tls_free_identity;
    cln->data = ctx;

    *identity = ctx;

    /* an encrypted key fails instead of prompting on the terminal */
    SSL_CTX_set_default_passwd_cb_userdata(ctx, "");

    if (!SSL_CTX_use_certificate_chain_file(ctx, (char *) certificate->data)) {
        return ngx_atp_tls_error(cf, "ssl_certificate", certificate);
    }

    if (!SSL_CTX_use_PrivateKey_file(ctx, (char *) key->data, SSL_FILETYPE_PEM)
        || !SSL_CTX_check_private_key(ctx))
    {
        return ngx_atp_tls_error(cf, "ssl_certificate_key", key);
    }

    return NGX_CONF_OK;
}


static CURLSH *
ngx_atp_tls_create_sessions(ngx_pool_t *pool)
{
    CURLSH              *sessions;
    ngx_pool_cleanup_t  *cln;

    cln = ngx_pool_cleanup_add(pool, 0);
    if (cln == NULL) {
        return NULL;
    }

    sessions = curl_share_init();
    if (sessions == NULL) {
        return NULL;
    }

    cln->handler = ngx_atp_tls_free_sessions;
    cln->data = sessions;

    if (curl_share_setopt(sessions, CURLSHOPT_SHARE, CURL_LOCK_DATA_SSL_SESSION)
        != CURLSHE_OK)
    {
        return NULL;
    }

    return sessions;
}


static char *
ngx_atp_tls_error(ngx_conf_t *cf, const char *directive, ngx_str_t *file)
{
    u_char  cause[256];

    ERR_error_string_n(ERR_peek_error(), (char *) cause, sizeof(cause));
    ERR_clear_error();

    return ngx_atp_endpoint_error(cf, "cannot load %s \"%V\" (%s)",
                                  directive, file, cause);
}


static void
ngx_atp_tls_free_authorities(void *data)
{
    ngx_atp_tls_authorities_t  *loaded = data;

    X509_STORE_free(loaded->store);
}


static void
ngx_atp_tls_free_identity(void *data)
{
    SSL_CTX_free(data);
}


static void
ngx_atp_tls_free_sessions(void *data)
{
    (void) curl_share_cleanup(data);
}


/* libcurl calls this for the connection to an HTTPS proxy too */

static CURLcode
ngx_atp_tls_on_context(CURL *easy, void *context, void *data)
{
    ngx_atp_tls_t  *tls = data;

    STACK_OF(X509)  *chain;

    /* a connection then holds its 33 KB of buffers only while it uses them */

    SSL_CTX_set_mode(context, SSL_MODE_RELEASE_BUFFERS);

    if (!SSL_CTX_set1_verify_cert_store(context, tls->authorities)) {
        return CURLE_OUT_OF_MEMORY;
    }

    if (tls->identity == NULL) {
        return CURLE_OK;
    }

    if (!SSL_CTX_get0_chain_certs(tls->identity, &chain)
        || !SSL_CTX_use_cert_and_key(context,
                                     SSL_CTX_get0_certificate(tls->identity),
                                     SSL_CTX_get0_privatekey(tls->identity),
                                     chain, 1))
    {
        return CURLE_SSL_CERTPROBLEM;
    }

    return CURLE_OK;
}


SSL *
ngx_atp_tls_open(ngx_atp_endpoint_t *endpoint, ngx_socket_t fd)
{
    SSL            *ssl;
    ngx_str_t      *name;
    SSL_SESSION    *session;
    ngx_atp_tls_t  *tls;

    tls = endpoint->target->tls;
    name = &endpoint->target->name;

    if (tls->context == NULL) {
        tls->context = ngx_atp_tls_create_context(endpoint);
    }

    ssl = tls->context ? SSL_new(tls->context) : NULL;

    if (ssl == NULL
        || !SSL_set_fd(ssl, fd)
        || (!ngx_atp_tls_is_address(name)
            && !SSL_set_tlsext_host_name(ssl, name->data)))
    {
        SSL_free(ssl);
        ERR_clear_error();
        return NULL;
    }

    /* a copy, since OpenSSL marks a session as spent once it is resumed */

    session = tls->session ? SSL_SESSION_dup(tls->session) : NULL;

    if (session) {
        (void) SSL_set_session(ssl, session);
        SSL_SESSION_free(session);
    }

    SSL_set_connect_state(ssl);

    return ssl;
}


static SSL_CTX *
ngx_atp_tls_create_context(ngx_atp_endpoint_t *endpoint)
{
    SSL_CTX        *context;
    ngx_atp_tls_t  *tls;

    static const u_char  protocols[] = "\x08http/1.1";

    tls = endpoint->target->tls;

    context = SSL_CTX_new(TLS_client_method());

    if (context == NULL
        || ngx_atp_tls_on_context(NULL, context, tls) != CURLE_OK
        || !SSL_CTX_set_app_data(context, tls)
        || SSL_CTX_set_alpn_protos(context, protocols, sizeof(protocols) - 1))
    {
        SSL_CTX_free(context);
        return NULL;
    }

    SSL_CTX_set_verify(context, endpoint->ssl_verify ? SSL_VERIFY_PEER
                                                     : SSL_VERIFY_NONE, NULL);

    /* with this, each connection keeps a copy of its handshake */
    SSL_CTX_set_post_handshake_auth(context, tls->identity != NULL);

    SSL_CTX_set_read_ahead(context, 1);
    SSL_CTX_set_mode(context, SSL_MODE_ACCEPT_MOVING_WRITE_BUFFER);
    SSL_CTX_set_options(context, SSL_OP_ALL);

#ifdef SSL_OP_IGNORE_UNEXPECTED_EOF
    /* many servers close without notice, and an answer has its own end mark */
    SSL_CTX_set_options(context, SSL_OP_IGNORE_UNEXPECTED_EOF);
#endif

    SSL_CTX_set_session_cache_mode(context, SSL_SESS_CACHE_CLIENT
                                            |SSL_SESS_CACHE_NO_INTERNAL);
    SSL_CTX_sess_set_new_cb(context, ngx_atp_tls_on_session);

    return context;
}


static int
ngx_atp_tls_on_session(SSL *ssl, SSL_SESSION *session)
{
    ngx_atp_tls_t  *tls;

    tls = SSL_CTX_get_app_data(SSL_get_SSL_CTX(ssl));

    SSL_SESSION_free(tls->session);
    tls->session = SSL_SESSION_dup(session);

    return 0;
}


CURLcode
ngx_atp_tls_handshake(ngx_atp_endpoint_t *endpoint, SSL *ssl, int *wanted,
    char *error)
{
    int         cause;
    long        verdict;
    ngx_str_t  *name;

    ERR_clear_error();
    ngx_set_errno(0);

    cause = SSL_get_error(ssl, SSL_do_handshake(ssl));

    if (cause == SSL_ERROR_WANT_READ || cause == SSL_ERROR_WANT_WRITE) {
        *wanted = (cause == SSL_ERROR_WANT_READ) ? CURL_POLL_IN : CURL_POLL_OUT;
        return CURLE_AGAIN;
    }

    name = &endpoint->target->name;
    verdict = endpoint->ssl_verify ? SSL_get_verify_result(ssl) : X509_V_OK;

    if (verdict == X509_V_OK && cause != SSL_ERROR_NONE) {
        ngx_atp_tls_explain(error, "the TLS handshake has failed");
        return CURLE_SSL_CONNECT_ERROR;
    }

    if (verdict == X509_V_OK && endpoint->ssl_verify
        && !ngx_atp_tls_has_name(ssl, name))
    {
        verdict = X509_V_ERR_HOSTNAME_MISMATCH;

        /* a later connection is to see the certificate anew */

        SSL_SESSION_free(endpoint->target->tls->session);
        endpoint->target->tls->session = NULL;
    }

    ERR_clear_error();

    if (verdict == X509_V_OK) {
        return CURLE_OK;
    }

    *ngx_snprintf((u_char *) error, CURL_ERROR_SIZE - 1,
                  "SSL certificate problem for \"%V\": %s", name,
                  X509_verify_cert_error_string(verdict)) = '\0';

    return CURLE_PEER_FAILED_VERIFICATION;
}


static ngx_flag_t
ngx_atp_tls_is_address(ngx_str_t *name)
{
    return ngx_strchr(name->data, ':')
           || ngx_inet_addr(name->data, name->len) != INADDR_NONE;
}


/* as in libcurl, the common name counts only where there are no others */

static ngx_flag_t
ngx_atp_tls_has_name(SSL *ssl, ngx_str_t *name)
{
    int    rc;
    X509  *certificate;

    certificate = SSL_get_peer_certificate(ssl);
    if (certificate == NULL) {
        return 0;
    }

    if (ngx_atp_tls_is_address(name)
        && X509_get_ext_by_NID(certificate, NID_subject_alt_name, -1) >= 0)
    {
        rc = X509_check_ip_asc(certificate, (char *) name->data, 0);

    } else {
        rc = X509_check_host(certificate, (char *) name->data, name->len,
                             ngx_atp_tls_is_address(name)
                             ? X509_CHECK_FLAG_NO_WILDCARDS
                             : X509_CHECK_FLAG_NO_PARTIAL_WILDCARDS, NULL);
    }

    X509_free(certificate);

    return rc == 1;
}


void
ngx_atp_tls_explain(char *error, const char *what)
{
    u_char      *p, *last;
    ngx_err_t    err;
    const char  *reason;

    err = ngx_errno;
    reason = ERR_reason_error_string(ERR_peek_error());

    last = (u_char *) error + CURL_ERROR_SIZE - 1;
    p = ngx_slprintf((u_char *) error, last, "%s: ", what);

    if (reason == NULL && err) {
        p = ngx_strerror(err, p, last - p);

    } else {
        p = ngx_slprintf(p, last, "%s",
                         reason ? reason : "the server closed the connection");
    }

    *p = '\0';

    ERR_clear_error();
}


static void
ngx_atp_tls_free_direct(void *data)
{
    ngx_atp_tls_t  *tls = data;

    SSL_SESSION_free(tls->session);
    SSL_CTX_free(tls->context);
}
