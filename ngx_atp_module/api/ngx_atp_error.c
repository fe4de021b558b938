
#include "api/ngx_atp_error.h"
#include "api/ngx_atp_frontend.h"
#include "api/ngx_atp_reply.h"


#define NGX_ATP_ERROR_MAX_MESSAGE  1024

#define NGX_ATP_PAYMENT_REQUIRED   402
#define NGX_ATP_UNPROCESSABLE      422
#define NGX_ATP_UPGRADE_REQUIRED   426


static void ngx_atp_error_send(ngx_atp_request_t *rq,
    const ngx_atp_error_t *error, const char *field, const char *fmt,
    va_list args);
static ngx_int_t ngx_atp_error_write(ngx_atp_request_t *rq,
    ngx_atp_refusal_t *refusal);
static ngx_int_t ngx_atp_error_add_headers(ngx_atp_request_t *rq,
    ngx_atp_error_t *error);
static void ngx_atp_error_of_status(ngx_uint_t status, ngx_atp_error_t *error);
static ngx_int_t ngx_atp_error_header_filter(ngx_http_request_t *r);
static ngx_int_t ngx_atp_error_body_filter(ngx_http_request_t *r,
    ngx_chain_t *in);


static const ngx_atp_error_t  ngx_atp_errors[] = {

    [NGX_ATP_E_INVALID_REQUEST] =
    { NGX_HTTP_BAD_REQUEST, "invalid_request", "invalid_request",
      "The request is malformed." },

    [NGX_ATP_E_UNAUTHENTICATED] =
    { NGX_HTTP_UNAUTHORIZED, "unauthenticated", "unauthenticated",
      "Sign in, or send a valid bearer key." },

    [NGX_ATP_E_ACCESS_DENIED] =
    { NGX_HTTP_FORBIDDEN, "access_denied", "access_denied",
      "You are not allowed to do this." },

    [NGX_ATP_E_NOT_FOUND] =
    { NGX_HTTP_NOT_FOUND, "not_found", "not_found",
      "There is no such resource." },

    [NGX_ATP_E_CONFLICT] =
    { NGX_HTTP_CONFLICT, "conflict", "conflict",
      "The resource's state does not allow this." },

    [NGX_ATP_E_TURN_IN_PROGRESS] =
    { NGX_HTTP_CONFLICT, "conflict", "turn_in_progress",
      "A turn is in progress. Wait for it to end, or cancel it." },

    [NGX_ATP_E_NO_TURN_IN_PROGRESS] =
    { NGX_HTTP_CONFLICT, "conflict", "no_turn_in_progress",
      "No turn is in progress." },

    [NGX_ATP_E_NOT_RETRYABLE] =
    { NGX_HTTP_CONFLICT, "conflict", "turn_not_retryable",
      "Only the latest turn can be retried, and only if it failed." },

    [NGX_ATP_E_UNKNOWN_TURN] =
    { NGX_HTTP_CONFLICT, "conflict", "unknown_turn",
      "No such turn has run in this chat. A queued message can be withdrawn, "
      "and a turn that a fork took over belongs to the original chat." },

    [NGX_ATP_E_TURN_REPLACED] =
    { NGX_HTTP_CONFLICT, "conflict", "turn_replaced",
      "An edit has replaced that turn. Load the chat again." },

    [NGX_ATP_E_NOT_REWINDABLE] =
    { NGX_HTTP_CONFLICT, "conflict", "turn_not_rewindable",
      "The chat cannot go back to that turn, which was stored in an older "
      "format. Send a new message instead." },

    [NGX_ATP_E_TURN_STARTED] =
    { NGX_HTTP_CONFLICT, "conflict", "turn_started",
      "That message has left the queue. Cancel its turn instead." },

    [NGX_ATP_E_IDEMPOTENCY_CONFLICT] =
    { NGX_HTTP_CONFLICT, "conflict", "idempotency_conflict",
      "This Idempotency-Key was used for a different request." },

    [NGX_ATP_E_CURSOR_AHEAD] =
    { NGX_HTTP_CONFLICT, "conflict", "cursor_ahead",
      "The cursor is beyond the chat's last event. Load the chat again." },

    [NGX_ATP_E_TOOL_ALREADY_RESOLVED] =
    { NGX_HTTP_CONFLICT, "conflict", "tool_already_resolved",
      "This tool call already has its output." },

    [NGX_ATP_E_TOOL_TIMED_OUT] =
    { NGX_HTTP_CONFLICT, "conflict", "tool_timed_out",
      "This tool call has timed out." },

    [NGX_ATP_E_REQUEST_RESOLVED] =
    { NGX_HTTP_CONFLICT, "conflict", "request_already_resolved",
      "This request has already been answered." },

    [NGX_ATP_E_REQUEST_EXPIRED] =
    { NGX_HTTP_CONFLICT, "conflict", "request_expired",
      "This request has expired." },

    [NGX_ATP_E_TOO_LARGE] =
    { NGX_HTTP_REQUEST_ENTITY_TOO_LARGE, "invalid_request", "request_too_large",
      "The request's body is larger than this server accepts." },

    [NGX_ATP_E_STORAGE_FULL] =
    { NGX_HTTP_REQUEST_ENTITY_TOO_LARGE, "invalid_request", "storage_full",
      "Your storage is full. Delete some chats or files." },

    [NGX_ATP_E_BUDGET_SPENT] =
    { NGX_ATP_PAYMENT_REQUIRED, "billing_error", "budget_spent",
      "This month's budget is spent." },

    /* ATP allows this one no code */

    [NGX_ATP_E_QUEUE_FULL] =
    { NGX_HTTP_TOO_MANY_REQUESTS, "too_many_requests", NULL,
      "Too many requests are waiting. Try again shortly." },

    [NGX_ATP_E_CHAT_QUEUE_FULL] =
    { NGX_HTTP_TOO_MANY_REQUESTS, "too_many_requests", "chat_queue_full",
      "A chat's queue holds 16 messages, with 1 MiB in all. Withdraw one, or "
      "wait for the turn to end." },

    [NGX_ATP_E_INTERNAL] =
    { NGX_HTTP_INTERNAL_SERVER_ERROR, "server_error", "internal_error",
      "Something went wrong on the server." },

    [NGX_ATP_E_CHAT_DAMAGED] =
    { NGX_HTTP_INTERNAL_SERVER_ERROR, "server_error", "chat_damaged",
      "Part of this chat has been lost. Start a new one." },

    [NGX_ATP_E_UNAVAILABLE] =
    { NGX_HTTP_SERVICE_UNAVAILABLE, "server_error", "unavailable",
      "The service is unavailable. Try again shortly." }
};


