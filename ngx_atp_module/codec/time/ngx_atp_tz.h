
/*
 * IANA time zones, read from TZif data (RFC 8536).  libc knows one zone per
 * process, and the process is shared with other sites.
 *
 * A zone is a value that points into the bytes it was parsed from.  Times and
 * offsets are in milliseconds.
 */


#ifndef _NGX_ATP_TZ_H_INCLUDED_
#define _NGX_ATP_TZ_H_INCLUDED_


#include "codec/time/ngx_atp_time.h"


/* the yearly moment at which daylight saving starts or ends */

typedef struct {
    u_char                  form;    /* 'M', 'J', or 0 for a day from 0 */
    ngx_int_t               month;
    ngx_int_t               week;
    ngx_int_t               day;
    int64_t                 time;
} ngx_atp_tz_change_t;


typedef struct {
    ngx_uint_t              count;
    const u_char           *times;
    const u_char           *indexes;
    const u_char           *types;

    /* what holds after the last listed change */
    int64_t                 standard;
    int64_t                 daylight;
    ngx_atp_tz_change_t     start;
    ngx_atp_tz_change_t     end;

    unsigned                has_rule:1;
    unsigned                has_daylight:1;
} ngx_atp_tz_t;


/*
 * Reads a zone such as "Europe/Berlin" from the system's tzdata into the pool.
 * NGX_DECLINED: there is no zone of that name.
 */
ngx_int_t ngx_atp_tz_load(ngx_atp_tz_t *zone, ngx_pool_t *pool,
    const ngx_str_t *name);

/* NGX_DECLINED: not TZif of version 2 or later, or it counts leap seconds */
ngx_int_t ngx_atp_tz_parse(ngx_atp_tz_t *zone, const ngx_str_t *tzif);

/* how far the zone's clocks are ahead of UTC at a moment */
int64_t ngx_atp_tz_offset(const ngx_atp_tz_t *zone, int64_t msec);

/*
 * The moment at which the zone's clocks show "local".  If they show it twice,
 * the first is taken.  If they skip it, it is moved forward by the length of
 * the gap.
 */
int64_t ngx_atp_tz_moment(const ngx_atp_tz_t *zone, int64_t local);


#endif /* _NGX_ATP_TZ_H_INCLUDED_ */
