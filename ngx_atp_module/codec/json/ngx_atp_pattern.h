
/*
 * A pattern is the text of a JSON object with one string left open.  A text
 * that matches it is valid and has the same tree, but for that string and for
 * some members at the top that the caller does not read.  Matching is many
 * times as fast as parsing.
 */


#ifndef _NGX_ATP_PATTERN_H_INCLUDED_
#define _NGX_ATP_PATTERN_H_INCLUDED_


#include "codec/json/ngx_atp_json.h"


#define NGX_ATP_PATTERN_MAX  1024


typedef struct {
    ngx_atp_buf_t   text;       /* empty for no pattern */
    size_t          fixed;      /* how much of its start has no opening */
} ngx_atp_pattern_t;


void ngx_atp_pattern_init(ngx_atp_pattern_t *pattern, ngx_pool_t *pool);

/*
 * "json" must have parsed.  The open string is that of the member "key", at
 * any depth.  "unread" is as "a|b|c".  NGX_DECLINED leaves no pattern: the text
 * is too long, or has not just one such string, or memory ran out.
 */
ngx_int_t ngx_atp_pattern_learn(ngx_atp_pattern_t *pattern,
    const ngx_str_t *json, const ngx_str_t *key, const char *unread);

/* "quoted" is the open string as it is written; its inside is not checked */
ngx_int_t ngx_atp_pattern_match(const ngx_atp_pattern_t *pattern,
    const ngx_str_t *json, ngx_str_t *quoted);

#define ngx_atp_pattern_forget(pattern)  ngx_atp_buf_reset(&(pattern)->text)


#endif /* _NGX_ATP_PATTERN_H_INCLUDED_ */
