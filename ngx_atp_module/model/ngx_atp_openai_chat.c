
/*
 * OpenAI's Chat Completions and its clones.  Clones refuse the fields that
 * they do not know, so only the core ones are sent.
 */


#include "model/ngx_atp_protocol.h"
#include "model/ngx_atp_stop_reason.h"


static void ngx_atp_openai_chat_options(ngx_atp_composer_t *composer,
    ngx_atp_buf_t *out);
static const char *ngx_atp_openai_chat_cap(const ngx_atp_dialect_t *dialect);
static void ngx_atp_openai_chat_function(ngx_atp_buf_t *out,
    const ngx_atp_function_t *function, const ngx_str_t *schema);
static void ngx_atp_openai_chat_history(ngx_atp_composer_t *composer);
static void ngx_atp_openai_chat_user(ngx_atp_composer_t *composer,
    ngx_atp_utterance_t *utterance);
static void ngx_atp_openai_chat_file(ngx_atp_composer_t *composer,
    ngx_atp_part_t *part);
static void ngx_atp_openai_chat_assistant(ngx_atp_composer_t *composer,
    ngx_atp_utterance_t *utterance);
static void ngx_atp_openai_chat_calls(ngx_atp_composer_t *composer,
    ngx_atp_utterance_t *utterance);
static void ngx_atp_openai_chat_thoughts(ngx_atp_composer_t *composer,
    ngx_atp_utterance_t *utterance);
static void ngx_atp_openai_chat_details(ngx_atp_buf_t *out,
    ngx_atp_utterance_t *utterance);
static ngx_flag_t ngx_atp_openai_chat_is_gemini(
    const ngx_atp_dialect_t *dialect);
static ngx_flag_t ngx_atp_openai_chat_is_mistral(
    const ngx_atp_dialect_t *dialect);
static ngx_flag_t ngx_atp_openai_chat_is_deepseek(
    const ngx_atp_dialect_t *dialect);

static void ngx_atp_openai_chat_event(ngx_atp_reader_t *reader,
    ngx_atp_json_t *chunk);
static void ngx_atp_openai_chat_whole(ngx_atp_reader_t *reader,
    ngx_atp_json_t *body);
static void ngx_atp_openai_chat_choice(ngx_atp_reader_t *reader,
    ngx_atp_json_t *choice);
static void ngx_atp_openai_chat_content(ngx_atp_reader_t *reader,
    ngx_atp_json_t *content);
static void ngx_atp_openai_chat_text(ngx_atp_reader_t *reader,
    ngx_str_t *delta);
static void ngx_atp_openai_chat_reasoning(ngx_atp_reader_t *reader,
    ngx_atp_json_t *delta);
static void ngx_atp_openai_chat_detail(ngx_atp_reader_t *reader,
    ngx_atp_json_t *detail, ngx_flag_t show);
static void ngx_atp_openai_chat_fragment(ngx_atp_reader_t *reader,
    ngx_atp_json_t *fragment, ngx_flag_t whole);
static ngx_atp_block_t *ngx_atp_openai_chat_match(ngx_atp_reader_t *reader,
    ngx_atp_json_t *fragment, int64_t index);
static ngx_flag_t ngx_atp_openai_chat_follows(ngx_atp_block_t *call,
    ngx_atp_json_t *function);
static void ngx_atp_openai_chat_signature(ngx_atp_reader_t *reader,
    ngx_atp_block_t *call, ngx_atp_json_t *holder);
static void ngx_atp_openai_chat_usage(ngx_atp_answer_t *answer,
    ngx_atp_json_t *usage);
static void ngx_atp_openai_chat_complete(ngx_atp_reader_t *reader,
    ngx_atp_block_t *block);


const ngx_atp_protocol_t  ngx_atp_openai_chat = {
    .name = ngx_string("openai_chat"),
    .path = ngx_string("/chat/completions"),
    .history_key = "messages",
    .no_calls = "\"none\"",
    .end_marker = "[DONE]",
    .text_results = 1,
    .write_options = ngx_atp_openai_chat_options,
    .write_function = ngx_atp_openai_chat_function,
    .write_history = ngx_atp_openai_chat_history,
    .read_event = ngx_atp_openai_chat_event,
    .read_whole = ngx_atp_openai_chat_whole,
    .complete_block = ngx_atp_openai_chat_complete
};


