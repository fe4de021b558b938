
#include "codec/ngx_atp_buf.h"


#define NGX_ATP_BUF_FIRST_SIZE  128
#define NGX_ATP_BUF_KEPT_SIZE   (64 * 1024)


static ngx_int_t ngx_atp_buf_grow(ngx_atp_buf_t *buf, size_t needed);
static void ngx_atp_buf_release(ngx_atp_buf_t *buf);


void
ngx_atp_buf_init(ngx_atp_buf_t *buf, ngx_pool_t *pool, size_t max)
{
    ngx_str_set(&buf->str, "");

    buf->size = 0;
    buf->max = max;
    buf->pool = pool;
    buf->failed = 0;
}


u_char *
ngx_atp_buf_extend(ngx_atp_buf_t *buf, size_t len)
{
    u_char  *p;

    if (buf->failed) {
        return NULL;
    }

    if (len > buf->max || buf->str.len > buf->max - len) {
        buf->failed = NGX_ATP_BUF_TOO_LARGE;
        return NULL;
    }

    if (len > buf->size - buf->str.len
        && ngx_atp_buf_grow(buf, buf->str.len + len) != NGX_OK)
    {
        buf->failed = NGX_ATP_BUF_NO_MEMORY;
        return NULL;
    }

    p = buf->str.data + buf->str.len;
    buf->str.len += len;

    return p;
}


void
ngx_atp_buf_append(ngx_atp_buf_t *buf, const void *data, size_t len)
{
    u_char  *p;

    if (len == 0) {
        return;
    }

    p = ngx_atp_buf_extend(buf, len);

    if (p) {
        ngx_memcpy(p, data, len);
    }
}


void
ngx_atp_buf_reset(ngx_atp_buf_t *buf)
{
    if (buf->size > NGX_ATP_BUF_KEPT_SIZE) {
        ngx_atp_buf_release(buf);
        ngx_atp_buf_init(buf, buf->pool, buf->max);
    }

    buf->str.len = 0;
    buf->failed = 0;
}


static ngx_int_t
ngx_atp_buf_grow(ngx_atp_buf_t *buf, size_t needed)
{
    size_t   size;
    u_char  *data;

    size = ngx_max(buf->size * 2, NGX_ATP_BUF_FIRST_SIZE);
    size = ngx_max(size, needed);
    size = ngx_min(size, buf->max);

    data = ngx_pnalloc(buf->pool, size);
    if (data == NULL) {
        return NGX_ERROR;
    }

    ngx_memcpy(data, buf->str.data, buf->str.len);
    ngx_atp_buf_release(buf);

    buf->str.data = data;
    buf->size = size;

    return NGX_OK;
}


static void
ngx_atp_buf_release(ngx_atp_buf_t *buf)
{
    /* for a small block ngx_pfree() would search all large ones in vain */

    if (buf->size > buf->pool->max) {
        ngx_pfree(buf->pool, buf->str.data);
    }
}
