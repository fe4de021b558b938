
/*
 * Fuzz targets.  A file holds one, which gets a "pool" and the "input":
 *
 *     FUZZ
 *     {
 *         expect(ngx_atp_text_fit(input, 8) <= 8);
 *     }
 */


#ifndef _NGX_ATP_FUZZ_H_INCLUDED_
#define _NGX_ATP_FUZZ_H_INCLUDED_


#include "ngx_atp_host.h"


#define FUZZ                                                                  \
    static void ngx_atp_fuzz(ngx_pool_t *pool, ngx_str_t *input);             \
                                                                              \
    int                                                                       \
    LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)                  \
    {                                                                         \
        ngx_str_t    input = { size, (u_char *) data };                       \
        ngx_pool_t  *pool = ngx_atp_host_pool();                              \
                                                                              \
        ngx_atp_fuzz(pool, &input);                                           \
        ngx_destroy_pool(pool);                                               \
                                                                              \
        return 0;                                                             \
    }                                                                         \
                                                                              \
    static void ngx_atp_fuzz(ngx_pool_t *pool, ngx_str_t *input)


#define expect(condition)                                                     \
    do {                                                                      \
        if (!(condition)) {                                                   \
            fprintf(stderr, "%s:%d: %s\n", __FILE__, __LINE__, #condition);   \
            abort();                                                          \
        }                                                                     \
    } while (0)


#endif /* _NGX_ATP_FUZZ_H_INCLUDED_ */
