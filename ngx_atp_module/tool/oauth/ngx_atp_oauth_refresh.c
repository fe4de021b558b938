
#include "tool/oauth/ngx_atp_oauth_refresh.h"
#include "codec/time/ngx_atp_time.h"
#include "store/oauth/ngx_atp_connections.h"
#include "tool/oauth/ngx_atp_oauth_connection.h"


/* the new tokens are offered to a Redis that is away for about a minute */
#define NGX_ATP_REFRESH_STORE_PAUSE  500
#define NGX_ATP_REFRESH_STORE_TRIES  120

/*
 * The errors that only a new sign-in mends: that of RFC 6749, those of OpenID
 * Connect, which Entra ID sends, and GitHub's and Slack's own.
 */
#define NGX_ATP_REFRESH_DEAD_GRANT                                            \
    "invalid_grant|interaction_required|login_required|consent_required|"     \
    "bad_refresh_token|invalid_refresh_token"


typedef struct {
    ngx_atp_op_t                *op;
    ngx_atp_oauth_t             *oauth;
    ngx_atp_id_t                 user;
    ngx_atp_id_t                 holder;
    ngx_str_t                    seen;
    ngx_str_t                    result;
    ngx_atp_oauth_connection_t   connection;
    ngx_atp_token_request_t      request;
    ngx_event_t                  timer;
    ngx_uint_t                   tries;
} ngx_atp_refresh_t;


static void ngx_atp_refresh_cleanup(void *data);
static void ngx_atp_refresh_begun(ngx_atp_op_t *op);
static void ngx_atp_refresh_late(ngx_event_t *ev);
static void ngx_atp_refresh_answered(ngx_atp_token_request_t *request);
static void ngx_atp_refresh_failed(ngx_atp_refresh_t *refresh);
static void ngx_atp_refresh_store(ngx_event_t *ev);
static void ngx_atp_refresh_stored(ngx_atp_op_t *op);


void
ngx_atp_oauth_refresh(ngx_atp_oauth_t *oauth, const ngx_atp_id_t *user,
    const ngx_str_t *sealed)
{
    ngx_atp_op_t        *op;
    ngx_atp_refresh_t   *refresh;
    ngx_pool_cleanup_t  *cln;

    op = ngx_atp_op_detached(ngx_atp_refresh_begun, sizeof(ngx_atp_refresh_t));
    if (op == NULL) {
        return;
    }

    refresh = op->data;
    cln = ngx_pool_cleanup_add(op->pool, 0);

    if (cln == NULL
        || ngx_atp_text_copy(op->pool, &refresh->seen, sealed) != NGX_OK
        || ngx_atp_id_new(&refresh->holder, "rf_", ngx_atp_now()) != NGX_OK
        || ngx_atp_oauth_connection_open(&refresh->connection, op->pool, oauth,
                                         user, sealed)
           != NGX_OK)
    {
        ngx_destroy_pool(op->pool);
        return;
    }

    cln->handler = ngx_atp_refresh_cleanup;
    cln->data = refresh;

    refresh->op = op;
    refresh->oauth = oauth;
    refresh->user = *user;

    /* a worker that is shutting down stays for the new tokens */

    ngx_atp_event_init(&refresh->timer, ngx_atp_refresh_late, refresh);
    refresh->timer.cancelable = 0;

    ngx_atp_refresh_begin(op, user, &oauth->source, sealed, &refresh->holder,
                          NGX_ATP_OAUTH_REFRESH_TIME);
}


static void
ngx_atp_refresh_cleanup(void *data)
{
    ngx_atp_refresh_t  *refresh = data;

    ngx_atp_event_cancel(&refresh->timer);
}


