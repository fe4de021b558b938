
/*
 * Checks a tool's input schema, because a provider refuses the whole request
 * over one that is malformed.  Also takes the "x-mcp-header" marks out of it.
 * The marks belong to the pool, and point into the schema.
 */


#ifndef _NGX_ATP_MCP_SCHEMA_H_INCLUDED_
#define _NGX_ATP_MCP_SCHEMA_H_INCLUDED_


#include "codec/json/ngx_atp_json.h"


typedef struct {
    ngx_flag_t    stateless;
    ngx_array_t   marks;
    const char   *fault;       /* after NGX_DECLINED */
} ngx_atp_mcp_schema_t;


/* marks count only if "stateless"; NGX_DECLINED: the tool must be left out */
ngx_int_t ngx_atp_mcp_schema_check(ngx_pool_t *pool, ngx_atp_json_t *input,
    ngx_flag_t stateless, ngx_atp_mcp_schema_t *schema);

/* adds the marked arguments to an array of ngx_keyval_t */
ngx_int_t ngx_atp_mcp_schema_mirror(const ngx_atp_mcp_schema_t *schema,
    const ngx_atp_json_t *args, ngx_array_t *headers);


#endif /* _NGX_ATP_MCP_SCHEMA_H_INCLUDED_ */
