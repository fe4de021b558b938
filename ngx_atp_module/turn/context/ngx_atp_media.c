
#include "turn/context/ngx_atp_media.h"
#include "codec/ngx_atp_charset.h"
#include "store/archive/ngx_atp_recall.h"
#include "store/ngx_atp_files.h"
#include "turn/context/ngx_atp_content.h"
#include "turn/context/ngx_atp_context.h"
#include "turn/repair/ngx_atp_pdf_text.h"


/* the most images that Anthropic takes in a request */
#define NGX_ATP_MAX_MEDIA_FILES  100

#define NGX_ATP_MEDIA_PAUSE      200

/* for a model without "context_window" */
#define NGX_ATP_ASSUMED_WINDOW   1000000


typedef struct {
    ngx_str_t               *id;        /* by which its message names it */
    ngx_atp_json_t          *item;      /* of what is read: perhaps its text */
    ngx_atp_shelf_t          shelf;
    ngx_atp_media_t         *media;     /* in the latest attempt, or NULL */
    ngx_atp_content_t       *content;   /* until that attempt's body is sent */
    ngx_flag_t               counted;   /* a provider's count includes it */
} ngx_atp_shown_file_t;


typedef struct ngx_atp_loader_s {
    ngx_array_t              files;     /* of ngx_atp_shown_file_t */
    ngx_atp_media_load_t     load;
    ngx_atp_op_t            *op;
    ngx_atp_ticket_t        *read;      /* for the piece that is asked for */

    ngx_uint_t               current;
    off_t                    offset;
    ngx_atp_charset_t       *charset;
} ngx_atp_loader_t;


static ngx_int_t ngx_atp_media_choose_all(ngx_atp_query_t *query);
static ngx_int_t ngx_atp_media_choose(ngx_atp_query_t *query,
    ngx_atp_json_t *item, ngx_flag_t counted);
static ngx_int_t ngx_atp_media_create_loader(ngx_atp_query_t *query);
static size_t ngx_atp_media_content_size(ngx_atp_json_t *item);
static void ngx_atp_media_read(ngx_atp_ticket_t *ticket);
static void ngx_atp_media_replied(ngx_atp_op_t *op);
static ngx_int_t ngx_atp_media_begin(ngx_atp_loader_t *loader,
    ngx_atp_shown_file_t *file);
static ngx_int_t ngx_atp_media_add(ngx_atp_query_t *query,
    ngx_atp_shown_file_t *file, ngx_str_t *piece);
static ngx_int_t ngx_atp_media_show(ngx_atp_query_t *query,
    ngx_atp_shown_file_t *file);
static void ngx_atp_media_drop(ngx_atp_shown_file_t *file);
static int64_t ngx_atp_media_tokens(ngx_atp_query_t *query,
    int64_t bytes_per_token);


#define ngx_atp_media_file(loader, n)                                         \
    ((ngx_atp_shown_file_t *) (loader)->files.elts + (n))


ngx_int_t
ngx_atp_media_fit(ngx_atp_media_load_t *load, const ngx_atp_json_t *file)
{
    int64_t  text, media;

    text = ngx_atp_json_integer(file, "text_size", 0);
    media = text ? 0 : ngx_atp_json_integer(file, "size", 0);

    if (load->text + text > NGX_ATP_MAX_MEDIA_TEXT
        || load->media + media > NGX_ATP_MAX_MEDIA)
    {
        return NGX_DECLINED;
    }

    load->text += text;
    load->media += media;

    return NGX_OK;
}


void
ngx_atp_media_write(ngx_atp_buf_t *out, const ngx_atp_id_t *chat,
    const ngx_atp_json_t *record)
{
    int64_t  text_size;

    ngx_atp_json_write(out, "%,{'id':%Q,'name':%Q,'media_type':%Q,'chat':%Q,"
                       "'size':%L", ngx_atp_json_text(record, "id"),
                       ngx_atp_json_text(record, "name"),
                       ngx_atp_json_text(record, "media_type"),
                       ngx_atp_id_str(chat),
                       ngx_atp_json_integer(record, "size", 0));

    text_size = ngx_atp_json_integer(record, "text_size", -1);

    if (text_size >= 0) {
        ngx_atp_json_write(out, ",'charset':%Q,'text_size':%L,'tokens':%L",
                           ngx_atp_json_text(record, "charset"), text_size,
                           ngx_atp_tokens_in(text_size));
    }

    ngx_atp_json_write(out, "}");
}


