
#include "api/access/ngx_atp_nginx_module.h"


static ngx_array_t *ngx_atp_phase_handlers(ngx_conf_t *cf,
    ngx_http_phases phase);


ngx_module_t *
ngx_atp_nginx_module(ngx_conf_t *cf, const char *name)
{
    ngx_module_t  **module;

    for (module = cf->cycle->modules; *module; module++) {
        if (ngx_strcmp((*module)->name, name) == 0) {
            return *module;
        }
    }

    return NULL;
}


void *
ngx_atp_nginx_value(ngx_conf_t *cf, const char *module, const char *directive)
{
    void           **confs;
    ngx_module_t    *found;
    ngx_command_t   *cmd;

    found = ngx_atp_nginx_module(cf, module);
    if (found == NULL) {
        return NULL;
    }

    for (cmd = found->commands; cmd->name.len; cmd++) {

        if (ngx_strcmp(cmd->name.data, directive) == 0) {
            confs = *(void ***) ((char *) cf->ctx + cmd->conf);

            return (char *) confs[found->ctx_index] + cmd->offset;
        }
    }

    return NULL;
}


/*
 * The handlers are private functions.  The module is asked to add its handler
 * a second time, which shows which one it is, and that copy is taken off.
 */

ngx_http_handler_pt *
ngx_atp_nginx_handler(ngx_conf_t *cf, ngx_module_t *module,
    ngx_http_phases phase)
{
    ngx_uint_t            i, count;
    ngx_array_t          *handlers;
    ngx_http_module_t    *ctx;
    ngx_http_handler_pt  *h;

    handlers = ngx_atp_phase_handlers(cf, phase);
    count = handlers->nelts;
    ctx = module->ctx;

    if (ctx->postconfiguration(cf) != NGX_OK) {
        return NULL;
    }

    if (handlers->nelts == count + 1) {
        handlers->nelts = count;
        h = handlers->elts;

        for (i = 0; i < count; i++) {
            if (h[i] == h[count]) {
                return &h[i];
            }
        }
    }

    ngx_log_error(NGX_LOG_EMERG, cf->log, 0,
                  "atp: the handler of %s was not found", module->name);

    return NULL;
}


ngx_int_t
ngx_atp_phase_add(ngx_conf_t *cf, ngx_http_phases phase,
    ngx_http_handler_pt handler)
{
    ngx_http_handler_pt  *h;

    h = ngx_array_push(ngx_atp_phase_handlers(cf, phase));
    if (h == NULL) {
        return NGX_ERROR;
    }

    *h = handler;

    return NGX_OK;
}


static ngx_array_t *
ngx_atp_phase_handlers(ngx_conf_t *cf, ngx_http_phases phase)
{
    ngx_http_core_main_conf_t  *cmcf;

    cmcf = ngx_http_conf_get_module_main_conf(cf, ngx_http_core_module);

    return &cmcf->phases[phase].handlers;
}
