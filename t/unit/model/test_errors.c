
#include "ngx_atp_provider.h"


#define MESSAGE(text)  "{'error':{'message':'" text "','code':null}}"
#define CODE(code)     "{'error':{'message':'no','code':'" code "'}}"

#define GOOGLE(details)                                                       \
    "[{'error':{'code':429,'status':'RESOURCE_EXHAUSTED','message':"          \
    "'You exceeded your current quota','details':[" details "]}}]"

#define refusal(status, body)  hear_from(CHAT, "m", status, body)

#define check_error(status, body, outcome)                                    \
    check_outcome(refusal(status, body), outcome)


TEST(the_status_decides_where_the_body_says_nothing)
{
    check_error(301, "", NOT_FOUND);
    check_error(400, "", REJECTED);
    check_error(401, "", UNAUTHORIZED);
    check_error(402, "", QUOTA_SPENT);
    check_error(403, "", UNAUTHORIZED);
    check_error(404, "", NOT_FOUND);
    check_error(408, "", UNAVAILABLE);
    check_error(409, "", UNAVAILABLE);
    check_error(413, "<h1>413 Request Entity Too Large</h1>", REJECTED);
    check_error(422, "[]", REJECTED);
    check_error(429, "null", RATE_LIMITED);
    check_error(502, "<html>Bad Gateway</html>", UNAVAILABLE);
    check_error(529, SAY("a") DONE, UNAVAILABLE);
}


TEST(a_spent_quota_is_told_from_a_rate_limit)
{
    check_error(429, CODE("rate_limit_exceeded"), RATE_LIMITED);
    check_error(429, CODE("slow_down"), RATE_LIMITED);
    check_error(429, "{'error':{'type':'insufficient_quota'}}", QUOTA_SPENT);
    check_error(429, CODE("credit_balance_exhausted"), QUOTA_SPENT);
    check_error(429, CODE("organization_spend_limit_exceeded"), QUOTA_SPENT);
    check_error(429, CODE("project_spend_limit_exceeded"), QUOTA_SPENT);
    check_error(429, CODE("organization_usage_limit_exceeded"), QUOTA_SPENT);
    check_error(400, MESSAGE("Your credit balance is too low"), QUOTA_SPENT);

    check_error(429, "{'type':'error','error':{'type':'rate_limit_error',"
                "'details':{'error_code':'enforced_spend_limit_reached'}}}",
                QUOTA_SPENT);

    check_error(429, GOOGLE("{'violations':[{'quotaId':'RequestsPerMinute'}]}"),
                RATE_LIMITED);
    check_error(429, GOOGLE("{'violations':[{'quotaId':'RequestsPerDay'}]}"),
                QUOTA_SPENT);
}


TEST(each_provider_words_an_overflow_in_its_own_way)
{
    check_error(400, CODE("context_length_exceeded"), OVERFLOW);
    check_error(400, MESSAGE("Prompt is too long: 9 > 8"), OVERFLOW);
    check_error(400, "[" MESSAGE("The input token count (9) exceeds the "
                                 "maximum number of tokens") "]", OVERFLOW);
    check_error(400, "{'error':{'type':'exceed_context_size_error'}}",
                OVERFLOW);
    check_error(400, "{'object':'error','message':'The maximum context "
                "length is 8','code':400}", OVERFLOW);
    check_error(400, "{'message':'Input is too long for the model'}", OVERFLOW);
    check_error(400, "{'error':'The maximum prompt length is 8'}", OVERFLOW);
    check_error(400, "Please reduce the length of the messages", OVERFLOW);

    check_error(400, "{'error':{'message':'Provider returned error',"
                "'metadata':{'raw':'prompt is too long'}}}", OVERFLOW);

    check_error(429, MESSAGE("Reduce the length or wait"), RATE_LIMITED);
}


