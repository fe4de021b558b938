
#include <ngx_config.h>
#include <ngx_core.h>

#include "net/redis/ngx_atp_redis_topology.h"


static void ngx_atp_redis_drop_nodes(ngx_atp_redis_node_t *kept);


ngx_atp_redis_conf_t         *ngx_atp_redis_conf;
ngx_atp_redis_topology_t      ngx_atp_redis_topology;

static ngx_atp_redis_node_t  *ngx_atp_redis_primary;


char *
ngx_atp_redis_prepare(ngx_conf_t *cf, ngx_atp_redis_conf_t *conf)
{
    ngx_url_t   *server;
    ngx_uint_t   i;

    if (!conf->ssl) {
        return NGX_CONF_OK;
    }

    server = conf->servers->elts;

    for (i = 0; i < conf->servers->nelts; i++) {
        if (server[i].family == AF_UNIX) {
            return "has \"ssl\", which Redis does not offer on a unix socket";
        }
    }

    return ngx_atp_redis_tls_create(cf, conf) == NGX_OK ? NGX_CONF_OK
                                                        : NGX_CONF_ERROR;
}


ngx_int_t
ngx_atp_redis_init_worker(ngx_cycle_t *cycle, ngx_atp_redis_conf_t *conf)
{
    ngx_atp_redis_address_t  address;

    ngx_atp_redis_conf = conf;

    ngx_queue_init(&ngx_atp_redis_topology.nodes);
    ngx_atp_redis_topology.slots = &ngx_atp_redis_primary;
    ngx_atp_redis_topology.discovering = 1;

    ngx_atp_redis_commands_init();
    ngx_atp_redis_channels_init();

    if (ngx_atp_redis_names_init(cycle) != NGX_OK) {
        return NGX_ERROR;
    }

    if (conf->cluster) {
        return ngx_atp_redis_cluster_init(cycle);
    }

    if (conf->sentinel.len) {
        return ngx_atp_redis_sentinel_init(cycle);
    }

    ngx_atp_redis_address_of_server(&address, conf->servers->elts);

    return ngx_atp_redis_topology_follow(&address);
}


void
ngx_atp_redis_exit_worker(ngx_cycle_t *cycle)
{
    if (ngx_atp_redis_conf == NULL) {
        return;
    }

    /* from here on no handler fires, and nothing new is accepted */
    ngx_atp_redis_conf = NULL;

    ngx_atp_redis_sentinel_exit();
    ngx_atp_redis_cluster_exit();
    ngx_atp_redis_drop_nodes(NULL);
    ngx_atp_redis_commands_exit();
    ngx_atp_redis_channels_exit();
    ngx_atp_redis_names_exit();
}


ngx_atp_redis_node_t *
ngx_atp_redis_topology_node(const ngx_atp_redis_address_t *address)
{
    ngx_queue_t           *q, *nodes;
    ngx_atp_redis_node_t  *node;

    nodes = &ngx_atp_redis_topology.nodes;

    for (q = ngx_queue_head(nodes);
         q != ngx_queue_sentinel(nodes);
         q = ngx_queue_next(q))
    {
        node = ngx_queue_data(q, ngx_atp_redis_node_t, queue);

        if (ngx_atp_redis_address_equal(ngx_atp_redis_node_address(node),
                                        address))
        {
            return node;
        }
    }

    node = ngx_atp_redis_node_create(address);

    if (node) {
        ngx_queue_insert_tail(nodes, &node->queue);
    }

    return node;
}


ngx_int_t
ngx_atp_redis_topology_follow(const ngx_atp_redis_address_t *address)
{
    ngx_atp_redis_node_t  *node;

    node = ngx_atp_redis_topology_node(address);
    if (node == NULL) {
        return NGX_ERROR;
    }

    if (ngx_atp_redis_primary && ngx_atp_redis_primary != node) {
        ngx_atp_redis_log(NGX_LOG_WARN, address,
                          "is now the primary; moving to it");
    }

    node->serving = 1;

    ngx_atp_redis_primary = node;
    ngx_atp_redis_topology.discovering = 0;
    ngx_atp_redis_topology.covered = 1;

    ngx_atp_redis_drop_nodes(node);

    return NGX_OK;
}


static void
ngx_atp_redis_drop_nodes(ngx_atp_redis_node_t *kept)
{
    ngx_queue_t           *q, *nodes;
    ngx_atp_redis_node_t  *node;

    nodes = &ngx_atp_redis_topology.nodes;
    q = ngx_queue_head(nodes);

    while (q != ngx_queue_sentinel(nodes)) {
        node = ngx_queue_data(q, ngx_atp_redis_node_t, queue);
        q = ngx_queue_next(q);

        if (node != kept) {
            ngx_atp_redis_node_destroy(node);
        }
    }
}
