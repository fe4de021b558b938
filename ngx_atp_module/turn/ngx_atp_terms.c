
#include "turn/ngx_atp_terms.h"
#include "store/ngx_atp_store.h"


typedef void (*ngx_atp_terms_item_pt)(void *item, const ngx_atp_json_t *stored);


static void ngx_atp_grant_write(ngx_atp_buf_t *out,
    const ngx_atp_grant_t *grant);
static void ngx_atp_turn_request_read(ngx_atp_turn_request_t *request,
    const ngx_atp_json_t *stored);
static ngx_int_t ngx_atp_terms_read_agents(ngx_atp_terms_t *terms,
    ngx_atp_json_t *stored, ngx_pool_t *pool);
static ngx_int_t ngx_atp_terms_read_agent(ngx_atp_agent_terms_t *agent,
    const ngx_atp_json_t *stored, ngx_pool_t *pool);
static ngx_int_t ngx_atp_terms_read_list(ngx_array_t *list, size_t size,
    ngx_atp_terms_item_pt read, const ngx_atp_json_t *stored, ngx_pool_t *pool);
static void ngx_atp_terms_read_name(void *item, const ngx_atp_json_t *stored);
static void ngx_atp_terms_read_index(void *item, const ngx_atp_json_t *stored);
static void ngx_atp_terms_read_skill(void *item, const ngx_atp_json_t *stored);
static void ngx_atp_terms_read_client_tool(void *item,
    const ngx_atp_json_t *stored);
static void ngx_atp_terms_write_agent(ngx_atp_buf_t *out, ngx_atp_user_t *user,
    ngx_atp_agent_conf_t *agent, const ngx_str_t *model, ngx_array_t *team);
static void ngx_atp_terms_write_tools(ngx_atp_buf_t *out, ngx_atp_user_t *user,
    ngx_atp_agent_conf_t *agent);


void
ngx_atp_turn_request_init(ngx_atp_turn_request_t *request)
{
    ngx_memzero(request, sizeof(ngx_atp_turn_request_t));

    request->stream = 1;
    request->interactive = 1;
    request->retract = 1;
}


ngx_int_t
ngx_atp_grant_read(ngx_atp_grant_t *grant, const ngx_atp_json_t *stored,
    ngx_pool_t *pool)
{
    ngx_atp_json_t  *user;

    ngx_memzero(grant, sizeof(ngx_atp_grant_t));

    grant->granted = ngx_atp_json_integer(stored, "granted", 0);

    user = ngx_atp_json_get(stored, "user");

    if (ngx_atp_id_parse(&grant->user.id, "prj_", ngx_atp_json_text(user, "id"))
        != NGX_OK)
    {
        return NGX_DECLINED;
    }

    (void) ngx_atp_id_parse(&grant->user.key_id, "key_",
                            ngx_atp_json_text(user, "key"));
    (void) ngx_atp_id_parse(&grant->user.backend, "prj_",
                            ngx_atp_json_text(user, "backend"));

    grant->user.realm = *ngx_atp_json_text(user, "realm");
    grant->user.name = *ngx_atp_json_text(user, "name");
    grant->user.groups = *ngx_atp_json_text(user, "groups");

    grant->location = *ngx_atp_json_text(stored, "location");
    grant->lapsed = ngx_atp_json_flag(stored, "lapsed", 0);
    grant->rules = *ngx_atp_json_text(stored, "rules");
    grant->budgets = ngx_atp_json_get(stored, "budgets");
    grant->wait_time = ngx_atp_json_integer(stored, "wait_time", 0);
    grant->chat_ttl = ngx_atp_json_integer(stored, "chat_ttl", 0);
    grant->storage = ngx_atp_json_integer(stored, "storage", 0);

    return ngx_atp_terms_read_list(&grant->leads, sizeof(ngx_str_t),
                                   ngx_atp_terms_read_name,
                                   ngx_atp_json_get(stored, "leads"), pool);
}