ssize_t
ngx_atp_media_size(ngx_atp_query_t *query)
{
    size_t                 size;
    ngx_uint_t             i;
    ngx_atp_shown_file_t  *file;

    if (query->loader == NULL && ngx_atp_media_choose_all(query) != NGX_OK) {
        return NGX_ERROR;
    }

    size = 0;

    for (i = 0; query->loader && i < query->loader->files.nelts; i++) {
        file = ngx_atp_media_file(query->loader, i);
        size += ngx_atp_media_content_size(file->item);
    }

    return size;
}


static size_t
ngx_atp_media_content_size(ngx_atp_json_t *item)
{
    if (ngx_atp_json_string(item, "charset")) {
        return ngx_atp_json_integer(item, "text_size", 0);
    }

    return ngx_base64_encoded_length(ngx_atp_json_integer(item, "size", 0));
}


static ngx_int_t
ngx_atp_media_choose_all(ngx_atp_query_t *query)
{
    ngx_uint_t       i;
    ngx_flag_t       counted;
    ngx_atp_json_t  *message, *item;

    counted = 0;

    for (i = query->prompt.nmessages; i > 0; i--) {
        message = query->prompt.messages[i - 1];
        counted |= ngx_atp_json_integer(message, "tokens", 0) > 0;

        ngx_atp_json_each(item, ngx_atp_json_get(message, "files")) {
            if (ngx_atp_media_choose(query, item, counted) == NGX_ERROR) {
                return NGX_ERROR;
            }
        }
    }

    return NGX_OK;
}


static ngx_int_t
ngx_atp_media_choose(ngx_atp_query_t *query, ngx_atp_json_t *item,
    ngx_flag_t counted)
{
    ngx_str_t             *chat;
    ngx_atp_loader_t      *loader;
    ngx_atp_shown_file_t   file = { 0 }, *slot;

    if (query->loader == NULL && ngx_atp_media_create_loader(query) != NGX_OK) {
        return NGX_ERROR;
    }

    loader = query->loader;

    file.id = ngx_atp_json_text(item, "id");
    item = ngx_atp_pdf_text_item(query, item);

    chat = ngx_atp_json_text(item, "chat");

    if (chat->len == 0) {
        chat = ngx_atp_json_text(item, "refused");
    }

    if (ngx_atp_id_parse(&file.shelf.chat, "cht_", chat) != NGX_OK
        || loader->files.nelts == NGX_ATP_MAX_MEDIA_FILES
        || ngx_atp_media_fit(&loader->load, item) != NGX_OK)
    {
        return NGX_DECLINED;
    }

    file.item = item;
    file.counted = counted;
    file.shelf.user = query->agent->turn->user;

    slot = ngx_array_push(&loader->files);
    if (slot == NULL) {
        return NGX_ERROR;
    }

    *slot = file;

    return NGX_OK;
}


static ngx_int_t
ngx_atp_media_create_loader(ngx_atp_query_t *query)
{
    ngx_atp_loader_t  *loader;

    loader = ngx_pcalloc(query->pool, sizeof(ngx_atp_loader_t));
    if (loader == NULL) {
        return NGX_ERROR;
    }

    query->loader = loader;

    /* it never grows, so pointers into it hold */

    query->prompt.media = ngx_array_create(query->pool, NGX_ATP_MAX_MEDIA_FILES,
                                           sizeof(ngx_atp_media_t));

    loader->op = ngx_atp_op_create(query->pool, ngx_atp_media_replied, query);
    loader->read = ngx_atp_ticket_create(query->pool, NGX_ATP_REDIS_READS,
                                         ngx_atp_media_read, loader);

    if (query->prompt.media == NULL || loader->op == NULL
        || loader->read == NULL)
    {
        return NGX_ERROR;
    }

    return ngx_array_init(&loader->files, query->pool, 4,
                          sizeof(ngx_atp_shown_file_t));
}


ngx_flag_t
ngx_atp_media_chosen(ngx_atp_query_t *query, const ngx_str_t *id)
{
    ngx_uint_t             i;
    ngx_atp_shown_file_t  *file;

    for (i = 0; query->loader && i < query->loader->files.nelts; i++) {
        file = ngx_atp_media_file(query->loader, i);

        if (ngx_atp_text_equal(ngx_atp_json_text(file->item, "id"), id)) {
            return 1;
        }
    }

    return 0;
}


