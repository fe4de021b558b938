
#include "ngx_atp_test.h"


#define REPLACEMENT  "\xef\xbf\xbd"


/* the value written out again, or the field and the reason of the refusal */

static ngx_str_t *
reread(ngx_pool_t *pool, ngx_str_t *text, ngx_uint_t flags)
{
    ngx_atp_json_t        *value;
    ngx_atp_json_error_t   error;

    value = ngx_atp_json_parse(pool, text, flags, &error);

    if (value == NULL && error.reason == NULL) {
        return NULL;
    }

    return value ? ngx_atp_json_format(pool, "%J", value)
                 : ngx_atp_json_format(pool, "<%V> %s", &error.field,
                                       error.reason);
}


#define lenient(text)  reread(pool, str(text), 0)
#define strict(text)   reread(pool, str(text), NGX_ATP_JSON_STRICT)


/* "open" n times, then "middle", then "close" n times; %i in "open" counts */

static ngx_str_t *
repeat(ngx_pool_t *pool, char *open, char *middle, char *close, ngx_uint_t n)
{
    ngx_uint_t     i;
    ngx_atp_buf_t  buf;

    ngx_atp_buf_init(&buf, pool, 1 << 24);

    for (i = 0; i < n; i++) {
        ngx_atp_json_write(&buf, open, i);
    }

    ngx_atp_json_write(&buf, middle);

    for (i = 0; i < n; i++) {
        ngx_atp_json_write(&buf, close);
    }

    return ngx_atp_json_format(pool, "%V", &buf.str);
}


TEST(reads_every_type_and_keeps_the_text_of_numbers)
{
    check_str(strict(" {\"a\" : [1.50, -0, 1E+2, 12345678901234567890123],"
                     "\r\n\t\"\":{}, \"c\":[true,false,null,[]]} \r\n"),
              "{\"a\":[1.50,-0,1E+2,12345678901234567890123],"
              "\"\":{},\"c\":[true,false,null,[]]}");

    check_str(strict("7"), "7");
    check_str(strict("7\n"), "7");
    check_str(strict("\"\""), "\"\"");
    check_str(strict("\xef\xbb\xbf{}"), "{}");
}


TEST(texts_are_decoded_and_followed_by_nul)
{
    ngx_atp_json_t  *value;

    value = json("{'k\\u00e9':'a\\u0000\\/\\ud83d\\ude80','n':12}")->first;

    check(ngx_strcmp(value->key.data, "k\xc3\xa9") == 0);
    check(ngx_atp_text_equal(&value->text, S("a\0/\xf0\x9f\x9a\x80")));
    check_int(value->text.data[value->text.len], 0);
    check(ngx_strcmp(value->next->text.data, "12") == 0);
}


TEST(refuses_what_is_not_json)
{
    ngx_uint_t  i;

    static char  *texts[] = {
        "", " ", "{", "[1,]", "{\"a\"}", "{} x", "{}{}", "01",
        "1 2", "tru", "-", "1.", "NaN", "/**/1", "\"a\nb\"", "\"\\x\"",
        "\"\\ud83\"", "\"\\ud83d", "\\ud83d", "\"\\", "[1"
    };

    for (i = 0; i < count(texts); i++) {
        check_has(lenient(texts[i]), "is not valid JSON");
    }
}


TEST(yajl_misses_raw_surrogates_and_an_unclosed_string_after_the_value)
{
    check_has(lenient("{} \"open"), "is not valid JSON");
    check_str(lenient("\"\xed\xa0\x80\""), "\"" REPLACEMENT "\"");
}


TEST(yajl_mangles_lone_surrogates_which_we_replace_like_bad_bytes)
{
    check_str(lenient("\"a\\ud83d\""), "\"a" REPLACEMENT "\"");
    check_str(lenient("\"\\uDE00b\""), "\"" REPLACEMENT "b\"");
    check_str(lenient("\"\\ud83d\\u0041\""), "\"" REPLACEMENT "A\"");
    check_str(lenient("\"\\ud83d\\ud83d\\ude80\""),
              "\"" REPLACEMENT "\xf0\x9f\x9a\x80\"");
    check_str(lenient("{\"\xe2\x82\":1}"), "{\"" REPLACEMENT "\":1}");
    check_str(lenient("\"\\\\ud83d\""), "\"\\\\ud83d\"");
}


