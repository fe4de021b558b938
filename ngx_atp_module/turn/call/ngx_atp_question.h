
/*
 * What a call asks of the people outside: an approval, a form, settings, or
 * a client tool's output.  Redis decides between an answer and its deadline:
 * an expiry is an entry of the inbox like any answer, and only one gets in.
 */


#ifndef _NGX_ATP_QUESTION_H_INCLUDED_
#define _NGX_ATP_QUESTION_H_INCLUDED_


#include "turn/ngx_atp_turn.h"


/* asks for approval of a call; and ends a call that was not approved */
void ngx_atp_question_approve(ngx_atp_call_t *call);
void ngx_atp_question_refuse(ngx_atp_call_t *call);

/* an approval that the root asks for a member, whose run ends with it */
void ngx_atp_question_escalate(ngx_atp_call_t *call, const ngx_str_t *tool,
    const ngx_atp_json_t *args, const ngx_str_t *reason);

void ngx_atp_question_input(ngx_atp_call_t *call, ngx_atp_question_t *question);

/* "args" is canonical, and "signature" ATP's object */
void ngx_atp_question_output(ngx_atp_call_t *call, const ngx_str_t *args,
    const ngx_str_t *signature, ngx_msec_t timeout);

/* within an advance: expires the call's open question at its deadline */
void ngx_atp_question_watch(ngx_atp_call_t *call);

void ngx_atp_question_answer(ngx_atp_turn_t *turn, ngx_atp_json_t *entry);

/* closes the call's question, if it has one, as expired */
void ngx_atp_question_withdraw(ngx_atp_call_t *call);


#endif /* _NGX_ATP_QUESTION_H_INCLUDED_ */
