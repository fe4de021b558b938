
#include "ngx_atp_test.h"
#include "codec/json/ngx_atp_schema.h"


/* "ok", the reason with ' for ", or NULL; no value checks the schema itself */

static ngx_str_t *
judge(ngx_pool_t *pool, ngx_atp_json_t *schema, ngx_atp_json_t *value)
{
    size_t         i;
    ngx_int_t      rc;
    ngx_atp_buf_t  reason;

    ngx_atp_buf_init(&reason, pool, 256);

    rc = value ? ngx_atp_schema_validate(schema, value, &reason)
               : ngx_atp_schema_supported(schema, &reason);

    if (rc != NGX_DECLINED) {
        return (rc == NGX_OK && check_str(&reason.str, "")) ? str("ok") : NULL;
    }

    for (i = 0; i < reason.str.len; i++) {
        if (reason.str.data[i] == '"') {
            reason.str.data[i] = '\'';
        }
    }

    return ngx_atp_json_format(pool, "%V", &reason.str);
}


#define check_schema(schema, expected)                                        \
    check_str(judge(pool, json(schema), NULL), expected)

/* a supported schema takes one value, and refuses another for this reason */

#define check_rule(schema, good, bad, reason)                                 \
    check_schema(schema, "ok");                                               \
    check_value(schema, good, "ok");                                          \
    check_value(schema, bad, reason)

#define check_value(schema, value, expected)                                  \
    check_str(judge(pool, json(schema), json(value)), expected)


TEST(checks_types_and_constants)
{
    check_rule("{'type':'integer','title':'n'}", "2.0", "2.5",
               "The value must be an integer.");
    check_rule("{'type':['null','string']}", "null", "0",
               "The value must be a string or null.");
    check_rule("{'enum':['a',1]}", "1.0", "true",
               "The value must be one of ['a',1].");
    check_rule("{'const':{'a':[1],'b':2}}", "{'b':2,'a':[1e0]}",
               "{'a':[1],'c':2}", "The value must be {'a':[1],'b':2}.");
}


TEST(checks_bounds)
{
    check_rule("{'minimum':1}", "1", "0.9", "The value must be at least 1.");
    check_rule("{'maximum':1}", "'99'", "2", "The value must be at most 1.");
    check_rule("{'exclusiveMinimum':1}", "2", "1",
               "The value must be above 1.");
    check_rule("{'exclusiveMaximum':1}", "0", "1",
               "The value must be below 1.");
    check_rule("{'maxLength':1}", "'\\ud83d\\ude80'", "'ab'",
               "The value must have a length of at most 1.");
    check_rule("{'minItems':1}", "{}", "[]",
               "The value must have a size of at least 1.");
    check_rule("{'maxProperties':0}", "[1]", "{'a':1}",
               "The value must have a size of at most 0.");
    check_rule("{'multipleOf':0.01}", "0.07", "0.075",
               "The value must be a multiple of 0.01.");
    check_rule("{'multipleOf':2}", "-4", "9007199254740991",
               "The value must be a multiple of 2.");
}


TEST(checks_objects_and_arrays_and_names_the_place)
{
    check_rule("{'required':['a']}", "{'a':null}", "{}",
               "The value must have the property 'a'.");
    check_rule("{'properties':{'a':true},'additionalProperties':false}",
               "{'a':1}", "{'a':1,'b\\n':2}", "'b\\n' is not allowed.");
    check_rule("{'prefixItems':[{'type':'string'}],'items':{'type':'null'}}",
               "['a',null]", "['a',null,'b']", "'[2]' must be null.");
    check_rule("{'uniqueItems':true}", "[0,false,[1,2],[2,1],'0',{},[]]",
               "[{'a':0,'b':1},2,{'b':1.0,'a':-0}]",
               "The value must not repeat an item.");
}


TEST(checks_combinations)
{
    check_rule("{'allOf':[{'minimum':1},{'maximum':2}]}", "2", "3",
               "The value must be at most 2.");
    check_rule("{'anyOf':[{'type':'null'},{'minimum':1}]}", "1", "0",
               "The value matches none of the choices in 'anyOf'.");
    check_rule("{'oneOf':[{'minimum':1},{'maximum':2}]}", "3", "2",
               "The value matches more than one of the choices in 'oneOf'.");
    check_rule("{'not':{'type':'null'}}", "1", "null",
               "The value must not match {'type':'null'}.");
}


