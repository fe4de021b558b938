
/*
 * Links: turn/agent/ngx_atp_retry.c turn/ngx_atp_failure.c
 */


#include "ngx_atp_test.h"
#include "turn/agent/ngx_atp_retry.h"


static ngx_msec_t            delays[] = { 1000, 4000 };
static ngx_array_t           delay_list = { .elts = delays, .nelts = 2 };
static ngx_atp_model_conf_t  spare;

static ngx_atp_model_conf_t  model = {
    .retry_tries = 4, .retry_delays = &delay_list, .fallback = &spare
};


TEST(a_pause_stays_within_a_quarter_of_its_delay_and_the_last_delay_repeats)
{
    ngx_msec_t         pause, least, most;
    ngx_uint_t         random;
    ngx_atp_setback_t  setback = { .failure = NGX_ATP_FAILURE_UNAVAILABLE };

    for (setback.requests = 1; setback.requests < 4; setback.requests++) {
        least = NGX_MAX_INT32_VALUE;
        most = 0;

        for (random = 0; random < 5000; random++) {
            ngx_atp_retry_decide(&model, &setback, random, &pause);

            least = ngx_min(least, pause);
            most = ngx_max(most, pause);
        }

        check_int(least, setback.requests == 1 ? 750 : 3000);
        check_int(most, setback.requests == 1 ? 1250 : 5000);
    }
}


TEST(a_hint_of_a_minute_is_waited_for_and_a_longer_one_is_not)
{
    ngx_msec_t         pause;
    ngx_atp_setback_t  setback = {
        .failure = NGX_ATP_FAILURE_RATE_LIMITED, .requests = 1,
        .wait_hint = 60000, .may_fall_back = 1
    };

    check_int(ngx_atp_retry_decide(&model, &setback, 0, &pause),
              NGX_ATP_RETRY_AGAIN);
    check_int(pause, 60000);

    ngx_atp_retry_decide(&model, &setback, 15000, &pause);
    check_int(pause, 75000);

    setback.wait_hint++;

    check_int(ngx_atp_retry_decide(&model, &setback, 0, &pause),
              NGX_ATP_RETRY_FALLBACK);
}


TEST(no_failure_is_retried_past_the_tries_or_after_a_providers_own_tool)
{
    ngx_msec_t         pause;
    ngx_atp_setback_t  setback = { .mended = 1, .may_fall_back = 1 };

    for (setback.failure = NGX_ATP_FAILURE_UNREACHABLE;
         setback.failure <= NGX_ATP_FAILURE_REJECTED;
         setback.failure++)
    {
        setback.requests = 4;
        setback.provider_acted = 0;

        check(ngx_atp_retry_decide(&model, &setback, 0, &pause)
              != NGX_ATP_RETRY_AGAIN);

        setback.requests = 1;
        setback.provider_acted = 1;

        check_int(ngx_atp_retry_decide(&model, &setback, 0, &pause),
                  NGX_ATP_RETRY_GIVE_UP);
    }
}


TEST(what_the_provider_said_counts_for_more_than_how_the_transfer_ended)
{
    check_int(ngx_atp_retry_classify(NGX_ATP_HTTP_BROKEN, NGX_ATP_ANSWER_WHOLE),
              NGX_ATP_FAILURE_NONE);
    check_int(ngx_atp_retry_classify(NGX_ATP_HTTP_SILENT,
                                     NGX_ATP_ANSWER_QUOTA_SPENT),
              NGX_ATP_FAILURE_QUOTA_SPENT);
    check_int(ngx_atp_retry_classify(NGX_ATP_HTTP_COMPLETE,
                                     NGX_ATP_ANSWER_BROKEN),
              NGX_ATP_FAILURE_INTERRUPTED);
}


TEST(every_failure_has_a_code_and_whole_sentences_whatever_the_question)
{
    ngx_str_t          *message;
    ngx_atp_buf_t       out;
    ngx_atp_json_t     *written;
    ngx_atp_failure_e   failure;

    for (failure = NGX_ATP_FAILURE_UNREACHABLE;
         failure <= NGX_ATP_FAILURE_INTERNAL;
         failure++)
    {
        ngx_atp_buf_init(&out, pool, 4096);
        ngx_atp_failure_write(&out, failure, S("\"100%s\"\n\0"), 1797292800000);

        written = ngx_atp_json_parse(pool, &out.str, NGX_ATP_JSON_STRICT, NULL);
        message = ngx_atp_json_text(written, "message");

        check_str(ngx_atp_json_text(written, "code"),
                  ngx_atp_failure_code(failure));
        check(message->len && ngx_strchr(".\"",
                                         message->data[message->len - 1]));

        if (failure == NGX_ATP_FAILURE_BUDGET_SPENT) {
            check_has(message, "2027-01-01");
        }
    }
}
