
#include "ngx_atp_test.h"
#include "codec/json/ngx_atp_schema_coerce.h"


#define SCHEMA(required)                                                      \
    "{'properties':{'path':{'type':'string'},'content':{'type':'string'},"    \
    "'line_count':{'type':'integer','minimum':1},'all':{'type':'boolean'},"   \
    "'mode':{'type':'string','enum':['read']},'args':{'type':'object'}},"     \
    "'required':[" required "]}"


static ngx_str_t *
coerced(ngx_pool_t *pool, const char *schema, const char *object)
{
    size_t      i;
    ngx_str_t  *text;

    text = ngx_atp_json_format(pool, "%J",
                               ngx_atp_schema_coerce(pool, json(schema),
                                                     json(object)));

    for (i = 0; i < text->len; i++) {
        if (text->data[i] == '"') {
            text->data[i] = '\'';
        }
    }

    return text;
}


#define check_taken(given, taken)                                             \
    check_str(coerced(pool, SCHEMA("'path'"), given), taken)

#define check_left(given)  check_taken(given, given)


TEST(a_value_in_quotes_loses_them_and_a_text_gets_them)
{
    check_taken("{'line_count':'5','all':'True','args':'{\\'a\\':1}'}",
                "{'line_count':5,'all':true,'args':{'a':1}}");
    check_taken("{'path':2024,'content':{'a':[1]},'mode':'READ'}",
                "{'path':'2024','content':'{\\'a\\':[1]}','mode':'read'}");

    check_left("{'path':'5','content':'null','line_count':'five'}");
}


TEST(an_option_that_is_filled_with_nothing_is_absent)
{
    check_taken("{'path':'','content':'','line_count':0,'all':null,"
                "'args':'None','other':null}", "{'path':''}");

    check_left("{'path':'a','all':false,'content':' '}");
}


TEST(a_name_is_known_in_another_spelling_unless_that_is_ambiguous)
{
    check_taken("{'filePath':'a','Content':'b','lineCount':1}",
                "{'path':'a','content':'b','line_count':1}");
    check_taken("{'file':'a'}", "{'path':'a'}");
    check_taken("{'arguments':{'path':'a'}}", "{'path':'a'}");

    check_left("{'old_path':'a','new_path':'b'}");
    check_left("{'path':'a','file_path':'b'}");
    check_left("{'args':{'path':'a'}}");

    check_str(coerced(pool, SCHEMA("'path','content'"), "{'path':'a','how':1}"),
              "{'path':'a','how':1}");
}


static ngx_int_t
coerce_all(ngx_pool_t *pool, void *data)
{
    ngx_atp_json_t  *args;

    args = ngx_atp_schema_coerce(pool, json(SCHEMA("")),
                                 json("{'path':1,'line_count':'2'}"));
    if (args == NULL) {
        return NGX_ERROR;
    }

    check_str(ngx_atp_json_text(args, "path"), "1");
    check_int(ngx_atp_json_integer(args, "line_count", 0), 2);

    return NGX_OK;
}


TEST(all_is_coerced_or_memory_runs_out)
{
    ngx_atp_test_starve(coerce_all, NULL);
}
