
#include "document/ngx_atp_conversion.h"
#include "codec/ngx_atp_file_type.h"
#include "codec/time/ngx_atp_time.h"
#include "store/archive/ngx_atp_recall.h"
#include "store/chat/ngx_atp_outbox.h"
#include "store/ngx_atp_draft.h"
#include "store/ngx_atp_limits.h"
#include "team/ngx_atp_main_conf.h"
#include "tool/ngx_atp_payload.h"

#include <openssl/sha.h>


#define NGX_ATP_MAX_DERIVED             (2 * 1024 * 1024)

/* at once, across all nodes */
#define NGX_ATP_CONVERSIONS_PER_USER    4

#define NGX_ATP_CONVERSION_TRIES        3
#define NGX_ATP_CONVERSION_PAUSE        500
#define NGX_ATP_CONVERSION_MAX_PAUSE    30000


typedef enum {
    NGX_ATP_CONVERTER_UNAVAILABLE = 0,
    NGX_ATP_CONVERSION_NO_ROOM,

    /* the pool's verdicts, which a retry would not change */
    NGX_ATP_DOCUMENT_DAMAGED,
    NGX_ATP_DOCUMENT_ENCRYPTED,
    NGX_ATP_DOCUMENT_TOO_COMPLEX,
    NGX_ATP_DOCUMENT_HAS_NO_TEXT,

    NGX_ATP_CONVERSION_ERRORS
} ngx_atp_conversion_error_e;


typedef struct {
    const char         *code;
    const char         *advice;
} ngx_atp_conversion_error_t;


typedef struct {
    ngx_pool_t         *pool;
    ngx_queue_t         queue;
    ngx_atp_shelf_t     shelf;
    ngx_atp_id_t        attachment;
    ngx_atp_op_t       *op;
    ngx_event_t         renewal;

    /* once it is claimed */
    ngx_atp_json_t     *record;
    ngx_atp_json_t     *order;
    ngx_uint_t          failures;
    ngx_atp_source_t   *source;         /* set when it asks for places */
    ngx_str_t          *users_places;   /* a name for permits */

    ngx_pool_t         *transfer_pool;  /* has the original's bytes */
    ngx_atp_caller_t    caller;
    ngx_atp_http_t      http;
    ngx_atp_buf_t       reply;
    ngx_atp_draft_t    *draft;
} ngx_atp_conversion_t;


static void ngx_atp_conversion_claimed(ngx_atp_op_t *op);
static void ngx_atp_conversion_renew(ngx_event_t *ev);
static void ngx_atp_conversion_user_placed(ngx_atp_op_t *op);
static void ngx_atp_conversion_pool_placed(ngx_atp_op_t *op);
static void ngx_atp_conversion_wait(ngx_atp_conversion_t *conversion);
static void ngx_atp_conversion_load(ngx_atp_conversion_t *conversion);
static void ngx_atp_conversion_send(ngx_atp_payload_t *payload);
static ngx_int_t ngx_atp_conversion_read(ngx_atp_http_t *http, u_char *bytes,
    size_t len);
static void ngx_atp_conversion_answered(ngx_atp_http_t *http);
static ngx_atp_conversion_error_e ngx_atp_conversion_find_error(
    const ngx_str_t *code);
static ngx_int_t ngx_atp_conversion_describe(ngx_atp_conversion_t *conversion);
static void ngx_atp_conversion_write(ngx_atp_conversion_t *conversion);
static void ngx_atp_conversion_written(ngx_atp_op_t *op);
static void ngx_atp_conversion_try_later(ngx_atp_conversion_t *conversion);
static void ngx_atp_conversion_defer(ngx_atp_conversion_t *conversion,
    ngx_msec_t delay);
static void ngx_atp_conversion_end(ngx_atp_conversion_t *conversion,
    ngx_atp_conversion_error_e error);
static void ngx_atp_conversion_close(ngx_atp_conversion_t *conversion);
static void ngx_atp_conversion_free(ngx_atp_conversion_t *conversion);


