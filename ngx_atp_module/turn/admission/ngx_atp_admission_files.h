
/*
 * The step of admission that looks up the attachments of a message.
 */


#ifndef _NGX_ATP_ADMISSION_FILES_H_INCLUDED_
#define _NGX_ATP_ADMISSION_FILES_H_INCLUDED_


#include "turn/admission/ngx_atp_admission.h"


/* asks for their records, with the admission's operation */
void ngx_atp_admission_files_find(ngx_atp_admission_t *admission);

/* sets "attachments" and "message" from the reply, or says why it cannot */
ngx_atp_verdict_e ngx_atp_admission_files_take(ngx_atp_admission_t *admission);

/* once the team is known: whether a model or a package can take the files */
ngx_flag_t ngx_atp_admission_files_usable(ngx_atp_admission_t *admission);

/* notes in their records that they have been sent */
void ngx_atp_admission_files_mark(ngx_atp_admission_t *admission);


#endif /* _NGX_ATP_ADMISSION_FILES_H_INCLUDED_ */
