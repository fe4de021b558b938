
/*
 * Links: tool/mcp/ngx_atp_mcp_message.c tool/mcp/ngx_atp_mcp_reader.c
 */


#include "ngx_atp_test.h"
#include "tool/mcp/ngx_atp_mcp_reader.h"


#define JSON    "application/json"
#define STREAM  "Text/Event-Stream; charset=utf-8"


static const ngx_atp_mcp_session_t  stateless = {
    .version = ngx_string("2026-07-28")
};

static const ngx_atp_mcp_session_t  stateful = {
    .version = ngx_string("2025-06-18"),
    .id = ngx_string("s1"),
    .peer = ngx_string("127.0.0.1:80")
};


static ngx_str_t *
head(ngx_pool_t *pool, const ngx_atp_mcp_session_t *session, const char *value)
{
    ngx_uint_t              i;
    ngx_array_t            *headers;
    ngx_keyval_t           *header;
    ngx_atp_buf_t           text;
    ngx_atp_mcp_message_t   message = { .method = "tools/call" };

    message.mirrored = ngx_array_create(pool, 1, sizeof(ngx_keyval_t));
    ngx_atp_mcp_add_header(message.mirrored, S("Mcp-Name"), str(value));

    headers = ngx_atp_mcp_headers(pool, session, &message);
    header = headers->elts;

    ngx_atp_buf_init(&text, pool, 4096);

    for (i = 2; i < headers->nelts; i++) {
        ngx_atp_json_write(&text, "%V: %V|", &header[i].key, &header[i].value);
    }

    return ngx_atp_json_format(pool, "%V", &text.str);
}


TEST(each_era_has_its_own_headers)
{
    check_str(head(pool, &stateful, "add"),
              "MCP-Protocol-Version: 2025-06-18|Mcp-Session-Id: s1|");
    check_str(head(pool, &stateless, "a b"),
              "MCP-Protocol-Version: 2026-07-28|Mcp-Method: tools/call|"
              "Mcp-Name: a b|");
}


TEST(a_value_unfit_for_a_header_is_encoded)
{
    check_has(head(pool, &stateless, "a\r\nb"), ": =?base64?YQ0KYg==?=|");
    check_has(head(pool, &stateless, "é"), ": =?base64?w6k=?=|");
    check_has(head(pool, &stateless, "a "), ": =?base64?YSA=?=|");
    check_has(head(pool, &stateless, "=?base64?x?="),
              ": =?base64?PT9iYXNlNjQ/eD89?=|");
    check_has(head(pool, &stateless, ""), "Mcp-Name: |");
}


TEST(only_stateless_requests_describe_the_client)
{
    ngx_str_t              *body;
    ngx_atp_mcp_message_t   message = { .method = "tools/list" };

    check_str(ngx_atp_mcp_request_body(pool, &stateful, S("r"), &message),
              "{\"jsonrpc\":\"2.0\",\"id\":\"r\",\"method\":\"tools/list\","
              "\"params\":{}}");

    ngx_str_set(&message.params, "\"a\":1");
    message.progress = 1;

    body = ngx_atp_mcp_request_body(pool, &stateless, S("r"), &message);

    check(ngx_atp_json_parse(pool, body, NGX_ATP_JSON_STRICT, NULL));
    check_has(body, "{\"a\":1,\"_meta\":{\"progressToken\":\"r\",\"io."
                    "modelcontextprotocol/protocolVersion\":\"2026-07-28\"");
}


TEST(a_session_survives_as_a_string_and_garbage_is_none)
{
    ngx_atp_mcp_session_t  session;

    ngx_atp_mcp_session_load(pool, ngx_atp_mcp_session_save(pool, &stateful),
                             &session);
    check_str(&session.id, "s1");
    check_str(&session.peer, "127.0.0.1:80");

    ngx_atp_mcp_session_load(pool, S("{\"version\":\"2025-06-18\","
                                     "\"id\":\"a\\nb\"}"), &session);
    check_int(session.version.len, 0);

    ngx_atp_mcp_session_load(pool, S("{\"version\":\"2024-10-07\"}"), &session);
    check_int(session.version.len, 0);
}


TEST(only_a_clear_answer_to_the_probe_means_stateless)
{
    check(ngx_atp_mcp_discovered(
              json("{'result':{'supportedVersions':['2026-07-28']}}")));
    check(ngx_atp_mcp_discovered(
              json("{'error':{'code':-32022,"
                   "'data':{'supported':['2026-07-28']}}}")));

    check(!ngx_atp_mcp_discovered(NULL));
    check(!ngx_atp_mcp_discovered(json("{'result':{}}")));
    check(!ngx_atp_mcp_discovered(json("{'error':{'code':'bad_body'}}")));
    check(!ngx_atp_mcp_discovered(json("{'error':{'code':-32601}}")));
    check(!ngx_atp_mcp_discovered(
              json("{'error':{'code':-32022,"
                   "'data':{'supported':['2025-11-25']}}}")));
}


static ngx_uint_t  heard;


static void
hear(ngx_atp_mcp_reader_t *reader, ngx_pool_t *pool, ngx_atp_json_t *message)
{
    heard++;
}


static ngx_atp_mcp_reader_t *
begin(ngx_pool_t *pool, ngx_uint_t status, const char *type)
{
    ngx_atp_mcp_reader_t  *reader;

    reader = ngx_pcalloc(pool, sizeof(ngx_atp_mcp_reader_t));

    reader->pool = pool;
    reader->on_message = hear;
    ngx_str_set(&reader->id, "r");

    ngx_atp_mcp_reader_begin(reader, status, str(type));

    return reader;
}


