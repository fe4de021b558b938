
#include "ngx_atp_host.h"


/* small, so that buffers give their old blocks back and ASan sees stale use */
#define NGX_ATP_HOST_POOL_SIZE  192


static ngx_flag_t ngx_atp_host_must_fail(void);


ngx_uint_t             ngx_pagesize = 4096;
ngx_uint_t             ngx_cacheline_size = 64;
volatile ngx_cycle_t  *ngx_cycle;

static ngx_uint_t      ngx_atp_host_countdown;
static ngx_flag_t      ngx_atp_host_failed;


ngx_pool_t *
ngx_atp_host_pool(void)
{
    ngx_pool_t  *pool;

    static ngx_log_t    log;
    static ngx_cycle_t  cycle;

    if (ngx_cycle == NULL) {
        cycle.log = &log;
        ngx_cycle = &cycle;

        ngx_time_init();
    }

    pool = ngx_create_pool(NGX_ATP_HOST_POOL_SIZE, &log);
    if (pool == NULL) {
        abort();
    }

    return pool;
}


void
ngx_atp_host_fail_allocation(ngx_uint_t n)
{
    ngx_atp_host_countdown = n;
    ngx_atp_host_failed = 0;
}


ngx_flag_t
ngx_atp_host_has_failed(void)
{
    return ngx_atp_host_failed;
}


ngx_uint_t
ngx_atp_host_pause_failure(void)
{
    ngx_uint_t  paused;

    paused = ngx_atp_host_countdown;
    ngx_atp_host_countdown = 0;

    return paused;
}


void
ngx_atp_host_resume_failure(ngx_uint_t paused)
{
    ngx_atp_host_countdown = paused;
}


static ngx_flag_t
ngx_atp_host_must_fail(void)
{
    if (ngx_atp_host_countdown == 0 || --ngx_atp_host_countdown) {
        return 0;
    }

    ngx_atp_host_failed = 1;

    return 1;
}


void *
ngx_alloc(size_t size, ngx_log_t *log)
{
    return ngx_atp_host_must_fail() ? NULL : malloc(size);
}


void *
ngx_calloc(size_t size, ngx_log_t *log)
{
    return ngx_atp_host_must_fail() ? NULL : calloc(1, size);
}


void *
ngx_memalign(size_t alignment, size_t size, ngx_log_t *log)
{
    return ngx_atp_host_must_fail() ? NULL : memalign(alignment, size);
}


void
ngx_log_error_core(ngx_uint_t level, ngx_log_t *log, ngx_err_t err,
    const char *fmt, ...)
{
}
