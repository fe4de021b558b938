
/*
 * What the http{} level of the configuration says about turns.
 *
 * All of it belongs to the configuration's pool.  A list is NULL where its
 * directive is absent; "groups" are of ngx_str_t, and NULL admits everyone.
 */


#ifndef _NGX_ATP_MAIN_CONF_H_INCLUDED_
#define _NGX_ATP_MAIN_CONF_H_INCLUDED_


#include "codec/ngx_atp_id.h"
#include "codec/ngx_atp_keyring.h"
#include "model/ngx_atp_model.h"
#include "net/otlp/ngx_atp_otlp.h"
#include "net/redis/ngx_atp_redis.h"
#include "store/archive/ngx_atp_object.h"
#include "tool/ngx_atp_source.h"


#define NGX_ATP_DEFAULT_MAX_STEPS  30


typedef struct ngx_atp_model_conf_s  ngx_atp_model_conf_t;

struct ngx_atp_model_conf_s {
    ngx_str_t                 name;
    ngx_atp_endpoint_t        endpoint;
    ngx_atp_dialect_t         dialect;
    ngx_int_t                 context_window;   /* 0: not set */

    /* millionths of a dollar for a million tokens */
    ngx_flag_t                priced;
    int64_t                   input_price;
    int64_t                   cached_price;
    int64_t                   cache_write_price;
    int64_t                   output_price;

    /* the latest request of this worker that was refused for a budget's cap */
    int64_t                   refused_cap;      /* 0: none */
    int64_t                   refused_input;

    ngx_int_t                 retry_tries;
    ngx_array_t              *retry_delays;     /* of ngx_msec_t; never empty */
    ngx_atp_model_conf_t     *fallback;

    ngx_atp_model_stats_t    *stats;
};


typedef struct {
    ngx_str_t                 name;
    ngx_str_t                 description;
    ngx_str_t                 content;
    ngx_array_t              *groups;
} ngx_atp_skill_conf_t;


typedef struct {
    ngx_str_t                 name;
    ngx_str_t                 description;
    ngx_atp_json_t           *parameters;
    ngx_int_t                 timeout_seconds;
} ngx_atp_client_tool_conf_t;


typedef struct {
    ngx_str_t                 name;
    ngx_atp_id_t              id;
    ngx_atp_id_t              team_id;          /* of the team that it leads */
    ngx_str_t                 description;
    ngx_str_t                 prompt;
    ngx_atp_model_conf_t     *model;
    ngx_atp_model_conf_t     *title_model;
    ngx_atp_json_t           *result_schema;
    ngx_int_t                 max_steps;
    ngx_array_t              *groups;

    ngx_array_t              *builtins;         /* of ngx_str_t */

    /* of pointers */
    ngx_array_t              *delegates;
    ngx_array_t              *sources;
    ngx_array_t              *client_tools;
    ngx_array_t              *skills;

    ngx_flag_t                own_skills;       /* it has the user's too */
    ngx_atp_json_t           *permissions;      /* if a user defined it */
} ngx_atp_agent_conf_t;


/* 0 is no limit */

typedef struct {
    ngx_int_t                 total;
    ngx_int_t                 per_user;
    ngx_int_t                 queue;            /* NGX_CONF_UNSET: no limit */
    ngx_msec_t                timeout;
} ngx_atp_slots_conf_t;


typedef struct {
    ngx_atp_redis_conf_t     *redis;            /* NULL: the module is unused */
    ngx_atp_archive_conf_t   *archive;          /* or NULL */
    ngx_atp_otlp_conf_t      *otel;             /* or NULL */

    /* of pointers to structures that begin with their name */
    ngx_array_t               credentials;
    ngx_array_t               models;
    ngx_array_t               sources;
    ngx_array_t               agents;
    ngx_array_t               skills;
    ngx_array_t               client_tools;

    ngx_atp_slots_conf_t      slots;
    ngx_msec_t                flush_interval;
    ngx_msec_t                lease_time;
    ngx_msec_t                drain_time;
    ngx_msec_t                turn_time;
    size_t                    worker_memory;
    time_t                    shortest_ttl;     /* of any location, or 0 */

    ngx_atp_keyring_t        *keyring;          /* or NULL */
    ngx_str_t                 oauth_callback;   /* its URL; or empty */
    ngx_open_file_t          *turn_log;         /* or NULL */
    ngx_open_file_t          *audit_log;        /* or NULL */
    ngx_flag_t                audit_arguments;  /* not only their hash */
    ngx_shm_zone_t           *stats;
} ngx_atp_main_conf_t;


/* the worker's settings; set when it starts */
extern ngx_atp_main_conf_t  *ngx_atp_main_conf;


/* looks a name up in one of the six lists above */
void *ngx_atp_main_conf_find(const ngx_array_t *list, const ngx_str_t *name);

/* whether an agent's "tools" may name this */
ngx_flag_t ngx_atp_builtin_exists(const ngx_str_t *name);

/* whether the name is kept from client tools, by ATP or by us */
ngx_flag_t ngx_atp_builtin_reserved(const ngx_str_t *name);


#endif /* _NGX_ATP_MAIN_CONF_H_INCLUDED_ */