ngx_str_t *
ngx_atp_grant_text(const ngx_atp_grant_t *grant, ngx_pool_t *pool)
{
    ngx_atp_buf_t  members;

    ngx_atp_buf_init(&members, pool, NGX_ATP_MAX_GRANT);
    ngx_atp_grant_write(&members, grant);

    if (members.failed) {
        return NULL;
    }

    return ngx_atp_json_format(pool, "{%V}", &members.str);
}


/* appends members, since the terms hold them at their own top level */

static void
ngx_atp_grant_write(ngx_atp_buf_t *out, const ngx_atp_grant_t *grant)
{
    ngx_uint_t             i;
    const ngx_atp_user_t  *user;

    user = &grant->user;

    ngx_atp_json_write(out, "%,'granted':%L,'location':%Q,'lapsed':%b",
                       grant->granted, &grant->location, grant->lapsed);

    ngx_atp_json_write(out, ",'user':{'id':%Q,'key':%Q,'realm':%Q,'name':%Q,"
                       "'groups':%Q,'backend':%Q}", ngx_atp_id_str(&user->id),
                       ngx_atp_id_str(&user->key_id), &user->realm, &user->name,
                       &user->groups, ngx_atp_id_str(&user->backend));

    ngx_atp_json_write(out, ",'wait_time':%L,'chat_ttl':%L,'storage':%L,"
                       "'budgets':%J,'rules':%Q,'leads':[", grant->wait_time,
                       grant->chat_ttl, grant->storage, grant->budgets,
                       &grant->rules);

    for (i = 0; i < grant->leads.nelts; i++) {
        ngx_atp_json_write(out, "%,%Q", (ngx_str_t *) grant->leads.elts + i);
    }

    ngx_atp_json_write(out, "]");
}


ngx_int_t
ngx_atp_terms_read(ngx_atp_terms_t *terms, const ngx_atp_json_t *stored,
    ngx_pool_t *pool)
{
    ngx_memzero(terms, sizeof(ngx_atp_terms_t));

    if (ngx_atp_grant_read(&terms->grant, stored, pool) != NGX_OK) {
        return NGX_ERROR;
    }

    ngx_atp_turn_request_read(&terms->request, stored);

    (void) ngx_atp_id_parse(&terms->workspace, "wsp_",
                            ngx_atp_json_text(stored, "workspace"));
    (void) ngx_atp_id_parse(&terms->team, "team_",
                            ngx_atp_json_text(stored, "team"));

    terms->format = ngx_atp_json_integer(stored, "format", 0);
    terms->message = ngx_atp_json_get(stored, "message");
    terms->attachments = ngx_atp_json_get(stored, "attachments");
    terms->occurrence = ngx_atp_json_get(stored, "wakeup");
    terms->skipped = *ngx_atp_json_text(stored, "skipped");
    terms->sealed_token = *ngx_atp_json_text(stored, "token");
    terms->resumes = ngx_atp_json_flag(stored, "resumes", 0);
    terms->traceparent = *ngx_atp_json_text(stored, "traceparent");
    terms->tracestate = *ngx_atp_json_text(stored, "tracestate");

    if (ngx_atp_terms_read_list(&terms->declared_tools,
                                sizeof(ngx_atp_client_tool_conf_t),
                                ngx_atp_terms_read_client_tool,
                                terms->request.tools, pool)
        != NGX_OK)
    {
        return NGX_ERROR;
    }

    return ngx_atp_terms_read_agents(terms, ngx_atp_json_get(stored, "agents"),
                                     pool);
}


