
/*
 * The writes of a turn that go to Redis in one script, and so happen all
 * together or not at all.  The bytes belong to the pool.
 */


#ifndef _NGX_ATP_BATCH_H_INCLUDED_
#define _NGX_ATP_BATCH_H_INCLUDED_


#include "codec/ngx_atp_buf.h"
#include "codec/ngx_atp_footprint.h"


typedef enum {
    NGX_ATP_WRITE_EVENT = 'e',            /* an entry of the log */
    NGX_ATP_WRITE_RECORD = 'j',           /* of the journal */
    NGX_ATP_WRITE_PROGRESS = 'p',         /* resets the count of crashes */
    NGX_ATP_WRITE_OUTBOX = 'o',
    NGX_ATP_WRITE_SESSION = 's',          /* source, LF, session */
    NGX_ATP_WRITE_REQUEST = 'q',          /* id, LF, what it asks */
    NGX_ATP_WRITE_REQUEST_CLOSED = 'c',
    NGX_ATP_WRITE_KEPT = 'a',             /* the id of a file's draft */
    NGX_ATP_WRITE_TITLE = 't',            /* title, LF, its entry */
    NGX_ATP_WRITE_TAIL = 'l',             /* opens one, as deltas may follow */

    /* comes first in a batch that follows a commit which Redis lost */
    NGX_ATP_WRITE_REWOUND = 'w',

    /* what follows is dropped if the inbox has unread entries */
    NGX_ATP_WRITE_GUARD = 'g',

    NGX_ATP_WRITE_HISTORY_CLEARED = 'x',
    NGX_ATP_WRITE_HISTORY = 'h',
    NGX_ATP_WRITE_CHAT_USAGE = 'u',
    NGX_ATP_WRITE_RUNNING_TIME = 'n',
    NGX_ATP_WRITE_TERMS_DROPPED = 'f',
    NGX_ATP_WRITE_KEY_DROPPED = 'k',      /* an idempotency key */

    /* each of these gives up the lease, and is the last of its batch */
    NGX_ATP_WRITE_RELEASE = 'r',          /* milliseconds until it is due */
    NGX_ATP_WRITE_DECLINE = 'd',
    NGX_ATP_WRITE_END = 'z'               /* the turn's final record */
} ngx_atp_write_e;


typedef struct {
    ngx_atp_buf_t   kinds;
    ngx_atp_buf_t   offsets;
    ngx_atp_buf_t   bytes;
} ngx_atp_batch_t;


#define ngx_atp_batch_count(batch)  ((batch)->kinds.str.len)

#define ngx_atp_batch_last(batch)                                             \
    ngx_atp_batch_value(batch, ngx_atp_batch_count(batch) - 1)

#define ngx_atp_batch_failed(batch)                                           \
    ((batch)->kinds.failed || (batch)->offsets.failed || (batch)->bytes.failed)


void ngx_atp_batch_init(ngx_atp_batch_t *batch, ngx_pool_t *pool);
void ngx_atp_batch_reset(ngx_atp_batch_t *batch);

/* starts a write, and returns the buffer to which its value is appended */
ngx_atp_buf_t *ngx_atp_batch_add(ngx_atp_batch_t *batch, ngx_atp_write_e kind);

/* good until the batch changes */
ngx_str_t ngx_atp_batch_value(const ngx_atp_batch_t *batch, ngx_uint_t n);

/* adds what a batch of one delta touches */
void ngx_atp_batch_footprint(const ngx_atp_batch_t *batch,
    ngx_atp_footprint_t *footprint);


#endif /* _NGX_ATP_BATCH_H_INCLUDED_ */