const ngx_atp_error_t  ngx_atp_error_bad_method = {
    NGX_HTTP_NOT_ALLOWED, "invalid_request", "method_not_allowed",
    "This resource does not take that method."
};

const ngx_atp_error_t  ngx_atp_error_bad_version = {
    NGX_HTTP_BAD_REQUEST, "invalid_request", "unsupported_contract_version",
    "Send " NGX_ATP_VERSION_HEADER " once, with the value 3."
};

const ngx_atp_error_t  ngx_atp_error_old_version = {
    NGX_ATP_UPGRADE_REQUIRED, "invalid_request", "contract_upgrade_required",
    "Only version 3 of the contract is served, under /atp/v3."
};


static ngx_http_output_header_filter_pt  ngx_http_next_header_filter;
static ngx_http_output_body_filter_pt    ngx_http_next_body_filter;


void
ngx_atp_refuse(ngx_atp_request_t *rq, ngx_atp_error_e error, const char *fmt,
    ...)
{
    va_list  args;

    va_start(args, fmt);
    ngx_atp_error_send(rq, &ngx_atp_errors[error], NULL, fmt, args);
    va_end(args);
}


void
ngx_atp_refuse_as(ngx_atp_request_t *rq, const ngx_atp_error_t *error,
    const char *fmt, ...)
{
    va_list  args;

    va_start(args, fmt);
    ngx_atp_error_send(rq, error, NULL, fmt, args);
    va_end(args);
}


void
ngx_atp_refuse_field(ngx_atp_request_t *rq, const char *code,
    const char *field, const char *fmt, ...)
{
    va_list          args;
    ngx_atp_error_t  error;

    error.status = NGX_ATP_UNPROCESSABLE;
    error.type = "validation_error";
    error.code = code ? code : "validation_error";
    error.message = "The value is not valid.";

    va_start(args, fmt);
    ngx_atp_error_send(rq, &error, field, fmt, args);
    va_end(args);
}


static void
ngx_atp_error_send(ngx_atp_request_t *rq, const ngx_atp_error_t *error,
    const char *field, const char *fmt, va_list args)
{
    u_char             text[NGX_ATP_ERROR_MAX_MESSAGE], *last;
    ngx_str_t          raw;
    ngx_atp_buf_t      message;
    ngx_atp_refusal_t  refusal;

    last = text + sizeof(text);

    raw.data = text;
    raw.len = (fmt ? ngx_vslprintf(text, last, fmt, args)
                   : ngx_slprintf(text, last, "%s", error->message))
              - text;

    /* it may quote the client, and may have been cut inside a character */

    ngx_atp_buf_init(&message, rq->pool, 3 * sizeof(text));
    ngx_atp_text_repair(&message, &raw);

    refusal.error = *error;
    refusal.message = message.str;
    refusal.field = field;

    if (rq->http->header_sent
        || message.failed
        || ngx_atp_error_write(rq, &refusal) != NGX_OK)
    {
        ngx_atp_finish(rq, NGX_ERROR);
        return;
    }

    ngx_atp_reply_as(rq, refusal.error.status, refusal.content_type);
}


