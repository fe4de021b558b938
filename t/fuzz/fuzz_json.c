
/*
 * Whatever parses is written as strictly valid JSON that means the same, and
 * the strict parser takes nothing that the lenient one reads otherwise.
 */


#include "ngx_atp_fuzz.h"
#include "codec/json/ngx_atp_json.h"


static ngx_str_t *
rewrite(ngx_pool_t *pool, ngx_str_t *text, ngx_uint_t flags)
{
    ngx_atp_json_t        *value;
    ngx_atp_json_error_t   error;

    value = ngx_atp_json_parse(pool, text, flags, &error);

    if (value == NULL) {
        expect(error.reason != NULL && ngx_atp_text_valid(&error.field));
        return NULL;
    }

    (void) ngx_atp_json_integer(value, NULL, 0);

    return ngx_atp_json_format(pool, "%J", value);
}


FUZZ
{
    ngx_str_t  *lenient, *strict, *halves, *again;

    lenient = rewrite(pool, input, 0);
    strict = rewrite(pool, input, NGX_ATP_JSON_STRICT);
    halves = rewrite(pool, input, NGX_ATP_JSON_KEEP_HALVES);

    if (lenient == NULL) {
        expect(strict == NULL && halves == NULL);
        return;
    }

    expect(halves != NULL && ngx_atp_text_valid(halves));
    expect(strict == NULL || ngx_atp_text_equal(strict, lenient));

    again = rewrite(pool, lenient, NGX_ATP_JSON_STRICT);

    expect(again != NULL && ngx_atp_text_equal(again, lenient));
}
