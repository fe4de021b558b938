
#include <ngx_config.h>
#include <ngx_core.h>
#include <ngx_http.h>

#include "net/redis/ngx_atp_redis_link.h"


/* how often a name is looked up while its server fails, and while it serves */
#define NGX_ATP_REDIS_RETRY_LOOKUP  500
#define NGX_ATP_REDIS_WATCH_LOOKUP  3000


static ngx_str_t ngx_atp_redis_server_host(ngx_url_t *server);
static void ngx_atp_redis_resolve(ngx_atp_redis_link_t *link, ngx_str_t *host);
static void ngx_atp_redis_resolved(ngx_resolver_ctx_t *ctx);
static void ngx_atp_redis_dial(ngx_atp_redis_link_t *link,
    struct sockaddr *sockaddr, socklen_t socklen);


static ngx_str_t
ngx_atp_redis_server_host(ngx_url_t *server)
{
    ngx_str_t  host;

    host = server->host;

    if (host.len > 2 && host.data[0] == '[') {
        host.data++;
        host.len -= 2;
    }

    return host;
}


void
ngx_atp_redis_address_of_server(ngx_atp_redis_address_t *address,
    ngx_url_t *server)
{
    ngx_str_t  host;

    host = ngx_atp_redis_server_host(server);

    ngx_cpystrn(address->host, host.data,
                ngx_min(host.len + 1, NGX_ATP_REDIS_HOST_LEN));

    address->server = server;
    address->port = server->port;
}


ngx_int_t
ngx_atp_redis_address_set(ngx_atp_redis_address_t *address, const char *host,
    size_t len, ngx_int_t port)
{
    ngx_str_t    name;
    ngx_url_t   *server;
    ngx_uint_t   i;

    if (len == 0 || len >= NGX_ATP_REDIS_HOST_LEN || port < 1 || port > 65535) {
        return NGX_ERROR;
    }

    ngx_cpystrn(address->host, (u_char *) host, len + 1);

    address->server = NULL;
    address->port = (in_port_t) port;

    server = ngx_atp_redis_conf->servers->elts;

    for (i = 0; i < ngx_atp_redis_conf->servers->nelts; i++) {
        name = ngx_atp_redis_server_host(&server[i]);

        if (server[i].port && name.len == len
            && ngx_strncasecmp(name.data, address->host, len) == 0)
        {
            address->server = &server[i];
        }
    }

    return NGX_OK;
}


ngx_flag_t
ngx_atp_redis_address_equal(const ngx_atp_redis_address_t *one,
    const ngx_atp_redis_address_t *two)
{
    return one->port == two->port && ngx_strcmp(one->host, two->host) == 0;
}


void
ngx_atp_redis_lookup(ngx_atp_redis_link_t *link)
{
    ngx_str_t    host;
    ngx_url_t   *server;
    ngx_addr_t   addr, *addrs;

    if (link->pinned) {
        ngx_atp_redis_dial(link, &link->sockaddr.sockaddr, link->socklen);
        return;
    }

    server = link->address.server;

    host.data = link->address.host;
    host.len = ngx_strlen(host.data);

    if (server) {
        addrs = ngx_atp_redis_name_addresses(server, &link->naddrs);
        addr = addrs[link->choice % link->naddrs];

        ngx_atp_redis_name_refresh(server, NGX_ATP_REDIS_RETRY_LOOKUP);

    } else if (ngx_parse_addr(link->pool, &addr, host.data, host.len)
               != NGX_OK)
    {
        ngx_atp_redis_resolve(link, &host);
        return;
    }

    ngx_atp_redis_dial(link, addr.sockaddr, addr.socklen);
}


ngx_flag_t
ngx_atp_redis_address_moved(ngx_atp_redis_link_t *link)
{
    ngx_uint_t   i, n;
    ngx_addr_t  *addrs;

    if (link->address.server == NULL) {
        return 0;
    }

    addrs = ngx_atp_redis_name_addresses(link->address.server, &n);

    ngx_atp_redis_name_refresh(link->address.server,
                               NGX_ATP_REDIS_WATCH_LOOKUP);

    for (i = 0; i < n; i++) {
        if (ngx_cmp_sockaddr(addrs[i].sockaddr, addrs[i].socklen,
                             &link->sockaddr.sockaddr, link->socklen, 0)
            == NGX_OK)
        {
            return 0;
        }
    }

    return 1;
}


static void
ngx_atp_redis_resolve(ngx_atp_redis_link_t *link, ngx_str_t *host)
{
    ngx_resolver_ctx_t        *ctx;
    ngx_http_conf_ctx_t       *http;
    ngx_http_core_loc_conf_t  *clcf;

    http = (ngx_http_conf_ctx_t *) ngx_get_conf(ngx_cycle->conf_ctx,
                                                ngx_http_module);
    clcf = http->loc_conf[ngx_http_core_module.ctx_index];

    ctx = clcf->resolver ? ngx_resolve_start(clcf->resolver, NULL)
                         : NGX_NO_RESOLVER;

    if (ctx == NGX_NO_RESOLVER) {
        ngx_atp_redis_link_close(link, "it is announced by name, which needs "
                                 "\"resolver\" in the \"http\" block");
        return;
    }

    if (ctx) {
        ctx->name = *host;
        ctx->handler = ngx_atp_redis_resolved;
        ctx->data = link;
        ctx->timeout = link->timeout;
        ctx->cancelable = 1;

        link->lookup = ctx;

        if (ngx_resolve_name(ctx) == NGX_OK) {
            return;
        }

        link->lookup = NULL;
    }

    ngx_atp_redis_link_close(link, "its name could not be looked up");
}


static void
ngx_atp_redis_resolved(ngx_resolver_ctx_t *ctx)
{
    socklen_t              socklen;
    ngx_sockaddr_t         sockaddr;
    ngx_resolver_addr_t   *addr;
    ngx_atp_redis_link_t  *link;

    link = ctx->data;

    if (ctx->state) {
        ngx_atp_redis_link_close(link, "its name could not be resolved (%s)",
                                 ngx_resolver_strerror(ctx->state));
        return;
    }

    link->naddrs = ctx->naddrs;
    addr = &ctx->addrs[link->choice % ctx->naddrs];

    socklen = addr->socklen;
    ngx_memcpy(&sockaddr, addr->sockaddr, socklen);

    ngx_resolve_name_done(ctx);
    link->lookup = NULL;

    ngx_atp_redis_dial(link, &sockaddr.sockaddr, socklen);
}


static void
ngx_atp_redis_dial(ngx_atp_redis_link_t *link, struct sockaddr *sockaddr,
    socklen_t socklen)
{
    u_char      text[NGX_SOCKADDR_STRLEN];
    ngx_addr_t  addr;

    ngx_memmove(&link->sockaddr, sockaddr, socklen);
    link->socklen = socklen;

    ngx_inet_set_port(&link->sockaddr.sockaddr, link->address.port);

    addr.sockaddr = &link->sockaddr.sockaddr;
    addr.socklen = socklen;
    addr.name.data = text;
    addr.name.len = ngx_sock_ntop(addr.sockaddr, socklen, text, sizeof(text),
                                  1);

    ngx_atp_redis_link_connect(link, &addr);
}
