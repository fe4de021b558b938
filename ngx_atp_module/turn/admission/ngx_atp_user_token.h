
/*
 * The user's own token from single sign-on, for the sources that take it.
 *
 * It is sealed in the terms of one turn.  The commit that ends the turn takes
 * it out of the terms that stay for a retry.  There is no I/O here.
 */


#ifndef _NGX_ATP_USER_TOKEN_H_INCLUDED_
#define _NGX_ATP_USER_TOKEN_H_INCLUDED_


#include "turn/ngx_atp_terms.h"


/*
 * Sets "sealed_token", once the terms have their team.  It stays empty if no
 * source of the team takes one, or if "value" holds none.
 */
ngx_int_t ngx_atp_user_token_seal(ngx_atp_terms_t *terms,
    const ngx_atp_id_t *turn, const ngx_str_t *value, ngx_pool_t *pool);

/* leaves "token" alone if there is none, or if no secret opens it */
ngx_int_t ngx_atp_user_token_open(const ngx_atp_terms_t *terms,
    const ngx_atp_id_t *turn, ngx_str_t *token, ngx_pool_t *pool);


#endif /* _NGX_ATP_USER_TOKEN_H_INCLUDED_ */
