
#include "codec/time/ngx_atp_tz.h"


#define NGX_ATP_TZ_HEADER_LEN  44
#define NGX_ATP_TZ_COUNTS      20
#define NGX_ATP_TZ_TIME_LEN    8
#define NGX_ATP_TZ_TYPE_LEN    6

#define NGX_ATP_TZ_HOUR        ((int64_t) 60 * 60 * 1000)
#define NGX_ATP_TZ_MAX_OFFSET  (26 * NGX_ATP_TZ_HOUR)

/* the epoch was a Thursday */
#define ngx_atp_tz_weekday(msec)  (((msec) / NGX_ATP_DAY % 7 + 11) % 7)


typedef struct {
    uint64_t       leaps;
    uint64_t       times;
    uint64_t       types;
    const u_char  *data;
} ngx_atp_tz_block_t;


typedef struct {
    const u_char  *pos;
    const u_char  *last;
    ngx_flag_t     failed;
} ngx_atp_tz_reader_t;


static ngx_int_t ngx_atp_tz_read_block(ngx_atp_tz_reader_t *r,
    size_t time_len, ngx_atp_tz_block_t *block);
static ngx_int_t ngx_atp_tz_check_types(const ngx_atp_tz_t *zone,
    ngx_uint_t types);
static void ngx_atp_tz_read_rule(ngx_atp_tz_reader_t *r,
    ngx_atp_tz_t *zone);
static void ngx_atp_tz_read_change(ngx_atp_tz_reader_t *r,
    ngx_atp_tz_change_t *change);
static void ngx_atp_tz_skip_name(ngx_atp_tz_reader_t *r);
static int64_t ngx_atp_tz_read_clock(ngx_atp_tz_reader_t *r,
    ngx_int_t max_hours);
static ngx_int_t ngx_atp_tz_read_number(ngx_atp_tz_reader_t *r,
    ngx_int_t min, ngx_int_t max);
static ngx_flag_t ngx_atp_tz_take(ngx_atp_tz_reader_t *r, u_char ch);
static void ngx_atp_tz_expect(ngx_atp_tz_reader_t *r, u_char ch);
static uint64_t ngx_atp_tz_integer(const u_char *p, size_t len);
static int64_t ngx_atp_tz_type_offset(const ngx_atp_tz_t *zone,
    ngx_uint_t type);
static int64_t ngx_atp_tz_rule_offset(const ngx_atp_tz_t *zone,
    int64_t msec);
static int64_t ngx_atp_tz_change_time(const ngx_atp_tz_change_t *change,
    ngx_int_t year);


ngx_int_t
ngx_atp_tz_parse(ngx_atp_tz_t *zone, const ngx_str_t *tzif)
{
    ngx_atp_tz_block_t   block;
    ngx_atp_tz_reader_t  r;

    ngx_memzero(zone, sizeof(ngx_atp_tz_t));

    r.pos = tzif->data;
    r.last = tzif->data + tzif->len;
    r.failed = 0;

    /* the first block, with times of 32 bits, is there for old readers */

    if (ngx_atp_tz_read_block(&r, 4, &block) != NGX_OK
        || ngx_atp_tz_read_block(&r, NGX_ATP_TZ_TIME_LEN, &block) != NGX_OK
        || block.leaps != 0 || block.types == 0)
    {
        return NGX_DECLINED;
    }

    zone->count = block.times;
    zone->times = block.data;
    zone->indexes = zone->times + zone->count * NGX_ATP_TZ_TIME_LEN;
    zone->types = zone->indexes + zone->count;

    ngx_atp_tz_expect(&r, LF);

    if (!ngx_atp_tz_take(&r, LF)) {
        ngx_atp_tz_read_rule(&r, zone);
        ngx_atp_tz_expect(&r, LF);
    }

    return r.failed ? NGX_DECLINED
                    : ngx_atp_tz_check_types(zone, block.types);
}


