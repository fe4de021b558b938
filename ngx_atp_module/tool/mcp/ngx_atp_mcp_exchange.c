
#include "tool/mcp/ngx_atp_mcp_exchange.h"


#define NGX_ATP_MCP_MAX_PEERS         8
#define NGX_ATP_MCP_MAX_POSTS         64
#define NGX_ATP_MCP_MAX_EVENT_ID      4096
#define NGX_ATP_MCP_MAX_IDLE_RESUMES  2

/* many large answers at once share a budget; small ones are always read */
#define NGX_ATP_MCP_MAX_UNREAD        (64 * 1024 * 1024)
#define NGX_ATP_MCP_SMALL_MESSAGE     (1024 * 1024)

#define NGX_ATP_MCP_POST_TIMEOUT      5000
#define NGX_ATP_MCP_RESUME_DELAY      500
#define NGX_ATP_MCP_MIN_RESUME_DELAY  100

/*
 * how long a stream gets to end after its response, so the connection is kept
 */
#define NGX_ATP_MCP_LINGER            50

#define ngx_atp_mcp_is_large(unread)  ((unread) > NGX_ATP_MCP_SMALL_MESSAGE)


static ngx_atp_mcp_exchange_t *ngx_atp_mcp_exchange_create(ngx_atp_link_t *link,
    const ngx_atp_mcp_session_t *session);
static ngx_int_t ngx_atp_mcp_exchange_copy(ngx_atp_mcp_exchange_t *ex,
    const ngx_atp_caller_t *caller, const ngx_atp_mcp_session_t *session);
static ngx_atp_mcp_exchange_t *ngx_atp_mcp_exchange_ready(
    ngx_atp_mcp_exchange_t *ex, ngx_atp_link_t *link,
    const ngx_atp_mcp_message_t *message, const ngx_str_t *body);
static ngx_int_t ngx_atp_mcp_exchange_settings(ngx_atp_mcp_exchange_t *ex,
    ngx_atp_link_t *link);
static ngx_int_t ngx_atp_mcp_exchange_token(ngx_atp_mcp_exchange_t *ex,
    ngx_atp_link_t *link);
static void ngx_atp_mcp_exchange_release(ngx_atp_mcp_exchange_t *ex);
static void ngx_atp_mcp_exchange_start(ngx_event_t *ev);
static ngx_int_t ngx_atp_mcp_exchange_transfer(ngx_atp_mcp_exchange_t *ex);
static void ngx_atp_mcp_exchange_wait(ngx_atp_http_t *http);
static ngx_int_t ngx_atp_mcp_exchange_head(ngx_atp_http_t *http);
static ngx_int_t ngx_atp_mcp_exchange_data(ngx_atp_http_t *http, u_char *bytes,
    size_t len);
static void ngx_atp_mcp_exchange_set_unread(ngx_atp_mcp_exchange_t *ex,
    size_t unread);
static ngx_flag_t ngx_atp_mcp_exchange_must_wait(ngx_atp_mcp_exchange_t *ex);
static void ngx_atp_mcp_exchange_message(ngx_atp_mcp_reader_t *reader,
    ngx_pool_t *pool, ngx_atp_json_t *message);
static void ngx_atp_mcp_exchange_lingered(ngx_event_t *ev);
static void ngx_atp_mcp_exchange_done(ngx_atp_http_t *http);
static ngx_int_t ngx_atp_mcp_exchange_next_peer(ngx_atp_mcp_exchange_t *ex);
static ngx_int_t ngx_atp_mcp_exchange_resume(ngx_atp_mcp_exchange_t *ex);
static void ngx_atp_mcp_post_done(ngx_atp_mcp_exchange_t *ex);


/* the exchanges that are reading a large message, the oldest first */
static ngx_queue_t  ngx_atp_mcp_large = {
    &ngx_atp_mcp_large, &ngx_atp_mcp_large
};

