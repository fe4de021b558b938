
#include "net/http/ngx_atp_socket.h"
#include "net/http/ngx_atp_transfer.h"
#include "net/ngx_atp_event.h"


#define NGX_ATP_DIRECT_READ_SIZE   16384

/* after a read this large, more may be waiting: the transfer does not rest */
#define NGX_ATP_DIRECT_LARGE_READ  8192

#define NGX_ATP_DIRECT_WRITE_SIZE  65536
#define NGX_ATP_DIRECT_TLS_RECORD  16384
#define NGX_ATP_DIRECT_WRITES      8        /* in one pass of the loop */

/* how many resting transfers end together, and the times between such groups */
#define NGX_ATP_DIRECT_ENDS        8
#define NGX_ATP_DIRECT_ENDS_GAP    6
#define NGX_ATP_DIRECT_ENDS_DELAY  60       /* at most */


static void ngx_atp_direct_handler(ngx_event_t *ev);
static void ngx_atp_direct_open(ngx_atp_transfer_t *t);
static void ngx_atp_direct_send(ngx_atp_transfer_t *t);
static void ngx_atp_direct_read(ngx_atp_transfer_t *t);
static ngx_int_t ngx_atp_direct_take(ngx_atp_transfer_t *t, ngx_buf_t *in);
static void ngx_atp_direct_complete(ngx_atp_transfer_t *t, ngx_flag_t reusable);
static ngx_msec_t ngx_atp_direct_end_delay(void);
static void ngx_atp_direct_end_delayed(ngx_event_t *ev);
static void ngx_atp_direct_broken(ngx_atp_transfer_t *t, ssize_t n);
static void ngx_atp_direct_wait(ngx_atp_transfer_t *t, ngx_flag_t trickling);
static void ngx_atp_direct_watch(ngx_atp_transfer_t *t, int what);
static void ngx_atp_direct_end(ngx_atp_transfer_t *t, CURLcode code);
static ngx_atp_conn_t *ngx_atp_direct_detach(ngx_atp_direct_t *direct);


ngx_int_t
ngx_atp_direct_reuse(ngx_atp_transfer_t *t)
{
    ngx_atp_conn_t  *conn;

    /* the job that would connect then reports the obstacle */

    if (!ngx_atp_socket_slot_available()) {
        return NGX_DECLINED;
    }

    conn = ngx_atp_conn_take(t->http->endpoint->target, &t->http->peer);
    if (conn == NULL) {
        return NGX_DECLINED;
    }

    t->job.obstacle = NGX_ATP_CURL_UNHINDERED;
    t->job.local_fault = NULL;
    t->job.opened = 0;

    return ngx_atp_direct_start(t, conn);
}


ngx_int_t
ngx_atp_direct_start(ngx_atp_transfer_t *t, ngx_atp_conn_t *conn)
{
    ngx_atp_direct_t  *direct = t->direct;

    ngx_memzero(direct, sizeof(ngx_atp_direct_t));

    ngx_atp_http1_init(&direct->response, t->http->pool, NGX_ATP_HTTP_MAX_HEAD);

    if (ngx_atp_direct_write_head(t) != NGX_OK) {
        t->job.local_fault = "out of memory";
        ngx_atp_conn_close(conn);
        return NGX_ERROR;
    }

    direct->slot = ngx_atp_socket_attach(conn->fd, ngx_atp_direct_handler, t);

    if (direct->slot == NULL) {
        t->job.obstacle = NGX_ATP_CURL_NO_SLOT;
        ngx_atp_conn_close(conn);
        return NGX_ERROR;
    }

    direct->conn = conn;

    ngx_post_event(direct->slot->write, &ngx_posted_events);

    return NGX_OK;
}


static void
ngx_atp_direct_handler(ngx_event_t *ev)
{
    ngx_connection_t    *c;
    ngx_atp_transfer_t  *t;

    c = ev->data;
    t = c->data;

    if (c->close) {
        ngx_atp_conn_close_all_idle();

        t->job.local_fault = ngx_atp_curl_shut_down();
        ngx_atp_direct_end(t, CURLE_ABORTED_BY_CALLBACK);

    } else if (!t->job.sent) {
        ngx_atp_direct_open(t);

    } else if (ev->write) {
        ngx_atp_direct_send(t);

    } else {
        ngx_atp_direct_read(t);
    }
}


static void
ngx_atp_direct_open(ngx_atp_transfer_t *t)
{
    int        wanted;
    CURLcode   code;

    if (t->job.opened && t->direct->conn->ssl) {
        code = ngx_atp_tls_handshake(t->http->endpoint, t->direct->conn->ssl,
                                     &wanted, t->curl_error);

        if (code == CURLE_AGAIN) {
            ngx_atp_direct_watch(t, wanted);
            return;
        }

        if (code != CURLE_OK) {
            ngx_atp_direct_end(t, code);
            return;
        }
    }

    t->job.sent = 1;
    t->job.on_send(&t->job);

    t->direct->sending = 1;

    ngx_atp_direct_send(t);
}


