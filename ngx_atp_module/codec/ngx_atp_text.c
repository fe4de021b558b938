
#include "codec/ngx_atp_text.h"


#define ngx_atp_text_is_ascii_space(c)                                        \
    ((c) == ' ' || ((c) >= '\t' && (c) <= '\r'))


#define NGX_ATP_TEXT_INVALID      0x110000
#define NGX_ATP_TEXT_REPLACEMENT  0xfffd
#define NGX_ATP_TEXT_ESCAPE_LEN   (sizeof("\\u0000") - 1)

#define ngx_atp_text_is_tail(ch)  (((ch) & 0xc0) == 0x80)

/* a word of eight such bytes */
#define ngx_atp_text_eight(ch)    ((ch) * (uint64_t) 0x0101010101010101)

#define ngx_atp_text_is_character(code)                                       \
    ((code) < 0xd800 || ((code) > 0xdfff && (code) < NGX_ATP_TEXT_INVALID))


static uint32_t ngx_atp_text_decode(u_char **pos, const u_char *last);
static u_char *ngx_atp_text_skip_valid(u_char *p, const u_char *last);
static u_char *ngx_atp_text_skip_plain(u_char *p, const u_char *last);
static ngx_inline u_char *ngx_atp_text_skip_plain_ascii(u_char *p,
    const u_char *last);
static void ngx_atp_text_mend(ngx_atp_buf_t *buf, u_char *p, u_char *last,
    ngx_flag_t keep_halves);
static ngx_flag_t ngx_atp_text_is_space(uint32_t code);
static size_t ngx_atp_text_escape_one(u_char **pos, const u_char *last,
    u_char *out);
static size_t ngx_atp_text_measure(const ngx_str_t *text, size_t max,
    size_t *escaped);


ngx_flag_t
ngx_atp_text_equal(const ngx_str_t *one, const ngx_str_t *two)
{
    return one->len == two->len
           && (one->len == 0
               || ngx_memcmp(one->data, two->data, one->len) == 0);
}


ngx_flag_t
ngx_atp_text_is(const ngx_str_t *text, const char *literal)
{
    ngx_str_t  other;

    other.len = ngx_strlen(literal);
    other.data = (u_char *) literal;

    return text != NULL && ngx_atp_text_equal(text, &other);
}


ngx_flag_t
ngx_atp_text_is_name(const ngx_str_t *text, size_t max)
{
    u_char  ch;
    size_t  i;

    for (i = 0; i < text->len; i++) {
        ch = ngx_tolower(text->data[i]);

        if ((ch < 'a' || ch > 'z') && (ch < '0' || ch > '9')
            && ch != '_' && ch != '-')
        {
            return 0;
        }
    }

    return text->len > 0 && text->len <= max;
}


ngx_flag_t
ngx_atp_text_among(const ngx_str_t *text, const char *words)
{
    size_t  len;

    for ( ;; ) {
        len = strcspn(words, "|");

        if (len == text->len
            && ngx_strncasecmp(text->data, (u_char *) words, len) == 0)
        {
            return 1;
        }

        if (words[len] == '\0') {
            return 0;
        }

        words += len + 1;
    }
}


size_t
ngx_atp_text_bom(const ngx_str_t *text)
{
    if (text->len >= 3 && ngx_memcmp(text->data, "\xef\xbb\xbf", 3) == 0) {
        return 3;
    }

    return 0;
}


ngx_flag_t
ngx_atp_text_listed(const ngx_array_t *list, const ngx_str_t *text)
{
    ngx_uint_t  i;

    for (i = 0; list && i < list->nelts; i++) {
        if (ngx_atp_text_equal((ngx_str_t *) list->elts + i, text)) {
            return 1;
        }
    }

    return 0;
}


ngx_int_t
ngx_atp_text_copy(ngx_pool_t *pool, ngx_str_t *dst, const ngx_str_t *src)
{
    u_char  *data;

    data = ngx_pnalloc(pool, src->len + 1);
    if (data == NULL) {
        return NGX_ERROR;
    }

    if (src->len) {
        ngx_memcpy(data, src->data, src->len);
    }

    data[src->len] = '\0';

    dst->len = src->len;
    dst->data = data;

    return NGX_OK;
}


/*
 * Unlike ngx_utf8_decode(), this tells a surrogate from other faults, and
 * never takes the byte that follows a cut sequence with it.
 */

static uint32_t
ngx_atp_text_decode(u_char **pos, const u_char *last)
{
    uint32_t    code, min;
    ngx_uint_t  tail;

    code = *(*pos)++;

    if (code < 0x80) {
        return code;
    }

    if (code < 0xc2 || code > 0xf4) {
        return NGX_ATP_TEXT_INVALID;
    }

    tail = 1 + (code >= 0xe0) + (code >= 0xf0);
    min = (tail == 3) ? 0x10000 : 0x800 * (tail - 1);

    for (code &= 0x3f >> tail; tail; tail--) {
        if (*pos == last || !ngx_atp_text_is_tail(**pos)) {
            return NGX_ATP_TEXT_INVALID;
        }

        code = (code << 6) | (*(*pos)++ & 0x3f);
    }

    return (code < min || code > 0x10ffff) ? NGX_ATP_TEXT_INVALID : code;
}


