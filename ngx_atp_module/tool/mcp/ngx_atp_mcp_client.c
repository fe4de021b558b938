
#include "tool/mcp/ngx_atp_mcp_client.h"
#include "net/credentials/ngx_atp_credentials.h"
#include "net/ngx_atp_account.h"


/* some servers send the head of their stream only with its first event */
#define NGX_ATP_MCP_OPEN_TIMEOUT  500

#define NGX_ATP_MCP_YIELD_CHECK   250

#define NGX_ATP_MCP_MAX_QUOTED    160


static void ngx_atp_mcp_client_cleanup(void *data);
static void ngx_atp_mcp_client_advance(ngx_event_t *ev);
static void ngx_atp_mcp_client_switch(ngx_atp_mcp_client_t *client,
    const ngx_atp_mcp_session_t *session);
static ngx_flag_t ngx_atp_mcp_client_listen(ngx_atp_mcp_client_t *client);
static void ngx_atp_mcp_client_listening(ngx_atp_mcp_exchange_t *ex);
static void ngx_atp_mcp_client_yield(ngx_event_t *ev);
static void ngx_atp_mcp_client_heard_all(ngx_atp_mcp_exchange_t *ex);
static void ngx_atp_mcp_client_heard(ngx_atp_mcp_exchange_t *ex,
    ngx_pool_t *pool, ngx_atp_json_t *message);
static void ngx_atp_mcp_client_serve(ngx_atp_mcp_client_t *client,
    ngx_atp_mcp_request_t *request, ngx_pool_t *pool, ngx_atp_json_t *message);
static void ngx_atp_mcp_client_progress(ngx_atp_mcp_client_t *client,
    ngx_pool_t *pool, ngx_atp_json_t *params);
static ngx_int_t ngx_atp_mcp_client_elicit(ngx_atp_mcp_client_t *client,
    ngx_atp_mcp_request_t *asker, ngx_atp_json_t *message);
static void ngx_atp_mcp_request_dispatch(ngx_atp_mcp_request_t *request);
static void ngx_atp_mcp_request_heard(ngx_atp_mcp_exchange_t *ex,
    ngx_pool_t *pool, ngx_atp_json_t *message);
static void ngx_atp_mcp_request_done(ngx_atp_mcp_exchange_t *ex);
static void ngx_atp_mcp_request_explain(ngx_atp_mcp_request_t *request,
    ngx_atp_mcp_exchange_t *ex);
static void ngx_atp_mcp_request_report(ngx_event_t *ev);


#define ngx_atp_mcp_each_request(q, client)                                   \
    for (q = ngx_queue_head(&(client)->requests);                             \
         q != ngx_queue_sentinel(&(client)->requests);                        \
         q = ngx_queue_next(q))

#define ngx_atp_mcp_queued(q)  ngx_queue_data(q, ngx_atp_mcp_request_t, queue)

#define ngx_atp_mcp_unsent(request)                                           \
    (!(request)->ended && !(request)->exchange && !(request)->access)

#define ngx_atp_mcp_calling(request)                                          \
    (!(request)->ended && (request)->exchange && (request)->on_elicit)

#define ngx_atp_mcp_lacks_connection(ex)                                      \
    ((ex) && ngx_atp_http_waiting(&(ex)->http))

/* a transfer that resumes a stream follows one that was sent */
#define ngx_atp_mcp_may_have_arrived(ex)                                      \
    ((ex) && (ex)->started                                                    \
     && ((ex)->resumed || !ngx_atp_http_unsent(&(ex)->http)))


ngx_int_t
ngx_atp_mcp_client_init(ngx_atp_mcp_client_t *client, ngx_atp_link_t *link)
{
    ngx_pool_cleanup_t  *cln;

    cln = ngx_pool_cleanup_add(link->pool, 0);
    if (cln == NULL) {
        return NGX_ERROR;
    }

    cln->handler = ngx_atp_mcp_client_cleanup;
    cln->data = client;

    ngx_memzero(client, sizeof(ngx_atp_mcp_client_t));

    client->link = link;
    client->event.handler = ngx_atp_mcp_client_advance;
    client->event.data = client;
    client->event.log = link->log;

    ngx_atp_event_init(&client->yield, ngx_atp_mcp_client_yield, client);

    ngx_queue_init(&client->requests);
    ngx_atp_mcp_session_load(link->pool, &link->session, &client->session);

    return NGX_OK;
}