static void
ngx_atp_turn_request_read(ngx_atp_turn_request_t *request,
    const ngx_atp_json_t *stored)
{
    ngx_atp_turn_request_init(request);

    request->input = *ngx_atp_json_text(stored, "input");
    request->text = *ngx_atp_json_text(ngx_atp_json_get(stored, "message"),
                                       "text");
    request->model = *ngx_atp_json_text(stored, "model");
    request->timezone = *ngx_atp_json_text(stored, "timezone");
    request->strict_model = ngx_atp_json_flag(stored, "strict_model",
                                              request->strict_model);
    request->stream = ngx_atp_json_flag(stored, "stream", request->stream);
    request->interactive = ngx_atp_json_flag(stored, "interactive",
                                             request->interactive);
    request->retract = ngx_atp_json_flag(stored, "retract", request->retract);
    request->no_forms = ngx_atp_json_flag(stored, "no_forms", 0);
    request->max_tokens = ngx_atp_json_integer(stored, "max_tokens", 0);
    request->system = *ngx_atp_json_text(stored, "system");
    request->tools = ngx_atp_json_get(stored, "declared_tools");
    request->history = ngx_atp_json_get(stored, "history");
    request->adds_history = ngx_atp_json_flag(stored, "adds_history", 0);
}


static ngx_int_t
ngx_atp_terms_read_agents(ngx_atp_terms_t *terms, ngx_atp_json_t *stored,
    ngx_pool_t *pool)
{
    ngx_uint_t       i;
    ngx_atp_json_t  *agent;

    agent = ngx_atp_json_first(stored);

    terms->stored_agents = stored;
    terms->nagents = agent ? stored->count : 1;
    terms->agents = ngx_palloc(pool,
                               terms->nagents * sizeof(ngx_atp_agent_terms_t));
    if (terms->agents == NULL) {
        return NGX_ERROR;
    }

    for (i = 0; i < terms->nagents; i++) {
        if (ngx_atp_terms_read_agent(&terms->agents[i], agent, pool) != NGX_OK)
        {
            return NGX_ERROR;
        }

        agent = agent ? agent->next : NULL;
    }

    return NGX_OK;
}


static ngx_int_t
ngx_atp_terms_read_agent(ngx_atp_agent_terms_t *agent,
    const ngx_atp_json_t *stored, ngx_pool_t *pool)
{
    agent->name = *ngx_atp_json_text(stored, "name");
    agent->description = *ngx_atp_json_text(stored, "description");
    agent->prompt = *ngx_atp_json_text(stored, "prompt");
    agent->model = *ngx_atp_json_text(stored, "model");
    agent->title_model = *ngx_atp_json_text(stored, "title_model");
    agent->result_schema = ngx_atp_json_get(stored, "result_schema");
    agent->permissions = ngx_atp_json_get(stored, "permissions");
    agent->max_steps = ngx_atp_json_integer(stored, "max_steps", 0);
    agent->own_skills = ngx_atp_json_flag(stored, "own_skills", 0);
    agent->configured = ngx_atp_json_flag(stored, "configured", 0);

    if (ngx_atp_terms_read_list(&agent->delegates, sizeof(ngx_uint_t),
                                ngx_atp_terms_read_index,
                                ngx_atp_json_get(stored, "delegates"), pool)
        != NGX_OK
        || ngx_atp_terms_read_list(&agent->builtins, sizeof(ngx_str_t),
                                   ngx_atp_terms_read_name,
                                   ngx_atp_json_get(stored, "tools"), pool)
           != NGX_OK
        || ngx_atp_terms_read_list(&agent->sources, sizeof(ngx_str_t),
                                   ngx_atp_terms_read_name,
                                   ngx_atp_json_get(stored, "sources"), pool)
           != NGX_OK
        || ngx_atp_terms_read_list(&agent->skills,
                                   sizeof(ngx_atp_skill_terms_t),
                                   ngx_atp_terms_read_skill,
                                   ngx_atp_json_get(stored, "skills"), pool)
           != NGX_OK)
    {
        return NGX_ERROR;
    }

    return ngx_atp_terms_read_list(&agent->client_tools,
                                   sizeof(ngx_atp_client_tool_conf_t),
                                   ngx_atp_terms_read_client_tool,
                                   ngx_atp_json_get(stored, "client_tools"),
                                   pool);
}


