
/*
 * What a chat keeps of an admitted message: the turn's terms, record and first
 * event, and the summary that shows it in the queue.  A record also has what
 * a regeneration needs to ask the same again, as far as the event lacks it.
 *
 * All memory is from the admission's pool.  There is no I/O here.
 */


#ifndef _NGX_ATP_ADMISSION_RECORD_H_INCLUDED_
#define _NGX_ATP_ADMISSION_RECORD_H_INCLUDED_


#include "turn/admission/ngx_atp_admission.h"


/* fills "admission->turn"; "position" is among the turns that await a slot */
ngx_int_t ngx_atp_admission_record_write(ngx_atp_admission_t *admission,
    int64_t position);

/* sets the request from the record and the first event of an earlier turn */
ngx_int_t ngx_atp_admission_record_repeat(ngx_atp_admission_t *admission,
    const ngx_atp_json_t *record, ngx_str_t entries);


#endif /* _NGX_ATP_ADMISSION_RECORD_H_INCLUDED_ */
