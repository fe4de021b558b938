
/*
 * Fetches every page of a server's tools, within a deadline.
 *
 * A listing has a pool of its own, and its owner closes it before the client
 * goes.  "on_done" fires once, from the event loop.
 */


#ifndef _NGX_ATP_MCP_LISTING_H_INCLUDED_
#define _NGX_ATP_MCP_LISTING_H_INCLUDED_


#include "tool/mcp/ngx_atp_mcp_catalog.h"
#include "tool/mcp/ngx_atp_mcp_client.h"


typedef struct ngx_atp_mcp_listing_s  ngx_atp_mcp_listing_t;

typedef void (*ngx_atp_mcp_listed_pt)(ngx_atp_mcp_listing_t *listing);


struct ngx_atp_mcp_listing_s {
    ngx_atp_mcp_listed_pt    on_done;
    void                    *data;

    /* what came of it */
    ngx_flag_t               listed;
    ngx_flag_t               denied;   /* with 401 or 403 */
    ngx_str_t                reason;   /* for the error log */
    ngx_atp_mcp_list_t       list;

    ngx_pool_t              *pool;
    ngx_atp_mcp_client_t    *client;
    ngx_atp_mcp_request_t    request;
    ngx_array_t              cursors;
    ngx_event_t              deadline;
};


ngx_atp_mcp_listing_t *ngx_atp_mcp_listing_start(ngx_atp_mcp_client_t *client,
    ngx_atp_mcp_listed_pt on_done, void *data);

/* after a failure: what the operator can do about it, for the error log */
const char *ngx_atp_mcp_listing_remedy(const ngx_atp_mcp_listing_t *listing);

/* takes NULL too */
void ngx_atp_mcp_listing_close(ngx_atp_mcp_listing_t *listing);


#endif /* _NGX_ATP_MCP_LISTING_H_INCLUDED_ */