TEST(an_overflow_is_known_in_the_words_of_sglang_alibaba_ollama_and_perplexity)
{
    check_error(400, MESSAGE("The input (4100 tokens) is longer than the "
                             "model\\u0027s context length"), OVERFLOW);
    check_error(400, MESSAGE("Range of input length should be [1, 4000]"),
                OVERFLOW);
    check_error(400, MESSAGE("prompt too long; exceeded max context length"),
                OVERFLOW);
    check_error(400, CODE("too_many_prompt_tokens"), OVERFLOW);
    check_error(422, MESSAGE("That will not fit the context window"), OVERFLOW);

    check_error(400, MESSAGE("max_tokens is too large: 99999"), REJECTED);
    check_error(500, MESSAGE("context deadline exceeded"), UNAVAILABLE);
}


TEST(a_request_larger_than_a_minute_of_tokens_is_too_long_and_no_rate_limit)
{
#define TPM  "{'error':{'code':'rate_limit_exceeded','message':'Request too " \
             "large for m on tokens per minute (TPM): Limit 6, Requested 9'}}"

    check_error(413, TPM, OVERFLOW);
    check_error(429, TPM, OVERFLOW);
    check_error(200, EVENT(TPM), OVERFLOW);
    check_error(429, MESSAGE("Too big for your tier: 9000 tokens"), OVERFLOW);

    check_error(429, MESSAGE("Rate limit reached on tokens per minute: "
                             "Limit 6, Used 5, Requested 2"), RATE_LIMITED);
}


TEST(a_bad_sample_that_groq_reports_as_a_bad_request_is_a_broken_answer)
{
#define SAMPLE(code)                                                          \
    "{'error':{'type':'invalid_request_error','code':'" code "',"            \
    "'message':'missing properties: image_url, signature'}}"

    check_error(400, SAMPLE("tool_use_failed"), BROKEN);
    check_error(200, SAY("a") EVENT(SAMPLE("tool_use_failed")), BROKEN);
    check_error(400, SAMPLE("output_parse_failed"), BROKEN);
}


TEST(a_code_that_names_a_policy_is_a_refusal_of_content)
{
#define check_failed(code, outcome)                                           \
    check_outcome(hear(RESPONSES, RESPONSE("failed", "'response':"            \
                                           CODE(code))), outcome)

    check_failed("bio_policy", CONTENT_REFUSED);
    check_failed("cyber_policy", CONTENT_REFUSED);
    check_failed("misalignment_policy_violation", CONTENT_REFUSED);
    check_failed("data_residency_mismatch", CONTENT_REFUSED);
    check_failed("image_content_policy_violation", CONTENT_REFUSED);
    check_failed("policy_of_next_year", CONTENT_REFUSED);
    check_error(400, CODE("data_inspection_failed"), CONTENT_REFUSED);

    check_failed("server_error", UNAVAILABLE);
    check_failed("image_too_small", MEDIA_REFUSED);
    check_error(400, "{'error':{'param':'safety_identifier'}}", REJECTED);
    check_error(404, MESSAGE("No endpoint fits your data policy"), NOT_FOUND);
}


TEST(a_bad_key_or_model_name_is_known_behind_a_400)
{
    heard_t  *h;

    h = refusal(400, "{'code':'invalid-argument','error':'Incorrect API key "
                "provided: xai-123'}");

    check_outcome(h, UNAUTHORIZED);
    check_lacks(&h->answer.detail, "xai-123");

    check_error(400, MESSAGE("Your API key has expired"), UNAUTHORIZED);
    check_error(400, "{'error':{'type':'authentication_error'}}", UNAUTHORIZED);
    check_error(400, CODE("model_not_found"), NOT_FOUND);
    check_error(400, MESSAGE("x/y is not a valid model ID"), NOT_FOUND);

    check_error(400, "{'error':{'type':'invalid_request_error','message':"
                "'Invalid schema: api_key is missing'}}", REJECTED);
}


