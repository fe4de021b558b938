
#include "net/http/direct/ngx_atp_conn.h"

#include <openssl/err.h>

#include "codec/ngx_atp_text.h"
#include "net/http/ngx_atp_socket.h"
#include "net/ngx_atp_event.h"


static ngx_flag_t ngx_atp_conn_alive(ngx_atp_conn_t *conn);
static void ngx_atp_conn_end_idle(ngx_atp_conn_t *conn);
static void ngx_atp_conn_reap(ngx_event_t *ev);
static ssize_t ngx_atp_conn_recv_tls(ngx_atp_conn_t *conn, u_char *buf,
    size_t size, char *error);


/* the one that has been idle for longest comes first */
static ngx_queue_t  ngx_atp_idle_conns = {
    &ngx_atp_idle_conns, &ngx_atp_idle_conns
};

static ngx_event_t  ngx_atp_conn_reaper;


#define ngx_atp_conn_longest_idle()                                           \
    ngx_queue_data(ngx_queue_head(&ngx_atp_idle_conns), ngx_atp_conn_t,       \
                   of_worker)


ngx_atp_conn_t *
ngx_atp_conn_create(ngx_atp_endpoint_t *endpoint, const ngx_str_t *peer,
    ngx_socket_t fd)
{
    ngx_atp_conn_t  *conn;

    conn = ngx_calloc(sizeof(ngx_atp_conn_t) + peer->len, ngx_cycle->log);

    if (conn == NULL) {
        (void) ngx_close_socket(fd);
        return NULL;
    }

    conn->fd = fd;
    conn->target = endpoint->target;
    conn->opened = ngx_current_msec;

    conn->peer.data = (u_char *) &conn[1];
    conn->peer.len = peer->len;
    ngx_memcpy(conn->peer.data, peer->data, peer->len);

    if (conn->target->https) {
        conn->ssl = ngx_atp_tls_open(endpoint, fd);

        if (conn->ssl == NULL) {
            ngx_atp_conn_close(conn);
            return NULL;
        }
    }

    return conn;
}


void
ngx_atp_conn_close(ngx_atp_conn_t *conn)
{
    SSL_free(conn->ssl);
    (void) ngx_close_socket(conn->fd);

    ngx_free(conn);
}


void
ngx_atp_conn_keep(ngx_atp_conn_t *conn)
{
    if (conn->pending
        || ngx_current_msec - conn->opened > NGX_ATP_SOCKET_MAX_AGE
        || !ngx_atp_socket_may_idle())
    {
        ngx_atp_conn_close(conn);
        return;
    }

    conn->kept = ngx_current_msec;

    ngx_queue_insert_head(&conn->target->idle, &conn->of_target);
    ngx_queue_insert_tail(&ngx_atp_idle_conns, &conn->of_worker);
    ngx_atp_socket_count_idle(1);

    if (!ngx_atp_conn_reaper.timer_set) {
        ngx_atp_event_init(&ngx_atp_conn_reaper, ngx_atp_conn_reap, NULL);
        ngx_add_timer(&ngx_atp_conn_reaper, NGX_ATP_SOCKET_IDLE_TIME);
    }
}


ngx_atp_conn_t *
ngx_atp_conn_take(ngx_atp_target_t *target, const ngx_str_t *peer)
{
    ngx_queue_t     *q;
    ngx_atp_conn_t  *conn;

    q = ngx_queue_head(&target->idle);

    while (q != ngx_queue_sentinel(&target->idle)) {
        conn = ngx_queue_data(q, ngx_atp_conn_t, of_target);
        q = ngx_queue_next(q);

        if (!ngx_atp_text_equal(&conn->peer, peer)) {
            continue;
        }

        ngx_atp_conn_end_idle(conn);

        if (ngx_atp_conn_alive(conn)) {
            return conn;
        }

        ngx_atp_conn_close(conn);
    }

    return NULL;
}


/* all that a server says between requests is that it closes */

static ngx_flag_t
ngx_atp_conn_alive(ngx_atp_conn_t *conn)
{
    u_char  byte;

    return ngx_current_msec - conn->kept < NGX_ATP_SOCKET_IDLE_TIME
           && recv(conn->fd, &byte, 1, MSG_PEEK) == -1
           && ngx_socket_errno == NGX_EAGAIN;
}


static void
ngx_atp_conn_end_idle(ngx_atp_conn_t *conn)
{
    ngx_queue_remove(&conn->of_target);
    ngx_queue_remove(&conn->of_worker);
    ngx_atp_socket_count_idle(-1);
}


