
#include "team/ngx_atp_offer.h"


static ngx_int_t ngx_atp_offer_index(const ngx_array_t *list, void *item);
static ngx_int_t ngx_atp_offer_add(ngx_array_t *list, void *item);
static void ngx_atp_team_write_agent(ngx_atp_buf_t *out, ngx_atp_user_t *user,
    ngx_atp_agent_conf_t *agent, ngx_array_t *team);
static void ngx_atp_team_write_tools(ngx_atp_buf_t *out, ngx_atp_user_t *user,
    ngx_atp_agent_conf_t *agent);


ngx_atp_agent_conf_t *
ngx_atp_offer_lead(const ngx_array_t *leads, const ngx_atp_id_t *team)
{
    ngx_uint_t             i;
    ngx_atp_agent_conf_t  *lead;

    for (i = 0; i < leads->nelts; i++) {
        lead = ngx_atp_item(leads, i);

        if (ngx_atp_id_equal(&lead->team_id, team)) {
            return lead;
        }
    }

    return NULL;
}


ngx_flag_t
ngx_atp_offer_serves(const ngx_array_t *leads, const ngx_atp_id_t *team)
{
    return !ngx_atp_id_derived(team) || ngx_atp_offer_lead(leads, team);
}


static ngx_int_t
ngx_atp_offer_index(const ngx_array_t *list, void *item)
{
    ngx_uint_t  i;

    for (i = 0; i < list->nelts; i++) {
        if (ngx_atp_item(list, i) == item) {
            return i;
        }
    }

    return NGX_DECLINED;
}


static ngx_int_t
ngx_atp_offer_add(ngx_array_t *list, void *item)
{
    void  **slot;

    if (ngx_atp_offer_index(list, item) != NGX_DECLINED) {
        return NGX_OK;
    }

    slot = ngx_array_push(list);
    if (slot == NULL) {
        return NGX_ERROR;
    }

    *slot = item;

    return NGX_OK;
}


ngx_array_t *
ngx_atp_offer_agents(ngx_atp_offer_t *offer, ngx_atp_agent_conf_t *lead)
{
    ngx_uint_t             i, next;
    ngx_array_t           *agents, *reached;
    ngx_atp_agent_conf_t  *agent;

    agents = ngx_array_create(offer->pool, 4, sizeof(void *));

    if (agents == NULL || (lead && ngx_atp_offer_add(agents, lead) != NGX_OK)) {
        return NULL;
    }

    reached = lead ? NULL : offer->leads;

    for (next = 0; /* void */ ; next++) {

        for (i = 0; i < ngx_atp_count(reached); i++) {
            agent = ngx_atp_item(reached, i);

            if (ngx_atp_user_in(offer->user, agent->groups)
                && ngx_atp_offer_add(agents, agent) != NGX_OK)
            {
                return NULL;
            }
        }

        if (next == agents->nelts) {
            return agents;
        }

        agent = ngx_atp_item(agents, next);
        reached = agent->delegates;
    }
}


ngx_array_t *
ngx_atp_offer_models(ngx_atp_offer_t *offer)
{
    ngx_uint_t             i;
    ngx_array_t           *agents, *models;
    ngx_atp_agent_conf_t  *agent;
    ngx_atp_model_conf_t  *model;

    agents = ngx_atp_offer_agents(offer, NULL);
    models = ngx_array_create(offer->pool, 4, sizeof(void *));

    if (agents == NULL || models == NULL) {
        return NULL;
    }

    for (i = 0; i < agents->nelts; i++) {
        agent = ngx_atp_item(agents, i);

        for (model = agent->model; model; model = model->fallback) {
            if (ngx_atp_offer_add(models, model) != NGX_OK) {
                return NULL;
            }
        }
    }

    return models;
}


ngx_array_t *
ngx_atp_offer_sources(ngx_atp_offer_t *offer)
{
    ngx_uint_t             i, n;
    ngx_array_t           *agents, *sources;
    ngx_atp_source_t      *source;
    ngx_atp_agent_conf_t  *agent;

    agents = ngx_atp_offer_agents(offer, NULL);
    sources = ngx_array_create(offer->pool, 4, sizeof(void *));

    if (agents == NULL || sources == NULL) {
        return NULL;
    }

    for (i = 0; i < agents->nelts; i++) {
        agent = ngx_atp_item(agents, i);

        for (n = 0; n < ngx_atp_count(agent->sources); n++) {
            source = ngx_atp_item(agent->sources, n);

            if (ngx_atp_user_in(offer->user, source->groups)
                && ngx_atp_offer_add(sources, source) != NGX_OK)
            {
                return NULL;
            }
        }
    }

    return sources;
}


