
#include "net/s3/ngx_atp_s3.h"
#include "codec/ngx_atp_text.h"
#include "net/http/ngx_atp_target.h"
#include "stats/ngx_atp_stats.h"


#define NGX_ATP_S3_RUNNING       16
#define NGX_ATP_S3_USER_RUNNING  8
#define NGX_ATP_S3_TRIES         2
#define NGX_ATP_S3_MAX_ERROR     4096
#define NGX_ATP_S3_LOG_INTERVAL  10

/* after a timeout, requests fail at once for this long */
#define NGX_ATP_S3_PAUSE         2000


static void ngx_atp_s3_dispatch(ngx_event_t *ev);
static ngx_flag_t ngx_atp_s3_has_room(ngx_atp_s3_t *s3);
static ngx_int_t ngx_atp_s3_send(ngx_atp_s3_t *s3);
static ngx_int_t ngx_atp_s3_set_body(ngx_atp_s3_t *s3);
static ngx_int_t ngx_atp_s3_on_data(ngx_atp_http_t *http, u_char *bytes,
    size_t len);
static void ngx_atp_s3_on_done(ngx_atp_http_t *http);
static ngx_flag_t ngx_atp_s3_succeeded(ngx_atp_s3_t *s3);
static void ngx_atp_s3_log_failure(ngx_atp_s3_t *s3);
static ngx_str_t ngx_atp_s3_error_code(ngx_atp_s3_t *s3);
static void ngx_atp_s3_expire(ngx_event_t *ev);
static void ngx_atp_s3_log(ngx_atp_s3_t *s3, const char *fmt, ...);
static void ngx_atp_s3_finish(ngx_atp_s3_t *s3, ngx_flag_t failed);
static void ngx_atp_s3_leave(ngx_atp_s3_t *s3);
static void ngx_atp_s3_free(ngx_atp_s3_t *s3);


static const char  *ngx_atp_s3_methods[] = { "GET", "PUT", "DELETE" };

static ngx_queue_t  ngx_atp_s3_waiting = {
    &ngx_atp_s3_waiting, &ngx_atp_s3_waiting
};

static ngx_queue_t  ngx_atp_s3_running = {
    &ngx_atp_s3_running, &ngx_atp_s3_running
};

static ngx_uint_t   ngx_atp_s3_nrunning;
static ngx_event_t  ngx_atp_s3_dispatcher;
static ngx_msec_t   ngx_atp_s3_timed_out;


char *
ngx_atp_s3_prepare(ngx_atp_bucket_t *bucket)
{
    size_t             i;
    u_char             ch;
    ngx_str_t         *path;
    ngx_atp_target_t  *target;

    target = bucket->endpoint.target;
    path = &bucket->path;

    *path = target->path;

    if (path->len && path->data[path->len - 1] == '/') {
        path->len--;
    }

    /* stores differ in how they sign anything else */

    for (i = 0; i < path->len; i++) {
        ch = path->data[i];

        if (!isalnum(ch) && ngx_strchr("/-._~", ch) == NULL) {
            return "needs a url whose path has only letters, digits and "
                   "\"/-._~\"";
        }

        if (ch == '/' && path->data[i + 1] == '/') {
            return "needs a url without \"//\" in its path";
        }
    }

    return target->query.len ? "needs a url without a query" : NGX_CONF_OK;
}


void
ngx_atp_s3_start(ngx_atp_s3_t *s3)
{
    ngx_atp_s3_release(s3);

    s3->tries = 0;

    ngx_atp_event_init(&s3->deadline, ngx_atp_s3_expire, s3);
    ngx_atp_ticket_init(&s3->memory, NGX_ATP_CLIENT_MEMORY, NULL, NULL);

    /* a worker that is shutting down may still owe a client an answer */

    s3->deadline.cancelable = 0;

    if (ngx_atp_s3_timed_out
        && ngx_current_msec - ngx_atp_s3_timed_out < NGX_ATP_S3_PAUSE)
    {
        ngx_post_event(&s3->deadline, &ngx_posted_events);
        return;
    }

    ngx_add_timer(&s3->deadline, s3->bucket->endpoint.read_timeout);
    ngx_queue_insert_tail(&ngx_atp_s3_waiting, &s3->queue);

    ngx_atp_event_init(&ngx_atp_s3_dispatcher, ngx_atp_s3_dispatch, NULL);
    ngx_post_event(&ngx_atp_s3_dispatcher, &ngx_posted_events);
}