static void
ngx_atp_conn_reap(ngx_event_t *ev)
{
    ngx_msec_t       idle;
    ngx_atp_conn_t  *conn;

    while (!ngx_queue_empty(&ngx_atp_idle_conns)) {
        conn = ngx_atp_conn_longest_idle();
        idle = ngx_current_msec - conn->kept;

        if (idle < NGX_ATP_SOCKET_IDLE_TIME) {
            ngx_add_timer(ev, NGX_ATP_SOCKET_IDLE_TIME - idle);
            return;
        }

        ngx_atp_conn_end_idle(conn);
        ngx_atp_conn_close(conn);
    }
}


void
ngx_atp_conn_close_idle(ngx_atp_target_t *target, const ngx_str_t *peer)
{
    ngx_queue_t     *q;
    ngx_atp_conn_t  *conn;

    q = ngx_queue_head(&target->idle);

    while (q != ngx_queue_sentinel(&target->idle)) {
        conn = ngx_queue_data(q, ngx_atp_conn_t, of_target);
        q = ngx_queue_next(q);

        if (ngx_atp_text_equal(&conn->peer, peer)) {
            ngx_atp_conn_end_idle(conn);
            ngx_atp_conn_close(conn);
        }
    }
}


void
ngx_atp_conn_close_all_idle(void)
{
    ngx_atp_conn_t  *conn;

    while (!ngx_queue_empty(&ngx_atp_idle_conns)) {
        conn = ngx_atp_conn_longest_idle();

        ngx_atp_conn_end_idle(conn);
        ngx_atp_conn_close(conn);
    }

    ngx_atp_event_cancel(&ngx_atp_conn_reaper);
}


ssize_t
ngx_atp_conn_recv(ngx_atp_conn_t *conn, u_char *buf, size_t size, char *error)
{
    ssize_t    n;
    ngx_err_t  err;

    if (conn->ssl) {
        return ngx_atp_conn_recv_tls(conn, buf, size, error);
    }

    n = recv(conn->fd, buf, size, 0);

    if (n != -1) {
        return n;
    }

    err = ngx_socket_errno;

    if (err == NGX_EAGAIN || err == NGX_EINTR) {
        return NGX_AGAIN;
    }

    *ngx_strerror(err, (u_char *) error, CURL_ERROR_SIZE - 1) = '\0';

    return NGX_ERROR;
}


/* OpenSSL reads ahead, so one recv() serves all the records that have come */

static ssize_t
ngx_atp_conn_recv_tls(ngx_atp_conn_t *conn, u_char *buf, size_t size,
    char *error)
{
    int     n, cause;
    size_t  len;

    /* what nginx has left there would be taken for this call's error */

    if (ERR_peek_error()) {
        ERR_clear_error();
    }

    len = 0;

    do {
        ngx_set_errno(0);

        n = SSL_read(conn->ssl, buf + len, (int) (size - len));
        if (n <= 0) {
            break;
        }

        len += n;
        conn->pending = SSL_has_pending(conn->ssl);

    } while (conn->pending && len < size);

    if (n > 0) {

        /*
         * A session ticket makes OpenSSL 3.0 take a buffer for writing, and
         * keep it.  This can go when SSL_MODE_RELEASE_BUFFERS frees that too.
         */

        if (!conn->pending) {
            (void) SSL_free_buffers(conn->ssl);
        }

        return (ssize_t) len;
    }

    cause = SSL_get_error(conn->ssl, n);

    if (cause == SSL_ERROR_WANT_READ || cause == SSL_ERROR_WANT_WRITE) {
        conn->pending = 0;
        return len ? (ssize_t) len : NGX_AGAIN;
    }

    /* an end or a failure comes again, once the bytes before it are taken */

    conn->pending = 1;

    if (len || cause == SSL_ERROR_ZERO_RETURN) {
        ERR_clear_error();
        return (ssize_t) len;
    }

    ngx_atp_tls_explain(error, "TLS has failed");

    return NGX_ERROR;
}


ssize_t
ngx_atp_conn_send(ngx_atp_conn_t *conn, const u_char *buf, size_t size)
{
    int      cause;
    ssize_t  n;

    if (conn->ssl == NULL) {
        n = send(conn->fd, buf, size, 0);

        if (n != -1) {
            return n;
        }

        return ngx_socket_errno == NGX_EAGAIN || ngx_socket_errno == NGX_EINTR
               ? NGX_AGAIN : NGX_ERROR;
    }

    ERR_clear_error();

    n = SSL_write(conn->ssl, buf, (int) size);

    if (n > 0) {
        return n;
    }

    cause = SSL_get_error(conn->ssl, (int) n);

    ERR_clear_error();

    if (cause == SSL_ERROR_WANT_READ) {
        return NGX_BUSY;
    }

    return cause == SSL_ERROR_WANT_WRITE ? NGX_AGAIN : NGX_ERROR;
}
