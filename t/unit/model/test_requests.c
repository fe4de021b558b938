
#include "ngx_atp_provider.h"


#define USER(text)     "{'role':'user','text':'" text "'}"
#define ANSWER(text)   "{'role':'assistant','text':'" text "'}"
#define CALL(id)       "{'id':'" id "','name':'f','arguments':{'a':1}}"
#define CALLS(calls)   "{'role':'assistant','text':'','calls':[" calls "]}"
#define RESULT(id, members)  "{'role':'tool','id':'" id "'," members "}"

#define QUESTION       "'messages':[" USER("q") "]"
#define FUNCTION       "'functions':[{'name':'f','description':'d'}]"
#define NO_PARAMETERS  "{'type':'object','properties':{}}"

#define STEP           USER("q") "," CALLS(CALL("c1")) ","                    \
                       RESULT("c1", "'text':'r'")

#define EVERYTHING     "'system':'s','max':9," FUNCTION ",'messages':[" STEP "]"

#define FILES                                                                 \
    "'files':[{'id':'t','name':'a.csv','media_type':'text/csv'},"             \
    "{'id':'i','name':'b.png','media_type':'image/png'},"                     \
    "{'id':'p','name':'c.pdf','media_type':'application/pdf'}]"

#define MEDIA                                                                 \
    "'media':[{'id':'t','content':'1,2\\n','text':true},"                     \
    "{'id':'i','content':'SU1H'},{'id':'p','content':'UERG'}]"

#define ATTACHED  MEDIA ",'messages':[{'role':'user','text':'q'," FILES "}]"

#define RETURNED                                                              \
    MEDIA ",'messages':[" USER("q") "," CALLS(CALL("c1") "," CALL("c2")) ","  \
    RESULT("c1", FILES) "," RESULT("c2", "'text':'r'") "]"

#define schema(parameters)                                                    \
    ask(ANTHROPIC, "'functions':[{'name':'f','parameters':" parameters "}]")


TEST(a_chat_request_has_only_the_fields_that_every_clone_takes)
{
    check_str(ask(CHAT, EVERYTHING),
              "{'model':'m','stream':true,"
              "'stream_options':{'include_usage':true},'max_tokens':9,"
              "'tools':[{'type':'function','function':{'name':'f',"
              "'description':'d','parameters':" NO_PARAMETERS "}}],"
              "'messages':[{'role':'system','content':'s'},"
              "{'role':'user','content':'q'},"
              "{'role':'assistant','content':null,'tool_calls':[{'id':'c1',"
              "'type':'function','function':{'name':'f',"
              "'arguments':'{\\'a\\':1}'}}]},"
              "{'role':'tool','tool_call_id':'c1','content':'r'}]}");
}


TEST(a_responses_request_is_not_stored_and_its_tools_are_not_strict)
{
    check_str(ask(RESPONSES, EVERYTHING),
              "{'model':'m','stream':true,'store':false,"
              "'include':['reasoning.encrypted_content'],"
              "'max_output_tokens':9,'instructions':'s',"
              "'tools':[{'type':'function','name':'f','description':'d',"
              "'parameters':" NO_PARAMETERS ",'strict':false}],"
              "'input':[{'role':'user','content':'q'},"
              "{'type':'function_call','call_id':'c1','name':'f',"
              "'arguments':'{\\'a\\':1}'},"
              "{'type':'function_call_output','call_id':'c1','output':'r'}]}");
}


TEST(a_model_that_does_not_reason_is_not_asked_for_encrypted_reasoning)
{
    check_lacks(ask(RESPONSES, "'model':'gpt-4.1'"), "include");
    check_lacks(ask(RESPONSES, "'body':{'include':null}"), "include");
}


TEST(an_anthropic_request_asks_for_caching)
{
    check_str(ask(ANTHROPIC, EVERYTHING),
              "{'model':'m','stream':true,'max_tokens':9,"
              "'cache_control':{'type':'ephemeral'},"
              "'system':[{'type':'text','text':'s',"
              "'cache_control':{'type':'ephemeral'}}],"
              "'tools':[{'name':'f','description':'d',"
              "'input_schema':" NO_PARAMETERS "}],"
              "'messages':[{'role':'user','content':"
              "[{'type':'text','text':'q'}]},"
              "{'role':'assistant','content':[{'type':'tool_use','id':'c1',"
              "'name':'f','input':{'a':1}}]},"
              "{'role':'user','content':[{'type':'tool_result',"
              "'tool_use_id':'c1','content':[{'type':'text','text':'r'}]}]}]}");

    check_lacks(ask(ANTHROPIC, EVERYTHING ",'body':{'cache_control':null}"),
                "cache_control");
}


