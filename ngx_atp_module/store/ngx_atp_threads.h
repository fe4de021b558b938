
/*
 * Threads: chats that their clients name, and keep copies of.
 *
 * A name is looked up, and no id is derived from it.  Budgets and the archive
 * remember a chat's id after the chat has gone, so no id may be used twice.
 */


#ifndef _NGX_ATP_THREADS_H_INCLUDED_
#define _NGX_ATP_THREADS_H_INCLUDED_


#include "store/ngx_atp_store.h"


/* the idempotency key of the client's n-th turn */
#define NGX_ATP_THREAD_KEY  "thread %L"


/* the values of ngx_atp_thread_match() */
enum {
    NGX_ATP_MATCH_TEAM = 0,
    NGX_ATP_MATCH_COUNT,          /* of the turns that the client has started */

    /* these five: the turn of the newest message, if it has one */
    NGX_ATP_MATCH_TURN,
    NGX_ATP_MATCH_SEQ,
    NGX_ATP_MATCH_FINGERPRINT,    /* empty unless it is the client's latest */
    NGX_ATP_MATCH_RUNNING,
    NGX_ATP_MATCH_CLOSED,         /* the ids of its closed questions */

    NGX_ATP_MATCH_PARENT,         /* how far back one has a turn; 0: none has */
    NGX_ATP_MATCH_AFTER,          /* the client's first turn after that one */
    NGX_ATP_MATCH_FIRST           /* the only message began that turn's copy */
};


/* gives the chat's id, or nothing */
void ngx_atp_thread_look_up(ngx_atp_op_t *op, const ngx_atp_id_t *user,
    const ngx_atp_id_t *name);

/* gives "chat", or another that came first; "gone" is one that was deleted */
void ngx_atp_thread_bind(ngx_atp_op_t *op, const ngx_atp_id_t *user,
    const ngx_atp_id_t *name, const ngx_atp_id_t *chat,
    const ngx_atp_id_t *gone);

/*
 * "names" has a ULID for each of the user's messages, newest first.  If it is
 * empty, the client's latest turn matches.  With "surely", the reply waits
 * until the replicas have all that it tells of.
 */
void ngx_atp_thread_match(ngx_atp_op_t *op, const ngx_atp_id_t *user,
    const ngx_atp_id_t *chat, const ngx_str_t *names, ngx_flag_t surely);


#endif /* _NGX_ATP_THREADS_H_INCLUDED_ */