TEST(a_reason_is_read_whatever_its_case_and_whatever_follows_a_colon)
{
#define ends(reason)  hear(CHAT, SAY("Half a") FINISH(reason) DONE)

    check(ends("content_filter: PROHIBITED_CONTENT")->answer.filtered);
    check(ends("SAFETY")->answer.filtered);
    check(ends("MAX_TOKENS")->answer.cut);
    check_outcome(ends("STOP"), WHOLE);
    check_outcome(ends("eos_token"), WHOLE);

    check_outcome(hear(CHAT, SAY("a") FINISH("null")), BROKEN);
    check_str(&hear(CHAT, SAY("a") FINISH("null") SAY("b") DONE)->text.str,
              "ab");
}


TEST(an_unknown_reason_is_no_proof_of_success)
{
    heard_t  *h;

    check_outcome(ends("function_call_filter: MALFORMED_FUNCTION_CALL"),
                  BROKEN);

    h = ends("gpu_on_fire");

    check_outcome(h, BROKEN);
    check_has(&h->answer.detail, "gpu_on_fire");

    check_outcome(hear(ANTHROPIC, TEXT(0, "Half a") STOP("new_reason")),
                  BROKEN);
    check_outcome(hear(ANTHROPIC, TEXT(0, "Half a") STOP("server_timeout")),
                  UNAVAILABLE);
}


TEST(a_refused_echo_is_told_from_other_bad_requests)
{
    check_error(400, MESSAGE("messages.1.content.0: Invalid `signature` in "
                             "`thinking` block"), ECHO_REFUSED);
    check_error(400, CODE("invalid_encrypted_content"), ECHO_REFUSED);
    check_error(404, MESSAGE("Item with id \\u0027rs_1\\u0027 not found"),
                ECHO_REFUSED);
    check_error(400, "[" MESSAGE("Corrupted thought signature") "]",
                ECHO_REFUSED);

    check_error(400, MESSAGE("Encrypted content is not supported"), REJECTED);
    check_error(403, MESSAGE("The request signature is wrong"), UNAUTHORIZED);
}


TEST(tools_with_reasoning_on_chat_are_rejected_with_the_reason_in_the_log)
{
    heard_t  *h;

    h = refusal(400, "{'error':{'type':'invalid_request_error','code':null,"
                "'param':'reasoning_effort','message':'use responses'}}");

    check_outcome(h, REJECTED);
    check_str(&h->answer.detail, "status 400: invalid_request_error "
              "reasoning_effort use responses");
}


TEST(a_model_that_takes_no_image_or_pdf_says_so_with_any_status)
{
    check_error(400, MESSAGE("image_url is only supported by certain models"),
                MEDIA_REFUSED);
    check_error(400, MESSAGE("m is not a multimodal model"), MEDIA_REFUSED);
    check_error(400, MESSAGE("The PDF specified was not valid"), MEDIA_REFUSED);
    check_error(404, MESSAGE("No endpoints found that support image input"),
                MEDIA_REFUSED);
    check_error(500, MESSAGE("image input is not supported"), MEDIA_REFUSED);
    check_error(413, "{'error':{'type':'request_too_large'}}", MEDIA_REFUSED);
}


TEST(refused_content_is_not_taken_for_a_fault_or_a_bad_key)
{
    check_error(400, CODE("content_filter"), CONTENT_REFUSED);
    check_error(403, MESSAGE("Your input was flagged"), CONTENT_REFUSED);
    check_error(400, "[" MESSAGE("API key not valid") "]", UNAUTHORIZED);
}


TEST(an_error_inside_a_200_is_classed_by_what_it_says)
{
    check_error(200, EVENT(CODE("rate_limit_exceeded")), RATE_LIMITED);
    check_error(200, EVENT(CODE("insufficient_quota")), QUOTA_SPENT);
    check_error(200, EVENT(CODE("invalid_api_key")), UNAUTHORIZED);
    check_error(200, EVENT(CODE("invalid_value")), REJECTED);
    check_error(200, EVENT(CODE("never_seen")), UNAVAILABLE);
    check_error(200, EVENT("{'error':'out of memory'}"), UNAVAILABLE);
    check_error(200, EVENT("{'object':'error','code':400}"), REJECTED);
    check_error(200, EVENT(GOOGLE("")), RATE_LIMITED);

    check_error(200, CODE("context_length_exceeded"), OVERFLOW);
    check_error(200, GOOGLE(""), RATE_LIMITED);
}


