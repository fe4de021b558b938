
/*
 * OpenAI's Responses, without state at the provider: each request carries
 * the whole history, with the reasoning in encrypted form.
 */


#include "model/ngx_atp_protocol.h"
#include "model/ngx_atp_stop_reason.h"


static void ngx_atp_responses_options(ngx_atp_composer_t *composer,
    ngx_atp_buf_t *out);
static void ngx_atp_responses_function(ngx_atp_buf_t *out,
    const ngx_atp_function_t *function, const ngx_str_t *schema);
static void ngx_atp_responses_history(ngx_atp_composer_t *composer);
static void ngx_atp_responses_content(ngx_atp_composer_t *composer,
    ngx_atp_utterance_t *utterance);
static void ngx_atp_responses_assistant(ngx_atp_composer_t *composer,
    ngx_atp_utterance_t *utterance);

static void ngx_atp_responses_event(ngx_atp_reader_t *reader,
    ngx_atp_json_t *event);
static void ngx_atp_responses_whole(ngx_atp_reader_t *reader,
    ngx_atp_json_t *body);
static void ngx_atp_responses_delta(ngx_atp_reader_t *reader,
    ngx_atp_json_t *event, ngx_atp_part_e kind);
static ngx_atp_block_t *ngx_atp_responses_item(ngx_atp_reader_t *reader,
    ngx_atp_json_t *item, int64_t index, ngx_flag_t added);
static ngx_atp_block_t *ngx_atp_responses_find(ngx_atp_reader_t *reader,
    ngx_atp_part_e kind, int64_t index, ngx_str_t *id);
static ngx_atp_block_t *ngx_atp_responses_open(ngx_atp_reader_t *reader,
    ngx_atp_part_e kind, int64_t index, ngx_str_t *id);
static void ngx_atp_responses_done(ngx_atp_reader_t *reader,
    ngx_atp_json_t *item, int64_t index);
static void ngx_atp_responses_message(ngx_atp_reader_t *reader,
    ngx_atp_block_t *block, ngx_atp_json_t *item);
static void ngx_atp_responses_call(ngx_atp_reader_t *reader,
    ngx_atp_block_t *block, ngx_atp_json_t *item);
static void ngx_atp_responses_reasoning(ngx_atp_reader_t *reader,
    ngx_atp_block_t *block, ngx_atp_json_t *item);
static void ngx_atp_responses_end(ngx_atp_reader_t *reader,
    ngx_atp_json_t *response, ngx_flag_t incomplete);
static void ngx_atp_responses_usage(ngx_atp_answer_t *answer,
    ngx_atp_json_t *response);
static void ngx_atp_responses_complete(ngx_atp_reader_t *reader,
    ngx_atp_block_t *block);


const ngx_atp_protocol_t  ngx_atp_openai_responses = {
    .name = ngx_string("openai_responses"),
    .path = ngx_string("/responses"),
    .history_key = "input",
    .no_calls = "\"none\"",
    .ordered = 1,
    .write_options = ngx_atp_responses_options,
    .write_function = ngx_atp_responses_function,
    .write_history = ngx_atp_responses_history,
    .read_event = ngx_atp_responses_event,
    .read_whole = ngx_atp_responses_whole,
    .complete_block = ngx_atp_responses_complete
};


static void
ngx_atp_responses_options(ngx_atp_composer_t *composer, ngx_atp_buf_t *out)
{
    const ngx_atp_dialect_t  *dialect;

    dialect = composer->dialect;

    ngx_atp_json_write(out, "'model':%Q,'stream':true,'store':false",
                       &dialect->model);

    /* the models that do not reason answer this with 400 */

    if (!ngx_atp_model_begins(dialect, "gpt-3")
        && !ngx_atp_model_begins(dialect, "gpt-4")
        && !ngx_atp_model_begins(dialect, "ft:gpt-4"))
    {
        ngx_atp_json_write(out, ",'include':['reasoning.encrypted_content']");
    }

    if (dialect->max_output_tokens) {
        ngx_atp_json_write(out, ",'max_output_tokens':%i",
                           dialect->max_output_tokens);
    }

    if (!ngx_atp_text_blank(&composer->prompt->system)) {
        ngx_atp_json_write(out, ",'instructions':%Q",
                           &composer->prompt->system);
    }
}


