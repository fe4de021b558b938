
/*
 * The bearer keys that reloads have taken away, in shared memory.  An old
 * worker keeps the key file that it started with, and learns of them here.
 */


#ifndef _NGX_ATP_REMOVED_KEYS_H_INCLUDED_
#define _NGX_ATP_REMOVED_KEYS_H_INCLUDED_


#include "api/ngx_atp_request.h"


ngx_int_t ngx_atp_removed_keys_add_zone(ngx_conf_t *cf);

/*
 * Called in the master once a reload has succeeded, with the locations of the
 * old configuration.  "ngx_atp_locations" is the new one's, or else NULL.
 */
void ngx_atp_removed_keys_record(const ngx_array_t *old_locations);

void ngx_atp_removed_keys_init_worker(void);

/* since this worker started */
ngx_uint_t ngx_atp_removed_keys_count(void);
ngx_flag_t ngx_atp_removed_keys_have(const ngx_atp_id_t *key);


#endif /* _NGX_ATP_REMOVED_KEYS_H_INCLUDED_ */
