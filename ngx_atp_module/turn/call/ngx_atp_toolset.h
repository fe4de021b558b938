
/*
 * The tools that an agent has: built-ins, client tools, and those of its
 * sources.  They last as long as the turn's pool.
 */


#ifndef _NGX_ATP_TOOLSET_H_INCLUDED_
#define _NGX_ATP_TOOLSET_H_INCLUDED_


#include "turn/ngx_atp_turn.h"


ngx_int_t ngx_atp_toolset_restore_session(ngx_atp_turn_t *turn,
    const ngx_str_t *source, const ngx_str_t *session);

/* within an advance: whether "agent->tools" is up to date */
ngx_flag_t ngx_atp_toolset_ready(ngx_atp_agent_t *agent);

/* copies the tool, under another name if its own is taken */
ngx_int_t ngx_atp_toolset_add(ngx_atp_agent_t *agent,
    const ngx_atp_tool_t *tool);

/* by the name that the model sees */
ngx_atp_tool_t *ngx_atp_toolset_named(ngx_atp_agent_t *agent,
    const ngx_str_t *name);

/* by source and title, which no change in the other sources affects */
ngx_atp_tool_t *ngx_atp_toolset_find(ngx_atp_call_t *call);

ngx_atp_link_t *ngx_atp_toolset_link(ngx_atp_turn_t *turn,
    ngx_atp_source_t *source);


#endif /* _NGX_ATP_TOOLSET_H_INCLUDED_ */
