
#include <ngx_config.h>
#include <ngx_core.h>
#include <ngx_event.h>

#include "codec/ngx_atp_text.h"
#include "net/http/ngx_atp_transfer.h"


/* libcurl's least */
#define NGX_ATP_HTTP_SEND_BUFFER  16384L


static ngx_atp_transfer_t *ngx_atp_http_create(ngx_atp_http_t *http);
static ngx_int_t ngx_atp_http_prepare(ngx_atp_transfer_t *t);
static ngx_int_t ngx_atp_http_set_url(ngx_atp_transfer_t *t);
static ngx_int_t ngx_atp_http_set_body(ngx_atp_transfer_t *t);
static ngx_int_t ngx_atp_http_set_options(ngx_atp_transfer_t *t);
static void ngx_atp_http_on_send(ngx_atp_curl_job_t *job);
static size_t ngx_atp_http_on_read(char *buffer, size_t one, size_t size,
    void *data);
static size_t ngx_atp_http_on_header(char *line, size_t one, size_t len,
    void *data);
static void ngx_atp_http_free_send_buffer(ngx_atp_transfer_t *t);
static size_t ngx_atp_http_on_write(char *bytes, size_t one, size_t len,
    void *data);
static void ngx_atp_http_on_end(ngx_atp_curl_job_t *job, CURLcode code);
static const char *ngx_atp_http_cause(ngx_atp_transfer_t *t, CURLcode code);
static void ngx_atp_http_timer_handler(ngx_event_t *ev);
static void ngx_atp_http_finish(ngx_atp_transfer_t *t,
    ngx_atp_http_result_e result, const char *cause);
static void ngx_atp_http_release(ngx_atp_transfer_t *t, ngx_flag_t failed);
static void ngx_atp_http_drop(ngx_atp_curl_job_t *job);
static void ngx_atp_http_cleanup(void *data);


/*
 * The transfer whose "on_done" is running.  The handler may free it, so the
 * easy handle, which holds the response's headers, is kept here meanwhile.
 */

static struct {
    ngx_atp_http_t    *http;
    CURL              *easy;
    ngx_atp_direct_t  *direct;
} ngx_atp_http_ending;


/* nginx adds no context to a debug line, so each one names its chat */

#define ngx_atp_http_subject(http)                                            \
    ((http)->caller ? &(http)->caller->chat_id                                \
                    : &(ngx_str_t) ngx_string("worker's"))


ngx_int_t
ngx_atp_http_init_worker(ngx_cycle_t *cycle)
{
    if (ngx_process == NGX_PROCESS_HELPER) {
        return NGX_OK;
    }

    return ngx_atp_curl_init(cycle);
}


void
ngx_atp_http_exit_worker(ngx_cycle_t *cycle)
{
    ngx_atp_curl_exit(ngx_atp_http_drop);
    ngx_atp_conn_close_all_idle();
}


ngx_int_t
ngx_atp_http_start(ngx_atp_http_t *http)
{
    ngx_int_t            rc;
    ngx_atp_transfer_t  *t;

    http->status = 0;
    http->result = NGX_ATP_HTTP_UNREACHABLE;
    http->peer = http->endpoint->target->address;
    http->denied = 0;
    http->reused = 0;
    http->delay = 0;
    ngx_str_set(&http->error, "");
    ngx_str_set(&http->redirect, "");

    t = ngx_atp_http_create(http);
    if (t == NULL) {
        return NGX_ERROR;
    }

    rc = ngx_atp_http_prepare(t);

    if (rc != NGX_OK) {
        ngx_atp_http_abort(http);
        return rc;
    }

    ngx_atp_connect_start(t);

    return NGX_OK;
}


ngx_flag_t
ngx_atp_http_body_sent(ngx_atp_http_t *http)
{
    return http->status && http->body == NULL;
}


void
ngx_atp_http_abort(ngx_atp_http_t *http)
{
    ngx_atp_transfer_t  *t;

    t = http->transfer;

    if (t) {
        ngx_log_debug2(NGX_LOG_DEBUG_HTTP, http->log, 0,
                       "atp: %V request to \"%V\" aborted",
                       ngx_atp_http_subject(http), &http->peer);

        ngx_atp_http_release(t, 0);
        curl_easy_cleanup(t->job.easy);
    }
}


