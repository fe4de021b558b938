
/*
 * atp_redis.
 */


#include "conf/ngx_atp_conf_directives.h"
#include "conf/ngx_atp_conf_file.h"
#include "conf/ngx_atp_conf_value.h"


#define NGX_ATP_REDIS_PORT     6379
#define NGX_ATP_SENTINEL_PORT  26379


static char *ngx_atp_conf_redis_server(ngx_conf_t *cf, ngx_command_t *cmd,
    void *conf);
static char *ngx_atp_conf_redis_prefix(ngx_conf_t *cf, ngx_command_t *cmd,
    void *conf);
static char *ngx_atp_conf_redis_finish(ngx_conf_t *cf, ngx_command_t *cmd,
    void *conf);
static char *ngx_atp_conf_redis_conflict(ngx_atp_redis_conf_t *redis);


static ngx_command_t  ngx_atp_redis_commands[] = {

    /* its default port depends on "sentinel", which may come later */

    { ngx_string("server"),
      NGX_CONF_TAKE1|NGX_ATP_CONF_NAMES,
      ngx_atp_conf_redis_server,
      0,
      0,
      NULL },

    { ngx_string("sentinel"),
      NGX_CONF_TAKE1,
      ngx_conf_set_str_slot,
      0,
      offsetof(ngx_atp_redis_conf_t, sentinel),
      NULL },

    { ngx_string("cluster"),
      NGX_CONF_NOARGS,
      ngx_atp_conf_switch_slot,
      0,
      offsetof(ngx_atp_redis_conf_t, cluster),
      NULL },

    { ngx_string("replicas"),
      NGX_CONF_TAKE1,
      ngx_atp_conf_number_slot,
      0,
      offsetof(ngx_atp_redis_conf_t, replicas),
      NGX_ATP_CONF_ZERO },

    { ngx_string("user"),
      NGX_CONF_TAKE1,
      ngx_conf_set_str_slot,
      0,
      offsetof(ngx_atp_redis_conf_t, user),
      NULL },

    { ngx_string("password_file"),
      NGX_CONF_TAKE1,
      ngx_atp_conf_secret_slot,
      0,
      offsetof(ngx_atp_redis_conf_t, password),
      NULL },

    { ngx_string("prefix"),
      NGX_CONF_TAKE1,
      ngx_atp_conf_redis_prefix,
      0,
      offsetof(ngx_atp_redis_conf_t, prefix),
      NULL },

    { ngx_string("timeout"),
      NGX_CONF_TAKE1,
      ngx_atp_conf_time_slot,
      0,
      offsetof(ngx_atp_redis_conf_t, timeout),
      NULL },

    { ngx_string("volatile"),
      NGX_CONF_NOARGS,
      ngx_atp_conf_switch_slot,
      0,
      offsetof(ngx_atp_redis_conf_t, may_forget),
      NULL },

    { ngx_string("managed"),
      NGX_CONF_NOARGS,
      ngx_atp_conf_switch_slot,
      0,
      offsetof(ngx_atp_redis_conf_t, managed),
      NULL },

    { ngx_string("ssl"),
      NGX_CONF_TAKE1,
      ngx_conf_set_flag_slot,
      0,
      offsetof(ngx_atp_redis_conf_t, ssl),
      NULL },

    { ngx_string("ssl_verify"),
      NGX_CONF_TAKE1,
      ngx_conf_set_flag_slot,
      0,
      offsetof(ngx_atp_redis_conf_t, ssl_verify),
      NULL },

    { ngx_string("ssl_name"),
      NGX_CONF_TAKE1,
      ngx_conf_set_str_slot,
      0,
      offsetof(ngx_atp_redis_conf_t, ssl_name),
      NULL },

    { ngx_string("ssl_trusted_certificate"),
      NGX_CONF_TAKE1,
      ngx_atp_conf_path_slot,
      0,
      offsetof(ngx_atp_redis_conf_t, ssl_trusted_certificate),
      NULL },

    { ngx_string("ssl_certificate"),
      NGX_CONF_TAKE1,
      ngx_atp_conf_path_slot,
      0,
      offsetof(ngx_atp_redis_conf_t, ssl_certificate),
      NULL },

    { ngx_string("ssl_certificate_key"),
      NGX_CONF_TAKE1,
      ngx_atp_conf_path_slot,
      0,
      offsetof(ngx_atp_redis_conf_t, ssl_certificate_key),
      NULL },

      ngx_null_command
};