static ngx_int_t
ngx_atp_terms_read_list(ngx_array_t *list, size_t size,
    ngx_atp_terms_item_pt read, const ngx_atp_json_t *stored, ngx_pool_t *pool)
{
    ngx_atp_json_t  *item;

    if (ngx_array_init(list, pool, stored ? stored->count : 0, size) != NGX_OK)
    {
        return NGX_ERROR;
    }

    ngx_atp_json_each(item, stored) {
        read((u_char *) list->elts + size * list->nelts++, item);
    }

    return NGX_OK;
}


static void
ngx_atp_terms_read_name(void *item, const ngx_atp_json_t *stored)
{
    *(ngx_str_t *) item = *ngx_atp_json_text(stored, NULL);
}


static void
ngx_atp_terms_read_index(void *item, const ngx_atp_json_t *stored)
{
    *(ngx_uint_t *) item = ngx_atp_json_integer(stored, NULL, 0);
}


static void
ngx_atp_terms_read_skill(void *item, const ngx_atp_json_t *stored)
{
    ngx_atp_skill_terms_t  *skill = item;

    skill->name = *ngx_atp_json_text(stored, "name");
    skill->description = *ngx_atp_json_text(stored, "description");
}


static void
ngx_atp_terms_read_client_tool(void *item, const ngx_atp_json_t *stored)
{
    ngx_atp_client_tool_conf_t  *tool = item;

    tool->name = *ngx_atp_json_text(stored, "name");
    tool->description = *ngx_atp_json_text(stored, "description");
    tool->parameters = ngx_atp_json_get(stored, "parameters");
    tool->timeout_seconds = ngx_atp_json_integer(stored, "timeout_seconds", 0);
}


ngx_int_t
ngx_atp_terms_set_team(ngx_atp_terms_t *terms, ngx_atp_offer_t *offer,
    ngx_atp_agent_conf_t *lead, size_t max)
{
    ngx_str_t             *model;
    ngx_uint_t             i, flags;
    ngx_array_t           *team;
    ngx_atp_buf_t          out;
    ngx_atp_json_t        *stored;
    ngx_atp_agent_conf_t  *agent;
    ngx_atp_json_error_t   error = { 0 };

    team = ngx_atp_offer_agents(offer, lead);
    if (team == NULL) {
        return NGX_ERROR;
    }

    ngx_atp_buf_init(&out, offer->pool, max);
    ngx_atp_json_write(&out, "[");

    for (i = 0; i < team->nelts; i++) {
        agent = ngx_atp_item(team, i);
        model = &agent->model->name;

        if (agent == lead && terms->request.model.len) {
            model = &terms->request.model;
        }

        ngx_atp_terms_write_agent(&out, offer->user, agent, model, team);
    }

    ngx_atp_json_write(&out, "]");

    if (out.failed) {
        return out.failed == NGX_ATP_BUF_TOO_LARGE ? NGX_DECLINED : NGX_ERROR;
    }

    /* a team that a user defined may have no more values than a request */

    flags = ngx_atp_id_derived(&terms->team) ? NGX_ATP_JSON_STORED : 0;

    stored = ngx_atp_json_parse(offer->pool, &out.str, flags, &error);
    if (stored == NULL) {
        return error.reason ? NGX_DECLINED : NGX_ERROR;
    }

    return ngx_atp_terms_read_agents(terms, stored, offer->pool);
}


