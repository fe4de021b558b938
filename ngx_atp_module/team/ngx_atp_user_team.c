
#include "team/ngx_atp_user_team.h"


typedef struct {
    ngx_atp_stock_t   stock;
    ngx_pool_t       *pool;
    ngx_atp_json_t   *agents;
    ngx_atp_json_t   *tools;
    ngx_flag_t        has_skills;
} ngx_atp_user_team_t;


static ngx_int_t ngx_atp_stock_take(ngx_atp_stock_t *stock,
    ngx_atp_agent_conf_t *agent);
static ngx_int_t ngx_atp_named_add(ngx_array_t *list, void *item);
static ngx_int_t ngx_atp_user_team_member(ngx_atp_user_team_t *defined,
    ngx_atp_json_t *member, ngx_array_t *delegates);
static ngx_int_t ngx_atp_user_team_agent(ngx_atp_user_team_t *defined,
    const ngx_str_t *id, ngx_atp_agent_conf_t *agent);
static ngx_int_t ngx_atp_user_team_tool(ngx_atp_user_team_t *defined,
    ngx_str_t *name, ngx_atp_agent_conf_t *agent);
static ngx_int_t ngx_atp_user_team_client_tool(ngx_atp_user_team_t *defined,
    ngx_str_t *name, ngx_atp_agent_conf_t *agent);


ngx_int_t
ngx_atp_stock_fill(ngx_atp_stock_t *stock)
{
    ngx_uint_t   i;
    ngx_pool_t  *pool;

    pool = stock->offer.pool;

    stock->agents = ngx_atp_offer_agents(&stock->offer, NULL);
    stock->models = ngx_atp_offer_models(&stock->offer);

    if (stock->agents == NULL || stock->models == NULL
        || ngx_array_init(&stock->builtins, pool, 4, sizeof(void *)) != NGX_OK
        || ngx_array_init(&stock->sources, pool, 4, sizeof(void *)) != NGX_OK
        || ngx_array_init(&stock->skills, pool, 4, sizeof(void *)) != NGX_OK
        || ngx_array_init(&stock->client_tools, pool, 4, sizeof(void *))
           != NGX_OK)
    {
        return NGX_ERROR;
    }

    for (i = 0; i < stock->agents->nelts; i++) {
        if (ngx_atp_stock_take(stock, ngx_atp_item(stock->agents, i)) != NGX_OK)
        {
            return NGX_ERROR;
        }
    }

    return NGX_OK;
}


static ngx_int_t
ngx_atp_stock_take(ngx_atp_stock_t *stock, ngx_atp_agent_conf_t *agent)
{
    ngx_int_t              rc;
    ngx_uint_t             i;
    ngx_atp_source_t      *source;
    ngx_atp_skill_conf_t  *skill;

    rc = NGX_OK;

    for (i = 0; rc == NGX_OK && i < ngx_atp_count(agent->builtins); i++) {
        rc = ngx_atp_named_add(&stock->builtins,
                               (ngx_str_t *) agent->builtins->elts + i);
    }

    for (i = 0; rc == NGX_OK && i < ngx_atp_count(agent->client_tools); i++) {
        rc = ngx_atp_named_add(&stock->client_tools,
                               ngx_atp_item(agent->client_tools, i));
    }

    for (i = 0; rc == NGX_OK && i < ngx_atp_count(agent->sources); i++) {
        source = ngx_atp_item(agent->sources, i);

        if (ngx_atp_user_in(stock->offer.user, source->groups)) {
            rc = ngx_atp_named_add(&stock->sources, source);
        }
    }

    for (i = 0; rc == NGX_OK && i < ngx_atp_count(agent->skills); i++) {
        skill = ngx_atp_item(agent->skills, i);

        if (ngx_atp_user_in(stock->offer.user, skill->groups)) {
            rc = ngx_atp_named_add(&stock->skills, skill);
        }
    }

    return rc;
}


/* does nothing for NULL, or if the list has an item of the same name */

static ngx_int_t
ngx_atp_named_add(ngx_array_t *list, void *item)
{
    void  **slot;

    if (item == NULL || ngx_atp_main_conf_find(list, item)) {
        return NGX_OK;
    }

    slot = ngx_array_push(list);
    if (slot == NULL) {
        return NGX_ERROR;
    }

    *slot = item;

    return NGX_OK;
}


