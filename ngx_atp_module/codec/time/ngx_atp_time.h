
/*
 * Calendar time, as milliseconds since the Unix epoch.
 */


#ifndef _NGX_ATP_TIME_H_INCLUDED_
#define _NGX_ATP_TIME_H_INCLUDED_


#include <ngx_config.h>
#include <ngx_core.h>


#define NGX_ATP_DAY  ((int64_t) 24 * 60 * 60 * 1000)

/* the last moment of the year 9999 */
#define NGX_ATP_TIME_MAX  ((int64_t) 253402300799999)

#define NGX_ATP_MONTH_SIZE  sizeof("2000-01")

#define ngx_atp_now()                                                         \
    ((int64_t) ngx_cached_time->sec * 1000 + (int64_t) ngx_cached_time->msec)


/*
 * RFC 3339 with a zone, and YYYY-MM-DD in UTC; NGX_ERROR if malformed, or
 * outside the years 1970 to 9999.
 */
int64_t ngx_atp_time_parse(const ngx_str_t *text);
int64_t ngx_atp_time_parse_date(const ngx_str_t *text);

/* HH:MM, as milliseconds after midnight; NGX_ERROR if malformed */
int64_t ngx_atp_time_parse_clock(const ngx_str_t *text);

/* the start of a UTC day; a month past 12 is in a later year */
int64_t ngx_atp_time_date(ngx_int_t year, ngx_int_t month, ngx_int_t day);

/* the start of the UTC month that is "ahead" months after that of "msec" */
int64_t ngx_atp_time_month(int64_t msec, ngx_uint_t ahead);

/* writes YYYY-MM and a NUL, in NGX_ATP_MONTH_SIZE bytes, and returns them */
char *ngx_atp_time_write_month(u_char *text, int64_t msec);


#endif /* _NGX_ATP_TIME_H_INCLUDED_ */
