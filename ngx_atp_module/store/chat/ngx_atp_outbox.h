
/*
 * Delivery of a chat's outbox to the keys under other hash tags.
 *
 * Entries are numbered and go in order, and each target remembers the last
 * number it applied, so any worker may deliver, at any time, any number of
 * times.  An entry with "budgets" settles a charge, and one with a "lender"
 * tells that chat that its fork is deleted.  Any other goes to the
 * chat's user, with the chat's size: {"day","key","usage":{NAME:N}}, or {}.
 */


#ifndef _NGX_ATP_OUTBOX_H_INCLUDED_
#define _NGX_ATP_OUTBOX_H_INCLUDED_


#include "store/ngx_atp_store.h"


/*
 * Set by a higher layer, for an entry with "sessions": those of a deleted
 * chat, by source.  After anything but NGX_OK the entry comes due again.
 */
extern ngx_int_t  (*ngx_atp_outbox_end_sessions)(const ngx_atp_id_t *user,
    const ngx_atp_id_t *chat, const ngx_atp_json_t *sessions);


/* goes on by itself; what it cannot deliver comes due again */
void ngx_atp_outbox_deliver(const ngx_atp_id_t *chat);

/* the same, after adding an entry that only tells the chat's size */
void ngx_atp_outbox_report(const ngx_atp_id_t *chat);

/* delivers, from a durable script's reply that lua/lib/outbox_head.lua made */
void ngx_atp_outbox_deliver_head(const ngx_atp_id_t *chat, ngx_atp_op_t *head);


#endif /* _NGX_ATP_OUTBOX_H_INCLUDED_ */
