
#include "stats/ngx_atp_stats.h"


#define NGX_ATP_STATS_ROWS      1024
#define NGX_ATP_STATS_MAX_NAME  64


/*
 * A row stays when its name leaves the configuration: draining workers still
 * count in it, and the name may come back.
 */

typedef struct {
    ngx_uint_t                  generation;   /* last used in; 0 if free */
    u_char                      key[NGX_ATP_STATS_MAX_NAME + 2];

    union {
        ngx_atp_model_stats_t   model;
        ngx_atp_source_stats_t  source;
    } u;
} ngx_atp_stats_row_t;


typedef struct {
    ngx_atomic_t                pid;
    ngx_atp_gauges_t            gauges;
} ngx_atp_stats_worker_t;


/* nginx keeps a zone over a reload only if its size is the same */

typedef struct {
    ngx_uint_t                  generation;
    ngx_atp_stats_t             stats;
    ngx_atp_stats_worker_t      workers[NGX_MAX_PROCESSES];
    ngx_atp_stats_row_t         rows[NGX_ATP_STATS_ROWS];
} ngx_atp_stats_shared_t;


static void *ngx_atp_stats_row(ngx_shm_zone_t *zone, u_char kind,
    const ngx_str_t *name, ngx_flag_t add);
static ngx_atp_stats_shared_t *ngx_atp_stats_shared(ngx_shm_zone_t *zone);
static void ngx_atp_stats_add_gauges(ngx_atp_gauges_t *sum,
    ngx_atp_gauges_t *gauges);


ngx_atp_stats_t   *ngx_atp_stats;
ngx_atp_gauges_t  *ngx_atp_gauges;

const ngx_msec_t   ngx_atp_stats_bounds[NGX_ATP_STATS_BOUNDS] = {
    10, 25, 50, 100, 250, 500, 1000, 2500, 5000, 10000, 30000, 60000, 120000,
    300000
};

const char *const  ngx_atp_stats_outcomes[NGX_ATP_STATS_OUTCOMES] = {
    "completed", "failed", "cancelled"
};

static ngx_str_t                ngx_atp_stats_name = ngx_string("atp_stats");
static ngx_atp_stats_worker_t  *ngx_atp_stats_workers;


ngx_shm_zone_t *
ngx_atp_stats_zone(ngx_conf_t *cf)
{
    size_t  size;

    /* with room for the slab allocator's own records */

    size = ngx_align(sizeof(ngx_atp_stats_shared_t), ngx_pagesize)
           + 8 * ngx_pagesize;

    return ngx_shared_memory_add(cf, &ngx_atp_stats_name, size,
                                 &ngx_atp_stats_name);
}


ngx_int_t
ngx_atp_stats_attach(ngx_shm_zone_t *zone)
{
    ngx_slab_pool_t  *slab = (ngx_slab_pool_t *) zone->shm.addr;

    if (slab->data == NULL) {
        slab->data = ngx_slab_calloc(slab, sizeof(ngx_atp_stats_shared_t));
        if (slab->data == NULL) {
            return NGX_ERROR;
        }
    }

    ngx_atp_stats_shared(zone)->generation++;

    /* a reload may have mended what a model refused */

    ngx_memzero(ngx_atp_stats_shared(zone)->stats.lessons,
                NGX_ATP_STATS_LESSONS * sizeof(ngx_atp_lesson_t));

    return NGX_OK;
}


static ngx_atp_stats_shared_t *
ngx_atp_stats_shared(ngx_shm_zone_t *zone)
{
    return ((ngx_slab_pool_t *) zone->shm.addr)->data;
}


ngx_atp_model_stats_t *
ngx_atp_stats_model(ngx_shm_zone_t *zone, const ngx_str_t *name, ngx_flag_t add)
{
    return ngx_atp_stats_row(zone, 'm', name, add);
}


