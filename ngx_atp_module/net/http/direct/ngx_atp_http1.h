
/*
 * Reads an HTTP/1.1 response with nginx's own parsers, and does no I/O.
 * The head is kept in the pool.  A piece of the body points into its input.
 */


#ifndef _NGX_ATP_HTTP1_H_INCLUDED_
#define _NGX_ATP_HTTP1_H_INCLUDED_


#include <ngx_config.h>
#include <ngx_core.h>
#include <ngx_http.h>

#include "codec/ngx_atp_buf.h"


typedef struct {
    ngx_uint_t           status;        /* 0 until the final head is whole */
    off_t                left;          /* of the body; -1 if not known */
    ngx_http_chunked_t   chunk;

    unsigned             chunked:1;
    unsigned             closes:1;      /* no request may follow */
    unsigned             line_ended:1;  /* the head so far ends with a break */

    ngx_atp_buf_t        head;          /* interim responses included */
    size_t               latest;        /* where the latest of them begins */
    const char          *error;
} ngx_atp_http1_t;


void ngx_atp_http1_init(ngx_atp_http1_t *response, ngx_pool_t *pool,
    size_t max_head);

/*
 * Both take bytes off "in".  NGX_OK: the final head is whole, or "piece" is
 * set.  NGX_AGAIN: "in" is used up.  NGX_DONE: the body has ended.
 * NGX_ERROR: "error" says why.
 */
ngx_int_t ngx_atp_http1_read_head(ngx_atp_http1_t *response, ngx_buf_t *in);
ngx_int_t ngx_atp_http1_read_body(ngx_atp_http1_t *response, ngx_buf_t *in,
    ngx_str_t *piece);

/* the first header of that name; NGX_DECLINED if there is none */
ngx_int_t ngx_atp_http1_header(const ngx_atp_http1_t *response,
    const char *name, ngx_str_t *value);

/* whether the end of the connection is the proper end of the body */
#define ngx_atp_http1_ends_at_close(response)                                 \
    ((response)->status && !(response)->chunked && (response)->left == -1)


#endif /* _NGX_ATP_HTTP1_H_INCLUDED_ */
