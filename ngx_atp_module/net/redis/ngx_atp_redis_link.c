
#include <ngx_config.h>
#include <ngx_core.h>
#include <ngx_event.h>
#include <ngx_event_connect.h>

#include "net/redis/ngx_atp_redis_link.h"
#include "net/ngx_atp_account.h"


#define NGX_ATP_REDIS_READ_SIZE      16384
#define NGX_ATP_REDIS_READS          8         /* in one pass of the loop */

/* before a retry: a failed connect is cheap, a failed handshake is not */
#define NGX_ATP_REDIS_CONNECT_PAUSE  100
#define NGX_ATP_REDIS_GREET_PAUSE    400

/*
 * The kernel's own retries of a connect grow too far apart.  This can go when
 * a socket can bound their interval on every supported system.
 */
#define NGX_ATP_REDIS_REDIAL_TIME    1000

#define NGX_ATP_REDIS_LAST_CHANCE    50


static void ngx_atp_redis_link_keep_cause(ngx_log_t *log, ngx_uint_t level,
    u_char *buf, size_t len);
static void ngx_atp_redis_link_timer_handler(ngx_event_t *ev);
static void ngx_atp_redis_link_open(ngx_atp_redis_link_t *link);
static void ngx_atp_redis_link_connected(ngx_event_t *ev);
static void ngx_atp_redis_link_ready(ngx_atp_redis_link_t *link);
static void ngx_atp_redis_link_tick_handler(ngx_event_t *ev);
static void ngx_atp_redis_link_write_handler(ngx_event_t *wev);
static void ngx_atp_redis_link_flush_handler(ngx_event_t *ev);
static void ngx_atp_redis_link_read_handler(ngx_event_t *rev);
static ngx_int_t ngx_atp_redis_link_parse(ngx_atp_redis_link_t *link,
    u_char *buf, size_t len);
static ngx_int_t ngx_atp_redis_link_auth_reply(ngx_atp_redis_link_t *link,
    redisReply *reply);


void
ngx_atp_redis_link_init(ngx_atp_redis_link_t *link,
    const ngx_atp_redis_link_handlers_t *handlers, void *data,
    const ngx_atp_redis_address_t *address)
{
    ngx_memzero(link, sizeof(ngx_atp_redis_link_t));

    link->handlers = handlers;
    link->data = data;
    link->address = *address;
    link->timeout = ngx_atp_redis_conf->timeout;
    link->interval = NGX_ATP_REDIS_PING_TIME;

    link->log.log_level = NGX_LOG_ERR;
    link->log.writer = ngx_atp_redis_link_keep_cause;
    link->log.wdata = link;

    ngx_atp_event_init(&link->timer, ngx_atp_redis_link_timer_handler, link);
    ngx_atp_event_init(&link->tick, ngx_atp_redis_link_tick_handler, link);
    ngx_atp_event_init(&link->flush, ngx_atp_redis_link_flush_handler, link);
}


/*
 * nginx would log each failed attempt, and some as critical.  Its message is
 * kept instead, without the time and the process id, and quoted in ours.
 * This can go when ngx_event_connect_peer() can be told to log nothing.
 */

static void
ngx_atp_redis_link_keep_cause(ngx_log_t *log, ngx_uint_t level, u_char *buf,
    size_t len)
{
    u_char                *p, *last;
    ngx_atp_redis_link_t  *link;

    link = log->wdata;
    last = buf + len - NGX_LINEFEED_SIZE;

    p = ngx_strnstr(buf, ": ", len);
    p = p ? p + 2 : buf;

    ngx_cpystrn(link->cause, p,
                ngx_min((size_t) (last - p) + 1, sizeof(link->cause)));
}


void
ngx_atp_redis_link_start(ngx_atp_redis_link_t *link)
{
    ngx_atp_event_schedule(&link->timer, 0);
}


