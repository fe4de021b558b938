
/*
 * The rules of each kind of definition.  A check looks only at what the body
 * sets, so that a definition can be mended a field at a time.
 */


#include "api/ngx_atp_request_store.h"
#include "api/team/ngx_atp_catalog.h"
#include "api/team/ngx_atp_definition.h"
#include "team/ngx_atp_permission.h"


#define NGX_ATP_MAX_MEMBERS  32
#define NGX_ATP_MAX_ENABLED  64

#define NGX_ATP_NULLABLE     (NGX_ATP_JSON_STRING|NGX_ATP_JSON_NULL)
#define NGX_ATP_NEEDED       (NGX_ATP_FIELD_REQUIRED|NGX_ATP_FIELD_NOT_BLANK)

#define NGX_ATP_TOOL_LETTERS  "abcdefghijklmnopqrstuvwxyz0123456789_"


static ngx_int_t ngx_atp_kind_check_agent(ngx_atp_definition_t *definition);
static ngx_int_t ngx_atp_kind_check_enabled(ngx_atp_definition_t *definition);
static ngx_int_t ngx_atp_kind_check_team(ngx_atp_definition_t *definition);
static const char *ngx_atp_kind_check_member(ngx_atp_definition_t *definition,
    ngx_atp_json_t *member);
static ngx_str_t *ngx_atp_kind_agent_name(ngx_atp_definition_t *definition,
    const ngx_str_t *id);
static ngx_atp_json_t *ngx_atp_kind_own(ngx_atp_definition_t *definition,
    const char *kind, const char *field, const ngx_str_t *value);
static ngx_int_t ngx_atp_kind_check_tool(ngx_atp_definition_t *definition);
static ngx_int_t ngx_atp_kind_check_skill(ngx_atp_definition_t *definition);
static ngx_flag_t ngx_atp_kind_spelt(const ngx_str_t *name,
    const char *letters);
static ngx_flag_t ngx_atp_kind_among(const ngx_str_t *name,
    const char *const *names);
static ngx_int_t ngx_atp_kind_refuse(ngx_atp_definition_t *definition,
    const char *field, const char *flaw);
static void ngx_atp_kind_show_agent(ngx_atp_definition_t *definition,
    ngx_atp_json_t *agent);
static void ngx_atp_kind_show_team(ngx_atp_definition_t *definition,
    ngx_atp_json_t *team);
static void ngx_atp_kind_show_tool(ngx_atp_definition_t *definition,
    ngx_atp_json_t *tool);
static void ngx_atp_kind_show_skill(ngx_atp_definition_t *definition,
    ngx_atp_json_t *skill);


static const ngx_atp_field_t  ngx_atp_agent_fields[] = {
    { "name", NGX_ATP_JSON_STRING, NGX_ATP_NEEDED, 1, 255 },
    { "system_prompt", NGX_ATP_JSON_STRING, NGX_ATP_FIELD_REQUIRED, 1, 0 },
    { "mode", NGX_ATP_JSON_STRING, NGX_ATP_FIELD_REQUIRED, 0, 0 },
    { "description", NGX_ATP_NULLABLE, 0, 0, 65535 },
    { "model", NGX_ATP_NULLABLE, 0, 0, 255 },
    { "tools_enabled", NGX_ATP_JSON_ARRAY, 0, 0, NGX_ATP_MAX_ENABLED },
    { "external_tools_enabled", NGX_ATP_JSON_ARRAY, 0, 0, NGX_ATP_MAX_ENABLED },
    { "permissions", NGX_ATP_JSON_OBJECT, 0, 0, 0 },
    { "config", NGX_ATP_JSON_OBJECT, 0, 0, 0 },
    { "can_write_knowledge", NGX_ATP_JSON_BOOLEAN, 0, 0, 0 },
    { "can_write_skills", NGX_ATP_JSON_BOOLEAN, 0, 0, 0 },
    { NULL, 0, 0, 0, 0 }
};


