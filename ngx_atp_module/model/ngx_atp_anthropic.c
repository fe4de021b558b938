
/* Anthropic's Messages. */


#include "model/ngx_atp_protocol.h"
#include "model/ngx_atp_stop_reason.h"


/* the cap is mandatory, and includes the thinking */
#define NGX_ATP_ANTHROPIC_MAX_TOKENS  16384


static int64_t ngx_atp_anthropic_default_cap(const ngx_atp_dialect_t *dialect);
static void ngx_atp_anthropic_options(ngx_atp_composer_t *composer,
    ngx_atp_buf_t *out);
static void ngx_atp_anthropic_function(ngx_atp_buf_t *out,
    const ngx_atp_function_t *function, const ngx_str_t *schema);
static void ngx_atp_anthropic_history(ngx_atp_composer_t *composer);
static void ngx_atp_anthropic_mark_end(ngx_atp_composer_t *composer);
static void ngx_atp_anthropic_result(ngx_atp_composer_t *composer,
    ngx_atp_utterance_t *utterance);
static void ngx_atp_anthropic_parts(ngx_atp_composer_t *composer,
    ngx_atp_utterance_t *utterance);

static void ngx_atp_anthropic_event(ngx_atp_reader_t *reader,
    ngx_atp_json_t *event);
static void ngx_atp_anthropic_whole(ngx_atp_reader_t *reader,
    ngx_atp_json_t *body);
static void ngx_atp_anthropic_message(ngx_atp_reader_t *reader,
    ngx_atp_json_t *message);
static void ngx_atp_anthropic_start(ngx_atp_reader_t *reader,
    ngx_atp_json_t *content, int64_t index);
static ngx_atp_part_e ngx_atp_anthropic_kind(ngx_str_t *type);
static void ngx_atp_anthropic_opaque(ngx_atp_reader_t *reader,
    ngx_atp_block_t *block, ngx_atp_json_t *content);
static void ngx_atp_anthropic_summary(ngx_atp_reader_t *reader,
    ngx_atp_block_t *block, ngx_atp_json_t *piece);
static void ngx_atp_anthropic_delta(ngx_atp_reader_t *reader,
    ngx_atp_json_t *delta, int64_t index);
static void ngx_atp_anthropic_add(ngx_atp_reader_t *reader,
    ngx_atp_block_t *block, ngx_atp_json_t *piece);
static void ngx_atp_anthropic_usage(ngx_atp_reader_t *reader,
    ngx_atp_json_t *holder);
static void ngx_atp_anthropic_complete(ngx_atp_reader_t *reader,
    ngx_atp_block_t *block);
static void ngx_atp_anthropic_input(ngx_atp_reader_t *reader,
    ngx_atp_block_t *block);


const ngx_atp_protocol_t  ngx_atp_anthropic = {
    .name = ngx_string("anthropic"),
    .path = ngx_string("/messages"),
    .key_header = ngx_string("x-api-key"),
    .version_header = { ngx_string("anthropic-version"),
                        ngx_string("2023-06-01") },
    .history_key = "messages",
    .no_calls = "{\"type\":\"none\"}",
    .stand_in_tool = "{\"name\":\"none\",\"description\":\"Do not call.\","
                     "\"input_schema\":{\"type\":\"object\","
                     "\"properties\":{}}}",
    .ordered = 1,
    .default_cap = ngx_atp_anthropic_default_cap,
    .write_options = ngx_atp_anthropic_options,
    .write_function = ngx_atp_anthropic_function,
    .write_history = ngx_atp_anthropic_history,
    .read_event = ngx_atp_anthropic_event,
    .read_whole = ngx_atp_anthropic_whole,
    .complete_block = ngx_atp_anthropic_complete
};


/*
 * A block's "extra" holds the citations of a text, the signature of a
 * thought, and the input that a call had at its start.  The only ITEM with a
 * name is a compaction.
 */


static int64_t
ngx_atp_anthropic_default_cap(const ngx_atp_dialect_t *dialect)
{
    return NGX_ATP_ANTHROPIC_MAX_TOKENS
           + ngx_atp_reader_tokens(ngx_atp_json_get(dialect->body, "thinking"),
                                   "budget_tokens", 0);
}


