
/*
 * Turns what an MCP tool returns into text and files, without secrets.
 * Nothing is fetched: a link stays a link.
 *
 * What is made belongs to the redactor's pool.
 */


#ifndef _NGX_ATP_MCP_CONTENT_H_INCLUDED_
#define _NGX_ATP_MCP_CONTENT_H_INCLUDED_


#include "tool/ngx_atp_redact.h"
#include "tool/ngx_atp_tool.h"


ngx_int_t ngx_atp_mcp_content_result(const ngx_atp_redactor_t *redactor,
    const ngx_atp_json_t *json, ngx_atp_result_t *result);

/* one line for "notifications/progress"; NULL if it has nothing to tell */
ngx_str_t *ngx_atp_mcp_content_progress(const ngx_atp_redactor_t *redactor,
    const ngx_atp_json_t *params);


#endif /* _NGX_ATP_MCP_CONTENT_H_INCLUDED_ */
