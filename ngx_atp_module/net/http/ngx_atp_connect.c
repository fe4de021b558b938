
/*
 * A transfer's way to libcurl: its turn in the account, its peer, and the
 * pauses while the worker has no socket for it, or no memory for its answer.
 */


#include "net/http/ngx_atp_socket.h"
#include "net/http/ngx_atp_transfer.h"


#define NGX_ATP_CONNECT_PAUSE           50

/* small, as each job has one */
#define NGX_ATP_CONNECT_RECEIVE_BUFFER  2048L


static ngx_int_t ngx_atp_connect_take(ngx_atp_transfer_t *t);
static void ngx_atp_connect_granted(ngx_atp_ticket_t *ticket);
static void ngx_atp_connect_pause_over(ngx_event_t *ev);
static void ngx_atp_connect_offer_again(ngx_event_t *ev);
static void ngx_atp_connect_tell_wait(ngx_atp_transfer_t *t);
static void ngx_atp_connect(ngx_atp_transfer_t *t);
static ngx_int_t ngx_atp_connect_choose_peer(ngx_atp_transfer_t *t);
static ngx_int_t ngx_atp_connect_add_job(ngx_atp_transfer_t *t);
static ngx_int_t ngx_atp_connect_set_route(ngx_atp_transfer_t *t);


void
ngx_atp_connect_start(ngx_atp_transfer_t *t)
{
    t->started = ngx_current_msec;

    ngx_atp_event_init(&t->pause, ngx_atp_connect_pause_over, t);
    ngx_atp_ticket_init(&t->ticket, NGX_ATP_OUTBOUND, ngx_atp_connect_granted,
                        t);

    if (ngx_atp_connect_take(t) == NGX_OK) {
        ngx_atp_connect(t);

    } else {
        ngx_atp_connect_tell_wait(t);
    }
}


static ngx_int_t
ngx_atp_connect_take(ngx_atp_transfer_t *t)
{
    ngx_str_t       *user;
    ngx_atp_http_t  *http;

    http = t->http;
    user = NULL;

    if (http->caller && http->caller->user_id.len) {
        user = &http->caller->user_id;
    }

    switch (http->take) {

    case NGX_ATP_TAKE_NONE:
        return NGX_OK;

    case NGX_ATP_TAKE_OVER:
        ngx_atp_account_charge(&t->ticket, user, 1);
        return NGX_OK;

    case NGX_ATP_TAKE_MODULES_OWN:
        return ngx_atp_account_take(&t->ticket, NULL, 1);

    default:
        return ngx_atp_account_take(&t->ticket, user, 1);
    }
}


static void
ngx_atp_connect_granted(ngx_atp_ticket_t *ticket)
{
    ngx_atp_connect(ticket->data);
    ngx_atp_connect_tell_wait(ticket->data);
}


ngx_flag_t
ngx_atp_http_unsent(ngx_atp_http_t *http)
{
    return http->transfer && !http->transfer->job.sent;
}


ngx_flag_t
ngx_atp_http_waiting(ngx_atp_http_t *http)
{
    ngx_atp_transfer_t  *t = http->transfer;

    return t && (t->ticket.wanted || t->held_back
                 || t->job.obstacle == NGX_ATP_CURL_NO_SLOT
                 || t->job.obstacle == NGX_ATP_CURL_NO_DESCRIPTOR);
}


void
ngx_atp_connect_pause(ngx_atp_transfer_t *t)
{
    ngx_atp_curl_remove(&t->job);

    t->curl_error[0] = '\0';

    ngx_add_timer(&t->pause, NGX_ATP_CONNECT_PAUSE);

    /* a slow lookup counts towards connect_timeout, whoever has started it */

    if (t->job.obstacle == NGX_ATP_CURL_LOOKING_UP) {
        return;
    }

    ngx_atp_event_cancel(&t->timer);
    ngx_atp_connect_tell_wait(t);

    if (!t->warned) {
        t->warned = 1;

        ngx_log_error(NGX_LOG_WARN, t->http->log, 0,
                      "atp: %s not enough; the request to \"%V\" waits",
                      t->job.obstacle == NGX_ATP_CURL_NO_SLOT
                      ? "worker_connections are" : "worker_rlimit_nofile is",
                      &t->http->peer);
    }
}


void
ngx_atp_connect_again(ngx_atp_transfer_t *t)
{
    ngx_atp_event_schedule(&t->timer, t->http->endpoint->connect_timeout);
    ngx_atp_connect(t);
}


static void
ngx_atp_connect_pause_over(ngx_event_t *ev)
{
    ngx_atp_connect(ev->data);
    ngx_atp_connect_tell_wait(ev->data);
}


void
ngx_atp_connect_hold_back(ngx_atp_transfer_t *t)
{
    t->pause.handler = ngx_atp_connect_offer_again;
    ngx_add_timer(&t->pause, NGX_ATP_CONNECT_PAUSE);

    if (!t->held_back) {
        t->held_back = 1;
        t->held_at = ngx_current_msec;

        ngx_atp_connect_tell_wait(t);
    }
}


