
/*
 * Delivering the occurrence of a schedule that has come due.
 *
 * An occurrence is first counted, and noted in its schedule as pending.  It is
 * then delivered, with its id as the idempotency key: it starts a turn, or
 * joins the running one, or is skipped, which a turn that fails at once tells
 * the chat.  Last, it is closed.  One that has joined a turn stays pending
 * until that ends, and is delivered again if the model never answered it.
 *
 * Each step can be repeated, and the schedule comes due again until all are
 * done.
 */


#ifndef _NGX_ATP_OCCURRENCE_H_INCLUDED_
#define _NGX_ATP_OCCURRENCE_H_INCLUDED_


#include <ngx_config.h>
#include <ngx_core.h>


/* takes due work of the form "s:CHAT:SCHEDULE", and goes on by itself */
void ngx_atp_occurrence_fire(const ngx_str_t *work);


#endif /* _NGX_ATP_OCCURRENCE_H_INCLUDED_ */
