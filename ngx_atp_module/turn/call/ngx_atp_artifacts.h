
/*
 * Saving the files that a call made, before its result is recorded.
 *
 * It lives in the run's pool.  The files stay drafts until the commit that
 * holds their events and the result, so a cancel or a crash leaves none that
 * nobody was told of.  A file that cannot be saved does not fail the call.
 */


#ifndef _NGX_ATP_ARTIFACTS_H_INCLUDED_
#define _NGX_ATP_ARTIFACTS_H_INCLUDED_


#include "store/ngx_atp_draft.h"
#include "turn/ngx_atp_turn.h"


struct ngx_atp_artifacts_s {
    ngx_atp_call_t    *call;
    ngx_atp_result_t   result;

    /* for the result's message: lines of text, and the items of "files" */
    ngx_atp_buf_t      notes;
    ngx_atp_buf_t      images;

    ngx_array_t        saved;
    ngx_uint_t         current;
    ngx_uint_t         setbacks;
    ngx_atp_id_t       id;
    ngx_atp_draft_t   *draft;
    ngx_event_t        pause;
};


/* sets "call->artifacts", and later finishes the call from the event loop */
void ngx_atp_artifacts_save(ngx_atp_call_t *call, ngx_atp_result_t *result);


#endif /* _NGX_ATP_ARTIFACTS_H_INCLUDED_ */
