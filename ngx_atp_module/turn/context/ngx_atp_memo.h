
/*
 * Each step sends the whole history and all the tools again.  So the JSON of
 * the longer texts and of the schemas is written once, and a turn keeps it.
 * That counts in the worker's account, and stops while memory is not ample.
 */


#ifndef _NGX_ATP_MEMO_H_INCLUDED_
#define _NGX_ATP_MEMO_H_INCLUDED_


#include "turn/agent/ngx_atp_query.h"


/* adds what is new in a step's prompt, and gives the prompt the memo */
ngx_int_t ngx_atp_memo_update(ngx_atp_query_t *query);


#endif /* _NGX_ATP_MEMO_H_INCLUDED_ */
