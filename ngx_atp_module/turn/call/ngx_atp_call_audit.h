
/*
 * The audit log's lines about a tool call.  Each is written before the commit
 * of what it tells, so a takeover may repeat a line but never loses one.
 */


#ifndef _NGX_ATP_CALL_AUDIT_H_INCLUDED_
#define _NGX_ATP_CALL_AUDIT_H_INCLUDED_


#include "turn/ngx_atp_turn.h"


/* after anything but NGX_OK the call must not be sent */
ngx_int_t ngx_atp_call_audit_sending(ngx_atp_call_t *call);

/* while the call's question is still open; "answer" is the inbox's entry */
void ngx_atp_call_audit_approval(ngx_atp_call_t *call,
    const ngx_atp_json_t *answer);

/* an escalation that the orchestrator has decided without the user */
void ngx_atp_call_audit_decision(ngx_atp_call_t *call, ngx_flag_t approved);

void ngx_atp_call_audit_result(ngx_atp_call_t *call, const char *outcome);


#endif /* _NGX_ATP_CALL_AUDIT_H_INCLUDED_ */
