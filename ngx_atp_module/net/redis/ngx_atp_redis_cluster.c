
/*
 * One connection, to any member, reads the slot map: seldom while all is well,
 * and often while a slot moves or a primary is in trouble.
 *
 * ASK is not followed.  No script runs on a slot while it moves, so a command
 * keeps asking the old owner until that answers MOVED.
 */


#include <ngx_config.h>
#include <ngx_core.h>

#include "net/redis/ngx_atp_redis_topology.h"


/* the size of Cluster that Redis is designed for */
#define NGX_ATP_REDIS_MAX_PRIMARIES  1000

#define NGX_ATP_REDIS_MAX_MEMBERS   32         /* kept beside the configured */

#define NGX_ATP_REDIS_MAP_TIME      5000

/* how long a member may take, and is believed while a primary is in trouble */
#define NGX_ATP_REDIS_MEMBER_TIME   2000


typedef struct {
    ngx_atp_redis_link_t      link;

    /* whom to ask: the configured servers, then those that the map names */
    ngx_atp_redis_address_t  *members;
    ngx_uint_t                nmembers;
    ngx_uint_t                next;
    ngx_uint_t                rounds;

    ngx_msec_t                mapped;
    unsigned                  stale:1;
} ngx_atp_redis_cluster_t;


static void ngx_atp_redis_cluster_ask(ngx_atp_redis_link_t *link);
static void ngx_atp_redis_cluster_tick(ngx_atp_redis_link_t *link);
static ngx_int_t ngx_atp_redis_cluster_reply(ngx_atp_redis_link_t *link,
    redisReply *reply);
static void ngx_atp_redis_cluster_range(redisReply *range);
static ngx_int_t ngx_atp_redis_cluster_member(ngx_atp_redis_address_t *address,
    redisReply *member);
static ngx_int_t ngx_atp_redis_cluster_address(ngx_atp_redis_address_t *address,
    ngx_atp_redis_link_t *from, const char *host, size_t len, ngx_int_t port);
static void ngx_atp_redis_cluster_remember(ngx_atp_redis_address_t *address);
static void ngx_atp_redis_cluster_assign(ngx_atp_redis_address_t *address,
    long long first, long long last);
static void ngx_atp_redis_cluster_prune(void);
static void ngx_atp_redis_cluster_closed(ngx_atp_redis_link_t *link);
static void ngx_atp_redis_cluster_moved(ngx_atp_redis_link_t *link,
    redisReply *reply);


static const ngx_atp_redis_link_handlers_t  ngx_atp_redis_cluster_handlers = {
    .ready = ngx_atp_redis_cluster_ask,
    .tick = ngx_atp_redis_cluster_tick,
    .reply = ngx_atp_redis_cluster_reply,
    .closed = ngx_atp_redis_cluster_closed
};


static ngx_atp_redis_cluster_t  ngx_atp_redis_cluster;


ngx_int_t
ngx_atp_redis_cluster_init(ngx_cycle_t *cycle)
{
    ngx_url_t                *server;
    ngx_uint_t                i;
    ngx_atp_redis_cluster_t  *cluster;

    cluster = &ngx_atp_redis_cluster;

    server = ngx_atp_redis_conf->servers->elts;
    cluster->nmembers = ngx_atp_redis_conf->servers->nelts;

    cluster->members = ngx_palloc(cycle->pool,
                                  sizeof(ngx_atp_redis_address_t)
                                  * (NGX_ATP_REDIS_MAX_MEMBERS
                                     + cluster->nmembers));

    ngx_atp_redis_topology.slots = ngx_pcalloc(cycle->pool,
                                        NGX_ATP_REDIS_SLOTS * sizeof(void *));

    if (cluster->members == NULL || ngx_atp_redis_topology.slots == NULL) {
        return NGX_ERROR;
    }

    for (i = 0; i < cluster->nmembers; i++) {
        ngx_atp_redis_address_of_server(&cluster->members[i], &server[i]);
    }

    ngx_atp_redis_link_init(&cluster->link, &ngx_atp_redis_cluster_handlers,
                            cluster, &cluster->members[0]);

    cluster->link.interval = NGX_ATP_REDIS_WATCH_TIME;
    cluster->link.timeout = ngx_min(cluster->link.timeout,
                                    NGX_ATP_REDIS_MEMBER_TIME);

    ngx_atp_redis_link_start(&cluster->link);

    return NGX_OK;
}


