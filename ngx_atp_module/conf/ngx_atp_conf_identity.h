
/*
 * The checks that a name at a location is one person, whom something verifies.
 */


#ifndef _NGX_ATP_CONF_IDENTITY_H_INCLUDED_
#define _NGX_ATP_CONF_IDENTITY_H_INCLUDED_


#include "conf/ngx_atp_conf_location.h"


/* the realm where none is stated; its address tells it from a stated one */
extern char  ngx_atp_default_realm[sizeof("default")];


/* for a location that has users, while it is being merged */
char *ngx_atp_conf_check_identity(ngx_conf_t *cf, ngx_atp_loc_conf_t *conf);

/*
 * The same for an OAuth callback, which may have inherited "atp_user" without
 * what checks it.  That is no error: it then recognises nobody.
 */
char *ngx_atp_conf_callback_identity(ngx_conf_t *cf, ngx_atp_loc_conf_t *conf);


#endif /* _NGX_ATP_CONF_IDENTITY_H_INCLUDED_ */
