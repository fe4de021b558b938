
/*
 * Asking a node, on its first connection, whether it can serve and whether it
 * keeps what it acknowledges.
 *
 * INFO tells all but when the append-only file is synced.  CONFIG tells that,
 * and where it is forbidden, WAITAOF shows whether a write was on disk when it
 * was answered.  Those two can go when INFO reports "appendfsync".
 */


#include <ngx_config.h>
#include <ngx_core.h>

#include "net/redis/ngx_atp_redis_topology.h"


/* "appendfsync everysec" may sync two writes in a row, as a second turns */
#define NGX_ATP_REDIS_TRIAL_WRITES  3

/* a trial costs the disk, so one that passed is believed for this long */
#define NGX_ATP_REDIS_TRIAL_TIME    30000

/* while commands are refused, the fix is looked for this often */
#define NGX_ATP_REDIS_RECHECK_TIME  250


static void ngx_atp_redis_probe_ask(ngx_atp_redis_node_t *node,
    ngx_atp_redis_probe_pt handler, const ngx_str_t *argv, ngx_uint_t argc);
static void ngx_atp_redis_probe_info(ngx_atp_redis_node_t *node,
    redisReply *reply);
static void ngx_atp_redis_probe_config(ngx_atp_redis_node_t *node,
    redisReply *reply);
static void ngx_atp_redis_probe_write(ngx_atp_redis_node_t *node);
static void ngx_atp_redis_probe_written(ngx_atp_redis_node_t *node,
    redisReply *reply);
static void ngx_atp_redis_probe_waited(ngx_atp_redis_node_t *node,
    redisReply *reply);
static void ngx_atp_redis_probe_end(ngx_atp_redis_node_t *node);


void
ngx_atp_redis_probe(ngx_atp_redis_node_t *node)
{
    static const ngx_str_t  info[] = {
        ngx_string("INFO"), ngx_string("persistence"), ngx_string("memory"),
        ngx_string("replication"), ngx_string("cluster")
    };

    if (node->probe.handler == NULL
        && node->lane.link.state == NGX_ATP_REDIS_READY)
    {
        ngx_atp_redis_probe_ask(node, ngx_atp_redis_probe_info, info,
                                sizeof(info) / sizeof(info[0]));
    }
}


static void
ngx_atp_redis_probe_ask(ngx_atp_redis_node_t *node,
    ngx_atp_redis_probe_pt handler, const ngx_str_t *argv, ngx_uint_t argc)
{
    node->probe.handler = handler;

    ngx_queue_insert_tail(&node->lane.sent, &node->probe.queue);
    ngx_atp_redis_link_ask(&node->lane.link, argv, argc);
}


ngx_int_t
ngx_atp_redis_probe_reply(ngx_atp_redis_node_t *node, redisReply *reply)
{
    ngx_atp_redis_probe_pt  handler;

    if (ngx_queue_head(&node->lane.sent) != &node->probe.queue) {
        return NGX_DECLINED;
    }

    handler = node->probe.handler;

    node->probe.handler = NULL;
    ngx_queue_remove(&node->probe.queue);

    handler(node, reply);

    return NGX_OK;
}


void
ngx_atp_redis_probe_reset(ngx_atp_redis_node_t *node)
{
    if (node->probe.handler) {
        ngx_queue_remove(&node->probe.queue);
    }

    ngx_memzero(&node->probe, sizeof(ngx_atp_redis_probe_t));
}


static void
ngx_atp_redis_probe_info(ngx_atp_redis_node_t *node, redisReply *reply)
{
    const char  *problem;

    static const ngx_str_t  config[] = {
        ngx_string("CONFIG"), ngx_string("GET"), ngx_string("appendfsync"),
        ngx_string("no-appendfsync-on-rewrite")
    };

    if (ngx_atp_redis_is_error(reply, "NOAUTH")) {
        problem = "it wants a password, see \"password_file\"";

    } else if (ngx_atp_redis_is_text(reply, "ERR syntax error")) {
        problem = "it is older than Redis 7";

    } else if (reply->type != REDIS_REPLY_STRING) {
        problem = reply->str ? reply->str : "it does not answer INFO";

    } else {
        problem = ngx_atp_redis_health_read(node, reply->str);
    }

    if (problem) {
        ngx_atp_redis_link_leave(&node->lane.link, problem);
        return;
    }

    if (!ngx_atp_redis_health_needs_fsync(node)
        || (node->probe.trial_passed
            && ngx_current_msec - node->probe.trial_time
               < NGX_ATP_REDIS_TRIAL_TIME))
    {
        ngx_atp_redis_probe_end(node);
        return;
    }

    ngx_atp_redis_probe_ask(node, ngx_atp_redis_probe_config, config,
                            sizeof(config) / sizeof(config[0]));
}


