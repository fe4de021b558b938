
#include "ngx_atp_provider.h"


#define PDF                                                                   \
    "'media':[{'id':'p','content':'UERG'}],'messages':[{'role':'user',"       \
    "'files':[{'id':'p','name':'c.pdf','media_type':'application/pdf'}]}]"

#define DATA  "'data:application/pdf;base64,UERG'"

#define CALL(index, id)                                                       \
    FRAGMENT("{'index':" #index ",'id':'" id "','function':{'name':'now'}}")


TEST(gemini_and_mistral_refuse_a_file_part_but_take_a_pdf_in_their_own)
{
    check_has(ask(CHAT, PDF ",'model':'gemini-3-flash-preview'"),
              "[{'type':'image_url','image_url':{'url':" DATA "}}]");
    check_has(ask(CHAT, PDF ",'model':'mistral-large-latest'"),
              "[{'type':'document_url','document_name':'c.pdf',"
              "'document_url':" DATA "}]");
    check_has(ask(CHAT, PDF ",'model':'Pixtral-12b'"), "'document_url'");

    check_has(ask(CHAT, PDF ",'model':'mistralai/mistral-large'"), "'file'");
    check_has(ask(CHAT, PDF ",'model':'google/gemini-3-pro'"), "'file'");
}


TEST(kimi_gets_back_the_ids_that_it_wrote_unless_it_repeats_one)
{
    heard_t    *h;
    ngx_str_t  *body;

    h = hear(CHAT, CALL(0, "functions.now:0") CALL(1, "functions.now:0")
             CALL(2, "functions.now:1") DONE);
    body = ask_after(h, CHAT, "");

    check_has(body, "'tool_calls':[{'id':'functions.now:0'");
    check_has(body, "{'role':'tool','tool_call_id':'functions.now:0',"
                    "'content':'r'},{'role':'tool','tool_call_id':'id1',"
                    "'content':'r'},{'role':'tool',"
                    "'tool_call_id':'functions.now:1',");

    check_lacks(ask_after(h, CHAT, "'model':'other'"), "functions.");
    check_lacks(ask_after(h, ANTHROPIC, ""), "functions.");

    check_int(hear(CHAT, CALL(0, "call_a1b2") DONE)->answer.echo.len, 0);
}


TEST(anthropics_compaction_goes_back_with_its_summary_and_is_counted)
{
    heard_t  *h;

#define COMPACTION                                                            \
    BLOCK(0, "{'type':'compaction','content':null}")                          \
    MORE(0, "compaction", "content", "So far")

    h = hear(ANTHROPIC, COMPACTION TEXT(1, "Hi")
             EVENT("{'type':'message_delta','delta':{},'usage':{"
                   "'input_tokens':150,'output_tokens':12,'iterations':["
                   "{'type':'compaction','input_tokens':99000,"
                   "'cache_read_input_tokens':100,'output_tokens':95},"
                   "{'type':'message','input_tokens':150}]}}")
             STOP("end_turn"));

    check_usage(h, 99250, 100, 107);
    check_int(h->answer.side_tokens, 99195);
    check_has(ask_after(h, ANTHROPIC, ""),
              "[{'type':'compaction','content':'So far'},{'type':'text',");

    h = hear(ANTHROPIC, COMPACTION STOP("compaction"));

    check(h->answer.paused);
    check_has(ask_after(h, ANTHROPIC, ""), "'content':'So far'}]}]}");
}


TEST(anthropic_may_put_whole_calls_into_the_start_of_a_message)
{
    check_str(&hear(ANTHROPIC,
                    EVENT("{'type':'message_start','message':{'content':["
                          "{'type':'tool_use','name':'roll','input':{'n':2}},"
                          "{'type':'tool_use','name':'now','input':{}}],"
                          "'stop_reason':'tool_use'}}")
                    EVENT("{'type':'message_stop'}"))->calls,
              "roll{'n':2} now{}");
}


TEST(an_image_is_an_answer_and_stays_out_of_the_history)
{
    heard_t  *h;

    h = hear(RESPONSES,
             ITEM("done", 0, "{'type':'reasoning','encrypted_content':'X'}")
             ITEM("done", 1, "{'type':'image_generation_call','result':'SU1H',"
                  "'revised_prompt':'A cat'}") COMPLETED);

    check_outcome(h, WHOLE);
    check_str((ngx_str_t *) h->answer.images->elts, "IMG");
    check_str(&h->text.str, "[Image: A cat]");
    check_int(h->answer.echo.len, 0);

    h = hear(CHAT, DELTA("{'content':'Here.','images':[{'image_url':{'url':"
                         "'data:image/png;base64,SU1H'}},{'image_url':{'url':"
                         "'https://a.test/b.png'}}]}") DONE);

    check_int(h->answer.images->nelts, 1);
    check_str(&h->text.str, "Here.");
}


TEST(cited_pages_end_the_text_once_each)
{
    heard_t  *h;

#define PAGE(name)   "{'url':'https://" name ".test/','title':'" name "'}"
#define LIST         "Fact\n\nSources:\n\n1. [a](https://a.test/)"

#define CITE(page)                                                            \
    EVENT("{'type':'content_block_delta','index':0,'delta':{'citation':"      \
          page "}}")

    h = hear(ANTHROPIC, TEXT(0, "Fact") CITE(PAGE("a")) CITE(PAGE("b"))
             CITE(PAGE("a")) CITE("{'type':'char_location'}") STOP("end_turn"));

    check_str(&h->text.str, LIST "\n2. [b](https://b.test/)");
    check_has(ask_after(h, ANTHROPIC, ""), "'text':'Fact','citations':[");

    check_str(&hear(RESPONSES, ITEM("done", 0, "{'type':'message','content':[{"
                    "'text':'Fact','annotations':[" PAGE("a") "]}]}")
                    COMPLETED)->text.str, LIST);

    check_str(&hear(CHAT, DELTA("{'content':'Fact','annotations':["
                    "{'url_citation':" PAGE("a") "}]}") DONE)->text.str, LIST);

    check_has(&hear(CHAT, SAY("Fact") EVENT("{'citations':['https://a.test/']}")
                    DONE)->text.str, "1. [https://a.test/](https://a.test/)");
}


TEST(a_cited_page_cannot_write_markup)
{
    check_has(&hear(ANTHROPIC, TEXT(0, "Fact")
                    CITE("{'url':'javascript:alert(1)'}")
                    CITE("{'url':'https://a.test/) ![x](y',"
                         "'title':'](x)\\n<b>'}")
                    STOP("end_turn"))->text.str,
              "\n1. [\\](x) \\<b>](https://a.test/%29%20![x]%28y)");
}


TEST(groq_may_count_tokens_only_under_a_key_of_its_own)
{
    heard_t  *h;

    h = hear(CHAT, SAY("a") EVENT("{'x_groq':{'usage':{'prompt_tokens':21,"
                                  "'completion_tokens':9}}}") DONE);

    check_usage(h, 21, 0, 9);
}


TEST(openrouter_may_follow_the_reason_length_with_an_error)
{
    heard_t  *h;

    h = hear(CHAT, SAY("a") FINISH("length")
             EVENT("{'error':{'code':400,'message':'Token limit reached'},"
                   "'usage':{'prompt_tokens':43,'completion_tokens':10}}"));

    check_outcome(h, WHOLE);
    check(h->answer.cut);
    check_usage(h, 43, 0, 10);
}


TEST(a_gateway_may_splice_a_second_message_onto_a_broken_one)
{
#define START  EVENT("{'type':'message_start','message':{'content':[]}}")

    check_outcome(hear(ANTHROPIC, START TEXT(0, "Hel") START TEXT(0, "Hello")
                       STOP("end_turn")), BROKEN);
    check_outcome(hear(ANTHROPIC, START START TEXT(0, "a") STOP("end_turn")),
                  WHOLE);
}
