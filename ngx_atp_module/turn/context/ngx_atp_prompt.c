
#include "turn/context/ngx_atp_prompt.h"
#include "turn/ngx_atp_state.h"
#include "turn/repair/ngx_atp_lesson.h"
#include "turn/repair/ngx_atp_omission.h"


static void ngx_atp_prompt_cap_answer(ngx_atp_query_t *query);
static ngx_int_t ngx_atp_prompt_add_shown(ngx_array_t *messages,
    const ngx_str_t *shown);
static ngx_int_t ngx_atp_prompt_add_text(ngx_array_t *messages,
    const ngx_str_t *text);


/* the translators join the user's messages that follow one another */

ngx_int_t
ngx_atp_prompt_finish(ngx_atp_query_t *query)
{
    ngx_str_t         *preface;
    ngx_uint_t         i;
    ngx_pool_t        *pool;
    ngx_array_t        messages;
    ngx_atp_prompt_t  *prompt;

    pool = query->attempt->pool;
    prompt = &query->attempt->prompt;

    *prompt = query->prompt;

    ngx_atp_prompt_cap_answer(query);

    if (ngx_atp_omission_apply(query, pool, prompt) != NGX_OK
        || ngx_array_init(&messages, pool, prompt->nmessages + 4,
                          sizeof(void *))
           != NGX_OK)
    {
        return NGX_ERROR;
    }

    if (query->no_system_prompt
        || ngx_atp_lesson_recall(query->model, NGX_ATP_LESSON_NO_SYSTEM_PROMPT,
                                 0))
    {
        if (ngx_atp_prompt_add_text(&messages, &prompt->system) != NGX_OK) {
            return NGX_ERROR;
        }

        prompt->system.len = 0;
    }

    for (i = 0; i < prompt->nmessages; i++) {
        preface = ngx_atp_json_string(prompt->messages[i], "preface");

        if (ngx_atp_prompt_add_text(&messages, preface) != NGX_OK
            || ngx_atp_state_push(&messages, prompt->messages[i]) != NGX_OK)
        {
            return NGX_ERROR;
        }
    }

    if (query->step
        && ngx_atp_prompt_add_shown(&messages, &query->agent->state.shown)
           != NGX_OK)
    {
        return NGX_ERROR;
    }

    if (ngx_atp_prompt_add_text(&messages, query->advice) != NGX_OK) {
        return NGX_ERROR;
    }

    prompt->messages = messages.elts;
    prompt->nmessages = messages.nelts;

    return NGX_OK;
}


/* a client may lower the cap on the orchestrator's answers, not raise it */

static void
ngx_atp_prompt_cap_answer(ngx_atp_query_t *query)
{
    int64_t  asked, cap;

    asked = query->agent->turn->terms.request.max_tokens;

    if (asked == 0 || !query->step || query->agent->parent) {
        return;
    }

    cap = ngx_atp_model_output_cap(&query->attempt->dialect);

    if (cap == 0 || asked < cap) {
        query->attempt->dialect.max_output_tokens = asked;
    }
}


/* not all providers go on from an answer that ends the prompt, so it asks */

static ngx_int_t
ngx_atp_prompt_add_shown(ngx_array_t *messages, const ngx_str_t *shown)
{
    ngx_str_t  *json;

    static ngx_str_t  go_on = ngx_string(
        "[Your answer broke off there, and the user has read it. Go on from "
        "exactly that point, even in the middle of a word. Repeat nothing, "
        "and do not mention the break.]");

    if (ngx_atp_text_blank(shown)) {
        return NGX_OK;
    }

    json = ngx_atp_json_format(messages->pool, "{'role':'assistant','text':%Q}",
                               shown);

    if (json == NULL
        || ngx_atp_state_push(messages,
                              ngx_atp_json_parse(messages->pool, json, 0, NULL))
           != NGX_OK)
    {
        return NGX_ERROR;
    }

    return ngx_atp_prompt_add_text(messages, &go_on);
}


static ngx_int_t
ngx_atp_prompt_add_text(ngx_array_t *messages, const ngx_str_t *text)
{
    ngx_str_t  *json;

    if (text == NULL || text->len == 0) {
        return NGX_OK;
    }

    json = ngx_atp_json_format(messages->pool, "{'role':'user','text':%Q}",
                               text);
    if (json == NULL) {
        return NGX_ERROR;
    }

    return ngx_atp_state_push(messages,
                              ngx_atp_json_parse(messages->pool, json, 0,
                                                 NULL));
}
