
/*
 * The OAuth token that a link sends, and the challenge that it was last
 * refused with.  Both belong to the link's pool.
 */


#ifndef _NGX_ATP_LINK_TOKEN_H_INCLUDED_
#define _NGX_ATP_LINK_TOKEN_H_INCLUDED_


#include "tool/ngx_atp_tool.h"
#include "tool/oauth/ngx_atp_oauth_access.h"


/* sets "token", "tokens" and "connected"; the connection may be a zeroed one */
ngx_int_t ngx_atp_link_set_token(ngx_atp_link_t *link,
    const ngx_atp_oauth_connection_t *connection);

/* returns whether the server asks for more scopes */
ngx_flag_t ngx_atp_link_set_challenge(ngx_atp_link_t *link,
    const ngx_str_t *header);


#endif /* _NGX_ATP_LINK_TOKEN_H_INCLUDED_ */