/*
 * Plain reasoning is kept in a THOUGHT block that is named after its field.
 * Each of OpenRouter's "reasoning_details" is an ITEM named after its type.
 */


static void
ngx_atp_openai_chat_options(ngx_atp_composer_t *composer, ngx_atp_buf_t *out)
{
    const char               *cap;
    const ngx_atp_dialect_t  *dialect;

    dialect = composer->dialect;

    ngx_atp_json_write(out, "'model':%Q,'stream':true", &dialect->model);

    if (ngx_atp_json_flag(dialect->body, "stream", 1)) {
        ngx_atp_json_write(out, ",'stream_options':{'include_usage':true}");
    }

    cap = ngx_atp_openai_chat_cap(dialect);

    if (cap && dialect->max_output_tokens) {
        ngx_atp_json_write(out, ",%q:%i", cap, dialect->max_output_tokens);
    }
}


/* the name of the output cap; NULL where "body" has a cap of its own */

static const char *
ngx_atp_openai_chat_cap(const ngx_atp_dialect_t *dialect)
{
    ngx_flag_t       openai;
    ngx_atp_json_t  *old, *new;

    old = ngx_atp_json_get(dialect->body, "max_tokens");
    new = ngx_atp_json_get(dialect->body, "max_completion_tokens");

    if (ngx_atp_json_is(old, NGX_ATP_JSON_NUMBER)
        || ngx_atp_json_is(new, NGX_ATP_JSON_NUMBER))
    {
        return NULL;
    }

    openai = (ngx_atp_model_begins(dialect, "gpt-")
              && !ngx_atp_model_begins(dialect, "gpt-oss"))
             || ngx_atp_model_begins(dialect, "ft:gpt-")
             || ngx_atp_model_begins(dialect, "ft:o4")
             || (dialect->model.len > 1 && dialect->model.data[0] == 'o'
                 && dialect->model.data[1] >= '1'
                 && dialect->model.data[1] <= '9');

    /* a null for one name in "body" asks for the other name */

    if (old) {
        return "max_completion_tokens";
    }

    if (new) {
        return "max_tokens";
    }

    return openai ? "max_completion_tokens" : "max_tokens";
}


static void
ngx_atp_openai_chat_function(ngx_atp_buf_t *out,
    const ngx_atp_function_t *function, const ngx_str_t *schema)
{
    ngx_atp_json_write(out, "%,{'type':'function','function':{'name':%Q,"
                       "'description':'%E','parameters':%V}}",
                       &function->name, &function->description, schema);
}


static void
ngx_atp_openai_chat_history(ngx_atp_composer_t *composer)
{
    ngx_atp_buf_t        *out;
    ngx_atp_role_e        previous;
    ngx_atp_utterance_t  *utterance;

    out = &composer->out;
    previous = NGX_ATP_ROLE_USER;

    if (ngx_atp_call_ids_restore(&composer->dialog, composer->temp) != NGX_OK) {
        composer->failed |= NGX_ATP_BUF_NO_MEMORY;
    }

    if (!ngx_atp_text_blank(&composer->prompt->system)) {
        ngx_atp_json_write(out, "{'role':'system','content':%Q}",
                           &composer->prompt->system);
    }

    ngx_atp_dialog_each(utterance, &composer->dialog.utterances) {

        switch (utterance->role) {

        case NGX_ATP_ROLE_USER:

            if (previous == NGX_ATP_ROLE_TOOL
                && ngx_atp_openai_chat_is_mistral(composer->dialect))
            {
                ngx_atp_json_write(out, ",{'role':'assistant',"
                                   "'content':'I have the results.'}");
            }

            ngx_atp_openai_chat_user(composer, utterance);
            break;

        case NGX_ATP_ROLE_ASSISTANT:
            ngx_atp_openai_chat_assistant(composer, utterance);
            break;

        default:
            ngx_atp_json_write(out, ",{'role':'tool','tool_call_id':%Q,"
                               "'content':", &utterance->id);
            ngx_atp_composer_paragraphs(composer, utterance);
        }

        ngx_atp_json_write(out, "}");

        previous = utterance->role;
    }
}


