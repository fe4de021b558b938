
/*
 * Room in the worker's account, taken before a turn is claimed.
 *
 * A turn that does not fit stays in Redis with no lease, free for any worker.
 * This one keeps only its place in the account's line.
 */


#ifndef _NGX_ATP_CLAIM_H_INCLUDED_
#define _NGX_ATP_CLAIM_H_INCLUDED_


#include "turn/ngx_atp_turn.h"


void ngx_atp_claim_init_worker(void);

/*
 * Leads to ngx_atp_lease_take() once there is room.  With "news", no other
 * worker knows that the turn is due, so it is offered to them if it must wait.
 */
ngx_int_t ngx_atp_claim_start(const ngx_atp_id_t *chat, ngx_flag_t news);

/* the same, after a claim has found the turn too large */
void ngx_atp_claim_measure(const ngx_atp_id_t *chat);

/* the size up to which the chat's turn may be claimed at once, or 0 */
size_t ngx_atp_claim_unmeasured(const ngx_atp_id_t *chat);

/* has the turn hold its room until its pool goes; "size" is that in Redis */
ngx_int_t ngx_atp_claim_hold(ngx_atp_turn_t *turn, const ngx_str_t *user,
    size_t size);

/* once the claim's reply is read, and then whenever the journal has grown */
void ngx_atp_claim_settle(ngx_atp_turn_t *turn, size_t terms_size);
void ngx_atp_claim_recount(ngx_atp_turn_t *turn);

/* whether the turn has grown past its user's share, and should wait again */
ngx_flag_t ngx_atp_claim_outgrown(ngx_atp_turn_t *turn);


#endif /* _NGX_ATP_CLAIM_H_INCLUDED_ */
