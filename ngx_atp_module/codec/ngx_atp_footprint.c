
#include "codec/ngx_atp_footprint.h"


#define NGX_ATP_FOOTPRINT_MAX_PART  4096


void
ngx_atp_footprint_add_bytes(ngx_atp_footprint_t *footprint, const void *start,
    size_t size)
{
    ngx_uint_t  n = footprint->count;

    if (start && n < NGX_ATP_FOOTPRINT_PARTS) {
        footprint->starts[n] = (uintptr_t) start;
        footprint->sizes[n] = ngx_min(size, NGX_ATP_FOOTPRINT_MAX_PART);
        footprint->count++;
    }
}


void
ngx_atp_footprint_prefetch(const ngx_atp_footprint_t *footprint)
{
    uintptr_t   line, end;
    ngx_uint_t  n;

    for (n = 0; n < footprint->count; n++) {
        line = footprint->starts[n] & ~((uintptr_t) NGX_CPU_CACHE_LINE - 1);
        end = footprint->starts[n] + footprint->sizes[n];

        for ( /* void */ ; line < end; line += NGX_CPU_CACHE_LINE) {
            __builtin_prefetch((const void *) line);
        }
    }
}
