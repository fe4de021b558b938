
/*
 * ATP's envelope around an entry of the log.  Live delivery and replay both
 * use it, so every reader gets the same bytes.  There is no I/O.
 */


#ifndef _NGX_ATP_ENVELOPE_H_INCLUDED_
#define _NGX_ATP_ENVELOPE_H_INCLUDED_


#include "store/log/ngx_atp_entry.h"


/* appends the value of the envelope's "agent" */
void ngx_atp_envelope_agent(ngx_atp_buf_t *out, const ngx_atp_entry_t *entry);

/* each appends one SSE frame */
void ngx_atp_envelope_event(ngx_atp_buf_t *out, const ngx_atp_id_t *chat,
    int64_t seq, const ngx_atp_entry_t *entry);
void ngx_atp_envelope_ping(ngx_atp_buf_t *out, const ngx_atp_id_t *chat);


#endif /* _NGX_ATP_ENVELOPE_H_INCLUDED_ */