static ngx_queue_t  ngx_atp_mcp_posted = {
    &ngx_atp_mcp_posted, &ngx_atp_mcp_posted
};

static ngx_uint_t   ngx_atp_mcp_posts;
static size_t       ngx_atp_mcp_unread;


ngx_atp_mcp_exchange_t *
ngx_atp_mcp_exchange_request(ngx_atp_link_t *link,
    const ngx_atp_mcp_session_t *session, const ngx_atp_mcp_message_t *message)
{
    ngx_str_t               *body;
    ngx_atp_mcp_message_t    traced;
    ngx_atp_mcp_exchange_t  *ex;

    ex = ngx_atp_mcp_exchange_create(link, session);
    if (ex == NULL) {
        return NULL;
    }

    /* a session moves between workers, and no id may repeat in it */

    if (ngx_atp_id_new(&ex->id, "req_", ngx_time() * 1000) != NGX_OK) {
        ngx_atp_mcp_exchange_close(ex);
        return NULL;
    }

    /* the header and "_meta" name the same span */

    traced = *message;

    if (ex->caller) {
        traced.tracestate = ex->caller->tracestate;
    }

    if (ex->caller && traced.traceparent.len == 0) {
        traced.traceparent = ex->caller->traceparent;

    } else if (ex->caller
               && ngx_atp_text_copy(ex->pool, &ex->caller->traceparent,
                                    &traced.traceparent)
                  != NGX_OK)
    {
        ngx_atp_mcp_exchange_close(ex);
        return NULL;
    }

    body = ngx_atp_mcp_request_body(ex->pool, session, ngx_atp_id_str(&ex->id),
                                    &traced);
    if (body == NULL) {
        ngx_atp_mcp_exchange_close(ex);
        return NULL;
    }

    ngx_log_debug3(NGX_LOG_DEBUG_HTTP, ex->pool->log, 0,
                   "atp mcp request %V: %s to \"%V\"",
                   ngx_atp_id_str(&ex->id), message->method,
                   &link->source->name);

    return ngx_atp_mcp_exchange_ready(ex, link, message, body);
}


ngx_atp_mcp_exchange_t *
ngx_atp_mcp_exchange_open(ngx_atp_link_t *link,
    const ngx_atp_mcp_session_t *session, const ngx_str_t *body)
{
    ngx_str_t                copy;
    ngx_atp_mcp_exchange_t  *ex;

    ex = ngx_atp_mcp_exchange_create(link, session);
    if (ex == NULL) {
        return NULL;
    }

    if (body && ngx_atp_text_copy(ex->pool, &copy, body) != NGX_OK) {
        ngx_atp_mcp_exchange_close(ex);
        return NULL;
    }

    ngx_log_debug2(NGX_LOG_DEBUG_HTTP, ex->pool->log, 0,
                   "atp mcp %s \"%V\"", body ? "post to" : "listen to",
                   &link->source->name);

    return ngx_atp_mcp_exchange_ready(ex, link, NULL, body ? &copy : NULL);
}


static ngx_atp_mcp_exchange_t *
ngx_atp_mcp_exchange_create(ngx_atp_link_t *link,
    const ngx_atp_mcp_session_t *session)
{
    ngx_pool_t              *pool;
    ngx_atp_mcp_exchange_t  *ex;

    /* not the link's log, because a posted message may outlive the link */

    pool = ngx_create_pool(4096, ngx_cycle->log);
    if (pool == NULL) {
        return NULL;
    }

    ex = ngx_pcalloc(pool, sizeof(ngx_atp_mcp_exchange_t));

    if (ex) {
        ex->pool = pool;
    }

    if (ex == NULL
        || ngx_atp_mcp_exchange_copy(ex, link->caller, session) != NGX_OK
        || ngx_array_init(&ex->body, pool, 3, sizeof(ngx_str_t)) != NGX_OK
        || ngx_array_init(&ex->dead_peers, pool, 1, sizeof(ngx_str_t))
           != NGX_OK)
    {
        ngx_destroy_pool(pool);
        return NULL;
    }

    ex->link = link;
    ex->endpoint = &link->source->endpoint;
    ex->resume_delay = NGX_ATP_MCP_RESUME_DELAY;

    ex->event.handler = ngx_atp_mcp_exchange_start;
    ex->event.data = ex;
    ex->event.log = pool->log;

    ngx_atp_ticket_init(&ex->memory, NGX_ATP_BODY_MEMORY, NULL, NULL);
    ngx_atp_buf_init(&ex->last_event, pool, NGX_ATP_MCP_MAX_EVENT_ID);

    return ex;
}


