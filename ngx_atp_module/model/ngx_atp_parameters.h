
/*
 * A tool's JSON Schema in the form that every provider takes.  One schema
 * that is refused would fail the request, and with it all the other tools.
 */


#ifndef _NGX_ATP_PARAMETERS_H_INCLUDED_
#define _NGX_ATP_PARAMETERS_H_INCLUDED_


#include "codec/json/ngx_atp_json.h"


/* "schema" may be NULL, for a tool without parameters */
void ngx_atp_parameters_write(ngx_atp_buf_t *out, const ngx_atp_json_t *schema);


#endif /* _NGX_ATP_PARAMETERS_H_INCLUDED_ */
