
/*
 * libcurl's multi interface on nginx's events, with the guard that keeps
 * libcurl from sending a request twice.
 *
 * The caller owns a job and its easy handle, and removes the job before it
 * frees either.  The job's handler fires from the event loop, outside
 * libcurl, and must remove the job.
 */


#ifndef _NGX_ATP_CURL_H_INCLUDED_
#define _NGX_ATP_CURL_H_INCLUDED_


#include <ngx_config.h>
#include <ngx_core.h>
#include <ngx_event.h>

#include <curl/curl.h>


typedef struct ngx_atp_curl_shard_s  ngx_atp_curl_shard_t;
typedef struct ngx_atp_curl_job_s    ngx_atp_curl_job_t;


/* why a job has ended unsent, and is to be added again after a pause */

typedef enum {
    NGX_ATP_CURL_UNHINDERED = 0,
    NGX_ATP_CURL_NO_SLOT,               /* of worker_connections */
    NGX_ATP_CURL_NO_DESCRIPTOR,
    NGX_ATP_CURL_LOOKING_UP             /* other jobs look the name up */
} ngx_atp_curl_obstacle_e;


struct ngx_atp_curl_job_s {
    CURL                  *easy;
    void                 (*handler)(ngx_atp_curl_job_t *job, CURLcode code);

    /* fires inside libcurl, just before the request goes out */
    void                 (*on_send)(ngx_atp_curl_job_t *job);

    /* why this worker, and not the peer, ended the job; or NULL */
    const char            *local_fault;

    ngx_atp_curl_obstacle_e  obstacle;

    ngx_atp_curl_shard_t  *shard;
    ngx_connection_t      *socket;      /* its latest, which may be gone */
    ngx_queue_t            queue;
    ngx_event_t            nudge;

    unsigned               only_connects:1;
    unsigned               looking_up:1;
    unsigned               sent:1;      /* the peer may have the request */
    unsigned               opened:1;    /* it made a connection of its own */
    unsigned               resend:1;    /* libcurl tried to send it again */
};


ngx_int_t ngx_atp_curl_init(ngx_cycle_t *cycle);

/* calls "drop", which must remove the job, for each that is left */
void ngx_atp_curl_exit(void (*drop)(ngx_atp_curl_job_t *job));

/* connections are shared only between jobs with the same "destination" */
ngx_int_t ngx_atp_curl_add(ngx_atp_curl_job_t *job, const void *destination);

/* later jobs get none of the connections and addresses that this one knows */
void ngx_atp_curl_distrust(ngx_atp_curl_job_t *job);

void ngx_atp_curl_remove(ngx_atp_curl_job_t *job);

/* at worker_shutdown_timeout: fails every job from now on, and returns why */
const char *ngx_atp_curl_shut_down(void);


#endif /* _NGX_ATP_CURL_H_INCLUDED_ */
