
/*
 * One worker's look at a schedule that is due.  ngx_atp_occurrence.c decides
 * what is next, and ngx_atp_firing.c takes an occurrence to its chat.  It all
 * lives in the operation's pool, which the last step destroys.
 */


#ifndef _NGX_ATP_FIRING_H_INCLUDED_
#define _NGX_ATP_FIRING_H_INCLUDED_


#include "schedule/ngx_atp_schedule_grant.h"


typedef struct {
    ngx_pool_t          *pool;
    ngx_atp_op_t        *op;
    ngx_atp_id_t         user;
    int64_t              taken;      /* the due time that this worker set */
    ngx_uint_t           reads;

    ngx_atp_schedule_t   schedule;
    ngx_str_t            seen;       /* its text, as it was read */
    ngx_atp_grant_t      grant;
    ngx_atp_review_e     review;
    ngx_flag_t           suspended;
    off_t                stored;

    ngx_str_t           *text;       /* as the model reads it */
    ngx_atp_id_t         running;    /* the turn that it is joining */
    const char          *refusal;    /* while its new chat is deleted */
} ngx_atp_firing_t;


/* ends in one of the functions below */
void ngx_atp_firing_deliver(ngx_atp_firing_t *firing);

/* the occurrence has a turn of its own, or has had its answer in another */
void ngx_atp_occurrence_close(ngx_atp_firing_t *firing);
void ngx_atp_occurrence_joined(ngx_atp_firing_t *firing,
    const ngx_atp_id_t *turn);

/* "reason" follows "because" */
void ngx_atp_occurrence_skip(ngx_atp_firing_t *firing, const char *reason);

/* reads the schedule anew, to see what is next */
void ngx_atp_occurrence_read(ngx_atp_op_t *op);

/* unless it was settled, the schedule is due again after atp_lease_time */
void ngx_atp_occurrence_leave(ngx_atp_op_t *op);


#endif /* _NGX_ATP_FIRING_H_INCLUDED_ */
