
/*
 * Finding work that has come due in any partition: turns to claim, outboxes
 * to deliver, chats to expire.  Every worker looks, and notices only hurry it.
 */


#ifndef _NGX_ATP_SWEEP_H_INCLUDED_
#define _NGX_ATP_SWEEP_H_INCLUDED_


#include <ngx_config.h>
#include <ngx_core.h>


ngx_int_t ngx_atp_sweep_init_worker(ngx_cycle_t *cycle);


#endif /* _NGX_ATP_SWEEP_H_INCLUDED_ */
