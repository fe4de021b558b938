
/*
 * atp_agent.
 */


#include "codec/json/ngx_atp_schema.h"
#include "conf/ngx_atp_conf_directives.h"
#include "conf/ngx_atp_conf_file.h"
#include "conf/ngx_atp_conf_value.h"


typedef struct {
    ngx_atp_agent_conf_t  conf;
    ngx_uint_t            search;   /* the latest search that visited it */
} ngx_atp_agent_block_t;


/* returns what it found, or NULL for the search to go on */
typedef void *(*ngx_atp_agent_visit_pt)(ngx_atp_agent_conf_t *agent,
    void *data);


static char *ngx_atp_conf_prompt_file(ngx_conf_t *cf, ngx_command_t *cmd,
    void *conf);
static char *ngx_atp_conf_result_schema(ngx_conf_t *cf, ngx_command_t *cmd,
    void *conf);
static char *ngx_atp_conf_delegate(ngx_conf_t *cf, ngx_command_t *cmd,
    void *conf);
static char *ngx_atp_conf_sources(ngx_conf_t *cf, ngx_command_t *cmd,
    void *conf);
static char *ngx_atp_conf_tools(ngx_conf_t *cf, ngx_command_t *cmd, void *conf);
static char *ngx_atp_conf_builtin(ngx_conf_t *cf, ngx_atp_agent_conf_t *agent,
    ngx_str_t *name);
static char *ngx_atp_conf_skills(ngx_conf_t *cf, ngx_command_t *cmd,
    void *conf);
static char *ngx_atp_conf_agent_finish(ngx_conf_t *cf, ngx_command_t *cmd,
    void *conf);
static void *ngx_atp_agent_search(ngx_array_t *agents, ngx_uint_t search,
    ngx_atp_agent_visit_pt visit, void *data);
static void *ngx_atp_agent_delegates_to(ngx_atp_agent_conf_t *agent,
    void *data);
static void *ngx_atp_agent_unpriced(ngx_atp_agent_conf_t *agent, void *data);
static ngx_atp_model_conf_t *ngx_atp_model_unpriced(
    ngx_atp_model_conf_t *model);


static ngx_command_t  ngx_atp_agent_commands[] = {

    { ngx_string("model"),
      NGX_CONF_TAKE1|NGX_ATP_CONF_NAMES,
      ngx_atp_conf_model_slot,
      0,
      offsetof(ngx_atp_agent_conf_t, model),
      NULL },

    { ngx_string("title_model"),
      NGX_CONF_TAKE1|NGX_ATP_CONF_NAMES,
      ngx_atp_conf_model_slot,
      0,
      offsetof(ngx_atp_agent_conf_t, title_model),
      NULL },

    { ngx_string("prompt"),
      NGX_CONF_TAKE1,
      ngx_atp_conf_text_slot,
      0,
      offsetof(ngx_atp_agent_conf_t, prompt),
      NULL },

    { ngx_string("prompt_file"),
      NGX_CONF_TAKE1,
      ngx_atp_conf_prompt_file,
      0,
      0,
      NULL },

    { ngx_string("description"),
      NGX_CONF_TAKE1,
      ngx_atp_conf_text_slot,
      0,
      offsetof(ngx_atp_agent_conf_t, description),
      NULL },

    { ngx_string("delegate"),
      NGX_CONF_1MORE|NGX_ATP_CONF_NAMES,
      ngx_atp_conf_delegate,
      0,
      0,
      NULL },

    { ngx_string("mcp"),
      NGX_CONF_1MORE|NGX_ATP_CONF_NAMES,
      ngx_atp_conf_sources,
      0,
      0,
      "atp_mcp" },

    { ngx_string("package_pool"),
      NGX_CONF_1MORE|NGX_ATP_CONF_NAMES,
      ngx_atp_conf_sources,
      0,
      0,
      "atp_package_pool" },

    { ngx_string("tools"),
      NGX_CONF_1MORE|NGX_ATP_CONF_NAMES,
      ngx_atp_conf_tools,
      0,
      0,
      NULL },

    { ngx_string("skills"),
      NGX_CONF_1MORE|NGX_ATP_CONF_NAMES,
      ngx_atp_conf_skills,
      0,
      0,
      NULL },

    { ngx_string("result_schema_file"),
      NGX_CONF_TAKE1,
      ngx_atp_conf_result_schema,
      0,
      0,
      NULL },

    { ngx_string("max_steps"),
      NGX_CONF_TAKE1,
      ngx_atp_conf_number_slot,
      0,
      offsetof(ngx_atp_agent_conf_t, max_steps),
      NULL },

    { ngx_string("groups"),
      NGX_CONF_1MORE,
      ngx_atp_conf_list_slot,
      0,
      offsetof(ngx_atp_agent_conf_t, groups),
      NULL },

      ngx_null_command
};


