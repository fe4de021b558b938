
#include "turn/call/ngx_atp_delegate.h"
#include "codec/json/ngx_atp_schema.h"
#include "turn/agent/ngx_atp_agent.h"
#include "turn/context/ngx_atp_compaction.h"
#include "turn/call/ngx_atp_builtin.h"
#include "turn/call/ngx_atp_call.h"
#include "turn/ngx_atp_journal.h"


#define NGX_ATP_MAX_DEPTH        4
#define NGX_ATP_MAX_CHILDREN     32     /* of one agent, at a time */
#define NGX_ATP_MAX_AGENTS       200    /* in a turn */
#define NGX_ATP_MAX_CORRECTIONS  2
#define NGX_ATP_MAX_TASK_TITLE   200


static ngx_int_t ngx_atp_delegate_offer(ngx_atp_agent_t *agent,
    ngx_atp_tool_t *tool);
static ngx_int_t ngx_atp_delegate_find(ngx_atp_agent_t *agent,
    const ngx_str_t *name);
static void ngx_atp_delegate_start(ngx_atp_run_t *run);
static void ngx_atp_delegate_spawn(ngx_atp_run_t *run, int64_t definition);
static ngx_int_t ngx_atp_delegate_validate(ngx_atp_agent_t *child,
    ngx_atp_buf_t *out);
static void ngx_atp_delegate_write_result(ngx_atp_agent_t *child,
    ngx_atp_buf_t *out, ngx_atp_result_t *result);


const ngx_atp_builtin_t  ngx_atp_delegate_tool = {
    "delegate_task",
    "Gives a task to a member of your team, who sees nothing but your prompt. "
    "Several calls in one answer run side by side. The members are:",
    "{'type':'object','properties':{"
    "'agent':{'type':'string','description':'The name of the member.'},"
    "'description':{'type':'string','description':'The task in a few words, "
    "for the user.'},"
    "'prompt':{'type':'string','minLength':1,'description':'The whole task, "
    "with all that the member needs to know.'},"
    "'background':{'type':'boolean','description':'If true, you go on at once "
    "and get the result in a later message.'}},"
    "'required':['agent','prompt']}",
    "server",
    ngx_atp_delegate_start,
    ngx_atp_delegate_offer
};


static ngx_int_t
ngx_atp_delegate_offer(ngx_atp_agent_t *agent, ngx_atp_tool_t *tool)
{
    ngx_uint_t              i, *delegates;
    ngx_atp_buf_t           description;
    ngx_atp_agent_terms_t  *member;

    if (agent->terms->delegates.nelts == 0) {
        return NGX_DECLINED;
    }

    ngx_atp_buf_init(&description, agent->turn->pool, 8 * 1024 * 1024);
    ngx_atp_buf_add(&description, &tool->function.description);

    delegates = agent->terms->delegates.elts;

    for (i = 0; i < agent->terms->delegates.nelts; i++) {
        member = &agent->turn->terms.agents[delegates[i]];

        ngx_atp_json_write(&description, "\n- %V%s%V", &member->name,
                           member->description.len ? ": " : "",
                           &member->description);
    }

    tool->function.description = description.str;

    return description.failed ? NGX_ERROR : NGX_OK;
}


/* the member's position in the terms' agents, or NGX_DECLINED */

static ngx_int_t
ngx_atp_delegate_find(ngx_atp_agent_t *agent, const ngx_str_t *name)
{
    ngx_uint_t              i, *delegates;
    ngx_atp_agent_terms_t  *team;

    team = agent->turn->terms.agents;
    delegates = agent->terms->delegates.elts;

    for (i = 0; i < agent->terms->delegates.nelts; i++) {
        if (ngx_atp_text_equal(name, &team[delegates[i]].name)) {
            return delegates[i];
        }
    }

    return NGX_DECLINED;
}


static void
ngx_atp_delegate_start(ngx_atp_run_t *run)
{
    ngx_int_t         member;
    ngx_uint_t        depth;
    ngx_atp_agent_t  *agent, *ancestor;

    agent = ngx_atp_run_call(run)->agent;
    member = ngx_atp_delegate_find(agent,
                                   ngx_atp_json_text(run->args, "agent"));

    for (depth = 0, ancestor = agent; ancestor->parent; depth++) {
        ancestor = ancestor->parent;
    }

    if (member == NGX_DECLINED) {
        ngx_atp_run_fail(run, "Your team has no member of this name. Use one "
                         "from the description of this tool.");

    } else if (depth >= NGX_ATP_MAX_DEPTH
               || agent->turn->state.agents.nelts >= NGX_ATP_MAX_AGENTS)
    {
        ngx_atp_run_fail(run, "No more can be delegated here. Do the task "
                         "yourself.");

    } else if (agent->state.working_children >= NGX_ATP_MAX_CHILDREN) {
        ngx_atp_run_fail(run, "Too many members are at work for you already. "
                         "Wait for their results first.");

    } else {
        ngx_atp_delegate_spawn(run, member);
    }
}


