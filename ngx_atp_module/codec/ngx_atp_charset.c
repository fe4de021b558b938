
#include "codec/ngx_atp_charset.h"
#include "codec/json/ngx_atp_json.h"

#include <iconv.h>


#define NGX_ATP_CHARSET_BLOCK     4096
#define NGX_ATP_CHARSET_MAX_MARK  4
#define NGX_ATP_CHARSET_MAX_NAME  40

#define NGX_ATP_CHARSET_NAME_CHARACTERS                                       \
    "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-_.:"


struct ngx_atp_charset_s {
    ngx_pool_t  *pool;
    ngx_str_t    name;
    ngx_str_t   *reason;

    iconv_t      converter;
    ngx_flag_t   opened;
    ngx_flag_t   gb18030;

    size_t       len;
    u_char       block[NGX_ATP_CHARSET_BLOCK];
};


typedef struct {
    ngx_str_t    bytes;
    ngx_str_t    name;
} ngx_atp_charset_mark_t;


typedef struct {
    const char  *encoding;         /* as iconv names it */
    const char  *labels;
} ngx_atp_charset_labels_t;


static void ngx_atp_charset_cleanup(void *data);
static ngx_int_t ngx_atp_charset_open(ngx_atp_charset_t *charset);
static const char *ngx_atp_charset_meant(const ngx_str_t *label);
static void ngx_atp_charset_take_mark(ngx_atp_charset_t *charset);
static ngx_int_t ngx_atp_charset_convert_block(ngx_atp_charset_t *charset,
    ngx_atp_buf_t *out);
static ngx_int_t ngx_atp_charset_convert(ngx_atp_charset_t *charset,
    char **from, ngx_atp_buf_t *out);
static ngx_int_t ngx_atp_charset_refuse(ngx_atp_charset_t *charset);


/* the mark of UTF-32LE starts with that of UTF-16LE */

static const ngx_atp_charset_mark_t  ngx_atp_charset_marks[] = {
    { ngx_string("\xef\xbb\xbf"), ngx_string("UTF-8") },
    { ngx_string("\xff\xfe\0\0"), ngx_string("UTF-32LE") },
    { ngx_string("\0\0\xfe\xff"), ngx_string("UTF-32BE") },
    { ngx_string("\xff\xfe"), ngx_string("UTF-16LE") },
    { ngx_string("\xfe\xff"), ngx_string("UTF-16BE") },
    { ngx_null_string, ngx_null_string }
};


/*
 * The labels of the WHATWG Encoding Standard that iconv lacks, or takes for
 * another encoding.  Programs on Windows label its code pages with the names
 * of the standards that those extend, and browsers read them so.
 */

static const ngx_atp_charset_labels_t  ngx_atp_charset_labels[] = {

    { "UTF-8", "unicode-1-1-utf-8|unicode11utf8|unicode20utf8|"
               "x-unicode20utf8" },
    { "UTF-16LE", "utf-16|ucs-2|unicode|csunicode|iso-10646-ucs-2|"
                  "unicodefeff" },
    { "UTF-16BE", "unicodefffe" },

    { "CP932", "shift_jis|shift-jis|sjis|x-sjis|csshiftjis|ms932|ms_kanji" },
    { "EUC-JP-MS", "euc-jp|x-euc-jp|cseucpkdfmtjapanese" },
    { "CP949", "euc-kr|cseuckr|korean|windows-949|ks_c_5601-1987|"
               "ks_c_5601-1989|ksc5601|ksc_5601|csksc56011987|iso-ir-149" },
    { "GB18030", "gb18030|gbk|x-gbk|gb2312|gb_2312|gb_2312-80|csgb2312|"
                 "chinese|csiso58gb231280|iso-ir-58" },
    { "BIG5", "cn-big5|csbig5|x-x-big5" },

    { "CP874", "tis-620|iso-8859-11|iso8859-11|iso885911|dos-874" },
    { "CP1250", "x-cp1250" },
    { "CP1251", "x-cp1251" },
    { "CP1252", "x-cp1252|iso-8859-1|iso_8859-1|iso_8859-1:1987|iso8859-1|"
                "iso88591|iso-ir-100|latin1|l1|csisolatin1|cp819|ibm819|"
                "us-ascii|ascii|ansi_x3.4-1968" },
    { "CP1253", "x-cp1253" },
    { "CP1254", "x-cp1254|iso-8859-9|iso_8859-9|iso_8859-9:1989|iso8859-9|"
                "iso88599|iso-ir-148|latin5|l5|csisolatin5" },
    { "CP1255", "x-cp1255" },
    { "CP1256", "x-cp1256" },
    { "CP1257", "x-cp1257" },
    { "CP1258", "x-cp1258" },

    { "ISO-8859-6", "iso-8859-6-e|iso-8859-6-i|csiso88596e|csiso88596i" },
    { "ISO-8859-7", "sun_eu_greek" },
    { "ISO-8859-8", "iso-8859-8-e|iso-8859-8-i|csiso88598e|csiso88598i|"
                    "visual|logical" },
    { "ISO-8859-15", "l9|csisolatin9" },
    { "KOI8-R", "koi|koi8|koi8_r" },
    { "MACINTOSH", "x-mac-roman" },
    { "MAC-CYRILLIC", "x-mac-cyrillic|x-mac-ukrainian" },

    { NULL, NULL }
};


