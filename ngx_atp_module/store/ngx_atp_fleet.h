
/*
 * What the workers of a fleet tell each other.
 */


#ifndef _NGX_ATP_FLEET_H_INCLUDED_
#define _NGX_ATP_FLEET_H_INCLUDED_


#include "store/ngx_atp_store.h"


/*
 * Gives Redis's time, then the ids of the secrets that were announced after
 * "since", for which 0 means now.  "id" may be NULL.
 */
void ngx_atp_fleet_announce_secret(ngx_atp_op_t *op, const ngx_str_t *id,
    int64_t since, ngx_msec_t lifetime);

/* tells all workers that someone has been suspended, once that is stored */
void ngx_atp_fleet_announce_suspension(ngx_atp_op_t *op);

/* gives a number that changes with each of those announcements */
void ngx_atp_fleet_latest_suspension(ngx_atp_op_t *op);


#endif /* _NGX_ATP_FLEET_H_INCLUDED_ */
