
/*
 * Linked into a copy of the module with "ld --wrap", this fails one of the
 * module's own allocations.  The file that ATP_COUNTDOWN names holds an int,
 * which the test sets: the allocation that takes it to 0 is the one to fail.
 */


#include <fcntl.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>


/* on the platforms that Debian has, a size is passed as a pointer is */

#define STARVE(name)                                                          \
    void *__real_##name(void *a, void *b, void *c);                           \
                                                                              \
    void *                                                                    \
    __wrap_##name(void *a, void *b, void *c)                                  \
    {                                                                         \
        return must_fail() ? NULL : __real_##name(a, b, c);                   \
    }


static volatile int  *countdown;


__attribute__((constructor))
static void
map_countdown(void)
{
    int  fd;

    fd = open(getenv("ATP_COUNTDOWN"), O_RDWR);

    countdown = mmap(NULL, sizeof(int), PROT_READ|PROT_WRITE, MAP_SHARED, fd,
                     0);
    close(fd);
}


static int
must_fail(void)
{
    return *countdown > 0 && --*countdown == 0;
}


STARVE(malloc)
STARVE(calloc)
STARVE(realloc)
STARVE(ngx_alloc)
STARVE(ngx_calloc)
STARVE(ngx_create_pool)
STARVE(ngx_palloc)
STARVE(ngx_pnalloc)
STARVE(ngx_pcalloc)
STARVE(ngx_pstrdup)
STARVE(ngx_pool_cleanup_add)
STARVE(ngx_array_create)
STARVE(ngx_array_push)
STARVE(ngx_array_push_n)
STARVE(ngx_list_push)
STARVE(ngx_create_temp_buf)
STARVE(ngx_alloc_chain_link)
STARVE(curl_easy_init)
STARVE(curl_slist_append)
