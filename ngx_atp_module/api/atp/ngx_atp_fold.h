
/*
 * Folding the events of one turn into the state that a snapshot shows.  All
 * of it lives in the pool, and there is no I/O.
 */


#ifndef _NGX_ATP_FOLD_H_INCLUDED_
#define _NGX_ATP_FOLD_H_INCLUDED_


#include "store/log/ngx_atp_entry.h"


typedef struct ngx_atp_fold_s  ngx_atp_fold_t;


ngx_atp_fold_t *ngx_atp_fold_create(ngx_pool_t *pool);

/* NGX_DONE for the terminal event */
ngx_int_t ngx_atp_fold_add(ngx_atp_fold_t *fold, int64_t seq,
    const ngx_atp_entry_t *entry);

void ngx_atp_fold_write(ngx_atp_fold_t *fold, ngx_atp_buf_t *out);


#endif /* _NGX_ATP_FOLD_H_INCLUDED_ */
