
/*
 * Under each protocol, a response reads the same however it is split, gives
 * only valid text, and what it leaves in history makes a valid next request.
 */


#include "ngx_atp_fuzz.h"
#include "model/ngx_atp_model.h"


static ngx_str_t  protocols[] = {
    ngx_string("openai_chat"),
    ngx_string("openai_responses"),
    ngx_string("anthropic")
};


static ngx_int_t
on_reasoning(ngx_atp_answer_t *answer, ngx_str_t *delta)
{
    expect(delta->len > 0 && ngx_atp_text_valid(delta));

    return NGX_OK;
}


static ngx_int_t
on_text(ngx_atp_answer_t *answer, ngx_str_t *delta)
{
    ngx_atp_buf_add(answer->data, delta);

    return on_reasoning(answer, delta);
}


/* returns the assistant's message, with the outcome in it */

static ngx_str_t *
read_in_pieces(ngx_pool_t *pool, ngx_atp_dialect_t *dialect, ngx_uint_t status,
    ngx_str_t *input, size_t piece)
{
    size_t                 i;
    ngx_atp_buf_t          text, calls;
    ngx_atp_answer_t       answer;
    ngx_atp_model_call_t  *call;

    ngx_atp_buf_init(&text, pool, NGX_MAX_INT32_VALUE);
    ngx_atp_buf_init(&calls, pool, NGX_MAX_INT32_VALUE);

    answer = (ngx_atp_answer_t) {
        .pool = pool,
        .dialect = dialect,
        .lists_citations = 1,
        .on_text = on_text,
        .on_reasoning = on_reasoning,
        .data = &text
    };

    expect(ngx_atp_answer_begin(&answer, status, NULL) == NGX_OK);

    for (i = 0; i < input->len; i += piece) {
        ngx_atp_answer_feed(&answer, input->data + i,
                            ngx_min(piece, input->len - i));
    }

    expect(ngx_atp_answer_finish(&answer) == NGX_OK);
    expect(answer.cached_tokens <= answer.input_tokens);
    expect(ngx_atp_text_valid(&answer.detail));

    if (answer.outcome != NGX_ATP_ANSWER_WHOLE) {
        expect(answer.calls->nelts == 0 && answer.echo.len == 0);
        expect(answer.detail.len > 0 && answer.detail.len <= 400);
        expect(memchr(answer.detail.data, '\n', answer.detail.len) == NULL);
    }

    call = answer.calls->elts;

    for (i = 0; i < answer.calls->nelts; i++) {
        expect(ngx_atp_text_valid(&call[i].name));

        ngx_atp_json_write(&calls, "%,{'id':'%i','name':%Q,'arguments':{%M}}",
                           i, &call[i].name, call[i].arguments);
    }

    return ngx_atp_json_format(pool, "{'role':'assistant','outcome':%i,"
                               "'text':%Q,'calls':[%V],'echo':%V}",
                               (ngx_int_t) answer.outcome, &text.str,
                               &calls.str,
                               answer.echo.len
                               ? &answer.echo : &(ngx_str_t) ngx_string("0"));
}


/* the input serves as a tool's schema too, if it is JSON */

static void
ask_again(ngx_pool_t *pool, ngx_atp_dialect_t *dialect, ngx_str_t *stored,
    ngx_str_t *input)
{
    ngx_atp_json_t           *message;
    ngx_atp_prompt_t          prompt;
    ngx_atp_function_t        function, *functions;
    ngx_atp_model_request_t   request;

    message = ngx_atp_json_parse(pool, stored, NGX_ATP_JSON_STORED, NULL);
    expect(message != NULL);

    function = (ngx_atp_function_t) {
        .name = ngx_string("f"),
        .parameters = ngx_atp_json_parse(pool, input, 0, NULL)
    };

    functions = &function;

    prompt = (ngx_atp_prompt_t) {
        .messages = &message,
        .nmessages = 1,
        .functions = &functions,
        .nfunctions = 1
    };

    expect(ngx_atp_model_request(pool, dialect, &prompt, &request) == NGX_OK);
    expect(request.body->nelts == 1);
    expect(ngx_atp_json_parse(pool, request.body->elts, NGX_ATP_JSON_STORED,
                              NULL));
}


FUZZ
{
    size_t              i;
    ngx_str_t          *whole;
    ngx_atp_dialect_t   dialect = { .model = ngx_string("gemini-3") };

    for (i = 0; i < sizeof(protocols) / sizeof(protocols[0]); i++) {
        dialect.protocol = ngx_atp_model_protocol(&protocols[i]);

        whole = read_in_pieces(pool, &dialect, 200, input, input->len);

        expect(ngx_atp_text_equal(whole, read_in_pieces(pool, &dialect, 200,
                                                        input, 5)));
        ask_again(pool, &dialect, whole, input);
    }

    read_in_pieces(pool, &dialect, 400, input, input->len);
}
