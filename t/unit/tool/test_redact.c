
/*
 * Links: tool/ngx_atp_redact.c
 */


#include "ngx_atp_test.h"
#include "tool/ngx_atp_redact.h"


static ngx_str_t *
redacted(ngx_pool_t *pool, const char *values, const char *text)
{
    ngx_str_t           *bytes;
    ngx_atp_redactor_t   redactor;

    bytes = str(text);

    if (ngx_atp_redactor_init(&redactor, pool, S("the-key"), json(values))
        != NGX_OK
        || ngx_atp_redact(&redactor, bytes) != NGX_OK)
    {
        return NULL;
    }

    return bytes;
}


TEST(the_key_and_every_setting_are_replaced)
{
    check_str(redacted(pool, "{'a':'sesame','b':' 1234 '}",
                       "sesamesesame, 1234 and the-key."),
              "[redacted][redacted], [redacted] and [redacted].");
}


TEST(other_text_and_very_short_values_stay)
{
    check_str(redacted(pool, "{'a':'eu'}", "neutral \\u00e9 100%25 \\ %"),
              "neutral \\u00e9 100%25 \\ %");
}


TEST(a_secret_that_holds_another_goes_whole)
{
    check_str(redacted(pool, "{'a':'alice','b':'alice:hunter2'}",
                       "<alice:hunter2>"), "<[redacted]>");
}


TEST(every_spelling_is_found)
{
    ngx_uint_t  i;

    static const char  *spellings[] = {
        "\\n<a\"b/é+😀>%",
        "\\n<a\\\"b/é+😀>%",
        "\\n<a\\\"b\\/\\u00e9+\\ud83d\\ude00>%",
        "\\n<\\u0061\\u0022b/\\u00E9\\u002B\\uD83D\\uDE00>%",
        "\\n<a\\\\\\\"b/é+😀>%",
        "\\n<a%22b%2F%C3%A9%2B%F0%9F%98%80>%"
    };

    for (i = 0; i < count(spellings); i++) {
        check_str(redacted(pool, "{'a':'a\\u0022b/é+😀'}", spellings[i]),
                  "\\n<[redacted]>%");
    }
}


TEST(no_cut_leaves_the_start_of_a_secret)
{
    size_t              max;
    ngx_str_t           text;
    ngx_uint_t          i;
    ngx_atp_buf_t       whole;
    ngx_atp_redactor_t  redactor;

    ngx_atp_redactor_init(&redactor, pool, S("ZZZZ-a-rather-long-secret"),
                          NULL);
    ngx_atp_buf_init(&whole, pool, 4096);

    for (i = 0; i < 60; i++) {
        ngx_atp_json_write(&whole, "ZZZZ-a-rather-long-secreté");
    }

    for (max = 0; max < 500; max++) {
        text = whole.str;

        check_int(ngx_atp_redact_within(&redactor, &text, max), NGX_DONE);
        check(text.len <= max && ngx_atp_text_valid(&text));
        check(memchr(text.data, 'Z', text.len) == NULL);
    }
}


TEST(a_tree_stays_valid_json)
{
    ngx_atp_json_t      *tree;
    ngx_atp_redactor_t   redactor;

    tree = json("{'1234':[1234,91234,'pin 1234',12,true]}");

    ngx_atp_redactor_init(&redactor, pool, S("1234"), NULL);

    check_int(ngx_atp_redact_json(&redactor, tree), NGX_OK);
    check_str(ngx_atp_json_format(pool, "%J", tree),
              "{\"[redacted]\":[\"[redacted]\",91234,\"pin [redacted]\",12,"
              "true]}");
}


static ngx_int_t
redact_escaped(ngx_pool_t *pool, void *data)
{
    ngx_str_t  *text;

    text = redacted(pool, "{'a':'a/b/c'}", "a\\/b\\/c a/b/c");
    if (text == NULL) {
        return NGX_ERROR;
    }

    check_str(text, "[redacted] [redacted]");

    return NGX_OK;
}


TEST(lack_of_memory_never_lets_a_secret_through)
{
    ngx_atp_test_starve(redact_escaped, NULL);
}
