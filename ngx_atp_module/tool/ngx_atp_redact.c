
#include "tool/ngx_atp_redact.h"


/* the most that one byte of a secret takes in any spelling: \u0061 */
#define NGX_ATP_REDACT_GROWTH  6

/* a value this long, or with so many letters and digits mixed, is a secret */
#define NGX_ATP_TOKEN_LENGTH   24
#define NGX_ATP_TOKEN_RUN      8

/* fewer digits than this turn up inside other numbers by chance */
#define NGX_ATP_UNIQUE_DIGITS  12

/* the shortest part of a secret that is blanked without the rest */
#define NGX_ATP_REDACT_PART    10


#define ngx_atp_redact_digit(c)  ((c) >= '0' && (c) <= '9')


/* one escape, and what it stands for */

typedef struct {
    size_t   size;
    size_t   len;
    u_char   bytes[4];
} ngx_atp_escape_t;


typedef struct {
    u_char   mark;
    void   (*read)(u_char *p, u_char *end, ngx_atp_escape_t *escape);
} ngx_atp_spelling_t;


/* a place in escaped text */

typedef struct {
    const ngx_atp_spelling_t  *spelling;
    u_char                    *pos;
    u_char                    *end;
    size_t                     plain;      /* the same place, unescaped */
} ngx_atp_redact_cursor_t;


static ngx_flag_t ngx_atp_redact_is_secret(const ngx_array_t *settings,
    const ngx_atp_json_t *value);
static ngx_flag_t ngx_atp_redact_like_token(const ngx_str_t *text);
static ngx_int_t ngx_atp_redact_longer(const void *one, const void *two);
static ngx_int_t ngx_atp_redact_spelling(const ngx_atp_redactor_t *redactor,
    const ngx_atp_spelling_t *spelling, ngx_str_t *secret, ngx_str_t *text);
static ngx_int_t ngx_atp_redact_replace(ngx_pool_t *pool,
    const ngx_atp_spelling_t *spelling, ngx_str_t *secret, ngx_str_t *plain,
    ngx_str_t *text);
static u_char *ngx_atp_redact_find(const ngx_str_t *plain, size_t offset,
    const ngx_str_t *secret);
static void ngx_atp_redact_advance(ngx_atp_redact_cursor_t *cursor,
    size_t target, u_char *out);
static void ngx_atp_redact_read_json(u_char *p, u_char *end,
    ngx_atp_escape_t *escape);
static ngx_int_t ngx_atp_redact_code_unit(u_char *p, u_char *end);
static void ngx_atp_redact_read_percent(u_char *p, u_char *end,
    ngx_atp_escape_t *escape);


static const ngx_atp_spelling_t  ngx_atp_spellings[] = {
    { '\\', ngx_atp_redact_read_json },
    { '%', ngx_atp_redact_read_percent }
};


ngx_int_t
ngx_atp_redactor_init(ngx_atp_redactor_t *redactor, ngx_pool_t *pool,
    const ngx_str_t *key, const ngx_atp_json_t *values)
{
    redactor->pool = pool;
    redactor->settings = NULL;
    redactor->ntokens = 0;

    if (ngx_array_init(&redactor->secrets, pool, 2, sizeof(ngx_str_t))
        != NGX_OK
        || ngx_atp_redactor_add(redactor, key) != NGX_OK)
    {
        return NGX_ERROR;
    }

    return ngx_atp_redactor_extend(redactor, values);
}


ngx_int_t
ngx_atp_redactor_extend(ngx_atp_redactor_t *redactor,
    const ngx_atp_json_t *values)
{
    ngx_atp_json_t  *value;

    ngx_atp_json_each(value, values) {
        if (ngx_atp_redact_is_secret(redactor->settings, value)
            && ngx_atp_redactor_add(redactor, &value->text) != NGX_OK)
        {
            return NGX_ERROR;
        }
    }

    /* one secret may be a part of another */

    ngx_sort(redactor->secrets.elts, redactor->secrets.nelts, sizeof(ngx_str_t),
             ngx_atp_redact_longer);

    return NGX_OK;
}


static ngx_flag_t
ngx_atp_redact_is_secret(const ngx_array_t *settings,
    const ngx_atp_json_t *value)
{
    ngx_uint_t               i;
    ngx_atp_user_setting_t  *setting;

    for (i = 0; settings && i < settings->nelts; i++) {
        setting = (ngx_atp_user_setting_t *) settings->elts + i;

        if (ngx_atp_text_equal(&setting->name, &value->key)) {
            return setting->secret == NGX_CONF_UNSET
                   ? ngx_atp_redact_like_token(&value->text) : setting->secret;
        }
    }

    return 1;
}


