
/*
 * The rights of a schedule.  It remembers the location and the key that made
 * it.  Its owner has a stored grant for each location, as of the latest request
 * there, for what the configuration alone cannot tell.
 */


#ifndef _NGX_ATP_SCHEDULE_GRANT_H_INCLUDED_
#define _NGX_ATP_SCHEDULE_GRANT_H_INCLUDED_


#include "schedule/ngx_atp_schedule.h"
#include "turn/admission/ngx_atp_review.h"


/* has the changed schedule run at the grant's location, under its key */
ngx_int_t ngx_atp_schedule_bind(ngx_atp_schedule_change_t *change,
    const ngx_atp_grant_t *grant);

/*
 * Makes today's grant from the "grants" of ngx_atp_schedules_read().  Unless
 * the review has failed, "grant" names the user if any stored one does.
 */
ngx_atp_review_e ngx_atp_schedule_grant(const ngx_atp_schedule_t *schedule,
    const ngx_atp_json_t *grants, ngx_atp_grant_t *grant, ngx_pool_t *pool);


#endif /* _NGX_ATP_SCHEDULE_GRANT_H_INCLUDED_ */