ngx_str_t *
ngx_atp_http_header(ngx_atp_http_t *http, const char *name)
{
    CURL                *easy;
    ngx_str_t            found, *value;
    ngx_atp_direct_t    *direct;
    struct curl_header  *header;

    if (http->transfer) {
        easy = http->transfer->job.easy;
        direct = http->transfer->direct;

    } else if (http == ngx_atp_http_ending.http) {
        easy = ngx_atp_http_ending.easy;
        direct = ngx_atp_http_ending.direct;

    } else {
        return NULL;
    }

    if (direct) {
        if (ngx_atp_http1_header(&direct->response, name, &found) != NGX_OK) {
            return NULL;
        }

    } else {
        if (curl_easy_header(easy, name, 0, CURLH_HEADER, -1, &header)) {
            return NULL;
        }

        /*
         * libcurl 7.88 leaves the line's end in a value that is blank.
         * The search for it can go when such a value comes empty.
         */

        found.data = (u_char *) header->value;
        found.len = strcspn(header->value, "\r\n");
    }

    value = ngx_palloc(http->pool, sizeof(ngx_str_t));

    if (value == NULL || ngx_atp_text_copy(http->pool, value, &found) != NGX_OK)
    {
        return NULL;
    }

    return value;
}


static ngx_atp_transfer_t *
ngx_atp_http_create(ngx_atp_http_t *http)
{
    ngx_atp_transfer_t  *t;

    t = ngx_pcalloc(http->pool, sizeof(ngx_atp_transfer_t));
    if (t == NULL) {
        return NULL;
    }

    t->cleanup = ngx_pool_cleanup_add(http->pool, 0);
    if (t->cleanup == NULL) {
        return NULL;
    }

    if (http->trickles && http->endpoint->target->direct) {
        t->direct = ngx_pcalloc(http->pool, sizeof(ngx_atp_direct_t));

    } else {
        t->job.easy = curl_easy_init();
    }

    if (t->direct == NULL && t->job.easy == NULL) {
        return NULL;
    }

    t->job.handler = ngx_atp_http_on_end;
    t->job.on_send = ngx_atp_http_on_send;

    t->cleanup->handler = ngx_atp_http_cleanup;
    t->cleanup->data = http;

    ngx_atp_event_init(&t->timer, ngx_atp_http_timer_handler, t);

    t->read_timeout = http->read_timeout ? http->read_timeout
                                         : http->endpoint->read_timeout;

    t->http = http;
    http->transfer = t;

    return t;
}


static ngx_int_t
ngx_atp_http_prepare(ngx_atp_transfer_t *t)
{
    ngx_int_t        rc;
    ngx_str_t       *piece;
    ngx_uint_t       i;
    ngx_atp_http_t  *http;

    http = t->http;

    rc = ngx_atp_headers_build(http, &t->headers);

    if (rc != NGX_OK) {
        return rc;
    }

    for (i = 0; http->body && i < http->body->nelts; i++) {
        piece = http->body->elts;
        t->body_size += (curl_off_t) piece[i].len;
    }

    t->own_headers = t->headers;

    if (ngx_atp_http_set_url(t) != NGX_OK) {
        return NGX_ERROR;
    }

    if (t->direct) {
        return NGX_OK;
    }

    if (ngx_atp_http_set_body(t) != NGX_OK
        || ngx_atp_http_set_options(t) != NGX_OK
        || ngx_atp_connect_set_options(t) != NGX_OK
        || (http->endpoint->target->tls
            && ngx_atp_tls_apply(http->endpoint, t->job.easy) != NGX_OK))
    {
        return NGX_ERROR;
    }

    return NGX_OK;
}


static ngx_int_t
ngx_atp_http_set_url(ngx_atp_transfer_t *t)
{
    u_char            *url, *p;
    ngx_str_t         *path;
    ngx_atp_target_t  *target;

    target = t->http->endpoint->target;
    path = &t->http->path;

    url = ngx_pnalloc(t->http->pool, target->origin.len + target->path.len
                                     + path->len + target->query.len
                                     + sizeof("?"));
    if (url == NULL) {
        return NGX_ERROR;
    }

    p = ngx_sprintf(url, "%V%V", &target->origin, &target->path);

    if (path->len) {
        if (p[-1] == '/' && path->data[0] == '/') {
            p--;
        }

        p = ngx_cpymem(p, path->data, path->len);
    }

    if (target->query.len) {
        p = ngx_sprintf(p, "?%V", &target->query);
    }

    *p = '\0';

    t->url = url;

    return NGX_OK;
}