static void
ngx_atp_mcp_client_cleanup(void *data)
{
    ngx_atp_mcp_client_t  *client = data;

    ngx_atp_event_cancel(&client->event);
    ngx_atp_event_cancel(&client->yield);
    ngx_atp_mcp_exchange_close(client->handshake);
    ngx_atp_mcp_exchange_close(client->listener);
}


ngx_int_t
ngx_atp_mcp_client_redactor(ngx_atp_mcp_client_t *client, ngx_pool_t *pool,
    ngx_atp_redactor_t *redactor)
{
    ngx_atp_source_t  *source = client->link->source;

    ngx_str_t  token = ngx_string("");

    if (client->link->caller) {
        token = client->link->caller->user_token;
    }

    if (ngx_atp_redactor_init(redactor, pool, &token, NULL) != NGX_OK
        || ngx_atp_redactor_add(redactor, &source->endpoint.key) != NGX_OK)
    {
        return NGX_ERROR;
    }

    if (source->endpoint.credentials) {
        redactor->tokens = source->endpoint.credentials->recent;
        redactor->ntokens = NGX_ATP_RECENT_TOKENS;
    }

    redactor->settings = source->settings;

    if (ngx_atp_redactor_extend(redactor, client->link->tokens) != NGX_OK) {
        return NGX_ERROR;
    }

    return ngx_atp_redactor_extend(redactor, client->link->values);
}


/* sends the requests that wait, or starts what they wait for */

static void
ngx_atp_mcp_client_advance(ngx_event_t *ev)
{
    ngx_queue_t            *q;
    ngx_atp_mcp_client_t   *client;
    ngx_atp_mcp_request_t  *request;

    client = ev->data;

    if (ev->timedout && client->listening == NGX_ATP_MCP_OPENING) {

        if (ngx_atp_mcp_lacks_connection(client->listener)) {
            ngx_add_timer(ev, NGX_ATP_MCP_OPEN_TIMEOUT);

        } else {
            client->listening = NGX_ATP_MCP_LISTENING;
        }
    }

    ev->timedout = 0;

    ngx_atp_mcp_each_request(q, client) {
        request = ngx_atp_mcp_queued(q);

        if (!ngx_atp_mcp_unsent(request) || client->handshake) {
            continue;
        }

        /* a server may act for the account that opened the session */

        if (client->session.id.len
            && client->session.connected != client->link->connected)
        {
            ngx_atp_mcp_client_switch(client, NULL);
        }

        if (client->session.version.len == 0) {
            ngx_atp_mcp_handshake_start(client);

        } else if (!request->on_elicit || ngx_atp_mcp_client_listen(client)) {
            ngx_atp_mcp_request_dispatch(request);
        }
    }
}


void
ngx_atp_mcp_client_agreed(ngx_atp_mcp_client_t *client,
    const ngx_atp_mcp_session_t *session)
{
    ngx_atp_mcp_exchange_close(client->handshake);
    client->handshake = NULL;

    ngx_atp_mcp_client_switch(client, session);
}


void
ngx_atp_mcp_client_refused(ngx_atp_mcp_client_t *client, const char *why)
{
    ngx_queue_t             *q;
    ngx_atp_mcp_outcome_e    outcome;
    ngx_atp_mcp_exchange_t  *ex;

    ex = client->handshake;
    outcome = NGX_ATP_MCP_UNREACHABLE;

    if (ex && (ex->outcome == NGX_ATP_MCP_UNAUTHORIZED
               || ex->outcome == NGX_ATP_MCP_FORBIDDEN))
    {
        outcome = ex->outcome;
    }

    ngx_atp_mcp_each_request(q, client) {
        if (ngx_atp_mcp_unsent(ngx_atp_mcp_queued(q))) {
            ngx_atp_mcp_request_end(ngx_atp_mcp_queued(q), outcome, ex, why);
        }
    }

    ngx_atp_mcp_exchange_close(ex);
    client->handshake = NULL;
}


/* a NULL session forgets the current one */

