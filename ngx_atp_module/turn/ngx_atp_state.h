
/*
 * What each record of the journal does to a turn.  There is no I/O here, and
 * all that is kept goes in the turn's pool.
 */


#ifndef _NGX_ATP_STATE_H_INCLUDED_
#define _NGX_ATP_STATE_H_INCLUDED_


#include "turn/ngx_atp_turn.h"


/* between the texts of two steps */
#define NGX_ATP_STEP_BREAK  "\n\n"


/* makes the root agent, with an empty context, from the turn's terms */
ngx_int_t ngx_atp_state_init(ngx_atp_turn_t *turn);

ngx_int_t ngx_atp_state_apply(ngx_atp_turn_t *turn, const ngx_str_t *text);

/* appends to a context or to notes; a NULL message is an error */
ngx_int_t ngx_atp_state_push(ngx_array_t *messages, ngx_atp_json_t *message);


/* a turn that is cancelled while it fails counts as cancelled */

static ngx_inline ngx_atp_stats_outcome_e
ngx_atp_turn_outcome(ngx_atp_turn_t *turn)
{
    if (turn->state.cancels) {
        return NGX_ATP_STATS_CANCELLED;
    }

    if (turn->root->state.failure) {
        return NGX_ATP_STATS_FAILED;
    }

    return NGX_ATP_STATS_COMPLETED;
}


#endif /* _NGX_ATP_STATE_H_INCLUDED_ */
