
#include <ngx_config.h>
#include <ngx_core.h>
#include <ngx_event.h>

#include <dlfcn.h>
#include <openssl/err.h>

#include "net/http/ngx_atp_curl.h"
#include "net/http/ngx_atp_socket.h"
#include "net/ngx_atp_event.h"


/*
 * To start or finish a job, libcurl 7.88 walks all connections of its handle.
 * The limit can go when scripts/bench is as fast without it.
 */
#define NGX_ATP_CURL_SHARD_JOBS  128

/* at once in a shard: each takes a thread and three descriptors */
#define NGX_ATP_CURL_MAX_LOOKUPS  4

#define NGX_ATP_CURL_STALLS      (LIBCURL_VERSION_NUM < 0x080500)
#define NGX_ATP_CURL_NUDGE_TIME  100


/*
 * One multi handle, and so one cache of connections and addresses.  It takes
 * jobs until it is retired, and goes once it has had none for a while.
 */

struct ngx_atp_curl_shard_s {
    CURLM        *multi;
    const void   *destination;
    ngx_queue_t   queue;

    ngx_queue_t   jobs;
    ngx_queue_t   faulty;       /* jobs with a local fault, about to end */
    ngx_uint_t    njobs;
    ngx_uint_t    nlookups;
    ngx_queue_t   sockets;      /* of ngx_connection_t */

    ngx_event_t   timer;        /* the one that libcurl asks for */
    ngx_event_t   reaper;
    ngx_msec_t    created;
    ngx_flag_t    retired;
    ngx_flag_t    keeps_idle;   /* the connection of a job that has ended */
};


static void ngx_atp_curl_pin_library(void);
static ngx_atp_curl_shard_t *ngx_atp_curl_find_shard(const void *destination);
static ngx_atp_curl_shard_t *ngx_atp_curl_create_shard(const void *destination);
static void ngx_atp_curl_retire_shard(ngx_atp_curl_shard_t *shard);
static void ngx_atp_curl_limit_idle(ngx_atp_curl_shard_t *shard);
static void ngx_atp_curl_schedule_reaper(ngx_atp_curl_shard_t *shard);
static void ngx_atp_curl_reaper_handler(ngx_event_t *ev);
static void ngx_atp_curl_destroy_shard(ngx_atp_curl_shard_t *shard);
static void ngx_atp_curl_fault(ngx_atp_curl_job_t *job, const char *fault);
static void ngx_atp_curl_run(ngx_atp_curl_shard_t *shard, curl_socket_t s,
    int events);
static void ngx_atp_curl_end(ngx_atp_curl_job_t *job, CURLcode code);
static void ngx_atp_curl_timer_handler(ngx_event_t *ev);
static void ngx_atp_curl_socket_handler(ngx_event_t *ev);
static void ngx_atp_curl_nudge_handler(ngx_event_t *ev);
static int ngx_atp_curl_on_timer(CURLM *multi, long timeout, void *data);
static int ngx_atp_curl_on_socket(CURL *easy, curl_socket_t s, int what,
    void *data, void *slot);
static int ngx_atp_curl_on_lookup(void *resolver, void *reserved, void *data);
static void ngx_atp_curl_end_lookup(ngx_atp_curl_job_t *job);
static int ngx_atp_curl_on_close(void *data, curl_socket_t s);
static int ngx_atp_curl_on_open(void *data, curl_socket_t s,
    curlsocktype purpose);
static int ngx_atp_curl_on_request(void *data, char *remote, char *local,
    int remote_port, int local_port);
static ngx_connection_t *ngx_atp_curl_take_slot(ngx_atp_curl_shard_t *shard,
    curl_socket_t s);
static ngx_atp_curl_job_t *ngx_atp_curl_job(CURL *easy);


static const char  ngx_atp_curl_no_slot[] = "worker_connections are not enough";
static const char  ngx_atp_curl_late[] = "worker_shutdown_timeout has passed";

static ngx_queue_t  ngx_atp_curl_shards = {
    &ngx_atp_curl_shards, &ngx_atp_curl_shards
};

