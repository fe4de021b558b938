
#include "ngx_atp_provider.h"


#define check_heard(heard, thought, said)                                     \
    h = heard;                                                                \
    check_str(&h->reasoning.str, thought);                                    \
    check_str(&h->text.str, said)

#define chat(events)  hear(CHAT, events FINISH("stop") DONE)


TEST(a_leading_block_is_reasoning_wherever_the_deltas_split_it)
{
    size_t       at;
    heard_t     *h;
    ngx_str_t   *events, head, tail;
    const char  *text = " <think> A <b>greeting.</thin</think>  Hello <think>";

    for (at = 0; at < strlen(text); at++) {
        head = (ngx_str_t) { at, (u_char *) text };
        tail = (ngx_str_t) { strlen(text) - at, (u_char *) text + at };

        events = ngx_atp_json_format(pool, SAY("%V") SAY("%V") DONE, &head,
                                     &tail);

        ngx_atp_text_copy(pool, events, events);

        check_heard(hear(CHAT, (char *) events->data), "A <b>greeting.</thin",
                    "Hello <think>");
    }
}


TEST(other_models_have_other_tags)
{
    heard_t  *h;

    check_heard(chat(SAY("<Thought>a</thought>b")), "a", "b");
    check_heard(chat(SAY("[THINK]a</think>[/THINK]b")), "a</think>", "b");
    check_heard(chat(SAY("\u25c1") SAY("think\u25b7a\u25c1") SAY("\u25c1/think")
                     SAY("\u25b7b")), "a\u25c1", "b");
    check_heard(chat(SAY("<think>\\n\\n</think>\\n") SAY("<think>a</think>b")),
                "a", "b");
}


TEST(every_protocol_can_carry_them)
{
    heard_t  *h;

    check_heard(hear(ANTHROPIC, TEXT(0, "<thinking>a</thinking>b")
                     STOP("end_turn")), "a", "b");

    check_heard(hear(RESPONSES, PIECE("output_text", 0, "<think>a</think>")
                     ITEM("done", 0, "{'type':'message','content':[{'text':"
                          "'<think>a</think>'}]}")
                     PIECE("output_text", 1, "b") COMPLETED), "a", "b");

    check_heard(hear(CHAT, "{'choices':[{'message':{'content':"
                     "'<think>a</think>{}'}}]}"), "a", "{}");
}


TEST(text_that_only_looks_like_a_tag_is_text)
{
    heard_t  *h;

    check_heard(chat(SAY("<thi") SAY("s>")), "", "<this>");
    check_heard(chat(SAY("\\n") SAY("[") SAY("1]")), "", "\n[1]");
    check_heard(chat(SAY("Use <think>a</think>")), "", "Use <think>a</think>");

    check_heard(chat(SAY("<thin")), "", "<thin");
    check_outcome(h, WHOLE);
}


TEST(a_block_that_never_ends_is_no_answer)
{
    heard_t  *h;

    check_heard(chat(SAY("<think>a</th")), "a</th", "");
    check_outcome(h, EMPTY);

    check(hear(CHAT, SAY("<think>a") FINISH("length"))->answer.cut);
}


TEST(long_reasoning_takes_no_block_for_each_delta)
{
    heard_t     h;
    ngx_uint_t  n;

    ngx_atp_provider_begin(&h, pool, CHAT, 200);
    ngx_atp_provider_feed(&h, SAY("<think>"));

    for (n = 0; n < 2000; n++) {
        ngx_atp_provider_feed(&h, SAY("a"));
    }

    ngx_atp_provider_feed(&h, SAY("</think>b") DONE);

    check_int(ngx_atp_answer_finish(&h.answer), NGX_OK);
    check_int(h.reasoning.str.len, 2000);
    check_str(&h.text.str, "b");
}
