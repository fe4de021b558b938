
/*
 * The life of one agent instance: step after step until it has answered,
 * failed or been stopped.
 */


#ifndef _NGX_ATP_AGENT_H_INCLUDED_
#define _NGX_ATP_AGENT_H_INCLUDED_


#include "turn/ngx_atp_turn.h"


void ngx_atp_agent_id(ngx_atp_agent_t *agent, ngx_atp_id_t *id);
ngx_atp_model_conf_t *ngx_atp_agent_model(ngx_atp_agent_t *agent);

/* about how many tokens its messages take */
int64_t ngx_atp_agent_tokens(ngx_atp_agent_t *agent);

void ngx_atp_agent_announce(ngx_atp_agent_t *agent);
void ngx_atp_agent_advance(ngx_atp_agent_t *agent);

/* a message for its next step; "fmt" makes the inside of a JSON string */
void ngx_atp_agent_note(ngx_atp_agent_t *agent, const char *fmt, ...);

/* takes back whatever the unfinished attempt has shown, unless it stands */
void ngx_atp_agent_retract(ngx_atp_agent_t *agent, const char *code,
    ngx_uint_t tries_left, ngx_msec_t pause);

/* the event alone, for an attempt that goes on to show another text */
void ngx_atp_agent_take_back_text(ngx_atp_agent_t *agent, const char *code,
    ngx_uint_t tries_left, ngx_msec_t pause);

/* the first failure stands */
void ngx_atp_agent_fail(ngx_atp_agent_t *agent, ngx_atp_failure_e failure);

/* records it even after an earlier failure, which Redis may have lost */
void ngx_atp_agent_record_failure(ngx_atp_agent_t *agent,
    ngx_atp_failure_e failure);

/* closes its calls and descendants; NGX_AGAIN while a tool may still end */
ngx_int_t ngx_atp_agent_stop(ngx_atp_agent_t *agent);

/* tells the sender that a steer for a member that has ended goes to another */
void ngx_atp_agent_tell_forwarded(ngx_atp_agent_t *member,
    ngx_atp_agent_t *reader);

/* emits its last events, and changes nothing */
void ngx_atp_agent_close(ngx_atp_agent_t *agent);


#endif /* _NGX_ATP_AGENT_H_INCLUDED_ */
