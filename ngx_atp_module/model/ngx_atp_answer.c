
/* From a response's bytes to events, and from its blocks to an outcome. */


#include "model/ngx_atp_alias.h"
#include "model/ngx_atp_protocol.h"
#include "model/ngx_atp_provider_error.h"


#define NGX_ATP_ANSWER_MAX_ERROR     (64 * 1024)
#define NGX_ATP_ANSWER_MAX_ECHO      (40 * 1024 * 1024)
#define NGX_ATP_ANSWER_SCRATCH_SIZE  8192

#define ngx_atp_answer_refused(reader)  ((reader)->status / 100 != 2)


static void ngx_atp_answer_sniff(ngx_atp_reader_t *reader, u_char *bytes,
    size_t len);
static void ngx_atp_answer_buffer(ngx_atp_reader_t *reader, u_char *bytes,
    size_t len);
static ngx_int_t ngx_atp_answer_event(ngx_atp_sse_t *sse, ngx_str_t *data);
static void ngx_atp_answer_parse_event(ngx_atp_reader_t *reader,
    const ngx_str_t *data);
static void ngx_atp_answer_conclude(ngx_atp_reader_t *reader);
static void ngx_atp_answer_body(ngx_atp_reader_t *reader);
static void ngx_atp_answer_complete(ngx_atp_reader_t *reader);
static void ngx_atp_answer_call(ngx_atp_reader_t *reader,
    ngx_atp_block_t *block);
static void ngx_atp_answer_judge(ngx_atp_reader_t *reader);
static ngx_flag_t ngx_atp_answer_needs_echo(ngx_atp_reader_t *reader);
static ngx_int_t ngx_atp_answer_echo(ngx_atp_reader_t *reader);
static void ngx_atp_answer_echo_block(ngx_atp_buf_t *out,
    const ngx_atp_block_t *block);
static ngx_int_t ngx_atp_answer_open_scratch(ngx_atp_reader_t *reader);
static void ngx_atp_answer_close_scratch(ngx_atp_reader_t *reader);


static ngx_pool_t  *ngx_atp_answer_spare_pool;


ngx_int_t
ngx_atp_answer_begin(ngx_atp_answer_t *answer, ngx_uint_t status,
    const ngx_str_t *content_type)
{
    ngx_atp_reader_t  *reader;

    reader = ngx_pcalloc(answer->pool, sizeof(ngx_atp_reader_t));
    if (reader == NULL) {
        return NGX_ERROR;
    }

    answer->reader = reader;

    reader->answer = answer;
    reader->status = status;
    reader->buffering = ngx_atp_answer_refused(reader);

    ngx_atp_buf_init(&reader->body, answer->pool,
                     reader->buffering ? NGX_ATP_ANSWER_MAX_ERROR
                                       : NGX_ATP_READER_MAX_EVENT);

    ngx_atp_sse_init(&reader->sse, answer->pool, NGX_ATP_READER_MAX_EVENT);

    ngx_atp_pattern_init(&reader->repeat.pattern, answer->pool);

    reader->sse.handler = ngx_atp_answer_event;
    reader->sse.data = reader;

    if (content_type
        && ngx_atp_text_copy(answer->pool, &reader->content_type, content_type)
           != NGX_OK)
    {
        reader->verdict = NGX_ERROR;
    }

    return reader->verdict;
}


void
ngx_atp_answer_footprint(const ngx_atp_answer_t *answer,
    ngx_atp_footprint_t *footprint)
{
    ngx_str_t  *pattern = &answer->reader->repeat.pattern.text.str;

    ngx_atp_footprint_add(footprint, answer->pool);
    ngx_atp_footprint_add(footprint, answer->reader);
    ngx_atp_footprint_add_bytes(footprint, pattern->data, pattern->len);
}


size_t
ngx_atp_answer_memory(const ngx_atp_answer_t *answer)
{
    ngx_atp_reader_t  *reader = answer->reader;

    /* a buffer may be twice as large as its content */

    return 2 * (answer->output_bytes + reader->kept) + reader->images_size
           + reader->body.size + reader->sse.line.size + reader->sse.event.size;
}


