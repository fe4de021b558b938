
/*
 * ATP as a front end: the route that streams a chat's events, and the form
 * of its frames and errors.
 */


#include "api/atp/ngx_atp_envelope.h"
#include "api/ngx_atp_frontend.h"
#include "api/ngx_atp_reply.h"
#include "api/ngx_atp_request_store.h"
#include "api/stream/ngx_atp_stream.h"


static void ngx_atp_events_get(ngx_atp_request_t *rq);
static ngx_int_t ngx_atp_events_frame(ngx_atp_buf_t *out,
    const ngx_atp_id_t *chat, int64_t seq, const ngx_atp_entry_t *entry,
    void *reader);
static void ngx_atp_events_error(ngx_atp_request_t *rq,
    ngx_atp_refusal_t *refusal);


const ngx_atp_route_t  ngx_atp_events_routes[] = {

    { NGX_HTTP_GET, "/atp/v3/chats/{id}/events", 0, ngx_atp_events_get, NULL },

    { 0, NULL, 0, NULL, NULL }
};


const ngx_atp_frontend_t  ngx_atp_v3_frontend = {
    ngx_string(""),
    ngx_atp_events_frame,
    ngx_atp_envelope_ping,
    ngx_atp_events_error,
    NULL
};


static void
ngx_atp_events_get(ngx_atp_request_t *rq)
{
    off_t       after;
    ngx_str_t  *cursor;

    if (ngx_atp_param_id(rq, 0, "cht_", &rq->chat_id) != NGX_OK) {
        return;
    }

    cursor = ngx_atp_request_header(rq, "Last-Event-ID");

    if (cursor == NULL || cursor->len == 0) {
        cursor = ngx_atp_request_arg(rq, "after");
    }

    after = cursor ? ngx_atoof(cursor->data, cursor->len) : 0;

    if (after == NGX_ERROR) {
        ngx_atp_refuse(rq, NGX_ATP_E_INVALID_REQUEST, "\"after\" and "
                       "Last-Event-ID take the seq of an event, or 0.");
        return;
    }

    ngx_atp_stream_chat(rq, after, NULL);
}


static ngx_int_t
ngx_atp_events_frame(ngx_atp_buf_t *out, const ngx_atp_id_t *chat, int64_t seq,
    const ngx_atp_entry_t *entry, void *reader)
{
    ngx_atp_envelope_event(out, chat, seq, entry);

    return ngx_atp_entry_terminal(entry) ? NGX_DONE : NGX_OK;
}


static void
ngx_atp_events_error(ngx_atp_request_t *rq, ngx_atp_refusal_t *refusal)
{
    ngx_flag_t        event_source, temporary;
    ngx_atp_error_t  *error;

    error = &refusal->error;

    /* a browser's EventSource cannot send the version header */

    event_source = rq->route && rq->route->handler == ngx_atp_events_get
                   && !rq->versioned;

    temporary = error->status == NGX_HTTP_TOO_MANY_REQUESTS
                || error->status >= NGX_HTTP_INTERNAL_SERVER_ERROR;

    /* it gives up for good on any status but 200 */

    if (event_source && temporary) {
        error->status = NGX_HTTP_OK;
        refusal->content_type = NGX_ATP_STREAM_TYPE;

        ngx_atp_json_write(&rq->out, "retry: %L\n\n",
                           (int64_t) 1000 * ngx_atp_retry_after(rq));
        return;
    }

    ngx_atp_json_write(&rq->out, "{'error':{'type':%q,'message':%Q",
                       error->type, &refusal->message);

    if (error->code) {
        ngx_atp_json_write(&rq->out, ",'code':%q", error->code);
    }

    if (refusal->field) {
        ngx_atp_json_write(&rq->out, ",'details':{%q:[%Q]}",
                           refusal->field, &refusal->message);
    }

    ngx_atp_json_write(&rq->out, "}}");
}