static void
ngx_atp_openai_chat_user(ngx_atp_composer_t *composer,
    ngx_atp_utterance_t *utterance)
{
    ngx_atp_buf_t   *out;
    ngx_atp_part_t  *part;

    out = &composer->out;

    ngx_atp_json_write(out, "%,{'role':'user','content':");

    /* servers of text-only models may take nothing but a string */

    if (!ngx_atp_dialog_has_media(utterance)) {
        ngx_atp_composer_paragraphs(composer, utterance);
        return;
    }

    ngx_atp_json_write(out, "[");

    ngx_atp_dialog_each(part, &utterance->parts) {

        if (part->kind == NGX_ATP_PART_TEXT) {
            ngx_atp_json_write(out, "%,{'type':'text','text':");
            ngx_atp_composer_string(composer, part);
            ngx_atp_json_write(out, "}");

        } else {
            ngx_atp_openai_chat_file(composer, part);
        }
    }

    ngx_atp_json_write(out, "]");
}


/*
 * Gemini and Mistral refuse OpenAI's "file" part.  A router, whose names have
 * a slash, takes it and translates.  This can go when those two take it.
 */

static void
ngx_atp_openai_chat_file(ngx_atp_composer_t *composer, ngx_atp_part_t *part)
{
    const char               *end;
    ngx_atp_buf_t            *out;
    const ngx_atp_dialect_t  *dialect;

    out = &composer->out;
    dialect = composer->dialect;
    end = "}}";

    if (part->kind == NGX_ATP_PART_IMAGE
        || ngx_atp_openai_chat_is_gemini(dialect))
    {
        ngx_atp_json_write(out, "%,{'type':'image_url','image_url':{'url':");

    } else if (ngx_atp_openai_chat_is_mistral(dialect)
               && memchr(dialect->model.data, '/', dialect->model.len) == NULL)
    {
        ngx_atp_json_write(out, "%,{'type':'document_url','document_name':%Q,"
                           "'document_url':", &part->name);
        end = "}";

    } else {
        ngx_atp_json_write(out, "%,{'type':'file','file':{'filename':%Q,"
                           "'file_data':", &part->name);
    }

    ngx_atp_composer_data_url(composer, part);
    ngx_atp_json_write(out, "%s", end);
}


static void
ngx_atp_openai_chat_assistant(ngx_atp_composer_t *composer,
    ngx_atp_utterance_t *utterance)
{
    ngx_atp_json_write(&composer->out, ",{'role':'assistant','content':");

    if (ngx_atp_dialog_find(utterance, NGX_ATP_PART_TEXT)) {
        ngx_atp_composer_paragraphs(composer, utterance);

    } else {
        ngx_atp_json_write(&composer->out, "null");
    }

    ngx_atp_openai_chat_thoughts(composer, utterance);

    if (ngx_atp_dialog_find(utterance, NGX_ATP_PART_CALL)) {
        ngx_atp_openai_chat_calls(composer, utterance);
    }
}


static void
ngx_atp_openai_chat_calls(ngx_atp_composer_t *composer,
    ngx_atp_utterance_t *utterance)
{
    ngx_flag_t                sign;
    ngx_atp_buf_t            *out;
    ngx_atp_part_t           *part;
    const ngx_atp_dialect_t  *dialect;

    out = &composer->out;
    dialect = composer->dialect;

    /*
     * From version 3, Gemini wants a signature on a step's first call, and
     * has a placeholder for those it did not make.  Others refuse the field.
     */

    sign = ngx_atp_openai_chat_is_gemini(dialect)
           && !ngx_atp_model_begins(dialect, "gemini-2.")
           && !ngx_atp_model_begins(dialect, "google/gemini-2.");

    ngx_atp_json_write(out, ",'tool_calls':[");

    ngx_atp_dialog_each(part, &utterance->parts) {

        if (part->kind != NGX_ATP_PART_CALL) {
            continue;
        }

        ngx_atp_json_write(out, "%,{'id':%Q,'type':'function','function':"
                           "{'name':%Q,'arguments':", &part->id, &part->name);
        ngx_atp_composer_arguments(composer, part);
        ngx_atp_json_write(out, "}%M", part->members);

        if (sign && part->members == NULL) {
            ngx_atp_json_write(out, ",'extra_content':{'google':{"
                               "'thought_signature':"
                               "'skip_thought_signature_validator'}}");
        }

        ngx_atp_json_write(out, "}");

        sign = 0;
    }

    ngx_atp_json_write(out, "]");
}


