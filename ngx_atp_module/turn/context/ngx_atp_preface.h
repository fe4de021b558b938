
/*
 * Telling the model the date, and the user's zone and name.
 *
 * In the system prompt they would spoil the providers' caches, for each user
 * and each day.  So they are the "preface" of a user's message, and stay in
 * the history with it.  A later message gets one only if they have changed.
 */


#ifndef _NGX_ATP_PREFACE_H_INCLUDED_
#define _NGX_ATP_PREFACE_H_INCLUDED_


#include "turn/ngx_atp_turn.h"


/* before a step; the pool is for what is needed only meanwhile */
ngx_int_t ngx_atp_preface_update(ngx_atp_agent_t *agent, ngx_pool_t *pool);


#endif /* _NGX_ATP_PREFACE_H_INCLUDED_ */
