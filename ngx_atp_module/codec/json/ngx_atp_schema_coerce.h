
/*
 * Arguments as models write them, turned into what a flat schema asks for:
 * "5" for 5, null or "" for an option that is not wanted, "filePath" for
 * "path".  Where the meaning is in doubt nothing is changed, and validation
 * tells the model what is wrong.
 */


#ifndef _NGX_ATP_SCHEMA_COERCE_H_INCLUDED_
#define _NGX_ATP_SCHEMA_COERCE_H_INCLUDED_


#include "codec/json/ngx_atp_json.h"


/* a new object in the pool; NULL if memory ran out */
ngx_atp_json_t *ngx_atp_schema_coerce(ngx_pool_t *pool,
    const ngx_atp_json_t *schema, const ngx_atp_json_t *object);


#endif /* _NGX_ATP_SCHEMA_COERCE_H_INCLUDED_ */
