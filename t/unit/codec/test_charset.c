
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


TEST(a_label_means_the_windows_code_page_that_a_browser_takes_it_for)
{
    check_text("shift_jis", "~5\\", "~5\\");
    check_text("shift_jis", "\x87\x40\xfb\xfc", "\u2460\u9ad9");
    check_text("euc-kr", "\x8c\x63\xb9\xe6", "\ub620\ubc29");
    check_text("ks_c_5601-1987", "\x8c\x63", "\ub620");
    check_text("gb2312", "\xd5\xc5\xab\x68", "\u5f20\u73a5");

    check_text("X-SJIS", "~", "~");
    check_text("GBK", "\x95\x32\x82\x36", "\U00020000");
    check_text("euc-jp", "\xad\xa1", "\u2460");
    check_text("iso-8859-9", "\x93\xf0\x94", "\u201c\u011f\u201d");
    check_text("tis-620", "\xa1\x85", "\u0e01\u2026");
    check_text("us-ascii", "\xe9\x80\r\n", TEXT);
    check_text("iso-8859-8-i", "\xe0", "\u05d0");
    check_text("x-mac-cyrillic", "\x80", "\u0410");
    check_text("utf-16", "x\0", "x");
}


TEST(glibc_lacks_the_euro_sign_of_windows_in_gb18030)
{
    check_text("gb2312", "\x80" "5\x80\x80\xd5\xc5\x80",
               "\u20ac5\u20ac\u20ac\u5f20\u20ac");
    check_text("gb2312", "\x81\x80", "\u4e90");
    check_refusal("gb2312", "\x80\xff\xff", "not gb2312 text");
}


TEST(glibc_lets_code_points_beyond_unicode_through)
{
    check_refusal("", "\xf4\x90\x80\x80", "not UTF-8 text");
}


TEST(guesses_nothing_and_names_the_encoding)
{
    check_refusal("", "caf\xe9 au lait", "not UTF-8 text");
    check_refusal("", "cut \xe2\x82", "not UTF-8 text");
    check_refusal("", "n\0o\0 \0m\0", "not UTF-8 text");
    check_refusal("", "\xff\xfex\0y", "not UTF-16LE text");
    check_refusal("", "\xff\xfe\x3d\xd8x\0", "not UTF-16LE text");
    check_refusal("shift_jis", "\x81\x20", "not shift_jis text");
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
