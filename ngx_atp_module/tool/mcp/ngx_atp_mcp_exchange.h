
/*
 * One message to an MCP server and what comes back, over as many transfers
 * as that takes: other peers while none can be reached, and resumption of
 * a stream.  A message that may have arrived is never sent again here.
 *
 * An exchange has a pool of its own, with copies of all that it was given,
 * and starts from the event loop, so one may be opened from inside libcurl.
 * "on_open" and "on_message" run inside libcurl, where none may be closed.
 */


#ifndef _NGX_ATP_MCP_EXCHANGE_H_INCLUDED_
#define _NGX_ATP_MCP_EXCHANGE_H_INCLUDED_


#include "net/ngx_atp_event.h"
#include "tool/mcp/ngx_atp_mcp_reader.h"
#include "tool/ngx_atp_tool.h"


/* the read timeout of a stream whose owner has a deadline of its own */
#define NGX_ATP_MCP_NO_TIMEOUT  ((ngx_msec_t) 7 * 24 * 60 * 60 * 1000)


typedef struct ngx_atp_mcp_exchange_s  ngx_atp_mcp_exchange_t;

struct ngx_atp_mcp_exchange_s {

    /* the owner sets these after opening; only "on_done" is required */
    void                   (*on_open)(ngx_atp_mcp_exchange_t *exchange);
    void                   (*on_message)(ngx_atp_mcp_exchange_t *exchange,
                                         ngx_pool_t *pool,
                                         ngx_atp_json_t *message);
    void                   (*on_done)(ngx_atp_mcp_exchange_t *exchange);
    void                    *data;
    const char              *method;         /* NULL: POST, or GET to listen */
    ngx_msec_t               read_timeout;   /* 0: the endpoint's */
    ngx_atp_take_e           take;
    ngx_atp_link_t          *link;           /* NULL if it may outlive that */
    ngx_flag_t               last_try;       /* go on to no other peer */

    /* what came of it; "reader.response" and "http.status" too */
    ngx_atp_mcp_outcome_e    outcome;
    ngx_str_t                granted;        /* a session id */
    ngx_str_t                challenge;      /* WWW-Authenticate */
    ngx_flag_t               started;
    ngx_flag_t               resumed;

    ngx_pool_t              *pool;
    ngx_atp_id_t             id;             /* empty unless it is a request */
    ngx_atp_mcp_session_t    session;
    ngx_atp_endpoint_t      *endpoint;
    ngx_atp_caller_t        *caller;
    ngx_str_t                token;          /* in the link's pool */
    int64_t                  connected;      /* the link's, at the start */
    ngx_array_t             *headers;
    ngx_array_t              body;
    ngx_array_t              dead_peers;
    ngx_event_t              event;
    ngx_queue_t              queue;          /* of posts */

    ngx_atp_buf_t            last_event;
    ngx_msec_t               resume_delay;
    ngx_uint_t               idle_resumes;

    /* of the current transfer, which has a pool of its own */
    ngx_atp_http_t           http;
    ngx_atp_mcp_reader_t     reader;
    size_t                   unread;         /* bytes since the last message */
    ngx_queue_t              large;          /* while those are many */
    ngx_atp_ticket_t         memory;         /* counts them */
    ngx_msec_t               delay_told;     /* to the link */
};


ngx_atp_mcp_exchange_t *ngx_atp_mcp_exchange_request(ngx_atp_link_t *link,
    const ngx_atp_mcp_session_t *session, const ngx_atp_mcp_message_t *message);

/* a notification or a response; with no body, listens to the server */
ngx_atp_mcp_exchange_t *ngx_atp_mcp_exchange_open(ngx_atp_link_t *link,
    const ngx_atp_mcp_session_t *session, const ngx_str_t *body);

/* takes NULL too */
void ngx_atp_mcp_exchange_close(ngx_atp_mcp_exchange_t *exchange);

/* sends a notification or a response that nobody waits for */
void ngx_atp_mcp_post(ngx_atp_link_t *link,
    const ngx_atp_mcp_session_t *session, const ngx_str_t *body);

/* whether so many posts are in flight that a server's ping gets no reply */
ngx_flag_t ngx_atp_mcp_post_crowded(void);

/* at the worker's exit */
void ngx_atp_mcp_drop_posts(void);



#endif /* _NGX_ATP_MCP_EXCHANGE_H_INCLUDED_ */
