
#include "ngx_atp_test.h"
#include "codec/ngx_atp_charset.h"


#define TEXT  "\xc3\xa9\xe2\x82\xac\r\n"


/* the text, or the reason why there is none; NULL if memory ran out */

static ngx_str_t *
convert(ngx_pool_t *pool, char *declared, ngx_str_t *bytes, size_t piece)
{
    size_t              i;
    ngx_int_t           rc;
    ngx_atp_buf_t       out;
    ngx_atp_charset_t  *charset;

    ngx_atp_buf_init(&out, pool, 1 << 20);

    charset = ngx_atp_charset_create(pool, str(declared));
    rc = charset ? NGX_OK : NGX_ERROR;

    for (i = 0; i < bytes->len && rc == NGX_OK; i += piece) {
        rc = ngx_atp_charset_feed(charset, bytes->data + i,
                                  ngx_min(piece, bytes->len - i), &out);
    }

    if (rc == NGX_OK) {
        rc = ngx_atp_charset_finish(charset, &out);
    }

    if (rc == NGX_DECLINED) {
        return ngx_atp_charset_reason(charset);
    }

    return (rc == NGX_OK) ? ngx_atp_json_format(pool, "%V", &out.str) : NULL;
}


#define check_text(declared, bytes, text)                                     \
    check_str(convert(pool, declared, S(bytes), 1), text);                    \
    check_str(convert(pool, declared, S(bytes), 1024), text)

#define check_refusal(declared, bytes, words)                                 \
    check_has(convert(pool, declared, S(bytes), 1), words);                   \
    check_has(convert(pool, declared, S(bytes), 1024), words)


TEST(utf8_is_the_default)
{
    check_text("", TEXT, TEXT);
    check_text("", "a", "a");
    check_text("", "", "");
}


TEST(goes_by_a_byte_order_mark_and_drops_it)
{
    check_text("", "\xef\xbb\xbf" TEXT, TEXT);
    check_text("", "\xff\xfe\xe9\0\xac\x20\r\0\n\0", TEXT);
    check_text("utf-16", "\xfe\xff\xd8\x3d\xde\x80", "\xf0\x9f\x9a\x80");
    check_text("", "\xff\xfe\0\0x\0\0\0", "x");
    check_text("", "\0\0\xfe\xff\0\0\0x", "x");
    check_text("", "\xff\xfe", "");
    check_text("windows-1252", "\xef\xbb\xbf" TEXT, TEXT);
}


TEST(goes_by_the_declared_charset)
{
    check_text("Windows-1252", "\xe9\x80\r\n", TEXT);
    check_text("Shift_JIS", "\x93\xfa\x96\x7b", "\xe6\x97\xa5\xe6\x9c\xac");
    check_text("UTF-16BE", "\0x", "x");
    check_text("windows-1258", "last", "last");
}


TEST(guesses_nothing_and_names_the_encoding)
{
    check_refusal("", "caf\xe9 au lait", "not UTF-8 text");
    check_refusal("", "cut \xe2\x82", "not UTF-8 text");
    check_refusal("", "\xf4\x90\x80\x80", "not UTF-8 text");
    check_refusal("", "n\0o\0 \0m\0", "not UTF-8 text");
    check_refusal("", "\xff\xfex\0y", "not UTF-16LE text");
    check_refusal("", "\xff\xfe\x3d\xd8x\0", "not UTF-16LE text");
    check_refusal("us-ascii", TEXT, "not us-ascii text");
    check_refusal("klingon", "text", "\"klingon\" is unknown");
    check_refusal("UTF-8//IGNORE", "text", "\"UTF-8//IGNORE\" is unknown");
}


static ngx_int_t
convert_many_blocks(ngx_pool_t *pool, void *data)
{
    ngx_str_t  *text;

    static u_char  euros[20000];

    ngx_memset(euros, 0x80, sizeof(euros));

    text = convert(pool, "cp1252", &(ngx_str_t) { sizeof(euros), euros }, 9001);
    if (text == NULL) {
        return NGX_ERROR;
    }

    check_int(text->len, 3 * sizeof(euros));
    check_int(ngx_atp_text_length(text), sizeof(euros));

    return NGX_OK;
}


TEST(converts_a_long_file_or_memory_runs_out)
{
    ngx_atp_test_starve(convert_many_blocks, NULL);
}