void
ngx_atp_redis_link_start_beside(ngx_atp_redis_link_t *link,
    const ngx_atp_redis_link_t *model)
{
    link->sockaddr = model->sockaddr;
    link->socklen = model->socklen;
    link->pinned = 1;

    ngx_atp_redis_link_start(link);
}


void
ngx_atp_redis_link_stop(ngx_atp_redis_link_t *link)
{
    ngx_connection_t  *c;

    ngx_atp_event_cancel(&link->timer);
    ngx_atp_event_cancel(&link->tick);
    ngx_atp_event_cancel(&link->flush);

    if (link->lookup) {
        ngx_resolve_name_done(link->lookup);
        link->lookup = NULL;
    }

    c = link->connection;

    if (c) {
        if (c->ssl) {
            c->ssl->no_wait_shutdown = 1;
            c->ssl->no_send_shutdown = 1;
            (void) ngx_ssl_shutdown(c);
        }

        ngx_close_connection(c);
        link->connection = NULL;

        ngx_atp_account_redis_closed();
    }

    if (link->reader) {
        redisReaderFree(link->reader);
        link->reader = NULL;
    }

    if (link->pool) {
        ngx_destroy_pool(link->pool);
        link->pool = NULL;
    }

    link->state = NGX_ATP_REDIS_CLOSED;
    link->awaited = 0;
    link->written = 0;
    link->partial = 0;
    link->wanted = 0;
    link->overdue = 0;
}


void ngx_cdecl
ngx_atp_redis_link_close(ngx_atp_redis_link_t *link, const char *fmt, ...)
{
    u_char      *last, text[NGX_MAX_ERROR_STR / 2];
    va_list      args;
    ngx_msec_t   pause;

    if (fmt) {
        va_start(args, fmt);
        last = ngx_vslprintf(text, text + sizeof(text), fmt, args);
        va_end(args);

        ngx_atp_redis_log(NGX_LOG_ERR, &link->address,
                          "is unavailable: %*s; connecting again",
                          (size_t) (last - text), text);
    }

    link->failed = (link->state != NGX_ATP_REDIS_READY);

    if (link->failed || link->timedout) {
        link->choice++;
        link->misses++;
    }

    pause = 1;

    if (!ngx_atp_redis_link_has_untried(link)) {

        if (link->state <= NGX_ATP_REDIS_CONNECTING) {
            pause = NGX_ATP_REDIS_CONNECT_PAUSE;

        } else if (ngx_current_msec - link->opened < NGX_ATP_REDIS_GREET_PAUSE)
        {
            pause = link->opened + NGX_ATP_REDIS_GREET_PAUSE - ngx_current_msec;
        }
    }

    ngx_atp_redis_link_stop(link);
    ngx_add_timer(&link->timer, pause);

    link->handlers->closed(link);
}


void
ngx_atp_redis_link_leave(ngx_atp_redis_link_t *link, const char *cause)
{
    link->choice++;
    link->misses++;

    ngx_atp_redis_link_close(link, "%s", cause);
}


static void
ngx_atp_redis_link_timer_handler(ngx_event_t *ev)
{
    ngx_msec_t             silence, limit;
    ngx_atp_redis_link_t  *link;

    link = ev->data;

    if (link->state == NGX_ATP_REDIS_CLOSED) {
        ngx_atp_redis_link_open(link);
        return;
    }

    if (link->state == NGX_ATP_REDIS_READY && link->awaited == 0) {
        return;
    }

    silence = ngx_current_msec - link->heard;
    limit = link->timeout;

    if (link->failed && link->connection
        && link->state == NGX_ATP_REDIS_CONNECTING)
    {
        limit = ngx_min(limit, NGX_ATP_REDIS_REDIAL_TIME);
    }

    if (silence < limit) {
        link->overdue = 0;
        ngx_add_timer(ev, ngx_min(limit - silence, NGX_ATP_REDIS_REDIAL_TIME));
        return;
    }

    /*
     * A worker that was stopped runs its timers before it reads its sockets.
     * This can go when nginx polls again after an interrupted epoll_wait().
     */

    if (!link->overdue) {
        link->overdue = 1;
        ngx_add_timer(ev, NGX_ATP_REDIS_LAST_CHANCE);
        return;
    }

    link->timedout = 1;

    ngx_atp_redis_link_close(link, "it timed out after %M ms", limit);
}