static ngx_atp_mcp_outcome_e
outcome(ngx_pool_t *pool, const ngx_atp_mcp_session_t *session,
    ngx_uint_t status, const char *type, const char *body)
{
    size_t                 i;
    ngx_str_t             *bytes;
    ngx_atp_mcp_reader_t  *reader;

    reader = begin(pool, status, type);
    bytes = ngx_atp_json_format(pool, body);

    for (i = 0; i < bytes->len; i++) {
        ngx_atp_mcp_reader_feed(reader, bytes->data + i, 1);
    }

    return ngx_atp_mcp_reader_finish(reader, session);
}


TEST(a_response_is_found_among_other_messages)
{
    heard = 0;

    check_int(outcome(pool, &stateful, 200, STREAM,
                      "id: 1\ndata:\n\n"
                      "data: {'id':'r','method':'ping'}\n\n"
                      "data: garbage\n\n"
                      "data: {'id':'other','error':{'code':1}}\n\n"
                      "data: [{'method':'x'},{'id':'r','result':{}}]\n\n"),
              NGX_ATP_MCP_RESULT);

    check_int(heard, 2);
}


TEST(each_answer_says_whether_the_call_may_have_run)
{
    ngx_uint_t  i;

    static const struct {
        const ngx_atp_mcp_session_t  *session;
        ngx_uint_t                    status;
        const char                   *body;
        ngx_atp_mcp_outcome_e         expected;
    } cases[] = {
        { &stateful, 200, "{'id':'r','result':{}}", NGX_ATP_MCP_RESULT },
        { &stateful, 200, "{'id':null,'error':{}}", NGX_ATP_MCP_ERROR },
        { &stateful, 200, "{'id':'r','result':1}", NGX_ATP_MCP_LOST },
        { &stateful, 200, "{'id':'r','resu", NGX_ATP_MCP_LOST },
        { &stateful, 202, "", NGX_ATP_MCP_LOST },
        { &stateful, 502, "no session", NGX_ATP_MCP_LOST },
        { &stateful, 302, "", NGX_ATP_MCP_REFUSED },
        { &stateful, 401, "", NGX_ATP_MCP_UNAUTHORIZED },
        { &stateful, 403, "", NGX_ATP_MCP_FORBIDDEN },
        { &stateful, 404, "", NGX_ATP_MCP_STALE },
        { &stateful, 400, "No valid Session", NGX_ATP_MCP_STALE },
        { &stateful, 400, "bad", NGX_ATP_MCP_REFUSED },
        { &stateful, 400, "{'error':{'code':-32022}}", NGX_ATP_MCP_STALE },
        { &stateful, 400, "{'error':{'code':-32602,'message':'session_date'}}",
          NGX_ATP_MCP_ERROR },
        { &stateful, 400, "{'id':'r','error':{'code':-32603,'x':'session'}}",
          NGX_ATP_MCP_ERROR },
        { &stateful, 400, "{'id':'r','error':{'code':-32600,'x':'session'}}",
          NGX_ATP_MCP_STALE },
        { &stateful, 400, "{'id':null,'error':{'code':-32603,'x':'session'}}",
          NGX_ATP_MCP_STALE },
        { &stateless, 400, "{'id':'r','error':{'code':-32603}}",
          NGX_ATP_MCP_ERROR },
        { &stateless, 400, "{'error':{'code':-32020}}", NGX_ATP_MCP_MISMATCH },
        { &stateless, 400, "{'error':{'code':-32000}}", NGX_ATP_MCP_STALE },
        { &stateless, 400, "{'error':{'code':-32021}}", NGX_ATP_MCP_ERROR },
        { &stateless, 404, "{'error':{'code':-32601}}", NGX_ATP_MCP_ERROR }
    };

    for (i = 0; i < count(cases); i++) {
        check_int(100 * i + outcome(pool, cases[i].session, cases[i].status,
                                    JSON, cases[i].body),
                  100 * i + cases[i].expected);
    }

    check_int(outcome(pool, &stateful, 200, STREAM, "access denied\n"),
              NGX_ATP_MCP_LOST);
}


TEST(reading_stops_at_the_largest_message)
{
    size_t                 fed;
    ngx_uint_t             i;
    ngx_atp_mcp_reader_t  *reader;

    static u_char       piece[65536];
    static const char  *types[] = { JSON, STREAM };

    ngx_memset(piece, 'x', sizeof(piece));
    ngx_memcpy(piece, "data:", 5);

    for (i = 0; i < count(types); i++) {
        reader = begin(pool, 200, types[i]);

        for (fed = 0; fed < 2 * NGX_ATP_MCP_MAX_MESSAGE; fed += sizeof(piece)) {
            if (ngx_atp_mcp_reader_feed(reader, piece, sizeof(piece)) != NGX_OK)
            {
                break;
            }
        }

        check_int(fed, NGX_ATP_MCP_MAX_MESSAGE);
        check_int(ngx_atp_mcp_reader_finish(reader, &stateful),
                  NGX_ATP_MCP_TOO_LARGE);
    }
}


TEST(a_message_of_too_many_values_is_too_large)
{
    ngx_uint_t             i, n;
    ngx_atp_mcp_reader_t  *reader;

    static const char  *types[] = { JSON, STREAM };

    for (i = 0; i < count(types); i++) {
        reader = begin(pool, 200, types[i]);

        ngx_atp_mcp_reader_feed(reader, (u_char *) (i ? "data:[" : "     ["),
                                6);

        for (n = 0; n < NGX_ATP_JSON_MAX_VALUES; n++) {
            ngx_atp_mcp_reader_feed(reader, (u_char *) "0,", 2);
        }

        ngx_atp_mcp_reader_feed(reader, (u_char *) "0]\n\n", 4);

        check_int(ngx_atp_mcp_reader_finish(reader, &stateful),
                  NGX_ATP_MCP_TOO_LARGE);
    }
}
