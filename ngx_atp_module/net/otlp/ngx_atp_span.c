
/*
 * A span is mostly fixed text.  That is copied here in whole pieces, since
 * ngx_atp_json_write() reads its format a byte at a time.
 */


#include "net/otlp/ngx_atp_span.h"
#include "codec/json/ngx_atp_json.h"
#include "codec/ngx_atp_text.h"
#include "codec/time/ngx_atp_time.h"
#include "net/otlp/ngx_atp_otlp.h"


#define NGX_ATP_SPAN_INTERNAL  "1"
#define NGX_ATP_SPAN_CLIENT    "3"
#define NGX_ATP_SPAN_ERROR     "2"


#define ngx_atp_span_literal(out, text)                                       \
    ngx_atp_buf_append(out, text, sizeof(text) - 1)


static void ngx_atp_span_id(ngx_atp_buf_t *out, uint64_t id);
static void ngx_atp_span_key(ngx_atp_buf_t *out, const char *key);


ngx_atp_buf_t *
ngx_atp_span_begin(const ngx_atp_span_t *span)
{
    ngx_atp_buf_t  *out;

    out = ngx_atp_otlp_begin();
    if (out == NULL) {
        return NULL;
    }

    ngx_atp_span_literal(out, "{\"traceId\":\"");
    ngx_atp_buf_add(out, &span->trace_id);

    ngx_atp_span_literal(out, "\",\"spanId\":\"");
    ngx_atp_span_id(out, span->id);

    if (span->parent) {
        ngx_atp_span_literal(out, "\",\"parentSpanId\":\"");
        ngx_atp_span_id(out, span->parent);
    }

    if (span->trace_state.len) {
        ngx_atp_json_write(out, "','traceState':'%E", &span->trace_state);
    }

    ngx_atp_json_write(out, "','name':'%s %E','kind':%s", span->operation,
                       span->subject, span->client ? NGX_ATP_SPAN_CLIENT
                                                   : NGX_ATP_SPAN_INTERNAL);

    ngx_atp_span_literal(out, ",\"startTimeUnixNano\":\"");
    ngx_atp_json_write(out, "%L", span->started);

    /* it may have started on a node whose clock is ahead */

    ngx_atp_span_literal(out, "000000\",\"endTimeUnixNano\":\"");
    ngx_atp_json_write(out, "%L", ngx_max(span->started, ngx_atp_now()));

    ngx_atp_span_literal(out, "000000\",\"attributes\":[");

    return out;
}


static void
ngx_atp_span_id(ngx_atp_buf_t *out, uint64_t id)
{
    u_char      *digits;
    ngx_uint_t   i;

    digits = ngx_atp_buf_extend(out, NGX_ATP_SPAN_ID_LEN);
    if (digits == NULL) {
        return;
    }

    for (i = NGX_ATP_SPAN_ID_LEN; i > 0; i--) {
        digits[i - 1] = "0123456789abcdef"[id & 0xf];
        id >>= 4;
    }
}


/* opens an attribute and its value */

static void
ngx_atp_span_key(ngx_atp_buf_t *out, const char *key)
{
    size_t       len;
    u_char      *p;
    ngx_flag_t   comma;

    static const char  before[] = "{\"key\":\"";
    static const char  after[] = "\",\"value\":{";

    len = ngx_strlen(key);
    comma = out->str.data[out->str.len - 1] != '[';

    p = ngx_atp_buf_extend(out, comma + sizeof(before) - 1 + len
                                + sizeof(after) - 1);
    if (p == NULL) {
        return;
    }

    if (comma) {
        *p++ = ',';
    }

    p = ngx_cpymem(p, before, sizeof(before) - 1);
    p = ngx_cpymem(p, key, len);
    ngx_memcpy(p, after, sizeof(after) - 1);
}


void
ngx_atp_span_text(ngx_atp_buf_t *out, const char *key, const ngx_str_t *text)
{
    if (text) {
        ngx_atp_span_key(out, key);
        ngx_atp_span_literal(out, "\"stringValue\":\"");
        ngx_atp_text_escape(out, text);
        ngx_atp_span_literal(out, "\"}}");
    }
}


void
ngx_atp_span_word(ngx_atp_buf_t *out, const char *key, const char *word)
{
    ngx_str_t  text = { ngx_strlen(word), (u_char *) word };

    ngx_atp_span_text(out, key, &text);
}


void
ngx_atp_span_number(ngx_atp_buf_t *out, const char *key, int64_t number)
{
    ngx_atp_span_key(out, key);
    ngx_atp_json_write(out, "'intValue':'%L'}}", number);
}


void
ngx_atp_span_seconds(ngx_atp_buf_t *out, const char *key, int64_t msec)
{
    ngx_atp_span_key(out, key);
    ngx_atp_json_write(out, "'doubleValue':%Le-3}}", msec);
}


void
ngx_atp_span_list(ngx_atp_buf_t *out, const char *key, const char *word)
{
    ngx_atp_span_key(out, key);
    ngx_atp_json_write(out, "'arrayValue':{'values':[{'stringValue':%q}]}}}",
                       word);
}


void
ngx_atp_span_end(ngx_atp_buf_t *out, const char *error)
{
    if (error) {
        ngx_atp_span_word(out, "error.type", error);
        ngx_atp_json_write(out, "],'status':{'code':" NGX_ATP_SPAN_ERROR "}}");

    } else {
        ngx_atp_json_write(out, "]}");
    }

    ngx_atp_otlp_end();
}
