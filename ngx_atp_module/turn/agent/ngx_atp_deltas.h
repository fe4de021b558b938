
/*
 * The text and the reasoning of one attempt, on their way into deltas.
 *
 * Deltas are merged, and those of many turns go out on a shared tick, which is
 * also when their sources are read.  The first after a pause goes at once.
 * The buffers belong to the attempt's pool, whose owner calls
 * ngx_atp_deltas_stop() first.
 */


#ifndef _NGX_ATP_DELTAS_H_INCLUDED_
#define _NGX_ATP_DELTAS_H_INCLUDED_


#include "turn/ngx_atp_turn.h"
#include "turn/repair/ngx_atp_overlap.h"


typedef struct ngx_atp_tick_s  ngx_atp_tick_t;


typedef struct {
    ngx_atp_buf_t         buf;
    size_t                shown;
    size_t                room;        /* in escaped bytes */
} ngx_atp_delta_text_t;


typedef struct {
    ngx_atp_agent_t      *agent;
    ngx_atp_http_t       *source;
    ngx_atp_delta_text_t  text;
    ngx_atp_delta_text_t  reasoning;

    /* new text, for as long as it may only repeat what was shown before */
    ngx_atp_buf_t         held;
    ngx_atp_overlap_t     overlap;

    ngx_atp_tick_t       *tick;        /* or NULL */
    ngx_queue_t           queue;       /* of that, or of the urgent ones */
    ngx_msec_t            heard;

    /* the owner fills it in while it has a tick, which prefetches it */
    ngx_atp_footprint_t   footprint;

    unsigned              live:1;      /* deltas go out as they come */
    unsigned              queued:1;
    unsigned              full:1;
    unsigned              holding:1;
} ngx_atp_deltas_t;


void ngx_atp_deltas_init_worker(ngx_cycle_t *cycle);

/* "spoken" is how much text, escaped, the agent has before this */
void ngx_atp_deltas_init(ngx_atp_deltas_t *deltas, ngx_atp_agent_t *agent,
    ngx_pool_t *pool, ngx_atp_http_t *source, size_t spoken, ngx_flag_t live);

/* the text goes on from "shown", whose repeat is dropped */
void ngx_atp_deltas_go_on(ngx_atp_deltas_t *deltas, const ngx_str_t *shown);

/* the answer is whole, so nothing is held back any longer */
void ngx_atp_deltas_end_text(ngx_atp_deltas_t *deltas);

/* NGX_DONE: the agent's text has reached its limit */
ngx_int_t ngx_atp_deltas_text(ngx_atp_deltas_t *deltas, ngx_str_t *delta);
ngx_int_t ngx_atp_deltas_reasoning(ngx_atp_deltas_t *deltas, ngx_str_t *delta);

/* the text becomes "rest", a part of it, and is to be shown anew */
void ngx_atp_deltas_restart_text(ngx_atp_deltas_t *deltas,
    const ngx_str_t *rest);

/* emits all that is not shown yet, and closes the reasoning */
void ngx_atp_deltas_show(ngx_atp_deltas_t *deltas);

void ngx_atp_deltas_stop(ngx_atp_deltas_t *deltas);


#endif /* _NGX_ATP_DELTAS_H_INCLUDED_ */
