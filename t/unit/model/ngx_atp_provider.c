
#include "ngx_atp_provider.h"


#define MAX_TEXT  (64 * 1024 * 1024)


static ngx_str_t *
swap(ngx_str_t *text, u_char from, u_char to)
{
    size_t  i;

    for (i = 0; i < text->len; i++) {
        if (text->data[i] == from) {
            text->data[i] = to;
        }
    }

    return text;
}


static ngx_int_t
keep(ngx_atp_buf_t *buf, ngx_str_t *delta)
{
    check(delta->len && ngx_atp_text_valid(delta));

    ngx_atp_buf_add(buf, delta);

    return buf->failed ? NGX_ERROR : NGX_OK;
}


static ngx_int_t
on_text(ngx_atp_answer_t *answer, ngx_str_t *delta)
{
    return keep(&((heard_t *) answer->data)->text, delta);
}


static ngx_int_t
on_reasoning(ngx_atp_answer_t *answer, ngx_str_t *delta)
{
    return keep(&((heard_t *) answer->data)->reasoning, delta);
}


ngx_int_t
ngx_atp_provider_begin(heard_t *heard, ngx_pool_t *pool, const char *protocol,
    ngx_uint_t status)
{
    ngx_memzero(heard, sizeof(heard_t));

    heard->dialect.protocol = ngx_atp_model_protocol(str(protocol));
    ngx_str_set(&heard->dialect.model, "m");
    ngx_str_set(&heard->dialect.producer, "main");

    ngx_atp_buf_init(&heard->text, pool, MAX_TEXT);
    ngx_atp_buf_init(&heard->reasoning, pool, MAX_TEXT);

    heard->answer.pool = pool;
    heard->answer.dialect = &heard->dialect;
    heard->answer.lists_citations = 1;
    heard->answer.on_text = on_text;
    heard->answer.on_reasoning = on_reasoning;
    heard->answer.data = heard;

    return ngx_atp_answer_begin(&heard->answer, status, S("text/html"));
}


ngx_int_t
ngx_atp_provider_feed(heard_t *heard, const char *bytes)
{
    ngx_str_t  copy;

    copy.len = strlen(bytes);
    copy.data = (u_char *) strdup(bytes);

    swap(&copy, '\'', '"');

    heard->fed = ngx_atp_answer_feed(&heard->answer, copy.data, copy.len);

    free(copy.data);

    return heard->fed;
}


/* feeds "first" bytes, then the rest in pieces; returns all that it found */

static ngx_str_t *
read_split(heard_t *heard, ngx_str_t *bytes, size_t first, size_t piece)
{
    size_t                 i, n;
    ngx_atp_buf_t          calls;
    ngx_atp_answer_t      *answer;
    ngx_atp_model_call_t  *call;

    answer = &heard->answer;

    for (i = 0, n = first; i < bytes->len; i += n, n = piece) {
        n = ngx_min(n, bytes->len - i);
        heard->fed = ngx_atp_answer_feed(answer, bytes->data + i, n);
    }

    check_int(ngx_atp_answer_finish(answer), NGX_OK);

    ngx_atp_buf_init(&calls, answer->pool, MAX_TEXT);
    call = answer->calls->elts;

    for (i = 0; i < answer->calls->nelts; i++) {
        ngx_atp_json_write(&calls, call[i].arguments ? "%s%V%J" : "%s%V?",
                           i ? " " : "", &call[i].name, call[i].arguments);
    }

    heard->calls = *swap(&calls.str, '"', '\'');

    return ngx_atp_json_format(answer->pool,
                               "%i %i %i%i%i%i %L %L %L %i %V|%V|%V|%V|%V",
                               heard->fed, (ngx_int_t) answer->outcome,
                               answer->cut, answer->filtered, answer->paused,
                               answer->provider_acted, answer->input_tokens,
                               answer->cached_tokens, answer->output_tokens,
                               answer->output_bytes, &heard->text.str,
                               &heard->reasoning.str, &heard->calls,
                               &answer->echo, &answer->detail);
}


heard_t *
ngx_atp_provider_hear(ngx_pool_t *pool, const char *protocol, const char *model,
    ngx_uint_t status, const char *bytes)
{
    size_t       at;
    heard_t     *heard, again;
    ngx_str_t   *input, *found, *split;
    ngx_flag_t   same;
    ngx_pool_t  *other;

    input = swap(str(bytes), '\'', '"');
    heard = ngx_palloc(pool, sizeof(heard_t));

    ngx_atp_provider_begin(heard, pool, protocol, status);
    heard->dialect.model = *str(model);
    found = read_split(heard, input, input->len, 0);

    /* the first round goes byte by byte */

    for (at = 0, same = 1; at < input->len && same; at++) {
        other = ngx_atp_host_pool();

        ngx_atp_provider_begin(&again, other, protocol, status);
        again.dialect.model = heard->dialect.model;

        split = read_split(&again, input, at, at ? input->len : 1);
        same = check(ngx_atp_text_equal(split, found));

        ngx_destroy_pool(other);
    }

    return heard;
}


