
/*
 * The state of an attachment's conversion to text.
 *
 * It is the member "conversion" of the attachment's record, with a "status" as
 * in ATP.  One that is queued or running has "since", "order" (what
 * ngx_atp_conversion_order() gave) and perhaps "failures".  One that has failed
 * has "code" and "retryable".  Writing a record with one makes it due.
 *
 * The text is a file of its own, whose name is the attachment's with a suffix.
 * Its "of" is the id of the original file.  The attachment's "derived" repeats
 * its "id", "size" and "sha256".
 */


#ifndef _NGX_ATP_CONVERSIONS_H_INCLUDED_
#define _NGX_ATP_CONVERSIONS_H_INCLUDED_


#include "store/ngx_atp_files.h"


#define NGX_ATP_DERIVED_SUFFIX  ".md"


/* gives the record, as does a repeat with that key; CONFLICT: not retryable */
void ngx_atp_conversions_retry(ngx_atp_op_t *op, const ngx_atp_shelf_t *shelf,
    const ngx_atp_id_t *attachment, const ngx_str_t *key,
    const ngx_str_t *order);

/*
 * Gives the record of the text of the attachment whose file has this id.
 * BUSY: ask again; it gives the attachment's id if this call has queued it,
 * which it does once for each key, and not if "order" is NULL.
 */
void ngx_atp_conversions_demand(ngx_atp_op_t *op, const ngx_atp_shelf_t *shelf,
    const ngx_str_t *file, const ngx_atp_id_t *key, const ngx_str_t *order);

/* gives the record and the user; BUSY: another worker has it, or it waits */
void ngx_atp_conversions_claim(ngx_atp_op_t *op, const ngx_atp_id_t *chat,
    const ngx_atp_id_t *attachment, ngx_msec_t lease_time);

void ngx_atp_conversions_renew(const ngx_atp_id_t *chat,
    const ngx_atp_id_t *attachment, ngx_msec_t lease_time);

/* puts it back in the queue */
void ngx_atp_conversions_defer(const ngx_atp_id_t *chat,
    const ngx_atp_id_t *attachment, ngx_msec_t delay, ngx_uint_t failures);

/* it is completed if its text has been written, and else fails with "code" */
void ngx_atp_conversions_end(const ngx_atp_id_t *chat,
    const ngx_atp_id_t *attachment, const ngx_str_t *file, const char *code,
    ngx_flag_t retryable);


#endif /* _NGX_ATP_CONVERSIONS_H_INCLUDED_ */
