
/*
 * Finishes an operation whose script needs an object of the archive, unseen
 * by the operation's owner.  A piece of a file becomes the reply.  A part of
 * an archived chat goes back into Redis, and the script is run again.
 */


#ifndef _NGX_ATP_RECALL_H_INCLUDED_
#define _NGX_ATP_RECALL_H_INCLUDED_


#include "store/ngx_atp_store.h"


/* whether the reply asks for an object */
ngx_flag_t ngx_atp_recall_wanted(redisReply *reply);

/* "op->recall" is then a pool, and destroying it cancels the recall */
void ngx_atp_recall_start(ngx_atp_op_t *op, redisReply *reply);

/* in the handler of an UNAVAILABLE operation: whether the archive is why */
ngx_flag_t ngx_atp_recall_failed(void);


#endif /* _NGX_ATP_RECALL_H_INCLUDED_ */
