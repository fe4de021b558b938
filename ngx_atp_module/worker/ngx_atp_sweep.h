
/*
 * Finding work that has come due in any partition: turns to claim, outboxes
 * to deliver, chats to expire.  Notices only hurry it.
 *
 * The workers of one nginx share the partitions, so that Redis's load does not
 * grow with their number.  They pass them on each round, so work that one is
 * too full or too stalled to take is soon seen by another.
 */


#ifndef _NGX_ATP_SWEEP_H_INCLUDED_
#define _NGX_ATP_SWEEP_H_INCLUDED_


#include <ngx_config.h>
#include <ngx_core.h>


ngx_int_t ngx_atp_sweep_init_worker(ngx_cycle_t *cycle);


#endif /* _NGX_ATP_SWEEP_H_INCLUDED_ */
