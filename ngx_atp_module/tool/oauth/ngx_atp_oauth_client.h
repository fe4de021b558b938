
/*
 * Who we are to an issuer: the client that the operator has named, one that
 * the fleet has registered, or the address of our own metadata document.
 *
 * The caller owns a search, and what is found belongs to the discovery's pool,
 * which also cancels it.  The handler fires once, maybe before the start
 * returns.
 */


#ifndef _NGX_ATP_OAUTH_CLIENT_H_INCLUDED_
#define _NGX_ATP_OAUTH_CLIENT_H_INCLUDED_


#include "store/ngx_atp_store.h"
#include "tool/oauth/ngx_atp_oauth_discovery.h"


typedef struct {
    ngx_str_t                    id;
    ngx_str_t                    secret;       /* only of a registered one */
    ngx_flag_t                   posts;        /* its secret, not as Basic */
    ngx_flag_t                   registered;
} ngx_atp_oauth_client_t;


typedef struct ngx_atp_oauth_search_s  ngx_atp_oauth_search_t;

struct ngx_atp_oauth_search_s {

    /* the caller sets these, in a zeroed structure */
    ngx_atp_oauth_discovery_t   *discovery;
    void                       (*handler)(ngx_atp_oauth_search_t *search);
    void                        *data;

    /* for the handler */
    ngx_str_t                    failure;      /* for the error log; or empty */
    ngx_atp_oauth_client_t       client;

    ngx_atp_op_t                *op;
    ngx_atp_id_t                 key;
    ngx_str_t                    path;         /* of the issuer, to register */
    ngx_str_t                    useless;      /* what Redis had instead */
    ngx_flag_t                   offered;
};


void ngx_atp_oauth_client_find(ngx_atp_oauth_search_t *search);

/* keeps a registration if the issuer knows it, and else forgets it */
void ngx_atp_oauth_client_settle(const ngx_atp_oauth_t *oauth,
    const ngx_str_t *issuer, const ngx_atp_oauth_client_t *client,
    ngx_flag_t known);

/* appends the members that describe us to an issuer */
void ngx_atp_oauth_client_describe(ngx_atp_buf_t *out,
    const ngx_str_t *callback, const char *method);


#endif /* _NGX_ATP_OAUTH_CLIENT_H_INCLUDED_ */
