
/*
 * The handlers of the directives at the http{} level, and what they offer
 * each other.
 */


#ifndef _NGX_ATP_CONF_DIRECTIVES_H_INCLUDED_
#define _NGX_ATP_CONF_DIRECTIVES_H_INCLUDED_


#include "conf/ngx_atp_conf.h"


char *ngx_atp_conf_redis(ngx_conf_t *cf, ngx_command_t *cmd, void *conf);
char *ngx_atp_conf_archive(ngx_conf_t *cf, ngx_command_t *cmd, void *conf);
char *ngx_atp_conf_otel(ngx_conf_t *cf, ngx_command_t *cmd, void *conf);
char *ngx_atp_conf_credentials(ngx_conf_t *cf, ngx_command_t *cmd, void *conf);
char *ngx_atp_conf_model(ngx_conf_t *cf, ngx_command_t *cmd, void *conf);
char *ngx_atp_conf_mcp(ngx_conf_t *cf, ngx_command_t *cmd, void *conf);
char *ngx_atp_conf_package_pool(ngx_conf_t *cf, ngx_command_t *cmd, void *conf);
char *ngx_atp_conf_agent(ngx_conf_t *cf, ngx_command_t *cmd, void *conf);
char *ngx_atp_conf_skill(ngx_conf_t *cf, ngx_command_t *cmd, void *conf);
char *ngx_atp_conf_client_tool(ngx_conf_t *cf, ngx_command_t *cmd, void *conf);
char *ngx_atp_conf_slots(ngx_conf_t *cf, ngx_command_t *cmd, void *conf);
char *ngx_atp_conf_secret_file(ngx_conf_t *cf, ngx_command_t *cmd, void *conf);
char *ngx_atp_conf_turn_log(ngx_conf_t *cf, ngx_command_t *cmd, void *conf);
char *ngx_atp_conf_audit_log(ngx_conf_t *cf, ngx_command_t *cmd, void *conf);

/* makes the endpoint's part of a block's tables */
void ngx_atp_conf_endpoint_table(ngx_atp_conf_table_t *table,
    ngx_atp_endpoint_t *endpoint);

/* applies the defaults and checks it, once every upstream{} is known */
char *ngx_atp_conf_endpoint_finish(ngx_conf_t *cf,
    ngx_atp_endpoint_t *endpoint);

/* "oauth" in atp_mcp; its checks, after the endpoint's; and the callback */
char *ngx_atp_conf_oauth(ngx_conf_t *cf, ngx_command_t *cmd, void *conf);
char *ngx_atp_conf_oauth_finish(ngx_conf_t *cf, ngx_atp_source_t *source);
char *ngx_atp_conf_oauth_callback(ngx_conf_t *cf, ngx_command_t *cmd,
    void *conf);

/* a directive that sets a pointer to the atp_model that it names */
char *ngx_atp_conf_model_slot(ngx_conf_t *cf, ngx_command_t *cmd, void *conf);

/* the directive "credentials" of an endpoint */
char *ngx_atp_conf_credentials_slot(ngx_conf_t *cf, ngx_command_t *cmd,
    void *conf);

/* a variable of the environment, trimmed; empty if it is not set */
char *ngx_atp_conf_getenv(ngx_conf_t *cf, ngx_str_t *name, ngx_str_t *value);

/* the same, but an empty one is an error */
char *ngx_atp_conf_require_env(ngx_conf_t *cf, ngx_str_t *name,
    ngx_str_t *value);

/* a model without a price that these agents' teams can call, or NULL */
ngx_atp_model_conf_t *ngx_atp_conf_unpriced_model(ngx_conf_t *cf,
    ngx_array_t *leads);

ngx_int_t ngx_atp_conf_stats(ngx_conf_t *cf, ngx_atp_main_conf_t *amcf);


#endif /* _NGX_ATP_CONF_DIRECTIVES_H_INCLUDED_ */
