
/*
 * Probes with "server/discover", which has no effect in either era, and falls
 * back to "initialize" on anything that is not clearly stateless.
 */


#include "tool/mcp/ngx_atp_source_state.h"


/* some old servers never answer a method that they do not know */
#define NGX_ATP_MCP_PROBE_TIMEOUT     5000

/* they are paid for in every step */
#define NGX_ATP_MCP_MAX_INSTRUCTIONS  4096


static void ngx_atp_mcp_handshake_step(ngx_atp_mcp_client_t *client,
    ngx_atp_mcp_exchange_t *next, void (*on_done)(ngx_atp_mcp_exchange_t *ex));
static void ngx_atp_mcp_handshake_probed(ngx_atp_mcp_exchange_t *ex);
static void ngx_atp_mcp_handshake_discovered(ngx_atp_mcp_exchange_t *ex);
static void ngx_atp_mcp_handshake_initialize(ngx_atp_mcp_client_t *client);
static void ngx_atp_mcp_handshake_offered(ngx_atp_mcp_exchange_t *ex);
static ngx_int_t ngx_atp_mcp_handshake_keep(ngx_atp_mcp_exchange_t *ex,
    ngx_atp_mcp_session_t *session);
static void ngx_atp_mcp_handshake_confirmed(ngx_atp_mcp_exchange_t *ex);


static const ngx_atp_mcp_session_t  ngx_atp_mcp_no_session;

static const ngx_atp_mcp_session_t  ngx_atp_mcp_stateless_session = {
    .version = ngx_string(NGX_ATP_MCP_STATELESS)
};


void
ngx_atp_mcp_client_assume(ngx_atp_mcp_client_t *client,
    const ngx_atp_mcp_catalog_t *catalog)
{
    if (client->session.version.len || client->generation || client->handshake)
    {
        return;
    }

    if (catalog->stateless) {
        client->session = ngx_atp_mcp_stateless_session;
        client->session.instructions = catalog->instructions;

    } else {
        client->skip_probe = 1;
    }
}


void
ngx_atp_mcp_handshake_start(ngx_atp_mcp_client_t *client)
{
    ngx_atp_mcp_exchange_t  *ex;

    static const ngx_atp_mcp_message_t  probe = { .method = "server/discover" };

    if (client->skip_probe) {
        client->skip_probe = 0;
        ngx_atp_mcp_handshake_initialize(client);
        return;
    }

    ex = ngx_atp_mcp_exchange_request(client->link,
                                      &ngx_atp_mcp_stateless_session, &probe);
    if (ex) {
        ex->read_timeout = ngx_min(ex->endpoint->read_timeout,
                                   NGX_ATP_MCP_PROBE_TIMEOUT);
    }

    ngx_atp_mcp_handshake_step(client, ex, ngx_atp_mcp_handshake_probed);
}


static void
ngx_atp_mcp_handshake_step(ngx_atp_mcp_client_t *client,
    ngx_atp_mcp_exchange_t *next, void (*on_done)(ngx_atp_mcp_exchange_t *ex))
{
    ngx_atp_mcp_exchange_close(client->handshake);

    client->handshake = next;

    if (next == NULL) {
        ngx_atp_mcp_client_refused(client, "out of memory");
        return;
    }

    if (ngx_atp_mcp_client_can_lend(client)) {
        next->take = NGX_ATP_TAKE_NONE;
    }

    next->on_done = on_done;
    next->data = client;
}


static void
ngx_atp_mcp_handshake_probed(ngx_atp_mcp_exchange_t *ex)
{
    ngx_atp_mcp_client_t  *client = ex->data;

    if (ngx_atp_mcp_discovered(ex->reader.response)) {
        ngx_atp_mcp_handshake_discovered(ex);

    } else if (ex->outcome == NGX_ATP_MCP_UNREACHABLE) {
        ngx_atp_mcp_client_refused(client, NULL);

    } else {
        ngx_atp_mcp_handshake_initialize(client);
    }
}


static void
ngx_atp_mcp_handshake_discovered(ngx_atp_mcp_exchange_t *ex)
{
    ngx_atp_mcp_client_t   *client;
    ngx_atp_mcp_session_t   session;

    client = ex->data;
    session = ngx_atp_mcp_stateless_session;

    if (ngx_atp_mcp_handshake_keep(ex, &session) != NGX_OK) {
        ngx_atp_mcp_client_refused(client, "out of memory");
        return;
    }

    ngx_atp_mcp_client_agreed(client, &client->offered);
}


