
/*
 * The input is [SCHEMA, VALUE].  Any schema ends in a verdict, and a refusal,
 * and only a refusal, comes with one sentence.
 */


#include "ngx_atp_fuzz.h"
#include "codec/json/ngx_atp_schema.h"


static void
expect_verdict(ngx_int_t rc, ngx_atp_buf_t *reason)
{
    ngx_str_t  *text;

    text = &reason->str;

    expect(rc == (text->len ? NGX_DECLINED : NGX_OK));
    expect(rc == NGX_OK || text->data[text->len - 1] == '.');
    expect(ngx_atp_text_valid(text) && !memchr(text->data, LF, text->len));

    ngx_atp_buf_reset(reason);
}


FUZZ
{
    ngx_atp_buf_t    reason;
    ngx_atp_json_t  *pair, *schema, *value;

    ngx_atp_buf_init(&reason, pool, NGX_MAX_INT32_VALUE);

    pair = ngx_atp_json_parse(pool, input, 0, NULL);

    schema = ngx_atp_json_at(pair, 0);
    value = ngx_atp_json_at(pair, 1);

    expect_verdict(ngx_atp_schema_supported(schema, &reason), &reason);
    expect_verdict(ngx_atp_schema_validate(schema, value, &reason), &reason);
}