static ngx_flag_t   ngx_atp_curl_closing;


#define ngx_atp_curl_first_job(jobs)                                          \
    ngx_queue_data(ngx_queue_head(jobs), ngx_atp_curl_job_t, queue)


ngx_int_t
ngx_atp_curl_init(ngx_cycle_t *cycle)
{
    CURLcode  code;

    /*
     * There is no curl_global_cleanup(): OpenSSL is shared with nginx, and
     * a name lookup may still be running at exit.
     */

    code = curl_global_init(CURL_GLOBAL_DEFAULT);

    if (code != CURLE_OK) {
        ngx_log_error(NGX_LOG_EMERG, cycle->log, 0,
                      "curl_global_init() failed: %s",
                      curl_easy_strerror(code));
        return NGX_ERROR;
    }

    ngx_atp_curl_pin_library();

    return NGX_OK;
}


/*
 * An exiting worker unloads its modules, and libcurl with them.  The thread
 * of an abandoned lookup would then return into unmapped code.
 * This can go when libcurl looks names up without threads.
 */

static void
ngx_atp_curl_pin_library(void)
{
    Dl_info  library;

    if (dladdr(curl_easy_strerror(CURLE_OK), &library)) {
        (void) dlopen(library.dli_fname, RTLD_NOW|RTLD_NOLOAD|RTLD_NODELETE);
    }
}


void
ngx_atp_curl_exit(void (*drop)(ngx_atp_curl_job_t *job))
{
    ngx_atp_curl_shard_t  *shard;

    while (!ngx_queue_empty(&ngx_atp_curl_shards)) {
        shard = ngx_queue_data(ngx_queue_head(&ngx_atp_curl_shards),
                               ngx_atp_curl_shard_t, queue);

        while (shard->njobs) {
            if (ngx_queue_empty(&shard->jobs)) {
                drop(ngx_atp_curl_first_job(&shard->faulty));

            } else {
                drop(ngx_atp_curl_first_job(&shard->jobs));
            }
        }

        ngx_atp_curl_destroy_shard(shard);
    }
}


ngx_int_t
ngx_atp_curl_add(ngx_atp_curl_job_t *job, const void *destination)
{
    CURL                  *easy;
    ngx_atp_curl_shard_t  *shard;

    easy = job->easy;

    job->obstacle = NGX_ATP_CURL_UNHINDERED;
    job->local_fault = NULL;
    job->socket = NULL;
    job->opened = 0;

    /*
     * Without QUICK_EXIT, libcurl 7.88 waits for a lookup that is given up.
     * It can go when removing a handle never blocks.
     */

    if (curl_easy_setopt(easy, CURLOPT_PRIVATE, job)
        || curl_easy_setopt(easy, CURLOPT_NOSIGNAL, 1L)
        || curl_easy_setopt(easy, CURLOPT_QUICK_EXIT, 1L)
        || curl_easy_setopt(easy, CURLOPT_SOCKOPTFUNCTION, ngx_atp_curl_on_open)
        || curl_easy_setopt(easy, CURLOPT_SOCKOPTDATA, job)
        || curl_easy_setopt(easy, CURLOPT_CLOSESOCKETFUNCTION,
                            ngx_atp_curl_on_close)
        || curl_easy_setopt(easy, CURLOPT_RESOLVER_START_FUNCTION,
                            ngx_atp_curl_on_lookup)
        || curl_easy_setopt(easy, CURLOPT_RESOLVER_START_DATA, job)
        || curl_easy_setopt(easy, CURLOPT_PREREQFUNCTION,
                            ngx_atp_curl_on_request)
        || curl_easy_setopt(easy, CURLOPT_PREREQDATA, job)

        /*
         * libcurl 7.88 rounds the age down to seconds and allows an equal one.
         * The second less can go when it compares milliseconds.
         */
        || curl_easy_setopt(easy, CURLOPT_MAXAGE_CONN,
                            NGX_ATP_SOCKET_IDLE_TIME / 1000 - 1L))
    {
        return NGX_ERROR;
    }

    shard = ngx_atp_curl_find_shard(destination);
    if (shard == NULL) {
        return NGX_ERROR;
    }

    ngx_atp_event_init(&job->nudge, ngx_atp_curl_nudge_handler, job);

    job->shard = shard;
    shard->njobs++;
    ngx_atp_socket_count_idle(-1);
    ngx_queue_insert_tail(&shard->jobs, &job->queue);

    ngx_atp_event_cancel(&shard->reaper);

    if (ngx_atp_curl_closing) {
        ngx_atp_curl_fault(job, ngx_atp_curl_late);
        return NGX_OK;
    }

    if (!ngx_atp_socket_slot_available()) {
        ngx_atp_curl_fault(job, ngx_atp_curl_no_slot);
        return NGX_OK;
    }

    if (curl_multi_add_handle(shard->multi, easy) != CURLM_OK) {
        ngx_atp_curl_remove(job);
        return NGX_ERROR;
    }

    return NGX_OK;
}


