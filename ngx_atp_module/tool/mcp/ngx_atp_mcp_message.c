
#include "tool/mcp/ngx_atp_mcp_message.h"


#define NGX_ATP_MCP_MAX_SESSION_ID  4096

#define NGX_ATP_MCP_ENCODED_OPEN    "=?base64?"
#define NGX_ATP_MCP_ENCODED_CLOSE   "?="


static ngx_int_t ngx_atp_mcp_mirror(ngx_array_t *headers,
    const ngx_atp_mcp_message_t *message);
static ngx_flag_t ngx_atp_mcp_plain_value(const ngx_str_t *value);
static ngx_flag_t ngx_atp_mcp_printable(const ngx_str_t *text, u_char lowest);


static ngx_keyval_t  ngx_atp_mcp_common_headers[] = {
    { ngx_string("Content-Type"), ngx_string("application/json") },
    { ngx_string("Accept"), ngx_string("application/json, text/event-stream") }
};


/* tools are the same in 2024-11-05, which some answer with on this transport */

ngx_flag_t
ngx_atp_mcp_session_valid(const ngx_atp_mcp_session_t *session)
{
    return (ngx_atp_text_is(&session->version, NGX_ATP_MCP_LATEST_2025)
            || ngx_atp_text_is(&session->version, "2025-06-18")
            || ngx_atp_text_is(&session->version, "2025-03-26")
            || ngx_atp_text_is(&session->version, "2024-11-05"))
           && session->id.len <= NGX_ATP_MCP_MAX_SESSION_ID
           && ngx_atp_mcp_printable(&session->id, '!');
}


ngx_str_t *
ngx_atp_mcp_session_save(ngx_pool_t *pool, const ngx_atp_mcp_session_t *session)
{
    ngx_str_t  *connected, none = ngx_string("");

    connected = session->connected
                ? ngx_atp_json_format(pool, "'connected':%L,",
                                      session->connected)
                : &none;

    if (connected == NULL) {
        return NULL;
    }

    return ngx_atp_json_format(pool,
                               session->instructions.len
                               ? "{%V'version':%Q,'id':%Q,'peer':%Q,"
                                 "'instructions':%Q}"
                               : "{%V'version':%Q,'id':%Q,'peer':%Q}",
                               connected, &session->version, &session->id,
                               &session->peer, &session->instructions);
}


void
ngx_atp_mcp_session_load(ngx_pool_t *pool, const ngx_str_t *saved,
    ngx_atp_mcp_session_t *session)
{
    ngx_atp_json_t  *json;

    json = saved->len ? ngx_atp_json_parse(pool, saved, 0, NULL) : NULL;

    session->version = *ngx_atp_json_text(json, "version");
    session->id = *ngx_atp_json_text(json, "id");
    session->peer = *ngx_atp_json_text(json, "peer");
    session->connected = ngx_atp_json_integer(json, "connected", 0);
    session->instructions = *ngx_atp_json_text(json, "instructions");

    if (!ngx_atp_mcp_stateless(session) && !ngx_atp_mcp_session_valid(session))
    {
        ngx_memzero(session, sizeof(ngx_atp_mcp_session_t));
    }
}


ngx_str_t *
ngx_atp_mcp_request_body(ngx_pool_t *pool, const ngx_atp_mcp_session_t *session,
    const ngx_str_t *id, const ngx_atp_mcp_message_t *message)
{
    ngx_atp_buf_t  meta;

    ngx_atp_buf_init(&meta, pool, message->meta.len + id->len
                                  + 2 * message->tracestate.len + 1024);
    ngx_atp_buf_add(&meta, &message->meta);

    if (message->traceparent.len) {
        ngx_atp_json_write(&meta, "%,'traceparent':%Q", &message->traceparent);
    }

    if (message->tracestate.len) {
        ngx_atp_json_write(&meta, "%,'tracestate':%Q", &message->tracestate);
    }

    if (message->progress) {
        ngx_atp_json_write(&meta, "%,'progressToken':%Q", id);
    }

    if (ngx_atp_mcp_stateless(session)) {
        ngx_atp_json_write(&meta,
                           "%,'io.modelcontextprotocol/protocolVersion':%Q,"
                           "'io.modelcontextprotocol/clientInfo':"
                           NGX_ATP_MCP_CLIENT_INFO ","
                           "'io.modelcontextprotocol/clientCapabilities':"
                           NGX_ATP_MCP_CAPABILITIES, &session->version);
    }

    if (meta.failed) {
        return NULL;
    }

    return ngx_atp_json_format(pool,
                               meta.str.len
                               ? "{'jsonrpc':'2.0','id':%Q,'method':%q,"
                                 "'params':{%V%,'_meta':{%V}}}"
                               : "{'jsonrpc':'2.0','id':%Q,'method':%q,"
                                 "'params':{%V}}",
                               id, message->method, &message->params,
                               &meta.str);
}