ngx_atp_charset_t *
ngx_atp_charset_create(ngx_pool_t *pool, const ngx_str_t *declared)
{
    ngx_atp_charset_t   *charset;
    ngx_pool_cleanup_t  *cln;

    cln = ngx_pool_cleanup_add(pool, sizeof(ngx_atp_charset_t));
    if (cln == NULL) {
        return NULL;
    }

    charset = cln->data;

    ngx_memzero(charset, offsetof(ngx_atp_charset_t, block));

    charset->pool = pool;
    ngx_str_set(&charset->name, "UTF-8");

    cln->handler = ngx_atp_charset_cleanup;

    if (declared && declared->len
        && ngx_atp_text_copy(pool, &charset->name, declared) != NGX_OK)
    {
        return NULL;
    }

    return charset;
}


static void
ngx_atp_charset_cleanup(void *data)
{
    ngx_atp_charset_t  *charset;

    charset = data;

    if (charset->opened) {
        (void) iconv_close(charset->converter);
    }
}


ngx_int_t
ngx_atp_charset_feed(ngx_atp_charset_t *charset, const u_char *bytes,
    size_t len, ngx_atp_buf_t *out)
{
    size_t     n;
    ngx_int_t  rc;

    while (len) {
        n = ngx_min(len, NGX_ATP_CHARSET_BLOCK - charset->len);

        ngx_memcpy(charset->block + charset->len, bytes, n);
        charset->len += n;

        bytes += n;
        len -= n;

        if (!charset->opened && charset->len < NGX_ATP_CHARSET_MAX_MARK) {
            break;
        }

        rc = ngx_atp_charset_convert_block(charset, out);
        if (rc != NGX_OK) {
            return rc;
        }
    }

    return NGX_OK;
}


ngx_int_t
ngx_atp_charset_finish(ngx_atp_charset_t *charset, ngx_atp_buf_t *out)
{
    ngx_int_t  rc;

    rc = ngx_atp_charset_convert_block(charset, out);
    if (rc != NGX_OK) {
        return rc;
    }

    if (charset->len) {
        return ngx_atp_charset_refuse(charset);
    }

    /* some converters hold a letter back in case an accent follows */

    return ngx_atp_charset_convert(charset, NULL, out);
}


ngx_str_t *
ngx_atp_charset_reason(const ngx_atp_charset_t *charset)
{
    return charset->reason;
}


