
/*
 * Ollama drops the oldest messages of a prompt that is too long, answers as if
 * nothing had happened, and counts only what it kept.  What is here for that
 * can go once it refuses such a prompt, as other servers do.
 */


#include "turn/repair/ngx_atp_window.h"
#include "turn/context/ngx_atp_context.h"
#include "turn/repair/ngx_atp_lesson.h"


/* English has about four characters to a token, and no language has six */
#define NGX_ATP_USUAL_CHARACTERS  4
#define NGX_ATP_MOST_CHARACTERS   6

/* tokens; a prompt that grows by less says nothing about the count */
#define NGX_ATP_LEAST_GROWTH      64


typedef struct {
    int64_t  characters;
    int64_t  words;
} ngx_atp_text_measure_t;


static uint64_t ngx_atp_window_user(ngx_atp_agent_t *agent);
static ngx_flag_t ngx_atp_window_count_stalled(ngx_atp_query_t *query,
    int64_t size, int64_t counted);
static void ngx_atp_window_measure(ngx_atp_query_t *query,
    ngx_atp_text_measure_t *measure);
static void ngx_atp_window_measure_text(const ngx_str_t *text,
    ngx_atp_text_measure_t *measure);


int64_t
ngx_atp_window_learnt(ngx_atp_agent_t *agent, const ngx_atp_model_conf_t *model)
{
    int64_t  window;

    window = ngx_atp_lesson_recall(model, NGX_ATP_LESSON_WINDOW,
                                   ngx_atp_window_user(agent));
    if (window) {
        return window;
    }

    return ngx_atp_lesson_recall(model, NGX_ATP_LESSON_WINDOW, 0);
}


void
ngx_atp_window_learn(ngx_atp_agent_t *agent, const ngx_atp_model_conf_t *model,
    int64_t window)
{
    uint64_t    user;
    ngx_uint_t  finder;

    user = ngx_atp_window_user(agent);
    finder = ngx_atp_lesson_recall(model, NGX_ATP_LESSON_WINDOW_FINDER, 0);

    if (finder == 0) {
        ngx_log_error(NGX_LOG_ERR, &agent->turn->log, 0,
                      "atp: model \"%V\" reads no more than about %L tokens, "
                      "so chats are compacted to that; set \"context_window\" "
                      "to its real window", &model->name, window);

    } else if (finder != (ngx_uint_t) user) {
        ngx_atp_lesson_learn(model, NGX_ATP_LESSON_WINDOW, 0, window);
    }

    ngx_atp_lesson_learn(model, NGX_ATP_LESSON_WINDOW, user, window);
    ngx_atp_lesson_learn(model, NGX_ATP_LESSON_WINDOW_FINDER, 0, user);
}


static uint64_t
ngx_atp_window_user(ngx_atp_agent_t *agent)
{
    return ngx_atp_lesson_subject(ngx_atp_id_str(&agent->turn->user));
}


int64_t
ngx_atp_window_exceeded(ngx_atp_query_t *query)
{
    int64_t                 counted, most, size, least;
    ngx_flag_t              stalled;
    ngx_atp_text_measure_t  measure = { 0 };

    /* that option has the provider compact the context, as the operator asks */

    if (query->counted == 0
        || ngx_atp_json_get(query->model->dialect.body, "context_management"))
    {
        return 0;
    }

    counted = ngx_min(query->attempt->answer.input_tokens, query->counted);
    size = ngx_atp_context_size(&query->attempt->prompt);

    /* whole messages are dropped, so the highest count is the best guess */

    most = ngx_atp_lesson_raise(query->model, NGX_ATP_LESSON_MOST_COUNTED,
                                counted);

    if (most < NGX_ATP_LEAST_REAL_WINDOW) {
        return 0;
    }

    stalled = ngx_atp_window_count_stalled(query, size, counted);

    if (size <= most) {
        return 0;
    }

    ngx_atp_window_measure(query, &measure);

    least = measure.characters / (stalled ? NGX_ATP_USUAL_CHARACTERS
                                          : NGX_ATP_MOST_CHARACTERS);
    least = ngx_max(least, measure.words);

    return counted < least ? most : 0;
}


/* whether the prompt has grown since the chat's last turn, and its count not */

static ngx_flag_t
ngx_atp_window_count_stalled(ngx_atp_query_t *query, int64_t size,
    int64_t counted)
{
    int64_t                last_size, last_count;
    uint64_t               chat;
    ngx_atp_agent_t       *agent;
    ngx_atp_model_conf_t  *model;

    agent = query->agent;
    model = query->model;

    /* a count may also fall when a file goes, or a router changes models */

    if (agent->parent || model->context_window || query->prompt.media) {
        return 0;
    }

    chat = ngx_atp_lesson_subject(&agent->turn->caller.chat_id);

    last_size = ngx_atp_lesson_recall(model, NGX_ATP_LESSON_LAST_LENGTH, chat);
    last_count = ngx_atp_lesson_recall(model, NGX_ATP_LESSON_LAST_COUNT, chat);

    /* later steps are counted with reasoning, which the next turn drops */

    if (agent->state.steps == 0) {
        ngx_atp_lesson_learn(model, NGX_ATP_LESSON_LAST_LENGTH, chat, size);
        ngx_atp_lesson_learn(model, NGX_ATP_LESSON_LAST_COUNT, chat, counted);
    }

    return last_size && last_count
           && size - last_size >= NGX_ATP_LEAST_GROWTH
           && counted - last_count < (size - last_size) / 8;
}


static void
ngx_atp_window_measure(ngx_atp_query_t *query, ngx_atp_text_measure_t *measure)
{
    ngx_uint_t         i;
    ngx_atp_media_t   *media;
    ngx_atp_prompt_t  *sent;

    sent = &query->attempt->prompt;

    ngx_atp_window_measure_text(&sent->system, measure);

    for (i = 0; i < sent->nfunctions; i++) {
        ngx_atp_window_measure_text(&sent->functions[i]->description, measure);
    }

    for (i = 0; i < sent->nmessages; i++) {
        ngx_atp_window_measure_text(ngx_atp_json_text(sent->messages[i],
                                                      "text"), measure);
    }

    /* a file's content is gone by now; allow it two bytes to a character */

    for (i = 0; i < ngx_atp_count(sent->media); i++) {
        media = (ngx_atp_media_t *) sent->media->elts + i;

        if (media->text) {
            measure->characters += media->content.len / 2;
        }
    }
}


/* a run of spaces, or a rule of dashes, can be a single token */

static void
ngx_atp_window_measure_text(const ngx_str_t *text,
    ngx_atp_text_measure_t *measure)
{
    u_char      ch, previous;
    size_t      i;
    ngx_flag_t  letter;

    previous = ' ';

    for (i = 0; i < text->len; i++) {
        ch = text->data[i];

        /* the later bytes of a character */

        if ((ch & 0xc0) == 0x80) {
            continue;
        }

        letter = ch >= 0x80
                 || (ngx_tolower(ch) >= 'a' && ngx_tolower(ch) <= 'z');

        if (letter || ch != previous) {
            measure->characters++;
        }

        if (letter && previous <= ' ') {
            measure->words++;
        }

        previous = ch;
    }
}
