
#include "net/otlp/ngx_atp_otlp.h"
#include "codec/json/ngx_atp_json.h"
#include "net/ngx_atp_event.h"
#include "stats/ngx_atp_stats.h"


#define NGX_ATP_OTLP_MAX_BATCH    (2 * 1024 * 1024)
#define NGX_ATP_OTLP_MAX_REPLY    16384

/* a batch is sent after this time, or as soon as it has this size */
#define NGX_ATP_OTLP_DELAY        1000
#define NGX_ATP_OTLP_LARGE_BATCH  (256 * 1024)

#define NGX_ATP_OTLP_FIRST_PAUSE  1000
#define NGX_ATP_OTLP_MAX_PAUSE    30000

/* what the collector gets from a worker that wants to exit */
#define NGX_ATP_OTLP_LAST_TRY     1000

/* seconds between complaints in the error log */
#define NGX_ATP_OTLP_QUIET_TIME   60


typedef struct {
    ngx_pool_t            *pool;      /* NULL: there is no such batch */
    ngx_atp_buf_t          text;      /* the request's body, less its end */
    ngx_uint_t             spans;
} ngx_atp_otlp_batch_t;


typedef struct {
    ngx_atp_otlp_conf_t   *conf;

    ngx_atp_otlp_batch_t   filling;
    size_t                 span_start;

    ngx_atp_otlp_batch_t   sending;
    ngx_atp_http_t         http;      /* its pool is NULL between two tries */
    ngx_atp_buf_t          reply;
    ngx_msec_t             pause;     /* after the latest try, or 0 */

    /* for the next try, or the end of this one; an exiting worker waits */
    ngx_event_t            timer;

    time_t                 complained;
} ngx_atp_otlp_t;


static ngx_int_t ngx_atp_otlp_open_batch(ngx_atp_otlp_batch_t *batch);
static void ngx_atp_otlp_close_batch(ngx_atp_otlp_batch_t *batch,
    ngx_uint_t taken);
static void ngx_atp_otlp_schedule(void);
static void ngx_atp_otlp_timer(ngx_event_t *ev);
static ngx_int_t ngx_atp_otlp_send(void);
static ngx_int_t ngx_atp_otlp_on_data(ngx_atp_http_t *http, u_char *bytes,
    size_t len);
static void ngx_atp_otlp_on_done(ngx_atp_http_t *http);
static ngx_uint_t ngx_atp_otlp_rejected(void);
static void ngx_atp_otlp_settle(ngx_uint_t taken);
static void ngx_atp_otlp_retry(const ngx_str_t *retry_after);
static void ngx_atp_otlp_end_try(void);
static void ngx_atp_otlp_complain(ngx_uint_t status, const ngx_str_t *why);


static ngx_atp_otlp_t  ngx_atp_otlp;


void
ngx_atp_otlp_init_worker(ngx_atp_otlp_conf_t *conf)
{
    ngx_atp_otlp.conf = conf;

    ngx_atp_event_init(&ngx_atp_otlp.timer, ngx_atp_otlp_timer, NULL);

    ngx_atp_otlp.timer.cancelable = 0;
}


ngx_atp_buf_t *
ngx_atp_otlp_begin(void)
{
    ngx_atp_otlp_batch_t  *batch = &ngx_atp_otlp.filling;

    if (batch->pool == NULL && ngx_atp_otlp_open_batch(batch) != NGX_OK) {
        ngx_atp_stats_add(ngx_atp_stats->spans.failed, 1);
        return NULL;
    }

    ngx_atp_otlp.span_start = batch->text.str.len;

    ngx_atp_json_write(&batch->text, "%,");

    return &batch->text;
}


void
ngx_atp_otlp_end(void)
{
    ngx_atp_otlp_batch_t  *batch = &ngx_atp_otlp.filling;

    if (batch->text.failed) {
        batch->text.failed = 0;
        batch->text.str.len = ngx_atp_otlp.span_start;

        ngx_atp_stats_add(ngx_atp_stats->spans.failed, 1);

    } else {
        batch->spans++;
    }

    ngx_atp_otlp_schedule();
}


