
/*
 * Charging a user's storage for what a chat is about to keep.
 *
 * A chat tells its user its size through the outbox, a moment after a write.
 * So that writes side by side cannot all slip through one check, each first
 * holds its size: that is added to the chat's account at once, and the chat's
 * next report takes its place.
 *
 * A hold belongs to a pool.  If it is still open when that is destroyed, the
 * chat is asked to report, which gives back what was not written.
 */


#ifndef _NGX_ATP_STORAGE_H_INCLUDED_
#define _NGX_ATP_STORAGE_H_INCLUDED_


#include "store/ngx_atp_store.h"


typedef struct {
    ngx_atp_id_t   chat;
    size_t         size;
    ngx_flag_t     open;
} ngx_atp_storage_hold_t;


/*
 * Gives what the user had stored before; FULL if "size" takes that past
 * "limit".  "hold" starts zeroed, lives in the operation's pool, and may be
 * used again for the same chat.
 */
void ngx_atp_storage_hold(ngx_atp_op_t *op, ngx_atp_storage_hold_t *hold,
    const ngx_atp_id_t *user, const ngx_atp_id_t *chat, size_t size,
    off_t limit);

/*
 * The same with no answer to wait for, so that the write can share its round
 * trip and disk sync.  NGX_DECLINED, and nothing is sent, unless the "room"
 * that the user last had would take thousands of this size.
 */
ngx_int_t ngx_atp_storage_hold_at_once(ngx_pool_t *pool,
    ngx_atp_storage_hold_t *hold, const ngx_atp_id_t *user,
    const ngx_atp_id_t *chat, size_t size, off_t room);

/* after a hold that has failed, so that a refusal writes nothing to Redis */
void ngx_atp_storage_not_held(ngx_atp_storage_hold_t *hold);

/* after the write, or its refusal; does nothing unless the hold is open */
void ngx_atp_storage_settle(ngx_atp_storage_hold_t *hold, ngx_flag_t written);


#endif /* _NGX_ATP_STORAGE_H_INCLUDED_ */