static void
ngx_atp_redis_link_open(ngx_atp_redis_link_t *link)
{
    link->state = NGX_ATP_REDIS_CONNECTING;
    link->opened = ngx_current_msec;
    link->heard = ngx_current_msec;
    link->timedout = 0;

    ngx_cpystrn(link->cause, (u_char *) "it closed the connection",
                sizeof(link->cause));

    /* in a pool this small, each block that "out" outgrows can be freed */
    link->pool = ngx_create_pool(NGX_MIN_POOL_SIZE, &link->log);

    link->reader = redisReaderCreate();

    if (link->pool == NULL || link->reader == NULL) {
        ngx_atp_redis_link_close(link, "the worker is out of memory");
        return;
    }

    /* or hiredis would free and allocate its buffer around each full read */
    link->reader->maxbuf = (size_t) 4 * NGX_ATP_REDIS_READ_SIZE;

    ngx_atp_buf_init(&link->out, link->pool,
                     (size_t) 2 * NGX_ATP_REDIS_MAX_MESSAGE);

    ngx_add_timer(&link->timer,
                  ngx_min(link->timeout, NGX_ATP_REDIS_REDIAL_TIME));

    ngx_atp_redis_lookup(link);
}


void
ngx_atp_redis_link_connect(ngx_atp_redis_link_t *link, ngx_addr_t *addr)
{
    ngx_int_t               rc;
    ngx_connection_t       *c;
    ngx_peer_connection_t   peer;

    ngx_memzero(&peer, sizeof(ngx_peer_connection_t));

    peer.sockaddr = addr->sockaddr;
    peer.socklen = addr->socklen;
    peer.name = &addr->name;
    peer.get = ngx_event_get_peer;
    peer.log = &link->log;
    peer.log_error = NGX_ERROR_ERR;

    rc = ngx_event_connect_peer(&peer);

    if (rc != NGX_OK && rc != NGX_AGAIN) {
        ngx_atp_redis_link_close(link, "%s", link->cause);
        return;
    }

    c = peer.connection;

    c->data = link;
    c->pool = link->pool;
    c->read->handler = ngx_atp_redis_link_connected;
    c->write->handler = ngx_atp_redis_link_connected;

    link->connection = c;

    ngx_atp_account_redis_opened();

    if (rc == NGX_OK) {
        ngx_atp_redis_link_connected(c->write);
    }
}


static void
ngx_atp_redis_link_connected(ngx_event_t *ev)
{
    int                    err;
    socklen_t              len;
    ngx_connection_t      *c;
    ngx_atp_redis_link_t  *link;

    c = ev->data;
    link = c->data;

    if (c->close) {
        ngx_atp_redis_link_close(link, NULL);
        return;
    }

    err = 0;
    len = sizeof(int);

    if (getsockopt(c->fd, SOL_SOCKET, SO_ERROR, (void *) &err, &len) == -1) {
        err = ngx_socket_errno;
    }

    if (err) {
        (void) ngx_connection_error(c, err, "connect() failed");
    }

    if (err || ngx_tcp_nodelay(c) != NGX_OK) {
        ngx_atp_redis_link_close(link, "%s", link->cause);
        return;
    }

    link->state = NGX_ATP_REDIS_GREETING;
    link->heard = ngx_current_msec;

    if (ngx_atp_redis_conf->tls) {
        ngx_atp_redis_tls_handshake(link);

    } else {
        ngx_atp_redis_link_greet(link);
    }
}


