
/*
 * The input is lines: a time, a start, an end, a time of day and an interval
 * in milliseconds, then TZif.  Occurrences go forward and keep to the bounds.
 */


#include "ngx_atp_fuzz.h"
#include "codec/time/ngx_atp_recurrence.h"


static ngx_str_t *
take_line(ngx_str_t *input, ngx_str_t *line)
{
    u_char  *end;

    end = ngx_strlchr(input->data, input->data + input->len, LF);

    line->data = input->data;
    line->len = end ? (size_t) (end - input->data) : input->len;

    input->data += line->len + (end != NULL);
    input->len -= line->len + (end != NULL);

    return line;
}


static int64_t
or_zero(int64_t number)
{
    expect(number >= NGX_ERROR);

    return ngx_max(number, 0);
}


FUZZ
{
    int64_t               now, next;
    ngx_str_t             line;
    ngx_uint_t            i;
    ngx_atp_tz_t          zone;
    ngx_atp_recurrence_t  recurrence;

    now = or_zero(ngx_atp_time_parse(take_line(input, &line)));

    recurrence.start_at = or_zero(ngx_atp_time_parse(take_line(input, &line)));
    recurrence.until = or_zero(ngx_atp_time_parse(take_line(input, &line)));

    recurrence.daily_at = or_zero(ngx_atp_time_parse_clock(take_line(input,
                                                                     &line)));
    take_line(input, &line);

    recurrence.interval = or_zero(ngx_atoof(line.data, line.len));
    recurrence.zone = (ngx_atp_tz_parse(&zone, input) == NGX_OK) ? &zone : NULL;

    for (i = 0; i < 8; i++) {
        next = ngx_atp_recurrence_next(&recurrence, now);

        if (next == 0) {
            return;
        }

        expect(next > now && next >= recurrence.start_at);
        expect(next <= (recurrence.until ? recurrence.until
                                         : NGX_ATP_TIME_MAX));
        expect(ngx_atp_recurrence_next(&recurrence, next - 1) == next);

        now = next;
    }
}
