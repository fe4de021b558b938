
#include <ngx_config.h>
#include <ngx_core.h>
#include <ngx_event.h>

#include "net/redis/ngx_atp_redis_link.h"


#define NGX_ATP_REDIS_VERIFY_DEPTH  10


static ngx_int_t ngx_atp_redis_tls_trust(ngx_conf_t *cf,
    ngx_atp_redis_conf_t *conf);
static ngx_int_t ngx_atp_redis_tls_name(ngx_atp_redis_link_t *link);
static void ngx_atp_redis_tls_done(ngx_connection_t *c);


ngx_int_t
ngx_atp_redis_tls_create(ngx_conf_t *cf, ngx_atp_redis_conf_t *conf)
{
    ngx_pool_cleanup_t  *cln;

    conf->tls = ngx_pcalloc(cf->pool, sizeof(ngx_ssl_t));
    cln = ngx_pool_cleanup_add(cf->pool, 0);

    if (conf->tls == NULL || cln == NULL) {
        return NGX_ERROR;
    }

    conf->tls->log = cf->log;

    if (ngx_ssl_create(conf->tls, NGX_SSL_TLSv1_2|NGX_SSL_TLSv1_3, NULL)
        != NGX_OK)
    {
        return NGX_ERROR;
    }

    cln->handler = ngx_ssl_cleanup_ctx;
    cln->data = conf->tls;

    /* the output buffer may grow between two tries of one write */
    SSL_CTX_set_mode(conf->tls->ctx, SSL_MODE_ACCEPT_MOVING_WRITE_BUFFER);

    if (conf->ssl_certificate.len
        && ngx_ssl_certificate(cf, conf->tls, &conf->ssl_certificate,
                               &conf->ssl_certificate_key, NULL)
           != NGX_OK)
    {
        return NGX_ERROR;
    }

    return conf->ssl_verify ? ngx_atp_redis_tls_trust(cf, conf) : NGX_OK;
}


static ngx_int_t
ngx_atp_redis_tls_trust(ngx_conf_t *cf, ngx_atp_redis_conf_t *conf)
{
    if (ngx_ssl_trusted_certificate(cf, conf->tls,
                                    &conf->ssl_trusted_certificate,
                                    NGX_ATP_REDIS_VERIFY_DEPTH)
        != NGX_OK)
    {
        return NGX_ERROR;
    }

    if (conf->ssl_trusted_certificate.len == 0
        && SSL_CTX_set_default_verify_paths(conf->tls->ctx) == 0)
    {
        ngx_ssl_error(NGX_LOG_EMERG, cf->log, 0,
                      "SSL_CTX_set_default_verify_paths() failed");
        return NGX_ERROR;
    }

    /* without nginx's callback, a bad certificate ends the handshake */
    SSL_CTX_set_verify(conf->tls->ctx, SSL_VERIFY_PEER, NULL);

    return NGX_OK;
}


void
ngx_atp_redis_tls_handshake(ngx_atp_redis_link_t *link)
{
    ngx_connection_t  *c;

    c = link->connection;

    if (ngx_ssl_create_connection(ngx_atp_redis_conf->tls, c, NGX_SSL_CLIENT)
        != NGX_OK
        || ngx_atp_redis_tls_name(link) != NGX_OK)
    {
        ngx_atp_redis_link_close(link, "TLS could not be set up");
        return;
    }

    if (ngx_ssl_handshake(c) == NGX_AGAIN) {
        c->ssl->handler = ngx_atp_redis_tls_done;
        return;
    }

    ngx_atp_redis_tls_done(c);
}


/*
 * ngx_ssl_check_host() knows no addresses, which Sentinel and Cluster give.
 * This can go when it does.
 */

static ngx_int_t
ngx_atp_redis_tls_name(ngx_atp_redis_link_t *link)
{
    char               *name;
    u_char              copy[NGX_ATP_REDIS_HOST_LEN];
    ngx_str_t          *configured;
    ngx_ssl_conn_t     *ssl;
    X509_VERIFY_PARAM  *param;

    name = (char *) link->address.host;
    configured = &ngx_atp_redis_conf->ssl_name;

    if (configured->len) {
        ngx_cpystrn(copy, configured->data,
                    ngx_min(configured->len + 1, sizeof(copy)));
        name = (char *) copy;
    }

    ssl = link->connection->ssl->connection;
    param = SSL_get0_param(ssl);

    if (X509_VERIFY_PARAM_set1_ip_asc(param, name) == 1) {
        return NGX_OK;
    }

    if (X509_VERIFY_PARAM_set1_host(param, name, 0) == 1
        && SSL_set_tlsext_host_name(ssl, name) == 1)
    {
        return NGX_OK;
    }

    return NGX_ERROR;
}


static void
ngx_atp_redis_tls_done(ngx_connection_t *c)
{
    long                   result;
    ngx_atp_redis_link_t  *link;

    link = c->data;

    if (c->ssl->handshaked) {
        ngx_atp_redis_link_greet(link);
        return;
    }

    result = SSL_get_verify_result(c->ssl->connection);

    if (result == X509_V_OK || !ngx_atp_redis_conf->ssl_verify) {
        ngx_atp_redis_link_close(link, "%s", link->cause);
        return;
    }

    ngx_atp_redis_link_close(link, "its certificate is not accepted (%s), see "
                             "\"ssl_name\" and \"ssl_trusted_certificate\"",
                             X509_verify_cert_error_string(result));
}