static void
ngx_atp_direct_send(ngx_atp_transfer_t *t)
{
    u_char                   buf[NGX_ATP_DIRECT_WRITE_SIZE];
    size_t                   size, len;
    ssize_t                  n;
    ngx_uint_t               writes;
    ngx_atp_direct_t        *direct;
    ngx_atp_direct_place_t   place;

    direct = t->direct;
    size = direct->conn->ssl ? NGX_ATP_DIRECT_TLS_RECORD : sizeof(buf);

    for (writes = 0; direct->sending && writes < NGX_ATP_DIRECT_WRITES;
         writes++)
    {
        place = direct->unsent;
        len = ngx_atp_direct_gather(t, &place, buf, size);

        n = ngx_atp_conn_send(direct->conn, buf, len);

        if (n == NGX_BUSY) {
            ngx_atp_direct_watch(t, CURL_POLL_IN);
            return;
        }

        /* after a failure, an answer that tells why may be there to read */

        if (n < 0) {
            direct->sending = (n == NGX_AGAIN);
            break;
        }

        t->active_at = ngx_current_msec;

        direct->sent += (off_t) ngx_atp_direct_gather(t, &direct->unsent, NULL,
                                                      n);

        direct->all_sent = (direct->sent
                            == (off_t) direct->head.len + t->body_size);
        direct->sending = !direct->all_sent;
    }

    ngx_atp_direct_wait(t, 0);
}


static void
ngx_atp_direct_read(ngx_atp_transfer_t *t)
{
    u_char             buf[NGX_ATP_DIRECT_READ_SIZE];
    ssize_t            n;
    ngx_buf_t          in;
    ngx_atp_direct_t  *direct;

    direct = t->direct;

    n = ngx_atp_conn_recv(direct->conn, buf, sizeof(buf), t->curl_error);

    if (n == NGX_AGAIN) {
        ngx_atp_direct_wait(t, 0);
        return;
    }

    if (n <= 0) {
        ngx_atp_direct_broken(t, n);
        return;
    }

    in.pos = buf;
    in.last = buf + n;

    switch (ngx_atp_direct_take(t, &in)) {

    case NGX_AGAIN:
        ngx_atp_direct_wait(t, n < NGX_ATP_DIRECT_LARGE_READ);
        break;

    case NGX_DONE:
        ngx_atp_direct_complete(t, direct->all_sent && !direct->response.closes
                                   && in.pos == in.last);
        break;

    case NGX_ABORT:
        ngx_atp_direct_end(t, CURLE_WRITE_ERROR);
        break;

    default: /* NGX_ERROR */
        ngx_cpystrn((u_char *) t->curl_error, (u_char *) direct->response.error,
                    CURL_ERROR_SIZE);

        ngx_atp_direct_end(t, CURLE_WEIRD_SERVER_REPLY);
    }
}


/* returns as ngx_atp_http1_read_body(), or NGX_ABORT if a handler says so */

static ngx_int_t
ngx_atp_direct_take(ngx_atp_transfer_t *t, ngx_buf_t *in)
{
    ngx_int_t         rc;
    ngx_str_t         piece;
    ngx_atp_http1_t  *response;

    response = &t->direct->response;

    if (response->status == 0) {
        t->active_at = ngx_current_msec;

        rc = ngx_atp_http1_read_head(response, in);
        if (rc != NGX_OK) {
            return rc;
        }

        if (response->status >= NGX_HTTP_SPECIAL_RESPONSE) {
            t->direct->sending = 0;
        }

        if (ngx_atp_transfer_head(t, response->status) != NGX_OK) {
            return NGX_ABORT;
        }
    }

    while ((rc = ngx_atp_http1_read_body(response, in, &piece)) == NGX_OK) {
        if (ngx_atp_transfer_data(t, piece.data, piece.len) != NGX_OK) {
            return NGX_ABORT;
        }
    }

    return rc;
}


static void
ngx_atp_direct_complete(ngx_atp_transfer_t *t, ngx_flag_t reusable)
{
    ngx_msec_t  delay;

    delay = t->direct->resting ? ngx_atp_direct_end_delay() : 0;

    if (reusable) {
        ngx_atp_conn_keep(ngx_atp_direct_detach(t->direct));
    }

    if (delay == 0) {
        ngx_atp_direct_end(t, CURLE_OK);
        return;
    }

    ngx_atp_direct_abort(t);

    t->timer.handler = ngx_atp_direct_end_delayed;
    ngx_atp_event_schedule(&t->timer, delay);
}


