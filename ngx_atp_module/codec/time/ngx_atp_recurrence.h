
/*
 * When a schedule is due: at an interval, or daily at a time in a zone.
 * Times are in milliseconds, from 0 to NGX_ATP_TIME_MAX.
 */


#ifndef _NGX_ATP_RECURRENCE_H_INCLUDED_
#define _NGX_ATP_RECURRENCE_H_INCLUDED_


#include "codec/time/ngx_atp_tz.h"


typedef struct {
    int64_t          interval;   /* 0 for a daily schedule */

    int64_t          daily_at;   /* from ngx_atp_time_parse_clock() */
    ngx_atp_tz_t    *zone;       /* NULL for UTC */

    int64_t          start_at;   /* none is earlier; intervals count from it */
    int64_t          until;      /* none is later; 0 for no end */
} ngx_atp_recurrence_t;


/*
 * The first occurrence later than "after", or 0 if none is left.  A caller
 * that fires one asks with the present time, not the time that was due: those
 * missed in a downtime are then passed over, and later ones keep their places.
 */
int64_t ngx_atp_recurrence_next(const ngx_atp_recurrence_t *recurrence,
    int64_t after);


#endif /* _NGX_ATP_RECURRENCE_H_INCLUDED_ */
