
/*
 * The input is two lines.  If the second matches the pattern of the first, it
 * is valid just if its open string is, and then gives the same pattern or none.
 */


#include "ngx_atp_fuzz.h"
#include "codec/json/ngx_atp_pattern.h"


FUZZ
{
    u_char             *end;
    ngx_str_t           first, second, quoted, key = ngx_string("text");
    ngx_atp_json_t     *whole;
    ngx_atp_pattern_t   pattern, again;

    end = ngx_strlchr(input->data, input->data + input->len, LF);
    if (end == NULL) {
        return;
    }

    first = (ngx_str_t) { end - input->data, input->data };
    second = (ngx_str_t) { input->len - first.len - 1, end + 1 };

    ngx_atp_pattern_init(&pattern, pool);
    ngx_atp_pattern_init(&again, pool);

    if (ngx_atp_json_parse(pool, &first, 0, NULL) == NULL
        || ngx_atp_pattern_learn(&pattern, &first, &key, "n") != NGX_OK
        || ngx_atp_pattern_match(&pattern, &second, &quoted) != NGX_OK)
    {
        return;
    }

    whole = ngx_atp_json_parse(pool, &second, 0, NULL);

    expect(!whole == !ngx_atp_json_parse(pool, &quoted, 0, NULL));

    if (whole && ngx_atp_pattern_learn(&again, &second, &key, "n") == NGX_OK) {
        expect(ngx_atp_text_equal(&again.text.str, &pattern.text.str));
    }
}
