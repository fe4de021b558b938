
/*
 * Has a package pool turn an attachment into text, and stores the text.
 *
 * A conversion belongs to no request or turn.  It is due work in Redis, which
 * any worker may take under a lease, so one that is cut off is done again.
 */


#ifndef _NGX_ATP_CONVERSION_H_INCLUDED_
#define _NGX_ATP_CONVERSION_H_INCLUDED_


#include "store/ngx_atp_conversions.h"
#include "team/ngx_atp_user.h"


#define NGX_ATP_DERIVED_TYPE  "text/markdown"

#define NGX_ATP_DAMAGED_DOCUMENT                                              \
    "This file is damaged, or is not what its name says. Open it, save a new "\
    "copy, and attach that."


/*
 * Sets "order" to what a conversion for this user needs to know, as JSON.
 * NGX_DECLINED: no package pool is open to the user.
 */
ngx_int_t ngx_atp_conversion_order(ngx_pool_t *pool, const ngx_atp_user_t *user,
    off_t storage, ngx_str_t **order);

/* whether an attachment is of no use to a model until it has its "derived" */
ngx_flag_t ngx_atp_conversion_needed(const ngx_atp_json_t *record);

/* tries to take one that is queued; if this fails, the sweep finds it */
void ngx_atp_conversion_start(const ngx_atp_id_t *chat,
    const ngx_str_t *attachment);

/* the same for due work, "c:CHAT:ATTACHMENT" */
void ngx_atp_conversion_due(const ngx_str_t *work);

/* what a person is told of an error code; NULL for an unknown one */
const char *ngx_atp_conversion_advice(const ngx_str_t *code);

/* hands this worker's conversions to the others */
void ngx_atp_conversion_drain(void);
void ngx_atp_conversion_exit_worker(void);


#endif /* _NGX_ATP_CONVERSION_H_INCLUDED_ */
