
#include "turn/ngx_atp_builtin.h"
#include "codec/ngx_atp_schema.h"
#include "turn/ngx_atp_call.h"
#include "turn/ngx_atp_journal.h"
#include "turn/ngx_atp_toolset.h"


#define NGX_ATP_NBUILTINS  (sizeof(ngx_atp_builtins) / sizeof(void *))


static void ngx_atp_builtin_start(ngx_atp_run_t *run);
static void ngx_atp_plan_start(ngx_atp_run_t *run);


static const ngx_atp_builtin_t  ngx_atp_plan_tool = {
    "plan",
    "Shows the user your plan. Call it before work of several steps, and "
    "again when the plan changes.",
    "{'type':'object','properties':{'plan':{'type':'string','description':"
    "'The whole plan, as a short Markdown list.'}},'required':['plan']}",
    "server",
    ngx_atp_plan_start,
    NULL
};


static const ngx_atp_builtin_t  *ngx_atp_builtins[] = {
    &ngx_atp_plan_tool,
    &ngx_atp_cron_tool,
    &ngx_atp_skill_list_tool,
    &ngx_atp_skill_read_tool,
    &ngx_atp_list_tool,
    &ngx_atp_read_tool,
    &ngx_atp_search_tool,
    &ngx_atp_write_tool,
    &ngx_atp_delegate_tool,
    &ngx_atp_escalate_tool
};


/* besides our own */
static const char  *ngx_atp_reserved_names[] = {
    "read", "list", "stat", "write", "execute", "wiki_read", "wiki_ls",
    "wiki_write", "skill_read", "skill_list", "skill_write", "exa_search",
    "exa_contents", "calculator", "convert_units", "delegate_task",
    "set_chat_title", "cron", NULL
};


static ngx_atp_tool_t        ngx_atp_builtin_tools[NGX_ATP_NBUILTINS];
static ngx_atp_tool_class_t  ngx_atp_builtin_classes[NGX_ATP_NBUILTINS];


ngx_flag_t
ngx_atp_builtin_exists(const ngx_str_t *name)
{
    ngx_uint_t  i;

    for (i = 0; i < NGX_ATP_NBUILTINS; i++) {
        if (ngx_atp_text_is(name, ngx_atp_builtins[i]->name)) {
            return 1;
        }
    }

    return 0;
}


ngx_flag_t
ngx_atp_builtin_reserved(const ngx_str_t *name)
{
    const char  **reserved;

    for (reserved = ngx_atp_reserved_names; *reserved; reserved++) {
        if (ngx_atp_text_is(name, *reserved)) {
            return 1;
        }
    }

    return 0;
}


ngx_int_t
ngx_atp_builtin_init_worker(ngx_cycle_t *cycle)
{
    ngx_str_t                *schema;
    ngx_uint_t                i;
    ngx_atp_tool_t           *tool;
    const ngx_atp_builtin_t  *builtin;

    for (i = 0; i < NGX_ATP_NBUILTINS; i++) {
        builtin = ngx_atp_builtins[i];
        tool = &ngx_atp_builtin_tools[i];

        ngx_atp_builtin_classes[i].kind = builtin->kind;
        ngx_atp_builtin_classes[i].start = ngx_atp_builtin_start;

        tool->class = &ngx_atp_builtin_classes[i];
        tool->data = (void *) builtin;
        tool->idempotent = 1;

        tool->title.data = (u_char *) builtin->name;
        tool->title.len = ngx_strlen(builtin->name);

        tool->function.name = tool->title;
        tool->function.description.data = (u_char *) builtin->description;
        tool->function.description.len = ngx_strlen(builtin->description);

        schema = ngx_atp_json_format(cycle->pool, builtin->parameters);
        if (schema == NULL) {
            return NGX_ERROR;
        }

        tool->function.parameters = ngx_atp_json_parse(cycle->pool, schema, 0,
                                                       NULL);
        if (tool->function.parameters == NULL) {
            return NGX_ERROR;
        }
    }

    return NGX_OK;
}


ngx_int_t
ngx_atp_builtin_add_all(ngx_atp_agent_t *agent)
{
    ngx_int_t       rc;
    ngx_uint_t      i;
    ngx_atp_tool_t  tool;

    for (i = 0; i < NGX_ATP_NBUILTINS; i++) {
        tool = ngx_atp_builtin_tools[i];

        if (ngx_atp_builtins[i]->offer) {
            rc = ngx_atp_builtins[i]->offer(agent, &tool);

        } else {
            rc = ngx_atp_builtin_enabled(agent, &tool) ? NGX_OK : NGX_DECLINED;
        }

        if (rc == NGX_OK) {
            rc = ngx_atp_toolset_add(agent, &tool);
        }

        if (rc == NGX_ERROR) {
            return NGX_ERROR;
        }
    }

    return NGX_OK;
}


ngx_flag_t
ngx_atp_builtin_enabled(ngx_atp_agent_t *agent, const ngx_atp_tool_t *tool)
{
    return ngx_atp_json_lists(ngx_atp_json_get(agent->terms, "tools"),
                              &tool->title);
}


static void
ngx_atp_builtin_start(ngx_atp_run_t *run)
{
    ngx_atp_buf_t  reason;

    ngx_atp_buf_init(&reason, run->pool, NGX_ATP_MAX_RESULT);

    if (ngx_atp_schema_validate(run->tool->function.parameters, run->args,
                                &reason)
        != NGX_OK)
    {
        ngx_atp_run_fail(run, "The arguments are wrong. %V", &reason.str);
        return;
    }

    ((ngx_atp_builtin_t *) run->tool->data)->start(run);
}


static void
ngx_atp_plan_start(ngx_atp_run_t *run)
{
    ngx_atp_emit(ngx_atp_run_call(run)->agent, "agent.plan", "{'plan':%Q}",
                 ngx_atp_json_text(run->args, "plan"));

    ngx_atp_run_succeed(run, "The user sees the plan. Go on.");
}