static ngx_int_t
ngx_atp_otlp_open_batch(ngx_atp_otlp_batch_t *batch)
{
    batch->pool = ngx_create_pool(1024, ngx_cycle->log);
    if (batch->pool == NULL) {
        return NGX_ERROR;
    }

    ngx_atp_buf_init(&batch->text, batch->pool, NGX_ATP_OTLP_MAX_BATCH);

    ngx_atp_json_write(&batch->text,
                "{'resourceSpans':[{'resource':{'attributes':["
                "{'key':'service.name','value':{'stringValue':%Q}},"
                "{'key':'host.name','value':{'stringValue':%Q}},"
                "{'key':'process.pid','value':{'intValue':'%i'}}]},"
                "'scopeSpans':[{'scope':{'name':'ngx_atp_module'},"
                "'schemaUrl':'https://opentelemetry.io/schemas/1.41.0',"
                "'spans':[", &ngx_atp_otlp.conf->service_name,
                (ngx_str_t *) &ngx_cycle->hostname, (ngx_int_t) ngx_pid);

    if (batch->text.failed) {
        ngx_atp_otlp_close_batch(batch, 0);
        return NGX_ERROR;
    }

    return NGX_OK;
}


static void
ngx_atp_otlp_close_batch(ngx_atp_otlp_batch_t *batch, ngx_uint_t taken)
{
    if (batch->pool == NULL) {
        return;
    }

    ngx_atp_stats_add(ngx_atp_stats->spans.ok, taken);
    ngx_atp_stats_add(ngx_atp_stats->spans.failed, batch->spans - taken);

    ngx_destroy_pool(batch->pool);

    batch->pool = NULL;
    batch->spans = 0;
}


static void
ngx_atp_otlp_schedule(void)
{
    ngx_event_t  *timer = &ngx_atp_otlp.timer;

    if (ngx_atp_otlp.sending.pool || ngx_atp_otlp.filling.pool == NULL) {
        return;
    }

    /* a span may end inside libcurl, where no transfer can be started */

    if (ngx_exiting
        || ngx_atp_otlp.filling.text.str.len >= NGX_ATP_OTLP_LARGE_BATCH)
    {
        ngx_atp_event_schedule(timer, 0);

    } else if (!timer->timer_set) {
        ngx_add_timer(timer, NGX_ATP_OTLP_DELAY);
    }
}


static void
ngx_atp_otlp_timer(ngx_event_t *ev)
{
    ngx_atp_endpoint_t  *endpoint;

    static ngx_str_t  late = ngx_string("no whole answer in time");
    static ngx_str_t  unsent = ngx_string("the request could not be made");

    if (ngx_atp_otlp.http.pool) {
        ngx_atp_otlp_complain(0, &late);
        ngx_atp_otlp_retry(NULL);
        return;
    }

    if (ngx_atp_otlp.sending.pool == NULL) {
        ngx_atp_otlp.sending = ngx_atp_otlp.filling;
        ngx_memzero(&ngx_atp_otlp.filling, sizeof(ngx_atp_otlp_batch_t));
    }

    if (ngx_atp_otlp_send() != NGX_OK) {
        ngx_atp_otlp_complain(0, &unsent);
        ngx_atp_otlp_settle(0);
        return;
    }

    /* the read timeout alone would let a collector trickle for ever */

    endpoint = &ngx_atp_otlp.conf->endpoint;

    ngx_add_timer(ev, ngx_exiting ? NGX_ATP_OTLP_LAST_TRY
                                  : endpoint->connect_timeout
                                    + endpoint->read_timeout);
}


static ngx_int_t
ngx_atp_otlp_send(void)
{
    ngx_str_t       *pieces;
    ngx_atp_http_t  *http;

    http = &ngx_atp_otlp.http;

    ngx_memzero(http, sizeof(ngx_atp_http_t));

    http->pool = ngx_create_pool(4096, ngx_cycle->log);
    if (http->pool == NULL) {
        return NGX_ERROR;
    }

    http->body = ngx_array_create(http->pool, 2, sizeof(ngx_str_t));

    pieces = http->body ? ngx_array_push_n(http->body, 2) : NULL;
    if (pieces == NULL) {
        return NGX_ERROR;
    }

    pieces[0] = ngx_atp_otlp.sending.text.str;
    ngx_str_set(&pieces[1], "]}]}]}");

    ngx_atp_buf_init(&ngx_atp_otlp.reply, http->pool, NGX_ATP_OTLP_MAX_REPLY);

    http->log = ngx_cycle->log;
    http->endpoint = &ngx_atp_otlp.conf->endpoint;
    http->method = "POST";
    http->idempotent = 1;
    ngx_str_set(&http->path, "/v1/traces");
    http->on_data = ngx_atp_otlp_on_data;
    http->on_done = ngx_atp_otlp_on_done;

    return ngx_atp_http_start(http);
}


static ngx_int_t
ngx_atp_otlp_on_data(ngx_atp_http_t *http, u_char *bytes, size_t len)
{
    ngx_atp_buf_append(&ngx_atp_otlp.reply, bytes, len);

    return ngx_atp_otlp.reply.failed ? NGX_ABORT : NGX_OK;
}


