
/*
 * AG-UI, the protocol of assistant-ui and CopilotKit: reading the input of a
 * run, and the style of its events.  No I/O.
 */


#ifndef _NGX_ATP_AG_UI_H_INCLUDED_
#define _NGX_ATP_AG_UI_H_INCLUDED_


#include "api/thread/ngx_atp_narrator.h"
#include "api/thread/ngx_atp_thread.h"


ngx_int_t ngx_atp_ag_ui_read(ngx_atp_thread_t *thread,
    const ngx_atp_json_t *body);

/* NULL if memory ran out */
ngx_atp_narrator_t *ngx_atp_ag_ui_narrator(ngx_pool_t *pool,
    ngx_atp_thread_t *thread);


#endif /* _NGX_ATP_AG_UI_H_INCLUDED_ */
