
#include "ngx_atp_provider.h"


#define FUNCTION(parameters)                                                  \
    "'functions':[{'name':'f','parameters':" parameters "}]"

#define schema(parameters)  ask(ANTHROPIC, FUNCTION(parameters))
#define property(text)      schema("{'properties':{'a':" text "}}")

#define TOP     "_top_ef8c21ad"
#define FILTER  "filter_name__9cc5f566"

#define ODATA                                                                 \
    FUNCTION("{'properties':{'$top':{'description':'How many.'},'q':{"        \
             "'properties':{'filter[name]':{}},'required':['filter[name]']}," \
             "'$skip':{'$ref':'#/properties/$top'},'extra':{}},"              \
             "'required':['$top']}")


TEST(anthropic_refuses_an_argument_named_with_other_than_letters_and_digits)
{
    ngx_str_t  *body;

    body = ask(ANTHROPIC, ODATA);

    check_has(body, "'" TOP "':{'description':'$top: How many.'}");
    check_has(body, "'q':{'properties':{'" FILTER "':{'description':"
                    "'filter[name]'}},'required':['" FILTER "']}");
    check_has(body, "'$ref':'#/properties/" TOP "'");
    check_has(body, "'required':['" TOP "']}");

    check_has(schema("{'properties':{'a.b-C_1':{},'':{}}}"),
              "{'a.b-C_1':{},'_00000000':{");
}


TEST(the_history_shows_the_model_the_aliases_but_only_of_declared_names)
{
    check_has(ask(ANTHROPIC, ODATA ",'messages':[{'role':'assistant','calls':["
                  "{'id':'c','name':'f','arguments':{'$top':1,'q':[{"
                  "'filter[name]':2}],'extra':{'a b':3}}}]}]"),
              "'input':{'" TOP "':1,'q':[{'" FILTER "':2}],'extra':{'a b':3}}");
}


static ngx_int_t
call_by_alias(ngx_pool_t *pool, void *data)
{
    heard_t                h;
    ngx_atp_json_t        *args;
    ngx_atp_prompt_t       prompt;
    ngx_atp_dialect_t      dialect;
    ngx_atp_model_call_t  *call;

    ngx_atp_provider_prompt(pool, ANTHROPIC, json("{" ODATA "}"), &dialect,
                            &prompt);

    if (ngx_atp_provider_begin(&h, pool, ANTHROPIC, 200) != NGX_OK) {
        return NGX_ERROR;
    }

    h.answer.prompt = &prompt;

    ngx_atp_provider_feed(&h, "{'content':[{'type':'tool_use','name':'f',"
                          "'input':{'" TOP "':1,'q':{'" FILTER "':2}}}]}");

    if (ngx_atp_answer_finish(&h.answer) != NGX_OK) {
        return NGX_ERROR;
    }

    call = h.answer.calls->elts;
    args = call->arguments;

    check_int(ngx_atp_json_integer(args, "$top", 0), 1);
    check_int(ngx_atp_json_integer(ngx_atp_json_get(args, "q"), "filter[name]",
                                   0), 2);

    return NGX_OK;
}


TEST(a_call_has_the_real_names_again_or_memory_runs_out)
{
    ngx_atp_test_starve(call_by_alias, NULL);
}


TEST(anthropic_refuses_what_json_schema_2020_12_has_changed)
{
    check_has(property("{'type':'array','items':[{'type':'number'},{}]}"),
              "'a':{'type':'array','prefixItems':[{'type':'number'},{}],"
              "'items':{}}");
    check_has(property("{'items':[],'additionalItems':{'type':'string'}}"),
              "'a':{'items':{'type':'string'}}");
    check_has(property("{'$ref':'#/properties/items/items/0'}"),
              "'#/properties/items/prefixItems/0'");

    check_has(property("{'minimum':0,'exclusiveMinimum':true,'maximum':9,"
                       "'exclusiveMaximum':false,'$schema':'x'}"),
              "'a':{'minimum':0,'exclusiveMinimum':0,'maximum':9}");
}


TEST(some_servers_refuse_a_boolean_for_a_schema)
{
    check_has(property("true"), "'a':{}");
    check_has(property("{'items':true,'additionalProperties':false}"),
              "'a':{'additionalProperties':false,'items':{}}");
}


TEST(the_root_requires_what_its_reference_and_all_of_its_parts_require)
{
    check_has(schema("{'$ref':'#/$defs/A','$defs':{'A':{'properties':{'a':{},"
                     "'b':{}},'required':['a']}}}"),
              "'properties':{'a':{},'b':{}},'required':['a'],'$defs'");

    check_has(schema("{'required':['a','ghost'],'allOf':[{'$ref':'#/$defs/A'}],"
                     "'anyOf':[{'properties':{'c':{}},'required':['c']}],"
                     "'$defs':{'A':{'$ref':'#/$defs/B'},'B':{'properties':{"
                     "'a':{},'b':{}},'required':['a','b']}}}"),
              "'properties':{'c':{},'a':{},'b':{}},'required':['a','b'],");

    check_has(schema("{'$ref':'#/$defs/A','$defs':{'A':{'allOf':["
                     "{'$ref':'#/$defs/A'},{'$ref':'#/$defs/A'}]}}}"),
              "'properties':{},'$defs'");
}
