
/*
 * Answers that arrive whole and still get the agent nowhere: the same call
 * again and again, a call written as text, or nothing.  The model is told in
 * words what to do instead.  That advice goes with one step's requests, and
 * does not enter the history.
 */


#ifndef _NGX_ATP_MISSTEP_H_INCLUDED_
#define _NGX_ATP_MISSTEP_H_INCLUDED_


#include "turn/agent/ngx_atp_query.h"


/* before a step: makes it the last at "max_steps", or if the agent loops */
void ngx_atp_misstep_prevent(ngx_atp_query_t *query);

/* in a whole answer, makes the text before a lone closing tag its reasoning */
void ngx_atp_misstep_part_reasoning(ngx_atp_query_t *query);

/* the failure that a whole answer to a step amounts to, if any */
ngx_atp_failure_e ngx_atp_misstep_judge(ngx_atp_query_t *query);

/* after a step's attempt has failed: changes the next request, if that helps */
void ngx_atp_misstep_advise(ngx_atp_query_t *query);

/*
 * Whether an empty answer means that the model has said all that it had to
 * say: it has spoken in this turn, and has been asked to go on.
 */
ngx_flag_t ngx_atp_misstep_finished(ngx_atp_query_t *query);


#endif /* _NGX_ATP_MISSTEP_H_INCLUDED_ */