static void
ngx_atp_mcp_client_switch(ngx_atp_mcp_client_t *client,
    const ngx_atp_mcp_session_t *session)
{
    ngx_str_t       *saved;
    ngx_atp_link_t  *link;

    link = client->link;

    ngx_atp_mcp_exchange_close(client->listener);

    client->listener = NULL;
    client->listening = NGX_ATP_MCP_NOT_LISTENING;
    client->generation++;

    ngx_post_event(&client->event, &ngx_posted_events);

    if (session == NULL) {
        ngx_memzero(&client->session, sizeof(ngx_atp_mcp_session_t));
        return;
    }

    client->session = *session;

    ngx_log_debug2(NGX_LOG_DEBUG_HTTP, link->log, 0,
                   "atp mcp session with \"%V\": version %V",
                   &link->source->name, &session->version);

    saved = ngx_atp_mcp_session_save(link->pool, session);

    if (saved && !ngx_atp_text_equal(saved, &link->session)) {
        link->session = *saved;
        link->on_session(link);
    }
}


/*
 * Returns whether a call can be sent now.  Some servers ask their questions
 * only on this stream, and drop them if it is not open yet.
 */

static ngx_flag_t
ngx_atp_mcp_client_listen(ngx_atp_mcp_client_t *client)
{
    ngx_atp_mcp_exchange_t  *ex;

    if (client->listening != NGX_ATP_MCP_NOT_LISTENING
        || client->session.id.len == 0)
    {
        return client->listening != NGX_ATP_MCP_OPENING;
    }

    ex = ngx_atp_mcp_exchange_open(client->link, &client->session, NULL);
    if (ex == NULL) {
        return 1;
    }

    /* it outlives the call, which has taken a second connection for it */

    ex->take = NGX_ATP_TAKE_OVER;
    ex->read_timeout = NGX_ATP_MCP_NO_TIMEOUT;
    ex->on_open = ngx_atp_mcp_client_listening;
    ex->on_message = ngx_atp_mcp_client_heard;
    ex->on_done = ngx_atp_mcp_client_heard_all;
    ex->data = client;

    client->listener = ex;
    client->listening = NGX_ATP_MCP_OPENING;

    ngx_add_timer(&client->event, NGX_ATP_MCP_OPEN_TIMEOUT);
    ngx_add_timer(&client->yield, NGX_ATP_MCP_YIELD_CHECK);

    return 0;
}


/* a listener stays open between calls only while nobody needs its connection */

static void
ngx_atp_mcp_client_yield(ngx_event_t *ev)
{
    ngx_flag_t              needed;
    ngx_queue_t            *q;
    ngx_atp_mcp_client_t   *client;
    ngx_atp_mcp_request_t  *request;

    client = ev->data;

    if (client->listener == NULL) {
        return;
    }

    needed = (client->listening == NGX_ATP_MCP_OPENING);

    ngx_atp_mcp_each_request(q, client) {
        request = ngx_atp_mcp_queued(q);

        if (!ngx_atp_mcp_lacks_connection(request->exchange)) {
            needed = 1;
        }
    }

    if (needed || !ngx_atp_account_awaited(NGX_ATP_OUTBOUND)) {
        ngx_add_timer(ev, NGX_ATP_MCP_YIELD_CHECK);
        return;
    }

    ngx_atp_mcp_exchange_close(client->listener);

    client->listener = NULL;
    client->listening = NGX_ATP_MCP_NOT_LISTENING;
}


/* whether a request that waits for the handshake has a connection for it */

ngx_flag_t
ngx_atp_mcp_client_can_lend(ngx_atp_mcp_client_t *client)
{
    ngx_queue_t            *q;
    ngx_atp_mcp_request_t  *request;

    ngx_atp_mcp_each_request(q, client) {
        request = ngx_atp_mcp_queued(q);

        if (ngx_atp_mcp_unsent(request) && request->connection) {
            return 1;
        }
    }

    return 0;
}


static void
ngx_atp_mcp_client_listening(ngx_atp_mcp_exchange_t *ex)
{
    ngx_atp_mcp_client_t  *client = ex->data;

    client->listening = NGX_ATP_MCP_LISTENING;

    ngx_atp_event_cancel(&client->event);
    ngx_post_event(&client->event, &ngx_posted_events);
}


static void
ngx_atp_mcp_client_heard_all(ngx_atp_mcp_exchange_t *ex)
{
    ngx_queue_t           *q;
    ngx_atp_mcp_client_t  *client;

    client = ex->data;

    /* a stream that has worked is opened again for the next call */

    client->listening = (ex->reader.streaming || ex->resumed)
                        ? NGX_ATP_MCP_NOT_LISTENING : NGX_ATP_MCP_NO_STREAM;

    ngx_atp_mcp_exchange_close(ex);
    client->listener = NULL;

    ngx_atp_mcp_each_request(q, client) {
        if (ngx_atp_mcp_unsent(ngx_atp_mcp_queued(q))) {
            ngx_atp_mcp_request_dispatch(ngx_atp_mcp_queued(q));
        }
    }
}