static void
ngx_atp_anthropic_options(ngx_atp_composer_t *composer, ngx_atp_buf_t *out)
{
    int64_t                   cap;
    const ngx_atp_dialect_t  *dialect;

    dialect = composer->dialect;
    cap = ngx_atp_model_output_cap(dialect);

    if (dialect->reseller == NGX_ATP_VERTEX) {
        ngx_atp_json_write(out, "'anthropic_version':'vertex-2023-10-16'");

    } else {
        ngx_atp_json_write(out, "'model':%Q", &dialect->model);
    }

    ngx_atp_json_write(out, ",'stream':true,'max_tokens':%L", cap);

    /* "cache_control" at the top caches the whole request for the next step */

    if (dialect->reseller == NGX_ATP_NO_RESELLER) {
        ngx_atp_json_write(out, ",'cache_control':{'type':'ephemeral'}");
    }

    if (ngx_atp_text_blank(&composer->prompt->system)) {
        return;
    }

    ngx_atp_json_write(out, ",'system':[{'type':'text','text':%Q",
                       &composer->prompt->system);

    /*
     * A second mark lets chats share the tools and the system prompt.  It is
     * left out if "body" sets the first, because Anthropic refuses a mark with
     * a long lifetime after one with a short lifetime.
     */

    if (ngx_atp_json_get(dialect->body, "cache_control") == NULL) {
        ngx_atp_json_write(out, ",'cache_control':{'type':'ephemeral'}");
    }

    ngx_atp_json_write(out, "}]");
}


static void
ngx_atp_anthropic_function(ngx_atp_buf_t *out,
    const ngx_atp_function_t *function, const ngx_str_t *schema)
{
    ngx_atp_json_write(out, "%,{'name':%Q,'description':'%E',"
                       "'input_schema':%V}",
                       &function->name, &function->description, schema);
}


/* results, and the user's words after them, share one message */

static void
ngx_atp_anthropic_history(ngx_atp_composer_t *composer)
{
    ngx_flag_t            assistant, was_assistant;
    ngx_atp_utterance_t  *utterance;

    was_assistant = 0;

    ngx_atp_json_write(&composer->out, "{'role':'user','content':[");

    ngx_atp_dialog_each(utterance, &composer->dialog.utterances) {
        assistant = (utterance->role == NGX_ATP_ROLE_ASSISTANT);

        if (assistant != was_assistant) {
            ngx_atp_json_write(&composer->out, "]},{'role':%q,'content':[",
                               assistant ? "assistant" : "user");
            was_assistant = assistant;
        }

        if (utterance->role == NGX_ATP_ROLE_TOOL) {
            ngx_atp_anthropic_result(composer, utterance);

        } else {
            ngx_atp_anthropic_parts(composer, utterance);
        }
    }

    if (composer->dialect->reseller != NGX_ATP_NO_RESELLER) {
        ngx_atp_anthropic_mark_end(composer);
    }

    ngx_atp_json_write(&composer->out, "]}");
}


/*
 * Bedrock and Vertex refuse "cache_control" at the top, so it goes on the last
 * block, where it means the same.  This can go when both take it there.
 */

static void
ngx_atp_anthropic_mark_end(ngx_atp_composer_t *composer)
{
    ngx_atp_buf_t   *out;
    ngx_atp_json_t  *control;

    out = &composer->out;
    control = ngx_atp_json_get(composer->dialect->body, "cache_control");

    if (ngx_atp_json_is(control, NGX_ATP_JSON_NULL)
        || !ngx_atp_text_ends(&out->str, "}"))
    {
        return;
    }

    out->str.len--;

    ngx_atp_json_write(out, ",'cache_control':{%s%M}}",
                       ngx_atp_json_get(control, "type")
                       ? "" : "\"type\":\"ephemeral\"", control);
}


static void
ngx_atp_anthropic_result(ngx_atp_composer_t *composer,
    ngx_atp_utterance_t *utterance)
{
    ngx_atp_json_write(&composer->out, "%,{'type':'tool_result',"
                       "'tool_use_id':%Q,%s'content':[", &utterance->id,
                       utterance->error ? "\"is_error\":true," : "");

    ngx_atp_anthropic_parts(composer, utterance);

    ngx_atp_json_write(&composer->out, "]}");
}