static ngx_int_t
ngx_atp_mcp_exchange_copy(ngx_atp_mcp_exchange_t *ex,
    const ngx_atp_caller_t *caller, const ngx_atp_mcp_session_t *session)
{
    ngx_pool_t        *pool;
    ngx_atp_caller_t  *copy;

    pool = ex->pool;

    if (ngx_atp_text_copy(pool, &ex->session.version, &session->version)
        != NGX_OK
        || ngx_atp_text_copy(pool, &ex->session.id, &session->id) != NGX_OK
        || ngx_atp_text_copy(pool, &ex->session.peer, &session->peer) != NGX_OK)
    {
        return NGX_ERROR;
    }

    if (caller == NULL) {
        return NGX_OK;
    }

    copy = ngx_pcalloc(pool, sizeof(ngx_atp_caller_t));

    if (copy == NULL
        || ngx_atp_text_copy(pool, &copy->user, &caller->user) != NGX_OK
        || ngx_atp_text_copy(pool, &copy->user_id, &caller->user_id) != NGX_OK
        || ngx_atp_text_copy(pool, &copy->groups, &caller->groups) != NGX_OK
        || ngx_atp_text_copy(pool, &copy->chat_id, &caller->chat_id) != NGX_OK)
    {
        return NGX_ERROR;
    }

    ex->caller = copy;

    if (ngx_atp_text_copy(pool, &copy->user_token, &caller->user_token)
        != NGX_OK
        || ngx_atp_text_copy(pool, &copy->tracestate, &caller->tracestate)
           != NGX_OK)
    {
        return NGX_ERROR;
    }

    return ngx_atp_text_copy(pool, &copy->traceparent, &caller->traceparent);
}


static ngx_atp_mcp_exchange_t *
ngx_atp_mcp_exchange_ready(ngx_atp_mcp_exchange_t *ex, ngx_atp_link_t *link,
    const ngx_atp_mcp_message_t *message, const ngx_str_t *body)
{
    ngx_str_t  *pieces;

    ex->headers = ngx_atp_mcp_headers(ex->pool, &ex->session, message);

    if (ex->headers == NULL
        || ngx_atp_mcp_exchange_settings(ex, link) != NGX_OK
        || ngx_atp_mcp_exchange_token(ex, link) != NGX_OK)
    {
        ngx_atp_mcp_exchange_close(ex);
        return NULL;
    }

    pieces = ex->body.elts;

    if (body) {
        pieces[0] = *body;
        ex->body.nelts = 1;
    }

    /* the files go last in "_meta" */

    if (message && message->files.len) {
        pieces[1] = message->files;
        ngx_str_set(&pieces[2], "}}}");
        pieces[0].len -= pieces[2].len;

        ex->body.nelts = 3;
    }

    ngx_post_event(&ex->event, &ngx_posted_events);

    return ex;
}


