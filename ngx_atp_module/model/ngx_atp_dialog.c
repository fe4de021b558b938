
#include "model/ngx_atp_alias.h"
#include "model/ngx_atp_protocol.h"


#define NGX_ATP_DIALOG_MAX_NAME  64


typedef struct {
    ngx_atp_dialog_t          *dialog;
    ngx_pool_t                *pool;
    const ngx_atp_prompt_t    *prompt;
    const ngx_atp_protocol_t  *protocol;
    ngx_str_t                 *producer;
    ngx_uint_t                 next;       /* the first unread message */

    /* of ngx_atp_part_t: what the next user utterance will hold */
    ngx_array_t                pending;
} ngx_atp_dialog_builder_t;


static ngx_int_t ngx_atp_dialog_assistant(ngx_atp_dialog_builder_t *builder,
    ngx_atp_json_t *message, ngx_atp_json_t *echo);
static ngx_int_t ngx_atp_dialog_replay(ngx_array_t *parts,
    ngx_atp_json_t *message, ngx_atp_json_t *echo);
static ngx_str_t ngx_atp_dialog_slice(const ngx_str_t *text,
    ngx_atp_json_t *block);
static ngx_flag_t ngx_atp_dialog_trim(ngx_atp_dialog_builder_t *builder,
    ngx_atp_utterance_t *utterance);
static ngx_int_t ngx_atp_dialog_result(ngx_atp_dialog_builder_t *builder,
    ngx_atp_json_t *call);
static ngx_int_t ngx_atp_dialog_user(ngx_atp_dialog_builder_t *builder);
static ngx_int_t ngx_atp_dialog_content(ngx_atp_dialog_builder_t *builder,
    ngx_atp_json_t *message, ngx_array_t *texts, ngx_array_t *media);
static ngx_int_t ngx_atp_dialog_file(ngx_atp_dialog_builder_t *builder,
    ngx_atp_json_t *file, ngx_array_t *texts, ngx_array_t *media);
static ngx_atp_media_t *ngx_atp_dialog_media(const ngx_atp_prompt_t *prompt,
    const ngx_str_t *id);
static ngx_atp_part_e ngx_atp_dialog_media_kind(const ngx_str_t *type);
static ngx_atp_part_t *ngx_atp_dialog_note(ngx_array_t *parts,
    const ngx_str_t *name, const char *remark);
static ngx_atp_part_t *ngx_atp_dialog_call(ngx_array_t *parts,
    ngx_atp_json_t *call);
static ngx_int_t ngx_atp_dialog_text(ngx_array_t *parts, const ngx_str_t *text);
static ngx_atp_part_t *ngx_atp_dialog_part(ngx_array_t *parts,
    ngx_atp_part_e kind);
static ngx_int_t ngx_atp_dialog_push(ngx_atp_dialog_builder_t *builder,
    const ngx_atp_utterance_t *utterance);
static ngx_int_t ngx_atp_dialog_init_parts(ngx_atp_dialog_builder_t *builder,
    ngx_array_t *parts);


static ngx_str_t  ngx_atp_dialog_go_on = ngx_string("Continue.");
static ngx_str_t  ngx_atp_dialog_no_output = ngx_string("(no output)");
static ngx_str_t  ngx_atp_dialog_no_reason = ngx_string("The call failed.");
static ngx_str_t  ngx_atp_dialog_no_result =
    ngx_string("The call was interrupted, and its outcome is unknown.");