char *
ngx_atp_conf_agent(ngx_conf_t *cf, ngx_command_t *cmd, void *conf)
{
    ngx_atp_main_conf_t  *amcf = conf;

    ngx_atp_agent_conf_t  *agent;
    ngx_atp_conf_table_t   tables[2] = { { ngx_atp_agent_commands, NULL } };

    static ngx_str_t  scope = ngx_string("config");

    agent = ngx_atp_conf_declare(cf, &amcf->agents,
                                 sizeof(ngx_atp_agent_block_t));

    if (agent == NULL
        || ngx_atp_id_derive(&agent->id, "agt_", &scope, &agent->name) != NGX_OK
        || ngx_atp_id_derive(&agent->team_id, "team_", &scope, &agent->name)
           != NGX_OK)
    {
        return NGX_CONF_ERROR;
    }

    agent->max_steps = NGX_CONF_UNSET;

    tables[0].conf = agent;

    return ngx_atp_conf_block(cf, tables, ngx_atp_conf_agent_finish, cmd);
}


static char *
ngx_atp_conf_prompt_file(ngx_conf_t *cf, ngx_command_t *cmd, void *conf)
{
    ngx_atp_agent_conf_t  *agent = conf;

    if (agent->prompt.data) {
        return "is duplicate";
    }

    return ngx_atp_conf_read_text(cf, ngx_atp_conf_arg(cf, 1), &agent->prompt);
}


static char *
ngx_atp_conf_result_schema(ngx_conf_t *cf, ngx_command_t *cmd, void *conf)
{
    ngx_atp_agent_conf_t  *agent = conf;

    ngx_str_t      *file;
    ngx_atp_buf_t   reason;

    if (agent->result_schema) {
        return "is duplicate";
    }

    file = ngx_atp_conf_arg(cf, 1);

    agent->result_schema = ngx_atp_conf_read_json(cf, file);
    if (agent->result_schema == NULL) {
        return NGX_CONF_ERROR;
    }

    ngx_atp_buf_init(&reason, cf->temp_pool, NGX_MAX_ERROR_STR);

    if (ngx_atp_schema_supported(agent->result_schema, &reason) != NGX_OK) {
        return ngx_atp_conf_error(cf, "unsupported schema \"%V\" (%V)", file,
                                  &reason.str);
    }

    return NGX_CONF_OK;
}


static char *
ngx_atp_conf_delegate(ngx_conf_t *cf, ngx_command_t *cmd, void *conf)
{
    ngx_atp_agent_conf_t  *agent = conf;

    ngx_atp_conf_ctx_t    *ctx;
    ngx_atp_agent_conf_t  *back;

    ctx = ngx_atp_conf_ctx(cf);

    if (ngx_atp_conf_link(cf, &agent->delegates, &ctx->main.agents, "atp_agent")
        != NGX_CONF_OK)
    {
        return NGX_CONF_ERROR;
    }

    back = ngx_atp_agent_search(agent->delegates, ++ctx->searches,
                                ngx_atp_agent_delegates_to, agent);
    if (back) {
        return ngx_atp_conf_error(cf, "delegation cycle: \"%V\" reaches \"%V\","
                                  " which delegates to \"%V\"",
                                  &agent->name, &back->name, &agent->name);
    }

    return NGX_CONF_OK;
}


static char *
ngx_atp_conf_sources(ngx_conf_t *cf, ngx_command_t *cmd, void *conf)
{
    ngx_atp_agent_conf_t  *agent = conf;

    char              *kind;
    ngx_uint_t         i;
    ngx_array_t       *sources;
    ngx_atp_source_t  *source;

    sources = &ngx_atp_conf_main(cf)->sources;

    for (i = 1; i < cf->args->nelts; i++) {
        source = ngx_atp_main_conf_find(sources, ngx_atp_conf_arg(cf, i));
        if (source == NULL) {
            continue;
        }

        kind = source->package_pool ? "atp_package_pool" : "atp_mcp";

        if (ngx_strcmp(kind, cmd->post) != 0) {
            return ngx_atp_conf_error(cf, "\"%V\" is an %s, not an %s",
                                      &source->name, kind, cmd->post);
        }
    }

    return ngx_atp_conf_link(cf, &agent->sources, sources, cmd->post);
}


