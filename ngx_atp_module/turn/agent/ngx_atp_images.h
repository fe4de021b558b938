
/*
 * The images in a model's answer become artifacts, as a tool's files do.
 */


#ifndef _NGX_ATP_IMAGES_H_INCLUDED_
#define _NGX_ATP_IMAGES_H_INCLUDED_


#include "turn/agent/ngx_atp_query.h"


/*
 * For the handler of a query that has succeeded.  The handler fires again,
 * with no images left in the answer, unless the query is destroyed first.
 */
void ngx_atp_images_save(ngx_atp_query_t *query);


#endif /* _NGX_ATP_IMAGES_H_INCLUDED_ */
