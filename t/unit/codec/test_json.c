
#include "ngx_atp_test.h"


#define integer(text)  ngx_atp_json_integer(json(text), NULL, -1)


TEST(lookups_chain_through_what_is_absent)
{
    ngx_atp_json_t  *value;

    value = json("{'a':[{'b':'x'},7],'t':true,'f':false}");

    check_str(ngx_atp_json_string(
                  ngx_atp_json_at(ngx_atp_json_get(value, "a"), 0), "b"), "x");

    check(ngx_atp_json_at(ngx_atp_json_get(value, "a"), 2) == NULL);
    check(ngx_atp_json_at(value, 0) == NULL);
    check(ngx_atp_json_get(ngx_atp_json_get(value, "a"), "") == NULL);
    check(ngx_atp_json_first(ngx_atp_json_get(value, "t")) == NULL);
    check(ngx_atp_json_string(NULL, "a") == NULL);

    check_str(ngx_atp_json_text(value, "t"), "");
    check_int(ngx_atp_json_flag(value, "t", 2), 1);
    check_int(ngx_atp_json_flag(value, "f", 2), 0);
    check_int(ngx_atp_json_flag(value, "a", 2), 2);
}


TEST(an_integer_is_whole_and_fits)
{
    check_int(integer("9223372036854775807"), INT64_MAX);
    check_int(integer("-12"), -12);
    check_int(integer("2.0"), 2);
    check_int(integer("1e3"), 1000);

    check_int(integer("9223372036854775808"), -1);
    check_int(integer("2.5"), -1);
    check_int(integer("1e999"), -1);
    check_int(integer("'2'"), -1);
}


TEST(an_array_lists_strings_only)
{
    check(ngx_atp_json_lists(json("[1,'a']"), S("a")));
    check(!ngx_atp_json_lists(json("[1,'a']"), S("1")));
    check(!ngx_atp_json_lists(json("{'a':'a'}"), S("a")));
}
