
/*
 * A turn's slot under atp_slots.  Without that directive every turn has one.
 */


#ifndef _NGX_ATP_SLOT_H_INCLUDED_
#define _NGX_ATP_SLOT_H_INCLUDED_


#include "turn/ngx_atp_turn.h"


#define ngx_atp_slots_limited()                                               \
    (ngx_atp_main_conf->slots.total || ngx_atp_main_conf->slots.per_user)


/* at admission; the handler passes the reply to ngx_atp_slot_position() */
void ngx_atp_slot_join(ngx_atp_op_t *op, ngx_atp_acceptance_t *turn);

/* the same, for a turn that may have joined; it changes nothing */
void ngx_atp_slot_look(ngx_atp_op_t *op, ngx_atp_id_t *user,
    ngx_atp_id_t *turn);

/* the place in the queue, or 0; also wakes the turns that got a slot */
int64_t ngx_atp_slot_position(ngx_atp_op_t *op);

/* for a turn that joined and then was not accepted */
void ngx_atp_slot_withdraw(ngx_atp_id_t *turn);

/* within an advance: whether the turn has its slot */
ngx_flag_t ngx_atp_slot_take(ngx_atp_turn_t *turn);

void ngx_atp_slot_renew(ngx_atp_turn_t *turn);

/* once the lease is given up */
void ngx_atp_slot_leave(ngx_atp_turn_t *turn);

/* frees the slots of dead workers, and again tells turns that have got one */
void ngx_atp_slot_tick(void);


#endif /* _NGX_ATP_SLOT_H_INCLUDED_ */
