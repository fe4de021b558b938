
#include "codec/ngx_atp_words.h"

#include <unicase.h>
#include <unictype.h>
#include <uninorm.h>
#include <unistr.h>


/* the longest expansion in Unicode, that of U+FDFA, has 18 characters */
#define NGX_ATP_FOLDED_CHARS    18
#define NGX_ATP_FOLDED_BYTES    43

#define NGX_ATP_FOLDED_CACHE    1024

/* in characters */
#define NGX_ATP_SNIPPET_BEFORE  40
#define NGX_ATP_SNIPPET_LENGTH  160
#define NGX_ATP_SNIPPET_WORD    20

#define NGX_ATP_ELLIPSIS        "\xe2\x80\xa6"


/* what one character folds to; what is no part of a word becomes a space */

typedef struct {
    ucs4_t  code;
    u_char  len;
    u_char  bytes[NGX_ATP_FOLDED_BYTES];
} ngx_atp_folded_char_t;


static size_t ngx_atp_words_fold_until(ngx_atp_buf_t *out,
    const ngx_str_t *text, size_t limit);
static ngx_atp_folded_char_t *ngx_atp_words_fold_char(ucs4_t code);
static void ngx_atp_words_add_char(ngx_atp_folded_char_t *folded, ucs4_t code);
static ngx_flag_t ngx_atp_words_is_accent(ucs4_t code);
static size_t ngx_atp_words_locate(ngx_atp_buf_t *scratch,
    const ngx_str_t *text, const ngx_str_t *word);
static const u_char *ngx_atp_words_lead_in(const u_char *start,
    const u_char *match);


/* letters that people type without their stroke, and Unicode leaves whole */

static const struct {
    ucs4_t       code;
    const char  *plain;
} ngx_atp_plain_letters[] = {
    { 0x00e6, "ae" }, { 0x00f0, "d" }, { 0x00f8, "o" }, { 0x0111, "d" },
    { 0x0127, "h" }, { 0x0131, "i" }, { 0x0142, "l" }, { 0x0153, "oe" },
    { 0, NULL }
};


#define ngx_atp_words_is_blank(code)                                          \
    ((code) < ' ' || (code) == 0x7f || uc_is_property_white_space(code))

#define ngx_atp_words_is_hangul(code)  ((code) >= 0xac00 && (code) <= 0xd7a3)
#define ngx_atp_words_is_han(code)     ((code) >= 0x4e00 && (code) <= 0x9fff)


void
ngx_atp_words_fold(ngx_atp_buf_t *out, const ngx_str_t *text)
{
    (void) ngx_atp_words_fold_until(out, text, NGX_MAX_SIZE_T_VALUE);

    if (out->str.len && out->str.data[out->str.len - 1] != ' ') {
        ngx_atp_buf_append(out, " ", 1);
    }
}


/* gives the offset of the character that takes "out" past "limit" bytes */

static size_t
ngx_atp_words_fold_until(ngx_atp_buf_t *out, const ngx_str_t *text,
    size_t limit)
{
    size_t                  at, i, len;
    ucs4_t                  code;
    ngx_atp_folded_char_t  *folded;

    for (at = 0; at < text->len && !out->failed; at += len) {
        len = u8_mbtouc(&code, text->data + at, text->len - at);
        folded = ngx_atp_words_fold_char(code ? code : ' ');

        for (i = 0; i < folded->len; i++) {
            if (folded->bytes[i] != ' '
                || (out->str.len && out->str.data[out->str.len - 1] != ' '))
            {
                ngx_atp_buf_append(out, &folded->bytes[i], 1);
            }
        }

        if (out->str.len > limit) {
            break;
        }
    }

    return at;
}


/* the library is slow for a long text, which has few different characters */

static ngx_atp_folded_char_t *
ngx_atp_words_fold_char(ucs4_t code)
{
    size_t                  count, i;
    ucs4_t                  buffer[2 * NGX_ATP_FOLDED_CHARS], *codes;
    ngx_atp_folded_char_t  *folded;

    static ngx_atp_folded_char_t  cache[NGX_ATP_FOLDED_CACHE];

    folded = &cache[code % NGX_ATP_FOLDED_CACHE];

    if (folded->code == code) {
        return folded;
    }

    folded->code = code;
    folded->len = 0;

    /* a Korean syllable would fall into letters, at three times the size */

    if (ngx_atp_words_is_hangul(code) || ngx_atp_words_is_han(code)) {
        folded->len = u8_uctomb(folded->bytes, code, NGX_ATP_FOLDED_BYTES);
        return folded;
    }

    count = 2 * NGX_ATP_FOLDED_CHARS;
    codes = u32_casefold(&code, 1, NULL, UNINORM_NFKD, buffer, &count);

    if (codes == NULL) {
        folded->code = 0;
        ngx_atp_words_add_char(folded, code);
        return folded;
    }

    for (i = 0; i < count; i++) {
        ngx_atp_words_add_char(folded, codes[i]);
    }

    if (codes != buffer) {
        ngx_free(codes);
    }

    return folded;
}


