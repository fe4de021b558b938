
/*
 * Packing the finished turns of chats, in the background.  Any worker may
 * pack any chat at any time: Redis takes a pack only where it fits.
 */


#ifndef _NGX_ATP_PACKER_H_INCLUDED_
#define _NGX_ATP_PACKER_H_INCLUDED_


#include "store/ngx_atp_store.h"


/*
 * Goes on by itself, and then delivers the chat's outbox.  What it does not get
 * to comes due again.
 */
void ngx_atp_packer_add(const ngx_atp_id_t *chat);


#endif /* _NGX_ATP_PACKER_H_INCLUDED_ */
