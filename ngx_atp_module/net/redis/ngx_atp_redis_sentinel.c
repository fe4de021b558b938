
/*
 * Every Sentinel is asked for the primary, over and over: its announcement of
 * a failover comes only at the end, while the old primary still takes writes.
 * Where they differ, the answer with the latest epoch wins.  The polling can
 * go when Sentinel announces a new primary as soon as it is promoted.
 */


#include <ngx_config.h>
#include <ngx_core.h>

#include "net/redis/ngx_atp_redis_topology.h"


typedef struct {
    ngx_atp_redis_link_t  link;
    off_t                 epoch;
    unsigned              has_failed:1;
} ngx_atp_redis_sentinel_t;


static void ngx_atp_redis_sentinel_ask(ngx_atp_redis_link_t *link);
static void ngx_atp_redis_sentinel_tick(ngx_atp_redis_link_t *link);
static ngx_int_t ngx_atp_redis_sentinel_reply(ngx_atp_redis_link_t *link,
    redisReply *reply);
static off_t ngx_atp_redis_sentinel_epoch(redisReply *fields);
static ngx_int_t ngx_atp_redis_sentinel_follow(
    ngx_atp_redis_sentinel_t *sentinel, redisReply *reply);
static void ngx_atp_redis_sentinel_closed(ngx_atp_redis_link_t *link);


static const ngx_atp_redis_link_handlers_t  ngx_atp_redis_sentinel_handlers = {
    .ready = ngx_atp_redis_sentinel_ask,
    .tick = ngx_atp_redis_sentinel_tick,
    .reply = ngx_atp_redis_sentinel_reply,
    .closed = ngx_atp_redis_sentinel_closed,
    .auth_optional = 1
};


static ngx_atp_redis_sentinel_t  *ngx_atp_redis_sentinels;
static ngx_uint_t                 ngx_atp_redis_nsentinels;
static ngx_uint_t                 ngx_atp_redis_nfailed;
static off_t                      ngx_atp_redis_epoch;


ngx_int_t
ngx_atp_redis_sentinel_init(ngx_cycle_t *cycle)
{
    ngx_url_t                 *server;
    ngx_uint_t                 i, n;
    ngx_atp_redis_address_t    address;
    ngx_atp_redis_sentinel_t  *sentinels;

    server = ngx_atp_redis_conf->servers->elts;
    n = ngx_atp_redis_conf->servers->nelts;

    sentinels = ngx_pcalloc(cycle->pool, n * sizeof(ngx_atp_redis_sentinel_t));
    if (sentinels == NULL) {
        return NGX_ERROR;
    }

    for (i = 0; i < n; i++) {
        ngx_atp_redis_address_of_server(&address, &server[i]);

        ngx_atp_redis_link_init(&sentinels[i].link,
                                &ngx_atp_redis_sentinel_handlers,
                                &sentinels[i], &address);

        sentinels[i].link.interval = NGX_ATP_REDIS_WATCH_TIME;

        ngx_atp_redis_link_start(&sentinels[i].link);
    }

    ngx_atp_redis_sentinels = sentinels;
    ngx_atp_redis_nsentinels = n;

    return NGX_OK;
}


void
ngx_atp_redis_sentinel_exit(void)
{
    ngx_uint_t  i;

    for (i = 0; i < ngx_atp_redis_nsentinels; i++) {
        ngx_atp_redis_link_stop(&ngx_atp_redis_sentinels[i].link);
    }
}


/*
 * In a failover the first reply has the new epoch, but the old address.  The
 * second question can go when SENTINEL MASTER changes both at once.
 */

static void
ngx_atp_redis_sentinel_ask(ngx_atp_redis_link_t *link)
{
    ngx_str_t                  argv[3];
    ngx_atp_redis_sentinel_t  *sentinel;

    sentinel = link->data;
    sentinel->epoch = NGX_ERROR;

    ngx_str_set(&argv[0], "SENTINEL");
    ngx_str_set(&argv[1], "MASTER");
    argv[2] = ngx_atp_redis_conf->sentinel;

    ngx_atp_redis_link_ask(link, argv, 3);

    ngx_str_set(&argv[1], "GET-MASTER-ADDR-BY-NAME");

    ngx_atp_redis_link_ask(link, argv, 3);
}


static void
ngx_atp_redis_sentinel_tick(ngx_atp_redis_link_t *link)
{
    if (link->awaited == 0) {
        ngx_atp_redis_sentinel_ask(link);
    }
}


static ngx_int_t
ngx_atp_redis_sentinel_reply(ngx_atp_redis_link_t *link, redisReply *reply)
{
    ngx_flag_t                 understood;
    ngx_atp_redis_sentinel_t  *sentinel;

    sentinel = link->data;

    if (sentinel->epoch == NGX_ERROR) {
        sentinel->epoch = ngx_atp_redis_sentinel_epoch(reply);
        understood = (sentinel->epoch != NGX_ERROR);

    } else {
        understood = (ngx_atp_redis_sentinel_follow(sentinel, reply) == NGX_OK);
    }

    if (!understood) {
        ngx_atp_redis_link_close(link, "it does not name the primary of "
                                 "\"%V\" as a Sentinel would (%s)",
                                 &ngx_atp_redis_conf->sentinel,
                                 reply->str ? reply->str : "unknown reply");
    }

    return NGX_OK;
}


static off_t
ngx_atp_redis_sentinel_epoch(redisReply *fields)
{
    redisReply  *epoch;

    epoch = ngx_atp_redis_field(fields, "config-epoch");

    return epoch ? ngx_atoof((u_char *) epoch->str, epoch->len) : NGX_ERROR;
}


static ngx_int_t
ngx_atp_redis_sentinel_follow(ngx_atp_redis_sentinel_t *sentinel,
    redisReply *reply)
{
    redisReply               *host, *port;
    ngx_atp_redis_node_t     *primary;
    ngx_atp_redis_address_t   address;

    host = ngx_atp_redis_element(reply, 0, REDIS_REPLY_STRING);
    port = ngx_atp_redis_element(reply, 1, REDIS_REPLY_STRING);

    if (host == NULL || port == NULL
        || ngx_atp_redis_address_set(&address, host->str, host->len,
                                     ngx_atoi((u_char *) port->str, port->len))
           != NGX_OK)
    {
        return NGX_ERROR;
    }

    primary = ngx_atp_redis_topology.slots[0];

    /*
     * New Sentinels count from 0, so with the primary down any epoch wins.
     * That can go if Sentinels ever learn the epoch from the servers.
     */

    if (primary && sentinel->epoch <= ngx_atp_redis_epoch && !primary->down) {
        return NGX_OK;
    }

    if (ngx_atp_redis_topology_follow(&address) == NGX_OK) {
        ngx_atp_redis_epoch = sentinel->epoch;
    }

    return NGX_OK;
}


static void
ngx_atp_redis_sentinel_closed(ngx_atp_redis_link_t *link)
{
    ngx_atp_redis_sentinel_t  *sentinel;

    sentinel = link->data;

    if (!sentinel->has_failed) {
        sentinel->has_failed = 1;

        if (++ngx_atp_redis_nfailed == ngx_atp_redis_nsentinels) {
            ngx_atp_redis_topology.discovering = 0;
        }
    }
}
