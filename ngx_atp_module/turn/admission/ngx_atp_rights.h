
/*
 * A turn goes on only while its user has the rights that it was admitted with.
 *
 * A worker's configuration never changes, and one that is leaving starts no
 * work, so the configuration is asked once for each claim.  A suspension is
 * watched for all the time, and looked for before each tool call.
 */


#ifndef _NGX_ATP_RIGHTS_H_INCLUDED_
#define _NGX_ATP_RIGHTS_H_INCLUDED_


#include "turn/ngx_atp_turn.h"


/* NGX_DECLINED: the user may not use an agent, source or skill of the terms */
ngx_int_t ngx_atp_rights_cover(const ngx_atp_terms_t *terms,
    ngx_atp_offer_t *offer);

/* for a turn whose terms have just been read */
ngx_int_t ngx_atp_rights_watch(ngx_atp_turn_t *turn);

/* fails the turn if it must; NGX_DECLINED: this worker cannot tell */
ngx_int_t ngx_atp_rights_review(ngx_atp_turn_t *turn);

/* the turn starts no work until it has looked for a suspension anew */
void ngx_atp_rights_doubt(ngx_atp_turn_t *turn);

#define ngx_atp_rights_in_doubt(turn)                                         \
    ((turn)->standing->answered < (turn)->awaited_check)

/* the first part of an advance */
void ngx_atp_rights_advance(ngx_atp_turn_t *turn);

/* has each of the user's turns look, also those that no worker holds */
void ngx_atp_rights_tell_turns(const ngx_atp_id_t *user);


#endif /* _NGX_ATP_RIGHTS_H_INCLUDED_ */
