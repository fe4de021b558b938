
#include "turn/context/ngx_atp_compaction.h"
#include "turn/agent/ngx_atp_agent.h"
#include "turn/context/ngx_atp_context.h"
#include "turn/agent/ngx_atp_query.h"
#include "turn/ngx_atp_journal.h"
#include "turn/repair/ngx_atp_lesson.h"
#include "turn/repair/ngx_atp_omission.h"
#include "turn/repair/ngx_atp_repair.h"
#include "turn/repair/ngx_atp_window.h"


/* for a model that states no window, this still bounds the history */
#define NGX_ATP_LARGEST_WINDOW   2000000
#define NGX_ATP_SMALLEST_WINDOW  256

/* in one step; each makes the assumed window smaller */
#define NGX_ATP_MAX_OVERFLOWS    12

#define NGX_ATP_MAX_SUMMARY      (128 * 1024)
#define NGX_ATP_MIN_RESULT       256


static void ngx_atp_compaction_ask(ngx_atp_query_t *query, ngx_uint_t count,
    int64_t window);
static size_t ngx_atp_compaction_summary_size(int64_t window);
static void ngx_atp_compaction_answered(ngx_atp_query_t *query);
static ngx_flag_t ngx_atp_compaction_hopeless(ngx_atp_query_t *query);
static ngx_flag_t ngx_atp_compaction_text_refused(ngx_atp_query_t *query);
static void ngx_atp_compaction_abridge(ngx_atp_query_t *query);
static void ngx_atp_compaction_record(ngx_atp_query_t *query, ngx_uint_t count,
    ngx_str_t summary);


int64_t
ngx_atp_compaction_window(ngx_atp_agent_t *agent)
{
    int64_t                window, learnt;
    ngx_atp_model_conf_t  *model;

    model = ngx_atp_agent_model(agent);

    window = model && model->context_window ? model->context_window
                                            : NGX_ATP_LARGEST_WINDOW;

    learnt = model ? ngx_atp_window_learnt(agent, model) : 0;

    if (learnt) {
        window = ngx_min(window, learnt);
    }

    if (agent->assumed_window) {
        window = ngx_min(window, agent->assumed_window);
    }

    return ngx_min(window, NGX_ATP_LARGEST_WINDOW);
}


size_t
ngx_atp_compaction_share(ngx_atp_agent_t *agent, ngx_uint_t results)
{
    size_t  share;

    /* they may take a third of the window between them */

    share = (size_t) ngx_atp_compaction_window(agent) / 3
            * NGX_ATP_BYTES_PER_TOKEN / results;

    share = ngx_max(share, NGX_ATP_MIN_RESULT);

    return ngx_min(share, NGX_ATP_MAX_RESULT);
}


ngx_int_t
ngx_atp_compaction_start(ngx_atp_agent_t *agent)
{
    int64_t           window, threshold, tokens, estimate, answer, room;
    ngx_uint_t        count;
    ngx_atp_query_t  *query;

    query = agent->query;

    window = ngx_atp_compaction_window(agent);
    tokens = ngx_atp_context_tokens(&query->prompt);

    /* whatever a provider counts, the history must not grow for ever */

    estimate = ngx_atp_context_estimate(&agent->state.context);

    if (estimate >= NGX_ATP_LARGEST_WINDOW) {
        tokens = ngx_max(tokens, estimate);
    }

    /* providers count the longest answer against the window too */

    answer = ngx_min(query->model->dialect.max_output_tokens, window / 2);
    threshold = ngx_min(window * 4 / 5, window - answer);

    if (!agent->overflowed && (tokens < threshold || agent->summary_failed)) {
        return NGX_DECLINED;
    }

    room = ngx_min(window, threshold * 5 / 4);

    agent->overfull = agent->overflowed || tokens >= window;

    count = ngx_atp_context_split(&agent->state.context, room, agent->overfull);
    if (count == 0) {
        agent->overflowed = 0;
        return NGX_DECLINED;
    }

    ngx_atp_emit(agent, "agent.context.compacting",
                 "{'turn_id':%Q,'reason':%q,'context_tokens':%L,"
                 "'threshold_tokens':%L,'window_tokens':%L}",
                 ngx_atp_id_str(&agent->turn->id),
                 agent->overflowed ? "overflow" : "tokens", tokens, threshold,
                 window);

    query->data = (void *) count;

    if (agent->repair && agent->repair->requests >= NGX_ATP_MAX_REPAIRS - 1) {
        ngx_atp_compaction_abridge(query);
        ngx_atp_query_destroy(&agent->query);

    } else {
        ngx_atp_compaction_ask(query, count, room);
    }

    return NGX_OK;
}


