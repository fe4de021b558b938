
/*
 * What the targets of the thread protocols share.  The input's first line is
 * the body of a request, and the others are the entries of a turn.
 */


#ifndef _NGX_ATP_FUZZ_THREAD_H_INCLUDED_
#define _NGX_ATP_FUZZ_THREAD_H_INCLUDED_


#include "ngx_atp_fuzz.h"
#include "api/thread/ngx_atp_narrator.h"
#include "api/thread/ngx_atp_thread.h"


/* takes the body off "input"; NULL if it is refused */

static ngx_atp_thread_t *
read_thread(ngx_pool_t *pool, ngx_str_t *input,
    ngx_int_t (*read)(ngx_atp_thread_t *thread, const ngx_atp_json_t *body))
{
    ngx_int_t          rc;
    ngx_str_t          line;
    ngx_atp_json_t    *body;
    ngx_atp_thread_t  *thread;

    line = ngx_atp_entry_field(input, LF);
    body = ngx_atp_json_parse(pool, &line, NGX_ATP_JSON_STRICT, NULL);

    /* the route's table of fields sees to this much */

    if (ngx_atp_json_at(ngx_atp_json_get(body, "messages"), 0) == NULL) {
        return NULL;
    }

    thread = ngx_atp_thread_create(pool);
    rc = read(thread, body);

    expect(rc == NGX_OK || (rc == NGX_DECLINED && thread->transcript->flaw));

    if (rc != NGX_OK) {
        return NULL;
    }

    rc = ngx_atp_thread_transcribe(thread, thread->users.nelts % 2 ? 0
                                           : thread->users.nelts / 2);

    expect(rc == NGX_OK || (rc == NGX_DECLINED && thread->transcript->flaw));
    expect(ngx_atp_transcript_history(thread->transcript,
                                      thread->transcript->messages.nelts));

    return thread;
}


static void
narrate(ngx_atp_narrator_t *narrator, ngx_atp_thread_t *thread, ngx_str_t lines)
{
    int64_t          seq;
    ngx_atp_buf_t    out;
    ngx_atp_entry_t  entry;

    expect(ngx_atp_id_new(&narrator->turn, "cmpl_", 1) == NGX_OK);

    narrator->anchor = thread->anchor;

    ngx_atp_buf_init(&out, narrator->pool, NGX_ATP_MAX_TEXT);

    for (seq = 1; ngx_atp_entry_next(&lines, &entry) == NGX_OK; seq++) {
        if (ngx_atp_narrator_tell(narrator, &out, seq, &entry) == NGX_DONE) {
            return;
        }
    }

    ngx_atp_narrator_break_off(narrator, &out);
}


#endif /* _NGX_ATP_FUZZ_THREAD_H_INCLUDED_ */
