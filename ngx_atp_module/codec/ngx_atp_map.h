
/*
 * Values by string, on nginx's red-black tree.  The nodes belong to the pool,
 * and point at their keys.
 */


#ifndef _NGX_ATP_MAP_H_INCLUDED_
#define _NGX_ATP_MAP_H_INCLUDED_


#include <ngx_config.h>
#include <ngx_core.h>


/* it points into itself, so it may not be copied */

typedef struct {
    ngx_pool_t         *pool;
    ngx_rbtree_t        tree;
    ngx_rbtree_node_t   sentinel;
} ngx_atp_map_t;


void ngx_atp_map_init(ngx_atp_map_t *map, ngx_pool_t *pool);

/* NGX_BUSY: the key is there already, and keeps its value */
ngx_int_t ngx_atp_map_add(ngx_atp_map_t *map, const ngx_str_t *key,
    const void *value);

/* NULL if the key is not there */
const void *ngx_atp_map_find(ngx_atp_map_t *map, const ngx_str_t *key);


#endif /* _NGX_ATP_MAP_H_INCLUDED_ */
