
#include "ngx_atp_provider.h"


#define THOUGHT(members)                                                      \
    "{'type':'reasoning','id':'rs_1','summary':[]" members "}"

#define CALL(n, arguments)                                                    \
    "{'type':'function_call','id':'fc_" #n "','call_id':'call_" #n "',"       \
    "'name':'f" #n "','arguments':'" arguments "'}"

#define MESSAGE(n, members)  "{'type':'message','id':'msg_" #n "'" members "}"

#define INCOMPLETE(reason)                                                    \
    RESPONSE("incomplete",                                                    \
             "'response':{'incomplete_details':{'reason':'" reason "'}}")


TEST(text_is_shown_once_and_the_answer_ends_without_done)
{
    heard_t  *h;

    h = hear(RESPONSES, RESPONSE("created", "'response':{'error':null}")
             ITEM("added", 0, MESSAGE(1, ""))
             PIECE("output_text", 0, "ok \\ud83d")
             PIECE("output_text", 0, "\\ude80")
             RESPONSE("something_new", "'delta':'x'")
             ITEM("done", 0, MESSAGE(1, ",'content':[{'text':'ok'}]"))
             RESPONSE("completed", "'response':{'output':["
                      MESSAGE(1, ",'content':[{'text':'ok'}]") "],"
                      "'usage':{'input_tokens':100,'output_tokens':7,"
                      "'input_tokens_details':{'cached_tokens':90}}}"));

    check_outcome(h, WHOLE);
    check_int(h->fed, NGX_DONE);
    check_str(&h->text.str, "ok \xf0\x9f\x9a\x80");
    check_usage(h, 100, 90, 7);
    check_int(h->answer.echo.len, 0);
}


TEST(items_go_back_in_order_with_the_finished_blob_the_phase_and_our_ids)
{
    heard_t  *h;

    h = hear(RESPONSES, ITEM("added", 0, THOUGHT(",'encrypted_content':'part'"))
             PIECE("reasoning_summary_text", 0, "One.")
             RESPONSE("reasoning_summary_part.added", "'output_index':0")
             PIECE("reasoning_summary_text", 0, "Two.")
             ITEM("done", 0, THOUGHT(",'encrypted_content':'X'"))
             ITEM("added", 1, CALL(1, ""))
             PIECE("function_call_arguments", 1, "{")
             ITEM("done", 1, CALL(1, "{\\'a\\':1}"))
             PIECE("output_text", 2, "Wait.")
             ITEM("done", 2, MESSAGE(1, ",'phase':'commentary'"))
             ITEM("done", 3, CALL(2, "")) COMPLETED);

    check_str(&h->reasoning.str, "One.\n\nTwo.");
    check_str(&h->calls, "f1{'a':1} f2{}");
    check_int(h->answer.output_bytes, 10 + 7 + 5);

    check_has(ask_after(h, RESPONSES, ""),
              "'input':[{'role':'user','content':'q'},"
              THOUGHT(",'encrypted_content':'X'") ","
              "{'id':'fc_1','type':'function_call','call_id':'id0',"
              "'name':'f1','arguments':'{\\'a\\':1}'},"
              "{'phase':'commentary','role':'assistant','content':'Wait.'},"
              "{'id':'fc_2','type':'function_call','call_id':'id1',"
              "'name':'f2','arguments':'{}'},"
              "{'type':'function_call_output','call_id':'id0','output':'r'},");
}


TEST(two_messages_are_paragraphs_and_go_back_as_two)
{
    heard_t  *h;

    h = hear(RESPONSES, ITEM("done", 0, THOUGHT(",'encrypted_content':'X'"))
             ITEM("done", 1, MESSAGE(1, ",'content':[{'text':'One.'}]"))
             ITEM("done", 2, MESSAGE(2, ",'content':[{'refusal':'No.'}]"))
             COMPLETED);

    check_str(&h->text.str, "One.\n\nNo.");
    check_has(ask_after(h, RESPONSES, ""),
              "'text':'One.','annotations':[]}]},{'id':'msg_2',"
              "'type':'message','role':'assistant','status':'completed',"
              "'content':[{'type':'output_text','text':'No.',");
}


