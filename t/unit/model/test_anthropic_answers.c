
#include "ngx_atp_provider.h"


#define THINK(index, text)                                                    \
    BLOCK(index, "{'type':'thinking','thinking':'','signature':''}")          \
    MORE(index, "thinking", "thinking", text)

#define SIGN(index, text)   MORE(index, "signature", "signature", text)

#define USE(index, name)                                                      \
    BLOCK(index, "{'type':'tool_use','id':'toolu_1','name':'" name "',"       \
          "'input':{}}")

#define INPUT(index, text)  MORE(index, "input_json", "partial_json", text)

#define SEARCH                                                                \
    BLOCK(1, "{'type':'server_tool_use','id':'srv_1','name':'web_search',"    \
          "'input':{}}")                                                      \
    INPUT(1, "{\\'query\\':") INPUT(1, "\\'x\\'}")


TEST(running_usage_totals_are_not_added_up_and_include_the_cache)
{
    heard_t  *h;

    h = hear(ANTHROPIC,
             EVENT("{'type':'message_start','message':{'usage':{"
                   "'input_tokens':10,'cache_read_input_tokens':90,"
                   "'cache_creation_input_tokens':5,'output_tokens':1}}}")
             EVENT("{'type':'ping'}") EVENT("{'type':'something_new'}")
             TEXT(0, "ok \\ud83d") MORE(0, "text", "text", "\\ude80")
             EVENT("{'type':'message_delta','delta':{},'usage':{"
                   "'input_tokens':10,'cache_read_input_tokens':null,"
                   "'output_tokens':7}}") STOP("end_turn"));

    check_outcome(h, WHOLE);
    check_int(h->fed, NGX_DONE);
    check_str(&h->text.str, "ok \xf0\x9f\x9a\x80");
    check_usage(h, 105, 90, 7);
    check_int(h->answer.echo.len, 0);
}


TEST(thinking_goes_back_unchanged_and_in_place_among_our_call_ids)
{
    heard_t  *h;

    h = hear(ANTHROPIC, THINK(0, "hm") SIGN(0, "S") SIGN(0, "1") TEXT(1, "One.")
             USE(2, "add") INPUT(2, "{\\'a\\'") INPUT(2, ":1}")
             BLOCK(3, "{'type':'redacted_thinking','data':'D'}")
             THINK(4, "") SIGN(4, "S2") TEXT(5, "") TEXT(6, "Two.")
             USE(7, "now") STOP("tool_use"));

    check_str(&h->reasoning.str, "hm");
    check_str(&h->text.str, "One.\n\nTwo.");
    check_str(&h->calls, "add{'a':1} now{}");

    check_has(ask_after(h, ANTHROPIC, ""),
              "{'role':'assistant','content':["
              "{'type':'thinking','thinking':'hm','signature':'S1'},"
              "{'type':'text','text':'One.'},"
              "{'type':'tool_use','id':'id0','name':'add','input':{'a':1}},"
              "{'type':'redacted_thinking','data':'D'},"
              "{'type':'thinking','thinking':'','signature':'S2'},"
              "{'type':'text','text':'Two.'},"
              "{'type':'tool_use','id':'id1','name':'now','input':{}}]}");
}


TEST(a_text_that_was_stored_shortened_goes_back_as_stored)
{
    heard_t  *h;

    h = hear(ANTHROPIC, THINK(0, "") SIGN(0, "S") TEXT(1, "One.")
             TEXT(2, "Two.") STOP("end_turn"));

    check_has(ask_after(h, ANTHROPIC, "'stored_text':'One.T'"),
              "'signature':'S'},{'type':'text','text':'One.T'}]}");
}


TEST(blank_text_blocks_are_not_sent_back)
{
    heard_t  *h;

    h = hear(ANTHROPIC, THINK(0, "") SIGN(0, "S") TEXT(1, "\\n\\n")
             USE(2, "now") STOP("tool_use"));

    check_has(ask_after(h, ANTHROPIC, ""),
              "'signature':'S'},{'type':'tool_use'");
    check_outcome(hear(ANTHROPIC, TEXT(0, "") STOP("end_turn")), EMPTY);
}