TEST(a_200_that_is_no_answer_is_broken_and_names_its_type)
{
    heard_t  *h;

    h = refusal(200, "<html>Sign in</html>");

    check_outcome(h, BROKEN);
    check_has(&h->answer.detail, "text/html");

    check_error(200, "{'choices':[{'message':{'content':'cut", BROKEN);
    check_outcome(hear(RESPONSES, "{'status':'queued'}"), BROKEN);
    check_outcome(hear(ANTHROPIC, "{}"), BROKEN);
}


TEST(a_quoted_request_neither_classes_the_error_nor_reaches_the_log)
{
    heard_t  *h;

    h = refusal(422, "{'object':'error','message':{'detail':[{'msg':'Extra "
                "inputs','loc':['store'],'input':'my prompt is too long'}]}}");

    check_outcome(h, REJECTED);
    check_str(&h->answer.detail, "status 422: Extra inputs store");
}


TEST(a_quoted_key_does_not_reach_the_log)
{
    check_str(&refusal(401, "{'error':{'message':'Wrong key: sk-123',"
                       "'code':'invalid_api_key'}}")->answer.detail,
              "status 401: invalid_api_key");
    check_str(&refusal(403, "Bad key sk-123")->answer.detail, "status 403:");
}


TEST(the_detail_is_one_short_line_of_valid_text_however_long_the_body)
{
    heard_t     h;
    ngx_uint_t  n;

    check_str(&refusal(500, "a\r\nb\x1b[0m\xff\xc2\x85")->answer.detail,
              "status 500: a  b [0m\xef\xbf\xbd  ");

    ngx_atp_provider_begin(&h, pool, CHAT, 503);

    for (n = 0; ngx_atp_provider_feed(&h, "\xe2\x82\xac") == NGX_OK; n++) {
        /* void */
    }

    check_int(n, 65536 / 3);
    check_int(ngx_atp_answer_finish(&h.answer), NGX_OK);
    check_outcome(&h, UNAVAILABLE);
    check(h.answer.detail.len <= 400 && ngx_atp_text_valid(&h.answer.detail));
}


TEST(a_wait_may_be_stated_in_the_body)
{
#define wait_of(body)  refusal(429, body)->answer.wait_hint

    check_int(wait_of(GOOGLE("{},{'retryDelay':'12.5s'}")), 12500);
    check_int(wait_of(MESSAGE("Please try again in 350ms. Visit")), 350);
    check_int(wait_of(MESSAGE("Please try again in 1m30.5s")), 90500);
    check_int(wait_of(MESSAGE("Please retry after 20 seconds.")), 20000);
    check_int(wait_of(MESSAGE("Please try again in a while")), 0);
    check_int(wait_of(MESSAGE("try again in 5")), 0);
}


TEST(a_wait_in_the_headers_is_milliseconds_seconds_or_a_date)
{
#define hint(msec, after)  ngx_atp_model_wait_hint(msec, after, 784111770)

    check_int(hint(S("250.4"), S("9")), 250);
    check_int(hint(S("soon"), S("1.5")), 1500);
    check_int(hint(NULL, S("Sun, 06 Nov 1994 08:49:37 GMT")), 7000);
    check_int(hint(NULL, S("Sun, 06 Nov 1994 08:49:00 GMT")), 0);
    check_int(hint(NULL, S("99999999999999999999999")), 86400000);
    check_int(hint(S("-1"), S("-1")), 0);
    check_int(hint(S(""), NULL), 0);
}
