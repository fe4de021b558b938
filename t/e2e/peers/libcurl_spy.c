
/*
 * A library to preload, which counts two things of libcurl's: the send buffers
 * that it holds, and the multi handles that were made.  The file $ATP_SPY has
 * them as two longs.
 */


#define _GNU_SOURCE

#include <curl/curl.h>
#include <dlfcn.h>
#include <fcntl.h>
#include <malloc.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>


#define SEND_BUFFER  16384


typedef CURLM *(*multi_init_pt)(void);


typedef struct {
    long  send_buffers;
    long  multi_handles;
} counts_t;


static void start(void) __attribute__((constructor));
static void *count_block(void *block, long change);
static void *spy_malloc(size_t size);
static void *spy_calloc(size_t count, size_t size);
static void *spy_realloc(void *block, size_t size);
static void spy_free(void *block);


static counts_t  *counts;


static void
start(void)
{
    int  fd;

    fd = open(getenv("ATP_SPY"), O_RDWR);

    counts = mmap(NULL, sizeof(counts_t), PROT_READ|PROT_WRITE, MAP_SHARED, fd,
                  0);
    close(fd);
}


CURLcode
curl_global_init(long flags)
{
    return curl_global_init_mem(flags, spy_malloc, spy_free, spy_realloc,
                                strdup, spy_calloc);
}


CURLM *
curl_multi_init(void)
{
    counts->multi_handles++;

    return ((multi_init_pt) dlsym(RTLD_NEXT, "curl_multi_init"))();
}


/* an allocator may round a size up by a word or two */

static void *
count_block(void *block, long change)
{
    if (block && malloc_usable_size(block) - SEND_BUFFER < 32) {
        counts->send_buffers += change;
    }

    return block;
}


static void *
spy_malloc(size_t size)
{
    return count_block(malloc(size), 1);
}


static void *
spy_calloc(size_t count, size_t size)
{
    return count_block(calloc(count, size), 1);
}


static void *
spy_realloc(void *block, size_t size)
{
    return count_block(realloc(count_block(block, -1), size), 1);
}


static void
spy_free(void *block)
{
    free(count_block(block, -1));
}
