
/*
 * A request of AG-UI, and a turn that is told in answer.
 *
 * Links: api/ag_ui/ngx_atp_ag_ui_input.c api/ag_ui/ngx_atp_ag_ui_events.c
 * Links: api/thread/ngx_atp_thread.c api/thread/ngx_atp_narrator.c
 * Links: api/transcript/ngx_atp_transcript.c store/log/ngx_atp_entry.c
 */


#include "ngx_atp_fuzz_thread.h"
#include "api/ag_ui/ngx_atp_ag_ui.h"


FUZZ
{
    ngx_atp_thread_t  *thread;

    thread = read_thread(pool, input, ngx_atp_ag_ui_read);

    if (thread) {
        narrate(ngx_atp_ag_ui_narrator(pool, thread), thread, *input);
    }
}