void
ngx_atp_curl_distrust(ngx_atp_curl_job_t *job)
{
    if (job->shard) {
        ngx_atp_curl_retire_shard(job->shard);
    }
}


void
ngx_atp_curl_remove(ngx_atp_curl_job_t *job)
{
    ngx_atp_curl_shard_t  *shard;

    shard = job->shard;

    if (shard == NULL) {
        return;
    }

    (void) curl_multi_remove_handle(shard->multi, job->easy);
    ERR_clear_error();

    ngx_atp_event_cancel(&job->nudge);

    ngx_atp_curl_end_lookup(job);

    ngx_queue_remove(&job->queue);
    job->shard = NULL;

    ngx_atp_socket_count_idle(1);

    if (--shard->njobs == 0) {
        ngx_atp_curl_schedule_reaper(shard);
    }
}


/* the oldest shard with room, so that a light load reuses its connections */

static ngx_atp_curl_shard_t *
ngx_atp_curl_find_shard(const void *destination)
{
    ngx_queue_t           *q;
    ngx_atp_curl_shard_t  *shard;

    for (q = ngx_queue_head(&ngx_atp_curl_shards);
         q != ngx_queue_sentinel(&ngx_atp_curl_shards);
         q = ngx_queue_next(q))
    {
        shard = ngx_queue_data(q, ngx_atp_curl_shard_t, queue);

        if (shard->destination != destination || shard->retired) {
            continue;
        }

        if (ngx_current_msec - shard->created > NGX_ATP_SOCKET_MAX_AGE) {
            ngx_atp_curl_retire_shard(shard);

        } else if (shard->njobs < NGX_ATP_CURL_SHARD_JOBS) {
            return shard;
        }
    }

    return ngx_atp_curl_create_shard(destination);
}


static ngx_atp_curl_shard_t *
ngx_atp_curl_create_shard(const void *destination)
{
    CURLM                 *multi;
    ngx_atp_curl_shard_t  *shard;

    shard = ngx_calloc(sizeof(ngx_atp_curl_shard_t), ngx_cycle->log);
    if (shard == NULL) {
        return NULL;
    }

    multi = curl_multi_init();

    if (multi == NULL
        || curl_multi_setopt(multi, CURLMOPT_SOCKETFUNCTION,
                             ngx_atp_curl_on_socket)
        || curl_multi_setopt(multi, CURLMOPT_SOCKETDATA, shard)
        || curl_multi_setopt(multi, CURLMOPT_TIMERFUNCTION,
                             ngx_atp_curl_on_timer)
        || curl_multi_setopt(multi, CURLMOPT_TIMERDATA, shard)
        || curl_multi_setopt(multi, CURLMOPT_MAXCONNECTS,
                             (long) NGX_ATP_CURL_SHARD_JOBS))
    {
        (void) curl_multi_cleanup(multi);
        ngx_free(shard);
        return NULL;
    }

    shard->multi = multi;
    shard->destination = destination;
    shard->created = ngx_current_msec;
    shard->keeps_idle = 1;

    ngx_queue_init(&shard->jobs);
    ngx_queue_init(&shard->faulty);
    ngx_queue_init(&shard->sockets);

    ngx_atp_event_init(&shard->timer, ngx_atp_curl_timer_handler, shard);
    ngx_atp_event_init(&shard->reaper, ngx_atp_curl_reaper_handler, shard);

    ngx_queue_insert_tail(&ngx_atp_curl_shards, &shard->queue);

    return shard;
}


