
#include "ngx_atp_test.h"
#include "codec/ngx_atp_words.h"


static ngx_str_t *
fold(ngx_pool_t *pool, const char *text)
{
    ngx_atp_buf_t  buf;

    ngx_atp_buf_init(&buf, pool, 1024);
    ngx_atp_words_fold(&buf, str(text));

    return ngx_atp_json_format(pool, "%V", &buf.str);
}


static ngx_str_t *
snippet(ngx_pool_t *pool, const ngx_str_t *text, const char *word)
{
    ngx_atp_buf_t  buf;

    ngx_atp_buf_init(&buf, pool, 1024);
    ngx_atp_words_snippet(&buf, text, str(word));

    return ngx_atp_json_format(pool, "%V", &buf.str);
}


static ngx_str_t *
among(ngx_pool_t *pool, const char *filler, const char *middle)
{
    ngx_uint_t     i;
    ngx_atp_buf_t  buf;

    ngx_atp_buf_init(&buf, pool, 65536);

    for (i = 0; i < 600; i++) {
        ngx_atp_json_write(&buf, "%s", i == 300 ? middle : filler);
    }

    return ngx_atp_json_format(pool, "%V", &buf.str);
}


TEST(folds_case_accents_and_width)
{
    check_str(fold(pool, " Crème,\tBRU\xcc\x82LÉE!"), "creme brulee ");
    check_str(fold(pool, "Straße Łódź İıI Œ"), "strasse lodz iii oe ");
    check_str(fold(pool, "ΟΔΌΣ οδός Ёж"), "οδοσ οδοσ еж ");
    check_str(fold(pool, "ＡＢＣ１ ﬁn ™"), "abc1 fin tm ");
    check_str(fold(pool, "مُحَمَّد שָׁלוֹם"), "محمد שלום ");
    check_str(fold(pool, "co\xc2\xadop C++ C#"), "coop c++ c# ");
}


TEST(keeps_the_marks_that_spell_a_word)
{
    check_str(fold(pool, "हिन्दी ข้าว 한국어 東京。"), "हिन्दी ข้าว 한국어 東京 ");
    check(!ngx_atp_text_equal(fold(pool, "かき"), fold(pool, "かぎ")));
    check(ngx_atp_text_equal(fold(pool, "ｶﾞｽ"), fold(pool, "ガス")));
}


TEST(a_text_without_words_folds_to_nothing)
{
    check_str(fold(pool, ""), "");
    check_str(fold(pool, " ?!\n\x01 — \xcc\x81"), "");
}


TEST(a_snippet_is_one_line_of_the_text_as_it_was_written)
{
    ngx_str_t  *found;

    check_str(snippet(pool, S("\n A  Café\r\n\0here "), "cafe"), "A Café here");
    check_str(snippet(pool, S("Short"), "absent"), "Short");
    check_str(snippet(pool, S(""), "absent"), "");

    found = snippet(pool, among(pool, "Straße ", "NADEL "), "nadel");
    check_has(found, "…Straße Straße");
    check_has(found, "Straße NADEL Straße");
    check_has(found, "Straße…");
    check(ngx_atp_text_length(found) <= 162);

    found = snippet(pool, among(pool, "が", "東京"), "東京");
    check_has(found, "が東京が");
    check(ngx_atp_text_valid(found));
    check_int(ngx_atp_text_length(found), 162);
}
