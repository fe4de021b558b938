
/*
 * Links: api/atp/ngx_atp_fold.c store/log/ngx_atp_entry.c
 * Links: api/atp/ngx_atp_envelope.c
 */


#include "ngx_atp_test.h"
#include "api/atp/ngx_atp_fold.h"


#define TURN  "01hf7yat00aaaaaaaaaaaaaaaa"

/* lines of a log, in which ' stands for " */

#define EVENT(agent, type, data)  "5\t" TURN "\t" agent "\t" type "\t" data "\n"

#define OF_TURN(type, data)       EVENT("", type, data)
#define OF_ROOT(type, data)       EVENT("0  lead", type, data)
#define OF_CHILD(type, data)      EVENT("1 0 scout", type, data)

#define ACCEPTED  OF_TURN("turn.accepted", "{'input':'Hi'}")

#define RUNNING   ACCEPTED                                                    \
                  OF_TURN("turn.started", "{}")                               \
                  OF_ROOT("agent.started", "{'model':'main'}")

#define CALL(id)  OF_ROOT("agent.tool.start",                                 \
                          "{'call_id':'" id "','tool_name':'find'}")

#define check_at(path, expected)  check_str(at(pool, turn, path), expected)


/* what the last line returned; the first line's seq is 1 */

static ngx_int_t
add_lines(ngx_pool_t *pool, ngx_atp_fold_t *fold, const char *log)
{
    size_t           i;
    int64_t          seq;
    ngx_int_t        rc;
    ngx_str_t        lines, whole;
    ngx_atp_entry_t  entry;

    whole = *str(log);

    for (i = 0; i < whole.len; i++) {
        if (whole.data[i] == '\'') {
            whole.data[i] = '"';
        }
    }

    lines = whole;
    rc = NGX_OK;

    for (seq = 1; rc == NGX_OK && lines.len; seq++) {
        check_int(ngx_atp_entry_next(&lines, &entry), NGX_OK);
        rc = ngx_atp_fold_add(fold, seq, &entry);
    }

    /* a page of the log is freed before the snapshot is written */

    ngx_memset(whole.data, '#', whole.len);

    return rc;
}


static ngx_atp_json_t *
folded(ngx_pool_t *pool, const char *log)
{
    ngx_atp_buf_t    out;
    ngx_atp_fold_t  *fold;

    fold = ngx_atp_fold_create(pool);

    check(add_lines(pool, fold, log) != NGX_ERROR);

    ngx_atp_buf_init(&out, pool, 1024 * 1024);
    ngx_atp_fold_write(fold, &out);

    return ngx_atp_json_parse(pool, &out.str, NGX_ATP_JSON_STRICT, NULL);
}


/* the JSON at a path such as "agents.0.text", with ' for " */

static ngx_str_t *
at(ngx_pool_t *pool, ngx_atp_json_t *value, const char *path)
{
    size_t      i;
    ngx_str_t   step, *text;

    for ( /* void */ ; *path; path += step.len + (path[step.len] == '.')) {
        step.data = (u_char *) path;
        step.len = strcspn(path, ".");

        value = ngx_atp_json_is(value, NGX_ATP_JSON_ARRAY)
                ? ngx_atp_json_at(value, ngx_atoi(step.data, step.len))
                : ngx_atp_json_find(value, &step);
    }

    if (value == NULL) {
        return str("absent");
    }

    text = ngx_atp_json_format(pool, "%J", value);

    for (i = 0; i < text->len; i++) {
        if (text->data[i] == '"') {
            text->data[i] = '\'';
        }
    }

    return text;
}


TEST(a_turn_is_queued_then_running_then_what_its_last_event_says)
{
    ngx_atp_json_t  *turn;

    turn = folded(pool, ACCEPTED);

    check_at("status", "'queued'");
    check_at("input", "'Hi'");
    check_at("seq", "1");
    check_at("agents", "[]");

    turn = folded(pool, RUNNING);

    check_at("status", "'running'");
    check_at("outcome", "null");
    check_at("agents.0.status", "'running'");

    turn = folded(pool, RUNNING
                  OF_ROOT("agent.done", "{'status':'failed'}")
                  OF_TURN("turn.failed", "{'code':'internal'}"));

    check_at("status", "'failed'");
    check_at("outcome.seq", "5");
    check_at("outcome.data", "{'code':'internal'}");
    check_at("agents.0.status", "'failed'");
}


