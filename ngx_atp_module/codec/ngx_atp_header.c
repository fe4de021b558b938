
#include "codec/ngx_atp_header.h"
#include "codec/ngx_atp_charset.h"


#define ngx_atp_header_is_blank(ch)  ((ch) == ' ' || (ch) == '\t')


static ngx_str_t ngx_atp_header_trim(u_char *start, u_char *end);
static ngx_int_t ngx_atp_header_next(u_char **pos, u_char *last,
    ngx_str_t *name, ngx_str_t *text);
static ngx_flag_t ngx_atp_header_is_escape(const u_char *p, const u_char *last);
static ngx_int_t ngx_atp_header_unquote(ngx_pool_t *pool, ngx_str_t *text);
static ngx_int_t ngx_atp_header_decode(ngx_pool_t *pool, ngx_str_t *text);


ngx_flag_t
ngx_atp_header_is(const ngx_str_t *text, const char *word)
{
    ngx_str_t  trimmed;

    trimmed = ngx_atp_header_trim(text->data, text->data + text->len);

    return trimmed.len == ngx_strlen(word)
           && ngx_strncasecmp(trimmed.data, (u_char *) word, trimmed.len) == 0;
}


ngx_str_t
ngx_atp_header_token(const ngx_str_t *value)
{
    u_char  *end, *last;

    last = value->data + value->len;
    end = memchr(value->data, ';', value->len);

    return ngx_atp_header_trim(value->data, end ? end : last);
}


static ngx_str_t
ngx_atp_header_trim(u_char *start, u_char *end)
{
    while (start != end && ngx_atp_header_is_blank(*start)) {
        start++;
    }

    while (start != end && ngx_atp_header_is_blank(end[-1])) {
        end--;
    }

    return (ngx_str_t) { end - start, start };
}


ngx_int_t
ngx_atp_header_parameter(ngx_pool_t *pool, const ngx_str_t *value,
    const char *name, ngx_str_t *result)
{
    u_char      *p;
    ngx_int_t    rc;
    ngx_str_t    key, text;
    ngx_flag_t   extended;

    ngx_str_set(result, "");

    p = value->data;

    for ( ;; ) {
        rc = ngx_atp_header_next(&p, value->data + value->len, &key, &text);
        if (rc != NGX_OK) {
            break;
        }

        extended = (key.len && key.data[key.len - 1] == '*');
        key.len -= extended;

        if (!ngx_atp_header_is(&key, name)) {
            continue;
        }

        *result = text;

        if (extended) {
            return ngx_atp_header_decode(pool, result);
        }
    }

    if (rc == NGX_DECLINED || !ngx_atp_text_valid(result)) {
        return NGX_DECLINED;
    }

    return ngx_atp_header_unquote(pool, result);
}


/* "text" comes without its quotes; NGX_DONE after the last parameter */

static ngx_int_t
ngx_atp_header_next(u_char **pos, u_char *last, ngx_str_t *name,
    ngx_str_t *text)
{
    u_char  *p, *start;

    start = memchr(*pos, ';', last - *pos);
    if (start == NULL) {
        return NGX_DONE;
    }

    for (p = start; p != last && *p != '='; p++) {
        if (*p == ';') {
            start = p + 1;
        }
    }

    if (p == last) {
        return NGX_DONE;
    }

    *name = ngx_atp_header_trim(start, p);

    for (p++; p != last && ngx_atp_header_is_blank(*p); p++) {
        /* void */
    }

    if (p == last || *p != '"') {
        *text = ngx_atp_header_token(&(ngx_str_t) { last - p, p });
        *pos = text->data + text->len;

        return NGX_OK;
    }

    for (start = ++p; p != last && *p != '"'; p++) {

        /* a browser does not escape the backslash that ends a name */

        p += ngx_atp_header_is_escape(p, last - 1);
    }

    *text = (ngx_str_t) { p - start, start };
    *pos = p;

    return (p == last) ? NGX_DECLINED : NGX_OK;
}


/* any other backslash stands for itself, as in a Windows path */

static ngx_flag_t
ngx_atp_header_is_escape(const u_char *p, const u_char *last)
{
    return last - p >= 2 && p[0] == '\\' && (p[1] == '"' || p[1] == '\\');
}


/* HTML has browsers write a quote, CR and LF as %22, %0D and %0A */

static ngx_int_t
ngx_atp_header_unquote(ngx_pool_t *pool, ngx_str_t *text)
{
    u_char     *p, *to, *last;
    ngx_int_t   code;

    if (ngx_atp_text_copy(pool, text, text) != NGX_OK) {
        return NGX_ERROR;
    }

    to = text->data;
    last = to + text->len;

    for (p = to; p != last; p++) {
        code = (*p == '%' && last - p >= 3) ? ngx_hextoi(p + 1, 2) : NGX_ERROR;

        if (code == '"' || code == CR || code == LF) {
            *to++ = (u_char) code;
            p += 2;

        } else {
            p += ngx_atp_header_is_escape(p, last);
            *to++ = *p;
        }
    }

    text->len = to - text->data;

    return NGX_OK;
}


/* CHARSET'LANGUAGE'TEXT, with the text percent-encoded */

static ngx_int_t
ngx_atp_header_decode(ngx_pool_t *pool, ngx_str_t *text)
{
    u_char             *p, *to, *last;
    ngx_int_t           rc;
    ngx_str_t           name;
    ngx_atp_buf_t       out;
    ngx_atp_charset_t  *charset;

    if (ngx_atp_text_copy(pool, text, text) != NGX_OK) {
        return NGX_ERROR;
    }

    last = text->data + text->len;

    p = ngx_strlchr(text->data, last, '\'');
    if (p == NULL) {
        return NGX_DECLINED;
    }

    name = ngx_atp_header_trim(text->data, p);

    p = ngx_strlchr(p + 1, last, '\'');
    if (p == NULL) {
        return NGX_DECLINED;
    }

    charset = ngx_atp_charset_create(pool, &name);
    if (charset == NULL) {
        return NGX_ERROR;
    }

    p++;
    to = text->data;

    ngx_unescape_uri(&to, &p, last - p, 0);

    ngx_atp_buf_init(&out, pool, 4 * text->len);

    rc = ngx_atp_charset_feed(charset, text->data, to - text->data, &out);

    if (rc == NGX_OK) {
        rc = ngx_atp_charset_finish(charset, &out);
    }

    *text = out.str;

    return (out.failed == NGX_ATP_BUF_TOO_LARGE) ? NGX_DECLINED : rc;
}
