
/*
 * Starting a turn from a transcript.  Its files become attachments of the
 * chat, and its last message the turn's.  The earlier ones seed the chat if
 * that has no history, or if "terms.request.adds_history" is set.
 */


#ifndef _NGX_ATP_TRANSCRIPT_ADMISSION_H_INCLUDED_
#define _NGX_ATP_TRANSCRIPT_ADMISSION_H_INCLUDED_


#include "api/ngx_atp_request_admission.h"
#include "api/transcript/ngx_atp_transcript.h"


/* as ngx_atp_request_admit(); the transcript is in the request's pool */
void ngx_atp_transcript_admit(ngx_atp_request_t *rq,
    ngx_atp_admission_t *admission, ngx_atp_transcript_t *transcript,
    ngx_atp_admitted_pt admitted);


#endif /* _NGX_ATP_TRANSCRIPT_ADMISSION_H_INCLUDED_ */
