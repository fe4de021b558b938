
/* Health comes from INFO, since a managed Redis forbids CONFIG. */


#include <ngx_config.h>
#include <ngx_core.h>

#include "net/redis/ngx_atp_redis_topology.h"


#define ngx_atp_redis_info_has(info, line)                                    \
    (ngx_strstr(info, "\n" line "\r") != NULL)


static ngx_int_t ngx_atp_redis_count_replicas(const char *info);
static void ngx_atp_redis_health_report(ngx_atp_redis_node_t *node,
    ngx_atp_redis_health_t *before);


const char *
ngx_atp_redis_health_read(ngx_atp_redis_node_t *node, const char *info)
{
    ngx_int_t               replicas;
    ngx_atp_redis_health_t  before;

    if (ngx_atp_redis_info_has(info, "loading:1")) {
        return "it is still loading its data";
    }

    if (ngx_atp_redis_info_has(info, "role:slave")) {
        return "it is a read-only replica";
    }

    if (!ngx_atp_redis_info_has(info, "role:master")) {
        return "it holds no data; a Sentinel needs \"sentinel\"";
    }

    if (ngx_atp_redis_info_has(info, "cluster_enabled:1")
        && !ngx_atp_redis_conf->cluster)
    {
        return "it is part of a Cluster, which needs \"cluster\"";
    }

    before = node->health;
    replicas = ngx_atp_redis_count_replicas(info);

    node->health.forgetful = replicas == 0
                             && !ngx_atp_redis_info_has(info, "aof_enabled:1");

    node->health.evicting =
                !ngx_atp_redis_info_has(info, "maxmemory:0")
                && !ngx_atp_redis_info_has(info, "maxmemory_policy:noeviction");

    node->health.short_of_replicas = replicas < ngx_atp_redis_conf->replicas;

    ngx_atp_redis_health_report(node, &before);

    return NULL;
}


/* "connected_slaves" also counts those that do not have the data yet */

static ngx_int_t
ngx_atp_redis_count_replicas(const char *info)
{
    ngx_int_t  n;

    for (n = 0; /* void */ ; n++) {
        info = ngx_strstr(info, ",state=online,");
        if (info == NULL) {
            return n;
        }

        info++;
    }
}


static void
ngx_atp_redis_health_report(ngx_atp_redis_node_t *node,
    ngx_atp_redis_health_t *before)
{
    ngx_atp_redis_address_t  *address;

    address = ngx_atp_redis_node_address(node);

    if (node->health.evicting && !before->evicting) {
        ngx_atp_redis_log(NGX_LOG_WARN, address, "evicts keys when it is "
                          "full, which would damage chats; set "
                          "\"maxmemory-policy noeviction\"");
    }

    if (node->health.forgetful && !before->forgetful
        && !ngx_atp_redis_conf->may_forget)
    {
        ngx_atp_redis_log(NGX_LOG_ERR, address, "has neither an append-only "
                          "file nor a replica, so commands are refused; set "
                          "\"appendonly yes\" there, or \"volatile\" here");
    }

    if (node->health.short_of_replicas && !before->short_of_replicas) {
        ngx_atp_redis_log(NGX_LOG_ERR, address, "has fewer than the %i "
                          "replicas that \"replicas\" asks for, so commands "
                          "are refused", ngx_atp_redis_conf->replicas);
    }
}


void
ngx_atp_redis_health(ngx_atp_redis_health_t *health)
{
    ngx_queue_t           *q, *nodes;
    ngx_atp_redis_node_t  *node;

    ngx_memzero(health, sizeof(ngx_atp_redis_health_t));

    if (ngx_atp_redis_conf == NULL) {
        return;
    }

    health->connected = ngx_atp_redis_topology.covered;
    nodes = &ngx_atp_redis_topology.nodes;

    for (q = ngx_queue_head(nodes);
         q != ngx_queue_sentinel(nodes);
         q = ngx_queue_next(q))
    {
        node = ngx_queue_data(q, ngx_atp_redis_node_t, queue);

        if (!node->serving) {
            continue;
        }

        if (!node->health.connected) {
            health->connected = 0;
            continue;
        }

        health->forgetful |= node->health.forgetful;
        health->evicting |= node->health.evicting;
        health->short_of_replicas |= node->health.short_of_replicas;
    }
}
