
/*
 * Reaching nginx's own modules, which decide with us who a caller is.
 *
 * They are found by name, since an nginx may be built without any of them.
 * These functions are for the time while the configuration is read.
 */


#ifndef _NGX_ATP_NGINX_MODULE_H_INCLUDED_
#define _NGX_ATP_NGINX_MODULE_H_INCLUDED_


#include <ngx_config.h>
#include <ngx_core.h>
#include <ngx_http.h>


/* NULL if this nginx lacks it */
ngx_module_t *ngx_atp_nginx_module(ngx_conf_t *cf, const char *name);

/*
 * Where that module keeps a directive's value for the location or server that
 * is being merged, or NULL.  For a directive that states no offset, this is
 * the start of the module's configuration.
 */
void *ngx_atp_nginx_value(ngx_conf_t *cf, const char *module,
    const char *directive);

/* the place of the module's handler among those of the phase, or NULL */
ngx_http_handler_pt *ngx_atp_nginx_handler(ngx_conf_t *cf, ngx_module_t *module,
    ngx_http_phases phase);

ngx_int_t ngx_atp_phase_add(ngx_conf_t *cf, ngx_http_phases phase,
    ngx_http_handler_pt handler);


#endif /* _NGX_ATP_NGINX_MODULE_H_INCLUDED_ */
