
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


/*
 * This many tries that agree decide a trial.  "appendfsync everysec" may pass
 * two in a row as a second turns, and "always" fail one on a busy machine.
 */
#define NGX_ATP_REDIS_TRIAL_TRIES   3

/* a trial costs the disk, so one that passed is believed for this long */
#define NGX_ATP_REDIS_TRIAL_TIME    30000

/* while commands are refused, the fix is looked for this often */
#define NGX_ATP_REDIS_RECHECK_TIME  250


static void ngx_atp_redis_probe_ask(ngx_atp_redis_node_t *node,
    ngx_atp_redis_probe_pt handler, const ngx_str_t *argv, ngx_uint_t argc);
static void ngx_atp_redis_probe_expect(ngx_atp_redis_node_t *node,
    ngx_atp_redis_probe_pt handler);
static void ngx_atp_redis_probe_info(ngx_atp_redis_node_t *node,
    redisReply *reply);
static void ngx_atp_redis_probe_config(ngx_atp_redis_node_t *node,
    redisReply *reply);
static void ngx_atp_redis_probe_try(ngx_atp_redis_node_t *node);
static void ngx_atp_redis_probe_written(ngx_atp_redis_node_t *node,
    redisReply *reply);
static void ngx_atp_redis_probe_waited(ngx_atp_redis_node_t *node,
    redisReply *reply);
static void ngx_atp_redis_probe_timed(ngx_atp_redis_node_t *node,
    redisReply *reply);
static void ngx_atp_redis_probe_tried(ngx_atp_redis_node_t *node,
    ngx_flag_t passed);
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


/* for a command that was sent right behind the one just answered */

static void
ngx_atp_redis_probe_expect(ngx_atp_redis_node_t *node,
    ngx_atp_redis_probe_pt handler)
{
    node->probe.handler = handler;

    ngx_queue_insert_head(&node->lane.sent, &node->probe.queue);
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
        node->probe.passed_tries = 0;
        node->probe.failed_tries = 0;
        ngx_atp_redis_probe_try(node);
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


/*
 * With "appendfsync everysec", Valkey and Redis 7 take an idle cycle of their
 * event loop for a sync, and WAITAOF then tells of one that has not happened.
 * A real sync ends the wait one cycle after the write, and the false one later.
 * So a try is two writes: when the first one's wait ends, the second is made at
 * a known point of the loop, with I/O threads too.  One write will do once no
 * supported server tells of false syncs.
 */

static void
ngx_atp_redis_probe_try(ngx_atp_redis_node_t *node)
{
    u_char                 key[1024];
    ngx_str_t              argv[4];
    ngx_uint_t             tag;
    ngx_atp_redis_link_t  *link;

    static const ngx_str_t  stats[] = {
        ngx_string("INFO"), ngx_string("stats")
    };

    static const ngx_str_t  waitaof[] = {
        ngx_string("WAITAOF"), ngx_string("1"), ngx_string("0"),
        ngx_string("10")
    };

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

    link = &node->lane.link;
    node->probe.second_write = 0;

    ngx_atp_redis_probe_ask(node, ngx_atp_redis_probe_written, argv, 4);
    ngx_atp_redis_link_ask(link, waitaof, 4);
    ngx_atp_redis_link_ask(link, stats, 2);

    ngx_atp_redis_link_ask(link, argv, 4);
    ngx_atp_redis_link_ask(link, waitaof, 4);
    ngx_atp_redis_link_ask(link, stats, 2);
}


static void
ngx_atp_redis_probe_written(ngx_atp_redis_node_t *node, redisReply *reply)
{
    node->probe.written = (reply->type != REDIS_REPLY_ERROR);

    ngx_atp_redis_probe_expect(node, ngx_atp_redis_probe_waited);
}


static void
ngx_atp_redis_probe_waited(ngx_atp_redis_node_t *node, redisReply *reply)
{
    redisReply  *synced;

    synced = ngx_atp_redis_element(reply, 0, REDIS_REPLY_INTEGER);

    node->probe.waited = (synced != NULL);
    node->probe.synced = (synced && synced->integer);

    ngx_atp_redis_probe_expect(node, ngx_atp_redis_probe_timed);
}


static void
ngx_atp_redis_probe_timed(ngx_atp_redis_node_t *node, redisReply *reply)
{
    off_t                   cycle;
    ngx_atp_redis_probe_t  *probe;

    probe = &node->probe;

    cycle = (reply->type == REDIS_REPLY_STRING)
            ? ngx_atp_redis_info_number(reply->str, "\neventloop_cycles:") : 0;

    if (!probe->second_write) {
        probe->second_write = 1;
        probe->cycle = cycle;

        ngx_atp_redis_probe_expect(node, ngx_atp_redis_probe_written);
        return;
    }

    /* a server that takes no writes just now has shown nothing new */

    if (!probe->written) {
        ngx_atp_redis_probe_end(node);
        return;
    }

    if (!probe->waited || cycle == 0) {
        probe->fsync = NGX_ATP_REDIS_FSYNC_UNKNOWN;
        ngx_atp_redis_probe_end(node);
        return;
    }

    ngx_atp_redis_probe_tried(node, probe->synced && cycle - probe->cycle <= 1);
}


static void
ngx_atp_redis_probe_tried(ngx_atp_redis_node_t *node, ngx_flag_t passed)
{
    ngx_atp_redis_probe_t  *probe = &node->probe;

    if (passed && ++probe->passed_tries == NGX_ATP_REDIS_TRIAL_TRIES) {
        probe->fsync = NGX_ATP_REDIS_FSYNC_ALWAYS;
        probe->trial_passed = 1;
        probe->trial_time = ngx_current_msec;

        ngx_atp_redis_probe_end(node);
        return;
    }

    /* after a failed trial the next comes soon, so one try may fail it */

    if (!passed
        && (++probe->failed_tries == NGX_ATP_REDIS_TRIAL_TRIES
            || probe->fsync == NGX_ATP_REDIS_FSYNC_LATER))
    {
        probe->fsync = NGX_ATP_REDIS_FSYNC_LATER;

        ngx_atp_redis_probe_end(node);
        return;
    }

    ngx_atp_redis_probe_try(node);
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
