
/*
 * What we send to an MCP server, in either era: the 2025 versions, which
 * have sessions, and the stateless 2026-07-28.  There is no I/O here, and
 * everything belongs to the pool that is passed in.
 */


#ifndef _NGX_ATP_MCP_MESSAGE_H_INCLUDED_
#define _NGX_ATP_MCP_MESSAGE_H_INCLUDED_


#include "codec/json/ngx_atp_json.h"


#define NGX_ATP_MCP_STATELESS     "2026-07-28"
#define NGX_ATP_MCP_LATEST_2025   "2025-11-25"

/* in the notation of ngx_atp_json_write() */
#define NGX_ATP_MCP_CLIENT_INFO   "{'name':'ngx_atp_module','version':'1'}"
#define NGX_ATP_MCP_CAPABILITIES  "{'elicitation':{'form':{},'url':{}}}"

#define NGX_ATP_MCP_INVALID_REQUEST     (-32600)
#define NGX_ATP_MCP_INVALID_PARAMS      (-32602)
#define NGX_ATP_MCP_SERVER_ERROR        (-32000)
#define NGX_ATP_MCP_NO_SESSION          (-32001)
#define NGX_ATP_MCP_HEADER_MISMATCH     (-32020)
#define NGX_ATP_MCP_CAPABILITY_MISSING  (-32021)
#define NGX_ATP_MCP_VERSION_REFUSED     (-32022)
#define NGX_ATP_MCP_URL_REQUIRED        (-32042)


typedef struct {
    ngx_str_t     version;   /* empty until it is agreed */
    ngx_str_t     id;        /* empty if the server keeps no sessions */
    ngx_str_t     peer;      /* where that id is known */
    int64_t       connected; /* of the OAuth connection that opened it, or 0 */

    /* kept only where a list of tools may be fetched in this session */
    ngx_str_t     instructions;
} ngx_atp_mcp_session_t;


typedef struct {
    const char   *method;
    ngx_str_t     params;    /* JSON members, without the braces; or empty */
    ngx_str_t     meta;      /* the same, for "_meta" */
    ngx_str_t     files;     /* one more of those, which is not copied */
    ngx_flag_t    progress;  /* asks for it, with the id as the token */

    ngx_str_t     traceparent;   /* empty: that of the link's caller */
    ngx_str_t     tracestate;    /* the exchange sets it */

    /* of ngx_keyval_t, or NULL; for the stateless era, which encodes them */
    ngx_array_t  *mirrored;
} ngx_atp_mcp_message_t;


#define ngx_atp_mcp_stateless(session)                                        \
    ngx_atp_text_is(&(session)->version, NGX_ATP_MCP_STATELESS)


/* whether we speak this version with sessions, and can send this id back */
ngx_flag_t ngx_atp_mcp_session_valid(const ngx_atp_mcp_session_t *session);

/* a session as one string; loading anything else gives an empty session */
ngx_str_t *ngx_atp_mcp_session_save(ngx_pool_t *pool,
    const ngx_atp_mcp_session_t *session);
void ngx_atp_mcp_session_load(ngx_pool_t *pool, const ngx_str_t *saved,
    ngx_atp_mcp_session_t *session);

ngx_str_t *ngx_atp_mcp_request_body(ngx_pool_t *pool,
    const ngx_atp_mcp_session_t *session, const ngx_str_t *id,
    const ngx_atp_mcp_message_t *message);

/* "message" is NULL unless a request is sent */
ngx_array_t *ngx_atp_mcp_headers(ngx_pool_t *pool,
    const ngx_atp_mcp_session_t *session, const ngx_atp_mcp_message_t *message);

/* adds copies of the name and the value to an array of ngx_keyval_t */
ngx_int_t ngx_atp_mcp_add_header(ngx_array_t *headers, const ngx_str_t *name,
    const ngx_str_t *value);

/* whether an answer to "server/discover" is clearly of the stateless era */
ngx_flag_t ngx_atp_mcp_discovered(const ngx_atp_json_t *response);

/* 0 if the response has no error with a code */
int64_t ngx_atp_mcp_error_code(const ngx_atp_json_t *response);


#endif /* _NGX_ATP_MCP_MESSAGE_H_INCLUDED_ */
