
#include "model/ngx_atp_parameters.h"
#include "model/ngx_atp_protocol.h"


#define NGX_ATP_COMPOSER_MAX_PIECE  (128 * 1024 * 1024)

/* shorter content is cheaper to copy than to send as a piece of its own */
#define NGX_ATP_COMPOSER_MIN_PIECE  1024

#define NGX_ATP_COMPOSER_POOL_SIZE  16384


static void ngx_atp_composer_body(ngx_atp_composer_t *composer);
static void ngx_atp_composer_options(ngx_atp_composer_t *composer);
static void ngx_atp_composer_merge(ngx_atp_composer_t *composer,
    ngx_atp_json_t *ours, ngx_atp_json_t *theirs);
static ngx_flag_t ngx_atp_composer_reserved(ngx_atp_composer_t *composer,
    const ngx_str_t *key);
static void ngx_atp_composer_tools(ngx_atp_composer_t *composer);
static void ngx_atp_composer_tool_option(ngx_atp_composer_t *composer,
    const char *key);
static void ngx_atp_composer_content(ngx_atp_composer_t *composer,
    const ngx_atp_part_t *part);
static const ngx_str_t *ngx_atp_composer_written(ngx_atp_composer_t *composer,
    ngx_str_t key);
static void ngx_atp_composer_flush(ngx_atp_composer_t *composer);
static void ngx_atp_composer_piece(ngx_atp_composer_t *composer,
    const ngx_str_t *bytes);
static ngx_atp_buf_t *ngx_atp_composer_aside(ngx_atp_composer_t *composer);


ngx_int_t
ngx_atp_composer_run(ngx_pool_t *pool, const ngx_atp_dialect_t *dialect,
    const ngx_atp_prompt_t *prompt, ngx_array_t *pieces)
{
    ngx_atp_composer_t  composer;

    composer.dialect = dialect;
    composer.prompt = prompt;
    composer.pieces = pieces;
    composer.failed = 0;

    composer.temp = ngx_create_pool(NGX_ATP_COMPOSER_POOL_SIZE, pool->log);
    if (composer.temp == NULL) {
        return NGX_ERROR;
    }

    ngx_atp_buf_init(&composer.out, pool, NGX_ATP_COMPOSER_MAX_PIECE);
    ngx_atp_buf_init(&composer.aside, composer.temp,
                     NGX_ATP_COMPOSER_MAX_PIECE);

    if (ngx_atp_dialog_build(&composer.dialog, composer.temp, dialect, prompt)
        == NGX_OK)
    {
        ngx_atp_composer_body(&composer);

    } else {
        composer.failed = NGX_ATP_BUF_NO_MEMORY;
    }

    composer.failed |= composer.aside.failed;

    ngx_destroy_pool(composer.temp);

    if (composer.failed & NGX_ATP_BUF_NO_MEMORY) {
        return NGX_ERROR;
    }

    return composer.failed ? NGX_DECLINED : NGX_OK;
}


void
ngx_atp_composer_string(ngx_atp_composer_t *composer,
    const ngx_atp_part_t *part)
{
    ngx_atp_json_write(&composer->out, "'");
    ngx_atp_composer_content(composer, part);
    ngx_atp_json_write(&composer->out, "'");
}


void
ngx_atp_composer_paragraphs(ngx_atp_composer_t *composer,
    const ngx_atp_utterance_t *utterance)
{
    const char      *before;
    ngx_atp_part_t  *part;

    before = utterance->error ? "Error: " : "";

    ngx_atp_json_write(&composer->out, "'");

    ngx_atp_dialog_each(part, &utterance->parts) {
        if (part->kind == NGX_ATP_PART_TEXT) {
            ngx_atp_json_write(&composer->out, "%s", before);
            ngx_atp_composer_content(composer, part);
            before = "\\n\\n";
        }
    }

    ngx_atp_json_write(&composer->out, "'");
}


void
ngx_atp_composer_data_url(ngx_atp_composer_t *composer,
    const ngx_atp_part_t *part)
{
    ngx_atp_json_write(&composer->out, "'data:%E;base64,", &part->media_type);
    ngx_atp_composer_content(composer, part);
    ngx_atp_json_write(&composer->out, "'");
}


