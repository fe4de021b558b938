
#include "turn/agent/ngx_atp_query_log.h"
#include "net/credentials/ngx_atp_credentials.h"
#include "tool/ngx_atp_redact.h"


void
ngx_atp_query_log(ngx_atp_query_t *query, ngx_atp_retry_e next,
    ngx_msec_t pause)
{
    u_char           plan[256], *end;
    ngx_str_t        detail;
    ngx_uint_t       level;
    ngx_atp_http_t  *http;

    http = &query->attempt->http;

    detail = ngx_atp_query_detail(query);

    /* the transfer failed, and the provider has refused nothing */

    if (http->result > NGX_ATP_HTTP_STOPPED && http->status < 300) {
        detail = http->error;
    }

    switch (next) {

    case NGX_ATP_RETRY_AGAIN:
        end = ngx_snprintf(plan, sizeof(plan), "asking again in %M ms", pause);
        break;

    case NGX_ATP_RETRY_FALLBACK:
        end = ngx_snprintf(plan, sizeof(plan), "falling back to \"%V\"",
                           &query->model->fallback->name);
        break;

    default:
        end = ngx_snprintf(plan, sizeof(plan), "not asking again");
    }

    level = NGX_LOG_ERR;

    if (next == NGX_ATP_RETRY_AGAIN || query->trial) {
        level = NGX_LOG_WARN;
    }

    ngx_log_error(level, http->log, 0,
                  "atp: request %ui to model \"%V\" at \"%V\" failed with %s "
                  "(status %ui: %V); %*s", query->requests, &query->model->name,
                  &http->peer, ngx_atp_failure_code(query->failure),
                  http->status, &detail, (size_t) (end - plan), plan);
}


ngx_str_t
ngx_atp_query_detail(ngx_atp_query_t *query)
{
    ngx_str_t               detail;
    ngx_uint_t              i;
    ngx_atp_answer_t       *answer;
    ngx_atp_credentials_t  *credentials;

    answer = &query->attempt->answer;
    detail = answer->detail;
    credentials = query->model->endpoint.credentials;

    for (i = 0; credentials && i < NGX_ATP_RECENT_TOKENS; i++) {
        if (ngx_atp_redact_parts(answer->pool, &credentials->recent[i], &detail)
            != NGX_OK)
        {
            ngx_str_set(&detail, "out of memory");
            break;
        }
    }

    return detail;
}
