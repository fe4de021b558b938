
/*
 * What the workers of one nginx count together, in shared memory.
 *
 * The memory outlives reloads and workers.  Nothing here takes a lock, so a
 * worker may die at any point.  Counters are added to with the macro below,
 * and read as they are.
 */


#ifndef _NGX_ATP_STATS_H_INCLUDED_
#define _NGX_ATP_STATS_H_INCLUDED_


#include <ngx_config.h>
#include <ngx_core.h>


#define NGX_ATP_STATS_BOUNDS     14
#define NGX_ATP_STATS_RESULTS    32
#define NGX_ATP_STATS_RESOURCES  7
#define NGX_ATP_STATS_LESSONS    32768


typedef enum {
    NGX_ATP_STATS_COMPLETED = 0,
    NGX_ATP_STATS_FAILED,
    NGX_ATP_STATS_CANCELLED,
    NGX_ATP_STATS_OUTCOMES
} ngx_atp_stats_outcome_e;


/* each bucket counts the times up to its bound; the last has no bound */

typedef struct {
    ngx_atomic_t             buckets[NGX_ATP_STATS_BOUNDS + 1];
    ngx_atomic_t             sum;             /* milliseconds */
} ngx_atp_histogram_t;


typedef struct {
    ngx_atomic_t             ok;
    ngx_atomic_t             failed;
} ngx_atp_tally_t;


typedef struct {
    ngx_atomic_t             results[NGX_ATP_STATS_RESULTS];  /* by failure */
    ngx_atomic_t             stopped;
    ngx_atp_histogram_t      first_token;

    ngx_atomic_t             input_tokens;    /* without the cached ones */
    ngx_atomic_t             cached_tokens;
    ngx_atomic_t             output_tokens;
    ngx_atomic_t             cost;            /* billionths of a dollar */

    ngx_atomic_t             latest_result;
    ngx_atomic_t             latest_time;     /* Unix seconds; or 0 */
    ngx_atomic_t             faults;          /* in a row, by its fault */
    ngx_atomic_t             next_check;      /* while it is down; in msec */
} ngx_atp_model_stats_t;


typedef struct {
    ngx_atp_tally_t          calls;
    ngx_atp_tally_t          checks;
    ngx_atomic_t             logged_down;    /* not 0: a worker has said so */
    ngx_atomic_t             logged_missed;  /* the same, of users' own lists */
} ngx_atp_source_stats_t;


/*
 * One thing that has been learnt about a model.  "check" is the exclusive or
 * of its key and the other two, so a half-written lesson matches no key.
 */

typedef struct {
    ngx_atomic_t             check;
    ngx_atomic_t             value;
    ngx_atomic_t             expires;         /* Unix seconds */
} ngx_atp_lesson_t;


typedef struct {
    ngx_atomic_t             turns[NGX_ATP_STATS_OUTCOMES];
    ngx_atomic_t             takeovers;
    ngx_atomic_t             rated_up;
    ngx_atomic_t             rated_down;
    ngx_atp_histogram_t      queue_wait;
    ngx_atp_tally_t          builtin_calls;
    ngx_atp_tally_t          client_calls;
    ngx_atp_tally_t          archive_requests;
    ngx_atomic_t             archived_chats;
    ngx_atomic_t             revived_chats;
    ngx_atp_tally_t          audit_lines;
    ngx_atomic_t             audit_line_cut;  /* not 0: the latest has no end */
    ngx_atp_tally_t          spans;
    ngx_atp_lesson_t         lessons[NGX_ATP_STATS_LESSONS];
} ngx_atp_stats_t;


/* one resource in a worker's account */

typedef struct {
    ngx_atomic_t             used;
    ngx_atomic_t             limit;
    ngx_atomic_t             waiting;
} ngx_atp_resource_stats_t;


/* only their own worker writes these, so it needs no atomic operation */

typedef struct {
    ngx_atomic_t              streams;
    ngx_atomic_t              turns;
    ngx_atp_resource_stats_t  account[NGX_ATP_STATS_RESOURCES];
} ngx_atp_gauges_t;


extern ngx_atp_stats_t   *ngx_atp_stats;
extern ngx_atp_gauges_t  *ngx_atp_gauges;     /* this worker's */

extern const ngx_msec_t   ngx_atp_stats_bounds[NGX_ATP_STATS_BOUNDS];
extern const char *const  ngx_atp_stats_outcomes[NGX_ATP_STATS_OUTCOMES];


/* the zone's "init" is the caller's, and begins with ngx_atp_stats_attach() */
ngx_shm_zone_t *ngx_atp_stats_zone(ngx_conf_t *cf);
ngx_int_t ngx_atp_stats_attach(ngx_shm_zone_t *zone);

/*
 * Called in the master.  A name keeps its counters until new names need the
 * room, so look up every name without "add" first, and then add the new ones.
 * NULL if the name has no counters.
 */
ngx_atp_model_stats_t *ngx_atp_stats_model(ngx_shm_zone_t *zone,
    const ngx_str_t *name, ngx_flag_t add);
ngx_atp_source_stats_t *ngx_atp_stats_source(ngx_shm_zone_t *zone,
    const ngx_str_t *name, ngx_flag_t add);

void ngx_atp_stats_init_worker(ngx_shm_zone_t *zone);

/* over the workers that are alive, those of earlier configurations too */
void ngx_atp_stats_sum_gauges(ngx_atp_gauges_t *sum);

void ngx_atp_stats_observe(ngx_atp_histogram_t *histogram, int64_t time);


#define ngx_atp_stats_add(counter, n)                                         \
    (void) ngx_atomic_fetch_add(&(counter), n)

#define ngx_atp_stats_tally(tally, has_failed)                                \
    ngx_atp_stats_add(*((has_failed) ? &(tally).failed : &(tally).ok), 1)


#endif /* _NGX_ATP_STATS_H_INCLUDED_ */
