
/*
 * The tools of a source, as the model is offered them.  There is no I/O here.
 *
 * A catalog has a pool of its own, and lasts until its last holder lets go:
 * a newer list does not disturb the turns that use an older one.
 */


#ifndef _NGX_ATP_MCP_CATALOG_H_INCLUDED_
#define _NGX_ATP_MCP_CATALOG_H_INCLUDED_


#include "tool/mcp/ngx_atp_mcp_schema.h"
#include "tool/ngx_atp_redact.h"
#include "tool/ngx_atp_tool.h"


#define NGX_ATP_MCP_MAX_TOOLS  1000
#define NGX_ATP_MCP_MAX_LIST   (4 * 1024 * 1024)


/* what the pages of "tools/list" have brought so far */

typedef struct {
    ngx_atp_source_t  *source;
    ngx_atp_buf_t      entries;
    ngx_uint_t         count;
    ngx_flag_t         stateless;
    ngx_str_t          instructions;
} ngx_atp_mcp_list_t;


typedef struct {
    ngx_pool_t        *pool;
    ngx_uint_t         holders;
    ngx_str_t          entries;   /* to tell whether a list has changed */
    ngx_flag_t         stateless;
    ngx_str_t          instructions;

    /* of ngx_atp_tool_t, without a class; "data" is an ngx_atp_mcp_schema_t */
    ngx_array_t        tools;
} ngx_atp_mcp_catalog_t;


void ngx_atp_mcp_list_init(ngx_atp_mcp_list_t *list, ngx_pool_t *pool,
    ngx_atp_source_t *source);

/* takes what the "tools" directive admits; NGX_DONE: the rest does not fit */
ngx_int_t ngx_atp_mcp_list_add(ngx_atp_mcp_list_t *list,
    const ngx_atp_redactor_t *redactor, ngx_atp_json_t *tools);

/*
 * The caller becomes a holder.  Returns "earlier", which may be NULL, if
 * nothing has changed; otherwise the tools that are left out are logged.
 */
ngx_atp_mcp_catalog_t *ngx_atp_mcp_catalog_create(
    const ngx_atp_mcp_list_t *list, ngx_atp_mcp_catalog_t *earlier,
    ngx_log_t *log);

/* "pool" becomes a holder until it is destroyed */
ngx_int_t ngx_atp_mcp_catalog_hold(ngx_atp_mcp_catalog_t *catalog,
    ngx_pool_t *pool);

/* takes NULL too */
void ngx_atp_mcp_catalog_release(void *data);

ngx_atp_tool_t *ngx_atp_mcp_catalog_find(ngx_atp_mcp_catalog_t *catalog,
    const ngx_str_t *title);

/* a name that every provider takes, and that depends on "title" alone */
ngx_int_t ngx_atp_mcp_legal_name(ngx_pool_t *pool, const ngx_str_t *title,
    ngx_str_t *name);

/* the title of the tool that raises a source's settings form */
ngx_str_t *ngx_atp_mcp_connect_title(ngx_pool_t *pool,
    const ngx_atp_source_t *source);


#endif /* _NGX_ATP_MCP_CATALOG_H_INCLUDED_ */
