
/*
 * A peek reads the chat that a message is for, in the same round trip to Redis
 * as the user's standing.  If it finds the chat idle, admission needs no check
 * of its own, except for an edit.  Nothing waits for a peek.
 */


#ifndef _NGX_ATP_PEEK_H_INCLUDED_
#define _NGX_ATP_PEEK_H_INCLUDED_


#include "store/chat/ngx_atp_turns.h"


typedef struct {
    ngx_flag_t           idle;          /* the next three are set */
    ngx_atp_id_t         workspace;
    ngx_atp_id_t         team;
    ngx_str_t            home;

    ngx_atp_op_t        *op;
    ngx_pool_cleanup_t  *cleanup;
} ngx_atp_peek_t;


/*
 * "key" is the message's idempotency key as admission gets it, or NULL.  The
 * peek lasts until it is ended, or as long as the pool.  NULL: out of memory.
 */
ngx_atp_peek_t *ngx_atp_peek_start(ngx_pool_t *pool, const ngx_atp_id_t *user,
    const ngx_atp_id_t *chat, const ngx_str_t *key);

void ngx_atp_peek_end(ngx_atp_peek_t *peek);


#endif /* _NGX_ATP_PEEK_H_INCLUDED_ */