static void
ngx_atp_curl_retire_shard(ngx_atp_curl_shard_t *shard)
{
    shard->retired = 1;

    if (shard->njobs == 0) {
        ngx_atp_curl_schedule_reaper(shard);
    }
}


static void
ngx_atp_curl_limit_idle(ngx_atp_curl_shard_t *shard)
{
    long        most;
    ngx_flag_t  keep;

    keep = !shard->retired && ngx_atp_socket_may_idle();

    if (keep == shard->keeps_idle) {
        return;
    }

    shard->keeps_idle = keep;

    /* with a limit of 1, each job that ends closes a connection */

    most = keep ? NGX_ATP_CURL_SHARD_JOBS : 1;

    (void) curl_multi_setopt(shard->multi, CURLMOPT_MAXCONNECTS, most);
}


static void
ngx_atp_curl_schedule_reaper(ngx_atp_curl_shard_t *shard)
{
    ngx_msec_t  delay;

    delay = shard->retired ? 1 : NGX_ATP_SOCKET_IDLE_TIME;

    ngx_atp_event_schedule(&shard->reaper, delay);
}


static void
ngx_atp_curl_reaper_handler(ngx_event_t *ev)
{
    ngx_atp_curl_destroy_shard(ev->data);
}


static void
ngx_atp_curl_destroy_shard(ngx_atp_curl_shard_t *shard)
{
    (void) curl_multi_cleanup(shard->multi);
    ERR_clear_error();

    while (!ngx_queue_empty(&shard->sockets)) {
        ngx_atp_socket_detach(ngx_queue_data(ngx_queue_head(&shard->sockets),
                                             ngx_connection_t, queue));
    }

    ngx_atp_event_cancel(&shard->timer);
    ngx_atp_event_cancel(&shard->reaper);

    ngx_queue_remove(&shard->queue);
    ngx_free(shard);
}


/* may be called inside libcurl, where a job cannot be removed */

static void
ngx_atp_curl_fault(ngx_atp_curl_job_t *job, const char *fault)
{
    ngx_atp_curl_shard_t  *shard;

    shard = job->shard;
    job->local_fault = fault;

    ngx_queue_remove(&job->queue);
    ngx_queue_insert_tail(&shard->faulty, &job->queue);

    ngx_post_event(&shard->timer, &ngx_posted_next_events);
}


const char *
ngx_atp_curl_shut_down(void)
{
    ngx_queue_t           *q;
    ngx_atp_curl_shard_t  *shard;

    ngx_atp_curl_closing = 1;

    for (q = ngx_queue_head(&ngx_atp_curl_shards);
         q != ngx_queue_sentinel(&ngx_atp_curl_shards);
         q = ngx_queue_next(q))
    {
        shard = ngx_queue_data(q, ngx_atp_curl_shard_t, queue);

        while (!ngx_queue_empty(&shard->jobs)) {
            ngx_atp_curl_fault(ngx_atp_curl_first_job(&shard->jobs),
                               ngx_atp_curl_late);
        }
    }

    return ngx_atp_curl_late;
}


static void
ngx_atp_curl_run(ngx_atp_curl_shard_t *shard, curl_socket_t s, int events)
{
    int         n;
    CURLMsg    *msg;
    CURLMcode   code;

    ngx_atp_curl_limit_idle(shard);

    code = curl_multi_socket_action(shard->multi, s, events, &n);

    if (code != CURLM_OK) {
        ngx_log_error(NGX_LOG_ALERT, ngx_cycle->log, 0,
                      "curl_multi_socket_action() failed: %s",
                      curl_multi_strerror(code));
    }

    /*
     * nginx raises an alert over any error left in OpenSSL's queue.
     * This can go, here and above, when libcurl leaves the queue empty.
     */

    if (ERR_peek_error()) {
        ERR_clear_error();
    }

    while ((msg = curl_multi_info_read(shard->multi, &n))) {
        ngx_atp_curl_end(ngx_atp_curl_job(msg->easy_handle), msg->data.result);
    }
}


