
/*
 * The turns that this worker holds: claiming them, keeping their leases,
 * committing what they write, and letting them go.
 */


#ifndef _NGX_ATP_LEASE_H_INCLUDED_
#define _NGX_ATP_LEASE_H_INCLUDED_


#include "turn/ngx_atp_turn.h"


/* slots and holds on budgets outlast a lease by the time of a takeover */
#define ngx_atp_hold_time()  (ngx_atp_main_conf->lease_time + 3000)


void ngx_atp_lease_init_worker(ngx_cycle_t *cycle);

/* lets steps finish until the deadline, and hands each turn over */
void ngx_atp_lease_drain(ngx_msec_t time);

void ngx_atp_lease_exit_worker(void);

/* now, or once there is room; NGX_DECLINED: this worker is leaving */
ngx_int_t ngx_atp_lease_claim(const ngx_atp_id_t *chat);

/* the claim itself, with room taken for that user and for "size" in Redis */
ngx_int_t ngx_atp_lease_take(const ngx_atp_id_t *chat, const ngx_str_t *user,
    size_t size);

/*
 * Has an acceptance that is about to be sent claim its turn as well.  After
 * anything but NGX_OK, as when there is no room at once, the caller must claim
 * it.  The reply goes to ngx_atp_lease_accepted().  If it has no claim, or
 * "pool" goes first, the claim is sent on its own.
 */
ngx_int_t ngx_atp_lease_prepare(ngx_atp_acceptance_t *acceptance,
    ngx_pool_t *pool);
void ngx_atp_lease_accepted(ngx_atp_acceptance_t *acceptance, ngx_atp_op_t *op);

/* after news for a turn: it reads its inbox, or is claimed, or is offered */
void ngx_atp_lease_wake(const ngx_atp_id_t *chat);

/* the same for a new turn, whose inbox has nothing to notice */
void ngx_atp_lease_begin(const ngx_atp_id_t *chat);

/* has the turn read its inbox, if this worker holds it */
void ngx_atp_lease_notice(const ngx_atp_id_t *chat);

/* whether the lease is certain to be ours still */
ngx_flag_t ngx_atp_lease_valid(ngx_atp_turn_t *turn);

/* the number of the commit that will carry what is written now */
ngx_uint_t ngx_atp_lease_next_commit(ngx_atp_turn_t *turn);


#endif /* _NGX_ATP_LEASE_H_INCLUDED_ */