/* without "strict" the optional parameters are made mandatory */

static void
ngx_atp_responses_function(ngx_atp_buf_t *out,
    const ngx_atp_function_t *function, const ngx_str_t *schema)
{
    ngx_atp_json_write(out, "%,{'type':'function','name':%Q,"
                       "'description':'%E','parameters':%V,'strict':false}",
                       &function->name, &function->description, schema);
}


static void
ngx_atp_responses_history(ngx_atp_composer_t *composer)
{
    ngx_atp_utterance_t  *utterance;

    ngx_atp_dialog_each(utterance, &composer->dialog.utterances) {

        if (utterance->role == NGX_ATP_ROLE_ASSISTANT) {
            ngx_atp_responses_assistant(composer, utterance);
            continue;
        }

        if (utterance->role == NGX_ATP_ROLE_USER) {
            ngx_atp_json_write(&composer->out, "%,{'role':'user','content':");

        } else {
            ngx_atp_json_write(&composer->out,
                               ",{'type':'function_call_output',"
                               "'call_id':%Q,'output':", &utterance->id);
        }

        ngx_atp_responses_content(composer, utterance);
        ngx_atp_json_write(&composer->out, "}");
    }
}


static void
ngx_atp_responses_content(ngx_atp_composer_t *composer,
    ngx_atp_utterance_t *utterance)
{
    ngx_atp_buf_t   *out;
    ngx_atp_part_t  *part;

    out = &composer->out;

    if (!ngx_atp_dialog_has_media(utterance)) {
        ngx_atp_composer_paragraphs(composer, utterance);
        return;
    }

    ngx_atp_json_write(out, utterance->error
                            ? "[{'type':'input_text','text':'Error:'}" : "[");

    ngx_atp_dialog_each(part, &utterance->parts) {

        if (part->kind == NGX_ATP_PART_TEXT) {
            ngx_atp_json_write(out, "%,{'type':'input_text','text':");
            ngx_atp_composer_string(composer, part);

        } else if (part->kind == NGX_ATP_PART_IMAGE) {
            ngx_atp_json_write(out, "%,{'type':'input_image','detail':'auto',"
                               "'image_url':");
            ngx_atp_composer_data_url(composer, part);

        } else {
            ngx_atp_json_write(out, "%,{'type':'input_file','filename':%Q,"
                               "'file_data':", &part->name);
            ngx_atp_composer_data_url(composer, part);
        }

        ngx_atp_json_write(out, "}");
    }

    ngx_atp_json_write(out, "]");
}


static void
ngx_atp_responses_assistant(ngx_atp_composer_t *composer,
    ngx_atp_utterance_t *utterance)
{
    ngx_flag_t       reasoned, labelled;
    ngx_atp_buf_t   *out;
    ngx_atp_part_t  *part;

    out = &composer->out;
    reasoned = 0;

    ngx_atp_dialog_each(part, &utterance->parts) {

        /* an item's id is refused unless its reasoning comes with it */

        reasoned |= (part->kind == NGX_ATP_PART_THOUGHT);
        labelled = reasoned && part->label.len;

        ngx_atp_json_write(out, ",{%M", part->members);

        if (part->kind == NGX_ATP_PART_CALL) {
            ngx_atp_json_write(out, labelled ? "%,'id':%Q" : "", &part->label);
            ngx_atp_json_write(out, "%,'type':'function_call','call_id':%Q,"
                               "'name':%Q,'arguments':",
                               &part->id, &part->name);
            ngx_atp_composer_arguments(composer, part);

        } else if (part->kind == NGX_ATP_PART_TEXT && labelled) {
            ngx_atp_json_write(out, "%,'id':%Q,'type':'message',"
                               "'role':'assistant','status':'completed',"
                               "'content':[{'type':'output_text','text':%Q,"
                               "'annotations':[]}]", &part->label, &part->text);

        } else if (part->kind == NGX_ATP_PART_TEXT) {
            ngx_atp_json_write(out, "%,'role':'assistant','content':%Q",
                               &part->text);
        }

        ngx_atp_json_write(out, "}");
    }
}


