
/*
 * The input is lines of a chat's log, and then also the text of a delta.
 * Whatever is read is rendered, and a delta comes back as one frame with the
 * same text.
 *
 * Links: store/log/ngx_atp_entry.c api/atp/ngx_atp_envelope.c
 */


#include "ngx_atp_fuzz.h"
#include "api/atp/ngx_atp_envelope.h"


static void
round_trip(ngx_pool_t *pool, ngx_atp_id_t *id, ngx_str_t *text)
{
    ngx_str_t         data;
    ngx_atp_buf_t     agent, line, frame;
    ngx_atp_json_t   *event;
    ngx_atp_entry_t   entry;

    ngx_atp_buf_init(&agent, pool, NGX_ATP_MAX_TEXT);
    ngx_atp_buf_init(&line, pool, NGX_ATP_MAX_TEXT);
    ngx_atp_buf_init(&frame, pool, NGX_ATP_MAX_TEXT);

    ngx_atp_entry_agent(&agent, 2, 0, text);
    ngx_atp_entry_begin(&line, id, &agent.str, NGX_ATP_TEXT_DELTA);
    ngx_atp_json_write(&line, "%E", text);

    expect(ngx_atp_entry_next(&line.str, &entry) == NGX_OK);
    expect(line.str.len == 0 && !ngx_atp_entry_terminal(&entry));

    ngx_atp_envelope_event(&frame, id, 1, &entry);

    data.data = frame.str.data + sizeof("id: 1\ndata: ") - 1;
    data.len = frame.str.len - (sizeof("id: 1\ndata: \n\n") - 1);

    expect(!memchr(data.data, LF, data.len));
    expect(!memchr(data.data, CR, data.len));

    event = ngx_atp_json_parse(pool, &data, NGX_ATP_JSON_STRICT, NULL);

    expect(event != NULL);
    expect(!ngx_atp_text_valid(text)
           || ngx_atp_text_equal(text,
                  ngx_atp_json_text(ngx_atp_json_get(event, "data"), "delta")));
}


FUZZ
{
    ngx_str_t        lines;
    ngx_atp_id_t     id;
    ngx_atp_buf_t    frames;
    ngx_atp_entry_t  entry;

    expect(ngx_atp_id_new(&id, "cht_", 1) == NGX_OK);

    ngx_atp_buf_init(&frames, pool, NGX_ATP_MAX_TEXT);

    for (lines = *input; ngx_atp_entry_next(&lines, &entry) == NGX_OK; ) {
        ngx_atp_envelope_event(&frames, &id, 1, &entry);
    }

    round_trip(pool, &id, input);
}