ngx_int_t
ngx_atp_team_write(ngx_atp_buf_t *out, ngx_atp_offer_t *offer,
    ngx_atp_agent_conf_t *lead)
{
    ngx_uint_t    i;
    ngx_array_t  *team;

    team = ngx_atp_offer_agents(offer, lead);
    if (team == NULL) {
        return NGX_ERROR;
    }

    ngx_atp_json_write(out, "[");

    for (i = 0; i < team->nelts; i++) {
        ngx_atp_team_write_agent(out, offer->user, ngx_atp_item(team, i), team);
    }

    ngx_atp_json_write(out, "]");

    return NGX_OK;
}


static void
ngx_atp_team_write_agent(ngx_atp_buf_t *out, ngx_atp_user_t *user,
    ngx_atp_agent_conf_t *agent, ngx_array_t *team)
{
    ngx_int_t   index;
    ngx_uint_t  i;

    ngx_atp_json_write(out, "%,{'name':%Q,'description':%Q,'prompt':%Q,"
                       "'model':%Q,'max_steps':%i", &agent->name,
                       &agent->description, &agent->prompt, &agent->model->name,
                       agent->max_steps);

    if (agent->title_model) {
        ngx_atp_json_write(out, ",'title_model':%Q", &agent->title_model->name);
    }

    if (agent->own_skills) {
        ngx_atp_json_write(out, ",'own_skills':true");
    }

    if (agent->result_schema) {
        ngx_atp_json_write(out, ",'result_schema':%J", agent->result_schema);
    }

    ngx_atp_json_write(out, ",'delegates':[");

    for (i = 0; i < ngx_atp_count(agent->delegates); i++) {
        index = ngx_atp_offer_index(team, ngx_atp_item(agent->delegates, i));

        if (index != NGX_DECLINED) {
            ngx_atp_json_write(out, "%,%i", index);
        }
    }

    ngx_atp_json_write(out, "]");
    ngx_atp_team_write_tools(out, user, agent);
    ngx_atp_json_write(out, "}");
}


static void
ngx_atp_team_write_tools(ngx_atp_buf_t *out, ngx_atp_user_t *user,
    ngx_atp_agent_conf_t *agent)
{
    ngx_uint_t                   i;
    ngx_atp_source_t            *source;
    ngx_atp_skill_conf_t        *skill;
    ngx_atp_client_tool_conf_t  *tool;

    ngx_atp_json_write(out, ",'tools':[");

    for (i = 0; i < ngx_atp_count(agent->builtins); i++) {
        ngx_atp_json_write(out, "%,%Q",
                           (ngx_str_t *) agent->builtins->elts + i);
    }

    ngx_atp_json_write(out, "],'sources':[");

    for (i = 0; i < ngx_atp_count(agent->sources); i++) {
        source = ngx_atp_item(agent->sources, i);

        if (ngx_atp_user_in(user, source->groups)) {
            ngx_atp_json_write(out, "%,%Q", &source->name);
        }
    }

    ngx_atp_json_write(out, "],'skills':[");

    for (i = 0; i < ngx_atp_count(agent->skills); i++) {
        skill = ngx_atp_item(agent->skills, i);

        if (ngx_atp_user_in(user, skill->groups)) {
            ngx_atp_json_write(out, "%,{'name':%Q,'description':%Q}",
                               &skill->name, &skill->description);
        }
    }

    ngx_atp_json_write(out, "],'client_tools':[");

    for (i = 0; i < ngx_atp_count(agent->client_tools); i++) {
        tool = ngx_atp_item(agent->client_tools, i);

        ngx_atp_json_write(out, "%,{'name':%Q,'description':%Q,'parameters':%J,"
                           "'timeout_seconds':%i}", &tool->name,
                           &tool->description, tool->parameters,
                           tool->timeout_seconds);
    }

    ngx_atp_json_write(out, "]");
}
