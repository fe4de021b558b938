
/*
 * Writing one file to a chat's shelf, a piece at a time, within the user's
 * storage.  Each piece counts against it at once, so files that are written
 * side by side cannot all slip through one check.  The pieces go to the
 * archive, but if there is none or it fails, to Redis.
 *
 * A draft belongs to its pool.  Unless it is "kept" by then, what it wrote is
 * dropped with the pool.  The handler fires once for each write, from the
 * event loop, with the reply of ngx_atp_file_write().
 */


#ifndef _NGX_ATP_DRAFT_H_INCLUDED_
#define _NGX_ATP_DRAFT_H_INCLUDED_


#include "store/archive/ngx_atp_object.h"
#include "store/ngx_atp_files.h"
#include "store/ngx_atp_storage.h"


typedef struct {
    ngx_atp_shelf_t         shelf;
    off_t                   storage;   /* the user's limit */
    off_t                   before;    /* what the user had stored; or -1 */
    ngx_atp_storage_hold_t  hold;
    ngx_atp_piece_t         piece;
    ngx_flag_t              kept;

    ngx_atp_object_t       *object;    /* NULL: the pieces go to Redis */
    ngx_atp_op_t           *op;
    ngx_atp_op_handler_pt   handler;
    void                   *data;
} ngx_atp_draft_t;


/* the handler's "op->data" is the draft; NULL if memory ran out */
ngx_atp_draft_t *ngx_atp_draft_create(ngx_pool_t *pool,
    const ngx_atp_shelf_t *shelf, off_t storage, ngx_atp_op_handler_pt handler,
    void *data);

/*
 * Writes "piece.bytes", which last until the handler fires, and on success
 * moves "piece.offset" on.  A write that failed may be made again.
 */
void ngx_atp_draft_write(ngx_atp_draft_t *draft);


#endif /* _NGX_ATP_DRAFT_H_INCLUDED_ */