void
ngx_atp_text_encode(ngx_atp_buf_t *buf, uint32_t code)
{
    u_char      *p;
    ngx_uint_t   tail;

    static const u_char  lead[] = { 0x00, 0xc0, 0xe0, 0xf0 };

    tail = (code >= 0x80) + (code >= 0x800) + (code >= 0x10000);

    p = ngx_atp_buf_extend(buf, tail + 1);
    if (p == NULL) {
        return;
    }

    *p++ = lead[tail] | (code >> (6 * tail));

    while (tail--) {
        *p++ = 0x80 | ((code >> (6 * tail)) & 0x3f);
    }
}


static u_char *
ngx_atp_text_skip_valid(u_char *p, const u_char *last)
{
    u_char    *next;
    uint32_t   code;
    uint64_t   word;

    while (p != last) {

        if (last - p >= (ssize_t) sizeof(word)) {
            ngx_memcpy(&word, p, sizeof(word));

            if ((word & 0x8080808080808080) == 0) {
                p += sizeof(word);
                continue;
            }
        }

        next = p;
        code = ngx_atp_text_decode(&next, last);

        if (!ngx_atp_text_is_character(code)) {
            break;
        }

        p = next;
    }

    return p;
}


ngx_flag_t
ngx_atp_text_valid(const ngx_str_t *text)
{
    u_char  *last;

    if (text->len == 0) {
        return 1;
    }

    last = text->data + text->len;

    return ngx_atp_text_skip_valid(text->data, last) == last;
}


static void
ngx_atp_text_mend(ngx_atp_buf_t *buf, u_char *p, u_char *last,
    ngx_flag_t keep_halves)
{
    u_char    *start;
    uint32_t   code;

    for ( ;; ) {
        start = p;
        p = ngx_atp_text_skip_valid(p, last);

        ngx_atp_buf_append(buf, start, p - start);

        if (p == last) {
            return;
        }

        code = ngx_atp_text_decode(&p, last);

        if (!keep_halves || code == NGX_ATP_TEXT_INVALID) {
            code = NGX_ATP_TEXT_REPLACEMENT;
        }

        ngx_atp_text_encode(buf, code);
    }
}


void
ngx_atp_text_repair(ngx_atp_buf_t *buf, const ngx_str_t *text)
{
    if (text->len) {
        ngx_atp_text_mend(buf, text->data, text->data + text->len, 0);
    }
}


void
ngx_atp_text_repair_halves(ngx_atp_buf_t *buf, const ngx_str_t *text)
{
    if (text->len) {
        ngx_atp_text_mend(buf, text->data, text->data + text->len, 1);
    }
}


void
ngx_atp_text_join(ngx_atp_buf_t *buf, uint32_t *held, const ngx_str_t *piece)
{
    u_char    *p, *last, *next;
    uint32_t   code;

    if (piece == NULL && *held) {
        ngx_atp_text_encode(buf, NGX_ATP_TEXT_REPLACEMENT);
        *held = 0;
    }

    if (piece == NULL || piece->len == 0) {
        return;
    }

    p = piece->data;
    last = p + piece->len;

    if (*held) {
        next = p;
        code = ngx_atp_text_decode(&next, last);

        if (ngx_atp_text_is_low(code)) {
            code = 0x10000 + ((*held & 0x3ff) << 10) + (code & 0x3ff);
            p = next;

        } else {
            code = NGX_ATP_TEXT_REPLACEMENT;
        }

        ngx_atp_text_encode(buf, code);
        *held = 0;
    }

    if (last - p >= 3) {
        next = last - 3;
        code = ngx_atp_text_decode(&next, last);

        if (ngx_atp_text_is_high(code)) {
            *held = code;
            last -= 3;
        }
    }

    ngx_atp_text_mend(buf, p, last, 0);
}


size_t
ngx_atp_text_length(const ngx_str_t *text)
{
    size_t  i, length;

    length = 0;

    for (i = 0; i < text->len; i++) {
        length += !ngx_atp_text_is_tail(text->data[i]);
    }

    return length;
}


static ngx_flag_t
ngx_atp_text_is_space(uint32_t code)
{
    return (code >= 0x09 && code <= 0x0d) || code == 0x20 || code == 0x85
           || code == 0xa0 || code == 0x1680
           || (code >= 0x2000 && code <= 0x200a)
           || code == 0x2028 || code == 0x2029 || code == 0x202f
           || code == 0x205f || code == 0x3000;
}


ngx_flag_t
ngx_atp_text_blank(const ngx_str_t *text)
{
    u_char  *p, *last;

    if (text->len == 0) {
        return 1;
    }

    p = text->data;
    last = p + text->len;

    while (p != last) {
        if (!ngx_atp_text_is_space(ngx_atp_text_decode(&p, last))) {
            return 0;
        }
    }

    return 1;
}


