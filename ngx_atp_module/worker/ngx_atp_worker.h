
/*
 * The worker's start, drain and exit.
 */


#ifndef _NGX_ATP_WORKER_H_INCLUDED_
#define _NGX_ATP_WORKER_H_INCLUDED_


#include <ngx_config.h>
#include <ngx_core.h>


ngx_int_t ngx_atp_worker_init(ngx_cycle_t *cycle);
void ngx_atp_worker_exit(ngx_cycle_t *cycle);


#endif /* _NGX_ATP_WORKER_H_INCLUDED_ */