void
ngx_atp_redis_cluster_exit(void)
{
    ngx_atp_redis_link_stop(&ngx_atp_redis_cluster.link);
}


/* CRC-16/XMODEM of the hash tag, or of the whole key if it has none */

ngx_uint_t
ngx_atp_redis_slot(const ngx_str_t *key)
{
    u_char      *p, *last, *open, *close;
    ngx_uint_t   crc, bit;

    if (!ngx_atp_redis_conf->cluster) {
        return 0;
    }

    p = key->data;
    last = p + key->len;

    open = ngx_strlchr(p, last, '{');
    close = open ? ngx_strlchr(open, last, '}') : NULL;

    if (close && close > open + 1) {
        p = open + 1;
        last = close;
    }

    for (crc = 0; p < last; p++) {
        crc ^= (ngx_uint_t) *p << 8;

        for (bit = 0; bit < 8; bit++) {
            crc = (crc & 0x8000) ? (crc << 1) ^ 0x1021 : crc << 1;
        }
    }

    return crc % NGX_ATP_REDIS_SLOTS;
}


/* primaries count in the order in which the tags 0, 1, 2... lead to them */

ngx_int_t
ngx_atp_redis_primary_tag(ngx_uint_t n, u_char *tag)
{
    ngx_str_t              key;
    ngx_uint_t             number, tags, count, i;
    ngx_atp_redis_node_t  *node, *met[NGX_ATP_REDIS_MAX_PRIMARIES];

    tags = ngx_atp_redis_conf->cluster ? NGX_ATP_REDIS_SLOTS : 1;
    count = 0;

    for (number = 0; number < tags; number++) {
        key.data = tag;
        key.len = ngx_sprintf(tag, "%ui%Z", number) - tag - 1;

        node = ngx_atp_redis_topology.slots[ngx_atp_redis_slot(&key)];

        for (i = 0; i < count && met[i] != node; i++) { /* void */ }

        if (i < count) {
            continue;
        }

        if (count == n) {
            return NGX_OK;
        }

        if (count == NGX_ATP_REDIS_MAX_PRIMARIES) {
            break;
        }

        met[count++] = node;
    }

    return NGX_DECLINED;
}


static void
ngx_atp_redis_cluster_ask(ngx_atp_redis_link_t *link)
{
    static const ngx_str_t  slots[] = {
        ngx_string("CLUSTER"), ngx_string("SLOTS")
    };

    ngx_atp_redis_cluster.stale = 0;
    ngx_atp_redis_cluster.mapped = ngx_current_msec;

    ngx_atp_redis_link_ask(link, slots, 2);
}


static void
ngx_atp_redis_cluster_tick(ngx_atp_redis_link_t *link)
{
    ngx_flag_t              trouble;
    ngx_atp_redis_health_t  health;

    if (link->awaited) {
        return;
    }

    ngx_atp_redis_health(&health);

    trouble = (!health.connected || health.short_of_replicas);

    /* this member may be the one that is cut off from the rest */

    if (trouble && ngx_current_msec - link->opened > NGX_ATP_REDIS_MEMBER_TIME)
    {
        ngx_atp_redis_link_close(link, NULL);
        return;
    }

    if (trouble
        || ngx_atp_redis_cluster.stale
        || ngx_current_msec - ngx_atp_redis_cluster.mapped
           > NGX_ATP_REDIS_MAP_TIME)
    {
        ngx_atp_redis_cluster_ask(link);
    }
}