static void
ngx_atp_compaction_ask(ngx_atp_query_t *query, ngx_uint_t count, int64_t window)
{
    size_t         size, summary, output;
    ngx_atp_buf_t  transcript;

    static ngx_str_t  system = ngx_string(
        "You summarise a conversation so that an assistant can carry it on "
        "from the summary alone. Keep the user's goals and latest request, "
        "decisions, facts, names, figures, what tools found, and what is "
        "still to do. Answer with the summary only.");

    size = (size_t) window * 3 / 5 * NGX_ATP_BYTES_PER_TOKEN;

    ngx_atp_buf_init(&transcript, query->pool, 32 * 1024 * 1024);
    ngx_atp_context_transcript(&transcript, &query->agent->state.context, count,
                               size);

    if (transcript.failed) {
        ngx_atp_turn_break(query->agent->turn);
        return;
    }

    summary = ngx_atp_compaction_summary_size(window);
    output = query->model->dialect.max_output_tokens * NGX_ATP_BYTES_PER_TOKEN;

    if (output) {
        summary = ngx_min(summary, output);
    }

    ngx_memzero(&query->prompt, sizeof(ngx_atp_prompt_t));

    ngx_atp_query_compose(query, &system,
                          "%ESummarise the conversation above in at most %i "
                          "words.", &transcript.str,
                          ngx_min(summary / 10, 2000));

    query->advice = NULL;
    query->handler = ngx_atp_compaction_answered;

    ngx_atp_query_start(query);
}


static size_t
ngx_atp_compaction_summary_size(int64_t window)
{
    return ngx_min((size_t) window / 5 * NGX_ATP_BYTES_PER_TOKEN,
                   NGX_ATP_MAX_SUMMARY);
}


static void
ngx_atp_compaction_answered(ngx_atp_query_t *query)
{
    ngx_atp_agent_t  *agent = query->agent;

    if (query->failure == NGX_ATP_FAILURE_NONE) {

        if (query->attempt->answer.filtered) {
            query->failure = NGX_ATP_FAILURE_CONTENT_REFUSED;

        } else if (query->attempt->answer.cut
                   || ngx_atp_text_blank(&query->attempt->deltas.text.buf.str))
        {
            query->failure = NGX_ATP_FAILURE_EMPTY;
        }
    }

    if (query->failure == NGX_ATP_FAILURE_NONE) {
        ngx_atp_compaction_record(query, (ngx_uint_t) query->data,
                                  query->attempt->deltas.text.buf.str);

    } else if (ngx_atp_repair_shorten_summary(query)
               && ngx_atp_compaction_overflowed(agent, query->estimate)
                  == NGX_OK)
    {
        /* a smaller part is summarised next */

    } else if (ngx_atp_compaction_hopeless(query)) {
        ngx_atp_compaction_abridge(query);

    } else if (agent->overflowed) {
        ngx_atp_agent_fail(agent, query->failure);

    } else {
        /* the context may still fit, so the step is tried as it is */
        agent->summary_failed = 1;
    }

    ngx_atp_turn_changed(agent->turn);
    ngx_atp_query_destroy(&agent->query);
}


/*
 * Whether to do without a summary.  The model gets a second chance, in a later
 * step, if the context still fits or its failure may pass.
 */

static ngx_flag_t
ngx_atp_compaction_hopeless(ngx_atp_query_t *query)
{
    uint64_t          chat;
    ngx_atp_agent_t  *agent;

    agent = query->agent;

    if (query->failure == NGX_ATP_FAILURE_EMPTY
        || query->failure == NGX_ATP_FAILURE_OVERFLOW
        || ngx_atp_compaction_text_refused(query))
    {
        if (agent->overfull) {
            return 1;
        }

    } else if (!agent->overflowed
               || !ngx_atp_failure_retryable(query->failure))
    {
        /* the model may be down or barred, and then no step would work */
        return 0;
    }

    chat = ngx_atp_lesson_subject(&agent->turn->caller.chat_id);

    if (ngx_atp_lesson_recall(query->model, NGX_ATP_LESSON_SUMMARY_FAILED,
                              chat))
    {
        return 1;
    }

    ngx_atp_lesson_learn(query->model, NGX_ATP_LESSON_SUMMARY_FAILED, chat, 1);

    return 0;
}