static ngx_int_t
ngx_atp_error_write(ngx_atp_request_t *rq, ngx_atp_refusal_t *refusal)
{
    ngx_log_debug2(NGX_LOG_DEBUG_HTTP, rq->http->connection->log, 0,
                   "atp refuse: %ui %s", refusal->error.status,
                   refusal->error.code ? refusal->error.code
                                       : refusal->error.type);

    /* a reset would free the old bytes, which the caller may still point to */
    ngx_atp_buf_init(&rq->out, rq->pool, NGX_ATP_MAX_REPLY);

    refusal->content_type = NGX_ATP_JSON_TYPE;

    rq->frontend->error(rq, refusal);

    if (rq->out.failed) {
        return NGX_ERROR;
    }

    if (refusal->error.status == NGX_HTTP_OK) {
        return NGX_OK;
    }

    return ngx_atp_error_add_headers(rq, &refusal->error);
}


static ngx_int_t
ngx_atp_error_add_headers(ngx_atp_request_t *rq, ngx_atp_error_t *error)
{
    ngx_str_t  seconds;

    static ngx_str_t  bearer = ngx_string("Bearer");
    static ngx_str_t  version = ngx_string("3");

    if (error->status == NGX_HTTP_UNAUTHORIZED && rq->location->keys) {
        return ngx_atp_add_header(rq, "WWW-Authenticate", &bearer);
    }

    if (error->code == ngx_atp_error_bad_version.code
        || error->code == ngx_atp_error_old_version.code)
    {
        return ngx_atp_add_header(rq, "X-Envai-Required-Contract-Version",
                                  &version);
    }

    if (error->status == NGX_HTTP_TOO_MANY_REQUESTS
        || error->status == NGX_HTTP_SERVICE_UNAVAILABLE)
    {
        rq->retry_after = ngx_atp_retry_after(rq);
    }

    if (rq->retry_after <= 0) {
        return NGX_OK;
    }

    seconds.data = ngx_pnalloc(rq->pool, NGX_TIME_T_LEN);
    if (seconds.data == NULL) {
        return NGX_ERROR;
    }

    seconds.len = ngx_sprintf(seconds.data, "%T", rq->retry_after)
                  - seconds.data;

    return ngx_atp_add_header(rq, "Retry-After", &seconds);
}


static void
ngx_atp_error_of_status(ngx_uint_t status, ngx_atp_error_t *error)
{
    ngx_uint_t  i;

    if (status == NGX_HTTP_NOT_ALLOWED) {
        *error = ngx_atp_error_bad_method;
        return;
    }

    /* the first error with a status is its most general one */

    for (i = 0; i < sizeof(ngx_atp_errors) / sizeof(ngx_atp_error_t); i++) {
        if (ngx_atp_errors[i].status == status) {
            *error = ngx_atp_errors[i];
            return;
        }
    }

    *error = ngx_atp_errors[status < NGX_HTTP_INTERNAL_SERVER_ERROR
                            ? NGX_ATP_E_INVALID_REQUEST : NGX_ATP_E_INTERNAL];
    error->status = status;
}


static ngx_int_t
ngx_atp_error_header_filter(ngx_http_request_t *r)
{
    ngx_atp_refusal_t    refusal;
    ngx_atp_request_t   *rq;
    ngx_atp_location_t  *location;

    location = ngx_http_get_module_loc_conf(r, ngx_http_atp_module);

    if (location->serve == NGX_ATP_SERVE_NOTHING
        || r->err_status < NGX_HTTP_BAD_REQUEST
        || r != r->main)
    {
        return ngx_http_next_header_filter(r);
    }

    rq = ngx_atp_request_get(r);
    if (rq == NULL) {
        return NGX_ERROR;
    }

    if (rq->head_sent) {
        return ngx_http_next_header_filter(r);
    }

    ngx_atp_error_of_status(r->err_status, &refusal.error);

    refusal.message.data = (u_char *) refusal.error.message;
    refusal.message.len = ngx_strlen(refusal.error.message);
    refusal.field = NULL;

    if (ngx_atp_error_write(rq, &refusal) != NGX_OK
        || ngx_atp_reply_set_head(rq, refusal.error.status,
                                  refusal.content_type, rq->out.str.len)
           != NGX_OK)
    {
        return NGX_ERROR;
    }

    rq->replacing = 1;

    return ngx_http_next_header_filter(r);
}


static ngx_int_t
ngx_atp_error_body_filter(ngx_http_request_t *r, ngx_chain_t *in)
{
    ngx_atp_request_t  *rq;

    rq = ngx_http_get_module_ctx(r, ngx_http_atp_module);

    if (rq == NULL || !rq->replacing || in == NULL) {
        return ngx_http_next_body_filter(r, in);
    }

    /* nginx sends its page in one chain */

    for ( /* void */ ; in; in = in->next) {
        in->buf->pos = in->buf->last;
    }

    rq->replacing = 0;

    in = ngx_atp_reply_chain(rq);

    return in ? ngx_http_next_body_filter(r, in) : NGX_ERROR;
}


void
ngx_atp_error_init(void)
{
    ngx_http_next_header_filter = ngx_http_top_header_filter;
    ngx_http_top_header_filter = ngx_atp_error_header_filter;

    ngx_http_next_body_filter = ngx_http_top_body_filter;
    ngx_http_top_body_filter = ngx_atp_error_body_filter;
}
