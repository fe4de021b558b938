
/*
 * The member "feedback" of a turn's record.
 */


#ifndef _NGX_ATP_FEEDBACK_H_INCLUDED_
#define _NGX_ATP_FEEDBACK_H_INCLUDED_


#include "store/ngx_atp_store.h"


/*
 * "feedback" is a JSON object, or empty for none.  Gives the rating that the
 * turn had before; the outbox is then to be delivered.  BUSY: the turn runs.
 */
void ngx_atp_feedback_write(ngx_atp_op_t *op, const ngx_atp_id_t *user,
    const ngx_atp_id_t *chat, const ngx_atp_id_t *turn,
    const ngx_str_t *feedback);


#endif /* _NGX_ATP_FEEDBACK_H_INCLUDED_ */
