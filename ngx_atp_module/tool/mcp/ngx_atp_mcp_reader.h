
/*
 * Reads one HTTP response of an MCP server, JSON or Server-Sent Events, fed
 * as bytes, and says what it means.  There is no I/O here.
 *
 * "on_message" fires from within "feed" and "finish", and what it is given,
 * the pool included, lasts until it returns.  The response lasts as long as
 * the reader's pool.
 */


#ifndef _NGX_ATP_MCP_READER_H_INCLUDED_
#define _NGX_ATP_MCP_READER_H_INCLUDED_


#include "codec/ngx_atp_sse.h"
#include "tool/mcp/ngx_atp_mcp_message.h"


#define NGX_ATP_MCP_MAX_MESSAGE  (16 * 1024 * 1024)


typedef enum {
    NGX_ATP_MCP_RESULT = 0,
    NGX_ATP_MCP_ERROR,             /* of JSON-RPC */

    /* the request certainly did not run */
    NGX_ATP_MCP_UNREACHABLE,
    NGX_ATP_MCP_UNAUTHORIZED,      /* 401, or a setting unfit for a header */
    NGX_ATP_MCP_FORBIDDEN,
    NGX_ATP_MCP_STALE,             /* the session or the era no longer holds */
    NGX_ATP_MCP_MISMATCH,          /* of mirrored headers and the body */
    NGX_ATP_MCP_REFUSED,           /* any other 3xx or 4xx, or no handshake */

    /* it may have */
    NGX_ATP_MCP_LOST,              /* no response came, or garbage */
    NGX_ATP_MCP_TOO_LARGE
} ngx_atp_mcp_outcome_e;


typedef struct ngx_atp_mcp_reader_s  ngx_atp_mcp_reader_t;

/* the caller sets the first fields of a zeroed reader */

struct ngx_atp_mcp_reader_s {
    ngx_pool_t        *pool;
    ngx_str_t          id;         /* of the request; empty if there is none */

    /* for the server's own requests and notifications */
    void             (*on_message)(ngx_atp_mcp_reader_t *reader,
                                   ngx_pool_t *pool, ngx_atp_json_t *message);
    void              *data;

    ngx_uint_t         status;
    ngx_flag_t         streaming;
    ngx_flag_t         too_large;
    ngx_atp_json_t    *response;   /* or NULL */
    ngx_atp_buf_t      body;       /* unless streaming */
    ngx_atp_sse_t      sse;
};


/* "content_type" may be NULL */
void ngx_atp_mcp_reader_begin(ngx_atp_mcp_reader_t *reader, ngx_uint_t status,
    const ngx_str_t *content_type);

/* anything but NGX_OK: stop the transfer */
ngx_int_t ngx_atp_mcp_reader_feed(ngx_atp_mcp_reader_t *reader, u_char *bytes,
    size_t len);

/* however the transfer ended; "session" is the one that it was sent in */
ngx_atp_mcp_outcome_e ngx_atp_mcp_reader_finish(ngx_atp_mcp_reader_t *reader,
    const ngx_atp_mcp_session_t *session);

/* whether the refusal came from the tool itself, which may then have acted */
ngx_flag_t ngx_atp_mcp_reader_handled(const ngx_atp_mcp_reader_t *reader);


#endif /* _NGX_ATP_MCP_READER_H_INCLUDED_ */
