
#include <ngx_config.h>
#include <ngx_core.h>

#include "net/redis/ngx_atp_redis_link.h"


#define NGX_ATP_REDIS_LOG_LINES   32           /* different ones in a period */
#define NGX_ATP_REDIS_LOG_PERIOD  10


typedef struct {
    uint32_t  hash;
    time_t    expires;
} ngx_atp_redis_line_t;


static ngx_flag_t ngx_atp_redis_log_is_new(uint32_t hash);


static ngx_atp_redis_line_t  ngx_atp_redis_lines[NGX_ATP_REDIS_LOG_LINES];


void ngx_cdecl
ngx_atp_redis_log(ngx_uint_t level, const ngx_atp_redis_address_t *address,
    const char *fmt, ...)
{
    u_char   *p, *last, text[NGX_MAX_ERROR_STR];
    va_list   args;

    p = text;
    last = text + sizeof(text);

    if (address && address->port) {
        p = ngx_slprintf(p, last, "at %s:%d ", address->host,
                         (int) address->port);

    } else if (address) {
        p = ngx_slprintf(p, last, "at unix:%s ", address->host);
    }

    va_start(args, fmt);
    p = ngx_vslprintf(p, last, fmt, args);
    va_end(args);

    if (ngx_atp_redis_log_is_new(ngx_crc32_long(text, p - text))) {
        ngx_log_error(level, ngx_cycle->log, 0, "atp: Redis %*s",
                      (size_t) (p - text), text);
    }
}


static ngx_flag_t
ngx_atp_redis_log_is_new(uint32_t hash)
{
    ngx_uint_t             i;
    ngx_atp_redis_line_t  *line, *vacant;

    vacant = NULL;

    for (i = 0; i < NGX_ATP_REDIS_LOG_LINES; i++) {
        line = &ngx_atp_redis_lines[i];

        if (line->expires <= ngx_time()) {
            vacant = line;

        } else if (line->hash == hash) {
            return 0;
        }
    }

    if (vacant == NULL) {
        return 0;
    }

    vacant->hash = hash;
    vacant->expires = ngx_time() + NGX_ATP_REDIS_LOG_PERIOD;

    return 1;
}
