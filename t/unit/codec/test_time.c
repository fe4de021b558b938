
#include "ngx_atp_test.h"
#include "codec/time/ngx_atp_time.h"


#define parse(text)  ngx_atp_time_parse(str(text))
#define date(text)   ngx_atp_time_parse_date(str(text))


TEST(reads_fractions_and_offsets)
{
    check_int(parse("1970-01-01T00:00:00Z"), 0);
    check_int(parse("2024-02-29T12:34:56Z"), 1709210096000);
    check_int(parse("2024-02-29t12:34:56.5z"), 1709210096500);
    check_int(parse("2024-02-29 18:04:56.007999+05:30"), 1709210096007);
    check_int(parse("2024-02-29T04:34:56-08:00"), 1709210096000);
    check_int(parse("9999-12-31T23:59:59.999Z"), NGX_ATP_TIME_MAX);
}


TEST(refuses_times_that_are_malformed_or_do_not_exist)
{
    ngx_uint_t  i;

    static char  *texts[] = {
        "", "2024-02-29", "2024-02-29T12:34:56", "2024-02-29T12:34:56.5",
        "2023-02-29T00:00:00Z", "2100-02-29T00:00:00Z", "2024-04-31T00:00:00Z",
        "2024-13-01T00:00:00Z", "2024-01-00T00:00:00Z", "2024-01-01T24:00:00Z",
        "2024-01-01T00:00:61Z", "2024-01-01T00:00:00.Z", "1969-12-31T23:59:59Z",
        "2024-01-01T00:00:00+0100", "2024-01-01T00:00:00Z "
    };

    for (i = 0; i < count(texts); i++) {
        check_int(parse(texts[i]), NGX_ERROR);
    }
}


TEST(reads_dates_and_clock_times)
{
    check_int(date("2000-02-29"), 951782400000);
    check_int(date("2000-2-29"), NGX_ERROR);

    check_int(ngx_atp_time_parse_clock(S("23:59")), NGX_ATP_DAY - 60000);
    check_int(ngx_atp_time_parse_clock(S("24:00")), NGX_ERROR);
    check_int(ngx_atp_time_parse_clock(S("9:00")), NGX_ERROR);
}


TEST(months_go_on_into_the_next_year)
{
    int64_t  now;

    now = parse("2026-12-31T23:59:59.999Z");

    check_int(ngx_atp_time_month(now, 0), date("2026-12-01"));
    check_int(ngx_atp_time_month(now, 1), now + 1);
    check_int(ngx_atp_time_month(now, 15), date("2028-03-01"));
}