void
ngx_atp_provider_prompt(ngx_pool_t *pool, const char *protocol,
    ngx_atp_json_t *spec, ngx_atp_dialect_t *dialect, ngx_atp_prompt_t *prompt)
{
    ngx_str_t           *name;
    ngx_uint_t           paused;
    ngx_atp_json_t      *item;
    ngx_atp_media_t     *media;
    ngx_atp_function_t  *function;

    paused = ngx_atp_host_pause_failure();

    ngx_memzero(dialect, sizeof(ngx_atp_dialect_t));

    name = ngx_atp_json_string(spec, "model");
    dialect->model = name ? *name : *str("m");

    name = ngx_atp_json_string(spec, "producer");
    dialect->producer = name ? *name : *str("main");

    dialect->protocol = ngx_atp_model_protocol(str(protocol));
    dialect->max_output_tokens = ngx_atp_json_integer(spec, "max", 0);
    dialect->body = ngx_atp_json_get(spec, "body");

    ngx_memzero(prompt, sizeof(ngx_atp_prompt_t));

    prompt->system = *ngx_atp_json_text(spec, "system");
    prompt->forbid_calls = ngx_atp_json_flag(spec, "forbid", 0);
    prompt->messages = ngx_palloc(pool, 256 * sizeof(void *));
    prompt->functions = ngx_palloc(pool, 8 * sizeof(void *));
    prompt->media = ngx_array_create(pool, 1, sizeof(ngx_atp_media_t));

    ngx_atp_json_each(item, ngx_atp_json_get(spec, "messages")) {
        prompt->messages[prompt->nmessages++] = item;
    }

    ngx_atp_json_each(item, ngx_atp_json_get(spec, "functions")) {
        function = ngx_palloc(pool, sizeof(ngx_atp_function_t));
        function->name = *ngx_atp_json_text(item, "name");
        function->description = *ngx_atp_json_text(item, "description");
        function->parameters = ngx_atp_json_get(item, "parameters");

        prompt->functions[prompt->nfunctions++] = function;
    }

    ngx_atp_json_each(item, ngx_atp_json_get(spec, "media")) {
        media = ngx_array_push(prompt->media);
        media->id = *ngx_atp_json_text(item, "id");
        media->content = *ngx_atp_json_text(item, "content");
        media->text = ngx_atp_json_flag(item, "text", 0);
    }

    ngx_atp_host_resume_failure(paused);
}


ngx_str_t *
ngx_atp_provider_ask(ngx_pool_t *pool, const char *protocol,
    ngx_atp_json_t *spec)
{
    ngx_uint_t                i;
    ngx_atp_buf_t            *body;
    ngx_atp_prompt_t          prompt;
    ngx_atp_dialect_t         dialect;
    ngx_atp_model_request_t   request;

    ngx_atp_provider_prompt(pool, protocol, spec, &dialect, &prompt);

    check_int(ngx_atp_model_request(pool, &dialect, &prompt, &request), NGX_OK);

    body = ngx_palloc(pool, sizeof(ngx_atp_buf_t));
    ngx_atp_buf_init(body, pool, MAX_TEXT);

    for (i = 0; i < request.body->nelts; i++) {
        ngx_atp_buf_add(body, (ngx_str_t *) request.body->elts + i);
    }

    check(ngx_atp_json_parse(pool, &body->str, NGX_ATP_JSON_STRICT, NULL));

    return swap(&body->str, '"', '\'');
}


/* by way of text, as a message travels through Redis */

ngx_atp_json_t *
ngx_atp_provider_follow(ngx_pool_t *pool, heard_t *heard, ngx_atp_json_t *spec)
{
    ngx_str_t             *text;
    ngx_uint_t             i, n;
    ngx_atp_buf_t          out;
    ngx_atp_model_call_t  *call;

    call = heard->answer.calls->elts;
    n = heard->answer.calls->nelts;
    text = ngx_atp_json_string(spec, "stored_text");

    ngx_atp_buf_init(&out, pool, MAX_TEXT);

    ngx_atp_json_write(&out, "{%M%,'messages':[{'role':'user','text':'q'},"
                       "{'role':'assistant','text':%Q,'calls':[",
                       spec, text ? text : &heard->text.str);

    for (i = 0; i < n; i++) {
        ngx_atp_json_write(&out, "%,{'id':'id%i','name':%Q,'arguments':{%M}}",
                           i, &call[i].name, call[i].arguments);
    }

    ngx_atp_json_write(&out, heard->answer.echo.len ? "],'echo':%V}" : "]}",
                       &heard->answer.echo);

    for (i = 0; i < n; i++) {
        ngx_atp_json_write(&out, ",{'role':'tool','id':'id%i','text':'r'}", i);
    }

    ngx_atp_json_write(&out, "]}");

    return ngx_atp_json_parse(pool, &out.str, NGX_ATP_JSON_STRICT, NULL);
}