TEST(each_protocol_has_its_path_and_headers)
{
    ngx_keyval_t             *headers;
    ngx_atp_prompt_t          prompt;
    ngx_atp_dialect_t         dialect;
    ngx_atp_model_request_t   request;

    check(ngx_atp_model_protocol(S("openai")) == NULL);

    ngx_atp_provider_prompt(pool, ANTHROPIC, NULL, &dialect, &prompt);
    ngx_atp_model_request(pool, &dialect, &prompt, &request);

    headers = request.headers->elts;

    check_str(&request.path, "/messages");
    check_str(ngx_atp_model_key_header(dialect.protocol), "x-api-key");
    check_int(request.headers->nelts, 3);
    check_str(&headers[2].key, "anthropic-version");

    ngx_atp_provider_prompt(pool, CHAT, NULL, &dialect, &prompt);
    ngx_atp_model_request(pool, &dialect, &prompt, &request);

    check_str(&request.path, "/chat/completions");
    check_str(ngx_atp_model_key_header(dialect.protocol), "");
    check_int(request.headers->nelts, 2);
}


TEST(the_output_cap_has_the_name_that_the_model_takes)
{
    check_has(ask(CHAT, "'max':9,'model':'o3'"), "'max_completion_tokens':9");
    check_has(ask(CHAT, "'max':9,'model':'gpt-5'"),
              "'max_completion_tokens':9");
    check_has(ask(CHAT, "'max':9,'model':'gpt-oss:20b'"), "'max_tokens':9");
    check_has(ask(CHAT, "'max':9,'model':'olmo2'"), "'max_tokens':9");
    check_lacks(ask(CHAT, "'model':'gpt-5'"), "max_");

    check_has(ask(CHAT, "'max':9,'body':{'max_tokens':null}"),
              "true},'max_completion_tokens':9,'messages'");
    check_has(ask(CHAT, "'max':9,'model':'o3',"
                  "'body':{'max_completion_tokens':null}"),
              "true},'max_tokens':9,'messages'");
    check_has(ask(CHAT, "'max':9,'body':{'max_completion_tokens':5}"),
              "true},'max_completion_tokens':5,'messages'");
}


TEST(anthropic_always_gets_a_cap_above_the_thinking_budget)
{
    check_has(ask(ANTHROPIC, QUESTION), "'max_tokens':16384,");
    check_has(ask(ANTHROPIC, "'body':{'thinking':{'budget_tokens':20000}}"),
              "'max_tokens':36384,");
}


TEST(body_is_merged_deeply_and_null_removes_a_key)
{
    check_str(ask(CHAT, QUESTION ",'body':{'model':null,'top_p':0.10,"
                  "'stream_options':{'x':{'y':null}},'messages':[]}"),
              "{'stream':true,'top_p':0.10,"
              "'stream_options':{'include_usage':true,'x':{'y':null}},"
              "'messages':[{'role':'user','content':'q'}]}");

    check_has(ask(CHAT, "'body':{'stream_options':{'include_usage':null}}"),
              "'stream_options':{},");
    check_lacks(ask(CHAT, "'body':{'stream':false}"), "stream_options");
}


TEST(the_tools_of_body_join_ours_and_its_options_need_tools)
{
#define OPTIONS  "'tool_choice':'required','parallel_tool_calls':false"

    check_has(ask(RESPONSES, FUNCTION ",'body':{'tools':[{'type':'web'}],"
                  OPTIONS "}"),
              "'strict':false},{'type':'web'}],'parallel_tool_calls':false,"
              "'tool_choice':'required',");

    check_has(ask(RESPONSES, "'body':{'tools':[{'type':'web'}]}"),
              "'tools':[{'type':'web'}],");

    check_lacks(ask(CHAT, "'body':{" OPTIONS "}"), "tool");
    check_lacks(ask(CHAT, FUNCTION ",'body':{'tools':null}"), "tool");
}


TEST(forbidding_calls_leaves_the_tools_as_they_were)
{
    check_has(ask(ANTHROPIC, FUNCTION ",'forbid':true,"
                  "'body':{'tool_choice':{'type':'any'}}"),
              NO_PARAMETERS "}],'tool_choice':{'type':'none'},'messages'");
    check_has(ask(CHAT, FUNCTION ",'forbid':true"), "'tool_choice':'none'");
    check_lacks(ask(CHAT, "'forbid':true"), "tool");
}


