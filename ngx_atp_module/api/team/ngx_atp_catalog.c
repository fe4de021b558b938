
#include "api/team/ngx_atp_catalog.h"
#include "api/access/ngx_atp_grant.h"
#include "api/ngx_atp_request_store.h"


/* the configuration has no dates, and every node must say the same */
#define NGX_ATP_UNDATED                                                       \
    "'created_at':'1970-01-01T00:00:00Z','updated_at':'1970-01-01T00:00:00Z'"

/* prompts and skills are the operator's, and are not shown to every user */
#define NGX_ATP_WITHHELD  "'(set by the operator)'"


static void ngx_atp_catalog_write_tools(ngx_atp_buf_t *out,
    ngx_atp_stock_t *stock, ngx_atp_agent_conf_t *agent);
static void ngx_atp_catalog_write_members(ngx_atp_buf_t *out,
    ngx_atp_stock_t *stock, ngx_atp_agent_conf_t *lead);
static void ngx_atp_catalog_open_named(ngx_atp_buf_t *out, const char *prefix,
    ngx_str_t *name, ngx_str_t *description);
static void ngx_atp_catalog_open(ngx_atp_buf_t *out, ngx_atp_id_t *id,
    ngx_str_t *name, ngx_str_t *description);
static void ngx_atp_catalog_models(ngx_atp_request_t *rq);


const ngx_atp_route_t  ngx_atp_catalog_routes[] = {

    { NGX_HTTP_GET, "/models",
      NGX_ATP_ROUTE_STATELESS, ngx_atp_catalog_models, NULL },

    { 0, NULL, 0, NULL, NULL }
};


void
ngx_atp_catalog_agents(ngx_atp_buf_t *out, ngx_atp_stock_t *stock)
{
    ngx_uint_t             i;
    ngx_atp_agent_conf_t  *agent;

    for (i = 0; i < stock->agents->nelts; i++) {
        agent = ngx_atp_item(stock->agents, i);

        ngx_atp_catalog_open(out, &agent->id, &agent->name,
                             &agent->description);

        ngx_atp_json_write(out, ",'read_only':true,'mode':%q,'model':%Q,"
                           "'system_prompt':" NGX_ATP_WITHHELD ","
                           "'permissions':{},'config':{},"
                           "'can_write_knowledge':false,"
                           "'can_write_skills':false",
                           ngx_atp_offer_lead(stock->offer.leads,
                                              &agent->team_id)
                           ? "primary" : "subagent", &agent->model->name);

        ngx_atp_catalog_write_tools(out, stock, agent);
        ngx_atp_json_write(out, "}");
    }
}


static void
ngx_atp_catalog_write_tools(ngx_atp_buf_t *out, ngx_atp_stock_t *stock,
    ngx_atp_agent_conf_t *agent)
{
    ngx_uint_t                   i;
    ngx_atp_source_t            *source;
    ngx_atp_client_tool_conf_t  *tool;

    ngx_atp_json_write(out, ",'tools_enabled':[");

    for (i = 0; i < ngx_atp_count(agent->builtins); i++) {
        ngx_atp_json_write(out, "%,{'name':%Q}",
                           (ngx_str_t *) agent->builtins->elts + i);
    }

    for (i = 0; i < ngx_atp_count(agent->sources); i++) {
        source = ngx_atp_item(agent->sources, i);

        if (ngx_atp_user_in(stock->offer.user, source->groups)) {
            ngx_atp_json_write(out, "%,{'name':'" NGX_ATP_SOURCE_PREFIX "%E'}",
                               &source->name);
        }
    }

    ngx_atp_json_write(out, "],'external_tools_enabled':[");

    for (i = 0; i < ngx_atp_count(agent->client_tools); i++) {
        tool = ngx_atp_item(agent->client_tools, i);
        ngx_atp_json_write(out, "%,{'name':%Q}", &tool->name);
    }

    ngx_atp_json_write(out, "]");
}


void
ngx_atp_catalog_teams(ngx_atp_buf_t *out, ngx_atp_stock_t *stock)
{
    ngx_uint_t             i;
    ngx_atp_agent_conf_t  *lead;

    for (i = 0; i < stock->offer.leads->nelts; i++) {
        lead = ngx_atp_item(stock->offer.leads, i);

        if (!ngx_atp_user_in(stock->offer.user, lead->groups)) {
            continue;
        }

        ngx_atp_catalog_open(out, &lead->team_id, &lead->name,
                             &lead->description);

        ngx_atp_json_write(out, ",'read_only':true,'orchestrator_id':%Q,"
                           "'members':[", ngx_atp_id_str(&lead->id));
        ngx_atp_catalog_write_members(out, stock, lead);
        ngx_atp_json_write(out, "]}");
    }
}