#define ngx_atp_conversion_first()                                            \
    ngx_queue_data(ngx_queue_head(&ngx_atp_conversions),                      \
                   ngx_atp_conversion_t, queue)

#define ngx_atp_conversion_hold_time(conversion)                              \
    ((conversion)->source->timeout + ngx_atp_main_conf->lease_time)


static const ngx_atp_conversion_error_t  ngx_atp_conversion_errors[] = {

    [NGX_ATP_CONVERTER_UNAVAILABLE] = { "converter_unavailable",
        "The service that reads documents is not available. Try again later, "
        "or export the file as a PDF or CSV." },

    [NGX_ATP_CONVERSION_NO_ROOM] = { "storage_full",
        "There is no room for the text of this file. Delete some files or "
        "chats, and try again." },

    [NGX_ATP_DOCUMENT_DAMAGED] = { "document_damaged",
        NGX_ATP_DAMAGED_DOCUMENT },

    [NGX_ATP_DOCUMENT_ENCRYPTED] = { "document_encrypted",
        "This file is protected by a password. Save a copy without one, and "
        "attach that." },

    [NGX_ATP_DOCUMENT_TOO_COMPLEX] = { "document_too_complex",
        "This file unpacks to more than can be read. Attach a part of it, or "
        "export it as a PDF or CSV." },

    [NGX_ATP_DOCUMENT_HAS_NO_TEXT] = { "document_has_no_text",
        "This file has no text. If it holds pictures, attach those." }
};


static ngx_queue_t  ngx_atp_conversions = {
    &ngx_atp_conversions, &ngx_atp_conversions
};


ngx_int_t
ngx_atp_conversion_order(ngx_pool_t *pool, const ngx_atp_user_t *user,
    off_t storage, ngx_str_t **order)
{
    ngx_uint_t          i;
    ngx_atp_source_t  **sources;

    *order = NULL;
    sources = ngx_atp_main_conf->sources.elts;

    for (i = 0; i < ngx_atp_main_conf->sources.nelts; i++) {

        if (sources[i]->package_pool
            && ngx_atp_user_in(user, sources[i]->groups))
        {
            *order = ngx_atp_json_format(pool,
                                        "{'pool':%Q,'user':%Q,'storage':'%L'}",
                                        &sources[i]->name, &user->name,
                                        (int64_t) storage);

            return *order ? NGX_OK : NGX_ERROR;
        }
    }

    return NGX_DECLINED;
}


/* a PDF is converted only for the models that refuse it */

ngx_flag_t
ngx_atp_conversion_needed(const ngx_atp_json_t *record)
{
    return ngx_atp_json_get(record, "conversion")
           && !ngx_atp_text_is(ngx_atp_json_text(record, "media_type"),
                               "application/pdf");
}


void
ngx_atp_conversion_due(const ngx_str_t *work)
{
    u_char        *colon, *end;
    ngx_str_t      text;
    ngx_atp_id_t   chat;

    end = work->data + work->len;
    text.data = work->data + sizeof("c:") - 1;

    colon = ngx_strlchr(text.data, end, ':');
    if (colon == NULL) {
        return;
    }

    text.len = colon - text.data;

    if (ngx_atp_id_parse(&chat, "cht_", &text) == NGX_OK) {
        text.data = colon + 1;
        text.len = end - text.data;

        ngx_atp_conversion_start(&chat, &text);
    }
}


void
ngx_atp_conversion_start(const ngx_atp_id_t *chat, const ngx_str_t *attachment)
{
    ngx_pool_t            *pool;
    ngx_atp_conversion_t  *conversion;

    pool = ngx_exiting ? NULL : ngx_create_pool(4096, ngx_cycle->log);
    if (pool == NULL) {
        return;
    }

    conversion = ngx_pcalloc(pool, sizeof(ngx_atp_conversion_t));
    if (conversion == NULL) {
        ngx_destroy_pool(pool);
        return;
    }

    conversion->pool = pool;
    conversion->shelf.chat = *chat;
    conversion->op = ngx_atp_op_create(pool, ngx_atp_conversion_claimed,
                                       conversion);

    if (conversion->op == NULL
        || ngx_atp_id_parse(&conversion->attachment, NGX_ATP_ATTACHMENT_PREFIX,
                            attachment)
           != NGX_OK)
    {
        ngx_destroy_pool(pool);
        return;
    }

    ngx_queue_insert_tail(&ngx_atp_conversions, &conversion->queue);
    ngx_atp_event_init(&conversion->renewal, ngx_atp_conversion_renew,
                       conversion);

    ngx_atp_conversions_claim(conversion->op, chat, &conversion->attachment,
                              ngx_atp_main_conf->lease_time);
}


