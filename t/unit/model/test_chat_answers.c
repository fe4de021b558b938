
#include "ngx_atp_provider.h"


#define NOW(id)  "{" id "'function':{'name':'now','arguments':'{}'}}"

#define SIGNED   "'extra_content':{'google':{'thought_signature':'S'}}"


TEST(text_and_usage_arrive_after_a_comment_and_a_chunk_without_choices)
{
    heard_t  *h;

    h = hear(CHAT, ": OPENROUTER PROCESSING\r\n\r\n"
             EVENT("{'choices':[],'prompt_filter_results':[],'error':null}")
             DELTA("{'role':'assistant','content':null}")
             SAY("caf\xc3\xa9 ") SAY("a\\u0000\\n") FINISH("stop")
             EVENT("{'choices':[],'usage':{'prompt_tokens':100,"
                   "'completion_tokens':7,'total_tokens':107,"
                   "'prompt_tokens_details':{'cached_tokens':90}}}")
             DONE SAY("ignored"));

    check_outcome(h, WHOLE);
    check_int(h->fed, NGX_DONE);
    check(ngx_atp_text_equal(&h->text.str, S("caf\xc3\xa9 a\0\n")));
    check_usage(h, 100, 90, 7);
    check_int(h->answer.output_bytes, 9);
    check_int(h->answer.echo.len, 0);
}


TEST(repeated_usage_is_not_added_up_and_hidden_thinking_is_counted)
{
    heard_t  *h;

    h = hear(CHAT, SAY("a")
             EVENT("{'usage':{'prompt_tokens':10,'completion_tokens':1}}")
             EVENT("{'usage':{'prompt_tokens':10,'completion_tokens':2,"
                   "'total_tokens':50,'prompt_cache_hit_tokens':4}}")
             EVENT("{'usage':{'prompt_tokens':-5,'total_tokens':1e30}}") DONE);

    check_usage(h, 10, 4, 40);
}


TEST(fragments_without_an_index_extend_the_latest_call)
{
    heard_t  *h;

    h = hear(CHAT, FRAGMENT("{'id':'c1','function':{'name':'add',"
                            "'arguments':'{\\'a\\':'}}")
             FRAGMENT("{'id':'','type':'','function':{'arguments':'1}'}}")
             FINISH("stop") DONE);

    check_outcome(h, WHOLE);
    check_str(&h->calls, "add{'a':1}");
}


TEST(parallel_calls_with_neither_index_nor_id_stay_apart)
{
    heard_t  *h;

    h = hear(CHAT, FRAGMENT(NOW("'id':'',")) FRAGMENT(NOW(""))
             FRAGMENT("{'function':{'name':'today'}}") DONE);

    check_str(&h->calls, "now{} now{} today{}");
}


TEST(interleaved_fragments_go_by_index_and_repeat_no_name)
{
    heard_t  *h;

    h = hear(CHAT,
             FRAGMENT("{'index':0,'id':'x','function':{'name':'a'}},"
                      "{'index':1,'id':'y','function':{'name':'b'}}")
             FRAGMENT("{'index':1,'function':{'arguments':'{\\'k\\':2'}}")
             FRAGMENT("{'index':0,'id':'x','function':{'name':'a',"
                      "'arguments':'{\\'k\\':1}'}}")
             FRAGMENT("{'index':1,'function':{'arguments':'}'}}") DONE);

    check_str(&h->calls, "a{'k':1} b{'k':2}");
}


TEST(one_id_on_two_indexes_and_two_ids_on_one_index_are_separate_calls)
{
    check_str(&hear(CHAT, FRAGMENT(NOW("'index':0,'id':'get:0',"))
                    FRAGMENT(NOW("'index':1,'id':'get:0',")) DONE)->calls,
              "now{} now{}");

    check_str(&hear(CHAT, FRAGMENT(NOW("'index':0,'id':'c1',"))
                    FRAGMENT(NOW("'index':0,'id':'c2',")) DONE)->calls,
              "now{} now{}");
}


