
/*
 * Plays a provider to model/.  In every string that goes in or comes out,
 * ' stands for ".  Results belong to the test's pool.
 */


#ifndef _NGX_ATP_PROVIDER_H_INCLUDED_
#define _NGX_ATP_PROVIDER_H_INCLUDED_


#include "ngx_atp_test.h"
#include "model/ngx_atp_model.h"


#define CHAT       "openai_chat"
#define RESPONSES  "openai_responses"
#define ANTHROPIC  "anthropic"


#define EVENT(data)     "data: " data "\n\n"

/* Chat Completions */

#define DELTA(delta)    EVENT("{'choices':[{'index':0,'delta':" delta "}]}")
#define SAY(text)       DELTA("{'content':'" text "'}")
#define FRAGMENT(call)  DELTA("{'tool_calls':[" call "]}")
#define DONE            EVENT("[DONE]")

#define FINISH(reason)                                                        \
    EVENT("{'choices':[{'index':0,'delta':{},'finish_reason':'" reason "'}]}")

/* Responses */

#define RESPONSE(type, members)                                               \
    EVENT("{'type':'response." type "'," members "}")

#define ITEM(stage, index, item)                                              \
    RESPONSE("output_item." stage, "'output_index':" #index ",'item':" item)

#define PIECE(type, index, text)                                              \
    RESPONSE(type ".delta", "'output_index':" #index ",'delta':'" text "'")

#define COMPLETED       RESPONSE("completed", "'response':{}")

/* Anthropic */

#define BLOCK(index, block)                                                   \
    "event: content_block_start\n"                                            \
    EVENT("{'type':'content_block_start','index':" #index                     \
          ",'content_block':" block "}")

#define MORE(index, type, key, text)                                          \
    EVENT("{'type':'content_block_delta','index':" #index                     \
          ",'delta':{'type':'" type "_delta','" key "':'" text "'}}")

#define TEXT(index, text)                                                     \
    BLOCK(index, "{'type':'text','text':''}") MORE(index, "text", "text", text)

#define STOP(reason)                                                          \
    EVENT("{'type':'message_delta','delta':{'stop_reason':'" reason "'}}")    \
    EVENT("{'type':'message_stop'}")


typedef struct {
    ngx_atp_answer_t    answer;
    ngx_atp_dialect_t   dialect;
    ngx_atp_buf_t       text;
    ngx_atp_buf_t       reasoning;
    ngx_str_t           calls;      /* "add{'a':1} now?": ? is no arguments */
    ngx_int_t           fed;        /* what "feed" returned last */
} heard_t;


/* reads a response whole, and checks that no split of it changes anything */
#define hear(protocol, bytes)  hear_from(protocol, "m", 200, bytes)

#define hear_from(protocol, model, status, bytes)                             \
    ngx_atp_provider_hear(pool, protocol, model, status, bytes)

/*
 * The body of a request, checked to be strict JSON.  "members" may have
 * model, producer, max, body, system, messages, functions, media and forbid.
 */
#define ask(protocol, members)                                                \
    ngx_atp_provider_ask(pool, protocol, json("{" members "}"))

/* the same for the request after an answer, whose calls become id0, id1 ... */
#define ask_after(heard, protocol, members)                                   \
    ngx_atp_provider_ask(pool, protocol,                                      \
                         ngx_atp_provider_follow(pool, heard,                 \
                                                 json("{" members "}")))

#define check_lacks(got, part)                                                \
    check(memmem((got)->data, (got)->len, part, strlen(part)) == NULL)

#define check_usage(heard, input, cached, output)                             \
    check_int((heard)->answer.input_tokens, input);                           \
    check_int((heard)->answer.cached_tokens, cached);                         \
    check_int((heard)->answer.output_tokens, output)

#define check_outcome(heard, name)                                            \
    check_int((heard)->answer.outcome, NGX_ATP_ANSWER_##name)


heard_t *ngx_atp_provider_hear(ngx_pool_t *pool, const char *protocol,
    const char *model, ngx_uint_t status, const char *bytes);

/* the steps of the above, for a test that feeds the bytes itself */
ngx_int_t ngx_atp_provider_begin(heard_t *heard, ngx_pool_t *pool,
    const char *protocol, ngx_uint_t status);
ngx_int_t ngx_atp_provider_feed(heard_t *heard, const char *bytes);

ngx_str_t *ngx_atp_provider_ask(ngx_pool_t *pool, const char *protocol,
    ngx_atp_json_t *spec);
ngx_atp_json_t *ngx_atp_provider_follow(ngx_pool_t *pool, heard_t *heard,
    ngx_atp_json_t *spec);

/* fills in what ngx_atp_model_request() takes; it never lacks memory */
void ngx_atp_provider_prompt(ngx_pool_t *pool, const char *protocol,
    ngx_atp_json_t *spec, ngx_atp_dialect_t *dialect, ngx_atp_prompt_t *prompt);


#endif /* _NGX_ATP_PROVIDER_H_INCLUDED_ */
