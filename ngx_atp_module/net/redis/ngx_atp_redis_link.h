
/*
 * One connection to Redis or to a Sentinel, which reconnects whenever
 * it is lost: address lookup, TLS, AUTH, buffers and the reply timeout.
 *
 * The owner embeds the link, and stops it before freeing it, though never
 * from one of that link's own handlers.  Handlers fire from the event loop,
 * and "closed" also from ngx_atp_redis_link_close().
 */


#ifndef _NGX_ATP_REDIS_LINK_H_INCLUDED_
#define _NGX_ATP_REDIS_LINK_H_INCLUDED_


#include <ngx_config.h>
#include <ngx_core.h>
#include <ngx_event.h>

#include "codec/ngx_atp_buf.h"
#include "net/ngx_atp_event.h"
#include "net/redis/ngx_atp_redis.h"


/* the size of one command or reply: 64 MiB of content, and its framing */
#define NGX_ATP_REDIS_MAX_MESSAGE  (80 * 1024 * 1024)

/* how much one pass of the event loop writes to a connection */
#define NGX_ATP_REDIS_WRITE_SIZE   (1024 * 1024)

/* how often a connection is pinged, in case it is half-open */
#define NGX_ATP_REDIS_PING_TIME    2000

#define NGX_ATP_REDIS_HOST_LEN     256

/* what a bulk string adds to its content, at most */
#define NGX_ATP_REDIS_BULK_LEN     (sizeof("$" CRLF CRLF) - 1 + NGX_SIZE_T_LEN)


typedef struct {
    ngx_url_t                    *server;      /* configured with this host */
    in_port_t                     port;        /* 0 for a unix socket */
    u_char                        host[NGX_ATP_REDIS_HOST_LEN];
} ngx_atp_redis_address_t;


typedef enum {
    NGX_ATP_REDIS_CLOSED = 0,
    NGX_ATP_REDIS_CONNECTING,
    NGX_ATP_REDIS_GREETING,
    NGX_ATP_REDIS_READY
} ngx_atp_redis_link_state_e;


typedef struct ngx_atp_redis_link_s  ngx_atp_redis_link_t;

typedef void (*ngx_atp_redis_link_pt)(ngx_atp_redis_link_t *link);


typedef struct {
    ngx_atp_redis_link_pt         ready;

    /* every "interval" while the link is ready */
    ngx_atp_redis_link_pt         tick;

    /* optional: adds to "out" before a write; NGX_AGAIN if more is to come */
    ngx_int_t                   (*fill)(ngx_atp_redis_link_t *link);

    /*
     * Returns NGX_OK for an awaited reply, NGX_DONE for one that it keeps and
     * will free, and NGX_DECLINED for a message that nobody awaited.
     */
    ngx_int_t                   (*reply)(ngx_atp_redis_link_t *link,
                                         redisReply *reply);

    /* also after a failed attempt; may change "address" or stop the link */
    ngx_atp_redis_link_pt         closed;

    /* a Sentinel need not know the user that the servers know */
    ngx_flag_t                    auth_optional;
} ngx_atp_redis_link_handlers_t;


struct ngx_atp_redis_link_s {
    const ngx_atp_redis_link_handlers_t  *handlers;
    void                         *data;

    ngx_atp_redis_address_t       address;
    ngx_msec_t                    timeout;
    ngx_msec_t                    interval;

    ngx_atp_redis_link_state_e    state;
    ngx_uint_t                    awaited;     /* replies */
    ngx_msec_t                    heard;       /* when data last came */
    ngx_msec_t                    opened;
    ngx_uint_t                    choice;      /* among a name's addresses */
    ngx_uint_t                    naddrs;
    ngx_uint_t                    misses;      /* addresses left in a row */

    /* where it last connected to */
    ngx_sockaddr_t                sockaddr;
    socklen_t                     socklen;

    ngx_pool_t                   *pool;
    ngx_connection_t             *connection;
    ngx_resolver_ctx_t           *lookup;

    ngx_atp_buf_t                 out;
    size_t                        written;
    redisReader                  *reader;
    size_t                        partial;     /* bytes of the next reply */

    ngx_event_t                   timer;
    ngx_event_t                   tick;
    ngx_event_t                   flush;

    /* keeps what nginx would log about the connection as "cause" */
    ngx_log_t                     log;
    u_char                        cause[256];

    unsigned                      wanted:1;    /* "fill" is to be called */
    unsigned                      overdue:1;   /* one more read, then close */
    unsigned                      timedout:1;
    unsigned                      failed:1;    /* the last attempt failed */
    unsigned                      pinned:1;    /* to "sockaddr" */
};


/* after a miss: has its name an address that has not been tried yet? */
#define ngx_atp_redis_link_has_untried(link)                                  \
    ((link)->misses > 0 && (link)->misses < (link)->naddrs)


