
#include <ngx_config.h>
#include <ngx_core.h>
#include <ngx_event.h>

#include <dlfcn.h>
#include <poll.h>
#include <openssl/err.h>

#include "net/http/ngx_atp_curl.h"
#include "net/ngx_atp_event.h"


/* to start or finish a job, libcurl walks all connections of its handle */
#define NGX_ATP_CURL_SHARD_JOBS  128

/* a busy connection would otherwise never notice that DNS has changed */
#define NGX_ATP_CURL_SHARD_TIME  30000

/* uvicorn, Node.js and llama.cpp close an idle connection after 5 seconds */
#define NGX_ATP_CURL_IDLE_TIME   4000

/* reads of one resting socket in a tick; if it has more, epoll takes over */
#define NGX_ATP_CURL_MAX_READS   8
#define NGX_ATP_CURL_POLL_SIZE   64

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
    ngx_queue_t   sockets;      /* of ngx_connection_t */

    ngx_event_t   timer;        /* the one that libcurl asks for */
    ngx_event_t   reaper;
    ngx_msec_t    created;
    ngx_flag_t    retired;
};


static void ngx_atp_curl_pin_library(void);
static ngx_atp_curl_shard_t *ngx_atp_curl_find_shard(const void *destination);
static ngx_atp_curl_shard_t *ngx_atp_curl_create_shard(const void *destination);
static void ngx_atp_curl_retire_shard(ngx_atp_curl_shard_t *shard);
static void ngx_atp_curl_schedule_reaper(ngx_atp_curl_shard_t *shard);
static void ngx_atp_curl_reaper_handler(ngx_event_t *ev);
static void ngx_atp_curl_destroy_shard(ngx_atp_curl_shard_t *shard);
static void ngx_atp_curl_read_all(ngx_event_t **events, ngx_uint_t n);
static void ngx_atp_curl_fault(ngx_atp_curl_job_t *job, const char *fault);
static void ngx_atp_curl_shut_down(void);
static void ngx_atp_curl_run(ngx_atp_curl_shard_t *shard, curl_socket_t s,
    int events);
static void ngx_atp_curl_timer_handler(ngx_event_t *ev);
static void ngx_atp_curl_socket_handler(ngx_event_t *ev);
static void ngx_atp_curl_nudge_handler(ngx_event_t *ev);
static int ngx_atp_curl_on_timer(CURLM *multi, long timeout, void *data);
static int ngx_atp_curl_on_socket(CURL *easy, curl_socket_t s, int what,
    void *data, void *slot);
static int ngx_atp_curl_on_open(void *data, curl_socket_t s,
    curlsocktype purpose);
static int ngx_atp_curl_on_request(void *data, char *remote, char *local,
    int remote_port, int local_port);
static ngx_connection_t *ngx_atp_curl_take_slot(ngx_atp_curl_shard_t *shard,
    curl_socket_t s);
static void ngx_atp_curl_free_slot(ngx_connection_t *c);
static ngx_flag_t ngx_atp_curl_slot_available(void);
static ngx_int_t ngx_atp_curl_watch(ngx_connection_t *c, int what);
static ngx_int_t ngx_atp_curl_set_event(ngx_event_t *ev, ngx_int_t event,
    ngx_flag_t wanted);
static ngx_atp_curl_job_t *ngx_atp_curl_job(CURL *easy);


static const char  ngx_atp_curl_no_slot[] = "worker_connections are not enough";
static const char  ngx_atp_curl_late[] = "worker_shutdown_timeout has passed";

static ngx_queue_t  ngx_atp_curl_shards = {
    &ngx_atp_curl_shards, &ngx_atp_curl_shards
};

/* the read events of resting sockets: out of epoll, and polled on each tick */
static ngx_queue_t  ngx_atp_curl_resting = {
    &ngx_atp_curl_resting, &ngx_atp_curl_resting
};

static ngx_flag_t   ngx_atp_curl_closing;


#define ngx_atp_curl_rests(ev)                                                \
    ((ev)->posted && !(ev)->active                                            \
     && (ev)->handler == ngx_atp_curl_socket_handler)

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

    /* without QUICK_EXIT, libcurl waits for a lookup that is given up */

    if (curl_easy_setopt(easy, CURLOPT_PRIVATE, job)
        || curl_easy_setopt(easy, CURLOPT_NOSIGNAL, 1L)
        || curl_easy_setopt(easy, CURLOPT_QUICK_EXIT, 1L)
        || curl_easy_setopt(easy, CURLOPT_SOCKOPTFUNCTION, ngx_atp_curl_on_open)
        || curl_easy_setopt(easy, CURLOPT_SOCKOPTDATA, job)
        || curl_easy_setopt(easy, CURLOPT_PREREQFUNCTION,
                            ngx_atp_curl_on_request)
        || curl_easy_setopt(easy, CURLOPT_PREREQDATA, job)

        /* libcurl rounds the age down to seconds and allows an equal one */
        || curl_easy_setopt(easy, CURLOPT_MAXAGE_CONN,
                            NGX_ATP_CURL_IDLE_TIME / 1000 - 1L))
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
    ngx_queue_insert_tail(&shard->jobs, &job->queue);

    ngx_atp_event_cancel(&shard->reaper);

    if (ngx_atp_curl_closing) {
        ngx_atp_curl_fault(job, ngx_atp_curl_late);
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

    ngx_queue_remove(&job->queue);
    job->shard = NULL;

    if (--shard->njobs == 0) {
        ngx_atp_curl_schedule_reaper(shard);
    }
}


