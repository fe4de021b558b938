
/*
 * Formats JSON into a buffer.
 */


#include "codec/json/ngx_atp_json.h"
#include "codec/ngx_atp_decimal.h"
#include "codec/time/ngx_atp_time.h"


#define NGX_ATP_JSON_MAX_FORMATTED  (64 * 1024 * 1024)
#define NGX_ATP_JSON_BILLION        1000000000


static const char *ngx_atp_json_write_literal(ngx_atp_buf_t *buf,
    const char *fmt);
static void ngx_atp_json_convert(ngx_atp_buf_t *buf, char conversion,
    va_list *args);
static void ngx_atp_json_write_raw(ngx_atp_buf_t *buf, const char *text);
static void ngx_atp_json_write_comma(ngx_atp_buf_t *buf);
static void ngx_atp_json_write_string(ngx_atp_buf_t *buf,
    const ngx_str_t *text);
static void ngx_atp_json_write_c_string(ngx_atp_buf_t *buf, char *text);
static void ngx_atp_json_write_value(ngx_atp_buf_t *buf,
    const ngx_atp_json_t *value);
static void ngx_atp_json_write_members(ngx_atp_buf_t *buf,
    const ngx_atp_json_t *object);
static void ngx_atp_json_write_integer(ngx_atp_buf_t *buf, int64_t integer);
static void ngx_atp_json_write_time(ngx_atp_buf_t *buf, int64_t msec);
static void ngx_atp_json_write_money(ngx_atp_buf_t *buf, int64_t billionths);


void
ngx_atp_json_write(ngx_atp_buf_t *buf, const char *fmt, ...)
{
    va_list  args;

    va_start(args, fmt);
    ngx_atp_json_vwrite(buf, fmt, args);
    va_end(args);
}


void
ngx_atp_json_vwrite(ngx_atp_buf_t *buf, const char *fmt, va_list args)
{
    va_list  rest;

    /* a va_list can be passed on by address only if it is a local variable */

    va_copy(rest, args);

    for ( ;; ) {
        fmt = ngx_atp_json_write_literal(buf, fmt);

        if (fmt[0] == '\0' || fmt[1] == '\0') {
            break;
        }

        ngx_atp_json_convert(buf, fmt[1], &rest);
        fmt += 2;
    }

    va_end(rest);
}


ngx_str_t *
ngx_atp_json_format(ngx_pool_t *pool, const char *fmt, ...)
{
    va_list         args;
    ngx_atp_buf_t  *buf;

    buf = ngx_palloc(pool, sizeof(ngx_atp_buf_t));
    if (buf == NULL) {
        return NULL;
    }

    ngx_atp_buf_init(buf, pool, NGX_ATP_JSON_MAX_FORMATTED);

    va_start(args, fmt);
    ngx_atp_json_vwrite(buf, fmt, args);
    va_end(args);

    return buf->failed ? NULL : &buf->str;
}


static const char *
ngx_atp_json_write_literal(ngx_atp_buf_t *buf, const char *fmt)
{
    u_char  *p, *last;

    while (*fmt != '%' && *fmt != '\0') {

        /* a call makes room, and the loop then fills what room there is */

        p = ngx_atp_buf_extend(buf, 1);

        if (p == NULL) {
            return fmt + strcspn(fmt, "%");
        }

        last = buf->str.data + ngx_min(buf->size, buf->max);

        do {
            *p++ = (*fmt == '\'') ? '"' : *fmt;
            fmt++;
        } while (p != last && *fmt != '%' && *fmt != '\0');

        buf->str.len = p - buf->str.data;
    }

    return fmt;
}


static void
ngx_atp_json_convert(ngx_atp_buf_t *buf, char conversion, va_list *args)
{
    ngx_str_t  *text;

    switch (conversion) {

    case 'Q':
        ngx_atp_json_write_string(buf, va_arg(*args, ngx_str_t *));
        break;

    case 'q':
        ngx_atp_json_write_c_string(buf, va_arg(*args, char *));
        break;

    case 'E':
        ngx_atp_text_escape(buf, va_arg(*args, ngx_str_t *));
        break;

    case 'V':
        text = va_arg(*args, ngx_str_t *);
        ngx_atp_buf_add(buf, text);
        break;

    case 's':
        ngx_atp_json_write_raw(buf, va_arg(*args, char *));
        break;

    case 'J':
        ngx_atp_json_write_value(buf, va_arg(*args, ngx_atp_json_t *));
        break;

    case 'M':
        ngx_atp_json_write_members(buf, va_arg(*args, ngx_atp_json_t *));
        break;

    case 'L':
        ngx_atp_json_write_integer(buf, va_arg(*args, int64_t));
        break;

    case 'i':
        ngx_atp_json_write_integer(buf, (int64_t) va_arg(*args, ngx_int_t));
        break;

    case 'b':
        ngx_atp_json_write_raw(buf, va_arg(*args, ngx_flag_t) ? "true"
                                                              : "false");
        break;

    case 'T':
        ngx_atp_json_write_time(buf, va_arg(*args, int64_t));
        break;

    case '$':
        ngx_atp_json_write_money(buf, va_arg(*args, int64_t));
        break;

    case ',':
        ngx_atp_json_write_comma(buf);
        break;

    default:
        ngx_atp_buf_append(buf, &conversion, 1);
    }
}