static char *
ngx_atp_conf_tools(ngx_conf_t *cf, ngx_command_t *cmd, void *conf)
{
    ngx_atp_agent_conf_t  *agent = conf;

    char                        *rv;
    ngx_str_t                   *name;
    ngx_uint_t                   i;
    ngx_atp_client_tool_conf_t  *tool;

    for (i = 1; i < cf->args->nelts; i++) {
        name = ngx_atp_conf_arg(cf, i);

        tool = ngx_atp_main_conf_find(&ngx_atp_conf_main(cf)->client_tools,
                                      name);

        rv = tool ? ngx_atp_conf_link_one(cf, &agent->client_tools, tool)
                  : ngx_atp_conf_builtin(cf, agent, name);

        if (rv != NGX_CONF_OK) {
            return rv;
        }
    }

    return NGX_CONF_OK;
}


static char *
ngx_atp_conf_builtin(ngx_conf_t *cf, ngx_atp_agent_conf_t *agent,
    ngx_str_t *name)
{
    if (!ngx_atp_builtin_exists(name)) {
        return ngx_atp_conf_error(cf, "\"%V\" is neither a built-in tool nor "
                                  "an atp_client_tool", name);
    }

    if (ngx_atp_text_listed(agent->builtins, name)) {
        return ngx_atp_conf_duplicate(cf, name);
    }

    return ngx_atp_conf_list(cf, name, &agent->builtins);
}


static char *
ngx_atp_conf_skills(ngx_conf_t *cf, ngx_command_t *cmd, void *conf)
{
    ngx_atp_agent_conf_t  *agent = conf;

    return ngx_atp_conf_link(cf, &agent->skills,
                             &ngx_atp_conf_main(cf)->skills, "atp_skill");
}


static char *
ngx_atp_conf_agent_finish(ngx_conf_t *cf, ngx_command_t *cmd, void *conf)
{
    ngx_atp_agent_conf_t  *agent = conf;

    if (agent->model == NULL) {
        return ngx_atp_conf_missing(cf, "model");
    }

    ngx_conf_init_value(agent->max_steps, NGX_ATP_DEFAULT_MAX_STEPS);

    if (agent->prompt.data == NULL) {
        ngx_str_set(&agent->prompt, "");
    }

    if (agent->description.data == NULL) {
        ngx_str_set(&agent->description, "");
    }

    return NGX_CONF_OK;
}


ngx_atp_model_conf_t *
ngx_atp_conf_unpriced_model(ngx_conf_t *cf, ngx_array_t *leads)
{
    return ngx_atp_agent_search(leads, ++ngx_atp_conf_ctx(cf)->searches,
                                ngx_atp_agent_unpriced, NULL);
}


/* visits the agents and all that they may delegate to, once each */

static void *
ngx_atp_agent_search(ngx_array_t *agents, ngx_uint_t search,
    ngx_atp_agent_visit_pt visit, void *data)
{
    void                   *found;
    ngx_uint_t              i;
    ngx_atp_agent_block_t  *block;

    found = NULL;

    for (i = 0; agents && i < agents->nelts && found == NULL; i++) {
        block = ((ngx_atp_agent_block_t **) agents->elts)[i];

        if (block->search == search) {
            continue;
        }

        block->search = search;

        found = visit(&block->conf, data);

        if (found == NULL) {
            found = ngx_atp_agent_search(block->conf.delegates, search, visit,
                                         data);
        }
    }

    return found;
}


static void *
ngx_atp_agent_delegates_to(ngx_atp_agent_conf_t *agent, void *data)
{
    ngx_atp_agent_conf_t  *target = data;

    return ngx_atp_main_conf_find(agent->delegates, &target->name) ? agent
                                                                   : NULL;
}


static void *
ngx_atp_agent_unpriced(ngx_atp_agent_conf_t *agent, void *data)
{
    ngx_atp_model_conf_t  *model;

    model = ngx_atp_model_unpriced(agent->model);

    return model ? model : ngx_atp_model_unpriced(agent->title_model);
}


static ngx_atp_model_conf_t *
ngx_atp_model_unpriced(ngx_atp_model_conf_t *model)
{
    while (model && model->priced) {
        model = model->fallback;
    }

    return model;
}