ngx_flag_t
ngx_atp_media_just_sent(ngx_atp_turn_t *turn, const ngx_str_t *id)
{
    ngx_atp_json_t  *message, *item;

    message = turn->terms.message;

    ngx_atp_json_each(item, ngx_atp_json_get(message, "files")) {
        if (ngx_atp_text_equal(ngx_atp_json_text(item, "id"), id)) {
            return 1;
        }
    }

    return 0;
}


ngx_int_t
ngx_atp_media_load(ngx_atp_query_t *query)
{
    off_t                  left;
    ngx_str_t             *id;
    ngx_atp_turn_t        *turn;
    ngx_atp_loader_t      *loader;
    ngx_atp_shown_file_t  *file;

    loader = query->loader;
    turn = query->agent->turn;

    if (loader == NULL) {
        return NGX_OK;
    }

    if (loader->current == 0) {
        query->prompt.media->nelts = 0;
    }

    if (loader->current == loader->files.nelts) {
        return NGX_OK;
    }

    file = ngx_atp_media_file(loader, loader->current);
    file->media = NULL;

    id = ngx_atp_json_text(file->item, "id");

    if (file->content == NULL) {
        file->content = ngx_atp_content_find(turn, &file->shelf.chat, id);
    }

    /* kept from an earlier step, but it may have been deleted since */

    if (file->content && loader->offset == 0) {
        ngx_atp_file_exists(loader->op, &file->shelf, id);
        return NGX_AGAIN;
    }

    left = ngx_atp_json_integer(file->item, "size", 0) - loader->offset;

    if (ngx_atp_account_take(loader->read, &turn->caller.user_id,
                             ngx_min(left, NGX_ATP_PIECE))
        == NGX_OK)
    {
        ngx_atp_media_read(loader->read);
    }

    return NGX_AGAIN;
}


static void
ngx_atp_media_read(ngx_atp_ticket_t *ticket)
{
    ngx_atp_loader_t      *loader;
    ngx_atp_shown_file_t  *file;

    loader = ticket->data;
    file = ngx_atp_media_file(loader, loader->current);

    loader->op->reads = ticket;

    ngx_atp_file_read(loader->op, &file->shelf,
                      ngx_atp_json_text(file->item, "id"), loader->offset);
}


static void
ngx_atp_media_replied(ngx_atp_op_t *op)
{
    ngx_int_t              rc;
    ngx_atp_query_t       *query;
    ngx_atp_loader_t      *loader;
    ngx_atp_shown_file_t  *file;

    query = op->data;
    loader = query->loader;
    file = ngx_atp_media_file(loader, loader->current);

    ngx_atp_account_release(loader->read);

    /* a chat goes on without the archive, though not without Redis */

    if (op->status == NGX_ATP_STORE_UNAVAILABLE && !ngx_atp_recall_failed()) {
        ngx_add_timer(&query->timer, NGX_ATP_MEDIA_PAUSE);
        return;
    }

    if (op->status != NGX_ATP_STORE_OK) {
        rc = NGX_DECLINED;

    } else if (op->nvalues == 0) {

        /* the file whose content was kept still exists */

        rc = ngx_atp_media_show(query, file);

    } else {
        rc = ngx_atp_media_add(query, file, ngx_atp_op_value(op, 0));
    }

    if (rc == NGX_ERROR) {
        ngx_atp_turn_break(query->agent->turn);
        return;
    }

    /* a file that is gone is left out, and so is mentioned by name */

    if (rc == NGX_DECLINED) {
        ngx_atp_media_drop(file);
    }

    if (rc != NGX_AGAIN) {
        loader->current++;
        loader->offset = 0;
    }

    if (ngx_atp_media_load(query) == NGX_OK) {
        ngx_add_timer(&query->timer, 1);
    }
}


static ngx_int_t
ngx_atp_media_begin(ngx_atp_loader_t *loader, ngx_atp_shown_file_t *file)
{
    size_t      size;
    ngx_str_t  *charset;

    size = ngx_atp_media_content_size(file->item);

    file->content = ngx_atp_content_create(size);
    if (file->content == NULL) {
        return NGX_ERROR;
    }

    charset = ngx_atp_json_string(file->item, "charset");

    if (charset == NULL) {
        loader->charset = NULL;
        return NGX_OK;
    }

    loader->charset = ngx_atp_charset_create(loader->op->pool, charset);

    return loader->charset ? NGX_OK : NGX_ERROR;
}