static ngx_flag_t
ngx_atp_redact_like_token(const ngx_str_t *text)
{
    size_t  i, letters, digits;
    u_char  c;

    letters = 0;
    digits = 0;

    for (i = 0; i < text->len; i++) {
        c = ngx_tolower(text->data[i]);

        if (c >= 'a' && c <= 'z') {
            letters++;

        } else if (ngx_atp_redact_digit(c)) {
            digits++;

        } else {
            letters = 0;
            digits = 0;
        }

        if (letters && digits && letters + digits >= NGX_ATP_TOKEN_RUN) {
            return 1;
        }
    }

    if (text->len < NGX_ATP_TOKEN_LENGTH) {
        return 0;
    }

    /* names, addresses and paths are long too, but a URL may hold a password */

    return memchr(text->data, ':', text->len)
           || !(memchr(text->data, ' ', text->len)
                || memchr(text->data, '@', text->len)
                || memchr(text->data, '/', text->len));
}


ngx_int_t
ngx_atp_redactor_add(ngx_atp_redactor_t *redactor, const ngx_str_t *given)
{
    ngx_str_t  secret, *escaped, *added;

    /* a server reads a header without the spaces that were pasted with it */

    for (secret = *given; secret.len && secret.data[0] == ' '; secret.len--) {
        secret.data++;
    }

    while (secret.len && secret.data[secret.len - 1] == ' ') {
        secret.len--;
    }

    if (secret.len < NGX_ATP_REDACT_MIN) {
        return NGX_OK;
    }

    /* the escaped form, sought in unescaped text, finds double escaping */

    escaped = ngx_atp_json_format(redactor->pool, "%E", &secret);
    if (escaped == NULL) {
        return NGX_ERROR;
    }

    added = ngx_array_push_n(&redactor->secrets,
                             escaped->len == secret.len ? 1 : 2);
    if (added == NULL) {
        return NGX_ERROR;
    }

    added[0] = *escaped;

    if (escaped->len != secret.len) {
        added[1] = secret;
    }

    return NGX_OK;
}


static ngx_int_t
ngx_atp_redact_longer(const void *one, const void *two)
{
    const ngx_str_t  *first = one, *second = two;

    return (ngx_int_t) second->len - (ngx_int_t) first->len;
}


ngx_int_t
ngx_atp_redact(const ngx_atp_redactor_t *redactor, ngx_str_t *bytes)
{
    ngx_str_t   *secret;
    ngx_uint_t   i, n;

    n = redactor->ntokens;

    for (i = 0; i < n + redactor->secrets.nelts && bytes->len; i++) {
        secret = (i < n) ? &redactor->tokens[i]
                         : (ngx_str_t *) redactor->secrets.elts + (i - n);

        if (secret->len < NGX_ATP_REDACT_MIN && i < n) {
            continue;
        }

        if (ngx_atp_redact_spelling(redactor, &ngx_atp_spellings[0],
                                    secret, bytes)
            != NGX_OK
            || ngx_atp_redact_spelling(redactor, &ngx_atp_spellings[1],
                                       secret, bytes)
               != NGX_OK
            || ngx_atp_redact_replace(redactor->pool, NULL, secret, bytes,
                                      bytes)
               != NGX_OK)
        {
            return NGX_ERROR;
        }
    }

    return NGX_OK;
}


ngx_int_t
ngx_atp_redact_within(const ngx_atp_redactor_t *redactor, ngx_str_t *text,
    size_t max)
{
    size_t       margin, fit;
    ngx_str_t   *longest;
    ngx_uint_t   i;
    ngx_flag_t   cut;

    longest = redactor->secrets.elts;
    margin = redactor->secrets.nelts ? longest->len * NGX_ATP_REDACT_GROWTH : 0;

    for (i = 0; i < redactor->ntokens; i++) {
        margin = ngx_max(margin,
                         redactor->tokens[i].len * NGX_ATP_REDACT_GROWTH);
    }

    cut = text->len > max + margin;

    if (cut) {
        text->len = ngx_atp_text_fit(text, max + margin);
    }

    if (ngx_atp_redact(redactor, text) != NGX_OK) {
        return NGX_ERROR;
    }

    /* drop the margin, which may end in the first half of a secret */

    if (cut) {
        max = ngx_min(max, text->len - ngx_min(margin, text->len));
    }

    fit = ngx_atp_text_fit(text, max);
    cut |= fit < text->len;
    text->len = fit;

    return cut ? NGX_DONE : NGX_OK;
}