void
ngx_atp_composer_arguments(ngx_atp_composer_t *composer,
    const ngx_atp_part_t *call)
{
    ngx_atp_buf_t  *aside;

    aside = ngx_atp_composer_aside(composer);

    ngx_atp_json_write(aside, "{%M}", call->arguments);
    ngx_atp_json_write(&composer->out, "%Q", &aside->str);
}


ngx_flag_t
ngx_atp_model_begins(const ngx_atp_dialect_t *dialect, const char *prefix)
{
    size_t  len;

    len = ngx_strlen(prefix);

    return dialect->model.len >= len
           && ngx_strncasecmp(dialect->model.data, (u_char *) prefix, len) == 0;
}


static void
ngx_atp_composer_body(ngx_atp_composer_t *composer)
{
    const ngx_atp_protocol_t  *protocol;

    protocol = composer->dialect->protocol;

    ngx_atp_json_write(&composer->out, "{");

    ngx_atp_composer_options(composer);
    ngx_atp_composer_tools(composer);

    ngx_atp_json_write(&composer->out, "%,%q:[", protocol->history_key);
    protocol->write_history(composer);
    ngx_atp_json_write(&composer->out, "]}");

    ngx_atp_composer_flush(composer);
}


static void
ngx_atp_composer_options(ngx_atp_composer_t *composer)
{
    ngx_atp_buf_t             *aside;
    ngx_atp_json_t            *ours, *member;
    const ngx_atp_protocol_t  *protocol;

    protocol = composer->dialect->protocol;

    if (composer->dialect->body == NULL) {
        protocol->write_options(composer, &composer->out);
        return;
    }

    aside = ngx_atp_composer_aside(composer);

    ngx_atp_json_write(aside, "{");
    protocol->write_options(composer, aside);
    ngx_atp_json_write(aside, "}");

    if (aside->failed) {
        return;
    }

    ours = ngx_atp_json_parse(composer->temp, &aside->str, 0, NULL);
    if (ours == NULL) {
        composer->failed |= NGX_ATP_BUF_NO_MEMORY;
        return;
    }

    ngx_atp_json_each(member, ours) {
        if (ngx_atp_json_find(composer->dialect->body, &member->key) == NULL) {
            ngx_atp_composer_merge(composer, NULL, member);
        }
    }

    ngx_atp_json_each(member, composer->dialect->body) {
        if (composer->dialect->reseller != NGX_ATP_NO_RESELLER
            && ngx_atp_text_is(&member->key, "cache_control"))
        {
            continue;
        }

        if (!ngx_atp_composer_reserved(composer, &member->key)) {
            ngx_atp_composer_merge(composer,
                                   ngx_atp_json_find(ours, &member->key),
                                   member);
        }
    }
}


/* writes the member "theirs", over ours of the same name if there is one */

static void
ngx_atp_composer_merge(ngx_atp_composer_t *composer, ngx_atp_json_t *ours,
    ngx_atp_json_t *theirs)
{
    ngx_atp_json_t  *member;

    if (ngx_atp_json_is(theirs, NGX_ATP_JSON_NULL)) {
        return;
    }

    if (!ngx_atp_json_is(ours, NGX_ATP_JSON_OBJECT)
        || !ngx_atp_json_is(theirs, NGX_ATP_JSON_OBJECT))
    {
        ngx_atp_json_write(&composer->out, "%,%Q:%J", &theirs->key, theirs);
        return;
    }

    ngx_atp_json_write(&composer->out, "%,%Q:{", &theirs->key);

    ngx_atp_json_each(member, ours) {
        if (ngx_atp_json_find(theirs, &member->key) == NULL) {
            ngx_atp_composer_merge(composer, NULL, member);
        }
    }

    ngx_atp_json_each(member, theirs) {
        ngx_atp_composer_merge(composer, ngx_atp_json_find(ours, &member->key),
                               member);
    }

    ngx_atp_json_write(&composer->out, "}");
}


/* the members of "body" that are not simply merged */

static ngx_flag_t
ngx_atp_composer_reserved(ngx_atp_composer_t *composer, const ngx_str_t *key)
{
    return ngx_atp_text_is(key, composer->dialect->protocol->history_key)
           || ngx_atp_text_is(key, "tools")
           || ngx_atp_text_is(key, "tool_choice")
           || ngx_atp_text_is(key, "parallel_tool_calls");
}