static void
ngx_atp_mcp_handshake_initialize(ngx_atp_mcp_client_t *client)
{
    ngx_str_t               *params;
    ngx_atp_mcp_message_t    message = { .method = "initialize" };
    ngx_atp_mcp_exchange_t  *ex;

    ex = NULL;

    params = ngx_atp_json_format(client->link->pool,
                                 "'protocolVersion':%q,"
                                 "'capabilities':" NGX_ATP_MCP_CAPABILITIES ","
                                 "'clientInfo':" NGX_ATP_MCP_CLIENT_INFO,
                                 NGX_ATP_MCP_LATEST_2025);
    if (params) {
        message.params = *params;

        ex = ngx_atp_mcp_exchange_request(client->link, &ngx_atp_mcp_no_session,
                                          &message);
    }

    ngx_atp_mcp_handshake_step(client, ex, ngx_atp_mcp_handshake_offered);
}


static void
ngx_atp_mcp_handshake_offered(ngx_atp_mcp_exchange_t *ex)
{
    ngx_atp_json_t         *result;
    ngx_atp_mcp_client_t   *client;
    ngx_atp_mcp_session_t   session = ngx_atp_mcp_no_session;

    static ngx_str_t  confirmation = ngx_string(
        "{\"jsonrpc\":\"2.0\",\"method\":\"notifications/initialized\"}");

    client = ex->data;

    /* the server has changed its era since we learnt it */

    if (ngx_atp_mcp_discovered(ex->reader.response)) {
        ngx_atp_mcp_handshake_discovered(ex);
        return;
    }

    if (ex->outcome != NGX_ATP_MCP_RESULT) {
        ngx_atp_mcp_client_refused(client, NULL);
        return;
    }

    result = ngx_atp_json_get(ex->reader.response, "result");

    session.version = *ngx_atp_json_text(result, "protocolVersion");

    if (ex->granted.len) {
        session.id = ex->granted;
        session.peer = ex->http.peer;
    }

    if (!ngx_atp_mcp_session_valid(&session)) {
        ngx_atp_mcp_client_refused(client, "it offers a protocol version or a "
                                           "session id that we cannot use");
        return;
    }

    if (ngx_atp_mcp_handshake_keep(ex, &session) != NGX_OK) {
        ngx_atp_mcp_client_refused(client, "out of memory");
        return;
    }

    ex = ngx_atp_mcp_exchange_open(client->link, &client->offered,
                                   &confirmation);

    ngx_atp_mcp_handshake_step(client, ex, ngx_atp_mcp_handshake_confirmed);
}


/* copies the session, and the server's instructions, to "offered" */

static ngx_int_t
ngx_atp_mcp_handshake_keep(ngx_atp_mcp_exchange_t *ex,
    ngx_atp_mcp_session_t *session)
{
    ngx_str_t             *saved;
    ngx_atp_json_t        *result;
    ngx_atp_source_t      *source;
    ngx_atp_redactor_t     redactor;
    ngx_atp_mcp_client_t  *client;

    client = ex->data;
    source = client->link->source;

    /* any other chat has them from the check, and need not store them */

    if (client == &source->state->client || ngx_atp_source_personal(source)) {
        result = ngx_atp_json_get(ex->reader.response, "result");
        session->instructions = *ngx_atp_json_text(result, "instructions");

        if (ngx_atp_mcp_client_redactor(client, ex->pool, &redactor) != NGX_OK
            || ngx_atp_redact_within(&redactor, &session->instructions,
                                     NGX_ATP_MCP_MAX_INSTRUCTIONS)
               == NGX_ERROR)
        {
            return NGX_ERROR;
        }
    }

    session->connected = ex->connected;

    saved = ngx_atp_mcp_session_save(ex->pool, session);
    if (saved == NULL) {
        return NGX_ERROR;
    }

    ngx_atp_mcp_session_load(client->link->pool, saved, &client->offered);

    return client->offered.version.len ? NGX_OK : NGX_ERROR;
}


static void
ngx_atp_mcp_handshake_confirmed(ngx_atp_mcp_exchange_t *ex)
{
    ngx_atp_mcp_client_t  *client = ex->data;

    /* a failure here is ignored; if it matters, the next request fails */

    ngx_atp_mcp_client_agreed(client, &client->offered);
}