static void
ngx_atp_mcp_client_heard(ngx_atp_mcp_exchange_t *ex, ngx_pool_t *pool,
    ngx_atp_json_t *message)
{
    ngx_atp_mcp_client_serve(ex->data, NULL, pool, message);
}


/* "request" is the one on whose stream the message came, or NULL */

static void
ngx_atp_mcp_client_serve(ngx_atp_mcp_client_t *client,
    ngx_atp_mcp_request_t *request, ngx_pool_t *pool, ngx_atp_json_t *message)
{
    ngx_str_t       *method, *reply;
    ngx_atp_json_t  *id;

    method = ngx_atp_json_text(message, "method");
    id = ngx_atp_json_get(message, "id");

    if (ngx_atp_text_is(method, "notifications/progress")) {
        ngx_atp_mcp_client_progress(client, pool,
                                    ngx_atp_json_get(message, "params"));
        return;
    }

    if (!ngx_atp_json_is(id, NGX_ATP_JSON_STRING|NGX_ATP_JSON_NUMBER)
        || id->text.len > NGX_ATP_MCP_MAX_QUOTED
        || !ngx_atp_mcp_session_valid(&client->session))
    {
        return;
    }

    if (ngx_atp_text_is(method, "ping")) {
        reply = ngx_atp_json_format(pool, "{'jsonrpc':'2.0','id':%J,"
                                    "'result':{}}", id);

    } else if (!ngx_atp_text_is(method, "elicitation/create")) {
        reply = ngx_atp_json_format(pool, "{'jsonrpc':'2.0','id':%J,"
                                    "'error':{'code':-32601,"
                                    "'message':'Method not found'}}", id);

    } else if (ngx_atp_mcp_client_elicit(client, request, message) != NGX_OK) {
        reply = ngx_atp_json_format(pool, "{'jsonrpc':'2.0','id':%J,"
                                    "'result':{'action':'cancel'}}", id);

    } else {
        return;
    }

    if (!ngx_atp_mcp_post_crowded()) {
        ngx_atp_mcp_post(client->link, &client->session, reply);
    }
}


static void
ngx_atp_mcp_client_progress(ngx_atp_mcp_client_t *client, ngx_pool_t *pool,
    ngx_atp_json_t *params)
{
    ngx_queue_t            *q;
    ngx_atp_mcp_request_t  *request;

    ngx_atp_mcp_each_request(q, client) {
        request = ngx_atp_mcp_queued(q);

        if (ngx_atp_mcp_calling(request)
            && ngx_atp_text_equal(ngx_atp_json_text(params, "progressToken"),
                                  ngx_atp_id_str(&request->exchange->id)))
        {
            request->on_progress(request, pool, params);
        }
    }
}


/*
 * A question on the server's own stream does not say which call it is about,
 * so the first call that can ask it does.
 */

static ngx_int_t
ngx_atp_mcp_client_elicit(ngx_atp_mcp_client_t *client,
    ngx_atp_mcp_request_t *asker, ngx_atp_json_t *message)
{
    ngx_queue_t            *q;
    ngx_atp_mcp_request_t  *request;

    ngx_atp_mcp_each_request(q, client) {
        request = ngx_atp_mcp_queued(q);

        if (ngx_atp_mcp_calling(request)
            && (asker == NULL || asker == request)
            && request->on_elicit(request, message) == NGX_OK)
        {
            return NGX_OK;
        }
    }

    return NGX_DECLINED;
}


void
ngx_atp_mcp_request_send(ngx_atp_mcp_request_t *request,
    ngx_atp_mcp_client_t *client)
{
    ngx_atp_mcp_request_close(request);

    request->client = client;
    request->ended = 0;
    request->renewed = 0;
    request->repeated = 0;
    request->refreshed = 0;
    request->waited_before = client->link->waited;

    request->event.handler = ngx_atp_mcp_request_report;
    request->event.data = request;
    request->event.log = client->link->log;

    ngx_queue_insert_tail(&client->requests, &request->queue);

    if (client->link->connects) {
        ngx_atp_mcp_bearer_get(request);

    } else {
        ngx_post_event(&client->event, &ngx_posted_events);
    }
}