static ngx_int_t
ngx_atp_redis_cluster_reply(ngx_atp_redis_link_t *link, redisReply *reply)
{
    size_t  i;

    if (reply->type != REDIS_REPLY_ARRAY || reply->elements == 0) {
        ngx_atp_redis_link_close(link, "it gives no map of a Cluster (%s)",
                                 reply->str ? reply->str : "it knows no slots");
        return NGX_OK;
    }

    ngx_atp_redis_cluster.nmembers = ngx_atp_redis_conf->servers->nelts;

    ngx_memzero(ngx_atp_redis_topology.slots,
                NGX_ATP_REDIS_SLOTS * sizeof(void *));

    for (i = 0; i < reply->elements; i++) {
        ngx_atp_redis_cluster_range(reply->element[i]);
    }

    ngx_atp_redis_topology.discovering = 0;

    ngx_atp_redis_cluster_prune();

    if (!ngx_atp_redis_topology.covered) {
        ngx_atp_redis_log(NGX_LOG_ERR, &link->address, "knows of slots that "
                          "no server has; commands for those fail");
    }

    return NGX_OK;
}


/* the first and last slot, the primary, and its replicas */

static void
ngx_atp_redis_cluster_range(redisReply *range)
{
    size_t                    i;
    redisReply               *first, *last;
    ngx_atp_redis_address_t   address;

    first = ngx_atp_redis_element(range, 0, REDIS_REPLY_INTEGER);
    last = ngx_atp_redis_element(range, 1, REDIS_REPLY_INTEGER);

    if (first == NULL || last == NULL) {
        return;
    }

    for (i = 2; i < range->elements; i++) {

        if (ngx_atp_redis_cluster_member(&address, range->element[i])
            != NGX_OK)
        {
            continue;
        }

        ngx_atp_redis_cluster_remember(&address);

        if (i == 2) {
            ngx_atp_redis_cluster_assign(&address, first->integer,
                                         last->integer);
        }
    }
}


static ngx_int_t
ngx_atp_redis_cluster_member(ngx_atp_redis_address_t *address,
    redisReply *member)
{
    redisReply  *host, *port;

    host = ngx_atp_redis_element(member, 0, REDIS_REPLY_STRING);
    port = ngx_atp_redis_element(member, 1, REDIS_REPLY_INTEGER);

    if (port == NULL) {
        return NGX_ERROR;
    }

    return ngx_atp_redis_cluster_address(address, &ngx_atp_redis_cluster.link,
                                         host ? host->str : "",
                                         host ? host->len : 0, port->integer);
}


/* no host means the one that answered, and "?" one that is not known */

static ngx_int_t
ngx_atp_redis_cluster_address(ngx_atp_redis_address_t *address,
    ngx_atp_redis_link_t *from, const char *host, size_t len, ngx_int_t port)
{
    if (len == 1 && host[0] == '?') {
        return NGX_ERROR;
    }

    if (len == 0 && from->address.port == 0) {
        *address = from->address;
        return NGX_OK;
    }

    if (len == 0) {
        host = (char *) from->address.host;
        len = ngx_strlen(host);
    }

    return ngx_atp_redis_address_set(address, host, len, port);
}


static void
ngx_atp_redis_cluster_remember(ngx_atp_redis_address_t *address)
{
    ngx_uint_t                i;
    ngx_atp_redis_cluster_t  *cluster;

    cluster = &ngx_atp_redis_cluster;

    for (i = 0; i < cluster->nmembers; i++) {
        if (ngx_atp_redis_address_equal(&cluster->members[i], address)) {
            return;
        }
    }

    if (i < ngx_atp_redis_conf->servers->nelts + NGX_ATP_REDIS_MAX_MEMBERS) {
        cluster->members[cluster->nmembers++] = *address;
    }
}


