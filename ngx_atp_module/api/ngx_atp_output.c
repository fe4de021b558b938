
#include "api/ngx_atp_output.h"


static void ngx_atp_output_writable(ngx_http_request_t *r);
static void ngx_atp_output_go_on(ngx_atp_request_t *rq, ngx_int_t rc);


/* RFC 6266: the exact name, after one in plain ASCII for older clients */

ngx_int_t
ngx_atp_output_name(ngx_atp_request_t *rq, const ngx_str_t *name)
{
    size_t     i, size;
    u_char    *p, ch;
    ngx_str_t  value;

    size = sizeof("attachment; filename=\"\"; filename*=UTF-8''")
           + 4 * name->len;

    value.data = ngx_pnalloc(rq->pool, size);
    if (value.data == NULL) {
        return NGX_ERROR;
    }

    p = ngx_sprintf(value.data, "attachment; filename=\"");

    for (i = 0; i < name->len; i++) {
        ch = name->data[i];
        *p++ = (ch < ' ' || ch > '~' || ngx_strchr("\"\\%;", ch)) ? '_' : ch;
    }

    p = ngx_sprintf(p, "\"; filename*=UTF-8''");
    p = (u_char *) ngx_escape_uri(p, name->data, name->len,
                                  NGX_ESCAPE_URI_COMPONENT);

    value.len = p - value.data;

    return ngx_atp_add_header(rq, "Content-Disposition", &value);
}


void
ngx_atp_output_send(ngx_atp_request_t *rq, ngx_buf_t *piece,
    ngx_atp_handler_pt next)
{
    ngx_int_t   rc;
    ngx_flag_t  last;

    /* the chunked filter clears it */
    last = piece->last_buf;

    piece->flush = 1;

    rq->output.buf = piece;
    rq->next = next;

    rc = ngx_http_output_filter(rq->http, &rq->output);

    if (last) {
        ngx_atp_finish(rq, rc);
        return;
    }

    ngx_atp_output_go_on(rq, rc);
}


static void
ngx_atp_output_writable(ngx_http_request_t *r)
{
    ngx_atp_request_t  *rq;

    rq = ngx_http_get_module_ctx(r, ngx_http_atp_module);

    if (r->connection->write->timedout) {
        r->connection->timedout = 1;
        ngx_atp_finish(rq, NGX_HTTP_REQUEST_TIME_OUT);
        return;
    }

    ngx_atp_output_go_on(rq, ngx_http_output_filter(r, NULL));
}


static void
ngx_atp_output_go_on(ngx_atp_request_t *rq, ngx_int_t rc)
{
    ngx_event_t               *wev;
    ngx_http_request_t        *r;
    ngx_http_core_loc_conf_t  *clcf;

    r = rq->http;
    wev = r->connection->write;

    clcf = ngx_http_get_module_loc_conf(r, ngx_http_core_module);

    if (rc == NGX_ERROR
        || ngx_handle_write_event(wev, clcf->send_lowat) != NGX_OK)
    {
        ngx_atp_finish(rq, NGX_ERROR);
        return;
    }

    /* while "limit_rate" delays the response, it owns the write timer */

    if (r->out || ngx_buf_size(rq->output.buf)) {
        r->write_event_handler = ngx_atp_output_writable;

        if (!wev->delayed) {
            ngx_add_timer(wev, clcf->send_timeout);
        }

        return;
    }

    r->write_event_handler = ngx_http_request_empty_handler;

    if (wev->timer_set && !wev->delayed) {
        ngx_del_timer(wev);
    }

    rq->next(rq);
}