static void
ngx_atp_conversion_claimed(ngx_atp_op_t *op)
{
    ngx_str_t             *name;
    ngx_atp_json_t        *state;
    ngx_atp_source_t      *source;
    ngx_atp_conversion_t  *conversion;

    conversion = op->data;
    conversion->record = ngx_atp_op_json(op, 0, op->pool);
    conversion->users_places = ngx_atp_json_format(op->pool, "convert %V",
                                                   ngx_atp_op_value(op, 1));

    if (op->status != NGX_ATP_STORE_OK
        || conversion->record == NULL
        || conversion->users_places == NULL
        || ngx_atp_id_parse(&conversion->shelf.user, "prj_",
                            ngx_atp_op_value(op, 1))
           != NGX_OK)
    {
        ngx_atp_conversion_free(conversion);
        return;
    }

    state = ngx_atp_json_get(conversion->record, "conversion");

    conversion->order = ngx_atp_json_get(state, "order");
    conversion->failures = ngx_atp_json_integer(state, "failures", 0);

    name = ngx_atp_json_text(conversion->order, "pool");
    source = ngx_atp_main_conf_find(&ngx_atp_main_conf->sources, name);

    if (source == NULL || !source->package_pool) {
        ngx_log_error(NGX_LOG_WARN, ngx_cycle->log, 0,
                      "atp: a document waits for the package pool \"%V\", "
                      "which this configuration lacks", name);

        ngx_atp_conversion_try_later(conversion);
        return;
    }

    ngx_add_timer(&conversion->renewal, ngx_atp_main_conf->lease_time / 3);

    conversion->source = source;
    op->handler = ngx_atp_conversion_user_placed;

    ngx_atp_permit_change(op, conversion->users_places, &conversion->attachment,
                          NGX_ATP_CONVERSIONS_PER_USER,
                          ngx_atp_conversion_hold_time(conversion));
}


static void
ngx_atp_conversion_renew(ngx_event_t *ev)
{
    ngx_atp_conversion_t  *conversion = ev->data;

    ngx_atp_conversions_renew(&conversion->shelf.chat, &conversion->attachment,
                              ngx_atp_main_conf->lease_time);

    ngx_add_timer(ev, ngx_atp_main_conf->lease_time / 3);
}


static void
ngx_atp_conversion_user_placed(ngx_atp_op_t *op)
{
    ngx_atp_conversion_t  *conversion = op->data;

    if (op->status != NGX_ATP_STORE_OK) {
        ngx_atp_conversion_wait(conversion);

    } else if (conversion->source->max_calls == 0) {
        ngx_atp_conversion_load(conversion);

    } else {
        op->handler = ngx_atp_conversion_pool_placed;

        ngx_atp_permit_change(op, &conversion->source->name,
                              &conversion->attachment,
                              conversion->source->max_calls,
                              ngx_atp_conversion_hold_time(conversion));
    }
}


static void
ngx_atp_conversion_pool_placed(ngx_atp_op_t *op)
{
    if (op->status == NGX_ATP_STORE_OK) {
        ngx_atp_conversion_load(op->data);

    } else {
        ngx_atp_conversion_wait(op->data);
    }
}


/* a long queue looks for places less often, so as not to crowd other work */