/* OTLP allows another try after no answer, or one of these four statuses */

static void
ngx_atp_otlp_on_done(ngx_atp_http_t *http)
{
    if (http->status >= 200 && http->status < 300) {
        ngx_atp_otlp_settle(ngx_atp_otlp.sending.spans
                            - ngx_atp_otlp_rejected());
        return;
    }

    ngx_atp_otlp_complain(http->status, &http->error);

    switch (http->status) {

    case 0:
    case 429:
    case 502:
    case 503:
    case 504:
        ngx_atp_otlp_retry(ngx_atp_http_header(http, "retry-after"));
        break;

    default:
        ngx_atp_otlp_settle(0);
    }
}


static ngx_uint_t
ngx_atp_otlp_rejected(void)
{
    ngx_int_t        n;
    ngx_atp_json_t  *reply, *count;

    static ngx_str_t  partly = ngx_string("it has rejected some");

    if (ngx_atp_otlp.reply.str.len == 0) {
        return 0;
    }

    reply = ngx_atp_json_parse(ngx_atp_otlp.http.pool, &ngx_atp_otlp.reply.str,
                               0, NULL);
    count = ngx_atp_json_get(ngx_atp_json_get(reply, "partialSuccess"),
                             "rejectedSpans");

    /* it is a number or a string */

    n = count ? ngx_atoi(count->text.data, count->text.len) : 0;

    if (n <= 0) {
        return 0;
    }

    ngx_atp_otlp_complain(ngx_atp_otlp.http.status, &partly);

    return ngx_min((ngx_uint_t) n, ngx_atp_otlp.sending.spans);
}


static void
ngx_atp_otlp_settle(ngx_uint_t taken)
{
    ngx_atp_otlp_end_try();
    ngx_atp_otlp_close_batch(&ngx_atp_otlp.sending, taken);

    ngx_atp_otlp.pause = 0;

    ngx_atp_otlp_schedule();
}


static void
ngx_atp_otlp_retry(const ngx_str_t *retry_after)
{
    ngx_int_t   seconds;
    ngx_msec_t  pause;

    if (ngx_exiting) {
        ngx_atp_otlp_close_batch(&ngx_atp_otlp.filling, 0);
        ngx_atp_otlp_settle(0);
        return;
    }

    pause = ngx_max(2 * ngx_atp_otlp.pause, NGX_ATP_OTLP_FIRST_PAUSE);

    seconds = retry_after ? ngx_atoi(retry_after->data, retry_after->len) : 0;

    if (seconds > 0) {
        pause = 1000 * ngx_min(seconds, NGX_ATP_OTLP_MAX_PAUSE / 1000);
    }

    pause = ngx_min(pause, NGX_ATP_OTLP_MAX_PAUSE);

    ngx_atp_otlp_end_try();

    ngx_atp_otlp.pause = pause;

    ngx_add_timer(&ngx_atp_otlp.timer, pause + ngx_random() % (pause / 4));
}


static void
ngx_atp_otlp_end_try(void)
{
    ngx_atp_event_cancel(&ngx_atp_otlp.timer);

    if (ngx_atp_otlp.http.pool) {
        ngx_destroy_pool(ngx_atp_otlp.http.pool);
        ngx_atp_otlp.http.pool = NULL;
    }
}


static void
ngx_atp_otlp_complain(ngx_uint_t status, const ngx_str_t *why)
{
    if (ngx_time() - ngx_atp_otlp.complained < NGX_ATP_OTLP_QUIET_TIME) {
        return;
    }

    ngx_atp_otlp.complained = ngx_time();

    ngx_log_error(NGX_LOG_ERR, ngx_cycle->log, 0,
                  "atp: the collector at \"%V\" has not taken the spans "
                  "(status %ui%s%V); turns are not affected",
                  &ngx_atp_otlp.http.peer, status, why->len ? ": " : "", why);
}


void
ngx_atp_otlp_drain(void)
{
    if (ngx_atp_otlp.timer.timer_set) {
        ngx_atp_event_schedule(&ngx_atp_otlp.timer,
                           ngx_atp_otlp.http.pool ? NGX_ATP_OTLP_LAST_TRY : 0);
    }
}


void
ngx_atp_otlp_exit_worker(void)
{
    ngx_atp_otlp_end_try();

    ngx_atp_otlp_close_batch(&ngx_atp_otlp.sending, 0);
    ngx_atp_otlp_close_batch(&ngx_atp_otlp.filling, 0);
}
