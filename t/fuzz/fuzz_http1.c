
/*
 * A response gives the same status, body and end however it is split.
 *
 * Links: net/http/direct/ngx_atp_http1.c
 */


#include "ngx_atp_fuzz.h"
#include "codec/json/ngx_atp_json.h"
#include "net/http/direct/ngx_atp_http1.h"


#define MAX_HEAD  512


static ngx_int_t
read_piece(ngx_atp_http1_t *response, ngx_buf_t *in, ngx_atp_buf_t *body)
{
    ngx_int_t  rc;
    ngx_str_t  piece;

    rc = ngx_atp_http1_read_head(response, in);

    while (rc == NGX_OK) {
        rc = ngx_atp_http1_read_body(response, in, &piece);

        if (rc == NGX_OK) {
            ngx_atp_buf_add(body, &piece);
        }
    }

    expect(rc != NGX_AGAIN || in->pos == in->last);
    expect((rc == NGX_ERROR) == (response->error != NULL));

    return rc;
}


static ngx_str_t *
read_in_pieces(ngx_pool_t *pool, ngx_str_t *input, size_t size)
{
    u_char           *end;
    ngx_buf_t         in;
    ngx_int_t         rc;
    ngx_str_t         type;
    ngx_atp_buf_t     body;
    ngx_atp_http1_t   response;

    ngx_atp_buf_init(&body, pool, NGX_MAX_INT32_VALUE);
    ngx_atp_http1_init(&response, pool, MAX_HEAD);

    ngx_memzero(&in, sizeof(ngx_buf_t));

    in.pos = input->data;
    end = input->data + input->len;
    rc = NGX_AGAIN;

    while (rc == NGX_AGAIN && in.pos != end) {
        in.last = in.pos + ngx_min(size, (size_t) (end - in.pos));
        rc = read_piece(&response, &in, &body);
    }

    ngx_str_set(&type, "");
    (void) ngx_atp_http1_header(&response, "content-type", &type);

    return ngx_atp_json_format(pool, "%i %i %V %V", rc,
                               (ngx_int_t) response.status, &type, &body.str);
}


FUZZ
{
    ngx_str_t  *whole;

    whole = read_in_pieces(pool, input, input->len);

    expect(ngx_atp_text_equal(whole, read_in_pieces(pool, input, 1)));
    expect(ngx_atp_text_equal(whole, read_in_pieces(pool, input, 7)));
}