static void
ngx_atp_json_write_raw(ngx_atp_buf_t *buf, const char *text)
{
    ngx_atp_buf_append(buf, text, ngx_strlen(text));
}


static void
ngx_atp_json_write_comma(ngx_atp_buf_t *buf)
{
    u_char  last;

    if (buf->str.len == 0) {
        return;
    }

    last = buf->str.data[buf->str.len - 1];

    if (last != '[' && last != '{') {
        ngx_atp_json_write_raw(buf, ",");
    }
}


static void
ngx_atp_json_write_string(ngx_atp_buf_t *buf, const ngx_str_t *text)
{
    if (text == NULL) {
        ngx_atp_json_write_raw(buf, "null");
        return;
    }

    ngx_atp_json_write_raw(buf, "\"");
    ngx_atp_text_escape(buf, text);
    ngx_atp_json_write_raw(buf, "\"");
}


static void
ngx_atp_json_write_c_string(ngx_atp_buf_t *buf, char *text)
{
    ngx_str_t  string;

    string.len = text ? ngx_strlen(text) : 0;
    string.data = (u_char *) text;

    ngx_atp_json_write_string(buf, text ? &string : NULL);
}


static void
ngx_atp_json_write_value(ngx_atp_buf_t *buf, const ngx_atp_json_t *value)
{
    ngx_atp_json_t  *item;

    if (value == NULL) {
        ngx_atp_json_write_raw(buf, "null");
        return;
    }

    switch (value->type) {

    case NGX_ATP_JSON_STRING:
        ngx_atp_json_write_string(buf, &value->text);
        break;

    case NGX_ATP_JSON_ARRAY:
        ngx_atp_json_write_raw(buf, "[");

        for (item = value->first; item; item = item->next) {
            ngx_atp_json_write_comma(buf);
            ngx_atp_json_write_value(buf, item);
        }

        ngx_atp_json_write_raw(buf, "]");
        break;

    case NGX_ATP_JSON_OBJECT:
        ngx_atp_json_write_raw(buf, "{");
        ngx_atp_json_write_members(buf, value);
        ngx_atp_json_write_raw(buf, "}");
        break;

    default:
        ngx_atp_buf_add(buf, &value->text);
    }
}


static void
ngx_atp_json_write_members(ngx_atp_buf_t *buf, const ngx_atp_json_t *object)
{
    ngx_atp_json_t  *member;

    if (!ngx_atp_json_is(object, NGX_ATP_JSON_OBJECT)) {
        return;
    }

    for (member = object->first; member; member = member->next) {
        ngx_atp_json_write_comma(buf);
        ngx_atp_json_write_string(buf, &member->key);
        ngx_atp_json_write_raw(buf, ":");
        ngx_atp_json_write_value(buf, member);
    }
}


static void
ngx_atp_json_write_integer(ngx_atp_buf_t *buf, int64_t integer)
{
    u_char  *last;
    u_char   text[NGX_INT64_LEN];

    if (integer < 0) {
        text[0] = '-';
        last = ngx_atp_decimal(text + 1, 0 - (uint64_t) integer);

    } else {
        last = ngx_atp_decimal(text, (uint64_t) integer);
    }

    ngx_atp_buf_append(buf, text, last - text);
}


static void
ngx_atp_json_write_time(ngx_atp_buf_t *buf, int64_t msec)
{
    u_char    *p;
    ngx_tm_t   tm;

    /* live events share their second, so its text is kept */
    static int64_t  second = -1;
    static u_char   text[sizeof("\"1970-01-01T00:00:00.") - 1];

    if (msec <= 0) {
        ngx_atp_json_write_raw(buf, "null");
        return;
    }

    p = ngx_atp_buf_extend(buf, sizeof(text) + sizeof("000Z\"") - 1);
    if (p == NULL) {
        return;
    }

    msec = ngx_min(msec, NGX_ATP_TIME_MAX);

    if (second != msec / 1000) {
        second = msec / 1000;

        ngx_gmtime(second, &tm);

        ngx_sprintf(text, "\"%4d-%02d-%02dT%02d:%02d:%02d.",
                    tm.ngx_tm_year, tm.ngx_tm_mon, tm.ngx_tm_mday,
                    tm.ngx_tm_hour, tm.ngx_tm_min, tm.ngx_tm_sec);
    }

    p = ngx_cpymem(p, text, sizeof(text));

    *p++ = (u_char) ('0' + msec / 100 % 10);
    *p++ = (u_char) ('0' + msec / 10 % 10);
    *p++ = (u_char) ('0' + msec % 10);
    *p++ = 'Z';
    *p = '"';
}


static void
ngx_atp_json_write_money(ngx_atp_buf_t *buf, int64_t billionths)
{
    u_char  *last;
    u_char   text[NGX_INT64_LEN + 1];

    if (billionths < 0) {
        ngx_atp_json_write_raw(buf, "null");
        return;
    }

    last = ngx_sprintf(text, "%L.%09L", billionths / NGX_ATP_JSON_BILLION,
                       billionths % NGX_ATP_JSON_BILLION);

    while (last[-1] == '0') {
        last--;
    }

    if (last[-1] == '.') {
        last--;
    }

    ngx_atp_buf_append(buf, text, last - text);
}
