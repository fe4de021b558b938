
/*
 * Reading the environment, which nginx clears before it starts a worker.
 */


#include "conf/ngx_atp_conf_directives.h"
#include "conf/ngx_atp_conf_file.h"


static char *ngx_atp_conf_find_env(ngx_conf_t *cf, ngx_str_t *name,
    u_char **value);


char *
ngx_atp_conf_require_env(ngx_conf_t *cf, ngx_str_t *name, ngx_str_t *value)
{
    if (ngx_atp_conf_getenv(cf, name, value) != NGX_CONF_OK) {
        return NGX_CONF_ERROR;
    }

    /* "nginx -s reload" parses this too, but only the master needs the key */

    if (value->len == 0 && ngx_process != NGX_PROCESS_SIGNALLER) {
        return ngx_atp_conf_error(cf, "the environment variable \"%V\" is "
                                  "empty or not set", name);
    }

    return NGX_CONF_OK;
}


char *
ngx_atp_conf_getenv(ngx_conf_t *cf, ngx_str_t *name, ngx_str_t *value)
{
    ngx_str_t  found;

    if (ngx_atp_conf_find_env(cf, name, &found.data) != NGX_CONF_OK) {
        return NGX_CONF_ERROR;
    }

    if (found.data == NULL) {
        found.data = (u_char *) "";
    }

    found.len = ngx_strlen(found.data);

    ngx_atp_text_trim(&found);

    return ngx_atp_text_copy(cf->pool, value, &found) == NGX_OK
           ? NGX_CONF_OK : NGX_CONF_ERROR;
}


static char *
ngx_atp_conf_find_env(ngx_conf_t *cf, ngx_str_t *name, u_char **value)
{
    ngx_str_t        *var;
    ngx_uint_t        i;
    ngx_core_conf_t  *ccf;

    ccf = (ngx_core_conf_t *) ngx_get_conf(cf->cycle->conf_ctx,
                                           ngx_core_module);

    *value = (u_char *) getenv((char *) name->data);

    var = ccf->env.elts;

    for (i = 0; i < ccf->env.nelts; i++) {

        if (ngx_atp_text_equal(&var[i], name)) {

            /* "env NAME=VALUE" is stored whole, with the length of NAME */

            if (var[i].data[name->len] == '=') {
                *value = var[i].data + name->len + 1;
            }

            return NGX_CONF_OK;
        }
    }

    /*
     * This adds "env NAME".  Without it, nginx would drop the variable in a
     * binary upgrade, and with "master_process off".
     */

    var = ngx_array_push(&ccf->env);
    if (var == NULL) {
        return NGX_CONF_ERROR;
    }

    *var = *name;

    return NGX_CONF_OK;
}
