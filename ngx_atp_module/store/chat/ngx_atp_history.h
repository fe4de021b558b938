
/*
 * A chat's history as a whole, between turns: a message on each line.  Both
 * functions are BUSY while a turn runs.
 */


#ifndef _NGX_ATP_HISTORY_H_INCLUDED_
#define _NGX_ATP_HISTORY_H_INCLUDED_


#include "store/ngx_atp_store.h"


/* the values of ngx_atp_history_read(); if BUSY, the first two */
enum {
    NGX_ATP_HISTORY_WORKSPACE = 0,
    NGX_ATP_HISTORY_TEAM,
    NGX_ATP_HISTORY_LINES
};


void ngx_atp_history_read(ngx_atp_op_t *op, const ngx_atp_id_t *user,
    const ngx_atp_id_t *chat, ngx_flag_t with_lines);

/*
 * With "fresh", a chat that has events or history is a CONFLICT.  The outbox
 * is then to be delivered.
 */
void ngx_atp_history_write(ngx_atp_op_t *op, const ngx_atp_id_t *user,
    const ngx_atp_id_t *chat, const ngx_str_t *lines, ngx_flag_t fresh);


#endif /* _NGX_ATP_HISTORY_H_INCLUDED_ */