static void
ngx_atp_responses_event(ngx_atp_reader_t *reader, ngx_atp_json_t *event)
{
    int64_t          index;
    ngx_str_t       *type;
    ngx_atp_json_t  *item, *response;

    type = ngx_atp_json_text(event, "type");

    if (ngx_atp_text_is(type, "response.output_text.delta")
        || ngx_atp_text_is(type, "response.refusal.delta"))
    {
        ngx_atp_responses_delta(reader, event, NGX_ATP_PART_TEXT);
        return;
    }

    if (ngx_atp_text_is(type, "response.reasoning_summary_text.delta")
        || ngx_atp_text_is(type, "response.reasoning_text.delta"))
    {
        ngx_atp_responses_delta(reader, event, NGX_ATP_PART_THOUGHT);
        return;
    }

    index = ngx_atp_json_integer(event, "output_index", NGX_ATP_NO_INDEX);
    item = ngx_atp_json_get(event, "item");
    response = ngx_atp_json_get(event, "response");

    if (ngx_atp_text_is(type, "response.function_call_arguments.delta")) {
        ngx_atp_responses_delta(reader, event, NGX_ATP_PART_CALL);

    } else if (ngx_atp_text_is(type, "response.reasoning_summary_part.added")) {
        reader->reasoning.paragraph = 1;

    } else if (ngx_atp_text_is(type, "response.output_item.added")) {
        (void) ngx_atp_responses_item(reader, item, index, 1);

    } else if (ngx_atp_text_is(type, "response.output_item.done")) {
        ngx_atp_responses_done(reader, item, index);

    } else if (ngx_atp_text_is(type, "response.completed")) {
        ngx_atp_responses_end(reader, response, 0);

    } else if (ngx_atp_text_is(type, "response.incomplete")) {
        ngx_atp_responses_end(reader, response, 1);

    } else if (ngx_atp_text_is(type, "response.failed")) {
        ngx_atp_responses_usage(reader->answer, response);
        ngx_atp_reader_error(reader, response);
    }
}


static void
ngx_atp_responses_whole(ngx_atp_reader_t *reader, ngx_atp_json_t *body)
{
    ngx_str_t  *status;

    status = ngx_atp_json_text(body, "status");

    if (ngx_atp_text_is(status, "completed")
        || ngx_atp_text_is(status, "incomplete"))
    {
        ngx_atp_responses_end(reader, body, 0);
    }
}


static void
ngx_atp_responses_delta(ngx_atp_reader_t *reader, ngx_atp_json_t *event,
    ngx_atp_part_e kind)
{
    int64_t           index;
    ngx_str_t        *id;
    ngx_atp_json_t   *delta;
    ngx_atp_block_t  *block;

    index = ngx_atp_json_integer(event, "output_index", NGX_ATP_NO_INDEX);
    id = ngx_atp_json_text(event, "item_id");
    delta = ngx_atp_json_get(event, "delta");

    block = ngx_atp_responses_find(reader, kind, index, id);

    if (block == NULL) {
        block = ngx_atp_responses_open(reader, kind, index, id);
        if (block == NULL) {
            return;
        }
    }

    if (kind == NGX_ATP_PART_TEXT) {
        ngx_atp_reader_text(reader, block, ngx_atp_json_text(delta, NULL));

    } else if (kind == NGX_ATP_PART_THOUGHT) {
        block->streamed = 1;
        ngx_atp_reader_reasoning(reader, ngx_atp_json_text(delta, NULL));

    } else {
        ngx_atp_reader_arguments(reader, block, delta);
    }
}