static void
ngx_atp_mcp_request_dispatch(ngx_atp_mcp_request_t *request)
{
    ngx_atp_mcp_client_t    *client;
    ngx_atp_mcp_exchange_t  *ex;

    client = request->client;

    ex = ngx_atp_mcp_exchange_request(client->link, &client->session,
                                      &request->message);
    if (ex == NULL) {
        ngx_atp_mcp_request_end(request, NGX_ATP_MCP_UNREACHABLE, NULL,
                                "out of memory");
        return;
    }

    /* by now a listener, if there is one, counts its own connection */

    if (request->connection) {
        ex->take = NGX_ATP_TAKE_NONE;

        ngx_atp_account_charge(request->connection,
                               &client->link->caller->user_id, 1);
    }

    ex->read_timeout = request->on_elicit ? NGX_ATP_MCP_NO_TIMEOUT : 0;
    ex->on_message = ngx_atp_mcp_request_heard;
    ex->on_done = ngx_atp_mcp_request_done;
    ex->data = request;

    request->exchange = ex;
    request->generation = client->generation;
    request->held_up = client->link->waited - request->waited_before;
}


static void
ngx_atp_mcp_request_heard(ngx_atp_mcp_exchange_t *ex, ngx_pool_t *pool,
    ngx_atp_json_t *message)
{
    ngx_atp_mcp_request_t  *request = ex->data;

    ngx_atp_mcp_client_serve(request->client, request, pool, message);
}


static void
ngx_atp_mcp_request_done(ngx_atp_mcp_exchange_t *ex)
{
    ngx_flag_t              stale, denied, safe;
    ngx_atp_mcp_client_t   *client;
    ngx_atp_mcp_request_t  *request;

    request = ex->data;
    client = request->client;

    /* a session may be bound to the credentials that it was opened with */

    denied = ex->outcome == NGX_ATP_MCP_UNAUTHORIZED
             || ex->outcome == NGX_ATP_MCP_FORBIDDEN;

    stale = ex->outcome == NGX_ATP_MCP_STALE
            || (denied && ex->session.id.len && client->link->values)
            || (ex->outcome == NGX_ATP_MCP_FORBIDDEN && ex->session.id.len
                && ex->token.len && ex->challenge.len == 0);

    safe = request->repeatable
           || !(denied && ngx_atp_mcp_reader_handled(&ex->reader));

    /* only the first of parallel requests to be refused drops the session */

    if (stale && request->generation == client->generation) {
        ngx_atp_mcp_client_switch(client, NULL);
    }

    if (stale && safe && !request->renewed && !ex->last_try) {
        request->renewed = 1;

    } else if (ex->outcome == NGX_ATP_MCP_LOST
               && ex->http.result != NGX_ATP_HTTP_SILENT
               && request->repeatable
               && !request->repeated
               && !ex->last_try)
    {
        request->repeated = 1;

    } else {
        request->response = ex->reader.response;
        ngx_atp_mcp_request_end(request, ex->outcome, ex, NULL);
        return;
    }

    ngx_atp_mcp_exchange_close(ex);
    request->exchange = NULL;

    ngx_post_event(&client->event, &ngx_posted_events);
}


void
ngx_atp_mcp_request_end(ngx_atp_mcp_request_t *request,
    ngx_atp_mcp_outcome_e outcome, ngx_atp_mcp_exchange_t *ex, const char *why)
{
    request->ended = 1;
    request->outcome = outcome;
    request->status = ex ? ex->http.status : 0;
    request->reason_len = 0;

    ngx_atp_mcp_bearer_ended(request, ex);

    if (why) {
        request->reason_len = ngx_snprintf(request->reason,
                                           sizeof(request->reason), "%s", why)
                              - request->reason;

    } else if (ex && outcome != NGX_ATP_MCP_RESULT) {
        ngx_atp_mcp_request_explain(request, ex);
    }

    ngx_post_event(&request->event, &ngx_posted_events);
}