static void
ngx_atp_s3_dispatch(ngx_event_t *ev)
{
    ngx_queue_t   *q, *next;
    ngx_atp_s3_t  *s3;

    for (q = ngx_queue_head(&ngx_atp_s3_waiting);
         q != ngx_queue_sentinel(&ngx_atp_s3_waiting)
         && ngx_atp_s3_nrunning < NGX_ATP_S3_RUNNING;
         q = next)
    {
        next = ngx_queue_next(q);
        s3 = ngx_queue_data(q, ngx_atp_s3_t, queue);

        if (!ngx_atp_s3_has_room(s3)) {
            continue;
        }

        ngx_queue_remove(q);
        ngx_queue_insert_tail(&ngx_atp_s3_running, q);

        s3->running = 1;
        ngx_atp_s3_nrunning++;

        if (ngx_atp_s3_send(s3) != NGX_OK) {
            ngx_post_event(&s3->deadline, &ngx_posted_events);
        }
    }
}


static ngx_flag_t
ngx_atp_s3_has_room(ngx_atp_s3_t *s3)
{
    ngx_uint_t     n;
    ngx_queue_t   *q;
    ngx_atp_s3_t  *other;

    n = 0;

    for (q = ngx_queue_head(&ngx_atp_s3_running);
         q != ngx_queue_sentinel(&ngx_atp_s3_running);
         q = ngx_queue_next(q))
    {
        other = ngx_queue_data(q, ngx_atp_s3_t, queue);

        if (ngx_atp_text_equal(&other->user, &s3->user)) {
            n++;
        }
    }

    return n < NGX_ATP_S3_USER_RUNNING;
}


static ngx_int_t
ngx_atp_s3_send(ngx_atp_s3_t *s3)
{
    size_t           size;
    ngx_atp_http_t  *http;

    ngx_atp_s3_free(s3);

    s3->tries++;
    s3->sent = ngx_current_msec;

    http = &s3->http;
    ngx_memzero(http, sizeof(ngx_atp_http_t));

    http->pool = ngx_create_pool(NGX_DEFAULT_POOL_SIZE, ngx_cycle->log);
    if (http->pool == NULL) {
        return NGX_ERROR;
    }

    http->log = ngx_cycle->log;
    http->endpoint = &s3->bucket->endpoint;
    http->method = ngx_atp_s3_methods[s3->method];
    http->path = s3->name;
    http->idempotent = 1;
    http->on_data = ngx_atp_s3_on_data;
    http->on_done = ngx_atp_s3_on_done;
    http->data = s3;

    /* a query holds a connection while it reads its files */

    http->take = NGX_ATP_TAKE_MODULES_OWN;

    size = s3->method == NGX_ATP_S3_GET ? s3->size : 0;
    size = ngx_max(size, NGX_ATP_S3_MAX_ERROR);

    ngx_atp_buf_init(&s3->content, http->pool, size);
    ngx_atp_account_charge(&s3->memory, s3->user.len ? &s3->user : NULL, size);

    if (s3->method == NGX_ATP_S3_PUT && ngx_atp_s3_set_body(s3) != NGX_OK) {
        return NGX_ERROR;
    }

    return ngx_atp_http_start(http);
}


static ngx_int_t
ngx_atp_s3_set_body(ngx_atp_s3_t *s3)
{
    ngx_str_t       *body;
    ngx_keyval_t    *type;
    ngx_atp_http_t  *http;

    http = &s3->http;

    http->body = ngx_array_create(http->pool, 1, sizeof(ngx_str_t));
    http->headers = ngx_array_create(http->pool, 1, sizeof(ngx_keyval_t));

    body = http->body ? ngx_array_push(http->body) : NULL;
    type = http->headers ? ngx_array_push(http->headers) : NULL;

    if (body == NULL || type == NULL) {
        return NGX_ERROR;
    }

    *body = s3->body;

    ngx_str_set(&type->key, "Content-Type");
    ngx_str_set(&type->value, "application/octet-stream");

    return NGX_OK;
}


static ngx_int_t
ngx_atp_s3_on_data(ngx_atp_http_t *http, u_char *bytes, size_t len)
{
    ngx_atp_s3_t  *s3 = http->data;

    ngx_atp_buf_append(&s3->content, bytes, len);

    return s3->content.failed ? NGX_ERROR : NGX_OK;
}


static void
ngx_atp_s3_on_done(ngx_atp_http_t *http)
{
    ngx_atp_s3_t  *s3 = http->data;

    if (ngx_atp_s3_succeeded(s3)) {
        ngx_atp_s3_finish(s3, 0);
        return;
    }

    if (s3->tries == NGX_ATP_S3_TRIES
        || http->status / 100 == 3
        || http->status / 100 == 4)
    {
        ngx_atp_s3_log_failure(s3);
        ngx_atp_s3_finish(s3, 1);
        return;
    }

    /* a kept connection may have been closed, and S3 asks for this after 5xx */

    ngx_atp_s3_leave(s3);
    ngx_queue_insert_head(&ngx_atp_s3_waiting, &s3->queue);
}