static void
ngx_atp_catalog_write_members(ngx_atp_buf_t *out, ngx_atp_stock_t *stock,
    ngx_atp_agent_conf_t *lead)
{
    ngx_uint_t             i;
    ngx_array_t           *team;
    ngx_atp_agent_conf_t  *member;

    team = ngx_atp_offer_agents(&stock->offer, lead);
    if (team == NULL) {
        out->failed = NGX_ATP_BUF_NO_MEMORY;
        return;
    }

    for (i = 1; i < team->nelts; i++) {
        member = ngx_atp_item(team, i);

        ngx_atp_json_write(out, "%,{'agent_definition_id':%Q}",
                           ngx_atp_id_str(&member->id));
    }
}


void
ngx_atp_catalog_tools(ngx_atp_buf_t *out, ngx_atp_stock_t *stock)
{
    ngx_uint_t                   i;
    ngx_atp_client_tool_conf_t  *tool;

    for (i = 0; i < stock->client_tools.nelts; i++) {
        tool = ngx_atp_item(&stock->client_tools, i);

        ngx_atp_catalog_open_named(out, "twl_", &tool->name,
                                   &tool->description);

        ngx_atp_json_write(out, ",'kind':'client','parameters':%J,"
                           "'timeout_seconds':%i}", tool->parameters,
                           tool->timeout_seconds);
    }
}


void
ngx_atp_catalog_skills(ngx_atp_buf_t *out, ngx_atp_stock_t *stock)
{
    ngx_uint_t             i;
    ngx_atp_skill_conf_t  *skill;

    for (i = 0; i < stock->skills.nelts; i++) {
        skill = ngx_atp_item(&stock->skills, i);

        ngx_atp_catalog_open_named(out, "psk_", &skill->name,
                                   &skill->description);

        ngx_atp_json_write(out, ",'content':" NGX_ATP_WITHHELD "}");
    }
}


static void
ngx_atp_catalog_open_named(ngx_atp_buf_t *out, const char *prefix,
    ngx_str_t *name, ngx_str_t *description)
{
    ngx_str_t     scope = ngx_string("configuration");
    ngx_atp_id_t  id;

    if (ngx_atp_id_derive(&id, prefix, &scope, name) != NGX_OK) {
        out->failed = NGX_ATP_BUF_NO_MEMORY;
        return;
    }

    ngx_atp_catalog_open(out, &id, name, description);
}


static void
ngx_atp_catalog_open(ngx_atp_buf_t *out, ngx_atp_id_t *id, ngx_str_t *name,
    ngx_str_t *description)
{
    ngx_atp_json_write(out, "%,{'id':%Q,'name':%Q,'description':%Q,"
                       NGX_ATP_UNDATED, ngx_atp_id_str(id), name,
                       description->len ? description : NULL);
}


static void
ngx_atp_catalog_models(ngx_atp_request_t *rq)
{
    ngx_str_t              first = ngx_string("");
    ngx_uint_t             i;
    ngx_array_t           *models;
    ngx_atp_offer_t        offer;
    ngx_atp_model_conf_t  *model;

    ngx_atp_grant_offer(rq, &offer);

    models = ngx_atp_offer_models(&offer);
    if (models == NULL) {
        ngx_atp_refuse(rq, NGX_ATP_E_INTERNAL, NULL);
        return;
    }

    ngx_atp_json_write(&rq->out, "{'object':'list','data':[");

    for (i = 0; i < models->nelts; i++) {
        model = ngx_atp_item(models, i);

        if (i == 0) {
            first = model->name;
        }

        ngx_atp_json_write(&rq->out, "%,{'id':%Q,'object':'model','type':'llm',"
                           "'created':0,'owned_by':'operator',"
                           "'deprecated':false,'selectable':true,"
                           "'sunset_at':null", &model->name);

        if (model->context_window) {
            ngx_atp_json_write(&rq->out, ",'context_length':%i",
                               model->context_window);
        }

        ngx_atp_json_write(&rq->out, "}");
    }

    ngx_atp_json_write(&rq->out, "],'defaults':{'orchestrator':%Q,"
                       "'subagent':%Q}}", &first, &first);

    ngx_atp_reply(rq, NGX_HTTP_OK);
}
