
/*
 * A chat's history as a whole, between turns: a message on each line.  Both
 * functions are BUSY while a turn runs.
 */


#ifndef _NGX_ATP_HISTORY_H_INCLUDED_
#define _NGX_ATP_HISTORY_H_INCLUDED_


#include "store/ngx_atp_store.h"


/* the values of ngx_atp_history_check(), also if BUSY */
enum {
    NGX_ATP_HISTORY_WORKSPACE = 0,
    NGX_ATP_HISTORY_TEAM
};


void ngx_atp_history_check(ngx_atp_op_t *op, const ngx_atp_id_t *user,
    const ngx_atp_id_t *chat);

/* the outbox is then to be delivered */
void ngx_atp_history_write(ngx_atp_op_t *op, const ngx_atp_id_t *user,
    const ngx_atp_id_t *chat, const ngx_str_t *lines);


#endif /* _NGX_ATP_HISTORY_H_INCLUDED_ */
