
#include "ngx_atp_test.h"
#include "codec/ngx_atp_sse.h"


typedef struct {
    char       *stream;
    char       *events;     /* each as [type|id|data] */
    ngx_int_t   rc;
} example_t;


static ngx_int_t
record(ngx_atp_sse_t *sse, ngx_str_t *data)
{
    ngx_atp_buf_t  *events;

    events = sse->data;

    ngx_atp_json_write(events, "[%V|%V|%V]", &sse->type.str, &sse->last_id.str,
                       data);

    if (events->failed) {
        return NGX_ERROR;
    }

    return ngx_atp_text_is(data, "stop") ? NGX_DONE : NGX_OK;
}


static ngx_int_t
read_split_everywhere(ngx_pool_t *pool, void *data)
{
    size_t          cut;
    ngx_int_t       rc;
    ngx_str_t      *stream;
    example_t      *example;
    ngx_atp_buf_t   events;
    ngx_atp_sse_t   sse;

    example = data;
    stream = str(example->stream);

    sse.handler = record;
    sse.data = &events;

    for (cut = 0; cut <= stream->len; cut++) {
        ngx_atp_buf_init(&events, pool, 1024);
        ngx_atp_sse_init(&sse, pool, 8);

        rc = ngx_atp_sse_feed(&sse, stream->data, cut);

        if (rc == NGX_OK) {
            rc = ngx_atp_sse_feed(&sse, stream->data + cut, stream->len - cut);
        }

        if (rc == NGX_ERROR) {
            return NGX_ERROR;
        }

        check_int(rc, example->rc);
        check_str(&events.str, example->events);
    }

    return NGX_OK;
}


#define check_stream(stream, events, rc)                                      \
    check(read_split_everywhere(pool, &(example_t) { stream, events, rc })    \
          == NGX_OK)


TEST(lines_end_in_lf_crlf_or_cr)
{
    check_stream("data: a\n\ndata: b\r\n\r\ndata: c\r\rdata: d\r\n\n",
                 "[||a][||b][||c][||d]", NGX_OK);
}


TEST(data_lines_are_joined_and_lose_one_space)
{
    check_stream("\xef\xbb\xbf" "data:a\r\ndata\ndata:  b:\n\n", "[||a\n\n b:]",
                 NGX_OK);
}


TEST(comments_empty_events_and_an_unfinished_one_are_dropped)
{
    check_stream(": ping\n\ndata:\n\nevent: x\n\nDATA: x\n\ndata: a\n\n"
                 "data: cut\n", "[||a]", NGX_OK);
}


TEST(an_id_lasts_and_a_type_does_not)
{
    check_stream("id: 1\n\nevent: e\ndata: a\n\ndata: b\n\nid\ndata: c\n\n",
                 "[e|1|a][|1|b][||c]", NGX_OK);
}


TEST(an_id_counts_once_its_event_is_finished)
{
    ngx_str_t      *stream;
    ngx_atp_sse_t   sse;

    stream = S("id: 1\nretry: 250\n\nid: \0\nretry: soon\n\nid: 2\n");

    ngx_atp_sse_init(&sse, pool, 64);

    check_int(sse.retry, NGX_CONF_UNSET);
    check_int(ngx_atp_sse_feed(&sse, stream->data, stream->len), NGX_OK);
    check_int(sse.retry, 250);
    check_str(&sse.last_id.str, "1");
}


TEST(an_event_or_a_line_over_the_maximum_is_declined)
{
    check_stream("data: 12345678\n\ndata: 1234\ndata: 5678\n\n", "[||12345678]",
                 NGX_DECLINED);
    check_stream("a line that goes on and never ends", "", NGX_DECLINED);
}


TEST(the_handler_can_stop_the_parser)
{
    check_stream("data: stop\n\ndata: b\n\n", "[||stop]", NGX_DONE);
}


TEST(survives_each_failed_allocation)
{
    ngx_atp_test_starve(read_split_everywhere,
        &(example_t) { "id:1\nevent:e\ndata:a\n\n", "[e|1|a]", NGX_OK });
}
