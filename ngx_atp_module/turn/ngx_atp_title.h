
/*
 * A chat's title: the start of its first message, and then perhaps a better
 * one from "title_model".  A title that the user has set stays.
 */


#ifndef _NGX_ATP_TITLE_H_INCLUDED_
#define _NGX_ATP_TITLE_H_INCLUDED_


#include "turn/ngx_atp_turn.h"


void ngx_atp_title_begin(ngx_atp_turn_t *turn);


#endif /* _NGX_ATP_TITLE_H_INCLUDED_ */
