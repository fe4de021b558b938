
/*
 * Reads a header's value that has parameters, such as
 *
 *     form-data; name="file"; filename*=UTF-8''r%C3%A9sum%C3%A9.txt
 */


#ifndef _NGX_ATP_HEADER_H_INCLUDED_
#define _NGX_ATP_HEADER_H_INCLUDED_


#include "codec/ngx_atp_text.h"


/* whether the text is this word in any letter case, blanks around it aside */
ngx_flag_t ngx_atp_header_is(const ngx_str_t *text, const char *word);

/* what comes before the parameters; points into "value" */
ngx_str_t ngx_atp_header_token(const ngx_str_t *value);

/*
 * A parameter, unescaped into the pool as UTF-8, and empty if it is absent.
 * NAME* of RFC 8187 is preferred to NAME.  NGX_DECLINED: it is malformed.
 */
ngx_int_t ngx_atp_header_parameter(ngx_pool_t *pool, const ngx_str_t *value,
    const char *name, ngx_str_t *result);


#endif /* _NGX_ATP_HEADER_H_INCLUDED_ */
