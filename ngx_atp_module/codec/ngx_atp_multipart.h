
/*
 * A parser of multipart/form-data (RFC 7578) that is fed bytes, split anywhere.
 *
 * The handlers fire from within ngx_atp_multipart_feed().  A part's content
 * is not kept: it lasts until its handler returns.  A part ends where the next
 * one starts, or where ngx_atp_multipart_finish() succeeds.  The strings that
 * describe a part belong to the pool.
 */


#ifndef _NGX_ATP_MULTIPART_H_INCLUDED_
#define _NGX_ATP_MULTIPART_H_INCLUDED_


#include "codec/ngx_atp_buf.h"


#define NGX_ATP_MULTIPART_MAX_PARTS  32

/* the size of one part's headers */
#define NGX_ATP_MULTIPART_MAX_HEAD   8192


/* all UTF-8, and empty where absent; control characters are left in */

typedef struct {
    ngx_str_t                      name;
    ngx_str_t                      filename;   /* as sent, with any path */
    ngx_str_t                      type;       /* "text/csv", in lower case */
    ngx_str_t                      charset;
} ngx_atp_multipart_part_t;


typedef struct ngx_atp_multipart_s  ngx_atp_multipart_t;

/* anything but NGX_OK stops the parser and is what "feed" returns */
typedef ngx_int_t (*ngx_atp_multipart_part_pt)(ngx_atp_multipart_t *form,
    ngx_atp_multipart_part_t *part);
typedef ngx_int_t (*ngx_atp_multipart_content_pt)(ngx_atp_multipart_t *form,
    ngx_str_t *bytes);


struct ngx_atp_multipart_s {
    ngx_atp_multipart_part_pt      part_handler;
    ngx_atp_multipart_content_pt   content_handler;   /* never for 0 bytes */
    void                          *data;

    const char                    *reason;   /* a sentence for the sender */

    ngx_atp_multipart_part_t       part;
    ngx_uint_t                     parts;

    ngx_pool_t                    *pool;
    ngx_uint_t                     state;
    ngx_str_t                      delimiter;
    size_t                         matched;
    ngx_atp_buf_t                  line;
};


/*
 * Each returns NGX_OK, NGX_ERROR for no memory, or NGX_DECLINED with "reason"
 * set.  After a failure the parser is not fed again.
 */

/* takes the request's Content-Type; leaves the handlers and "data" alone */
ngx_int_t ngx_atp_multipart_init(ngx_atp_multipart_t *form, ngx_pool_t *pool,
    const ngx_str_t *content_type);

ngx_int_t ngx_atp_multipart_feed(ngx_atp_multipart_t *form, u_char *bytes,
    size_t len);

/* declines a body that was cut short */
ngx_int_t ngx_atp_multipart_finish(ngx_atp_multipart_t *form);


#endif /* _NGX_ATP_MULTIPART_H_INCLUDED_ */