static ngx_atp_block_t *
ngx_atp_responses_item(ngx_atp_reader_t *reader, ngx_atp_json_t *item,
    int64_t index, ngx_flag_t added)
{
    ngx_str_t        *type, *id;
    ngx_atp_part_e    kind;
    ngx_atp_block_t  *block;

    type = ngx_atp_json_text(item, "type");
    id = ngx_atp_json_text(item, "id");

    if (type->len == 0) {
        return NULL;
    }

    if (ngx_atp_text_is(type, "message")) {
        kind = NGX_ATP_PART_TEXT;

    } else if (ngx_atp_text_is(type, "function_call")) {
        kind = NGX_ATP_PART_CALL;

    } else if (ngx_atp_text_is(type, "reasoning")) {
        kind = NGX_ATP_PART_THOUGHT;

    } else {
        kind = NGX_ATP_PART_ITEM;

        if (type->len > 5
            && ngx_strncmp(type->data + type->len - 5, "_call", 5) == 0)
        {
            reader->answer->provider_acted = 1;
        }
    }

    block = added ? NULL : ngx_atp_responses_find(reader, kind, index, id);

    if (block == NULL) {
        block = ngx_atp_responses_open(reader, kind, index, id);
    }

    if (block && kind == NGX_ATP_PART_CALL) {
        ngx_atp_reader_label(reader, &block->name,
                             ngx_atp_json_text(item, "name"));
    }

    return block;
}


/* by index, else by id, else the latest that is open: clones omit either */

static ngx_atp_block_t *
ngx_atp_responses_find(ngx_atp_reader_t *reader, ngx_atp_part_e kind,
    int64_t index, ngx_str_t *id)
{
    ngx_flag_t        found;
    ngx_atp_block_t  *block;

    for (block = reader->last; block; block = block->prev) {

        if (index != NGX_ATP_NO_INDEX && block->index != NGX_ATP_NO_INDEX) {
            found = (block->index == index);

        } else if (id->len && block->id.len) {
            found = ngx_atp_text_equal(&block->id, id);

        } else {
            found = !block->closed;
        }

        if (found && block->kind == kind) {
            break;
        }
    }

    return block;
}


static ngx_atp_block_t *
ngx_atp_responses_open(ngx_atp_reader_t *reader, ngx_atp_part_e kind,
    int64_t index, ngx_str_t *id)
{
    ngx_atp_block_t  *block;

    block = ngx_atp_reader_open(reader, kind, index);

    if (block) {
        ngx_atp_reader_label(reader, &block->id, id);

        if (kind == NGX_ATP_PART_TEXT) {
            reader->text.paragraph = 1;

        } else if (kind == NGX_ATP_PART_THOUGHT) {
            reader->reasoning.paragraph = 1;
        }
    }

    return block;
}


/* the deltas were for display; the finished item is the record */

static void
ngx_atp_responses_done(ngx_atp_reader_t *reader, ngx_atp_json_t *item,
    int64_t index)
{
    ngx_atp_block_t  *block;

    block = ngx_atp_responses_item(reader, item, index, 0);

    if (block == NULL || block->closed) {
        return;
    }

    block->closed = 1;

    switch (block->kind) {

    case NGX_ATP_PART_TEXT:
        ngx_atp_responses_message(reader, block, item);
        break;

    case NGX_ATP_PART_CALL:
        ngx_atp_responses_call(reader, block, item);
        break;

    case NGX_ATP_PART_THOUGHT:
        ngx_atp_responses_reasoning(reader, block, item);
        break;

    default:

        if (ngx_atp_text_is(ngx_atp_json_text(item, "type"),
                            "image_generation_call"))
        {
            ngx_atp_reader_image(reader, ngx_atp_json_text(item, "result"),
                                 ngx_atp_json_text(item, "revised_prompt"));
            break;
        }

        ngx_atp_reader_keep(reader, &block->members, "%M", item);
    }
}


static void
ngx_atp_responses_message(ngx_atp_reader_t *reader, ngx_atp_block_t *block,
    ngx_atp_json_t *item)
{
    ngx_str_t       *phase;
    ngx_flag_t       streamed;
    ngx_atp_json_t  *part, *annotation;

    streamed = block->heard;

    ngx_atp_json_each(part, ngx_atp_json_get(item, "content")) {

        if (!streamed) {
            ngx_atp_reader_text(reader, block, ngx_atp_json_text(part, "text"));
            ngx_atp_reader_text(reader, block,
                                ngx_atp_json_text(part, "refusal"));
        }

        ngx_atp_json_each(annotation, ngx_atp_json_get(part, "annotations")) {
            ngx_atp_citations_add(reader, annotation);
        }
    }

    phase = ngx_atp_json_string(item, "phase");

    if (phase) {
        ngx_atp_reader_keep(reader, &block->members, "'phase':%Q", phase);
    }
}