TEST(past_calls_with_no_function_on_offer_make_a_valid_request)
{
    check_has(ask(ANTHROPIC, "'messages':[" STEP "]"),
              NO_PARAMETERS "}],'tool_choice':{'type':'none'},");
    check_lacks(ask(ANTHROPIC, QUESTION), "tool");
    check_lacks(ask(CHAT, "'messages':[" STEP "]"), "'tools'");
    check_lacks(ask(RESPONSES, "'messages':[" STEP "]"), "'tools'");
}


TEST(a_call_without_a_result_gets_one_before_the_user_speaks)
{
    check_has(ask(ANTHROPIC, "'messages':[" USER("q") ","
                  CALLS(CALL("t1") "," CALL("t2")) ","
                  RESULT("t1", "'text':'r'") "," USER("go on") "]"),
              "'text':'r'}]},{'type':'tool_result','tool_use_id':'t2',"
              "'is_error':true,'content':[{'type':'text','text':'The call was "
              "interrupted, and its outcome is unknown.'}]},"
              "{'type':'text','text':'go on'}]}]}");
}


TEST(a_result_without_its_call_is_sent_as_text)
{
    check_has(ask(CHAT, "'messages':[" RESULT("c2", "'text':'r'") "]"),
              "'messages':[{'role':'user','content':'r'}]");
}


TEST(empty_results_get_a_placeholder_and_failures_a_mark)
{
#define EMPTY_RESULTS                                                         \
    "'messages':[" CALLS(CALL("c1") "," CALL("c2")) ","                       \
    RESULT("c1", "'text':' '") "," RESULT("c2", "'error':true") "]"

    check_has(ask(CHAT, EMPTY_RESULTS),
              "'content':'(no output)'},{'role':'tool','tool_call_id':'c2',"
              "'content':'Error: The call failed.'}");
    check_has(ask(ANTHROPIC, EMPTY_RESULTS),
              "'is_error':true,'content':[{'type':'text',"
              "'text':'The call failed.'}]");
}


TEST(roles_alternate_from_user_to_user_whatever_the_history)
{
    check_has(ask(CHAT, "'messages':[" ANSWER("a") "," USER("b") ","
                  ANSWER(" ") "," USER("") "," USER("c") "," ANSWER("d") ","
                  ANSWER("e") "]"),
              "'messages':[{'role':'user','content':'Continue.'},"
              "{'role':'assistant','content':'a'},"
              "{'role':'user','content':'b\\n\\nc'},"
              "{'role':'assistant','content':'d'},"
              "{'role':'user','content':'Continue.'},"
              "{'role':'assistant','content':'e'},"
              "{'role':'user','content':'Continue.'}]");
}


TEST(only_mistral_needs_the_assistant_between_a_result_and_the_user)
{
#define STEERED  "'messages':[" STEP "," USER("stop") "]"

    check_has(ask(CHAT, STEERED), "'content':'r'},{'role':'user'");
    check_has(ask(CHAT, STEERED ",'model':'org/Devstral-Small'"),
              "'content':'r'},{'role':'assistant'");
}


TEST(a_name_that_the_model_made_up_cannot_spoil_later_requests)
{
    ngx_str_t  *body;

    body = ask(RESPONSES, "'messages':[" CALLS("{'id':'a','name':'Cal.add-2 "
               "\xc3\xa9'},{'id':'b','name':''}") "]");

    check_has(body, "'name':'Cal_add-2___'");
    check_has(body, "'name':'unnamed'");
}


TEST(quotes_line_breaks_and_nul_reach_the_model_intact)
{
#define AWKWARD  "\\'\\\\\\n\\u0000%Q\xf0\x9f\x9a\x80"

    check_has(ask(CHAT, "'system':'" AWKWARD "'"), AWKWARD);
    check_has(ask(RESPONSES, "'body':{},'system':'" AWKWARD "'"), AWKWARD);
    check_has(ask(ANTHROPIC, "'messages':[" USER(AWKWARD) "]"), AWKWARD);
}