TEST(only_a_terminal_event_ends_the_fold)
{
    check_int(add_lines(pool, ngx_atp_fold_create(pool), RUNNING
                        OF_ROOT("agent.done", "{'status':'completed'}")),
              NGX_OK);

    check_int(add_lines(pool, ngx_atp_fold_create(pool), RUNNING
                        OF_TURN("turn.cancelled", "{}")),
              NGX_DONE);
}


TEST(deltas_join_for_each_agent_apart)
{
    ngx_atp_json_t  *turn;

    turn = folded(pool, RUNNING
                  OF_CHILD("agent.started", "{}")
                  OF_ROOT("t", "one\\n") OF_CHILD("t", "uno")
                  OF_ROOT("r", "hm") OF_ROOT("t", "two")
                  OF_ROOT("agent.text.done", "{'text':'one\\ntwo'}"));

    check_at("agents.0.text", "'one\\ntwo'");
    check_at("agents.0.thinking", "'hm'");
    check_at("agents.1.text", "'uno'");
    check_at("notices", "[]");
}


TEST(finished_reasoning_replaces_its_deltas)
{
    ngx_atp_json_t  *turn;

    turn = folded(pool, RUNNING
                  OF_ROOT("r", "a")
                  OF_ROOT("agent.reasoning.done", "{'text':'a'}")
                  OF_ROOT("agent.reasoning.done", "{'text':'b'}")
                  OF_ROOT("r", "c"));

    check_at("agents.0.reasoning", "['a','b']");
    check_at("agents.0.thinking", "'c'");
}


#define RETRIED  RUNNING                                                      \
                 OF_ROOT("r", "hm") OF_ROOT("t", "Kept. Broken")              \
                 OF_ROOT("agent.retry", "{'text':'Kept.','attempt':2}")

TEST(a_retry_takes_text_back_and_shows_until_the_next_event)
{
    ngx_atp_json_t  *turn;

    turn = folded(pool, RETRIED);

    check_at("agents.0.text", "'Kept.'");
    check_at("agents.0.thinking", "''");
    check_at("agents.0.retry.attempt", "2");

    turn = folded(pool, RETRIED OF_ROOT("t", " New") CALL("a"));

    check_at("agents.0.text", "'Kept. New'");
    check_at("agents.0.retry", "null");
    check_at("agents.0.tool_calls.0.text_offset", "9");
}


TEST(a_calls_place_in_the_text_is_counted_in_utf16_units)
{
    ngx_atp_json_t  *turn;

    turn = folded(pool, RUNNING
                  CALL("a") OF_ROOT("t", "\xc3\xa9\xe2\x82\xac")
                  CALL("b") OF_ROOT("t", "\xf0\x9f\x98\x80")
                  CALL("c") OF_ROOT("t", "\\n\\u0001\\\\u")
                  CALL("d"));

    check_at("agents.0.tool_calls.0.text_offset", "0");
    check_at("agents.0.tool_calls.1.text_offset", "2");
    check_at("agents.0.tool_calls.2.text_offset", "4");
    check_at("agents.0.tool_calls.3.text_offset", "8");
}


TEST(progress_and_results_find_their_call_in_any_order)
{
    ngx_atp_json_t  *turn;

    turn = folded(pool, RUNNING CALL("a") CALL("b") CALL("c")
                  OF_ROOT("agent.tool.delta", "{'call_id':'c','delta':'1'}")
                  OF_ROOT("agent.tool.complete",
                          "{'call_id':'b','is_error':true,'result':'no'}")
                  OF_ROOT("agent.tool.delta", "{'call_id':'c','delta':'2'}")
                  OF_ROOT("agent.tool.complete", "{'call_id':'a','result':7}"));

    check_at("agents.0.tool_calls.0.status", "'completed'");
    check_at("agents.0.tool_calls.0.result", "7");
    check_at("agents.0.tool_calls.1.status", "'failed'");
    check_at("agents.0.tool_calls.2.status", "'running'");
    check_at("agents.0.tool_calls.2.progress", "'12'");
}


#define ASKING  RUNNING                                                       \
                OF_ROOT("approval.request", "{'approval_id':'p'}")            \
                OF_ROOT("input.request", "{'request_id':'q'}")                \
                OF_ROOT("agent.tool.request", "{'call_id':'a','tool_name':'x'}")