TEST(halves_can_be_kept)
{
    ngx_atp_json_t  *value;

    value = ngx_atp_json_parse(pool, S("\"\\ude80\xff\\ud83d\""),
                               NGX_ATP_JSON_KEEP_HALVES, NULL);

    check_str(&value->text, "\xed\xba\x80" REPLACEMENT "\xed\xa0\xbd");
}


TEST(a_strict_refusal_names_the_field)
{
    check_str(strict("{\"metadata\":{\"tags\":1,\"x\":2,\"tags\":3}}"),
              "<metadata.tags> is repeated");
    check_str(strict("{\"a\":[0,{\"b\":\"\\ud83d\"}]}"),
              "<a[1].b> is not valid UTF-8");
    check_str(strict("{\"text\":\"\xc0\x80\"}"), "<text> is not valid UTF-8");
    check_str(strict("{\"a\":1,\"\\u0061\":2}"), "<a> is repeated");
    check_str(strict("\"\xff\""), "<> is not valid UTF-8");
}


TEST(of_repeated_keys_the_last_stays)
{
    ngx_str_t       *text;
    ngx_atp_json_t  *value;

    check_str(lenient("{\"a\":1,\"b\":2,\"a\":3,\"a\":[4]}"),
              "{\"b\":2,\"a\":[4]}");

    text = ngx_atp_json_format(pool, "{%V}",
                               repeat(pool, "'k%i':0,", "'k7':1", "", 50000));
    value = ngx_atp_json_parse(pool, text, 0, NULL);

    check_int(value->count, 50000);
    check_int(ngx_atp_json_integer(value, "k7", -1), 1);
    check_str(reread(pool, text, NGX_ATP_JSON_STRICT), "<k7> is repeated");
}


TEST(depth_is_limited_and_stored_records_get_more)
{
    check_has(reread(pool, repeat(pool, "[", "1", "]", 64), 0), "[1]]");
    check_has(reread(pool, repeat(pool, "[", "1", "]", 65), 0), "too deeply");
    check_has(reread(pool, repeat(pool, "{'a':", "", "", 100000), 0),
              "a.a> is nested too deeply");

    check_has(reread(pool, repeat(pool, "[", "1", "]", 80),
                     NGX_ATP_JSON_STORED), "[1]]");
    check_has(reread(pool, repeat(pool, "[", "1", "]", 81),
                     NGX_ATP_JSON_STORED), "too deeply");
}


TEST(yajl_is_slow_on_deep_nesting_so_pruning_has_a_limit_too)
{
    ngx_str_t  *text;

    text = repeat(pool, "[", "{'a':{'b':[1,{'c':2}],'d':3},'e':4}", "]", 63);

    check_has(reread(pool, text, NGX_ATP_JSON_PRUNE),
              "[{\"a\":\"" NGX_ATP_JSON_PRUNED "\",\"e\":4}]");

    check_has(reread(pool, repeat(pool, "[", "1", "", 100), NGX_ATP_JSON_PRUNE),
              "is not valid JSON");
    check_has(reread(pool, repeat(pool, "[", "1", "]", 100000),
                     NGX_ATP_JSON_PRUNE), "is nested too deeply");
}


TEST(values_are_limited_except_in_stored_records)
{
    ngx_str_t  *text;

    text = repeat(pool, "0,", "1", "", NGX_ATP_JSON_MAX_VALUES - 1);
    text = ngx_atp_json_format(pool, "[%V]", text);

    check_str(reread(pool, text, 0), "<> has too many values");
    check_has(reread(pool, text, NGX_ATP_JSON_STORED), "0,1]");
}


static ngx_int_t
parse_hard_text(ngx_pool_t *pool, void *text)
{
    ngx_str_t  *written;

    written = reread(pool, text, 0);
    if (written == NULL) {
        return NGX_ERROR;
    }

    check_has(written, "\"k19\":0,\"half\":\"" REPLACEMENT "\",\"long\":\"\\n");

    return NGX_OK;
}


TEST(yajl_checks_no_allocation_yet_each_failed_one_is_survived)
{
    ngx_atp_test_starve(parse_hard_text,
        ngx_atp_json_format(pool, "{%V,'long':'%V'}",
                            repeat(pool, "'k%i':0,", "'half':'\\ud83d'", "",
                                   20),
                            repeat(pool, "\\n", "", "", 20000)));
}