TEST(files_take_each_providers_own_form)
{
    check_has(ask(CHAT, ATTACHED),
              "'content':[{'type':'text','text':'q'},"
              "{'type':'text','text':'[File \\'a.csv\\':]\\n1,2\\n'},"
              "{'type':'image_url','image_url':"
              "{'url':'data:image/png;base64,SU1H'}},"
              "{'type':'file','file':{'filename':'c.pdf',"
              "'file_data':'data:application/pdf;base64,UERG'}}]");

    check_has(ask(RESPONSES, ATTACHED),
              "1,2\\n'},{'type':'input_image','detail':'auto',"
              "'image_url':'data:image/png;base64,SU1H'},"
              "{'type':'input_file','filename':'c.pdf',"
              "'file_data':'data:application/pdf;base64,UERG'}]");

    check_has(ask(ANTHROPIC, ATTACHED),
              "1,2\\n'},{'type':'image','source':{'type':'base64',"
              "'media_type':'image/png','data':'SU1H'}},"
              "{'type':'document','title':'c.pdf','source':{'type':'base64',"
              "'media_type':'application/pdf','data':'UERG'}}]");
}


TEST(a_tools_image_stays_in_its_result_or_follows_the_last_result)
{
    check_has(ask(ANTHROPIC, RETURNED),
              "'data':'UERG'}}]},{'type':'tool_result','tool_use_id':'c2'");
    check_has(ask(RESPONSES, RETURNED),
              "UERG'}]},{'type':'function_call_output','call_id':'c2'");
    check_has(ask(CHAT, RETURNED),
              "[File \\'c.pdf\\' follows.]'},"
              "{'role':'tool','tool_call_id':'c2','content':'r'},"
              "{'role':'user','content':[{'type':'image_url'");
}


TEST(a_file_that_is_absent_or_of_no_usable_type_is_mentioned_by_name)
{
    check_has(ask(CHAT, "'media':[{'id':'z','content':'UEs='}],"
                  "'messages':[{'role':'user','files':["
                  "{'id':'z','name':'a.zip','media_type':'application/zip'},"
                  "{'id':'i','name':'b.png','media_type':'image/png'}]}]"),
              "'content':'[File \\'a.zip\\' is not shown here.]\\n\\n"
              "[File \\'b.png\\' is not shown here.]'");
}


TEST(a_large_file_is_pointed_at_unless_it_needs_escapes)
{
    ngx_str_t                *piece;
    ngx_uint_t                i;
    ngx_atp_media_t          *media;
    ngx_atp_prompt_t          prompt;
    ngx_atp_dialect_t         dialect;
    ngx_atp_model_request_t   request;

    static u_char  large[100000];

    ngx_memset(large, 'A', sizeof(large));
    ngx_atp_provider_prompt(pool, CHAT, json("{" ATTACHED "}"), &dialect,
                            &prompt);

    media = prompt.media->elts;

    for (i = 0; i < 3; i++) {
        media[i].content.data = large + i;
        media[i].content.len = sizeof(large) - i;
    }

    ngx_atp_model_request(pool, &dialect, &prompt, &request);
    piece = request.body->elts;

    check_int(request.body->nelts, 7);
    check(piece[1].data == large && piece[5].data == large + 2);
    check_str(&piece[6], "\"}}]}]}");

    large[0] = '\t';

    ngx_atp_model_request(pool, &dialect, &prompt, &request);

    check_int(request.body->nelts, 5);
    check_has((ngx_str_t *) request.body->elts, ":]\\n\\tAAAA");
}


TEST(a_combinator_at_the_root_of_a_schema_gives_way_to_its_properties)
{
    check_has(schema("{'type':'object','anyOf':[{'required':['id']}]}"),
              "'input_schema':" NO_PARAMETERS "}");

    check_has(schema("{'$schema':'x','properties':{'a':{}},'required':['a'],"
                     "'oneOf':[{'properties':{'a':true,'b':{}}},"
                     "{'properties':{'b':true}},{'$ref':'#/$defs/C'}],"
                     "'$defs':{'C':{'properties':{'c':{}}}}}"),
              "'input_schema':{'type':'object','properties':{'a':{},'b':{},"
              "'c':{}},'required':['a'],'$defs':{'C':");

    check_has(schema("{'$ref':'#/definitions/A','definitions':"
                     "{'A':{'properties':{'a':{}}}}}"),
              "'input_schema':{'type':'object','properties':{'a':{}},'defin");

    check_has(schema("true"), "'input_schema':" NO_PARAMETERS "}");
}


TEST(an_array_gets_items_and_the_rest_of_a_schema_stays)
{
    check_has(schema("{'required':null,'properties':{'not':{'anyOf':["
                     "{'type':['array','null']}],'default':{'type':'array'}},"
                     "'type':{'const':null}}}"),
              "'properties':{'not':{'anyOf':[{'type':['array','null'],"
              "'items':{}}],'default':{'type':'array'}},"
              "'type':{'const':null}}}}");
}
