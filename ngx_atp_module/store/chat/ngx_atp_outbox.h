
/*
 * Delivery of a chat's outbox to the keys under other hash tags.
 *
 * Entries are numbered and go in order, and each target remembers the last
 * number it applied, so any worker may deliver, at any time, any number of
 * times.  An entry with "budgets" settles a charge.  Any other goes to the
 * chat's user, with the chat's size: {"day","key","usage":{NAME:N}}, or {}.
 */


#ifndef _NGX_ATP_OUTBOX_H_INCLUDED_
#define _NGX_ATP_OUTBOX_H_INCLUDED_


#include "store/ngx_atp_store.h"


/* goes on by itself; what it cannot deliver comes due again */
void ngx_atp_outbox_deliver(const ngx_atp_id_t *chat);


#endif /* _NGX_ATP_OUTBOX_H_INCLUDED_ */
