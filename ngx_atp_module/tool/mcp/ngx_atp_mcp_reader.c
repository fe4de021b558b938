
#include "tool/mcp/ngx_atp_mcp_reader.h"


#define NGX_ATP_MCP_MAX_REFUSAL  (64 * 1024)
#define NGX_ATP_MCP_STREAM_TYPE  "text/event-stream"

#define ngx_atp_mcp_accepted(reader)  ((reader)->status / 100 == 2)


static ngx_int_t ngx_atp_mcp_reader_event(ngx_atp_sse_t *sse, ngx_str_t *data);
static void ngx_atp_mcp_reader_parse(ngx_atp_mcp_reader_t *reader,
    ngx_pool_t *pool, ngx_str_t *text);
static void ngx_atp_mcp_reader_take(ngx_atp_mcp_reader_t *reader,
    ngx_pool_t *pool, ngx_atp_json_t *message);
static ngx_atp_mcp_outcome_e ngx_atp_mcp_reader_refusal(
    ngx_atp_mcp_reader_t *reader, const ngx_atp_mcp_session_t *session);
static ngx_flag_t ngx_atp_mcp_reader_stale(ngx_atp_mcp_reader_t *reader,
    const ngx_atp_mcp_session_t *session);
static void ngx_atp_mcp_reader_cleanup(void *data);


void
ngx_atp_mcp_reader_begin(ngx_atp_mcp_reader_t *reader, ngx_uint_t status,
    const ngx_str_t *content_type)
{
    size_t  len;

    len = sizeof(NGX_ATP_MCP_STREAM_TYPE) - 1;

    reader->status = status;
    reader->streaming = ngx_atp_mcp_accepted(reader)
                        && content_type
                        && content_type->len >= len
                        && ngx_strncasecmp(content_type->data,
                                           (u_char *) NGX_ATP_MCP_STREAM_TYPE,
                                           len)
                           == 0;

    ngx_atp_buf_init(&reader->body, reader->pool,
                     ngx_atp_mcp_accepted(reader) ? NGX_ATP_MCP_MAX_MESSAGE
                                                  : NGX_ATP_MCP_MAX_REFUSAL);

    ngx_atp_sse_init(&reader->sse, reader->pool, NGX_ATP_MCP_MAX_MESSAGE);

    reader->sse.handler = ngx_atp_mcp_reader_event;
    reader->sse.data = reader;
}


ngx_int_t
ngx_atp_mcp_reader_feed(ngx_atp_mcp_reader_t *reader, u_char *bytes, size_t len)
{
    ngx_int_t  rc;

    if (reader->response) {
        return NGX_OK;
    }

    if (reader->streaming) {
        rc = ngx_atp_sse_feed(&reader->sse, bytes, len);
        reader->too_large |= (rc == NGX_DECLINED);

        return reader->too_large ? NGX_DECLINED : rc;
    }

    ngx_atp_buf_append(&reader->body, bytes, len);
    reader->too_large = (reader->body.failed == NGX_ATP_BUF_TOO_LARGE);

    return reader->body.failed ? NGX_ERROR : NGX_OK;
}


/* each event has a pool of its own, since a stream may go on for long */

static ngx_int_t
ngx_atp_mcp_reader_event(ngx_atp_sse_t *sse, ngx_str_t *data)
{
    ngx_pool_t            *pool;
    ngx_pool_cleanup_t    *cln;
    ngx_atp_mcp_reader_t  *reader;

    reader = sse->data;

    if (reader->response) {
        return NGX_OK;
    }

    pool = ngx_create_pool(2048, reader->pool->log);
    if (pool == NULL) {
        return NGX_ERROR;
    }

    ngx_atp_mcp_reader_parse(reader, pool, data);

    cln = reader->response ? ngx_pool_cleanup_add(reader->pool, 0) : NULL;

    if (cln == NULL) {
        reader->response = NULL;
        ngx_destroy_pool(pool);
        return NGX_OK;
    }

    cln->handler = ngx_atp_mcp_reader_cleanup;
    cln->data = pool;

    return NGX_OK;
}


static void
ngx_atp_mcp_reader_cleanup(void *data)
{
    ngx_destroy_pool(data);
}


static void
ngx_atp_mcp_reader_parse(ngx_atp_mcp_reader_t *reader, ngx_pool_t *pool,
    ngx_str_t *text)
{
    ngx_atp_json_t        *json, *message;
    ngx_atp_json_error_t   error;

    json = ngx_atp_json_parse(pool, text, NGX_ATP_JSON_PRUNE, &error);

    if (json == NULL) {
        reader->too_large |= error.too_many;
        return;
    }

    if (!ngx_atp_json_is(json, NGX_ATP_JSON_ARRAY)) {
        ngx_atp_mcp_reader_take(reader, pool, json);
        return;
    }

    /* 2025-03-26 has batches */

    ngx_atp_json_each(message, json) {
        ngx_atp_mcp_reader_take(reader, pool, message);
    }
}


