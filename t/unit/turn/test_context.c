
/*
 * Links: turn/context/ngx_atp_context.c
 */


#include "ngx_atp_test.h"
#include "turn/context/ngx_atp_context.h"


/* a letter for each message: summary, user, assistant or tool */

static ngx_array_t *
context_of(ngx_pool_t *pool, const char *roles, size_t size)
{
    ngx_str_t         text, *message;
    ngx_array_t      *context;
    ngx_atp_json_t  **slot;

    context = ngx_array_create(pool, 16, sizeof(void *));

    text.len = size;
    text.data = ngx_pnalloc(pool, size);
    ngx_memset(text.data, 'x', size);

    for ( /* void */ ; *roles; roles++) {
        message = ngx_atp_json_format(pool,
                                      "{'role':%q,'text':%Q,'summary':%b}",
                                      *roles == 'a' ? "assistant"
                                      : *roles == 't' ? "tool" : "user", &text,
                                      (ngx_flag_t) (*roles == 's'));

        slot = ngx_array_push(context);
        *slot = ngx_atp_json_parse(pool, message, 0, NULL);
    }

    return context;
}


TEST(no_window_parts_a_call_from_its_results_or_takes_the_latest_message)
{
    int64_t      window;
    ngx_uint_t   count;
    const char  *roles = "suattattttauatau";

    for (window = 1; window < 3000; window += 7) {
        count = ngx_atp_context_split(context_of(pool, roles, 90), window, 1);

        check(count >= 2 && count < ngx_strlen(roles) && roles[count] != 't');
    }
}


TEST(a_summary_is_not_made_of_a_summary_alone)
{
    check_int(ngx_atp_context_split(context_of(pool, "su", 9000), 100, 1), 0);
    check_int(ngx_atp_context_split(context_of(pool, "u", 9000), 100, 1), 0);
    check_int(ngx_atp_context_split(context_of(pool, "", 1), 100, 1), 0);
}


TEST(the_latest_step_goes_only_when_nothing_else_can)
{
    check_int(ngx_atp_context_split(context_of(pool, "satt", 900), 100, 0), 0);
    check_int(ngx_atp_context_split(context_of(pool, "satt", 900), 100, 1), 4);
}


TEST(a_transcript_is_cut_to_its_size_and_every_message_has_a_share)
{
    ngx_atp_buf_t  out;

    ngx_atp_buf_init(&out, pool, 1024 * 1024);
    ngx_atp_context_transcript(&out, context_of(pool, "uatu", 50000), 3, 3000);

    check(out.str.len > 2900 && out.str.len < 3100);
    check_has(&out.str, "[cut]\n\ntool: xxx");
}


TEST(a_tight_transcript_cuts_the_largest_and_spares_the_summary)
{
    ngx_array_t      *context;
    ngx_atp_buf_t     out;
    ngx_atp_json_t  **messages;

    context = context_of(pool, "suat", 2000);

    messages = context->elts;
    messages[1] = json("{'role':'user','text':'a short one'}");

    ngx_atp_buf_init(&out, pool, 1024 * 1024);
    ngx_atp_context_transcript(&out, context, 4, 3000);

    check(out.str.len > 3000 && out.str.len < 3030);
    check_has(&out.str, "xxx\n\nuser: a short one\n\nassistant: xxx");
    check_has(&out.str, "[cut]\n\ntool: xxx");

    ngx_atp_buf_reset(&out);
    ngx_atp_context_transcript(&out, context, 4, 1000);

    check(out.str.len < 1030);
    check_has(&out.str, "[cut]\n\nuser: a short one");
}


TEST(the_providers_count_stands_for_all_that_came_before_it)
{
    ngx_atp_json_t    *messages[3];
    ngx_atp_prompt_t   prompt = { .messages = messages, .nmessages = 3 };

    messages[0] = json("{'role':'user','text':'a long question'}");
    messages[1] = json("{'role':'assistant','text':'','tokens':5000}");
    messages[2] = json("{'role':'user','text':'123456789'}");

    check_int(ngx_atp_context_tokens(&prompt), 5007);
}