static void
ngx_atp_conversion_wait(ngx_atp_conversion_t *conversion)
{
    int64_t          waited;
    ngx_atp_json_t  *state;

    state = ngx_atp_json_get(conversion->record, "conversion");
    waited = ngx_atp_now() - ngx_atp_json_integer(state, "since", 0);

    waited = ngx_max(waited, NGX_ATP_CONVERSION_PAUSE);
    waited = ngx_min(waited, NGX_ATP_CONVERSION_MAX_PAUSE);

    ngx_atp_conversion_defer(conversion, ngx_random() % waited);
}


static void
ngx_atp_conversion_load(ngx_atp_conversion_t *conversion)
{
    ngx_atp_payload_t  *payload;

    conversion->transfer_pool = ngx_create_pool(4096, ngx_cycle->log);

    if (conversion->transfer_pool == NULL) {
        ngx_atp_conversion_try_later(conversion);
        return;
    }

    payload = ngx_atp_payload_create(conversion->transfer_pool,
                                     &conversion->shelf.user,
                                     ngx_atp_conversion_send, conversion);

    if (payload == NULL
        || ngx_atp_payload_add(payload, &conversion->shelf, conversion->record,
                               NULL)
           != NGX_OK)
    {
        ngx_atp_conversion_try_later(conversion);
        return;
    }

    ngx_atp_payload_load(payload);
}


static void
ngx_atp_conversion_send(ngx_atp_payload_t *payload)
{
    ngx_keyval_t          *type;
    ngx_atp_http_t        *http;
    ngx_atp_caller_t      *caller;
    ngx_atp_conversion_t  *conversion;

    conversion = payload->data;
    caller = &conversion->caller;
    http = &conversion->http;

    /* a turn may be waiting for a PDF's text, and has to go on without it */

    if (ngx_atp_recall_failed()
        && ngx_atp_conversion_needed(conversion->record))
    {
        ngx_atp_conversion_wait(conversion);
        return;
    }

    http->pool = conversion->transfer_pool;
    http->body = ngx_array_create(http->pool, 1, sizeof(ngx_str_t));
    http->headers = ngx_array_create(http->pool, 1, sizeof(ngx_keyval_t));

    if (payload->status != NGX_ATP_STORE_OK || http->body == NULL
        || http->headers == NULL)
    {
        ngx_atp_conversion_try_later(conversion);
        return;
    }

    *(ngx_str_t *) http->body->elts = payload->bytes.str;
    http->body->nelts = 1;

    type = http->headers->elts;
    http->headers->nelts = 1;

    ngx_str_set(&type->key, "Content-Type");
    type->value = *ngx_atp_json_text(conversion->record, "media_type");

    caller->user = *ngx_atp_json_text(conversion->order, "user");
    caller->user_id = *ngx_atp_id_str(&conversion->shelf.user);
    caller->chat_id = *ngx_atp_id_str(&conversion->shelf.chat);

    http->log = ngx_cycle->log;
    http->endpoint = &conversion->source->endpoint;
    http->caller = caller;
    http->method = "POST";
    ngx_str_set(&http->path, "/convert");
    http->read_timeout = conversion->source->timeout;
    http->take = NGX_ATP_TAKE_NONE;
    http->on_data = ngx_atp_conversion_read;
    http->on_done = ngx_atp_conversion_answered;
    http->data = conversion;

    ngx_atp_buf_init(&conversion->reply, conversion->pool, NGX_ATP_MAX_DERIVED);

    if (ngx_atp_http_start(http) != NGX_OK) {
        ngx_atp_conversion_try_later(conversion);
    }
}


static ngx_int_t
ngx_atp_conversion_read(ngx_atp_http_t *http, u_char *bytes, size_t len)
{
    ngx_atp_conversion_t  *conversion = http->data;

    ngx_atp_buf_append(&conversion->reply, bytes, len);

    return conversion->reply.failed ? NGX_ERROR : NGX_OK;
}