/*
 * libcurl reports a lack of descriptors as if the peer were at fault.
 * Our own look at them can go when it has a code for that.
 */

static void
ngx_atp_curl_end(ngx_atp_curl_job_t *job, CURLcode code)
{
    if (!job->sent && job->local_fault == ngx_atp_curl_no_slot) {
        job->obstacle = NGX_ATP_CURL_NO_SLOT;

    } else if (!job->sent && job->local_fault == NULL && code != CURLE_OK
               && !ngx_atp_socket_descriptors_available())
    {
        job->obstacle = NGX_ATP_CURL_NO_DESCRIPTOR;
    }

    job->handler(job, code);
}


static void
ngx_atp_curl_timer_handler(ngx_event_t *ev)
{
    ngx_uint_t             n;
    ngx_atp_curl_shard_t  *shard;

    shard = ev->data;

    /* counted, because a handler may add another job that is faulty at once */

    for (n = shard->njobs; n && !ngx_queue_empty(&shard->faulty); n--) {
        ngx_atp_curl_end(ngx_atp_curl_first_job(&shard->faulty),
                         CURLE_ABORTED_BY_CALLBACK);
    }

    ngx_atp_curl_run(shard, CURL_SOCKET_TIMEOUT, 0);
}


static void
ngx_atp_curl_socket_handler(ngx_event_t *ev)
{
    ngx_connection_t  *c;

    c = ev->data;

    if (c->close && !ngx_atp_curl_closing) {
        (void) ngx_atp_curl_shut_down();
        return;
    }

    ngx_atp_curl_run(c->data, c->fd,
                     ev->write ? CURL_CSELECT_OUT : CURL_CSELECT_IN);
}


/*
 * When one address of a host fails, libcurl 7.88 prepares for the next but
 * sets nothing that would wake it to connect.  A pause and its end do.  This
 * can go with the support for versions that have NGX_ATP_CURL_STALLS.
 */

static void
ngx_atp_curl_nudge_handler(ngx_event_t *ev)
{
    ngx_atp_curl_job_t  *job;

    job = ev->data;

    (void) curl_easy_pause(job->easy, CURLPAUSE_SEND);
    (void) curl_easy_pause(job->easy, CURLPAUSE_CONT);

    ngx_add_timer(ev, NGX_ATP_CURL_NUDGE_TIME);
}


static int
ngx_atp_curl_on_timer(CURLM *multi, long timeout, void *data)
{
    ngx_atp_curl_shard_t  *shard = data;

    /* nginx would not move a timer by less than 300 ms */

    if (shard->timer.timer_set) {
        ngx_del_timer(&shard->timer);
    }

    if (timeout > 0) {
        ngx_add_timer(&shard->timer, (ngx_msec_t) timeout);

    } else if (timeout == 0) {

        /* in the next pass, so that a job with more to do lets others in */

        ngx_post_event(&shard->timer, &ngx_posted_next_events);
    }

    return 0;
}


/*
 * Always returns 0: libcurl 7.88 crashes after a failure here.
 * The list of faulty jobs can go when -1 ends only the one job.
 */