static void
ngx_atp_redis_cluster_assign(ngx_atp_redis_address_t *address, long long first,
    long long last)
{
    ngx_atp_redis_node_t  *node;

    if (first < 0 || last >= NGX_ATP_REDIS_SLOTS) {
        return;
    }

    node = ngx_atp_redis_topology_node(address);

    while (first <= last) {
        ngx_atp_redis_topology.slots[first++] = node;
    }
}


/* a node that lost its slots stays until the next map, to finish its replies */

static void
ngx_atp_redis_cluster_prune(void)
{
    ngx_uint_t             slot;
    ngx_queue_t           *q, *nodes;
    ngx_atp_redis_node_t  *node;

    nodes = &ngx_atp_redis_topology.nodes;

    for (q = ngx_queue_head(nodes);
         q != ngx_queue_sentinel(nodes);
         q = ngx_queue_next(q))
    {
        node = ngx_queue_data(q, ngx_atp_redis_node_t, queue);
        node->serving = 0;
    }

    ngx_atp_redis_topology.covered = 1;

    for (slot = 0; slot < NGX_ATP_REDIS_SLOTS; slot++) {
        node = ngx_atp_redis_topology.slots[slot];

        if (node) {
            node->serving = 1;

        } else {
            ngx_atp_redis_topology.covered = 0;
        }
    }

    q = ngx_queue_head(nodes);

    while (q != ngx_queue_sentinel(nodes)) {
        node = ngx_queue_data(q, ngx_atp_redis_node_t, queue);
        q = ngx_queue_next(q);

        if (!node->serving && node->leaving) {
            ngx_atp_redis_node_destroy(node);
            continue;
        }

        node->leaving = !node->serving;
        ngx_atp_redis_cluster.stale |= node->leaving;
    }
}


static void
ngx_atp_redis_cluster_closed(ngx_atp_redis_link_t *link)
{
    ngx_atp_redis_cluster_t  *cluster;

    cluster = link->data;

    if (++cluster->next >= cluster->nmembers) {
        cluster->next = 0;
        ngx_atp_redis_topology.discovering = 0;
    }

    link->address = cluster->members[cluster->next];

    /* each round tries another of a name's addresses */

    if (cluster->next == 0) {
        cluster->rounds++;
    }

    link->choice = cluster->rounds;
}


ngx_flag_t
ngx_atp_redis_redirected(ngx_atp_redis_link_t *link, redisReply *reply)
{
    if (!ngx_atp_redis_conf->cluster) {
        return 0;
    }

    if (ngx_atp_redis_is_error(reply, "MOVED")) {
        ngx_atp_redis_cluster.stale = 1;
        ngx_atp_redis_cluster_moved(link, reply);
        return 1;
    }

    if (ngx_atp_redis_is_error(reply, "CLUSTERDOWN")) {
        ngx_atp_redis_cluster.stale = 1;
    }

    return ngx_atp_redis_is_error(reply, "ASK")
           || ngx_atp_redis_is_error(reply, "TRYAGAIN");
}


/* "MOVED SLOT HOST:PORT", where an IPv6 host has no brackets */

static void
ngx_atp_redis_cluster_moved(ngx_atp_redis_link_t *link, redisReply *reply)
{
    char                     *number, *host, *port;
    ngx_int_t                 slot;
    ngx_atp_redis_address_t   address;

    number = reply->str + sizeof("MOVED ") - 1;

    host = ngx_strchr(number, ' ');
    port = host ? strrchr(host, ':') : NULL;

    if (port == NULL) {
        return;
    }

    slot = ngx_atoi((u_char *) number, host - number);

    if (ngx_atp_redis_cluster_address(&address, link, host + 1, port - host - 1,
                                      ngx_atoi((u_char *) port + 1,
                                               ngx_strlen(port + 1)))
        == NGX_OK)
    {
        ngx_atp_redis_cluster_assign(&address, slot, slot);
    }
}