void
ngx_atp_curl_rest(ngx_atp_curl_job_t *job)
{
    long               version;
    struct pollfd      unread;
    ngx_connection_t  *c;

    c = job->socket;

    /* libcurl does not always say whose socket it has closed */

    if (c == NULL || c->data != job->shard || !c->read->active
        || c->read->posted)
    {
        return;
    }

    unread.fd = c->fd;
    unread.events = POLLIN;

    /* an HTTP/2 connection may not rest, since other jobs share it */

    if (curl_easy_getinfo(job->easy, CURLINFO_HTTP_VERSION, &version)
        == CURLE_OK
        && version <= CURL_HTTP_VERSION_1_1
        && poll(&unread, 1, 0) == 0
        && ngx_del_event(c->read, NGX_READ_EVENT, 0) == NGX_OK)
    {
        ngx_post_event(c->read, &ngx_atp_curl_resting);
    }
}


ngx_flag_t
ngx_atp_curl_read_resting(void)
{
    ngx_uint_t    n;
    ngx_queue_t   due;
    ngx_event_t  *events[NGX_ATP_CURL_POLL_SIZE];

    if (ngx_queue_empty(&ngx_atp_curl_resting)) {
        return 0;
    }

    ngx_queue_init(&due);
    ngx_queue_add(&due, &ngx_atp_curl_resting);
    ngx_queue_init(&ngx_atp_curl_resting);

    while (!ngx_queue_empty(&due)) {

        for (n = 0; n < NGX_ATP_CURL_POLL_SIZE && !ngx_queue_empty(&due); n++) {
            events[n] = ngx_queue_data(ngx_queue_head(&due), ngx_event_t,
                                       queue);

            ngx_queue_remove(&events[n]->queue);
            ngx_queue_insert_tail(&ngx_atp_curl_resting, &events[n]->queue);
        }

        ngx_atp_curl_read_all(events, n);
    }

    return !ngx_queue_empty(&ngx_atp_curl_resting);
}