ngx_atp_model_conf_t *
ngx_atp_stock_model(ngx_atp_stock_t *stock, const ngx_str_t *name)
{
    if (name) {
        return ngx_atp_main_conf_find(stock->models, name);
    }

    return stock->models->nelts ? ngx_atp_item(stock->models, 0) : NULL;
}


ngx_atp_agent_conf_t *
ngx_atp_stock_agent(ngx_atp_stock_t *stock, const ngx_str_t *id)
{
    ngx_uint_t             i;
    ngx_atp_agent_conf_t  *agent;

    for (i = 0; i < stock->agents->nelts; i++) {
        agent = ngx_atp_item(stock->agents, i);

        if (ngx_atp_text_equal(id, ngx_atp_id_str(&agent->id))) {
            return agent;
        }
    }

    return NULL;
}


ngx_atp_source_t *
ngx_atp_stock_source(ngx_atp_stock_t *stock, const ngx_str_t *prefixed)
{
    size_t     skip;
    ngx_str_t  name;

    skip = sizeof(NGX_ATP_SOURCE_PREFIX) - 1;

    if (prefixed->len <= skip
        || ngx_strncmp(prefixed->data, NGX_ATP_SOURCE_PREFIX, skip) != 0)
    {
        return NULL;
    }

    name.data = prefixed->data + skip;
    name.len = prefixed->len - skip;

    return ngx_atp_main_conf_find(&stock->sources, &name);
}


ngx_int_t
ngx_atp_user_team_lead(ngx_atp_offer_t *offer, ngx_atp_op_t *op,
    ngx_atp_agent_conf_t *lead)
{
    ngx_int_t             rc;
    ngx_uint_t            i;
    ngx_array_t          *delegates;
    ngx_atp_json_t       *team, *member;
    ngx_atp_user_team_t  *defined;

    team = ngx_atp_op_json(op, NGX_ATP_USER_TEAM_TEAM, offer->pool);
    defined = ngx_pcalloc(offer->pool, sizeof(ngx_atp_user_team_t));
    delegates = ngx_array_create(offer->pool, 4, sizeof(void *));

    if (team == NULL || defined == NULL || delegates == NULL) {
        return NGX_ERROR;
    }

    defined->stock.offer = *offer;
    defined->pool = offer->pool;
    defined->agents = ngx_atp_op_json(op, NGX_ATP_USER_TEAM_AGENTS,
                                      offer->pool);
    defined->tools = ngx_atp_op_json(op, NGX_ATP_USER_TEAM_TOOLS, offer->pool);
    defined->has_skills = ngx_atp_op_number(op, NGX_ATP_USER_TEAM_HAS_SKILLS);

    if (defined->agents == NULL || defined->tools == NULL
        || ngx_atp_stock_fill(&defined->stock) != NGX_OK)
    {
        return NGX_ERROR;
    }

    rc = ngx_atp_user_team_agent(defined,
                                 ngx_atp_json_text(team, "orchestrator_id"),
                                 lead);
    if (rc != NGX_OK) {
        return rc;
    }

    ngx_atp_json_each(member, ngx_atp_json_get(team, "members")) {
        if (ngx_atp_user_team_member(defined, member, delegates) == NGX_ERROR) {
            return NGX_ERROR;
        }
    }

    /* an orchestrator from the configuration keeps its own members */

    for (i = 0; rc == NGX_OK && i < ngx_atp_count(lead->delegates); i++) {
        rc = ngx_atp_named_add(delegates, ngx_atp_item(lead->delegates, i));
    }

    lead->delegates = delegates;

    return rc;
}


static ngx_int_t
ngx_atp_user_team_member(ngx_atp_user_team_t *defined, ngx_atp_json_t *member,
    ngx_array_t *delegates)
{
    ngx_int_t              rc;
    ngx_str_t             *role;
    ngx_atp_agent_conf_t  *agent;

    agent = ngx_pcalloc(defined->pool, sizeof(ngx_atp_agent_conf_t));
    if (agent == NULL) {
        return NGX_ERROR;
    }

    rc = ngx_atp_user_team_agent(defined,
                                 ngx_atp_json_text(member,
                                                   "agent_definition_id"),
                                 agent);
    if (rc != NGX_OK) {
        return rc;
    }

    role = ngx_atp_json_text(member, "role");

    if (role->len) {
        role = ngx_atp_json_format(defined->pool, "(%V) %V", role,
                                   &agent->description);
        if (role == NULL) {
            return NGX_ERROR;
        }

        agent->description = *role;
    }

    return ngx_atp_named_add(delegates, agent);
}