static void
ngx_atp_anthropic_parts(ngx_atp_composer_t *composer,
    ngx_atp_utterance_t *utterance)
{
    ngx_atp_buf_t   *out;
    ngx_atp_part_t  *part;

    out = &composer->out;

    ngx_atp_dialog_each(part, &utterance->parts) {
        ngx_atp_json_write(out, "%,{");

        switch (part->kind) {

        case NGX_ATP_PART_TEXT:
            ngx_atp_json_write(out, "'type':'text','text':");
            ngx_atp_composer_string(composer, part);
            break;

        case NGX_ATP_PART_CALL:
            ngx_atp_json_write(out, "'type':'tool_use','id':%Q,'name':%Q,"
                               "'input':{%M}",
                               &part->id, &part->name, part->arguments);
            break;

        case NGX_ATP_PART_IMAGE:
        case NGX_ATP_PART_PDF:
            ngx_atp_json_write(out, part->kind == NGX_ATP_PART_PDF
                                    ? "'type':'document','title':%Q"
                                    : "'type':'image'", &part->name);
            ngx_atp_json_write(out, ",'source':{'type':'base64',"
                               "'media_type':%Q,'data':", &part->media_type);
            ngx_atp_composer_string(composer, part);
            ngx_atp_json_write(out, "}");
            break;

        default:
            break;
        }

        ngx_atp_json_write(out, "%M}", part->members);
    }
}


static void
ngx_atp_anthropic_event(ngx_atp_reader_t *reader, ngx_atp_json_t *event)
{
    int64_t          index;
    ngx_str_t       *type, *reason;
    ngx_atp_json_t  *delta;

    type = ngx_atp_json_text(event, "type");
    index = ngx_atp_json_integer(event, "index", NGX_ATP_NO_INDEX);
    delta = ngx_atp_json_get(event, "delta");

    if (ngx_atp_text_is(type, "content_block_delta")) {
        ngx_atp_anthropic_delta(reader, delta, index);

    } else if (ngx_atp_text_is(type, "content_block_start")) {
        ngx_atp_anthropic_start(reader,
                                ngx_atp_json_get(event, "content_block"),
                                index);

    } else if (ngx_atp_text_is(type, "message_start")) {
        ngx_atp_anthropic_message(reader, ngx_atp_json_get(event, "message"));

    } else if (ngx_atp_text_is(type, "message_delta")) {
        ngx_atp_anthropic_usage(reader, event);

        reason = ngx_atp_json_text(delta, "stop_reason");
        (void) ngx_atp_stop_reason_read(reader, reason);

    } else if (ngx_atp_text_is(type, "message_stop")) {
        ngx_atp_reader_end(reader);
    }
}


static void
ngx_atp_anthropic_whole(ngx_atp_reader_t *reader, ngx_atp_json_t *body)
{
    if (ngx_atp_json_is(ngx_atp_json_get(body, "content"), NGX_ATP_JSON_ARRAY))
    {
        ngx_atp_anthropic_message(reader, body);
        ngx_atp_reader_end(reader);
    }
}


/* a stream starts with an empty one, unless code of the model makes a call */

static void
ngx_atp_anthropic_message(ngx_atp_reader_t *reader, ngx_atp_json_t *message)
{
    int64_t          index;
    ngx_atp_json_t  *content;

    /* a gateway may retry by itself, and splice the new stream onto the old */

    if (reader->first) {
        ngx_atp_reader_fail(reader, NGX_ATP_ANSWER_BROKEN,
                            "the answer has started over");
        return;
    }

    index = 0;

    ngx_atp_json_each(content, ngx_atp_json_get(message, "content")) {
        ngx_atp_anthropic_start(reader, content, index++);
    }

    ngx_atp_anthropic_usage(reader, message);
    (void) ngx_atp_stop_reason_read(reader,
                                    ngx_atp_json_text(message, "stop_reason"));
}