TEST(a_request_is_listed_until_it_is_answered)
{
    ngx_atp_json_t  *turn;

    turn = folded(pool, ASKING
                  OF_ROOT("input.resolved", "{'request_id':'q'}"));

    check_at("requests.0.type", "'approval.request'");
    check_at("requests.1.type", "'agent.tool.request'");
    check_at("requests.2", "absent");

    turn = folded(pool, ASKING
                  OF_ROOT("agent.tool.result", "{'call_id':'a','output':'ok'}")
                  OF_ROOT("approval.resolved", "{'approval_id':'p'}"));

    check_at("requests.0.type", "'input.request'");
    check_at("requests.1", "absent");
    check_at("agents.0.tool_calls.0.result", "'ok'");
}


#define DELEGATING  RUNNING                                                   \
                    OF_ROOT("agent.delegated",                                \
                            "{'task':'Look'}\t{'call_id':'a'}")

TEST(a_delegation_passes_to_the_child_that_it_starts)
{
    ngx_atp_json_t  *turn;

    turn = folded(pool, DELEGATING);

    check_at("delegation.data.task", "'Look'");

    turn = folded(pool, DELEGATING OF_CHILD("agent.started", "{}"));

    check_at("delegation", "null");
    check_at("agents.0.role", "'orchestrator'");
    check_at("agents.1.role", "'member'");
    check_at("agents.1.task", "'Look'");
    check_at("agents.1.call_id", "'a'");

    check(ngx_atp_text_equal(at(pool, turn, "agents.1.parent_id"),
                             at(pool, turn, "agents.0.instance_id")));
}


#define USING  RUNNING OF_CHILD("agent.started", "{}")                        \
               OF_ROOT("agent.usage", "{'input_tokens':10,'cost_usd':0.1}")   \
               OF_ROOT("agent.usage", "{'input_tokens':20,'cost_usd':0.2}")

TEST(usage_adds_up_exactly_and_one_unknown_cost_makes_the_total_unknown)
{
    ngx_atp_json_t  *turn;

    turn = folded(pool, USING);

    check_at("usage", "{'input_tokens':30,'output_tokens':0,'cost_usd':0.3}");

    turn = folded(pool, USING OF_CHILD("agent.usage",
                                       "{'output_tokens':5,'cost_usd':null}"));

    check_at("usage", "{'input_tokens':30,'output_tokens':5,'cost_usd':null}");
    check_at("agents.0.usage.cost_usd", "0.3");
}


TEST(an_event_of_an_unknown_type_is_kept_as_a_notice)
{
    ngx_atp_json_t  *turn;

    turn = folded(pool, RUNNING OF_TURN("turn.novel", "{'a':1}\t{'b':2}"));

    check_at("notices.0.type", "'turn.novel'");
    check_at("notices.0.agent_id", "null");
    check_at("notices.0.ext", "{'b':2}");
}


TEST(a_damaged_event_is_an_error)
{
    check_int(add_lines(pool, ngx_atp_fold_create(pool),
                        OF_TURN("turn.accepted", "{'input':")), NGX_ERROR);

    check_int(add_lines(pool, ngx_atp_fold_create(pool),
                        OF_TURN("turn.accepted", "{}\t{")), NGX_ERROR);
}


static ngx_int_t
fold_a_busy_turn(ngx_pool_t *pool, void *data)
{
    ngx_atp_buf_t    out;
    ngx_atp_fold_t  *fold;

    fold = ngx_atp_fold_create(pool);

    if (fold == NULL
        || add_lines(pool, fold, ASKING OF_ROOT("t", "Hello") CALL("b")
                     OF_ROOT("agent.tool.delta", "{'call_id':'b','delta':'1'}"))
           != NGX_OK)
    {
        return NGX_ERROR;
    }

    ngx_atp_buf_init(&out, pool, 1024 * 1024);
    ngx_atp_fold_write(fold, &out);

    if (out.failed) {
        return NGX_ERROR;
    }

    check_has(&out.str, "\"text\":\"Hello\"");
    check_has(&out.str, "\"progress\":\"1\"");
    check_has(&out.str, "\"request_id\":\"q\"");

    return NGX_OK;
}


TEST(without_memory_a_fold_fails_and_never_leaves_something_out)
{
    ngx_atp_test_starve(fold_a_busy_turn, NULL);
}
