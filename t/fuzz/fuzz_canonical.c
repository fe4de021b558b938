
/*
 * The canonical form is valid JSON, is its own canonical form, and equals the
 * value that it was made from.
 */


#include "ngx_atp_fuzz.h"
#include "codec/json/ngx_atp_canonical.h"
#include "codec/json/ngx_atp_schema.h"


FUZZ
{
    ngx_atp_buf_t    first, second;
    ngx_atp_json_t  *value, *reread, *schema;

    ngx_atp_buf_init(&first, pool, NGX_MAX_INT32_VALUE);
    ngx_atp_buf_init(&second, pool, NGX_MAX_INT32_VALUE);

    value = ngx_atp_json_parse(pool, input, 0, NULL);

    if (value == NULL || ngx_atp_canonical_write(&first, value) != NGX_OK) {
        expect(!first.failed);
        return;
    }

    reread = ngx_atp_json_parse(pool, &first.str, NGX_ATP_JSON_STRICT, NULL);

    expect(reread && ngx_atp_canonical_write(&second, reread) == NGX_OK);
    expect(ngx_atp_text_equal(&first.str, &second.str));

    schema = ngx_atp_json_parse(pool,
                                ngx_atp_json_format(pool, "{'const':%J}",
                                                    reread),
                                NGX_ATP_JSON_STORED, NULL);

    expect(ngx_atp_schema_validate(schema, value, &second) == NGX_OK);
}