static void
ngx_atp_openai_chat_thoughts(ngx_atp_composer_t *composer,
    ngx_atp_utterance_t *utterance)
{
    ngx_atp_part_t  *thought;

    if (ngx_atp_dialog_find(utterance, NGX_ATP_PART_ITEM)) {
        ngx_atp_openai_chat_details(&composer->out, utterance);
        return;
    }

    thought = ngx_atp_dialog_find(utterance, NGX_ATP_PART_THOUGHT);

    if (thought) {
        ngx_atp_json_write(&composer->out, "%M", thought->members);

    } else if (ngx_atp_openai_chat_is_deepseek(composer->dialect)) {
        ngx_atp_json_write(&composer->out, ",'reasoning_content':''");
    }
}


static void
ngx_atp_openai_chat_details(ngx_atp_buf_t *out, ngx_atp_utterance_t *utterance)
{
    ngx_str_t       *id;
    ngx_atp_part_t  *part, *call;

    ngx_atp_json_write(out, ",'reasoning_details':[");

    ngx_atp_dialog_each(part, &utterance->parts) {

        if (part->kind != NGX_ATP_PART_ITEM) {
            continue;
        }

        ngx_atp_json_write(out, "%,{%M", part->members);

        /* a signature names its call by an id that we have replaced */

        id = &part->label;

        ngx_atp_dialog_each(call, &utterance->parts) {
            if (call->kind == NGX_ATP_PART_CALL && id == &part->label
                && ngx_atp_text_equal(&call->label, id))
            {
                id = &call->id;
            }
        }

        ngx_atp_json_write(out, part->label.len ? "%,'id':%Q}" : "}", id);
    }

    ngx_atp_json_write(out, "]");
}


static ngx_flag_t
ngx_atp_openai_chat_is_gemini(const ngx_atp_dialect_t *dialect)
{
    return ngx_atp_model_begins(dialect, "gemini-")
           || ngx_atp_model_begins(dialect, "models/gemini-")
           || (dialect->reseller == NGX_ATP_VERTEX
               && ngx_atp_model_begins(dialect, "google/gemini-"));
}


/*
 * Mistral, Devstral, Pixtral and their kin refuse a user message right after
 * a result, on any server, since it is their chat template that does.
 */

static ngx_flag_t
ngx_atp_openai_chat_is_mistral(const ngx_atp_dialect_t *dialect)
{
    u_char  *name, *last;

    name = dialect->model.data;
    last = name + dialect->model.len;

    return dialect->model.len > 5
           && (ngx_strlcasestrn(name, last, (u_char *) "stral", 5 - 1)
               || ngx_strlcasestrn(name, last, (u_char *) "xtral", 5 - 1));
}


/* in thinking mode its API wants the field on every assistant message */

static ngx_flag_t
ngx_atp_openai_chat_is_deepseek(const ngx_atp_dialect_t *dialect)
{
    return ngx_atp_model_begins(dialect, "deepseek-")
           && !ngx_atp_model_begins(dialect, "deepseek-r1")
           && !ngx_atp_model_begins(dialect, "deepseek-ai/");
}


static void
ngx_atp_openai_chat_event(ngx_atp_reader_t *reader, ngx_atp_json_t *chunk)
{
    ngx_atp_json_t  *groq, *choice, *url;

    groq = ngx_atp_json_get(chunk, "x_groq");

    ngx_atp_openai_chat_usage(reader->answer, ngx_atp_json_get(groq, "usage"));
    ngx_atp_openai_chat_usage(reader->answer, ngx_atp_json_get(chunk, "usage"));

    /* Perplexity's */

    ngx_atp_json_each(url, ngx_atp_json_get(chunk, "citations")) {
        ngx_atp_citations_add(reader, url);
    }

    ngx_atp_json_each(choice, ngx_atp_json_get(chunk, "choices")) {
        if (ngx_atp_json_integer(choice, "index", 0) == 0) {
            ngx_atp_openai_chat_choice(reader, choice);
        }
    }
}


