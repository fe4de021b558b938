
/*
 * The directives of a location, which may also stand above it.
 */


#ifndef _NGX_ATP_CONF_LOCATION_H_INCLUDED_
#define _NGX_ATP_CONF_LOCATION_H_INCLUDED_


#include "conf/ngx_atp_conf.h"


/* a budget or a scenario, whose name must be unique among all levels */

typedef struct {
    ngx_str_t                  name;
    ngx_command_t             *cmd;
    ngx_conf_file_t           *place;
    ngx_flag_t                 needs_prices;
} ngx_atp_mention_t;


typedef struct ngx_atp_loc_conf_s  ngx_atp_loc_conf_t;

struct ngx_atp_loc_conf_s {
    ngx_atp_location_t         location;

    ngx_command_t             *served_by;     /* "atp", "atp_admin", ... */
    ngx_conf_file_t           *place;         /* of that directive */
    ngx_array_t               *mentions;      /* of ngx_atp_mention_t */

    ngx_array_t               *error_pages;   /* as nginx merged them */
    ngx_http_core_loc_conf_t  *core;          /* set by the merge */
    ngx_http_core_srv_conf_t  *server;
    ngx_atp_loc_conf_t        *outer;         /* whose "atp" it inherits */
};


void *ngx_atp_create_loc_conf(ngx_conf_t *cf);
char *ngx_atp_merge_loc_conf(ngx_conf_t *cf, void *parent, void *child);

/* the first follows each merge; the second, the last of them */
ngx_int_t ngx_atp_conf_enlist_location(ngx_conf_t *cf, ngx_atp_loc_conf_t *prev,
    ngx_atp_loc_conf_t *conf);
ngx_int_t ngx_atp_conf_name_locations(ngx_conf_t *cf);

/* the command's "offset" is an ngx_atp_serve_e */
char *ngx_atp_conf_serve(ngx_conf_t *cf, ngx_command_t *cmd, void *conf);

char *ngx_atp_conf_key_file(ngx_conf_t *cf, ngx_command_t *cmd, void *conf);
char *ngx_atp_conf_origins(ngx_conf_t *cf, ngx_command_t *cmd, void *conf);
char *ngx_atp_conf_allow(ngx_conf_t *cf, ngx_command_t *cmd, void *conf);
char *ngx_atp_conf_budget(ngx_conf_t *cf, ngx_command_t *cmd, void *conf);
char *ngx_atp_conf_scenario(ngx_conf_t *cf, ngx_command_t *cmd, void *conf);
char *ngx_atp_conf_rules(ngx_conf_t *cf, ngx_command_t *cmd, void *conf);
char *ngx_atp_conf_chat_ttl(ngx_conf_t *cf, ngx_command_t *cmd, void *conf);
char *ngx_atp_conf_user_storage(ngx_conf_t *cf, ngx_command_t *cmd, void *conf);


#endif /* _NGX_ATP_CONF_LOCATION_H_INCLUDED_ */