static const ngx_atp_field_t  ngx_atp_team_fields[] = {
    { "name", NGX_ATP_JSON_STRING, NGX_ATP_NEEDED, 1, 255 },
    { "orchestrator_id", NGX_ATP_JSON_STRING, NGX_ATP_NEEDED, 1, 31 },
    { "description", NGX_ATP_NULLABLE, 0, 0, 65535 },
    { "members", NGX_ATP_JSON_ARRAY, 0, 0, NGX_ATP_MAX_MEMBERS },
    { NULL, 0, 0, 0, 0 }
};


static const ngx_atp_field_t  ngx_atp_tool_fields[] = {
    { "name", NGX_ATP_JSON_STRING, NGX_ATP_FIELD_REQUIRED, 1, 255 },
    { "parameters", NGX_ATP_JSON_OBJECT, NGX_ATP_FIELD_REQUIRED, 0, 0 },
    { "kind", NGX_ATP_JSON_STRING, 0, 0, 0 },
    { "description", NGX_ATP_NULLABLE, 0, 0, 65535 },
    { "timeout_seconds", NGX_ATP_JSON_NUMBER, NGX_ATP_FIELD_INTEGER, 1, 600 },
    { NULL, 0, 0, 0, 0 }
};


static const ngx_atp_field_t  ngx_atp_skill_fields[] = {
    { "name", NGX_ATP_JSON_STRING, NGX_ATP_FIELD_REQUIRED, 1, 64 },
    { "content", NGX_ATP_JSON_STRING, NGX_ATP_NEEDED, 1, 65535 },
    { "description", NGX_ATP_NULLABLE, 0, 0, 65535 },
    { NULL, 0, 0, 0, 0 }
};


const ngx_atp_kind_t  ngx_atp_kinds[] = {

    { NGX_ATP_AGENTS, "agt_", "id", ngx_atp_agent_fields,
      "'name':null,'system_prompt':null,'mode':null,'description':null,"
      "'model':null,'tools_enabled':[],'external_tools_enabled':[],"
      "'permissions':{},'config':{},'can_write_knowledge':false,"
      "'can_write_skills':false",
      "This agent orchestrates a team. Give the team another first.",
      ngx_atp_catalog_agents, ngx_atp_kind_check_agent,
      ngx_atp_kind_show_agent, 0 },

    { NGX_ATP_TEAMS, "team_", "id", ngx_atp_team_fields,
      "'name':null,'description':null,'orchestrator_id':null,'members':[]",
      "Chats use this team. Delete them first.",
      ngx_atp_catalog_teams, ngx_atp_kind_check_team,
      ngx_atp_kind_show_team, 0 },

    { NGX_ATP_TOOLS, "twl_", "name", ngx_atp_tool_fields,
      "'name':null,'kind':'client','description':null,'parameters':null,"
      "'timeout_seconds':120",
      "",
      ngx_atp_catalog_tools, ngx_atp_kind_check_tool,
      ngx_atp_kind_show_tool, 0 },

    { NGX_ATP_SKILLS, "psk_", "id", ngx_atp_skill_fields,
      "'name':null,'description':null,'content':null",
      "",
      ngx_atp_catalog_skills, ngx_atp_kind_check_skill,
      ngx_atp_kind_show_skill, 1 },

    { NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, 0 }
};


/* an agent with members or skills has these, whether or not it lists them */
static const char *const  ngx_atp_implied_tools[] = {
    "delegate_task", "skill_list", "skill_read", NULL
};


static const char *const  ngx_atp_reserved_skills[] = {
    "filesystem", "read_wiki", "read_skills", "memory", "execute",
    "server_tools", "write_wiki", "create_skills", NULL
};


