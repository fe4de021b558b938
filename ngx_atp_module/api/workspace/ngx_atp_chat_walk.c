
#include "api/workspace/ngx_atp_chat_walk.h"
#include "api/ngx_atp_request_store.h"
#include "store/ngx_atp_users.h"


#define NGX_ATP_CHATS_PAGE  200


typedef struct ngx_atp_chat_walk_s  ngx_atp_chat_walk_t;


typedef struct {
    ngx_atp_chat_walk_t    *walk;
    ngx_atp_op_t           *op;
    ngx_atp_chat_t          chat;
    ngx_flag_t              found;
} ngx_atp_chat_read_t;


struct ngx_atp_chat_walk_s {
    ngx_atp_request_t      *rq;
    ngx_atp_chat_visit_pt   visit;
    ngx_atp_handler_pt      next;
    void                   *data;      /* the request's */

    ngx_atp_chat_read_t    *reads;     /* as many as the first page has */
    ngx_uint_t              count;
    ngx_uint_t              pending;
    ngx_flag_t              failed;
};


static void ngx_atp_chat_walk_listed(ngx_atp_request_t *rq);
static void ngx_atp_chat_walk_read(ngx_atp_op_t *op);
static void ngx_atp_chat_walk_visit(ngx_atp_chat_walk_t *walk);


void
ngx_atp_chat_walk(ngx_atp_request_t *rq, ngx_atp_chat_visit_pt visit,
    ngx_atp_handler_pt next)
{
    ngx_atp_chat_walk_from(rq, NULL, visit, next);
}


void
ngx_atp_chat_walk_from(ngx_atp_request_t *rq, const ngx_atp_id_t *before,
    ngx_atp_chat_visit_pt visit, ngx_atp_handler_pt next)
{
    ngx_atp_chat_walk_t  *walk;

    walk = ngx_pcalloc(rq->pool, sizeof(ngx_atp_chat_walk_t));
    if (walk == NULL) {
        ngx_atp_refuse(rq, NGX_ATP_E_INTERNAL, NULL);
        return;
    }

    walk->rq = rq;
    walk->visit = visit;
    walk->next = next;

    walk->data = rq->data;
    rq->data = walk;

    ngx_atp_index_list(ngx_atp_then(rq, ngx_atp_chat_walk_listed, 0),
                       &rq->user.id, &rq->workspace_id, before,
                       NGX_ATP_CHATS_PAGE);
}


static void
ngx_atp_chat_walk_listed(ngx_atp_request_t *rq)
{
    ngx_uint_t            i;
    ngx_atp_chat_read_t  *read;
    ngx_atp_chat_walk_t  *walk;

    walk = rq->data;
    walk->count = ngx_min(rq->op->nvalues, NGX_ATP_CHATS_PAGE);

    if (walk->reads == NULL) {
        walk->reads = ngx_pcalloc(rq->pool, (walk->count + 1)
                                            * sizeof(ngx_atp_chat_read_t));
    }

    walk->failed = walk->reads == NULL;

    for (i = 0; i < walk->count && !walk->failed; i++) {
        read = &walk->reads[i];
        read->walk = walk;

        if (read->op == NULL) {
            read->op = ngx_atp_op_create(rq->pool, ngx_atp_chat_walk_read,
                                         read);
        }

        walk->failed = read->op == NULL
                       || ngx_atp_id_parse(&read->chat.id, "cht_",
                                           ngx_atp_op_value(rq->op, i))
                          != NGX_OK;

        if (!walk->failed) {
            walk->pending++;
            ngx_atp_chat_read(read->op, &rq->user.id, &read->chat.id);
        }
    }

    if (walk->pending == 0) {
        ngx_atp_chat_walk_visit(walk);
    }
}


static void
ngx_atp_chat_walk_read(ngx_atp_op_t *op)
{
    ngx_atp_chat_read_t  *read = op->data;

    /* the index may be ahead of a chat that is being made or deleted */

    read->found = op->status == NGX_ATP_STORE_OK;

    if (op->status == NGX_ATP_STORE_UNAVAILABLE
        || (read->found
            && ngx_atp_chat_take(op, op->pool, &read->chat) != NGX_OK))
    {
        read->walk->failed = 1;
    }

    if (--read->walk->pending == 0) {
        ngx_atp_chat_walk_visit(read->walk);
    }
}


static void
ngx_atp_chat_walk_visit(ngx_atp_chat_walk_t *walk)
{
    ngx_uint_t          i;
    ngx_atp_request_t  *rq;

    rq = walk->rq;
    rq->data = walk->data;

    if (walk->failed) {
        ngx_atp_refuse(rq, NGX_ATP_E_UNAVAILABLE, NULL);
        return;
    }

    for (i = 0; i < walk->count; i++) {
        if (walk->reads[i].found
            && walk->visit(rq, &walk->reads[i].chat) != NGX_OK)
        {
            return;
        }
    }

    if (walk->count < NGX_ATP_CHATS_PAGE) {
        walk->next(rq);
        return;
    }

    rq->data = walk;

    ngx_atp_index_list(ngx_atp_then(rq, ngx_atp_chat_walk_listed, 0),
                       &rq->user.id, &rq->workspace_id,
                       &walk->reads[walk->count - 1].chat.id,
                       NGX_ATP_CHATS_PAGE);
}
