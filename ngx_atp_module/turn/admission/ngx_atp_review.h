
/*
 * Judging a stored grant by this worker's configuration of its location.
 * api/access/ has the code, since only that layer knows locations and keys.
 * There is no I/O here.
 */


#ifndef _NGX_ATP_REVIEW_H_INCLUDED_
#define _NGX_ATP_REVIEW_H_INCLUDED_


#include "turn/ngx_atp_terms.h"


typedef enum {
    NGX_ATP_REVIEW_PASSED = 0,

    /* another node may have a configuration that can tell */
    NGX_ATP_REVIEW_UNKNOWN,

    NGX_ATP_REVIEW_NO_ENTRY,         /* the key, or atp_user, is gone */
    NGX_ATP_REVIEW_NO_SENDING,
    NGX_ATP_REVIEW_NO_TEAM,
    NGX_ATP_REVIEW_NO_GROUP,
    NGX_ATP_REVIEW_NO_BUDGET,        /* a key or a limit cannot be had */
    NGX_ATP_REVIEW_FAILED
} ngx_atp_review_e;


/* whether the turn that was admitted at "started" may go on */
ngx_atp_review_e ngx_atp_review_turn(const ngx_atp_terms_t *terms,
    int64_t started, ngx_pool_t *pool);

/* the name that the grant's location has today; NULL if it is gone */
const ngx_str_t *ngx_atp_review_location(const ngx_atp_grant_t *grant,
    const ngx_atp_id_t *team);

/* turns the grant of a user's latest request into today's, for that team */
ngx_atp_review_e ngx_atp_review_grant(ngx_atp_grant_t *grant,
    const ngx_atp_id_t *team, ngx_pool_t *pool);


#endif /* _NGX_ATP_REVIEW_H_INCLUDED_ */
