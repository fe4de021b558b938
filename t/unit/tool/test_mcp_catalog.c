
/*
 * Links: tool/mcp/ngx_atp_mcp_catalog.c tool/mcp/ngx_atp_mcp_schema.c
 * Links: tool/mcp/ngx_atp_mcp_message.c tool/ngx_atp_redact.c
 * Links: tool/mcp/ngx_atp_source_cache.c
 */


#include "ngx_atp_test.h"
#include "tool/mcp/ngx_atp_source_cache.h"


static ngx_atp_source_t  source = { .name = ngx_string("crm") };


static ngx_atp_mcp_catalog_t *
catalog_of(ngx_pool_t *pool, const char *tools)
{
    ngx_int_t               rc;
    ngx_atp_mcp_list_t      list;
    ngx_atp_redactor_t      redactor;
    ngx_atp_mcp_catalog_t  *catalog;

    ngx_atp_mcp_list_init(&list, pool, &source);
    list.stateless = 1;

    if (ngx_atp_redactor_init(&redactor, pool, S("sesame"), NULL) != NGX_OK
        || ngx_atp_mcp_list_add(&list, &redactor, json(tools)) != NGX_OK)
    {
        return NULL;
    }

    catalog = ngx_atp_mcp_catalog_create(&list, NULL, pool->log);
    rc = catalog ? ngx_atp_mcp_catalog_hold(catalog, pool) : NGX_ERROR;

    ngx_atp_mcp_catalog_release(catalog);

    return rc == NGX_OK ? catalog : NULL;
}


/* the schema as the model gets it, or the fault */

static ngx_str_t *
checked(ngx_pool_t *pool, const char *text, ngx_flag_t stateless)
{
    ngx_atp_json_t        *input;
    ngx_atp_mcp_schema_t   schema;

    input = json(text);

    return ngx_atp_mcp_schema_check(pool, input, stateless, &schema) == NGX_OK
           ? ngx_atp_json_format(pool, "%J", input) : str(schema.fault);
}


TEST(names_are_legal_distinct_and_stable)
{
    ngx_str_t  name, other;

    ngx_atp_mcp_legal_name(pool, S("cal_add-2"), &name);
    check_str(&name, "cal_add-2");

    ngx_atp_mcp_legal_name(pool, S("cal.add"), &name);
    check_str(&name, "cal_add_faeebd4d");

    ngx_atp_mcp_legal_name(pool, S("2é"), &name);
    check_str(&name, "____9773772d");

#define TEN  "abcdefghij"

    ngx_atp_mcp_legal_name(pool, S(TEN TEN TEN TEN TEN TEN TEN "1"), &name);
    ngx_atp_mcp_legal_name(pool, S(TEN TEN TEN TEN TEN TEN TEN "2"), &other);

    check_int(name.len, 64);
    check(!ngx_atp_text_equal(&name, &other));
}


TEST(a_sound_schema_loses_only_its_marks)
{
    check_str(checked(pool, "{'required':null,'properties':{'type':true,'a':"
                            "{'x-mcp-header':'A','type':'string'}}}", 1),
              "{\"required\":null,\"properties\":{\"type\":true,\"a\":"
              "{\"type\":\"string\"}}}");
}


TEST(what_cannot_be_mended_is_declined)
{
    check_has(checked(pool, "{'type':'string'}", 0), "not that of an object");
    check_has(checked(pool, "{'properties':{'a':1}}", 0), "malformed");
    check_has(checked(pool, "{'properties':{'a':{'type':'int'}}}", 0),
              "malformed");
    check_has(checked(pool, "{'properties':{'a':{'required':true}}}", 0),
              "malformed");
    check_has(checked(pool, "{'properties':{'a':{'$ref':'b.json'}}}", 0),
              "refers to another");
}


#define MARKED(type, name)  "{'type':'" type "','x-mcp-header':'" name "'}"


