
#include "api/admin/ngx_atp_csv.h"

#include <unictype.h>
#include <unistr.h>


/* Excel reads them in its user's language */
#define NGX_ATP_CSV_TRUTH_VALUES                                              \
    "true|false|wahr|falsch|vrai|faux|vero|falso|verdadero|verdadeiro|waar|"  \
    "onwaar|sant|falskt|sand|falsk|sann|usann|tosi|prawda|pravda|igaz|hamis"


static ngx_flag_t ngx_atp_csv_is_plain(const ngx_str_t *text);


void
ngx_atp_csv_text(ngx_atp_buf_t *out, const ngx_str_t *text)
{
    size_t  i;

    if (text->len == 0) {
        ngx_atp_buf_append(out, ",", 1);
        return;
    }

    ngx_atp_buf_append(out, "\"", 1);

    if (!ngx_atp_csv_is_plain(text)) {
        ngx_atp_buf_append(out, "'", 1);
    }

    for (i = 0; i < text->len; i++) {
        ngx_atp_buf_append(out, &text->data[i], 1);

        if (text->data[i] == '"') {
            ngx_atp_buf_append(out, "\"", 1);
        }

        /* where lists are written with ";", Excel begins a new cell here */

        if (text->data[i] == ';') {
            ngx_atp_buf_append(out, "'", 1);
        }
    }

    ngx_atp_buf_append(out, "\",", 2);
}


/* quotes do not help: a spreadsheet converts "007" and "SEPT2" all the same */

static ngx_flag_t
ngx_atp_csv_is_plain(const ngx_str_t *text)
{
    size_t      at, len;
    ucs4_t      code;
    ngx_str_t   word;
    ngx_flag_t  has_digit;

    has_digit = 0;

    for (at = 0; at < text->len; at += len) {
        len = u8_mbtouc(&code, text->data + at, text->len - at);

        if (at == 0 && !uc_is_general_category(code, UC_LETTER)) {
            return 0;
        }

        /* no date or amount has these, and most addresses and ids do */

        if (code == '@' || code == '_') {
            return 1;
        }

        has_digit |= uc_is_general_category(code, UC_NUMBER);
    }

    word = *text;
    ngx_atp_text_trim(&word);

    return !has_digit && !ngx_atp_text_among(&word, NGX_ATP_CSV_TRUTH_VALUES);
}
