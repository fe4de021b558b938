
#include "codec/json/ngx_atp_pattern.h"


/* the openings, as bytes that valid JSON does not have */

#define NGX_ATP_PATTERN_STRING  '\1'
#define NGX_ATP_PATTERN_UNREAD  '\2'    /* a plain string, or a whole number */
#define NGX_ATP_PATTERN_SPACES  '\3'    /* some providers pad their events */


typedef struct {
    u_char      *p;
    u_char      *last;
    u_char      *out;
    ngx_uint_t   depth;
    ngx_uint_t   found;
} ngx_atp_pattern_scan_t;


static ngx_int_t ngx_atp_pattern_scan(ngx_atp_pattern_scan_t *scan,
    const ngx_str_t *key, const char *unread);
static ngx_int_t ngx_atp_pattern_scan_string(ngx_atp_pattern_scan_t *scan,
    const ngx_str_t *key, const char *unread);
static u_char *ngx_atp_pattern_skip_string(u_char *p, const u_char *last);
static u_char *ngx_atp_pattern_skip_unread(u_char *p, const u_char *last);


#define ngx_atp_pattern_at(p, last, ch)  ((p) != (last) && *(p) == (ch))


void
ngx_atp_pattern_init(ngx_atp_pattern_t *pattern, ngx_pool_t *pool)
{
    ngx_atp_buf_init(&pattern->text, pool, NGX_ATP_PATTERN_MAX);
}


ngx_int_t
ngx_atp_pattern_learn(ngx_atp_pattern_t *pattern, const ngx_str_t *json,
    const ngx_str_t *key, const char *unread)
{
    /* each closing bracket may get an opening before it */
    u_char                  text[2 * NGX_ATP_PATTERN_MAX], *p;
    ngx_atp_pattern_scan_t  scan;

    ngx_atp_pattern_forget(pattern);

    if (json->len > NGX_ATP_PATTERN_MAX) {
        return NGX_DECLINED;
    }

    scan = (ngx_atp_pattern_scan_t) {
        .p = json->data, .last = json->data + json->len, .out = text
    };

    if (ngx_atp_pattern_scan(&scan, key, unread) != NGX_OK || scan.found != 1) {
        return NGX_DECLINED;
    }

    for (p = text; p != scan.out && *p > NGX_ATP_PATTERN_SPACES; p++) {
        /* void */
    }

    pattern->fixed = p - text;

    ngx_atp_buf_append(&pattern->text, text, scan.out - text);

    return pattern->text.failed ? NGX_DECLINED : NGX_OK;
}


static ngx_int_t
ngx_atp_pattern_scan(ngx_atp_pattern_scan_t *scan, const ngx_str_t *key,
    const char *unread)
{
    u_char  ch;

    while (scan->p != scan->last) {
        ch = *scan->p;

        if (ch == '"') {
            if (ngx_atp_pattern_scan_string(scan, key, unread) != NGX_OK) {
                return NGX_DECLINED;
            }

            continue;
        }

        if (ch == '{' || ch == '[') {
            scan->depth++;

        } else if (ch == '}' || ch == ']') {
            scan->depth--;

            if (scan->found) {
                while (scan->out[-1] == ' ') {
                    scan->out--;
                }

                *scan->out++ = NGX_ATP_PATTERN_SPACES;
            }
        }

        *scan->out++ = *scan->p++;
    }

    return NGX_OK;
}


/* copies a string, and if that is a key, leaves its value open where due */

