
#include "turn/call/ngx_atp_builtin.h"
#include "codec/json/ngx_atp_schema.h"
#include "codec/json/ngx_atp_schema_coerce.h"
#include "turn/call/ngx_atp_call.h"
#include "turn/call/ngx_atp_toolset.h"


static void ngx_atp_builtin_start(ngx_atp_run_t *run);


/* besides our own */
static const char  *ngx_atp_reserved_names[] = {
    "read", "list", "stat", "write", "execute", "wiki_read", "wiki_ls",
    "wiki_write", "skill_read", "skill_list", "skill_write", "exa_search",
    "exa_contents", "calculator", "convert_units", "delegate_task",
    "set_chat_title", "cron", NULL
};


/* one for each of ngx_atp_builtins */
static ngx_atp_tool_t  *ngx_atp_builtin_tools;


ngx_flag_t
ngx_atp_builtin_exists(const ngx_str_t *name)
{
    ngx_uint_t  i;

    for (i = 0; ngx_atp_builtins[i]; i++) {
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
    ngx_uint_t                i, n;
    ngx_atp_tool_t           *tool;
    ngx_atp_tool_class_t     *classes;
    const ngx_atp_builtin_t  *builtin;

    for (n = 0; ngx_atp_builtins[n]; n++) { /* void */ }

    ngx_atp_builtin_tools = ngx_pcalloc(cycle->pool,
                                        n * sizeof(ngx_atp_tool_t));
    classes = ngx_pcalloc(cycle->pool, n * sizeof(ngx_atp_tool_class_t));

    if (ngx_atp_builtin_tools == NULL || classes == NULL) {
        return NGX_ERROR;
    }

    for (i = 0; ngx_atp_builtins[i]; i++) {
        builtin = ngx_atp_builtins[i];
        tool = &ngx_atp_builtin_tools[i];

        classes[i].kind = builtin->kind;
        classes[i].start = ngx_atp_builtin_start;

        tool->class = &classes[i];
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

    for (i = 0; ngx_atp_builtins[i]; i++) {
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
    return ngx_atp_text_listed(&agent->terms->builtins, &tool->title);
}


static void
ngx_atp_builtin_start(ngx_atp_run_t *run)
{
    ngx_atp_buf_t  reason;

    run->args = ngx_atp_schema_coerce(run->pool, run->tool->function.parameters,
                                      run->args);
    if (run->args == NULL) {
        ngx_atp_turn_break(ngx_atp_run_call(run)->agent->turn);
        return;
    }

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
