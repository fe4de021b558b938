
#include <ngx_config.h>
#include <ngx_core.h>
#include <ngx_http.h>

#include "net/http/ngx_atp_peer.h"
#include "codec/ngx_atp_text.h"


#define NGX_ATP_PEER_WORD_BITS  (8 * sizeof(uintptr_t))


struct ngx_atp_peer_s {
    ngx_peer_connection_t              pc;
    ngx_http_upstream_rr_peer_data_t   balancer;
    ngx_http_upstream_rr_peers_t      *primary;
};


typedef ngx_flag_t (*ngx_atp_peer_filter_pt)(ngx_atp_http_t *http,
    ngx_str_t *name);


static ngx_atp_peer_t *ngx_atp_peer_create(ngx_atp_http_t *http,
    ngx_atp_upstream_t *upstream);
static ngx_int_t ngx_atp_peer_choose(ngx_atp_http_t *http,
    ngx_atp_peer_t *peer);
static ngx_int_t ngx_atp_peer_choose_among(ngx_atp_http_t *http,
    ngx_atp_peer_t *peer, ngx_atp_peer_filter_pt wanted);
static ngx_int_t ngx_atp_peer_exclude(ngx_atp_http_t *http,
    ngx_http_upstream_rr_peer_data_t *balancer, ngx_atp_peer_filter_pt wanted);
static void ngx_atp_peer_pardon(ngx_http_upstream_rr_peers_t *group);
static ngx_flag_t ngx_atp_peer_preferred(ngx_atp_http_t *http, ngx_str_t *name);
static ngx_flag_t ngx_atp_peer_untried(ngx_atp_http_t *http, ngx_str_t *name);
static ngx_flag_t ngx_atp_peer_any(ngx_atp_http_t *http, ngx_str_t *name);


ngx_atp_upstream_t *
ngx_atp_upstream_find(ngx_conf_t *cf, ngx_str_t *name)
{
    ngx_uint_t                      i;
    ngx_atp_upstream_t            **upstream;
    ngx_http_upstream_main_conf_t  *umcf;

    umcf = ngx_http_conf_get_module_main_conf(cf, ngx_http_upstream_module);
    upstream = umcf->upstreams.elts;

    for (i = 0; i < umcf->upstreams.nelts; i++) {

        /* the list also holds every host that a proxy_pass names */

        if ((upstream[i]->flags & NGX_HTTP_UPSTREAM_CREATE)
            && upstream[i]->host.len == name->len
            && ngx_strncasecmp(upstream[i]->host.data, name->data, name->len)
               == 0)
        {
            return upstream[i];
        }
    }

    return NULL;
}


ngx_int_t
ngx_atp_peer_take(ngx_atp_http_t *http, ngx_atp_upstream_t *upstream,
    ngx_atp_peer_t **peer)
{
    ngx_int_t        rc;
    ngx_atp_peer_t  *taken;

    taken = ngx_atp_peer_create(http, upstream);
    if (taken == NULL) {
        return NGX_ERROR;
    }

    rc = ngx_atp_peer_choose(http, taken);

    if (rc == NGX_BUSY) {
        ngx_atp_peer_pardon(taken->primary);
        rc = ngx_atp_peer_choose(http, taken);
    }

    if (rc != NGX_OK) {
        return rc;
    }

    *peer = taken;

    return ngx_atp_text_copy(http->pool, &http->peer, taken->pc.name);
}


void
ngx_atp_peer_release(ngx_atp_peer_t *peer, ngx_flag_t failed)
{
    peer->pc.free(&peer->pc, peer->pc.data, failed ? NGX_PEER_FAILED : 0);
}


static ngx_atp_peer_t *
ngx_atp_peer_create(ngx_atp_http_t *http, ngx_atp_upstream_t *upstream)
{
    ngx_atp_peer_t       *peer;
    ngx_http_request_t    r;
    ngx_http_upstream_t   u;

    peer = ngx_pcalloc(http->pool, sizeof(ngx_atp_peer_t));
    if (peer == NULL) {
        return NULL;
    }

    /* the balancer reads nothing else of a request, and keeps none of it */

    ngx_memzero(&r, sizeof(ngx_http_request_t));
    ngx_memzero(&u, sizeof(ngx_http_upstream_t));

    r.pool = http->pool;
    r.upstream = &u;
    u.peer.data = &peer->balancer;
    u.peer.log = http->log;

    if (ngx_http_upstream_init_round_robin_peer(&r, upstream) != NGX_OK) {
        return NULL;
    }

    peer->pc = u.peer;
    peer->primary = peer->balancer.peers;

    return peer;
}


