
#include "api/workspace/ngx_atp_erasure.h"
#include "api/ngx_atp_request_store.h"
#include "api/workspace/ngx_atp_chat.h"
#include "store/chat/ngx_atp_outbox.h"
#include "store/ngx_atp_users.h"


/* at once; the chats are of each of those workspaces */
#define NGX_ATP_ERASED_WORKSPACES  16
#define NGX_ATP_ERASED_CHATS       32


typedef struct ngx_atp_erasure_s  ngx_atp_erasure_t;
typedef struct ngx_atp_eraser_s   ngx_atp_eraser_t;


typedef struct {
    ngx_atp_eraser_t      *eraser;
    ngx_atp_op_t          *op;
    ngx_atp_id_t           id;
} ngx_atp_erased_chat_t;


/* it erases one workspace after another */

struct ngx_atp_eraser_s {
    ngx_atp_erasure_t     *erasure;
    ngx_atp_op_t          *op;
    const ngx_atp_id_t    *workspace;
    ngx_uint_t             pending;     /* of the chats */
    ngx_atp_erased_chat_t  chats[NGX_ATP_ERASED_CHATS];
};


struct ngx_atp_erasure_s {
    ngx_atp_request_t     *rq;
    const char            *why;
    ngx_atp_handler_pt     next;

    const ngx_atp_id_t    *waiting;     /* workspaces, up to "end" */
    const ngx_atp_id_t    *end;

    ngx_uint_t             erasers;     /* still at work */
    ngx_flag_t             refused;
};


static void ngx_atp_erasure_next_workspace(ngx_atp_eraser_t *eraser);
static void ngx_atp_erasure_list(ngx_atp_eraser_t *eraser);
static void ngx_atp_erasure_listed(ngx_atp_op_t *op);
static ngx_int_t ngx_atp_erasure_delete_chat(ngx_atp_eraser_t *eraser,
    const ngx_str_t *id);
static void ngx_atp_erasure_chat_deleted(ngx_atp_op_t *op);
static void ngx_atp_erasure_chat_dropped(ngx_atp_op_t *op);
static void ngx_atp_erasure_workspace_deleted(ngx_atp_op_t *op);
static ngx_flag_t ngx_atp_erasure_goes_on(ngx_atp_erasure_t *erasure,
    ngx_atp_status_e status);


void
ngx_atp_erase_workspaces(ngx_atp_request_t *rq, const ngx_atp_id_t *ids,
    ngx_uint_t count, const char *why, ngx_atp_handler_pt next)
{
    ngx_uint_t          i, n;
    ngx_atp_eraser_t   *erasers;
    ngx_atp_erasure_t  *erasure;

    n = ngx_min(count, NGX_ATP_ERASED_WORKSPACES);

    if (n == 0) {
        next(rq);
        return;
    }

    erasure = ngx_pcalloc(rq->pool, sizeof(ngx_atp_erasure_t));
    erasers = ngx_pcalloc(rq->pool, n * sizeof(ngx_atp_eraser_t));

    if (erasure == NULL || erasers == NULL) {
        ngx_atp_refuse(rq, NGX_ATP_E_INTERNAL, NULL);
        return;
    }

    erasure->rq = rq;
    erasure->why = why;
    erasure->next = next;
    erasure->waiting = ids;
    erasure->end = ids + count;
    erasure->erasers = n;

    for (i = 0; i < n; i++) {
        erasers[i].erasure = erasure;
        erasers[i].op = ngx_atp_op_create(rq->pool, NULL, &erasers[i]);

        if (erasers[i].op == NULL) {
            erasure->refused = 1;
            ngx_atp_refuse(rq, NGX_ATP_E_INTERNAL, NULL);
            return;
        }

        ngx_atp_erasure_next_workspace(&erasers[i]);
    }
}


static void
ngx_atp_erasure_next_workspace(ngx_atp_eraser_t *eraser)
{
    ngx_atp_erasure_t  *erasure = eraser->erasure;

    if (erasure->waiting < erasure->end) {
        eraser->workspace = erasure->waiting++;
        ngx_atp_erasure_list(eraser);

    } else if (--erasure->erasers == 0) {
        erasure->next(erasure->rq);
    }
}


