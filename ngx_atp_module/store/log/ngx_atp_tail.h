
/*
 * The cheap way to commit a batch of nothing but deltas: a plain command that
 * adds it to the lease's tail.  lua/lib/log/tail.lua says why that is safe.
 */


#ifndef _NGX_ATP_TAIL_H_INCLUDED_
#define _NGX_ATP_TAIL_H_INCLUDED_


#include "store/chat/ngx_atp_turns.h"


/* to be called after each commit, which closes a tail and may open one */
void ngx_atp_tail_committed(ngx_atp_lease_t *lease, ngx_uint_t number,
    const ngx_atp_batch_t *batch);

ngx_flag_t ngx_atp_tail_takes(const ngx_atp_lease_t *lease,
    const ngx_atp_batch_t *batch);

void ngx_atp_tail_append(ngx_atp_op_t *op, const ngx_atp_lease_t *lease,
    const ngx_atp_batch_t *batch);

/*
 * Takes the reply, and after NGX_OK has told the readers.  NGX_DECLINED: the
 * batch must be committed instead.  NGX_ABORT: Redis has lost earlier deltas.
 * "interval" is the time between two batches of a quick stream.
 */
ngx_int_t ngx_atp_tail_appended(ngx_atp_op_t *op, ngx_atp_lease_t *lease,
    const ngx_atp_batch_t *batch, ngx_msec_t interval);


#endif /* _NGX_ATP_TAIL_H_INCLUDED_ */
