
/*
 * A sign-in that is under way, of which a user has at most one for a source.
 * Redis holds it sealed.  What is read or made belongs to the pool.
 *
 * It connects an account only if the browser that comes back from the issuer
 * is the one that was sent there, and is the invited user's.  Where the
 * callback cannot tell whose it is, it shows that browser a confirmation code,
 * which the user then sends to the API.
 */


#ifndef _NGX_ATP_SIGN_IN_H_INCLUDED_
#define _NGX_ATP_SIGN_IN_H_INCLUDED_


#include "api/ngx_atp_request.h"
#include "tool/oauth/ngx_atp_oauth_connection.h"
#include "tool/oauth/ngx_atp_oauth_invitation.h"


typedef struct {
    ngx_atp_oauth_t             *oauth;
    ngx_atp_json_t              *invitation_json;
    ngx_atp_invitation_t         invitation;
    ngx_atp_oauth_connection_t   connection;    /* at first without tokens */
    int64_t                      deadline;

    ngx_str_t                    state;         /* empty once it is used */
    ngx_str_t                    browser;       /* the value of its cookie */
    ngx_str_t                    verifier;
    ngx_flag_t                   names_issuer;  /* "iss" must come back */

    ngx_str_t                    confirmation;  /* or empty */
} ngx_atp_sign_in_t;


/* NULL on failure */
ngx_str_t *ngx_atp_sign_in_seal(const ngx_atp_sign_in_t *sign_in,
    ngx_pool_t *pool);

/* NGX_DECLINED: there is none, or it has lapsed */
ngx_int_t ngx_atp_sign_in_open(ngx_atp_sign_in_t *sign_in, ngx_pool_t *pool,
    ngx_atp_oauth_t *oauth, const ngx_atp_id_t *user, const ngx_str_t *sealed);

/* makes a value that nobody can guess, and that is fit for a URL */
ngx_int_t ngx_atp_sign_in_random(ngx_pool_t *pool, size_t bytes,
    ngx_str_t *value);

/* in constant time; nothing matches an empty secret, and NULL matches none */
ngx_flag_t ngx_atp_sign_in_matches(const ngx_str_t *secret,
    const ngx_str_t *given);

/* once the request's user has it as a connection: lets waiting turns go on */
void ngx_atp_sign_in_finished(ngx_atp_request_t *rq,
    const ngx_atp_sign_in_t *sign_in, ngx_atp_handler_pt next);


#endif /* _NGX_ATP_SIGN_IN_H_INCLUDED_ */