static void
ngx_atp_words_add_char(ngx_atp_folded_char_t *folded, ucs4_t code)
{
    u_char      *p;
    ngx_uint_t   i;

    if (ngx_atp_words_is_accent(code)
        || folded->len + sizeof(ucs4_t) > NGX_ATP_FOLDED_BYTES)
    {
        return;
    }

    p = folded->bytes + folded->len;

    for (i = 0; ngx_atp_plain_letters[i].code; i++) {
        if (ngx_atp_plain_letters[i].code == code) {
            folded->len += ngx_sprintf(p, "%s", ngx_atp_plain_letters[i].plain)
                           - p;
            return;
        }
    }

    /* "C++" and "C#" are words, and so are emoji */

    if (code != '+' && code != '#'
        && !uc_is_general_category_withtable(code, UC_CATEGORY_MASK_L
                                                   |UC_CATEGORY_MASK_M
                                                   |UC_CATEGORY_MASK_N
                                                   |UC_CATEGORY_MASK_So
                                                   |UC_CATEGORY_MASK_Cn))
    {
        code = ' ';
    }

    folded->len += u8_uctomb(p, code < 0x80 ? ngx_tolower(code) : code,
                             sizeof(ucs4_t));
}


/*
 * Accents, the vowel points of Hebrew and Arabic, the Arabic stretch, and what
 * is not shown.  The marks of Indian scripts, Thai and kana spell the word.
 */

static ngx_flag_t
ngx_atp_words_is_accent(ucs4_t code)
{
    int  class = uc_combining_class(code);

    return class == UC_CCC_OV || (class >= 10 && class <= 36)
           || class >= UC_CCC_ATBL || code == 0x0640
           || uc_is_property_default_ignorable_code_point(code);
}


ngx_str_t
ngx_atp_words_next(ngx_str_t *words)
{
    u_char     *space;
    ngx_str_t   word;

    word = *words;
    space = word.len ? memchr(word.data, ' ', word.len) : NULL;

    if (space == NULL) {
        words->len = 0;
        return word;
    }

    word.len = space - word.data;

    words->data += word.len + 1;
    words->len -= word.len + 1;

    return word;
}


void
ngx_atp_words_snippet(ngx_atp_buf_t *out, const ngx_str_t *text,
    const ngx_str_t *word)
{
    size_t          begun;
    ucs4_t          code;
    ngx_flag_t      parted;
    ngx_uint_t      count;
    const u_char   *p, *last;
    ngx_atp_buf_t   scratch;

    if (text->len == 0) {
        return;
    }

    ngx_atp_buf_init(&scratch, out->pool, text->len * NGX_ATP_FOLDED_BYTES);

    last = text->data + text->len;
    p = ngx_atp_words_lead_in(text->data, text->data
                              + ngx_atp_words_locate(&scratch, text, word));

    ngx_atp_buf_reset(&scratch);

    if (p > text->data) {
        ngx_atp_buf_append(out, NGX_ATP_ELLIPSIS, sizeof(NGX_ATP_ELLIPSIS) - 1);
    }

    begun = out->str.len;
    parted = 0;

    for (count = 0; p < last; /* void */) {
        p += u8_mbtouc(&code, p, last - p);

        if (ngx_atp_words_is_blank(code)) {
            parted = out->str.len > begun;
            continue;
        }

        /* it ends between words, if the script has any */

        if (count >= NGX_ATP_SNIPPET_LENGTH
            || (parted
                && count >= NGX_ATP_SNIPPET_LENGTH - NGX_ATP_SNIPPET_WORD))
        {
            ngx_atp_buf_append(out, NGX_ATP_ELLIPSIS,
                               sizeof(NGX_ATP_ELLIPSIS) - 1);
            return;
        }

        ngx_atp_buf_append(out, " ", parted);
        ngx_atp_text_encode(out, code);

        count += 1 + parted;
        parted = 0;
    }
}


/* the offset in "text" of the character at which the word begins, or 0 */

static size_t
ngx_atp_words_locate(ngx_atp_buf_t *scratch, const ngx_str_t *text,
    const ngx_str_t *word)
{
    size_t   offset;
    u_char  *match;

    (void) ngx_atp_words_fold_until(scratch, text, NGX_MAX_SIZE_T_VALUE);

    if (word->len == 0 || scratch->str.len == 0) {
        return 0;
    }

    match = memmem(scratch->str.data, scratch->str.len, word->data, word->len);
    if (match == NULL) {
        return 0;
    }

    offset = match - scratch->str.data;

    ngx_atp_buf_reset(scratch);

    return ngx_atp_words_fold_until(scratch, text, offset);
}


/* where a snippet begins: some characters before the match, at a word */

static const u_char *
ngx_atp_words_lead_in(const u_char *start, const u_char *match)
{
    ngx_uint_t     count;
    const u_char  *p, *word;

    word = NULL;

    for (p = match, count = 0; p > start && count < NGX_ATP_SNIPPET_BEFORE; ) {
        p--;
        count += (*p & 0xc0) != 0x80;

        if (*p <= ' ' && count >= NGX_ATP_SNIPPET_WORD) {
            word = p + 1;
        }
    }

    return p > start && word ? word : p;
}
