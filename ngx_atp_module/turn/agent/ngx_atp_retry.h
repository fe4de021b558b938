
/*
 * The one retry policy, the same for every provider.  It does no I/O.  When it
 * gives up on a refused step, turn/repair/ looks for a smaller request.
 */


#ifndef _NGX_ATP_RETRY_H_INCLUDED_
#define _NGX_ATP_RETRY_H_INCLUDED_


#include "team/ngx_atp_main_conf.h"
#include "turn/ngx_atp_failure.h"


/* a provider that asks for a longer wait is given up on */
#define NGX_ATP_MAX_WAIT_HINT  60000


typedef enum {
    NGX_ATP_RETRY_AGAIN = 0,
    NGX_ATP_RETRY_FALLBACK,
    NGX_ATP_RETRY_GIVE_UP
} ngx_atp_retry_e;


typedef struct {
    ngx_atp_failure_e   failure;
    ngx_uint_t          requests;        /* made to this model so far */
    ngx_msec_t          wait_hint;
    ngx_flag_t          provider_acted;
    ngx_flag_t          mended;          /* what was refused has been removed */
    ngx_flag_t          finished;        /* the model has no more to say */
    ngx_flag_t          model_down;      /* and a fallback is up */
    ngx_flag_t          may_fall_back;
} ngx_atp_setback_t;


ngx_atp_failure_e ngx_atp_retry_classify(ngx_atp_http_result_e transfer,
    ngx_atp_answer_e outcome);

/* "random" is any random number; "pause" is set for NGX_ATP_RETRY_AGAIN */
ngx_atp_retry_e ngx_atp_retry_decide(const ngx_atp_model_conf_t *model,
    const ngx_atp_setback_t *setback, ngx_uint_t random, ngx_msec_t *pause);

/* the failure to report: a broken fallback does not hide a passing outage */
ngx_atp_failure_e ngx_atp_retry_verdict(ngx_atp_failure_e earlier,
    ngx_atp_failure_e latest);


#endif /* _NGX_ATP_RETRY_H_INCLUDED_ */