static void
ngx_atp_erasure_list(ngx_atp_eraser_t *eraser)
{
    eraser->op->handler = ngx_atp_erasure_listed;

    ngx_atp_index_list_any(eraser->op, &eraser->erasure->rq->user.id,
                           eraser->workspace, NGX_ATP_ERASED_CHATS);
}


static void
ngx_atp_erasure_listed(ngx_atp_op_t *op)
{
    ngx_uint_t          n;
    ngx_atp_eraser_t   *eraser;
    ngx_atp_erasure_t  *erasure;

    eraser = op->data;
    erasure = eraser->erasure;

    if (!ngx_atp_erasure_goes_on(erasure, op->status)) {
        return;
    }

    if (op->nvalues == 0) {
        op->handler = ngx_atp_erasure_workspace_deleted;

        ngx_atp_document_write(op, &erasure->rq->user.id, NGX_ATP_WORKSPACES,
                               ngx_atp_id_str(eraser->workspace), NULL, NULL);
        return;
    }

    for (n = 0; n < ngx_min(op->nvalues, NGX_ATP_ERASED_CHATS); n++) {

        if (ngx_atp_erasure_delete_chat(eraser, ngx_atp_op_value(op, n))
            != NGX_OK)
        {
            erasure->refused = 1;
            ngx_atp_refuse(erasure->rq, NGX_ATP_E_INTERNAL, NULL);
            return;
        }
    }
}


static ngx_int_t
ngx_atp_erasure_delete_chat(ngx_atp_eraser_t *eraser, const ngx_str_t *id)
{
    ngx_atp_request_t      *rq;
    ngx_atp_erased_chat_t  *chat;

    rq = eraser->erasure->rq;
    chat = &eraser->chats[eraser->pending++];

    if (chat->op == NULL) {
        chat->eraser = eraser;
        chat->op = ngx_atp_op_create(rq->pool, NULL, chat);
    }

    if (chat->op == NULL || ngx_atp_id_parse(&chat->id, "cht_", id) != NGX_OK) {
        return NGX_ERROR;
    }

    chat->op->handler = ngx_atp_erasure_chat_deleted;

    ngx_atp_chat_delete(chat->op, &rq->user.id, &chat->id,
                        eraser->erasure->why);

    return NGX_OK;
}


static void
ngx_atp_erasure_chat_deleted(ngx_atp_op_t *op)
{
    ngx_atp_eraser_t       *eraser;
    ngx_atp_erased_chat_t  *chat;

    chat = op->data;
    eraser = chat->eraser;

    if (!ngx_atp_erasure_goes_on(eraser->erasure, op->status)) {
        return;
    }

    ngx_atp_outbox_deliver(&chat->id);

    op->handler = ngx_atp_erasure_chat_dropped;

    ngx_atp_index_drop(op, &eraser->erasure->rq->user.id, eraser->workspace,
                       &chat->id);
}


static void
ngx_atp_erasure_chat_dropped(ngx_atp_op_t *op)
{
    ngx_atp_erased_chat_t  *chat = op->data;

    if (ngx_atp_erasure_goes_on(chat->eraser->erasure, op->status)
        && --chat->eraser->pending == 0)
    {
        ngx_atp_erasure_list(chat->eraser);
    }
}


static void
ngx_atp_erasure_workspace_deleted(ngx_atp_op_t *op)
{
    ngx_atp_eraser_t  *eraser = op->data;

    /* a chat was made in it meanwhile */

    if (op->status == NGX_ATP_STORE_BUSY) {
        ngx_atp_erasure_list(eraser);

    } else if (ngx_atp_erasure_goes_on(eraser->erasure, op->status)) {
        ngx_atp_erasure_next_workspace(eraser);
    }
}


/* the first failure refuses the request, and the others then only stop */

static ngx_flag_t
ngx_atp_erasure_goes_on(ngx_atp_erasure_t *erasure, ngx_atp_status_e status)
{
    if (erasure->refused) {
        return 0;
    }

    /* what is missing went by another request, or in a reply that was lost */

    if (status == NGX_ATP_STORE_OK || status == NGX_ATP_STORE_MISSING) {
        return 1;
    }

    erasure->refused = 1;

    if (status == NGX_ATP_STORE_CONFLICT) {
        ngx_atp_chat_refuse_busy(erasure->rq, 0);

    } else {
        ngx_atp_refuse_status(erasure->rq, status);
    }

    return 0;
}
