
#include "codec/ngx_atp_map.h"


typedef struct {
    ngx_str_node_t   named;
    const void      *value;
} ngx_atp_map_node_t;


void
ngx_atp_map_init(ngx_atp_map_t *map, ngx_pool_t *pool)
{
    map->pool = pool;

    ngx_rbtree_init(&map->tree, &map->sentinel, ngx_str_rbtree_insert_value);
}


ngx_int_t
ngx_atp_map_add(ngx_atp_map_t *map, const ngx_str_t *key, const void *value)
{
    uint32_t             hash;
    ngx_atp_map_node_t  *node;

    hash = ngx_crc32_long(key->data, key->len);

    if (ngx_str_rbtree_lookup(&map->tree, (ngx_str_t *) key, hash)) {
        return NGX_BUSY;
    }

    node = ngx_palloc(map->pool, sizeof(ngx_atp_map_node_t));
    if (node == NULL) {
        return NGX_ERROR;
    }

    node->named.node.key = hash;
    node->named.str = *key;
    node->value = value;

    ngx_rbtree_insert(&map->tree, &node->named.node);

    return NGX_OK;
}


const void *
ngx_atp_map_find(ngx_atp_map_t *map, const ngx_str_t *key)
{
    ngx_str_node_t  *found;

    found = ngx_str_rbtree_lookup(&map->tree, (ngx_str_t *) key,
                                  ngx_crc32_long(key->data, key->len));

    return found ? ((ngx_atp_map_node_t *) found)->value : NULL;
}
