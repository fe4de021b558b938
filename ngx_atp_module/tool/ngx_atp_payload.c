
#include "tool/ngx_atp_payload.h"


typedef struct {
    ngx_atp_shelf_t    shelf;
    const ngx_str_t   *id;
    off_t              size;
    const ngx_str_t   *before;
} ngx_atp_payload_file_t;


static void ngx_atp_payload_cleanup(void *data);
static void ngx_atp_payload_take_connection(ngx_event_t *ev);
static void ngx_atp_payload_take_memory(ngx_atp_ticket_t *ticket);
static void ngx_atp_payload_allocate(ngx_atp_ticket_t *ticket);
static void ngx_atp_payload_next(ngx_atp_payload_t *payload);
static void ngx_atp_payload_read(ngx_atp_ticket_t *ticket);
static void ngx_atp_payload_replied(ngx_atp_op_t *op);
static void ngx_atp_payload_end(ngx_atp_payload_t *payload,
    ngx_atp_status_e status);


#define ngx_atp_payload_file(payload, n)                                      \
    ((ngx_atp_payload_file_t *) (payload)->files.elts + (n))


ngx_atp_payload_t *
ngx_atp_payload_create(ngx_pool_t *pool, const ngx_atp_id_t *user,
    ngx_atp_payload_handler_pt handler, void *data)
{
    ngx_atp_payload_t   *payload;
    ngx_pool_cleanup_t  *cln;

    payload = ngx_pcalloc(pool, sizeof(ngx_atp_payload_t));
    cln = ngx_pool_cleanup_add(pool, 0);

    if (payload == NULL || cln == NULL) {
        return NULL;
    }

    cln->handler = ngx_atp_payload_cleanup;
    cln->data = payload;

    payload->handler = handler;
    payload->data = data;
    payload->user = *user;

    ngx_atp_event_init(&payload->start, ngx_atp_payload_take_connection,
                       payload);

    payload->connection = ngx_atp_ticket_create(pool, NGX_ATP_OUTBOUND,
                                                ngx_atp_payload_take_memory,
                                                payload);
    payload->memory = ngx_atp_ticket_create(pool, NGX_ATP_BODY_MEMORY,
                                            ngx_atp_payload_allocate, payload);
    payload->read = ngx_atp_ticket_create(pool, NGX_ATP_REDIS_READS,
                                          ngx_atp_payload_read, payload);
    payload->op = ngx_atp_op_create(pool, ngx_atp_payload_replied, payload);

    if (payload->connection == NULL || payload->memory == NULL
        || payload->read == NULL || payload->op == NULL
        || ngx_array_init(&payload->files, pool, 1,
                          sizeof(ngx_atp_payload_file_t))
           != NGX_OK)
    {
        return NULL;
    }

    return payload;
}


static void
ngx_atp_payload_cleanup(void *data)
{
    ngx_atp_payload_t  *payload = data;

    ngx_atp_event_cancel(&payload->start);
}


ngx_int_t
ngx_atp_payload_add(ngx_atp_payload_t *payload, const ngx_atp_shelf_t *shelf,
    const ngx_atp_json_t *record, const ngx_str_t *before)
{
    ngx_atp_payload_file_t  *file;

    static ngx_str_t  nothing = ngx_string("");

    file = ngx_array_push(&payload->files);
    if (file == NULL) {
        return NGX_ERROR;
    }

    file->shelf = *shelf;
    file->id = ngx_atp_json_text(record, "id");
    file->size = ngx_atp_json_integer(record, "size", 0);
    file->before = before ? before : &nothing;

    ngx_atp_file_keeper(record, &file->shelf.chat);

    return NGX_OK;
}


void
ngx_atp_payload_load(ngx_atp_payload_t *payload)
{
    ngx_uint_t               i;
    ngx_atp_payload_file_t  *file;

    payload->size = payload->after.len;

    for (i = 0; i < payload->files.nelts; i++) {
        file = ngx_atp_payload_file(payload, i);

        payload->size += file->before->len;
        payload->size += payload->base64 ? ngx_base64_encoded_length(file->size)
                                         : file->size;
    }

    ngx_post_event(&payload->start, &ngx_posted_events);
}


