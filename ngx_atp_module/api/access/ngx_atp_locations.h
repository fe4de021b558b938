
/*
 * Finding a location again by the name that a turn or a schedule has stored.
 */


#ifndef _NGX_ATP_LOCATIONS_H_INCLUDED_
#define _NGX_ATP_LOCATIONS_H_INCLUDED_


#include "api/ngx_atp_location.h"
#include "team/ngx_atp_offer.h"


/* of ngx_atp_location_t *: those with "atp"; set before workers start */
extern ngx_array_t  *ngx_atp_locations;
extern int64_t       ngx_atp_locations_loaded;   /* when */


/* whether the user is of the location's realm, or of a back end in it */
ngx_flag_t ngx_atp_location_has_realm(const ngx_atp_location_t *location,
    const ngx_atp_user_t *user);

/*
 * The location of that name in the user's realm.  Failing that, the only one
 * with the same path, whose server has been renamed.  Else NULL.
 */
ngx_atp_location_t *ngx_atp_location_find(const ngx_str_t *name,
    const ngx_atp_user_t *user);

/* whether any location in the user's realm serves the team */
ngx_flag_t ngx_atp_locations_serve(const ngx_atp_id_t *team,
    const ngx_atp_user_t *user);

/* whether another lets the same users in, and has its teams and more */
ngx_flag_t ngx_atp_location_is_outdone(const ngx_atp_location_t *location);


#endif /* _NGX_ATP_LOCATIONS_H_INCLUDED_ */