TEST(reasoning_without_its_blob_is_left_out_with_the_ids_that_need_it)
{
    ngx_str_t  *body;

    body = ask_after(hear(RESPONSES, ITEM("done", 0, THOUGHT(""))
                          ITEM("done", 1, MESSAGE(1, ",'phase':'commentary',"
                                               "'content':[{'text':'So.'}]"))
                          ITEM("done", 2, CALL(1, "{}")) COMPLETED),
                     RESPONSES, "");

    check_has(body, "'phase':'commentary'");
    check_lacks(body, "rs_1");
    check_lacks(body, "fc_1");
    check_lacks(body, "msg_1");
}


TEST(reasoning_with_nothing_after_it_is_not_sent_back)
{
    heard_t  *h;

    h = hear(RESPONSES, PIECE("output_text", 0, "So")
             ITEM("done", 1, THOUGHT(",'encrypted_content':'X'"))
             INCOMPLETE("max_output_tokens"));

    check(h->answer.cut);
    check_has(ask_after(h, RESPONSES, ""), "'content':'So'");
    check_lacks(ask_after(h, RESPONSES, ""), "rs_1");
}


TEST(a_call_cut_by_the_output_limit_has_no_arguments)
{
    heard_t  *h;

    h = hear(RESPONSES, ITEM("done", 0, CALL(1, "{}"))
             ITEM("added", 1, CALL(2, ""))
             PIECE("function_call_arguments", 1, "{\\'a")
             INCOMPLETE("max_output_tokens"));

    check_outcome(h, WHOLE);
    check_str(&h->calls, "f1{} f2?");
}


TEST(a_stream_without_a_final_event_is_broken)
{
    check_outcome(hear(RESPONSES, ITEM("done", 0, CALL(1, "{}"))), BROKEN);
    check_outcome(hear(RESPONSES, PIECE("output_text", 0, "a") DONE), BROKEN);
}


TEST(reasoning_alone_is_empty_and_a_filter_alone_is_a_refusal)
{
    check_outcome(hear(RESPONSES, PIECE("reasoning_text", 0, "hm") COMPLETED),
                  EMPTY);
    check_outcome(hear(RESPONSES, INCOMPLETE("content_filter")),
                  CONTENT_REFUSED);
    check_str(&hear(RESPONSES, PIECE("refusal", 0, "No.") COMPLETED)->text.str,
              "No.");
}


TEST(overflow_is_found_in_each_shape_of_error_event)
{
    check_outcome(hear(RESPONSES, EVENT("{'type':'error','error':{'code':"
                                        "'context_length_exceeded'}}")),
                  OVERFLOW);
    check_outcome(hear(RESPONSES, EVENT("{'type':'error','code':"
                                        "'context_length_exceeded'}")),
                  OVERFLOW);
    check_outcome(hear(RESPONSES, RESPONSE("failed", "'response':{'error':{"
                       "'message':'Your input exceeds the context window'}}")),
                  OVERFLOW);
    check_outcome(hear(RESPONSES, RESPONSE("failed", "'response':{}")),
                  UNAVAILABLE);
}


TEST(a_tool_that_the_provider_runs_is_noted_at_once_and_goes_back)
{
    heard_t  *h;

#define SEARCH  "{'type':'web_search_call','id':'ws_1','status':'completed'}"

    h = hear(RESPONSES, ITEM("added", 0, SEARCH));

    check_outcome(h, BROKEN);
    check(h->answer.provider_acted);

    h = hear(RESPONSES, ITEM("done", 0, SEARCH) PIECE("output_text", 1, "So")
             COMPLETED);

    check_str(&h->calls, "");
    check_has(ask_after(h, RESPONSES, ""),
              SEARCH ",{'role':'assistant','content':'So'}");
}


TEST(output_that_comes_only_at_the_end_is_read_once)
{
    size_t    i;
    heard_t  *h;

#define OUTPUT                                                                \
    "{'status':'completed','error':null,'output':["                           \
    "{'type':'reasoning','summary':[{'text':'hm'}]},"                         \
    MESSAGE(1, ",'content':[{'text':'Hi'}]") "," CALL(1, "{}") "]}"

    static const char  *responses[] = {
        OUTPUT,
        RESPONSE("completed", "'response':" OUTPUT),
        RESPONSE("reasoning_text.delta", "'delta':'hm'")
        RESPONSE("output_text.delta", "'delta':'Hi'")
        RESPONSE("completed", "'response':" OUTPUT)
    };

    for (i = 0; i < count(responses); i++) {
        h = hear(RESPONSES, responses[i]);

        check_outcome(h, WHOLE);
        check_str(&h->reasoning.str, "hm");
        check_str(&h->text.str, "Hi");
        check_str(&h->calls, "f1{}");
    }
}
