
/*
 * A growing byte buffer that cannot be made without a maximum size.
 *
 * The bytes belong to the pool.  A failure is sticky: later appends do
 * nothing, so a writer checks "failed" once, after its last append.  Growing
 * may move the content, so no pointer into it outlives an append.
 */


#ifndef _NGX_ATP_BUF_H_INCLUDED_
#define _NGX_ATP_BUF_H_INCLUDED_


#include <ngx_config.h>
#include <ngx_core.h>


#define NGX_ATP_BUF_NO_MEMORY  1
#define NGX_ATP_BUF_TOO_LARGE  2


typedef struct {
    ngx_str_t    str;
    size_t       size;
    size_t       max;
    ngx_pool_t  *pool;
    ngx_uint_t   failed;
} ngx_atp_buf_t;


void ngx_atp_buf_init(ngx_atp_buf_t *buf, ngx_pool_t *pool, size_t max);

/* grows the content by "len" bytes for the caller to fill; NULL on failure */
u_char *ngx_atp_buf_extend(ngx_atp_buf_t *buf, size_t len);

void ngx_atp_buf_append(ngx_atp_buf_t *buf, const void *data, size_t len);

/* empties the buffer and forgets a failure; a large block is given back */
void ngx_atp_buf_reset(ngx_atp_buf_t *buf);


#define ngx_atp_buf_add(buf, s)  ngx_atp_buf_append(buf, (s)->data, (s)->len)


#endif /* _NGX_ATP_BUF_H_INCLUDED_ */
