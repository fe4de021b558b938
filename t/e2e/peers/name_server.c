
/*
 * A getaddrinfo() to preload, which never asks a real name server.
 *
 * The file $ATP_NAMES/NAME holds a delay in milliseconds, and then the
 * name's addresses.  Each lookup is noted in $ATP_NAMES/lookups.
 */


#define _GNU_SOURCE

#include <dlfcn.h>
#include <limits.h>
#include <netdb.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>


typedef int (*lookup_pt)(const char *name, const char *service,
    const struct addrinfo *hints, struct addrinfo **found);


static void start(void) __attribute__((constructor));
static FILE *open_record(const char *name, const char *mode);


static char       directory[PATH_MAX / 2];
static lookup_pt  real_lookup;


int
getaddrinfo(const char *name, const char *service, const struct addrinfo *hints,
    struct addrinfo **found)
{
    char              word[64];
    FILE             *file;
    struct addrinfo   numeric, **last;

    numeric = hints ? *hints : (struct addrinfo) { 0 };
    numeric.ai_flags = AI_NUMERICHOST;

    if (real_lookup(name, service, &numeric, found) == 0) {
        return 0;
    }

    file = open_record("lookups", "a");
    (void) fprintf(file, "%s\n", name);
    (void) fclose(file);

    file = open_record(name, "r");
    if (file == NULL) {
        return EAI_NONAME;
    }

    if (fscanf(file, "%63s", word) == 1) {
        (void) usleep(1000 * strtoul(word, NULL, 10));
    }

    *found = NULL;
    last = found;

    while (fscanf(file, "%63s", word) == 1
           && real_lookup(word, service, &numeric, last) == 0)
    {
        while (*last) {
            last = &(*last)->ai_next;
        }
    }

    (void) fclose(file);

    return *found ? 0 : EAI_NONAME;
}


/* early, because nginx clears the environment of its workers */

static void
start(void)
{
    (void) snprintf(directory, sizeof(directory), "%s", getenv("ATP_NAMES"));
    real_lookup = (lookup_pt) dlsym(RTLD_NEXT, "getaddrinfo");
}


static FILE *
open_record(const char *name, const char *mode)
{
    char  path[PATH_MAX];

    (void) snprintf(path, sizeof(path), "%s/%s", directory, name);

    return fopen(path, mode);
}
