
#include "model/ngx_atp_reader.h"
#include "model/ngx_atp_provider_error.h"


#define NGX_ATP_READER_MAX_LABEL   1024
#define NGX_ATP_READER_MAX_TOKENS  1000000000

#define NGX_ATP_READER_MAX_IMAGES       16
#define NGX_ATP_READER_MAX_IMAGES_SIZE  (16 * 1024 * 1024)


typedef ngx_int_t (*ngx_atp_reader_handler_pt)(ngx_atp_answer_t *answer,
    ngx_str_t *delta);


static void ngx_atp_reader_say(ngx_atp_reader_t *reader, ngx_atp_block_t *block,
    const ngx_str_t *delta);
static void ngx_atp_reader_caption(ngx_atp_reader_t *reader);
static size_t ngx_atp_reader_flow(ngx_atp_reader_t *reader,
    ngx_atp_flow_t *flow, const ngx_str_t *delta);
static void ngx_atp_reader_emit(ngx_atp_reader_t *reader, ngx_atp_flow_t *flow,
    ngx_str_t *delta);
static void ngx_atp_reader_account(ngx_atp_reader_t *reader, ngx_atp_buf_t *buf,
    size_t before);
static void ngx_atp_reader_cut(ngx_atp_reader_t *reader);


ngx_atp_block_t *
ngx_atp_reader_open(ngx_atp_reader_t *reader, ngx_atp_part_e kind,
    int64_t index)
{
    ngx_pool_t       *pool;
    ngx_atp_block_t  *block;

    if (reader->verdict != NGX_OK) {
        return NULL;
    }

    if (reader->nblocks++ == NGX_ATP_READER_MAX_BLOCKS
        || (kind == NGX_ATP_PART_CALL
            && reader->ncalls++ == NGX_ATP_MODEL_MAX_CALLS))
    {
        ngx_atp_reader_cut(reader);
        return NULL;
    }

    pool = reader->answer->pool;

    block = ngx_pcalloc(pool, sizeof(ngx_atp_block_t));
    if (block == NULL) {
        reader->verdict = NGX_ERROR;
        return NULL;
    }

    block->kind = kind;
    block->index = index;

    ngx_atp_buf_init(&block->content, pool, NGX_ATP_READER_MAX_KEPT);
    ngx_atp_buf_init(&block->extra, pool, NGX_ATP_READER_MAX_KEPT);

    /* "members" ends up holding the other two, escaped */
    ngx_atp_buf_init(&block->members, pool, 8 * NGX_ATP_READER_MAX_KEPT);

    block->prev = reader->last;

    if (reader->last) {
        reader->last->next = block;

    } else {
        reader->first = block;
    }

    reader->last = block;

    return block;
}


ngx_atp_block_t *
ngx_atp_reader_find(ngx_atp_reader_t *reader, ngx_atp_part_e kind,
    int64_t index)
{
    ngx_atp_block_t  *block;

    for (block = reader->last; block; block = block->prev) {
        if (block->kind == kind
            && (index == NGX_ATP_NO_INDEX || block->index == index))
        {
            break;
        }
    }

    return block;
}


void
ngx_atp_reader_text(ngx_atp_reader_t *reader, ngx_atp_block_t *block,
    const ngx_str_t *delta)
{
    ngx_str_t  text;

    if (delta->len == 0 || reader->verdict != NGX_OK) {
        return;
    }

    block->heard = 1;
    ngx_atp_repeat_note(reader, delta)->text = block;

    text = reader->think.over ? *delta : ngx_atp_think_filter(reader, delta);

    ngx_atp_reader_say(reader, block, &text);
}


static void
ngx_atp_reader_say(ngx_atp_reader_t *reader, ngx_atp_block_t *block,
    const ngx_str_t *delta)
{
    size_t  from;

    if (delta->len == 0 || reader->verdict != NGX_OK) {
        return;
    }

    from = ngx_atp_reader_flow(reader, &reader->text, delta);

    /* text for an earlier block is counted as part of the latest one */

    if (!block->streamed) {
        block->streamed = 1;
        block->from = from;
        reader->last_text = block;
    }

    reader->last_text->to = reader->text.len;

    if (!reader->has_text && !ngx_atp_text_blank(delta)) {
        reader->has_text = 1;
    }
}


void
ngx_atp_reader_reasoning(ngx_atp_reader_t *reader, const ngx_str_t *delta)
{
    if (delta->len && reader->verdict == NGX_OK) {
        ngx_atp_repeat_note(reader, delta)->reasoning = 1;

        (void) ngx_atp_reader_flow(reader, &reader->reasoning, delta);
    }
}


void
ngx_atp_reader_remark(ngx_atp_reader_t *reader, const ngx_str_t *text)
{
    reader->text.paragraph = 1;
    reader->has_text = 1;

    (void) ngx_atp_reader_flow(reader, &reader->text, text);
    (void) ngx_atp_reader_flow(reader, &reader->text, NULL);
}