ngx_int_t
ngx_atp_dialog_build(ngx_atp_dialog_t *dialog, ngx_pool_t *pool,
    const ngx_atp_dialect_t *dialect, const ngx_atp_prompt_t *prompt)
{
    ngx_int_t                  rc;
    ngx_atp_json_t            *message, *echo;
    ngx_atp_dialog_builder_t   builder;

    builder.dialog = dialog;
    builder.pool = pool;
    builder.prompt = prompt;
    builder.protocol = dialect->protocol;
    builder.producer = ngx_atp_dialog_producer(pool, dialect);
    builder.next = 0;

    dialog->has_calls = 0;

    if (builder.producer == NULL
        || ngx_atp_dialog_init_parts(&builder, &builder.pending) != NGX_OK
        || ngx_array_init(&dialog->utterances, pool, prompt->nmessages + 2,
                          sizeof(ngx_atp_utterance_t))
           != NGX_OK)
    {
        return NGX_ERROR;
    }

    while (builder.next < prompt->nmessages) {
        message = prompt->messages[builder.next++];
        echo = ngx_atp_json_get(message, "echo");

        if (!ngx_atp_text_equal(ngx_atp_json_text(echo, "by"),
                                builder.producer))
        {
            echo = NULL;
        }

        if (ngx_atp_text_is(ngx_atp_json_text(message, "role"), "assistant")) {
            rc = ngx_atp_dialog_assistant(&builder, message,
                                          ngx_atp_json_get(echo, "data"));

        } else {

            /* a result that has lost its call is passed on as plain text */

            rc = ngx_atp_dialog_content(&builder, message, &builder.pending,
                                        &builder.pending);
        }

        if (rc != NGX_OK) {
            return NGX_ERROR;
        }
    }

    return ngx_atp_dialog_user(&builder);
}


ngx_atp_part_t *
ngx_atp_dialog_find(const ngx_atp_utterance_t *utterance, ngx_atp_part_e kind)
{
    ngx_atp_part_t  *part;

    ngx_atp_dialog_each(part, &utterance->parts) {
        if (part->kind == kind) {
            return part;
        }
    }

    return NULL;
}


ngx_flag_t
ngx_atp_dialog_has_media(const ngx_atp_utterance_t *utterance)
{
    return ngx_atp_dialog_find(utterance, NGX_ATP_PART_IMAGE)
           || ngx_atp_dialog_find(utterance, NGX_ATP_PART_PDF);
}


ngx_str_t *
ngx_atp_dialog_producer(ngx_pool_t *pool, const ngx_atp_dialect_t *dialect)
{
    return ngx_atp_json_format(pool, "%V %V %V", &dialect->producer,
                               &dialect->protocol->name, &dialect->model);
}


static ngx_int_t
ngx_atp_dialog_assistant(ngx_atp_dialog_builder_t *builder,
    ngx_atp_json_t *message, ngx_atp_json_t *echo)
{
    ngx_atp_json_t       *call;
    ngx_atp_part_t       *part;
    ngx_atp_utterance_t   utterance;

    ngx_memzero(&utterance, sizeof(ngx_atp_utterance_t));

    utterance.role = NGX_ATP_ROLE_ASSISTANT;
    utterance.paused = ngx_atp_json_flag(echo, "paused", 0) ? 1 : 0;

    if (ngx_atp_dialog_init_parts(builder, &utterance.parts) != NGX_OK
        || ngx_atp_dialog_replay(&utterance.parts, message, echo) != NGX_OK)
    {
        return NGX_ERROR;
    }

    if (!ngx_atp_dialog_trim(builder, &utterance)) {
        return NGX_OK;
    }

    ngx_atp_dialog_each(part, &utterance.parts) {
        if (ngx_atp_alias_apply(builder->pool, builder->prompt, &part->name,
                                &part->arguments)
            != NGX_OK)
        {
            return NGX_ERROR;
        }
    }

    if (ngx_atp_dialog_user(builder) != NGX_OK
        || ngx_atp_dialog_push(builder, &utterance) != NGX_OK)
    {
        return NGX_ERROR;
    }

    ngx_atp_json_each(call, ngx_atp_json_get(message, "calls")) {
        builder->dialog->has_calls = 1;

        if (ngx_atp_dialog_result(builder, call) != NGX_OK) {
            return NGX_ERROR;
        }
    }

    return NGX_OK;
}


/*
 * An echo lists the answer's blocks in order.  It holds neither the text nor
 * the calls, only their places: a range of the message's text, and a slot
 * that the message's next call fills.  What finds no place goes last.
 */