static ngx_int_t
ngx_atp_kind_check_agent(ngx_atp_definition_t *definition)
{
    ngx_str_t       *mode, *model;
    ngx_atp_json_t  *body, *config;

    body = definition->rq->body;
    mode = ngx_atp_json_text(definition->item, "mode");
    model = ngx_atp_json_string(body, "model");

    if (!ngx_atp_text_is(mode, "primary") && !ngx_atp_text_is(mode, "subagent"))
    {
        return ngx_atp_kind_refuse(definition, "mode",
                                   "must be \"primary\" or \"subagent\"");
    }

    if (ngx_atp_stock_model(&definition->stock, model) == NULL) {
        ngx_atp_refuse_field(definition->rq, "unknown_model", "model", "The "
                             "field \"model\" names none of those in GET "
                             "/models.");
        return NGX_DECLINED;
    }

    config = ngx_atp_json_get(body, "config");

    if (config && config->first) {
        return ngx_atp_kind_refuse(definition, "config",
                                   "must be empty: only the operator sets a "
                                   "model's parameters");
    }

    if (ngx_atp_json_flag(body, "can_write_knowledge", 0)) {
        return ngx_atp_kind_refuse(definition, "can_write_knowledge",
                                   "must be false: there is no knowledge base");
    }

    if (ngx_atp_json_flag(body, "can_write_skills", 0)) {
        return ngx_atp_kind_refuse(definition, "can_write_skills",
                                   "must be false: no tool writes skills");
    }

    if (!ngx_atp_permissions_valid(ngx_atp_json_get(body, "permissions"))) {
        return ngx_atp_kind_refuse(definition, "permissions",
                                   "must say \"allow\", \"ask\" or \"deny\" of "
                                   "each of at most 256 names");
    }

    return ngx_atp_kind_check_enabled(definition);
}


static ngx_int_t
ngx_atp_kind_check_enabled(ngx_atp_definition_t *definition)
{
    ngx_str_t          *name;
    ngx_atp_json_t     *tool;
    ngx_atp_stock_t    *stock;
    ngx_atp_request_t  *rq;

    rq = definition->rq;
    stock = &definition->stock;

    ngx_atp_json_each(tool, ngx_atp_json_get(rq->body, "tools_enabled")) {
        name = ngx_atp_json_text(tool, "name");

        if (ngx_atp_main_conf_find(&stock->builtins, name) == NULL
            && ngx_atp_stock_source(stock, name) == NULL
            && !ngx_atp_kind_among(name, ngx_atp_implied_tools))
        {
            ngx_atp_refuse_field(rq, NULL, "tools_enabled", "Each item of "
                                 "\"tools_enabled\" needs a \"name\" that a "
                                 "configured agent in GET /agents has there, "
                                 "and \"%V\" is none.", name);
            return NGX_DECLINED;
        }
    }

    ngx_atp_json_each(tool,
                      ngx_atp_json_get(rq->body, "external_tools_enabled"))
    {
        name = ngx_atp_json_text(tool, "name");

        if (ngx_atp_main_conf_find(&stock->client_tools, name) == NULL
            && !ngx_atp_kind_own(definition, NGX_ATP_TOOLS, "name", name))
        {
            ngx_atp_refuse_field(rq, NULL, "external_tools_enabled", "Each "
                                 "item of \"external_tools_enabled\" needs a "
                                 "\"name\" from GET /tools, and \"%V\" is "
                                 "none.", name);
            return NGX_DECLINED;
        }
    }

    return NGX_OK;
}


/* that the user's own orchestrator is primary is checked by the store */

static ngx_int_t
ngx_atp_kind_check_team(ngx_atp_definition_t *definition)
{
    ngx_str_t             *id;
    ngx_flag_t             offered;
    const char            *flaw;
    ngx_atp_json_t        *body, *member;
    ngx_atp_agent_conf_t  *lead;

    body = definition->rq->body;
    id = ngx_atp_json_text(definition->item, "orchestrator_id");
    lead = ngx_atp_stock_agent(&definition->stock, id);

    if (lead) {
        offered = ngx_atp_offer_lead(definition->stock.offer.leads,
                                     &lead->team_id) != NULL;

    } else {
        offered = ngx_atp_kind_own(definition, NGX_ATP_AGENTS, "id", id)
                  != NULL;
    }

    if (!offered) {
        ngx_atp_refuse_field(definition->rq, NULL, "orchestrator_id",
                             NGX_ATP_NO_PRIMARY);
        return NGX_DECLINED;
    }

    ngx_atp_json_each(member, ngx_atp_json_get(body, "members")) {
        flaw = ngx_atp_kind_check_member(definition, member);

        if (flaw) {
            return ngx_atp_kind_refuse(definition, "members", flaw);
        }
    }

    if (ngx_atp_json_find_item(ngx_atp_json_get(definition->item, "members"),
                               "agent_definition_id", id))
    {
        return ngx_atp_kind_refuse(definition, "members",
                                   "must not hold the orchestrator");
    }

    return NGX_OK;
}


