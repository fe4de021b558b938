
/*
 * Which primary serves which key: the one configured, the one that the
 * Sentinels name, or the owner of the key's slot in a Cluster.
 *
 * A node may be destroyed between two events, so nobody keeps a pointer to it.
 */


#ifndef _NGX_ATP_REDIS_TOPOLOGY_H_INCLUDED_
#define _NGX_ATP_REDIS_TOPOLOGY_H_INCLUDED_


#include <ngx_config.h>
#include <ngx_core.h>

#include "net/redis/ngx_atp_redis_node.h"


#define NGX_ATP_REDIS_SLOTS       16384

/* how often Sentinels are asked, and a Cluster that is changing */
#define NGX_ATP_REDIS_WATCH_TIME  250


typedef struct {
    ngx_queue_t                   nodes;

    /* outside a Cluster there is one slot */
    ngx_atp_redis_node_t        **slots;

    /* no node is known yet, but some server may still name one */
    unsigned                      discovering:1;

    unsigned                      covered:1;   /* each slot has a node */
} ngx_atp_redis_topology_t;


/* ngx_atp_redis.c */

extern ngx_atp_redis_topology_t  ngx_atp_redis_topology;

/* finds the node or makes it */
ngx_atp_redis_node_t *ngx_atp_redis_topology_node(
    const ngx_atp_redis_address_t *address);

/* outside a Cluster: leaves any other primary at once */
ngx_int_t ngx_atp_redis_topology_follow(const ngx_atp_redis_address_t *address);


/* ngx_atp_redis_sentinel.c */

ngx_int_t ngx_atp_redis_sentinel_init(ngx_cycle_t *cycle);
void ngx_atp_redis_sentinel_exit(void);


/* ngx_atp_redis_cluster.c */

ngx_int_t ngx_atp_redis_cluster_init(ngx_cycle_t *cycle);
void ngx_atp_redis_cluster_exit(void);
ngx_uint_t ngx_atp_redis_slot(const ngx_str_t *key);

/* learns from an error; true if it says that a slot has moved or is moving */
ngx_flag_t ngx_atp_redis_redirected(ngx_atp_redis_link_t *link,
    redisReply *reply);


#endif /* _NGX_ATP_REDIS_TOPOLOGY_H_INCLUDED_ */