static ngx_int_t
ngx_atp_mcp_exchange_settings(ngx_atp_mcp_exchange_t *ex, ngx_atp_link_t *link)
{
    ngx_str_t               *value;
    ngx_uint_t               i;
    ngx_array_t             *settings;
    ngx_atp_user_setting_t  *setting;

    settings = link->source->settings;

    for (i = 0; settings && i < settings->nelts; i++) {
        setting = (ngx_atp_user_setting_t *) settings->elts + i;

        value = ngx_atp_json_string(ngx_atp_json_find(link->values,
                                                      &setting->name), NULL);

        if (value == NULL || setting->header.len == 0) {
            continue;
        }

        value = ngx_atp_json_format(ex->pool, "%V%V", &setting->prefix, value);

        if (value == NULL
            || ngx_atp_mcp_add_header(ex->headers, &setting->header, value)
               != NGX_OK)
        {
            return NGX_ERROR;
        }
    }

    return NGX_OK;
}


static ngx_int_t
ngx_atp_mcp_exchange_token(ngx_atp_mcp_exchange_t *ex, ngx_atp_link_t *link)
{
    ngx_str_t  *value;

    static ngx_str_t  name = ngx_string("Authorization");

    ex->connected = link->connected;

    if (link->token.len == 0) {
        return NGX_OK;
    }

    ex->token = link->token;

    value = ngx_atp_json_format(ex->pool, "Bearer %V", &link->token);

    return value ? ngx_atp_mcp_add_header(ex->headers, &name, value)
                 : NGX_ERROR;
}


void
ngx_atp_mcp_exchange_close(ngx_atp_mcp_exchange_t *ex)
{
    if (ex == NULL) {
        return;
    }

    ngx_atp_event_cancel(&ex->event);
    ngx_atp_mcp_exchange_release(ex);
    ngx_destroy_pool(ex->pool);
}


/* ends the current transfer */

static void
ngx_atp_mcp_exchange_release(ngx_atp_mcp_exchange_t *ex)
{
    if (ex->http.pool) {
        ngx_destroy_pool(ex->http.pool);
    }

    ngx_atp_mcp_exchange_set_unread(ex, 0);
}


static void
ngx_atp_mcp_exchange_start(ngx_event_t *ev)
{
    ngx_int_t                rc;
    ngx_atp_mcp_exchange_t  *ex;

    ex = ev->data;

    rc = ngx_atp_mcp_exchange_transfer(ex);

    if (rc == NGX_OK) {
        ex->started = 1;
        return;
    }

    if (ex->resumed) {
        ex->outcome = NGX_ATP_MCP_LOST;

    } else if (rc == NGX_DECLINED) {
        ex->outcome = NGX_ATP_MCP_UNAUTHORIZED;
        ngx_str_set(&ex->http.error, "a header holds a control character");

    } else {
        ex->outcome = NGX_ATP_MCP_UNREACHABLE;
    }

    ex->on_done(ex);
}


static ngx_int_t
ngx_atp_mcp_exchange_transfer(ngx_atp_mcp_exchange_t *ex)
{
    ngx_atp_http_t  *http;

    http = &ex->http;

    ngx_atp_mcp_exchange_release(ex);

    ngx_memzero(http, sizeof(ngx_atp_http_t));
    ngx_memzero(&ex->reader, sizeof(ngx_atp_mcp_reader_t));
    ex->delay_told = 0;

    http->pool = ngx_create_pool(4096, ex->pool->log);
    if (http->pool == NULL) {
        return NGX_ERROR;
    }

    http->log = ex->pool->log;
    http->endpoint = ex->endpoint;
    http->caller = ex->caller;
    http->headers = ex->headers;
    http->body = (ex->body.nelts && !ex->resumed) ? &ex->body : NULL;
    http->method = ex->method ? ex->method : (http->body ? "POST" : "GET");
    http->prefer_peer = ex->session.peer;
    http->avoid_peers = &ex->dead_peers;
    http->read_timeout = ex->read_timeout;
    http->take = ex->take;
    http->may_hold_back = 1;
    http->on_wait = ngx_atp_mcp_exchange_wait;
    http->on_head = ngx_atp_mcp_exchange_head;
    http->on_data = ngx_atp_mcp_exchange_data;
    http->on_done = ngx_atp_mcp_exchange_done;
    http->data = ex;

    ex->reader.pool = http->pool;
    ex->reader.id = *ngx_atp_id_str(&ex->id);
    ex->reader.on_message = ngx_atp_mcp_exchange_message;
    ex->reader.data = ex;

    return ngx_atp_http_start(http);
}