static void
ngx_atp_anthropic_start(ngx_atp_reader_t *reader, ngx_atp_json_t *content,
    int64_t index)
{
    ngx_str_t        *type;
    ngx_atp_json_t   *input, *citation;
    ngx_atp_block_t  *block;

    type = ngx_atp_json_text(content, "type");
    input = ngx_atp_json_get(content, "input");

    if (type->len == 0) {
        return;
    }

    block = ngx_atp_reader_open(reader, ngx_atp_anthropic_kind(type), index);
    if (block == NULL) {
        return;
    }

    /* citations split one passage into text blocks, so those are joined */

    if (block->kind != NGX_ATP_PART_TEXT) {
        reader->text.paragraph = 1;
        reader->reasoning.paragraph = 1;
    }

    if (block->kind == NGX_ATP_PART_TEXT) {
        ngx_atp_json_each(citation, ngx_atp_json_get(content, "citations")) {
            ngx_atp_reader_keep(reader, &block->extra, "%,%J", citation);
            ngx_atp_citations_add(reader, citation);
        }

    } else if (block->kind == NGX_ATP_PART_CALL) {
        ngx_atp_reader_label(reader, &block->name,
                             ngx_atp_json_text(content, "name"));

    } else if (ngx_atp_text_is(type, "compaction")) {
        ngx_atp_reader_label(reader, &block->name, type);

    } else if (!ngx_atp_text_is(type, "thinking")) {
        ngx_atp_anthropic_opaque(reader, block, content);
    }

    if (ngx_atp_json_first(input) && block->kind != NGX_ATP_PART_TEXT) {
        ngx_atp_reader_keep(reader, &block->extra, "%J", input);
    }

    ngx_atp_anthropic_add(reader, block, content);
}


static ngx_atp_part_e
ngx_atp_anthropic_kind(ngx_str_t *type)
{
    if (ngx_atp_text_is(type, "text")) {
        return NGX_ATP_PART_TEXT;
    }

    if (ngx_atp_text_is(type, "tool_use")) {
        return NGX_ATP_PART_CALL;
    }

    if (ngx_atp_text_is(type, "thinking")
        || ngx_atp_text_is(type, "redacted_thinking"))
    {
        return NGX_ATP_PART_THOUGHT;
    }

    return NGX_ATP_PART_ITEM;
}


/* a block that goes back as it came; only its input is still to be streamed */

static void
ngx_atp_anthropic_opaque(ngx_atp_reader_t *reader, ngx_atp_block_t *block,
    ngx_atp_json_t *content)
{
    ngx_atp_json_t  *member;

    block->closed = 1;

    ngx_atp_json_each(member, content) {

        if (ngx_atp_text_is(&member->key, "input")) {
            block->closed = 0;
            reader->answer->provider_acted = 1;
            continue;
        }

        ngx_atp_reader_keep(reader, &block->members, "%,%Q:%J", &member->key,
                            member);
    }
}


/* a compaction's delta is not added to its start, but takes its place */

static void
ngx_atp_anthropic_summary(ngx_atp_reader_t *reader, ngx_atp_block_t *block,
    ngx_atp_json_t *piece)
{
    ngx_atp_json_t  *member;

    ngx_atp_reader_forget(reader, &block->members);
    ngx_atp_reader_keep(reader, &block->members, "'type':'compaction'");

    ngx_atp_json_each(member, piece) {
        if (!ngx_atp_text_is(&member->key, "type")) {
            ngx_atp_reader_keep(reader, &block->members, ",%Q:%J",
                                &member->key, member);
        }
    }
}


static void
ngx_atp_anthropic_delta(ngx_atp_reader_t *reader, ngx_atp_json_t *delta,
    int64_t index)
{
    ngx_atp_block_t  *block;

    block = reader->last;

    while (block && index != NGX_ATP_NO_INDEX && block->index != index) {
        block = block->prev;
    }

    if (block == NULL && ngx_atp_json_string(delta, "text")) {
        block = ngx_atp_reader_open(reader, NGX_ATP_PART_TEXT, index);
    }

    if (block == NULL) {
        ngx_atp_reader_fail(reader, NGX_ATP_ANSWER_BROKEN,
                            "a delta belongs to no block");
        return;
    }

    ngx_atp_anthropic_add(reader, block, delta);
}


/* a delta and the start of a block name their contents alike */

