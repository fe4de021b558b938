
/*
 * The module as nginx sees it: its directives and its hooks.
 */


#include "api/access/ngx_atp_locations.h"
#include "api/access/ngx_atp_password.h"
#include "api/access/ngx_atp_rate_limit.h"
#include "api/access/ngx_atp_removed_keys.h"
#include "api/access/ngx_atp_variables.h"
#include "api/ngx_atp_dispatch.h"
#include "codec/time/ngx_atp_time.h"
#include "conf/ngx_atp_conf_directives.h"
#include "conf/ngx_atp_conf_location.h"
#include "conf/ngx_atp_conf_value.h"
#include "net/credentials/ngx_atp_watched_file.h"
#include "worker/ngx_atp_worker.h"


#define NGX_ATP_ANY_CONF                                                      \
    (NGX_HTTP_MAIN_CONF|NGX_HTTP_SRV_CONF|NGX_HTTP_LOC_CONF)


static void *ngx_atp_create_main_conf(ngx_conf_t *cf);
static char *ngx_atp_init_main_conf(ngx_conf_t *cf, void *conf);
static char *ngx_atp_set_worker_memory(ngx_conf_t *cf, ngx_command_t *cmd,
    void *conf);
static ngx_int_t ngx_atp_postconfiguration(ngx_conf_t *cf);
static ngx_int_t ngx_atp_init_module(ngx_cycle_t *cycle);
static ngx_int_t ngx_atp_init_process(ngx_cycle_t *cycle);
static void ngx_atp_exit_process(ngx_cycle_t *cycle);