static void
ngx_atp_delegate_spawn(ngx_atp_run_t *run, int64_t definition)
{
    ngx_str_t         title, *prompt;
    ngx_flag_t        background;
    ngx_atp_id_t      id;
    ngx_atp_call_t   *call;
    ngx_atp_turn_t   *turn;
    ngx_atp_agent_t  *child;

    call = ngx_atp_run_call(run);
    turn = call->agent->turn;

    prompt = ngx_atp_json_text(run->args, "prompt");
    background = ngx_atp_json_flag(run->args, "background", 0);

    title = *ngx_atp_json_text(run->args, "description");
    title = title.len ? title : *prompt;
    title.len = ngx_atp_text_fit(&title, NGX_ATP_MAX_TASK_TITLE);

    ngx_atp_record(call->agent, "child",
                   ",'call':%i,'definition':%L,'at':%L,'title':%Q,"
                   "'background':%b,'message':{'role':'user','text':%Q}",
                   call->position, definition, ngx_atp_now(), &title,
                   background, prompt);

    if (turn->broken) {
        return;
    }

    child = ngx_atp_turn_agent(turn, turn->state.agents.nelts - 1);

    ngx_atp_agent_id(child, &id);

    ngx_atp_emit(call->agent, "agent.delegated",
                 "{'child_instance_id':%Q,'child_name':%Q,'mode':%q,'title':%Q,"
                 "'task':%Q}\t{'call_id':%Q}", ngx_atp_id_str(&id),
                 &child->terms->name,
                 background ? "background" : "foreground", &title, prompt,
                 ngx_atp_id_str(&call->id));

    ngx_atp_agent_announce(child);

    if (background) {
        ngx_atp_run_succeed(run, "The task has started. Its result will come "
                            "in a later message.");
    }

    call->run_over = 1;
}


ngx_flag_t
ngx_atp_delegate_disowned(ngx_atp_agent_t *agent)
{
    for (agent = agent->parent; agent; agent = agent->parent) {
        if (agent->state.failure) {
            return 1;
        }
    }

    return 0;
}


ngx_int_t
ngx_atp_delegate_check_result(ngx_atp_agent_t *child)
{
    ngx_atp_buf_t  reason;

    if (child->state.corrections >= NGX_ATP_MAX_CORRECTIONS) {
        return NGX_OK;
    }

    ngx_atp_buf_init(&reason, child->turn->pool, 2 * NGX_ATP_MAX_TEXT);

    if (ngx_atp_delegate_validate(child, &reason) == NGX_OK) {
        return NGX_OK;
    }

    ngx_atp_record(child, "note", ",'correction':true,'message':{'role':'user',"
                   "'text':'Your answer does not satisfy the schema. %E Answer "
                   "again, with the JSON value alone.'}", &reason.str);

    return NGX_AGAIN;
}


/* appends the result as the parent gets it, or else what is wrong with it */

static ngx_int_t
ngx_atp_delegate_validate(ngx_atp_agent_t *child, ngx_atp_buf_t *out)
{
    u_char          *start, *end;
    ngx_int_t        rc;
    ngx_str_t        text;
    ngx_atp_json_t  *schema, *value;

    text = *child->state.last_text;
    schema = child->terms->result_schema;

    if (schema == NULL) {
        ngx_atp_buf_add(out, &text);
        return NGX_OK;
    }

    /* models put JSON in a Markdown fence even when told not to */

    start = ngx_strnstr(text.data, "```", ngx_min(text.len, 8));
    start = start ? ngx_strlchr(start, text.data + text.len, LF) : NULL;

    if (start) {
        end = text.data + text.len;

        while (end > start && ngx_strchr("` \r\n", end[-1])) {
            end--;
        }

        text.data = start;
        text.len = end - start;
    }

    value = ngx_atp_json_parse(out->pool, &text, NGX_ATP_JSON_STRICT, NULL);

    if (value == NULL) {
        ngx_atp_json_write(out, "It is not valid JSON.");
        return NGX_DECLINED;
    }

    rc = ngx_atp_schema_validate(schema, value, out);

    if (rc == NGX_OK) {
        ngx_atp_json_write(out, "%J", value);
    }

    return rc;
}


void
ngx_atp_delegate_report(ngx_atp_agent_t *child)
{
    size_t             share;
    ngx_uint_t         i;
    ngx_atp_buf_t      text;
    ngx_atp_agent_t   *parent;
    ngx_atp_result_t   result = { 0 };

    parent = child->parent;

    ngx_atp_buf_init(&text, child->turn->pool, 2 * NGX_ATP_MAX_TEXT);
    ngx_atp_delegate_write_result(child, &text, &result);

    if (text.failed) {
        ngx_atp_turn_break(child->turn);
        return;
    }

    result.text = text.str;

    if (child->background) {

        /* the parent's next step may bring it all the others' results too */

        share = ngx_atp_compaction_share(parent,
                                         1 + parent->state.working_children
                                         + parent->state.notes.nelts);

        result.text.len = ngx_atp_text_fit(&text.str, share);

        ngx_atp_agent_note(parent, "This is not from the user. It is the "
                           "result of the background task \\'%E\\' that you "
                           "gave to %E:\\n\\n%E%s", child->title,
                           &child->terms->name,
                           &result.text, result.text.len < text.str.len
                                         ? NGX_ATP_RESULT_CUT : "");
        return;
    }

    for (i = 0; i < parent->state.ncalls; i++) {
        if (parent->state.calls[i].state.child == child) {
            ngx_atp_call_finish(&parent->state.calls[i], &result);
        }
    }
}


static void
ngx_atp_delegate_write_result(ngx_atp_agent_t *child, ngx_atp_buf_t *out,
    ngx_atp_result_t *result)
{
    if (child->state.failure) {
        ngx_atp_json_write(out, "The member failed with %V and has no result.",
                           ngx_atp_json_text(child->state.failure, "code"));
        result->error = 1;

    } else if (child->state.finish == NULL) {
        ngx_atp_json_write(out, "The member was stopped before it finished.");
        result->error = 1;

    } else if (ngx_atp_delegate_validate(child, out) != NGX_OK) {
        ngx_atp_buf_reset(out);
        ngx_atp_json_write(out, "[unstructured: this answer does not satisfy "
                           "the result schema]\n%V", child->state.last_text);
    }
}
