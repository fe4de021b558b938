
/*
 * The memory that a piece of work is known to touch, so that the processor can
 * fetch it all at once and ahead of time.  It is only a hint: a part that has
 * moved or has been freed does no harm, and neither does one that is left out.
 */


#ifndef _NGX_ATP_FOOTPRINT_H_INCLUDED_
#define _NGX_ATP_FOOTPRINT_H_INCLUDED_


#include <ngx_config.h>
#include <ngx_core.h>


#define NGX_ATP_FOOTPRINT_PARTS     15
#define NGX_ATP_FOOTPRINT_MAX_PART  4096


typedef struct {
    uint16_t   count;
    uint16_t   sizes[NGX_ATP_FOOTPRINT_PARTS];
    uintptr_t  starts[NGX_ATP_FOOTPRINT_PARTS];
} ngx_atp_footprint_t;


#define ngx_atp_footprint_add(footprint, object)                              \
    ngx_atp_footprint_add_bytes(footprint, object, sizeof(*(object)))


static ngx_inline void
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


static ngx_inline void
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


#endif /* _NGX_ATP_FOOTPRINT_H_INCLUDED_ */
