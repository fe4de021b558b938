
/*
 * Turns a text file into UTF-8 through iconv, fed in pieces split anywhere.
 *
 * The encoding is the declared one, or else that of a byte order mark, or else
 * UTF-8; nothing is guessed.  A mark is dropped, and overrules a declaration
 * that contradicts it.  A converter lives as long as its pool.
 */


#ifndef _NGX_ATP_CHARSET_H_INCLUDED_
#define _NGX_ATP_CHARSET_H_INCLUDED_


#include "codec/ngx_atp_buf.h"


typedef struct ngx_atp_charset_s  ngx_atp_charset_t;


/* "declared" may be NULL or empty; NULL if memory ran out */
ngx_atp_charset_t *ngx_atp_charset_create(ngx_pool_t *pool,
    const ngx_str_t *declared);

/*
 * These append whole characters to "out", which may be emptied between calls.
 * NGX_DECLINED: the bytes are no such text; NGX_ERROR: "out" or memory failed.
 */
ngx_int_t ngx_atp_charset_feed(ngx_atp_charset_t *charset, const u_char *bytes,
    size_t len, ngx_atp_buf_t *out);
ngx_int_t ngx_atp_charset_finish(ngx_atp_charset_t *charset,
    ngx_atp_buf_t *out);

/* after NGX_DECLINED: a message for the sender, which names the encoding */
ngx_str_t *ngx_atp_charset_reason(const ngx_atp_charset_t *charset);


#endif /* _NGX_ATP_CHARSET_H_INCLUDED_ */
