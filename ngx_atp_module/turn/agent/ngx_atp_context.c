
#include "turn/agent/ngx_atp_context.h"


#define NGX_ATP_MESSAGE_TOKENS  4
#define NGX_ATP_MEDIA_TOKENS    1600


static size_t ngx_atp_json_size(const ngx_atp_json_t *value);
static int64_t ngx_atp_message_tokens(const ngx_atp_json_t *message);
static size_t ngx_atp_largest_part(const size_t *sizes, ngx_uint_t count,
    size_t total);
static void ngx_atp_message_transcript(ngx_atp_buf_t *out,
    const ngx_atp_json_t *message);


ngx_flag_t
ngx_atp_message_from(const ngx_atp_json_t *message, const char *role)
{
    return ngx_atp_text_is(ngx_atp_json_text(message, "role"), role);
}


int64_t
ngx_atp_context_tokens(const ngx_atp_prompt_t *prompt)
{
    size_t               size;
    int64_t              tokens, counted;
    ngx_uint_t           i;
    ngx_atp_function_t  *function;

    tokens = 0;

    for (i = prompt->nmessages; i > 0; i--) {
        counted = ngx_atp_json_integer(prompt->messages[i - 1], "tokens", 0);

        if (counted > 0) {
            return tokens + counted;
        }

        tokens += ngx_atp_message_tokens(prompt->messages[i - 1]);
    }

    size = prompt->system.len;

    for (i = 0; i < prompt->nfunctions; i++) {
        function = prompt->functions[i];

        size += function->name.len + function->description.len
                + ngx_atp_json_size(function->parameters);
    }

    return tokens + ngx_atp_tokens_in(size);
}


static size_t
ngx_atp_json_size(const ngx_atp_json_t *value)
{
    size_t           size;
    ngx_atp_json_t  *item;

    if (value == NULL) {
        return 0;
    }

    size = value->key.len + value->text.len + sizeof("\"\":,") - 1;

    ngx_atp_json_each(item, value) {
        size += ngx_atp_json_size(item);
    }

    return size;
}


static int64_t
ngx_atp_message_tokens(const ngx_atp_json_t *message)
{
    size_t           size;
    int64_t          tokens;
    ngx_atp_json_t  *file;

    size = ngx_atp_json_text(message, "text")->len
           + ngx_atp_json_size(ngx_atp_json_get(message, "calls"));

    tokens = NGX_ATP_MESSAGE_TOKENS + ngx_atp_tokens_in(size);

    ngx_atp_json_each(file, ngx_atp_json_get(message, "files")) {
        tokens += ngx_atp_json_integer(file, "tokens", NGX_ATP_MEDIA_TOKENS);
    }

    return tokens;
}


int64_t
ngx_atp_context_estimate(const ngx_array_t *context)
{
    int64_t           tokens;
    ngx_uint_t        i;
    ngx_atp_json_t  **messages;

    messages = context->elts;
    tokens = 0;

    for (i = 0; i < context->nelts; i++) {
        tokens += ngx_atp_message_tokens(messages[i]);
    }

    return tokens;
}


ngx_uint_t
ngx_atp_context_strip(ngx_array_t *context, const char *key)
{
    ngx_uint_t        i, stripped;
    ngx_atp_json_t  **messages, **member;

    messages = context->elts;
    stripped = 0;

    for (i = 0; i < context->nelts; i++) {
        for (member = &messages[i]->first; *member; member = &(*member)->next) {

            if (ngx_atp_text_is(&(*member)->key, key)) {
                *member = (*member)->next;
                messages[i]->count--;
                stripped++;
                break;
            }
        }
    }

    return stripped;
}


void
ngx_atp_context_withhold(ngx_array_t *context, const ngx_atp_json_t *ids)
{
    ngx_uint_t        i;
    ngx_atp_json_t  **messages, *file, *chat;

    messages = context->elts;

    for (i = 0; i < context->nelts; i++) {
        ngx_atp_json_each(file, ngx_atp_json_get(messages[i], "files")) {
            chat = ngx_atp_json_get(file, "chat");

            if (chat && ngx_atp_json_lists(ids, ngx_atp_json_text(file, "id")))
            {
                ngx_str_set(&chat->key, "refused");
            }
        }
    }
}