/* ngx_atp_redis_link.c */

void ngx_atp_redis_link_init(ngx_atp_redis_link_t *link,
    const ngx_atp_redis_link_handlers_t *handlers, void *data,
    const ngx_atp_redis_address_t *address);
void ngx_atp_redis_link_start(ngx_atp_redis_link_t *link);

/* starts, and connects only to the address that "model" is connected to */
void ngx_atp_redis_link_start_beside(ngx_atp_redis_link_t *link,
    const ngx_atp_redis_link_t *model);

/* closes without reconnecting, and without calling "closed" */
void ngx_atp_redis_link_stop(ngx_atp_redis_link_t *link);

/* closes and reconnects; logs the cause, unless "fmt" is NULL */
void ngx_cdecl ngx_atp_redis_link_close(ngx_atp_redis_link_t *link,
    const char *fmt, ...);

/* the same, and goes on to the name's next address */
void ngx_atp_redis_link_leave(ngx_atp_redis_link_t *link, const char *cause);

/* called when the address is known, and when the TLS handshake is done */
void ngx_atp_redis_link_connect(ngx_atp_redis_link_t *link, ngx_addr_t *addr);
void ngx_atp_redis_link_greet(ngx_atp_redis_link_t *link);

/* a failure to queue closes the link later */
void ngx_atp_redis_link_write(ngx_atp_redis_link_t *link,
    const ngx_str_t *argv, ngx_uint_t argc);

/* the same, and awaits a reply */
void ngx_atp_redis_link_ask(ngx_atp_redis_link_t *link, const ngx_str_t *argv,
    ngx_uint_t argc);
void ngx_atp_redis_link_ping(ngx_atp_redis_link_t *link);

/* starts a command of "argc" words with the first "n" of them */
void ngx_atp_redis_link_begin(ngx_atp_redis_link_t *link,
    const ngx_str_t *argv, ngx_uint_t n, ngx_uint_t argc);
void ngx_atp_redis_link_await(ngx_atp_redis_link_t *link);

/* has "fill" called, and "out" written, at the end of this pass */
void ngx_atp_redis_link_flush(ngx_atp_redis_link_t *link);


/* ngx_atp_redis_resp.c */

u_char *ngx_atp_redis_write_bulk(u_char *p, const ngx_str_t *value);

/* NULL unless "array" is one, and has an element of that type there */
redisReply *ngx_atp_redis_element(redisReply *array, size_t n, int type);

/* the value of a name in an array of names and values, or NULL */
redisReply *ngx_atp_redis_field(redisReply *array, const char *name);

ngx_flag_t ngx_atp_redis_is_text(redisReply *reply, const char *text);

/* is it an error whose first word is "code"? */
ngx_flag_t ngx_atp_redis_is_error(redisReply *reply, const char *code);


/* ngx_atp_redis_address.c */

void ngx_atp_redis_address_of_server(ngx_atp_redis_address_t *address,
    ngx_url_t *server);
ngx_int_t ngx_atp_redis_address_set(ngx_atp_redis_address_t *address,
    const char *host, size_t len, ngx_int_t port);
ngx_flag_t ngx_atp_redis_address_equal(const ngx_atp_redis_address_t *one,
    const ngx_atp_redis_address_t *two);
void ngx_atp_redis_lookup(ngx_atp_redis_link_t *link);

/* has the name of a link that is ready stopped pointing to where it is? */
ngx_flag_t ngx_atp_redis_address_moved(ngx_atp_redis_link_t *link);


/* ngx_atp_redis_name.c */

ngx_int_t ngx_atp_redis_names_init(ngx_cycle_t *cycle);
void ngx_atp_redis_names_exit(void);

/* at least one; they last until the next call, and their ports mean nothing */
ngx_addr_t *ngx_atp_redis_name_addresses(ngx_url_t *server, ngx_uint_t *naddrs);

/* begins a lookup, unless one is under way or the last is younger than "age" */
void ngx_atp_redis_name_refresh(ngx_url_t *server, ngx_msec_t age);


/* ngx_atp_redis_tls.c */

ngx_int_t ngx_atp_redis_tls_create(ngx_conf_t *cf, ngx_atp_redis_conf_t *conf);
void ngx_atp_redis_tls_handshake(ngx_atp_redis_link_t *link);


/* ngx_atp_redis_log.c: a line is not repeated soon; "address" may be NULL */

void ngx_cdecl ngx_atp_redis_log(ngx_uint_t level,
    const ngx_atp_redis_address_t *address, const char *fmt, ...);


/* NULL outside a worker's life */
extern ngx_atp_redis_conf_t  *ngx_atp_redis_conf;


#endif /* _NGX_ATP_REDIS_LINK_H_INCLUDED_ */