static ngx_int_t
ngx_atp_http_set_body(ngx_atp_transfer_t *t)
{
    CURL  *easy;

    if (t->http->body == NULL && ngx_strcmp(t->http->method, "POST") != 0) {
        return NGX_OK;
    }

    easy = t->job.easy;

    if (curl_easy_setopt(easy, CURLOPT_POST, 1L)
        || curl_easy_setopt(easy, CURLOPT_POSTFIELDSIZE_LARGE, t->body_size)
        || curl_easy_setopt(easy, CURLOPT_READFUNCTION, ngx_atp_http_on_read)
        || curl_easy_setopt(easy, CURLOPT_READDATA, t)
        || curl_easy_setopt(easy, CURLOPT_UPLOAD_BUFFERSIZE,
                            NGX_ATP_HTTP_SEND_BUFFER))
    {
        return NGX_ERROR;
    }

    return NGX_OK;
}


/* redirects, cookies and .netrc are off unless libcurl is told otherwise */

static ngx_int_t
ngx_atp_http_set_options(ngx_atp_transfer_t *t)
{
    CURL  *easy = t->job.easy;

    /*
     * On a connection that HTTP/2 shares, libcurl visits every transfer for
     * each piece that arrives, and a pause only moves what the server sends
     * ahead into libcurl's memory.
     */

    if ((t->http->trickles || t->http->may_hold_back)
        && curl_easy_setopt(easy, CURLOPT_HTTP_VERSION,
                            (long) CURL_HTTP_VERSION_1_1))
    {
        return NGX_ERROR;
    }

    if (curl_easy_setopt(easy, CURLOPT_URL, t->url)
        || curl_easy_setopt(easy, CURLOPT_CUSTOMREQUEST, t->http->method)
        || curl_easy_setopt(easy, CURLOPT_HTTPHEADER, t->headers)
        || curl_easy_setopt(easy, CURLOPT_HEADERFUNCTION,
                            ngx_atp_http_on_header)
        || curl_easy_setopt(easy, CURLOPT_HEADERDATA, t)
        || curl_easy_setopt(easy, CURLOPT_WRITEFUNCTION, ngx_atp_http_on_write)
        || curl_easy_setopt(easy, CURLOPT_WRITEDATA, t))
    {
        return NGX_ERROR;
    }

    return NGX_OK;
}


static void
ngx_atp_http_on_send(ngx_atp_curl_job_t *job)
{
    ngx_atp_transfer_t  *t;

    t = ngx_atp_transfer_of(job);

    t->active_at = ngx_current_msec;
    t->http->reused = !job->opened;

    ngx_atp_event_schedule(&t->timer, t->read_timeout);

    /* never the URL or a header: either may hold a key */

    ngx_log_debug5(NGX_LOG_DEBUG_HTTP, t->http->log, 0,
                   "atp: %V request to \"%V\": %s, %O bytes, reused: %i",
                   ngx_atp_http_subject(t->http), &t->http->peer,
                   t->http->method, (off_t) t->body_size, t->http->reused);
}


static size_t
ngx_atp_http_on_read(char *buffer, size_t one, size_t size, void *data)
{
    ngx_atp_transfer_t  *t = data;

    size_t        filled, n;
    ngx_str_t    *piece;
    ngx_array_t  *body;

    t->active_at = ngx_current_msec;

    body = t->http->body;
    filled = 0;

    while (body && t->body_piece < body->nelts && filled < size) {
        piece = (ngx_str_t *) body->elts + t->body_piece;

        if (t->body_offset == piece->len) {
            t->body_piece++;
            t->body_offset = 0;
            continue;
        }

        n = ngx_min(piece->len - t->body_offset, size - filled);
        ngx_memcpy(buffer + filled, piece->data + t->body_offset, n);

        t->body_offset += n;
        filled += n;
    }

    return filled;
}


static size_t
ngx_atp_http_on_header(char *line, size_t one, size_t len, void *data)
{
    ngx_atp_transfer_t  *t = data;

    long             status;
    ngx_atp_http_t  *http;

    http = t->http;

    t->active_at = ngx_current_msec;
    t->head_size += len;

    if (t->head_size > NGX_ATP_HTTP_MAX_HEAD) {
        return CURL_WRITEFUNC_ERROR;
    }

    /* only the empty line that ends the final response's head matters */

    if (http->status
        || t->redirected
        || len == 0
        || (line[0] != CR && line[0] != LF)
        || curl_easy_getinfo(t->job.easy, CURLINFO_RESPONSE_CODE, &status)
        || status < 200)
    {
        return len;
    }

    return ngx_atp_transfer_head(t, status) == NGX_OK ? len
                                                      : CURL_WRITEFUNC_ERROR;
}