void
ngx_atp_redis_link_greet(ngx_atp_redis_link_t *link)
{
    ngx_str_t          argv[3];
    ngx_uint_t         argc;
    ngx_connection_t  *c;

    c = link->connection;

    c->read->handler = ngx_atp_redis_link_read_handler;
    c->write->handler = ngx_atp_redis_link_write_handler;

    if (c->read->ready) {
        ngx_post_event(c->read, &ngx_posted_events);
    }

    ngx_str_set(&argv[0], "AUTH");
    argc = 1;

    if (ngx_atp_redis_conf->user.len) {
        argv[argc++] = ngx_atp_redis_conf->user;

    } else if (ngx_atp_redis_conf->password.len == 0) {
        ngx_atp_redis_link_ready(link);
        return;
    }

    argv[argc++] = ngx_atp_redis_conf->password;

    /* nothing follows until the reply, or it might run as the default user */

    ngx_atp_redis_link_ask(link, argv, argc);
}


static ngx_int_t
ngx_atp_redis_link_auth_reply(ngx_atp_redis_link_t *link, redisReply *reply)
{
    if (reply->type == REDIS_REPLY_ERROR && !link->handlers->auth_optional) {
        ngx_atp_redis_link_close(link, "it refused \"user\" or "
                                 "\"password_file\" (%s)", reply->str);

    } else {
        ngx_atp_redis_link_ready(link);
    }

    return NGX_OK;
}


static void
ngx_atp_redis_link_ready(ngx_atp_redis_link_t *link)
{
    link->state = NGX_ATP_REDIS_READY;

    ngx_add_timer(&link->tick, link->interval);

    link->handlers->ready(link);
}


static void
ngx_atp_redis_link_tick_handler(ngx_event_t *ev)
{
    ngx_atp_redis_link_t  *link;

    link = ev->data;

    ngx_add_timer(ev, link->interval);

    link->handlers->tick(link);
}


void
ngx_atp_redis_link_begin(ngx_atp_redis_link_t *link, const ngx_str_t *argv,
    ngx_uint_t n, ngx_uint_t argc)
{
    size_t       size;
    u_char      *p;
    ngx_uint_t   i;

    size = NGX_ATP_REDIS_BULK_LEN;

    for (i = 0; i < n; i++) {
        size += NGX_ATP_REDIS_BULK_LEN + argv[i].len;
    }

    p = ngx_atp_buf_extend(&link->out, size);
    if (p == NULL) {
        return;
    }

    p = ngx_sprintf(p, "*%ui" CRLF, argc);

    for (i = 0; i < n; i++) {
        p = ngx_atp_redis_write_bulk(p, &argv[i]);
    }

    link->out.str.len = p - link->out.str.data;
}


void
ngx_atp_redis_link_write(ngx_atp_redis_link_t *link, const ngx_str_t *argv,
    ngx_uint_t argc)
{
    ngx_atp_redis_link_begin(link, argv, argc, argc);

    ngx_post_event(&link->flush, &ngx_posted_events);
}


void
ngx_atp_redis_link_await(ngx_atp_redis_link_t *link)
{
    if (link->awaited++) {
        return;
    }

    link->heard = ngx_current_msec;
    link->overdue = 0;

    if (!link->timer.timer_set) {
        ngx_add_timer(&link->timer, link->timeout);
    }
}


void
ngx_atp_redis_link_ask(ngx_atp_redis_link_t *link, const ngx_str_t *argv,
    ngx_uint_t argc)
{
    ngx_atp_redis_link_write(link, argv, argc);
    ngx_atp_redis_link_await(link);
}


void
ngx_atp_redis_link_ping(ngx_atp_redis_link_t *link)
{
    static const ngx_str_t  ping = ngx_string("PING");

    ngx_atp_redis_link_ask(link, &ping, 1);
}


void
ngx_atp_redis_link_flush(ngx_atp_redis_link_t *link)
{
    link->wanted = 1;

    if (!link->flush.posted) {
        ngx_post_event(&link->flush, &ngx_posted_events);
    }
}


/* epoll reports "writable" with every reply, long before the pass has ended */

static void
ngx_atp_redis_link_write_handler(ngx_event_t *wev)
{
    ngx_connection_t      *c;
    ngx_atp_redis_link_t  *link;

    c = wev->data;
    link = c->data;

    ngx_post_event(&link->flush, &ngx_posted_events);
}


