
/*
 * The input is the body of a request to OpenAI's API.  A refusal names a
 * parameter, and what is taken is a history in which each call has its result.
 *
 * Links: api/openai/ngx_atp_openai_request.c
 * Links: api/openai/ngx_atp_response_request.c
 * Links: api/transcript/ngx_atp_transcript.c
 */


#include "ngx_atp_fuzz.h"
#include "api/openai/ngx_atp_response_request.h"


static void
expect_history(ngx_atp_transcript_t *transcript)
{
    ngx_atp_json_t  *history, *message, *call;

    history = ngx_atp_transcript_history(transcript,
                                         transcript->messages.nelts);
    expect(history != NULL);

    call = NULL;

    ngx_atp_json_each(message, history) {

        if (call) {
            expect(ngx_atp_json_text(call, "id")->len == 9);
            expect(ngx_atp_text_equal(ngx_atp_json_text(call, "id"),
                                      ngx_atp_json_text(message, "id")));
            call = call->next;

        } else {
            expect(ngx_atp_json_get(message, "id") == NULL);
            call = ngx_atp_json_first(ngx_atp_json_get(message, "calls"));
        }
    }

    expect(call == NULL);
}


static void
expect_verdict(ngx_int_t rc, ngx_atp_openai_request_t *request)
{
    if (rc == NGX_OK) {
        expect_history(request->transcript);

    } else {
        expect(rc == NGX_DECLINED);
        expect(request->param && request->transcript->flaw);
    }
}


FUZZ
{
    ngx_str_t                    id = *input;
    ngx_atp_id_t                 chat;
    ngx_atp_json_t              *body;
    ngx_atp_openai_request_t     request;
    ngx_atp_response_request_t   response;

    expect(ngx_atp_response_id_start(&id) >= 0 && id.len <= input->len);
    expect(ngx_atp_response_id_chat(&chat, "resp_", &id) != NGX_ERROR);

    body = ngx_atp_json_parse(pool, input, NGX_ATP_JSON_STRICT, NULL);

    if (!ngx_atp_json_is(body, NGX_ATP_JSON_OBJECT)) {
        return;
    }

    expect_verdict(ngx_atp_openai_read_completion(&request, pool, body),
                   &request);
    expect_verdict(ngx_atp_response_request_read(&response, pool, body),
                   &response.common);
}
