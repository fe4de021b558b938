
/*
 * What a worker knows about a source, and what it keeps for one link to it.
 * The first belongs to the cycle's pool, and the second to the link's.
 */


#ifndef _NGX_ATP_SOURCE_STATE_H_INCLUDED_
#define _NGX_ATP_SOURCE_STATE_H_INCLUDED_


#include "tool/mcp/ngx_atp_mcp_listing.h"
#include "tool/mcp/ngx_atp_source_cache.h"


typedef enum {
    NGX_ATP_SOURCE_UNKNOWN = 0,
    NGX_ATP_SOURCE_UP,
    NGX_ATP_SOURCE_DOWN
} ngx_atp_source_health_e;


struct ngx_atp_source_state_s {
    ngx_atp_source_health_e   health;
    ngx_atp_mcp_catalog_t    *catalog;   /* NULL if only users may list */
    ngx_atp_source_cache_t    cache;
    ngx_atp_challenge_t       challenge;

    /* a queue of posted events, which run after the first check */
    ngx_queue_t               waiting;

    /* the check, which is made on nobody's behalf */
    ngx_event_t               timer;
    ngx_msec_t                backoff;
    ngx_atp_link_t            link;
    ngx_atp_buf_t             session;
    ngx_atp_mcp_client_t      client;
    ngx_atp_mcp_listing_t    *listing;
};


/* a link's "data" */

typedef struct {
    ngx_atp_mcp_client_t      client;
    ngx_atp_mcp_listing_t    *listing;
    ngx_atp_oauth_access_t   *access;
    ngx_atp_id_t              key;
    ngx_event_t               event;

    unsigned                  pending:1;   /* "on_listed" is owed */
    unsigned                  listed:1;
    unsigned                  denied:1;
} ngx_atp_source_use_t;


/* whether the source is told who calls, and may list and refuse accordingly */
#define ngx_atp_source_personal(source)                                       \
    ((source)->endpoint.personal                                              \
     || (source)->oauth                                                       \
     || ((source)->settings && !(source)->package_pool))


extern const ngx_atp_tool_class_t  ngx_atp_mcp_server_class;
extern const ngx_atp_tool_class_t  ngx_atp_mcp_package_class;


#endif /* _NGX_ATP_SOURCE_STATE_H_INCLUDED_ */
