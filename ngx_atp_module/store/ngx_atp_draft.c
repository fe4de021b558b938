
#include "store/ngx_atp_draft.h"
#include "codec/time/ngx_atp_time.h"
#include "store/chat/ngx_atp_outbox.h"


static void ngx_atp_draft_measured(ngx_atp_op_t *op);
static void ngx_atp_draft_reserved(ngx_atp_op_t *op);
static void ngx_atp_draft_archived(ngx_atp_object_t *object);
static void ngx_atp_draft_record(ngx_atp_draft_t *draft);
static void ngx_atp_draft_written(ngx_atp_op_t *op);
static void ngx_atp_draft_cleanup(void *data);


ngx_atp_draft_t *
ngx_atp_draft_create(ngx_pool_t *pool, const ngx_atp_shelf_t *shelf,
    off_t storage, ngx_atp_op_handler_pt handler, void *data)
{
    ngx_atp_draft_t     *draft;
    ngx_pool_cleanup_t  *cln;

    cln = ngx_pool_cleanup_add(pool, sizeof(ngx_atp_draft_t));
    if (cln == NULL) {
        return NULL;
    }

    draft = cln->data;
    ngx_memzero(draft, sizeof(ngx_atp_draft_t));

    draft->shelf = *shelf;
    draft->storage = storage;
    draft->before = -1;
    draft->handler = handler;
    draft->data = data;
    draft->op = ngx_atp_op_create(pool, NULL, draft);

    if (draft->op == NULL
        || ngx_atp_id_new(&draft->piece.id, NGX_ATP_FILE_PREFIX, ngx_atp_now())
           != NGX_OK)
    {
        return NULL;
    }

    if (ngx_atp_archive_conf) {
        draft->object = ngx_atp_object_create(pool, ngx_atp_draft_archived,
                                              draft);
        if (draft->object == NULL) {
            return NULL;
        }

        draft->object->chat = shelf->chat;
        draft->object->user = shelf->user;
    }

    cln->handler = ngx_atp_draft_cleanup;

    return draft;
}


void
ngx_atp_draft_write(ngx_atp_draft_t *draft)
{
    draft->op->handler = ngx_atp_draft_measured;

    ngx_atp_storage_hold(draft->op, &draft->hold, &draft->shelf.user,
                         &draft->shelf.chat, draft->piece.bytes.len,
                         draft->storage);
}


static void
ngx_atp_draft_measured(ngx_atp_op_t *op)
{
    off_t             stored;
    ngx_atp_draft_t  *draft;

    draft = op->data;

    /* the write refuses a piece that has no room, unless it is a repeat */

    if (op->status != NGX_ATP_STORE_OK && op->status != NGX_ATP_STORE_FULL) {
        draft->handler(op);
        return;
    }

    stored = ngx_atp_op_number(op, 0);

    if (draft->before == -1) {
        draft->before = stored;
    }

    /* the latest pieces may still be on their way through the outbox */

    stored = ngx_max(stored, draft->before + draft->piece.offset);

    draft->piece.room = draft->storage - stored;
    draft->piece.reference.len = 0;

    if (draft->object && draft->piece.bytes.len) {
        op->handler = ngx_atp_draft_reserved;
        ngx_atp_file_reserve(op, &draft->shelf);

    } else {
        ngx_atp_draft_record(draft);
    }
}


static void
ngx_atp_draft_reserved(ngx_atp_op_t *op)
{
    ngx_atp_draft_t  *draft = op->data;

    if (op->status == NGX_ATP_STORE_OK) {
        ngx_atp_object_write(draft->object, ngx_atp_op_number(op, 0),
                             &draft->piece.bytes);

    } else if (op->status == NGX_ATP_STORE_BUSY) {
        ngx_atp_draft_record(draft);

    } else {
        ngx_atp_draft_written(op);
    }
}


static void
ngx_atp_draft_archived(ngx_atp_object_t *object)
{
    ngx_atp_draft_t  *draft = object->data;

    if (object->failed) {
        draft->object = NULL;

    } else {
        draft->piece.reference = object->reference;
    }

    ngx_atp_draft_record(draft);
}


static void
ngx_atp_draft_record(ngx_atp_draft_t *draft)
{
    draft->op->handler = ngx_atp_draft_written;

    ngx_atp_file_write(draft->op, &draft->shelf, &draft->piece);
}


static void
ngx_atp_draft_written(ngx_atp_op_t *op)
{
    ngx_atp_draft_t  *draft = op->data;

    if (op->status == NGX_ATP_STORE_OK) {
        draft->piece.offset += draft->piece.bytes.len;
    }

    draft->hold.open = 0;
    ngx_atp_outbox_report(&draft->shelf.chat);

    draft->handler(op);
}


static void
ngx_atp_draft_cleanup(void *data)
{
    ngx_atp_draft_t  *draft = data;

    if (draft->before != -1 && !draft->kept) {
        ngx_atp_file_abandon(&draft->shelf, &draft->piece.id);
        ngx_atp_outbox_deliver(&draft->shelf.chat);
    }
}
