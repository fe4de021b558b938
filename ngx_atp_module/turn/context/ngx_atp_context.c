
#include "turn/context/ngx_atp_context.h"


#define NGX_ATP_MESSAGE_TOKENS  4
#define NGX_ATP_MEDIA_TOKENS    1600


static size_t ngx_atp_json_size(const ngx_atp_json_t *value);
static int64_t ngx_atp_message_tokens(const ngx_atp_json_t *message);
static ngx_flag_t ngx_atp_message_strip(ngx_atp_json_t *message,
    const char *key);
static ngx_flag_t ngx_atp_message_repeats(const ngx_atp_json_t *one,
    const ngx_atp_json_t *two);
static ngx_flag_t ngx_atp_json_same(const ngx_atp_json_t *one,
    const ngx_atp_json_t *two);
static ngx_uint_t ngx_atp_context_least_split(const ngx_array_t *context);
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
    int64_t     tokens, counted;
    ngx_uint_t  i;

    tokens = 0;

    for (i = prompt->nmessages; i > 0; i--) {
        counted = ngx_atp_json_integer(prompt->messages[i - 1], "tokens", 0);

        if (counted > 0) {
            return tokens + counted;
        }

        tokens += ngx_atp_message_tokens(prompt->messages[i - 1]);
    }

    return ngx_atp_context_size(prompt);
}


