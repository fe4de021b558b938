
#include "turn/call/ngx_atp_toolset.h"
#include "team/ngx_atp_permission.h"
#include "team/ngx_atp_chat_sessions.h"
#include "team/ngx_atp_settings.h"
#include "turn/call/ngx_atp_builtin.h"
#include "turn/call/ngx_atp_client_tool.h"
#include "turn/ngx_atp_journal.h"
#include "turn/ngx_atp_trace.h"


#define NGX_ATP_MAX_TOOL_NAME  64


typedef struct {
    ngx_atp_link_t   link;
    ngx_queue_t      queue;
    ngx_str_t        user_id;
    ngx_atp_op_t    *op;          /* reads the user's settings */
    ngx_uint_t       version;     /* of the turn's tools, when last listed */
    ngx_flag_t       listing;
} ngx_atp_turn_link_t;


static ngx_flag_t ngx_atp_toolset_listed(ngx_atp_turn_t *turn,
    ngx_atp_turn_link_t *held);
static void ngx_atp_toolset_on_settings(ngx_atp_op_t *op);
static void ngx_atp_toolset_list(ngx_atp_turn_link_t *held);
static void ngx_atp_toolset_on_listed(ngx_atp_link_t *link);
static void ngx_atp_toolset_on_wait(ngx_atp_link_t *link);
static void ngx_atp_toolset_on_session(ngx_atp_link_t *link);
static ngx_int_t ngx_atp_toolset_build(ngx_atp_agent_t *agent);
static ngx_atp_link_t *ngx_atp_toolset_link_named(ngx_atp_turn_t *turn,
    const ngx_str_t *name);


ngx_int_t
ngx_atp_toolset_restore_session(ngx_atp_turn_t *turn, const ngx_str_t *source,
    const ngx_str_t *session)
{
    ngx_atp_link_t  *link;

    if (ngx_atp_main_conf_find(&ngx_atp_main_conf->sources, source) == NULL) {
        return NGX_OK;
    }

    link = ngx_atp_toolset_link_named(turn, source);

    return link ? ngx_atp_text_copy(turn->pool, &link->session, session)
                : NGX_ERROR;
}


static ngx_atp_link_t *
ngx_atp_toolset_link_named(ngx_atp_turn_t *turn, const ngx_str_t *name)
{
    return ngx_atp_toolset_link(turn,
                       ngx_atp_main_conf_find(&ngx_atp_main_conf->sources,
                                              name));
}


ngx_atp_link_t *
ngx_atp_toolset_link(ngx_atp_turn_t *turn, ngx_atp_source_t *source)
{
    ngx_queue_t          *q;
    ngx_atp_turn_link_t  *held;

    for (q = ngx_queue_head(&turn->links);
         q != ngx_queue_sentinel(&turn->links);
         q = ngx_queue_next(q))
    {
        held = ngx_queue_data(q, ngx_atp_turn_link_t, queue);

        if (held->link.source == source) {
            return &held->link;
        }
    }

    held = ngx_pcalloc(turn->pool, sizeof(ngx_atp_turn_link_t));
    if (held == NULL) {
        return NULL;
    }

    held->user_id = *ngx_atp_id_str(&turn->user);

    held->link.pool = turn->pool;
    held->link.log = &turn->log;
    held->link.source = source;
    held->link.caller = &turn->caller;
    held->link.user_id = &held->user_id;
    held->link.on_session = ngx_atp_toolset_on_session;
    held->link.on_listed = ngx_atp_toolset_on_listed;
    held->link.on_wait = ngx_atp_toolset_on_wait;
    held->link.owner = turn;

    ngx_queue_insert_tail(&turn->links, &held->queue);

    return &held->link;
}