TEST(a_bad_mark_counts_only_in_the_stateless_era)
{
    ngx_uint_t  i;

    static const char  *schemas[] = {
        "{'properties':{'a':" MARKED("string", "") "}}",
        "{'properties':{'a':" MARKED("string", "A:B") "}}",
        "{'properties':{'a':" MARKED("number", "A") "}}",
        "{'properties':{'a':{'items':" MARKED("string", "A") "}}}",
        "{'anyOf':[" MARKED("string", "A") "]}",
        "{'properties':{'a':" MARKED("string", "Ab")
            ",'b':" MARKED("integer", "aB") "}}"
    };

    for (i = 0; i < count(schemas); i++) {
        check_has(checked(pool, schemas[i], 1), "\"x-mcp-header\" is");
        check_has(checked(pool, schemas[i], 0), "{\"type\":");
    }
}


TEST(marked_arguments_are_mirrored_unless_null)
{
    ngx_array_t           *headers;
    ngx_keyval_t          *header;
    ngx_atp_mcp_schema_t   schema;

    ngx_atp_mcp_schema_check(pool,
                             json("{'properties':{'a':" MARKED("string", "A")
                                  ",'b':{'properties':{'c':"
                                  MARKED("boolean", "C") "}}}}"), 1, &schema);

    headers = ngx_array_create(pool, 1, sizeof(ngx_keyval_t));
    ngx_atp_mcp_schema_mirror(&schema, json("{'a':null,'b':{'c':false}}"),
                              headers);
    header = headers->elts;

    if (check_int(headers->nelts, 1)) {
        check_str(&header->key, "Mcp-Param-C");
        check_str(&header->value, "false");
    }
}


static ngx_int_t
list_mixed_tools(ngx_pool_t *pool, void *data)
{
    ngx_atp_tool_t         *tool;
    ngx_atp_mcp_catalog_t  *catalog;

    catalog = catalog_of(pool, "[7,{'name':'bad','inputSchema':[]},"
                               "{'name':'a.b','description':'for sesame',"
                               "'inputSchema':{'properties':{'z':"
                               MARKED("string", "Z") "}}},"
                               "{'name':'a.b','inputSchema':{}}]");
    if (catalog == NULL) {
        return NGX_ERROR;
    }

    tool = catalog->tools.elts;

    if (check_int(catalog->tools.nelts, 1)) {
        check_str(&tool->title, "a.b");
        check_str(&tool->function.description, "for [redacted]");
    }

    return NGX_OK;
}


TEST(a_bad_or_repeated_tool_costs_only_itself)
{
    ngx_atp_test_starve(list_mixed_tools, NULL);
}


TEST(a_list_stops_growing_at_its_cap)
{
    ngx_uint_t          pages;
    ngx_atp_mcp_list_t  list;
    ngx_atp_redactor_t  redactor;

    ngx_atp_mcp_list_init(&list, pool, &source);
    ngx_atp_redactor_init(&redactor, pool, S(""), NULL);

    for (pages = 0; pages < 2 * NGX_ATP_MCP_MAX_TOOLS; pages++) {
        if (ngx_atp_mcp_list_add(&list, &redactor, json("[{}]")) == NGX_DONE) {
            break;
        }
    }

    check_int(pages, NGX_ATP_MCP_MAX_TOOLS);
}


TEST(the_cache_forgets_the_old_and_the_least_used)
{
    ngx_uint_t               i;
    ngx_atp_id_t             first, second, key;
    ngx_atp_mcp_catalog_t   *catalog;
    ngx_atp_source_cache_t   cache = { 0 };

    catalog = catalog_of(pool, "[]");

    ngx_atp_id_new(&first, "ls_", 1);
    ngx_atp_id_new(&second, "ls_", 1);

    ngx_atp_source_cache_put(&cache, &first, catalog);
    ngx_atp_source_cache_put(&cache, &second, catalog);

    for (i = 0; i < NGX_ATP_SOURCE_CACHE_ENTRIES; i++) {
        check(ngx_atp_source_cache_get(&cache, &first, 1000) == catalog);

        ngx_atp_id_new(&key, "ls_", 1);
        ngx_atp_source_cache_put(&cache, &key, catalog);
    }

    check_int(cache.count, NGX_ATP_SOURCE_CACHE_ENTRIES);
    check(ngx_atp_source_cache_get(&cache, &second, 1000) == NULL);

    ngx_current_msec += 1000;
    check(ngx_atp_source_cache_get(&cache, &first, 1000) == NULL);

    ngx_atp_source_cache_clear(&cache);
    check_int(catalog->holders, 1);
}
