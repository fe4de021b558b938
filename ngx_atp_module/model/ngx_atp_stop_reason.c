
#include "model/ngx_atp_stop_reason.h"
#include "model/ngx_atp_provider_error.h"


typedef enum {
    NGX_ATP_STOP_UNKNOWN = 0,
    NGX_ATP_STOP_NOT_YET,
    NGX_ATP_STOP_WHOLE,
    NGX_ATP_STOP_CUT,
    NGX_ATP_STOP_FILTERED,
    NGX_ATP_STOP_PAUSED,
    NGX_ATP_STOP_OVERFLOW,
    NGX_ATP_STOP_UNAVAILABLE
} ngx_atp_stop_e;


typedef struct {
    ngx_atp_stop_e   meaning;
    const char      *reasons;
} ngx_atp_stop_reasons_t;


static ngx_atp_stop_e ngx_atp_stop_reason_meaning(const ngx_str_t *reason);
static void ngx_atp_stop_reason_fail(ngx_atp_reader_t *reader,
    ngx_atp_answer_e outcome, const ngx_str_t *reason);


static const ngx_atp_stop_reasons_t  ngx_atp_stop_reasons[] = {

    { NGX_ATP_STOP_NOT_YET, "null|none" },

    { NGX_ATP_STOP_WHOLE,
      "stop|tool_calls|end_turn|tool_use|stop_sequence|function_call|"
      "tool_call|eos|eos_token|end|complete|completed|finish|finished|done|"
      "normal" },

    { NGX_ATP_STOP_CUT,
      "length|model_length|max_tokens|max_output_tokens|token_limit|"
      "max_messages|reasoning_deadline_exceeded" },

    { NGX_ATP_STOP_FILTERED,
      "content_filter|content_filtered|refusal|recitation|blocklist|spii|"
      "sensitive" },

    { NGX_ATP_STOP_PAUSED, "pause_turn|compaction" },

    { NGX_ATP_STOP_OVERFLOW, "model_context_window_exceeded" },

    { NGX_ATP_STOP_UNAVAILABLE,
      "error|abort|insufficient_system_resource|server_timeout" },

    { NGX_ATP_STOP_UNKNOWN, NULL }
};


ngx_int_t
ngx_atp_stop_reason_read(ngx_atp_reader_t *reader, const ngx_str_t *reason)
{
    if (reason->len == 0 || reader->verdict != NGX_OK) {
        return NGX_DECLINED;
    }

    switch (ngx_atp_stop_reason_meaning(reason)) {

    case NGX_ATP_STOP_NOT_YET:
        return NGX_DECLINED;

    case NGX_ATP_STOP_WHOLE:
        break;

    case NGX_ATP_STOP_CUT:
        reader->answer->cut = 1;
        break;

    case NGX_ATP_STOP_FILTERED:
        reader->answer->filtered = 1;
        break;

    case NGX_ATP_STOP_PAUSED:
        reader->answer->paused = 1;
        break;

    case NGX_ATP_STOP_OVERFLOW:
        ngx_atp_stop_reason_fail(reader, NGX_ATP_ANSWER_OVERFLOW, reason);
        break;

    case NGX_ATP_STOP_UNAVAILABLE:
        ngx_atp_stop_reason_fail(reader, NGX_ATP_ANSWER_UNAVAILABLE, reason);
        break;

    default:

        /* there are few ways to say "done", and new faults all the time */

        ngx_atp_stop_reason_fail(reader, NGX_ATP_ANSWER_BROKEN, reason);
    }

    return NGX_OK;
}


static ngx_atp_stop_e
ngx_atp_stop_reason_meaning(const ngx_str_t *reason)
{
    u_char                        *colon;
    ngx_str_t                      name;
    const ngx_atp_stop_reasons_t  *row;

    /* Gemini adds its own reason: "content_filter: PROHIBITED_CONTENT" */

    name = *reason;
    colon = ngx_strlchr(name.data, name.data + name.len, ':');

    if (colon) {
        name.len = colon - name.data;
    }

    for (row = ngx_atp_stop_reasons; row->reasons; row++) {
        if (ngx_atp_text_among(&name, row->reasons)) {
            return row->meaning;
        }
    }

    return ngx_atp_provider_error_names_policy(reason) ? NGX_ATP_STOP_FILTERED
                                                       : NGX_ATP_STOP_UNKNOWN;
}


static void
ngx_atp_stop_reason_fail(ngx_atp_reader_t *reader, ngx_atp_answer_e outcome,
    const ngx_str_t *reason)
{
    ngx_str_t  *detail;

    reader->verdict = NGX_ABORT;
    reader->answer->outcome = outcome;

    detail = ngx_atp_json_format(reader->scratch, "the provider has broken the "
                                 "answer off, with the reason %Q", reason);

    if (detail == NULL
        || ngx_atp_provider_error_detail(reader->answer, reader->scratch,
                                         detail)
           != NGX_OK)
    {
        reader->verdict = NGX_ERROR;
    }
}