/*
 * Resting transfers are read together, so many may end at once.  What follows
 * an end costs as much as dozens of reads, and all that those have brought
 * would wait for it.  So only a few end at once, and the others in groups.
 */

static ngx_msec_t
ngx_atp_direct_end_delay(void)
{
    static ngx_msec_t  due;
    static ngx_uint_t  count;

    if (due - ngx_current_msec > NGX_ATP_DIRECT_ENDS_DELAY) {

        /* the latest group's time is past */

        due = ngx_current_msec;
        count = 0;
    }

    if (count++ == NGX_ATP_DIRECT_ENDS) {
        due = ngx_current_msec
              + ngx_min(due - ngx_current_msec + NGX_ATP_DIRECT_ENDS_GAP,
                        NGX_ATP_DIRECT_ENDS_DELAY);
        count = 1;
    }

    return due - ngx_current_msec;
}


static void
ngx_atp_direct_end_delayed(ngx_event_t *ev)
{
    ngx_atp_transfer_end(ev->data, CURLE_OK);
}


/* "n" is 0 if the server has closed the connection in good order */

static void
ngx_atp_direct_broken(ngx_atp_transfer_t *t, ssize_t n)
{
    ngx_atp_http1_t  *response = &t->direct->response;

    if (n == 0 && ngx_atp_http1_ends_at_close(response)) {
        ngx_atp_direct_end(t, CURLE_OK);
        return;
    }

    if (n == 0) {
        ngx_sprintf((u_char *) t->curl_error, "the server closed the "
                    "connection before the end of its answer%Z");
    }

    if (response->head.str.len == 0 && !t->job.opened) {
        t->job.resend = 1;
    }

    ngx_atp_direct_end(t, CURLE_RECV_ERROR);
}


/* "trickling": a read has just given a little, which was all that there was */

static void
ngx_atp_direct_wait(ngx_atp_transfer_t *t, ngx_flag_t trickling)
{
    ngx_flag_t         rested;
    ngx_atp_direct_t  *direct;

    direct = t->direct;
    rested = direct->resting;

    direct->resting = (rested || direct->may_rest)
                      && trickling && !direct->sending
                      && !direct->conn->pending;
    direct->may_rest = 0;

    if (direct->resting) {
        if (!rested) {
            ngx_atp_direct_watch(t, CURL_POLL_NONE);
        }

        return;
    }

    if (direct->conn->pending) {
        ngx_post_event(direct->slot->read, &ngx_posted_next_events);
    }

    ngx_atp_direct_watch(t, direct->sending ? CURL_POLL_INOUT : CURL_POLL_IN);
}


static void
ngx_atp_direct_watch(ngx_atp_transfer_t *t, int what)
{
    if (ngx_atp_socket_watch(t->direct->slot, what) != NGX_OK) {
        t->job.local_fault = "the connection cannot be polled";
        ngx_atp_direct_end(t, CURLE_ABORTED_BY_CALLBACK);
    }
}


void
ngx_atp_http_rest(ngx_atp_http_t *http, ngx_msec_t interval)
{
    ngx_atp_transfer_t  *t = http->transfer;

    /* while it rests, a transfer must not run into its read timeout */

    if (t && t->direct && interval < t->read_timeout / 2) {
        t->direct->may_rest = 1;
    }
}


ngx_flag_t
ngx_atp_http_resting(ngx_atp_http_t *http)
{
    ngx_atp_transfer_t  *t = http->transfer;

    return t && t->direct && t->direct->resting;
}


void
ngx_atp_http_read(ngx_atp_http_t *http)
{
    if (ngx_atp_http_resting(http)) {
        ngx_atp_direct_read(http->transfer);
    }
}


void
ngx_atp_http_footprint(ngx_atp_http_t *http, ngx_atp_footprint_t *footprint)
{
    ngx_atp_transfer_t  *t = http->transfer;

    if (t && t->direct) {
        ngx_atp_footprint_add(footprint, t);
        ngx_atp_footprint_add(footprint, t->direct);
        ngx_atp_footprint_add(footprint, t->direct->conn);
    }
}


static void
ngx_atp_direct_end(ngx_atp_transfer_t *t, CURLcode code)
{
    ngx_atp_direct_abort(t);
    ngx_atp_transfer_end(t, code);
}


void
ngx_atp_direct_abort(ngx_atp_transfer_t *t)
{
    if (t->direct->conn) {
        ngx_atp_conn_close(ngx_atp_direct_detach(t->direct));
    }
}


static ngx_atp_conn_t *
ngx_atp_direct_detach(ngx_atp_direct_t *direct)
{
    ngx_atp_conn_t  *conn;

    ngx_atp_socket_detach(direct->slot);

    conn = direct->conn;

    direct->conn = NULL;
    direct->slot = NULL;
    direct->resting = 0;

    return conn;
}