ngx_atp_source_stats_t *
ngx_atp_stats_source(ngx_shm_zone_t *zone, const ngx_str_t *name,
    ngx_flag_t add)
{
    return ngx_atp_stats_row(zone, 's', name, add);
}


static void *
ngx_atp_stats_row(ngx_shm_zone_t *zone, u_char kind, const ngx_str_t *name,
    ngx_flag_t add)
{
    u_char                   key[NGX_ATP_STATS_MAX_NAME + 2] = { 0 };
    ngx_atp_stats_row_t     *row, *oldest;
    ngx_atp_stats_shared_t  *shared;

    shared = ngx_atp_stats_shared(zone);
    oldest = shared->rows;

    ngx_snprintf(key, sizeof(key) - 1, "%c%V", kind, name);

    for (row = shared->rows; row < shared->rows + NGX_ATP_STATS_ROWS; row++) {

        if (ngx_strcmp(row->key, key) == 0) {
            row->generation = shared->generation;
            return &row->u;
        }

        if (row->generation < oldest->generation) {
            oldest = row;
        }
    }

    if (!add) {
        return NULL;
    }

    if (oldest->generation == shared->generation) {
        ngx_log_error(NGX_LOG_EMERG, zone->shm.log, 0,
                      "atp: \"%V\" is one more than the %d models and sources "
                      "that there may be", name, NGX_ATP_STATS_ROWS);
        return NULL;
    }

    ngx_memzero(oldest, sizeof(ngx_atp_stats_row_t));
    ngx_memcpy(oldest->key, key, sizeof(key));

    oldest->generation = shared->generation;

    return &oldest->u;
}


void
ngx_atp_stats_init_worker(ngx_shm_zone_t *zone)
{
    ngx_atp_stats_worker_t  *worker;

    ngx_atp_stats = &ngx_atp_stats_shared(zone)->stats;
    ngx_atp_stats_workers = ngx_atp_stats_shared(zone)->workers;

    /* the master gives a process's slot away only once it has exited */

    worker = &ngx_atp_stats_workers[ngx_process_slot];

    ngx_memzero(worker, sizeof(ngx_atp_stats_worker_t));
    worker->pid = ngx_pid;

    ngx_atp_gauges = &worker->gauges;
}


void
ngx_atp_stats_sum_gauges(ngx_atp_gauges_t *sum)
{
    ngx_uint_t               i;
    ngx_atp_stats_worker_t  *worker;

    ngx_memzero(sum, sizeof(ngx_atp_gauges_t));

    for (i = 0; i < NGX_MAX_PROCESSES; i++) {
        worker = &ngx_atp_stats_workers[i];

        /* skip a killed worker, even if another program has its pid now */

        if (worker->pid && getpgid((ngx_pid_t) worker->pid) == getpgrp()) {
            ngx_atp_stats_add_gauges(sum, &worker->gauges);
        }
    }
}


static void
ngx_atp_stats_add_gauges(ngx_atp_gauges_t *sum, ngx_atp_gauges_t *gauges)
{
    ngx_uint_t  n;

    sum->streams += gauges->streams;
    sum->turns += gauges->turns;

    for (n = 0; n < NGX_ATP_STATS_RESOURCES; n++) {
        sum->account[n].used += gauges->account[n].used;
        sum->account[n].limit += gauges->account[n].limit;
        sum->account[n].waiting += gauges->account[n].waiting;
    }
}


void
ngx_atp_stats_observe(ngx_atp_histogram_t *histogram, int64_t time)
{
    ngx_uint_t  i;

    /* a time that began on another node's clock can be negative */

    time = ngx_max(time, 0);

    for (i = 0; i < NGX_ATP_STATS_BOUNDS; i++) {
        if (time <= (int64_t) ngx_atp_stats_bounds[i]) {
            break;
        }
    }

    ngx_atp_stats_add(histogram->buckets[i], 1);
    ngx_atp_stats_add(histogram->sum, time);
}