ngx_int_t
ngx_atp_redact_parts(ngx_pool_t *pool, const ngx_str_t *secret, ngx_str_t *text)
{
    size_t         i, part, blank_until;
    ngx_atp_buf_t  out;

    if (secret->len < NGX_ATP_REDACT_MIN || text->len == 0) {
        return NGX_OK;
    }

    part = ngx_min(secret->len, NGX_ATP_REDACT_PART);
    blank_until = 0;

    ngx_atp_buf_init(&out, pool, text->len * sizeof(NGX_ATP_REDACTED));

    for (i = 0; i < text->len; i++) {

        if (i + part <= text->len
            && memmem(secret->data, secret->len, text->data + i, part))
        {
            if (i >= blank_until) {
                ngx_atp_buf_append(&out, NGX_ATP_REDACTED,
                                   sizeof(NGX_ATP_REDACTED) - 1);
            }

            blank_until = i + part;

        } else if (i >= blank_until) {
            ngx_atp_buf_append(&out, text->data + i, 1);
        }
    }

    *text = out.str;

    return out.failed ? NGX_ERROR : NGX_OK;
}


ngx_int_t
ngx_atp_redact_json(const ngx_atp_redactor_t *redactor, ngx_atp_json_t *value)
{
    u_char          *before;
    ngx_atp_json_t  *item;

    if (ngx_atp_json_is(value, NGX_ATP_JSON_STRING|NGX_ATP_JSON_NUMBER)) {
        before = value->text.data;

        if (ngx_atp_redact(redactor, &value->text) != NGX_OK) {
            return NGX_ERROR;
        }

        if (value->text.data != before) {
            value->type = NGX_ATP_JSON_STRING;
        }
    }

    ngx_atp_json_each(item, value) {
        if (ngx_atp_redact(redactor, &item->key) != NGX_OK
            || ngx_atp_redact_json(redactor, item) != NGX_OK)
        {
            return NGX_ERROR;
        }
    }

    return NGX_OK;
}


/*
 * Encoders differ in what they escape, so the search is in the unescaped
 * text, which also keeps it linear.
 */

static ngx_int_t
ngx_atp_redact_spelling(const ngx_atp_redactor_t *redactor,
    const ngx_atp_spelling_t *spelling, ngx_str_t *secret, ngx_str_t *text)
{
    ngx_int_t                rc;
    ngx_str_t                plain;
    ngx_atp_redact_cursor_t  cursor;

    if (memchr(text->data, spelling->mark, text->len) == NULL) {
        return NGX_OK;
    }

    plain.data = ngx_alloc(text->len, redactor->pool->log);
    if (plain.data == NULL) {
        return NGX_ERROR;
    }

    cursor = (ngx_atp_redact_cursor_t)
             { spelling, text->data, text->data + text->len, 0 };

    ngx_atp_redact_advance(&cursor, text->len, plain.data);
    plain.len = cursor.plain;

    rc = ngx_atp_redact_replace(redactor->pool, spelling, secret, &plain, text);

    ngx_free(plain.data);

    return rc;
}


/* "plain" is "text" unescaped; without a spelling the two are the same */

static ngx_int_t
ngx_atp_redact_replace(ngx_pool_t *pool, const ngx_atp_spelling_t *spelling,
    ngx_str_t *secret, ngx_str_t *plain, ngx_str_t *text)
{
    u_char                   *found, *kept;
    ngx_atp_buf_t             out;
    ngx_atp_redact_cursor_t   cursor;

    cursor = (ngx_atp_redact_cursor_t)
             { spelling, text->data, text->data + text->len, 0 };

    ngx_atp_buf_init(&out, pool, text->len * sizeof(NGX_ATP_REDACTED));

    for ( ;; ) {
        kept = cursor.pos;

        found = ngx_atp_redact_find(plain, cursor.plain, secret);
        if (found == NULL) {
            break;
        }

        ngx_atp_redact_advance(&cursor, found - plain->data, NULL);

        ngx_atp_buf_append(&out, kept, cursor.pos - kept);
        ngx_atp_buf_append(&out, NGX_ATP_REDACTED,
                           sizeof(NGX_ATP_REDACTED) - 1);

        ngx_atp_redact_advance(&cursor, found - plain->data + secret->len,
                               NULL);
    }

    if (kept != text->data) {
        ngx_atp_buf_append(&out, kept, cursor.end - kept);
        *text = out.str;
    }

    return out.failed ? NGX_ERROR : NGX_OK;
}


