
/*
 * The prompt of one attempt: the query's, as its current model takes it.
 */


#ifndef _NGX_ATP_PROMPT_H_INCLUDED_
#define _NGX_ATP_PROMPT_H_INCLUDED_


#include "turn/agent/ngx_atp_query.h"


/* sets "query->attempt->prompt", in the attempt's pool */
ngx_int_t ngx_atp_prompt_finish(ngx_atp_query_t *query);


#endif /* _NGX_ATP_PROMPT_H_INCLUDED_ */
