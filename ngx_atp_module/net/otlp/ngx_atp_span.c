
#include "net/otlp/ngx_atp_span.h"
#include "codec/json/ngx_atp_json.h"
#include "codec/time/ngx_atp_time.h"
#include "net/otlp/ngx_atp_otlp.h"


#define NGX_ATP_SPAN_INTERNAL  "1"
#define NGX_ATP_SPAN_CLIENT    "3"
#define NGX_ATP_SPAN_ERROR     "2"


ngx_atp_buf_t *
ngx_atp_span_begin(const ngx_atp_span_t *span)
{
    u_char          id[NGX_ATP_SPAN_ID_LEN + 1];
    ngx_atp_buf_t  *out;

    out = ngx_atp_otlp_begin();
    if (out == NULL) {
        return NULL;
    }

    ngx_sprintf(id, "%016xL%Z", span->id);
    ngx_atp_json_write(out, "{'traceId':'%V','spanId':'%s'", &span->trace_id,
                       (char *) id);

    if (span->parent) {
        ngx_sprintf(id, "%016xL%Z", span->parent);
        ngx_atp_json_write(out, ",'parentSpanId':'%s'", (char *) id);
    }

    if (span->trace_state.len) {
        ngx_atp_json_write(out, ",'traceState':%Q", &span->trace_state);
    }

    /* it may have started on a node whose clock is ahead */

    ngx_atp_json_write(out, ",'name':'%s %E','kind':%s,"
                       "'startTimeUnixNano':'%L000000',"
                       "'endTimeUnixNano':'%L000000','attributes':[",
                       span->operation, span->subject,
                       span->client ? NGX_ATP_SPAN_CLIENT
                                    : NGX_ATP_SPAN_INTERNAL,
                       span->started, ngx_max(span->started, ngx_atp_now()));

    return out;
}


void
ngx_atp_span_text(ngx_atp_buf_t *out, const char *key, const ngx_str_t *text)
{
    if (text) {
        ngx_atp_json_write(out, "%,{'key':'%s','value':{'stringValue':'%E'}}",
                           key, text);
    }
}


void
ngx_atp_span_word(ngx_atp_buf_t *out, const char *key, const char *word)
{
    ngx_atp_json_write(out, "%,{'key':'%s','value':{'stringValue':%q}}", key,
                       word);
}


void
ngx_atp_span_number(ngx_atp_buf_t *out, const char *key, int64_t number)
{
    ngx_atp_json_write(out, "%,{'key':'%s','value':{'intValue':'%L'}}", key,
                       number);
}


void
ngx_atp_span_seconds(ngx_atp_buf_t *out, const char *key, int64_t msec)
{
    ngx_atp_json_write(out, "%,{'key':'%s','value':{'doubleValue':%Le-3}}", key,
                       msec);
}


void
ngx_atp_span_list(ngx_atp_buf_t *out, const char *key, const char *word)
{
    ngx_atp_json_write(out, "%,{'key':'%s','value':{'arrayValue':{'values':"
                       "[{'stringValue':%q}]}}}", key, word);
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
