
/*
 * Every way in which an agent or a turn fails: its stable code, and the
 * words for the person in the chat.
 */


#ifndef _NGX_ATP_FAILURE_H_INCLUDED_
#define _NGX_ATP_FAILURE_H_INCLUDED_


#include "codec/json/ngx_atp_json.h"


typedef enum {
    NGX_ATP_FAILURE_NONE = 0,
    NGX_ATP_FAILURE_UNREACHABLE,
    NGX_ATP_FAILURE_SILENT,
    NGX_ATP_FAILURE_INTERRUPTED,
    NGX_ATP_FAILURE_EMPTY,
    NGX_ATP_FAILURE_UNAVAILABLE,
    NGX_ATP_FAILURE_RATE_LIMITED,
    NGX_ATP_FAILURE_QUOTA_SPENT,
    NGX_ATP_FAILURE_UNAUTHORIZED,
    NGX_ATP_FAILURE_NOT_FOUND,
    NGX_ATP_FAILURE_OVERFLOW,
    NGX_ATP_FAILURE_ECHO_REFUSED,
    NGX_ATP_FAILURE_MEDIA_REFUSED,
    NGX_ATP_FAILURE_CONTENT_REFUSED,
    NGX_ATP_FAILURE_REJECTED,
    NGX_ATP_FAILURE_MALFORMED,
    NGX_ATP_FAILURE_BUDGET_SPENT,
    NGX_ATP_FAILURE_ACCESS_REVOKED,
    NGX_ATP_FAILURE_TURN_TIMEOUT,
    NGX_ATP_FAILURE_TURN_TOO_LARGE,
    NGX_ATP_FAILURE_QUEUE_TIMEOUT,
    NGX_ATP_FAILURE_CRASHED,
    NGX_ATP_FAILURE_UNCLAIMED,
    NGX_ATP_FAILURE_INTERNAL
} ngx_atp_failure_e;


const char *ngx_atp_failure_code(ngx_atp_failure_e failure);
ngx_flag_t ngx_atp_failure_retryable(ngx_atp_failure_e failure);

/* appends {"code","message","retryable"}, quoting "question" unless NULL */
void ngx_atp_failure_write(ngx_atp_buf_t *out, ngx_atp_failure_e failure,
    const ngx_str_t *question, int64_t now);


#endif /* _NGX_ATP_FAILURE_H_INCLUDED_ */