static ngx_int_t
ngx_atp_pattern_scan_string(ngx_atp_pattern_scan_t *scan, const ngx_str_t *key,
    const char *unread)
{
    u_char     *end, *value;
    ngx_str_t   name;

    end = ngx_atp_pattern_skip_string(scan->p, scan->last);
    if (end == NULL) {
        return NGX_DECLINED;
    }

    name.data = scan->p + 1;
    name.len = end - name.data - 1;

    value = end;

    if (ngx_atp_pattern_at(value, scan->last, ':')) {
        value++;
        value += ngx_atp_pattern_at(value, scan->last, ' ');
    }

    scan->out = ngx_cpymem(scan->out, scan->p, value - scan->p);
    scan->p = value;

    /* other white space, or an escape, could hide a key that is the same */

    if (value == scan->last || (*value <= ' ' && *value != ' ')) {
        return NGX_DECLINED;
    }

    if (value == end) {
        while (ngx_atp_pattern_at(value, scan->last, ' ')) {
            value++;
        }

        return value != scan->last && *value != ':' && *value > ' '
               ? NGX_OK : NGX_DECLINED;
    }

    if (*value == ' ' || memchr(name.data, '\\', name.len)) {
        return NGX_DECLINED;
    }

    if (*value == '"' && ngx_atp_text_equal(&name, key)) {
        scan->p = ngx_atp_pattern_skip_string(value, scan->last);
        *scan->out++ = NGX_ATP_PATTERN_STRING;
        scan->found++;

        return scan->p ? NGX_OK : NGX_DECLINED;
    }

    if (scan->depth == 1 && ngx_atp_text_among(&name, unread)) {
        end = ngx_atp_pattern_skip_unread(value, scan->last);

        if (end && end != scan->last && ngx_strchr(", }", *end)) {
            scan->p = end;
            *scan->out++ = NGX_ATP_PATTERN_UNREAD;
        }
    }

    return NGX_OK;
}


ngx_int_t
ngx_atp_pattern_match(const ngx_atp_pattern_t *pattern, const ngx_str_t *json,
    ngx_str_t *quoted)
{
    u_char           *p, *last;
    size_t            i;
    const ngx_str_t  *text = &pattern->text.str;

    if (text->len == 0
        || json->len < pattern->fixed
        || ngx_memcmp(json->data, text->data, pattern->fixed) != 0)
    {
        return NGX_DECLINED;
    }

    p = json->data + pattern->fixed;
    last = json->data + json->len;

    for (i = pattern->fixed; i < text->len && p; i++) {

        if (text->data[i] > NGX_ATP_PATTERN_SPACES) {
            p = ngx_atp_pattern_at(p, last, text->data[i]) ? p + 1 : NULL;

        } else if (text->data[i] == NGX_ATP_PATTERN_STRING) {
            quoted->data = p;
            p = ngx_atp_pattern_skip_string(p, last);
            quoted->len = p ? p - quoted->data : 0;

        } else if (text->data[i] == NGX_ATP_PATTERN_UNREAD) {
            p = ngx_atp_pattern_skip_unread(p, last);

        } else {
            while (ngx_atp_pattern_at(p, last, ' ')) {
                p++;
            }
        }
    }

    return p == last ? NGX_OK : NGX_DECLINED;
}


/* both return the end of the value at "p", or NULL if it is not of the kind */

static u_char *
ngx_atp_pattern_skip_string(u_char *p, const u_char *last)
{
    if (!ngx_atp_pattern_at(p, last, '"')) {
        return NULL;
    }

    for (p++; p != last; p++) {

        if (*p == '"') {
            return p + 1;
        }

        if (*p == '\\' && ++p == last) {
            break;
        }
    }

    return NULL;
}


static u_char *
ngx_atp_pattern_skip_unread(u_char *p, const u_char *last)
{
    u_char  *start = p;

    if (ngx_atp_pattern_at(p, last, '0')) {
        return p + 1;
    }

    if (!ngx_atp_pattern_at(p, last, '"')) {
        while (p != last && *p >= '0' && *p <= '9') {
            p++;
        }

        return p == start ? NULL : p;
    }

    for (p++; p != last && *p >= ' ' && *p != '\\'; p++) {
        if (*p == '"') {
            return p + 1;
        }
    }

    return NULL;
}
