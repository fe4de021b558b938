
/*
 * Comparing, copying and cutting UTF-8 text.  Copies belong to the pool.
 */


#ifndef _NGX_ATP_TEXT_H_INCLUDED_
#define _NGX_ATP_TEXT_H_INCLUDED_


#include "codec/ngx_atp_buf.h"


#define ngx_atp_text_is_high(code)  ((code) >= 0xd800 && (code) <= 0xdbff)
#define ngx_atp_text_is_low(code)   ((code) >= 0xdc00 && (code) <= 0xdfff)


ngx_flag_t ngx_atp_text_equal(const ngx_str_t *one, const ngx_str_t *two);
ngx_flag_t ngx_atp_text_is(const ngx_str_t *text, const char *literal);

/* whether it is one of "a|b|c", whatever the case of its ASCII letters */
ngx_flag_t ngx_atp_text_among(const ngx_str_t *text, const char *words);

ngx_flag_t ngx_atp_text_ends(const ngx_str_t *text, const char *literal);

/* drops the ASCII white space around it */
void ngx_atp_text_trim(ngx_str_t *text);

/* whether it is 1 to "max" ASCII letters, digits, "_" or "-" */
ngx_flag_t ngx_atp_text_is_name(const ngx_str_t *text, size_t max);

/* the size of the byte order mark that the text starts with, or 0 */
size_t ngx_atp_text_bom(const ngx_str_t *text);

/* "list" is an array of ngx_str_t, or NULL for an empty one */
ngx_flag_t ngx_atp_text_listed(const ngx_array_t *list, const ngx_str_t *text);

/* "dst" may be "src"; the copy is followed by a NUL */
ngx_int_t ngx_atp_text_copy(ngx_pool_t *pool, ngx_str_t *dst,
    const ngx_str_t *src);

/* well-formed UTF-8: no surrogates, no overlong forms */
ngx_flag_t ngx_atp_text_valid(const ngx_str_t *text);

/* appends "text" with U+FFFD in place of whatever is not UTF-8 */
void ngx_atp_text_repair(ngx_atp_buf_t *buf, const ngx_str_t *text);

/*
 * The same for one piece of a text that was parsed with KEEP_HALVES.  A high
 * surrogate at the end waits in "held", which starts as 0, for the next
 * piece.  A NULL piece ends the text.
 */
void ngx_atp_text_join(ngx_atp_buf_t *buf, uint32_t *held,
    const ngx_str_t *piece);

/* as ngx_atp_text_repair(), but surrogates stay, in three bytes each */
void ngx_atp_text_repair_halves(ngx_atp_buf_t *buf, const ngx_str_t *text);

/* appends one code point, or one surrogate */
void ngx_atp_text_encode(ngx_atp_buf_t *buf, uint32_t code);

/* the number of code points in valid text */
size_t ngx_atp_text_length(const ngx_str_t *text);

/* empty, or nothing but Unicode white space */
ngx_flag_t ngx_atp_text_blank(const ngx_str_t *text);

/* the size of the longest start of whole characters within "max" bytes */
size_t ngx_atp_text_fit(const ngx_str_t *text, size_t max);

/* the same, where "max" limits the size after JSON escaping */
size_t ngx_atp_text_fit_escaped(const ngx_str_t *text, size_t max);

size_t ngx_atp_text_escaped_size(const ngx_str_t *text);

/* appends the inside of a JSON string: repaired, with the fewest escapes */
void ngx_atp_text_escape(ngx_atp_buf_t *buf, const ngx_str_t *text);


#endif /* _NGX_ATP_TEXT_H_INCLUDED_ */
