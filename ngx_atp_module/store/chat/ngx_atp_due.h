
/*
 * The work that has come due in a partition, and the notices that hurry it.
 */


#ifndef _NGX_ATP_DUE_H_INCLUDED_
#define _NGX_ATP_DUE_H_INCLUDED_


#include "store/ngx_atp_store.h"


/* the first letter of due work, and of a notice; the chat's id follows */

#define NGX_ATP_DUE_TURN      't'
#define NGX_ATP_DUE_OUTBOX    'o'
#define NGX_ATP_DUE_EXPIRY    'x'
#define NGX_ATP_DUE_DRAFTS    'f'
#define NGX_ATP_DUE_PACKING   'p'
#define NGX_ATP_DUE_SPARED    'l'
#define NGX_ATP_DUE_UPGRADE   'u'     /* alone: it is of the whole partition */
#define NGX_ATP_DUE_SCHEDULE  's'     /* and after it ":" and the schedule's */
#define NGX_ATP_DUE_DOCUMENT  'c'     /* the same, with an attachment's */

#define NGX_ATP_NOTICE_INBOX  'i'
#define NGX_ATP_NOTICE_CLAIM  'c'


/* gives members such as "t:CHAT"; "first" is for a worker's first look */
void ngx_atp_due_read(ngx_atp_op_t *op, ngx_uint_t partition, ngx_flag_t first);

/* takes one step in the search for chats of an earlier format */
void ngx_atp_due_upgrade(ngx_uint_t partition);

/*
 * A deleted chat keeps its files for the forks of an earlier format.  This ends
 * that, if no partition has such a chat left.
 */
void ngx_atp_due_release(const ngx_atp_id_t *chat);

/* sets the channel of a partition's notices, in the pool, and subscribes */
ngx_int_t ngx_atp_due_listen(ngx_atp_redis_subscription_t *sub,
    ngx_pool_t *pool, ngx_uint_t partition);


#endif /* _NGX_ATP_DUE_H_INCLUDED_ */