static void
ngx_atp_payload_take_connection(ngx_event_t *ev)
{
    ngx_atp_payload_t  *payload = ev->data;

    if (payload->has_connection
        || ngx_atp_account_take(payload->connection,
                                ngx_atp_id_str(&payload->user), 1)
           == NGX_OK)
    {
        ngx_atp_payload_take_memory(payload->connection);
    }
}


static void
ngx_atp_payload_take_memory(ngx_atp_ticket_t *ticket)
{
    ngx_atp_payload_t  *payload = ticket->data;

    if (ngx_atp_account_take(payload->memory, ngx_atp_id_str(&payload->user),
                             payload->size)
        == NGX_OK)
    {
        ngx_atp_payload_allocate(payload->memory);
    }
}


/* the whole size is taken at once, since growing would copy megabytes */

static void
ngx_atp_payload_allocate(ngx_atp_ticket_t *ticket)
{
    ngx_atp_payload_t  *payload = ticket->data;

    ngx_atp_buf_init(&payload->bytes, payload->op->pool, payload->size);

    if (ngx_atp_buf_extend(&payload->bytes, payload->size) == NULL) {
        ngx_atp_payload_end(payload, NGX_ATP_STORE_UNAVAILABLE);
        return;
    }

    payload->bytes.str.len = 0;

    ngx_atp_payload_next(payload);
}


static void
ngx_atp_payload_next(ngx_atp_payload_t *payload)
{
    ngx_atp_payload_file_t  *file;

    for ( /* void */ ; payload->current < payload->files.nelts;
         payload->current++)
    {
        file = ngx_atp_payload_file(payload, payload->current);

        if (payload->offset == 0) {
            ngx_atp_buf_add(&payload->bytes, file->before);
        }

        if (payload->offset >= file->size) {
            payload->offset = 0;
            continue;
        }

        if (ngx_atp_account_take(payload->read, ngx_atp_id_str(&payload->user),
                                 ngx_min(file->size, NGX_ATP_PIECE))
            == NGX_OK)
        {
            ngx_atp_payload_read(payload->read);
        }

        return;
    }

    if (payload->after.len) {
        ngx_atp_buf_add(&payload->bytes, &payload->after);
    }

    ngx_atp_payload_end(payload, payload->bytes.failed ? NGX_ATP_STORE_DAMAGED
                                                       : NGX_ATP_STORE_OK);
}


static void
ngx_atp_payload_read(ngx_atp_ticket_t *ticket)
{
    ngx_atp_payload_t       *payload;
    ngx_atp_payload_file_t  *file;

    payload = ticket->data;
    file = ngx_atp_payload_file(payload, payload->current);

    payload->op->reads = ticket;

    ngx_atp_file_read(payload->op, &file->shelf, file->id, payload->offset);
}


static void
ngx_atp_payload_replied(ngx_atp_op_t *op)
{
    ngx_str_t           piece, encoded;
    ngx_atp_payload_t  *payload;

    payload = op->data;
    piece = ngx_atp_op_text(op, 0);

    ngx_atp_account_release(payload->read);

    if (op->status != NGX_ATP_STORE_OK) {
        ngx_atp_payload_end(payload, op->status);
        return;
    }

    if (payload->base64) {
        encoded.data = ngx_atp_buf_extend(&payload->bytes,
                                          ngx_base64_encoded_length(piece.len));
        if (encoded.data) {
            ngx_encode_base64(&encoded, &piece);
        }

    } else {
        ngx_atp_buf_add(&payload->bytes, &piece);
    }

    if (piece.len == 0 || payload->bytes.failed) {
        ngx_atp_payload_end(payload, NGX_ATP_STORE_DAMAGED);
        return;
    }

    payload->offset += piece.len;

    ngx_atp_payload_next(payload);
}


static void
ngx_atp_payload_end(ngx_atp_payload_t *payload, ngx_atp_status_e status)
{
    payload->status = status;
    payload->handler(payload);
}
