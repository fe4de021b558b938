
#include "store/ngx_atp_draft.h"
#include "codec/time/ngx_atp_time.h"
#include "store/chat/ngx_atp_outbox.h"


static void ngx_atp_draft_measured(ngx_atp_op_t *op);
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

    op->handler = ngx_atp_draft_written;

    ngx_atp_file_write(op, &draft->shelf, &draft->piece);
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
