
/*
 * Trials: small requests that show what a model refuses.  The answer is cut
 * off at its first word, and no one sees it.
 *
 * What is learnt here about tools and the system prompt holds for all users,
 * so those trials have nothing in them that a user has written, apart from
 * the tools that they are about.
 */


#ifndef _NGX_ATP_TRIAL_H_INCLUDED_
#define _NGX_ATP_TRIAL_H_INCLUDED_


#include "turn/repair/ngx_atp_repair.h"


/* turns the prompt of a step into that of the trial that is due */
ngx_int_t ngx_atp_trial_compose(ngx_atp_query_t *query);

/*
 * NGX_OK: another trial is due, or the cause is found and the step may be
 * asked again.  NGX_DECLINED: this part of the search is over.
 */
ngx_int_t ngx_atp_trial_conclude(ngx_atp_query_t *query,
    ngx_atp_finding_e finding);


#endif /* _NGX_ATP_TRIAL_H_INCLUDED_ */
