
/*
 * The archive's work in the background: it moves idle chats there, and deletes
 * the objects that are in the trash.  Any worker may do any of it, and what one
 * leaves unfinished comes due again.
 */


#ifndef _NGX_ATP_ARCHIVER_H_INCLUDED_
#define _NGX_ATP_ARCHIVER_H_INCLUDED_


#include <ngx_config.h>
#include <ngx_core.h>


/* works until the partition has nothing due; without atp_archive, not at all */
void ngx_atp_archiver_visit(ngx_uint_t partition);


#endif /* _NGX_ATP_ARCHIVER_H_INCLUDED_ */