ngx_flag_t
ngx_atp_toolset_ready(ngx_atp_agent_t *agent)
{
    ngx_str_t       *sources;
    ngx_uint_t       n;
    ngx_flag_t       ready;
    ngx_atp_turn_t  *turn;
    ngx_atp_link_t  *link;

    turn = agent->turn;

    if (agent->tools && agent->tools_version == turn->tools_version) {
        return 1;
    }

    ready = 1;

    sources = agent->terms->sources.elts;

    for (n = 0; n < agent->terms->sources.nelts; n++) {
        link = ngx_atp_toolset_link_named(turn, &sources[n]);

        if (link == NULL) {
            ngx_atp_turn_break(turn);
            return 0;
        }

        if (ngx_atp_toolset_listed(turn, (ngx_atp_turn_link_t *) link)) {
            continue;
        }

        ready = 0;

        if (ngx_atp_source_list_waiting(link)) {
            ngx_atp_turn_stay(turn);

        } else {
            ngx_atp_turn_work(turn);
        }
    }

    if (!ready) {
        if (agent->listing_since == 0) {
            agent->listing_since = ngx_atp_now();
        }

        return 0;
    }

    ngx_atp_trace_wait(agent, "tools", agent->listing_since);

    agent->listing_since = 0;

    if (ngx_atp_toolset_build(agent) != NGX_OK) {
        ngx_atp_turn_break(turn);
        return 0;
    }

    agent->tools_version = turn->tools_version;

    return 1;
}


static ngx_flag_t
ngx_atp_toolset_listed(ngx_atp_turn_t *turn, ngx_atp_turn_link_t *held)
{
    ngx_atp_source_t  *source = held->link.source;

    if (held->listing) {
        return 0;
    }

    if (held->link.tools
        && (held->version == turn->tools_version
            || (source->settings == NULL && source->oauth == NULL)))
    {
        return 1;
    }

    held->listing = 1;
    held->version = turn->tools_version;
    held->link.connects = source->oauth && !turn->terms.grant.lapsed;

    if (source->settings == NULL || turn->terms.grant.lapsed) {
        ngx_atp_toolset_list(held);
        return !held->listing;
    }

    if (held->op == NULL) {
        held->op = ngx_atp_op_create(turn->pool, ngx_atp_toolset_on_settings,
                                     held);
        if (held->op == NULL) {
            ngx_atp_turn_break(turn);
            return 0;
        }
    }

    ngx_atp_settings_read(held->op, &turn->user, source);

    return 0;
}


static void
ngx_atp_toolset_on_settings(ngx_atp_op_t *op)
{
    ngx_atp_turn_t       *turn;
    ngx_atp_turn_link_t  *held;

    held = op->data;
    turn = held->link.owner;

    /* the next renewal of the lease has the turn ask again */

    if (op->status != NGX_ATP_STORE_OK) {
        held->listing = 0;
        held->version = turn->tools_version - 1;
        return;
    }

    if (ngx_atp_settings_open(op, &turn->user, held->link.source, turn->pool,
                              &held->link.values)
        != NGX_OK)
    {
        ngx_atp_turn_break(turn);
        return;
    }

    ngx_atp_toolset_list(held);
    ngx_atp_turn_changed(turn);
}


static void
ngx_atp_toolset_list(ngx_atp_turn_link_t *held)
{
    ngx_int_t  rc;

    rc = ngx_atp_source_list(&held->link);

    if (rc == NGX_OK) {
        held->listing = 0;

    } else if (rc != NGX_AGAIN) {
        ngx_atp_turn_break(held->link.owner);
    }
}


static void
ngx_atp_toolset_on_listed(ngx_atp_link_t *link)
{
    ((ngx_atp_turn_link_t *) link)->listing = 0;

    if (link->tools == NULL) {
        ngx_atp_turn_break(link->owner);
    }

    ngx_atp_turn_changed(link->owner);
}


/* the next advance stops the turn's running time, or starts it again */

static void
ngx_atp_toolset_on_wait(ngx_atp_link_t *link)
{
    ngx_atp_turn_changed(link->owner);
}


static void
ngx_atp_toolset_on_session(ngx_atp_link_t *link)
{
    ngx_atp_turn_t  *turn = link->owner;

    if (turn->leaving || turn->dropped) {
        return;
    }

    ngx_atp_write(turn, NGX_ATP_WRITE_SESSION, "%V\n%V", &link->source->name,
                  &link->session);

    /* the request that ends the session needs the same headers */

    if (link->source->endpoint.personal) {
        ngx_atp_write(turn, NGX_ATP_WRITE_SESSION,
                      NGX_ATP_SESSION_CALLER "\n{'user':%Q,'groups':%Q}",
                      &turn->caller.user, &turn->caller.groups);
    }
}


