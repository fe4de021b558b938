
#include "turn/repair/ngx_atp_omission.h"
#include "turn/context/ngx_atp_media.h"
#include "turn/call/ngx_atp_toolset.h"
#include "turn/ngx_atp_journal.h"
#include "turn/repair/ngx_atp_lesson.h"
#include "turn/repair/ngx_atp_suspect_files.h"


/* so that an event fits in a frame, however many tools a server has */
#define NGX_ATP_MAX_OMITTED_NAMES  (128 * 1024)
#define NGX_ATP_MAX_OMITTED_NAME   256


static ngx_int_t ngx_atp_omission_tools(ngx_atp_query_t *query,
    ngx_pool_t *pool, ngx_atp_prompt_t *prompt);
static ngx_int_t ngx_atp_omission_files(ngx_atp_query_t *query,
    ngx_pool_t *pool, ngx_atp_prompt_t *prompt);
static void ngx_atp_omission_report_tools(ngx_atp_query_t *query,
    ngx_atp_buf_t *names);
static void ngx_atp_omission_report_files(ngx_atp_query_t *query,
    ngx_atp_buf_t *names);
static ngx_flag_t ngx_atp_omission_shows(const ngx_array_t *media,
    const ngx_str_t *id);
static void ngx_atp_omission_add(ngx_atp_agent_t *agent, ngx_atp_buf_t *names,
    const ngx_str_t *id, const ngx_str_t *name);


ngx_int_t
ngx_atp_omission_apply(ngx_atp_query_t *query, ngx_pool_t *pool,
    ngx_atp_prompt_t *prompt)
{
    /* most models never refuse anything, and need no digests of their tools */

    if (query->agent->repair == NULL && !query->agent->builtins_only
        && !ngx_atp_lesson_recall(query->model, NGX_ATP_LESSON_HAS_REFUSED, 0))
    {
        return NGX_OK;
    }

    if (ngx_atp_omission_tools(query, pool, prompt) != NGX_OK) {
        return NGX_ERROR;
    }

    return ngx_atp_omission_files(query, pool, prompt);
}


static ngx_int_t
ngx_atp_omission_tools(ngx_atp_query_t *query, ngx_pool_t *pool,
    ngx_atp_prompt_t *prompt)
{
    ngx_uint_t            i, n, most;
    ngx_atp_function_t  **kept, *function;

    if (prompt->nfunctions == 0
        || ngx_atp_lesson_recall(query->model, NGX_ATP_LESSON_NO_TOOLS, 0))
    {
        prompt->nfunctions = 0;
        return NGX_OK;
    }

    kept = ngx_palloc(pool, prompt->nfunctions * sizeof(void *));
    if (kept == NULL) {
        return NGX_ERROR;
    }

    n = 0;

    for (i = 0; i < prompt->nfunctions; i++) {
        function = prompt->functions[i];

        if (query->agent->builtins_only
            && !ngx_atp_omission_is_builtin(query->agent, function))
        {
            continue;
        }

        if (!ngx_atp_lesson_recall(query->model, NGX_ATP_LESSON_TOOL_REFUSED,
                                   ngx_atp_lesson_tool(function)))
        {
            kept[n++] = function;
        }
    }

    for ( ;; ) {
        most = ngx_atp_lesson_recall(query->model, NGX_ATP_LESSON_MOST_TOOLS,
                                     ngx_atp_lesson_tools(kept, n));
        if (most == 0 || most >= n) {
            break;
        }

        n = most;
    }

    prompt->functions = kept;
    prompt->nfunctions = n;

    return NGX_OK;
}


ngx_flag_t
ngx_atp_omission_is_builtin(ngx_atp_agent_t *agent,
    const ngx_atp_function_t *function)
{
    ngx_atp_tool_t  *tool;

    tool = ngx_atp_toolset_named(agent, &function->name);

    return tool == NULL
           || (tool->source == NULL
               && ngx_strcmp(tool->class->kind, "client") != 0);
}


static ngx_int_t
ngx_atp_omission_files(ngx_atp_query_t *query, ngx_pool_t *pool,
    ngx_atp_prompt_t *prompt)
{
    ngx_uint_t        i;
    ngx_array_t      *kept;
    ngx_atp_media_t  *media;

    if (ngx_atp_count(prompt->media) == 0) {
        return NGX_OK;
    }

    kept = ngx_array_create(pool, prompt->media->nelts,
                            sizeof(ngx_atp_media_t));
    if (kept == NULL) {
        return NGX_ERROR;
    }

    media = prompt->media->elts;

    for (i = 0; i < prompt->media->nelts; i++) {
        if (!ngx_atp_suspect_files_omit(query, &media[i].id)) {
            ((ngx_atp_media_t *) kept->elts)[kept->nelts++] = media[i];
        }
    }

    prompt->media = kept;

    return NGX_OK;
}


