
#include <sanitizer/allocator_interface.h>

#include "ngx_atp_provider.h"


typedef struct {
    const char  *protocol;
    const char  *delta;       /* of text */
    const char  *stream;      /* with reasoning, text and one call */
} sample_t;


static sample_t  samples[] = {

    { CHAT, SAY("word "),
      DELTA("{'reasoning_details':[{'type':'reasoning.text','text':'hm',"
            "'signature':'S'}]}") SAY("Hi")
      FRAGMENT("{'id':'c','function':{'name':'f','arguments':'{}'}}") DONE },

    { RESPONSES, PIECE("output_text", 0, "word "),
      ITEM("done", 0, "{'type':'reasoning','summary':[{'text':'hm'}],"
           "'encrypted_content':'S'}") PIECE("output_text", 1, "Hi")
      ITEM("done", 2, "{'type':'function_call','id':'fc','name':'f',"
           "'arguments':'{}'}") COMPLETED },

    { ANTHROPIC, MORE(0, "text", "text", "word "),
      BLOCK(0, "{'type':'thinking','thinking':'hm','signature':'S'}")
      BLOCK(1, "{'type':'server_tool_use','input':{'q':1}}") TEXT(2, "Hi")
      BLOCK(3, "{'type':'tool_use','name':'f','input':{}}") STOP("tool_use") }
};


static ngx_int_t
enough(ngx_atp_answer_t *answer, ngx_str_t *delta)
{
    return NGX_DONE;
}


/* feeds the same bytes until the reader has had enough */

static ngx_uint_t
flood(heard_t *heard, const char *before, size_t filler, const char *after)
{
    char        *bytes;
    ngx_uint_t   n;

    bytes = ngx_pcalloc(heard->answer.pool, filler + 256);

    ngx_memset(stpcpy(bytes, before), 'x', filler);
    strcat(bytes, after);

    for (n = 0; ngx_atp_provider_feed(heard, bytes) == NGX_OK; n++) {
        /* void */
    }

    check_int(heard->fed, NGX_ABORT);
    check_int(ngx_atp_answer_finish(&heard->answer), NGX_OK);

    return n;
}


static ngx_int_t
read_answer(ngx_pool_t *pool, void *data)
{
    heard_t    h;
    sample_t  *sample = data;

    if (ngx_atp_provider_begin(&h, pool, sample->protocol, 200) != NGX_OK) {
        return NGX_ERROR;
    }

    ngx_atp_provider_feed(&h, sample->stream);

    if (ngx_atp_answer_finish(&h.answer) != NGX_OK) {
        return NGX_ERROR;
    }

    if (sample->delta == NULL) {
        check_outcome(&h, OVERFLOW);
        check_has(&h.answer.detail, "too long");
        return NGX_OK;
    }

    check_outcome(&h, WHOLE);
    check_str(&h.text.str, "Hi");
    check_str(&h.reasoning.str, "hm");
    check_has(&h.answer.echo, "\"S\"");

    check(h.answer.calls->nelts == 1
          && ((ngx_atp_model_call_t *) h.answer.calls->elts)->arguments);

    return NGX_OK;
}


typedef struct {
    ngx_atp_dialect_t  dialect;
    ngx_atp_prompt_t   prompt;
    size_t             size;
} job_t;


static ngx_int_t
write_request(ngx_pool_t *pool, void *data)
{
    job_t                    *job = data;
    size_t                    size;
    ngx_int_t                 rc;
    ngx_uint_t                i;
    ngx_atp_model_request_t   request;

    rc = ngx_atp_model_request(pool, &job->dialect, &job->prompt, &request);
    if (rc != NGX_OK) {
        return rc;
    }

    for (size = 0, i = 0; i < request.body->nelts; i++) {
        size += ((ngx_str_t *) request.body->elts)[i].len;
    }

    check_int(size, job->size);

    return NGX_OK;
}


TEST(a_long_answer_takes_no_more_memory_than_a_short_one)
{
    size_t   i, n, before;
    heard_t  h;

    for (i = 0; i < count(samples); i++) {
        ngx_atp_provider_begin(&h, pool, samples[i].protocol, 200);
        h.answer.on_text = NULL;

        /* the first opens the text, and the second leaves its pattern */

        ngx_atp_provider_feed(&h, samples[i].delta);
        ngx_atp_provider_feed(&h, samples[i].delta);
        before = __sanitizer_get_current_allocated_bytes();

        for (n = 0; n < 1000; n++) {
            ngx_atp_provider_feed(&h, samples[i].delta);
        }

        check_int(__sanitizer_get_current_allocated_bytes(), before);
        check_int(h.answer.output_bytes, 1002 * 5);
    }
}


