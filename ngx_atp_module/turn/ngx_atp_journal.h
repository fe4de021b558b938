
/*
 * What a turn writes: records of its journal, and events.  Formats are those
 * of ngx_atp_json_write().  docs/internals.md lists the records.
 */


#ifndef _NGX_ATP_JOURNAL_H_INCLUDED_
#define _NGX_ATP_JOURNAL_H_INCLUDED_


#include "turn/ngx_atp_turn.h"


/* these return the buffer, in which the caller may go on with the value */

ngx_atp_buf_t *ngx_atp_write(ngx_atp_turn_t *turn, ngx_atp_write_e kind,
    const char *fmt, ...);

/* "fmt" is the event's data, and then perhaps a tab and its "ext" */
ngx_atp_buf_t *ngx_atp_emit(ngx_atp_agent_t *agent, const char *type,
    const char *fmt, ...);
ngx_atp_buf_t *ngx_atp_emit_turn(ngx_atp_turn_t *turn, const char *type,
    const char *fmt, ...);

/* writes a record and applies it; "fmt" is its members, each after a comma */
void ngx_atp_record(ngx_atp_agent_t *agent, const char *kind, const char *fmt,
    ...);

/* the same in two halves, with nothing else written between them */
ngx_atp_buf_t *ngx_atp_record_begin(ngx_atp_agent_t *agent, const char *kind);
void ngx_atp_record_end(ngx_atp_turn_t *turn);


#endif /* _NGX_ATP_JOURNAL_H_INCLUDED_ */
