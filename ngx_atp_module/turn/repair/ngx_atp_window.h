
/*
 * A model's real window, where "context_window" is not set or is too large.
 */


#ifndef _NGX_ATP_WINDOW_H_INCLUDED_
#define _NGX_ATP_WINDOW_H_INCLUDED_


#include "turn/agent/ngx_atp_query.h"


/* in tokens; no model reads less */
#define NGX_ATP_LEAST_REAL_WINDOW  1024


/* 0 if none has been learnt */
int64_t ngx_atp_window_learnt(ngx_atp_agent_t *agent,
    const ngx_atp_model_conf_t *model);

/* it holds for this user, and for all once a second user has found one */
void ngx_atp_window_learn(ngx_atp_agent_t *agent,
    const ngx_atp_model_conf_t *model, int64_t window);

/*
 * After each answered step.  If the provider's count shows that it read only
 * a part of the prompt, returns its window; otherwise 0.
 */
int64_t ngx_atp_window_exceeded(ngx_atp_query_t *query);


#endif /* _NGX_ATP_WINDOW_H_INCLUDED_ */