TEST(a_caller_that_has_enough_text_cuts_the_answer)
{
    size_t   i;
    heard_t  h;

    for (i = 0; i < count(samples); i++) {
        ngx_atp_provider_begin(&h, pool, samples[i].protocol, 200);
        h.answer.on_text = enough;

        check_int(ngx_atp_provider_feed(&h, samples[i].stream), NGX_ABORT);
        check_int(ngx_atp_answer_finish(&h.answer), NGX_OK);
        check_outcome(&h, WHOLE);
        check(h.answer.cut);
        check_int(h.answer.calls->nelts, 0);
    }
}


TEST(endless_calls_arguments_and_blocks_are_cut)
{
    heard_t  h;

    ngx_atp_provider_begin(&h, pool, ANTHROPIC, 200);
    flood(&h, BLOCK(0, "{'type':'tool_use','name':'f'}"), 0, "");

    check(h.answer.cut);
    check_int(h.answer.calls->nelts, NGX_ATP_MODEL_MAX_CALLS);

    ngx_atp_provider_begin(&h, pool, ANTHROPIC, 200);

    check_int(flood(&h, TEXT(0, "a"), 0, ""), 1024);
    check(h.answer.cut);

    ngx_atp_provider_begin(&h, pool, CHAT, 200);

    check_int(flood(&h, "data: {'choices':[{'delta':{'tool_calls':[{'function':"
                    "{'name':'f','arguments':'", 1 << 20, "'}}]}}]}\n\n"), 4);
    check(h.answer.cut);
    check(((ngx_atp_model_call_t *) h.answer.calls->elts)->arguments == NULL);
}


TEST(an_endless_event_or_body_breaks_the_answer)
{
    heard_t  h;

    ngx_atp_provider_begin(&h, pool, CHAT, 200);

    check(flood(&h, "data: ", 1 << 20, "") <= 8);
    check_outcome(&h, BROKEN);

    ngx_atp_provider_begin(&h, pool, CHAT, 200);

    check(flood(&h, "{'", 1 << 20, "") <= 8);
    check_outcome(&h, BROKEN);
}


TEST(a_transfer_that_never_got_a_response_is_broken)
{
    ngx_atp_answer_t  answer = { .pool = pool };

    check_int(ngx_atp_answer_finish(&answer), NGX_OK);
    check_int(answer.outcome, NGX_ATP_ANSWER_BROKEN);
}


TEST(lack_of_memory_never_passes_for_a_shorter_answer)
{
    size_t  i;

    for (i = 0; i < count(samples); i++) {
        ngx_atp_test_starve(read_answer, &samples[i]);
    }

    ngx_atp_test_starve(read_answer, &(sample_t) {
        CHAT, NULL, "{'error':{'message':'prompt is too long'}}"
    });
}


TEST(lack_of_memory_never_passes_for_a_shorter_request)
{
    job_t            job;
    size_t           i;
    const char      *protocol;
    ngx_atp_json_t  *spec;

    for (i = 0; i < 2 * count(samples); i++) {
        protocol = samples[i / 2].protocol;

        if (i % 2) {
            spec = ngx_atp_provider_follow(pool,
                       hear(protocol, samples[i / 2].stream),
                       json("{'system':'s','body':{'a':1},"
                            "'functions':[{'name':'f'}]}"));

        } else {
            spec = json("{'media':[{'id':'i','content':'SU1H'}],'messages':["
                        "{'role':'assistant','calls':[{'id':'c'},{'id':'d'}]},"
                        "{'role':'tool','id':'c','files':[{'id':'x'},"
                        "{'id':'i','media_type':'image/png'}]}]}");
        }

        ngx_atp_provider_prompt(pool, protocol, spec, &job.dialect,
                                &job.prompt);
        job.size = ngx_atp_provider_ask(pool, protocol, spec)->len;

        ngx_atp_test_starve(write_request, &job);
    }
}
