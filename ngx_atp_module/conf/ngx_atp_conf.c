
#include "conf/ngx_atp_conf_value.h"


typedef struct {
    ngx_atp_conf_set_pt   set;
    ngx_command_t        *cmd;
    void                 *conf;
    ngx_array_t          *args;
    ngx_conf_file_t      *place;
} ngx_atp_deferred_t;


static char *ngx_atp_conf_directive(ngx_conf_t *cf, ngx_command_t *dummy,
    void *data);
static char *ngx_atp_conf_call(ngx_conf_t *cf, ngx_atp_conf_set_pt set,
    ngx_command_t *cmd, void *conf);
static ngx_flag_t ngx_atp_conf_takes(ngx_command_t *cmd, ngx_uint_t n);


char *
ngx_atp_conf_error(ngx_conf_t *cf, const char *fmt, ...)
{
    u_char   text[NGX_MAX_CONF_ERRSTR], *last;
    va_list  args;

    va_start(args, fmt);
    last = ngx_vslprintf(text, text + sizeof(text), fmt, args);
    va_end(args);

    ngx_conf_log_error(NGX_LOG_EMERG, cf, 0, "%*s", (size_t) (last - text),
                       text);

    return NGX_CONF_ERROR;
}


char *
ngx_atp_conf_invalid(ngx_conf_t *cf, const ngx_str_t *value,
    const char *expected)
{
    return ngx_atp_conf_error(cf, "invalid value \"%V\" in \"%V\" directive, "
                              "it must be %s",
                              value, ngx_atp_conf_arg(cf, 0), expected);
}


ngx_conf_file_t *
ngx_atp_conf_place(ngx_conf_t *cf)
{
    ngx_conf_file_t  *place;

    place = ngx_pcalloc(cf->pool, sizeof(ngx_conf_file_t));

    if (place) {
        place->file = cf->conf_file->file;
        place->line = cf->conf_file->line;
    }

    return place;
}


char *
ngx_atp_conf_init_stages(ngx_conf_t *cf, ngx_atp_conf_ctx_t *ctx)
{
    ngx_uint_t  stage;

    for (stage = 0; stage < NGX_ATP_STAGES; stage++) {
        if (ngx_array_init(&ctx->deferred[stage], cf->temp_pool, 8,
                           sizeof(ngx_atp_deferred_t))
            != NGX_OK)
        {
            return NGX_CONF_ERROR;
        }
    }

    return NGX_CONF_OK;
}


char *
ngx_atp_conf_defer(ngx_conf_t *cf, ngx_atp_stage_e stage,
    ngx_atp_conf_set_pt set, ngx_command_t *cmd, void *conf)
{
    ngx_atp_deferred_t  *later;

    later = ngx_array_push(&ngx_atp_conf_ctx(cf)->deferred[stage]);
    if (later == NULL) {
        return NGX_CONF_ERROR;
    }

    later->set = set;
    later->cmd = cmd;
    later->conf = conf;
    later->place = ngx_atp_conf_place(cf);
    later->args = ngx_array_create(cf->temp_pool, cf->args->nelts,
                                   sizeof(ngx_str_t));

    if (later->place == NULL || later->args == NULL) {
        return NGX_CONF_ERROR;
    }

    later->args->nelts = cf->args->nelts;

    ngx_memcpy(later->args->elts, cf->args->elts,
               cf->args->nelts * sizeof(ngx_str_t));

    return NGX_CONF_OK;
}


char *
ngx_atp_conf_run_stages(ngx_conf_t *cf, ngx_atp_conf_ctx_t *ctx)
{
    ngx_uint_t           stage, i;
    ngx_conf_t           then;
    ngx_atp_deferred_t  *later;

    for (stage = 0; stage < NGX_ATP_STAGES; stage++) {
        later = ctx->deferred[stage].elts;

        for (i = 0; i < ctx->deferred[stage].nelts; i++) {
            then = *cf;
            then.args = later[i].args;
            then.conf_file = later[i].place;

            if (ngx_atp_conf_call(&then, later[i].set, later[i].cmd,
                                  later[i].conf)
                != NGX_CONF_OK)
            {
                return NGX_CONF_ERROR;
            }
        }
    }

    return NGX_CONF_OK;
}


char *
ngx_atp_conf_block(ngx_conf_t *cf, ngx_atp_conf_table_t *tables,
    ngx_atp_conf_set_pt finish, ngx_command_t *cmd)
{
    ngx_conf_t  inner;

    if (ngx_atp_conf_defer(cf, NGX_ATP_STAGE_CHECKS, finish, cmd, tables->conf)
        != NGX_CONF_OK)
    {
        return NGX_CONF_ERROR;
    }

    inner = *cf;
    inner.handler = ngx_atp_conf_directive;
    inner.handler_conf = (void *) tables;

    return ngx_conf_parse(&inner, NULL);
}