static void
ngx_atp_terms_write_agent(ngx_atp_buf_t *out, ngx_atp_user_t *user,
    ngx_atp_agent_conf_t *agent, const ngx_str_t *model, ngx_array_t *team)
{
    ngx_int_t   index;
    ngx_uint_t  i;

    ngx_atp_json_write(out, "%,{'name':%Q,'description':%Q,'prompt':%Q,"
                       "'model':%Q,'max_steps':%i", &agent->name,
                       &agent->description, &agent->prompt, model,
                       agent->max_steps);

    if (agent->title_model) {
        ngx_atp_json_write(out, ",'title_model':%Q", &agent->title_model->name);
    }

    if (agent->id.len) {
        ngx_atp_json_write(out, ",'configured':true");
    }

    if (agent->own_skills) {
        ngx_atp_json_write(out, ",'own_skills':true");
    }

    if (ngx_atp_json_first(agent->permissions)) {
        ngx_atp_json_write(out, ",'permissions':%J", agent->permissions);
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
    ngx_atp_terms_write_tools(out, user, agent);
    ngx_atp_json_write(out, "}");
}


static void
ngx_atp_terms_write_tools(ngx_atp_buf_t *out, ngx_atp_user_t *user,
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


ngx_str_t *
ngx_atp_terms_text(const ngx_atp_terms_t *terms, ngx_pool_t *pool)
{
    ngx_atp_buf_t                 *out;
    const ngx_atp_turn_request_t  *request;

    request = &terms->request;

    out = ngx_palloc(pool, sizeof(ngx_atp_buf_t));
    if (out == NULL) {
        return NULL;
    }

    ngx_atp_buf_init(out, pool, NGX_ATP_MAX_TERMS);

    ngx_atp_json_write(out, "{'format':%i", (ngx_int_t) NGX_ATP_FORMAT);

    /* turn_commit.lua finds it in this place */

    if (terms->sealed_token.len) {
        ngx_atp_json_write(out, ",'token':%Q", &terms->sealed_token);
    }

    if (terms->tracestate.len) {
        ngx_atp_json_write(out, ",'tracestate':%Q", &terms->tracestate);
    }

    ngx_atp_grant_write(out, &terms->grant);

    ngx_atp_json_write(out, ",'workspace':%Q,'team':%Q,'agents':%J,"
                       "'resumes':%b,'traceparent':%Q",
                       ngx_atp_id_str(&terms->workspace),
                       ngx_atp_id_str(&terms->team), terms->stored_agents,
                       terms->resumes, &terms->traceparent);

    ngx_atp_json_write(out, ",'input':%Q,'model':%Q,'strict_model':%b,"
                       "'stream':%b,'interactive':%b", &request->input,
                       request->model.len ? &request->model : NULL,
                       request->strict_model, request->stream,
                       request->interactive);

    if (request->timezone.len) {
        ngx_atp_json_write(out, ",'timezone':%Q", &request->timezone);
    }

    if (!request->retract) {
        ngx_atp_json_write(out, ",'retract':false");
    }

    if (request->no_forms) {
        ngx_atp_json_write(out, ",'no_forms':true");
    }

    if (request->max_tokens) {
        ngx_atp_json_write(out, ",'max_tokens':%L", request->max_tokens);
    }

    if (request->system.len) {
        ngx_atp_json_write(out, ",'system':%Q", &request->system);
    }

    if (request->tools) {
        ngx_atp_json_write(out, ",'declared_tools':%J", request->tools);
    }

    if (ngx_atp_json_first(request->history)) {
        ngx_atp_json_write(out, ",'history':%J,'adds_history':%b",
                           request->history, request->adds_history);
    }

    if (terms->occurrence) {
        ngx_atp_json_write(out, ",'wakeup':%J", terms->occurrence);
    }

    if (terms->skipped.len) {
        ngx_atp_json_write(out, ",'skipped':%Q", &terms->skipped);
    }

    if (terms->attachments) {
        ngx_atp_json_write(out, ",'attachments':%J", terms->attachments);
    }

    if (terms->message) {
        ngx_atp_json_write(out, ",'message':%J}", terms->message);

    } else {
        ngx_atp_json_write(out, ",'message':{'role':'user','text':%Q}}",
                           &request->text);
    }

    return out->failed ? NULL : &out->str;
}