static ngx_int_t
ngx_atp_charset_open(ngx_atp_charset_t *charset)
{
    char        *name;
    const char  *encoding;

    ngx_atp_charset_take_mark(charset);

    name = (char *) charset->name.data;

    /* a name could carry iconv's options, such as "//IGNORE" */

    if (charset->name.len <= NGX_ATP_CHARSET_MAX_NAME
        && strspn(name, NGX_ATP_CHARSET_NAME_CHARACTERS) == charset->name.len)
    {
        encoding = ngx_atp_charset_meant(&charset->name);

        charset->converter = iconv_open("UTF-8", encoding);
        charset->gb18030 = (ngx_strcmp(encoding, "GB18030") == 0);

        if ((intptr_t) charset->converter != -1) {
            charset->opened = 1;
            return NGX_OK;
        }

        if (ngx_errno != NGX_EINVAL) {
            return NGX_ERROR;
        }
    }

    charset->name.len = ngx_atp_text_fit(&charset->name,
                                         NGX_ATP_CHARSET_MAX_NAME);

    charset->reason = ngx_atp_json_format(charset->pool,
                                          "The charset %Q is unknown. "
                                          "Save the file as UTF-8.",
                                          &charset->name);

    return charset->reason ? NGX_DECLINED : NGX_ERROR;
}


static const char *
ngx_atp_charset_meant(const ngx_str_t *label)
{
    const ngx_atp_charset_labels_t  *row;

    for (row = ngx_atp_charset_labels; row->encoding; row++) {
        if (ngx_atp_text_among(label, row->labels)) {
            return row->encoding;
        }
    }

    return (const char *) label->data;
}


static void
ngx_atp_charset_take_mark(ngx_atp_charset_t *charset)
{
    const ngx_atp_charset_mark_t  *mark;

    for (mark = ngx_atp_charset_marks; mark->bytes.len; mark++) {

        if (charset->len >= mark->bytes.len
            && ngx_memcmp(charset->block, mark->bytes.data, mark->bytes.len)
               == 0)
        {
            charset->name = mark->name;
            charset->len -= mark->bytes.len;

            ngx_memmove(charset->block, charset->block + mark->bytes.len,
                        charset->len);
            return;
        }
    }
}


/* leaves in the block only the start of a character that was cut */

static ngx_int_t
ngx_atp_charset_convert_block(ngx_atp_charset_t *charset, ngx_atp_buf_t *out)
{
    char       *rest;
    ngx_int_t   rc;

    if (!charset->opened) {
        rc = ngx_atp_charset_open(charset);
        if (rc != NGX_OK) {
            return rc;
        }
    }

    rest = (char *) charset->block;

    rc = ngx_atp_charset_convert(charset, &rest, out);

    ngx_memmove(charset->block, rest, charset->len);

    return rc;
}


static ngx_int_t
ngx_atp_charset_convert(ngx_atp_charset_t *charset, char **from,
    ngx_atp_buf_t *out)
{
    char        *to;
    size_t       room;
    u_char       converted[NGX_ATP_CHARSET_BLOCK];
    ngx_err_t    err;
    ngx_str_t    text;
    ngx_flag_t   euro;

    do {
        to = (char *) converted;
        room = sizeof(converted);

        err = (iconv(charset->converter, from, &charset->len, &to, &room)
               == (size_t) -1) ? ngx_errno : 0;

        text.len = sizeof(converted) - room;
        text.data = converted;

        /*
         * Windows has the euro sign at 0x80, and browsers read it there.  This
         * can go when glibc's GB18030 does too.
         */

        euro = err && err != E2BIG && charset->gb18030 && from
               && (u_char) **from == 0x80;

        /*
         * UTF-16 without a mark is valid in most encodings but for its NULs.
         * The check for validity can go when glibc refuses code points above
         * U+10FFFF, which 2.36 lets through.
         */

        if ((err == EILSEQ && !euro)
            || (charset->len == NGX_ATP_CHARSET_BLOCK && !euro)
            || memchr(text.data, '\0', text.len) || !ngx_atp_text_valid(&text))
        {
            return ngx_atp_charset_refuse(charset);
        }

        ngx_atp_buf_add(out, &text);

        if (euro) {
            ngx_atp_text_encode(out, 0x20ac);
            (*from)++;
            charset->len--;
        }

    } while (err == E2BIG || euro);

    return out->failed ? NGX_ERROR : NGX_OK;
}


static ngx_int_t
ngx_atp_charset_refuse(ngx_atp_charset_t *charset)
{
    charset->reason = ngx_atp_json_format(charset->pool,
                                          "The file is not %E text. Save it "
                                          "as UTF-8, or declare its charset.",
                                          &charset->name);

    return charset->reason ? NGX_DECLINED : NGX_ERROR;
}