size_t
ngx_atp_text_fit(const ngx_str_t *text, size_t max)
{
    size_t  back;

    if (text->len <= max) {
        return text->len;
    }

    for (back = 0; back <= 3 && back <= max; back++) {
        if (!ngx_atp_text_is_tail(text->data[max - back])) {
            return max - back;
        }
    }

    return max;
}


/* passes over what stands in a JSON string as it is */

static u_char *
ngx_atp_text_skip_plain(u_char *p, const u_char *last)
{
    u_char    *next;
    uint32_t   code;

    for ( ;; ) {
        p = ngx_atp_text_skip_plain_ascii(p, last);

        if (p == last || *p < 0x80) {
            break;
        }

        next = p;
        code = ngx_atp_text_decode(&next, last);

        if (!ngx_atp_text_is_character(code)) {
            break;
        }

        p = next;
    }

    return p;
}


/* a history passes through here at each step, so it takes a word at a time */

static ngx_inline u_char *
ngx_atp_text_skip_plain_ascii(u_char *p, const u_char *last)
{
    uint64_t  word, found;

    while (last - p >= (ssize_t) sizeof(word) && *p < 0x80) {
        ngx_memcpy(&word, p, sizeof(word));

        /* a subtraction sets the high bit of a byte that is too small for it */

        found = word
                | (word - ngx_atp_text_eight(0x20))
                | ((word ^ ngx_atp_text_eight('"')) - ngx_atp_text_eight(1))
                | ((word ^ ngx_atp_text_eight('\\')) - ngx_atp_text_eight(1));

        if (found & ngx_atp_text_eight(0x80)) {
            break;
        }

        p += sizeof(word);
    }

    while (p != last && *p >= 0x20 && *p < 0x80 && *p != '"' && *p != '\\') {
        p++;
    }

    return p;
}


static size_t
ngx_atp_text_escape_one(u_char **pos, const u_char *last, u_char *out)
{
    uint32_t     code;
    const char  *found;

    static const char  special[] = "\"\\\n\r\t\b\f";
    static const char  letters[] = "\"\\nrtbf";

    code = ngx_atp_text_decode(pos, last);

    if (code >= 0x80) {
        return ngx_cpymem(out, "\xef\xbf\xbd", 3) - out;
    }

    found = memchr(special, (int) code, sizeof(special) - 1);

    if (found == NULL) {
        return ngx_sprintf(out, "\\u%04xD", code) - out;
    }

    out[0] = '\\';
    out[1] = letters[found - special];

    return 2;
}


void
ngx_atp_text_escape(ngx_atp_buf_t *buf, const ngx_str_t *text)
{
    u_char  *p, *start, *last;
    u_char   escape[NGX_ATP_TEXT_ESCAPE_LEN];

    if (text->len == 0) {
        return;
    }

    p = text->data;
    last = p + text->len;

    while (p != last && !buf->failed) {
        start = p;
        p = ngx_atp_text_skip_plain(p, last);

        ngx_atp_buf_append(buf, start, p - start);

        if (p != last) {
            ngx_atp_buf_append(buf, escape,
                               ngx_atp_text_escape_one(&p, last, escape));
        }
    }
}


static size_t
ngx_atp_text_measure(const ngx_str_t *text, size_t max, size_t *escaped)
{
    size_t     size, taken;
    u_char    *p, *last;
    u_char     escape[NGX_ATP_TEXT_ESCAPE_LEN];
    ngx_str_t  run;

    *escaped = 0;

    for (taken = 0; taken < text->len; taken = p - text->data) {
        last = text->data + text->len;

        run.data = text->data + taken;
        p = ngx_atp_text_skip_plain(run.data, last);
        run.len = p - run.data;

        size = run.len ? run.len : ngx_atp_text_escape_one(&p, last, escape);

        if (size > max - *escaped) {
            return taken + ngx_atp_text_fit(&run, max - *escaped);
        }

        *escaped += size;
    }

    return taken;
}


size_t
ngx_atp_text_fit_escaped(const ngx_str_t *text, size_t max)
{
    size_t  escaped;

    return ngx_atp_text_measure(text, max, &escaped);
}


size_t
ngx_atp_text_escaped_size(const ngx_str_t *text)
{
    size_t  escaped;

    (void) ngx_atp_text_measure(text, NGX_MAX_SIZE_T_VALUE, &escaped);

    return escaped;
}


ngx_flag_t
ngx_atp_text_ends(const ngx_str_t *text, const char *literal)
{
    size_t  len;

    len = ngx_strlen(literal);

    return text->len >= len
           && ngx_memcmp(text->data + text->len - len, literal, len) == 0;
}


void
ngx_atp_text_trim(ngx_str_t *text)
{
    while (text->len && ngx_atp_text_is_ascii_space(text->data[0])) {
        text->data++;
        text->len--;
    }

    while (text->len && ngx_atp_text_is_ascii_space(text->data[text->len - 1]))
    {
        text->len--;
    }
}