ngx_int_t
ngx_atp_transfer_head(ngx_atp_transfer_t *t, ngx_uint_t status)
{
    ngx_atp_http_t  *http = t->http;

    if (status / 100 == 3 && ngx_atp_redirect_accept(t, status) == NGX_OK) {
        return NGX_OK;
    }

    if (ngx_atp_authorization_refused(t, status)) {
        t->redirected = 1;
        return NGX_OK;
    }

    http->status = status;

    if (t->direct == NULL) {
        ngx_atp_http_free_send_buffer(t);

    } else if (t->direct->all_sent) {
        http->body = NULL;
    }

    if (http->on_head && http->on_head(http) != NGX_OK) {
        t->stopped = 1;
        return NGX_ERROR;
    }

    return NGX_OK;
}


/*
 * libcurl 7.88 keeps it for as long as the answer streams, which doubles the
 * memory of a transfer.  Setting its size frees it, and is safe only once
 * every byte has left it.  That call can go when scripts/bench shows no more
 * memory for each turn without it.
 */

static void
ngx_atp_http_free_send_buffer(ngx_atp_transfer_t *t)
{
    curl_off_t  sent;

    if (curl_easy_getinfo(t->job.easy, CURLINFO_SIZE_UPLOAD_T, &sent)
        == CURLE_OK
        && sent == t->body_size)
    {
        t->http->body = NULL;

        (void) curl_easy_setopt(t->job.easy, CURLOPT_UPLOAD_BUFFERSIZE,
                                NGX_ATP_HTTP_SEND_BUFFER);
    }
}


static size_t
ngx_atp_http_on_write(char *bytes, size_t one, size_t len, void *data)
{
    switch (ngx_atp_transfer_data(data, (u_char *) bytes, len)) {

    case NGX_OK:
        return len;

    case NGX_BUSY:
        return CURL_WRITEFUNC_PAUSE;

    default:
        return CURL_WRITEFUNC_ERROR;
    }
}


ngx_int_t
ngx_atp_transfer_data(ngx_atp_transfer_t *t, u_char *bytes, size_t len)
{
    ngx_int_t        rc;
    ngx_atp_http_t  *http;

    http = t->http;

    /* a short body is read, so that the connection can be used again */

    if (t->redirected) {
        t->head_size += len;

        return t->head_size > NGX_ATP_HTTP_MAX_HEAD ? NGX_ERROR : NGX_OK;
    }

    if (http->status == 0) {
        return NGX_ERROR;
    }

    /* the timer is moved when it fires, not for each chunk */
    t->active_at = ngx_current_msec;

    rc = len ? http->on_data(http, bytes, len) : NGX_OK;

    if (rc == NGX_BUSY && http->may_hold_back) {
        ngx_atp_connect_hold_back(t);
        return NGX_BUSY;
    }

    if (t->held_back) {
        ngx_atp_connect_go_on(t);
    }

    if (rc != NGX_OK) {
        t->stopped = 1;
        return NGX_ERROR;
    }

    return NGX_OK;
}


static void
ngx_atp_http_on_end(ngx_atp_curl_job_t *job, CURLcode code)
{
    ngx_atp_transfer_end(ngx_atp_transfer_of(job), code);
}


void
ngx_atp_transfer_end(ngx_atp_transfer_t *t, CURLcode code)
{
    ngx_atp_curl_job_t     *job;
    ngx_atp_http_result_e   result;

    job = &t->job;

    if (job->obstacle) {
        ngx_atp_connect_pause(t);
        return;
    }

    if (t->redirected && ngx_atp_redirect_follow(t) == NGX_OK) {
        return;
    }

    if (t->stopped) {
        ngx_atp_http_finish(t, NGX_ATP_HTTP_STOPPED, NULL);
        return;
    }

    if (code == CURLE_OK && t->http->status) {
        ngx_atp_http_finish(t, NGX_ATP_HTTP_COMPLETE, NULL);
        return;
    }

    /* libcurl rewinds the body, and fails to, only to send it again */

    if (job->resend || code == CURLE_SEND_FAIL_REWIND) {
        job->resend = 1;
        t->http->reused = 1;
    }

    if (job->sent) {
        result = NGX_ATP_HTTP_BROKEN;

    } else if (code == CURLE_PEER_FAILED_VERIFICATION
               || code == CURLE_SSL_CERTPROBLEM)
    {
        result = NGX_ATP_HTTP_UNTRUSTED;

    } else {
        result = NGX_ATP_HTTP_UNREACHABLE;
    }

    ngx_atp_http_finish(t, result, ngx_atp_http_cause(t, code));
}


