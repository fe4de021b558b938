
#include "api/report/ngx_atp_trace_context.h"


/* in a traceparent header */
#define NGX_ATP_TRACE_ID_AT        3
#define NGX_ATP_PARENT_ID_AT       36

/* the least that W3C asks to pass on, and the most members that it allows */
#define NGX_ATP_MAX_TRACESTATE     512
#define NGX_ATP_MAX_STATE_MEMBERS  32


static ngx_flag_t ngx_atp_trace_context_is_parent(const ngx_str_t *value);
static void ngx_atp_trace_context_read_state(ngx_atp_request_t *rq,
    ngx_str_t *tracestate);
static ngx_flag_t ngx_atp_trace_context_is_member(const ngx_str_t *member);


void
ngx_atp_trace_context_read(ngx_atp_request_t *rq, ngx_str_t *traceparent,
    ngx_str_t *tracestate)
{
    ngx_str_t  *value;

    value = ngx_atp_request_header(rq, "traceparent");

    if (value && ngx_atp_trace_context_is_parent(value)) {
        *traceparent = *value;
        ngx_atp_trace_context_read_state(rq, tracestate);
    }
}


/* VERSION-TRACE-PARENT-FLAGS, in lower case */

static ngx_flag_t
ngx_atp_trace_context_is_parent(const ngx_str_t *value)
{
    size_t       i;
    const char  *allowed;

    static const char  shape[] =
        "xx-xxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxx-xxxxxxxxxxxxxxxx-xx";
    static const char  zeros[] = "00000000000000000000000000000000";

    if (value->len != sizeof(shape) - 1) {
        return 0;
    }

    for (i = 0; i < value->len; i++) {
        allowed = (shape[i] == '-') ? "-" : "0123456789abcdef";

        if (memchr(allowed, value->data[i], ngx_strlen(allowed)) == NULL) {
            return 0;
        }
    }

    return ngx_memcmp(value->data, "ff", 2) != 0
           && ngx_memcmp(value->data + NGX_ATP_TRACE_ID_AT, zeros, 32) != 0
           && ngx_memcmp(value->data + NGX_ATP_PARENT_ID_AT, zeros, 16) != 0;
}


/* all such headers are one list, whose members are kept whole or not at all */

static void
ngx_atp_trace_context_read_state(ngx_atp_request_t *rq, ngx_str_t *tracestate)
{
    u_char         *next, *end, *comma;
    ngx_str_t      *value, member;
    ngx_uint_t      n, members;
    ngx_atp_buf_t   list;

    ngx_atp_buf_init(&list, rq->pool, NGX_ATP_MAX_TRACESTATE);

    members = 0;

    for (n = 0; n < NGX_ATP_MAX_STATE_MEMBERS; n++) {
        value = ngx_atp_request_nth_header(rq, "tracestate", n);
        if (value == NULL) {
            break;
        }

        end = value->data + value->len;

        for (next = value->data; next < end; next = comma ? comma + 1 : end) {
            comma = ngx_strlchr(next, end, ',');

            member.data = next;
            member.len = (comma ? comma : end) - next;
            ngx_atp_text_trim(&member);

            if (members < NGX_ATP_MAX_STATE_MEMBERS
                && list.str.len + (members > 0) + member.len <= list.max
                && ngx_atp_trace_context_is_member(&member))
            {
                ngx_atp_json_write(&list, members ? ",%V" : "%V", &member);
                members++;
            }
        }
    }

    if (members && !list.failed) {
        *tracestate = list.str;
    }
}


/* KEY=VALUE, in printable ASCII */

static ngx_flag_t
ngx_atp_trace_context_is_member(const ngx_str_t *member)
{
    u_char  *p, *end, *equals;

    static const char  in_key[] = "abcdefghijklmnopqrstuvwxyz0123456789_-*/@";

    end = member->data + member->len;
    equals = ngx_strlchr(member->data, end, '=');

    if (equals == NULL || equals == member->data || equals + 1 == end) {
        return 0;
    }

    for (p = member->data; p < equals; p++) {
        if (memchr(in_key, *p, sizeof(in_key) - 1) == NULL) {
            return 0;
        }
    }

    for (p = equals + 1; p < end; p++) {
        if (*p < ' ' || *p > '~' || *p == '=') {
            return 0;
        }
    }

    return 1;
}