static ngx_int_t
ngx_atp_tz_read_block(ngx_atp_tz_reader_t *r, size_t time_len,
    ngx_atp_tz_block_t *block)
{
    uint64_t       size;
    const u_char  *counts;

    if (r->last - r->pos < NGX_ATP_TZ_HEADER_LEN
        || ngx_memcmp(r->pos, "TZif", 4) != 0 || r->pos[4] < '2')
    {
        return NGX_DECLINED;
    }

    counts = r->pos + NGX_ATP_TZ_COUNTS;

    block->leaps = ngx_atp_tz_integer(counts + 8, 4);
    block->times = ngx_atp_tz_integer(counts + 12, 4);
    block->types = ngx_atp_tz_integer(counts + 16, 4);
    block->data = r->pos + NGX_ATP_TZ_HEADER_LEN;

    /* the other counts are of single bytes: two kinds of flags, and names */

    size = block->leaps * (time_len + 4) + block->times * (time_len + 1)
           + block->types * NGX_ATP_TZ_TYPE_LEN
           + ngx_atp_tz_integer(counts, 4)
           + ngx_atp_tz_integer(counts + 4, 4)
           + ngx_atp_tz_integer(counts + 20, 4);

    if (size > (uint64_t) (r->last - block->data)) {
        return NGX_DECLINED;
    }

    r->pos = block->data + size;

    return NGX_OK;
}


static ngx_int_t
ngx_atp_tz_check_types(const ngx_atp_tz_t *zone, ngx_uint_t types)
{
    ngx_uint_t  i;

    for (i = 0; i < zone->count; i++) {
        if (zone->indexes[i] >= types) {
            return NGX_DECLINED;
        }
    }

    for (i = 0; i < types; i++) {
        if (llabs(ngx_atp_tz_type_offset(zone, i)) > NGX_ATP_TZ_MAX_OFFSET)
        {
            return NGX_DECLINED;
        }
    }

    return NGX_OK;
}


/* such as "CET-1CEST,M3.5.0,M10.5.0/3", where offsets count to the west */

static void
ngx_atp_tz_read_rule(ngx_atp_tz_reader_t *r, ngx_atp_tz_t *zone)
{
    ngx_atp_tz_skip_name(r);

    zone->has_rule = 1;
    zone->standard = -ngx_atp_tz_read_clock(r, 24);

    if (r->pos == r->last || *r->pos == LF) {
        return;
    }

    ngx_atp_tz_skip_name(r);

    zone->has_daylight = 1;
    zone->daylight = zone->standard + NGX_ATP_TZ_HOUR;

    if (!ngx_atp_tz_take(r, ',')) {
        zone->daylight = -ngx_atp_tz_read_clock(r, 24);
        ngx_atp_tz_expect(r, ',');
    }

    ngx_atp_tz_read_change(r, &zone->start);
    ngx_atp_tz_expect(r, ',');
    ngx_atp_tz_read_change(r, &zone->end);
}


static void
ngx_atp_tz_read_change(ngx_atp_tz_reader_t *r,
    ngx_atp_tz_change_t *change)
{
    if (ngx_atp_tz_take(r, 'M')) {
        change->form = 'M';
        change->month = ngx_atp_tz_read_number(r, 1, 12);
        ngx_atp_tz_expect(r, '.');
        change->week = ngx_atp_tz_read_number(r, 1, 5);
        ngx_atp_tz_expect(r, '.');
        change->day = ngx_atp_tz_read_number(r, 0, 6);

    } else if (ngx_atp_tz_take(r, 'J')) {
        change->form = 'J';
        change->day = ngx_atp_tz_read_number(r, 1, 365);

    } else {
        change->day = ngx_atp_tz_read_number(r, 0, 365);
    }

    change->time = ngx_atp_tz_take(r, '/') ? ngx_atp_tz_read_clock(r, 167)
                                           : 2 * NGX_ATP_TZ_HOUR;
}


static void
ngx_atp_tz_skip_name(ngx_atp_tz_reader_t *r)
{
    if (ngx_atp_tz_take(r, '<')) {
        while (r->pos != r->last && *r->pos != '>') {
            r->pos++;
        }

        ngx_atp_tz_expect(r, '>');
        return;
    }

    while (r->pos != r->last && (*r->pos | 0x20) >= 'a'
           && (*r->pos | 0x20) <= 'z')
    {
        r->pos++;
    }
}


static int64_t
ngx_atp_tz_read_clock(ngx_atp_tz_reader_t *r, ngx_int_t max_hours)
{
    int64_t     msec, unit;
    ngx_flag_t  negative;

    negative = !ngx_atp_tz_take(r, '+') && ngx_atp_tz_take(r, '-');

    unit = NGX_ATP_TZ_HOUR;
    msec = ngx_atp_tz_read_number(r, 0, max_hours) * unit;

    while (unit > 1000 && ngx_atp_tz_take(r, ':')) {
        unit /= 60;
        msec += ngx_atp_tz_read_number(r, 0, 59) * unit;
    }

    return negative ? -msec : msec;
}