static ngx_int_t
ngx_atp_dialog_replay(ngx_array_t *parts, ngx_atp_json_t *message,
    ngx_atp_json_t *echo)
{
    int64_t          kind;
    ngx_str_t        text, slice;
    ngx_flag_t       intact;
    ngx_atp_json_t  *block, *call;
    ngx_atp_part_t  *part;

    text = *ngx_atp_json_text(message, "text");
    call = ngx_atp_json_first(ngx_atp_json_get(message, "calls"));
    intact = ngx_atp_json_integer(echo, "length", -1) == (int64_t) text.len;

    ngx_atp_json_each(block, ngx_atp_json_get(echo, "blocks")) {
        kind = ngx_atp_json_integer(block, "kind", -1);

        if (kind == NGX_ATP_PART_TEXT) {
            if (intact) {
                slice = ngx_atp_dialog_slice(&text, block);

            } else {
                /* the text was changed, so the first block takes all of it */
                slice = text;
                text.len = 0;
            }

            if (ngx_atp_text_blank(&slice)) {
                continue;
            }

            part = ngx_atp_dialog_part(parts, NGX_ATP_PART_TEXT);

            if (part) {
                part->text = slice;
            }

        } else if (kind == NGX_ATP_PART_CALL && call) {
            part = ngx_atp_dialog_call(parts, call);
            call = call->next;

        } else if (kind == NGX_ATP_PART_THOUGHT || kind == NGX_ATP_PART_ITEM) {
            part = ngx_atp_dialog_part(parts, (ngx_atp_part_e) kind);

        } else {
            continue;
        }

        if (part == NULL) {
            return NGX_ERROR;
        }

        part->label = *ngx_atp_json_text(block, "id");
        part->members = ngx_atp_json_get(block, "members");
    }

    if (!intact && ngx_atp_dialog_text(parts, &text) != NGX_OK) {
        return NGX_ERROR;
    }

    for ( /* void */ ; call; call = call->next) {
        if (ngx_atp_dialog_call(parts, call) == NULL) {
            return NGX_ERROR;
        }
    }

    return NGX_OK;
}


static ngx_str_t
ngx_atp_dialog_slice(const ngx_str_t *text, ngx_atp_json_t *block)
{
    size_t     from, to;
    ngx_str_t  slice;

    from = ngx_atp_text_fit(text, ngx_atp_json_integer(block, "from", 0));
    to = ngx_atp_text_fit(text, ngx_atp_json_integer(block, "to", 0));

    slice.data = text->data + from;
    slice.len = (to > from) ? to - from : 0;

    return slice;
}


/* drops reasoning at the end; returns whether there is anything else */

static ngx_flag_t
ngx_atp_dialog_trim(ngx_atp_dialog_builder_t *builder,
    ngx_atp_utterance_t *utterance)
{
    ngx_uint_t       n;
    ngx_atp_part_t  *parts;

    parts = utterance->parts.elts;
    n = utterance->parts.nelts;

    while (n && parts[n - 1].kind == NGX_ATP_PART_THOUGHT) {
        n--;
    }

    if (builder->protocol->ordered) {
        utterance->parts.nelts = n;
    }

    return n > 0;
}


static ngx_int_t
ngx_atp_dialog_result(ngx_atp_dialog_builder_t *builder, ngx_atp_json_t *call)
{
    ngx_str_t            *filler;
    ngx_array_t          *media;
    ngx_atp_json_t       *message;
    ngx_atp_utterance_t   result;

    ngx_memzero(&result, sizeof(ngx_atp_utterance_t));

    result.role = NGX_ATP_ROLE_TOOL;
    result.id = *ngx_atp_json_text(call, "id");

    if (ngx_atp_dialog_init_parts(builder, &result.parts) != NGX_OK) {
        return NGX_ERROR;
    }

    message = (builder->next < builder->prompt->nmessages)
              ? builder->prompt->messages[builder->next] : NULL;

    if (ngx_atp_text_is(ngx_atp_json_text(message, "role"), "tool")
        && ngx_atp_text_equal(ngx_atp_json_text(message, "id"), &result.id))
    {
        builder->next++;

        media = builder->protocol->text_results ? &builder->pending
                                                : &result.parts;

        if (ngx_atp_dialog_content(builder, message, &result.parts, media)
            != NGX_OK)
        {
            return NGX_ERROR;
        }

        result.error = ngx_atp_json_flag(message, "error", 0) ? 1 : 0;
        filler = result.error ? &ngx_atp_dialog_no_reason
                              : &ngx_atp_dialog_no_output;

    } else {
        result.error = 1;
        filler = &ngx_atp_dialog_no_result;
    }

    if (result.parts.nelts == 0
        && ngx_atp_dialog_text(&result.parts, filler) != NGX_OK)
    {
        return NGX_ERROR;
    }

    return ngx_atp_dialog_push(builder, &result);
}