static ngx_command_t  ngx_atp_commands[] = {

    { ngx_string("atp_redis"),
      NGX_HTTP_MAIN_CONF|NGX_CONF_BLOCK|NGX_CONF_NOARGS,
      ngx_atp_conf_redis,
      NGX_HTTP_MAIN_CONF_OFFSET,
      0,
      NULL },

    { ngx_string("atp_archive"),
      NGX_HTTP_MAIN_CONF|NGX_CONF_BLOCK|NGX_CONF_NOARGS,
      ngx_atp_conf_archive,
      NGX_HTTP_MAIN_CONF_OFFSET,
      0,
      NULL },

    { ngx_string("atp_credentials"),
      NGX_HTTP_MAIN_CONF|NGX_CONF_BLOCK|NGX_CONF_TAKE1,
      ngx_atp_conf_credentials,
      NGX_HTTP_MAIN_CONF_OFFSET,
      0,
      NULL },

    { ngx_string("atp_model"),
      NGX_HTTP_MAIN_CONF|NGX_CONF_BLOCK|NGX_CONF_TAKE1,
      ngx_atp_conf_model,
      NGX_HTTP_MAIN_CONF_OFFSET,
      0,
      NULL },

    { ngx_string("atp_mcp"),
      NGX_HTTP_MAIN_CONF|NGX_CONF_BLOCK|NGX_CONF_TAKE1,
      ngx_atp_conf_mcp,
      NGX_HTTP_MAIN_CONF_OFFSET,
      0,
      NULL },

    { ngx_string("atp_package_pool"),
      NGX_HTTP_MAIN_CONF|NGX_CONF_BLOCK|NGX_CONF_TAKE1,
      ngx_atp_conf_package_pool,
      NGX_HTTP_MAIN_CONF_OFFSET,
      0,
      NULL },

    { ngx_string("atp_agent"),
      NGX_HTTP_MAIN_CONF|NGX_CONF_BLOCK|NGX_CONF_TAKE1,
      ngx_atp_conf_agent,
      NGX_HTTP_MAIN_CONF_OFFSET,
      0,
      NULL },

    { ngx_string("atp_skill"),
      NGX_HTTP_MAIN_CONF|NGX_CONF_TAKE23,
      ngx_atp_conf_skill,
      NGX_HTTP_MAIN_CONF_OFFSET,
      0,
      NULL },

    { ngx_string("atp_client_tool"),
      NGX_HTTP_MAIN_CONF|NGX_CONF_TAKE2,
      ngx_atp_conf_client_tool,
      NGX_HTTP_MAIN_CONF_OFFSET,
      0,
      NULL },

    { ngx_string("atp_secret_file"),
      NGX_HTTP_MAIN_CONF|NGX_CONF_TAKE1,
      ngx_atp_conf_secret_file,
      NGX_HTTP_MAIN_CONF_OFFSET,
      0,
      NULL },

    { ngx_string("atp_turn_log"),
      NGX_HTTP_MAIN_CONF|NGX_CONF_TAKE1,
      ngx_atp_conf_turn_log,
      NGX_HTTP_MAIN_CONF_OFFSET,
      0,
      NULL },

    { ngx_string("atp_audit_log"),
      NGX_HTTP_MAIN_CONF|NGX_CONF_TAKE12,
      ngx_atp_conf_audit_log,
      NGX_HTTP_MAIN_CONF_OFFSET,
      0,
      NULL },

    { ngx_string("atp_otel"),
      NGX_HTTP_MAIN_CONF|NGX_CONF_BLOCK|NGX_CONF_NOARGS,
      ngx_atp_conf_otel,
      NGX_HTTP_MAIN_CONF_OFFSET,
      0,
      NULL },

    { ngx_string("atp_slots"),
      NGX_HTTP_MAIN_CONF|NGX_CONF_TAKE1234,
      ngx_atp_conf_slots,
      NGX_HTTP_MAIN_CONF_OFFSET,
      offsetof(ngx_atp_main_conf_t, slots),
      NULL },

    { ngx_string("atp_flush_interval"),
      NGX_HTTP_MAIN_CONF|NGX_CONF_TAKE1,
      ngx_atp_conf_time_slot,
      NGX_HTTP_MAIN_CONF_OFFSET,
      offsetof(ngx_atp_main_conf_t, flush_interval),
      NGX_ATP_CONF_ZERO },

    { ngx_string("atp_lease_time"),
      NGX_HTTP_MAIN_CONF|NGX_CONF_TAKE1,
      ngx_atp_conf_time_slot,
      NGX_HTTP_MAIN_CONF_OFFSET,
      offsetof(ngx_atp_main_conf_t, lease_time),
      NULL },

    { ngx_string("atp_drain_time"),
      NGX_HTTP_MAIN_CONF|NGX_CONF_TAKE1,
      ngx_atp_conf_time_slot,
      NGX_HTTP_MAIN_CONF_OFFSET,
      offsetof(ngx_atp_main_conf_t, drain_time),
      NGX_ATP_CONF_ZERO },

    { ngx_string("atp_turn_time"),
      NGX_HTTP_MAIN_CONF|NGX_CONF_TAKE1,
      ngx_atp_conf_time_slot,
      NGX_HTTP_MAIN_CONF_OFFSET,
      offsetof(ngx_atp_main_conf_t, turn_time),
      NULL },

    { ngx_string("atp_worker_memory"),
      NGX_HTTP_MAIN_CONF|NGX_CONF_TAKE1,
      ngx_atp_set_worker_memory,
      NGX_HTTP_MAIN_CONF_OFFSET,
      0,
      NULL },

    { ngx_string("atp"),
      NGX_HTTP_LOC_CONF|NGX_CONF_1MORE,
      ngx_atp_conf_serve,
      NGX_HTTP_LOC_CONF_OFFSET,
      NGX_ATP_SERVE_API,
      NULL },

    { ngx_string("atp_admin"),
      NGX_HTTP_LOC_CONF|NGX_CONF_1MORE,
      ngx_atp_conf_serve,
      NGX_HTTP_LOC_CONF_OFFSET,
      NGX_ATP_SERVE_ADMIN,
      NULL },

    { ngx_string("atp_oauth_callback"),
      NGX_HTTP_LOC_CONF|NGX_CONF_TAKE1,
      ngx_atp_conf_oauth_callback,
      NGX_HTTP_LOC_CONF_OFFSET,
      NGX_ATP_SERVE_OAUTH_CALLBACK,
      NULL },

    { ngx_string("atp_jwks"),
      NGX_HTTP_LOC_CONF|NGX_CONF_NOARGS,
      ngx_atp_conf_serve,
      NGX_HTTP_LOC_CONF_OFFSET,
      NGX_ATP_SERVE_JWKS,
      NULL },

    { ngx_string("atp_metrics"),
      NGX_HTTP_LOC_CONF|NGX_CONF_NOARGS,
      ngx_atp_conf_serve,
      NGX_HTTP_LOC_CONF_OFFSET,
      NGX_ATP_SERVE_METRICS,
      NULL },

    { ngx_string("atp_status"),
      NGX_HTTP_LOC_CONF|NGX_CONF_NOARGS,
      ngx_atp_conf_serve,
      NGX_HTTP_LOC_CONF_OFFSET,
      NGX_ATP_SERVE_STATUS,
      NULL },

    { ngx_string("atp_user"),
      NGX_ATP_ANY_CONF|NGX_CONF_TAKE1,
      ngx_http_set_complex_value_slot,
      NGX_HTTP_LOC_CONF_OFFSET,
      offsetof(ngx_atp_location_t, user),
      NULL },

    { ngx_string("atp_groups"),
      NGX_ATP_ANY_CONF|NGX_CONF_TAKE1,
      ngx_http_set_complex_value_slot,
      NGX_HTTP_LOC_CONF_OFFSET,
      offsetof(ngx_atp_location_t, groups),
      NULL },

    { ngx_string("atp_user_token"),
      NGX_ATP_ANY_CONF|NGX_CONF_TAKE1,
      ngx_http_set_complex_value_slot,
      NGX_HTTP_LOC_CONF_OFFSET,
      offsetof(ngx_atp_location_t, user_token),
      NULL },

    { ngx_string("atp_realm"),
      NGX_ATP_ANY_CONF|NGX_CONF_TAKE1,
      ngx_atp_conf_name_slot,
      NGX_HTTP_LOC_CONF_OFFSET,
      offsetof(ngx_atp_location_t, realm),
      NULL },

    { ngx_string("atp_ping_interval"),
      NGX_ATP_ANY_CONF|NGX_CONF_TAKE1,
      ngx_atp_conf_time_slot,
      NGX_HTTP_LOC_CONF_OFFSET,
      offsetof(ngx_atp_location_t, ping_interval),
      NULL },

    { ngx_string("atp_stream_time"),
      NGX_ATP_ANY_CONF|NGX_CONF_TAKE1,
      ngx_atp_conf_time_slot,
      NGX_HTTP_LOC_CONF_OFFSET,
      offsetof(ngx_atp_location_t, stream_time),
      NULL },

    { ngx_string("atp_wait_time"),
      NGX_ATP_ANY_CONF|NGX_CONF_TAKE1,
      ngx_atp_conf_time_slot,
      NGX_HTTP_LOC_CONF_OFFSET,
      offsetof(ngx_atp_location_t, wait_time),
      NULL },

    { ngx_string("atp_key_file"),
      NGX_ATP_ANY_CONF|NGX_CONF_TAKE1,
      ngx_atp_conf_key_file,
      NGX_HTTP_LOC_CONF_OFFSET,
      0,
      NULL },

    { ngx_string("atp_origins"),
      NGX_ATP_ANY_CONF|NGX_CONF_1MORE,
      ngx_atp_conf_origins,
      NGX_HTTP_LOC_CONF_OFFSET,
      0,
      NULL },

    { ngx_string("atp_allow"),
      NGX_ATP_ANY_CONF|NGX_CONF_2MORE,
      ngx_atp_conf_allow,
      NGX_HTTP_LOC_CONF_OFFSET,
      0,
      NULL },

    { ngx_string("atp_budget"),
      NGX_ATP_ANY_CONF|NGX_CONF_2MORE,
      ngx_atp_conf_budget,
      NGX_HTTP_LOC_CONF_OFFSET,
      0,
      NULL },

    { ngx_string("atp_scenario"),
      NGX_ATP_ANY_CONF|NGX_CONF_TAKE23,
      ngx_atp_conf_scenario,
      NGX_HTTP_LOC_CONF_OFFSET,
      0,
      NULL },

    { ngx_string("atp_rules"),
      NGX_ATP_ANY_CONF|NGX_CONF_TAKE12,
      ngx_atp_conf_rules,
      NGX_HTTP_LOC_CONF_OFFSET,
      0,
      NULL },

    { ngx_string("atp_chat_ttl"),
      NGX_ATP_ANY_CONF|NGX_CONF_TAKE1,
      ngx_atp_conf_chat_ttl,
      NGX_HTTP_LOC_CONF_OFFSET,
      0,
      NULL },

    { ngx_string("atp_user_storage"),
      NGX_ATP_ANY_CONF|NGX_CONF_TAKE1,
      ngx_atp_conf_user_storage,
      NGX_HTTP_LOC_CONF_OFFSET,
      0,
      NULL },

      ngx_null_command
};


