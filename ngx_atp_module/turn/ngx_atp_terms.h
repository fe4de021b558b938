
/*
 * A turn's terms: who asked, with what rights, for what, and of which team.
 * Admission fixes them, since the worker that runs the turn has no request.
 * This file alone reads and writes their stored form.
 *
 * What is read points into the JSON tree that it came from, and its lists
 * belong to the given pool.  There is no I/O here.
 */


#ifndef _NGX_ATP_TERMS_H_INCLUDED_
#define _NGX_ATP_TERMS_H_INCLUDED_


#include "team/ngx_atp_offer.h"


#define NGX_ATP_MAX_GRANT  (8 * 1024 * 1024)
#define NGX_ATP_MAX_TERMS  (16 * 1024 * 1024)


/* what a location allows a user */

typedef struct {
    ngx_atp_user_t           user;
    int64_t                  granted;       /* when the user last asked */
    ngx_str_t                location;      /* its name; 0.1.0 stored none */
    ngx_array_t              leads;         /* of ngx_str_t: agents' names */
    ngx_str_t                rules;

    /* [{"name","key","tokens","cost"}], as the scripts take them */
    ngx_atp_json_t          *budgets;

    int64_t                  wait_time;     /* in milliseconds */
    int64_t                  chat_ttl;      /* in seconds; 0: for ever */
    int64_t                  storage;       /* in bytes */

    /* the user has been away too long to keep groups and settings */
    ngx_flag_t               lapsed;
} ngx_atp_grant_t;


/* what a client asks for, in whichever protocol */

typedef struct {
    ngx_str_t                input;         /* as events show it */
    ngx_str_t                text;          /* as the model reads it */
    ngx_str_t                model;         /* empty: the orchestrator's own */
    ngx_str_t                timezone;      /* the user's; empty: UTC */
    ngx_flag_t               strict_model;  /* no fallback for that model */
    ngx_flag_t               stream;        /* write deltas */
    ngx_flag_t               interactive;   /* someone answers questions */
    ngx_flag_t               no_forms;      /* but only approvals */
    ngx_flag_t               retract;       /* shown text may be taken back */
    int64_t                  max_tokens;    /* in its own answers; or 0 */

    /* these are the client's own, and not trusted; each may be absent */
    ngx_str_t                system;        /* joins the orchestrator's */
    ngx_atp_json_t          *tools;         /* as "client_tools" are stored */
    ngx_atp_json_t          *history;       /* for a chat that has none */
    ngx_flag_t               adds_history;  /* or for any chat */
} ngx_atp_turn_request_t;


typedef struct {
    ngx_str_t                name;
    ngx_str_t                description;
    ngx_str_t                prompt;
    ngx_str_t                model;
    ngx_str_t                title_model;   /* or empty */
    ngx_atp_json_t          *result_schema; /* or NULL */
    ngx_atp_json_t          *permissions;   /* or NULL */
    ngx_uint_t               max_steps;
    ngx_flag_t               own_skills;    /* it has the user's skills too */
    ngx_flag_t               configured;    /* not one that the user defined */

    ngx_array_t              delegates;     /* of ngx_uint_t: in "agents" */
    ngx_array_t              builtins;      /* of ngx_str_t */
    ngx_array_t              sources;       /* of ngx_str_t */
    ngx_array_t              skills;        /* of ngx_atp_skill_terms_t */
    ngx_array_t              client_tools;  /* of ngx_atp_client_tool_conf_t */
} ngx_atp_agent_terms_t;


typedef struct {
    ngx_str_t                name;
    ngx_str_t                description;
} ngx_atp_skill_terms_t;


typedef struct {
    int64_t                  format;
    ngx_atp_grant_t          grant;
    ngx_atp_turn_request_t   request;

    ngx_atp_id_t             workspace;
    ngx_atp_id_t             team;

    /* the orchestrator comes first, and is always there */
    ngx_atp_agent_terms_t   *agents;
    ngx_uint_t               nagents;
    ngx_atp_json_t          *stored_agents;

    /* "request.tools" as ngx_atp_client_tool_conf_t, once the terms are read */
    ngx_array_t              declared_tools;

    /* as in the history; if NULL, it is made from "request.text" */
    ngx_atp_json_t          *message;
    ngx_atp_json_t          *attachments;   /* as turn.started lists them */

    /* the data of the event chat.cron.wakeup, if a schedule began the turn */
    ngx_atp_json_t          *occurrence;

    /* why that occurrence may not run; the turn does nothing but say so */
    ngx_str_t                skipped;

    /* a retry, whose message is in the history already */
    ngx_flag_t               resumes;
    ngx_str_t                traceparent;
    ngx_str_t                tracestate;

    /* the user's own token; or empty */
    ngx_str_t                sealed_token;
} ngx_atp_terms_t;


/* sets the defaults */
void ngx_atp_turn_request_init(ngx_atp_turn_request_t *request);

/* NGX_DECLINED: it names no user, and only "granted" has been read */
ngx_int_t ngx_atp_grant_read(ngx_atp_grant_t *grant,
    const ngx_atp_json_t *stored, ngx_pool_t *pool);

/* NULL on failure */
ngx_str_t *ngx_atp_grant_text(const ngx_atp_grant_t *grant, ngx_pool_t *pool);

/* terms in another format are read only far enough to end their turn */
ngx_int_t ngx_atp_terms_read(ngx_atp_terms_t *terms,
    const ngx_atp_json_t *stored, ngx_pool_t *pool);

/*
 * Sets the agents: "lead", on the model that the request names if any, and
 * those that it reaches, each with what the offer's user may use.
 * NGX_DECLINED: they take more than "max" bytes, or are nested too deeply.
 */
ngx_int_t ngx_atp_terms_set_team(ngx_atp_terms_t *terms, ngx_atp_offer_t *offer,
    ngx_atp_agent_conf_t *lead, size_t max);

/* NULL on failure */
ngx_str_t *ngx_atp_terms_text(const ngx_atp_terms_t *terms, ngx_pool_t *pool);


#endif /* _NGX_ATP_TERMS_H_INCLUDED_ */
