
/*
 * The built-ins skill_list and skill_read.  A turn's terms name an agent's
 * configured skills; the user's own are looked up when they are asked for.
 */


#include "store/ngx_atp_definitions.h"
#include "turn/call/ngx_atp_builtin.h"
#include "turn/call/ngx_atp_call.h"


#define ngx_atp_skill_terms(run)  (ngx_atp_run_call(run)->agent->terms)


static ngx_int_t ngx_atp_skill_offer(ngx_atp_agent_t *agent,
    ngx_atp_tool_t *tool);
static void ngx_atp_skill_start(ngx_atp_run_t *run);
static void ngx_atp_skill_loaded(ngx_atp_op_t *op);
static void ngx_atp_skill_answer(ngx_atp_run_t *run, ngx_atp_json_t *outline,
    ngx_atp_json_t *own);
static ngx_atp_skill_conf_t *ngx_atp_skill_configured(
    ngx_atp_agent_terms_t *terms, const ngx_str_t *name);
static void ngx_atp_skill_list(ngx_atp_run_t *run, ngx_atp_json_t *outline);
static void ngx_atp_skill_write_line(ngx_atp_buf_t *out, const ngx_str_t *name,
    const ngx_str_t *description);


const ngx_atp_builtin_t  ngx_atp_skill_list_tool = {
    "skill_list",
    "Lists your skills: instructions for particular kinds of task. Look here "
    "before you start on a task, and load what fits with skill_read.",
    "{'type':'object','properties':{}}",
    "knowledge",
    ngx_atp_skill_start,
    ngx_atp_skill_offer
};


const ngx_atp_builtin_t  ngx_atp_skill_read_tool = {
    "skill_read",
    "Loads the instructions of one skill.",
    "{'type':'object','properties':{'name':{'type':'string','description':"
    "'The name, as skill_list gives it.'}},'required':['name']}",
    "knowledge",
    ngx_atp_skill_start,
    ngx_atp_skill_offer
};


static ngx_int_t
ngx_atp_skill_offer(ngx_atp_agent_t *agent, ngx_atp_tool_t *tool)
{
    if (agent->terms->skills.nelts || agent->terms->own_skills) {
        return NGX_OK;
    }

    return NGX_DECLINED;
}


static void
ngx_atp_skill_start(ngx_atp_run_t *run)
{
    ngx_atp_op_t    *op;
    ngx_atp_turn_t  *turn;

    if (!ngx_atp_skill_terms(run)->own_skills) {
        ngx_atp_skill_answer(run, NULL, NULL);
        return;
    }

    turn = ngx_atp_run_call(run)->agent->turn;

    op = ngx_atp_op_create(run->pool, ngx_atp_skill_loaded, run);
    if (op == NULL) {
        ngx_atp_turn_break(turn);
        return;
    }

    ngx_atp_definitions_read(op, &turn->user, NGX_ATP_SKILLS, "name",
                             ngx_atp_json_text(run->args, "name"));
}


static void
ngx_atp_skill_loaded(ngx_atp_op_t *op)
{
    ngx_atp_run_t   *run;
    ngx_atp_json_t  *outline;

    run = op->data;
    outline = ngx_atp_op_json(op, NGX_ATP_DEFINITIONS_OUTLINE, run->pool);

    if (outline == NULL) {
        ngx_atp_run_fail(run, "The skills cannot be read just now. Try again.");
        return;
    }

    ngx_atp_skill_answer(run, outline,
                         ngx_atp_op_json(op, NGX_ATP_DEFINITIONS_FOUND,
                                         run->pool));
}


static void
ngx_atp_skill_answer(ngx_atp_run_t *run, ngx_atp_json_t *outline,
    ngx_atp_json_t *own)
{
    ngx_str_t             *name;
    ngx_atp_result_t       result = { 0 };
    ngx_atp_skill_conf_t  *skill;

    if (run->tool->data == &ngx_atp_skill_list_tool) {
        ngx_atp_skill_list(run, outline);
        return;
    }

    name = ngx_atp_json_text(run->args, "name");
    skill = ngx_atp_skill_configured(ngx_atp_skill_terms(run), name);

    if (own == NULL && skill == NULL) {
        ngx_atp_run_fail(run, "You have no skill of this name. See "
                         "skill_list.");
        return;
    }

    result.text = own ? *ngx_atp_json_text(own, "content") : skill->content;

    run->host->finish(run, &result);
}


static ngx_atp_skill_conf_t *
ngx_atp_skill_configured(ngx_atp_agent_terms_t *terms, const ngx_str_t *name)
{
    ngx_uint_t              i;
    ngx_atp_skill_terms_t  *offered;

    offered = terms->skills.elts;

    for (i = 0; i < terms->skills.nelts; i++) {
        if (ngx_atp_text_equal(&offered[i].name, name)) {
            return ngx_atp_main_conf_find(&ngx_atp_main_conf->skills, name);
        }
    }

    return NULL;
}


static void
ngx_atp_skill_list(ngx_atp_run_t *run, ngx_atp_json_t *outline)
{
    ngx_uint_t              i;
    ngx_atp_buf_t           out;
    ngx_atp_json_t         *skill;
    ngx_atp_result_t        result = { 0 };
    ngx_atp_skill_terms_t  *offered;

    offered = ngx_atp_skill_terms(run)->skills.elts;

    ngx_atp_buf_init(&out, run->pool, NGX_ATP_MAX_DEFINED);
    ngx_atp_json_write(&out, "[");

    for (i = 0; i < ngx_atp_skill_terms(run)->skills.nelts; i++) {
        ngx_atp_skill_write_line(&out, &offered[i].name,
                                 &offered[i].description);
    }

    ngx_atp_json_each(skill, outline) {
        if (ngx_atp_text_is(ngx_atp_json_text(skill, "kind"), NGX_ATP_SKILLS)) {
            ngx_atp_skill_write_line(&out, ngx_atp_json_text(skill, "name"),
                                     ngx_atp_json_text(skill, "description"));
        }
    }

    ngx_atp_json_write(&out, "]");

    result.text = out.str;
    result.cut = out.failed != 0;

    run->host->finish(run, &result);
}


static void
ngx_atp_skill_write_line(ngx_atp_buf_t *out, const ngx_str_t *name,
    const ngx_str_t *description)
{
    ngx_atp_json_write(out, "%,{'name':%Q,'description':%Q}", name,
                       description);
}
