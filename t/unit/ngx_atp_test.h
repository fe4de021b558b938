
/*
 * Unit tests.  A file holds only tests; they run in order and print TAP:
 *
 *     TEST(a_name_that_states_the_behaviour)
 *     {
 *         check_int(ngx_atp_json_integer(json("{'a':1}"), "a", 0), 1);
 *     }
 *
 * Each test has a "pool" of its own.  A check that fails is reported and the
 * test goes on.  A test that checks nothing fails.
 */


#ifndef _NGX_ATP_TEST_H_INCLUDED_
#define _NGX_ATP_TEST_H_INCLUDED_


#include "ngx_atp_host.h"
#include "codec/json/ngx_atp_json.h"


#define TEST(name)                                                            \
    static void name(ngx_pool_t *pool);                                       \
                                                                              \
    __attribute__((constructor)) static void                                  \
    name##_register(void)                                                     \
    {                                                                         \
        ngx_atp_test_register(#name, name);                                   \
    }                                                                         \
                                                                              \
    static void name(ngx_pool_t *pool)


/* each check is true if it passed */

#define check(condition)                                                      \
    ngx_atp_test_check(__FILE__, __LINE__, #condition, (condition) ? 1 : 0)

#define check_int(got, expected)                                              \
    ngx_atp_test_check_int(__FILE__, __LINE__, #got, (int64_t) (got),         \
                           (int64_t) (expected))

/* "got" is an ngx_str_t *, and "expected" a C string, or a part of "got" */

#define check_str(got, expected)                                              \
    ngx_atp_test_check_str(__FILE__, __LINE__, #got, got, expected, 1)

#define check_has(got, expected)                                              \
    ngx_atp_test_check_str(__FILE__, __LINE__, #got, got, expected, 0)


/* an ngx_str_t * for a literal, which may hold NUL */
#define S(literal)    (&(ngx_str_t) ngx_string(literal))

/* a copy of a C string, as an ngx_str_t * that no NUL follows */
#define str(text)     ngx_atp_test_str(pool, text)

/* the tree of valid JSON in which ' stands for " */
#define json(text)    ngx_atp_test_json(pool, text)

#define count(array)  (sizeof(array) / sizeof((array)[0]))


typedef void (*ngx_atp_test_pt)(ngx_pool_t *pool);

/* checks its result and returns NGX_OK, or returns NGX_ERROR for no memory */
typedef ngx_int_t (*ngx_atp_test_job_pt)(ngx_pool_t *pool, void *data);


/*
 * Runs the job again and again, in a new pool, with its first allocation
 * failing, then its second, until one run has had all that it asked for.
 * str() and json() never fail, and do not count.
 */
void ngx_atp_test_starve(ngx_atp_test_job_pt job, void *data);


void ngx_atp_test_register(const char *name, ngx_atp_test_pt run);
ngx_flag_t ngx_atp_test_check(const char *file, int line, const char *what,
    ngx_flag_t passed);
ngx_flag_t ngx_atp_test_check_int(const char *file, int line, const char *what,
    int64_t got, int64_t expected);
ngx_flag_t ngx_atp_test_check_str(const char *file, int line, const char *what,
    const ngx_str_t *got, const char *expected, ngx_flag_t whole);
ngx_str_t *ngx_atp_test_str(ngx_pool_t *pool, const char *text);
ngx_atp_json_t *ngx_atp_test_json(ngx_pool_t *pool, const char *text);


#endif /* _NGX_ATP_TEST_H_INCLUDED_ */