static int
ngx_atp_curl_on_socket(CURL *easy, curl_socket_t s, int what, void *data,
    void *slot)
{
    const char          *fault;
    ngx_connection_t    *c;
    ngx_atp_curl_job_t  *job;

    c = slot;

    if (what == CURL_POLL_REMOVE) {
        if (c) {
            ngx_atp_socket_detach(c);
        }

        return 0;
    }

    if (c == NULL) {
        c = ngx_atp_curl_take_slot(data, s);
    }

    job = ngx_atp_curl_job(easy);

    if (c == NULL) {
        fault = ngx_atp_curl_no_slot;

    } else if (ngx_atp_socket_watch(c, what) != NGX_OK) {
        fault = "the connection cannot be polled";

    } else {
        fault = NULL;
    }

    if (job == NULL) {
        return 0;
    }

    if (fault) {
        ngx_atp_curl_fault(job, fault);

    } else {
        job->socket = c;
    }

    return 0;
}


/*
 * libcurl shares no lookup under way, but a later job finds its result.
 * The limit can go when jobs for one name wait for one lookup.
 */

static int
ngx_atp_curl_on_lookup(void *resolver, void *reserved, void *data)
{
    ngx_atp_curl_job_t  *job = data;

    if (job->looking_up || job->sent) {
        return 0;
    }

    if (job->shard->nlookups == NGX_ATP_CURL_MAX_LOOKUPS) {
        job->obstacle = NGX_ATP_CURL_LOOKING_UP;
        return 1;
    }

    job->looking_up = 1;
    job->shard->nlookups++;

    return 0;
}


static void
ngx_atp_curl_end_lookup(ngx_atp_curl_job_t *job)
{
    if (job->looking_up) {
        job->looking_up = 0;
        job->shard->nlookups--;
    }
}


static int
ngx_atp_curl_on_close(void *data, curl_socket_t s)
{
    ngx_atp_socket_count_idle(-1);

    return ngx_close_socket(s);
}


static int
ngx_atp_curl_on_open(void *data, curl_socket_t s, curlsocktype purpose)
{
    ngx_atp_curl_job_t  *job = data;

    ngx_atp_socket_count_idle(1);
    ngx_atp_curl_end_lookup(job);

    if (job->sent) {
        job->resend = 1;
        return CURL_SOCKOPT_ERROR;
    }

    job->opened = 1;

    if (NGX_ATP_CURL_STALLS) {
        ngx_add_timer(&job->nudge, NGX_ATP_CURL_NUDGE_TIME);
    }

    return CURL_SOCKOPT_OK;
}


/*
 * libcurl starts a request over when a reused connection dies or a stream is
 * refused, and has no option against it.  Every sending passes here first.
 * The guard can go when it has such an option.
 */

static int
ngx_atp_curl_on_request(void *data, char *remote, char *local, int remote_port,
    int local_port)
{
    ngx_atp_curl_job_t  *job = data;

    if (job->sent) {
        job->resend = 1;
        return CURL_PREREQFUNC_ABORT;
    }

    /* without a slot the answer could not be read, so nothing is sent */

    if (job->socket == NULL && !ngx_atp_socket_slot_available()) {
        job->local_fault = ngx_atp_curl_no_slot;
    }

    if (job->local_fault) {
        return CURL_PREREQFUNC_ABORT;
    }

    ngx_atp_event_cancel(&job->nudge);

    if (!job->only_connects) {
        job->sent = 1;
        job->on_send(job);
    }

    return CURL_PREREQFUNC_OK;
}


static ngx_connection_t *
ngx_atp_curl_take_slot(ngx_atp_curl_shard_t *shard, curl_socket_t s)
{
    ngx_connection_t  *c;

    c = ngx_atp_socket_attach(s, ngx_atp_curl_socket_handler, shard);
    if (c == NULL) {
        return NULL;
    }

    if (curl_multi_assign(shard->multi, s, c) != CURLM_OK) {
        ngx_close_connection(c);
        return NULL;
    }

    /* nginx uses this link only for connections that are marked reusable */
    ngx_queue_insert_tail(&shard->sockets, &c->queue);

    return c;
}


/* NULL for the handles that libcurl makes for itself */

static ngx_atp_curl_job_t *
ngx_atp_curl_job(CURL *easy)
{
    char  *job;

    if (curl_easy_getinfo(easy, CURLINFO_PRIVATE, &job) != CURLE_OK) {
        return NULL;
    }

    return (ngx_atp_curl_job_t *) job;
}