static ngx_int_t
ngx_atp_tz_read_number(ngx_atp_tz_reader_t *r, ngx_int_t min, ngx_int_t max)
{
    ngx_int_t      number;
    const u_char  *start;

    start = r->pos;

    while (r->pos != r->last && *r->pos >= '0' && *r->pos <= '9') {
        r->pos++;
    }

    number = ngx_atoi((u_char *) start, r->pos - start);

    if (number < min || number > max) {
        r->failed = 1;
        return min;
    }

    return number;
}


static ngx_flag_t
ngx_atp_tz_take(ngx_atp_tz_reader_t *r, u_char ch)
{
    if (r->pos == r->last || *r->pos != ch) {
        return 0;
    }

    r->pos++;

    return 1;
}


static void
ngx_atp_tz_expect(ngx_atp_tz_reader_t *r, u_char ch)
{
    if (!ngx_atp_tz_take(r, ch)) {
        r->failed = 1;
    }
}


static uint64_t
ngx_atp_tz_integer(const u_char *p, size_t len)
{
    uint64_t  integer;

    for (integer = 0; len; len--) {
        integer = (integer << 8) | *p++;
    }

    return integer;
}


int64_t
ngx_atp_tz_offset(const ngx_atp_tz_t *zone, int64_t msec)
{
    int64_t     change;
    ngx_uint_t  passed, high, middle;

    passed = 0;
    high = zone->count;

    while (passed < high) {
        middle = passed + (high - passed) / 2;

        change = (int64_t) ngx_atp_tz_integer(
                               zone->times + middle * NGX_ATP_TZ_TIME_LEN,
                               NGX_ATP_TZ_TIME_LEN);

        if (change <= msec / 1000) {
            passed = middle + 1;

        } else {
            high = middle;
        }
    }

    if (passed == zone->count && zone->has_rule) {
        return ngx_atp_tz_rule_offset(zone, msec);
    }

    return ngx_atp_tz_type_offset(zone,
                                  passed ? zone->indexes[passed - 1] : 0);
}


static int64_t
ngx_atp_tz_type_offset(const ngx_atp_tz_t *zone, ngx_uint_t type)
{
    int32_t  seconds;

    seconds = (int32_t) ngx_atp_tz_integer(
                            zone->types + type * NGX_ATP_TZ_TYPE_LEN, 4);

    return (int64_t) seconds * 1000;
}


/* the latest change decides, and it may belong to the year before or after */

static int64_t
ngx_atp_tz_rule_offset(const ngx_atp_tz_t *zone, int64_t msec)
{
    int64_t    offset, latest, start, end;
    ngx_tm_t   tm;
    ngx_int_t  year;

    offset = zone->standard;

    if (!zone->has_daylight) {
        return offset;
    }

    ngx_gmtime(msec / 1000, &tm);

    latest = INT64_MIN;

    for (year = tm.ngx_tm_year - 1; year <= tm.ngx_tm_year + 1; year++) {
        start = ngx_atp_tz_change_time(&zone->start, year) - zone->standard;
        end = ngx_atp_tz_change_time(&zone->end, year) - zone->daylight;

        if (start <= msec && start >= latest) {
            latest = start;
            offset = zone->daylight;
        }

        if (end <= msec && end >= latest) {
            latest = end;
            offset = zone->standard;
        }
    }

    return offset;
}


/* in the local time that holds before the change */

static int64_t
ngx_atp_tz_change_time(const ngx_atp_tz_change_t *change, ngx_int_t year)
{
    int64_t  date;

    if (change->form == 'M') {
        date = ngx_atp_time_date(year, change->month, 7 * change->week - 6);
        date += (change->day + 7 - ngx_atp_tz_weekday(date)) % 7
                * NGX_ATP_DAY;

        /* the fifth week means the last */

        if (date >= ngx_atp_time_date(year, change->month + 1, 1)) {
            date -= 7 * NGX_ATP_DAY;
        }

    } else if (change->form == 'J' && change->day > 31 + 28) {

        /* these days are counted as if there were no February 29 */

        date = ngx_atp_time_date(year, 3, change->day - (31 + 28));

    } else {
        date = ngx_atp_time_date(year, 1, change->day + (change->form != 'J'));
    }

    return date + change->time;
}


int64_t
ngx_atp_tz_moment(const ngx_atp_tz_t *zone, int64_t local)
{
    int64_t  before, after;

    before = ngx_atp_tz_offset(zone, local - NGX_ATP_DAY);
    after = ngx_atp_tz_offset(zone, local + NGX_ATP_DAY);

    if (ngx_atp_tz_offset(zone, local - before) != before
        && ngx_atp_tz_offset(zone, local - after) == after)
    {
        return local - after;
    }

    return local - before;
}