static const char *
ngx_atp_kind_check_member(ngx_atp_definition_t *definition,
    ngx_atp_json_t *member)
{
    ngx_str_t       *id;
    ngx_atp_json_t  *role;

    id = ngx_atp_json_text(member, "agent_definition_id");
    role = ngx_atp_json_get(member, "role");

    if (ngx_atp_kind_agent_name(definition, id) == NULL) {
        return "needs an \"agent_definition_id\" from GET /agents in each item";
    }

    if (ngx_atp_json_find_item(ngx_atp_json_get(definition->rq->body,
                                                "members"),
                               "agent_definition_id", id)
        != member)
    {
        return "must not hold an agent twice";
    }

    if (role && (!ngx_atp_json_is(role, NGX_ATP_NULLABLE)
                 || ngx_atp_text_length(&role->text) > 255))
    {
        return "takes a \"role\" of at most 255 characters";
    }

    if (ngx_atp_json_get(member, "position")) {
        return "takes no \"position\", since its order is that of the array";
    }

    if (member->count > (role ? 2 : 1)) {
        return "takes only \"agent_definition_id\" and \"role\" in an item";
    }

    return NULL;
}


static ngx_str_t *
ngx_atp_kind_agent_name(ngx_atp_definition_t *definition, const ngx_str_t *id)
{
    ngx_atp_agent_conf_t  *agent;

    agent = ngx_atp_stock_agent(&definition->stock, id);

    if (agent) {
        return &agent->name;
    }

    return ngx_atp_json_string(ngx_atp_kind_own(definition, NGX_ATP_AGENTS,
                                                "id", id),
                               "name");
}


static ngx_atp_json_t *
ngx_atp_kind_own(ngx_atp_definition_t *definition, const char *kind,
    const char *field, const ngx_str_t *value)
{
    ngx_atp_json_t  *entry;

    ngx_atp_json_each(entry, definition->outline) {
        if (ngx_atp_text_equal(ngx_atp_json_text(entry, field), value)
            && ngx_atp_text_is(ngx_atp_json_text(entry, "kind"), kind))
        {
            break;
        }
    }

    return entry;
}


static ngx_int_t
ngx_atp_kind_check_tool(ngx_atp_definition_t *definition)
{
    ngx_str_t       *name;
    ngx_atp_json_t  *tool, *field;

    tool = definition->item;
    name = ngx_atp_json_text(tool, "name");

    if (ngx_atp_main_conf->keyring == NULL) {
        ngx_atp_refuse(definition->rq, NGX_ATP_E_ACCESS_DENIED, "Calls of "
                       "client tools are signed, and this server has no key "
                       "for that. Its operator must set atp_secret_file.");
        return NGX_DECLINED;
    }

    ngx_atp_json_each(field, definition->rq->body) {
        if (definition->rq->http->method == NGX_HTTP_PUT
            && (ngx_atp_text_is(&field->key, "name")
                || ngx_atp_text_is(&field->key, "kind")))
        {
            return ngx_atp_kind_refuse(definition, (char *) field->key.data,
                                       "cannot be set");
        }
    }

    if (!ngx_atp_kind_spelt(name, NGX_ATP_TOOL_LETTERS)) {
        return ngx_atp_kind_refuse(definition, "name", "must be lower-case "
                                   "letters, digits and \"_\", starting with a "
                                   "letter");
    }

    if (ngx_atp_builtin_reserved(name)) {
        return ngx_atp_kind_refuse(definition, "name",
                                   "is reserved for a built-in tool");
    }

    if (!ngx_atp_text_is(ngx_atp_json_text(tool, "kind"), "client")) {
        return ngx_atp_kind_refuse(definition, "kind", "must be \"client\"");
    }

    field = ngx_atp_json_get(tool, "parameters");

    if (!ngx_atp_text_is(ngx_atp_json_text(field, "type"), "object")) {
        return ngx_atp_kind_refuse(definition, "parameters", "must be a schema "
                                   "whose \"type\" is \"object\"");
    }

    return NGX_OK;
}


