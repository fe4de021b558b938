
#include "codec/time/ngx_atp_recurrence.h"


static int64_t ngx_atp_recurrence_next_interval(
    const ngx_atp_recurrence_t *recurrence, int64_t after);
static int64_t ngx_atp_recurrence_next_daily(
    const ngx_atp_recurrence_t *recurrence, int64_t after);


int64_t
ngx_atp_recurrence_next(const ngx_atp_recurrence_t *recurrence, int64_t after)
{
    int64_t  next;

    next = (recurrence->interval > 0)
           ? ngx_atp_recurrence_next_interval(recurrence, after)
           : ngx_atp_recurrence_next_daily(recurrence, after);

    if (next > NGX_ATP_TIME_MAX
        || (recurrence->until && next > recurrence->until))
    {
        return 0;
    }

    return next;
}


static int64_t
ngx_atp_recurrence_next_interval(const ngx_atp_recurrence_t *recurrence,
    int64_t after)
{
    int64_t  interval;

    if (after < recurrence->start_at) {
        return recurrence->start_at;
    }

    interval = ngx_min(recurrence->interval, NGX_ATP_TIME_MAX + 1);

    return after + interval - (after - recurrence->start_at) % interval;
}


static int64_t
ngx_atp_recurrence_next_daily(const ngx_atp_recurrence_t *recurrence,
    int64_t after)
{
    int64_t  local, next;

    after = ngx_max(after, recurrence->start_at - 1);

    /* no zone is so far behind that an earlier day could still be due */

    local = (after / NGX_ATP_DAY - 2) * NGX_ATP_DAY + recurrence->daily_at;

    do {
        next = recurrence->zone ? ngx_atp_tz_moment(recurrence->zone, local)
                                : local;
        local += NGX_ATP_DAY;

    } while (next <= after);

    return next;
}