static char *
ngx_atp_conf_directive(ngx_conf_t *cf, ngx_command_t *dummy, void *data)
{
    ngx_str_t             *name;
    ngx_command_t         *cmd;
    ngx_atp_conf_table_t  *table;

    name = ngx_atp_conf_arg(cf, 0);

    if (ngx_atp_text_is(name, "include") && cf->args->nelts == 2) {
        return ngx_conf_include(cf, dummy, data);
    }

    for (table = data; table->commands; table++) {
        for (cmd = table->commands; cmd->name.len; cmd++) {

            if (!ngx_atp_text_equal(&cmd->name, name)) {
                continue;
            }

            if (!ngx_atp_conf_takes(cmd, cf->args->nelts - 1)) {
                return ngx_atp_conf_error(cf, "invalid number of arguments "
                                          "in \"%V\" directive", name);
            }

            if (cmd->type & NGX_ATP_CONF_NAMES) {
                return ngx_atp_conf_defer(cf, NGX_ATP_STAGE_NAMES, cmd->set,
                                          cmd, table->conf);
            }

            return ngx_atp_conf_call(cf, cmd->set, cmd, table->conf);
        }
    }

    return ngx_atp_conf_error(cf, "unknown directive \"%V\"", name);
}


static char *
ngx_atp_conf_call(ngx_conf_t *cf, ngx_atp_conf_set_pt set, ngx_command_t *cmd,
    void *conf)
{
    char  *rv;

    rv = set(cf, cmd, conf);

    if (rv == NGX_CONF_OK || rv == NGX_CONF_ERROR) {
        return rv;
    }

    return ngx_atp_conf_error(cf, "\"%V\" directive %s", &cmd->name, rv);
}


static ngx_flag_t
ngx_atp_conf_takes(ngx_command_t *cmd, ngx_uint_t n)
{
    if (cmd->type & NGX_CONF_1MORE) {
        return n > 0;
    }

    /* NGX_CONF_TAKE1 and the rest are NGX_CONF_NOARGS shifted by their count */

    return n < NGX_CONF_MAX_ARGS && (cmd->type & (NGX_CONF_NOARGS << n));
}


void *
ngx_atp_conf_declare(ngx_conf_t *cf, ngx_array_t *list, size_t size)
{
    ngx_str_t  *name, *named;

    name = ngx_atp_conf_arg(cf, 1);

    if (ngx_atp_conf_name(cf, name) != NGX_CONF_OK) {
        return NULL;
    }

    named = ngx_pcalloc(cf->pool, size);
    if (named == NULL) {
        return NULL;
    }

    *named = *name;

    return ngx_atp_conf_link_one(cf, &list, named) == NGX_CONF_OK ? named
                                                                  : NULL;
}


void *
ngx_atp_conf_lookup(ngx_conf_t *cf, ngx_array_t *list, const ngx_str_t *name,
    const char *kind)
{
    void  *named;

    named = ngx_atp_main_conf_find(list, name);

    if (named == NULL) {
        ngx_atp_conf_error(cf, "unknown %s \"%V\"", kind, name);
    }

    return named;
}


char *
ngx_atp_conf_link(ngx_conf_t *cf, ngx_array_t **links, ngx_array_t *list,
    const char *kind)
{
    void        *named;
    ngx_uint_t   i;

    for (i = 1; i < cf->args->nelts; i++) {
        named = ngx_atp_conf_lookup(cf, list, ngx_atp_conf_arg(cf, i), kind);

        if (named == NULL
            || ngx_atp_conf_link_one(cf, links, named) != NGX_CONF_OK)
        {
            return NGX_CONF_ERROR;
        }
    }

    return NGX_CONF_OK;
}


char *
ngx_atp_conf_link_one(ngx_conf_t *cf, ngx_array_t **links, void *named)
{
    void  **link;

    if (ngx_atp_main_conf_find(*links, named)) {
        return ngx_atp_conf_duplicate(cf, named);
    }

    link = ngx_atp_conf_push(cf, links, sizeof(void *));
    if (link == NULL) {
        return NGX_CONF_ERROR;
    }

    *link = named;

    return NGX_CONF_OK;
}


char *
ngx_atp_conf_duplicate(ngx_conf_t *cf, const ngx_str_t *name)
{
    return ngx_atp_conf_error(cf, "duplicate name \"%V\" in \"%V\" directive",
                              name, ngx_atp_conf_arg(cf, 0));
}


char *
ngx_atp_conf_missing(ngx_conf_t *cf, const char *directive)
{
    return ngx_atp_conf_error(cf, "no \"%s\" is defined in %V \"%V\"",
                              directive, ngx_atp_conf_arg(cf, 0),
                              ngx_atp_conf_arg(cf, 1));
}


void *
ngx_atp_conf_push(ngx_conf_t *cf, ngx_array_t **array, size_t size)
{
    void  *item;

    if (*array == NULL || *array == NGX_CONF_UNSET_PTR) {
        *array = ngx_array_create(cf->pool, 4, size);
        if (*array == NULL) {
            return NULL;
        }
    }

    item = ngx_array_push(*array);

    if (item) {
        ngx_memzero(item, size);
    }

    return item;
}


char *
ngx_atp_conf_need_secret(ngx_conf_t *cf, ngx_command_t *cmd, void *conf)
{
    return ngx_atp_conf_main(cf)->keyring ? NGX_CONF_OK
                                          : "requires \"atp_secret_file\"";
}
