
/*
 * A tick finds each of its turns cold, and would wait for memory some thirty
 * times in a row as it follows their pointers.  So a query that is on a tick
 * has two footprints: one for reading a delta, and one for passing it on once
 * Redis has answered.  Each is prefetched while the turn before it is served.
 */


#ifndef _NGX_ATP_QUERY_FOOTPRINT_H_INCLUDED_
#define _NGX_ATP_QUERY_FOOTPRINT_H_INCLUDED_


#include "turn/agent/ngx_atp_query.h"


/* makes both, if its attempt has joined a tick since the last call */
void ngx_atp_query_note_footprints(ngx_atp_query_t *query);


#endif /* _NGX_ATP_QUERY_FOOTPRINT_H_INCLUDED_ */