int64_t
ngx_atp_context_size(const ngx_atp_prompt_t *prompt)
{
    size_t               size;
    int64_t              tokens;
    ngx_uint_t           i;
    ngx_atp_function_t  *function;

    tokens = 0;

    for (i = 0; i < prompt->nmessages; i++) {
        tokens += ngx_atp_message_tokens(prompt->messages[i]);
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
           + ngx_atp_json_text(message, "preface")->len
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
    ngx_atp_json_t  **messages;

    messages = context->elts;
    stripped = 0;

    for (i = 0; i < context->nelts; i++) {
        stripped += ngx_atp_message_strip(messages[i], key);
    }

    return stripped;
}


static ngx_flag_t
ngx_atp_message_strip(ngx_atp_json_t *message, const char *key)
{
    ngx_atp_json_t  **member;

    for (member = &message->first; *member; member = &(*member)->next) {

        if (ngx_atp_text_is(&(*member)->key, key)) {
            *member = (*member)->next;
            message->count--;
            return 1;
        }
    }

    return 0;
}


void
ngx_atp_message_set(ngx_atp_json_t *message, ngx_atp_json_t *member)
{
    (void) ngx_atp_message_strip(message, (char *) member->key.data);

    member->next = message->first;
    message->first = member;
    message->count++;
}


ngx_flag_t
ngx_atp_context_has(const ngx_array_t *context, const char *key)
{
    ngx_uint_t        i;
    ngx_atp_json_t  **messages;

    messages = context->elts;

    for (i = 0; i < context->nelts; i++) {
        if (ngx_atp_json_get(messages[i], key)) {
            return 1;
        }
    }

    return 0;
}


ngx_uint_t
ngx_atp_context_unanswered(const ngx_array_t *context)
{
    ngx_uint_t        n;
    ngx_atp_json_t  **messages;

    messages = context->elts;
    n = context->nelts;

    while (n && ngx_atp_message_from(messages[n - 1], "user")
           && !ngx_atp_json_flag(messages[n - 1], "summary", 0))
    {
        n--;
    }

    return context->nelts - n;
}


ngx_flag_t
ngx_atp_context_follows_failure(const ngx_array_t *context)
{
    ngx_uint_t        unanswered;
    ngx_atp_json_t  **messages;

    messages = context->elts;
    unanswered = ngx_atp_context_unanswered(context);

    if (unanswered == 1 && context->nelts > 1) {
        return ngx_atp_message_from(messages[context->nelts - 2], "tool");
    }

    return unanswered > 1;
}


ngx_uint_t
ngx_atp_context_repeats(const ngx_array_t *context, ngx_uint_t limit)
{
    ngx_uint_t        steps, period, same, last, repeats;
    ngx_atp_json_t  **messages;

    messages = context->elts;

    if (context->nelts == 0
        || !ngx_atp_message_from(messages[context->nelts - 1], "tool"))
    {
        return 0;
    }

    last = context->nelts - 1;
    repeats = 1;
    steps = 0;

    /* "period" is the number of messages in the latest step, then in two */

    for (period = 1; period <= last && steps < 2; period++) {

        if (ngx_atp_message_from(messages[last + 1 - period], "tool")) {
            continue;
        }

        steps++;
        same = 0;

        while (same < (limit - 1) * period && same + period <= last
               && ngx_atp_message_repeats(messages[last - same],
                                          messages[last - same - period]))
        {
            same++;
        }

        repeats = ngx_max(repeats, 1 + same / period);
    }

    return repeats;
}


/* neither the ids of calls nor the model's words around them count */

static ngx_flag_t
ngx_atp_message_repeats(const ngx_atp_json_t *one, const ngx_atp_json_t *two)
{
    ngx_atp_json_t  *a, *b;

    if (ngx_atp_message_from(one, "tool")) {
        return ngx_atp_message_from(two, "tool")
               && ngx_atp_json_first(ngx_atp_json_get(one, "files")) == NULL
               && ngx_atp_text_equal(ngx_atp_json_text(one, "text"),
                                     ngx_atp_json_text(two, "text"));
    }

    a = ngx_atp_json_first(ngx_atp_json_get(one, "calls"));
    b = ngx_atp_json_first(ngx_atp_json_get(two, "calls"));

    if (a == NULL) {
        return 0;
    }

    while (a && b
           && ngx_atp_text_equal(ngx_atp_json_text(a, "name"),
                                 ngx_atp_json_text(b, "name"))
           && ngx_atp_json_same(ngx_atp_json_get(a, "arguments"),
                                ngx_atp_json_get(b, "arguments")))
    {
        a = a->next;
        b = b->next;
    }

    return a == NULL && b == NULL;
}


/* as written: the order of members counts */

static ngx_flag_t
ngx_atp_json_same(const ngx_atp_json_t *one, const ngx_atp_json_t *two)
{
    if (one == NULL || two == NULL || one->type != two->type
        || !ngx_atp_text_equal(&one->key, &two->key)
        || !ngx_atp_text_equal(&one->text, &two->text))
    {
        return 0;
    }

    one = one->first;
    two = two->first;

    while (one && ngx_atp_json_same(one, two)) {
        one = one->next;
        two = two->next;
    }

    return one == NULL && two == NULL;
}


/* a summary of nothing but a summary would gain nothing */

static ngx_uint_t
ngx_atp_context_least_split(const ngx_array_t *context)
{
    ngx_atp_json_t  **messages = context->elts;

    return context->nelts && ngx_atp_json_flag(messages[0], "summary", 0) ? 2
                                                                          : 1;
}


ngx_uint_t
ngx_atp_context_older(const ngx_array_t *context, int64_t window,
    ngx_flag_t desperate)
{
    int64_t           tokens, kept;
    ngx_uint_t        i, least, tail;
    ngx_atp_json_t  **messages;

    messages = context->elts;

    if (context->nelts == 0) {
        return 0;
    }

    least = ngx_atp_context_least_split(context);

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

    return tail >= least ? tail : 0;
}


ngx_uint_t
ngx_atp_context_split(const ngx_array_t *context, int64_t window,
    ngx_flag_t desperate)
{
    int64_t           tokens;
    ngx_uint_t        i, least, tail, count;
    ngx_atp_json_t  **messages;

    messages = context->elts;
    least = ngx_atp_context_least_split(context);
    tail = ngx_atp_context_older(context, window, desperate);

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

    /* a summary is cut only if it was made for a larger window */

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