static void
ngx_atp_openai_chat_whole(ngx_atp_reader_t *reader, ngx_atp_json_t *body)
{
    if (ngx_atp_json_is(ngx_atp_json_get(body, "choices"), NGX_ATP_JSON_ARRAY))
    {
        ngx_atp_openai_chat_event(reader, body);
        reader->ended = 1;
    }
}


static void
ngx_atp_openai_chat_choice(ngx_atp_reader_t *reader, ngx_atp_json_t *choice)
{
    ngx_atp_json_t   *delta, *fragment, *item, *image;
    ngx_atp_block_t  *call;

    static ngx_str_t  no_caption;

    if (ngx_atp_json_first(ngx_atp_json_get(choice, "error"))) {
        ngx_atp_reader_error(reader, choice);
        return;
    }

    delta = ngx_atp_json_get(choice, reader->buffering ? "message" : "delta");

    ngx_atp_openai_chat_reasoning(reader, delta);
    ngx_atp_openai_chat_content(reader, ngx_atp_json_get(delta, "content"));
    ngx_atp_openai_chat_text(reader, ngx_atp_json_text(delta, "refusal"));

    ngx_atp_json_each(item, ngx_atp_json_get(delta, "annotations")) {
        ngx_atp_citations_add(reader, ngx_atp_json_get(item, "url_citation"));
    }

    /* OpenRouter's */

    ngx_atp_json_each(item, ngx_atp_json_get(delta, "images")) {
        image = ngx_atp_json_get(item, "image_url");

        ngx_atp_reader_image(reader, ngx_atp_json_text(image, "url"),
                             &no_caption);
    }

    ngx_atp_json_each(fragment, ngx_atp_json_get(delta, "tool_calls")) {
        ngx_atp_openai_chat_fragment(reader, fragment, reader->buffering);
    }

    if (reader->ncalls) {
        call = reader->first;

        while (call && call->kind != NGX_ATP_PART_CALL) {
            call = call->next;
        }

        ngx_atp_openai_chat_signature(reader, call, delta);
    }

    /* the stream goes on after the reason, with the usage */

    if (ngx_atp_stop_reason_read(reader,
                                 ngx_atp_json_text(choice, "finish_reason"))
        == NGX_OK)
    {
        reader->ended = 1;
    }
}


/* Mistral's reasoning models send a list of chunks in place of the string */

static void
ngx_atp_openai_chat_content(ngx_atp_reader_t *reader, ngx_atp_json_t *content)
{
    ngx_atp_json_t  *chunk, *thought;

    ngx_atp_openai_chat_text(reader, ngx_atp_json_text(content, NULL));

    ngx_atp_json_each(chunk, content) {
        ngx_atp_json_each(thought, ngx_atp_json_get(chunk, "thinking")) {
            ngx_atp_reader_reasoning(reader,
                                     ngx_atp_json_text(thought, "text"));
        }

        ngx_atp_openai_chat_text(reader, ngx_atp_json_text(chunk, "text"));
    }
}


static void
ngx_atp_openai_chat_text(ngx_atp_reader_t *reader, ngx_str_t *delta)
{
    ngx_atp_block_t  *block;

    if (delta->len == 0) {
        return;
    }

    block = reader->last_text;

    if (block == NULL) {
        block = ngx_atp_reader_find(reader, NGX_ATP_PART_TEXT, 0);
    }

    if (block == NULL) {
        block = ngx_atp_reader_open(reader, NGX_ATP_PART_TEXT, 0);
    }

    if (block) {
        ngx_atp_reader_text(reader, block, delta);
    }
}


