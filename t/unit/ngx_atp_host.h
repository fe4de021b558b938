
/*
 * Stands in for the nginx process around unit tests and fuzz targets: a log
 * that keeps nothing, the cached time, and an allocator that can be made to
 * fail.
 */


#ifndef _NGX_ATP_HOST_H_INCLUDED_
#define _NGX_ATP_HOST_H_INCLUDED_


#include <ngx_config.h>
#include <ngx_core.h>


/* never NULL; the caller destroys it */
ngx_pool_t *ngx_atp_host_pool(void);

/* the n-th allocation from now fails, and that one only; 0 for none */
void ngx_atp_host_fail_allocation(ngx_uint_t n);

/* whether that allocation has been reached */
ngx_flag_t ngx_atp_host_has_failed(void);

/* between these two, allocations neither fail nor count */
ngx_uint_t ngx_atp_host_pause_failure(void);
void ngx_atp_host_resume_failure(ngx_uint_t paused);


#endif /* _NGX_ATP_HOST_H_INCLUDED_ */
