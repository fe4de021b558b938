
/*
 * Noticing that another worker of the fleet signs and seals with a secret
 * that this one lacks.  Only the public ids of secrets go through Redis.
 */


#ifndef _NGX_ATP_SECRET_WATCH_H_INCLUDED_
#define _NGX_ATP_SECRET_WATCH_H_INCLUDED_


#include <ngx_config.h>
#include <ngx_core.h>


ngx_int_t ngx_atp_secret_watch_init_worker(ngx_cycle_t *cycle);


#endif /* _NGX_ATP_SECRET_WATCH_H_INCLUDED_ */
