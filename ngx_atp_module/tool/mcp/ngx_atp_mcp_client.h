
/*
 * The MCP client of one link.  It finds the server's era, holds the session,
 * which all requests share, and sends a request again where that is safe.
 *
 * A client belongs to its link's pool.  The caller owns a request, and closes
 * it before the client goes.  "on_done" fires once, from the event loop;
 * "on_progress" and "on_elicit" fire inside libcurl.
 */


#ifndef _NGX_ATP_MCP_CLIENT_H_INCLUDED_
#define _NGX_ATP_MCP_CLIENT_H_INCLUDED_


#include "tool/mcp/ngx_atp_mcp_catalog.h"
#include "tool/mcp/ngx_atp_mcp_exchange.h"
#include "tool/ngx_atp_redact.h"
#include "tool/oauth/ngx_atp_oauth_access.h"


/* the stream on which a 2025 server may speak outside any request */

typedef enum {
    NGX_ATP_MCP_NOT_LISTENING = 0,
    NGX_ATP_MCP_OPENING,
    NGX_ATP_MCP_LISTENING,
    NGX_ATP_MCP_NO_STREAM
} ngx_atp_mcp_listener_e;


typedef struct {
    ngx_atp_link_t          *link;
    ngx_atp_mcp_session_t    session;
    ngx_uint_t               generation;   /* of the session */
    ngx_queue_t              requests;
    ngx_event_t              event;

    ngx_atp_mcp_exchange_t  *handshake;
    ngx_atp_mcp_session_t    offered;
    ngx_flag_t               skip_probe;

    ngx_atp_mcp_exchange_t  *listener;
    ngx_atp_mcp_listener_e   listening;
    ngx_event_t              yield;        /* closes a listener that is idle */
} ngx_atp_mcp_client_t;


typedef struct ngx_atp_mcp_request_s  ngx_atp_mcp_request_t;

/* the caller sets the first fields of a zeroed request, and may reuse it */

struct ngx_atp_mcp_request_s {
    ngx_atp_mcp_message_t    message;
    ngx_flag_t               repeatable;   /* harmless if it runs twice */

    /* what the owner has taken for it and for what must come first; or NULL */
    ngx_atp_ticket_t        *connection;

    /* only for a tool call, whose owner then keeps the deadline */
    void                   (*on_progress)(ngx_atp_mcp_request_t *request,
                                          ngx_pool_t *pool,
                                          ngx_atp_json_t *params);

    /* NGX_OK: the owner will respond */
    ngx_int_t              (*on_elicit)(ngx_atp_mcp_request_t *request,
                                        ngx_atp_json_t *message);

    void                   (*on_done)(ngx_atp_mcp_request_t *request);
    void                    *data;

    /* what came of it, until the request is closed or sent again */
    ngx_atp_mcp_outcome_e    outcome;
    ngx_atp_json_t          *response;     /* or NULL */
    ngx_uint_t               status;
    ngx_flag_t               step_up;      /* the token lacks a scope */
    size_t                   reason_len;
    u_char                   reason[256];  /* for the error log */

    ngx_atp_mcp_client_t    *client;       /* NULL while it is closed */
    ngx_atp_mcp_exchange_t  *exchange;
    ngx_atp_oauth_access_t  *access;       /* while it waits for its token */
    ngx_str_t                refused;      /* a token that may be replaced */
    ngx_queue_t              queue;
    ngx_event_t              event;
    ngx_uint_t               generation;
    unsigned                 ended:1;
    unsigned                 renewed:1;
    unsigned                 repeated:1;
    unsigned                 refreshed:1;

    /* the link's "waited" at the start, and its growth until the exchange */
    ngx_msec_t               waited_before;
    ngx_msec_t               held_up;
    ngx_msec_t               made_up;      /* of its waits, by extensions */
};


/* goes on in the link's session, if it has one */
ngx_int_t ngx_atp_mcp_client_init(ngx_atp_mcp_client_t *client,
    ngx_atp_link_t *link);

/* a client with no session skips the probe; its pool must hold the catalog */
void ngx_atp_mcp_client_assume(ngx_atp_mcp_client_t *client,
    const ngx_atp_mcp_catalog_t *catalog);

/* for the secrets that this client sends */
ngx_int_t ngx_atp_mcp_client_redactor(ngx_atp_mcp_client_t *client,
    ngx_pool_t *pool, ngx_atp_redactor_t *redactor);

void ngx_atp_mcp_request_send(ngx_atp_mcp_request_t *request,
    ngx_atp_mcp_client_t *client);

/* whether it, or what must come first, waits for room in this worker */
ngx_flag_t ngx_atp_mcp_request_waiting(ngx_atp_mcp_request_t *request);

/* once "timeout" is over: the time that it is owed for such waits, or 0 */
ngx_msec_t ngx_atp_mcp_request_extension(ngx_atp_mcp_request_t *request,
    ngx_msec_t timeout);

/* returns whether it may have arrived; if so, it is not sent again */
ngx_flag_t ngx_atp_mcp_request_wind_down(ngx_atp_mcp_request_t *request);

/* closes it and tells the server; returns whether it may have arrived */
ngx_flag_t ngx_atp_mcp_request_cancel(ngx_atp_mcp_request_t *request);

void ngx_atp_mcp_request_close(ngx_atp_mcp_request_t *request);


/* between the client and what gets a request its user's OAuth token */

void ngx_atp_mcp_bearer_get(ngx_atp_mcp_request_t *request);

/* takes note of how the request has ended; "ex" may be NULL */
void ngx_atp_mcp_bearer_ended(ngx_atp_mcp_request_t *request,
    ngx_atp_mcp_exchange_t *ex);

/* returns whether the request is now to be sent again, with a new token */
ngx_flag_t ngx_atp_mcp_bearer_retry(ngx_atp_mcp_request_t *request);

/* the reason is "why", or else is taken from "ex" */
void ngx_atp_mcp_request_end(ngx_atp_mcp_request_t *request,
    ngx_atp_mcp_outcome_e outcome, ngx_atp_mcp_exchange_t *ex, const char *why);


/* between the client and its handshake */

void ngx_atp_mcp_handshake_start(ngx_atp_mcp_client_t *client);
ngx_flag_t ngx_atp_mcp_client_can_lend(ngx_atp_mcp_client_t *client);
void ngx_atp_mcp_client_agreed(ngx_atp_mcp_client_t *client,
    const ngx_atp_mcp_session_t *session);

/*
 * fails the waiting requests; if "why" is NULL, the handshake gives the reason
 */
void ngx_atp_mcp_client_refused(ngx_atp_mcp_client_t *client, const char *why);


#endif /* _NGX_ATP_MCP_CLIENT_H_INCLUDED_ */
