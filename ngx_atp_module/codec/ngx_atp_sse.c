
#include "codec/ngx_atp_sse.h"
#include "codec/ngx_atp_text.h"


/* what a line may hold besides its value: a byte order mark and a name */
#define NGX_ATP_SSE_LINE_START  16

#define NGX_ATP_SSE_DATA_LEN    (sizeof("data: ") - 1)


static u_char *ngx_atp_sse_find(u_char *p, u_char *last, u_char ch);
static ngx_flag_t ngx_atp_sse_is_whole_event(const ngx_atp_sse_t *sse,
    const u_char *start, const u_char *end, const u_char *last);
static ngx_int_t ngx_atp_sse_end_line(ngx_atp_sse_t *sse, u_char *start,
    const u_char *end);
static ngx_int_t ngx_atp_sse_field(ngx_atp_sse_t *sse, const ngx_str_t *line);
static ngx_int_t ngx_atp_sse_dispatch(ngx_atp_sse_t *sse, ngx_str_t data);
static ngx_int_t ngx_atp_sse_append(ngx_atp_buf_t *buf, const void *bytes,
    size_t len);
static ngx_int_t ngx_atp_sse_set(ngx_atp_buf_t *buf, const ngx_str_t *value);


void
ngx_atp_sse_init(ngx_atp_sse_t *sse, ngx_pool_t *pool, size_t max_event)
{
    ngx_atp_buf_init(&sse->last_id, pool, max_event);
    ngx_atp_buf_init(&sse->type, pool, max_event);
    ngx_atp_buf_init(&sse->line, pool, max_event + NGX_ATP_SSE_LINE_START);
    ngx_atp_buf_init(&sse->event, pool, max_event);
    ngx_atp_buf_init(&sse->id, pool, max_event);

    sse->retry = NGX_CONF_UNSET;

    sse->started = 0;
    sse->after_cr = 0;
    sse->has_data = 0;
    sse->has_id = 0;
}


ngx_int_t
ngx_atp_sse_feed(ngx_atp_sse_t *sse, u_char *bytes, size_t len)
{
    u_char     *p, *last, *lf, *end;
    ngx_int_t   rc;
    ngx_str_t   data;

    if (len == 0) {
        return NGX_OK;
    }

    last = bytes + len;
    lf = ngx_atp_sse_find(bytes, last, LF);

    for (p = bytes; p != last; p = end + 1) {

        /*
         * the next LF is remembered, or each line ended by CR would search for
         * it
         */

        if (lf < p) {
            lf = ngx_atp_sse_find(p, last, LF);
        }

        end = ngx_atp_sse_find(p, lf, CR);

        if (sse->after_cr && p == lf) {
            sse->after_cr = 0;
            continue;
        }

        if (end == last) {
            sse->after_cr = 0;
            return ngx_atp_sse_append(&sse->line, p, last - p);
        }

        sse->after_cr = (*end == CR);

        if (ngx_atp_sse_is_whole_event(sse, p, end, last)) {
            data.data = p + NGX_ATP_SSE_DATA_LEN;
            data.len = end++ - data.data;

            rc = ngx_atp_sse_dispatch(sse, data);

        } else {
            rc = ngx_atp_sse_end_line(sse, p, end);
        }

        if (rc != NGX_OK) {
            return rc;
        }
    }

    return NGX_OK;
}


static u_char *
ngx_atp_sse_find(u_char *p, u_char *last, u_char ch)
{
    p = memchr(p, ch, last - p);

    return p ? p : last;
}


/* an event's only line of data, and its end: that is read where it lies */

static ngx_flag_t
ngx_atp_sse_is_whole_event(const ngx_atp_sse_t *sse, const u_char *start,
    const u_char *end, const u_char *last)
{
    size_t  len = end - start;

    return last - end >= 2 && end[0] == LF && end[1] == LF
           && sse->started && !sse->has_data && sse->line.str.len == 0
           && len >= NGX_ATP_SSE_DATA_LEN && len <= sse->event.max
           && ngx_memcmp(start, "data: ", NGX_ATP_SSE_DATA_LEN) == 0;
}


