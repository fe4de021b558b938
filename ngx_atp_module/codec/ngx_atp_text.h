
/*
 * Comparing, copying and cutting UTF-8 text.  Copies belong to the pool.
 */


#ifndef _NGX_ATP_TEXT_H_INCLUDED_
#define _NGX_ATP_TEXT_H_INCLUDED_


#include "codec/ngx_atp_buf.h"


ngx_flag_t ngx_atp_text_equal(const ngx_str_t *one, const ngx_str_t *two);
ngx_flag_t ngx_atp_text_is(const ngx_str_t *text, const char *literal);

/* "list" is an array of ngx_str_t, or NULL for an empty one */
ngx_flag_t ngx_atp_text_listed(const ngx_array_t *list, const ngx_str_t *text);

/* "dst" may be "src"; the copy is followed by a NUL */
ngx_int_t ngx_atp_text_copy(ngx_pool_t *pool, ngx_str_t *dst,
    const ngx_str_t *src);

/* well-formed UTF-8: no surrogates, no overlong forms */
ngx_flag_t ngx_atp_text_valid(const ngx_str_t *text);

/* appends "text" with U+FFFD in place of whatever is not UTF-8 */
void ngx_atp_text_repair(ngx_atp_buf_t *buf, const ngx_str_t *text);

/* the number of code points in valid text */
size_t ngx_atp_text_length(const ngx_str_t *text);

/* empty, or nothing but Unicode white space */
ngx_flag_t ngx_atp_text_blank(const ngx_str_t *text);

/* the size of the longest start of whole characters within "max" bytes */
size_t ngx_atp_text_fit(const ngx_str_t *text, size_t max);

/* the same, where "max" limits the size after JSON escaping */
size_t ngx_atp_text_fit_escaped(const ngx_str_t *text, size_t max);

size_t ngx_atp_text_escaped_size(const ngx_str_t *text);


#endif /* _NGX_ATP_TEXT_H_INCLUDED_ */
