
#include "codec/time/ngx_atp_time.h"


#define NGX_ATP_TIME_DATE_LEN   (sizeof("1970-01-01") - 1)
#define NGX_ATP_TIME_CLOCK_LEN  (sizeof("00:00") - 1)
#define NGX_ATP_TIME_MIN_LEN    (sizeof("1970-01-01T00:00:00Z") - 1)


static int64_t ngx_atp_time_read_date(u_char *p);
static int64_t ngx_atp_time_read_clock(u_char *p);
static u_char *ngx_atp_time_read_fraction(u_char *p, const u_char *last,
    int64_t *msec);
static int64_t ngx_atp_time_apply_offset(int64_t msec, u_char *p,
    const u_char *last);


int64_t
ngx_atp_time_parse(const ngx_str_t *text)
{
    u_char   *p, *last;
    int64_t   date, clock, seconds, msec;

    if (text == NULL || text->len < NGX_ATP_TIME_MIN_LEN) {
        return NGX_ERROR;
    }

    last = text->data + text->len;

    date = ngx_atp_time_read_date(text->data);
    p = text->data + NGX_ATP_TIME_DATE_LEN;

    if (date == NGX_ERROR || (*p != 'T' && *p != 't' && *p != ' ')) {
        return NGX_ERROR;
    }

    clock = ngx_atp_time_read_clock(p + 1);
    p += 1 + NGX_ATP_TIME_CLOCK_LEN;

    seconds = ngx_atoi(p + 1, 2);

    if (clock == NGX_ERROR || *p != ':' || seconds < 0 || seconds > 60) {
        return NGX_ERROR;
    }

    msec = date + clock + seconds * 1000;

    p = ngx_atp_time_read_fraction(p + 3, last, &msec);
    msec = ngx_atp_time_apply_offset(msec, p, last);

    return (msec < 0 || msec > NGX_ATP_TIME_MAX) ? NGX_ERROR : msec;
}


int64_t
ngx_atp_time_parse_date(const ngx_str_t *text)
{
    if (text == NULL || text->len != NGX_ATP_TIME_DATE_LEN) {
        return NGX_ERROR;
    }

    return ngx_atp_time_read_date(text->data);
}


int64_t
ngx_atp_time_parse_clock(const ngx_str_t *text)
{
    if (text == NULL || text->len != NGX_ATP_TIME_CLOCK_LEN) {
        return NGX_ERROR;
    }

    return ngx_atp_time_read_clock(text->data);
}


/* timegm() would take libc's time zone lock, and may read a file */

int64_t
ngx_atp_time_date(ngx_int_t year, ngx_int_t month, ngx_int_t day)
{
    int64_t  days;

    /* in a year that starts with March, the leap day comes last */

    month += year * 12 - 3;
    year = month / 12;
    month %= 12;

    days = year * 365 + year / 4 - year / 100 + year / 400
           + (153 * month + 2) / 5 + day - 1;

    /* the days from March 1 of the year 0 to the epoch */

    return (days - 719468) * NGX_ATP_DAY;
}


int64_t
ngx_atp_time_month(int64_t msec, ngx_uint_t ahead)
{
    ngx_tm_t  tm;

    ngx_gmtime(msec / 1000, &tm);

    return ngx_atp_time_date(tm.ngx_tm_year, tm.ngx_tm_mon + (ngx_int_t) ahead,
                             1);
}


static int64_t
ngx_atp_time_read_date(u_char *p)
{
    int64_t    date;
    ngx_int_t  year, month, day;

    year = ngx_atoi(p, 4);
    month = ngx_atoi(p + 5, 2);
    day = ngx_atoi(p + 8, 2);

    if (p[4] != '-' || p[7] != '-'
        || year < 1970 || month < 1 || month > 12 || day < 1)
    {
        return NGX_ERROR;
    }

    date = ngx_atp_time_date(year, month, day);

    return (date < ngx_atp_time_date(year, month + 1, 1)) ? date : NGX_ERROR;
}


static int64_t
ngx_atp_time_read_clock(u_char *p)
{
    int64_t  hour, minute;

    hour = ngx_atoi(p, 2);
    minute = ngx_atoi(p + 3, 2);

    if (p[2] != ':' || hour < 0 || hour > 23 || minute < 0 || minute > 59) {
        return NGX_ERROR;
    }

    return (hour * 60 + minute) * 60 * 1000;
}


static u_char *
ngx_atp_time_read_fraction(u_char *p, const u_char *last, int64_t *msec)
{
    int64_t  unit;

    if (last - p < 2 || p[0] != '.' || p[1] < '0' || p[1] > '9') {
        return p;
    }

    unit = 100;

    for (p++; p != last && *p >= '0' && *p <= '9'; p++) {
        *msec += (*p - '0') * unit;
        unit /= 10;
    }

    return p;
}


static int64_t
ngx_atp_time_apply_offset(int64_t msec, u_char *p, const u_char *last)
{
    int64_t  offset;

    if (last - p == 1 && (*p == 'Z' || *p == 'z')) {
        return msec;
    }

    if (last - p != 1 + NGX_ATP_TIME_CLOCK_LEN || (*p != '+' && *p != '-')) {
        return NGX_ERROR;
    }

    offset = ngx_atp_time_read_clock(p + 1);

    if (offset == NGX_ERROR) {
        return NGX_ERROR;
    }

    return (*p == '+') ? msec - offset : msec + offset;
}


char *
ngx_atp_time_write_month(u_char *text, int64_t msec)
{
    ngx_tm_t  tm;

    ngx_gmtime(msec / 1000, &tm);
    ngx_sprintf(text, "%4d-%02d%Z", tm.ngx_tm_year, tm.ngx_tm_mon);

    return (char *) text;
}
