
#include "turn/agent/ngx_atp_retry.h"


static ngx_msec_t ngx_atp_retry_pause(const ngx_atp_model_conf_t *model,
    ngx_uint_t requests, ngx_uint_t random);


static const ngx_atp_failure_e  ngx_atp_outcome_failures[] = {
    [NGX_ATP_ANSWER_WHOLE] = NGX_ATP_FAILURE_NONE,
    [NGX_ATP_ANSWER_BROKEN] = NGX_ATP_FAILURE_INTERRUPTED,
    [NGX_ATP_ANSWER_EMPTY] = NGX_ATP_FAILURE_EMPTY,
    [NGX_ATP_ANSWER_UNAVAILABLE] = NGX_ATP_FAILURE_UNAVAILABLE,
    [NGX_ATP_ANSWER_RATE_LIMITED] = NGX_ATP_FAILURE_RATE_LIMITED,
    [NGX_ATP_ANSWER_QUOTA_SPENT] = NGX_ATP_FAILURE_QUOTA_SPENT,
    [NGX_ATP_ANSWER_UNAUTHORIZED] = NGX_ATP_FAILURE_UNAUTHORIZED,
    [NGX_ATP_ANSWER_NOT_FOUND] = NGX_ATP_FAILURE_NOT_FOUND,
    [NGX_ATP_ANSWER_OVERFLOW] = NGX_ATP_FAILURE_OVERFLOW,
    [NGX_ATP_ANSWER_ECHO_REFUSED] = NGX_ATP_FAILURE_ECHO_REFUSED,
    [NGX_ATP_ANSWER_MEDIA_REFUSED] = NGX_ATP_FAILURE_MEDIA_REFUSED,
    [NGX_ATP_ANSWER_CONTENT_REFUSED] = NGX_ATP_FAILURE_CONTENT_REFUSED,
    [NGX_ATP_ANSWER_REJECTED] = NGX_ATP_FAILURE_REJECTED
};


ngx_atp_failure_e
ngx_atp_retry_classify(ngx_atp_http_result_e transfer, ngx_atp_answer_e outcome)
{
    /* what the provider did say counts for more than how the transfer ended */

    if (outcome != NGX_ATP_ANSWER_BROKEN) {
        return ngx_atp_outcome_failures[outcome];
    }

    switch (transfer) {

    case NGX_ATP_HTTP_UNREACHABLE:
    case NGX_ATP_HTTP_UNTRUSTED:
        return NGX_ATP_FAILURE_UNREACHABLE;

    case NGX_ATP_HTTP_SILENT:
        return NGX_ATP_FAILURE_SILENT;

    default:
        return NGX_ATP_FAILURE_INTERRUPTED;
    }
}


ngx_atp_retry_e
ngx_atp_retry_decide(const ngx_atp_model_conf_t *model,
    const ngx_atp_setback_t *setback, ngx_uint_t random, ngx_msec_t *pause)
{
    ngx_flag_t  tries_left;
    ngx_msec_t  hinted;

    *pause = 0;

    /* asking again, anywhere, would repeat what the provider's own tool did */

    if (setback->provider_acted) {
        return NGX_ATP_RETRY_GIVE_UP;
    }

    if (setback->finished) {
        return NGX_ATP_RETRY_GIVE_UP;
    }

    if (setback->model_down && setback->may_fall_back) {
        return NGX_ATP_RETRY_FALLBACK;
    }

    tries_left = setback->requests < (ngx_uint_t) model->retry_tries;

    if (setback->mended && tries_left) {
        return NGX_ATP_RETRY_AGAIN;
    }

    switch (setback->failure) {

    case NGX_ATP_FAILURE_UNREACHABLE:
    case NGX_ATP_FAILURE_SILENT:
    case NGX_ATP_FAILURE_INTERRUPTED:
    case NGX_ATP_FAILURE_EMPTY:
    case NGX_ATP_FAILURE_MALFORMED:
    case NGX_ATP_FAILURE_UNAVAILABLE:
    case NGX_ATP_FAILURE_RATE_LIMITED:

        if (tries_left && setback->wait_hint <= NGX_ATP_MAX_WAIT_HINT) {
            *pause = ngx_atp_retry_pause(model, setback->requests, random);

            /* many turns get the same hint, and must not return together */

            hinted = setback->wait_hint + random % (setback->wait_hint / 4 + 1);
            *pause = ngx_max(*pause, hinted);

            return NGX_ATP_RETRY_AGAIN;
        }

        break;

    case NGX_ATP_FAILURE_QUOTA_SPENT:
    case NGX_ATP_FAILURE_UNAUTHORIZED:
    case NGX_ATP_FAILURE_NOT_FOUND:
        break;

    default:
        return NGX_ATP_RETRY_GIVE_UP;
    }

    return setback->may_fall_back && model->fallback ? NGX_ATP_RETRY_FALLBACK
                                                     : NGX_ATP_RETRY_GIVE_UP;
}


ngx_atp_failure_e
ngx_atp_retry_verdict(ngx_atp_failure_e earlier, ngx_atp_failure_e latest)
{
    if (ngx_atp_failure_retryable(earlier)
        && (latest == NGX_ATP_FAILURE_QUOTA_SPENT
            || latest == NGX_ATP_FAILURE_UNAUTHORIZED
            || latest == NGX_ATP_FAILURE_NOT_FOUND))
    {
        return earlier;
    }

    return latest;
}


/* within a quarter of the delay either way, so that turns fall out of step */

static ngx_msec_t
ngx_atp_retry_pause(const ngx_atp_model_conf_t *model, ngx_uint_t requests,
    ngx_uint_t random)
{
    ngx_msec_t  *delays, delay;

    delays = model->retry_delays->elts;
    delay = delays[ngx_min(requests, model->retry_delays->nelts) - 1];

    return delay - delay / 4 + random % (delay / 2 + 1);
}