static ngx_http_module_t  ngx_atp_module_ctx = {
    ngx_atp_variables_add,                 /* preconfiguration */
    ngx_atp_postconfiguration,             /* postconfiguration */

    ngx_atp_create_main_conf,              /* create main configuration */
    ngx_atp_init_main_conf,                /* init main configuration */

    NULL,                                  /* create server configuration */
    NULL,                                  /* merge server configuration */

    ngx_atp_create_loc_conf,               /* create location configuration */
    ngx_atp_merge_loc_conf                 /* merge location configuration */
};


ngx_module_t  ngx_http_atp_module = {
    NGX_MODULE_V1,
    &ngx_atp_module_ctx,                   /* module context */
    ngx_atp_commands,                      /* module directives */
    NGX_HTTP_MODULE,                       /* module type */
    NULL,                                  /* init master */
    ngx_atp_init_module,                   /* init module */
    ngx_atp_init_process,                  /* init process */
    NULL,                                  /* init thread */
    NULL,                                  /* exit thread */
    ngx_atp_exit_process,                  /* exit process */
    NULL,                                  /* exit master */
    NGX_MODULE_V1_PADDING
};


static void *
ngx_atp_create_main_conf(ngx_conf_t *cf)
{
    size_t                size;
    ngx_atp_conf_ctx_t   *ctx;
    ngx_atp_main_conf_t  *amcf;

    ctx = ngx_pcalloc(cf->pool, sizeof(ngx_atp_conf_ctx_t));
    if (ctx == NULL) {
        return NULL;
    }

    amcf = &ctx->main;
    size = sizeof(void *);

    if (ngx_atp_conf_init_stages(cf, ctx) != NGX_CONF_OK
        || ngx_array_init(&ctx->locations, cf->pool, 4, size) != NGX_OK
        || ngx_array_init(&ctx->watched_files, cf->pool, 4, size) != NGX_OK
        || ngx_array_init(&amcf->credentials, cf->pool, 1, size) != NGX_OK
        || ngx_array_init(&amcf->models, cf->pool, 4, size) != NGX_OK
        || ngx_array_init(&amcf->sources, cf->pool, 4, size) != NGX_OK
        || ngx_array_init(&amcf->agents, cf->pool, 4, size) != NGX_OK
        || ngx_array_init(&amcf->skills, cf->pool, 4, size) != NGX_OK
        || ngx_array_init(&amcf->client_tools, cf->pool, 4, size) != NGX_OK)
    {
        return NULL;
    }

    amcf->slots.total = NGX_CONF_UNSET;
    amcf->slots.queue = NGX_CONF_UNSET;
    amcf->flush_interval = NGX_CONF_UNSET_MSEC;
    amcf->lease_time = NGX_CONF_UNSET_MSEC;
    amcf->drain_time = NGX_CONF_UNSET_MSEC;
    amcf->turn_time = NGX_CONF_UNSET_MSEC;
    amcf->worker_memory = NGX_CONF_UNSET_SIZE;

    return ctx;
}