TEST(follows_local_references)
{
    check_rule("{'type':'object','properties':{'kids':{'items':{'$ref':'#'}}}}",
               "{'kids':[{'kids':[]}]}", "{'kids':[{},{'kids':[1]}]}",
               "'kids[1].kids[0]' must be an object.");
    check_rule("{'$ref':'#/$defs/a~1b%20~0/anyOf/1',"
               "'$defs':{'a/b ~':{'anyOf':[true,{'const':1}]}}}", "1", "2",
               "The value must be 1.");
}


TEST(declines_a_schema_that_would_not_be_enforced)
{
    check_schema("[]", "The schema must be an object or a boolean.");
    check_schema("{'properties':{'pattern':{'format':'uri'}}}",
                 "'properties.pattern.format' is not a supported keyword.");
    check_schema("{'anyOf':[{},{'minimum':'1'}]}",
                 "'anyOf[1].minimum' must be a number.");
    check_schema("{'items':[{}]}", "'items' must be an object or a boolean.");
    check_schema("{'oneOf':[]}", "'oneOf' must not be empty.");
    check_schema("{'type':'text'}", "'type' must name JSON types, each once.");
    check_schema("{'required':[1]}", "'required' must hold only strings.");
    check_schema("{'multipleOf':0}", "'multipleOf' must be above 0.");
    check_schema("{'minLength':-1}",
                 "'minLength' must be an integer of at least 0.");
    check_schema("{'not':{'$id':'a'}}",
                 "'not.$id' is supported only at the top.");
    check_schema("{'$ref':'other.json'}",
                 "'$ref' must point to a subschema within this schema.");
    check_schema("{'$ref':'#/default','default':{'pattern':'a'}}",
                 "'$ref' must point to a subschema within this schema.");
    check_schema("{'anyOf':[{'not':{'$ref':'#'}}]}",
                 "'anyOf[0].not.$ref' leads in a circle.");
}


TEST(an_unknown_keyword_is_never_held_against_a_value)
{
    check_value("{'not':{'pattern':'^a'}}", "'b'", "ok");
    check_value("{'oneOf':[{'format':'date'},{'format':'uri'}]}", "'b'", "ok");
    check_value("{'patternProperties':{'^a':{}},'additionalProperties':false}",
                "{'ab':1}", "ok");
    check_value("{'$ref':'other.json','items':[{}],'maxItems':0}", "[1]",
                "The value must have a size of at most 0.");
}


TEST(work_is_capped_and_not_cannot_turn_that_into_a_match)
{
    ngx_int_t      i;
    ngx_atp_buf_t  text;

    check_value("{'not':{'$ref':'#'}}", "1",
                "The value is too complex to check.");

    ngx_atp_buf_init(&text, pool, 8192);
    ngx_atp_json_write(&text, "{'$ref':'#/$defs/0','$defs':{'25':{}");

    for (i = 0; i < 25; i++) {
        ngx_atp_json_write(&text, ",'%i':{'allOf':[{'$ref':'#/$defs/%i'},"
                           "{'$ref':'#/$defs/%i'}]}", i, i + 1, i + 1);
    }

    ngx_atp_buf_add(&text, S("}}\0"));

    check_schema((char *) text.str.data, "The schema is too complex to check.");
    check_value((char *) text.str.data, "1",
                "The value is too complex to check.");
}


TEST(the_largest_array_is_within_the_cap)
{
    ngx_int_t      i;
    ngx_atp_buf_t  text;

    ngx_atp_buf_init(&text, pool, 1 << 22);
    ngx_atp_json_write(&text, "[");

    for (i = 1; i < NGX_ATP_JSON_MAX_VALUES; i++) {
        ngx_atp_json_write(&text, "%,%i", i);
    }

    ngx_atp_buf_add(&text, S("]\0"));

    check_value("{'uniqueItems':true,'items':{'type':'integer'}}",
                (char *) text.str.data, "ok");
}


static ngx_int_t
refuse_a_repeat(ngx_pool_t *pool, void *data)
{
    ngx_str_t  *reason;

    reason = judge(pool, json("{'not':{'anyOf':[{'uniqueItems':true}]}}"),
                   json("[1,2]"));
    if (reason == NULL) {
        return NGX_ERROR;
    }

    check_has(reason, "The value must not match");

    return NGX_OK;
}


TEST(survives_each_failed_allocation)
{
    ngx_atp_test_starve(refuse_a_repeat, NULL);
}
