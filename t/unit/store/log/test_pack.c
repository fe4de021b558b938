
/*
 * Links: store/log/ngx_atp_pack.c store/log/ngx_atp_entry.c
 */


#include "ngx_atp_test.h"
#include "store/log/ngx_atp_pack.h"


#define TURN   "\t01hf7yat00aaaaaaaaaaaaaaaa\t"
#define LEAD   TURN "0  lead\t"
#define SCOUT  TURN "1 0 scout\t"


static ngx_int_t
pack_of(ngx_pool_t *pool, const ngx_str_t *lines, ngx_str_t *pack,
    ngx_uint_t *steps)
{
    ngx_int_t           rc;
    ngx_atp_packing_t  *packing;

    packing = ngx_atp_pack_begin(pool, lines);
    if (packing == NULL) {
        return NGX_ERROR;
    }

    *steps = 0;

    do {
        rc = ngx_atp_pack_continue(packing, pack);
        ++*steps;
    } while (rc == NGX_AGAIN);

    return rc;
}


/* checks that the lines come back, and gives them as they are merged */

static ngx_int_t
round_trip(ngx_pool_t *pool, const ngx_str_t *lines, ngx_str_t *merged)
{
    ngx_str_t      pack;
    ngx_uint_t     steps;
    ngx_atp_buf_t  inflated, expanded;

    ngx_atp_buf_init(&inflated, pool, NGX_ATP_MAX_PACK);
    ngx_atp_buf_init(&expanded, pool, NGX_ATP_MAX_PACK);

    if (pack_of(pool, lines, &pack, &steps) != NGX_OK
        || ngx_atp_pack_inflate(&inflated, &pack) != NGX_OK
        || ngx_atp_pack_expand(&expanded, inflated.str) != NGX_OK)
    {
        return NGX_ERROR;
    }

    check(ngx_atp_text_equal(&expanded.str, lines));
    *merged = inflated.str;

    return NGX_OK;
}


TEST(deltas_merge_while_agent_and_type_stay_and_time_goes_on)
{
    ngx_str_t        merged;
    ngx_uint_t       i;
    ngx_atp_entry_t  entry;

    static const struct { const char *text; int64_t count; }  expected[] = {
        { "Hm", 2 }, { "One \\n\xc3\xa9", 3 }, { "x", 1 }, { "y", 1 },
        { "z", 1 }, { "{}", 1 }
    };

    check_int(round_trip(pool, S("5" LEAD "r\tH\n5" LEAD "r\tm\n"
                                 "9" LEAD "t\tOne\n99999" LEAD "t\t \\n\n"
                                 "99999" LEAD "t\t\xc3\xa9\n"
                                 "99999" SCOUT "t\tx\n99999" LEAD "t\ty\n"
                                 "7" LEAD "t\tz\n8" LEAD "agent.done\t{}"),
                         &merged), NGX_OK);

    for (i = 0; i < count(expected); i++) {
        check_int(ngx_atp_entry_next(&merged, &entry), NGX_OK);
        check_str(&entry.data, expected[i].text);
        check_int(ngx_atp_pack_count(&entry), expected[i].count);
    }

    check_int(merged.len, 0);
}


TEST(an_odd_line_comes_back_as_it_was)
{
    ngx_str_t  merged;

    check_int(round_trip(pool, S("1" LEAD "t\ta\n01" LEAD "t\tb\n"
                                 "2" LEAD "t\t\n2" LEAD "t\tc\t{}\n"
                                 "2" LEAD "t\td\t\n2" LEAD "t\te\n"
                                 "999999999999999999" LEAD "t\tf\nnonsense"),
                         &merged), NGX_OK);
}


TEST(a_large_entry_is_compressed_in_steps)
{
    ngx_str_t      pack, merged;
    ngx_uint_t     i, steps;
    ngx_atp_buf_t  line;

    ngx_atp_buf_init(&line, pool, NGX_ATP_MAX_PACK);
    ngx_atp_json_write(&line, "1" LEAD "t\t");

    for (i = 0; line.str.len < 10 * NGX_ATP_PACK_SIZE; i++) {
        ngx_atp_json_write(&line, "%L", (int64_t) (i * 2654435761u % 1000003));
    }

    check_int(pack_of(pool, &line.str, &pack, &steps), NGX_OK);
    check(steps >= 10);
    check_int(round_trip(pool, &line.str, &merged), NGX_OK);
}


TEST(long_rows_of_deltas_come_back_wherever_a_step_ends)
{
    ngx_str_t      merged;
    ngx_uint_t     i, size;
    ngx_atp_buf_t  lines;

    for (size = NGX_ATP_PACK_SIZE - 900; size < NGX_ATP_PACK_SIZE; size += 7) {
        ngx_atp_buf_init(&lines, pool, NGX_ATP_MAX_PACK);
        ngx_memset(ngx_atp_buf_extend(&lines, size), 'x', size);

        for (i = 0; i < 400; i++) {
            ngx_atp_json_write(&lines, "\n%i" LEAD "%s\t%i", i * i,
                               i < 200 ? "r" : "t", i);
        }

        check_int(round_trip(pool, &lines.str, &merged), NGX_OK);
    }
}


TEST(a_changed_or_cut_pack_does_not_open)
{
    size_t         i;
    ngx_str_t      pack, cut;
    ngx_uint_t     steps;
    ngx_atp_buf_t  out;

    check_int(pack_of(pool, S("1" LEAD "t\tOne\n2" LEAD "t\tTwo"), &pack,
                      &steps), NGX_OK);

    ngx_atp_buf_init(&out, pool, NGX_ATP_MAX_PACK);

    for (i = 0; i < pack.len; i++) {
        cut.data = pack.data;
        cut.len = i;

        check_int(ngx_atp_pack_inflate(&out, &cut), NGX_DECLINED);

        pack.data[i] ^= 0xff;
        check_int(ngx_atp_pack_inflate(&out, &pack), NGX_DECLINED);
        pack.data[i] ^= 0xff;
    }
}


static ngx_int_t
starved(ngx_pool_t *pool, void *data)
{
    ngx_str_t  merged;

    return round_trip(pool, S("1" LEAD "t\tOne\n2" LEAD "t\tTwo"), &merged);
}


TEST(survives_each_failed_allocation)
{
    ngx_atp_test_starve(starved, NULL);
}