static void
ngx_atp_redis_probe_config(ngx_atp_redis_node_t *node, redisReply *reply)
{
    redisReply  *policy, *pauses;

    policy = ngx_atp_redis_field(reply, "appendfsync");
    pauses = ngx_atp_redis_field(reply, "no-appendfsync-on-rewrite");

    node->probe.trial_passed = 0;

    if (policy == NULL) {
        node->probe.synced_writes = 0;
        ngx_atp_redis_probe_write(node);
        return;
    }

    if (!ngx_atp_redis_is_text(policy, "always")) {
        node->probe.fsync = NGX_ATP_REDIS_FSYNC_LATER;

    } else if (ngx_atp_redis_is_text(pauses, "yes")) {
        node->probe.fsync = NGX_ATP_REDIS_FSYNC_PAUSES;

    } else {
        node->probe.fsync = NGX_ATP_REDIS_FSYNC_ALWAYS;
    }

    ngx_atp_redis_probe_end(node);
}


static void
ngx_atp_redis_probe_write(ngx_atp_redis_node_t *node)
{
    u_char      key[1024];
    ngx_str_t   argv[4];
    ngx_uint_t  tag;

    ngx_str_set(&argv[0], "EVAL");
    argv[1] = ngx_atp_redis_mark;
    ngx_str_set(&argv[2], "1");
    argv[3].data = key;

    /* in a Cluster, look for a key that is this node's */

    for (tag = 0; tag < NGX_ATP_REDIS_SLOTS; tag++) {
        argv[3].len = ngx_snprintf(key, sizeof(key), "%V{%ui}~",
                                   &ngx_atp_redis_conf->prefix, tag)
                      - key;

        if (ngx_atp_redis_topology.slots[ngx_atp_redis_slot(&argv[3])] == node)
        {
            break;
        }
    }

    ngx_atp_redis_probe_ask(node, ngx_atp_redis_probe_written, argv, 4);
}


static void
ngx_atp_redis_probe_written(ngx_atp_redis_node_t *node, redisReply *reply)
{
    static const ngx_str_t  waitaof[] = {
        ngx_string("WAITAOF"), ngx_string("1"), ngx_string("0"), ngx_string("1")
    };

    /* a server that takes no writes just now has shown nothing new */

    if (reply->type == REDIS_REPLY_ERROR) {
        ngx_atp_redis_probe_end(node);
        return;
    }

    ngx_atp_redis_probe_ask(node, ngx_atp_redis_probe_waited, waitaof, 4);
}


static void
ngx_atp_redis_probe_waited(ngx_atp_redis_node_t *node, redisReply *reply)
{
    redisReply  *synced;

    synced = ngx_atp_redis_element(reply, 0, REDIS_REPLY_INTEGER);

    if (synced == NULL) {
        node->probe.fsync = NGX_ATP_REDIS_FSYNC_UNKNOWN;

    } else if (synced->integer == 0) {
        node->probe.fsync = NGX_ATP_REDIS_FSYNC_LATER;

    } else if (++node->probe.synced_writes < NGX_ATP_REDIS_TRIAL_WRITES) {
        ngx_atp_redis_probe_write(node);
        return;

    } else {
        node->probe.fsync = NGX_ATP_REDIS_FSYNC_ALWAYS;
        node->probe.trial_passed = 1;
        node->probe.trial_time = ngx_current_msec;
    }

    ngx_atp_redis_probe_end(node);
}


static void
ngx_atp_redis_probe_end(ngx_atp_redis_node_t *node)
{
    ngx_atp_redis_health_t  *health = &node->health;

    ngx_atp_redis_health_judge(node);

    if (!health->connected) {
        ngx_atp_redis_node_serve(node);
    }

    if (health->risk || health->short_of_replicas || health->full) {
        ngx_atp_event_schedule(&node->lane.link.tick,
                               NGX_ATP_REDIS_RECHECK_TIME);
    }
}
