
/*
 * The tools and files that are left out of a request because its model
 * refuses them, and the event that tells the person so.
 */


#ifndef _NGX_ATP_OMISSION_H_INCLUDED_
#define _NGX_ATP_OMISSION_H_INCLUDED_


#include "turn/agent/ngx_atp_query.h"


/* gives the prompt shorter lists of tools and files, in the pool */
ngx_int_t ngx_atp_omission_apply(ngx_atp_query_t *query, ngx_pool_t *pool,
    ngx_atp_prompt_t *prompt);

/* announces what a step was answered without; each thing once in a turn */
void ngx_atp_omission_report(ngx_atp_query_t *query);

/* "names" is the inside of a JSON array, or NULL */
void ngx_atp_omission_announce(ngx_atp_agent_t *agent, const char *kind,
    const ngx_str_t *names, const char *message);

ngx_flag_t ngx_atp_omission_is_builtin(ngx_atp_agent_t *agent,
    const ngx_atp_function_t *function);


#endif /* _NGX_ATP_OMISSION_H_INCLUDED_ */
