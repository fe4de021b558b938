
#include "turn/ngx_atp_failure.h"
#include "codec/time/ngx_atp_time.h"


#define NGX_ATP_QUOTE_SIZE  300


typedef struct {
    const char  *code;
    ngx_flag_t   retryable;
    const char  *message;
} ngx_atp_wording_t;


static void ngx_atp_failure_quote(ngx_atp_buf_t *out,
    const ngx_str_t *question);


static const ngx_atp_wording_t  ngx_atp_wordings[] = {

    [NGX_ATP_FAILURE_UNREACHABLE] = { "model_unreachable", 1,
        "The model could not be reached. Try again in a minute." },

    [NGX_ATP_FAILURE_SILENT] = { "model_timeout", 1,
        "The model did not answer in time. Try again in a minute." },

    [NGX_ATP_FAILURE_INTERRUPTED] = { "model_interrupted", 1,
        "The connection to the model broke before its answer was finished. "
        "Try again." },

    [NGX_ATP_FAILURE_EMPTY] = { "model_empty_reply", 1,
        "The model gave an empty answer. Try again, or put the question in "
        "other words." },

    [NGX_ATP_FAILURE_UNAVAILABLE] = { "model_unavailable", 1,
        "The model is overloaded or out of service. Try again in a few "
        "minutes." },

    [NGX_ATP_FAILURE_RATE_LIMITED] = { "model_rate_limited", 1,
        "The model is getting too many requests. Try again in a few "
        "minutes." },

    [NGX_ATP_FAILURE_QUOTA_SPENT] = { "model_quota_spent", 0,
        "This service has used up its allowance for the model. Ask your "
        "administrator to raise it." },

    [NGX_ATP_FAILURE_UNAUTHORIZED] = { "model_access_denied", 0,
        "This service is not allowed to use the model. Ask your "
        "administrator to check its key." },

    [NGX_ATP_FAILURE_NOT_FOUND] = { "model_not_found", 0,
        "The model is not where this service expects it. Ask your "
        "administrator to check its settings." },

    [NGX_ATP_FAILURE_OVERFLOW] = { "context_overflow", 0,
        "This is more than the model can read at once. Send a shorter "
        "message, or start a new chat." },

    [NGX_ATP_FAILURE_ECHO_REFUSED] = { "model_refused_history", 1,
        "The model did not accept its own earlier reasoning. Try again, or "
        "start a new chat." },

    [NGX_ATP_FAILURE_MEDIA_REFUSED] = { "model_refused_file", 0,
        "The model did not accept an attached file. Send the file in another "
        "form, or its content as text." },

    [NGX_ATP_FAILURE_CONTENT_REFUSED] = { "model_refused_content", 0,
        "The model's content rules do not allow this request. Put it in "
        "other words, or start a new chat." },

    [NGX_ATP_FAILURE_REJECTED] = { "model_rejected_request", 0,
        "The model did not accept the request. If a new chat does not help, "
        "tell your administrator." },

    [NGX_ATP_FAILURE_MALFORMED] = { "model_malformed_reply", 1,
        "The model tried to use a tool, but in a form that cannot be run. Try "
        "again, or put the question in other words." },

    [NGX_ATP_FAILURE_BUDGET_SPENT] = { "budget_spent", 0,
        "This month's budget is spent. Ask your administrator for more, or "
        "wait until it resets on" },

    [NGX_ATP_FAILURE_ACCESS_REVOKED] = { "access_revoked", 0,
        "The work was stopped, because your access has changed. Ask your "
        "administrator if you cannot send it again." },

    [NGX_ATP_FAILURE_TURN_TIMEOUT] = { "turn_timeout", 1,
        "The work took longer than is allowed. Try again to go on from where "
        "it stopped." },

    [NGX_ATP_FAILURE_TURN_TOO_LARGE] = { "turn_too_large", 1,
        "The work produced more than one turn can hold. Try again to go on "
        "from where it stopped." },

    [NGX_ATP_FAILURE_QUEUE_TIMEOUT] = { "queue_timeout", 1,
        "The service was too busy to start on this in time. Try again in a "
        "few minutes." },

    [NGX_ATP_FAILURE_CRASHED] = { "turn_crashed", 1,
        "The service was interrupted several times while working on this. "
        "Try again, and tell your administrator if it keeps happening." },

    [NGX_ATP_FAILURE_UNCLAIMED] = { "configuration_changed", 1,
        "The service's settings changed while it was working on this. Try "
        "again." },

    [NGX_ATP_FAILURE_INTERNAL] = { "internal_error", 1,
        "Something went wrong in the service. Try again, and tell your "
        "administrator if it keeps happening." }
};


const char *
ngx_atp_failure_code(ngx_atp_failure_e failure)
{
    return ngx_atp_wordings[failure].code;
}


ngx_flag_t
ngx_atp_failure_retryable(ngx_atp_failure_e failure)
{
    return ngx_atp_wordings[failure].retryable;
}


void
ngx_atp_failure_write(ngx_atp_buf_t *out, ngx_atp_failure_e failure,
    const ngx_str_t *question, int64_t now)
{
    u_char                    date[sizeof(" 2000-01-01 (UTC).")];
    ngx_tm_t                  tm;
    const ngx_atp_wording_t  *wording;

    wording = &ngx_atp_wordings[failure];

    ngx_atp_json_write(out, "{'code':'%s','retryable':%b,'message':'%s",
                       wording->code, wording->retryable, wording->message);

    if (question && wording->retryable) {
        ngx_atp_failure_quote(out, question);
    }

    if (failure == NGX_ATP_FAILURE_BUDGET_SPENT) {
        ngx_gmtime(ngx_atp_time_month(now, 1) / 1000, &tm);

        ngx_atp_buf_append(out, date,
                           ngx_snprintf(date, sizeof(date),
                                        " %4d-%02d-%02d (UTC).", tm.ngx_tm_year,
                                        tm.ngx_tm_mon, tm.ngx_tm_mday)
                           - date);
    }

    ngx_atp_json_write(out, "'}");
}


static void
ngx_atp_failure_quote(ngx_atp_buf_t *out, const ngx_str_t *question)
{
    ngx_str_t  start;

    start.data = question->data;
    start.len = ngx_atp_text_fit(question, NGX_ATP_QUOTE_SIZE);

    ngx_atp_json_write(out, " You asked: \\'%E%s\\'", &start,
                       start.len < question->len ? "..." : "");
}