static const char *
ngx_atp_http_cause(ngx_atp_transfer_t *t, CURLcode code)
{
    if (t->job.local_fault) {
        return t->job.local_fault;
    }

    if (t->job.resend) {
        return "the server dropped the request without an answer";
    }

    if (t->head_size > NGX_ATP_HTTP_MAX_HEAD) {
        return "the response's head is too large";
    }

    if (code == CURLE_OK || code == CURLE_WRITE_ERROR) {
        return "the response's head is incomplete";
    }

    return t->curl_error[0] ? t->curl_error : curl_easy_strerror(code);
}


static void
ngx_atp_http_timer_handler(ngx_event_t *ev)
{
    ngx_msec_t           silence;
    ngx_atp_transfer_t  *t;

    t = ev->data;

    if (!t->job.sent && t->job.local_fault) {
        ngx_atp_http_finish(t, NGX_ATP_HTTP_UNREACHABLE, t->job.local_fault);
        return;
    }

    if (!t->job.sent) {
        ngx_atp_http_finish(t, NGX_ATP_HTTP_UNREACHABLE,
                            "no connection within connect_timeout");
        return;
    }

    silence = ngx_current_msec - t->active_at;

    if (silence < t->read_timeout) {
        ngx_add_timer(ev, t->read_timeout - silence);
        return;
    }

    ngx_atp_http_finish(t, NGX_ATP_HTTP_SILENT,
                        "nothing received within read_timeout");
}


/* "cause" is NULL unless the transfer failed */

static void
ngx_atp_http_finish(ngx_atp_transfer_t *t, ngx_atp_http_result_e result,
    const char *cause)
{
    CURL            *easy;
    ngx_flag_t       failed;
    ngx_atp_http_t  *http;

    http = t->http;
    easy = t->job.easy;

    http->result = result;

    if (cause) {
        http->error.data = (u_char *) cause;
        http->error.len = strcspn(cause, "\r\n");
    }

    ngx_log_debug4(NGX_LOG_DEBUG_HTTP, http->log, 0,
                   "atp: %V request to \"%V\" ended: status %ui, error \"%V\"",
                   ngx_atp_http_subject(http), &http->peer, http->status,
                   &http->error);

    failed = (cause && t->job.local_fault == NULL);

    /* the address may be stale, or a shared HTTP/2 connection dead */

    if (failed && result != NGX_ATP_HTTP_BROKEN) {
        ngx_atp_curl_distrust(&t->job);
        ngx_atp_conn_close_idle(http->endpoint->target, &http->peer);
    }

    ngx_atp_http_release(t, failed);

    ngx_atp_http_ending.http = http;
    ngx_atp_http_ending.easy = easy;
    ngx_atp_http_ending.direct = t->direct;

    http->on_done(http);

    ngx_atp_http_ending.http = NULL;

    curl_easy_cleanup(easy);
}


/* lets go of everything but the easy handle */

static void
ngx_atp_http_release(ngx_atp_transfer_t *t, ngx_flag_t failed)
{
    /* the buffer may hold the cause, and may be freed before the handle */

    if (t->job.easy) {
        (void) curl_easy_setopt(t->job.easy, CURLOPT_ERRORBUFFER, NULL);
    }

    ngx_atp_curl_remove(&t->job);

    if (t->direct) {
        ngx_atp_direct_abort(t);
    }

    if (t->peer) {
        ngx_atp_peer_release(t->peer, failed || t->http->status >= 500);
    }

    ngx_atp_event_cancel(&t->timer);
    ngx_atp_event_cancel(&t->pause);
    ngx_atp_account_release(&t->ticket);

    t->cleanup->handler = NULL;
    t->http->transfer = NULL;
}


static void
ngx_atp_http_drop(ngx_atp_curl_job_t *job)
{
    ngx_atp_http_abort(ngx_atp_transfer_of(job)->http);
}


static void
ngx_atp_http_cleanup(void *data)
{
    ngx_atp_http_abort(data);
}