static void
ngx_atp_connect_offer_again(ngx_event_t *ev)
{
    CURLcode             code;
    ngx_atp_transfer_t  *t;

    t = ev->data;
    t->active_at = ngx_current_msec;

    /* a paused socket is not polled, so it has given up its slot */

    if (!ngx_atp_socket_slot_available()) {
        ngx_add_timer(ev, NGX_ATP_CONNECT_PAUSE);
        return;
    }

    /* this calls "on_data", and leaves a failure there to us */

    code = curl_easy_pause(t->job.easy, CURLPAUSE_CONT);

    if (code != CURLE_OK) {
        t->job.handler(&t->job, code);
    }
}


void
ngx_atp_connect_go_on(ngx_atp_transfer_t *t)
{
    t->held_back = 0;
    t->http->delay += ngx_current_msec - t->held_at;

    ngx_atp_connect_tell_wait(t);
}


static void
ngx_atp_connect_tell_wait(ngx_atp_transfer_t *t)
{
    if (t->http->on_wait) {
        t->http->on_wait(t->http);
    }
}


static void
ngx_atp_connect(ngx_atp_transfer_t *t)
{
    ngx_int_t        rc;
    ngx_atp_http_t  *http;

    http = t->http;

    if (!t->timer.timer_set) {
        http->delay = ngx_current_msec - t->started;
        ngx_add_timer(&t->timer, http->endpoint->connect_timeout);
    }

    rc = ngx_atp_authorization_add(t);

    if (rc == NGX_ERROR) {
        ngx_atp_event_schedule(&t->timer, 1);
    }

    if (rc != NGX_OK) {
        return;
    }

    rc = ngx_atp_connect_choose_peer(t);

    if (rc == NGX_OK) {
        rc = t->direct ? ngx_atp_direct_reuse(t) : NGX_DECLINED;
    }

    if (rc == NGX_DECLINED) {
        rc = ngx_atp_connect_add_job(t);
    }

    if (rc == NGX_OK) {
        return;
    }

    t->job.local_fault = rc == NGX_BUSY
                         ? "every server is down or has reached max_conns"
                         : "out of memory";

    ngx_atp_event_schedule(&t->timer, 1);
}


static ngx_int_t
ngx_atp_connect_choose_peer(ngx_atp_transfer_t *t)
{
    ngx_atp_upstream_t  *upstream;

    upstream = t->http->endpoint->target->upstream;

    if (upstream && t->peer == NULL) {
        return ngx_atp_peer_take(t->http, upstream, &t->peer);
    }

    return NGX_OK;
}


static ngx_int_t
ngx_atp_connect_add_job(ngx_atp_transfer_t *t)
{
    if ((t->direct && ngx_atp_dial_prepare(t) != NGX_OK)
        || ngx_atp_connect_set_route(t) != NGX_OK)
    {
        return NGX_ERROR;
    }

    /* libcurl cannot tell our certificates apart, so endpoints stay apart */

    return ngx_atp_curl_add(&t->job, t->http->endpoint->target);
}


ngx_int_t
ngx_atp_connect_set_options(ngx_atp_transfer_t *t)
{
    CURL                *easy;
    ngx_atp_endpoint_t  *endpoint;

    easy = t->job.easy;
    endpoint = t->http->endpoint;

    if (curl_easy_setopt(easy, CURLOPT_PROTOCOLS_STR, "http,https")
        || curl_easy_setopt(easy, CURLOPT_TCP_KEEPALIVE, 1L)
        || curl_easy_setopt(easy, CURLOPT_ERRORBUFFER, t->curl_error)

        /* empty strings keep libcurl from asking the environment */
        || curl_easy_setopt(easy, CURLOPT_PROXY, endpoint->target->proxy.data)
        || curl_easy_setopt(easy, CURLOPT_NOPROXY, "")
        || curl_easy_setopt(easy, CURLOPT_SUPPRESS_CONNECT_HEADERS, 1L)

        /* our timer ends the wait; libcurl shares it out among addresses */
        || curl_easy_setopt(easy, CURLOPT_CONNECTTIMEOUT_MS,
                            (long) endpoint->connect_timeout)

        || curl_easy_setopt(easy, CURLOPT_BUFFERSIZE,
                            NGX_ATP_CONNECT_RECEIVE_BUFFER))
    {
        return NGX_ERROR;
    }

    return NGX_OK;
}


/* where to connect, if that is not the host that the request names */

static ngx_int_t
ngx_atp_connect_set_route(ngx_atp_transfer_t *t)
{
    u_char          *rule;
    CURLcode         code;
    ngx_atp_http_t  *http;

    http = t->http;

    if (t->route.data || (t->peer == NULL && http->endpoint->host.len == 0)) {
        return NGX_OK;
    }

    if (t->peer && ngx_strncasecmp(http->peer.data, (u_char *) "unix:", 5) == 0)
    {
        code = curl_easy_setopt(t->job.easy, CURLOPT_UNIX_SOCKET_PATH,
                                http->peer.data + 5);

        return code ? NGX_ERROR : NGX_OK;
    }

    rule = ngx_pnalloc(http->pool, sizeof("::") + http->peer.len);
    if (rule == NULL) {
        return NGX_ERROR;
    }

    ngx_sprintf(rule, "::%V%Z", &http->peer);
    t->route.data = (char *) rule;

    code = curl_easy_setopt(t->job.easy, CURLOPT_CONNECT_TO, &t->route);

    return code ? NGX_ERROR : NGX_OK;
}