static void
ngx_atp_curl_read_all(ngx_event_t **events, ngx_uint_t n)
{
    ngx_uint_t      i, reads, kept;
    ngx_event_t    *ev;
    struct pollfd   sockets[NGX_ATP_CURL_POLL_SIZE];

    for (reads = 0; n; reads++, n = kept) {

        for (i = 0; i < n; i++) {
            sockets[i].fd = ((ngx_connection_t *) events[i]->data)->fd;
            sockets[i].events = POLLIN;
            sockets[i].revents = 0;
        }

        (void) poll(sockets, n, 0);

        for (i = 0, kept = 0; i < n; i++) {
            ev = events[i];

            /* a rest ends once libcurl wants anything else of the socket */

            if (!ngx_atp_curl_rests(ev)) {
                continue;
            }

            if (sockets[i].revents && reads < NGX_ATP_CURL_MAX_READS) {
                events[kept++] = ev;
                ev->handler(ev);
                continue;
            }

            /* it had a little, which is all read now: it goes on resting */

            if (sockets[i].revents == 0 && reads > 0) {
                continue;
            }

            /* it had nothing, or too much for one tick: back to epoll */

            if (ngx_add_event(ev, NGX_READ_EVENT, NGX_LEVEL_EVENT) == NGX_OK) {
                ngx_delete_posted_event(ev);
            }
        }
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

        if (ngx_current_msec - shard->created > NGX_ATP_CURL_SHARD_TIME) {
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

    /* from now on, each job that ends closes a connection */
    (void) curl_multi_setopt(shard->multi, CURLMOPT_MAXCONNECTS, 1L);

    if (shard->njobs == 0) {
        ngx_atp_curl_schedule_reaper(shard);
    }
}


static void
ngx_atp_curl_schedule_reaper(ngx_atp_curl_shard_t *shard)
{
    ngx_msec_t  delay;

    delay = shard->retired ? 1 : NGX_ATP_CURL_IDLE_TIME;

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
        ngx_atp_curl_free_slot(ngx_queue_data(ngx_queue_head(&shard->sockets),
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


static void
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
}


static void
ngx_atp_curl_run(ngx_atp_curl_shard_t *shard, curl_socket_t s, int events)
{
    int                  n;
    CURLMsg             *msg;
    CURLMcode            code;
    ngx_atp_curl_job_t  *job;

    code = curl_multi_socket_action(shard->multi, s, events, &n);

    if (code != CURLM_OK) {
        ngx_log_error(NGX_LOG_ALERT, ngx_cycle->log, 0,
                      "curl_multi_socket_action() failed: %s",
                      curl_multi_strerror(code));
    }

    /* nginx raises an alert over any error left in OpenSSL's queue */

    if (ERR_peek_error()) {
        ERR_clear_error();
    }

    while ((msg = curl_multi_info_read(shard->multi, &n))) {
        job = ngx_atp_curl_job(msg->easy_handle);
        job->handler(job, msg->data.result);
    }
}


static void
ngx_atp_curl_timer_handler(ngx_event_t *ev)
{
    ngx_uint_t             n;
    ngx_atp_curl_job_t    *job;
    ngx_atp_curl_shard_t  *shard;

    shard = ev->data;

    /* counted, because a handler may add another job that is faulty at once */

    for (n = shard->njobs; n && !ngx_queue_empty(&shard->faulty); n--) {
        job = ngx_atp_curl_first_job(&shard->faulty);
        job->handler(job, CURLE_ABORTED_BY_CALLBACK);
    }

    ngx_atp_curl_run(shard, CURL_SOCKET_TIMEOUT, 0);
}


static void
ngx_atp_curl_socket_handler(ngx_event_t *ev)
{
    ngx_connection_t  *c;

    c = ev->data;

    if (c->close && !ngx_atp_curl_closing) {
        ngx_atp_curl_shut_down();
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


/* always returns 0: libcurl 7.88 crashes after a failure here */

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
            ngx_atp_curl_free_slot(c);
        }

        return 0;
    }

    if (c == NULL) {
        c = ngx_atp_curl_take_slot(data, s);
    }

    job = ngx_atp_curl_job(easy);

    if (c == NULL) {
        fault = ngx_atp_curl_no_slot;

    } else if (ngx_atp_curl_watch(c, what) != NGX_OK) {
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


static int
ngx_atp_curl_on_open(void *data, curl_socket_t s, curlsocktype purpose)
{
    ngx_atp_curl_job_t  *job = data;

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

    if (job->socket == NULL && !ngx_atp_curl_slot_available()) {
        job->local_fault = ngx_atp_curl_no_slot;
    }

    if (job->local_fault) {
        return CURL_PREREQFUNC_ABORT;
    }

    ngx_atp_event_cancel(&job->nudge);

    job->sent = 1;
    job->on_send(job);

    return CURL_PREREQFUNC_OK;
}


static ngx_connection_t *
ngx_atp_curl_take_slot(ngx_atp_curl_shard_t *shard, curl_socket_t s)
{
    ngx_connection_t  *c;

    if (!ngx_atp_curl_slot_available()) {
        return NULL;
    }

    c = ngx_get_connection(s, ngx_cycle->log);
    if (c == NULL) {
        return NULL;
    }

    /* the descriptor is libcurl's to close */
    c->shared = 1;
    c->data = shard;

    c->read->handler = ngx_atp_curl_socket_handler;
    c->read->log = c->log;
    c->write->handler = ngx_atp_curl_socket_handler;
    c->write->log = c->log;

    if (curl_multi_assign(shard->multi, s, c) != CURLM_OK) {
        ngx_close_connection(c);
        return NULL;
    }

    /* nginx uses this link only for connections that are marked reusable */
    ngx_queue_insert_tail(&shard->sockets, &c->queue);

    return c;
}


static void
ngx_atp_curl_free_slot(ngx_connection_t *c)
{
    static ngx_log_t  silent;

    /*
     * libcurl 7.88 closes a socket that is still connecting before it says
     * so, which makes epoll_ctl() fail and nginx log an alert.  This can go
     * with the support for that version.
     */

    c->read->log = &silent;
    c->write->log = &silent;

    (void) ngx_atp_curl_watch(c, CURL_POLL_NONE);

    c->read->log = c->log;
    c->write->log = c->log;

    ngx_queue_remove(&c->queue);
    ngx_close_connection(c);
}


static ngx_flag_t
ngx_atp_curl_slot_available(void)
{
    return ngx_cycle->free_connection_n || ngx_cycle->reusable_connections_n;
}


static ngx_int_t
ngx_atp_curl_watch(ngx_connection_t *c, int what)
{
    ngx_int_t  reading, writing;

    if (ngx_atp_curl_rests(c->read)) {
        ngx_delete_posted_event(c->read);
    }

    reading = ngx_atp_curl_set_event(c->read, NGX_READ_EVENT,
                                     what & CURL_POLL_IN);
    writing = ngx_atp_curl_set_event(c->write, NGX_WRITE_EVENT,
                                     what & CURL_POLL_OUT);

    return reading == NGX_OK ? writing : reading;
}


/* level-triggered, since libcurl does not promise to drain a socket */

static ngx_int_t
ngx_atp_curl_set_event(ngx_event_t *ev, ngx_int_t event, ngx_flag_t wanted)
{
    if (wanted && !ev->active) {
        return ngx_add_event(ev, event, NGX_LEVEL_EVENT);
    }

    if (!wanted && ev->active) {
        return ngx_del_event(ev, event, 0);
    }

    return NGX_OK;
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