TEST(the_finish_reason_neither_hides_calls_nor_invents_them)
{
    heard_t  *h;

    check_str(&hear(CHAT, FRAGMENT(NOW("")) FINISH("stop") DONE)->calls,
              "now{}");

    h = hear(CHAT, SAY("Hi") FRAGMENT("{'index':0,'function':{}}")
             FINISH("tool_calls") DONE);

    check_outcome(h, WHOLE);
    check_str(&h->calls, "");
}


TEST(arguments_may_be_empty_null_or_an_object_but_nothing_else)
{
    heard_t  *h;

    h = hear(CHAT,
             FRAGMENT("{'index':0,'function':{'name':'a','arguments':''}},"
                      "{'index':1,'function':{'name':'b','arguments':'null'}},"
                      "{'index':2,'function':{'name':'c','arguments':{'k':1}}},"
                      "{'index':3,'function':{'name':'d','arguments':'[1]'}},"
                      "{'index':4,'function':{'name':'e','arguments':'{k}'}}")
             FINISH("tool_calls") DONE);

    check_outcome(h, WHOLE);
    check_str(&h->calls, "a{} b{} c{'k':1} d? e?");
}


TEST(calls_cut_by_the_output_limit_are_reported_without_arguments)
{
    heard_t  *h;

    h = hear(CHAT, FRAGMENT(NOW("'index':0,"))
             FRAGMENT("{'index':1,'function':{'name':'rm','arguments':'{'}}")
             FINISH("length") DONE);

    check_outcome(h, WHOLE);
    check(h->answer.cut);
    check_str(&h->calls, "now{} rm?");

    h = hear(CHAT, FRAGMENT("{'function':{'name':'rm','arguments':''}}")
             FINISH("length") DONE);

    check_str(&h->calls, "rm?");
}


TEST(an_emoji_split_between_deltas_arrives_whole)
{
    heard_t  *h;

    h = hear(CHAT, DELTA("{'reasoning':'\\ud83e'}") SAY("ok \\ud83d")
             DELTA("{'reasoning':'\\udd14'}") SAY("") SAY("\\ude80!")
             FRAGMENT("{'function':{'name':'f',"
                      "'arguments':'{\\'s\\':\\'\\ud83d'}}")
             FRAGMENT("{'function':{'arguments':'\\ude80\\'}'}}") DONE);

    check_str(&h->text.str, "ok \xf0\x9f\x9a\x80!");
    check_str(&h->reasoning.str, "\xf0\x9f\xa4\x94");
    check_str(&h->calls, "f{'s':'\xf0\x9f\x9a\x80'}");
    check_has(&h->answer.echo, "\xf0\x9f\xa4\x94");
}


TEST(half_an_emoji_becomes_the_replacement_character)
{
    check_str(&hear(CHAT, SAY("\\ud83d") SAY("x\\ude80") SAY("y\\ud83d")
                    FINISH("stop"))->text.str,
              "\xef\xbf\xbdx\xef\xbf\xbdy\xef\xbf\xbd");
}


TEST(a_clean_end_without_a_marker_is_broken_and_yields_no_call)
{
    heard_t  *h;

    h = hear(CHAT, SAY("The total is") FRAGMENT(NOW("")));

    check_outcome(h, BROKEN);
    check_str(&h->calls, "");
    check_outcome(hear(CHAT, ""), BROKEN);
    check_outcome(hear(CHAT, SAY("a") FINISH("")), BROKEN);
}


TEST(either_end_marker_alone_is_enough)
{
    check_outcome(hear(CHAT, SAY("a") DONE), WHOLE);
    check_outcome(hear(CHAT, SAY("a") FINISH("stop") "data: {'usa"), WHOLE);
}


