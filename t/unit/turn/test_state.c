
/*
 * Links: turn/ngx_atp_state.c turn/context/ngx_atp_context.c
 * Links: store/log/ngx_atp_entry.c
 */


#include "ngx_atp_test.h"
#include "turn/ngx_atp_state.h"


#define TWO_CALLS                                                             \
    "{'kind':'step','agent':0,'targets':[{},{}],"                             \
    "'message':{'text':'Looking.','calls':[{'id':'a'},{'id':'b'}]}}"

#define apply(record)  ngx_atp_state_apply(turn, quoted(turn->pool, record))

#define applies(record)  check_int(apply(record), NGX_OK)


static ngx_atp_agent_terms_t  team[] = {
    { .name = ngx_string("lead") },
    { .name = ngx_string("scout") }
};


static ngx_atp_turn_t *
new_turn(ngx_pool_t *pool)
{
    ngx_atp_turn_t  *turn;

    turn = ngx_pcalloc(pool, sizeof(ngx_atp_turn_t));

    turn->pool = pool;
    turn->terms.agents = team;
    turn->terms.nagents = count(team);

    check_int(ngx_atp_id_new(&turn->id, "cmpl_", 1), NGX_OK);
    check_int(ngx_atp_state_init(turn), NGX_OK);

    return turn;
}


static ngx_str_t *
quoted(ngx_pool_t *pool, const char *record)
{
    size_t      i;
    ngx_str_t  *text;

    text = str(record);

    for (i = 0; i < text->len; i++) {
        if (text->data[i] == '\'') {
            text->data[i] = '"';
        }
    }

    return text;
}


static ngx_str_t *
context_text(ngx_atp_agent_t *agent, ngx_uint_t n)
{
    ngx_atp_json_t  **messages;

    messages = agent->state.context.elts;

    return n < agent->state.context.nelts
           ? ngx_atp_json_text(messages[n], "text") : NULL;
}


TEST(results_enter_the_context_together_and_in_the_order_of_their_calls)
{
    ngx_atp_turn_t  *turn = new_turn(pool);

    applies(TWO_CALLS);
    applies("{'kind':'result','agent':0,'call':1,'message':{'text':'B'}}");

    check_int(turn->root->state.context.nelts, 1);

    applies("{'kind':'result','agent':0,'call':0,'message':{'text':'A'}}");

    check_str(context_text(turn->root, 1), "A");
    check_str(context_text(turn->root, 2), "B");
    check_int(turn->root->state.ncalls, 0);
    check_int(turn->state.usage.tool_calls, 2);
}


TEST(the_texts_of_steps_are_joined_and_an_empty_step_leaves_no_message)
{
    ngx_atp_turn_t  *turn = new_turn(pool);

    applies("{'kind':'step','agent':0,'message':{'text':'One.'}}");
    applies("{'kind':'step','agent':0,'message':{'text':''}}");
    applies("{'kind':'fragment','agent':0,'text':'Tw'}");

    check_str(&turn->root->state.text.str, "One.\n\nTw");
    check_int(turn->root->state.context.nelts, 1);
    check_int(turn->root->state.steps, 2);
}


TEST(an_attempt_is_open_until_its_usage_which_counts_once)
{
    ngx_atp_turn_t  *turn = new_turn(pool);

    applies("{'kind':'attempt','agent':0,'number':1,'step':true}");
    applies("{'kind':'attempt','agent':0,'number':2}");
    applies("{'kind':'usage','agent':0,'number':1,'input':9,'cost':40}");

    check_int(turn->state.attempts.nelts, 1);
    check(turn->root->state.unfinished);

    applies("{'kind':'retracted','agent':0}");
    applies("{'kind':'usage','agent':0,'number':2,'input':1}");

    check(!turn->root->state.unfinished);
    check_int(turn->state.usage.input_tokens, 10);
    check_int(turn->state.usage.cost, 40);
    check_int(turn->state.usage.unpriced, 1);

    check_int(apply("{'kind':'usage','agent':0,'number':1,'input':9}"),
              NGX_ERROR);
}


