
#include <ngx_config.h>
#include <ngx_core.h>

#include "codec/ngx_atp_decimal.h"
#include "net/redis/ngx_atp_redis_link.h"


/* hiredis's formatter would allocate, and copy each argument once more */

u_char *
ngx_atp_redis_write_bulk(u_char *p, const ngx_str_t *value)
{
    *p++ = '$';
    p = ngx_atp_decimal(p, value->len);
    *p++ = CR;
    *p++ = LF;

    if (value->len) {
        p = ngx_cpymem(p, value->data, value->len);
    }

    *p++ = CR;
    *p++ = LF;

    return p;
}


redisReply *
ngx_atp_redis_element(redisReply *array, size_t n, int type)
{
    if (array == NULL
        || array->type != REDIS_REPLY_ARRAY
        || n >= array->elements
        || array->element[n]->type != type)
    {
        return NULL;
    }

    return array->element[n];
}


ngx_flag_t
ngx_atp_redis_is_text(redisReply *reply, const char *text)
{
    return reply && reply->str && ngx_strcmp(reply->str, text) == 0;
}


ngx_flag_t
ngx_atp_redis_is_error(redisReply *reply, const char *code)
{
    size_t  len;

    if (reply->type != REDIS_REPLY_ERROR) {
        return 0;
    }

    len = ngx_strlen(code);

    return ngx_strncmp(reply->str, code, len) == 0 && reply->str[len] == ' ';
}


redisReply *
ngx_atp_redis_field(redisReply *array, const char *name)
{
    size_t       i;
    redisReply  *key;

    for (i = 0; /* void */ ; i += 2) {
        key = ngx_atp_redis_element(array, i, REDIS_REPLY_STRING);

        if (key == NULL) {
            return NULL;
        }

        if (ngx_atp_redis_is_text(key, name)) {
            return ngx_atp_redis_element(array, i + 1, REDIS_REPLY_STRING);
        }
    }
}