ngx_int_t
ngx_atp_answer_feed(ngx_atp_answer_t *answer, u_char *bytes, size_t len)
{
    ngx_int_t          rc;
    ngx_atp_reader_t  *reader;

    reader = answer->reader;

    ngx_atp_answer_sniff(reader, bytes, len);

    if (reader->verdict == NGX_OK && reader->buffering) {
        ngx_atp_answer_buffer(reader, bytes, len);

    } else if (reader->verdict == NGX_OK) {
        rc = ngx_atp_sse_feed(&reader->sse, bytes, len);

        if (rc == NGX_ERROR) {
            reader->verdict = NGX_ERROR;

        } else if (rc == NGX_DECLINED) {
            ngx_atp_reader_fail(reader, NGX_ATP_ANSWER_BROKEN,
                                "an event is too large");
        }
    }

    if (reader->verdict == NGX_ERROR || reader->body.failed) {
        return NGX_ABORT;
    }

    return reader->verdict;
}


ngx_int_t
ngx_atp_answer_finish(ngx_atp_answer_t *answer)
{
    ngx_atp_reader_t  *reader;

    reader = answer->reader;

    answer->calls = ngx_array_create(answer->pool, 1,
                                     sizeof(ngx_atp_model_call_t));

    if (reader == NULL) {
        answer->outcome = NGX_ATP_ANSWER_BROKEN;
        ngx_str_set(&answer->detail, "no response has come");
        return answer->calls ? NGX_OK : NGX_ERROR;
    }

    if (answer->calls == NULL) {
        reader->verdict = NGX_ERROR;
    }

    if (ngx_atp_answer_open_scratch(reader) == NGX_OK) {
        ngx_atp_answer_conclude(reader);
        ngx_atp_answer_close_scratch(reader);
    }

    if (reader->verdict == NGX_ERROR) {
        answer->outcome = NGX_ATP_ANSWER_BROKEN;
        return NGX_ERROR;
    }

    return NGX_OK;
}


/*
 * Servers label streams as JSON and errors as streams, so the first byte
 * decides: no event stream begins with a bracket.
 */

static void
ngx_atp_answer_sniff(ngx_atp_reader_t *reader, u_char *bytes, size_t len)
{
    u_char  *p;

    for (p = bytes; p < bytes + len; p++) {

        if (reader->streaming || reader->buffering) {
            return;
        }

        if (*p == '{' || *p == '[' || *p == '<') {
            reader->buffering = 1;

        } else if (*p > ' ') {
            reader->streaming = 1;
        }
    }
}


static void
ngx_atp_answer_buffer(ngx_atp_reader_t *reader, u_char *bytes, size_t len)
{
    size_t  room;

    room = reader->body.max - reader->body.str.len;

    /* the start of a body that is too long may still tell what is wrong */

    ngx_atp_buf_append(&reader->body, bytes, ngx_min(len, room));

    if (reader->body.failed == NGX_ATP_BUF_NO_MEMORY) {
        reader->verdict = NGX_ERROR;

    } else if (len > room) {
        reader->body.failed = NGX_ATP_BUF_TOO_LARGE;
    }
}


static ngx_int_t
ngx_atp_answer_event(ngx_atp_sse_t *sse, ngx_str_t *data)
{
    ngx_atp_reader_t  *reader = sse->data;

    if (ngx_atp_answer_open_scratch(reader) != NGX_OK) {
        return NGX_ERROR;
    }

    while (data->len && data->data[data->len - 1] <= ' ') {
        data->len--;
    }

    if (data->len && ngx_atp_repeat_read(reader, data) != NGX_OK) {
        ngx_atp_answer_parse_event(reader, data);
    }

    ngx_atp_answer_close_scratch(reader);

    return reader->verdict;
}


static void
ngx_atp_answer_parse_event(ngx_atp_reader_t *reader, const ngx_str_t *data)
{
    ngx_atp_json_t            *event;
    ngx_atp_repeat_watch_t     watch;
    const ngx_atp_protocol_t  *protocol;

    protocol = reader->answer->dialect->protocol;

    if (protocol->end_marker && ngx_atp_text_is(data, protocol->end_marker)) {
        ngx_atp_reader_end(reader);
        return;
    }

    event = ngx_atp_reader_parse(reader, reader->scratch, data,
                                 NGX_ATP_JSON_KEEP_HALVES);

    /* after the reason "length", OpenRouter may say so as an error too */

    if (ngx_atp_provider_error_is(event) && !reader->answer->cut) {
        ngx_atp_reader_error(reader, event);

    } else if (event) {
        ngx_atp_repeat_watch(reader, &watch);
        protocol->read_event(reader, event);
        ngx_atp_repeat_learn(reader, data, event);

    } else {
        ngx_atp_reader_fail(reader, NGX_ATP_ANSWER_BROKEN,
                            "an event is not JSON");
    }
}