static void
ngx_atp_anthropic_add(ngx_atp_reader_t *reader, ngx_atp_block_t *block,
    ngx_atp_json_t *piece)
{
    ngx_str_t       *text;
    ngx_atp_json_t  *citation;

    if (block->kind == NGX_ATP_PART_ITEM && block->name.len) {
        block->closed = 1;
        ngx_atp_anthropic_summary(reader, block, piece);
    }

    if (block->closed) {
        return;
    }

    switch (block->kind) {

    case NGX_ATP_PART_TEXT:
        ngx_atp_reader_text(reader, block, ngx_atp_json_text(piece, "text"));

        citation = ngx_atp_json_get(piece, "citation");

        if (citation) {
            ngx_atp_reader_keep(reader, &block->extra, "%,%J", citation);
            ngx_atp_citations_add(reader, citation);
        }

        break;

    case NGX_ATP_PART_THOUGHT:
        text = ngx_atp_json_text(piece, "thinking");

        ngx_atp_reader_reasoning(reader, text);
        ngx_atp_reader_collect(reader, block, text);
        ngx_atp_reader_keep(reader, &block->extra, "%V",
                            ngx_atp_json_text(piece, "signature"));
        break;

    default:
        ngx_atp_reader_arguments(reader, block,
                                 ngx_atp_json_get(piece, "partial_json"));
    }
}


/*
 * The figures are running totals, and any of them may be left out.  They do
 * not hold what a compaction or an advisor has used, which is charged too.
 */

static void
ngx_atp_anthropic_usage(ngx_atp_reader_t *reader, ngx_atp_json_t *holder)
{
    int64_t            fresh, own;
    ngx_atp_json_t    *usage, *part;
    ngx_atp_answer_t  *answer;

    static const char  written[] = "cache_creation_input_tokens";
    static const char  cached[] = "cache_read_input_tokens";

    answer = reader->answer;
    usage = ngx_atp_json_get(holder, "usage");

    if (usage == NULL) {
        return;
    }

    reader->fresh_tokens = ngx_atp_reader_tokens(usage, "input_tokens",
                                                 reader->fresh_tokens);
    reader->written_tokens = ngx_atp_reader_tokens(usage, written,
                                                   reader->written_tokens);
    reader->cached_tokens = ngx_atp_reader_tokens(usage, cached,
                                                  reader->cached_tokens);
    reader->output_tokens = ngx_atp_reader_tokens(usage, "output_tokens",
                                                  reader->output_tokens);

    fresh = reader->fresh_tokens;
    answer->written_tokens = reader->written_tokens;
    answer->cached_tokens = reader->cached_tokens;
    answer->output_tokens = reader->output_tokens;

    own = fresh + answer->written_tokens + answer->cached_tokens
          + answer->output_tokens;

    ngx_atp_json_each(part, ngx_atp_json_get(usage, "iterations")) {
        if (ngx_atp_text_among(ngx_atp_json_text(part, "type"),
                               "compaction|advisor_message"))
        {
            fresh += ngx_atp_reader_tokens(part, "input_tokens", 0);
            answer->written_tokens += ngx_atp_reader_tokens(part, written, 0);
            answer->cached_tokens += ngx_atp_reader_tokens(part, cached, 0);
            answer->output_tokens += ngx_atp_reader_tokens(part,
                                                           "output_tokens", 0);
        }
    }

    answer->input_tokens = fresh + answer->written_tokens
                           + answer->cached_tokens;
    answer->side_tokens = answer->input_tokens + answer->output_tokens - own;
}


static void
ngx_atp_anthropic_complete(ngx_atp_reader_t *reader, ngx_atp_block_t *block)
{
    ngx_str_t  *extra;

    extra = &block->extra.str;

    if (block->closed) {
        return;
    }

    if (block->kind == NGX_ATP_PART_TEXT) {

        if (extra->len) {
            ngx_atp_json_write(&block->members, "'citations':[%V]", extra);
        }

    } else if (block->kind == NGX_ATP_PART_THOUGHT) {

        /* thinking that was cut before its signature would be refused */

        if (block->members.str.len == 0
            && (extra->len || !reader->answer->cut))
        {
            ngx_atp_json_write(&block->members, "'type':'thinking',"
                               "'thinking':'%E','signature':'%E'",
                               &block->content.str, extra);
        }

    } else {
        ngx_atp_anthropic_input(reader, block);
    }
}


static void
ngx_atp_anthropic_input(ngx_atp_reader_t *reader, ngx_atp_block_t *block)
{
    ngx_atp_json_t  *input;

    if (block->content.str.len == 0) {
        block->content = block->extra;
    }

    if (block->kind == NGX_ATP_PART_ITEM) {
        input = ngx_atp_reader_parse(reader, reader->scratch,
                                     &block->content.str, 0);

        ngx_atp_json_write(&block->members, "%,'input':{%M}", input);
    }
}
