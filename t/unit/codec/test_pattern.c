
#include "ngx_atp_test.h"
#include "codec/json/ngx_atp_pattern.h"


/* the open string of the second text, or "no"; ' stands for " in both */

static ngx_str_t *
opening(ngx_pool_t *pool, const char *learnt, const char *next)
{
    ngx_str_t          quoted, key = ngx_string("text");
    ngx_atp_pattern_t  pattern;

    ngx_atp_pattern_init(&pattern, pool);

    (void) ngx_atp_pattern_learn(&pattern, ngx_atp_json_format(pool, learnt),
                                 &key, "pad|n");

    if (ngx_atp_pattern_match(&pattern, ngx_atp_json_format(pool, next),
                              &quoted)
        != NGX_OK)
    {
        return ngx_atp_json_format(pool, "no");
    }

    quoted.data++;
    quoted.len -= 2;

    return ngx_atp_json_format(pool, "%V", &quoted);
}


#define check_opening(learnt, next, wanted)                                   \
    check_str(opening(pool, learnt, next), wanted)

#define check_not_learnt(text)  check_opening(text, text, "no")


TEST(only_the_one_string_may_differ)
{
    check_opening("{'a':[{'text':'x'}],'b':1}", "{'a':[{'text':'yz'}],'b':1}",
                  "yz");
    check_opening("{'text': 'x', 'b': 1}", "{'text': '\\\\', 'b': 1}", "\\\\");

    check_opening("{'text':'x','b':1}", "{'text':'x','b':2}", "no");
    check_opening("{'b':1,'text':'x'}", "{'b':2,'text':'x'}", "no");
    check_opening("{'text':'x'}", "{'text':'x','error':'y'}", "no");
    check_opening("{'text':'x'}", "{'text':null}", "no");
    check_opening("{'text':'x'}", "{'text':'x\\'}", "no");
    check_opening("{'text':'x'}", "{'text':'x'}}", "no");
    check_opening("{'text':'x'}", "{'te", "no");
}


TEST(unread_members_at_the_top_and_padding_may_differ_too)
{
    check_opening("{'n':9,'text':'x','pad':'a'}",
                  "{'n':10,'text':'y','pad':''}", "y");
    check_opening("{'a':{'text':'x'}  }", "{'a':{'text':'y' }}", "y");

    check_opening("{'a':{'n':1,'text':'x'}}", "{'a':{'n':2,'text':'x'}}", "no");
    check_opening("{'n':1,'text':'x'}", "{'n':01,'text':'x'}", "no");
    check_opening("{'n':1.5,'text':'x'}", "{'n':'a'.5,'text':'x'}", "no");
    check_opening("{'pad':'a','text':'x'}", "{'pad':'\\q','text':'x'}", "no");
}


TEST(a_key_that_comes_twice_or_might_gives_no_pattern)
{
    check_not_learnt("{'a':'x'}");
    check_not_learnt("{'text':'x','a':{'text':'y'}}");
    check_not_learnt("{'text':'x','a':{'t\\u0065xt':'y'}}");
    check_not_learnt("{'text':'x','a':{'text' :'y'}}");
    check_not_learnt("{'text':'x','a':{'text':  'y'}}");
    check_not_learnt("{'text':'x','a':{'text':\t'y'}}");
    check_not_learnt("{'text':'x','a':{'text' \n:'y'}}");
}