static void
ngx_atp_answer_conclude(ngx_atp_reader_t *reader)
{
    if (reader->buffering) {
        ngx_atp_answer_body(reader);
    }

    if (reader->ended) {
        ngx_atp_reader_end(reader);
    }

    ngx_atp_reader_fail(reader, NGX_ATP_ANSWER_BROKEN,
                        "the answer has stopped before its end");

    if (reader->verdict == NGX_ERROR
        || reader->answer->outcome != NGX_ATP_ANSWER_WHOLE)
    {
        return;
    }

    /* the calls and the reasoning of a filtered answer are not to be used */

    if (!reader->answer->filtered) {
        ngx_atp_answer_complete(reader);
    }

    ngx_atp_answer_judge(reader);

    if (ngx_atp_answer_needs_echo(reader)
        && ngx_atp_answer_echo(reader) != NGX_OK)
    {
        reader->verdict = NGX_ERROR;
    }
}


static void
ngx_atp_answer_body(ngx_atp_reader_t *reader)
{
    ngx_str_t       *note;
    ngx_atp_json_t  *body;

    body = ngx_atp_reader_parse(reader, reader->scratch, &reader->body.str, 0);

    if (ngx_atp_answer_refused(reader) || ngx_atp_provider_error_is(body)) {
        ngx_atp_reader_error(reader, body);
        return;
    }

    reader->answer->dialect->protocol->read_whole(reader, body);

    if (reader->ended || reader->verdict != NGX_OK) {
        return;
    }

    note = ngx_atp_json_format(reader->scratch, "the body, of type %Q, is "
                               "not a whole answer", &reader->content_type);

    reader->answer->outcome = NGX_ATP_ANSWER_BROKEN;
    reader->verdict = NGX_ABORT;

    if (note == NULL
        || ngx_atp_provider_error_detail(reader->answer, reader->scratch, note)
           != NGX_OK)
    {
        reader->verdict = NGX_ERROR;
    }
}


static void
ngx_atp_answer_complete(ngx_atp_reader_t *reader)
{
    ngx_uint_t        failed;
    ngx_atp_block_t  *block;

    for (block = reader->first; block; block = block->next) {
        ngx_atp_text_join(&block->content, &block->half, NULL);

        if (!block->content.failed && !block->extra.failed) {
            reader->answer->dialect->protocol->complete_block(reader, block);
        }

        failed = block->members.failed | block->content.failed
                 | block->extra.failed;

        if (failed & NGX_ATP_BUF_NO_MEMORY) {
            reader->verdict = NGX_ERROR;
            return;
        }

        if (failed) {
            block->members.str.len = 0;
        }

        if (block->kind == NGX_ATP_PART_CALL) {
            ngx_atp_answer_call(reader, block);
        }
    }
}


static void
ngx_atp_answer_call(ngx_atp_reader_t *reader, ngx_atp_block_t *block)
{
    ngx_str_t              text;
    ngx_flag_t             none;
    ngx_atp_answer_t      *answer;
    ngx_atp_model_call_t  *call;

    answer = reader->answer;
    text = block->content.str;
    none = ngx_atp_text_blank(&text) || ngx_atp_text_is(&text, "null");

    /* some servers send an empty fragment with every chunk */

    if (none && block->name.len == 0) {
        block->kind = NGX_ATP_PART_ITEM;
        block->members.str.len = 0;
        return;
    }

    call = ngx_array_push(answer->calls);
    if (call == NULL) {
        reader->verdict = NGX_ERROR;
        return;
    }

    call->name = block->name;
    call->arguments = NULL;

    if (call->name.len == 0) {
        ngx_str_set(&call->name, "");
    }

    if (block->content.failed
        || (none && answer->cut && block->next == NULL && !block->closed))
    {
        return;
    }

    if (none) {
        ngx_str_set(&text, "{}");
    }

    call->arguments = ngx_atp_reader_parse(reader, answer->pool, &text, 0);

    /* some models, and some servers' parsers, encode the object twice */

    if (ngx_atp_json_is(call->arguments, NGX_ATP_JSON_STRING)) {
        call->arguments = ngx_atp_reader_parse(reader, answer->pool,
                                               &call->arguments->text, 0);
    }

    if (!ngx_atp_json_is(call->arguments, NGX_ATP_JSON_OBJECT)) {
        call->arguments = NULL;
    }

    if (ngx_atp_alias_undo(answer->pool, answer->prompt, &call->name,
                           &call->arguments)
        != NGX_OK)
    {
        reader->verdict = NGX_ERROR;
    }
}