TEST(an_event_that_is_not_json_breaks_the_answer)
{
    heard_t  *h;

    h = hear(CHAT, SAY("a") EVENT("{'choices':[{'del") SAY("b") DONE);

    check_outcome(h, BROKEN);
    check_int(h->fed, NGX_ABORT);
    check_str(&h->text.str, "a");
}


TEST(the_end_marker_does_not_undo_an_error)
{
    check_outcome(hear(CHAT, SAY("a") FINISH("stop")
                       EVENT("{'choices':[],'error':{'code':502,"
                             "'message':'no capacity'}}") DONE),
                  UNAVAILABLE);

    check_outcome(hear(CHAT, SAY("a") FINISH("error") DONE), UNAVAILABLE);

    check_outcome(hear(CHAT, EVENT("{'choices':[{'error':{'code':429}}]}")),
                  RATE_LIMITED);
}


TEST(white_space_or_reasoning_alone_is_an_empty_reply_unless_it_was_cut)
{
    check_outcome(hear(CHAT, FINISH("stop") DONE), EMPTY);
    check_outcome(hear(CHAT, SAY(" \\n") FINISH("stop") DONE), EMPTY);
    check_outcome(hear(CHAT, DELTA("{'reasoning':'hm'}") DONE), EMPTY);
    check_outcome(hear(CHAT, DELTA("{'reasoning':'hm'}") FINISH("length")),
                  WHOLE);
}


TEST(a_refusal_is_text)
{
    heard_t  *h;

    h = hear(CHAT, DELTA("{'content':null,'refusal':'No.'}") FINISH("stop"));

    check_outcome(h, WHOLE);
    check_str(&h->text.str, "No.");
}


TEST(a_content_filter_keeps_the_text_and_withholds_the_calls)
{
    heard_t  *h;

    h = hear(CHAT, SAY("So") FRAGMENT(NOW("")) FINISH("content_filter") DONE);

    check_outcome(h, WHOLE);
    check(h->answer.filtered);
    check_str(&h->calls, "");

    check_outcome(hear(CHAT, FINISH("content_filter") DONE), CONTENT_REFUSED);
}


TEST(a_server_that_ignores_stream_is_still_understood)
{
    heard_t  *h;

    h = hear(CHAT, "\n {'choices':[{'message':{'content':'Hi','tool_calls':["
             NOW("'index':0,") "," NOW("'index':0,") "]},"
             "'finish_reason':'tool_calls'}],'usage':{'prompt_tokens':3}}");

    check_outcome(h, WHOLE);
    check_str(&h->text.str, "Hi");
    check_str(&h->calls, "now{} now{}");
    check_int(h->answer.input_tokens, 3);
}


TEST(mistral_sends_thinking_and_text_as_chunks)
{
    heard_t  *h;

    h = hear(CHAT, DELTA("{'content':[{'type':'thinking','thinking':"
                         "[{'type':'text','text':'hm'}]},"
                         "{'type':'text','text':'Hi'}]}") DONE);

    check_str(&h->reasoning.str, "hm");
    check_str(&h->text.str, "Hi");
}


TEST(reasoning_content_goes_back_beside_the_calls)
{
    heard_t  *h;

    h = hear(CHAT, DELTA("{'reasoning_content':'look ','reasoning':'look '}")
             DELTA("{'reasoning_content':'it up'}") FRAGMENT(NOW("")) DONE);

    check_str(&h->reasoning.str, "look it up");
    check_has(ask_after(h, CHAT, ""),
              "{'role':'assistant','content':null,"
              "'reasoning_content':'look it up','tool_calls':[{'id':'id0',");
}


TEST(an_echo_goes_only_to_the_block_protocol_and_model_that_made_it)
{
    heard_t  *h;

    h = hear(CHAT, DELTA("{'reasoning':'private'}") FRAGMENT(NOW("")) DONE);

    check_has(ask_after(h, CHAT, ""), "'reasoning':'private'");
    check_lacks(ask_after(h, CHAT, "'producer':'other'"), "private");
    check_lacks(ask_after(h, CHAT, "'model':'other'"), "private");
    check_lacks(ask_after(h, RESPONSES, ""), "private");
    check_lacks(ask_after(h, ANTHROPIC, ""), "private");
}


