
/*
 * What the configuration says about one location, after merging.
 *
 * All of it belongs to the configuration's pool.  A list is NULL where its
 * directive is absent; "groups" are of ngx_str_t, and NULL admits everyone.
 */


#ifndef _NGX_ATP_LOCATION_H_INCLUDED_
#define _NGX_ATP_LOCATION_H_INCLUDED_


#include <ngx_config.h>
#include <ngx_core.h>
#include <ngx_http.h>

#include "team/ngx_atp_main_conf.h"


typedef struct ngx_atp_keys_s  ngx_atp_keys_t;


typedef struct {
    ngx_str_t                  name;
    ngx_http_complex_value_t  *key;
    ngx_http_complex_value_t  *tokens;        /* or NULL */
    ngx_http_complex_value_t  *cost;          /* or NULL; in dollars */
    ngx_array_t               *groups;
} ngx_atp_budget_conf_t;


/* a scenario, or rules, which have no name */

typedef struct {
    ngx_str_t                  name;
    ngx_str_t                  text;
    ngx_array_t               *groups;
} ngx_atp_passage_t;


typedef enum {
    NGX_ATP_SERVE_NOTHING = 0,
    NGX_ATP_SERVE_API,
    NGX_ATP_SERVE_ADMIN,
    NGX_ATP_SERVE_OAUTH_CALLBACK,
    NGX_ATP_SERVE_JWKS,
    NGX_ATP_SERVE_METRICS,
    NGX_ATP_SERVE_STATUS
} ngx_atp_serve_e;


typedef struct {
    ngx_atp_serve_e            serve;
    ngx_str_t                  name;          /* "SERVER/PATH/", for "atp" */
    ngx_str_t                  prefix;        /* without its last slash */
    ngx_array_t               *leads;         /* of ngx_atp_agent_conf_t * */
    ngx_array_t               *admin_groups;

    ngx_atp_keys_t            *keys;
    ngx_http_complex_value_t  *user;
    ngx_http_complex_value_t  *groups;
    ngx_http_complex_value_t  *user_token;
    ngx_str_t                  realm;
    ngx_array_t               *origins;       /* of ngx_str_t */

    /* equal for two locations that are sure to let the same callers in */
    ngx_uint_t                 audience;

    /* an OAuth callback that checks "user" as the API of its realm does */
    ngx_flag_t                 recognises;

    ngx_array_t               *allow_send;
    ngx_array_t               *allow_define;  /* NULL: key holders */

    /* those of the outer levels come first */
    ngx_array_t               *budgets;       /* of ngx_atp_budget_conf_t */
    ngx_array_t               *scenarios;     /* of ngx_atp_passage_t */
    ngx_array_t               *rules;         /* of ngx_atp_passage_t */

    ngx_msec_t                 ping_interval;
    ngx_msec_t                 stream_time;
    ngx_msec_t                 wait_time;
    time_t                     chat_ttl;      /* 0: off */
    off_t                      user_storage;
} ngx_atp_location_t;


/* the others serve one public document, whatever the URI */

#define ngx_atp_location_has_users(location)                                  \
    ((location)->serve == NGX_ATP_SERVE_API                                   \
     || (location)->serve == NGX_ATP_SERVE_ADMIN)


/* its main configuration begins with an ngx_atp_main_conf_t */
extern ngx_module_t  ngx_http_atp_module;


#endif /* _NGX_ATP_LOCATION_H_INCLUDED_ */