static ngx_int_t
ngx_atp_peer_choose(ngx_atp_http_t *http, ngx_atp_peer_t *peer)
{
    ngx_int_t  rc;

    rc = NGX_BUSY;

    if (http->prefer_peer.len) {
        rc = ngx_atp_peer_choose_among(http, peer, ngx_atp_peer_preferred);
    }

    if (rc == NGX_BUSY && http->avoid_peers) {
        rc = ngx_atp_peer_choose_among(http, peer, ngx_atp_peer_untried);
    }

    if (rc == NGX_BUSY) {
        rc = ngx_atp_peer_choose_among(http, peer, ngx_atp_peer_any);
    }

    return rc;
}


static ngx_int_t
ngx_atp_peer_choose_among(ngx_atp_http_t *http, ngx_atp_peer_t *peer,
    ngx_atp_peer_filter_pt wanted)
{
    ngx_int_t                      rc;
    ngx_http_upstream_rr_peers_t  *group;

    for (group = peer->primary; group; group = group->next) {
        peer->balancer.peers = group;

        rc = ngx_atp_peer_exclude(http, &peer->balancer, wanted);

        if (rc == NGX_DECLINED) {
            continue;
        }

        if (rc == NGX_OK) {
            rc = peer->pc.get(&peer->pc, peer->pc.data);
        }

        if (rc != NGX_OK || wanted(http, peer->pc.name)) {
            return rc;
        }

        /* the balancer went on to the backups, and forgot the exclusions */

        ngx_atp_peer_release(peer, 0);
    }

    return NGX_BUSY;
}


/* marks the unwanted as tried; NGX_DECLINED if that is the whole group */

static ngx_int_t
ngx_atp_peer_exclude(ngx_atp_http_t *http,
    ngx_http_upstream_rr_peer_data_t *balancer, ngx_atp_peer_filter_pt wanted)
{
    ngx_int_t                      rc;
    ngx_uint_t                     i, n;
    ngx_http_upstream_rr_peer_t   *member;
    ngx_http_upstream_rr_peers_t  *group;

    group = balancer->peers;

    ngx_http_upstream_rr_peers_rlock(group);

    n = group->number + (group->next ? group->next->number : 0);

    balancer->tried = ngx_pcalloc(http->pool, (n / NGX_ATP_PEER_WORD_BITS + 1)
                                              * sizeof(uintptr_t));

    rc = balancer->tried ? NGX_DECLINED : NGX_ERROR;

    for (member = group->peer, i = 0;
         member && rc != NGX_ERROR;
         member = member->next, i++)
    {
        if (wanted(http, &member->name)) {
            rc = NGX_OK;

        } else {
            balancer->tried[i / NGX_ATP_PEER_WORD_BITS] |=
                                  (uintptr_t) 1 << i % NGX_ATP_PEER_WORD_BITS;
        }
    }

    ngx_http_upstream_rr_peers_unlock(group);

    return rc;
}


/*
 * Ends every peer's "fail_timeout" early.  With nginx's default of one
 * failure, a passing error on each peer would otherwise fail all calls for
 * ten seconds, without one of them being tried.
 */

static void
ngx_atp_peer_pardon(ngx_http_upstream_rr_peers_t *group)
{
    ngx_http_upstream_rr_peer_t  *member;

    for ( /* void */ ; group; group = group->next) {
        ngx_http_upstream_rr_peers_wlock(group);

        for (member = group->peer; member; member = member->next) {
            member->checked = 0;
        }

        ngx_http_upstream_rr_peers_unlock(group);
    }
}


static ngx_flag_t
ngx_atp_peer_preferred(ngx_atp_http_t *http, ngx_str_t *name)
{
    return ngx_atp_text_equal(name, &http->prefer_peer)
           && ngx_atp_peer_untried(http, name);
}


static ngx_flag_t
ngx_atp_peer_untried(ngx_atp_http_t *http, ngx_str_t *name)
{
    return !ngx_atp_text_listed(http->avoid_peers, name);
}


static ngx_flag_t
ngx_atp_peer_any(ngx_atp_http_t *http, ngx_str_t *name)
{
    return 1;
}
