
/*
 * What a node's answers mean: whether it can serve, and whether it could lose
 * a write that it has acknowledged.
 */


#include <ngx_config.h>
#include <ngx_core.h>

#include "net/redis/ngx_atp_redis_topology.h"


#define ngx_atp_redis_info_has(info, line)                                    \
    (ngx_strstr(info, "\n" line "\r") != NULL)


/* near its limit, Redis refuses large commands while INFO shows room */
#define NGX_ATP_REDIS_FULL_TIME  2000


static ngx_int_t ngx_atp_redis_count_replicas(const char *info);
static void ngx_atp_redis_health_memory(ngx_atp_redis_node_t *node,
    const char *info);
static void ngx_atp_redis_health_set_full(ngx_atp_redis_node_t *node);
static const char *ngx_atp_redis_health_risk(ngx_atp_redis_node_t *node);


const char *
ngx_atp_redis_health_read(ngx_atp_redis_node_t *node, const char *info)
{
    ngx_flag_t  short_of_replicas;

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

    /* a primary that restarts empty has its replicas copy that */

    node->health.forgetful = !ngx_atp_redis_info_has(info, "aof_enabled:1")
                             && !ngx_atp_redis_conf->managed;

    short_of_replicas = ngx_atp_redis_count_replicas(info)
                        < ngx_atp_redis_conf->replicas;

    if (short_of_replicas && !node->health.short_of_replicas) {
        ngx_atp_redis_log(NGX_LOG_ERR, ngx_atp_redis_node_address(node),
                          "has fewer than the %i replicas that \"replicas\" "
                          "asks for, so commands are refused",
                          ngx_atp_redis_conf->replicas);
    }

    node->health.short_of_replicas = short_of_replicas;

    ngx_atp_redis_health_memory(node, info);

    return NULL;
}


/*
 * "connected_slaves" also counts those that do not have the data yet.  This
 * can go when INFO counts the others.
 */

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


off_t
ngx_atp_redis_info_number(const char *info, const char *label)
{
    const char  *line;

    line = ngx_strstr(info, label);

    return line ? strtoll(line + ngx_strlen(label), NULL, 10) : 0;
}


static void
ngx_atp_redis_health_memory(ngx_atp_redis_node_t *node, const char *info)
{
    off_t       used, limit;
    ngx_flag_t  evicting;

    limit = ngx_atp_redis_info_number(info, "\nmaxmemory:");
    used = ngx_atp_redis_info_number(info, "\nused_memory:")
           - ngx_atp_redis_info_number(info, "\nmem_not_counted_for_evict:");

    evicting = !ngx_atp_redis_info_has(info, "maxmemory:0")
               && !ngx_atp_redis_info_has(info, "maxmemory_policy:noeviction");

    if (evicting && !node->health.evicting && ngx_atp_redis_conf->may_forget) {
        ngx_atp_redis_log(NGX_LOG_WARN, ngx_atp_redis_node_address(node),
                          "evicts keys when it is full, which would damage "
                          "chats; set \"maxmemory-policy noeviction\"");
    }

    node->health.evicting = evicting;
    node->health.memory_used = limit > 0 ? (double) used / limit : 0;

    if (node->health.memory_used > 1 && !evicting) {
        ngx_atp_redis_health_set_full(node);

    } else if (ngx_current_msec - node->out_of_memory > NGX_ATP_REDIS_FULL_TIME)
    {
        node->health.full = 0;
    }
}


void
ngx_atp_redis_health_out_of_memory(ngx_atp_redis_node_t *node)
{
    node->out_of_memory = ngx_current_msec;

    ngx_atp_redis_health_set_full(node);
}


static void
ngx_atp_redis_health_set_full(ngx_atp_redis_node_t *node)
{
    node->health.full = 1;

    ngx_atp_redis_log(NGX_LOG_ERR, ngx_atp_redis_node_address(node),
                      "is full (OOM), so messages are refused and turns wait; "
                      "raise \"maxmemory\", or delete chats or users");
}


/*
 * Replicas are not enough.  A primary may return from a crash before one is
 * promoted, and they then copy what it has.  A managed service prevents that.
 */

ngx_flag_t
ngx_atp_redis_health_needs_fsync(ngx_atp_redis_node_t *node)
{
    return !ngx_atp_redis_conf->may_forget
           && !(ngx_atp_redis_conf->managed && ngx_atp_redis_conf->replicas)
           && !node->health.forgetful;
}


void
ngx_atp_redis_health_judge(ngx_atp_redis_node_t *node)
{
    const char  *risk;

    risk = ngx_atp_redis_health_risk(node);

    if (risk && risk != node->health.risk) {
        ngx_atp_redis_log(NGX_LOG_ERR, ngx_atp_redis_node_address(node),
                          "is unsafe, so commands are refused: %s", risk);
    }

    node->health.risk = risk;
}


static const char *
ngx_atp_redis_health_risk(ngx_atp_redis_node_t *node)
{
    if (ngx_atp_redis_conf->may_forget) {
        return NULL;
    }

    if (node->health.forgetful) {
        return "Redis would forget this in a restart. Set \"appendonly yes\" "
               "and \"appendfsync always\" in Redis. Or add to atp_redis "
               "\"managed\" for a service that fails over by itself, or "
               "\"volatile\" to accept the loss.";
    }

    if (node->health.evicting) {
        return "Redis would evict this when it is full. Set "
               "\"maxmemory-policy noeviction\" in Redis, or add \"volatile\" "
               "to atp_redis to accept the loss.";
    }

    if (!ngx_atp_redis_health_needs_fsync(node)) {
        return NULL;
    }

    switch (node->probe.fsync) {

    case NGX_ATP_REDIS_FSYNC_ALWAYS:
        return NULL;

    case NGX_ATP_REDIS_FSYNC_LATER:
        return "Redis would lose this if its machine crashed. Set "
               "\"appendfsync always\" in Redis. Or add to atp_redis "
               "\"managed\" for a service that fails over by itself, or "
               "\"volatile\" to accept the loss.";

    case NGX_ATP_REDIS_FSYNC_PAUSES:
        return "Redis could lose this if its machine crashed. Set "
               "\"no-appendfsync-on-rewrite no\" in Redis, or add \"volatile\" "
               "to atp_redis to accept the loss.";

    default: /* NGX_ATP_REDIS_FSYNC_UNKNOWN */
        return "Redis does not show that it has \"appendfsync always\". Allow "
               "the module WAITAOF (Redis 7.2 and later) or CONFIG GET. Or add "
               "to atp_redis \"managed\" for a service that fails over by "
               "itself, or \"volatile\" to accept the risk.";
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
        health->full |= node->health.full;

        health->memory_used = ngx_max(health->memory_used,
                                      node->health.memory_used);

        if (node->health.risk) {
            health->risk = node->health.risk;
        }
    }
}
