
/*
 * The text that an unfinished step has shown, in a turn whose reader can only
 * append.  That text stands, and the step's next attempt goes on from it.
 * Members' text is taken back as in any turn.
 */


#ifndef _NGX_ATP_SHOWN_H_INCLUDED_
#define _NGX_ATP_SHOWN_H_INCLUDED_


#include "turn/agent/ngx_atp_query.h"


#define ngx_atp_shown_stands(agent)                                           \
    ((agent)->parent == NULL && !(agent)->turn->terms.request.retract)


/* records what the query's attempt has shown, if that is to stand */
void ngx_atp_shown_keep(ngx_atp_query_t *query);

/*
 * Within an advance: whether "state.shown" is complete.  After a takeover only
 * the log has that text, and the turn advances again once it is read.
 */
ngx_flag_t ngx_atp_shown_ready(ngx_atp_agent_t *agent);


#endif /* _NGX_ATP_SHOWN_H_INCLUDED_ */
