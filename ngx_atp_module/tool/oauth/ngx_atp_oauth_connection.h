
/*
 * A user's connection to one source: the tokens, and all that it takes to get
 * new ones.  Redis holds it sealed for that user and source alone.
 *
 * What is read points into the JSON tree that it came from, and what is made
 * belongs to the pool.
 */


#ifndef _NGX_ATP_OAUTH_CONNECTION_H_INCLUDED_
#define _NGX_ATP_OAUTH_CONNECTION_H_INCLUDED_


#include "net/credentials/ngx_atp_token_request.h"
#include "tool/oauth/ngx_atp_oauth_client.h"


typedef struct {
    ngx_str_t                issuer;
    ngx_str_t                token_url;
    ngx_str_t                resource;        /* or empty */
    ngx_str_t                scope;           /* as it was asked for */
    ngx_atp_oauth_client_t   client;

    ngx_str_t                access_token;
    ngx_str_t                refresh_token;   /* or empty */

    /* in milliseconds; the last two are 0 if the issuer has not said */
    int64_t                  connected;
    int64_t                  renew;
    int64_t                  expires;
} ngx_atp_oauth_connection_t;


/* NULL on failure */
ngx_str_t *ngx_atp_oauth_connection_text(
    const ngx_atp_oauth_connection_t *connection, ngx_pool_t *pool,
    const ngx_atp_oauth_t *oauth);
ngx_str_t *ngx_atp_oauth_connection_seal(
    const ngx_atp_oauth_connection_t *connection, ngx_pool_t *pool,
    const ngx_atp_oauth_t *oauth, const ngx_atp_id_t *user);

/*
 * NGX_DECLINED: there is none, or it was made for a server, an issuer or
 * a client that the configuration no longer names.  It is then zeroed.
 */
ngx_int_t ngx_atp_oauth_connection_read(ngx_atp_oauth_connection_t *connection,
    const ngx_atp_oauth_t *oauth, const ngx_atp_json_t *json);
ngx_int_t ngx_atp_oauth_connection_open(ngx_atp_oauth_connection_t *connection,
    ngx_pool_t *pool, const ngx_atp_oauth_t *oauth, const ngx_atp_id_t *user,
    const ngx_str_t *sealed);

/* makes a request for tokens, to which the caller adds the grant */
void ngx_atp_oauth_connection_ask(const ngx_atp_oauth_connection_t *connection,
    ngx_atp_token_request_t *request, ngx_pool_t *pool, ngx_atp_oauth_t *oauth);

/* takes the tokens of a request that has succeeded */
void ngx_atp_oauth_connection_take(ngx_atp_oauth_connection_t *connection,
    const ngx_atp_token_request_t *request);

/* whether a request has failed since the issuer does not take the client */
#define ngx_atp_oauth_client_refused(request)                                 \
    ngx_atp_text_among(&(request)->error, "invalid_client|unauthorized_client")


#endif /* _NGX_ATP_OAUTH_CONNECTION_H_INCLUDED_ */