static void
ngx_atp_mcp_exchange_wait(ngx_atp_http_t *http)
{
    ngx_atp_link_t          *link;
    ngx_atp_mcp_exchange_t  *ex;

    ex = http->data;
    link = ex->link;

    if (link == NULL) {
        return;
    }

    if (!ngx_atp_http_waiting(http)) {
        link->waited += http->delay - ex->delay_told;
        ex->delay_told = http->delay;
    }

    if (link->on_wait) {
        link->on_wait(link);
    }
}


static ngx_int_t
ngx_atp_mcp_exchange_head(ngx_atp_http_t *http)
{
    ngx_str_t               *granted, *challenge;
    ngx_atp_mcp_exchange_t  *ex;

    ex = http->data;

    ngx_atp_mcp_reader_begin(&ex->reader, http->status,
                             ngx_atp_http_header(http, "Content-Type"));

    challenge = http->status / 100 == 4
                ? ngx_atp_http_header(http, "WWW-Authenticate") : NULL;

    if (challenge) {
        return ngx_atp_text_copy(ex->pool, &ex->challenge, challenge);
    }

    granted = ngx_atp_http_header(http, "Mcp-Session-Id");

    if (granted && ex->session.version.len == 0 && !ex->resumed) {
        return ngx_atp_text_copy(ex->pool, &ex->granted, granted);
    }

    if (ex->on_open && ex->reader.streaming) {
        ex->on_open(ex);
    }

    return NGX_OK;
}


static ngx_int_t
ngx_atp_mcp_exchange_data(ngx_atp_http_t *http, u_char *bytes, size_t len)
{
    ngx_int_t                rc;
    ngx_atp_mcp_exchange_t  *ex;

    ex = http->data;

    if (ngx_atp_mcp_exchange_must_wait(ex)) {
        return NGX_BUSY;
    }

    ngx_atp_mcp_exchange_set_unread(ex, ex->unread + len);

    rc = ngx_atp_mcp_reader_feed(&ex->reader, bytes, len);

    /* stop reading soon after the response, or if we expect none */

    if (!ex->event.timer_set
        && (ex->reader.response || (ex->id.len == 0 && ex->body.nelts)))
    {
        ex->event.handler = ngx_atp_mcp_exchange_lingered;
        ngx_add_timer(&ex->event, NGX_ATP_MCP_LINGER);
    }

    return rc;
}


static void
ngx_atp_mcp_exchange_set_unread(ngx_atp_mcp_exchange_t *ex, size_t unread)
{
    if (ngx_atp_mcp_is_large(ex->unread) && !ngx_atp_mcp_is_large(unread)) {
        ngx_queue_remove(&ex->large);
    }

    if (!ngx_atp_mcp_is_large(ex->unread) && ngx_atp_mcp_is_large(unread)) {
        ngx_queue_insert_tail(&ngx_atp_mcp_large, &ex->large);
    }

    ngx_atp_mcp_unread = ngx_atp_mcp_unread - ex->unread + unread;
    ex->unread = unread;

    if (unread == 0) {
        ngx_atp_account_release(&ex->memory);

    } else if (ex->id.len) {

        /* a buffer may be twice as large as its content */

        ngx_atp_account_grow(&ex->memory,
                             ex->caller ? &ex->caller->user_id : NULL,
                             2 * unread);
    }
}


/*
 * Past the budget, only each user's oldest large message is read on, and past
 * twice the budget only the oldest of all.  Nobody waits behind a listener,
 * which has no deadline.
 */

