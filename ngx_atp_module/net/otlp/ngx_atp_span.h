
/*
 * One span, as OTLP's JSON has it.  It is written when it has just ended:
 * begun, given its attributes and ended, with no other span in between.
 */


#ifndef _NGX_ATP_SPAN_H_INCLUDED_
#define _NGX_ATP_SPAN_H_INCLUDED_


#include "codec/ngx_atp_buf.h"


/* as hexadecimal digits */
#define NGX_ATP_TRACE_ID_LEN  32
#define NGX_ATP_SPAN_ID_LEN   16


typedef struct {
    ngx_str_t         trace_id;
    ngx_str_t         trace_state; /* or empty */
    uint64_t          id;
    uint64_t          parent;      /* or 0 */

    /* the name is these two, with a space between them */
    const char       *operation;
    const ngx_str_t  *subject;

    ngx_flag_t        client;      /* it is a request to another service */
    int64_t           started;     /* Unix time in milliseconds */
} ngx_atp_span_t;


/* the buffer for the functions below; NULL if the span is dropped */
ngx_atp_buf_t *ngx_atp_span_begin(const ngx_atp_span_t *span);

/* a NULL text is left out */
void ngx_atp_span_text(ngx_atp_buf_t *out, const char *key,
    const ngx_str_t *text);
void ngx_atp_span_word(ngx_atp_buf_t *out, const char *key, const char *word);
void ngx_atp_span_number(ngx_atp_buf_t *out, const char *key, int64_t number);
void ngx_atp_span_seconds(ngx_atp_buf_t *out, const char *key, int64_t msec);

/* a list of one word */
void ngx_atp_span_list(ngx_atp_buf_t *out, const char *key, const char *word);

/* "error" is NULL, or one of few words */
void ngx_atp_span_end(ngx_atp_buf_t *out, const char *error);


#endif /* _NGX_ATP_SPAN_H_INCLUDED_ */