static void
ngx_atp_redis_link_flush_handler(ngx_event_t *ev)
{
    size_t                 size;
    ssize_t                n;
    ngx_connection_t      *c;
    ngx_atp_redis_link_t  *link;

    link = ev->data;
    c = link->connection;

    if (link->wanted && link->written == 0) {
        link->wanted = (link->handlers->fill(link) == NGX_AGAIN);
    }

    if (link->out.failed) {
        ngx_atp_redis_link_close(link, "too much is waiting to be sent");
        return;
    }

    size = ngx_min(link->out.str.len - link->written, NGX_ATP_REDIS_WRITE_SIZE);
    n = 0;

    if (size && c->write->ready) {
        n = c->send(c, link->out.str.data + link->written, size);
    }

    if (n == NGX_ERROR || ngx_handle_write_event(c->write, 0) != NGX_OK) {
        ngx_atp_redis_link_close(link, "%s", link->cause);
        return;
    }

    if (n > 0) {
        link->written += n;
    }

    if (link->written == link->out.str.len) {
        ngx_atp_buf_reset(&link->out);
        link->written = 0;
    }

    if (c->write->ready && (link->wanted || link->out.str.len)) {
        ngx_post_event(ev, &ngx_posted_next_events);
    }
}


static void
ngx_atp_redis_link_read_handler(ngx_event_t *rev)
{
    u_char                 buf[NGX_ATP_REDIS_READ_SIZE];
    ssize_t                n;
    ngx_uint_t             reads;
    ngx_connection_t      *c;
    ngx_atp_redis_link_t  *link;

    c = rev->data;
    link = c->data;

    if (c->close) {
        ngx_atp_redis_link_close(link, NULL);
        return;
    }

    for (reads = 0; rev->ready; reads++) {

        if (reads == NGX_ATP_REDIS_READS) {
            ngx_post_event(rev, &ngx_posted_next_events);
            return;
        }

        n = c->recv(c, buf, sizeof(buf));

        if (n == NGX_AGAIN) {
            break;
        }

        if (n <= 0) {
            ngx_atp_redis_link_close(link, "%s", link->cause);
            return;
        }

        if (ngx_atp_redis_link_parse(link, buf, n) != NGX_OK) {
            return;
        }
    }

    if (ngx_handle_read_event(rev, 0) != NGX_OK) {
        ngx_atp_redis_link_close(link, "%s", link->cause);
    }
}


/* returns NGX_ERROR once the link is closed */

static ngx_int_t
ngx_atp_redis_link_parse(ngx_atp_redis_link_t *link, u_char *buf, size_t len)
{
    void       *reply;
    ngx_int_t   rc;

    link->heard = ngx_current_msec;
    link->overdue = 0;
    link->partial += len;

    if (link->partial > NGX_ATP_REDIS_MAX_MESSAGE) {
        ngx_atp_redis_link_close(link, "its reply is too large");
        return NGX_ERROR;
    }

    /* a failure is sticky, and the next call reports it */
    (void) redisReaderFeed(link->reader, (char *) buf, len);

    while (redisReaderGetReply(link->reader, &reply) == REDIS_OK) {

        if (reply == NULL) {
            return NGX_OK;
        }

        link->partial = 0;

        if (link->state == NGX_ATP_REDIS_READY) {
            rc = link->handlers->reply(link, reply);

        } else {
            rc = ngx_atp_redis_link_auth_reply(link, reply);
        }

        if (rc != NGX_DONE) {
            freeReplyObject(reply);
        }

        if (link->state == NGX_ATP_REDIS_CLOSED) {
            return NGX_ERROR;
        }

        if (rc != NGX_DECLINED && link->awaited) {
            link->awaited--;
        }
    }

    ngx_atp_redis_link_close(link, "its reply cannot be read (%s)",
                             link->reader->errstr);
    return NGX_ERROR;
}
