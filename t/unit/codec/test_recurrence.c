
#include "ngx_atp_test.h"
#include "codec/time/ngx_atp_recurrence.h"


#define HOUR      ((int64_t) 3600000)

#define at(text)  ngx_atp_time_parse(S(text ":00Z"))


static int64_t
daily(ngx_pool_t *pool, char *name, char *clock, int64_t after)
{
    ngx_atp_tz_t          zone;
    ngx_atp_recurrence_t  recurrence;

    if (!check_int(ngx_atp_tz_load(&zone, pool, str(name)), NGX_OK)) {
        return NGX_ERROR;
    }

    recurrence = (ngx_atp_recurrence_t) {
        .daily_at = ngx_atp_time_parse_clock(str(clock)), .zone = &zone
    };

    return ngx_atp_recurrence_next(&recurrence, after);
}


#define check_daily(name, clock, after, next)                                 \
    check_int(daily(pool, name, clock, at(after)), at(next))


TEST(an_interval_keeps_its_places_after_a_downtime)
{
    int64_t               start;
    ngx_atp_recurrence_t  recurrence;

    start = at("2026-01-01T10:15");

    recurrence = (ngx_atp_recurrence_t) {
        .interval = HOUR, .start_at = start, .until = start + 100 * HOUR
    };

    check_int(ngx_atp_recurrence_next(&recurrence, start - 9 * HOUR), start);
    check_int(ngx_atp_recurrence_next(&recurrence, start), start + HOUR);
    check_int(ngx_atp_recurrence_next(&recurrence, start + 50 * HOUR + 7),
              start + 51 * HOUR);

    check_int(ngx_atp_recurrence_next(&recurrence, recurrence.until - 1),
              recurrence.until);
    check_int(ngx_atp_recurrence_next(&recurrence, recurrence.until), 0);

    recurrence.interval = INT64_MAX;
    recurrence.until = 0;

    check_int(ngx_atp_recurrence_next(&recurrence, start), 0);
}


TEST(a_daily_schedule_waits_for_its_start)
{
    ngx_atp_recurrence_t  recurrence;

    recurrence = (ngx_atp_recurrence_t) {
        .daily_at = 9 * HOUR, .start_at = at("2026-06-01T09:00")
    };

    check_int(ngx_atp_recurrence_next(&recurrence, 0), at("2026-06-01T09:00"));

    recurrence.start_at++;

    check_int(ngx_atp_recurrence_next(&recurrence, 0), at("2026-06-02T09:00"));
}


TEST(the_local_time_holds_across_a_change)
{
    check_daily("Europe/Berlin", "09:00", "2024-03-30T07:59",
                "2024-03-30T08:00");
    check_daily("Europe/Berlin", "09:00", "2024-03-30T08:00",
                "2024-03-31T07:00");
    check_daily("Pacific/Pago_Pago", "23:30", "2024-01-02T01:00",
                "2024-01-02T10:30");
}


TEST(a_skipped_time_comes_late_by_the_gap)
{
    check_daily("America/New_York", "02:30", "2024-03-09T07:30",
                "2024-03-10T07:30");
    check_daily("America/New_York", "02:30", "2024-03-10T07:30",
                "2024-03-11T06:30");
    check_daily("Australia/Lord_Howe", "02:15", "2024-10-05T00:00",
                "2024-10-05T15:45");
}


TEST(a_repeated_time_comes_once)
{
    check_daily("America/New_York", "01:30", "2024-11-02T05:30",
                "2024-11-03T05:30");
    check_daily("America/New_York", "01:30", "2024-11-03T05:30",
                "2024-11-04T06:30");
}


TEST(a_skipped_day_comes_with_the_next)
{
    check_daily("Pacific/Apia", "09:00", "2011-12-29T19:00",
                "2011-12-30T19:00");
    check_daily("Pacific/Apia", "09:00", "2011-12-30T19:00",
                "2011-12-31T19:00");
}