/* adds the user's pending parts, or "Continue.", where the user must speak */

static ngx_int_t
ngx_atp_dialog_user(ngx_atp_dialog_builder_t *builder)
{
    ngx_array_t          *said;
    ngx_atp_utterance_t   user, *last;

    said = &builder->dialog->utterances;

    if (builder->pending.nelts == 0) {

        if (said->nelts) {
            last = (ngx_atp_utterance_t *) said->elts + said->nelts - 1;

            if (last->role == NGX_ATP_ROLE_TOOL || last->paused) {
                return NGX_OK;
            }
        }

        if (ngx_atp_dialog_text(&builder->pending, &ngx_atp_dialog_go_on)
            != NGX_OK)
        {
            return NGX_ERROR;
        }
    }

    ngx_memzero(&user, sizeof(ngx_atp_utterance_t));

    user.role = NGX_ATP_ROLE_USER;
    user.parts = builder->pending;

    if (ngx_atp_dialog_push(builder, &user) != NGX_OK) {
        return NGX_ERROR;
    }

    return ngx_atp_dialog_init_parts(builder, &builder->pending);
}


static ngx_int_t
ngx_atp_dialog_content(ngx_atp_dialog_builder_t *builder,
    ngx_atp_json_t *message, ngx_array_t *texts, ngx_array_t *media)
{
    ngx_atp_json_t  *file;

    if (ngx_atp_dialog_text(texts, ngx_atp_json_text(message, "text"))
        != NGX_OK)
    {
        return NGX_ERROR;
    }

    ngx_atp_json_each(file, ngx_atp_json_get(message, "files")) {
        if (ngx_atp_dialog_file(builder, file, texts, media) != NGX_OK) {
            return NGX_ERROR;
        }
    }

    return NGX_OK;
}


static ngx_int_t
ngx_atp_dialog_file(ngx_atp_dialog_builder_t *builder, ngx_atp_json_t *file,
    ngx_array_t *texts, ngx_array_t *media)
{
    ngx_str_t        *name, *type;
    ngx_atp_part_e    kind;
    ngx_atp_part_t   *part;
    ngx_atp_media_t  *found;

    name = ngx_atp_json_text(file, "name");
    type = ngx_atp_json_text(file, "media_type");
    kind = ngx_atp_dialog_media_kind(type);
    found = ngx_atp_dialog_media(builder->prompt,
                                 ngx_atp_json_text(file, "id"));

    if (found == NULL || (!found->text && kind == NGX_ATP_PART_TEXT)) {
        part = ngx_atp_dialog_note(texts, name, " is not shown here.]");
        return part ? NGX_OK : NGX_ERROR;
    }

    if (found->text) {
        part = ngx_atp_dialog_note(texts, name, ":]\n");

    } else if (texts != media
               && ngx_atp_dialog_note(texts, name, " follows.]") == NULL)
    {
        return NGX_ERROR;

    } else {
        part = ngx_atp_dialog_part(media, kind);
    }

    if (part == NULL) {
        return NGX_ERROR;
    }

    part->name = *name;
    part->media_type = *type;
    part->content = found->content;

    return NGX_OK;
}