static void
ngx_atp_mcp_request_explain(ngx_atp_mcp_request_t *request,
    ngx_atp_mcp_exchange_t *ex)
{
    ngx_str_t           said, *text;
    ngx_atp_redactor_t  redactor;

    said = *ngx_atp_json_text(ngx_atp_json_get(ex->reader.response, "error"),
                              "message");

    if (ngx_atp_mcp_client_redactor(request->client, ex->pool, &redactor)
        != NGX_OK
        || ngx_atp_redact_within(&redactor, &said, NGX_ATP_MCP_MAX_QUOTED)
           == NGX_ERROR)
    {
        return;
    }

    if (said.len) {
        text = ngx_atp_json_format(ex->pool, "status %i, %Q", ex->http.status,
                                   &said);

    } else if (ex->http.redirect.len) {
        text = ngx_atp_json_format(ex->pool, "status %i, %V", ex->http.status,
                                   &ex->http.redirect);

    } else if (ex->http.error.len && !ex->reader.too_large) {
        text = &ex->http.error;

    } else {
        text = ngx_atp_json_format(ex->pool, "status %i, %s", ex->http.status,
                                   ex->reader.too_large ? "too large an answer"
                                                        : "no MCP answer");
    }

    if (text && ex->http.peer.len) {
        text = ngx_atp_json_format(ex->pool, "%V: %V", &ex->http.peer, text);
    }

    if (text) {
        request->reason_len = ngx_atp_text_fit(text, sizeof(request->reason));
        ngx_memcpy(request->reason, text->data, request->reason_len);
    }
}


static void
ngx_atp_mcp_request_report(ngx_event_t *ev)
{
    ngx_atp_mcp_request_t  *request = ev->data;

    if (!ngx_atp_mcp_bearer_retry(request)) {
        request->on_done(request);
    }
}


ngx_flag_t
ngx_atp_mcp_request_waiting(ngx_atp_mcp_request_t *request)
{
    ngx_atp_mcp_client_t  *client = request->client;

    if (client == NULL) {
        return 0;
    }

    if (request->exchange) {
        return ngx_atp_mcp_lacks_connection(request->exchange);
    }

    return ngx_atp_mcp_lacks_connection(client->handshake)
           || ngx_atp_mcp_lacks_connection(client->listener);
}


ngx_msec_t
ngx_atp_mcp_request_extension(ngx_atp_mcp_request_t *request,
    ngx_msec_t timeout)
{
    ngx_msec_t  waited, owed;

    if (ngx_atp_mcp_request_waiting(request)) {
        return timeout;
    }

    if (request->client == NULL) {
        return 0;
    }

    /* for the handshake and the listener, and then for its own transfer */

    if (request->exchange) {
        waited = request->held_up + request->exchange->http.delay;

    } else {
        waited = request->client->link->waited - request->waited_before;
    }

    owed = waited - ngx_min(request->made_up, waited);
    request->made_up += owed;

    return ngx_min(owed, timeout);
}


ngx_flag_t
ngx_atp_mcp_request_wind_down(ngx_atp_mcp_request_t *request)
{
    if (!ngx_atp_mcp_may_have_arrived(request->exchange)) {
        return 0;
    }

    request->exchange->last_try = 1;

    return 1;
}


ngx_flag_t
ngx_atp_mcp_request_cancel(ngx_atp_mcp_request_t *request)
{
    ngx_flag_t               sent;
    ngx_atp_mcp_exchange_t  *ex;

    ex = request->exchange;
    sent = ngx_atp_mcp_may_have_arrived(ex);

    /* a stateless server takes the closed connection as the cancel */

    if (sent && !request->ended && !ngx_atp_mcp_stateless(&ex->session)) {
        ngx_atp_mcp_post(request->client->link, &ex->session,
                         ngx_atp_json_format(ex->pool,
                                         "{'jsonrpc':'2.0',"
                                         "'method':'notifications/cancelled',"
                                         "'params':{'requestId':%Q}}",
                                         ngx_atp_id_str(&ex->id)));
    }

    ngx_atp_mcp_request_close(request);

    return sent;
}


void
ngx_atp_mcp_request_close(ngx_atp_mcp_request_t *request)
{
    ngx_atp_mcp_client_t  *client;

    client = request->client;

    if (client == NULL) {
        return;
    }

    ngx_queue_remove(&request->queue);
    ngx_atp_event_cancel(&request->event);
    ngx_atp_mcp_exchange_close(request->exchange);
    ngx_atp_oauth_access_close(request->access);

    request->client = NULL;
    request->access = NULL;
    request->exchange = NULL;
    request->response = NULL;

    /* a handshake has no deadline, so it ends with the last request */

    if (ngx_queue_empty(&client->requests)) {
        ngx_atp_mcp_exchange_close(client->handshake);
        client->handshake = NULL;
    }
}
