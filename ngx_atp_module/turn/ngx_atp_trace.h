
/*
 * The spans of a turn, for atp_otel.  None holds what a user or a model said.
 *
 * A span is written when it ends, by the worker that has the turn then.  Its
 * start is in the journal, and its id follows from the turn's id and the
 * number of its agent, attempt or call.  So all workers add to one trace, and
 * store nothing for it.  Nothing here can fail a turn.  For a turn that is not
 * traced, these functions do nothing.
 */


#ifndef _NGX_ATP_TRACE_H_INCLUDED_
#define _NGX_ATP_TRACE_H_INCLUDED_


#include "turn/agent/ngx_atp_query.h"
#include "turn/ngx_atp_meter.h"


/* decides whether the turn is traced, once its terms are read */
void ngx_atp_trace_open(ngx_atp_turn_t *turn);

/* NULL if the turn is not traced */
ngx_str_t *ngx_atp_trace_id(ngx_atp_turn_t *turn);

/* these make an attempt's or a run's span the parent of what it sends */
void ngx_atp_trace_attempt_begins(ngx_atp_query_t *query);
void ngx_atp_trace_run_begins(ngx_atp_call_t *call);

/* the turn has waited in the queue until now */
void ngx_atp_trace_queue(ngx_atp_turn_t *turn);

/* an agent has waited for "what" until now; a short wait has no span */
void ngx_atp_trace_wait(ngx_atp_agent_t *agent, const char *what,
    int64_t since);

/* the rest are called as their spans end */

void ngx_atp_trace_attempt(ngx_atp_query_t *query,
    const ngx_atp_tokens_t *tokens);

/* "record" is that of an attempt which another worker left open */
void ngx_atp_trace_lost_attempt(ngx_atp_turn_t *turn,
    const ngx_atp_json_t *record);

void ngx_atp_trace_question(ngx_atp_call_t *call, const ngx_str_t *action);
void ngx_atp_trace_call(ngx_atp_call_t *call, const char *outcome);
void ngx_atp_trace_agent(ngx_atp_agent_t *agent);

/* with its orchestrator */
void ngx_atp_trace_turn(ngx_atp_turn_t *turn);


#endif /* _NGX_ATP_TRACE_H_INCLUDED_ */
