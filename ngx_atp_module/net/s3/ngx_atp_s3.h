
/*
 * Requests for whole objects of an S3 bucket.  Only a few run at once in a
 * worker, so that a slow store takes little from its account.
 *
 * The caller owns a request, zeroed at first, and releases it before its
 * memory goes.  The handler fires once for each start, from the event loop,
 * within the endpoint's read timeout, and may do anything.  Failures are
 * logged here.
 */


#ifndef _NGX_ATP_S3_H_INCLUDED_
#define _NGX_ATP_S3_H_INCLUDED_


#include "codec/ngx_atp_buf.h"
#include "net/credentials/ngx_atp_credentials.h"
#include "net/ngx_atp_account.h"
#include "net/ngx_atp_event.h"


typedef struct {
    ngx_atp_endpoint_t      endpoint;

    /* set by ngx_atp_s3_prepare() */
    ngx_str_t               path;           /* without a final slash */
} ngx_atp_bucket_t;


typedef enum {
    NGX_ATP_S3_GET = 0,
    NGX_ATP_S3_PUT,
    NGX_ATP_S3_DELETE                       /* succeeds if there is none */
} ngx_atp_s3_method_e;


typedef struct ngx_atp_s3_s  ngx_atp_s3_t;

struct ngx_atp_s3_s {
    ngx_atp_bucket_t       *bucket;
    ngx_atp_s3_method_e     method;
    ngx_str_t               name;           /* "/", and nothing to encode */
    ngx_str_t               body;           /* lasts until the handler fires */

    /* what a GET must give */
    size_t                  size;
    u_char                  digest[NGX_ATP_SHA256_LEN];

    ngx_str_t               user;           /* an id; empty for the module */

    void                  (*handler)(ngx_atp_s3_t *s3);
    void                   *data;

    /* what came of it; the content lasts until the next start or release */
    ngx_flag_t              failed;
    ngx_atp_buf_t           content;

    ngx_atp_http_t          http;
    ngx_atp_ticket_t        memory;
    ngx_event_t             deadline;
    ngx_queue_t             queue;
    ngx_uint_t              tries;
    ngx_msec_t              sent;
    ngx_flag_t              running;
};


/* once the endpoint is prepared; returns NGX_CONF_OK or a message */
char *ngx_atp_s3_prepare(ngx_atp_bucket_t *bucket);

void ngx_atp_s3_start(ngx_atp_s3_t *s3);

/* also stops a request that is under way */
void ngx_atp_s3_release(ngx_atp_s3_t *s3);


#endif /* _NGX_ATP_S3_H_INCLUDED_ */
