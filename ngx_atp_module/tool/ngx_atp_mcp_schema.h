
/*
 * Makes a tool's input schema fit to offer to any provider, which would
 * otherwise refuse the whole request for it, and finds the arguments that
 * "x-mcp-header" marks.  Everything belongs to the pool.
 */


#ifndef _NGX_ATP_MCP_SCHEMA_H_INCLUDED_
#define _NGX_ATP_MCP_SCHEMA_H_INCLUDED_


#include "codec/ngx_atp_json.h"


typedef struct {
    ngx_atp_json_t  *parameters;
    ngx_array_t      marks;
    const char      *fault;       /* after NGX_DECLINED */
} ngx_atp_mcp_schema_t;


/* marks count only if "stateless"; NGX_DECLINED: the tool must be left out */
ngx_int_t ngx_atp_mcp_schema_adapt(ngx_pool_t *pool,
    const ngx_atp_json_t *input, ngx_flag_t stateless,
    ngx_atp_mcp_schema_t *schema);

/* adds the marked arguments to an array of ngx_keyval_t */
ngx_int_t ngx_atp_mcp_schema_mirror(const ngx_atp_mcp_schema_t *schema,
    const ngx_atp_json_t *args, ngx_array_t *headers);


#endif /* _NGX_ATP_MCP_SCHEMA_H_INCLUDED_ */
