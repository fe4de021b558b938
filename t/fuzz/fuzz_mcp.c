
/*
 * Whatever an MCP server sends, what we make of it is well formed, within
 * its limits, and free of the secret.
 *
 * Links: tool/mcp/ngx_atp_mcp_reader.c tool/mcp/ngx_atp_mcp_message.c
 * Links: tool/mcp/ngx_atp_mcp_catalog.c tool/mcp/ngx_atp_mcp_schema.c
 * Links: tool/mcp/ngx_atp_mcp_content.c tool/mcp/ngx_atp_mcp_dialog.c
 * Links: tool/ngx_atp_redact.c
 */


#include "ngx_atp_fuzz.h"
#include "tool/mcp/ngx_atp_mcp_catalog.h"
#include "tool/mcp/ngx_atp_mcp_content.h"
#include "tool/mcp/ngx_atp_mcp_dialog.h"
#include "tool/mcp/ngx_atp_mcp_reader.h"


static ngx_str_t           secret = ngx_string("K/EY");
static ngx_atp_redactor_t  redactor;


static void
expect_clean(const ngx_str_t *text)
{
    expect(text->len == 0
           || (ngx_atp_text_valid(text)
               && !memmem(text->data, text->len, secret.data, secret.len)));
}


static void
hear(ngx_atp_mcp_reader_t *reader, ngx_pool_t *pool, ngx_atp_json_t *message)
{
    ngx_str_t           *line;
    ngx_atp_json_t      *params;
    ngx_atp_question_t   question;

    params = ngx_atp_json_get(message, "params");
    line = ngx_atp_mcp_content_progress(&redactor, params);

    if (line) {
        expect_clean(line);
    }

    if (ngx_atp_mcp_elicit(&redactor, params, &question) == NGX_OK) {
        expect_clean(&question.message);
        expect_clean(&question.schema);
        expect_clean(&question.url);
    }
}


static void
take_as_result(ngx_atp_json_t *json)
{
    ngx_uint_t            i;
    ngx_atp_result_t      result;
    ngx_atp_made_file_t  *file;

    expect(ngx_atp_mcp_content_result(&redactor, json, &result) == NGX_OK);
    expect(result.text.len <= NGX_ATP_MAX_RESULT);
    expect_clean(&result.text);

    for (i = 0; result.files && i < result.files->nelts; i++) {
        file = (ngx_atp_made_file_t *) result.files->elts + i;

        expect_clean(&file->name);
        expect(file->name.len && !memchr(file->name.data, '/', file->name.len));
    }
}


static void
take_as_dialog(ngx_pool_t *pool, ngx_atp_json_t *json)
{
    ngx_atp_buf_t         params;
    ngx_atp_question_t    question;
    ngx_atp_mcp_dialog_t  dialog;

    ngx_atp_mcp_dialog_load(&dialog, &redactor, NULL);

    if (ngx_atp_mcp_dialog_begin(&dialog,
                                 ngx_atp_json_get(json, "inputRequests"),
                                 ngx_atp_json_get(json, "requestState"))
        != NGX_OK)
    {
        return;
    }

    while (ngx_atp_mcp_dialog_next(&dialog, &question) == NGX_OK) {
        expect(ngx_atp_mcp_dialog_save(&dialog, &question) == NGX_OK);
        expect_clean(&question.state);
        expect(ngx_atp_mcp_dialog_answer(&dialog, NULL) != NGX_ERROR);
    }

    ngx_atp_buf_init(&params, pool, NGX_ATP_MCP_MAX_MESSAGE);
    ngx_atp_mcp_dialog_write(&dialog, &params);

    expect(ngx_atp_json_parse(pool,
                              ngx_atp_json_format(pool, "{%V}", &params.str),
                              NGX_ATP_JSON_STRICT, NULL));
}


static void
take_as_list(ngx_pool_t *pool, ngx_atp_json_t *json)
{
    ngx_uint_t              i;
    ngx_atp_tool_t         *tool;
    ngx_atp_mcp_list_t      list;
    ngx_atp_mcp_catalog_t  *catalog;

    static ngx_atp_source_t  source = { .name = ngx_string("fuzzed") };

    ngx_atp_mcp_list_init(&list, pool, &source);
    list.stateless = 1;

    expect(ngx_atp_mcp_list_add(&list, &redactor,
                                ngx_atp_json_get(json, "tools"))
           != NGX_ERROR);

    catalog = ngx_atp_mcp_catalog_create(&list, NULL, pool->log);
    expect(catalog);

    for (i = 0, tool = catalog->tools.elts; i < catalog->tools.nelts; i++) {
        expect(tool[i].function.name.len - 1 < 64);
        expect(tool[i].function.parameters->type == NGX_ATP_JSON_OBJECT);
        expect_clean(&tool[i].function.description);
    }

    ngx_atp_mcp_catalog_release(catalog);
}


FUZZ
{
    ngx_atp_json_t        *result;
    ngx_atp_mcp_reader_t   reader = { .id = ngx_string("r") };

    static ngx_str_t              stream = ngx_string("text/event-stream");
    static ngx_atp_mcp_session_t  session;

    expect(ngx_atp_redactor_init(&redactor, pool, &secret, NULL) == NGX_OK);

    reader.pool = pool;
    reader.on_message = hear;

    ngx_atp_mcp_reader_begin(&reader, 200,
                             input->len && input->data[0] == '{' ? NULL
                                                                 : &stream);
    (void) ngx_atp_mcp_reader_feed(&reader, input->data, input->len);

    if (ngx_atp_mcp_reader_finish(&reader, &session) == NGX_ATP_MCP_RESULT) {
        result = ngx_atp_json_get(reader.response, "result");

        take_as_result(result);
        take_as_dialog(pool, result);
        take_as_list(pool, result);
    }
}
