
/*
 * Links: turn/repair/ngx_atp_markup.c
 */


#include "ngx_atp_test.h"
#include "turn/repair/ngx_atp_markup.h"


/* on a copy of the exact size, so that the sanitiser sees any read past it */

static ngx_flag_t
calls_note(const char *source, size_t len)
{
    ngx_str_t   text, head, thought, rest;
    ngx_flag_t  calls;

    static ngx_str_t  name = ngx_string("note");

    text.len = len;
    text.data = malloc(len + !len);
    ngx_memcpy(text.data, source, len);

    head = ngx_atp_markup_find(&text);
    calls = ngx_atp_markup_names(&head, &name);

    (void) ngx_atp_markup_part(&text, &thought, &rest);

    free(text.data);

    return calls;
}


static const char  *calls[] = {
    "<function=note>x</function>",
    " <tool_call>{\"name\":\"note\"}</tool_call> ",
    "[TOOL_CALLS][{\"name\":\"note\"}]",
    "<|python_tag|>note(text=\"x\")",
    "<\xef\xbd\x9ctool\xe2\x96\x81" "call\xef\xbd\x9c>note{}",
    "<|channel|>commentary to=functions.note <|message|>{}",
    "{\"name\":\"note\",\"arguments\":{}}",
    "[note(text=\"x\")]",
    "```json\n{\"name\":\"note\",\"arguments\":{}}\n```",
    "Hm.\n</think>\n<function=note>x",
    NULL
};


TEST(each_notation_is_a_call_and_no_part_of_one_is_read_past_its_end)
{
    size_t        len, cut;
    const char  **call;

    for (call = calls; *call; call++) {
        len = ngx_strlen(*call);

        check(calls_note(*call, len));

        for (cut = 0; cut < len; cut++) {
            (void) calls_note(*call, cut);
            (void) calls_note(*call + cut, len - cut);
        }
    }
}


TEST(another_tool_a_quotation_and_a_link_are_no_call)
{
    const char  **text;

    static const char  *texts[] = {
        "", " ", ">", "<function=notebook>x</function>",
        "`<function=note>` (so)", "[tool_docs](note)", "<b>note</b>", NULL
    };

    for (text = texts; *text; text++) {
        check(!calls_note(*text, ngx_strlen(*text)));
    }
}
