
#include "turn/call/ngx_atp_client_tool.h"
#include "codec/json/ngx_atp_canonical.h"
#include "turn/agent/ngx_atp_agent.h"
#include "turn/call/ngx_atp_call.h"
#include "turn/call/ngx_atp_question.h"
#include "turn/call/ngx_atp_toolset.h"


#define ngx_atp_call_is_clients(call)                                         \
    ngx_atp_text_is(ngx_atp_json_text((call)->target, "kind"), "client")


static ngx_int_t ngx_atp_client_tool_add(ngx_atp_agent_t *agent,
    ngx_array_t *list);
static void ngx_atp_client_tool_start(ngx_atp_run_t *run);
static void ngx_atp_client_tool_request(ngx_atp_run_t *run);


static const ngx_atp_tool_class_t  ngx_atp_client_tool_class = {
    .kind = "client",
    .start = ngx_atp_client_tool_start
};


ngx_int_t
ngx_atp_client_tool_add_all(ngx_atp_agent_t *agent)
{
    ngx_atp_turn_request_t  *request = &agent->turn->terms.request;

    /* a client that takes no questions runs only the tools that it declares */

    if (ngx_atp_main_conf->keyring == NULL
        || (request->tools && !request->interactive))
    {
        return NGX_OK;
    }

    return ngx_atp_client_tool_add(agent, &agent->terms->client_tools);
}


ngx_int_t
ngx_atp_client_tool_add_declared(ngx_atp_agent_t *agent)
{
    if (agent->parent) {
        return NGX_OK;
    }

    return ngx_atp_client_tool_add(agent, &agent->turn->terms.declared_tools);
}


static ngx_int_t
ngx_atp_client_tool_add(ngx_atp_agent_t *agent, ngx_array_t *list)
{
    ngx_uint_t                   i;
    ngx_atp_tool_t               tool = { 0 };
    ngx_atp_client_tool_conf_t  *definitions;

    tool.class = &ngx_atp_client_tool_class;

    /* its request is committed with its record, so it goes out only once */
    tool.idempotent = 1;

    definitions = list->elts;

    for (i = 0; i < list->nelts; i++) {
        tool.title = definitions[i].name;
        tool.data = &definitions[i];

        tool.function.name = tool.title;
        tool.function.description = definitions[i].description;
        tool.function.parameters = definitions[i].parameters;

        if (ngx_atp_toolset_add(agent, &tool) != NGX_OK) {
            return NGX_ERROR;
        }
    }

    return NGX_OK;
}


ngx_flag_t
ngx_atp_client_tool_too_early(ngx_atp_call_t *call)
{
    ngx_uint_t       i;
    ngx_atp_call_t  *calls;

    if (call->agent->turn->terms.declared_tools.nelts == 0
        || !ngx_atp_call_is_clients(call))
    {
        return 0;
    }

    calls = call->agent->state.calls;

    for (i = 0; i < call->agent->state.ncalls; i++) {
        if (calls[i].state.result == NULL
            && !ngx_atp_call_is_clients(&calls[i]))
        {
            return 1;
        }
    }

    return 0;
}


ngx_uint_t
ngx_atp_client_tool_remaining(ngx_atp_call_t *call)
{
    ngx_uint_t       i, remaining;
    ngx_atp_call_t  *other;

    remaining = 0;

    for (i = 0; i < call->agent->state.ncalls; i++) {
        other = &call->agent->state.calls[i];

        remaining += other != call && ngx_atp_call_is_clients(other)
                     && other->state.result == NULL && !other->state.requested;
    }

    return remaining;
}


static void
ngx_atp_client_tool_start(ngx_atp_run_t *run)
{
    if (run->answer) {
        ngx_atp_client_tool_finish(ngx_atp_run_call(run));

    } else {
        ngx_atp_client_tool_request(run);
    }
}


void
ngx_atp_client_tool_finish(ngx_atp_call_t *call)
{
    ngx_atp_result_t  result = { 0 };

    if (ngx_atp_text_is(ngx_atp_json_text(call->state.answer, "action"),
                        "expire"))
    {
        ngx_str_set(&result.text, "{\"code\":\"tool_timeout\",\"message\":"
                    "\"The client did not answer in time.\"}");
        result.error = 1;
        call->outcome_unknown = 1;

        /* a client that declared the tool has gone, or went on elsewhere */

        if (ngx_atp_json_find_item(call->agent->turn->terms.request.tools,
                                   "name",
                                   ngx_atp_json_text(call->target, "title"))
            && !ngx_atp_turn_stopping(call->agent->turn))
        {
            ngx_atp_agent_fail(call->agent, NGX_ATP_FAILURE_TURN_TIMEOUT);
        }

    } else {
        result.text = *ngx_atp_json_text(call->state.answer, "output");
        result.error = ngx_atp_json_flag(call->state.answer, "error", 0);
    }

    ngx_atp_call_finish(call, &result);
}


static void
ngx_atp_client_tool_request(ngx_atp_run_t *run)
{
    ngx_int_t                    rc;
    ngx_atp_buf_t                args, signature;
    ngx_atp_call_t              *call;
    ngx_atp_client_tool_conf_t  *definition;

    call = ngx_atp_run_call(run);

    ngx_atp_buf_init(&args, run->pool, NGX_ATP_MAX_TEXT);
    ngx_atp_buf_init(&signature, run->pool, 1024);

    /* whoever declares a tool gets its calls in answer, and checks nothing */

    if (ngx_atp_json_find_item(call->agent->turn->terms.request.tools, "name",
                               &run->tool->title))
    {
        ngx_atp_json_write(&args, "%J", run->args);
        ngx_atp_json_write(&signature,
                           "{'alg':'EdDSA','kid':'none','sig':'none'}");

        rc = args.failed || signature.failed ? NGX_ERROR : NGX_OK;

    } else if (ngx_atp_canonical_write(&args, run->args) == NGX_OK) {
        rc = ngx_atp_keyring_sign(ngx_atp_main_conf->keyring,
                                  ngx_atp_id_str(&run->id), &run->tool->title,
                                  &args.str, &signature);

    } else {
        ngx_atp_run_fail(run, "The arguments hold a number that is out of "
                         "range, or are too large, so the call was not run.");
        return;
    }

    if (rc != NGX_OK) {
        ngx_atp_turn_break(call->agent->turn);
        return;
    }

    definition = run->tool->data;

    ngx_atp_question_output(call, &args.str, &signature.str,
                            1000 * definition->timeout_seconds);
}
