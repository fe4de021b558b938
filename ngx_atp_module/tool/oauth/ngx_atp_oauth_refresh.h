
/*
 * Trades a connection's refresh token for new tokens.  An issuer may take
 * a refresh token only once, so one worker of the fleet does this at a time,
 * and stores the result even if nobody waits for it any more.
 */


#ifndef _NGX_ATP_OAUTH_REFRESH_H_INCLUDED_
#define _NGX_ATP_OAUTH_REFRESH_H_INCLUDED_


#include "tool/oauth/ngx_atp_oauth.h"


/* how long a worker that dies keeps the others from refreshing */
#define NGX_ATP_OAUTH_REFRESH_TIME  (NGX_ATP_OAUTH_TIMEOUT + 2000)


/*
 * "sealed" is the connection as it was read.  One that cannot be refreshed
 * any more is deleted.  The outcome is to be read from the store.
 */
void ngx_atp_oauth_refresh(ngx_atp_oauth_t *oauth, const ngx_atp_id_t *user,
    const ngx_str_t *sealed);


#endif /* _NGX_ATP_OAUTH_REFRESH_H_INCLUDED_ */