/* NGX_AGAIN: more is to come; NGX_DECLINED: the file cannot be shown */

static ngx_int_t
ngx_atp_media_add(ngx_atp_query_t *query, ngx_atp_shown_file_t *file,
    ngx_str_t *piece)
{
    ngx_int_t          rc;
    ngx_str_t          base64;
    ngx_flag_t         last;
    ngx_atp_buf_t     *bytes;
    ngx_atp_loader_t  *loader;

    loader = query->loader;

    if (loader->offset == 0 && ngx_atp_media_begin(loader, file) != NGX_OK) {
        return NGX_ERROR;
    }

    bytes = &file->content->bytes;

    loader->offset += piece->len;
    last = loader->offset >= ngx_atp_json_integer(file->item, "size", 0);

    if (loader->charset) {
        rc = ngx_atp_charset_feed(loader->charset, piece->data, piece->len,
                                  bytes);

        if (rc == NGX_OK && last) {
            rc = ngx_atp_charset_finish(loader->charset, bytes);
        }

    } else {
        base64.data = ngx_atp_buf_extend(bytes,
                                         ngx_base64_encoded_length(piece->len));
        rc = base64.data ? NGX_OK : NGX_DECLINED;

        if (rc == NGX_OK) {
            ngx_encode_base64(&base64, piece);
        }
    }

    if (rc != NGX_OK) {
        return NGX_DECLINED;
    }

    if (!last) {
        return NGX_AGAIN;
    }

    ngx_atp_content_keep(file->content, query->agent->turn, &file->shelf.chat,
                         ngx_atp_json_text(file->item, "id"));

    return ngx_atp_media_show(query, file);
}


static ngx_int_t
ngx_atp_media_show(ngx_atp_query_t *query, ngx_atp_shown_file_t *file)
{
    file->media = ngx_array_push(query->prompt.media);
    if (file->media == NULL) {
        return NGX_ERROR;
    }

    file->media->id = *file->id;
    file->media->content = file->content->bytes.str;
    file->media->text = ngx_atp_json_string(file->item, "charset") != NULL;

    return NGX_OK;
}


void
ngx_atp_media_unload(ngx_atp_query_t *query)
{
    ngx_uint_t         i;
    ngx_atp_loader_t  *loader;

    loader = query->loader;

    if (loader == NULL) {
        return;
    }

    for (i = 0; i < loader->files.nelts; i++) {
        ngx_atp_media_drop(ngx_atp_media_file(loader, i));
    }

    loader->current = 0;
    loader->offset = 0;
}


static void
ngx_atp_media_drop(ngx_atp_shown_file_t *file)
{
    if (file->content) {
        ngx_atp_content_release(file->content);
        file->content = NULL;
    }
}


int64_t
ngx_atp_media_likely_tokens(ngx_atp_query_t *query)
{
    return ngx_atp_media_tokens(query, NGX_ATP_BYTES_PER_TOKEN);
}


/* only the provider knows what a PDF comes to: its text is compressed */

int64_t
ngx_atp_media_most_tokens(ngx_atp_query_t *query)
{
    return ngx_atp_media_tokens(query, 1);
}


static int64_t
ngx_atp_media_tokens(ngx_atp_query_t *query, int64_t bytes_per_token)
{
    int64_t                tokens, window;
    ngx_uint_t             i;
    ngx_atp_shown_file_t  *file;

    tokens = query->estimate;

    for (i = 0; query->loader && i < query->loader->files.nelts; i++) {
        file = ngx_atp_media_file(query->loader, i);

        if (file->media && !file->counted
            && ngx_atp_text_is(ngx_atp_json_text(file->item, "media_type"),
                               "application/pdf"))
        {
            tokens += ngx_atp_json_integer(file->item, "size", 0)
                      / bytes_per_token;
        }
    }

    window = query->model->context_window ? query->model->context_window
                                          : NGX_ATP_ASSUMED_WINDOW;

    return ngx_max(query->estimate, ngx_min(tokens, window));
}
