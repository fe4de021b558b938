
#include "ngx_atp_test.h"


#define format(...)  ngx_atp_json_format(pool, __VA_ARGS__)


TEST(text_cannot_leave_its_string)
{
    check_str(format("%Q", S("\"\\/\b\f\n\r\t\0\x1f\x7f'%Q\xc3\xa9\xff")),
              "\"\\\"\\\\/\\b\\f\\n\\r\\t\\u0000\\u001f\x7f'%Q\xc3\xa9"
              "\xef\xbf\xbd\"");

    check_str(format("[%Q,%q,%q,'%E %V %s%'%%']", NULL, NULL, "\n", S("\""),
                     S("'"), "'"),
              "[null,null,\"\\n\",\"\\\" ' ''%\"]");
}


TEST(writes_integers_and_flags)
{
    check_str(format("%L %L %i %b %b", INT64_MIN, INT64_MAX, (ngx_int_t) -3,
                     (ngx_flag_t) 2, (ngx_flag_t) 0),
              "-9223372036854775808 9223372036854775807 -3 true false");
}


TEST(writes_money_exactly)
{
    check_str(format("%$ %$ %$ %$ %$ %$", (int64_t) 0, (int64_t) 1,
                     (int64_t) 100000000, (int64_t) 10000000000, INT64_MAX,
                     (int64_t) -1),
              "0 0.000000001 0.1 10 9223372036.854775807 null");
}


TEST(writes_times_in_utc)
{
    check_str(format("%T %T %T", (int64_t) 0, (int64_t) 1709210096007,
                     INT64_MAX),
              "null \"2024-02-29T12:34:56.007Z\" \"9999-12-31T23:59:59.999Z\"");
}


TEST(puts_commas_only_where_they_are_due)
{
    check_str(format("%,[%,1%,{%M%M%M%M%,'c':%J}]", NULL, json("{'a':'['}"),
                     json("{}"), json("{'b':[1,{}]}"), NULL),
              "[1,{\"a\":\"[\",\"b\":[1,{}],\"c\":null}]");
}


TEST(stops_at_the_maximum)
{
    ngx_atp_buf_t  buf;

    ngx_atp_buf_init(&buf, pool, 8);
    ngx_atp_json_write(&buf, "{'a':%Q,'t':%T}", S("too long"), (int64_t) 1);

    check_int(buf.failed, NGX_ATP_BUF_TOO_LARGE);
    check(buf.str.len <= 8);
}