static ngx_flag_t
ngx_atp_mcp_exchange_must_wait(ngx_atp_mcp_exchange_t *ex)
{
    ngx_queue_t             *q;
    ngx_atp_mcp_exchange_t  *older;

    if (!ngx_atp_mcp_is_large(ex->unread)
        || ngx_atp_mcp_unread <= NGX_ATP_MCP_MAX_UNREAD
        || ex->reader.response)
    {
        return 0;
    }

    if (ex->id.len == 0) {
        return 1;
    }

    for (q = ngx_queue_head(&ngx_atp_mcp_large);
         q != &ex->large;
         q = ngx_queue_next(q))
    {
        older = ngx_queue_data(q, ngx_atp_mcp_exchange_t, large);

        if (older->id.len == 0) {
            continue;
        }

        if (ngx_atp_mcp_unread > 2 * NGX_ATP_MCP_MAX_UNREAD
            || ex->caller == NULL
            || (older->caller
                && ngx_atp_text_equal(&older->caller->user_id,
                                      &ex->caller->user_id)))
        {
            return 1;
        }
    }

    return 0;
}


static void
ngx_atp_mcp_exchange_message(ngx_atp_mcp_reader_t *reader, ngx_pool_t *pool,
    ngx_atp_json_t *message)
{
    ngx_atp_mcp_exchange_t  *ex = reader->data;

    ngx_atp_mcp_exchange_set_unread(ex, 0);

    if (ex->on_message) {
        ex->on_message(ex, pool, message);
    }
}


static void
ngx_atp_mcp_exchange_lingered(ngx_event_t *ev)
{
    ngx_atp_mcp_exchange_t  *ex = ev->data;

    ngx_atp_http_abort(&ex->http);
    ngx_atp_mcp_exchange_done(&ex->http);
}


static void
ngx_atp_mcp_exchange_done(ngx_atp_http_t *http)
{
    ngx_atp_mcp_exchange_t  *ex;

    ex = http->data;

    ngx_atp_event_cancel(&ex->event);
    ex->event.handler = ngx_atp_mcp_exchange_start;

    if (http->result == NGX_ATP_HTTP_UNREACHABLE
        || http->result == NGX_ATP_HTTP_UNTRUSTED)
    {
        ex->outcome = NGX_ATP_MCP_UNREACHABLE;

    } else {
        ex->outcome = ngx_atp_mcp_reader_finish(&ex->reader, &ex->session);
    }

    ngx_log_debug4(NGX_LOG_DEBUG_HTTP, ex->pool->log, 0,
                   "atp mcp response %V: status:%ui outcome:%d resumed:%i",
                   ngx_atp_id_str(&ex->id), http->status, ex->outcome,
                   ex->resumed);

    if (ex->outcome == NGX_ATP_MCP_UNREACHABLE
        && !ex->resumed
        && !ex->last_try
        && ngx_atp_mcp_exchange_next_peer(ex) == NGX_OK)
    {
        ex->started = 0;

        ngx_post_event(&ex->event, &ngx_posted_events);
        return;
    }

    if (ngx_atp_mcp_exchange_resume(ex) == NGX_OK) {
        ngx_add_timer(&ex->event, ex->resume_delay);
        return;
    }

    /* the request may have run, even though its resumption was refused */

    if (ex->resumed
        && !ex->reader.streaming
        && ex->outcome != NGX_ATP_MCP_RESULT)
    {
        ex->outcome = NGX_ATP_MCP_LOST;
    }

    ex->on_done(ex);
}


static ngx_int_t
ngx_atp_mcp_exchange_next_peer(ngx_atp_mcp_exchange_t *ex)
{
    ngx_str_t  *peer;

    if (ex->http.peer.len == 0
        || ex->dead_peers.nelts == NGX_ATP_MCP_MAX_PEERS
        || ngx_atp_text_listed(&ex->dead_peers, &ex->http.peer))
    {
        return NGX_DECLINED;
    }

    peer = ngx_array_push(&ex->dead_peers);
    if (peer == NULL) {
        return NGX_ERROR;
    }

    ex->session.peer.len = 0;

    return ngx_atp_text_copy(ex->pool, peer, &ex->http.peer);
}


