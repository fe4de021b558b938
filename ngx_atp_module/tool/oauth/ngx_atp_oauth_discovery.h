
/*
 * Finds out where a server's users sign in: its own metadata (RFC 9728), and
 * then its issuer's (RFC 8414).  Whatever these name, only the sites of the
 * configuration are contacted.
 *
 * The caller owns the structure, and what is found belongs to its pool, which
 * also cancels it.  The handler fires once, maybe before the start returns.
 */


#ifndef _NGX_ATP_OAUTH_DISCOVERY_H_INCLUDED_
#define _NGX_ATP_OAUTH_DISCOVERY_H_INCLUDED_


#include "tool/oauth/ngx_atp_oauth.h"


typedef struct ngx_atp_oauth_discovery_s  ngx_atp_oauth_discovery_t;

struct ngx_atp_oauth_discovery_s {

    /* the caller sets these, in a zeroed structure */
    ngx_pool_t          *pool;
    ngx_atp_oauth_t     *oauth;
    ngx_atp_caller_t    *caller;
    ngx_str_t            metadata_url;   /* from a challenge; or empty */
    void               (*handler)(ngx_atp_oauth_discovery_t *discovery);
    void                *data;

    /* for the handler */
    ngx_str_t            failure;        /* for the error log; or empty */
    ngx_str_t            resource;       /* empty: the issuer takes none */
    ngx_atp_json_t      *scopes;         /* the server's; or NULL */
    ngx_str_t            issuer;
    ngx_atp_json_t      *metadata;       /* the issuer's */
    ngx_str_t            authorization_url;
    ngx_str_t            token_url;
    ngx_flag_t           entra;          /* the issuer is Entra ID */

    /* the paths at which a document may be, in the order of trying */
    ngx_str_t           *paths[3];
    ngx_uint_t           npaths;
    ngx_uint_t           tried;
};


void ngx_atp_oauth_discover(ngx_atp_oauth_discovery_t *discovery);


#endif /* _NGX_ATP_OAUTH_DISCOVERY_H_INCLUDED_ */