static ngx_int_t
ngx_atp_kind_check_skill(ngx_atp_definition_t *definition)
{
    ngx_str_t       *name;
    ngx_atp_json_t  *field;

    name = ngx_atp_json_text(definition->item, "name");

    if (!ngx_atp_kind_spelt(name, NGX_ATP_TOOL_LETTERS "-")) {
        return ngx_atp_kind_refuse(definition, "name", "must be lower-case "
                                   "letters, digits, \"_\" and \"-\", starting "
                                   "with a letter");
    }

    if (ngx_atp_kind_among(name, ngx_atp_reserved_skills)) {
        return ngx_atp_kind_refuse(definition, "name", "is reserved");
    }

    ngx_atp_json_each(field, definition->item) {
        if (field->type == NGX_ATP_JSON_STRING
            && ngx_strlen(field->text.data) != field->text.len)
        {
            return ngx_atp_kind_refuse(definition, (char *) field->key.data,
                                       "must not hold a NUL character");
        }
    }

    return NGX_OK;
}


static ngx_flag_t
ngx_atp_kind_spelt(const ngx_str_t *name, const char *letters)
{
    return name->data[0] >= 'a'
           && strspn((char *) name->data, letters) == name->len;
}


static ngx_flag_t
ngx_atp_kind_among(const ngx_str_t *name, const char *const *names)
{
    while (*names && !ngx_atp_text_is(name, *names)) {
        names++;
    }

    return *names != NULL;
}


static ngx_int_t
ngx_atp_kind_refuse(ngx_atp_definition_t *definition, const char *field,
    const char *flaw)
{
    ngx_atp_refuse_field(definition->rq, NULL, field, "The field \"%s\" %s.",
                         field, flaw);

    return NGX_DECLINED;
}


static void
ngx_atp_kind_show_agent(ngx_atp_definition_t *definition, ngx_atp_json_t *agent)
{
    ngx_atp_json_write(&definition->rq->out, "%M", agent);
    ngx_atp_write_owner(definition->rq);
}


/* a member that was deleted, or is not offered here, is left out */

static void
ngx_atp_kind_show_team(ngx_atp_definition_t *definition, ngx_atp_json_t *team)
{
    ngx_str_t       *id, *name;
    ngx_uint_t       position;
    ngx_atp_buf_t   *out;
    ngx_atp_json_t  *item;

    out = &definition->rq->out;
    position = 0;

    ngx_atp_json_each(item, team) {
        if (!ngx_atp_text_is(&item->key, "members")) {
            ngx_atp_json_write(out, "%Q:%J,", &item->key, item);
        }
    }

    ngx_atp_json_write(out, "'members':[");

    ngx_atp_json_each(item, ngx_atp_json_get(team, "members")) {
        id = ngx_atp_json_text(item, "agent_definition_id");
        name = ngx_atp_kind_agent_name(definition, id);

        if (name) {
            ngx_atp_json_write(out, "%,{'agent_definition_id':%Q,'name':%Q,"
                               "'position':%i,'role':%Q}", id, name, position++,
                               ngx_atp_json_string(item, "role"));
        }
    }

    ngx_atp_json_write(out, "]");
    ngx_atp_write_owner(definition->rq);
}


/* the SDKs reject a tool or a skill that has any further member */

static void
ngx_atp_kind_show_tool(ngx_atp_definition_t *definition, ngx_atp_json_t *tool)
{
    ngx_atp_json_write(&definition->rq->out, "%M", tool);
}


static void
ngx_atp_kind_show_skill(ngx_atp_definition_t *definition, ngx_atp_json_t *skill)
{
    ngx_str_t  ulid;

    ulid.data = ngx_atp_id_ulid(&definition->rq->user.id);
    ulid.len = NGX_ATP_ULID_LEN;

    ngx_atp_json_write(&definition->rq->out, "%M,'project_id':'prj_%V',"
                       "'created_by_user_id':'usr_%V'", skill, &ulid, &ulid);
}