void
ngx_atp_reader_image(ngx_atp_reader_t *reader, const ngx_str_t *encoded,
    const ngx_str_t *caption)
{
    u_char            *comma;
    ngx_str_t          base64, bytes, *image;
    ngx_atp_answer_t  *answer;

    answer = reader->answer;
    base64 = *encoded;

    if (base64.len == 0 || reader->verdict != NGX_OK) {
        return;
    }

    comma = ngx_strlchr(base64.data, base64.data + base64.len, ',');

    if (comma) {
        base64.len -= comma + 1 - base64.data;
        base64.data = comma + 1;
    }

    reader->images_size += ngx_base64_decoded_length(base64.len);

    if (reader->images_size > NGX_ATP_READER_MAX_IMAGES_SIZE
        || (answer->images
            && answer->images->nelts == NGX_ATP_READER_MAX_IMAGES))
    {
        ngx_atp_reader_cut(reader);
        return;
    }

    bytes.data = ngx_pnalloc(answer->pool,
                             ngx_base64_decoded_length(base64.len) + 1);
    if (bytes.data == NULL) {
        reader->verdict = NGX_ERROR;
        return;
    }

    if (ngx_decode_base64(&bytes, &base64) != NGX_OK || bytes.len == 0) {
        return;
    }

    if (answer->images == NULL) {
        answer->images = ngx_array_create(answer->pool, 1, sizeof(ngx_str_t));
    }

    image = answer->images ? ngx_array_push(answer->images) : NULL;
    if (image == NULL) {
        reader->verdict = NGX_ERROR;
        return;
    }

    *image = bytes;

    ngx_atp_reader_label(reader, &reader->caption, caption);
}


void
ngx_atp_reader_collect(ngx_atp_reader_t *reader, ngx_atp_block_t *block,
    const ngx_str_t *piece)
{
    size_t  before;

    if (reader->verdict == NGX_OK) {
        before = block->content.str.len;
        ngx_atp_repeat_note(reader, piece)->collector = block;

        ngx_atp_text_join(&block->content, &block->half, piece);
        ngx_atp_reader_account(reader, &block->content, before);
    }
}


void
ngx_atp_reader_arguments(ngx_atp_reader_t *reader, ngx_atp_block_t *call,
    const ngx_atp_json_t *piece)
{
    size_t  before;

    before = call->content.str.len;

    if (ngx_atp_json_is(piece, NGX_ATP_JSON_STRING)) {
        ngx_atp_reader_collect(reader, call, &piece->text);

    } else if (piece && !ngx_atp_json_is(piece, NGX_ATP_JSON_NULL)) {
        ngx_atp_reader_keep(reader, &call->content, "%J", piece);
    }

    reader->answer->output_bytes += call->content.str.len - before;
}


void
ngx_atp_reader_keep(ngx_atp_reader_t *reader, ngx_atp_buf_t *buf,
    const char *fmt, ...)
{
    size_t   before;
    va_list  args;

    if (reader->verdict != NGX_OK) {
        return;
    }

    before = buf->str.len;

    va_start(args, fmt);
    ngx_atp_json_vwrite(buf, fmt, args);
    va_end(args);

    ngx_atp_reader_account(reader, buf, before);
}


void
ngx_atp_reader_forget(ngx_atp_reader_t *reader, ngx_atp_buf_t *buf)
{
    if (reader->verdict == NGX_OK) {
        reader->kept -= buf->str.len;
        buf->str.len = 0;
    }
}


void
ngx_atp_reader_label(ngx_atp_reader_t *reader, ngx_str_t *label,
    const ngx_str_t *value)
{
    ngx_str_t      start;
    ngx_atp_buf_t  valid;

    if (label->len || value->len == 0 || reader->verdict != NGX_OK) {
        return;
    }

    start.data = value->data;
    start.len = ngx_atp_text_fit(value, NGX_ATP_READER_MAX_LABEL);

    ngx_atp_buf_init(&valid, reader->scratch, NGX_ATP_READER_MAX_KEPT);
    ngx_atp_text_repair(&valid, &start);

    if (valid.failed
        || ngx_atp_text_copy(reader->answer->pool, label, &valid.str) != NGX_OK)
    {
        reader->verdict = NGX_ERROR;
    }
}


ngx_atp_json_t *
ngx_atp_reader_parse(ngx_atp_reader_t *reader, ngx_pool_t *pool,
    const ngx_str_t *text, ngx_uint_t flags)
{
    ngx_atp_json_t        *value;
    ngx_atp_json_error_t   error;

    value = ngx_atp_json_parse(pool, text, flags, &error);

    if (value == NULL && error.reason == NULL) {
        reader->verdict = NGX_ERROR;
    }

    return value;
}


int64_t
ngx_atp_reader_tokens(const ngx_atp_json_t *usage, const char *key,
    int64_t absent)
{
    int64_t  n;

    n = ngx_atp_json_integer(usage, key, 0);

    return (n > 0 && n <= NGX_ATP_READER_MAX_TOKENS) ? n : absent;
}