static ngx_flag_t
ngx_atp_compaction_text_refused(ngx_atp_query_t *query)
{
    return query->failure == NGX_ATP_FAILURE_CONTENT_REFUSED
           || query->failure == NGX_ATP_FAILURE_MEDIA_REFUSED
           || query->failure == NGX_ATP_FAILURE_REJECTED;
}


/* the last resort, which needs no model */

static void
ngx_atp_compaction_abridge(ngx_atp_query_t *query)
{
    size_t            size;
    int64_t           window;
    ngx_str_t         begun;
    ngx_uint_t        count, quoted;
    ngx_array_t      *context;
    ngx_atp_buf_t     text;
    ngx_atp_agent_t  *agent;

    agent = query->agent;
    context = &agent->state.context;

    window = ngx_atp_compaction_window(agent);
    size = ngx_atp_compaction_summary_size(window);
    count = (ngx_uint_t) query->data;

    ngx_atp_buf_init(&text, query->pool, 32 * 1024 * 1024);
    ngx_atp_json_write(&text, "[Much of it is left out.]\n\n");

    if (ngx_atp_compaction_text_refused(query)) {

        /* to quote these messages would have the step refused as well */

        quoted = ngx_atp_json_flag(*(ngx_atp_json_t **) context->elts,
                                   "summary", 0);

    } else {
        quoted = ngx_atp_context_older(context, window, agent->overfull);
        quoted = ngx_max(quoted, count);
        count = quoted;

        if (query->attempt && query->attempt->answer.cut) {
            begun = query->attempt->deltas.text.buf.str;
            begun.len = ngx_atp_text_fit(&begun, size / 2);

            ngx_atp_json_write(&text, "%V [cut]\n\n", &begun);
        }
    }

    /* a quarter is left for the marks where messages are cut */

    ngx_atp_context_transcript(&text, context, quoted,
                               (size - ngx_min(text.str.len, size)) * 3 / 4);

    if (text.failed) {
        ngx_atp_turn_break(agent->turn);
        return;
    }

    ngx_log_error(NGX_LOG_ERR, &agent->turn->log, 0,
                  "atp: model \"%V\" gives no summary; %ui old messages are "
                  "cut short without one", &query->model->name, count);

    ngx_atp_compaction_record(query, count, text.str);

    ngx_atp_omission_announce(agent, "messages", NULL,
                              "The model could not summarise the earlier part "
                              "of the chat, so most of that is left out.");
}


static void
ngx_atp_compaction_record(ngx_atp_query_t *query, ngx_uint_t count,
    ngx_str_t summary)
{
    size_t            size;
    ngx_atp_buf_t    *record;
    ngx_atp_agent_t  *agent;

    agent = query->agent;
    agent->overflowed = 0;

    ngx_atp_lesson_learn(query->model, NGX_ATP_LESSON_SUMMARY_FAILED,
                         ngx_atp_lesson_subject(&agent->turn->caller.chat_id),
                         0);

    size = ngx_atp_compaction_summary_size(ngx_atp_compaction_window(agent));
    summary.len = ngx_atp_text_fit(&summary, size);

    ngx_atp_write(agent->turn, NGX_ATP_WRITE_PROGRESS, "");

    record = ngx_atp_record_begin(agent, "compacted");

    ngx_atp_json_write(record, ",'count':%i,'message':", count);
    ngx_atp_context_write_summary(record, &summary);
    ngx_atp_record_end(agent->turn);

    ngx_atp_emit(agent, "agent.context.compacted",
                 "{'turn_id':%Q,'new_context':%Q,'context_tokens':%L}",
                 ngx_atp_id_str(&agent->turn->id), &summary,
                 ngx_atp_agent_tokens(agent));
}


ngx_int_t
ngx_atp_compaction_overflowed(ngx_atp_agent_t *agent, int64_t tokens)
{
    int64_t  window;

    /* all that is known of the real window is that it is less than this */

    window = ngx_min(ngx_atp_compaction_window(agent), tokens);

    if (agent->overflows) {
        window = window * 2 / 3;
    }

    window = ngx_max(window, NGX_ATP_SMALLEST_WINDOW);

    if (agent->overflows == NGX_ATP_MAX_OVERFLOWS
        || ngx_atp_context_split(&agent->state.context, window, 1) == 0)
    {
        return NGX_DECLINED;
    }

    agent->assumed_window = window;
    agent->overflows++;
    agent->overflowed = 1;

    return NGX_OK;
}