static void
ngx_atp_conversion_answered(ngx_atp_http_t *http)
{
    ngx_str_t                   *reply, *type;
    ngx_flag_t                   whole;
    ngx_atp_json_t              *refusal;
    ngx_atp_conversion_t        *conversion;
    ngx_atp_conversion_error_e   error;

    conversion = http->data;
    reply = &conversion->reply.str;
    whole = http->result == NGX_ATP_HTTP_COMPLETE && reply->len;

    if (whole && http->status == 200) {
        type = ngx_atp_http_header(http, "Content-Type");

        if (type && ngx_atp_file_type_in(type, NGX_ATP_DERIVED_TYPE)
            && ngx_atp_text_valid(reply)
            && ngx_atp_conversion_describe(conversion) == NGX_OK)
        {
            ngx_destroy_pool(conversion->transfer_pool);
            conversion->transfer_pool = NULL;

            ngx_atp_conversion_write(conversion);
            return;
        }
    }

    if (whole && http->status == 422) {
        refusal = ngx_atp_json_parse(conversion->pool, reply, 0, NULL);
        error = ngx_atp_conversion_find_error(ngx_atp_json_text(refusal,
                                                                "code"));

        if (error != NGX_ATP_CONVERSION_ERRORS) {
            ngx_atp_conversion_end(conversion, error);
            return;
        }
    }

    ngx_log_error(NGX_LOG_ERR, ngx_cycle->log, 0,
                  "atp: package pool \"%V\" did not convert a document (status "
                  "%ui%s%V); check that it runs, and is of this release",
                  &conversion->source->name, http->status,
                  http->error.len ? ", " : "", &http->error);

    ngx_atp_conversion_try_later(conversion);
}


static ngx_atp_conversion_error_e
ngx_atp_conversion_find_error(const ngx_str_t *code)
{
    ngx_uint_t  i;

    for (i = 0; i < NGX_ATP_CONVERSION_ERRORS; i++) {
        if (ngx_atp_text_is(code, ngx_atp_conversion_errors[i].code)) {
            break;
        }
    }

    return i;
}


const char *
ngx_atp_conversion_advice(const ngx_str_t *code)
{
    ngx_atp_conversion_error_e  error;

    error = ngx_atp_conversion_find_error(code);

    if (error == NGX_ATP_CONVERSION_ERRORS) {
        return NULL;
    }

    return ngx_atp_conversion_errors[error].advice;
}


static ngx_int_t
ngx_atp_conversion_describe(ngx_atp_conversion_t *conversion)
{
    off_t       storage;
    u_char      sum[SHA256_DIGEST_LENGTH], hex[2 * SHA256_DIGEST_LENGTH + 1];
    ngx_str_t  *text, *limit, *members;

    text = &conversion->reply.str;

    /* it is a string, because Lua's JSON rounds a number to 14 digits */

    limit = ngx_atp_json_text(conversion->order, "storage");
    storage = ngx_atoof(limit->data, limit->len);

    if (SHA256(text->data, text->len, sum) == NULL) {
        return NGX_ERROR;
    }

    *ngx_hex_dump(hex, sum, sizeof(sum)) = '\0';

    members = ngx_atp_json_format(conversion->pool,
                                  ",'name':'%E" NGX_ATP_DERIVED_SUFFIX "',"
                                  "'media_type':'" NGX_ATP_DERIVED_TYPE "',"
                                  "'of':%Q,'sha256':%q,'charset':'',"
                                  "'text_size':%L",
                                  ngx_atp_json_text(conversion->record, "name"),
                                  ngx_atp_json_text(conversion->record, "id"),
                                  hex, (int64_t) text->len);

    conversion->draft = ngx_atp_draft_create(conversion->pool,
                                             &conversion->shelf, storage,
                                             ngx_atp_conversion_written,
                                             conversion);

    if (members == NULL || conversion->draft == NULL) {
        return NGX_ERROR;
    }

    conversion->draft->piece.members = *members;
    conversion->draft->piece.mode = NGX_ATP_FILE_CREATE;

    return NGX_OK;
}