char *
ngx_atp_conf_redis(ngx_conf_t *cf, ngx_command_t *cmd, void *conf)
{
    ngx_atp_main_conf_t  *amcf = conf;

    ngx_atp_redis_conf_t  *redis;
    ngx_atp_conf_table_t   tables[2] = { { ngx_atp_redis_commands, NULL } };

    if (amcf->redis) {
        return "is duplicate";
    }

    redis = ngx_pcalloc(cf->pool, sizeof(ngx_atp_redis_conf_t));
    if (redis == NULL) {
        return NGX_CONF_ERROR;
    }

    redis->replicas = NGX_CONF_UNSET;
    redis->timeout = NGX_CONF_UNSET_MSEC;
    redis->ssl = NGX_CONF_UNSET;
    redis->ssl_verify = NGX_CONF_UNSET;

    amcf->redis = redis;
    tables[0].conf = redis;

    return ngx_atp_conf_block(cf, tables, ngx_atp_conf_redis_finish, cmd);
}


static char *
ngx_atp_conf_redis_server(ngx_conf_t *cf, ngx_command_t *cmd, void *conf)
{
    ngx_atp_redis_conf_t  *redis = conf;

    ngx_url_t  *u;

    u = ngx_atp_conf_push(cf, &redis->servers, sizeof(ngx_url_t));
    if (u == NULL) {
        return NGX_CONF_ERROR;
    }

    u->url = *ngx_atp_conf_arg(cf, 1);
    u->default_port = redis->sentinel.len ? NGX_ATP_SENTINEL_PORT
                                          : NGX_ATP_REDIS_PORT;

    /* such a URL may hold a password, so it is not quoted */

    if (ngx_strstr(u->url.data, "://")) {
        return "takes HOST:PORT or unix:PATH, not a URL";
    }

    if (ngx_parse_url(cf->pool, u) != NGX_OK) {
        return u->err ? ngx_atp_conf_error(cf, "%s in Redis server \"%V\"",
                                           u->err, &u->url)
                      : NGX_CONF_ERROR;
    }

    return NGX_CONF_OK;
}


static char *
ngx_atp_conf_redis_prefix(ngx_conf_t *cf, ngx_command_t *cmd, void *conf)
{
    ngx_str_t  *prefix;

    prefix = ngx_atp_conf_arg(cf, 1);

    /* a brace would change the hash tag of every key */

    if (strpbrk((char *) prefix->data, "{}")) {
        return ngx_atp_conf_invalid(cf, prefix, "without braces");
    }

    return ngx_atp_conf_text_slot(cf, cmd, conf);
}


static char *
ngx_atp_conf_redis_finish(ngx_conf_t *cf, ngx_command_t *cmd, void *conf)
{
    ngx_atp_redis_conf_t  *redis = conf;

    char  *rv;

    ngx_conf_init_value(redis->replicas,
                        redis->cluster || redis->sentinel.len
                        || redis->managed);
    ngx_conf_init_msec_value(redis->timeout, 5000);
    ngx_conf_init_value(redis->ssl, 0);
    ngx_conf_init_value(redis->ssl_verify, 1);

    if (redis->prefix.data == NULL) {
        ngx_str_set(&redis->prefix, "atp:");
    }

    rv = ngx_atp_conf_redis_conflict(redis);

    return (rv == NGX_CONF_OK) ? ngx_atp_redis_prepare(cf, redis) : rv;
}


static char *
ngx_atp_conf_redis_conflict(ngx_atp_redis_conf_t *redis)
{
    if (redis->servers == NULL) {
        return "has no \"server\"";
    }

    if (redis->cluster && redis->sentinel.len) {
        return "has both \"sentinel\" and \"cluster\"";
    }

    if (redis->servers->nelts > 1 && !redis->cluster && !redis->sentinel.len) {
        return "has several servers, which needs \"sentinel\" or \"cluster\"";
    }

    if (redis->managed && redis->replicas == 0) {
        return "has \"managed\", which needs \"replicas\" above 0";
    }

    if (redis->user.len && redis->password.len == 0) {
        return "has a \"user\" but no \"password_file\"";
    }

    if ((redis->ssl_certificate.len == 0)
        != (redis->ssl_certificate_key.len == 0))
    {
        return "needs both \"ssl_certificate\" and \"ssl_certificate_key\"";
    }

    /* whoever wrote these believes that the connection is encrypted */

    if (!redis->ssl
        && (redis->ssl_name.len
            || redis->ssl_trusted_certificate.len
            || redis->ssl_certificate.len))
    {
        return "has TLS settings but no \"ssl on\"";
    }

    return NGX_CONF_OK;
}