static void
ngx_atp_refresh_begun(ngx_atp_op_t *op)
{
    ngx_atp_refresh_t        *refresh;
    ngx_atp_token_request_t  *request;

    static ngx_str_t  grant = ngx_string("refresh_token");

    if (op->status != NGX_ATP_STORE_OK) {
        ngx_destroy_pool(op->pool);
        return;
    }

    refresh = op->data;
    request = &refresh->request;

    op->handler = ngx_atp_refresh_stored;

    if (refresh->connection.refresh_token.len == 0) {
        ngx_atp_refresh_store(&refresh->timer);
        return;
    }

    ngx_atp_oauth_connection_ask(&refresh->connection, request, op->pool,
                                 refresh->oauth);

    ngx_atp_token_request_field(request, "grant_type", &grant);
    ngx_atp_token_request_field(request, "refresh_token",
                                &refresh->connection.refresh_token);

    request->http.take = NGX_ATP_TAKE_MODULES_OWN;
    request->handler = ngx_atp_refresh_answered;
    request->data = refresh;

    if (ngx_atp_token_request_start(request) != NGX_OK) {
        ngx_str_set(&request->failure, "out of memory");
        ngx_atp_refresh_failed(refresh);
        return;
    }

    ngx_add_timer(&refresh->timer, NGX_ATP_OAUTH_TIMEOUT);
}


static void
ngx_atp_refresh_late(ngx_event_t *ev)
{
    ngx_atp_refresh_t  *refresh = ev->data;

    ngx_atp_http_abort(&refresh->request.http);

    ngx_str_set(&refresh->request.failure, "no answer within 10s");
    ngx_atp_refresh_failed(refresh);
}


static void
ngx_atp_refresh_answered(ngx_atp_token_request_t *request)
{
    ngx_str_t          *sealed;
    ngx_atp_refresh_t  *refresh;

    refresh = request->data;

    ngx_atp_event_cancel(&refresh->timer);

    if (request->failure.len) {
        ngx_atp_refresh_failed(refresh);
        return;
    }

    ngx_atp_oauth_connection_take(&refresh->connection, request);

    sealed = ngx_atp_oauth_connection_seal(&refresh->connection,
                                           refresh->op->pool, refresh->oauth,
                                           &refresh->user);

    refresh->result = sealed ? *sealed : refresh->seen;

    ngx_atp_refresh_store(&refresh->timer);
}


static void
ngx_atp_refresh_failed(ngx_atp_refresh_t *refresh)
{
    ngx_flag_t                   over;
    ngx_uint_t                   level;
    ngx_atp_token_request_t     *request;
    ngx_atp_oauth_connection_t  *connection;

    request = &refresh->request;
    connection = &refresh->connection;

    over = !request->transient
           && ngx_atp_text_among(&request->error, NGX_ATP_REFRESH_DEAD_GRANT);

    /* a wrong secret in the configuration must not disconnect everyone */

    if (!request->transient && ngx_atp_oauth_client_refused(request)) {
        over = connection->client.registered;

        ngx_atp_oauth_client_settle(refresh->oauth, &connection->issuer,
                                    &connection->client, 0);
    }

    level = over ? NGX_LOG_NOTICE : NGX_LOG_ERR;

    ngx_log_error(level, ngx_cycle->log, 0,
                  "atp: the issuer of \"%V\" has not refreshed the token of "
                  "%V (%V); %s", &refresh->oauth->source,
                  ngx_atp_id_str(&refresh->user), &request->failure,
                  over ? "the user will be asked to sign in again"
                       : "the next call tries again");

    if (!over) {
        refresh->result = refresh->seen;
    }

    ngx_atp_refresh_store(&refresh->timer);
}


static void
ngx_atp_refresh_store(ngx_event_t *ev)
{
    ngx_atp_refresh_t  *refresh = ev->data;

    ngx_atp_refresh_end(refresh->op, &refresh->user, &refresh->oauth->source,
                        &refresh->seen, &refresh->holder, &refresh->result);
}


static void
ngx_atp_refresh_stored(ngx_atp_op_t *op)
{
    ngx_atp_refresh_t  *refresh = op->data;

    if (op->status == NGX_ATP_STORE_OK
        || ++refresh->tries == NGX_ATP_REFRESH_STORE_TRIES)
    {
        ngx_destroy_pool(op->pool);
        return;
    }

    refresh->timer.handler = ngx_atp_refresh_store;

    ngx_add_timer(&refresh->timer, NGX_ATP_REFRESH_STORE_PAUSE);
}
