
/*
 * Canonical JSON, RFC 8785.
 */


#ifndef _NGX_ATP_CANONICAL_H_INCLUDED_
#define _NGX_ATP_CANONICAL_H_INCLUDED_


#include "codec/json/ngx_atp_json.h"


/* NGX_DECLINED: a number is beyond binary64; NGX_ERROR: the buffer failed */
ngx_int_t ngx_atp_canonical_write(ngx_atp_buf_t *out,
    const ngx_atp_json_t *value);


#endif /* _NGX_ATP_CANONICAL_H_INCLUDED_ */