static char *
ngx_atp_init_main_conf(ngx_conf_t *cf, void *conf)
{
    ngx_atp_main_conf_t  *amcf = conf;

    ngx_conf_init_value(amcf->slots.total, 0);
    ngx_conf_init_msec_value(amcf->flush_interval, 40);
    ngx_conf_init_msec_value(amcf->lease_time, 10000);
    ngx_conf_init_msec_value(amcf->drain_time, 120000);
    ngx_conf_init_msec_value(amcf->turn_time, 1800000);
    ngx_conf_init_size_value(amcf->worker_memory, 256 * 1024 * 1024);

    return ngx_atp_conf_run_stages(cf, conf);
}


/* nginx's own parser of sizes does not know "g" */

static char *
ngx_atp_set_worker_memory(ngx_conf_t *cf, ngx_command_t *cmd, void *conf)
{
    off_t                 size;
    ngx_str_t            *value;
    ngx_atp_main_conf_t  *amcf = conf;

    if (amcf->worker_memory != NGX_CONF_UNSET_SIZE) {
        return "is duplicate";
    }

    value = ngx_atp_conf_arg(cf, 1);
    size = ngx_parse_offset(value);

    if (size < 1024 * 1024) {
        return ngx_atp_conf_invalid(cf, value, "a size of at least 1m");
    }

    /* the account multiplies it */

    amcf->worker_memory = ngx_min(size, NGX_MAX_SIZE_T_VALUE / 8);

    return NGX_CONF_OK;
}