/* NGX_OK: the next transfer asks for the rest of a stream that ended early */

static ngx_int_t
ngx_atp_mcp_exchange_resume(ngx_atp_mcp_exchange_t *ex)
{
    ngx_str_t     *seen;
    ngx_keyval_t  *header;

    static ngx_str_t  name = ngx_string("Last-Event-ID");

    if (!ex->reader.streaming
        || ex->method
        || ex->reader.response
        || ex->reader.too_large
        || ex->http.result == NGX_ATP_HTTP_SILENT
        || (ex->id.len == 0 && ex->body.nelts)
        || !ngx_atp_mcp_session_valid(&ex->session))
    {
        return NGX_DECLINED;
    }

    seen = &ex->reader.sse.last_id.str;

    if (seen->len && !ngx_atp_text_equal(seen, &ex->last_event.str)) {
        ngx_atp_buf_reset(&ex->last_event);
        ngx_atp_buf_add(&ex->last_event, seen);
        ex->idle_resumes = 0;

    } else if (ex->idle_resumes++ == NGX_ATP_MCP_MAX_IDLE_RESUMES) {
        return NGX_DECLINED;
    }

    if (ex->last_event.str.len == 0 || ex->last_event.failed) {
        return NGX_DECLINED;
    }

    if (!ex->resumed
        && (ngx_atp_mcp_add_header(ex->headers, &name, seen) != NGX_OK
            || ngx_atp_text_copy(ex->pool, &ex->session.peer, &ex->http.peer)
               != NGX_OK))
    {
        return NGX_ERROR;
    }

    header = ex->headers->elts;
    header[ex->headers->nelts - 1].value = ex->last_event.str;

    if (ex->reader.sse.retry != NGX_CONF_UNSET) {
        ex->resume_delay = ngx_min((ngx_msec_t) ex->reader.sse.retry,
                                   NGX_ATP_MCP_NO_TIMEOUT);
        ex->resume_delay = ngx_max(ex->resume_delay,
                                   NGX_ATP_MCP_MIN_RESUME_DELAY);
    }

    ex->resumed = 1;

    return NGX_OK;
}


void
ngx_atp_mcp_post(ngx_atp_link_t *link, const ngx_atp_mcp_session_t *session,
    const ngx_str_t *body)
{
    ngx_atp_mcp_exchange_t  *ex;

    ex = body ? ngx_atp_mcp_exchange_open(link, session, body) : NULL;

    if (ex) {
        ex->read_timeout = NGX_ATP_MCP_POST_TIMEOUT;
        ex->take = NGX_ATP_TAKE_MODULES_OWN;
        ex->link = NULL;
        ex->on_done = ngx_atp_mcp_post_done;

        ngx_atp_mcp_posts++;
        ngx_queue_insert_tail(&ngx_atp_mcp_posted, &ex->queue);
    }
}


static void
ngx_atp_mcp_post_done(ngx_atp_mcp_exchange_t *ex)
{
    ngx_atp_mcp_posts--;
    ngx_queue_remove(&ex->queue);

    ngx_atp_mcp_exchange_close(ex);
}


void
ngx_atp_mcp_drop_posts(void)
{
    ngx_queue_t  *q;

    while (ngx_atp_mcp_posts) {
        q = ngx_queue_head(&ngx_atp_mcp_posted);

        ngx_atp_mcp_post_done(ngx_queue_data(q, ngx_atp_mcp_exchange_t, queue));
    }
}


ngx_flag_t
ngx_atp_mcp_post_crowded(void)
{
    return ngx_atp_mcp_posts >= NGX_ATP_MCP_MAX_POSTS;
}
