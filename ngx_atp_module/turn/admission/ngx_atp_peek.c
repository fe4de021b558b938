
#include "turn/admission/ngx_atp_peek.h"
#include "codec/ngx_atp_text.h"
#include "store/chat/ngx_atp_chats.h"


static void ngx_atp_peek_replied(ngx_atp_op_t *op);
static void ngx_atp_peek_cleanup(void *data);


ngx_atp_peek_t *
ngx_atp_peek_start(ngx_pool_t *pool, const ngx_atp_id_t *user,
    const ngx_atp_id_t *chat, const ngx_str_t *key)
{
    ngx_pool_t          *own;
    ngx_atp_op_t        *op;
    ngx_atp_peek_t      *peek;
    ngx_pool_cleanup_t  *cln;

    cln = ngx_pool_cleanup_add(pool, 0);
    if (cln == NULL) {
        return NULL;
    }

    /* in a pool of its own, so that a stream need not keep it */

    own = ngx_create_pool(1024, ngx_cycle->log);
    if (own == NULL) {
        return NULL;
    }

    peek = ngx_pcalloc(own, sizeof(ngx_atp_peek_t));
    op = peek ? ngx_atp_op_create(own, ngx_atp_peek_replied, peek) : NULL;

    if (op == NULL) {
        ngx_destroy_pool(own);
        return NULL;
    }

    peek->op = op;
    peek->cleanup = cln;

    cln->handler = ngx_atp_peek_cleanup;
    cln->data = peek;

    ngx_atp_turn_peek(op, user, chat, key);

    return peek;
}


static void
ngx_atp_peek_replied(ngx_atp_op_t *op)
{
    ngx_str_t        workspace, team, home;
    ngx_atp_peek_t  *peek;

    peek = op->data;

    workspace = ngx_atp_op_text(op, NGX_ATP_CHECK_WORKSPACE);
    team = ngx_atp_op_text(op, NGX_ATP_CHECK_TEAM);

    if (op->status == NGX_ATP_STORE_OK
        && ngx_atp_id_parse(&peek->workspace, "wsp_", &workspace) == NGX_OK
        && ngx_atp_chat_read_team(&team, &peek->team, &home) == NGX_OK
        && ngx_atp_text_copy(op->pool, &peek->home, &home) == NGX_OK)
    {
        peek->idle = 1;
    }
}


void
ngx_atp_peek_end(ngx_atp_peek_t *peek)
{
    peek->cleanup->handler = NULL;
    ngx_destroy_pool(peek->op->pool);
}


static void
ngx_atp_peek_cleanup(void *data)
{
    ngx_atp_peek_end(data);
}
