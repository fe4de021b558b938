
#include "worker/ngx_atp_worker.h"
#include "api/load/ngx_atp_sockets.h"
#include "api/stream/ngx_atp_stream.h"
#include "document/ngx_atp_conversion.h"
#include "net/ngx_atp_account.h"
#include "store/log/ngx_atp_feed.h"
#include "team/ngx_atp_chat_sessions.h"
#include "turn/agent/ngx_atp_deltas.h"
#include "turn/call/ngx_atp_builtin.h"
#include "turn/ngx_atp_lease.h"
#include "worker/ngx_atp_secret_watch.h"
#include "worker/ngx_atp_sweep.h"


/* to be done before worker_shutdown_timeout closes our connections */
#define NGX_ATP_SHUTDOWN_MARGIN  100


static ngx_int_t ngx_atp_worker_watch(ngx_cycle_t *cycle);
static void ngx_atp_worker_drain(ngx_event_t *ev);
static void ngx_atp_worker_unwatch(void);


static ngx_connection_t  *ngx_atp_watcher;


ngx_int_t
ngx_atp_worker_init(ngx_cycle_t *cycle)
{
    ngx_atp_archive_conf = ngx_atp_main_conf->archive;

    ngx_atp_stats_init_worker(ngx_atp_main_conf->stats);
    ngx_atp_account_init_worker(cycle, ngx_atp_main_conf->worker_memory);
    ngx_atp_lease_init_worker(cycle);
    ngx_atp_deltas_init_worker(cycle);
    ngx_atp_chat_sessions_init_worker();
    ngx_atp_feed_init_worker();
    ngx_atp_sockets_init_worker();
    ngx_atp_otlp_init_worker(ngx_atp_main_conf->otel);

    if (ngx_atp_http_init_worker(cycle) != NGX_OK
        || ngx_atp_store_init_worker(cycle, ngx_atp_main_conf->redis) != NGX_OK
        || ngx_atp_stream_init_worker(cycle) != NGX_OK
        || ngx_atp_secret_watch_init_worker(cycle) != NGX_OK
        || ngx_atp_builtin_init_worker(cycle) != NGX_OK
        || ngx_atp_source_init_worker(cycle, &ngx_atp_main_conf->sources)
           != NGX_OK
        || ngx_atp_sweep_init_worker(cycle) != NGX_OK)
    {
        return NGX_ERROR;
    }

    return ngx_atp_worker_watch(cycle);
}


/*
 * nginx has no hook for the start of a graceful shutdown, but it then calls
 * the read handler of each idle connection.
 */

static ngx_int_t
ngx_atp_worker_watch(ngx_cycle_t *cycle)
{
    ngx_fd_t  fd;

    fd = ngx_open_file("/dev/null", NGX_FILE_RDONLY|O_CLOEXEC, NGX_FILE_OPEN,
                       0);

    if (fd == NGX_INVALID_FILE) {
        ngx_log_error(NGX_LOG_EMERG, cycle->log, ngx_errno,
                      ngx_open_file_n " \"/dev/null\" failed");
        return NGX_ERROR;
    }

    ngx_atp_watcher = ngx_get_connection(fd, cycle->log);

    if (ngx_atp_watcher == NULL) {
        ngx_close_file(fd);
        return NGX_ERROR;
    }

    ngx_atp_watcher->idle = 1;
    ngx_atp_watcher->read->handler = ngx_atp_worker_drain;
    ngx_atp_watcher->read->log = cycle->log;
    ngx_atp_watcher->write->log = cycle->log;

    return NGX_OK;
}


static void
ngx_atp_worker_drain(ngx_event_t *ev)
{
    ngx_msec_t        time, margin;
    ngx_core_conf_t  *ccf;

    ngx_atp_worker_unwatch();

    ccf = (ngx_core_conf_t *) ngx_get_conf(ngx_cycle->conf_ctx,
                                           ngx_core_module);

    time = ngx_atp_main_conf->drain_time;

    if (ccf->shutdown_timeout) {
        margin = ngx_min(ccf->shutdown_timeout, NGX_ATP_SHUTDOWN_MARGIN);
        time = ngx_min(time, ccf->shutdown_timeout - margin);
    }

    ngx_log_debug1(NGX_LOG_DEBUG_HTTP, ev->log, 0,
                   "atp: draining for at most %M ms", time);

    ngx_atp_store_drain();
    ngx_atp_source_drain();
    ngx_atp_conversion_drain();
    ngx_atp_lease_drain(time);
    ngx_atp_stream_drain(time);
    ngx_atp_otlp_drain();
}


static void
ngx_atp_worker_unwatch(void)
{
    if (ngx_atp_watcher) {
        ngx_close_file(ngx_atp_watcher->fd);
        ngx_free_connection(ngx_atp_watcher);

        ngx_atp_watcher->fd = (ngx_socket_t) -1;
        ngx_atp_watcher = NULL;
    }
}


void
ngx_atp_worker_exit(ngx_cycle_t *cycle)
{
    ngx_atp_worker_unwatch();
    ngx_atp_lease_exit_worker();
    ngx_atp_conversion_exit_worker();
    ngx_atp_source_exit_worker(cycle);
    ngx_atp_otlp_exit_worker();
    ngx_atp_http_exit_worker(cycle);
    ngx_atp_store_exit_worker(cycle);
}
