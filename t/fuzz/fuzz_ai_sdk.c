
/*
 * A request of "useChat", and a turn that is told in answer.
 *
 * Links: api/ai_sdk/ngx_atp_ai_sdk_input.c api/ai_sdk/ngx_atp_ai_sdk_chunks.c
 * Links: api/thread/ngx_atp_thread.c api/thread/ngx_atp_narrator.c
 * Links: api/transcript/ngx_atp_transcript.c store/log/ngx_atp_entry.c
 */


#include "ngx_atp_fuzz_thread.h"
#include "api/ai_sdk/ngx_atp_ai_sdk.h"


FUZZ
{
    ngx_str_t          prefix = ngx_string("/api");
    ngx_atp_thread_t  *thread;

    thread = read_thread(pool, input, ngx_atp_ai_sdk_read);

    if (thread) {
        narrate(ngx_atp_ai_sdk_narrator(pool, &prefix, 1), thread, *input);
    }
}
