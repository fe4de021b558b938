
/*
 * Keeping a context within its model's window, by having the model summarise
 * the older part.  If the model cannot, and the context has to shrink, the last
 * resort keeps the start of each message and tells the person.
 */


#ifndef _NGX_ATP_COMPACTION_H_INCLUDED_
#define _NGX_ATP_COMPACTION_H_INCLUDED_


#include "turn/ngx_atp_turn.h"


/* follows a result that is cut; for the inside of a JSON string */
#define NGX_ATP_RESULT_CUT  "\\n[The result is cut here: it was too long.]"


/* the most tokens that the agent's context may be assumed to take */
int64_t ngx_atp_compaction_window(ngx_atp_agent_t *agent);

/* the bytes for each of so many results that one step reads */
size_t ngx_atp_compaction_share(ngx_atp_agent_t *agent, ngx_uint_t results);

/*
 * If the prompt of the agent's query is near the window, turns that query
 * into one for a summary and starts it, or else ends it and shortens the
 * context at once.  NGX_DECLINED otherwise.
 */
ngx_int_t ngx_atp_compaction_start(ngx_atp_agent_t *agent);

/* a provider refused a prompt of this size; NGX_DECLINED if nothing can go */
ngx_int_t ngx_atp_compaction_overflowed(ngx_atp_agent_t *agent, int64_t tokens);


#endif /* _NGX_ATP_COMPACTION_H_INCLUDED_ */
