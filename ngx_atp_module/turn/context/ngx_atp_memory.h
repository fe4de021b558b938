
/*
 * The workspace's /MEMORY.md, for the system prompt of an agent that may read
 * files.  It is read once for each claim, into the turn's pool, so an agent
 * that rewrites it starts from what other chats have added meanwhile.
 */


#ifndef _NGX_ATP_MEMORY_H_INCLUDED_
#define _NGX_ATP_MEMORY_H_INCLUDED_


#include "turn/ngx_atp_turn.h"


/* once the toolset is ready; if it gives 0, a later advance is to ask again */
ngx_flag_t ngx_atp_memory_ready(ngx_atp_agent_t *agent);

/* "system" may then point into "pool" */
ngx_int_t ngx_atp_memory_append(ngx_atp_agent_t *agent, ngx_pool_t *pool,
    ngx_str_t *system);


#endif /* _NGX_ATP_MEMORY_H_INCLUDED_ */