TEST(an_approval_is_for_its_own_call_and_only_accept_gives_it)
{
    ngx_atp_call_t  *calls;
    ngx_atp_turn_t  *turn = new_turn(pool);

    applies(TWO_CALLS);
    applies("{'kind':'question','agent':0,'call':0,'gate':true}");
    applies("{'kind':'question','agent':0,'call':1,'gate':true}");
    applies("{'kind':'answer','agent':0,'call':0,"
            "'answer':{'action':'accept'}}");

    calls = turn->root->state.calls;

    check(calls[0].state.approved && calls[0].state.question == NULL);
    check(!calls[1].state.approved && calls[1].state.question != NULL);

    applies("{'kind':'answer','agent':0,'call':1,"
            "'answer':{'action':'cancel'}}");

    check(calls[1].state.refused && !calls[1].state.approved);
}


TEST(a_call_stays_sent_unless_its_tool_has_returned_with_a_question)
{
    ngx_atp_turn_t  *turn = new_turn(pool);

    applies(TWO_CALLS);
    applies("{'kind':'sent','agent':0,'call':0}");
    applies("{'kind':'sent','agent':0,'call':1}");
    applies("{'kind':'question','agent':0,'call':0,'held':true}");
    applies("{'kind':'question','agent':0,'call':1}");

    check(turn->root->state.calls[0].state.sent);
    check(!turn->root->state.calls[1].state.sent);
}


TEST(a_child_starts_with_its_task_and_is_done_once)
{
    ngx_atp_agent_t  *child;
    ngx_atp_turn_t   *turn = new_turn(pool);

    applies(TWO_CALLS);
    applies("{'kind':'child','agent':0,'call':1,'definition':1,"
            "'message':{'text':'Look.'}}");

    child = turn->root->state.calls[1].state.child;

    check_str(&child->terms->name, "scout");
    check_str(context_text(child, 0), "Look.");
    check_int(turn->root->state.working_children, 1);

    applies("{'kind':'done','agent':1}");

    check_int(turn->root->state.working_children, 0);
    check_int(apply("{'kind':'done','agent':1}"), NGX_ERROR);
}


TEST(notes_wait_until_they_are_read_and_a_summary_replaces_the_oldest)
{
    ngx_atp_turn_t  *turn = new_turn(pool);

    applies("{'kind':'note','agent':0,'message':{'text':'1'}}");
    applies("{'kind':'note','agent':0,'message':{'text':'2'}}");
    applies("{'kind':'note','agent':0,'message':{'text':'3'}}");

    check_int(turn->root->state.context.nelts, 0);

    applies("{'kind':'notes_read','agent':0}");
    applies("{'kind':'compacted','agent':0,'count':2,'message':{'text':'S'}}");

    check_int(turn->root->state.context.nelts, 2);
    check_str(context_text(turn->root, 0), "S");
    check_str(context_text(turn->root, 1), "3");
    check(turn->root->state.rewritten);
}


TEST(a_record_that_does_not_fit_the_turn_is_refused)
{
    ngx_uint_t       i;
    ngx_atp_turn_t  *turn;

    static const char  *records[] = {
        "not JSON",
        "{'kind':'unheard_of','agent':0}",
        "{'kind':'begin','agent':1}",
        "{'kind':'sent','agent':0,'call':2}",
        "{'kind':'sent','agent':0}",
        "{'kind':'done','agent':0}",
        "{'kind':'child','agent':0,'call':0,'definition':2,'message':{}}",
        "{'kind':'compacted','agent':0,'count':2,'message':{}}",
        TWO_CALLS
    };

    for (i = 0; i < count(records); i++) {
        turn = new_turn(pool);

        applies(TWO_CALLS);
        check_int(apply(records[i]), NGX_ERROR);
    }
}