void
ngx_atp_omission_report(ngx_atp_query_t *query)
{
    ngx_atp_buf_t  names;

    ngx_atp_buf_init(&names, query->pool, 2 * NGX_ATP_MAX_OMITTED_NAMES);
    ngx_atp_omission_report_tools(query, &names);

    if (names.str.len && !names.failed) {
        ngx_atp_omission_announce(query->agent, "tools", &names.str,
                                  "The model did not accept these tools, and "
                                  "worked without them.");
    }

    if (!names.failed) {
        ngx_atp_buf_reset(&names);
        ngx_atp_omission_report_files(query, &names);
    }

    if (names.failed) {
        ngx_atp_turn_break(query->agent->turn);

    } else if (names.str.len) {
        ngx_atp_omission_announce(query->agent, "files", &names.str,
                                  "The model could not take these files, and "
                                  "answered without them.");
    }
}


/* the tools that were sent are in the order of those that were on offer */

static void
ngx_atp_omission_report_tools(ngx_atp_query_t *query, ngx_atp_buf_t *names)
{
    ngx_uint_t           i, n;
    ngx_atp_tool_t      *tool;
    ngx_atp_prompt_t    *sent;
    ngx_atp_function_t  *function;

    sent = &query->attempt->prompt;
    n = 0;

    for (i = 0; i < query->prompt.nfunctions; i++) {
        function = query->prompt.functions[i];

        if (n < sent->nfunctions && sent->functions[n] == function) {
            n++;
            continue;
        }

        tool = ngx_atp_toolset_named(query->agent, &function->name);

        ngx_atp_omission_add(query->agent, names, &function->name,
                             tool ? &tool->title : &function->name);
    }
}


static void
ngx_atp_omission_report_files(ngx_atp_query_t *query, ngx_atp_buf_t *names)
{
    ngx_str_t       *id;
    ngx_uint_t       i;
    ngx_array_t     *loaded, *sent;
    ngx_atp_json_t  *file;

    loaded = query->prompt.media;
    sent = query->attempt->prompt.media;

    if (loaded == NULL) {
        return;
    }

    for (i = 0; i < query->prompt.nmessages; i++) {
        ngx_atp_json_each(file,
                          ngx_atp_json_get(query->prompt.messages[i], "files"))
        {
            id = ngx_atp_json_text(file, "id");

            if (ngx_atp_omission_shows(sent, id)) {
                continue;
            }

            /* one that was chosen but not loaded has been deleted */

            if (ngx_atp_omission_shows(loaded, id)
                || !ngx_atp_media_chosen(query, id))
            {
                ngx_atp_omission_add(query->agent, names, id,
                                     ngx_atp_json_text(file, "name"));
            }
        }
    }
}


static ngx_flag_t
ngx_atp_omission_shows(const ngx_array_t *media, const ngx_str_t *id)
{
    ngx_uint_t  i;

    for (i = 0; i < ngx_atp_count(media); i++) {
        if (ngx_atp_text_equal(&((ngx_atp_media_t *) media->elts)[i].id, id)) {
            return 1;
        }
    }

    return 0;
}


static void
ngx_atp_omission_add(ngx_atp_agent_t *agent, ngx_atp_buf_t *names,
    const ngx_str_t *id, const ngx_str_t *name)
{
    ngx_str_t  *slot, start;

    if (names->str.len > NGX_ATP_MAX_OMITTED_NAMES
        || ngx_atp_text_listed(agent->omitted, id))
    {
        return;
    }

    if (agent->omitted == NULL) {
        agent->omitted = ngx_array_create(agent->turn->pool, 4,
                                          sizeof(ngx_str_t));
    }

    slot = agent->omitted ? ngx_array_push(agent->omitted) : NULL;

    if (slot == NULL) {
        names->failed = NGX_ATP_BUF_NO_MEMORY;
        return;
    }

    *slot = *id;

    start.data = name->data;
    start.len = ngx_atp_text_fit(name, NGX_ATP_MAX_OMITTED_NAME);

    ngx_atp_json_write(names, "%,%Q", &start);
}


void
ngx_atp_omission_announce(ngx_atp_agent_t *agent, const char *kind,
    const ngx_str_t *names, const char *message)
{
    static ngx_str_t  none = ngx_string("");

    ngx_atp_emit(agent, "agent.context.omitted",
                 "{'kind':%q,'names':[%V],'message':%q}", kind,
                 names ? names : &none, message);
}
