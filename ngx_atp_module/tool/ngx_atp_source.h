
/*
 * The configuration of a source of tools: an MCP server or a package pool.  It
 * belongs to the configuration's pool.
 */


#ifndef _NGX_ATP_SOURCE_H_INCLUDED_
#define _NGX_ATP_SOURCE_H_INCLUDED_


#include "net/http/ngx_atp_http.h"
#include "stats/ngx_atp_stats.h"
#include "tool/oauth/ngx_atp_challenge.h"
#include "tool/oauth/ngx_atp_oauth.h"


typedef struct ngx_atp_source_state_s  ngx_atp_source_state_t;


typedef struct {
    ngx_str_t                name;
    ngx_str_t                header;     /* empty in a package pool */
    ngx_str_t                prefix;
    ngx_str_t                label;      /* the name, unless set */
    ngx_array_t             *tools;      /* who receives it; NULL: all */
    ngx_flag_t               secret;     /* NGX_CONF_UNSET: its value tells */
} ngx_atp_user_setting_t;


/* the lists are of ngx_str_t, and NULL where the directive is absent */

typedef struct {
    ngx_str_t                name;
    ngx_atp_endpoint_t       endpoint;
    ngx_flag_t               package_pool;

    ngx_array_t             *tools;
    ngx_array_t             *idempotent;
    ngx_array_t             *approve;
    ngx_array_t             *groups;
    ngx_array_t             *settings;   /* of ngx_atp_user_setting_t */
    ngx_atp_oauth_t         *oauth;

    ngx_msec_t               timeout;
    ngx_msec_t               check_interval;
    ngx_int_t                max_calls;  /* 0: no limit */

    ngx_atp_source_state_t  *state;      /* what this worker has learnt */
    ngx_atp_source_stats_t  *stats;
} ngx_atp_source_t;


/* by this worker's latest check: "up", "down", or "unknown" before the first */
const char *ngx_atp_source_health(const ngx_atp_source_t *source);

/* what its latest check was refused with; empty if it was not */
const ngx_atp_challenge_t *ngx_atp_source_challenge(
    const ngx_atp_source_t *source);


#endif /* _NGX_ATP_SOURCE_H_INCLUDED_ */
