
/*
 * Models that are known to be down.  The workers of one nginx share this
 * knowledge, so that each new turn need not find it out for itself.
 */


#ifndef _NGX_ATP_OUTAGE_H_INCLUDED_
#define _NGX_ATP_OUTAGE_H_INCLUDED_


#include "team/ngx_atp_main_conf.h"


/* whether the model is down, and one of its fallbacks is not */
ngx_flag_t ngx_atp_outage_avoidable(const ngx_atp_model_conf_t *model);

/*
 * Whether a new query should go straight to the fallback.  Now and then one
 * query is let through, to find out whether the model is back.
 */
ngx_flag_t ngx_atp_outage_skip(const ngx_atp_model_conf_t *model);

/* after each failed request */
void ngx_atp_outage_postpone_check(const ngx_atp_model_conf_t *model);


#endif /* _NGX_ATP_OUTAGE_H_INCLUDED_ */
