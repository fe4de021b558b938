
#include "ngx_atp_test.h"


#define BAD     "\xef\xbf\xbd"
#define HIGH    "\xed\xa0\xbd"
#define LOW     "\xed\xba\x80"
#define ROCKET  "\xf0\x9f\x9a\x80"


/* joins the pieces between the bars, with a bar after what each one gave */

static ngx_str_t *
join(ngx_pool_t *pool, char *pieces)
{
    uint32_t       held;
    ngx_str_t      piece;
    ngx_atp_buf_t  buf;

    ngx_atp_buf_init(&buf, pool, 256);

    for (held = 0; *pieces; pieces += piece.len + 1) {
        piece.data = (u_char *) pieces;
        piece.len = strcspn(pieces, "|");

        ngx_atp_text_join(&buf, &held, &piece);
        ngx_atp_buf_add(&buf, S("|"));
    }

    ngx_atp_text_join(&buf, &held, NULL);

    return ngx_atp_json_format(pool, "%V", &buf.str);
}


TEST(tells_utf8_from_what_only_looks_like_it)
{
    ngx_uint_t  i;

    static char  *invalid[] = {
        "\x80", "\xc0\x80", "\xc1\xbf", "\xe0\x9f\xbf", "\xf0\x8f\xbf\xbf",
        "\xf4\x90\x80\x80", "\xf5\x80\x80\x80", HIGH, LOW, "\xe2\x82",
        "\xe2\x82x", "eight by\xfftes and more"
    };

    check(ngx_atp_text_valid(S("a\0\xc2\x80\xed\x9f\xbf\xee\x80\x80"
                               "\xf4\x8f\xbf\xbf")));

    for (i = 0; i < count(invalid); i++) {
        check(!ngx_atp_text_valid(str(invalid[i])));
    }
}


TEST(repair_keeps_the_byte_after_a_cut_character)
{
    ngx_atp_buf_t  buf;

    ngx_atp_buf_init(&buf, pool, 64);
    ngx_atp_text_repair(&buf, str("a\xe2\x82\"" HIGH ROCKET "\xf0\x9f"));

    check_str(&buf.str, "a" BAD "\"" BAD ROCKET BAD);
}


TEST(halves_are_joined_across_pieces)
{
    check_str(join(pool, "ok " HIGH "|" LOW "!|"), "ok |" ROCKET "!|");
    check_str(join(pool, HIGH "||" LOW HIGH "|" LOW "|"),
              "||" ROCKET "|" ROCKET "|");
}


TEST(a_half_left_alone_is_replaced)
{
    check_str(join(pool, "x" HIGH "|"), "x|" BAD);
    check_str(join(pool, HIGH "|x|"), "|" BAD "x|");
    check_str(join(pool, HIGH "|" HIGH "|" LOW "|"), "|" BAD "|" ROCKET "|");
    check_str(join(pool, LOW "x" HIGH "y|"), BAD "x" BAD "y|");
}


TEST(cuts_between_characters)
{
    check_int(ngx_atp_text_fit(str("x" ROCKET "y"), 0), 0);
    check_int(ngx_atp_text_fit(str("x" ROCKET "y"), 4), 1);
    check_int(ngx_atp_text_fit(str("x" ROCKET "y"), 5), 5);
    check_int(ngx_atp_text_fit(str("x" ROCKET "y"), 9), 6);
    check_int(ngx_atp_text_length(str("x" ROCKET "y")), 3);
}


TEST(the_escaped_size_is_what_the_writer_writes)
{
    size_t      max, fit;
    ngx_str_t  *text, start;

    text = str("x\"\n\x01" ROCKET "\xffyz\\" ROCKET);

    check_int(ngx_atp_text_escaped_size(text),
              ngx_atp_json_format(pool, "%E", text)->len);

    for (max = 0; max <= ngx_atp_text_escaped_size(text); max++) {
        fit = ngx_atp_text_fit_escaped(text, max);
        start = (ngx_str_t) { fit, text->data };

        check_int(ngx_atp_text_fit(text, fit), fit);
        check(ngx_atp_text_escaped_size(&start) <= max);
        check(ngx_atp_text_escaped_size(&start) + 6 > max);
    }

    check_int(start.len, text->len);
}


TEST(each_byte_is_escaped_alike_anywhere_in_a_long_text)
{
    u_char      bytes[24];
    ngx_str_t   text, one, before, after;
    ngx_uint_t  ch, at;

    text = (ngx_str_t) { sizeof(bytes), bytes };

    for (ch = 0; ch < 256; ch++) {
        for (at = 0; at < sizeof(bytes); at++) {
            ngx_memset(bytes, 'x', sizeof(bytes));
            bytes[at] = (u_char) ch;

            before = (ngx_str_t) { at, bytes };
            one = (ngx_str_t) { 1, bytes + at };
            after = (ngx_str_t) { sizeof(bytes) - at - 1, bytes + at + 1 };

            check(ngx_atp_text_equal(ngx_atp_json_format(pool, "%E", &text),
                                     ngx_atp_json_format(pool, "%V%E%V",
                                                         &before, &one,
                                                         &after)));
        }
    }
}


TEST(blank_means_unicode_white_space)
{
    check(ngx_atp_text_blank(S("")));
    check(ngx_atp_text_blank(S(" \t\r\n\xc2\xa0\xe3\x80\x80")));
    check(!ngx_atp_text_blank(S(" .")));
    check(!ngx_atp_text_blank(S("\0")));
}


TEST(compares_and_copies_by_length)
{
    ngx_str_t    *text;
    ngx_array_t   list;

    text = str("ab");

    list.elts = text;
    list.nelts = 1;

    check(ngx_atp_text_listed(&list, S("ab")));
    check(!ngx_atp_text_listed(&list, S("ab\0")));
    check(!ngx_atp_text_listed(NULL, text));

    check_int(ngx_atp_text_copy(pool, text, text), NGX_OK);
    check(ngx_strcmp(text->data, "ab") == 0);

    ngx_atp_host_fail_allocation(1);
    check_int(ngx_atp_text_copy(pool, text, text), NGX_ERROR);
}