static ngx_flag_t
ngx_atp_s3_succeeded(ngx_atp_s3_t *s3)
{
    u_char     digest[NGX_ATP_SHA256_LEN];
    ngx_str_t  code;

    if (s3->http.result != NGX_ATP_HTTP_COMPLETE) {
        return 0;
    }

    /* S3 itself answers 204 for a missing object, but not all stores do */

    if (s3->method == NGX_ATP_S3_DELETE && s3->http.status == 404) {
        code = ngx_atp_s3_error_code(s3);
        return ngx_atp_text_is(&code, "NoSuchKey");
    }

    if (s3->http.status / 100 != 2) {
        return 0;
    }

    return s3->method != NGX_ATP_S3_GET
           || (ngx_atp_sha256(digest, &s3->content.str) == NGX_OK
               && ngx_memcmp(digest, s3->digest, sizeof(digest)) == 0);
}


static void
ngx_atp_s3_log_failure(ngx_atp_s3_t *s3)
{
    ngx_str_t  code;

    if (s3->http.error.len) {
        ngx_atp_s3_log(s3, "%V", &s3->http.error);

    } else if (s3->http.status / 100 == 2) {
        ngx_atp_s3_log(s3, "the bytes do not match their checksum");

    } else {
        code = ngx_atp_s3_error_code(s3);
        ngx_atp_s3_log(s3, "status %ui %V", s3->http.status, &code);
    }
}


/* the rest of an error may quote the request, and so a session's token */

static ngx_str_t
ngx_atp_s3_error_code(ngx_atp_s3_t *s3)
{
    u_char     *p, *end;
    ngx_str_t   code = ngx_string("");

    if (s3->content.str.len < sizeof("<Code>")) {
        return code;
    }

    end = s3->content.str.data + s3->content.str.len;
    p = ngx_strlcasestrn(s3->content.str.data, end, (u_char *) "<code>",
                         sizeof("<code>") - 2);

    if (p) {
        code.data = p + sizeof("<code>") - 1;

        while (code.data + code.len < end && isalnum(code.data[code.len])) {
            code.len++;
        }
    }

    return code;
}


/* it is also posted for a request that cannot be sent */

static void
ngx_atp_s3_expire(ngx_event_t *ev)
{
    ngx_atp_s3_t  *s3 = ev->data;

    if (ev->timedout) {
        ev->timedout = 0;

        /* one that spent its time in our queues says nothing of the store */

        if (s3->running
            && !ngx_atp_http_waiting(&s3->http)
            && ngx_current_msec - s3->sent
               > s3->bucket->endpoint.read_timeout / 2)
        {
            ngx_atp_s3_timed_out = ngx_current_msec;
        }

        ngx_atp_s3_log(s3, "not done within read_timeout");
    }

    ngx_atp_s3_free(s3);
    ngx_atp_s3_finish(s3, 1);
}


static void
ngx_atp_s3_log(ngx_atp_s3_t *s3, const char *fmt, ...)
{
    u_char         cause[256], *end;
    va_list        args;
    static time_t  logged[NGX_ATP_S3_DELETE + 1];

    if (ngx_time() - logged[s3->method] < NGX_ATP_S3_LOG_INTERVAL) {
        return;
    }

    logged[s3->method] = ngx_time();

    va_start(args, fmt);
    end = ngx_vslprintf(cause, cause + sizeof(cause), fmt, args);
    va_end(args);

    ngx_log_error(NGX_LOG_ERR, ngx_cycle->log, 0,
                  "atp: archive: %s of \"%V%V\" at \"%V\" failed: %*s",
                  ngx_atp_s3_methods[s3->method], &s3->bucket->path, &s3->name,
                  &s3->bucket->endpoint.target->address,
                  (size_t) (end - cause), cause);
}


static void
ngx_atp_s3_finish(ngx_atp_s3_t *s3, ngx_flag_t failed)
{
    ngx_atp_event_cancel(&s3->deadline);
    ngx_atp_s3_leave(s3);

    ngx_atp_stats_tally(ngx_atp_stats->archive_requests, failed);

    s3->failed = failed;
    s3->handler(s3);
}


void
ngx_atp_s3_release(ngx_atp_s3_t *s3)
{
    ngx_atp_event_cancel(&s3->deadline);
    ngx_atp_s3_leave(s3);
    ngx_atp_s3_free(s3);
}


static void
ngx_atp_s3_leave(ngx_atp_s3_t *s3)
{
    if (s3->queue.next) {
        ngx_queue_remove(&s3->queue);
        s3->queue.next = NULL;
    }

    if (s3->running) {
        s3->running = 0;
        ngx_atp_s3_nrunning--;

        ngx_post_event(&ngx_atp_s3_dispatcher, &ngx_posted_events);
    }
}


static void
ngx_atp_s3_free(ngx_atp_s3_t *s3)
{
    if (s3->http.pool) {
        ngx_destroy_pool(s3->http.pool);
        s3->http.pool = NULL;
    }

    ngx_str_null(&s3->content.str);
    ngx_atp_account_release(&s3->memory);
}