static ngx_int_t
ngx_atp_user_team_agent(ngx_atp_user_team_t *defined, const ngx_str_t *id,
    ngx_atp_agent_conf_t *agent)
{
    ngx_atp_json_t        *own, *tool;
    ngx_atp_agent_conf_t  *configured;

    configured = ngx_atp_stock_agent(&defined->stock, id);

    if (configured) {
        *agent = *configured;
        return NGX_OK;
    }

    ngx_memzero(agent, sizeof(ngx_atp_agent_conf_t));

    own = ngx_atp_json_find_item(defined->agents, "id", id);
    agent->model = ngx_atp_stock_model(&defined->stock,
                                       ngx_atp_json_string(own, "model"));

    if (own == NULL || agent->model == NULL) {
        return NGX_DECLINED;
    }

    agent->name = *ngx_atp_json_text(own, "name");
    agent->description = *ngx_atp_json_text(own, "description");
    agent->prompt = *ngx_atp_json_text(own, "system_prompt");
    agent->permissions = ngx_atp_json_get(own, "permissions");
    agent->max_steps = NGX_ATP_DEFAULT_MAX_STEPS;
    agent->skills = &defined->stock.skills;
    agent->own_skills = defined->has_skills;

    agent->builtins = ngx_array_create(defined->pool, 4, sizeof(ngx_str_t));
    agent->sources = ngx_array_create(defined->pool, 4, sizeof(void *));
    agent->client_tools = ngx_array_create(defined->pool, 4, sizeof(void *));

    if (!agent->builtins || !agent->sources || !agent->client_tools) {
        return NGX_ERROR;
    }

    ngx_atp_json_each(tool, ngx_atp_json_get(own, "tools_enabled")) {
        if (ngx_atp_user_team_tool(defined, ngx_atp_json_text(tool, "name"),
                                   agent)
            != NGX_OK)
        {
            return NGX_ERROR;
        }
    }

    ngx_atp_json_each(tool, ngx_atp_json_get(own, "external_tools_enabled")) {
        if (ngx_atp_user_team_client_tool(defined,
                                          ngx_atp_json_text(tool, "name"),
                                          agent)
            != NGX_OK)
        {
            return NGX_ERROR;
        }
    }

    return NGX_OK;
}


static ngx_int_t
ngx_atp_user_team_tool(ngx_atp_user_team_t *defined, ngx_str_t *name,
    ngx_atp_agent_conf_t *agent)
{
    ngx_str_t  *builtin;

    if (ngx_atp_main_conf_find(&defined->stock.builtins, name) == NULL) {
        return ngx_atp_named_add(agent->sources,
                                 ngx_atp_stock_source(&defined->stock, name));
    }

    builtin = ngx_array_push(agent->builtins);
    if (builtin == NULL) {
        return NGX_ERROR;
    }

    *builtin = *name;

    return NGX_OK;
}


static ngx_int_t
ngx_atp_user_team_client_tool(ngx_atp_user_team_t *defined, ngx_str_t *name,
    ngx_atp_agent_conf_t *agent)
{
    ngx_atp_json_t              *own;
    ngx_atp_client_tool_conf_t  *tool;

    own = ngx_atp_json_find_item(defined->tools, "name", name);

    if (own == NULL) {
        tool = ngx_atp_main_conf_find(&defined->stock.client_tools, name);

        return ngx_atp_named_add(agent->client_tools, tool);
    }

    tool = ngx_pcalloc(defined->pool, sizeof(ngx_atp_client_tool_conf_t));
    if (tool == NULL) {
        return NGX_ERROR;
    }

    tool->name = *name;
    tool->description = *ngx_atp_json_text(own, "description");
    tool->parameters = ngx_atp_json_get(own, "parameters");
    tool->timeout_seconds = ngx_atp_json_integer(own, "timeout_seconds", 0);

    return ngx_atp_named_add(agent->client_tools, tool);
}
