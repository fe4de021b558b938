
/*
 * What a query holds against its budgets, and the output cap that keeps the
 * answer within it where the configuration sets none.
 */


#ifndef _NGX_ATP_HOLD_H_INCLUDED_
#define _NGX_ATP_HOLD_H_INCLUDED_


#include "turn/agent/ngx_atp_query.h"


/* runs "query->op", once the query's files are loaded */
void ngx_atp_hold_ask(ngx_atp_query_t *query);

/* in the handler of that operation, if it is OK: sets "query->cap" */
void ngx_atp_hold_granted(ngx_atp_query_t *query);

/*
 * Whether the attempt failed because the model cannot write as much as
 * "query->cap".  The next attempt then needs no cap, and gets none.
 */
ngx_flag_t ngx_atp_hold_cap_refused(ngx_atp_query_t *query);


#endif /* _NGX_ATP_HOLD_H_INCLUDED_ */