static ngx_int_t
ngx_atp_toolset_build(ngx_atp_agent_t *agent)
{
    ngx_str_t       *sources;
    ngx_uint_t       i, n;
    ngx_atp_link_t  *link;
    ngx_atp_tool_t  *tools;

    /* a new array each time, since runs point into the old one */

    agent->tools = ngx_array_create(agent->turn->pool, 1,
                                    sizeof(ngx_atp_tool_t));

    if (agent->tools == NULL
        || ngx_atp_builtin_add_all(agent) != NGX_OK
        || ngx_atp_client_tool_add_all(agent) != NGX_OK)
    {
        return NGX_ERROR;
    }

    sources = agent->terms->sources.elts;

    for (n = 0; n < agent->terms->sources.nelts; n++) {
        link = ngx_atp_toolset_link_named(agent->turn, &sources[n]);
        tools = link->tools->elts;

        for (i = 0; i < link->tools->nelts; i++) {
            if (ngx_atp_toolset_add(agent, &tools[i]) != NGX_OK) {
                return NGX_ERROR;
            }
        }
    }

    return ngx_atp_client_tool_add_declared(agent);
}


ngx_int_t
ngx_atp_toolset_add(ngx_atp_agent_t *agent, const ngx_atp_tool_t *tool)
{
    u_char                *p;
    uint32_t               hash;
    ngx_str_t              name;
    ngx_atp_tool_t        *copy;
    ngx_atp_permission_e   permission;

    permission = ngx_atp_permission_of(agent->terms->permissions, tool);

    if (permission == NGX_ATP_PERMISSION_DENY) {
        return NGX_OK;
    }

    name = tool->function.name;

    if (name.len > NGX_ATP_MAX_TOOL_NAME
        || ngx_atp_toolset_named(agent, &name))
    {
        p = ngx_pnalloc(agent->turn->pool, NGX_ATP_MAX_TOOL_NAME);
        if (p == NULL) {
            return NGX_ERROR;
        }

        /* the same for as long as the source keeps its name */

        hash = ngx_crc32_short(name.data, name.len);

        if (tool->source) {
            ngx_crc32_update(&hash, tool->source->name.data,
                             tool->source->name.len);
        }

        name.len = ngx_sprintf(p, "%*s_%08xD",
                               ngx_min(name.len, NGX_ATP_MAX_TOOL_NAME - 9),
                               name.data, hash)
                   - p;
        name.data = p;
    }

    copy = ngx_array_push(agent->tools);
    if (copy == NULL) {
        return NGX_ERROR;
    }

    *copy = *tool;
    copy->function.name = name;

    if (permission == NGX_ATP_PERMISSION_ASK) {
        copy->approve = 1;
    }

    return NGX_OK;
}


ngx_atp_tool_t *
ngx_atp_toolset_named(ngx_atp_agent_t *agent, const ngx_str_t *name)
{
    ngx_uint_t       i;
    ngx_atp_tool_t  *tools;

    tools = agent->tools->elts;

    for (i = 0; i < agent->tools->nelts; i++) {
        if (!tools[i].hidden
            && ngx_atp_text_equal(&tools[i].function.name, name))
        {
            return &tools[i];
        }
    }

    return NULL;
}


ngx_atp_tool_t *
ngx_atp_toolset_find(ngx_atp_call_t *call)
{
    ngx_str_t       *title, *source;
    ngx_uint_t       i;
    ngx_atp_tool_t  *tools;

    title = ngx_atp_json_text(call->target, "title");
    source = ngx_atp_json_string(call->target, "source");

    tools = call->agent->tools->elts;

    for (i = 0; i < call->agent->tools->nelts; i++) {
        if (ngx_atp_text_equal(&tools[i].title, title)
            && ngx_atp_text_is(ngx_atp_json_text(call->target, "kind"),
                               tools[i].class->kind)
            && (tools[i].source
                ? source && ngx_atp_text_equal(&tools[i].source->name, source)
                : source == NULL))
        {
            return &tools[i];
        }
    }

    return NULL;
}
