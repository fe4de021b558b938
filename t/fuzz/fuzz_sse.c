
/*
 * A stream gives the same events and the same result however it is split.
 */


#include "ngx_atp_fuzz.h"
#include "codec/json/ngx_atp_json.h"
#include "codec/ngx_atp_sse.h"


#define MAX_EVENT  96


static ngx_int_t
record(ngx_atp_sse_t *sse, ngx_str_t *data)
{
    expect(data->len > 0 && data->len <= MAX_EVENT);

    ngx_atp_json_write(sse->data, "[%V|%V|%V]", &sse->type.str,
                       &sse->last_id.str, data);

    return NGX_OK;
}


static ngx_str_t *
read_in_pieces(ngx_pool_t *pool, ngx_str_t *input, size_t piece)
{
    size_t         i;
    ngx_int_t      rc;
    ngx_atp_buf_t  events;
    ngx_atp_sse_t  sse;

    ngx_atp_buf_init(&events, pool, NGX_MAX_INT32_VALUE);
    ngx_atp_sse_init(&sse, pool, MAX_EVENT);

    sse.handler = record;
    sse.data = &events;

    rc = NGX_OK;

    for (i = 0; i < input->len && rc == NGX_OK; i += piece) {
        rc = ngx_atp_sse_feed(&sse, input->data + i,
                              ngx_min(piece, input->len - i));
    }

    return ngx_atp_json_format(pool, "%i %i %V", rc, sse.retry, &events.str);
}


FUZZ
{
    ngx_str_t  *whole;

    whole = read_in_pieces(pool, input, input->len);

    expect(ngx_atp_text_equal(whole, read_in_pieces(pool, input, 1)));
    expect(ngx_atp_text_equal(whole, read_in_pieces(pool, input, 7)));
}
