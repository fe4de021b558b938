
/*
 * What an agent's sources say about the use of their tools.  It changes only
 * when a source changes it, so it is part of the prefix that providers cache.
 */


#ifndef _NGX_ATP_INSTRUCTIONS_H_INCLUDED_
#define _NGX_ATP_INSTRUCTIONS_H_INCLUDED_


#include "turn/ngx_atp_turn.h"


/* once the toolset is ready; "system" may then point into "pool" */
ngx_int_t ngx_atp_instructions_append(ngx_atp_agent_t *agent, ngx_pool_t *pool,
    ngx_str_t *system);

/*
 * A copy of "text" that cannot close the tag around it, and go on as if it
 * were the operator.  The tag's name must have an underscore.
 */
ngx_str_t *ngx_atp_instructions_defuse(ngx_pool_t *pool, const ngx_str_t *text,
    const char *tag);


#endif /* _NGX_ATP_INSTRUCTIONS_H_INCLUDED_ */