ngx_array_t *
ngx_atp_mcp_headers(ngx_pool_t *pool, const ngx_atp_mcp_session_t *session,
    const ngx_atp_mcp_message_t *message)
{
    ngx_array_t   *headers;
    ngx_keyval_t  *common;

    static ngx_str_t  version = ngx_string("MCP-Protocol-Version");
    static ngx_str_t  id = ngx_string("Mcp-Session-Id");

    headers = ngx_array_create(pool, 8, sizeof(ngx_keyval_t));
    if (headers == NULL) {
        return NULL;
    }

    common = ngx_array_push_n(headers, sizeof(ngx_atp_mcp_common_headers)
                                       / sizeof(ngx_keyval_t));
    if (common == NULL) {
        return NULL;
    }

    ngx_memcpy(common, ngx_atp_mcp_common_headers,
               sizeof(ngx_atp_mcp_common_headers));

    if (session->version.len
        && ngx_atp_mcp_add_header(headers, &version, &session->version)
           != NGX_OK)
    {
        return NULL;
    }

    if (session->id.len
        && ngx_atp_mcp_add_header(headers, &id, &session->id) != NGX_OK)
    {
        return NULL;
    }

    if (message
        && ngx_atp_mcp_stateless(session)
        && ngx_atp_mcp_mirror(headers, message) != NGX_OK)
    {
        return NULL;
    }

    return headers;
}


static ngx_int_t
ngx_atp_mcp_mirror(ngx_array_t *headers, const ngx_atp_mcp_message_t *message)
{
    ngx_str_t      method, base64, *value;
    ngx_uint_t     i;
    ngx_keyval_t  *header;

    static ngx_str_t  name = ngx_string("Mcp-Method");

    method.data = (u_char *) message->method;
    method.len = ngx_strlen(message->method);

    if (ngx_atp_mcp_add_header(headers, &name, &method) != NGX_OK) {
        return NGX_ERROR;
    }

    for (i = 0; message->mirrored && i < message->mirrored->nelts; i++) {
        header = (ngx_keyval_t *) message->mirrored->elts + i;
        value = &header->value;

        if (!ngx_atp_mcp_plain_value(value)) {
            base64.data = ngx_pnalloc(headers->pool,
                                      ngx_base64_encoded_length(value->len));
            if (base64.data == NULL) {
                return NGX_ERROR;
            }

            ngx_encode_base64(&base64, value);

            value = ngx_atp_json_format(headers->pool,
                                        NGX_ATP_MCP_ENCODED_OPEN "%V"
                                        NGX_ATP_MCP_ENCODED_CLOSE, &base64);
        }

        if (value == NULL
            || ngx_atp_mcp_add_header(headers, &header->key, value) != NGX_OK)
        {
            return NGX_ERROR;
        }
    }

    return NGX_OK;
}


static ngx_flag_t
ngx_atp_mcp_plain_value(const ngx_str_t *value)
{
    size_t  open, close;

    open = sizeof(NGX_ATP_MCP_ENCODED_OPEN) - 1;
    close = sizeof(NGX_ATP_MCP_ENCODED_CLOSE) - 1;

    if (value->len == 0) {
        return 1;
    }

    if (value->len >= open
        && ngx_memcmp(value->data, NGX_ATP_MCP_ENCODED_OPEN, open) == 0
        && ngx_memcmp(value->data + value->len - close,
                      NGX_ATP_MCP_ENCODED_CLOSE, close) == 0)
    {
        return 0;
    }

    return value->data[0] != ' '
           && value->data[value->len - 1] != ' '
           && ngx_atp_mcp_printable(value, ' ');
}


static ngx_flag_t
ngx_atp_mcp_printable(const ngx_str_t *text, u_char lowest)
{
    size_t  i;

    for (i = 0; i < text->len; i++) {
        if (text->data[i] < lowest || text->data[i] > '~') {
            return 0;
        }
    }

    return 1;
}


ngx_int_t
ngx_atp_mcp_add_header(ngx_array_t *headers, const ngx_str_t *name,
    const ngx_str_t *value)
{
    ngx_keyval_t  *header;

    header = ngx_array_push(headers);

    if (header == NULL
        || ngx_atp_text_copy(headers->pool, &header->key, name) != NGX_OK)
    {
        return NGX_ERROR;
    }

    return ngx_atp_text_copy(headers->pool, &header->value, value);
}


/*
 * Old servers refuse the probe in every possible way, and some answer any
 * method with an empty result, so only our version by name counts.
 */

ngx_flag_t
ngx_atp_mcp_discovered(const ngx_atp_json_t *response)
{
    ngx_atp_json_t  *within;

    static ngx_str_t  version = ngx_string(NGX_ATP_MCP_STATELESS);

    switch (ngx_atp_mcp_error_code(response)) {

    case NGX_ATP_MCP_HEADER_MISMATCH:
    case NGX_ATP_MCP_CAPABILITY_MISSING:
        return 1;

    case NGX_ATP_MCP_VERSION_REFUSED:
        within = ngx_atp_json_get(ngx_atp_json_get(response, "error"), "data");

        return ngx_atp_json_lists(ngx_atp_json_get(within, "supported"),
                                  &version);

    default:
        within = ngx_atp_json_get(response, "result");

        return ngx_atp_json_lists(ngx_atp_json_get(within, "supportedVersions"),
                                  &version);
    }
}


int64_t
ngx_atp_mcp_error_code(const ngx_atp_json_t *response)
{
    return ngx_atp_json_integer(ngx_atp_json_get(response, "error"), "code", 0);
}
