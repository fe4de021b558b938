
/*
 * Links: tool/mcp/ngx_atp_mcp_content.c tool/mcp/ngx_atp_mcp_dialog.c
 * Links: tool/ngx_atp_redact.c
 */


#include "ngx_atp_test.h"
#include "tool/mcp/ngx_atp_mcp_content.h"
#include "tool/mcp/ngx_atp_mcp_dialog.h"


#define FORM                                                                  \
    "{'method':'elicitation/create','params':{'message':'Who?',"              \
    "'requestedSchema':{'properties':{'a':{'default':1},'b':{'default':2}}}}}"


static ngx_atp_redactor_t  redactor;
static ngx_atp_result_t    result;


static ngx_int_t
convert(ngx_pool_t *pool, ngx_atp_json_t *value)
{
    if (ngx_atp_redactor_init(&redactor, pool, S("sesame"), NULL) != NGX_OK) {
        return NGX_ERROR;
    }

    return ngx_atp_mcp_content_result(&redactor, value, &result);
}


static ngx_int_t
convert_every_type(ngx_pool_t *pool, void *data)
{
    ngx_atp_made_file_t  *file;

    if (convert(pool, json(
            "{'isError':true,'structuredContent':{},'content':["
            "{'type':'text','text':'open sesame'},"
            "{'type':'image','data':'AAE=','mimeType':'Image/SVG+xml;a=b'},"
            "{'type':'audio','data':'*'},"
            "{'type':'resource_link','uri':'x:y'},"
            "{'type':'resource','resource':{'uri':'x:z','text':'Z'}},"
            "{'type':'resource','resource':{'uri':'file:///a/%C3%A9%2F%0A.csv',"
            "'mimeType':'a/b\\r\\nX: 1','blob':'c2VzYW1l'}}]}"))
        != NGX_OK)
    {
        return NGX_ERROR;
    }

    check_str(&result.text, "open [redacted]\n"
                            "[A file is left out: not base64.]\n"
                            "{\"type\":\"resource_link\",\"uri\":\"x:y\"}\n"
                            "[x:z]\nZ");
    check(result.error && !result.cut);

    if (check_int(result.files->nelts, 2)) {
        file = result.files->elts;

        check_str(&file[0].name, "image-1.svg");
        check_str(&file[0].media_type, "image/svg+xml");
        check(ngx_atp_text_equal(&file[0].content, S("\0\1")));

        check_str(&file[1].name, "é__.csv");
        check_str(&file[1].media_type, "application/octet-stream");
        check_str(&file[1].content, "[redacted]");
    }

    return NGX_OK;
}


TEST(every_type_of_content_becomes_text_or_a_file)
{
    ngx_atp_test_starve(convert_every_type, NULL);
}


TEST(structured_content_stands_in_for_missing_text)
{
    convert(pool, json("{'content':[],'structuredContent':['sesame']}"));
    check_str(&result.text, "[\"[redacted]\"]");

    convert(pool, json("{'content':7}"));
    check_str(&result.text, "");
}


TEST(long_text_is_cut_and_marked)
{
    ngx_atp_json_t  *value, *text;

    value = json("{'content':[{'type':'text','text':''}]}");
    text = ngx_atp_json_get(value->first->first, "text");

    text->text.len = 10 * NGX_ATP_MAX_RESULT;
    text->text.data = ngx_pnalloc(pool, text->text.len);
    ngx_memset(text->text.data, 'x', text->text.len);

    check_int(convert(pool, value), NGX_OK);
    check_int(result.text.len, NGX_ATP_MAX_RESULT);
    check(result.cut);
}


TEST(progress_is_its_message_or_else_its_count)
{
    convert(pool, NULL);

    check_str(ngx_atp_mcp_content_progress(&redactor,
                                           json("{'message':'at sesame'}")),
              "at [redacted]\n");
    check_str(ngx_atp_mcp_content_progress(&redactor,
                                           json("{'progress':0.5,'total':2}")),
              "0.5/2\n");
    check(ngx_atp_mcp_content_progress(&redactor, json("{}")) == NULL);
}


TEST(a_dialog_goes_on_from_its_saved_state)
{
    ngx_uint_t            i;
    ngx_atp_buf_t         params;
    ngx_atp_question_t    question;
    ngx_atp_mcp_dialog_t  dialog;

    static const char  *answers[] = {
        "{'action':'accept','values':{'b':5}}", "{'action':'expire'}"
    };

    convert(pool, NULL);

    ngx_atp_mcp_dialog_load(&dialog, &redactor, NULL);
    ngx_atp_mcp_dialog_begin(&dialog, json("{'x':" FORM ",'y':" FORM "}"),
                             json("'s'"));

    for (i = 0; i < count(answers); i++) {
        check_int(ngx_atp_mcp_dialog_next(&dialog, &question), NGX_OK);
        check_int(ngx_atp_mcp_dialog_save(&dialog, &question), NGX_OK);
        check(question.kind == NGX_ATP_ASK_FORM && !question.held);

        ngx_atp_mcp_dialog_load(&dialog, &redactor,
                                ngx_atp_json_parse(pool, &question.state, 0,
                                                   NULL));

        check_int(ngx_atp_mcp_dialog_answer(&dialog, json(answers[i])), NGX_OK);
    }

    check_int(ngx_atp_mcp_dialog_next(&dialog, &question), NGX_DONE);

    ngx_atp_buf_init(&params, pool, 1024);
    ngx_atp_mcp_dialog_write(&dialog, &params);

    check_str(&params.str, "\"inputResponses\":{\"x\":{\"action\":\"accept\","
                           "\"content\":{\"b\":5,\"a\":1}},\"y\":{\"action\":"
                           "\"cancel\"}},\"requestState\":\"s\"");
}


TEST(a_state_with_a_secret_is_held_in_memory)
{
    ngx_atp_question_t    question;
    ngx_atp_mcp_dialog_t  dialog;

    convert(pool, NULL);

    ngx_atp_mcp_dialog_load(&dialog, &redactor, NULL);
    ngx_atp_mcp_dialog_begin(&dialog, json("{'x':" FORM "}"), json("'sesame'"));
    ngx_atp_mcp_dialog_next(&dialog, &question);
    ngx_atp_mcp_dialog_save(&dialog, &question);

    check(question.held && question.state.len == 0);
}


TEST(only_web_addresses_and_forms_are_asked)
{
    ngx_atp_question_t    question;
    ngx_atp_mcp_dialog_t  dialog;

    convert(pool, NULL);

    check_int(ngx_atp_mcp_elicit(&redactor,
                                 json("{'mode':'url',"
                                      "'url':'https://a.example/sesame'}"),
                                 &question), NGX_OK);
    check_str(&question.url, "https://a.example/[redacted]");

    check_int(ngx_atp_mcp_elicit(&redactor,
                                 json("{'mode':'url','url':'javascript:a()'}"),
                                 &question), NGX_DECLINED);

    ngx_atp_mcp_dialog_load(&dialog, &redactor, NULL);
    ngx_atp_mcp_dialog_begin(&dialog, json("{'x':{'method':'roots/list'}}"),
                             NULL);

    check_int(ngx_atp_mcp_dialog_next(&dialog, &question), NGX_DECLINED);
}
