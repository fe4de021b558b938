
#include "ngx_atp_test.h"
#include "codec/time/ngx_atp_tz.h"


#define MINUTE    60000

#define at(text)  ngx_atp_time_parse(S(text ":00Z"))


/* TZif with no listed change, so that the rule holds at all times */

static ngx_str_t *
ruled(ngx_pool_t *pool, char *rule)
{
    ngx_str_t  block;

    static u_char  bytes[44 + 6 + 1] = { 'T', 'Z', 'i', 'f', '3',
                                         [39] = 1, [43] = 1 };

    block = (ngx_str_t) { sizeof(bytes), bytes };

    return ngx_atp_json_format(pool, "%V%V\n%s\n", &block, &block, rule);
}


static int64_t
minutes_ahead(ngx_pool_t *pool, char *rule, int64_t msec)
{
    ngx_atp_tz_t  zone;

    check_int(ngx_atp_tz_parse(&zone, ruled(pool, rule)), NGX_OK);

    return ngx_atp_tz_offset(&zone, msec) / MINUTE;
}


#define check_change(rule, moment, before, after)                             \
    check_int(minutes_ahead(pool, rule, at(moment) - 1), before);             \
    check_int(minutes_ahead(pool, rule, at(moment)), after)


TEST(a_rule_changes_the_offset_at_the_right_moment)
{
    check_change("CET-1CEST,M3.5.0,M10.5.0/3", "2024-03-31T01:00", 60, 120);
    check_change("CET-1CEST,M3.5.0,M10.5.0/3", "2024-10-27T01:00", 120, 60);
    check_change("IST-1GMT0,M10.5.0,M3.5.0/1", "2024-03-31T01:00", 0, 60);
    check_change("<+1030>-10:30<+11>-11,M10.1.0,M4.1.0", "2024-04-06T15:00",
                 660, 630);
    check_change("<-02>2<-01>,M3.5.0/-1,M10.5.0/0", "2024-03-31T01:00",
                 -120, -60);
    check_change("IST-2IDT,M3.4.4/26,M10.5.0", "2024-03-29T00:00", 120, 180);
}


TEST(days_are_counted_with_or_without_the_leap_day)
{
    check_change("AAA0BBB,J60/0,J300", "2024-03-01T00:00", 0, 60);
    check_change("AAA0BBB,J59/0,J300", "2024-02-28T00:00", 0, 60);
    check_change("AAA0BBB,59/0,300", "2024-02-29T00:00", 0, 60);
}


TEST(some_zones_never_change)
{
    check_change("<+0545>-5:45", "2024-01-01T00:00", 345, 345);
    check_change("EST5EDT,0/0,J365/25", "2024-01-01T05:00", -240, -240);
    check_change("", "2024-01-01T00:00", 0, 0);
}


TEST(declines_cut_data_and_malformed_rules)
{
    ngx_str_t     *tzif;
    ngx_atp_tz_t   zone;

    for (tzif = ruled(pool, "CET-1CEST,M3.5.0,M10.5.0"); tzif->len--; ) {
        check_int(ngx_atp_tz_parse(&zone, tzif), NGX_DECLINED);
    }

    check_int(ngx_atp_tz_parse(&zone, ruled(pool, "CET")), NGX_DECLINED);
    check_int(ngx_atp_tz_parse(&zone, ruled(pool, "CET-1CEST,M13.1.0,J1")),
              NGX_DECLINED);
}


TEST(loads_nothing_but_zones)
{
    ngx_uint_t    i;
    ngx_atp_tz_t  zone;

    static char  *names[] = {
        "", "Europe", "Europe/", "Europe/Atlantis", "UTC/x", "Europe//Berlin",
        "/UTC", "Europe/../UTC", "localtime", "right/UTC", "Europe/Berlin "
    };

    for (i = 0; i < count(names); i++) {
        check_int(ngx_atp_tz_load(&zone, pool, str(names[i])), NGX_DECLINED);
    }

    check_int(ngx_atp_tz_load(&zone, pool, S("UTC\0x")), NGX_DECLINED);

    check_int(ngx_atp_tz_load(&zone, pool, S("Etc/GMT+5")), NGX_OK);
    check_int(ngx_atp_tz_offset(&zone, at("2024-01-01T00:00")) / MINUTE,
              -300);

    ngx_atp_host_fail_allocation(1);
    check_int(ngx_atp_tz_load(&zone, pool, S("UTC")), NGX_ERROR);
}