TEST(deepseek_gets_reasoning_content_on_every_assistant_message)
{
    heard_t  *h;

    static const char  bytes[] = DELTA("{'reasoning_content':'hm'}") SAY("Hi")
                                 DONE;

    h = hear_from(CHAT, "deepseek-v4-pro", 200, bytes);

    check_has(ask_after(h, CHAT, "'model':'deepseek-v4-pro'"),
              "'content':'Hi','reasoning_content':'hm'}");

    h = hear(CHAT, bytes);

    check_int(h->answer.echo.len, 0);
    check_has(ask_after(h, CHAT, "'model':'deepseek-v4-pro'"),
              "'content':'Hi','reasoning_content':''}");
}


TEST(openrouter_details_are_merged_and_follow_their_renamed_call)
{
    heard_t  *h;

    h = hear(CHAT,
             DELTA("{'reasoning':'a','reasoning_details':[{'type':"
                   "'reasoning.text','text':'a','index':0,'format':'f'}]}")
             DELTA("{'reasoning_details':[{'type':'reasoning.text',"
                   "'text':'b','index':0,'signature':'S'}]}")
             FRAGMENT(NOW("'index':0,'id':'tool_1',"))
             DELTA("{'reasoning_details':[{'type':'reasoning.encrypted',"
                   "'data':'X','id':'tool_1','index':0}]}") DONE);

    check_str(&h->reasoning.str, "ab");
    check_has(ask_after(h, CHAT, ""),
              "'content':null,'reasoning_details':[{'type':'reasoning.text',"
              "'index':0,'format':'f','text':'ab','signature':'S'},"
              "{'type':'reasoning.encrypted','data':'X','index':0,'id':'id0'}],"
              "'tool_calls'");
}


TEST(a_thought_signature_goes_back_on_its_own_call_only)
{
    size_t  i;

    static const char  *streams[] = {
        FRAGMENT(NOW("'id':'c1'," SIGNED ",")) FRAGMENT(NOW("'id':'c2',")) DONE,

        FRAGMENT(NOW("'id':'c1',")) FRAGMENT("{" SIGNED "}")
        FRAGMENT(NOW("'id':'c2',")) DONE,

        FRAGMENT("{" SIGNED "}") FRAGMENT(NOW("'id':'c1',"))
        FRAGMENT(NOW("'id':'c2',")) DONE,

        FRAGMENT(NOW("'id':'c1',")) FRAGMENT(NOW("'id':'c2',"))
        DELTA("{" SIGNED "}") DONE
    };

    for (i = 0; i < count(streams); i++) {
        check_has(ask_after(hear_from(CHAT, "gemini-3-pro", 200, streams[i]),
                            CHAT, "'model':'gemini-3-pro'"),
                  "'arguments':'{}'}," SIGNED "},{'id':'id1','type':'function',"
                  "'function':{'name':'now','arguments':'{}'}}]");
    }
}


TEST(only_gemini_gets_the_placeholder_signature_for_foreign_calls)
{
    heard_t  *h;

    h = hear(CHAT, FRAGMENT(NOW("'index':0,")) FRAGMENT(NOW("'index':1,"))
             DONE);

    check_has(ask_after(h, CHAT, "'model':'gemini-3-pro'"),
              "'skip_thought_signature_validator'}}},{'id':'id1',"
              "'type':'function','function':{'name':'now','arguments':'{}'}}]");

    check_lacks(ask_after(h, CHAT, "'model':'gpt-5'"), "extra_content");
    check_lacks(ask_after(h, CHAT, "'model':'google/gemini-3-pro'"),
                "extra_content");
}
