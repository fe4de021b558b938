
/*
 * Teams that users define.  For each turn, the definitions are made into agents
 * like those of the configuration.  They can use only the "stock": the models,
 * tools and skills of the agents that the user is offered at that moment.
 * Everything belongs to the offer's pool.
 */


#ifndef _NGX_ATP_USER_TEAM_H_INCLUDED_
#define _NGX_ATP_USER_TEAM_H_INCLUDED_


#include "store/ngx_atp_definitions.h"
#include "team/ngx_atp_offer.h"


/* "tools_enabled" names a source as "source:NAME" */
#define NGX_ATP_SOURCE_PREFIX  "source:"


/* the lists are of pointers, for ngx_atp_main_conf_find() */
typedef struct {
    ngx_atp_offer_t   offer;
    ngx_array_t      *agents;
    ngx_array_t      *models;
    ngx_array_t       builtins;
    ngx_array_t       sources;
    ngx_array_t       client_tools;
    ngx_array_t       skills;
} ngx_atp_stock_t;


/* the caller has set "offer" */
ngx_int_t ngx_atp_stock_fill(ngx_atp_stock_t *stock);

/* these return NULL for what is not offered; a NULL name is the default */
ngx_atp_model_conf_t *ngx_atp_stock_model(ngx_atp_stock_t *stock,
    const ngx_str_t *name);
ngx_atp_agent_conf_t *ngx_atp_stock_agent(ngx_atp_stock_t *stock,
    const ngx_str_t *id);
ngx_atp_source_t *ngx_atp_stock_source(ngx_atp_stock_t *stock,
    const ngx_str_t *prefixed);

/*
 * Makes the team's orchestrator from the reply of
 * ngx_atp_definitions_of_team().  Members and tools that are not offered are
 * left out.  NGX_DECLINED: the orchestrator itself is not offered.
 */
ngx_int_t ngx_atp_user_team_lead(ngx_atp_offer_t *offer, ngx_atp_op_t *op,
    ngx_atp_agent_conf_t *lead);


#endif /* _NGX_ATP_USER_TEAM_H_INCLUDED_ */
