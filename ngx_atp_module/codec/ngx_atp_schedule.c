
#include "codec/ngx_atp_schedule.h"


static int64_t ngx_atp_schedule_next_interval(
    const ngx_atp_schedule_t *schedule, int64_t after);
static int64_t ngx_atp_schedule_next_daily(const ngx_atp_schedule_t *schedule,
    int64_t after);


int64_t
ngx_atp_schedule_next(const ngx_atp_schedule_t *schedule, int64_t after)
{
    int64_t  next;

    next = (schedule->interval > 0)
           ? ngx_atp_schedule_next_interval(schedule, after)
           : ngx_atp_schedule_next_daily(schedule, after);

    if (next > NGX_ATP_TIME_MAX || (schedule->until && next > schedule->until))
    {
        return 0;
    }

    return next;
}


static int64_t
ngx_atp_schedule_next_interval(const ngx_atp_schedule_t *schedule,
    int64_t after)
{
    int64_t  interval;

    if (after < schedule->start_at) {
        return schedule->start_at;
    }

    interval = ngx_min(schedule->interval, NGX_ATP_TIME_MAX + 1);

    return after + interval - (after - schedule->start_at) % interval;
}


static int64_t
ngx_atp_schedule_next_daily(const ngx_atp_schedule_t *schedule, int64_t after)
{
    int64_t  local, next;

    after = ngx_max(after, schedule->start_at - 1);

    /* no zone is so far behind that an earlier day could still be due */

    local = (after / NGX_ATP_DAY - 2) * NGX_ATP_DAY + schedule->daily_at;

    do {
        next = schedule->zone ? ngx_atp_zone_moment(schedule->zone, local)
                              : local;
        local += NGX_ATP_DAY;

    } while (next <= after);

    return next;
}
