
#include "store/log/ngx_atp_batch.h"


#define NGX_ATP_BATCH_MAX_WRITES  (256 * 1024)
#define NGX_ATP_BATCH_MAX_BYTES   (128 * 1024 * 1024)


static uint32_t ngx_atp_batch_offset(const ngx_atp_batch_t *batch,
    ngx_uint_t n);


void
ngx_atp_batch_init(ngx_atp_batch_t *batch, ngx_pool_t *pool)
{
    ngx_atp_buf_init(&batch->kinds, pool, NGX_ATP_BATCH_MAX_WRITES);
    ngx_atp_buf_init(&batch->offsets, pool,
                     NGX_ATP_BATCH_MAX_WRITES * sizeof(uint32_t));
    ngx_atp_buf_init(&batch->bytes, pool, NGX_ATP_BATCH_MAX_BYTES);
}


void
ngx_atp_batch_reset(ngx_atp_batch_t *batch)
{
    ngx_atp_buf_reset(&batch->kinds);
    ngx_atp_buf_reset(&batch->offsets);
    ngx_atp_buf_reset(&batch->bytes);
}


ngx_atp_buf_t *
ngx_atp_batch_add(ngx_atp_batch_t *batch, ngx_atp_write_e kind)
{
    u_char    code;
    uint32_t  offset;

    code = (u_char) kind;
    offset = (uint32_t) batch->bytes.str.len;

    ngx_atp_buf_append(&batch->kinds, &code, 1);
    ngx_atp_buf_append(&batch->offsets, &offset, sizeof(uint32_t));

    return &batch->bytes;
}


void
ngx_atp_batch_footprint(const ngx_atp_batch_t *batch,
    ngx_atp_footprint_t *footprint)
{
    ngx_atp_footprint_add(footprint, batch);
    ngx_atp_footprint_add(footprint, batch->kinds.str.data);
    ngx_atp_footprint_add(footprint, batch->bytes.str.data);
}


ngx_str_t
ngx_atp_batch_value(const ngx_atp_batch_t *batch, ngx_uint_t n)
{
    uint32_t   start;
    ngx_str_t  value = ngx_string("");

    start = ngx_atp_batch_offset(batch, n);
    value.len = ngx_atp_batch_offset(batch, n + 1) - start;

    if (value.len) {
        value.data = batch->bytes.str.data + start;
    }

    return value;
}


static uint32_t
ngx_atp_batch_offset(const ngx_atp_batch_t *batch, ngx_uint_t n)
{
    uint32_t  offset;

    if (n == ngx_atp_batch_count(batch)) {
        return (uint32_t) batch->bytes.str.len;
    }

    ngx_memcpy(&offset, batch->offsets.str.data + n * sizeof(uint32_t),
               sizeof(uint32_t));

    return offset;
}
