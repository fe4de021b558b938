
#include "ngx_atp_test.h"


#define NGX_ATP_TEST_MAX        512
#define NGX_ATP_TEST_MAX_SHOWN  4096


typedef struct {
    const char       *name;
    ngx_atp_test_pt   run;
} ngx_atp_test_t;


static ngx_atp_test_t  ngx_atp_tests[NGX_ATP_TEST_MAX];
static int             ngx_atp_test_count;
static ngx_uint_t      ngx_atp_test_checks;
static ngx_uint_t      ngx_atp_test_failures;


int
main(void)
{
    int          i, failed;
    ngx_pool_t  *pool;

    setvbuf(stdout, NULL, _IOLBF, 0);
    printf("1..%d\n", ngx_atp_test_count);

    failed = 0;

    for (i = 0; i < ngx_atp_test_count; i++) {
        ngx_atp_test_checks = 0;
        ngx_atp_test_failures = 0;

        pool = ngx_atp_host_pool();
        ngx_atp_tests[i].run(pool);
        ngx_atp_host_fail_allocation(0);
        ngx_destroy_pool(pool);

        check(ngx_atp_test_checks > 0);

        failed += (ngx_atp_test_failures != 0);

        printf("%sok %d - %s\n", ngx_atp_test_failures ? "not " : "", i + 1,
               ngx_atp_tests[i].name);
    }

    return failed || ngx_atp_test_count == 0;
}


void
ngx_atp_test_register(const char *name, ngx_atp_test_pt run)
{
    if (ngx_atp_test_count == NGX_ATP_TEST_MAX) {
        printf("Bail out! more than %d tests in a file\n", NGX_ATP_TEST_MAX);
        exit(1);
    }

    ngx_atp_tests[ngx_atp_test_count].name = name;
    ngx_atp_tests[ngx_atp_test_count].run = run;
    ngx_atp_test_count++;
}


void
ngx_atp_test_starve(ngx_atp_test_job_pt job, void *data)
{
    ngx_int_t    rc;
    ngx_uint_t   n;
    ngx_flag_t   starved;
    ngx_pool_t  *pool;

    for (n = 1, starved = 1; starved; n++) {
        pool = ngx_atp_host_pool();

        ngx_atp_host_fail_allocation(n);
        rc = job(pool, data);
        starved = ngx_atp_host_has_failed();
        ngx_atp_host_fail_allocation(0);

        ngx_destroy_pool(pool);

        if (!check(rc == NGX_OK || (starved && rc == NGX_ERROR))) {
            fprintf(stderr, "#   %ld with allocation %lu set to fail\n",
                    (long) rc, (unsigned long) n);
        }
    }

    /* a job that allocates nothing shows nothing */

    check(n > 2);
}


ngx_flag_t
ngx_atp_test_check(const char *file, int line, const char *what,
    ngx_flag_t passed)
{
    ngx_atp_test_checks++;

    if (!passed) {
        ngx_atp_test_failures++;
        fprintf(stderr, "# %s:%d: %s\n", file, line, what);
    }

    return passed;
}


ngx_flag_t
ngx_atp_test_check_int(const char *file, int line, const char *what,
    int64_t got, int64_t expected)
{
    if (ngx_atp_test_check(file, line, what, got == expected)) {
        return 1;
    }

    fprintf(stderr, "#        got: %lld\n#   expected: %lld\n",
            (long long) got, (long long) expected);

    return 0;
}


ngx_flag_t
ngx_atp_test_check_str(const char *file, int line, const char *what,
    const ngx_str_t *got, const char *expected, ngx_flag_t whole)
{
    ngx_flag_t  passed;

    static const ngx_str_t  none = ngx_string("(null)");

    passed = whole ? ngx_atp_text_is(got, expected)
                   : got && got->len
                     && memmem(got->data, got->len, expected, strlen(expected));

    if (ngx_atp_test_check(file, line, what, passed)) {
        return 1;
    }

    got = got ? got : &none;

    fprintf(stderr, "#        got: %.*s\n#   expected: %s\n",
            (int) ngx_min(got->len, NGX_ATP_TEST_MAX_SHOWN), got->data,
            expected);

    return 0;
}


ngx_str_t *
ngx_atp_test_str(ngx_pool_t *pool, const char *text)
{
    ngx_str_t   *copy;
    ngx_uint_t   paused;

    paused = ngx_atp_host_pause_failure();

    copy = ngx_palloc(pool, sizeof(ngx_str_t));
    copy->len = strlen(text);
    copy->data = ngx_pnalloc(pool, copy->len);
    ngx_memcpy(copy->data, text, copy->len);

    ngx_atp_host_resume_failure(paused);

    return copy;
}


ngx_atp_json_t *
ngx_atp_test_json(ngx_pool_t *pool, const char *text)
{
    size_t           i;
    ngx_str_t       *source;
    ngx_uint_t       paused;
    ngx_atp_json_t  *value;

    source = str(text);

    for (i = 0; i < source->len; i++) {
        if (source->data[i] == '\'') {
            source->data[i] = '"';
        }
    }

    paused = ngx_atp_host_pause_failure();
    value = ngx_atp_json_parse(pool, source, NGX_ATP_JSON_STRICT, NULL);
    ngx_atp_host_resume_failure(paused);

    if (value == NULL) {
        printf("Bail out! not JSON: %s\n", text);
        exit(1);
    }

    return value;
}
