
/*
 * The tool lists of a source that shows each caller a list of their own.
 * The least recently used ones go when there are too many, and the cache is
 * one holder of each catalog in it.
 */


#ifndef _NGX_ATP_SOURCE_CACHE_H_INCLUDED_
#define _NGX_ATP_SOURCE_CACHE_H_INCLUDED_


#include "tool/mcp/ngx_atp_mcp_catalog.h"


#define NGX_ATP_SOURCE_CACHE_ENTRIES  256
#define NGX_ATP_SOURCE_CACHE_SIZE     (8 * 1024 * 1024)


typedef struct {
    ngx_atp_id_t             key;
    ngx_msec_t               made;
    ngx_atp_mcp_catalog_t   *catalog;
} ngx_atp_source_entry_t;


/* a zeroed cache is empty; the most recently used entry is the last */

typedef struct {
    ngx_atp_source_entry_t   entries[NGX_ATP_SOURCE_CACHE_ENTRIES];
    ngx_uint_t               count;
    size_t                   size;      /* of the lists as text */
} ngx_atp_source_cache_t;


/* a digest of all that the source learns about the caller */
ngx_int_t ngx_atp_source_cache_key(ngx_atp_link_t *link, ngx_atp_id_t *key);

void ngx_atp_source_cache_clear(ngx_atp_source_cache_t *cache);

/* NULL if there is none that is younger than "max_age" */
ngx_atp_mcp_catalog_t *ngx_atp_source_cache_get(ngx_atp_source_cache_t *cache,
    const ngx_atp_id_t *key, ngx_msec_t max_age);

void ngx_atp_source_cache_put(ngx_atp_source_cache_t *cache,
    const ngx_atp_id_t *key, ngx_atp_mcp_catalog_t *catalog);


#endif /* _NGX_ATP_SOURCE_CACHE_H_INCLUDED_ */