static void
ngx_atp_openai_chat_reasoning(ngx_atp_reader_t *reader, ngx_atp_json_t *delta)
{
    ngx_str_t        *text;
    ngx_atp_json_t   *field, *detail;
    ngx_atp_block_t  *block;

    /* a server that sends several of these repeats the text in each */

    field = ngx_atp_json_get(delta, "reasoning_content");

    if (ngx_atp_json_text(field, NULL)->len == 0) {
        field = ngx_atp_json_get(delta, "reasoning");
    }

    text = ngx_atp_json_text(field, NULL);

    ngx_atp_reader_reasoning(reader, text);

    ngx_atp_json_each(detail, ngx_atp_json_get(delta, "reasoning_details")) {
        ngx_atp_openai_chat_detail(reader, detail, text->len == 0);
    }

    if (text->len == 0
        || ngx_atp_reader_find(reader, NGX_ATP_PART_ITEM, NGX_ATP_NO_INDEX))
    {
        return;
    }

    block = ngx_atp_reader_find(reader, NGX_ATP_PART_THOUGHT, 0);

    if (block == NULL) {
        block = ngx_atp_reader_open(reader, NGX_ATP_PART_THOUGHT, 0);
    }

    if (block) {
        ngx_atp_reader_label(reader, &block->name, &field->key);
        ngx_atp_reader_collect(reader, block, text);
    }
}


static void
ngx_atp_openai_chat_detail(ngx_atp_reader_t *reader, ngx_atp_json_t *detail,
    ngx_flag_t show)
{
    int64_t           index;
    ngx_str_t        *type, *text;
    ngx_atp_json_t   *member;
    ngx_atp_block_t  *block;

    type = ngx_atp_json_text(detail, "type");
    index = ngx_atp_json_integer(detail, "index", NGX_ATP_NO_INDEX);
    block = ngx_atp_reader_find(reader, NGX_ATP_PART_ITEM, index);

    if (type->len == 0) {
        return;
    }

    /* encrypted data comes whole, and several may share an index */

    if (block == NULL || !ngx_atp_text_equal(&block->name, type)
        || ngx_atp_json_text(detail, "data")->len)
    {
        block = ngx_atp_reader_open(reader, NGX_ATP_PART_ITEM, index);
        if (block == NULL) {
            return;
        }

        ngx_atp_reader_label(reader, &block->name, type);

        ngx_atp_json_each(member, detail) {
            if (!ngx_atp_text_is(&member->key, "id")
                && !ngx_atp_text_is(&member->key, "text")
                && !ngx_atp_text_is(&member->key, "summary")
                && !ngx_atp_text_is(&member->key, "signature"))
            {
                ngx_atp_reader_keep(reader, &block->members, "%,%Q:%J",
                                    &member->key, member);
            }
        }
    }

    text = ngx_atp_json_text(detail, ngx_atp_text_is(type, "reasoning.summary")
                                     ? "summary" : "text");

    if (show) {
        ngx_atp_reader_reasoning(reader, text);
    }

    ngx_atp_reader_label(reader, &block->id, ngx_atp_json_text(detail, "id"));
    ngx_atp_reader_collect(reader, block, text);

    text = ngx_atp_json_text(detail, "signature");

    if (text->len) {
        ngx_atp_reader_forget(reader, &block->extra);
        ngx_atp_reader_keep(reader, &block->extra, "%V", text);
    }
}


static void
ngx_atp_openai_chat_fragment(ngx_atp_reader_t *reader, ngx_atp_json_t *fragment,
    ngx_flag_t whole)
{
    int64_t           index;
    ngx_atp_json_t   *function;
    ngx_atp_block_t  *call;

    index = ngx_atp_json_integer(fragment, "index", NGX_ATP_NO_INDEX);
    call = whole ? NULL : ngx_atp_openai_chat_match(reader, fragment, index);

    if (call == NULL) {
        call = ngx_atp_reader_open(reader, NGX_ATP_PART_CALL, index);
        if (call == NULL) {
            return;
        }
    }

    function = ngx_atp_json_get(fragment, "function");

    ngx_atp_reader_label(reader, &call->id, ngx_atp_json_text(fragment, "id"));
    ngx_atp_reader_label(reader, &call->name,
                         ngx_atp_json_text(function, "name"));
    ngx_atp_reader_arguments(reader, call,
                             ngx_atp_json_get(function, "arguments"));
    ngx_atp_openai_chat_signature(reader, call, fragment);
}


/* the call that a fragment goes on with, or NULL if it starts one */