static ngx_atp_media_t *
ngx_atp_dialog_media(const ngx_atp_prompt_t *prompt, const ngx_str_t *id)
{
    ngx_atp_media_t  *media;

    if (prompt->media == NULL) {
        return NULL;
    }

    ngx_atp_dialog_each(media, prompt->media) {
        if (ngx_atp_text_equal(&media->id, id)) {
            return media;
        }
    }

    return NULL;
}


/* NGX_ATP_PART_TEXT for a type that the providers do not take as bytes */

static ngx_atp_part_e
ngx_atp_dialog_media_kind(const ngx_str_t *type)
{
    if (ngx_atp_text_is(type, "image/png")
        || ngx_atp_text_is(type, "image/jpeg")
        || ngx_atp_text_is(type, "image/gif")
        || ngx_atp_text_is(type, "image/webp"))
    {
        return NGX_ATP_PART_IMAGE;
    }

    return ngx_atp_text_is(type, "application/pdf") ? NGX_ATP_PART_PDF
                                                    : NGX_ATP_PART_TEXT;
}


static ngx_atp_part_t *
ngx_atp_dialog_note(ngx_array_t *parts, const ngx_str_t *name,
    const char *remark)
{
    ngx_str_t       *note;
    ngx_atp_part_t  *part;

    note = ngx_atp_json_format(parts->pool, "[File %Q%s", name, remark);
    part = ngx_atp_dialog_part(parts, NGX_ATP_PART_TEXT);

    if (note == NULL || part == NULL) {
        return NULL;
    }

    part->text = *note;

    return part;
}


/* a model can invent a name that its provider then refuses in the history */

static ngx_atp_part_t *
ngx_atp_dialog_call(ngx_array_t *parts, ngx_atp_json_t *call)
{
    u_char          *p, letter;
    ngx_str_t        name;
    ngx_atp_part_t  *part;

    name = *ngx_atp_json_text(call, "name");
    name.len = ngx_min(name.len, NGX_ATP_DIALOG_MAX_NAME);

    if (name.len == 0) {
        ngx_str_set(&name, "unnamed");
    }

    part = ngx_atp_dialog_part(parts, NGX_ATP_PART_CALL);

    if (part == NULL
        || ngx_atp_text_copy(parts->pool, &part->name, &name) != NGX_OK)
    {
        return NULL;
    }

    for (p = part->name.data; p < part->name.data + name.len; p++) {
        letter = ngx_tolower(*p);

        if ((letter < 'a' || letter > 'z') && (*p < '0' || *p > '9')
            && *p != '-')
        {
            *p = '_';
        }
    }

    part->id = *ngx_atp_json_text(call, "id");
    part->arguments = ngx_atp_json_get(call, "arguments");

    return part;
}


static ngx_int_t
ngx_atp_dialog_text(ngx_array_t *parts, const ngx_str_t *text)
{
    ngx_atp_part_t  *part;

    if (ngx_atp_text_blank(text)) {
        return NGX_OK;
    }

    part = ngx_atp_dialog_part(parts, NGX_ATP_PART_TEXT);
    if (part == NULL) {
        return NGX_ERROR;
    }

    part->text = *text;

    return NGX_OK;
}


static ngx_atp_part_t *
ngx_atp_dialog_part(ngx_array_t *parts, ngx_atp_part_e kind)
{
    ngx_atp_part_t  *part;

    part = ngx_array_push(parts);

    if (part) {
        ngx_memzero(part, sizeof(ngx_atp_part_t));
        part->kind = kind;
    }

    return part;
}


static ngx_int_t
ngx_atp_dialog_push(ngx_atp_dialog_builder_t *builder,
    const ngx_atp_utterance_t *utterance)
{
    ngx_atp_utterance_t  *slot;

    slot = ngx_array_push(&builder->dialog->utterances);
    if (slot == NULL) {
        return NGX_ERROR;
    }

    *slot = *utterance;

    return NGX_OK;
}


static ngx_int_t
ngx_atp_dialog_init_parts(ngx_atp_dialog_builder_t *builder, ngx_array_t *parts)
{
    return ngx_array_init(parts, builder->pool, 1, sizeof(ngx_atp_part_t));
}