static ngx_int_t
ngx_atp_postconfiguration(ngx_conf_t *cf)
{
    if (ngx_atp_conf_stats(cf, ngx_atp_conf_main(cf)) != NGX_OK
        || ngx_atp_conf_name_locations(cf) != NGX_OK)
    {
        return NGX_ERROR;
    }

    /* unused, the module puts nothing in a request's way */

    if (!ngx_atp_conf_ctx(cf)->serving) {
        return NGX_OK;
    }

    if (ngx_atp_password_init(cf) != NGX_OK
        || ngx_atp_rate_limit_init(cf) != NGX_OK
        || ngx_atp_removed_keys_add_zone(cf) != NGX_OK)
    {
        return NGX_ERROR;
    }

    return ngx_atp_dispatch_init(cf);
}


/* nginx has accepted the configuration, and has not freed the old one yet */

static ngx_int_t
ngx_atp_init_module(ngx_cycle_t *cycle)
{
    ngx_array_t         *old_locations;
    ngx_module_t       **module;
    ngx_atp_conf_ctx_t  *ctx;

    ctx = ngx_http_cycle_get_module_main_conf(cycle, ngx_http_atp_module);

    if (ctx) {
        ngx_atp_file_reader_start(cycle, &ctx->watched_files);
    }

    old_locations = ngx_atp_locations;
    ngx_atp_locations = ctx ? &ctx->locations : NULL;

    if (old_locations == NULL) {
        return NGX_OK;
    }

    /* musl keeps a module's variables while a configuration leaves it out */

    for (module = cycle->old_cycle->modules; *module; module++) {
        if (*module == &ngx_http_atp_module) {
            ngx_atp_removed_keys_record(old_locations);
        }
    }

    return NGX_OK;
}


static ngx_int_t
ngx_atp_init_process(ngx_cycle_t *cycle)
{
    ngx_atp_main_conf_t  *amcf;

    /* the cache manager and the cache loader come here too */

    if (ngx_process != NGX_PROCESS_WORKER && ngx_process != NGX_PROCESS_SINGLE)
    {
        return NGX_OK;
    }

    amcf = ngx_http_cycle_get_module_main_conf(cycle, ngx_http_atp_module);

    if (amcf == NULL || amcf->redis == NULL) {
        return NGX_OK;
    }

    ngx_atp_main_conf = amcf;
    ngx_atp_locations_loaded = ngx_atp_now();

    return ngx_atp_worker_init(cycle);
}


static void
ngx_atp_exit_process(ngx_cycle_t *cycle)
{
    if (ngx_atp_main_conf) {
        ngx_atp_worker_exit(cycle);
    }
}