static ngx_int_t
ngx_atp_sse_end_line(ngx_atp_sse_t *sse, u_char *start, const u_char *end)
{
    size_t     bom;
    ngx_int_t  rc;
    ngx_str_t  line;

    line.len = end - start;
    line.data = start;

    /* a whole line is read where it lies, under the limit of a split one */

    if (sse->line.str.len || line.len > sse->line.max) {
        rc = ngx_atp_sse_append(&sse->line, line.data, line.len);
        if (rc != NGX_OK) {
            return rc;
        }

        line = sse->line.str;
    }

    if (!sse->started) {
        sse->started = 1;

        bom = ngx_atp_text_bom(&line);
        line.len -= bom;
        line.data += bom;
    }

    if (line.len == 0) {
        ngx_atp_buf_reset(&sse->line);
        return ngx_atp_sse_dispatch(sse, sse->event.str);
    }

    rc = ngx_atp_sse_field(sse, &line);

    ngx_atp_buf_reset(&sse->line);

    return rc;
}


static ngx_int_t
ngx_atp_sse_field(ngx_atp_sse_t *sse, const ngx_str_t *line)
{
    u_char     *p, *last;
    ngx_int_t   retry;
    ngx_str_t   name, value;

    last = line->data + line->len;
    p = ngx_atp_sse_find(line->data, last, ':');

    name.len = p - line->data;
    name.data = line->data;

    p += (p != last);
    p += (p != last && *p == ' ');

    value.len = last - p;
    value.data = p;

    if (ngx_atp_text_is(&name, "data")) {
        ngx_atp_buf_append(&sse->event, "\n", sse->has_data);
        sse->has_data = 1;

        return ngx_atp_sse_append(&sse->event, value.data, value.len);
    }

    if (ngx_atp_text_is(&name, "event")) {
        return ngx_atp_sse_set(&sse->type, &value);
    }

    if (ngx_atp_text_is(&name, "id") && !ngx_strlchr(p, last, '\0')) {
        sse->has_id = 1;
        return ngx_atp_sse_set(&sse->id, &value);
    }

    if (ngx_atp_text_is(&name, "retry")) {
        retry = ngx_atoi(value.data, value.len);

        if (retry != NGX_ERROR) {
            sse->retry = retry;
        }
    }

    return NGX_OK;
}


static ngx_int_t
ngx_atp_sse_dispatch(ngx_atp_sse_t *sse, ngx_str_t data)
{
    ngx_int_t  rc;

    if (sse->has_id) {
        sse->has_id = 0;

        rc = ngx_atp_sse_set(&sse->last_id, &sse->id.str);
        if (rc != NGX_OK) {
            return rc;
        }
    }

    sse->event.str.len = 0;
    sse->has_data = 0;

    if (data.len) {

        /* a handler that stops the parser may also have freed it */

        rc = sse->handler(sse, &data);
        if (rc != NGX_OK) {
            return rc;
        }
    }

    ngx_atp_buf_reset(&sse->event);
    ngx_atp_buf_reset(&sse->type);

    return NGX_OK;
}


static ngx_int_t
ngx_atp_sse_append(ngx_atp_buf_t *buf, const void *bytes, size_t len)
{
    ngx_atp_buf_append(buf, bytes, len);

    if (buf->failed == NGX_ATP_BUF_TOO_LARGE) {
        return NGX_DECLINED;
    }

    return buf->failed ? NGX_ERROR : NGX_OK;
}


static ngx_int_t
ngx_atp_sse_set(ngx_atp_buf_t *buf, const ngx_str_t *value)
{
    ngx_atp_buf_reset(buf);

    return ngx_atp_sse_append(buf, value->data, value->len);
}
