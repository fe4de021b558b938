
/*
 * The link with which a person begins to sign in.  It says, sealed, whose
 * connection is wanted.  It is no credential: the callback connects nothing
 * until that user has shown who they are.
 *
 * There is no I/O here, and what is made belongs to the pool.
 */


#ifndef _NGX_ATP_OAUTH_INVITATION_H_INCLUDED_
#define _NGX_ATP_OAUTH_INVITATION_H_INCLUDED_


#include "tool/oauth/ngx_atp_challenge.h"
#include "tool/oauth/ngx_atp_oauth.h"


typedef struct {
    int64_t        deadline;

    ngx_atp_id_t   user;
    ngx_str_t      name;
    ngx_str_t      realm;       /* empty for a user who came with a key */

    /* in one that has been read: the source, and what its server asked for */
    ngx_str_t      source;
    ngx_str_t      scope;
    ngx_str_t      metadata_url;
    ngx_flag_t     step_up;
} ngx_atp_invitation_t;


/* NULL on failure */
ngx_str_t *ngx_atp_invitation_url(const ngx_atp_invitation_t *invitation,
    ngx_pool_t *pool, const ngx_atp_oauth_t *oauth,
    const ngx_atp_challenge_t *challenge);

/* "sealed" is the link's argument "connect"; NULL if it is not ours */
ngx_atp_json_t *ngx_atp_invitation_open(const ngx_atp_keyring_t *keyring,
    ngx_pool_t *pool, const ngx_str_t *sealed);

void ngx_atp_invitation_read(ngx_atp_invitation_t *invitation,
    const ngx_atp_json_t *json);


#endif /* _NGX_ATP_OAUTH_INVITATION_H_INCLUDED_ */
