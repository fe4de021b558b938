
#include "ngx_atp_test.h"


TEST(keeps_its_content_as_it_grows)
{
    ngx_uint_t     i;
    ngx_atp_buf_t  buf;

    ngx_atp_buf_init(&buf, pool, 100000);

    for (i = 0; i < 10000; i++) {
        ngx_atp_buf_add(&buf, S("0123456789"));
    }

    check_int(buf.failed, 0);
    check_int(buf.str.len, 100000);
    check_int(buf.size, 100000);

    for (i = 0; i < buf.str.len && buf.str.data[i] == '0' + i % 10; i++) {
        /* void */
    }

    check_int(i, 100000);
}


TEST(a_failure_lasts_until_a_reset)
{
    ngx_atp_buf_t  buf;

    ngx_atp_buf_init(&buf, pool, 4);

    ngx_atp_buf_add(&buf, S("abc"));
    ngx_atp_buf_add(&buf, S("de"));
    ngx_atp_buf_add(&buf, S("f"));

    check_int(buf.failed, NGX_ATP_BUF_TOO_LARGE);
    check_str(&buf.str, "abc");

    ngx_atp_buf_reset(&buf);
    ngx_atp_buf_add(&buf, S("wxyz"));

    check_int(buf.failed, 0);
    check_str(&buf.str, "wxyz");
}


TEST(a_huge_length_does_not_wrap_around)
{
    ngx_atp_buf_t  buf;

    ngx_atp_buf_init(&buf, pool, 16);

    check(ngx_atp_buf_extend(&buf, 0) != NULL);
    check(ngx_atp_buf_extend(&buf, 2) != NULL);
    check(ngx_atp_buf_extend(&buf, (size_t) -1) == NULL);
}


TEST(a_reset_gives_back_only_a_large_block)
{
    ngx_atp_buf_t  buf;

    ngx_atp_buf_init(&buf, pool, 1 << 20);

    ngx_atp_buf_extend(&buf, 1000);
    ngx_atp_buf_reset(&buf);
    check_int(buf.size, 1000);

    ngx_atp_buf_extend(&buf, 1 << 20);
    ngx_atp_buf_reset(&buf);
    check_int(buf.size, 0);
}


TEST(keeps_what_it_had_when_memory_runs_out)
{
    ngx_atp_buf_t  buf;

    ngx_atp_buf_init(&buf, pool, 1 << 20);
    ngx_atp_buf_add(&buf, S("kept"));

    ngx_atp_host_fail_allocation(1);

    check(ngx_atp_buf_extend(&buf, 1000) == NULL);
    check_int(buf.failed, NGX_ATP_BUF_NO_MEMORY);
    check_str(&buf.str, "kept");
}
