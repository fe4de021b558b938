
/*
 * The content of a file as a model is sent it, kept between a turn's steps so
 * that each need not read it from Redis again.
 *
 * It lasts while a query uses it.  After that it is kept until the turn that
 * used it last leaves the worker, or until the account needs the memory.
 * Nothing here knows whether the file still exists, or who may read it.
 */


#ifndef _NGX_ATP_CONTENT_H_INCLUDED_
#define _NGX_ATP_CONTENT_H_INCLUDED_


#include "turn/ngx_atp_turn.h"


typedef struct {
    ngx_str_node_t   node;       /* by chat and file, while it is kept */
    ngx_pool_t      *pool;
    ngx_atp_buf_t    bytes;

    ngx_uint_t       users;
    ngx_flag_t       kept;
    ngx_queue_t      of_turn;
    ngx_queue_t      unused;
} ngx_atp_content_t;


/* each of these two is matched by a release */

/* empty, with room for "size" bytes */
ngx_atp_content_t *ngx_atp_content_create(size_t size);

/* NULL if it is not kept */
ngx_atp_content_t *ngx_atp_content_find(ngx_atp_turn_t *turn,
    const ngx_atp_id_t *chat, const ngx_str_t *id);

/* once it is whole */
void ngx_atp_content_keep(ngx_atp_content_t *content, ngx_atp_turn_t *turn,
    const ngx_atp_id_t *chat, const ngx_str_t *id);

void ngx_atp_content_release(ngx_atp_content_t *content);


#endif /* _NGX_ATP_CONTENT_H_INCLUDED_ */