static void
ngx_atp_mcp_reader_take(ngx_atp_mcp_reader_t *reader, ngx_pool_t *pool,
    ngx_atp_json_t *message)
{
    ngx_flag_t       failed, ours;
    ngx_atp_json_t  *id;

    /* the ids of the server's requests are its own, and may equal ours */

    if (ngx_atp_json_string(message, "method")) {
        reader->on_message(reader, pool, message);
        return;
    }

    id = ngx_atp_json_get(message, "id");
    failed = ngx_atp_json_is(ngx_atp_json_get(message, "error"),
                             NGX_ATP_JSON_OBJECT);

    if (!failed
        && !ngx_atp_json_is(ngx_atp_json_get(message, "result"),
                            NGX_ATP_JSON_OBJECT))
    {
        return;
    }

    /* a server that could not read a request has no id to answer with */

    if (id == NULL || ngx_atp_json_is(id, NGX_ATP_JSON_NULL)) {
        ours = failed;

    } else {
        ours = ngx_atp_text_equal(&id->text, &reader->id);
    }

    if (ours && reader->id.len && reader->response == NULL) {
        reader->response = message;
    }
}


ngx_atp_mcp_outcome_e
ngx_atp_mcp_reader_finish(ngx_atp_mcp_reader_t *reader,
    const ngx_atp_mcp_session_t *session)
{
    if (reader->body.str.len && !reader->body.failed && !reader->too_large) {
        ngx_atp_mcp_reader_parse(reader, reader->pool, &reader->body.str);
    }

    if (reader->status / 100 == 3 || reader->status / 100 == 4) {
        return ngx_atp_mcp_reader_refusal(reader, session);
    }

    if (reader->response) {
        return ngx_atp_json_is(ngx_atp_json_get(reader->response, "error"),
                               NGX_ATP_JSON_OBJECT)
               ? NGX_ATP_MCP_ERROR : NGX_ATP_MCP_RESULT;
    }

    if (!ngx_atp_mcp_accepted(reader)) {
        return NGX_ATP_MCP_LOST;
    }

    if (reader->too_large) {
        return NGX_ATP_MCP_TOO_LARGE;
    }

    return reader->id.len ? NGX_ATP_MCP_LOST : NGX_ATP_MCP_RESULT;
}


static ngx_atp_mcp_outcome_e
ngx_atp_mcp_reader_refusal(ngx_atp_mcp_reader_t *reader,
    const ngx_atp_mcp_session_t *session)
{
    if (reader->status == 401) {
        return NGX_ATP_MCP_UNAUTHORIZED;
    }

    if (reader->status == 403) {
        return NGX_ATP_MCP_FORBIDDEN;
    }

    if (ngx_atp_mcp_error_code(reader->response) == NGX_ATP_MCP_HEADER_MISMATCH
        && ngx_atp_mcp_stateless(session))
    {
        return NGX_ATP_MCP_MISMATCH;
    }

    if (ngx_atp_mcp_reader_stale(reader, session)) {
        return NGX_ATP_MCP_STALE;
    }

    return ngx_atp_mcp_error_code(reader->response) ? NGX_ATP_MCP_ERROR
                                                    : NGX_ATP_MCP_REFUSED;
}


static ngx_flag_t
ngx_atp_mcp_reader_stale(ngx_atp_mcp_reader_t *reader,
    const ngx_atp_mcp_session_t *session)
{
    int64_t     code;
    ngx_str_t  *body;

    static u_char  word[] = "session";

    if (reader->status != 400) {
        return reader->status == 404 && session->id.len;
    }

    body = &reader->body.str;
    code = ngx_atp_mcp_error_code(reader->response);

    if (code == NGX_ATP_MCP_INVALID_PARAMS
        || ngx_atp_mcp_reader_handled(reader))
    {
        return 0;
    }

    /* a stateless server would have refused with one of its own codes */

    if (ngx_atp_mcp_stateless(session)) {
        return code != NGX_ATP_MCP_CAPABILITY_MISSING;
    }

    /* a forgotten session should be a 404, but the official examples say 400 */

    return code == NGX_ATP_MCP_VERSION_REFUSED
           || (body->len >= sizeof(word) - 1
               && ngx_strlcasestrn(body->data, body->data + body->len, word,
                                   sizeof(word) - 2));
}


ngx_flag_t
ngx_atp_mcp_reader_handled(const ngx_atp_mcp_reader_t *reader)
{
    int64_t  code;

    code = ngx_atp_mcp_error_code(reader->response);

    /* with these codes, the SDKs' transports refuse a session or a version */

    return ngx_atp_json_string(reader->response, "id")
           && code != NGX_ATP_MCP_SERVER_ERROR
           && code != NGX_ATP_MCP_NO_SESSION
           && code != NGX_ATP_MCP_INVALID_REQUEST
           && code != NGX_ATP_MCP_VERSION_REFUSED;
}
