
#include "ngx_atp_test.h"
#include "codec/json/ngx_atp_canonical.h"


static ngx_str_t *
canonical(ngx_pool_t *pool, char *text)
{
    ngx_int_t      rc;
    ngx_atp_buf_t  out;

    ngx_atp_buf_init(&out, pool, 1024);

    rc = ngx_atp_canonical_write(&out, json(text));

    if (rc == NGX_DECLINED) {
        return str("declined");
    }

    return (rc == NGX_OK) ? ngx_atp_json_format(pool, "%V", &out.str) : NULL;
}


TEST(numbers_take_their_ecmascript_form)
{
    check_str(canonical(pool, "{'numbers':[-0,1E-7,1e-6,1e20,1e21,"
                              "333333333.33333329,4.50,2e-3,"
                              "0.000000000000000000000000001]}"),
              "{\"numbers\":[0,1e-7,0.000001,100000000000000000000,1e+21,"
              "333333333.3333333,4.5,0.002,1e-27]}");
}


TEST(numbers_are_rounded_to_binary64)
{
    check_str(canonical(pool, "[9007199254740993,-12,1e-400,4.9e-324,1e23,"
                              "-1.7976931348623157e308,0.30000000000000004]"),
              "[9007199254740992,-12,0,5e-324,1e+23,"
              "-1.7976931348623157e+308,0.30000000000000004]");

    check_str(canonical(pool, "{'a':[1e309]}"), "declined");
}


TEST(a_power_of_two_gets_its_shortest_form_not_its_nearest)
{
    check_str(canonical(pool, "5.6843418860808015e-14"),
              "5.684341886080802e-14");
}


TEST(keys_sort_as_utf16_at_every_depth)
{
    check_str(canonical(pool, "[{'\\ufb33':1,'\\ud83d\\ude00':2,'\\u20ac':3,"
                              "'b':{'10':0,'':0,'1':0,'9':0},'B':null}]"),
              "[{\"B\":null,\"b\":{\"\":0,\"1\":0,\"10\":0,\"9\":0},"
              "\"\xe2\x82\xac\":3,\"\xf0\x9f\x98\x80\":2,\"\xef\xac\xb3\":1}]");
}


TEST(strings_have_the_fewest_escapes)
{
    check_str(canonical(pool, "'\\u0041\\/\\u000A\\u000F\\u007f\\u2028'"),
              "\"A/\\n\\u000f\x7f\xe2\x80\xa8\"");
}


static ngx_int_t
write_nested(ngx_pool_t *pool, void *data)
{
    ngx_str_t  *text;

    text = canonical(pool, "{'b':{'d':1,'c':[{}]},'a':1.0}");
    if (text == NULL) {
        return NGX_ERROR;
    }

    check_str(text, "{\"a\":1,\"b\":{\"c\":[{}],\"d\":1}}");

    return NGX_OK;
}


TEST(survives_each_failed_allocation)
{
    ngx_atp_test_starve(write_nested, NULL);
}