ngx_uint_t
ngx_atp_context_split(const ngx_array_t *context, int64_t window,
    ngx_flag_t desperate)
{
    int64_t           tokens, kept;
    ngx_uint_t        i, least, tail, count;
    ngx_atp_json_t  **messages;

    messages = context->elts;

    if (context->nelts == 0) {
        return 0;
    }

    /* a summary of nothing but a summary would gain nothing */

    least = ngx_atp_json_flag(messages[0], "summary", 0) ? 2 : 1;

    /* the provider may count more than we do, so most must go in any case */

    kept = ngx_atp_context_estimate(context) / 3;
    kept = ngx_min(kept, window / 4);

    tail = context->nelts;
    tokens = 0;

    for (i = context->nelts; i-- > 0; /* void */) {
        tokens += ngx_atp_message_tokens(messages[i]);

        if (ngx_atp_message_from(messages[i], "tool")) {
            continue;
        }

        if (tail < context->nelts && tokens > kept) {
            break;
        }

        tail = i;
    }

    if (tail < least && desperate
        && ngx_atp_message_from(messages[context->nelts - 1], "tool"))
    {
        tail = context->nelts;
    }

    /* the request for a summary has to fit in the window as well */

    count = 0;
    tokens = 0;

    for (i = 1; i <= tail; i++) {
        tokens += ngx_atp_message_tokens(messages[i - 1]);

        if (i < context->nelts && ngx_atp_message_from(messages[i], "tool")) {
            continue;
        }

        if (count >= least && tokens > window * 3 / 5) {
            break;
        }

        count = i;
    }

    return count >= least ? count : 0;
}


void
ngx_atp_context_transcript(ngx_atp_buf_t *out, const ngx_array_t *context,
    ngx_uint_t count, size_t size)
{
    size_t            start, summary, cap, limit, *sizes;
    ngx_str_t         part;
    ngx_uint_t        i, first;
    ngx_atp_json_t  **messages;

    messages = context->elts;
    start = out->str.len;

    sizes = ngx_palloc(out->pool, count * sizeof(size_t));
    if (sizes == NULL) {
        out->failed = NGX_ATP_BUF_NO_MEMORY;
        return;
    }

    for (i = 0; i < count; i++) {
        ngx_atp_message_transcript(out, messages[i]);

        sizes[i] = out->str.len - start;
        out->str.len = start;
    }

    /* only a summary that was made for a larger window is over this */

    first = count && ngx_atp_json_flag(messages[0], "summary", 0);
    summary = first ? ngx_min(sizes[0], size * 3 / 4) : 0;

    cap = ngx_atp_largest_part(sizes + first, count - first, size - summary);

    for (i = 0; i < count; i++) {
        start = out->str.len;

        ngx_atp_message_transcript(out, messages[i]);

        part.data = out->str.data + start;
        part.len = out->str.len - start;

        limit = i < first ? summary : cap;

        if (part.len > limit) {
            out->str.len = start + ngx_atp_text_fit(&part, limit);

            ngx_atp_json_write(out, " [cut]");
        }

        ngx_atp_json_write(out, "\n\n");
    }
}


/* the most that each may keep, for all to fit in "total" */

static size_t
ngx_atp_largest_part(const size_t *sizes, ngx_uint_t count, size_t total)
{
    size_t      low, high, cap, sum;
    ngx_uint_t  i;

    low = 0;
    high = total;

    while (low < high) {
        cap = high - (high - low) / 2;

        for (sum = 0, i = 0; i < count; i++) {
            sum += ngx_min(sizes[i], cap);
        }

        if (sum <= total) {
            low = cap;

        } else {
            high = cap - 1;
        }
    }

    return low;
}


static void
ngx_atp_message_transcript(ngx_atp_buf_t *out, const ngx_atp_json_t *message)
{
    ngx_atp_json_t  *item;

    ngx_atp_json_write(out, "%V: %V", ngx_atp_json_text(message, "role"),
                       ngx_atp_json_text(message, "text"));

    ngx_atp_json_each(item, ngx_atp_json_get(message, "files")) {
        ngx_atp_json_write(out, "\n(file %V)", ngx_atp_json_text(item, "name"));
    }

    ngx_atp_json_each(item, ngx_atp_json_get(message, "calls")) {
        ngx_atp_json_write(out, "\n(calls %V %J)",
                           ngx_atp_json_text(item, "name"),
                           ngx_atp_json_get(item, "arguments"));
    }
}


void
ngx_atp_context_write_summary(ngx_atp_buf_t *out, const ngx_str_t *summary)
{
    ngx_atp_json_write(out, "{'role':'user','summary':true,'text':'This "
                       "summary stands for the earlier part of the "
                       "conversation:\\n\\n%E'}", summary);
}