static ngx_atp_block_t *
ngx_atp_openai_chat_match(ngx_atp_reader_t *reader, ngx_atp_json_t *fragment,
    int64_t index)
{
    ngx_str_t        *id;
    ngx_atp_block_t  *latest, *call;

    id = ngx_atp_json_text(fragment, "id");
    latest = ngx_atp_reader_find(reader, NGX_ATP_PART_CALL, index);
    call = latest;

    if (latest && latest->id.len && id->len) {
        while (call
               && (call->kind != NGX_ATP_PART_CALL
                   || (index != NGX_ATP_NO_INDEX && call->index != index)
                   || !ngx_atp_text_equal(&call->id, id)))
        {
            call = call->prev;
        }
    }

    if (call && index == NGX_ATP_NO_INDEX
        && ngx_atp_openai_chat_follows(call,
                                       ngx_atp_json_get(fragment, "function")))
    {
        return NULL;
    }

    return call;
}


/* Gemini's parallel calls may have neither an index nor an id of their own */

static ngx_flag_t
ngx_atp_openai_chat_follows(ngx_atp_block_t *call, ngx_atp_json_t *function)
{
    ngx_str_t  *name, *next, *sofar;

    name = ngx_atp_json_text(function, "name");
    next = ngx_atp_json_text(function, "arguments");
    sofar = &call->content.str;

    if (name->len == 0 || call->name.len == 0) {
        return 0;
    }

    return !ngx_atp_text_equal(name, &call->name)
           || (sofar->len && sofar->data[sofar->len - 1] == '}'
               && next->len && next->data[0] == '{');
}


static void
ngx_atp_openai_chat_signature(ngx_atp_reader_t *reader, ngx_atp_block_t *call,
    ngx_atp_json_t *holder)
{
    ngx_atp_json_t  *extra;

    extra = ngx_atp_json_get(holder, "extra_content");

    if (call && call->members.str.len == 0 && ngx_atp_json_first(extra)) {
        ngx_atp_reader_keep(reader, &call->members, "'extra_content':%J",
                            extra);
    }
}


static void
ngx_atp_openai_chat_usage(ngx_atp_answer_t *answer, ngx_atp_json_t *usage)
{
    int64_t          rest;
    ngx_atp_json_t  *details;

    if (ngx_atp_json_first(usage) == NULL) {
        return;
    }

    details = ngx_atp_json_get(usage, "prompt_tokens_details");

    answer->input_tokens = ngx_atp_reader_tokens(usage, "prompt_tokens",
                                                 answer->input_tokens);
    answer->output_tokens = ngx_atp_reader_tokens(usage, "completion_tokens",
                                                  answer->output_tokens);
    answer->cached_tokens = ngx_atp_reader_tokens(usage,
                                                  "prompt_cache_hit_tokens",
                                                  answer->cached_tokens);
    answer->cached_tokens = ngx_atp_reader_tokens(details, "cached_tokens",
                                                  answer->cached_tokens);

    answer->written_tokens = ngx_atp_reader_tokens(details,
                                                   "cache_write_tokens",
                                                   answer->written_tokens);

    answer->cached_tokens = ngx_min(answer->cached_tokens,
                                    answer->input_tokens);

    /* Gemini counts its thinking only in the total */

    rest = ngx_atp_reader_tokens(usage, "total_tokens", 0)
           - answer->input_tokens;

    if (answer->input_tokens && rest > answer->output_tokens) {
        answer->output_tokens = rest;
    }
}


static void
ngx_atp_openai_chat_complete(ngx_atp_reader_t *reader, ngx_atp_block_t *block)
{
    ngx_atp_buf_t  *out;

    out = &block->members;

    /* reasoning that led to no call is of no use to the next request */

    if (block->kind == NGX_ATP_PART_THOUGHT
        && (reader->ncalls
            || ngx_atp_openai_chat_is_deepseek(reader->answer->dialect)))
    {
        ngx_atp_json_write(out, "%Q:%Q", &block->name, &block->content.str);
    }

    if (block->kind != NGX_ATP_PART_ITEM) {
        return;
    }

    if (ngx_atp_text_is(&block->name, "reasoning.summary")) {
        ngx_atp_json_write(out, "%,'summary':'%E'", &block->content.str);

    } else if (block->content.str.len || block->extra.str.len) {
        ngx_atp_json_write(out, "%,'text':'%E'", &block->content.str);
    }

    if (block->extra.str.len) {
        ngx_atp_json_write(out, ",'signature':%Q", &block->extra.str);
    }
}
