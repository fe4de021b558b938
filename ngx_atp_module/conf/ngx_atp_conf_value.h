
/*
 * Parsers of directives' arguments.  Unlike nginx's own, they quote a bad
 * value and say what was expected.
 */


#ifndef _NGX_ATP_CONF_VALUE_H_INCLUDED_
#define _NGX_ATP_CONF_VALUE_H_INCLUDED_


#include "conf/ngx_atp_conf.h"


/* as a command's "post": the number or the time may be 0 */
#define NGX_ATP_CONF_ZERO  ((void *) 1)


/* NAME=VALUE; a list ends with a zeroed one */

typedef struct {
    const char  *name;
    ngx_str_t   *value;   /* its data stays NULL if the parameter is absent */
} ngx_atp_conf_param_t;


/* reads the arguments from "first" on */
char *ngx_atp_conf_params(ngx_conf_t *cf, ngx_uint_t first,
    ngx_atp_conf_param_t *params);

char *ngx_atp_conf_name(ngx_conf_t *cf, const ngx_str_t *name);
char *ngx_atp_conf_header_name(ngx_conf_t *cf, const ngx_str_t *name);
char *ngx_atp_conf_text(ngx_conf_t *cf, const ngx_str_t *text);

/* these leave the result alone if the value's data is NULL */

char *ngx_atp_conf_number(ngx_conf_t *cf, const ngx_str_t *value,
    ngx_int_t min, ngx_int_t *n);
char *ngx_atp_conf_time(ngx_conf_t *cf, ngx_str_t *value, ngx_msec_t min,
    ngx_msec_t *msec);
char *ngx_atp_conf_dollars(ngx_conf_t *cf, const ngx_str_t *value,
    int64_t *millionths);

/* appends the items of a comma-separated list */
char *ngx_atp_conf_list(ngx_conf_t *cf, const ngx_str_t *value,
    ngx_array_t **list);

/* the same for each argument from "first" on */
char *ngx_atp_conf_lists(ngx_conf_t *cf, ngx_uint_t first, ngx_array_t **list);

/* an optional "groups=", as the last argument */
char *ngx_atp_conf_groups(ngx_conf_t *cf, ngx_uint_t first,
    ngx_array_t **groups);

/* a JSON object; "origin" is what a message calls the text */
ngx_atp_json_t *ngx_atp_conf_json(ngx_conf_t *cf, const ngx_str_t *text,
    const ngx_str_t *origin);

char *ngx_atp_conf_text_slot(ngx_conf_t *cf, ngx_command_t *cmd, void *conf);
char *ngx_atp_conf_name_slot(ngx_conf_t *cf, ngx_command_t *cmd, void *conf);
char *ngx_atp_conf_number_slot(ngx_conf_t *cf, ngx_command_t *cmd, void *conf);
char *ngx_atp_conf_time_slot(ngx_conf_t *cf, ngx_command_t *cmd, void *conf);
char *ngx_atp_conf_list_slot(ngx_conf_t *cf, ngx_command_t *cmd, void *conf);

/* a directive without arguments that turns a flag on */
char *ngx_atp_conf_switch_slot(ngx_conf_t *cf, ngx_command_t *cmd, void *conf);


#endif /* _NGX_ATP_CONF_VALUE_H_INCLUDED_ */