static void
ngx_atp_composer_tools(ngx_atp_composer_t *composer)
{
    ngx_uint_t                 i;
    ngx_atp_buf_t             *out, *aside;
    ngx_atp_json_t            *added, *tool;
    const ngx_str_t           *schema;
    const ngx_atp_prompt_t    *prompt;
    const ngx_atp_protocol_t  *protocol;

    out = &composer->out;
    prompt = composer->prompt;
    protocol = composer->dialect->protocol;
    added = ngx_atp_json_get(composer->dialect->body, "tools");

    /* an empty list is refused, and so are tool options without a list */

    if (ngx_atp_json_is(added, NGX_ATP_JSON_NULL)
        || (prompt->nfunctions == 0 && ngx_atp_json_first(added) == NULL))
    {
        if (composer->dialog.has_calls && protocol->stand_in_tool) {
            ngx_atp_json_write(out, "%,'tools':[%s],'tool_choice':%s",
                               protocol->stand_in_tool, protocol->no_calls);
        }

        return;
    }

    ngx_atp_json_write(out, "%,'tools':[");

    for (i = 0; i < prompt->nfunctions; i++) {
        schema = ngx_atp_composer_written(composer,
                                    ngx_atp_written_key(&prompt->functions[i]));

        if (schema == NULL) {
            aside = ngx_atp_composer_aside(composer);
            ngx_atp_parameters_write(aside, prompt->functions[i]->parameters);
            schema = &aside->str;
        }

        protocol->write_function(out, prompt->functions[i], schema);
    }

    ngx_atp_json_each(tool, added) {
        ngx_atp_json_write(out, "%,%J", tool);
    }

    ngx_atp_json_write(out, "]");

    ngx_atp_composer_tool_option(composer, "parallel_tool_calls");

    if (prompt->forbid_calls) {
        ngx_atp_json_write(out, ",'tool_choice':%s", protocol->no_calls);

    } else {
        ngx_atp_composer_tool_option(composer, "tool_choice");
    }
}


static void
ngx_atp_composer_tool_option(ngx_atp_composer_t *composer, const char *key)
{
    ngx_atp_json_t  *option;

    option = ngx_atp_json_get(composer->dialect->body, key);

    if (option) {
        ngx_atp_composer_merge(composer, NULL, option);
    }
}


static void
ngx_atp_composer_content(ngx_atp_composer_t *composer,
    const ngx_atp_part_t *part)
{
    const ngx_str_t  *content, *text;

    content = &part->content;

    text = ngx_atp_composer_written(composer, ngx_atp_written_key(&part->text));

    if (text) {
        ngx_atp_composer_flush(composer);
        ngx_atp_composer_piece(composer, text);

    } else {
        ngx_atp_json_write(&composer->out, "%E", &part->text);
    }

    /* base64 can be sent in place, and so can text that needs no escapes */

    if (content->len < NGX_ATP_COMPOSER_MIN_PIECE
        || (part->kind == NGX_ATP_PART_TEXT
            && ngx_atp_text_escaped_size(content) != content->len))
    {
        ngx_atp_json_write(&composer->out, "%E", content);
        return;
    }

    ngx_atp_composer_flush(composer);
    ngx_atp_composer_piece(composer, content);
}


static const ngx_str_t *
ngx_atp_composer_written(ngx_atp_composer_t *composer, ngx_str_t key)
{
    ngx_atp_map_t  *written = composer->prompt->written;

    return written ? ngx_atp_map_find(written, &key) : NULL;
}


static void
ngx_atp_composer_flush(ngx_atp_composer_t *composer)
{
    composer->failed |= composer->out.failed;

    ngx_atp_composer_piece(composer, &composer->out.str);
    ngx_atp_buf_init(&composer->out, composer->out.pool, composer->out.max);
}


static void
ngx_atp_composer_piece(ngx_atp_composer_t *composer, const ngx_str_t *bytes)
{
    ngx_str_t  *piece;

    piece = ngx_array_push(composer->pieces);
    if (piece == NULL) {
        composer->failed |= NGX_ATP_BUF_NO_MEMORY;
        return;
    }

    *piece = *bytes;
}


static ngx_atp_buf_t *
ngx_atp_composer_aside(ngx_atp_composer_t *composer)
{
    composer->failed |= composer->aside.failed;

    ngx_atp_buf_reset(&composer->aside);

    return &composer->aside;
}
