
/*
 * The addresses of each configured server.  They begin as nginx found them
 * with the configuration, and a host name is then looked up again and again,
 * since managed services fail over by changing it.
 *
 * nginx's resolver needs a directive, and knows neither /etc/hosts nor search
 * domains.  So the system is asked, in a thread that nobody waits for: its
 * answer is picked up when the addresses are next wanted.
 */


#include <ngx_config.h>
#include <ngx_core.h>

#include <pthread.h>

#include "net/redis/ngx_atp_redis_link.h"


/* the thread has all of this to itself until it sets "done" */

typedef struct {
    ngx_pool_t              *pool;
    ngx_log_t                silent;
    ngx_url_t                url;
    ngx_int_t                rc;
    ngx_atomic_t             done;
} ngx_atp_redis_lookup_t;


typedef struct {
    ngx_atp_redis_lookup_t  *answer;      /* the latest that succeeded */
    ngx_atp_redis_lookup_t  *lookup;      /* under way */
    ngx_msec_t               asked;
} ngx_atp_redis_name_t;


static ngx_atp_redis_name_t *ngx_atp_redis_name_of(ngx_url_t *server);
static void ngx_atp_redis_name_collect(ngx_atp_redis_name_t *name);
static ngx_atp_redis_lookup_t *ngx_atp_redis_lookup_create(ngx_str_t *host);
static void ngx_atp_redis_lookup_free(ngx_atp_redis_lookup_t *lookup);
static ngx_err_t ngx_atp_redis_lookup_start(ngx_atp_redis_lookup_t *lookup);
static void *ngx_atp_redis_lookup_thread(void *data);


/* one for each of the configured servers */
static ngx_atp_redis_name_t  *ngx_atp_redis_names;
static ngx_uint_t             ngx_atp_redis_nnames;


ngx_int_t
ngx_atp_redis_names_init(ngx_cycle_t *cycle)
{
    Dl_info     module;
    ngx_uint_t  i, n;

    n = ngx_atp_redis_conf->servers->nelts;

    ngx_atp_redis_names = ngx_pcalloc(cycle->pool,
                                      n * sizeof(ngx_atp_redis_name_t));
    if (ngx_atp_redis_names == NULL) {
        return NGX_ERROR;
    }

    ngx_atp_redis_nnames = n;

    for (i = 0; i < n; i++) {
        ngx_atp_redis_names[i].asked = ngx_current_msec;
    }

    /*
     * An exiting worker unloads its modules, and a thread would then return
     * into unmapped code.  This can go if nginx stops doing that.
     */

    if (dladdr(&ngx_atp_redis_names, &module)) {
        (void) dlopen(module.dli_fname, RTLD_NOW|RTLD_NOLOAD|RTLD_NODELETE);
    }

    return NGX_OK;
}


void
ngx_atp_redis_names_exit(void)
{
    ngx_uint_t  i;

    for (i = 0; i < ngx_atp_redis_nnames; i++) {
        ngx_atp_redis_name_collect(&ngx_atp_redis_names[i]);
        ngx_atp_redis_lookup_free(ngx_atp_redis_names[i].answer);
    }
}


static ngx_atp_redis_name_t *
ngx_atp_redis_name_of(ngx_url_t *server)
{
    ngx_url_t  *first = ngx_atp_redis_conf->servers->elts;

    return &ngx_atp_redis_names[server - first];
}


ngx_addr_t *
ngx_atp_redis_name_addresses(ngx_url_t *server, ngx_uint_t *naddrs)
{
    ngx_url_t             *latest;
    ngx_atp_redis_name_t  *name;

    name = ngx_atp_redis_name_of(server);

    ngx_atp_redis_name_collect(name);

    latest = name->answer ? &name->answer->url : server;
    *naddrs = latest->naddrs;

    return latest->addrs;
}


static void
ngx_atp_redis_name_collect(ngx_atp_redis_name_t *name)
{
    ngx_atp_redis_lookup_t  *lookup = name->lookup;

    if (lookup == NULL || ngx_atomic_fetch_add(&lookup->done, 0) == 0) {
        return;
    }

    name->lookup = NULL;

    if (lookup->rc != NGX_OK) {
        ngx_atp_redis_log(NGX_LOG_WARN, NULL, "keeps its earlier addresses, "
                          "since \"%V\" could not be looked up",
                          &lookup->url.host);

        ngx_atp_redis_lookup_free(lookup);
        return;
    }

    ngx_atp_redis_lookup_free(name->answer);
    name->answer = lookup;
}


void
ngx_atp_redis_name_refresh(ngx_url_t *server, ngx_msec_t age)
{
    ngx_err_t              err;
    ngx_atp_redis_name_t  *name;

    name = ngx_atp_redis_name_of(server);

    if (name->lookup
        || ngx_current_msec - name->asked < age
        || server->family == AF_UNIX
        || server->host.data[0] == '['
        || ngx_inet_addr(server->host.data, server->host.len) != INADDR_NONE)
    {
        return;
    }

    name->asked = ngx_current_msec;

    name->lookup = ngx_atp_redis_lookup_create(&server->host);
    if (name->lookup == NULL) {
        return;
    }

    err = ngx_atp_redis_lookup_start(name->lookup);

    if (err) {
        ngx_atp_redis_log(NGX_LOG_ERR, NULL, "keeps its earlier addresses, "
                          "since pthread_create() failed with %d", err);

        ngx_atp_redis_lookup_free(name->lookup);
        name->lookup = NULL;
    }
}


static ngx_atp_redis_lookup_t *
ngx_atp_redis_lookup_create(ngx_str_t *host)
{
    ngx_atp_redis_lookup_t  *lookup;

    /* with a copy of the name, which may outlast the configuration */

    lookup = ngx_calloc(sizeof(ngx_atp_redis_lookup_t) + host->len,
                        ngx_cycle->log);
    if (lookup == NULL) {
        return NULL;
    }

    lookup->url.host.data = (u_char *) (lookup + 1);
    lookup->url.host.len = host->len;
    ngx_memcpy(lookup->url.host.data, host->data, host->len);

    lookup->pool = ngx_create_pool(512, &lookup->silent);

    if (lookup->pool == NULL) {
        ngx_free(lookup);
        return NULL;
    }

    return lookup;
}


static void
ngx_atp_redis_lookup_free(ngx_atp_redis_lookup_t *lookup)
{
    if (lookup) {
        ngx_destroy_pool(lookup->pool);
        ngx_free(lookup);
    }
}


/* the thread inherits a full mask, so that signals still wake the event loop */

static ngx_err_t
ngx_atp_redis_lookup_start(ngx_atp_redis_lookup_t *lookup)
{
    sigset_t   all, before;
    ngx_err_t  err;
    pthread_t  thread;

    sigfillset(&all);

    (void) pthread_sigmask(SIG_SETMASK, &all, &before);
    err = pthread_create(&thread, NULL, ngx_atp_redis_lookup_thread, lookup);
    (void) pthread_sigmask(SIG_SETMASK, &before, NULL);

    if (err == 0) {
        (void) pthread_detach(thread);
    }

    return err;
}


static void *
ngx_atp_redis_lookup_thread(void *data)
{
    ngx_atp_redis_lookup_t  *lookup = data;

    lookup->rc = ngx_inet_resolve_host(lookup->pool, &lookup->url);

    (void) ngx_atomic_fetch_add(&lookup->done, 1);

    return NULL;
}