/* a short number, such as a PIN, is not found inside a longer one */

static u_char *
ngx_atp_redact_find(const ngx_str_t *plain, size_t offset,
    const ngx_str_t *secret)
{
    u_char      *p, *end, *after;
    ngx_flag_t   short_number;

    short_number = secret->len < NGX_ATP_UNIQUE_DIGITS
                   && ngx_atoof(secret->data, secret->len) != NGX_ERROR;

    end = plain->data + plain->len;

    for (p = plain->data + offset; /* void */ ; p++) {
        p = memmem(p, end - p, secret->data, secret->len);

        if (p == NULL || !short_number) {
            return p;
        }

        after = p + secret->len;

        if ((p == plain->data || !ngx_atp_redact_digit(p[-1]))
            && (after == end || !ngx_atp_redact_digit(*after)))
        {
            return p;
        }
    }
}


/* moves to an unescaped offset, and writes what it passes to "out", if set */

static void
ngx_atp_redact_advance(ngx_atp_redact_cursor_t *cursor, size_t target,
    u_char *out)
{
    ngx_atp_escape_t  escape;

    while (cursor->plain < target && cursor->pos < cursor->end) {

        if (cursor->spelling == NULL || *cursor->pos != cursor->spelling->mark)
        {
            if (out) {
                out[cursor->plain] = *cursor->pos;
            }

            cursor->pos++;
            cursor->plain++;
            continue;
        }

        /* a mark that begins no escape stands for itself */

        escape = (ngx_atp_escape_t) { 1, 1, { *cursor->pos } };

        cursor->spelling->read(cursor->pos, cursor->end, &escape);

        if (out) {
            ngx_memcpy(out + cursor->plain, escape.bytes, escape.len);
        }

        cursor->pos += escape.size;
        cursor->plain += escape.len;
    }
}


static void
ngx_atp_redact_read_json(u_char *p, u_char *end, ngx_atp_escape_t *escape)
{
    char       *letter;
    size_t      i;
    ngx_int_t   code, low;

    static const char    letters[] = "\"\\/bfnrt";
    static const char    meanings[] = "\"\\/\b\f\n\r\t";
    static const u_char  lead[] = { 0, 0, 0xc0, 0xe0, 0xf0 };

    code = ngx_atp_redact_code_unit(p, end);

    if (code == NGX_ERROR) {
        letter = (end - p > 1) ? memchr(letters, p[1], sizeof(letters) - 1)
                               : NULL;
        if (letter) {
            escape->size = 2;
            escape->bytes[0] = meanings[letter - letters];
        }

        return;
    }

    escape->size = 6;
    low = ngx_atp_redact_code_unit(p + 6, end);

    if (code >= 0xd800 && code <= 0xdbff && low >= 0xdc00 && low <= 0xdfff) {
        code = 0x10000 + (code - 0xd800) * 0x400 + (low - 0xdc00);
        escape->size = 12;
    }

    escape->len = 1 + (code >= 0x80) + (code >= 0x800) + (code >= 0x10000);

    for (i = escape->len - 1; i > 0; i--) {
        escape->bytes[i] = 0x80 | (code & 0x3f);
        code >>= 6;
    }

    escape->bytes[0] = lead[escape->len] | code;
}


static ngx_int_t
ngx_atp_redact_code_unit(u_char *p, u_char *end)
{
    if (end - p < 6 || p[0] != '\\' || p[1] != 'u') {
        return NGX_ERROR;
    }

    return ngx_hextoi(p + 2, 4);
}


static void
ngx_atp_redact_read_percent(u_char *p, u_char *end, ngx_atp_escape_t *escape)
{
    ngx_int_t  byte;

    byte = (end - p > 2) ? ngx_hextoi(p + 1, 2) : NGX_ERROR;

    if (byte != NGX_ERROR) {
        escape->size = 3;
        escape->bytes[0] = (u_char) byte;
    }
}