static void
ngx_atp_conversion_write(ngx_atp_conversion_t *conversion)
{
    size_t            left;
    ngx_str_t        *name;
    ngx_atp_piece_t  *piece;

    piece = &conversion->draft->piece;
    left = conversion->reply.str.len - piece->offset;

    piece->bytes.data = conversion->reply.str.data + piece->offset;
    piece->bytes.len = ngx_min(left, NGX_ATP_PIECE);

    if (left <= NGX_ATP_PIECE) {
        name = ngx_atp_json_format(conversion->pool,
                                   "%V" NGX_ATP_DERIVED_SUFFIX,
                                   ngx_atp_id_str(&conversion->attachment));
        if (name == NULL) {
            ngx_atp_conversion_try_later(conversion);
            return;
        }

        piece->name = *name;
    }

    ngx_atp_draft_write(conversion->draft);
}


static void
ngx_atp_conversion_written(ngx_atp_op_t *op)
{
    ngx_atp_draft_t       *draft;
    ngx_atp_conversion_t  *conversion;

    draft = op->data;
    conversion = draft->data;

    if (op->status == NGX_ATP_STORE_OK && draft->piece.name.len == 0) {
        ngx_atp_conversion_write(conversion);
        return;
    }

    draft->kept = op->status == NGX_ATP_STORE_OK;

    /* the store sees for itself whether there is a text, by whichever worker */

    if (draft->kept || op->status == NGX_ATP_STORE_REPEATED
        || op->status == NGX_ATP_STORE_FULL)
    {
        ngx_atp_conversion_end(conversion, NGX_ATP_CONVERSION_NO_ROOM);

    } else {
        ngx_atp_conversion_try_later(conversion);
    }
}


static void
ngx_atp_conversion_try_later(ngx_atp_conversion_t *conversion)
{
    ngx_uint_t  failures = ++conversion->failures;

    if (failures >= NGX_ATP_CONVERSION_TRIES) {
        ngx_atp_conversion_end(conversion, NGX_ATP_CONVERTER_UNAVAILABLE);

    } else {
        ngx_atp_conversion_defer(conversion, failures * failures
                                             * NGX_ATP_CONVERSION_PAUSE);
    }
}


static void
ngx_atp_conversion_defer(ngx_atp_conversion_t *conversion, ngx_msec_t delay)
{
    ngx_atp_conversions_defer(&conversion->shelf.chat, &conversion->attachment,
                              delay, conversion->failures);

    ngx_atp_conversion_close(conversion);
}


static void
ngx_atp_conversion_end(ngx_atp_conversion_t *conversion,
    ngx_atp_conversion_error_e error)
{
    ngx_atp_conversions_end(&conversion->shelf.chat, &conversion->attachment,
                            ngx_atp_json_text(conversion->record, "id"),
                            ngx_atp_conversion_errors[error].code,
                            error < NGX_ATP_DOCUMENT_DAMAGED);

    ngx_atp_outbox_deliver(&conversion->shelf.chat);

    ngx_atp_conversion_close(conversion);
}


static void
ngx_atp_conversion_close(ngx_atp_conversion_t *conversion)
{
    if (conversion->source) {
        ngx_atp_permit_change(NULL, conversion->users_places,
                              &conversion->attachment, 0, 0);

        if (conversion->source->max_calls) {
            ngx_atp_permit_change(NULL, &conversion->source->name,
                                  &conversion->attachment, 0, 0);
        }
    }

    ngx_atp_conversion_free(conversion);
}


static void
ngx_atp_conversion_free(ngx_atp_conversion_t *conversion)
{
    ngx_queue_remove(&conversion->queue);
    ngx_atp_event_cancel(&conversion->renewal);

    if (conversion->transfer_pool) {
        ngx_destroy_pool(conversion->transfer_pool);
    }

    ngx_destroy_pool(conversion->pool);
}


void
ngx_atp_conversion_drain(void)
{
    ngx_atp_conversion_t  *conversion;

    while (!ngx_queue_empty(&ngx_atp_conversions)) {
        conversion = ngx_atp_conversion_first();

        if (conversion->record) {
            ngx_atp_conversion_defer(conversion, 0);

        } else {
            ngx_atp_conversion_free(conversion);
        }
    }
}


void
ngx_atp_conversion_exit_worker(void)
{
    while (!ngx_queue_empty(&ngx_atp_conversions)) {
        ngx_atp_conversion_free(ngx_atp_conversion_first());
    }
}