TEST(the_output_limit_leaves_no_unsigned_thinking_and_no_guessed_input)
{
    heard_t  *h;

    h = hear(ANTHROPIC, THINK(0, "hm") STOP("max_tokens"));

    check_outcome(h, WHOLE);
    check(h->answer.cut);
    check_int(h->answer.echo.len, 0);

    check_str(&hear(ANTHROPIC, USE(0, "now") USE(1, "rm")
                    STOP("max_tokens"))->calls, "now{} rm?");
}


TEST(only_message_stop_makes_the_answer_whole)
{
    check_outcome(hear(ANTHROPIC, TEXT(0, "a")
                       EVENT("{'type':'message_delta',"
                             "'delta':{'stop_reason':'end_turn'}}")),
                  BROKEN);
    check_outcome(hear(ANTHROPIC, INPUT(0, "{}") STOP("tool_use")), BROKEN);
}


TEST(overload_inside_a_200_is_not_a_success)
{
    heard_t  *h;

    h = hear(ANTHROPIC, TEXT(0, "a") "event: error\n"
             EVENT("{'type':'error','error':{'type':'overloaded_error',"
                   "'message':'busy'}}"));

    check_outcome(h, UNAVAILABLE);
    check_int(h->fed, NGX_ABORT);
    check_str(&h->answer.detail, "status 200: overloaded_error busy");
}


TEST(stop_reasons_that_void_the_answer_yield_no_call)
{
    heard_t  *h;

    h = hear(ANTHROPIC, USE(0, "now") STOP("schema_enforcement_failed"));

    check_outcome(h, BROKEN);
    check_str(&h->calls, "");

    check_outcome(hear(ANTHROPIC, USE(0, "now") STOP("refusal")),
                  CONTENT_REFUSED);
    check_outcome(hear(ANTHROPIC, TEXT(0, "a")
                       STOP("model_context_window_exceeded")), OVERFLOW);
}


TEST(a_tool_that_the_provider_runs_goes_back_with_its_result_and_citations)
{
    heard_t  *h;

    check(hear(ANTHROPIC, SEARCH)->answer.provider_acted);

    h = hear(ANTHROPIC, SEARCH
             BLOCK(2, "{'type':'web_search_tool_result','content':[]}")
             TEXT(3, "It is ") TEXT(4, "so")
             EVENT("{'type':'content_block_delta','index':4,"
                   "'delta':{'type':'citations_delta','citation':{'url':'u'}}}")
             STOP("end_turn"));

    check_str(&h->text.str, "It is so");
    check_str(&h->calls, "");
    check_has(ask_after(h, ANTHROPIC, ""),
              "[{'type':'server_tool_use','id':'srv_1','name':'web_search',"
              "'input':{'query':'x'}},"
              "{'type':'web_search_tool_result','content':[]},"
              "{'type':'text','text':'It is '},"
              "{'type':'text','text':'so','citations':[{'url':'u'}]}]}");
}


TEST(a_paused_turn_is_sent_again_with_no_user_message_after_it)
{
    heard_t  *h;

    h = hear(ANTHROPIC, SEARCH STOP("pause_turn"));

    check_outcome(h, WHOLE);
    check(h->answer.paused);
    check_has(ask_after(h, ANTHROPIC, ""), "'input':{'query':'x'}}]}]}");
}


TEST(a_provider_call_cut_from_its_result_is_not_sent_back)
{
    check_int(hear(ANTHROPIC, TEXT(0, "So") SEARCH
                   STOP("max_tokens"))->answer.echo.len, 0);
}


TEST(a_server_that_ignores_stream_is_still_understood)
{
    heard_t  *h;

    h = hear(ANTHROPIC, "{'type':'message','content':["
             "{'type':'thinking','thinking':'hm','signature':'S'},"
             "{'type':'text','text':'Hi'},"
             "{'type':'tool_use','name':'add','input':{'a':1}}],"
             "'stop_reason':'tool_use','usage':{'input_tokens':3}}");

    check_outcome(h, WHOLE);
    check_str(&h->text.str, "Hi");
    check_str(&h->calls, "add{'a':1}");
    check_int(h->answer.input_tokens, 3);
    check_has(ask_after(h, ANTHROPIC, ""), "'thinking':'hm','signature':'S'");
}
