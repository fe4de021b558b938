
/*
 * Saving the files that a call or an answer made, before it is recorded.
 *
 * It lives in the pool that it is given.  The files stay drafts until the
 * commit that holds their events and that record, so a cancel or a crash
 * leaves none that nobody was told of.  A file that cannot be saved fails
 * nothing.
 */


#ifndef _NGX_ATP_ARTIFACTS_H_INCLUDED_
#define _NGX_ATP_ARTIFACTS_H_INCLUDED_


#include "store/ngx_atp_draft.h"
#include "turn/ngx_atp_turn.h"


typedef void (*ngx_atp_artifacts_pt)(ngx_atp_artifacts_t *artifacts);


struct ngx_atp_artifacts_s {
    ngx_pool_t        *pool;
    ngx_atp_agent_t   *agent;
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

    ngx_atp_artifacts_pt  handler;
    void                 *data;
};


/* NULL once it has broken the turn */
ngx_atp_artifacts_t *ngx_atp_artifacts_create(ngx_atp_agent_t *agent,
    ngx_pool_t *pool, const ngx_atp_result_t *result);

/* the handler fires once each file is saved or lost */
void ngx_atp_artifacts_save(ngx_atp_artifacts_t *artifacts,
    ngx_atp_artifacts_pt handler, void *data);

/* keeps the files and emits their events; NGX_ERROR has broken the turn */
ngx_int_t ngx_atp_artifacts_announce(ngx_atp_artifacts_t *artifacts);


#endif /* _NGX_ATP_ARTIFACTS_H_INCLUDED_ */
