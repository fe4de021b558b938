
#include "ngx_atp_provider.h"
#include "model/ngx_atp_reader.h"


#define THINK(text)  DELTA("{'reasoning_content':'" text "'}")

#define PADDED(n, pad, text)                                                  \
    RESPONSE("output_text.delta", "'sequence_number':" #n ",'output_index':0,"\
             "'delta':'" text "','obfuscation':'" pad "'")

#define SPACED(text, spaces)                                                  \
    EVENT("{'type':'content_block_delta','index':0,"                          \
          "'delta':{'type':'text_delta','text':'" text "'}" spaces "}")

#define BOTH(thought, said)                                                   \
    DELTA("{'reasoning_content':'" thought "','content':'" said "'}")


/* whether the last of the events was read without a parse */

static ngx_flag_t
matched(ngx_pool_t *pool, const char *protocol, const char *events)
{
    heard_t            heard;
    ngx_atp_repeat_t  *repeat;

    ngx_atp_provider_begin(&heard, pool, protocol, 200);
    ngx_atp_provider_feed(&heard, events);

    repeat = &heard.answer.reader->repeat;

    return repeat->pattern.text.str.len && repeat->in_vain == 0;
}


TEST(the_usual_deltas_of_every_protocol_need_no_parse)
{
    check(!matched(pool, CHAT, SAY("a")));

    check(matched(pool, CHAT, SAY("a") SAY("b") SAY("c")));
    check(matched(pool, CHAT, THINK("a") THINK("b") THINK("c")));
    check(matched(pool, RESPONSES,
                  PADDED(8, "x", "a") PADDED(9, "", "b") PADDED(10, "y", "c")));
    check(matched(pool, ANTHROPIC,
                  TEXT(0, "a") SPACED("b", "  ") SPACED("c", "")));
}


TEST(escapes_and_halves_of_characters_are_read_as_ever)
{
    heard_t  *h;

    h = hear(CHAT, SAY("a") SAY("b") SAY("\\n\\'") SAY("\\ud83d") SAY("")
             SAY("c") SAY("\\ud83d") SAY("\\ude80") SAY("\xff") SAY("\u00e9")
             DONE);

    check_str(&h->text.str, "ab\n\"\ufffdc\U0001f680\ufffd\u00e9");

    check_outcome(hear(CHAT, SAY("a") SAY("b") SAY("\\q") DONE), BROKEN);
    check_outcome(hear(CHAT, SAY("a") SAY("b") SAY("\t") DONE), BROKEN);
}


TEST(an_event_that_does_more_is_parsed_each_time)
{
    heard_t  *h;

    h = hear(CHAT, BOTH("t", "a") BOTH("t", "b") BOTH("t", "c") BOTH("t", "d")
             DONE);

    check_str(&h->reasoning.str, "tttt");
    check_str(&h->text.str, "abcd");
}


TEST(repeated_reasoning_is_kept_for_the_next_request)
{
    heard_t  *h;

    h = hear(CHAT, THINK("a") THINK("b") THINK("c") THINK("d")
             FRAGMENT("{'index':0,'function':{'name':'f'}}") DONE);

    check_str(&h->reasoning.str, "abcd");
    check(memmem(h->answer.echo.data, h->answer.echo.len, "\"abcd\"", 6));
}