static void
ngx_atp_answer_judge(ngx_atp_reader_t *reader)
{
    ngx_atp_answer_t  *answer;

    answer = reader->answer;

    if (reader->has_text || answer->calls->nelts) {
        return;
    }

    if (answer->filtered) {
        answer->outcome = NGX_ATP_ANSWER_CONTENT_REFUSED;
        ngx_str_set(&answer->detail, "a content filter has ended the answer");

    } else if (!answer->cut && !answer->paused) {
        answer->outcome = NGX_ATP_ANSWER_EMPTY;
        ngx_str_set(&answer->detail, "the answer has no text and no call");
    }
}


static ngx_flag_t
ngx_atp_answer_needs_echo(ngx_atp_reader_t *reader)
{
    ngx_atp_block_t   *block;
    ngx_atp_answer_t  *answer;

    answer = reader->answer;

    /*
     * A cut answer may hold a provider's own call without its result, and
     * reasoning is refused without the image that it led to.
     */

    if (answer->outcome != NGX_ATP_ANSWER_WHOLE
        || answer->filtered
        || answer->images
        || (answer->cut && answer->provider_acted))
    {
        return 0;
    }

    for (block = reader->first; block; block = block->next) {
        if (block->members.str.len
            || (block->kind == NGX_ATP_PART_CALL
                && ngx_atp_call_id_is_models(&block->id, &block->name)))
        {
            return 1;
        }
    }

    return answer->paused;
}


static ngx_int_t
ngx_atp_answer_echo(ngx_atp_reader_t *reader)
{
    ngx_str_t         *by;
    ngx_atp_buf_t      out;
    ngx_atp_block_t   *block;
    ngx_atp_answer_t  *answer;

    answer = reader->answer;

    by = ngx_atp_dialog_producer(reader->scratch, answer->dialect);
    if (by == NULL) {
        return NGX_ERROR;
    }

    ngx_atp_buf_init(&out, answer->pool, NGX_ATP_ANSWER_MAX_ECHO);

    ngx_atp_json_write(&out, "{'by':%Q,'data':{'length':%L,%s'blocks':[", by,
                       (int64_t) reader->text.len,
                       answer->paused ? "\"paused\":true," : "");

    for (block = reader->first; block; block = block->next) {
        ngx_atp_answer_echo_block(&out, block);
    }

    ngx_atp_json_write(&out, "]}}");

    if (out.failed) {
        return NGX_ERROR;
    }

    answer->echo = out.str;

    return NGX_OK;
}


static void
ngx_atp_answer_echo_block(ngx_atp_buf_t *out, const ngx_atp_block_t *block)
{
    ngx_flag_t  empty;

    switch (block->kind) {

    case NGX_ATP_PART_TEXT:
        empty = !block->streamed;
        break;

    case NGX_ATP_PART_CALL:
        empty = 0;
        break;

    default:
        empty = (block->members.str.len == 0);
    }

    if (empty) {
        return;
    }

    ngx_atp_json_write(out, "%,{'kind':%i", (ngx_int_t) block->kind);

    if (block->kind == NGX_ATP_PART_TEXT) {
        ngx_atp_json_write(out, ",'from':%L,'to':%L", (int64_t) block->from,
                           (int64_t) block->to);
    }

    if (block->id.len) {
        ngx_atp_json_write(out, ",'id':%Q", &block->id);
    }

    if (block->members.str.len) {
        ngx_atp_json_write(out, ",'members':{%V}", &block->members.str);
    }

    ngx_atp_json_write(out, "}");
}


/* one pool serves event after event, and a waiting answer holds none */

static ngx_int_t
ngx_atp_answer_open_scratch(ngx_atp_reader_t *reader)
{
    if (reader->verdict == NGX_ERROR) {
        return NGX_ERROR;
    }

    reader->scratch = ngx_atp_answer_spare_pool;
    ngx_atp_answer_spare_pool = NULL;

    if (reader->scratch) {
        reader->scratch->log = reader->answer->pool->log;
        return NGX_OK;
    }

    reader->scratch = ngx_create_pool(NGX_ATP_ANSWER_SCRATCH_SIZE,
                                      reader->answer->pool->log);
    if (reader->scratch == NULL) {
        reader->verdict = NGX_ERROR;
        return NGX_ERROR;
    }

    return NGX_OK;
}


static void
ngx_atp_answer_close_scratch(ngx_atp_reader_t *reader)
{
    ngx_pool_t  *pool = reader->scratch;

    /* a reset would neither free further blocks nor run clean-ups */

    if (pool->d.next || pool->cleanup || ngx_atp_answer_spare_pool) {
        ngx_destroy_pool(pool);
        return;
    }

    ngx_reset_pool(pool);
    ngx_atp_answer_spare_pool = pool;
}
