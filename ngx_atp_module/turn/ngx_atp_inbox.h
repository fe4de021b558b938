
/*
 * A turn's inbox.  An entry is one of
 *
 *     {"kind":"cancel"}
 *     {"kind":"steer", "text":T, "target":AGENT}
 *     {"kind":"answer", "id":REQUEST, "action":A, ...}
 *     {"kind":"wakeup", "text":T, "data":EVENT}
 *     {"kind":"slot"}
 *     {"kind":"standing"}, when the user may have been suspended
 */


#ifndef _NGX_ATP_INBOX_H_INCLUDED_
#define _NGX_ATP_INBOX_H_INCLUDED_


#include "store/chat/ngx_atp_inboxes.h"
#include "turn/ngx_atp_turn.h"


/* the most steers that a turn accepts, and the most of each other kind */
#define NGX_ATP_MAX_STEERS  200
#define NGX_ATP_MAX_INBOX   100000


/*
 * Reads the entries that are the values from "from" up to "to" of a reply.
 * "number" is the place of the first in the inbox.  None is read twice.
 */
void ngx_atp_inbox_take(ngx_atp_turn_t *turn, ngx_atp_op_t *op, ngx_uint_t from,
    ngx_uint_t to, int64_t number);

/* reports no failure, so it is for letters that are sent again if need be */
void ngx_atp_inbox_send(ngx_atp_letter_t *letter);

/* after ngx_atp_inbox_push(): wakes the turn, if no worker holds it */
void ngx_atp_inbox_pushed(ngx_atp_op_t *op, const ngx_atp_id_t *chat);


#endif /* _NGX_ATP_INBOX_H_INCLUDED_ */