static void
ngx_atp_responses_call(ngx_atp_reader_t *reader, ngx_atp_block_t *block,
    ngx_atp_json_t *item)
{
    ngx_atp_json_t  *arguments;

    arguments = ngx_atp_json_get(item, "arguments");

    if (reader->verdict == NGX_OK
        && (ngx_atp_json_text(arguments, NULL)->len
            || ngx_atp_json_first(arguments)))
    {
        reader->answer->output_bytes -= block->content.str.len;

        ngx_atp_reader_forget(reader, &block->content);
        ngx_atp_reader_arguments(reader, block, arguments);
    }

    if (ngx_atp_text_is(ngx_atp_json_text(item, "status"), "incomplete")) {
        block->closed = 0;
    }
}


static void
ngx_atp_responses_reasoning(ngx_atp_reader_t *reader, ngx_atp_block_t *block,
    ngx_atp_json_t *item)
{
    ngx_atp_json_t  *content, *part;

    content = ngx_atp_json_get(item, "content");

    if (!block->streamed) {
        part = ngx_atp_json_first(ngx_atp_json_get(item, "summary"));

        for (part = part ? part : ngx_atp_json_first(content);
             part;
             part = part->next)
        {
            reader->reasoning.paragraph = 1;
            ngx_atp_reader_reasoning(reader, ngx_atp_json_text(part, "text"));
        }
    }

    /* a bare id refers to something that the provider has not stored */

    if (ngx_atp_json_text(item, "encrypted_content")->len
        || ngx_atp_json_first(content))
    {
        ngx_atp_reader_keep(reader, &block->members, "%M", item);
    }
}


static void
ngx_atp_responses_end(ngx_atp_reader_t *reader, ngx_atp_json_t *response,
    ngx_flag_t incomplete)
{
    int64_t           index;
    ngx_str_t        *status, *reason;
    ngx_atp_json_t   *item;
    ngx_atp_block_t  *block;

    status = ngx_atp_json_text(response, "status");
    reason = ngx_atp_json_text(ngx_atp_json_get(response, "incomplete_details"),
                               "reason");

    ngx_atp_responses_usage(reader->answer, response);

    if (ngx_atp_text_is(status, "failed")) {
        ngx_atp_reader_error(reader, response);
        return;
    }

    /* read the final "output" if no item has been reported as done */

    for (block = reader->last; block && !block->closed; block = block->prev) {
        /* void */
    }

    if (block == NULL) {
        index = 0;

        ngx_atp_json_each(item, ngx_atp_json_get(response, "output")) {
            ngx_atp_responses_done(reader, item, index++);
        }
    }

    (void) ngx_atp_stop_reason_read(reader, reason);

    if (!reader->answer->filtered
        && (incomplete || ngx_atp_text_is(status, "incomplete")))
    {
        reader->answer->cut = 1;
    }

    ngx_atp_reader_end(reader);
}


static void
ngx_atp_responses_usage(ngx_atp_answer_t *answer, ngx_atp_json_t *response)
{
    int64_t          cached;
    ngx_atp_json_t  *usage, *details;

    usage = ngx_atp_json_get(response, "usage");
    details = ngx_atp_json_get(usage, "input_tokens_details");
    cached = ngx_atp_reader_tokens(details, "cached_tokens", 0);

    answer->input_tokens = ngx_atp_reader_tokens(usage, "input_tokens", 0);
    answer->output_tokens = ngx_atp_reader_tokens(usage, "output_tokens", 0);
    answer->cached_tokens = ngx_min(cached, answer->input_tokens);
    answer->written_tokens = ngx_atp_reader_tokens(details,
                                                   "cache_write_tokens", 0);
}


/* an item's id is of use only together with the reasoning before it */

static void
ngx_atp_responses_complete(ngx_atp_reader_t *reader, ngx_atp_block_t *block)
{
    ngx_atp_block_t  *next;

    if (block->kind != NGX_ATP_PART_THOUGHT || block->members.str.len) {
        return;
    }

    for (next = block->next;
         next && next->kind != NGX_ATP_PART_THOUGHT;
         next = next->next)
    {
        next->id.len = 0;
    }
}
