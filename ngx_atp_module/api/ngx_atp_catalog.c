
/*
 * The teams, agents and models of the configuration that the user may use.
 */


#include "api/ngx_atp_account.h"
#include "api/ngx_atp_grant.h"


/* the configuration has no dates, and every node must say the same */
#define NGX_ATP_CONFIGURED                                                    \
    "'read_only':true,'created_at':'1970-01-01T00:00:00Z',"                   \
    "'updated_at':'1970-01-01T00:00:00Z'"


static void ngx_atp_catalog_teams(ngx_atp_request_t *rq);
static void ngx_atp_catalog_agents(ngx_atp_request_t *rq);
static void ngx_atp_catalog_reply(ngx_atp_request_t *rq, ngx_array_t *agents,
    ngx_flag_t teams);
static void ngx_atp_catalog_write_team(ngx_atp_request_t *rq,
    ngx_atp_agent_conf_t *lead);
static void ngx_atp_catalog_write_agent(ngx_atp_request_t *rq,
    ngx_atp_agent_conf_t *agent);
static void ngx_atp_catalog_models(ngx_atp_request_t *rq);


const ngx_atp_route_t  ngx_atp_catalog_routes[] = {
    { NGX_HTTP_GET, "/teams", 0, ngx_atp_catalog_teams },
    { NGX_HTTP_GET, "/teams/{id}", 0, ngx_atp_catalog_teams },
    { NGX_HTTP_GET, "/agents", 0, ngx_atp_catalog_agents },
    { NGX_HTTP_GET, "/agents/{id}", 0, ngx_atp_catalog_agents },
    { NGX_HTTP_GET, "/models",
      NGX_ATP_ROUTE_STATELESS, ngx_atp_catalog_models },
    { 0, NULL, 0, NULL }
};


static void
ngx_atp_catalog_teams(ngx_atp_request_t *rq)
{
    ngx_atp_catalog_reply(rq, rq->location->leads, 1);
}


static void
ngx_atp_catalog_agents(ngx_atp_request_t *rq)
{
    ngx_atp_offer_t  offer;

    ngx_atp_grant_offer(rq, &offer);
    ngx_atp_catalog_reply(rq, ngx_atp_offer_agents(&offer, NULL), 0);
}


static void
ngx_atp_catalog_reply(ngx_atp_request_t *rq, ngx_array_t *agents,
    ngx_flag_t teams)
{
    ngx_uint_t             i, found;
    ngx_atp_id_t           id = { 0 };
    ngx_atp_agent_conf_t  *agent;

    if (agents == NULL) {
        ngx_atp_refuse(rq, NGX_ATP_E_INTERNAL, NULL);
        return;
    }

    if (rq->params[0].len
        && ngx_atp_param_id(rq, 0, teams ? "team_" : "agt_", &id) != NGX_OK)
    {
        return;
    }

    ngx_atp_json_write(&rq->out, id.len ? "{'data':" : "{'data':[");

    for (i = 0, found = 0; i < agents->nelts; i++) {
        agent = ngx_atp_item(agents, i);

        if (ngx_atp_user_in(&rq->user, agent->groups)
            && (id.len == 0
                || ngx_atp_id_equal(&id, teams ? &agent->team_id : &agent->id)))
        {
            ngx_atp_json_write(&rq->out, found++ ? ",{" : "{");

            (teams ? ngx_atp_catalog_write_team
                   : ngx_atp_catalog_write_agent)(rq, agent);

            ngx_atp_write_owner(rq);
            ngx_atp_json_write(&rq->out, "," NGX_ATP_CONFIGURED "}");
        }
    }

    if (id.len && !found) {
        ngx_atp_refuse(rq, NGX_ATP_E_NOT_FOUND, NULL);
        return;
    }

    ngx_atp_json_write(&rq->out, id.len ? "}" : "]}");
    ngx_atp_reply(rq, NGX_HTTP_OK);
}


static void
ngx_atp_catalog_write_team(ngx_atp_request_t *rq, ngx_atp_agent_conf_t *lead)
{
    ngx_uint_t             i;
    ngx_array_t           *team;
    ngx_atp_offer_t        offer;
    ngx_atp_agent_conf_t  *member;

    ngx_atp_grant_offer(rq, &offer);

    team = ngx_atp_offer_agents(&offer, lead);
    if (team == NULL) {
        rq->out.failed = NGX_ATP_BUF_NO_MEMORY;
        return;
    }

    ngx_atp_json_write(&rq->out, "'id':%Q,'name':%Q,'description':%Q,"
                       "'orchestrator_id':%Q,'members':[",
                       ngx_atp_id_str(&lead->team_id), &lead->name,
                       lead->description.len ? &lead->description : NULL,
                       ngx_atp_id_str(&lead->id));

    for (i = 1; i < team->nelts; i++) {
        member = ngx_atp_item(team, i);

        ngx_atp_json_write(&rq->out, "%,{'agent_definition_id':%Q,'name':%Q,"
                           "'position':%i,'role':null}",
                           ngx_atp_id_str(&member->id), &member->name, i - 1);
    }

    ngx_atp_json_write(&rq->out, "]");
}


static void
ngx_atp_catalog_write_agent(ngx_atp_request_t *rq, ngx_atp_agent_conf_t *agent)
{
    ngx_uint_t                   i;
    ngx_atp_client_tool_conf_t  *tool;

    /* the prompt is the operator's, and is not shown to every user */

    ngx_atp_json_write(&rq->out, "'id':%Q,'name':%Q,'description':%Q,"
                       "'system_prompt':'(set by the operator)','mode':%q,"
                       "'model':%Q,'permissions':{},'config':{},"
                       "'can_write_knowledge':false,'can_write_skills':false,"
                       "'tools_enabled':[", ngx_atp_id_str(&agent->id),
                       &agent->name,
                       agent->description.len ? &agent->description : NULL,
                       ngx_atp_offer_lead(rq->location->leads, &agent->team_id)
                       ? "primary" : "subagent", &agent->model->name);

    for (i = 0; i < ngx_atp_count(agent->builtins); i++) {
        ngx_atp_json_write(&rq->out, "%,{'name':%Q}",
                           (ngx_str_t *) agent->builtins->elts + i);
    }

    ngx_atp_json_write(&rq->out, "],'external_tools_enabled':[");

    for (i = 0; i < ngx_atp_count(agent->client_tools); i++) {
        tool = ngx_atp_item(agent->client_tools, i);
        ngx_atp_json_write(&rq->out, "%,{'name':%Q}", &tool->name);
    }

    ngx_atp_json_write(&rq->out, "]");
}


static void
ngx_atp_catalog_models(ngx_atp_request_t *rq)
{
    ngx_str_t             *first;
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

    first = ngx_atp_json_text(NULL, NULL);

    ngx_atp_json_write(&rq->out, "{'object':'list','data':[");

    for (i = 0; i < models->nelts; i++) {
        model = ngx_atp_item(models, i);
        first = i == 0 ? &model->name : first;

        ngx_atp_json_write(&rq->out, "%,{'id':%Q,'object':'model','type':'llm',"
                           "'created':0,'owned_by':'operator',"
                           "'deprecated':false,'selectable':true,"
                           "'sunset_at':null", &model->name);

        ngx_atp_json_write(&rq->out, model->context_window
                                     ? ",'context_length':%i}" : "}",
                           model->context_window);
    }

    ngx_atp_json_write(&rq->out, "],'defaults':{'orchestrator':%Q,"
                       "'subagent':%Q}}", first, first);

    ngx_atp_reply(rq, NGX_HTTP_OK);
}
