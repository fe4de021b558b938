
/*
 * Firing a schedule whose alarm has come due.
 *
 * An occurrence is first counted and noted in its schedule, with its id and
 * its chat; then delivered, under that id as a key; then struck off.  Each
 * step can be repeated, and the alarm rings again until all are done.
 */


#ifndef _NGX_ATP_OCCURRENCE_H_INCLUDED_
#define _NGX_ATP_OCCURRENCE_H_INCLUDED_


#include <ngx_config.h>
#include <ngx_core.h>


/* takes due work of the form "s:CHAT:CRON", and goes on by itself */
void ngx_atp_occurrence_fire(const ngx_str_t *work);


#endif /* _NGX_ATP_OCCURRENCE_H_INCLUDED_ */