void
ngx_atp_reader_end(ngx_atp_reader_t *reader)
{
    ngx_str_t  held;

    if (reader->verdict != NGX_OK) {
        return;
    }

    if (!reader->think.over && reader->think.held_len) {
        held = ngx_atp_think_filter(reader, NULL);

        ngx_atp_reader_say(reader,
                           ngx_atp_reader_find(reader, NGX_ATP_PART_TEXT,
                                               NGX_ATP_NO_INDEX),
                           &held);
    }

    (void) ngx_atp_reader_flow(reader, &reader->reasoning, NULL);
    (void) ngx_atp_reader_flow(reader, &reader->text, NULL);

    if (reader->last_text) {
        reader->last_text->to = reader->text.len;
    }

    ngx_atp_reader_caption(reader);
    ngx_atp_citations_show(reader);

    if (reader->verdict == NGX_OK) {
        reader->ended = 1;
        reader->verdict = NGX_DONE;
    }
}


/* images do not go into the history, so the text has to tell of them */

static void
ngx_atp_reader_caption(ngx_atp_reader_t *reader)
{
    ngx_str_t  *text;

    if (reader->answer->images == NULL || reader->has_text) {
        return;
    }

    text = ngx_atp_json_format(reader->scratch, "[Image%s%V]",
                               reader->caption.len ? ": " : "",
                               &reader->caption);
    if (text == NULL) {
        reader->verdict = NGX_ERROR;
        return;
    }

    ngx_atp_reader_remark(reader, text);
}


void
ngx_atp_reader_fail(ngx_atp_reader_t *reader, ngx_atp_answer_e outcome,
    const char *reason)
{
    if (reader->verdict != NGX_OK) {
        return;
    }

    reader->verdict = NGX_ABORT;
    reader->answer->outcome = outcome;
    reader->answer->detail.data = (u_char *) reason;
    reader->answer->detail.len = ngx_strlen(reason);
}


void
ngx_atp_reader_error(ngx_atp_reader_t *reader, const ngx_atp_json_t *report)
{
    if (reader->verdict != NGX_OK) {
        return;
    }

    reader->verdict = NGX_ABORT;

    if (ngx_atp_provider_error_read(reader->answer, reader->scratch,
                                    reader->status, report, &reader->body.str)
        != NGX_OK)
    {
        reader->verdict = NGX_ERROR;
    }
}


/* returns the offset at which "delta" begins; NULL ends the flow */

static size_t
ngx_atp_reader_flow(ngx_atp_reader_t *reader, ngx_atp_flow_t *flow,
    const ngx_str_t *delta)
{
    size_t         from;
    ngx_atp_buf_t  whole;

    ngx_atp_buf_init(&whole, reader->scratch, 4 * NGX_ATP_READER_MAX_EVENT);

    if (delta && flow->paragraph && flow->len) {
        ngx_atp_buf_append(&whole, "\n\n", 2);
    }

    flow->paragraph = 0;
    from = flow->len + whole.str.len;

    ngx_atp_text_join(&whole, &flow->half, delta);

    if (whole.failed) {
        reader->verdict = NGX_ERROR;
    }

    if (whole.str.len && reader->verdict == NGX_OK) {
        ngx_atp_reader_emit(reader, flow, &whole.str);
    }

    return from;
}


static void
ngx_atp_reader_emit(ngx_atp_reader_t *reader, ngx_atp_flow_t *flow,
    ngx_str_t *delta)
{
    ngx_atp_answer_t           *answer;
    ngx_atp_reader_handler_pt   handler;

    answer = reader->answer;
    handler = (flow == &reader->text) ? answer->on_text : answer->on_reasoning;

    flow->len += delta->len;
    answer->output_bytes += delta->len;

    switch (handler ? handler(answer, delta) : NGX_OK) {

    case NGX_OK:
        break;

    case NGX_DONE:
        ngx_atp_reader_cut(reader);
        break;

    case NGX_ERROR:
        reader->verdict = NGX_ERROR;
        break;

    default:
        ngx_atp_reader_fail(reader, NGX_ATP_ANSWER_BROKEN,
                            "the answer was abandoned");
    }
}


static void
ngx_atp_reader_account(ngx_atp_reader_t *reader, ngx_atp_buf_t *buf,
    size_t before)
{
    reader->kept += buf->str.len - before;

    if (buf->failed == NGX_ATP_BUF_NO_MEMORY) {
        reader->verdict = NGX_ERROR;

    } else if (buf->failed || reader->kept > NGX_ATP_READER_MAX_KEPT) {
        buf->failed = NGX_ATP_BUF_TOO_LARGE;
        ngx_atp_reader_cut(reader);
    }
}


/* our own limits count as the output limit, since a retry would hit them too */

static void
ngx_atp_reader_cut(ngx_atp_reader_t *reader)
{
    reader->answer->cut = 1;
    reader->ended = 1;
    reader->verdict = NGX_ABORT;
}
