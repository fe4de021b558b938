
/*
 * What a call must have before it is sent: a connection, and a permit, which
 * is a place under its source's "max_calls".  Both belong to the turn's pool.
 * After a 0, the turn is advanced again when that may have changed.
 */


#ifndef _NGX_ATP_CALL_ROOM_H_INCLUDED_
#define _NGX_ATP_CALL_ROOM_H_INCLUDED_


#include "turn/ngx_atp_turn.h"


ngx_flag_t ngx_atp_call_has_connection(ngx_atp_call_t *call,
    ngx_atp_tool_t *tool);
void ngx_atp_call_release_connection(ngx_atp_call_t *call);

/* whether it has both */
ngx_flag_t ngx_atp_call_permitted(ngx_atp_call_t *call, ngx_atp_tool_t *tool);

/* the permit, whichever worker took it */
void ngx_atp_call_give_back(ngx_atp_call_t *call);


#endif /* _NGX_ATP_CALL_ROOM_H_INCLUDED_ */
